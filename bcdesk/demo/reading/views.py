"""The numbered form of a table view: `WHERE(Field39=0(0),Field1=1(10000..30000))`.

BC's SetView leaves out a condition that it cannot use. The connector refuses such a view first, and so does this.
"""

import re
from typing import NamedTuple

from bcdesk.demo.errors import ConnectorError
from bcdesk.demo.reading.filters import Filter, filter_between, invalid_filter, parse_filter
from bcdesk.demo.tables.schema import BcField, BcTable
from bcdesk.demo.tables.values import from_text

_QUOTATION = re.compile(r"""'(?:[^']|'')*+'|"(?:[^"]|"")*+\"""")
_NUMBER = re.compile("[0-9]+")


class _Condition(NamedTuple):
    no: int
    constant: bool
    text: str


def parse_view(table: BcTable, view: str) -> list[Filter]:
    """The view's filters, all of which a row must meet."""
    conditions = _Reader(view).conditions()
    fields = [table.readable(each.no) for each in conditions]
    return [_filter(table, field, each) for field, each in zip(fields, conditions, strict=True)]


def _filter(table: BcTable, field: BcField, condition: _Condition) -> Filter:
    text = condition.text
    # Double quotes enclose a whole filter. Single ones enclose a value, and an expression may hold several.
    if _QUOTATION.fullmatch(text) and (condition.constant or text[0] == '"'):
        text = text[1:-1].replace(text[0] * 2, text[0])
    try:
        if not condition.constant:
            return parse_filter(field, text)
        value = from_text(field, text)
        return filter_between(field, value, value)
    except ValueError as error:
        raise invalid_filter(table, field, text, error) from None


class _Reader:
    def __init__(self, view: str) -> None:
        self._unread = view.strip()

    def conditions(self) -> list[_Condition]:
        # The connector sets the order itself, so the clauses before WHERE have no effect.
        for keyword in ("VERSION", "SORTING", "ORDER"):
            if self._take(keyword):
                self._need("(")
                self._value(constant=False)
        if not self._unread:
            return []
        self._need("WHERE")
        self._need("(")
        found: dict[int, _Condition] = {}
        while not found or self._take(","):
            condition = self._condition()
            if condition.no in found:
                raise ConnectorError("request", f"The view has two conditions on field {condition.no}.")
            found[condition.no] = condition
        self._need(")")
        if self._unread:
            raise _not_a_view()
        return list(found.values())

    def _condition(self) -> _Condition:
        self._need("FIELD")
        digits = _NUMBER.match(self._unread)
        if digits is None or len(digits[0]) > 10 or int(digits[0]) >= 2**31:
            raise _not_a_view()
        no = int(digits[0])
        self._need(digits[0])
        self._need("=")
        constant = self._take("0")
        if not constant:
            self._need("1")
        self._need("(")
        text = self._value(constant)
        # BC itself writes an empty filter as two equals signs.
        if not constant and not text.strip('"= '):
            raise ConnectorError("request", f"The view has an empty filter on field {no}.")
        return _Condition(no, constant, text)

    def _value(self, constant: bool) -> str:
        """What stands before the closing parenthesis."""
        text, position, depth = self._unread, 0, 1
        while position < len(text):
            if _opens_quotation(text, position, constant):
                quotation = _QUOTATION.match(text, position)
                if quotation is None:
                    break
                position = quotation.end()
                continue
            depth += {"(": 1, ")": -1}.get(text[position], 0)
            if depth == 0:
                self._unread = text[position + 1 :].lstrip()
                return text[:position].strip()
            position += 1
        raise _not_a_view()

    def _take(self, wanted: str) -> bool:
        if self._unread[: len(wanted)].upper() != wanted:
            return False
        self._unread = self._unread[len(wanted) :].lstrip()
        return True

    def _need(self, wanted: str) -> None:
        if not self._take(wanted):
            raise _not_a_view()


def _opens_quotation(text: str, position: int, constant: bool) -> bool:
    """An apostrophe inside a word, as in O'Brien, opens none."""
    if position == 0:
        return text[0] in "'\""
    return not constant and text[position] == "'" and text[position - 1] in "<>=|&(.@ "


def _not_a_view() -> ConnectorError:
    explanation = "The view is not a WHERE clause in the numbered form, such as WHERE(Field1=1(10..20))."
    return ConnectorError("request", explanation)
