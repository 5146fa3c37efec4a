"""A run that a schedule has started."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from bcdesk.model.control import RunControl
from bcdesk.model.durations import minutes_in_words
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.project import ScheduleSettings, Settings
from bcdesk.project.timetable import find_schedule
from bcdesk.runs.request import RunRequest

SECONDS_IN_A_MINUTE = 60.0
TIME_LIMIT = "run.time_limit"


@contextmanager
def as_scheduled(settings: Settings, request: RunRequest, control: RunControl) -> Iterator[RunRequest]:
    """The request in full. A run that its time limit stops has failed, unlike one that a person cancels.

    Task Scheduler ends only the script at the limit, so the run stops itself, a little earlier. A verify that the next
    run goes on with is told before that, so that it has time to end well.
    """
    if not request.schedule:
        yield request
        return
    schedule = find_schedule(settings, request.schedule)
    in_full = _in_full(request, schedule)
    is_late = threading.Event()

    def stop() -> None:
        if not control.cancelled:
            is_late.set()
            control.cancel()

    timers = []
    if in_full.time_is_up:
        minutes = schedule.limit_minutes - min(10, schedule.limit_minutes / 4)
        timers.append(threading.Timer(minutes * SECONDS_IN_A_MINUTE, in_full.time_is_up.set))
    if schedule.limit_minutes:
        minutes = schedule.limit_minutes - min(2, schedule.limit_minutes / 10)
        timers.append(threading.Timer(minutes * SECONDS_IN_A_MINUTE, stop))
    for timer in timers:
        timer.daemon = True
        timer.start()
    try:
        yield in_full
    except Cancelled:
        if not is_late.is_set():
            raise
        raise BcdeskError(
            TIME_LIMIT,
            f'The schedule "{schedule.name}" reached its time limit of {minutes_in_words(schedule.limit_minutes)}.',
            "The next run goes on from here. If this repeats, run it once by hand, or raise time_limit and, unless "
            "an agent runs it, install the tasks again.",
            retryable=True,
        ) from None
    finally:
        for timer in timers:
            timer.cancel()


def _in_full(request: RunRequest, schedule: ScheduleSettings) -> RunRequest:
    if schedule.command != request.command:
        raise InputError(
            "schedule.invalid",
            f'The schedule "{schedule.name}" is for {schedule.command}, not for {request.command}.',
            "Run `bcdesk bundle`, to bring the scripts up to date.",
        )
    if request.tables or request.companies:
        raise InputError("schedule.invalid", "A schedule has its own tables and companies.", "Give one or the other.")
    goes_on = schedule.compares_values and schedule.limit_minutes and not request.quick
    return replace(
        request,
        time_is_up=(request.time_is_up or threading.Event()) if goes_on else None,
        tables=schedule.tables,
        companies=schedule.companies,
        quick=request.quick or schedule.quick,
        repair=request.repair or schedule.repair,
        patience=_patience(schedule) if request.patience is None else request.patience,
    )


def _patience(schedule: ScheduleSettings) -> float | None:
    """A run waits for a busy table until its time limit stops it. With no limit, it waits for one interval.

    A cycle of seconds leaves the table to the next cycle.
    """
    if schedule.cycle_seconds:
        return None
    return math.inf if schedule.limit_minutes else schedule.interval_minutes * SECONDS_IN_A_MINUTE
