"""The agent's tab: its settings, and starting, stopping and installing it."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QTimer

from bcdesk.agent import service
from bcdesk.agent.control import stop_agent
from bcdesk.agent.overview import AgentOverview, agent_overview
from bcdesk.al_apps.apps import SERVICE_TASKS
from bcdesk.model.control import RunControl
from bcdesk.model.errors import Problem
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.connector.button import InstallButton
from bcdesk_ui.operations.part import Part, form_of
from bcdesk_ui.remedies import in_window
from bcdesk_ui.run.starting import ends_of
from bcdesk_ui.schedule.agent_state import AgentDetails, headline
from bcdesk_ui.schedule.passwords import asking_from_thread
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import ask, saved_project, tell, tell_problem
from bcdesk_ui.widgets.layout import GAP, STRETCH, Card, column, row, scrolling
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.workspace import Workspace

T = TypeVar("T")

LOOK_MILLISECONDS = 1000
_SETTINGS_WIDTH = 280
_AS_SAVED = "An agent works from the saved project."
_STARTING = "Start runs one as you, until you log off. A service starts with the machine."
_INSTALLING = (
    "It starts now and with the machine, and takes the place of an agent that is running. On Windows it runs as the "
    "account under Runs as on the Task Scheduler tab, and elsewhere as the owner of the project's folder."
)


class Agent(Part):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.found: AgentOverview | None = None
        self._doing = ""
        self._looking = Lane(self, self._unknown)
        self._start = Button("Start", lambda: self.lane.start(self._start_it()), "primary", "play")
        self._stop = Button("Stop", lambda: self.lane.start(self._stop_it()), glyph="stop")
        self._install = Button("Install as a service…", lambda: self.lane.start(self._install_it()))
        self._remove = Button("Remove the service…", lambda: self.lane.start(self._remove_it()))
        self.state, self.details = Banner(self._start, self._stop), AgentDetails()
        name, most = self.entry("agent", "name", "Machine and project"), self.entry("agent", "max_tasks", "3")
        ticks = self.tick("agent", "run_schedules"), self.tick("agent", "take_tasks")
        app = InstallButton(workspace, "Install the BC app…", SERVICE_TASKS)
        app.setToolTip("The app that gives out tasks in Business Central")
        settings = scrolling(column(Card(*ticks, form_of(name, most), STRETCH, app, self._install, self._remove)))
        settings.setFixedWidth(_SETTINGS_WIDTH)
        details = scrolling(column(self.mistake, (self.details, 1)))
        self.setLayout(column(self.state, (row((details, 1), settings, gap=GAP), 1)))
        self.lane.busy_changed.connect(self._look_again)
        timer = QTimer(self)
        timer.timeout.connect(lambda: self._look() if self.isVisible() else None)
        timer.start(LOOK_MILLISECONDS)
        self._describe()

    def refresh(self) -> None:
        super().refresh()
        self._look()

    def _failed(self, problem: Problem) -> None:
        tell_problem(self, problem)

    def _look(self) -> None:
        if not self._looking.busy:
            self._looking.start(self._read())

    def _look_again(self) -> None:
        """A look that began before the agent was started or stopped is dropped."""
        self._describe()
        self._looking.start(self._read())

    async def _read(self) -> None:
        self.found = await in_thread(lambda _: agent_overview(self.workspace.folder))
        self._doing *= self.lane.busy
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
            words, tone = headline(found)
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
        if await ask(self, "Install the agent as a service?", text, "Install") and (
            project := await saved_project(self, self.workspace, "install", _AS_SAVED)
        ):
            asking = asking_from_thread(self, "The service needs it to work while nobody is logged on.")
            done = await self._do(
                "Installing the service…",
                lambda control: service.install(project, lambda what: asking(what, control), control),
            )
            title, warnings = f"{done.name} is running as {done.account}", "\n\n".join(map(in_window, done.warnings))
            tell(self, "warning" if warnings else "good", title, warnings)

    async def _remove_it(self) -> None:
        text = "Its agent is stopped, and the copy then stops being updated. The project stays."
        if await ask(self, "Remove the agent's service?", text, "Remove"):
            await self._do("Removing the service…", lambda control: service.remove(self.workspace.folder, control))
