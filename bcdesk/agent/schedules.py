"""Starting each schedule when it is due, and later if it could not run then."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from bcdesk.agent.jobs import Backoff, Job
from bcdesk.agent.log import Log
from bcdesk.diagnostics import purge, support
from bcdesk.health import notifications
from bcdesk.health.log_check import check_logs
from bcdesk.journal import RunFiles, RunState, wording
from bcdesk.journal.agent import AgentState, ScheduleState
from bcdesk.model.control import RunControl
from bcdesk.model.errors import Problem
from bcdesk.project import Project, ScheduleSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run

NOTED_EVERY_SECONDS = 300.0
_NOTABLE_ROWS = 1000


@dataclass(frozen=True)
class Ending:
    status: str
    """A run's."""
    problems: tuple[Problem, ...] = ()


class ScheduledWork:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._noted: tuple[object, float] = (None, 0)
        self._spare: RunFiles | None = None
        """The journal that goes when a later one says as much."""

    def do(self, project: Project, schedule: ScheduleSettings, stop: threading.Event) -> Ending:
        if schedule.command not in ("load", "sync", "verify"):
            return self._chore(project, schedule, RunControl(stop=stop))
        # A cycle leaves a busy table to the next without any wait.
        patience = 0 if schedule.cycle_seconds else None
        request = RunRequest(schedule.command, schedule=schedule.id, patience=patience)
        is_notable = True

        def should_report(state: RunState) -> bool:
            nonlocal is_notable
            is_notable = not schedule.cycle_seconds or self._is_notable(state)
            if is_notable:
                self._log("warning" if state.problems else "info", in_a_line(schedule.name, state))
            return is_notable

        state = run(project, request, stop=stop, warn=self._log.warn, should_report=should_report)
        if self._spare:
            with suppress(OSError):
                self._spare.journal.unlink()
        self._spare = None if is_notable else RunFiles(project.logs, state.run)
        return Ending(state.status, tuple(state.problems))

    def _is_notable(self, state: RunState) -> bool:
        """A cycle of seconds would otherwise leave thousands of journals, events and heartbeats a day."""
        figures, now = state.row_counts, time.monotonic()
        gist = (state.status, {problem.code for problem in state.problems}, set(state.warnings))
        gist_of_tables = {unit: each.status for unit, each in state.tables.items()}
        is_large = figures.inserted + figures.updated + figures.deleted >= _NOTABLE_ROWS
        if not is_large and (gist, gist_of_tables) == self._noted[0] and now - self._noted[1] < NOTED_EVERY_SECONDS:
            return False
        self._noted = (gist, gist_of_tables), now
        return True

    def _chore(self, project: Project, schedule: ScheduleSettings, control: RunControl) -> Ending:
        problems: list[Problem] = []
        match schedule.command:
            case "status":
                health = notifications.check_and_notify(project, control=control)
                said = f"Needs attention: {', '.join(each.code for each in health.concerns)}."
                said = "Healthy." if health.is_healthy else said
            case "logcheck":
                said = f"{wording.counted(len(check_logs(project, notify=True)), 'new line')}."
            case "purge":
                done = purge.purge(project, control=control)
                said, problems = f"Removed {wording.counted(len(done.purged), 'item')}.", done.problems
            case "push":
                notifications.push_now(project)
                said = "Pushed."
            case _:
                support.write_support(project.folder, path := support.default_path(project.folder))
                said = f"Wrote {path}."
        self._log("info", f"{schedule.name}: {said}")
        for problem in problems:
            self._log("error", f"{schedule.name}: {problem}")
        return Ending("partial" if problems else "done", tuple(problems))


def in_a_line(title: str, state: RunState) -> str:
    return " ".join([f"{title}: {wording.summary(state)}", *map(str, state.problems[:1])])


RETRY_SECONDS = 2 * 3600.0
"""After that, a night's load is left to the next night."""


@dataclass
class _Slot:
    schedule: ScheduleSettings
    work: ScheduledWork
    is_owed: bool
    job: Job[Ending] | None = None
    backoff: Backoff = field(default_factory=Backoff)
    last: Ending = Ending("")  # noqa: RUF009 - frozen
    last_at: float = 0
    retry_at: float = 0
    turn: datetime | None = None
    owed_since: float = field(default_factory=time.monotonic)

    def note_turn(self, after: datetime, now: datetime) -> None:
        """As in Task Scheduler, a turn is skipped while the last run goes on. A day's only turn comes once."""
        for turn in self.schedule.next_runs(after, 1):
            if turn <= now and not self.job and (self.schedule.every or turn != self.turn):
                self.is_owed, self.turn, self.owed_since = True, turn, time.monotonic()


