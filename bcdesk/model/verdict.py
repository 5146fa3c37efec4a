"""What comparing a copy with Business Central found."""

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, field
from decimal import MAX_PREC, Decimal, localcontext
from operator import add, sub
from typing import Literal, NamedTuple

from bcdesk.model.coverage import Coverage
from bcdesk.model.layout import CLOSING_COLUMN, Layout, Row
from bcdesk.model.numbers import number_text
from bcdesk.model.particulars import (
    NumberText,
    Particulars,
    key_names,
    key_order,
    option_name,
    particulars_of,
    value_text,
)
from bcdesk.model.tables import Field, FieldType
from bcdesk.model.values import display_text

DifferenceKind = Literal["missing", "extra", "different"]
NOT_LOADED = "not loaded with these fields yet"
LISTED_DIFFERENCES = 1000
"""A verdict lists this many differences. All of them are counted and repaired."""
_CLOSING_FLAG = Field(0, "Closing date", FieldType.BOOLEAN)


@dataclass(frozen=True)
class Cell:
    """The members after `sql` only describe it, and the journals of the first release lack them."""

    column: str
    bc: str | None
    sql: str | None
    field: str = dataclasses.field(default="", compare=False)
    """BC's name for the field."""
    type: str = dataclasses.field(default="", compare=False)
    bc_name: str | None = dataclasses.field(default=None, compare=False)
    sql_name: str | None = dataclasses.field(default=None, compare=False)
    """These two are the names of an option's values."""

    @property
    def label(self) -> str:
        return self.field or self.column

    def texts(self, number: NumberText = number_text) -> tuple[str | None, str | None]:
        """The values in BC and in SQL, as BC would show them."""
        return value_text(self.bc, self.type, self.bc_name, number), value_text(
            self.sql, self.type, self.sql_name, number
        )


@dataclass(frozen=True)
class Difference:
    kind: DifferenceKind
    key: tuple[str, ...]
    cells: tuple[Cell, ...] = ()
    key_names: tuple[str, ...] = field(default=(), compare=False)
    """The key with its options by name."""
    particulars: Particulars = field(default=Particulars(), compare=False)

    @property
    def label(self) -> str:
        return ", ".join(self.key_names or self.key)


class TotalLine(NamedTuple):
    label: str
    bc: Decimal
    sql: Decimal
    difference: Decimal
    """SQL less BC."""


@dataclass(frozen=True)
class Total:
    """The sums of a decimal column's positive and of its negative values. A ledger's net is zero even with gaps."""

    column: str
    bc: tuple[str, str]
    sql: tuple[str, str]
    field: str = dataclasses.field(default="", compare=False)

    @property
    def lines(self) -> list[TotalLine]:
        """The sum of each sign that the column has, and their net if it has both."""
        name = self.field or self.column
        sums = [(Decimal(bc), Decimal(sql)) for bc, sql in zip(self.bc, self.sql, strict=True)]
        with localcontext(prec=MAX_PREC):
            lines = {name: next(filter(any, sums))} if self.is_used else {}
            if all(map(any, sums)):
                net = sums[0][0] + sums[1][0], sums[0][1] + sums[1][1]
                lines = {f"{name}, positive": sums[0], f"{name}, negative": sums[1], f"{name}, net": net}
            return [TotalLine(label, bc, sql, sql - bc) for label, (bc, sql) in lines.items()]

    @property
    def is_used(self) -> bool:
        return {*self.bc, *self.sql} != {"0"}


@dataclass(frozen=True)
class DifferenceCounts:
    """How many rows differ in each way."""

    missing: int = 0
    extra: int = 0
    different: int = 0

    def __bool__(self) -> bool:
        return bool(self.missing or self.extra or self.different)

    def __add__(self, other: "DifferenceCounts") -> "DifferenceCounts":
        return DifferenceCounts(*map(add, astuple(self), astuple(other)))

    def __sub__(self, other: "DifferenceCounts") -> "DifferenceCounts":
        """No count goes below zero."""
        return DifferenceCounts(*(max(0, left) for left in map(sub, astuple(self), astuple(other))))

    def __str__(self) -> str:
        return f"{self.missing:,} missing, {self.extra:,} extra, {self.different:,} different"


