"""The Agent tab: the agent's state and settings, and starting, stopping and installing it."""

import asyncio
from collections.abc import Callable, Sequence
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
from bcdesk_ui.widgets.layout import GAP, STRETCH, Card, column, form_of, row, scroll_area
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import local_time
from bcdesk_ui.workspace import Workspace, ends_of, saved_project

T = TypeVar("T")
_MOST_PROBLEMS = 5
_HEADLINES: dict[str, tuple[str, Tone]] = {
    "never": ("No agent has run yet", "muted"),
    "running": ("The agent is running", "good"),
    "stopping": ("The agent is stopping", "accent"),
    "stopped": ("The agent is stopped", "muted"),
    "died": ("The agent has died", "bad"),
}
_DIED = Problem(
    "agent.died", "Nothing does its work.", "See logs/Agent.log. Start it, or choose Stop to do without it."
)
_ABOUT = "An agent runs schedules, down to seconds, and takes tasks from BC."
_TASK_COLUMNS: list[GridColumn[TaskState]] = [
    GridColumn("Task from BC", lambda each: GridCell(each.action.capitalize()), 11),
    GridColumn("Table", lambda each: GridCell(each.table), 10, 1),
    GridColumn("Progress", lambda each: GridCell(each.message, tip=each.message), 24, 6),
]
_SETTINGS_WIDTH = 280
_PASSWORD_REASON = "The service needs it to work while nobody is logged on."
_AS_SAVED = "An agent works from the saved project."
_STARTING = "Start runs one as you, until you log off. A service starts with the machine."
_INSTALLING = (
    "It starts now and with the machine, and takes the place of an agent that is running. On Windows it runs as the "
    "account under Runs as on the Task Scheduler tab, and elsewhere as the owner of the project's folder."
)


def agent_headline(found: AgentOverview) -> tuple[str, Tone]:
    if found.state.status == "running" and not found.is_healthy:
        return "The agent needs attention", "warning"
    return _HEADLINES[found.state.status]


def _time_cell(at: float) -> GridCell:
    return GridCell(local_time(at, seconds=True)[5:], tip=local_time(at, seconds=True))


def _last_result(schedule: ScheduleState) -> GridCell:
    status = schedule.last_status
    return GridCell(STATUS_WORDS[status], *status_style(status), str(schedule.problem or "")) if status else GridCell()


_SCHEDULE_COLUMNS: list[GridColumn[ScheduleState]] = [
    GridColumn("Schedule", lambda each: GridCell(each.name), 11, 1),
    GridColumn(
        "Next run", lambda each: GridCell("Running", "accent") if each.running else _time_cell(each.next_at), 13
    ),
    GridColumn("Last run", lambda each: _time_cell(each.last_at), 13),
    GridColumn("Result", _last_result, 13, 1),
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

    def describe(self, found: AgentOverview) -> None:
        state = found.state
        problems = [*found.problems, _DIED] if state.status == "died" else found.problems
        for place, banner in enumerate(self._banners):
            banner.report(problems[place] if place < len(problems) else None)
        _update_grid(self._schedules, state.schedules if state.is_alive else (), lambda each: each.id)
        _update_grid(self._tasks, state.tasks, lambda each: each.run)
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
        self.found: AgentOverview | None = None
        self._doing = ""
        self._looking = BackgroundWorker(self, self._unknown)
        self._start = Button("Start", lambda: self.lane.start(self._start_it()), "primary", "play")
        self._stop = Button("Stop", lambda: self.lane.start(self._stop_it()), glyph="stop")
        self._install = Button("Install as a service…", lambda: self.lane.start(self._install_it()))
        self._remove = Button("Remove the service…", lambda: self.lane.start(self._remove_it()))
        self.state, self.details = Banner(self._start, self._stop), AgentDetails()
        name, most = self.entry("agent", "name", "Machine and project"), self.entry("agent", "max_tasks", "3")
        ticks = self.tick("agent", "run_schedules"), self.tick("agent", "take_tasks")
        app = InstallButton(workspace, "Install the BC app…", SERVICE_TASKS)
        app.setToolTip("The app that gives out tasks in Business Central")
        settings = scroll_area(column(Card(*ticks, form_of(name, most), STRETCH, app, self._install, self._remove)))
        settings.setFixedWidth(_SETTINGS_WIDTH)
        details = scroll_area(column(self.mistake, (self.details, 1)))
        self.setLayout(column(self.state, (row((details, 1), settings, gap=GAP), 1)))
        self.lane.busy_changed.connect(self._look_again)
        call_every(self, workspace.limits.run_poll_milliseconds, self._look, while_visible=self)
        self._describe()

    def refresh(self) -> None:
        super().refresh()
        self._look()

    def _failed(self, problem: Problem) -> None:
        show_problem(self, problem)

    def _look(self) -> None:
        if not self._looking.busy:
            self._looking.start(self._read())

    def _look_again(self) -> None:
        """A look that began before the agent was started or stopped is dropped."""
        self._describe()
        self._looking.start(self._read())

    async def _read(self) -> None:
        self.found = await in_thread(lambda _: agent_overview(self.workspace.folder))
        if not self.lane.busy:
            self._doing = ""
        self.details.describe(self.found)
        self._describe()

    def _unknown(self, problem: Problem) -> None:
        self.found, self._doing = None, ""
        self._describe()
        self.state.report(problem)

    def _describe(self) -> None:
        found, is_free = self.found, not (self.lane.busy or self._doing)
        status = found.state.status if found else ""
        self._start.setEnabled(is_free and status in ("never", "stopped", "died"))
        self._stop.setEnabled(is_free and status in ("running", "died"))
        self._install.setEnabled(is_free)
        self._remove.setEnabled(is_free and bool(found and found.service))
        if found:
            words, tone = agent_headline(found)
            summary = _STARTING if status == "never" and not found.service else found.summary
            self.state.say("accent" if self._doing else tone, self._doing or words, summary)

    async def _do(self, words: str, work: Callable[[RunControl], T]) -> T:
        self._doing = words
        self._describe()
        return await in_thread(work)

    async def _start_it(self) -> None:
        if project := await saved_project(self, self.workspace, "start", _AS_SAVED):
            await self._do("Starting the agent…", lambda control: service.start(project, control))

    async def _stop_it(self) -> None:
        await self._do("Stopping the agent…", lambda control: stop_agent(self.workspace.folder, control))

    async def _install_it(self) -> None:
        text = f"{ends_of(self.workspace)}\n\n{_INSTALLING}"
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

        done = await self._do("Installing the service…", install)
        warnings = "\n\n".join(map(window_text, done.warnings))
        show_message(self, "warning" if warnings else "good", f"{done.name} is running as {done.account}", warnings)

    async def _remove_it(self) -> None:
        text = "Its agent is stopped, and the copy then stops being updated. The project stays."
        if await ask(self, "Remove the agent's service?", text, "Remove"):
            await self._do("Removing the service…", lambda control: service.remove(self.workspace.folder, control))
