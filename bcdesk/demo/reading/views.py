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
_NOT_A_VIEW = "The view is not a WHERE clause in the numbered form, such as WHERE(Field1=1(10..20))."


class _Condition(NamedTuple):
    no: int
    constant: bool
    text: str


def parse_view(table: BcTable, view: str) -> list[Filter]:
    """Returns the view's filters, all of which a row must meet."""
    conditions = _ViewParser(view).conditions()
    # The connector checks every field before BC reads any filter, so an unknown field is the first error.
    fields = [table.readable_field(condition.no) for condition in conditions]
    return [_filter(table, field, condition) for field, condition in zip(fields, conditions, strict=True)]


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


class _ViewParser:
    def __init__(self, view: str) -> None:
        self._unread = view.strip()

    def conditions(self) -> list[_Condition]:
        # The connector sets the order itself, so the clauses before WHERE have no effect.
        for keyword in ("VERSION", "SORTING", "ORDER"):
            if self._take(keyword):
                self._expect("(")
                self._read_value(constant=False)
        if not self._unread:
            return []
        self._expect("WHERE")
        self._expect("(")
        conditions: dict[int, _Condition] = {}
        while not conditions or self._take(","):
            condition = self._read_condition()
            if condition.no in conditions:
                raise ConnectorError("request", f"The view has two conditions on field {condition.no}.")
            conditions[condition.no] = condition
        self._expect(")")
        if self._unread:
            raise ConnectorError("request", _NOT_A_VIEW)
        return list(conditions.values())

    def _read_condition(self) -> _Condition:
        self._expect("FIELD")
        digits = _NUMBER.match(self._unread)
        if digits is None or len(digits[0]) > 10 or int(digits[0]) >= 2**31:
            raise ConnectorError("request", _NOT_A_VIEW)
        no = int(digits[0])
        self._expect(digits[0])
        self._expect("=")
        constant = self._take("0")
        if not constant:
            self._expect("1")
        self._expect("(")
        text = self._read_value(constant)
        # BC itself writes an empty filter as two equals signs.
        if not constant and not text.strip('"= '):
            raise ConnectorError("request", f"The view has an empty filter on field {no}.")
        return _Condition(no, constant, text)

    def _read_value(self, constant: bool) -> str:
        """Reads up to the closing parenthesis, and returns what stands before it."""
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
        raise ConnectorError("request", _NOT_A_VIEW)

    def _take(self, wanted: str) -> bool:
        if self._unread[: len(wanted)].upper() != wanted:
            return False
        self._unread = self._unread[len(wanted) :].lstrip()
        return True

    def _expect(self, wanted: str) -> None:
        if not self._take(wanted):
            raise ConnectorError("request", _NOT_A_VIEW)


def _opens_quotation(text: str, position: int, constant: bool) -> bool:
    """An apostrophe inside a word, as in O'Brien, opens none."""
    if position == 0:
        return text[0] in "'\""
    return not constant and text[position] == "'" and text[position - 1] in "<>=|&(.@ "
