"""The Agent tab: the agent's state and settings, and starting, stopping and installing it."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from PySide6.QtWidgets import QSizePolicy, QWidget

from bcdesk.agent import service
from bcdesk.agent.control import stop_agent
from bcdesk.agent.overview import AgentOverview, agent_overview
from bcdesk.agent.service_manager import Service
from bcdesk.al_apps.apps import SERVICE_TASKS
from bcdesk.journal.agent import ScheduleState, TaskState
from bcdesk.journal.wording import STATUS_WORDS
from bcdesk.model.control import RunControl
from bcdesk.model.errors import Cancelled, Problem
from bcdesk_ui.background import BackgroundWorker, ask_from_thread, call_every, in_thread
from bcdesk_ui.install_dialog import InstallButton
from bcdesk_ui.remedies import window_text
from bcdesk_ui.run.progress import status_style
from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import ask, ask_password, show_message, show_problem
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import GAP, STRETCH, Card, Form, column, row, scroll_area
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import local_time
from bcdesk_ui.workspace import Workspace, describe_target, saved_project

T = TypeVar("T")
_MOST_PROBLEMS = 5
_HEADLINES: dict[str, tuple[str, Tone]] = {
    "never": ("No agent has run yet", "muted"),
    "running": ("The agent is running", "good"),
    "stopping": ("The agent is stopping", "accent"),
    "stopped": ("The agent is stopped", "muted"),
    "died": ("The agent stopped unexpectedly", "bad"),
}
_DIED = Problem(
    "agent.died",
    "Its schedules and tasks are not being run.",
    "See logs/Agent.log for the cause. Choose Start, or Stop if you no longer need it.",
)
_ABOUT = (
    "The agent runs the schedules without Task Scheduler, as often as every second. "
    "It can also run tasks that users start in Business Central."
)
_TASK_COLUMNS: list[GridColumn[TaskState]] = [
    GridColumn("Task from BC", lambda task: GridCell(task.action.capitalize()), 11),
    GridColumn("Table", lambda task: GridCell(task.table), 10, 1),
    GridColumn("Progress", lambda task: GridCell(task.message), 24, 6),
]
_SETTINGS_WIDTH = 280
_PASSWORD_REASON = "The service needs it to work while nobody is logged on."
_AS_SAVED = "The agent works from the saved project."
_STARTING = "Start runs it until you log off. To keep it running, install it as a service."
_INSTALLING = (
    "It starts now and whenever the machine starts, and replaces any agent that is running. On Windows it runs as the "
    "account under Runs as on the Task Scheduler tab, and elsewhere as the owner of the project's folder."
)


def agent_headline(overview: AgentOverview) -> tuple[str, Tone]:
    if overview.state.status == "running" and not overview.is_healthy:
        return "The agent needs attention", "warning"
    return _HEADLINES[overview.state.status]


def _time_cell(at: float) -> GridCell:
    """Today's time needs no date, and another day's needs no seconds."""
    exact = local_time(at, seconds=True)
    day, _, clock = exact.partition(" ")
    return GridCell(clock if local_time(datetime.now(UTC)).startswith(day) else local_time(at), tip=exact)


def _next_run(schedule: ScheduleState) -> GridCell:
    return GridCell("Running", "accent") if schedule.running else _time_cell(schedule.next_at)


def _last_result(schedule: ScheduleState) -> GridCell:
    status = schedule.last_status
    return GridCell(STATUS_WORDS[status], *status_style(status), str(schedule.problem or "")) if status else GridCell()


_SCHEDULE_COLUMNS: list[GridColumn[ScheduleState]] = [
    GridColumn("Schedule", lambda schedule: GridCell(schedule.name), 9, 1),
    GridColumn("Next run", _next_run, 15),
    GridColumn("Last run", lambda schedule: _time_cell(schedule.last_at), 15),
    GridColumn("Result", _last_result, 12, 1),
]


class AgentDetails(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._banners = [Banner() for _ in range(_MOST_PROBLEMS)]
        self._schedules = Grid("The agent's schedules", _SCHEDULE_COLUMNS)
        self._tasks = Grid("Tasks from BC", _TASK_COLUMNS)
        empty = EmptyState()
        empty.say("robot-outline", "Its schedules and tasks will show here", _ABOUT)
        self._cards = grid_card(self._schedules), grid_card(self._tasks), Card((empty, 1), padded=False)
        self.setLayout(column(*self._banners, *((card, 1) for card in self._cards)))
        for card in self._cards[:2]:
            card.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
            card.setMinimumHeight(96)
            card.hide()

    def show_overview(self, overview: AgentOverview) -> None:
        state = overview.state
        problems = [*overview.problems, _DIED] if state.status == "died" else overview.problems
        for index, banner in enumerate(self._banners):
            banner.report(problems[index] if index < len(problems) else None)
        _update_grid(self._schedules, state.schedules if state.is_alive else (), lambda schedule: schedule.id)
        _update_grid(self._tasks, state.tasks, lambda task: task.run)
        has_schedules = bool(self._schedules.rows.rows)
        has_tasks = state.is_alive and bool(state.takes_tasks or state.tasks)
        for card, shown in zip(self._cards, (has_schedules, has_tasks, not (has_schedules or has_tasks)), strict=True):
            card.setVisible(shown)


def _update_grid(grid: Grid[T], rows: Sequence[T], identity: Callable[[T], str]) -> None:
    """The selected row stays selected while others come and go."""
    chosen, identities = identity(grid.current) if grid.current else None, list(map(identity, rows))
    grid.rows.update_rows(rows, identity)
    if chosen and not grid.current and chosen in identities:
        grid.selectRow(identities.index(chosen))


class AgentTab(SettingsTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.overview: AgentOverview | None = None
        self._activity = ""
        self._poller = BackgroundWorker(self, self._show_unreadable)
        self._start = Button("Start", lambda: self.worker.start(self._start_agent()), "primary", "play")
        self._stop = Button("Stop", lambda: self.worker.start(self._stop_agent()), glyph="stop")
        self._install = Button("Install as a service…", lambda: self.worker.start(self._install_service()))
        self._remove = Button("Remove the service…", lambda: self.worker.start(self._remove_service()))
        self.state, self.details = Banner(self._start, self._stop), AgentDetails()
        name = self.text_field("agent", "name", "Automatic")
        max_tasks = self.text_field("agent", "max_tasks", "3")
        ticks = self.check_box("agent", "run_schedules"), self.check_box("agent", "take_tasks")
        app = InstallButton(workspace, "Install the BC app…", SERVICE_TASKS)
        app.setToolTip("The app that gives out tasks in Business Central")
        card = Card(*ticks, Form(name, max_tasks), STRETCH, app, self._install, self._remove)
        settings = scroll_area(column(card))
        settings.setFixedWidth(_SETTINGS_WIDTH)
        details = scroll_area(column(self.mistake_banner, (self.details, 1)))
        self.setLayout(column(self.state, (row((details, 1), settings, gap=GAP), 1)))
        self.worker.busy_changed.connect(self._restart_poll)
        call_every(self, workspace.limits.run_poll_milliseconds, self._poll, while_visible=self)
        self._update_controls()

    def refresh(self) -> None:
        super().refresh()
        self._poll()

    def _failed(self, problem: Problem) -> None:
        show_problem(self, problem)

    def _poll(self) -> None:
        self._poller.start_if_idle(self._read)

    def _restart_poll(self) -> None:
        """A read that began before the agent was started or stopped is out of date, so it is dropped."""
        self._update_controls()
        self._poller.start(self._read())

    async def _read(self) -> None:
        self.overview = await in_thread(lambda _: agent_overview(self.workspace.folder))
        if not self.worker.busy:
            self._activity = ""
        self.details.show_overview(self.overview)
        self._update_controls()

    def _show_unreadable(self, problem: Problem) -> None:
        self.overview, self._activity = None, ""
        self._update_controls()
        self.state.report(problem)

    def _update_controls(self) -> None:
        overview, is_free = self.overview, not (self.worker.busy or self._activity)
        status = overview.state.status if overview else ""
        self._start.setEnabled(is_free and status in ("never", "stopped", "died"))
        self._stop.setEnabled(is_free and status in ("running", "died"))
        self._install.setEnabled(is_free)
        self._remove.setEnabled(is_free and bool(overview and overview.service))
        if overview:
            words, tone = agent_headline(overview)
            summary = _STARTING if status == "never" and not overview.service else overview.summary
            self.state.say("accent" if self._activity else tone, self._activity or words, summary)

    async def _run_activity(self, words: str, work: Callable[[RunControl], T]) -> T:
        self._activity = words
        self._update_controls()
        return await in_thread(work)

    async def _start_agent(self) -> None:
        if project := await saved_project(self, self.workspace, "start", _AS_SAVED):
            await self._run_activity("Starting the agent…", lambda control: service.start(project, control))

    async def _stop_agent(self) -> None:
        await self._run_activity("Stopping the agent…", lambda control: stop_agent(self.workspace.folder, control))

    async def _install_service(self) -> None:
        text = f"{describe_target(self.workspace)}\n\n{_INSTALLING}"
        if not await ask(self, "Install the agent as a service?", text, "Install"):
            return
        if not (project := await saved_project(self, self.workspace, "install", _AS_SAVED)):
            return
        loop = asyncio.get_event_loop()

        def install(control: RunControl) -> Service:
            def password_for(account: str) -> str:
                control.check()
                password = ask_from_thread(ask_password(self, "Password", account, _PASSWORD_REASON), loop, control)
                if password is None:
                    raise Cancelled
                return password

            return service.install(project, password_for, control)

        done = await self._run_activity("Installing the service…", install)
        warnings = "\n\n".join(map(window_text, done.warnings))
        show_message(self, "warning" if warnings else "good", f"{done.name} is running as {done.account}", warnings)

    async def _remove_service(self) -> None:
        text = "Its agent is stopped, and the copy then stops being updated. The project stays."
        if await ask(self, "Remove the agent's service?", text, "Remove"):
            await self._run_activity(
                "Removing the service…", lambda control: service.remove(self.workspace.folder, control)
            )
