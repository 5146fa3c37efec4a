"""Exact sums of a table's decimal columns."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Context, Decimal, localcontext
from itertools import filterfalse
from typing import Any

from bcdesk.model.layout import Layout, Row, column_of
from bcdesk.model.tables import FieldType
from bcdesk.model.values import decimal_text
from bcdesk.model.verdict import Total

_EXACT = Context(prec=80)
_BEYOND_ANY_SUM = Decimal("1e40")


def _amounts(texts: Sequence[Any]) -> list[Decimal]:
    """What someone has typed into a column is reported as a difference, and has no place in a sum."""
    with suppress(TypeError, ArithmeticError):
        amounts = list(map(Decimal, filter(None, texts)))
        if sum(map(abs, amounts), Decimal(0)) < _BEYOND_ANY_SUM:
            return amounts
    return [amount for text in texts for amount in _amounts([text])] if len(texts) > 1 else []


class Sums:
    def __init__(self, layout: Layout) -> None:
        self._names = {at: each.name for at, each in enumerate(layout.columns) if each.field.type == FieldType.DECIMAL}
        self._sums = {at: [Decimal(0), Decimal(0)] for at in self._names}

    def add(self, rows: Sequence[Row]) -> None:
        with localcontext(_EXACT):
            for at, sums in self._sums.items():
                amounts = _amounts([text for text in column_of(rows, at) if text != "0"])
                sums[0] += sum(filterfalse(Decimal.is_signed, amounts))
                sums[1] += sum(filter(Decimal.is_signed, amounts))

    def beside(self, sql: "Sums") -> list[Total]:
        return [Total(name, self._texts(at), sql._texts(at)) for at, name in self._names.items()]

    def _texts(self, at: int) -> tuple[str, str]:
        positive, negative = map(decimal_text, self._sums[at])
        return positive, negative
