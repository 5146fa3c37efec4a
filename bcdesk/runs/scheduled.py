"""What a schedule adds to a run: its tables and options, and its time limit."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from bcdesk.model.control import RunControl
from bcdesk.model.durations import minutes_in_words
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.model.remedies import Remedy
from bcdesk.project import ScheduleSettings, Settings
from bcdesk.project.timetable import find_schedule
from bcdesk.runs.request import RunRequest

TIME_LIMIT = "run.time_limit"


@contextmanager
def as_scheduled(settings: Settings, request: RunRequest, control: RunControl) -> Iterator[RunRequest]:
    """Yields the request with its schedule's options, and keeps the run to the schedule's time limit.

    A run that the limit stops has failed, unlike one that a person cancels. At the limit itself, Task Scheduler ends
    the script but not the run, so the run stops itself a little earlier. A verify that the next run will continue is
    told earlier still, so that it has time to store its progress.
    """
    if not request.schedule:
        yield request
        return
    schedule = find_schedule(settings, request.schedule)
    request = _with_options_of(schedule, request)
    clock, limit = request.clock, schedule.limit_minutes
    wind_down_minutes, stop_minutes = limit - min(10, limit / 4), limit - min(2, limit / 10)
    wind_down = clock.timer(wind_down_minutes * 60, request.time_is_up.set) if request.time_is_up else nullcontext()
    with wind_down, clock.time_limit(stop_minutes * 60, control) as timed_out:
        try:
            yield request
        except Cancelled:
            if not timed_out.is_set():
                raise
            raise BcdeskError(
                TIME_LIMIT,
                f'The schedule "{schedule.name}" reached its time limit of {minutes_in_words(limit)}.',
                Remedy.RAISE_TIME_LIMIT,
                retryable=True,
            ) from None


def _with_options_of(schedule: ScheduleSettings, request: RunRequest) -> RunRequest:
    if schedule.command != request.command:
        raise InputError(
            "schedule.invalid",
            f'The schedule "{schedule.name}" is for {schedule.command}, not for {request.command}.',
            "Run `bcdesk bundle`, to bring the scripts up to date.",
        )
    if request.tables or request.companies:
        raise InputError("schedule.invalid", "A schedule has its own tables and companies.", "Give one or the other.")
    if request.exports:
        raise InputError("schedule.invalid", "A schedule has its own exports.", "Give one or the other.")
    is_resumable = schedule.compares_values and schedule.limit_minutes and not request.quick
    return replace(
        request,
        time_is_up=(request.time_is_up or threading.Event()) if is_resumable else None,
        tables=schedule.tables,
        companies=schedule.companies,
        exports=schedule.exports,
        quick=request.quick or schedule.quick,
        repair=request.repair or schedule.repair,
        lock_timeout=_lock_timeout(schedule) if request.lock_timeout is None else request.lock_timeout,
    )


def _lock_timeout(schedule: ScheduleSettings) -> float | None:
    """A run waits for a busy table until its time limit stops it. With no limit, it waits for one interval.

    A cycle of seconds leaves the table to the next cycle.
    """
    if schedule.cycle_seconds:
        return None
    return math.inf if schedule.limit_minutes else schedule.interval_minutes * 60
