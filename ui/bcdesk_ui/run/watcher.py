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
_POLL_MILLISECONDS = 200
_BYTES_AT_ONCE = 24_000


@dataclass(frozen=True)
class RunSummary:
    files: RunFiles
    start: RunStarted | None = None
    is_running: bool = False
    by_agent: bool = False
    status: str = ""
    """This is set only for a run of the agent's that has ended."""

    @property
    def started(self) -> float:
        return self.start.at if self.start else 0


@dataclass(frozen=True)
class RecentRuns:
    other: RunSummary | None = None
    """The newest run that is going on and is not the agent's, or else the newest that is not the agent's."""
    long_running: RunSummary | None = None
    """A run of the agent's that has been going on for long."""
    changed_outcome: RunSummary | None = None
    """The agent's newest run whose outcome differs from that of its schedule's run before it."""
    ended: tuple[RunSummary, ...] = ()
    """The agent's recent runs, newest first."""
    agent_run_ids: frozenset[str] = frozenset()

    @property
    def has_any(self) -> bool:
        return bool(self.other or self.ended)

    @property
    def is_worth_watching(self) -> bool:
        return bool(self.long_running or (self.other and self.other.is_running))

    def successor(self, shown: str, stale_at: float, *, is_kept: bool) -> RunSummary | None:
        """Returns the run to show after `shown` has ended. If `is_kept`, none of the agent's runs replaces it."""
        other, latest = self.other, next((run for run in self.ended if run.status != "busy"), None)
        if other and other.is_running and other.files.run != shown:
            return other
        if self.long_running and not is_kept and self.long_running.files.run != shown:
            return self.long_running
        is_stale = latest and latest.started > stale_at
        found = [other] if is_kept else [other, self.changed_outcome, latest if is_stale else None]
        newer = (run for run in found if run and run.files.run > shown)
        return max(newer, key=lambda run: run.files.run, default=None)

    def agent_notice(self, shown: str) -> RunSummary | None:
        """The agent's run to mention while another is shown."""
        if self.long_running and self.long_running.files.run != shown:
            return self.long_running
        changed = self.changed_outcome
        return changed if changed and changed.status != "done" and changed.files.run > shown else None


class RunMonitor:
    """Summarizes the newest runs in a logs folder, reading each finished journal only once."""

    def __init__(self, logs: Path, limits: WindowLimits) -> None:
        self._logs = logs
        self._long_seconds = limits.long_run_seconds
        self._summaries: dict[RunFiles, RunSummary] = {}
        self._last_outcomes: dict[tuple[str, str], object] = {}
        self._changed_outcome: RunSummary | None = None

    def read_runs(self) -> RecentRuns:
        listed, locked = list_runs(self._logs), {path.stem for path in self._logs.glob("*.lock")}
        recent = [files for index, files in enumerate(listed) if index < _MOST_RUNS or files.run in locked]
        # Listed and read in this order, the agent is at least as new as its runs.
        agent = AgentFiles(self._logs).read()
        found = (self._summarize(files, files.run in locked and files.is_running, agent) for files in reversed(recent))
        self._summaries = {run.files: run for run in found if run}
        runs = list(reversed(self._summaries.values()))
        agents, others = [run for run in runs if run.by_agent], [run for run in runs if not run.by_agent]
        long_ago = time.time() - self._long_seconds
        return RecentRuns(
            next((run for run in others if run.is_running), next(iter(others), None)),
            next((run for run in agents if run.is_running and run.started < long_ago), None),
            self._changed_outcome,
            tuple(run for run in agents if run.status),
            frozenset(run.files.run for run in agents),
        )

    def _summarize(self, files: RunFiles, is_running: bool, agent: AgentState) -> RunSummary | None:
        earlier = self._summaries.get(files) or RunSummary(files)
        try:
            start = earlier.start or _start_of(files)
            if not start and (is_running or not files.journal.exists()):
                return None
            by_agent = earlier.by_agent or _was_started_by(agent, start)
            summary = RunSummary(files, start, is_running, by_agent, earlier.status)
            return self._with_outcome(summary) if summary.by_agent and not (is_running or summary.status) else summary
        except BcdeskError:
            # Whoever follows it is told why it cannot be read.
            return RunSummary(files, is_running=is_running)

    def _with_outcome(self, summary: RunSummary) -> RunSummary | None:
        state = JournalFollower(summary.files).read_all()
        if not state.is_over:
            return None  # The agent has removed its journal.
        summary, kind = replace(summary, status=state.status), (state.command, state.schedule)
        outcome = _outcome(state)
        if state.status not in ("busy", "cancelled") and outcome != self._last_outcomes.get(kind, _SUCCESS):
            self._last_outcomes[kind], self._changed_outcome = outcome, summary
        return summary


