"""The figures that Business Central works out itself, so that no entries have to be read for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

Amounts = tuple[Decimal, ...]
"""One exact amount for each field that was asked for, in that order."""


@dataclass(frozen=True)
class ClosingDate:
    """The date after `day` and before the next day, on which a fiscal year is closed."""

    day: date


RangeEnd = str | int | bool | date | ClosingDate | None
"""An option is its ordinal, and a BigInteger, such as a row version, its text. None is the blank, and lowest, date."""


@dataclass(frozen=True)
class ValueRange:
    """The values of a field from `low` to `high`, both included. No character in them is special.

    A range of dates has the closing dates between its ends, but not that of its last day.
    """

    field: int
    low: RangeEnd
    high: RangeEnd


def equal_to(field: int, value: RangeEnd) -> ValueRange:
    return ValueRange(field, value, value)


@dataclass(frozen=True)
class SumRequest:
    """Asks for the sums of stored decimal fields, over the rows that lie within all the ranges.

    BC answers from an index of sums (SIFT) if one key has the summed field and the field of every range. No such key
    has the row version or the entry number.
    """

    table: int
    fields: Sequence[int]
    ranges: Sequence[ValueRange] = ()
