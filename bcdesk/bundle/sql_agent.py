"""The same schedules as jobs of SQL Server Agent."""

from collections.abc import Iterator
from dataclasses import dataclass

from bcdesk.bundle.scripts import RUN
from bcdesk.bundle.server import folder_on_server
from bcdesk.files.templates import render
from bcdesk.model.names import slug
from bcdesk.project import Project, ScheduleSettings
from bcdesk.project.durations import MINUTES_IN_A_DAY

_ONCE, _MINUTES, _HOURS = 1, 4, 8


@dataclass(frozen=True)
class _Times:
    """The arguments of a weekly schedule."""

    days: int
    unit: int
    interval: int
    first: int
    last: int


def _times(schedule: ScheduleSettings) -> Iterator[_Times]:
    """Runs after midnight get a schedule of their own, on the following days."""
    for later in (0, 1):
        if starts := [minute % MINUTES_IN_A_DAY for minute in schedule.starts if minute // MINUTES_IN_A_DAY == later]:
            # Sunday is the lowest bit.
            days = sum(1 << (number + later + 1) % 7 for number in schedule.weekdays)
            hours, minutes = divmod(schedule.interval_minutes, 60)
            unit = (
                (_ONCE, 0)
                if len(starts) == 1
                else (_MINUTES, schedule.interval_minutes)
                if minutes
                else (_HOURS, hours)
            )
            yield _Times(days, *unit, _hhmmss(starts[0]), _hhmmss(starts[-1]) + 59)


def _hhmmss(minute: int) -> int:
    return minute // 60 * 10_000 + minute % 60 * 100


def _text(value: object) -> str:
    """sqlcmd replaces $(name) even inside a string, and takes GO on a line of its own for a command."""
    line = " ".join(str(value).splitlines())
    return "N'" + line.replace("'", "''").replace("$(", "$' + N'(") + "'"


def agent_script(project: Project) -> str:
    return render(
        "agent.sql",
        {"text": _text},
        prefix=f"bcdesk {slug(project.name)}: ",
        folder=str(folder_on_server(project)).rstrip("\\"),
        script=RUN,
        jobs=[(each, list(_times(each))) for each in project.settings.timetable],
    )
