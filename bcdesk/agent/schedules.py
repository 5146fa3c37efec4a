"""Running each schedule when it is due, and later if it could not run then."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from bcdesk.agent.jobs import AgentContext, AgentJob, Backoff
from bcdesk.diagnostics import purge, support
from bcdesk.health import notifications
from bcdesk.health.log_check import check_logs
from bcdesk.journal import RunFiles, RunState, wording
from bcdesk.journal.agent import AgentState, ScheduleState
from bcdesk.journal.outcome import summary
from bcdesk.model.control import RunControl
from bcdesk.model.errors import Problem
from bcdesk.project import Project, ScheduleSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from bcdesk.runs.scheduled import TIME_LIMIT

_ROWS_WORTH_REPORTING = 1000


class ScheduleRunner:
    def __init__(self, context: AgentContext, earlier: AgentState) -> None:
        """What came due since the `earlier` agent last checked is run once, as is what that agent did not finish."""
        self._context = context
        self._schedules: dict[str, _ActiveSchedule] = {}
        self._project: Project | None = None
        self._checked_at = context.clock.now()
        self._catch_up_from: datetime | None = self._checked_at
        if stored := earlier.noted_until or earlier.seen:  # An earlier release stored only `seen`.
            self._catch_up_from = datetime.fromtimestamp(stored).astimezone().replace(tzinfo=None)
        self._unfinished = {state.id for state in earlier.schedules if state.running or state.is_pending}

    @property
    def jobs(self) -> list[AgentJob["_Result"]]:
        return [active.job for active in self._schedules.values() if active.job]

    @property
    def checked_until(self) -> datetime:
        """This stands still until the project has been read once, so that the next agent looks as far back."""
        return self._catch_up_from or self._checked_at

    def tick(self, project: Project | None) -> None:
        """With no `project` nothing starts, but what comes due is marked as pending."""
        now = self._context.clock.now()
        if project and project is not self._project:
            self._load_schedules(project, now)
        enabled = {schedule.id for schedule in self._enabled_schedules}
        for key, active in list(self._schedules.items()):
            active.mark_if_due(self._checked_at, now)
            if active.job and active.job.is_over:
                active.record_result(active.job)
            if key not in enabled and not active.job:
                del self._schedules[key]
            elif project and active.is_pending and not (active.job or active.backoff.seconds_left):
                active.start(project)
        # Each tick looks only at the time since the last one. A stored next start would make a clock that is put back
        # a reason to wait.
        self._checked_at = now

    def stop(self) -> None:
        """A run that is cut short stays pending, so the next agent makes up for it."""
        for active in self._schedules.values():
            if active.job and not active.job.is_over:
                active.is_pending = True
                active.job.stop.set()

    def states(self) -> Iterator[ScheduleState]:
        if not self._project:
            yield from (ScheduleState(key, key, is_pending=True) for key in sorted(self._unfinished))
        yield from (active.state() for active in self._schedules.values())

    @property
    def _enabled_schedules(self) -> list[ScheduleSettings]:
        if not (self._project and self._project.settings.agent.run_schedules):
            return []
        return [schedule for schedule in self._project.settings.timetable if schedule.enabled]

    def _load_schedules(self, project: Project, now: datetime) -> None:
        self._project = project
        for schedule in self._enabled_schedules:
            if active := self._schedules.get(schedule.id):
                # The change may have corrected what made it fail, so it is tried again at once.
                active.schedule, active.retry_at = schedule, 0
                active.backoff.clear()
                continue
            active = self._schedules[schedule.id] = _ActiveSchedule(self._context, schedule)
            was_missed = self._catch_up_from and _due_start(schedule, self._catch_up_from, now)
            # Within its hours, a repeating sync runs at once instead of leaving the tables behind for an interval.
            is_repeating_sync = schedule.command == "sync" and schedule.every
            is_in_hours = _due_start(schedule, now - timedelta(minutes=schedule.interval_minutes), now)
            active.is_pending = bool(
                schedule.id in self._unfinished or was_missed or (is_repeating_sync and is_in_hours)
            )
        self._catch_up_from, self._unfinished = None, set()


def _due_start(schedule: ScheduleSettings, after: datetime, now: datetime) -> datetime | None:
    """The schedule's first start after that time, if it has come."""
    return next((start for start in schedule.next_runs(after, 1) if start <= now), None)


@dataclass(frozen=True)
class _Result:
    status: str
    """It has the values of a run's status, and is empty until the first run has ended."""
    problems: tuple[Problem, ...] = ()


