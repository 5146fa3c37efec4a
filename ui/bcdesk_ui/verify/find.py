"""Finding a document's records in BC and in SQL."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics.find import MOST_MATCHES, Match, find
from bcdesk.model.errors import Problem
from bcdesk.model.events import TableCompany
from bcdesk.planning.connect import with_few_retries
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.verify.cells import particulars_columns
from bcdesk_ui.widgets.controls import Button, CodeView, DropDown, SearchField
from bcdesk_ui.widgets.dialogs import MessageDialog, show_dialog
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import column, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import Label
from bcdesk_ui.workspace import Workspace

_HOW = (
    "Type the whole number of a document, customer, vendor, item or account.\n"
    "For an entry number, or a key such as Order, 1001, choose its table."
)


def _result_cell(match: Match) -> GridCell:
    if match.is_wrong:
        return GridCell(match.label, "bad", "not-equal-variant")
    if match.status == "equal":
        return GridCell(match.label, "good", "check-circle")
    return GridCell(match.label, "accent", "clock-outline" if match.status == "pending" else "information-outline")


def _columns(has_companies: bool) -> list[GridColumn[Match]]:
    company = GridColumn[Match]("Company", lambda match: GridCell(match.company or "All companies", "muted"), 11, 2)
    return [
        GridColumn("Table", lambda match: GridCell(match.output), 15, 2),
        *([company] if has_companies else []),
        GridColumn("Key", lambda match: GridCell(", ".join(match.key_names)), 5, 1),
        *particulars_columns(lambda match: match.particulars, range(4)),
        GridColumn("Result", _result_cell, 12),
    ]


class FindTab(QWidget):
    record_wanted = Signal(object, object)
    """Carries a `TableCompany` and the key of a row."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._notes: list[str] = []
        self._worker, self._dialogs = BackgroundWorker(self, self._failed), BackgroundWorker(self)
        self.number = SearchField("Number", "Document, customer, vendor, item or account no.")
        self.number.returnPressed.connect(self._start)
        self._table, self._company = DropDown("Table"), DropDown("Company")
        self._find, self._stop = Button("Find", self._start), Button("Stop", self.clear)
        self._more = Button("Show all notes", lambda: self._dialogs.start(self._show_notes()))
        self._absent: tuple[TableCompany, tuple[str]] | None = None
        """The table and key that were asked for and not found. The record may have been deleted."""
        self._history = Button("Look for a deleted record", self._open_absent, glyph="history")
        self.verdict, self._empty = Banner(self._more), EmptyState(self._history)
        self.matches = Grid("Records found", _columns(False))
        self.matches.activated.connect(self._open)
        self.matches.clicked.connect(self._open)
        limit = f"Click a record to see BC beside SQL. At most {MOST_MATCHES} are listed for each table and company."
        tools = row((self.number, 5), (self._table, 2), (self._company, 2), self._find, self._stop)
        results = grid_card(self.matches, self._empty)
        self.setLayout(column(tools, self.verdict, (results, 1), Label(limit, "small", "muted")))
        self._worker.busy_changed.connect(self._show_busy)
        workspace.run_ended.connect(lambda: None if self._worker.busy else self.clear())
        self.clear()
        self._show_busy()

    def refresh(self) -> None:
        draft = self._workspace.draft
        self._table.offer(["All tables", *(entry.label for entry in draft.tables)])
        self._company.offer(["All companies", *draft.companies])
        self._company.setVisible(len(draft.companies) > 1)
        self._find.setEnabled(bool(draft.tables))

    def clear(self) -> None:
        self._worker.cancel()
        self.verdict.hide()
        self._more.hide()
        self._history.hide()
        self.matches.rows.set_rows([])
        self._empty.say("text-search", "Is it BC, the copy or the report?", _HOW)

    def _show_busy(self) -> None:
        self._find.setVisible(not self._worker.busy)
        self._stop.setVisible(self._worker.busy)

    def _start(self) -> None:
        self.clear()
        table, company = (box.currentText() if box.currentIndex() > 0 else "" for box in (self._table, self._company))
        self._worker.start(self._search(self.number.text(), [table] if table else [], company))

    async def _search(self, text: str, tables: list[str], company: str) -> None:
        project = with_few_retries(self._workspace.edited_project())
        self._empty.say("text-search", "Searching BC and SQL…", "With one table or company chosen, it is faster.")
        found = await in_thread(lambda control: find(project, text, tables, company, control))
        self._notes, note = found.notes, "".join(found.notes[:1])
        self._more.setVisible(len(found.notes) > 1)
        if found.wrong or found.notes:
            self.verdict.say("bad" if found.wrong else "warning", found.sentence, note)
        elif found.matches:
            is_equal = all(match.status == "equal" for match in found.matches)
            self.verdict.say("good" if is_equal else "accent", found.sentence)
        self._empty.say("text-search", found.sentence.removesuffix("."), _HOW)
        self._absent = (TableCompany(tables[0], company), (found.text,)) if tables else None
        self._history.setVisible(bool(tables))
        matches = sorted(found.matches, key=lambda match: not match.is_wrong)
        self.matches.rows.set_columns(_columns(len(self._workspace.draft.companies) > 1), matches)

    async def _show_notes(self) -> None:
        notes = CodeView("Notes", wraps=True)
        notes.show_text("\n".join(self._notes))
        dialog = MessageDialog(self, "warning", "What the search left out", "", dismiss="Close", extra=[(notes, 100)])
        dialog.resize(720, 400)
        await show_dialog(dialog)

    def _failed(self, problem: Problem) -> None:
        self.clear()
        self.verdict.report(problem)

    def _open_absent(self) -> None:
        if self._absent:
            self.record_wanted.emit(*self._absent)

    def _open(self) -> None:
        if match := self.matches.current:
            self.record_wanted.emit(TableCompany(match.output, match.company), match.key)
