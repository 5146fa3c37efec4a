"""Turns the words of one condition into values of its field. A spelling must mean the same in every language."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from bcdesk.filters.dates import FilterClock
from bcdesk.filters.fields import fits_field
from bcdesk.filters.syntax import Condition, Now, Operand, Word
from bcdesk.filters.tree import AllOf, AnyOf, Between, ClosingDate, Compare, Expression, Pattern, Value, join_parts
from bcdesk.model.names import did_you_mean
from bcdesk.model.tables import Field, FieldType
from bcdesk.model.values import DECIMAL_PLACES, DECIMAL_WHOLE_DIGITS

_ORDERED_TYPES = frozenset(FieldType) - {FieldType.TEXT, FieldType.CODE, FieldType.GUID}
"""The types whose order does not depend on the database."""

FIRST_YEAR = 1753

_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,3}0*)?)?"
_MOMENT = rf"{_DAY}[T ]{_TIME}(?:Z|[+-][0-9]{{2}}:[0-5][0-9])?"
_DECIMAL = rf"[+-]?[0-9]{{1,{DECIMAL_WHOLE_DIGITS}}}(?:\.[0-9]{{1,{DECIMAL_PLACES}}})?"
_GUID = r"\{?[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}\}?"
_BOOLEANS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_WHOLE_NUMBER = "Write a whole number with no separators, as in 1500."
_SPELLINGS: dict[str, str] = {
    FieldType.INTEGER: _WHOLE_NUMBER,
    FieldType.BIG_INTEGER: _WHOLE_NUMBER,
    FieldType.DECIMAL: "Write a point before the decimals and nothing between thousands, as in 1500.25.",
    FieldType.BOOLEAN: "Write Yes or No.",
    FieldType.DATE: "Write the year first, as in 2024-03-05, or {today}. Other forms depend on language or work date.",
    FieldType.TIME: "Write it as in 14:30 or 14:30:25.",
    FieldType.DATE_TIME: "Write the year first, as in 2024-03-05 or 2024-03-05 14:30, or {today}.",
    FieldType.GUID: "Write all 32 digits, as in 01234567-89ab-cdef-0123-456789abcdef.",
    FieldType.DURATION: "A duration can only be compared with 0, since BC reads its units by language.",
}
_KINDS: dict[str, str] = {
    FieldType.INTEGER: "a whole number",
    FieldType.BIG_INTEGER: "a whole number",
    FieldType.DECIMAL: "a number",
    FieldType.DATE: "a date",
    FieldType.TIME: "a time",
    FieldType.DATE_TIME: "a date or a time",
}
_ONLY_BLANK = "It can only be compared with a blank (''), since BC reads it by language."


@dataclass(frozen=True)
class Binding:
    """A condition together with its field, and the clock that gives its dates a meaning."""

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
        low, high = self._operand(node.low, exact=False), self._operand(node.high, exact=False)
        self._check_direction(node, low, high)
        if self._is_whole_day(high):
            return AllOf((self._compare(">=", node.low), self._compare("<=", node.high)))
        return Between(self._day_limits(node.low, low)[0] if self._is_whole_day(low) else low, high)

    def _compare(self, operator: str, word: Word) -> Expression[Operand]:
        value = self._operand(word, exact=operator in ("=", "<>"))
        if not self._is_whole_day(value):
            return Compare(operator, value)
        # A day ends before the next midnight. SQL Server would round 23:59:59.999 up to that midnight, and include it.
        start, end = self._day_limits(word, value)
        readings: dict[str, Expression[Operand]] = {
            "=": AllOf((Compare(">=", start), Compare("<", end))),
            "<>": AnyOf((Compare("<", start), Compare(">=", end))),
            "<": Compare("<", start),
            "<=": Compare("<", end),
            ">": Compare(">=", end),
            ">=": Compare(">=", start),
        }
        return readings[operator]

    def _operand(self, word: Word, *, exact: bool) -> Operand:
        value: Value
        with _within_calendar(word):
            if word.relative is None or self.field.type not in (FieldType.DATE, FieldType.DATE_TIME):
                value = _read_value(word, self.field, self.condition, self.clock, exact=exact)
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

    def _day_limits(self, word: Word, day: Operand) -> tuple[datetime, datetime]:
        assert isinstance(day, date)
        with _within_calendar(word):
            start = self.clock.start_of(day)
            _check_year(start)
            return start, self.clock.start_of(day + timedelta(days=1))

    def _check_direction(self, node: Between[Word], low: Operand, high: Operand) -> None:
        """A backward range selects nothing, which would empty the copy without a word."""
        if self.keep_date_expressions or self.field.type not in _ORDERED_TYPES:
            return
        # A range between a fixed and a moving date may rightly be empty for a while.
        if type(node.low.relative) is not type(node.high.relative):
            return
        first, last = self._sort_key(node.low, low, is_high=False), self._sort_key(node.high, high, is_high=True)
        if first > last or (first == last and self._is_whole_day(high)):
            raise node.low.error("This range runs backwards, so it holds nothing.", "Put the lower value first.")

    def _sort_key(self, word: Word, value: Operand, is_high: bool) -> tuple[Any, ...]:
        if self._is_whole_day(value):
            start, end = self._day_limits(word, value)
            return (end if is_high else start,)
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


def _read_value(word: Word, field: Field, condition: Condition, clock: FilterClock, *, exact: bool) -> Value:
    """`exact` is true after = and <>. On a DateTime field, a date stands for that whole day."""
    if field.type in (FieldType.TEXT, FieldType.CODE):
        return _read_text(word, field, constant=condition.constant, exact=exact)
    if field.type in (FieldType.OPTION, FieldType.ENUM):
        return _read_option(word, field, numbered=condition.numbered, exact=exact)
    try:
        return _read_scalar(word, field, clock)
    except ValueError:
        reason = f'"{word.text[:80]}" is not {_KINDS.get(field.type, "a value")} that "{field.name}" can hold.'
        raise word.error(reason, _SPELLINGS.get(field.type, _ONLY_BLANK)) from None


def _read_scalar(word: Word, field: Field, clock: FilterClock) -> Value:
    text = word.text.strip().upper()
    match field.type:
        case FieldType.INTEGER | FieldType.BIG_INTEGER:
            return _read_integer(text, 31 if field.type == FieldType.INTEGER else 63)
        case FieldType.DECIMAL:
            if re.fullmatch(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{2}0", text):
                choices = f"Write {text.replace('.', '')} or {text.rstrip('0').rstrip('.')}."
                raise word.error("This point may separate thousands or decimals.", choices)
            return Decimal(_require_match(_DECIMAL, text))
        case FieldType.BOOLEAN if text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        case FieldType.GUID:
            return UUID(_require_match(_GUID, text)) if text else UUID(int=0)
        case FieldType.DURATION if text == "0":
            return 0
        case FieldType.DATE | FieldType.TIME | FieldType.DATE_TIME if not text:
            return None
        case FieldType.DATE:
            return ClosingDate(_read_day(text[1:])) if text.startswith("C") else _read_day(text)
        case FieldType.TIME:
            return time.fromisoformat(_require_match(_TIME, "0" + text if text[1:2] == ":" else text))
        case FieldType.DATE_TIME:
            return _read_day(text) if re.fullmatch(_DAY, text) else _read_moment(word, text, clock)
        case FieldType.DATE_FORMULA | FieldType.RECORD_ID | FieldType.TABLE_FILTER if not text:
            return ""
    raise ValueError(text)


def _require_match(pattern: str, text: str) -> str:
    if not re.fullmatch(pattern, text):
        raise ValueError(text)
    return text


def _read_integer(text: str, bits: int) -> int:
    number = int(_require_match(r"[+-]?[0-9]{1,19}", text))
    if abs(number) >= 2**bits:
        raise ValueError(text)
    return number


def _read_day(text: str) -> date:
    return date.fromisoformat(_require_match(_DAY, text))


def _read_moment(word: Word, text: str, clock: FilterClock) -> datetime:
    moment = datetime.fromisoformat(_require_match(_MOMENT, text))
    if moment.tzinfo is not None:
        return moment.astimezone(UTC)
    readings = sorted({clock.to_utc(moment.replace(fold=fold)) for fold in (0, 1)})
    if len(readings) > 1:
        choices = " or ".join(reading.isoformat().replace("+00:00", "Z") for reading in readings)
        raise word.error("The change of daylight-saving time skips or repeats this time.", f"Write {choices}.")
    return readings[0]


def _read_option(word: Word, field: Field, *, numbered: bool, exact: bool) -> int:
    """The ordinal of an option that is given by its name or by its number."""
    text = word.text.strip()
    named = [ordinal for ordinal, name in field.members if name.strip().casefold() == text.casefold()]
    ordinals = {0, *(ordinal for ordinal, _ in field.members)}
    number = int(text) if re.fullmatch("-?[0-9]{1,10}", text) and abs(int(text)) < 2**31 else None
    if exact and field.members and number not in ordinals:
        number = None
    if named and number is not None and number != named[0] and not word.quote:
        if numbered:
            return number
        raise word.error(
            f'{text} is both the name of one option of "{field.name}" and the number of another.',
            f"Write '{text}' for the name, or Field{field.no}=1({text}) for the number.",
        )
    if named:
        return named[0]
    if number is not None:
        return number
    options = ", ".join(f"{name.strip() or 'blank'} ({ordinal})" for ordinal, name in field.members[:20])
    if len(field.members) > 20:
        options += " and others"
    suggestion = did_you_mean(text, (name for _, name in field.members))
    raise word.error(f'"{field.name}" has no option "{text[:80]}".', f"{suggestion}Write a name or number: {options}.")


def _read_text(word: Word, field: Field, *, constant: bool, exact: bool) -> str | Pattern:
    if word.relative and not word.quote:
        raise word.error(f'"{field.name}" holds text, not dates.', "To look for this text, put it in single quotes.")
    text = word.text
    if constant and not word.quote and re.search(r"\||\.\.|^[<>=]", text):
        raise word.error("CONST takes one value.", "Write FILTER, or put the value between single quotes.")
    if not constant and word.quote == '"' and re.search(r"[|&<>=]|\.\.|^'", text):
        raise word.error(
            "Between double quotes, this may be one value or a whole filter.",
            "Use single quotes for a value, and none for a filter.",
        )
    if field.type == FieldType.CODE:
        if not word.quote and re.search("[,;]", text):
            raise word.error(
                "This looks like a list, but BC would take it for one code.",
                "Separate values with |, or put the code between single quotes.",
            )
        # BC changes case letter by letter, so ß does not become SS.
        text = "".join(letter.upper() if len(letter.upper()) == 1 else letter for letter in text.strip(" "))
    if text.startswith("@") or "*" in text or "?" in text:
        if constant:
            raise word.error("CONST cannot hold *, ? or a leading @.", "Write FILTER, where they are wildcards.")
        if not exact:
            raise word.error("A range or comparison cannot hold *, ? or a leading @.", "Write plain values.")
        if text == "@" or text.startswith("@@"):
            raise word.error("A text should follow the @.", "Write it as in @*smith*.")
        return Pattern(text.removeprefix("@"), text.startswith("@"))
    if exact and not fits_field(field, text):
        raise word.error(f'"{field.name}" holds at most {field.length} characters.', "Check the value and the field.")
    return text
