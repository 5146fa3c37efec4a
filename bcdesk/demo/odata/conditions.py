"""`$filter`, as far as Business Central takes it."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from bcdesk.demo.errors import BcError
from bcdesk.demo.odata.edm import escape_name
from bcdesk.demo.reading.filters import Filter, all_of, any_of, filter_comparing
from bcdesk.demo.tables.schema import BcField
from bcdesk.demo.tables.values import from_text

_TOKEN = re.compile(r"\s*((?:duration)?'(?:[^']|'')*'|[(),]|[^\s(),']+)")
_FUNCTIONS: dict[str, Callable[[str, str], bool]] = {
    "startswith": str.startswith,
    "endswith": str.endswith,
    "contains": operator.contains,
}


def no_property(name: str) -> BcError:
    return BcError(400, "BadRequest", f"Could not find a property named '{name}' on type 'NAV.entity'.")


def parse_conditions(text: str, properties: Mapping[str, BcField]) -> list[Filter]:
    if not text.strip():
        return []
    parser = _Parser(text, properties)
    try:
        filters = parser.alternatives()
        if parser.tokens:
            raise ValueError(parser.tokens[-1])
    except (ValueError, IndexError, KeyError, RecursionError) as error:
        raise BcError(400, "BadRequest", f"Syntax error in $filter: {error}.") from None
    return filters


class _Parser:
    def __init__(self, text: str, properties: Mapping[str, BcField]) -> None:
        self.tokens = _TOKEN.findall(text)[::-1]
        self._properties = properties

    def alternatives(self) -> list[Filter]:
        """Like the other rules, it returns filters that must all hold."""
        choices = [self._conjunction()]
        while self._take("or"):
            choices.append(self._conjunction())
        if len(choices) == 1:
            return choices[0]
        if len({part.field.no for choice in choices for part in choice}) > 1:
            what = "The 'OR' operator is not supported on distinct fields."
            raise BcError(501, "BadRequest_MethodNotImplemented", what)
        # Only the first condition of each alternative narrows the scan.
        return [any_of([replace(choice[0], test=all_of(choice).test) for choice in choices])]

    def _conjunction(self) -> list[Filter]:
        filters = self._term()
        while self._take("and"):
            filters += self._term()
        return filters

    def _term(self) -> list[Filter]:
        if self._take("("):
            inner = self.alternatives()
            self._expect(")")
            return inner
        word = self.tokens.pop()
        if word in _FUNCTIONS:
            self._expect("(")
            field = self._field(self.tokens.pop())
            self._expect(",")
            text = _unquote(self.tokens.pop())
            self._expect(")")
            return [Filter(field, lambda value: _FUNCTIONS[word](value, text))]
        field, comparison = self._field(word), self.tokens.pop()
        if comparison not in ("eq", "ne", "lt", "le", "gt", "ge"):
            raise ValueError(comparison)
        return [filter_comparing(field, comparison, _value(field, self.tokens.pop()))]

    def _field(self, name: str) -> BcField:
        if name not in self._properties:
            raise no_property(name)
        return self._properties[name]

    def _take(self, token: str) -> str | None:
        return self.tokens.pop() if self.tokens[-1:] == [token] else None

    def _expect(self, token: str) -> None:
        if not self._take(token):
            raise ValueError(f"{token} is expected")


def _unquote(token: str) -> str:
    if not token.startswith("'"):
        raise ValueError(f"{token} is not a text")
    return token[1:-1].replace("''", "'")


def _value(field: BcField, token: str) -> Any:
    if field.type == "Option":
        return {text: ordinal for ordinal, name in field.members for text in (name, escape_name(name))}[_unquote(token)]
    if field.type in ("Text", "Code", "DateFormula"):
        return from_text(field, _unquote(token))
    if found := re.fullmatch(r"duration'(-?)PT(\d+)\.(\d{3})S'", token):
        return "".join(found.groups())
    return None if token.startswith("0001-01-01") else from_text(field, token)
