"""Keeps up with the run that is going on, whoever started it, or else holds the last one."""

import time

from PySide6.QtCore import QObject, QTimer, Signal

from bcdesk.journal import JournalFollower, RunState
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.project import Project
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.run.monitor import RecentRuns, RunMonitor, RunSummary
from bcdesk_ui.workspace import Workspace

POLL_MILLISECONDS = 200
LOOK_MILLISECONDS = 1000
TELL_SECONDS = 10.0
_BYTES_AT_ONCE = 48_000


class RunWatcher(QObject):
    switched = Signal()
    """Another run is followed from now on."""
    advanced = Signal(object)
    """The new events, which may be none: time passes all the same."""
    noticed = Signal()
    """`beside` or `is_agents` has changed."""

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self.follower: JournalFollower | None = None
        self.problem: Problem | None = None
        """Why the run can no longer be followed."""
        self.is_agents = False
        self.beside: RunSummary | None = None
        """A run of the agent's that is worth a look, but is not shown."""
        self._workspace = workspace
        self._lookout, self._outlook = RunMonitor(Project.logs_of(workspace.folder)), RecentRuns()
        self._is_kept = False
        self._told, self._told_at = RecentRuns(), -TELL_SECONDS
        self._lane = BackgroundWorker(self, lambda problem: workspace.said.emit(window_text(problem.wording)))
        self._polling = QTimer(self, singleShot=True)
        self._polling.timeout.connect(self._poll)
        self._looking = QTimer(self)
        self._looking.timeout.connect(self._look)

    @property
    def state(self) -> RunState | None:
        return self.follower.state if self.follower else None

    @property
    def is_running(self) -> bool:
        return bool(self.state and not self.state.is_over and not self.problem)

    @property
    def is_in_the_way(self) -> bool:
        """An agent's run is not: the tables' locks keep it and another apart."""
        return self.is_running and not self.is_agents

    @property
    def _shown(self) -> str:
        return self.follower.files.run if self.follower else ""

    def begin(self) -> None:
        self._looking.start(LOOK_MILLISECONDS)
        self._look()

    def follow(self, follower: JournalFollower, *, is_agents: bool = False, is_kept: bool = True) -> None:
        self.follower, self.problem, self.is_agents, self._is_kept = follower, None, is_agents, is_kept
        self.beside = self._outlook.beside(self._shown)
        self.switched.emit()
        self._poll()

    def follow_beside(self) -> None:
        if self.beside:
            self.follow(JournalFollower(self.beside.files), is_agents=True, is_kept=False)

    def _look(self) -> None:
        if not self._lane.busy:
            self._lane.start(self._attach())

    async def _attach(self) -> None:
        self._outlook = outlook = await in_thread(lambda _: self._lookout.look())
        earlier, ended_at = (self.beside, self.is_agents), self.state.latest if self.state else 0
        if self._shown in outlook.agents:
            self.is_agents, self._is_kept = True, False
        if not self.is_running and (found := outlook.successor(self._shown, ended_at, is_kept=self._is_kept)):
            # What was over before the window came is nobody's awaited result.
            is_kept = not found.is_agents and (found.is_running or bool(self.follower))
            self.follow(JournalFollower(found.files), is_agents=found.is_agents, is_kept=is_kept)
        self.beside = outlook.beside(self._shown)
        if (self.beside, self.is_agents) != earlier:
            self.noticed.emit()
        self._tell(outlook)

    def _tell(self, outlook: RecentRuns) -> None:
        is_due = outlook.news != self._told.news or time.monotonic() - self._told_at >= TELL_SECONDS
        if is_due and (commands := {each.files.command for each in outlook.ended if each not in self._told.ended}):
            self._told, self._told_at = outlook, time.monotonic()
            self._workspace.agent_ran.emit(commands)

    def _poll(self) -> None:
        if not self.follower:
            return
        try:
            events = self.follower.poll(_BYTES_AT_ONCE)
        except BcdeskError as error:
            self._lost(error.problem)
            return
        if self.is_agents and self.is_running and not self.follower.files.journal.exists():
            # The agent has removed it, so its end will never be read.
            self.follower = None
        elif self.is_running or not self.follower.caught_up:
            # A long journal is read a piece at a time, with the window's own events in between.
            self._polling.start(POLL_MILLISECONDS if self.follower.caught_up else 0)
        elif not self.is_agents:
            self._workspace.run_ended.emit()
        self.advanced.emit(events)

    def _lost(self, problem: Problem) -> None:
        self.problem = problem
        self.advanced.emit([])
