"""Turns the words of one condition into values of its field."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, TypeAlias

from bcdesk.filters.dates import FilterClock
from bcdesk.filters.syntax import Condition, Now, Today, Word
from bcdesk.filters.tree import AllOf, AnyOf, Between, ClosingDate, Compare, Expression, Value, join_parts
from bcdesk.filters.values import FIRST_YEAR, read_value
from bcdesk.model.tables import Field, FieldType

Operand: TypeAlias = Value | Today | Now

_ORDERED_HERE = frozenset(FieldType) - {FieldType.TEXT, FieldType.CODE, FieldType.GUID}
"""The types whose order does not depend on the database."""


@dataclass(frozen=True)
class Binding:
    condition: Condition
    field: Field
    clock: FilterClock
    keep_date_expressions: bool = False

    def bind(self, node: Expression[Word]) -> Expression[Operand]:
        if isinstance(node, AllOf):
            return join_parts(AllOf, map(self.bind, node.parts))
        if isinstance(node, AnyOf):
            return join_parts(AnyOf, map(self.bind, node.parts))
        if isinstance(node, Compare):
            return self._compare(node.operator, node.value)
        low, high = self._value(node.low, exact=False), self._value(node.high, exact=False)
        self._check_direction(node, low, high)
        if self._is_whole_day(high):
            return AllOf((self._compare(">=", node.low), self._compare("<=", node.high)))
        return Between(self._edges(node.low, low)[0] if self._is_whole_day(low) else low, high)

    def _compare(self, operator: str, word: Word) -> Expression[Operand]:
        value = self._value(word, exact=operator in ("=", "<>"))
        if not self._is_whole_day(value):
            return Compare(operator, value)
        # A day ends before the next midnight. SQL Server would round 23:59:59.999 up to that midnight, and include it.
        start, end = self._edges(word, value)
        readings: dict[str, Expression[Operand]] = {
            "=": AllOf((Compare(">=", start), Compare("<", end))),
            "<>": AnyOf((Compare("<", start), Compare(">=", end))),
            "<": Compare("<", start),
            "<=": Compare("<", end),
            ">": Compare(">=", end),
            ">=": Compare(">=", start),
        }
        return readings[operator]

    def _value(self, word: Word, *, exact: bool) -> Operand:
        value: Value
        with _within_calendar(word):
            if word.relative is None or self.field.type not in (FieldType.DATE, FieldType.DATE_TIME):
                value = read_value(word, self.field, self.condition, self.clock, exact=exact)
            elif self.keep_date_expressions:
                return word.relative
            elif isinstance(word.relative, Now) and self.field.type == FieldType.DATE_TIME:
                value = self.clock.moment(word.relative)
            else:
                value = self.clock.day(word.relative)
            _check_year(value.day if isinstance(value, ClosingDate) else value)
        return value

    def _is_whole_day(self, value: Operand) -> bool:
        return self.field.type == FieldType.DATE_TIME and type(value) is date

    def _edges(self, word: Word, day: Operand) -> tuple[datetime, datetime]:
        assert isinstance(day, date)
        with _within_calendar(word):
            start = self.clock.start_of(day)
            _check_year(start)
            return start, self.clock.start_of(day + timedelta(days=1))

    def _check_direction(self, node: Between[Word], low: Operand, high: Operand) -> None:
        """A backward range selects nothing, which would empty the copy without a word."""
        if self.keep_date_expressions or self.field.type not in _ORDERED_HERE:
            return
        # A range between a fixed and a moving date may rightly be empty for a while.
        if type(node.low.relative) is not type(node.high.relative):
            return
        first, last = self._rank(node.low, low, 0), self._rank(node.high, high, 1)
        if first > last or (first == last and self._is_whole_day(high)):
            raise node.low.error("This range runs backwards, so it holds nothing.", "Put the lower value first.")

    def _rank(self, word: Word, value: Operand, edge: int) -> tuple[Any, ...]:
        if self._is_whole_day(value):
            return (self._edges(word, value)[edge],)
        if isinstance(value, ClosingDate):
            return (value.day, "closing")
        return () if value is None else (value,)


def _check_year(value: Value) -> None:
    if isinstance(value, date) and value.year < FIRST_YEAR:
        raise ValueError(value)


@contextmanager
def _within_calendar(word: Word) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError, OSError):
        raise word.error(
            "This date lies too far in the past or the future.",
            f"Leave the end of the range open, or write a date from {FIRST_YEAR} to 9999, with Z after a time.",
        ) from None
