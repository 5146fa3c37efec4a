"""Choosing one table or endpoint by searching for its name."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from bcdesk.bc.failures import NO_CONNECTOR
from bcdesk.model.errors import Problem
from bcdesk.model.tables import TableSummary
from bcdesk.planning.browsing import looks_like_endpoint, search_tables
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.install_dialog import InstallButton
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import Button, SearchField
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.text import Paragraph
from bcdesk_ui.workspace import Workspace

_SHOWN_ROWS = 5


class TablePicker(QWidget):
    """A number or an endpoint's path counts as it is typed, so an export can be edited while BC is out of reach."""

    changed = Signal()
    listed = Signal()

    def __init__(self, workspace: Workspace, start: int | str = 0, *, with_endpoints: bool) -> None:
        super().__init__()
        self.setAccessibleName("Table")
        self._workspace, self._with_endpoints = workspace, with_endpoints
        self._tables: Sequence[TableSummary] | None = None
        self._chosen: TableSummary | None = None
        self._problem: Problem | None = None
        self._is_typed = False
        self._worker = BackgroundWorker(self, self._failed)
        self._search = SearchField("Table", "Search tables and endpoints" if with_endpoints else "Search tables")
        self._search.show_text(str(start or ""))
        self._search.textEdited.connect(self._typed)
        columns = [
            GridColumn[TableSummary]("Name", lambda table: GridCell(table.name), 14, 1),
            GridColumn[TableSummary]("Number", lambda table: GridCell(str(table.ref), "muted"), 8, 1, numeric=True),
        ]
        self._matches = Grid("Matching tables", columns, plain=True)
        self._matches.clicked.connect(self._choose_current)
        self._matches.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._matches.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._card = grid_card(self._matches)
        self._note = Paragraph(tone="muted")
        self._retry = Button("Try again", self._load, "quiet")
        self._install = InstallButton(workspace)
        self._install.attempted.connect(self._load)
        remedies = row(self._retry, self._install, STRETCH)
        self.setLayout(column(self._search, self._card, self._note, remedies, gap=4))
        self.setFocusProxy(self._search)
        self._search.installEventFilter(self)
        self._load()

    @property
    def ref(self) -> int | str:
        """It is 0 until a table has been chosen."""
        text = self._search.text().strip()
        if self._chosen:
            return self._chosen.ref
        if text.isdecimal() and len(text) <= 10:
            return int(text)
        return text if self._with_endpoints and looks_like_endpoint(text) else 0

    @property
    def name(self) -> str:
        return next((table.name for table in self._tables or () if table.ref == self.ref), "")

    def _load(self) -> None:
        self._problem = None
        self._worker.start(self._list())
        self._show()

    async def _list(self) -> None:
        catalog, named = self._workspace.catalog(), self._workspace.endpoints
        tables = await in_thread(lambda _: catalog.connector_tables())
        if tables is None and not self._with_endpoints:
            self._failed(Problem(NO_CONNECTOR, "Importing needs the connector, which is not installed."))
            return
        self._offer(tables or [])
        if self._with_endpoints:
            self._offer([*(tables or []), *await in_thread(lambda _: catalog.endpoints(named))])

    def _offer(self, tables: Sequence[TableSummary]) -> None:
        self._tables = tables
        known = next((table for table in tables if table.ref == self.ref), None)
        if known and not self._is_typed:
            self._choose(known)
        self._show()
        self.listed.emit()

    def _failed(self, problem: Problem) -> None:
        self._problem = problem
        self._show()

    def _typed(self) -> None:
        self._chosen, self._is_typed = None, True
        self._show()
        self.changed.emit()

    def _choose_current(self) -> None:
        if table := self._matches.current:
            self._choose(table)
            self._show()
            self.changed.emit()

    def _choose(self, table: TableSummary) -> None:
        self._chosen = table
        self._search.show_text(f"{table.name} ({table.ref})")

    def _show(self) -> None:
        text = "" if self._chosen else self._search.text().strip()
        found = self._matching(text) if text else []
        self._matches.rows.set_rows(found)
        self._matches.selectRow(0)
        self._matches.setFixedHeight(min(len(found), _SHOWN_ROWS) * self._matches.verticalHeader().defaultSectionSize())
        self._card.setVisible(bool(found))
        problem = self._problem
        if problem:
            self._note.say_or_hide(window_text(problem.wording), "bad")
        elif self._tables is None:
            self._note.say_or_hide("Reading the list from Business Central…" if text else "", "muted")
        else:
            self._note.say_or_hide("Nothing has that name." if text and not (found or self.ref) else "", "muted")
        self._retry.setVisible(bool(problem))
        self._install.offer_for(problem.code if problem else "")

    def _matching(self, text: str) -> list[TableSummary]:
        """The shortest names come first, so that Customer is not buried under Customer Posting Group."""
        return sorted(
            search_tables(self._tables or (), text), key=lambda table: (bool(table.endpoint), len(table.name))
        )

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The arrow keys and Enter work the list while the cursor stays in the field."""
        if not (isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and self._card.isVisible()):
            return False
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._choose_current()
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            step = 1 if event.key() == Qt.Key.Key_Down else -1
            self._matches.selectRow(max(0, self._matches.currentIndex().row() + step))
        else:
            return False
        return True
