"""What comparing a copy with Business Central found."""

from dataclasses import dataclass, field
from typing import Literal

from bcdesk.model.coverage import Coverage
from bcdesk.model.layout import Layout, Row
from bcdesk.model.values import shown

DifferenceKind = Literal["missing", "extra", "different"]
NOT_LOADED = "not loaded with these fields yet"
LISTED_DIFFERENCES = 1000
"""For each table and company. All of them are counted and repaired."""


@dataclass(frozen=True)
class Cell:
    column: str
    bc: str | None
    sql: str | None


@dataclass(frozen=True)
class Difference:
    kind: DifferenceKind
    key: tuple[str, ...]
    cells: tuple[Cell, ...] = ()


@dataclass(frozen=True)
class Total:
    """The sums of a decimal column's positive and of its negative values. A ledger's net is zero even with gaps."""

    column: str
    bc: tuple[str, str]
    sql: tuple[str, str]

    @property
    def is_used(self) -> bool:
        return {*self.bc, *self.sql} != {"0"}


@dataclass
class Verdict:
    quick: bool = False
    as_of: str = ""
    """BC's time at the last sync. Empty if no sync vouches for the table."""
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
    began: str = ""
    """The server's time, in UTC, when the comparison of the first rows began. That may have been in an earlier run."""
    unfinished: bool = False
    """Only some of the rows have been compared so far, and the schedule's next run goes on with the rest."""
    coverage: Coverage | None = None
    """None in a journal that does not record it."""
    unfiltered_rows: int | None = None
    """How many rows BC's table has without the filter, if BC could count them."""

    @property
    def is_equal(self) -> bool:
        return not (self.missing or self.extra or self.different or self.note)

    def add(self, difference: Difference) -> None:
        setattr(self, difference.kind, getattr(self, difference.kind) + 1)
        if len(self.differences) < LISTED_DIFFERENCES:
            self.differences.append(difference)

    def __str__(self) -> str:
        found = self.note or f"{self.missing:,} missing, {self.extra:,} extra, {self.different:,} different"
        pending = f"; {self.pending:,} pending" * bool(self.pending)
        pending += f", {self.undated:,} of them undated" * bool(self.undated)
        return ("equal" if self.is_equal else found) + pending + "; repaired" * self.repaired


def difference(layout: Layout, theirs: Row | None, ours: Row | None) -> Difference:
    """Between BC's row and the copy's, of which one may be absent."""
    key = tuple(shown(part) or "" for part in layout.key_of(theirs or ours or ()))
    if not (theirs and ours):
        return Difference("missing" if theirs else "extra", key)
    pairs = zip(layout.names, theirs, ours, strict=True)
    return Difference(
        "different", key, tuple(Cell(name, shown(bc), shown(sql)) for name, bc, sql in pairs if bc != sql)
    )
