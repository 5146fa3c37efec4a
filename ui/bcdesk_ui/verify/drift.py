"""What has changed in the tables' shapes, here or in an upgraded sandbox."""

from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics.drift import Drift, find_drift
from bcdesk.journal.wording import counted
from bcdesk.model.errors import Problem
from bcdesk.planning.connect import with_few_retries
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.widgets.controls import Button, TextField
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, RowsModel, grid_card
from bcdesk_ui.widgets.layout import column, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import Label
from bcdesk_ui.workspace import Workspace

_COLUMNS: list[GridColumn[Drift]] = [
    GridColumn("Table", lambda each: GridCell(each.output), 14),
    GridColumn("Kind", lambda each: GridCell(each.kind.capitalize(), "bad" if each.kind == "stops" else "muted"), 9),
    GridColumn("What would happen", lambda each: GridCell(each.what), 40, 1),
]


class DriftTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._lane = BackgroundWorker(self, self._failed)
        self._against = TextField("Compare with", "A sandbox's name or address. Empty for this environment")
        self._against.returnPressed.connect(self._start)
        self.verdict, self._empty = Banner(), EmptyState()
        self._empty.say(
            "compare-horizontal",
            "What will an upgrade change?",
            "Compare with the upgraded sandbox, to see removed, renamed and widened fields. Nothing is written.",
        )
        self.grid = Grid("Drift", RowsModel(self, _COLUMNS))
        tools = row(Label("Compare with"), (self._against, 1), Button("Compare", self._start))
        self.setLayout(column(tools, self.verdict, (grid_card(self.grid, self._empty), 1)))
        self._list([])

    def _start(self) -> None:
        self._lane.start(self._compare(self._against.text().strip()))

    async def _compare(self, against: str) -> None:
        project = with_few_retries(self._workspace.as_edited())
        self.verdict.say("accent", "Comparing…")
        self._list(found := await in_thread(lambda _: find_drift(project, against)))
        where = against or self._workspace.environment
        if found:
            self.verdict.say("warning", f"{counted(len(found), 'change')} in {where}.")
        else:
            self.verdict.say("good", f"Nothing has drifted in {where}.")

    def _list(self, found: list[Drift]) -> None:
        self.grid.rows.set_rows(found)
        self.grid.setVisible(bool(found))
        self._empty.setVisible(not found)

    def _failed(self, problem: Problem) -> None:
        self._list([])
        self.verdict.report(problem)
