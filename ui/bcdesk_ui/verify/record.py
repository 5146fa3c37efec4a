"""One record in BC beside SQL, with its Change Log."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from bcdesk.bc.connector.change_log import LogEntry
from bcdesk.diagnostics.trace import TracedField, trace
from bcdesk.model.errors import Problem
from bcdesk.model.events import TableCompany
from bcdesk.planning.connect import with_few_retries
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.verify.differences import value_cell
from bcdesk_ui.widgets.controls import Button, DropDown, TextField
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import Card, column, panes, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.workspace import Workspace


def _column_cell(field: TracedField) -> GridCell:
    return GridCell(field.column, "bad", "not-equal-variant") if field.differs else GridCell(field.column, "muted")


_FIELD_COLUMNS: list[GridColumn[TracedField]] = [
    GridColumn("Column", _column_cell, 14, 1),
    GridColumn("In BC", lambda field: value_cell(field.bc), 14, 1),
    GridColumn("In SQL", lambda field: value_cell(field.sql, field.differs), 14, 1),
]


def _change_cell(entry: LogEntry) -> GridCell:
    if entry.kind == "modification":
        return GridCell(f"{entry.old} → {entry.new}")
    return GridCell(f"{entry.kind}: {entry.new or entry.old}")


def _date_cell(entry: LogEntry) -> GridCell:
    return GridCell(entry.at[:10], "muted", tip=f"{entry.kind} at {entry.at} UTC by {entry.user}")


_CHANGE_COLUMNS: list[GridColumn[LogEntry]] = [
    GridColumn("Change Log", _date_cell, 10),
    GridColumn("Field", lambda entry: GridCell(entry.field), 10, 1),
    GridColumn("Change", _change_cell, 10, 2),
]


class RecordTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._worker = BackgroundWorker(self, self._failed)
        self._table, self._company = DropDown("Table"), DropDown("Company")
        self._key = TextField("Key", "The key, such as 10000 or Order, 1001")
        self._key.returnPressed.connect(self._start)
        self._button = Button("Look up", self._start, glyph="magnify")
        self.verdict = Banner()
        self.fields = Grid("Record", _FIELD_COLUMNS)
        self._changes, self._no_changes = Grid("Change Log", _CHANGE_COLUMNS), EmptyState()
        sides = (grid_card(self.fields), 3), (grid_card(self._changes, self._no_changes), 2)
        self._body = panes("lookup", Qt.Orientation.Horizontal, *sides)
        empty = EmptyState()
        empty.say("text-search", "Is it BC, the copy or the report?", "Look up a record to see it on both sides.")
        self._placeholder = Card((empty, 1), padded=False)
        tools = row((self._table, 2), (self._company, 2), (self._key, 3), self._button)
        self.setLayout(column(tools, self.verdict, (self._body, 1), (self._placeholder, 1)))
        self._body.hide()
        workspace.run_ended.connect(self._clear)
        workspace.changed.connect(self._clear)

    def refresh(self) -> None:
        draft = self._workspace.draft
        self._table.offer([entry.label for entry in draft.tables])
        self._company.offer(draft.companies)
        self._company.setVisible(len(draft.companies) > 1)
        self._button.setEnabled(bool(draft.tables))

    def look_up(self, table_company: TableCompany, key: Sequence[str]) -> None:
        if self._table.findText(table_company.output) < 0:
            self._table.addItem(table_company.output)
        self._table.setCurrentText(table_company.output)
        # The project may list the company by another name than its rows have.
        if table_company.company and self._company.findText(table_company.company) < 0:
            self._company.addItem(table_company.company)
        self._company.setCurrentText(table_company.company)
        self._key.setText(", ".join(key))
        self._worker.start(self._trace(table_company.output, key, table_company.company))

    def _start(self) -> None:
        self._worker.start(self._trace(self._table.currentText(), [self._key.text()], self._company.currentText()))

    async def _trace(self, table: str, key: Sequence[str], company: str) -> None:
        project = with_few_retries(self._workspace.edited_project())
        self.verdict.say("accent", "Looking…")
        record = await in_thread(lambda _: trace(project, table, key, company or None))
        if record.is_wrong:
            self.verdict.say("bad", record.sentence)
        else:
            self.verdict.say("good" if record.status == "equal" else "accent", record.sentence)
        self.fields.rows.set_rows(sorted(record.fields, key=lambda field: not field.differs))
        self._changes.rows.set_rows(record.change_log)
        self._no_changes.say("history", "Nothing in the Change Log", record.change_log_problem)
        self._body.setVisible(bool(record.fields))
        self._placeholder.setVisible(not record.fields)

    def _failed(self, problem: Problem) -> None:
        self._clear()
        self.verdict.report(problem)

    def _clear(self) -> None:
        if not self._worker.busy:
            self.verdict.hide()
            self._body.hide()
            self._placeholder.show()
