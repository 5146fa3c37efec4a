"""Comparing a figure of BC's with the copy's, and finding the entries behind it if they differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from bcdesk.model.errors import BcdeskError
from bcdesk.model.remedies import Remedy
from bcdesk.model.sums import Amounts, ValueRange
from bcdesk.reporting.reconcile.bc_ledger import TOO_MANY
from bcdesk.reporting.reconcile.findings import Findings, unstable_error
from bcdesk.reporting.reconcile.ledger import Ledger, Mismatch
from bcdesk.reporting.reconcile.records import ENTRY_NO, LAST_ENTRY_NO, Ranges, Record, added, less
from bcdesk.reporting.reconcile.scope import Scope


@dataclass(frozen=True)
class Cell:
    """The entries that make up one figure, such as an account's in a month."""

    subject: str
    name: str
    period: str
    parts: Sequence[Ranges]
    """An entry belongs to the cell if it lies within all the ranges of any part."""
    in_bc: Amounts | None
    """This is None if BC has no card to calculate it for."""
    shown: Amounts
    new_entries: Sequence[Record] = ()


@dataclass(frozen=True)
class CellTotals:
    in_bc: Amounts
    shown: Amounts
    pending: Amounts


@dataclass
class Comparison:
    """Both sides' entries of a cell. Where a range of many entries has equal sums, only those sums are kept."""

    ledger: Ledger
    in_bc: dict[int, Record] = field(default_factory=dict)
    in_copy: dict[int, Record] = field(default_factory=dict)
    equal: list[Amounts] = field(default_factory=list)

    def total(self, amounts: Iterator[Amounts]) -> Amounts:
        return added([*self.equal, *amounts], len(self.ledger.kind.amounts))

    @property
    def exact_bc_total(self) -> Amounts:
        return self.total(record.exact_amounts for record in self.in_bc.values())

    def mismatches(self) -> list[Mismatch]:
        numbers = [no for no in self.in_bc | self.in_copy if self.in_bc.get(no) != self.in_copy.get(no)]
        return self.ledger.mismatches(numbers, self.in_bc.values(), self.in_copy.values())


def compare_entries(scope: Scope, ledger: Ledger, parts: Sequence[Ranges], bc_total: Amounts | None) -> Comparison:
    """Looks among the copy's entry numbers first, and beyond them only until BC's total is accounted for."""
    comparison, limits = Comparison(ledger), scope.limits

    def compare(ranges: Ranges, first: int, last: int, entries: int) -> None:
        if entries <= limits.list_rows:
            numbered = [*ranges, ValueRange(ENTRY_NO, first, last)]
            comparison.in_copy |= {record.no: record for record in ledger.copy.records(numbered)}
            comparison.in_bc |= {record.no: record for record in ledger.bc.records(numbered)}
            return
        starts = sorted({first + (last + 1 - first) * piece // limits.pieces for piece in range(limits.pieces + 1)})
        ends = [(start, following - 1) for start, following in pairwise(starts)]
        pieces = [[*ranges, ValueRange(ENTRY_NO, *pair)] for pair in ends]
        for pair, piece, total in zip(ends, pieces, ledger.bc.sums(pieces), strict=True):
            extent = ledger.copy.extent(piece)
            if extent.totals == total:
                comparison.equal.append(total)
            else:
                compare(ranges, *pair, extent.entries)

    extents = [(ranges, ledger.copy.extent(ranges)) for ranges in parts]
    for ranges, extent in extents:
        if extent.entries:
            compare(ranges, extent.first, extent.last, extent.entries)
    above = [(ranges, extent.last + 1, LAST_ENTRY_NO) for ranges, extent in extents]
    below = [(ranges, 0, extent.first - 1 if extent.entries else 0) for ranges, extent in extents]
    for ranges, first, last in (*above, *below):
        if first <= last <= LAST_ENTRY_NO and comparison.exact_bc_total != bc_total:
            compare(ranges, first, last, 0)
    return comparison


class CellChecker:
    """Checks the cells of one ledger. It drills into a limited number of them, since each takes BC a search."""

    def __init__(self, scope: Scope, ledger: Ledger, findings: Findings) -> None:
        self._scope, self._ledger, self._findings = scope, ledger, findings
        self._width = len(ledger.kind.amounts)
        self._drilled = 0

    def check(self, cell: Cell) -> CellTotals:
        pending = added((record.amounts for record in cell.new_entries), self._width)
        totals = CellTotals(cell.in_bc or added((), self._width), cell.shown, pending)
        self._findings.add_pending(cell.new_entries)
        if less(totals.in_bc, pending) != cell.shown:
            with self._findings.noting_failure():
                totals = self._drill(cell)
        return totals

    def _drill(self, cell: Cell) -> CellTotals:
        ledger, most = self._ledger, self._scope.limits.reconcile_figures
        self._drilled += 1
        if self._drilled > most:
            what = f"More than {most:,} figures differ, and the entries behind the others were not examined."
            raise BcdeskError(TOO_MANY, what, Remedy.SYNC_REPAIR_AND_RECONCILE)
        comparison = compare_entries(self._scope, ledger, cell.parts, cell.in_bc)
        in_bc, in_copy = comparison.in_bc, comparison.in_copy
        # BC's figure is older than its entries. Only an entry that was written meanwhile excuses a difference.
        is_explained = cell.in_bc in (None, comparison.exact_bc_total) or any(map(ledger.is_recent, in_bc.values()))
        mismatches = comparison.mismatches()
        late = [mismatch.record.no for mismatch in mismatches if mismatch.is_pending]
        if not (is_explained or late or ledger.was_written):
            raise unstable_error(f"{cell.subject} {cell.period}".strip())
        bc_total, copy_total = (comparison.total(item.amounts for item in side.values()) for side in (in_bc, in_copy))
        pending = less(
            *(added((side[no].amounts for no in late if no in side), self._width) for side in (in_bc, in_copy))
        )
        place = (cell.subject, cell.name, cell.period)
        self._findings.add_mismatches(ledger, mismatches, *place, copy_total[0] + pending[0] - bc_total[0])
        # A run that has written since the view was read leaves the entries as the better figure.
        if cell.shown == copy_total or ledger.was_written:
            return CellTotals(bc_total, copy_total, pending)
        self._findings.add_difference("view", *place, cell.shown[0] - copy_total[0])
        return CellTotals(bc_total, cell.shown, pending)