class _ActiveSchedule:
    """One schedule's state in the agent's loop: whether it is due or running, and how its last run ended."""

    def __init__(self, context: AgentContext, schedule: ScheduleSettings) -> None:
        self.schedule = schedule
        self.is_pending = False
        self.job: AgentJob[_Result] | None = None
        self.backoff = Backoff(context)
        self.retry_at = self._ended_at = 0.0
        self._context, self._command = context, _ScheduledCommand(context)
        self._result = _Result("")
        self._last_start: datetime | None = None
        self._pending_since = context.clock.monotonic()

    def mark_if_due(self, after: datetime, now: datetime) -> None:
        """As in Task Scheduler, a start is skipped while the last run goes on.

        A daily schedule does not start a second time when the clock is put back.
        """
        start = _due_start(self.schedule, after, now)
        if start and not self.job and (self.schedule.every or start != self._last_start):
            self.is_pending, self._last_start, self._pending_since = True, start, self._context.clock.monotonic()

    def start(self, project: Project) -> None:
        """The job's time limit stands in for Task Scheduler's.

        A load, sync, verify or export stops itself a little earlier (see runs/scheduled.py). So this limit only ends a
        maintenance command, or a run that hangs in its alerts.
        """
        title, work = f'The schedule "{self.schedule.name}"', partial(self._command.run, project, self.schedule)
        self.is_pending, self.job = False, AgentJob(self._context, title, work, self.schedule.limit_minutes * 60)

    def record_result(self, job: AgentJob[_Result]) -> None:
        self.job, self._ended_at, self.retry_at = None, time.time(), 0
        status = "cancelled" if job.was_cancelled else "failed"
        self._result = job.result or _Result(status, (job.problem,) if job.problem else ())
        if job.timed_out and job.was_cancelled:
            self._context.log("error", f"{job.title} reached its time limit.")
        elif job.problem and not job.was_cancelled:
            self._context.log("error", f"{self.schedule.name}: {job.problem}")
        # If some tables were copied, or only [after] failed, BC and the database can both be reached. Backing off would
        # then let one fault slow down all the sound tables.
        problems = self._result.problems
        if self._result.status != "failed" or all(problem.code.startswith("after.") for problem in problems):
            self.backoff.clear()
            return
        is_retryable = any(problem.retryable for problem in problems)
        self.backoff.record_failure(is_retryable)
        self.retry_at = self._ended_at + self.backoff.seconds_left
        is_recent = self._context.clock.monotonic() - self._pending_since < self._context.limits.retry_window
        # A time limit is there to keep a run out of the hours that follow, so such a run waits for its next start.
        if is_retryable and is_recent and all(problem.code != TIME_LIMIT for problem in problems):
            self.is_pending = True

    def state(self) -> ScheduleState:
        schedule, next_at = self.schedule, self.retry_at
        if not (self.is_pending and self.backoff.seconds_left):
            next_at = max([next_at, *(start.timestamp() for start in schedule.next_runs(self._context.clock.now(), 1))])
        last = (self._ended_at, self._result.status, next(iter(self._result.problems), None))
        return ScheduleState(schedule.id, schedule.name, bool(self.job), self.is_pending, next_at, *last)


class _ScheduledCommand:
    """Does in a job's thread what a schedule's task would do, by calling the functions that the commands call."""

    def __init__(self, context: AgentContext) -> None:
        self._context = context
        self._reported_outcome: object = None
        self._reported_at = -math.inf
        self._unreported: RunFiles | None = None
        """The last run, if it was not worth reporting. Its journal is removed once the next run has ended."""

    def run(self, project: Project, schedule: ScheduleSettings, stop: threading.Event) -> _Result:
        if schedule.command not in ("load", "sync", "verify", "export", "reconcile"):
            return self._run_maintenance(project, schedule, RunControl(stop=stop))
        # A sync that repeats within a minute leaves a busy table to its next run, without any wait.
        lock_timeout = 0 if schedule.cycle_seconds else None
        clock, limits = self._context.clock, self._context.limits.runs
        request = RunRequest(
            schedule.command, schedule=schedule.id, lock_timeout=lock_timeout, clock=clock, limits=limits
        )
        log, is_reported = self._context.log, True

        def should_report(state: RunState) -> bool:
            nonlocal is_reported
            is_reported = not schedule.cycle_seconds or self._is_worth_reporting(state)
            if is_reported:
                line = " ".join([f"{schedule.name}: {summary(state)}", *map(str, state.problems[:1])])
                log("warning" if state.problems else "info", line)
            return is_reported

        state = run(project, request, stop=stop, warn=log.warn, should_report=should_report)
        if self._unreported:
            with suppress(OSError):
                self._unreported.journal.unlink()
        self._unreported = None if is_reported else RunFiles(project.logs, state.run)
        return _Result(state.status, tuple(state.problems))

    def _is_worth_reporting(self, state: RunState) -> bool:
        """A sync that repeats within a minute would otherwise leave thousands of journals and heartbeats a day."""
        counts, now = state.row_counts, self._context.clock.monotonic()
        statuses = {key: table.status for key, table in state.tables.items()}
        outcome = (state.status, {problem.code for problem in state.problems}, set(state.warnings), statuses)
        is_repeat = outcome == self._reported_outcome and now - self._reported_at < self._context.limits.quiet_cycles
        if is_repeat and counts.inserted + counts.updated + counts.deleted < _ROWS_WORTH_REPORTING:
            return False
        self._reported_outcome, self._reported_at = outcome, now
        return True

    def _run_maintenance(self, project: Project, schedule: ScheduleSettings, control: RunControl) -> _Result:
        problems: list[Problem] = []
        match schedule.command:
            case "status":
                health = notifications.check_and_notify(project, control=control)
                codes = ", ".join(concern.code for concern in health.concerns)
                summary = "Healthy." if health.is_healthy else f"Needs attention: {codes}."
            case "logcheck":
                summary = f"{wording.counted(len(check_logs(project, notify=True)), 'new line')}."
            case "purge":
                result = purge.purge(project, control=control)
                summary, problems = f"Removed {wording.counted(len(result.purged), 'item')}.", result.problems
            case "push":
                notifications.push_now(project)
                summary = "Pushed."
            case _:
                support.write_support(project.folder, path := support.default_path(project.folder))
                summary = f"Wrote {path}."
        self._context.log("info", f"{schedule.name}: {summary}")
        for problem in problems:
            self._context.log("error", f"{schedule.name}: {problem}")
        return _Result("partial" if problems else "done", tuple(problems))
