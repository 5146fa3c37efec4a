"""The History page: every run, with what it changed and its log."""

from PySide6.QtCore import Qt

from bcdesk.journal import JournalFollower, TableState
from bcdesk.journal.history import History, PastRun
from bcdesk.journal.wording import STATUS_WORDS, counted, duration
from bcdesk.project import Project
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.page import BasePage
from bcdesk_ui.run.log import LogView
from bcdesk_ui.run.progress import check_columns, sorted_by_urgency, status_style
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.chart import Chart, ChartPoint
from bcdesk_ui.widgets.controls import Button, Tabs
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import Card, column, panel, panes, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.numbers import number_column, number_text
from bcdesk_ui.widgets.text import local_time
from bcdesk_ui.workspace import Workspace


def _count_column(title: str, name: str) -> GridColumn[TableState]:
    return number_column(title, lambda table: getattr(table.row_counts, name))


def _status_cell(item: PastRun | TableState) -> GridCell:
    return GridCell(STATUS_WORDS[item.status], *status_style(item.status), tip=str(item.problem or ""))


def _outcome_cell(run: PastRun) -> GridCell:
    """A run that stopped before it began has only its problem to tell, and an old purged one only its counts."""
    text = run.outcome or f"{number_text(run.written)} rows written."
    return GridCell(run.problem if run.problem and not run.tables else text)


_COUNT_COLUMNS = [
    _count_column(*names) for names in (("New", "inserted"), ("Changed", "updated"), ("Deleted", "deleted"))
]
_RUN_COLUMNS: list[GridColumn[PastRun]] = [
    GridColumn("Started", lambda run: GridCell(local_time(run.started), "muted" if run.is_purged else "text"), 15),
    GridColumn("Run", lambda run: GridCell(run.kind.capitalize()), 8),
    GridColumn("Result", _status_cell, 17),
    GridColumn("What changed", _outcome_cell, 24, 1),
    GridColumn("Took", lambda run: GridCell(duration(run.seconds)), 9, numeric=True),
]
_TABLE_COLUMNS: list[GridColumn[TableState]] = [
    GridColumn("Table", lambda table: GridCell(table.table_company.output), 12, 2),
    GridColumn("Company", lambda table: GridCell(table.table_company.company or "All companies", "muted"), 16, 2),
    GridColumn("Result", _status_cell, 15),
    number_column("Rows", lambda table: table.rows),
    *_COUNT_COLUMNS,
]


class HistoryPage(BasePage):
    title = "History"
    behind = "Home"
    glyph = "history"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._history, self._run_limit = History(Project.logs_of(workspace.folder)), workspace.limits.history_runs
        self._shown_run: PastRun | None = None
        self.problem, self.empty, self.log = Banner(), EmptyState(), LogView()
        self._lister = BackgroundWorker(self, self.problem.report)
        self._reader = BackgroundWorker(self, self.problem.report)
        self.grid = Grid("Runs", _RUN_COLUMNS)
        self.tables = Grid("Tables of the run", _TABLE_COLUMNS)
        self.grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self.grid.current_changed.connect(self._show_selected)
        self.charts = (
            Chart("Duration", duration),
            Chart("Rows written", lambda rows: number_text(round(rows))),
        )
        for chart in self.charts:
            chart.setMinimumHeight(54)
            chart.picked.connect(lambda index: self.grid.selectRow(len(self.grid.rows.rows) - 1 - index))
        self.empty.say("history", "No runs yet", "Every run will be here, whoever starts it.")
        details = Tabs({"Log": self.log, "Tables": grid_card(self.tables)})
        self._tables_tab = details.bar.buttons["Tables"]
        body = panes("history", Qt.Orientation.Vertical, (grid_card(self.grid), 1), (details, 1))
        self._content = panel(column((Card(row(*self.charts, gap=24)), 1), (body, 5)))
        self._empty_card = Card(self.empty)
        self._older = Button("Show older runs", self._show_older)
        self.arrange([self._older], self.problem, (self._content, 1), (self._empty_card, 1))
        self._content.hide()
        self._older.hide()
        self.refresh_on(workspace.run_ended)
        workspace.agent_ran.connect(self._follow_agent)

    def on_enter(self) -> None:
        self._lister.start(self._list_runs())

    def _follow_agent(self) -> None:
        """The list is not refreshed while the user has scrolled down or selected an older run."""
        if self.isVisible() and self.grid.currentIndex().row() <= 0 and not self.grid.verticalScrollBar().value():
            self.on_enter()

    def _show_older(self) -> None:
        self._run_limit *= 4
        self.on_enter()

    async def _list_runs(self) -> None:
        runs, total = await in_thread(lambda control: self._history.newest(self._run_limit, control))
        # Whoever was on the newest run follows the newest.
        chosen = self.grid.current if self.grid.currentIndex().row() else None
        self.grid.rows.update_rows(runs, lambda run: run.files)
        if not self.grid.current:
            self.grid.select_first(lambda run: chosen and run.files == chosen.files)
        self._content.setVisible(bool(runs))
        self._empty_card.setVisible(not runs)
        self._older.setVisible(total > len(runs))
        newest = f"The newest {number_text(len(runs))} of " if total > len(runs) else ""
        self.subtitle.setText(f"{newest}{counted(total, 'run')}" if runs else "What has run, and how it went.")
        self._show_selected()

    def _show_selected(self) -> None:
        runs = self.grid.rows.rows[::-1]
        selected = len(runs) - 1 - self.grid.currentIndex().row()
        tones: list[Tone] = ["accent" if run.status == "done" else status_style(run.status)[0] for run in runs]
        self.charts[0].show_points(list(map(ChartPoint, (run.seconds for run in runs), tones)), selected)
        self.charts[1].show_points(list(map(ChartPoint, (run.written for run in runs), tones)), selected)
        if (run := self.grid.current) and run != self._shown_run:
            self._shown_run = run
            self._reader.start(self._read_journal(run))

    async def _read_journal(self, run: PastRun) -> None:
        self.problem.hide()
        self.log.clear()
        is_reconcile = run.command == "reconcile"
        self._tables_tab.setText("Checks" if is_reconcile else "Tables")
        self._tables_tab.setAccessibleName(self._tables_tab.text())
        self.tables.rows.set_columns(check_columns(_status_cell) if is_reconcile else _TABLE_COLUMNS, [])
        if run.is_purged:
            self.problem.say("muted", "This run's journal was purged, so its log and tables are gone.", run.problem)
            return
        follower = JournalFollower(run.files)
        while not follower.caught_up:
            self.log.add(await in_thread(lambda _: follower.poll(64_000)))
        self.tables.rows.set_rows(sorted_by_urgency(follower.state.tables.values()))
        if not (follower.state.is_over or run.files.journal.exists()):
            self.problem.say("muted", "This run's journal is gone.", "An agent keeps few of those that end alike.")
