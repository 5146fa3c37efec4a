"""Lengths of time in bcdesk.toml, such as 15m or 1h30m."""

import re
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from bcdesk.model.durations import minutes_in_words
from bcdesk.model.errors import InvalidValue
from bcdesk.model.remedies import Remedy
from bcdesk.project.section import to_lower_case

MINUTES_IN_A_DAY = 24 * 60
_UNIT_MINUTES = {"d": MINUTES_IN_A_DAY, "h": 60, "m": 1}
_PART = re.compile(r"([0-9]{1,6}) *(?:(d)(?:ays?)?|(h)(?:ours?|rs?)?|(m)(?:in(?:ute)?s?)?) *")
_SECONDS = re.compile(r"([0-9]{1,6}) *s(?:ec(?:ond)?s?)?")


class Duration(str):
    """A length of time that knows its spelling, so that the file, the JSON and the window all show it alike.

    A setting that is left out is empty, and so false. Like `none` and `always`, it has a length of zero.
    """

    @cached_property
    def length(self) -> timedelta:
        if seconds := _SECONDS.fullmatch(self):
            return timedelta(seconds=int(seconds[1]))
        parts = _PART.findall(self)
        return timedelta(minutes=sum(int(number) * _UNIT_MINUTES["".join(unit)] for number, *unit in parts))

    @property
    def minutes(self) -> int:
        return self.length // timedelta(minutes=1)

    @property
    def number_and_unit(self) -> tuple[int, str]:
        """The length in the largest unit that leaves no remainder, such as (90, "m") for 1h30m."""
        if not self.minutes:
            return self.length.seconds, "s" if self.length else "m"
        return next((self.minutes // size, unit) for unit, size in _UNIT_MINUTES.items() if self.minutes % size == 0)

    @property
    def in_words(self) -> str:
        if self.minutes:
            return minutes_in_words(self.minutes)
        return "1 second" if self.length.seconds == 1 else f"{self.length.seconds} seconds"


def _parse_length(value: Any) -> Duration:
    text = " ".join(str(value).lower().split())
    if text.isdecimal():
        text += "m"
    if text and (_PART.sub("", text) or not 1 <= Duration(text).minutes <= 31 * MINUTES_IN_A_DAY):
        raise InvalidValue("is not a time from a minute to 31 days", Remedy.WRITE_LENGTH)
    days, minutes = divmod(Duration(text).minutes, MINUTES_IN_A_DAY)
    parts = {"d": days, "h": minutes // 60, "m": minutes % 60}
    return Duration("".join(f"{number}{unit}" for unit, number in parts.items() if number))


def _parse_interval(value: Any) -> Duration:
    if not (found := _SECONDS.fullmatch(str(value).strip().lower())):
        return _parse_length(value)
    minutes, seconds = divmod(int(found[1]), 60)
    if seconds and not minutes:
        return Duration(f"{seconds}s")
    if minutes and not seconds:
        return _parse_length(minutes)
    raise InvalidValue("is neither under a minute nor whole minutes", Remedy.WRITE_INTERVAL)


def _parse_limit(value: Any) -> Duration:
    return Duration("none") if to_lower_case(value) in ("none", "0", 0) else _parse_length(value)


def _parse_pause(value: Any) -> Duration:
    return Duration("always") if to_lower_case(value) in ("always", "sync", "0", 0) else _parse_length(value)


# Each of these takes from a minute to 31 days. An interval can also be seconds, a limit `none`, and a pause `always`.
Length = Annotated[Duration, PlainValidator(_parse_length), PlainSerializer(str, str)]
Interval = Annotated[Duration, PlainValidator(_parse_interval), PlainSerializer(str, str)]
Limit = Annotated[Duration, PlainValidator(_parse_limit), PlainSerializer(str, str)]
Pause = Annotated[Duration, PlainValidator(_parse_pause), PlainSerializer(str, str)]
