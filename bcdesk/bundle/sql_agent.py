"""The same schedules as jobs of SQL Server Agent."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from bcdesk.bundle.scripts import RUN
from bcdesk.bundle.server import folder_on_server
from bcdesk.files.templates import render
from bcdesk.model.names import slug
from bcdesk.project import Project, ScheduleSettings
from bcdesk.project.durations import MINUTES_IN_A_DAY

_ONCE, _MINUTES, _HOURS = 1, 4, 8


@dataclass(frozen=True)
class _Times:
    """Holds the arguments of sp_add_jobschedule for a weekly schedule, where `unit` is its @freq_subday_type."""

    days: int
    unit: int
    interval: int
    first: int
    last: int


def _times(schedule: ScheduleSettings) -> Iterator[_Times]:
    """Runs after midnight get a schedule of their own, on the following days."""
    hours, minutes = divmod(schedule.interval_minutes, 60)
    repeat = (_MINUTES, schedule.interval_minutes) if minutes else (_HOURS, hours)
    for days_later, same_day in groupby(schedule.starts, key=lambda minute: minute // MINUTES_IN_A_DAY):
        starts = [minute % MINUTES_IN_A_DAY for minute in same_day]
        # Sunday is the lowest bit.
        days = sum(1 << (number + days_later + 1) % 7 for number in schedule.weekdays)
        unit, interval = repeat if len(starts) > 1 else (_ONCE, 0)
        yield _Times(days, unit, interval, _hhmmss(starts[0]), _hhmmss(starts[-1]) + 59)


def _hhmmss(minute: int) -> int:
    return minute // 60 * 10_000 + minute % 60 * 100


def _sql_literal(value: object) -> str:
    """sqlcmd replaces $(name) even inside a string, and takes GO on a line of its own for a command."""
    line = " ".join(str(value).splitlines())
    return "N'" + line.replace("'", "''").replace("$(", "$' + N'(") + "'"


def agent_script(project: Project) -> str:
    return render(
        "agent.sql",
        {"text": _sql_literal},
        prefix=f"bcdesk {slug(project.name)}: ",
        folder=str(folder_on_server(project)).rstrip("\\"),
        script=RUN,
        jobs=[(schedule, list(_times(schedule))) for schedule in project.settings.timetable],
    )
