"""How far back a classic script reads: the retention table of BCCL's manual, applied to a schedule's longest pause."""

from bcdesk.model.durations import minutes_in_words
from bcdesk.project import ScheduleSettings
from bcdesk.project.schedules import MINUTES_IN_A_DAY, minutes_in

_RETENTION = (
    (1, 5, 30),
    (5, 15, 60),
    (15, 30, 120),
    (60, 120, 360),
    (MINUTES_IN_A_DAY, MINUTES_IN_A_DAY, 2 * MINUTES_IN_A_DAY),
)
"""In minutes: the interval, the least look-back and the recommended one."""


def _limits(gap: int) -> tuple[int, int]:
    for interval, least, recommended in _RETENTION:
        if gap <= interval:
            # A look-back that only equals the pause loses whatever changes while a run starts late.
            return max(gap + 1, min(least, max(2 * gap, _least_below(gap)))), recommended
    return gap + 1, gap + MINUTES_IN_A_DAY


def _least_below(gap: int) -> int:
    return max(least for interval, least, _ in _RETENTION if interval <= gap)


def look_back(schedule: ScheduleSettings) -> int:
    return minutes_in(schedule.look_back) or _limits(schedule.longest_gap)[1]


def too_short(schedule: ScheduleSettings) -> str:
    """A warning, or an empty text."""
    least, recommended = _limits(schedule.longest_gap)
    if schedule.command != "sync" or look_back(schedule) >= least:
        return ""
    return (
        f'The schedule "{schedule.name}" looks back {minutes_in_words(look_back(schedule))}, but pauses for up to '
        f"{minutes_in_words(schedule.longest_gap)}, so changes can be lost. "
        f"Set look_back to {minutes_in_words(recommended)}."
    )


def expression(minutes: int) -> str:
    return f"{{minutes(-{minutes}M)}}" if minutes % 60 else f"{{minutes(-{minutes // 60}H)}}"
