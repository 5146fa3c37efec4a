"""`$filter`, as far as Business Central takes it."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from bcdesk.demo.errors import BcError
from bcdesk.demo.odata.edm import escaped
from bcdesk.demo.reading.filters import Filter, choices_of
from bcdesk.demo.tables.collation import order_of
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
        filters = parser.either()
        if parser.tokens:
            raise ValueError(parser.tokens[-1])
    except (ValueError, IndexError, KeyError, RecursionError) as error:
        raise BcError(400, "BadRequest", f"Syntax error in $filter: {error}.") from None
    return filters


class _Parser:
    def __init__(self, text: str, properties: Mapping[str, BcField]) -> None:
        self.tokens = _TOKEN.findall(text)[::-1]
        self._properties = properties

    def either(self) -> list[Filter]:
        choices = [self._all()]
        while self._took("or"):
            choices.append(self._all())
        if len(choices) == 1:
            return choices[0]
        if len({each.field.no for choice in choices for each in choice}) > 1:
            raise BcError(
                501, "BadRequest_MethodNotImplemented", "The 'OR' operator is not supported on distinct fields."
            )
        lows, highs = ([getattr(choice[0], end) for choice in choices] for end in ("low", "high"))
        return [
            Filter(
                choices[0][0].field,
                lambda value: any(all(each.test(value) for each in choice) for choice in choices),
                None if None in lows else min(lows),
                None if None in highs else max(highs),
                choices=choices_of([choice[0] for choice in choices]),
            )
        ]

    def _all(self) -> list[Filter]:
        filters = self._one()
        while self._took("and"):
            filters += self._one()
        return filters

    def _one(self) -> list[Filter]:
        if self._took("("):
            inner = self.either()
            self._expect(")")
            return inner
        word = self.tokens.pop()
        if word in _FUNCTIONS:
            self._expect("(")
            field = self._field(self.tokens.pop())
            self._expect(",")
            text = _unquoted(self.tokens.pop())
            self._expect(")")
            return [Filter(field, lambda value: _FUNCTIONS[word](value, text))]
        field, how = self._field(word), self.tokens.pop()
        if how not in ("eq", "ne", "lt", "le", "gt", "ge"):
            raise ValueError(how)
        order, compare = order_of(field), getattr(operator, how)
        limit = order(_value(field, self.tokens.pop()))
        test = Filter(field, lambda value: compare(order(value), limit), exact=how in ("eq", "ge", "le"))
        low, high = how in ("eq", "ge", "gt"), how in ("eq", "le", "lt")
        return [replace(test, low=limit if low else None, high=limit if high else None)]

    def _field(self, name: str) -> BcField:
        if name not in self._properties:
            raise no_property(name)
        return self._properties[name]

    def _took(self, token: str) -> bool:
        return self.tokens[-1:] == [token] and bool(self.tokens.pop())

    def _expect(self, token: str) -> None:
        if not self._took(token):
            raise ValueError(f"{token} is expected")


def _unquoted(token: str) -> str:
    if not token.startswith("'"):
        raise ValueError(f"{token} is not a text")
    return token[1:-1].replace("''", "'")


def _value(field: BcField, token: str) -> Any:
    if field.type == "Option":
        return {text: ordinal for ordinal, name in field.members for text in (name, escaped(name))}[_unquoted(token)]
    if field.type in ("Text", "Code", "DateFormula"):
        return from_text(field, _unquoted(token))
    if found := re.fullmatch(r"duration'(-?)PT(\d+)\.(\d{3})S'", token):
        return "".join(found.groups())
    return None if token.startswith("0001-01-01") else from_text(field, token)
