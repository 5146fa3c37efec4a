"""Which run deserves the screen. An agent may start one every second, so only a few of its runs do."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from bcdesk.journal import JournalFollower, RunFiles, RunState, list_runs
from bcdesk.journal.agent import AgentFiles, AgentState
from bcdesk.model.errors import BcdeskError
from bcdesk.model.events import RunStarted

LONG_SECONDS = 30.0
STALE_SECONDS = 60.0
_MOST_RUNS = 20
_UNSEEN_SECONDS = 60.0
_SUCCESS = ("done", frozenset[object]())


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

    def successor(self, shown: str, ended_at: float, *, is_kept: bool) -> RunSummary | None:
        """What takes the place of the run `shown`, which has ended. One that `is_kept` gives way to no agent's."""
        other, latest = self.other, next((each for each in self.ended if each.status != "busy"), None)
        if other and other.is_running and other.files.run != shown:
            return other
        if self.lasting and not is_kept and self.lasting.files.run != shown:
            return self.lasting
        is_stale = latest and latest.started - ended_at > STALE_SECONDS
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

    def __init__(self, logs: Path) -> None:
        self._logs = logs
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
        return RecentRuns(
            next((each for each in others if each.is_running), next(iter(others), None)),
            next((each for each in agents if each.is_running and time.time() - each.started > LONG_SECONDS), None),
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
        if state.status not in ("busy", "cancelled") and (gist := _outcome(state)) != self._endings.get(kind, _SUCCESS):
            self._endings[kind], self._news = gist, seen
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
