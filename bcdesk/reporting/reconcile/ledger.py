"""One company's table on both sides, and the line between what the copy must have and what it cannot have yet."""

from collections.abc import Collection
from dataclasses import dataclass

from bcdesk.destinations.writing.table_rows import SqlTableRows
from bcdesk.model.destination import Bookmark
from bcdesk.model.reconciliation import Entry
from bcdesk.model.sums import ValueRange
from bcdesk.reporting.reconcile.bc_ledger import BcLedger
from bcdesk.reporting.reconcile.copy_ledger import CopyLedger
from bcdesk.reporting.reconcile.records import ENTRY_NO, LAST_ENTRY_NO, Record, day_text


@dataclass(frozen=True)
class Mismatch:
    """An entry that is not the same on both sides. At least one of them has it."""

    bc: Record | None
    copy: Record | None
    is_pending: bool

    @property
    def record(self) -> Record:
        return next(record for record in (self.bc, self.copy) if record)


class Ledger:
    def __init__(self, bc: BcLedger, rows: SqlTableRows, bookmark: Bookmark) -> None:
        """The bookmark is read before any row. Whatever a sync does meanwhile, every row below it is in the copy."""
        self.kind, self.bc, self.copy = bc.kind, bc, CopyLedger(rows, bc.kind, bc.fields)
        self.bookmark = bookmark
        self._rows, self._limits = rows, rows.session.control.limits

    @property
    def was_written(self) -> bool:
        """Whether a run has changed the copy's rows since the reconcile first looked at them."""
        now = self._rows.bookmark()
        return now is None or (now.checksum, now.rows) != (self.bookmark.checksum, self.bookmark.rows)

    def is_recent(self, record: Record) -> bool:
        return record.version >= self.bookmark.version

    def beyond_copy(self) -> list[Record]:
        """BC's first entries above the copy's last number, and below its first. BC finds them by its primary key."""
        most = self._limits.reconcile_entries
        first, last = self.copy.ends() or (0, -1)
        parts = [ValueRange(ENTRY_NO, last + 1, LAST_ENTRY_NO)] if last < LAST_ENTRY_NO else []
        parts += [ValueRange(ENTRY_NO, 0, first - 1)] if first > 1 else []
        return [record for part in parts for record in self.bc.first_records([part], most)]

    def new_entries(self) -> list[Record]:
        """Most of what was posted since the last sync. The rest is found where a figure differs."""
        return list(filter(self.is_recent, self.beyond_copy()))

    def pending_among(self, records: Collection[Record]) -> set[int]:
        """The numbers of those of BC's entries that the copy has not got, as they are now, since the last sync."""
        recent = {record.no: record for record in records if self.is_recent(record)}
        return recent.keys() - {old.no for old in self.copy.records_numbered(recent) if old == recent[old.no]}

    def mismatches(
        self, numbers: Collection[int], in_bc: Collection[Record] = (), in_copy: Collection[Record] = ()
    ) -> list[Mismatch]:
        """Compares the entries with these numbers. Those that are not given are looked up, wherever they now lie."""
        copied, posted = {record.no: record for record in in_copy}, {record.no: record for record in in_bc}
        copied |= {record.no: record for record in self.copy.records_numbered(set(numbers) - copied.keys())}
        posted |= {record.no: record for record in self.bc.records_with(ENTRY_NO, set(numbers) - posted.keys())}
        pairs = ((posted.get(no), copied.get(no)) for no in sorted(numbers))
        return [Mismatch(bc, copy, bool(bc and self.is_recent(bc))) for bc, copy in pairs if bc != copy]

    def describe(self, mismatch: Mismatch) -> Entry:
        bc, copy = mismatch.bc, mismatch.copy
        if mismatch.is_pending:
            note = "Changed since the last sync" if copy else "Posted since the last sync"
        elif bc and copy:
            note = "; ".join(self._difference(no, bc, copy) for no in bc.values if bc.values[no] != copy.values[no])
        else:
            note = "Missing from the copy" if bc else "In the copy, but not in BC"
        return mismatch.record.as_entry(note)

    def _difference(self, no: int, bc: Record, copy: Record) -> str:
        texts = [day_text(side.day) if no == self.kind.date else str(side.values[no]) for side in (bc, copy)]
        return (
            f"{self.bc.table.by_number[no].name} is {texts[0] or 'blank'} in BC and {texts[1] or 'blank'} in the copy"
        )
