"""Follows the run that is going on, whoever started it, or else shows the last one.

An agent may start a run every second, so only those of its runs that last long or bring news are shown.
"""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from bcdesk.journal import JournalFollower, RunFiles, RunState, list_runs
from bcdesk.journal.agent import AgentFiles, AgentState
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.events import RunStarted
from bcdesk.project import Project
from bcdesk_ui.background import BackgroundWorker, call_every, in_thread
from bcdesk_ui.limits import WindowLimits
from bcdesk_ui.remedies import window_text
from bcdesk_ui.workspace import Workspace

_MOST_RUNS = 20
_UNSEEN_SECONDS = 60.0
_SUCCESS = ("done", frozenset[object]())
POLL_MILLISECONDS = 200
_BYTES_AT_ONCE = 48_000


@dataclass(frozen=True)
class RunSummary:
    files: RunFiles
    start: RunStarted | None = None
    is_running: bool = False
    is_agents: bool = False
    status: str = ""
    """Only of a run of the agent's that has ended."""

    @property
    def started(self) -> float:
        return self.start.at if self.start else 0


@dataclass(frozen=True)
class RecentRuns:
    other: RunSummary | None = None
    """Of the runs that are not the agent's: the newest that is going on, or else the newest."""
    lasting: RunSummary | None = None
    """A run of the agent's that has been going on for long."""
    news: RunSummary | None = None
    """The agent's newest run that ended otherwise than the one before it."""
    ended: tuple[RunSummary, ...] = ()
    """The agent's recent runs, newest first."""
    agents: frozenset[str] = frozenset()

    @property
    def is_at_rest(self) -> bool:
        """Something has run, and nothing is worth watching."""
        return bool(self.other or self.ended) and not (self.lasting or (self.other and self.other.is_running))

    def successor(self, shown: str, stale_at: float, *, is_kept: bool) -> RunSummary | None:
        """What takes the place of the run `shown`, which has ended. One that `is_kept` gives way to no agent's."""
        other, latest = self.other, next((each for each in self.ended if each.status != "busy"), None)
        if other and other.is_running and other.files.run != shown:
            return other
        if self.lasting and not is_kept and self.lasting.files.run != shown:
            return self.lasting
        is_stale = latest and latest.started > stale_at
        found = [other] if is_kept else [other, self.news, latest if is_stale else None]
        newer = (each for each in found if each and each.files.run > shown)
        return max(newer, key=lambda each: each.files.run, default=None)

    def beside(self, shown: str) -> RunSummary | None:
        """The agent's run to mention while another is shown."""
        if self.lasting and self.lasting.files.run != shown:
            return self.lasting
        return self.news if self.news and self.news.status != "done" and self.news.files.run > shown else None


class RunMonitor:
    """It remembers only the newest runs, and reads each of them once."""

    def __init__(self, logs: Path, limits: WindowLimits) -> None:
        self._logs = logs
        self._long_seconds = limits.long_run_seconds
        self._seen: dict[RunFiles, RunSummary] = {}
        self._endings: dict[tuple[str, str], object] = {}
        self._news: RunSummary | None = None

    def look(self) -> RecentRuns:
        listed, locked = list_runs(self._logs), {path.stem for path in self._logs.glob("*.lock")}
        recent = [files for place, files in enumerate(listed) if place < _MOST_RUNS or files.run in locked]
        # Listed and read in this order, the agent is at least as new as its runs.
        agent = AgentFiles(self._logs).read()
        found = (self._sight(files, files.run in locked and files.is_running, agent) for files in reversed(recent))
        self._seen = {each.files: each for each in found if each}
        runs = list(reversed(self._seen.values()))
        agents, others = [each for each in runs if each.is_agents], [each for each in runs if not each.is_agents]
        long_ago = time.time() - self._long_seconds
        return RecentRuns(
            next((each for each in others if each.is_running), next(iter(others), None)),
            next((each for each in agents if each.is_running and each.started < long_ago), None),
            self._news,
            tuple(each for each in agents if each.status),
            frozenset(each.files.run for each in agents),
        )

    def _sight(self, files: RunFiles, is_running: bool, agent: AgentState) -> RunSummary | None:
        known = self._seen.get(files) or RunSummary(files)
        try:
            start = known.start or _start_of(files)
            if not start and (is_running or not files.journal.exists()):
                return None
            seen = RunSummary(files, start, is_running, known.is_agents or _was_started_by(agent, start), known.status)
            return self._ended(seen) if seen.is_agents and not (is_running or seen.status) else seen
        except BcdeskError:
            # Whoever follows it is told why it cannot be read.
            return RunSummary(files, is_running=is_running)

    def _ended(self, seen: RunSummary) -> RunSummary | None:
        state = JournalFollower(seen.files).read_all()
        if not state.is_over:
            return None  # The agent has removed its journal.
        seen, kind = replace(seen, status=state.status), (state.command, state.schedule)
        outcome = _outcome(state)
        if state.status not in ("busy", "cancelled") and outcome != self._endings.get(kind, _SUCCESS):
            self._endings[kind], self._news = outcome, seen
        return seen


def _start_of(files: RunFiles) -> RunStarted | None:
    return next((event for event in JournalFollower(files).poll(1) if isinstance(event, RunStarted)), None)


def _was_started_by(agent: AgentState, start: RunStarted | None) -> bool:
    """The times count too, since a process id is given out again."""
    return bool(
        start
        and (start.host, start.pid) == (agent.host, agent.pid)
        and agent.started <= start.at
        and (agent.is_alive or start.at <= agent.seen + _UNSEEN_SECONDS)
    )


def _outcome(state: RunState) -> object:
    return state.status, frozenset(problem.code for problem in state.problems if problem.code != "busy")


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
        self._limits = workspace.limits
        self._lookout, self._outlook = RunMonitor(Project.logs_of(workspace.folder), self._limits), RecentRuns()
        self._is_kept = False
        self._told, self._told_at = RecentRuns(), -self._limits.agent_refresh_seconds
        self._lane = BackgroundWorker(self, lambda problem: workspace.said.emit(window_text(problem.wording)))
        self._polling = QTimer(self, singleShot=True)
        self._polling.timeout.connect(self._poll)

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
        call_every(self, self._limits.run_poll_milliseconds, self._look)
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
        earlier = self.beside, self.is_agents
        stale_at = (self.state.latest if self.state else 0) + self._limits.stale_run_seconds
        if self._shown in outlook.agents:
            self.is_agents, self._is_kept = True, False
        if not self.is_running and (found := outlook.successor(self._shown, stale_at, is_kept=self._is_kept)):
            # What was over before the window came is nobody's awaited result.
            is_kept = not found.is_agents and (found.is_running or bool(self.follower))
            self.follow(JournalFollower(found.files), is_agents=found.is_agents, is_kept=is_kept)
        self.beside = outlook.beside(self._shown)
        if (self.beside, self.is_agents) != earlier:
            self.noticed.emit()
        self._tell(outlook)

    def _tell(self, outlook: RecentRuns) -> None:
        waited = time.monotonic() - self._told_at
        is_due = outlook.news != self._told.news or waited >= self._limits.agent_refresh_seconds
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
