"""Business Central's filter language, for one field."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from bcdesk.demo.errors import BcError
from bcdesk.demo.tables.collation import order_of, text_order
from bcdesk.demo.tables.schema import BcField, BcTable, Value
from bcdesk.demo.tables.values import from_text, to_upper

_TOKEN = re.compile(
    r"""\s*(?: (?P<symbol> \.\. | <> | <= | >= | [<>=|&()] )
             | (?P<at>@?) '(?P<quoted> (?:[^']|'')* )'
             | (?P<bare> (?!['\s]|@') (?: (?!\.\.) [^<>=|&()] )+ ) )""",
    re.VERBOSE,
)
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_PLACEHOLDER = re.compile("%.*|#[0-9]+", re.DOTALL)
_MAX_DEPTH = 50


@dataclass(frozen=True, slots=True)
class Filter:
    """A test of one field's value.

    No match lies outside `low` and `high`, which are in collation order and None where open. If the filter is
    `exact`, everything between them matches, so rows can be counted without being read.
    """

    field: BcField
    test: Callable[[Any], bool]
    low: Any = None
    high: Any = None
    exact: bool = False
    choices: frozenset[Any] = frozenset()

    @property
    def points(self) -> frozenset[Any]:
        """The only values that can match, if the filter names them one by one."""
        return frozenset([self.low]) if self.low is not None and self.low == self.high else self.choices


def filter_limits(filters: Sequence[Filter], no: int) -> tuple[Any, Any]:
    """Returns the tightest limits that the filters set on one field. An end that is open is None."""
    parts = [part for part in filters if part.field.no == no]
    low = max((part.low for part in parts if part.low is not None), default=None)
    high = min((part.high for part in parts if part.high is not None), default=None)
    return low, high


def filter_comparing(field: BcField, comparison: str, operand: Value) -> Filter:
    """`comparison` is eq, ne, lt, le, gt or ge, as both OData and Python's `operator` name them."""
    order, compare = order_of(field), getattr(operator, comparison)
    limit = order(operand)
    low = limit if comparison in ("eq", "ge", "gt") else None
    high = limit if comparison in ("eq", "le", "lt") else None
    return Filter(field, lambda value: compare(order(value), limit), low, high, exact=comparison in ("eq", "ge", "le"))


def filter_between(field: BcField, first: Value, last: Value) -> Filter:
    order = order_of(field)
    low, high = order(first), order(last)
    return Filter(field, lambda value: low <= order(value) <= high, low, high, exact=True)


def parse_filter(field: BcField, expression: str, values: Sequence[Value] | None = None) -> Filter:
    """Reads the expression as SetFilter does if `values` is a list, and otherwise as in a view. Raises ValueError."""
    if not expression.strip():
        return Filter(field, lambda value: True, exact=True)
    return _Parser(field, expression, values).parse()


def invalid_filter(table: BcTable, field: BcField, expression: str, reason: ValueError) -> BcError:
    message = f'The filter "{expression}" is not valid for the {field.name} field on the {table.name} table. {reason}'
    return BcError(400, "Application_FilterErrorException", message)


def all_of(parts: list[Filter]) -> Filter:
    """Joins filters on one field with AND."""
    if len(parts) == 1:
        return parts[0]
    low, high = filter_limits(parts, parts[0].field.no)
    exact = all(part.exact for part in parts)
    return Filter(parts[0].field, lambda value: all(part.test(value) for part in parts), low, high, exact)


def any_of(parts: list[Filter]) -> Filter:
    """Joins filters on one field with OR."""
    if len(parts) == 1:
        return parts[0]
    lows, highs = [part.low for part in parts], [part.high for part in parts]
    low = None if None in lows else min(lows)
    high = None if None in highs else max(highs)
    points = [part.points for part in parts]
    choices = frozenset().union(*points) if all(points) else frozenset()
    return Filter(parts[0].field, lambda value: any(part.test(value) for part in parts), low, high, choices=choices)


