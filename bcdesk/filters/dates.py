"""BCCL's date expressions, and the clock that gives them a meaning."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from bcdesk.filters.syntax import Now, Today, Word

_EXPRESSION = re.compile(r"\{(today|minutes)(?:\((.*)\))?\}", re.ASCII | re.IGNORECASE)
_DAYS = re.compile(r"([+-]?[0-9]{1,6})([DWMY]?)")
_DURATION = re.compile(r"(?P<sign>[+-]?)[0-9]{1,8}[HMS](?:(?P=sign)?[0-9]{1,8}[HMS]){0,2}")
_SECONDS = {"H": 3600, "M": 60, "S": 1}


def date_expression(word: Word) -> Today | Now:
    match = _EXPRESSION.fullmatch("".join(word.text.replace("−", "-").replace("–", "-").split()))
    if not match:
        raise word.error(
            "That is not a date expression.",
            "Write {today}, {today(-7)} or {minutes(-30M)}, or put a text with braces between single quotes.",
        )
    argument = (match[2] or "").upper()
    return _parse_today(word, argument) if match[1].lower() == "today" else _parse_now(word, argument)


def _parse_today(word: Word, argument: str) -> Today:
    if not (match := _DAYS.fullmatch(argument or "0")):
        raise word.error(
            "{today} takes one number of days (D), weeks (W), months (M) or years (Y).",
            "Write it as in {today(-7)} or {today(-3M)}. For hours, write {minutes(-2H)}.",
        )
    count, unit = int(match[1]), match[2]
    if unit in ("M", "Y"):
        return Today(months=count * (12 if unit == "Y" else 1))
    return Today(days=count * (7 if unit == "W" else 1))


def _parse_now(word: Word, argument: str) -> Now:
    if re.fullmatch(r"[+-]?[0-9]{1,8}", argument):
        raise word.error("{minutes} needs a unit.", f"Write {{minutes({argument}M)}} for minutes, or H for hours.")
    if not _DURATION.fullmatch(argument):
        raise word.error(
            "{minutes} takes hours (H), minutes (M) and seconds (S), with one sign for them all.",
            "Write it as in {minutes(-1H30M)}. For days, write {today(-1)}.",
        )
    seconds = sum(int(count) * _SECONDS[unit] for count, unit in re.findall("([0-9]+)([HMS])", argument))
    return Now(timedelta(seconds=-seconds if argument.startswith("-") else seconds))


def expression_text(relative: Today | Now) -> str:
    """The text is the same for all expressions that mean the same."""
    if isinstance(relative, Now):
        return f"{{minutes({int(relative.shift.total_seconds())}S)}}"
    if relative.months:
        return f"{{today({relative.months}M)}}"
    return f"{{today({relative.days})}}" if relative.days else "{today}"


@dataclass(frozen=True)
class FilterClock:
    """Its methods raise ValueError, OverflowError or OSError for a date beyond the calendar or the system's rules."""

    now: datetime
    zone: tzinfo | None
    """None asks the system for the offset of each date; the present offset would be an hour out for half the year."""

    def moment(self, relative: Now) -> datetime:
        # Python adds wall-clock time to a zoned value, so the sum is taken in UTC.
        return self.now.astimezone(UTC).replace(microsecond=0) + relative.shift

    def day(self, relative: Today | Now) -> date:
        if isinstance(relative, Now):
            return self.moment(relative).astimezone(self.zone).date()
        today = self.now.astimezone(self.zone).date()
        year, month = divmod(today.year * 12 + today.month - 1 + relative.months, 12)
        last = calendar.monthrange(year, month + 1)[1]
        return date(year, month + 1, min(today.day, last)) + timedelta(days=relative.days)

    def start_of(self, day: date) -> datetime:
        return self.to_utc(datetime.combine(day, time()))

    def to_utc(self, local: datetime) -> datetime:
        if self.zone is not None:
            return local.replace(tzinfo=self.zone).astimezone(UTC)
        # Before Python 3.12, `astimezone` takes the wrong side of a skipped hour for a value with no zone.
        whole = datetime.fromtimestamp(local.replace(microsecond=0).timestamp(), UTC)
        return whole.replace(microsecond=local.microsecond)
