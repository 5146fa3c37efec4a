"""SetRange, SetFilter and SetView. They share no parsing with the demo, whose answers they are compared with."""

import operator
import re

from bcdesk.demo.reading.filters import Filter, filter_between, filter_limits
from bcdesk.demo.tables.collation import text_order
from bcdesk.demo.tables.values import to_upper
from tests.al.compiler import types
from tests.al.compiler.types import Type
from tests.al.runtime import conversions, formats
from tests.al.runtime.values import AlError, FilterError, UnknownBehaviour

_TOKEN = re.compile(r"\s*(\.\.|<>|<=|>=|[<>=|&()]|@?'(?:[^']|'')*'|(?!@?')(?:(?!\.\.)[^<>=|&()])+)\s*")
_SYMBOLS = ("..", "<>", "<=", ">=", "<", ">", "=", "|", "&", "(", ")")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_VIEW = re.compile(
    r"(?is)\s*(?:VERSION\(\d\)\s*)?(?:SORTING\s*\((?P<sorting>.+?)\)\s*)?"
    r"(?:ORDER\s*\((?P<order>\w+)\)\s*)?(?:WHERE\s*\((?P<where>.*)\)\s*)?"
)
_CONDITION = re.compile(r"(?is)\s*(?P<field>.+?)\s*=\s*(?P<kind>0|1|CONST|FILTER)\s*\(")
_VIEW_PART = re.compile(r"""(?<![^<>=|&(.@ ])'(?:[^']|'')*'|"(?:[^"]|"")*"|.""", re.DOTALL)


def range_filter(column, first, last):
    return filter_between(column.field, _stored(column, first), _stored(column, last))


def text_filter(column, text, arguments=(), in_view=False):
    """None for an empty text, which filters nothing."""
    return _Expression(column, text, arguments, in_view).parse() if text.strip() else None


def read_view(table, view):
    """The columns to sort by, whether the order rises, and each filter by its column.

    As in BC, a name that the table lacks is passed over, and a second filter on a field replaces the first.
    """
    if not (found := _VIEW.fullmatch(view)):
        raise FilterError(f"The table view {view} is not valid.")
    sorting = [column for name in (found["sorting"] or "").split(",") if (column := _column(table, name))]
    filters, rest = {}, found["where"]
    while rest:
        if not (condition := _CONDITION.match(rest)):
            raise FilterError(f"The table view {view} is not valid.")
        text, rest = _enclosed(view, rest[condition.end() :])
        if rest.strip()[:1] not in ("", ","):
            raise FilterError(f"The table view {view} is not valid.")
        rest = rest.strip().removeprefix(",")
        if column := _column(table, condition["field"]):
            if condition["kind"].upper() in ("0", "CONST"):
                value = _Expression(column, "", (), in_view=True).value(text.strip())
                filters[column] = filter_between(column.field, value, value)
            else:
                filters[column] = text_filter(column, text, in_view=True)
    return sorting, (found["order"] or "0").lower() in ("0", "ascending"), filters


def _column(table, name):
    name = name.strip().strip('"').lower()
    if re.fullmatch(r"field\d+", name):
        return table.columns.get(int(name[5:]))
    return table.columns[0] if name == "timestamp" else table.named.get(name)


def _enclosed(view, text):
    """What stands before the closing parenthesis, and what follows it."""
    depth = 0
    for part in _VIEW_PART.finditer(text):
        depth += {"(": 1, ")": -1}.get(part[0], 0)
        if depth < 0:
            inner = text[: part.start()]
            is_quoted = re.fullmatch(r'"(?:[^"]|"")*"', inner)
            return inner[1:-1].replace('""', '"') if is_quoted else inner, text[part.end() :]
    raise FilterError(f"The table view {view} is not valid.")


def _stored(column, dynamic):
    """A value that is too long is an error for a Code field, but not for a Text field."""
    kind = types.TEXT if column.type.kind == "Text" else column.type
    return column.stored(conversions.unwrap(dynamic, kind))


