"""The schedules that a history's project may have, with a calendar that shares no code with bcdesk's."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta

from bcdesk.project import ScheduleSettings

_DAY = 24 * 60
_SYNC_TIME_LIMIT = timedelta(minutes=60)
_CLOCKS_MAY_DIFFER_BY = timedelta(minutes=5)


@dataclass(frozen=True)
class Schedule:
    settings: ScheduleSettings
    minutes: range
    """When it starts, in minutes after midnight."""
    weekdays: range = range(7)

    def first_turn_after(self, moment):
        today = moment.astimezone().date()
        days = (today + timedelta(days) for days in range(8))
        midnights = (datetime.combine(day, time()) for day in days if day.weekday() in self.weekdays)
        turns = ((midnight + timedelta(minutes=m)).astimezone() for midnight in midnights for m in self.minutes)
        return next(turn for turn in turns if turn > moment)

    def takes(self, output):
        return not self.settings.tables or output in self.settings.tables


def _sync(name, minutes, weekdays=range(7), **settings):
    return Schedule(ScheduleSettings(name=name, **settings), minutes, weekdays)


SYNCS = [
    _sync("Sync", range(0, _DAY, 15), every="15m"),
    _sync("Sync", range(0, _DAY, 240), every="4h"),
    _sync("Sync", range(6 * 60, 22 * 60 + 1, 15), range(5), every="15m", at="06:00", until="22:00", days=("mon-fri",)),
    _sync("Sync", range(2 * 60, 2 * 60 + 1), at="02:00"),
]
SECOND_SYNC = _sync("Ledgers", range(0, _DAY, 60), every="1h", tables=("T",))


def nightly_verify(*, repair):
    settings = ScheduleSettings(name="Night", command="verify", at="02:00", repair=repair, time_limit="4h")
    return Schedule(settings, range(2 * 60, 2 * 60 + 1))


def latest_healthy_moment(schedules, table, as_of):
    """A table is behind at the latest when the next sync that was due for it must have ended."""
    due_after = as_of + _CLOCKS_MAY_DIFFER_BY + timedelta(hours=table.scan_hours)
    syncs = [each for each in schedules if each.settings.command == "sync" and each.takes(table.output)]
    return min(each.first_turn_after(due_after) for each in syncs) + _SYNC_TIME_LIMIT
