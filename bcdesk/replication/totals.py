"""Exact sums of a table's decimal columns."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from decimal import Context, Decimal, InvalidOperation

from bcdesk.model.layout import Layout, Row, column_of
from bcdesk.model.tables import FieldType
from bcdesk.model.values import decimal_text
from bcdesk.model.verdict import Total

_EXACT = Context(prec=80)


class Sums:
    def __init__(self, layout: Layout) -> None:
        self._names = {at: each.name for at, each in enumerate(layout.columns) if each.field.type == FieldType.DECIMAL}
        self._sums = {at: [Decimal(0), Decimal(0)] for at in self._names}

    def add(self, rows: Sequence[Row]) -> None:
        for at, sums in self._sums.items():
            for text, times in Counter(column_of(rows, at)).items():
                # What someone has typed into a column is reported as a difference, and has no place in a sum.
                with suppress(InvalidOperation, TypeError, ArithmeticError):
                    amount = _EXACT.multiply(Decimal(text), times)
                    sums[amount < 0] = _EXACT.add(sums[amount < 0], amount)

    def beside(self, sql: "Sums") -> list[Total]:
        return [Total(name, self._texts(at), sql._texts(at)) for at, name in self._names.items()]

    def _texts(self, at: int) -> tuple[str, str]:
        positive, negative = map(decimal_text, self._sums[at])
        return positive, negative