@dataclass
class Verdict:
    quick: bool = False
    as_of: str = ""
    """BC's time at the last sync. Empty if the table has no bookmark."""
    bc_rows: int = 0
    sql_rows: int = 0
    missing: int = 0
    extra: int = 0
    different: int = 0
    pending: int = 0
    """Rows that have changed in BC since the last sync."""
    undated: int = 0
    """Of the pending rows, those that BC cannot date: FlowFields, and deletions that the Change Log does not show."""
    repaired: bool = False
    note: str = ""
    """Why the table could not be compared row by row."""
    differences: list[Difference] = field(default_factory=list)
    totals: list[Total] = field(default_factory=list)
    """A table that was compared in portions has no totals, because its rows were never read at one time."""
    began: str = ""
    """The server's time, in UTC, when the comparison of the first rows began. That may have been in an earlier run."""
    unfinished: bool = False
    """Only some of the rows have been compared so far, and the schedule's next run goes on with the rest."""
    coverage: Coverage | None = None
    """The journals of the first release do not record it."""
    unfiltered_rows: int | None = None
    """How many rows BC's table has without the filter, if BC could count them."""
    filling: tuple[str, ...] = ()
    """The columns that are still being filled. They are compared only in rows that the fill is known to have read."""

    @property
    def findings(self) -> DifferenceCounts:
        return DifferenceCounts(self.missing, self.extra, self.different)

    @findings.setter
    def findings(self, found: DifferenceCounts) -> None:
        self.missing, self.extra, self.different = found.missing, found.extra, found.different

    @property
    def is_equal(self) -> bool:
        """Whether the rows that were compared are equal. If it is `unfinished`, those are not all the rows."""
        return not (self.findings or self.note)

    @property
    def needs_repair(self) -> bool:
        return not self.is_equal or bool(self.undated)

    @property
    def in_key_order(self) -> list[Difference]:
        return sorted(self.differences, key=lambda difference: key_order(difference.key))

    @property
    def total_lines(self) -> list[TotalLine]:
        """The columns whose sums differ come first."""
        return [line for total in sorted(self.totals, key=lambda total: total.bc == total.sql) for line in total.lines]

    def add(self, difference: Difference) -> None:
        setattr(self, difference.kind, getattr(self, difference.kind) + 1)
        if len(self.differences) < LISTED_DIFFERENCES:
            self.differences.append(difference)

    def add_pending(self, *, is_undated: bool) -> None:
        self.pending += 1
        if is_undated:
            self.undated += 1

    def __str__(self) -> str:
        if self.unfinished and self.is_equal and not self.bc_rows:
            return "not compared; left for the next run"
        parts = ["equal" if self.is_equal else self.note or str(self.findings)]
        if self.unfinished:
            parts[0] += " so far"
        if self.pending:
            undated = f", {self.undated:,} of them undated" if self.undated else ""
            parts.append(f"{self.pending:,} pending{undated}")
        if self.filling:
            parts.append(f"still being filled and not fully compared: {', '.join(self.filling)}")
        if self.repaired:
            parts.append("repaired")
        if self.unfinished:
            parts.append(f"the next run goes on after {self.bc_rows:,} rows")
        return "; ".join(parts)


def cells_of(layout: Layout, bc_row: Row, sql_row: Row, positions: Iterable[int]) -> Iterator[Cell]:
    for at in positions:
        described = layout.columns[at].field if at < len(layout.columns) else _CLOSING_FLAG
        bc, sql = bc_row[at], sql_row[at]
        column = layout.columns[at].name if at < len(layout.columns) else CLOSING_COLUMN
        names = option_name(described, bc), option_name(described, sql)
        yield Cell(column, display_text(bc), display_text(sql), described.name, str(described.type), *names)


def difference(layout: Layout, bc_row: Row | None, sql_row: Row | None) -> Difference:
    """The difference between BC's row and the copy's, of which one may be absent."""
    row = bc_row or sql_row or ()
    key = tuple(display_text(part) or "" for part in layout.key_of(row))
    described = key_names(layout, layout.key_of(row)), particulars_of(layout, row)
    if not (bc_row and sql_row):
        return Difference("missing" if bc_row else "extra", key, (), *described)
    positions = (at for at, (bc, sql) in enumerate(zip(bc_row, sql_row, strict=True)) if bc != sql)
    return Difference("different", key, tuple(cells_of(layout, bc_row, sql_row, positions)), *described)
