"""Every figure of the last reconcile. They can be very many, so they are read only when this tab is shown."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from bcdesk.health.reconciliations import last_reconciliation
from bcdesk.model.reconciliation import CHECK_WORDS, CheckKind, CheckWords, Figure, Reconciliation
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.widgets.controls import DropDown, SearchField
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import column, row
from bcdesk_ui.widgets.notices import EmptyState
from bcdesk_ui.widgets.numbers import amount_column, number_column, number_text
from bcdesk_ui.widgets.text import Label
from bcdesk_ui.workspace import Workspace


def _columns(words: CheckWords, has_pending: bool) -> list[GridColumn[Figure]]:
    pending: GridColumn[Figure] = number_column("Pending", lambda figure: figure.pending, places=2)
    return [
        GridColumn(words.subject, lambda figure: GridCell(f"{figure.subject} {figure.name}".strip()), 14, 1),
        GridColumn("Period", lambda figure: GridCell(figure.period), 10),
        GridColumn("Figure", lambda figure: GridCell(figure.measure, "muted"), 10),
        number_column(words.expected, lambda figure: figure.expected, places=2, width=14),
        *([pending] if has_pending else []),
        amount_column(words.found, lambda figure: figure.found),
        amount_column("Difference", lambda figure: figure.difference, "bad"),
    ]


def _matching(figures: list[Figure], search: str) -> list[Figure]:
    """Those that differ come first."""
    words = search.casefold().split()
    found = (
        each
        for each in figures
        if all(word in f"{each.subject} {each.name} {each.period} {each.measure}".casefold() for word in words)
    )
    return sorted(found, key=lambda figure: not figure.difference)


class FiguresTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._result: Reconciliation | None = None
        self._reader, self._searcher = BackgroundWorker(self), BackgroundWorker(self)
        self._company = DropDown("Company")
        self._check = DropDown("Check", [words.title for words in CHECK_WORDS.values()])
        self._search = SearchField("Search", "Number, name or month")
        for changed in (self._company.currentIndexChanged, self._check.currentIndexChanged, self._search.textChanged):
            changed.connect(lambda _: self._searcher.start(self._list()))
        self._count, self._empty = Label(tone="muted"), EmptyState()
        self.grid: Grid[Figure] = Grid("Figures", _columns(CHECK_WORDS["accounts"], False))
        tools = row((self._company, 1), (self._check, 1), (self._search, 1), self._count)
        self.setLayout(column(tools, (grid_card(self.grid, self._empty), 1)))

    def forget(self) -> None:
        """There is a new result."""
        self._result = None
        self._reader.cancel()
        self._searcher.cancel()
        self.grid.rows.set_rows([])
        if self.isVisible():
            self._reader.start(self._read())

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not self._result:
            self._reader.start(self._read())

    async def _read(self) -> None:
        self._empty.say("timer-sand", "Reading the figures…")
        if project := self._workspace.project:
            self._result = await in_thread(lambda _: last_reconciliation(project))
        self._company.offer([company.company for company in self._result.companies] if self._result else [])
        self._searcher.start(self._list())

    async def _list(self) -> None:
        if not self._result:
            return
        company, search = self._result.companies[self._company.currentIndex()], self._search.text()
        kind: CheckKind = list(CHECK_WORDS)[self._check.currentIndex()]
        figures = [figure for check in company.checks if check.kind == kind for figure in check.figures]
        found, has_pending = await in_thread(lambda _: (_matching(figures, search), any(f.pending for f in figures)))
        self._empty.say("text-search", "No figure matches" if figures else "This check has no figures")
        self.grid.rows.set_columns(_columns(CHECK_WORDS[kind], has_pending), found)
        self._count.setText(f"{number_text(len(found))} of {number_text(len(figures))}, in {company.currency}")
