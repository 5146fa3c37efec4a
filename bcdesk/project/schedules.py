"""A [[schedules]] entry: what runs, and when. Times are those of the clock of the server that runs it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import count, islice, pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from bcdesk.model.errors import InvalidValue
from bcdesk.model.names import slug
from bcdesk.model.remedies import Remedy
from bcdesk.project.durations import MINUTES_IN_A_DAY, Duration, Interval, Length, Limit
from bcdesk.project.section import Names, Section, refuse_control_characters, to_lower_case

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
FIRST_LOAD = "first-load"
ACCOUNT_TEST = "account-test"
ScheduledCommand = Literal[
    "sync", "verify", "load", "export", "reconcile", "status", "logcheck", "purge", "push", "support"
]
MAINTENANCE_COMMANDS = {
    "status": "Check the status, and send alerts",
    "logcheck": "Check the logs, and send what is new",
    "purge": "Purge what is old",
    "push": "Push the project's health",
    "support": "Write a support bundle",
}
"""These commands work on a whole project, and copy nothing. Each is given with its description."""


def format_time_of_day(minute: int) -> str:
    return f"{minute % MINUTES_IN_A_DAY // 60:02}:{minute % 60:02}"


def _parse_time_of_day(value: Any) -> str:
    if found := re.fullmatch(r"([01]?[0-9]|2[0-3])[:.]([0-5][0-9])(?::00)?", str(value).strip()):
        return f"{int(found[1]):02}:{found[2]}"
    if value == "":
        return ""
    raise InvalidValue("is not a time of day", "Write it as in 06:30 or 22:00.")


def _weekday_number(word: str) -> int:
    for number, name in enumerate(DAY_NAMES):
        if len(word) > 1 and name.lower().startswith(word):
            return number
    raise InvalidValue(f'has "{word}", which is not a day', 'Write days as in ["mon", "wed"] or "mon-fri".')


class ScheduleSettings(Section):
    name: str = Field(min_length=1, max_length=80)
    """The schedule's name, of up to 80 characters."""
    command: Annotated[ScheduledCommand, BeforeValidator(to_lower_case)] = "sync"
    """The command that it runs."""
    every: Interval = Duration()
    """How often it runs, from `1m` to `1d`. By default once a day. A sync can also take `1s` to `59s`, which only an
    agent keeps to: Task Scheduler starts it once a minute."""
    at: Annotated[str, BeforeValidator(_parse_time_of_day)] = ""
    """The time of the day's first run, such as `06:00`. It is required without `every`, and is otherwise `00:00`."""
    until: Annotated[str, BeforeValidator(_parse_time_of_day)] = ""
    """The time of day after which no run starts. By default, runs go on all day."""
    days: Names = ()
    """The days on which it runs, such as `"mon-fri"` or `["sat", "sun"]`. By default, every day."""
    tables: Names = ()
    """The tables that it covers, by number or output name. By default, all."""
    companies: Names = ()
    """The companies that it covers, named as in `[source]`. By default, all."""
    exports: Names = ()
    """For `export`: the exports that it writes, by name. By default, all."""
    quick: bool = False
    """For `verify`: compares only ids and row versions."""
    repair: bool = False
    """For `verify`: puts the differences right."""
    time_limit: Limit = Duration()
    """How long a run may take before it is stopped. By default `none` for `load` and `verify`, and `1h` for the others.
    A verify of all values continues at its next run."""
    look_back: Length = Duration()
    """For the classic style: how far back each run reads changes. By default it follows from the longest pause between
    runs."""
    enabled: bool = True
    """Whether the schedule runs at all."""

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        refuse_control_characters(name)
        if slug(name) in (FIRST_LOAD, ACCOUNT_TEST):
            raise InvalidValue("is that of a task of bcdesk's own", "Choose another.")
        return name

    @field_validator("days")
    @classmethod
    def _parse_days(cls, days: tuple[str, ...]) -> tuple[str, ...]:
        chosen: set[int] = set()
        for first, last in re.findall(r"([^\s,;–-]+)(?:\s*[–-]\s*([^\s,;]+))?", ",".join(days).lower()):
            start = _weekday_number(first)
            chosen |= {(start + step) % 7 for step in range((_weekday_number(last or first) - start) % 7 + 1)}
        return () if len(chosen) == len(DAYS) else tuple(DAYS[number] for number in sorted(chosen))

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if not (self.every or self.at):
            raise InvalidValue("does not say when to run", Remedy.SAY_WHEN)
        if self.interval_minutes > MINUTES_IN_A_DAY:
            raise InvalidValue("repeats less often than daily", Remedy.RUN_ON_DAYS)
        if self.cycle_seconds and self.command != "sync":
            raise InvalidValue("repeats within a minute, which only sync can", Remedy.REPEAT_IN_MINUTES)
        if self.until and not self.every:
            raise InvalidValue("has until, but does not repeat", "Give every, or remove until.")
        if (self.quick or self.repair) and self.command != "verify":
            raise InvalidValue("has quick or repair, which only verify takes", "Remove it.")
        if self.exports and self.command != "export":
            raise InvalidValue("has exports, which only export takes", 'Give command = "export", or remove them.')
        if self.tables and self.command == "reconcile":
            raise InvalidValue("has tables, which reconcile does not take", "Remove them.")
        if not self.uses_tables and (self.tables or self.companies):
            raise InvalidValue(f"has tables or companies, which {self.command} does not take", "Remove them.")
        return self

    @property
    def id(self) -> str:
        """The name in the form that scripts and file names use."""
        return slug(self.name)

    @property
    def is_for_tables(self) -> bool:
        return self.command in ("sync", "load", "verify")

    @property
    def uses_tables(self) -> bool:
        """A reconcile reads the copy, but takes no table's lock and proves nothing about a single table."""
        return self.is_for_tables or self.command == "reconcile"

    @property
    def copies(self) -> bool:
        return self.enabled and self.command in ("sync", "load")

    @property
    def compares_values(self) -> bool:
        return self.command == "verify" and not self.quick

    @property
    def is_default_verify(self) -> bool:
        """The name, the time and `enabled` do not count: bcdesk may have changed the first two, and a user the last."""
        ignored = {"name", "at", "enabled"}
        return self.model_dump(exclude=ignored) == DEFAULT_VERIFY.model_dump(exclude=ignored)

    @property
    def interval_minutes(self) -> int:
        """An interval of seconds counts as one minute, since Task Scheduler has no shorter one."""
        return 1 if self.cycle_seconds else self.every.minutes or MINUTES_IN_A_DAY

    @property
    def cycle_seconds(self) -> int:
        """The interval if it is under a minute, or else 0. Only an agent keeps to such a cycle."""
        return 0 if self.every.minutes else self.every.length.seconds

    @property
    def limit_minutes(self) -> int:
        """The minutes after which a run is stopped, or 0."""
        if self.time_limit:
            return self.time_limit.minutes
        return 0 if self.command in ("load", "verify") else 60

    @property
    def weekdays(self) -> list[int]:
        return [DAYS.index(day) for day in self.days or DAYS]

    @property
    def starts(self) -> range:
        """The minutes after a chosen day's midnight at which runs start. They may reach into the next day."""
        first = _minutes_after_midnight(self.at)
        # With no `until`, or one that equals `at`, the runs go on for 24 hours.
        span = (_minutes_after_midnight(self.until) - first) % MINUTES_IN_A_DAY if self.until else 0
        return range(first, first + (span + 1 if span else MINUTES_IN_A_DAY), self.interval_minutes)

    @property
    def longest_gap(self) -> int:
        """The most minutes between two starts, such as over a weekend."""
        starts, days = self.starts, self.weekdays
        most_days = max(later - earlier for earlier, later in pairwise([*days, days[0] + 7]))
        overnight = most_days * MINUTES_IN_A_DAY - (starts[-1] - starts[0])
        return max(overnight, starts.step) if len(starts) > 1 else overnight

    def next_runs(self, now: datetime, how_many: int = 5) -> list[datetime]:
        minutes, weekdays = self.starts, self.weekdays
        # A cycle of seconds goes on through its last minute, unless `until` names the last start.
        end = minutes[-1] * 60 + (1 if self.until else 60)
        starts = range(minutes.start * 60, end, self.cycle_seconds or minutes.step * 60)

        def runs() -> Iterator[datetime]:
            for days in count(-1):  # Yesterday's runs may reach past midnight.
                midnight = datetime.combine(now.date() + timedelta(days), time(), now.tzinfo)
                if midnight.weekday() in weekdays:
                    later = starts[bisect_right(starts, (now - midnight).total_seconds()) :]
                    yield from (midnight + timedelta(seconds=second) for second in later)

        return list(islice(runs(), how_many if self.enabled else 0))

    @property
    def clock_format(self) -> str:
        return "%H:%M:%S" if self.cycle_seconds else "%H:%M"

    @property
    def when(self) -> str:
        """Its times in words, such as "Every 15 minutes from 06:00 to 22:00, Monday to Friday"."""
        starts, numbers = self.starts, self.weekdays
        if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
            days = f"{DAY_NAMES[numbers[0]]} to {DAY_NAMES[numbers[-1]]}"
        else:
            days = ", ".join(DAY_NAMES[number] for number in numbers)
        if len(starts) == 1:
            return f"{days if self.days else 'Every day'} at {format_time_of_day(starts[0])}"
        text = f"Every {self.every.in_words.removeprefix('1 ')}"
        if starts[0] or self.until:
            text += f" from {format_time_of_day(starts[0])}"
        if self.until:
            text += f" to {self.until}"
        return f"{text}, {days}" if self.days else text

    @property
    def what(self) -> str:
        """Its work in words, such as "Verify and repair all tables"."""
        if self.command in MAINTENANCE_COMMANDS:
            return MAINTENANCE_COMMANDS[self.command]
        if self.command == "export":
            return f"Export {', '.join(self.exports)}" if self.exports else "Write all exports"
        if self.command == "reconcile":
            return f"Reconcile {'; '.join(self.companies) or 'all companies'}"
        quickly = " quickly" if self.quick else ""
        and_repair = " and repair" if self.repair else ""
        companies = f" in {'; '.join(self.companies)}" if self.companies else ""
        return f"{self.command.capitalize()}{quickly}{and_repair} {', '.join(self.tables) or 'all tables'}{companies}"


def _minutes_after_midnight(time_of_day: str) -> int:
    return int(time_of_day[:2]) * 60 + int(time_of_day[3:]) if time_of_day else 0


DEFAULT_SYNC = ScheduleSettings(name="Sync", every=Duration("15m"))
DEFAULT_EXPORT = ScheduleSettings(name="Export", command="export", at="05:07")
DEFAULT_VERIFY = ScheduleSettings(name="Verify", command="verify", at="00:37", repair=True, time_limit=Duration("4h"))
"""It starts between two syncs, and before the hours that daylight-saving time skips in Europe and North America."""