def _tokenize(field: BcField, expression: str, values: Sequence[Value] | None) -> list[tuple[str, str]]:
    """Returns pairs of a kind, which is a symbol or `value`, and a value's text."""
    tokens, position, end = [], 0, len(expression.rstrip())
    while position < end:
        match = _TOKEN.match(expression, position)
        if match is None:
            raise ValueError("A quotation mark is not closed.")
        position = match.end()
        if match["symbol"]:
            tokens.append((match["symbol"], ""))
            continue
        # Quotes only hide the symbols: wildcards, @ and a placeholder with a value keep their meaning inside them.
        text = match["bare"].strip() if match["bare"] else match["at"] + match["quoted"].replace("''", "'")
        is_placeholder = _PLACEHOLDER.fullmatch(text) if match["bare"] else values and re.fullmatch("%[0-9]+", text)
        if values is not None and is_placeholder:
            text = _placeholder_value(text, values)
        elif values is not None:
            # A member's name goes before another's ordinal.
            text = next((str(ordinal) for ordinal, name in field.members if to_upper(name) == to_upper(text)), text)
        tokens.append(("value", text))
    return tokens


def _placeholder_value(placeholder: str, values: Sequence[Value]) -> str:
    """Wildcards and @ keep their meaning in a value too, except that BC takes a lone * or ? for itself."""
    number = placeholder[1:]
    if not number.isdecimal() or not 1 <= int(number) <= len(values):
        raise ValueError(f'The variable "{placeholder}" was not understood.')
    value = values[int(number) - 1]
    if value in ("*", "?"):
        return _LiteralText(value)
    return "" if value is None else str(value)


class _LiteralText(str):
    """A text in which no character is a wildcard."""


class _Parser:
    def __init__(self, field: BcField, expression: str, values: Sequence[Value] | None) -> None:
        self._field = field
        self._is_text = field.type in ("Text", "Code")
        self._unread = _tokenize(field, expression, values)[::-1]

    def parse(self) -> Filter:
        result = self._alternatives(0)
        if self._unread:
            kind, text = self._unread[-1]
            raise ValueError(f"Did not expect '{text or kind}'.")
        return result

    def _take(self, *kinds: str) -> str | None:
        return self._unread.pop()[0] if self._unread and self._unread[-1][0] in kinds else None

    def _optional_value(self) -> str | None:
        return self._unread.pop()[1] if self._unread and self._unread[-1][0] == "value" else None

    def _value(self) -> str:
        text = self._optional_value()
        if text is None:
            raise ValueError("A value is missing.")
        return text

    def _alternatives(self, depth: int) -> Filter:
        parts = [self._conjunction(depth)]
        while self._take("|"):
            parts.append(self._conjunction(depth))
        return any_of(parts)

    def _conjunction(self, depth: int) -> Filter:
        parts = [self._term(depth)]
        while self._take("&"):
            parts.append(self._term(depth))
        return all_of(parts)

    def _term(self, depth: int) -> Filter:
        if self._take("("):
            if depth == _MAX_DEPTH:
                raise ValueError("The parentheses are nested too deeply.")
            inner = self._alternatives(depth + 1)
            if not self._take(")"):
                raise ValueError("A right parenthesis is missing.")
            return inner
        if self._take("<>"):
            equal = self._equal(self._value())
            return Filter(self._field, lambda value: not equal.test(value))
        if self._take("="):
            return self._equal(_LiteralText(self._value()))
        if symbol := self._take(*_COMPARISONS):
            return self._compare(symbol, self._value())
        if self._take(".."):
            return self._compare("<=", self._value())
        first = self._value()
        if not self._take(".."):
            return self._equal(first)
        start, last = self._compare(">=", first), self._optional_value()
        return start if last is None else all_of([start, self._compare("<=", last)])

    def _equal(self, text: str) -> Filter:
        is_pattern = text.startswith("@") or "*" in text or "?" in text
        if not self._is_text or not is_pattern or isinstance(text, _LiteralText):
            return filter_comparing(self._field, "eq", from_text(self._field, text))
        fold = to_upper if text.startswith("@") or self._field.type == "Code" else str
        pattern = fold(text.removeprefix("@")).replace("[", "[[]")
        return Filter(self._field, lambda value: fnmatchcase(fold(value), pattern))

    def _compare(self, symbol: str, text: str) -> Filter:
        if self._is_text and text.startswith("@"):
            compare, folded = getattr(operator, _COMPARISONS[symbol]), text_order(to_upper(text[1:]))
            return Filter(self._field, lambda value: compare(text_order(to_upper(value)), folded))
        return filter_comparing(self._field, _COMPARISONS[symbol], from_text(self._field, text))