class Schedules:
    def __init__(self, log: Log, wake: threading.Event, earlier: AgentState, now: datetime) -> None:
        """What came due since the `earlier` agent last looked is run once, as is what that one did not finish."""
        self._log, self._wake = log, wake
        self._slots: dict[str, _Slot] = {}
        self._project: Project | None = None
        self._looked = now
        noted = earlier.noted_until or earlier.seen  # A stored state may have only the second.
        self._since: datetime | None = datetime.fromtimestamp(noted).astimezone().replace(tzinfo=None) if noted else now
        self._unfinished = {each.id for each in earlier.schedules if each.running or each.owed}

    @property
    def jobs(self) -> list[Job[Ending]]:
        return [slot.job for slot in self._slots.values() if slot.job]

    @property
    def noted_until(self) -> datetime:
        """No turn can be noted before the schedules have been read once, so the next agent must look as far back."""
        return self._since or self._looked

    def tick(self, project: Project | None, now: datetime) -> None:
        """With no `project` nothing starts, but what comes due is noted."""
        if project and project is not self._project:
            self._adopt(project, now)
        wanted = {each.id for each in self._wanted}
        for key, slot in list(self._slots.items()):
            slot.note_turn(self._looked, now)
            if slot.job and slot.job.is_over:
                self._ended(slot, slot.job)
            if key not in wanted and not slot.job:
                del self._slots[key]
            elif project and slot.is_owed and not (slot.job or slot.backoff.seconds_left):
                title, work = f'The schedule "{slot.schedule.name}"', partial(slot.work.do, project, slot.schedule)
                slot.is_owed, slot.job = False, Job(title, work, slot.schedule.limit_minutes * 60, self._wake)
        # Looking from tick to tick, and not at a stored time, makes a clock that is put back no reason to wait.
        self._looked = now

    def stop(self) -> None:
        for slot in self._slots.values():
            if slot.job and not slot.job.is_over:
                slot.is_owed = True
                slot.job.stop.set()

    def states(self, now: datetime) -> Iterator[ScheduleState]:
        if not self._project:
            yield from (ScheduleState(key, key, owed=True) for key in sorted(self._unfinished))
        for key, slot in self._slots.items():
            due = max([slot.retry_at, *(run.timestamp() for run in slot.schedule.next_runs(now, 1))])
            yield ScheduleState(
                *(key, slot.schedule.name, bool(slot.job), slot.is_owed),
                slot.retry_at if slot.is_owed and slot.backoff.seconds_left else due,
                *(slot.last_at, slot.last.status, next(iter(slot.last.problems), None)),
            )

    @property
    def _wanted(self) -> list[ScheduleSettings]:
        settings = self._project and self._project.settings
        return (
            [each for each in settings.timetable if each.enabled] if settings and settings.agent.run_schedules else []
        )

    def _adopt(self, project: Project, now: datetime) -> None:
        self._project = project
        for schedule in self._wanted:
            if slot := self._slots.get(schedule.id):
                slot.schedule, slot.retry_at = schedule, 0
                slot.backoff.clear()
                continue
            is_owed = schedule.id in self._unfinished or bool(self._since and _is_due(schedule, self._since, now))
            if schedule.command == "sync" and schedule.every:
                is_owed |= _is_due(schedule, now - timedelta(minutes=schedule.interval_minutes), now)
            self._slots[schedule.id] = _Slot(schedule, ScheduledWork(self._log), is_owed)
        self._since, self._unfinished = None, set()

    def _ended(self, slot: _Slot, job: Job[Ending]) -> None:
        slot.job, slot.last_at, slot.retry_at = None, time.time(), 0
        slot.last = job.result or Ending(
            "cancelled" if job.was_cancelled else "failed", tuple(filter(None, [job.problem]))
        )
        if job.is_late and job.was_cancelled:
            self._log("error", f"{job.title} reached its time limit.")
        elif job.problem and not job.was_cancelled:
            self._log("error", f"{slot.schedule.name}: {job.problem}")
        # Where some tables were copied, both ends are there, and one table's fault must not slow the others.
        if slot.last.status == "failed" and not _only_after(slot.last):
            may_pass = any(problem.retryable for problem in slot.last.problems)
            slot.backoff.fail(may_pass)
            slot.retry_at = time.time() + slot.backoff.seconds_left
            is_recent = time.monotonic() - slot.owed_since < RETRY_SECONDS
            slot.is_owed |= may_pass and is_recent and not _ran_out_of_time(slot.last)
        else:
            slot.backoff.clear()


def _is_due(schedule: ScheduleSettings, after: datetime, now: datetime) -> bool:
    return any(run <= now for run in schedule.next_runs(after, 1))


def _only_after(ending: Ending) -> bool:
    """The tables were copied, and only what follows a run has failed."""
    return all(problem.code.startswith("after.") for problem in ending.problems)


def _ran_out_of_time(ending: Ending) -> bool:
    """A time limit keeps a run out of the hours that follow, so it waits for its next turn."""
    return any(problem.code == "run.time_limit" for problem in ending.problems)