def _start_of(files: RunFiles) -> RunStarted | None:
    return next((event for event in JournalFollower(files).poll(1) if isinstance(event, RunStarted)), None)


def _was_started_by(agent: AgentState, start: RunStarted | None) -> bool:
    """The times must fit too, because the system reuses process ids."""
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
    """Carries the new events. It is also sent with none, so that the elapsed time is updated."""
    agent_notice_changed = Signal()
    """`agent_notice` or `by_agent` has changed."""

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self.follower: JournalFollower | None = None
        self.problem: Problem | None = None
        """Why the run can no longer be followed."""
        self.by_agent = False
        self.agent_notice: RunSummary | None = None
        """A run of the agent's that is worth a look, but is not shown."""
        self._workspace = workspace
        self._limits = workspace.limits
        self._monitor, self._recent = RunMonitor(Project.logs_of(workspace.folder), self._limits), RecentRuns()
        self._is_kept = False
        """Someone is waiting for the result of the run that is shown, so none of the agent's runs replaces it."""
        self._announced, self._announced_at = RecentRuns(), -self._limits.agent_refresh_seconds
        self._worker = BackgroundWorker(
            self, lambda problem: workspace.message_wanted.emit(window_text(problem.wording))
        )
        self._polling = QTimer(self, singleShot=True)
        self._polling.timeout.connect(self._poll)

    @property
    def state(self) -> RunState | None:
        return self.follower.state if self.follower else None

    @property
    def is_running(self) -> bool:
        return bool(self.state and not self.state.is_over and not self.problem)

    @property
    def blocks_new_run(self) -> bool:
        """An agent's run does not block a new one, because the tables' locks keep the two apart."""
        return self.is_running and not self.by_agent

    @property
    def _shown(self) -> str:
        return self.follower.files.run if self.follower else ""

    def begin(self) -> None:
        call_every(self, self._limits.run_poll_milliseconds, lambda: self._worker.start_if_idle(self._update))
        self._worker.start(self._update())

    def follow(self, follower: JournalFollower, *, by_agent: bool = False, is_kept: bool = True) -> None:
        self.follower, self.problem, self.by_agent, self._is_kept = follower, None, by_agent, is_kept
        self.agent_notice = self._recent.agent_notice(self._shown)
        self.switched.emit()
        self._poll()

    def follow_agent_notice(self) -> None:
        if self.agent_notice:
            self.follow(JournalFollower(self.agent_notice.files), by_agent=True, is_kept=False)

    async def _update(self) -> None:
        self._recent = recent = await in_thread(lambda _: self._monitor.read_runs())
        earlier = self.agent_notice, self.by_agent
        stale_at = (self.state.latest if self.state else 0) + self._limits.stale_run_seconds
        if self._shown in recent.agent_run_ids:
            self.by_agent, self._is_kept = True, False
        if not self.is_running and (found := recent.successor(self._shown, stale_at, is_kept=self._is_kept)):
            # Nobody is waiting for a run that was over before the project was opened.
            is_kept = not found.by_agent and (found.is_running or bool(self.follower))
            self.follow(JournalFollower(found.files), by_agent=found.by_agent, is_kept=is_kept)
        self.agent_notice = recent.agent_notice(self._shown)
        if (self.agent_notice, self.by_agent) != earlier:
            self.agent_notice_changed.emit()
        self._announce_agent_runs(recent)

    def _announce_agent_runs(self, recent: RecentRuns) -> None:
        waited = time.monotonic() - self._announced_at
        has_news = recent.changed_outcome != self._announced.changed_outcome
        is_due = has_news or waited >= self._limits.agent_refresh_seconds
        if is_due and (commands := {run.files.command for run in recent.ended if run not in self._announced.ended}):
            self._announced, self._announced_at = recent, time.monotonic()
            self._workspace.agent_ran.emit(commands)

    def _poll(self) -> None:
        if not self.follower:
            return
        try:
            events = self.follower.poll(_BYTES_AT_ONCE)
        except BcdeskError as error:
            self.problem = error.problem
            self.advanced.emit([])
            return
        if self.by_agent and self.is_running and not self.follower.files.journal.exists():
            # The agent has removed it, so its end will never be read.
            self.follower = None
        elif self.is_running or not self.follower.caught_up:
            # A long journal is read a piece at a time, with the window's own events in between.
            self._polling.start(_POLL_MILLISECONDS if self.follower.caught_up else 0)
        elif not self.by_agent:
            self._workspace.run_ended.emit()
        self.advanced.emit(events)