class _Expression:
    def __init__(self, column, text, arguments, in_view):
        self._column, self._field, self._text = column, column.field, text
        self._arguments, self._in_view = arguments, in_view
        self._is_text = column.type.kind in types.TEXTS
        self._tokens = [each.strip() for each in _TOKEN.findall(text)]

    def parse(self):
        if _TOKEN.sub("", self._text):
            raise self._invalid("A quotation mark is not closed.")
        try:
            result = self._any_of()
        except RecursionError:
            raise self._invalid("The parentheses are nested too deeply.") from None
        if self._tokens:
            raise self._invalid(f"Did not expect '{self._tokens[0]}'.")
        return result

    def value(self, token):
        """In the stored form. An argument keeps its type, while text is read as the session's language writes it.

        A placeholder is filled only where it is a whole value.
        """
        if placeholder := self._placeholder(token):
            if not 1 <= int(placeholder[1]) <= len(self._arguments):
                raise self._invalid(f'The variable "{token}" was not understood.')
            kind, value = argument = self._arguments[int(placeholder[1]) - 1]
            if kind.kind == "Integer" and str(value) in dict(self._column.type.members).values():
                raise UnknownBehaviour(f"Whether BC takes {value} for an ordinal, or for the member of that name")
            return _stored(self._column, argument)
        kind = Type(self._column.type.kind) if self._is_text else self._column.type
        text = _unquoted(token)
        if kind.kind == "DateTime" and text and "T" not in text:
            raise UnknownBehaviour("A filter that names a day or a minute, which BC widens to a range")
        if not text and kind.kind in ("Date", "Time", "DateTime"):
            return self._column.blank
        # A view holds values in a form that is the same in every language.
        is_xml = self._in_view and kind.kind in ("Decimal", "Duration")
        try:
            return self._column.stored(formats.evaluated(kind, text, formats.XML if is_xml else 0))
        except AlError as error:
            raise self._invalid(str(error)) from None

    def _placeholder(self, token):
        return re.fullmatch(r"[%#](\d+)", _unquoted(token) if self._arguments else token)

    def _invalid(self, reason):
        return FilterError(f'The filter "{self._text}" is not valid for the {self._column.name} field. {reason}')

    def _take(self, *symbols):
        return self._tokens.pop(0) if self._tokens and self._tokens[0] in symbols else None

    def _operand(self, is_required=True):
        if self._tokens and self._tokens[0] not in _SYMBOLS:
            return self._tokens.pop(0)
        if is_required:
            raise self._invalid("A value is missing.")
        return None

    def _any_of(self):
        parts = [self._all_of()]
        while self._take("|"):
            parts.append(self._all_of())
        return parts[0] if len(parts) == 1 else self._tested(lambda value: any(each.test(value) for each in parts))

    def _all_of(self):
        parts = [self._term()]
        while self._take("&"):
            parts.append(self._term())
        return self._joined(parts)

    def _joined(self, parts):
        """With the limits that let the demo's store seek."""
        low, high = filter_limits(parts, self._field.no)
        is_exact = all(each.exact for each in parts)
        return Filter(self._field, lambda value: all(each.test(value) for each in parts), low, high, is_exact)

    def _term(self):
        if self._take("("):
            inner = self._any_of()
            if not self._take(")"):
                raise self._invalid("A right parenthesis is missing.")
            return inner
        if self._take("<>"):
            equal = self._equal(self._operand())
            return self._tested(lambda value: not equal.test(value))
        if symbol := self._take(*_COMPARISONS, ".."):
            return self._compared(symbol.replace("..", "<="), self._operand())
        if self._take("="):
            value = self.value(self._operand())
            return filter_between(self._field, value, value)
        first = self._operand()
        if not self._take(".."):
            return self._equal(first)
        if first.startswith("@"):
            raise self._invalid("A range cannot ignore case.")
        ends = [self._compared(">=", first)]
        if last := self._operand(is_required=False):
            ends.append(self._compared("<=", last))
        return self._joined(ends)

    def _tested(self, test):
        return Filter(self._field, test)

    def _equal(self, token):
        value = self.value(token)
        # Wildcards keep their meaning inside quotes and in an argument, unless that is a lone * or ?.
        is_pattern = self._is_text and (value.startswith("@") or "*" in value or "?" in value)
        if not is_pattern or (value in ("*", "?") and self._placeholder(token)):
            return filter_between(self._field, value, value)
        fold = to_upper if value.startswith("@") else str
        pattern = re.escape(fold(value.removeprefix("@"))).replace(r"\*", ".*").replace(r"\?", ".")
        matches = re.compile(pattern, re.DOTALL).fullmatch
        return self._tested(lambda stored: bool(matches(fold(stored))))

    def _compared(self, symbol, token):
        value, order, compare = self.value(token), self._column.order, _COMPARISONS[symbol]
        if self._is_text and value.startswith("@"):
            return self._tested(lambda stored: compare(text_order(to_upper(stored)), text_order(to_upper(value[1:]))))
        limit = order(value)
        low, high = (limit, None) if ">" in symbol else (None, limit)
        return Filter(self._field, lambda stored: compare(order(stored), limit), low, high, "=" in symbol)


def _unquoted(token):
    found = re.fullmatch(r"(?s)(@?)'(.*)'", token)
    return found[1] + found[2].replace("''", "'") if found else token
