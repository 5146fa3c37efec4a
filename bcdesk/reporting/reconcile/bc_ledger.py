"""One company's table as Business Central has it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from bcdesk.bc.connector.client import raw_pages
from bcdesk.bc.connector.sums import ranges_json
from bcdesk.bc.source import BusinessCentral
from bcdesk.model.errors import BcdeskError, unwrap
from bcdesk.model.remedies import Remedy
from bcdesk.model.sums import Amounts, SumRequest
from bcdesk.model.tables import ROW_VERSION, Company, Table
from bcdesk.reporting.reconcile.records import LedgerKind, Ranges, Record, as_day, as_decimal

TOO_MANY = "reconcile.limit"
_VALUES_PER_FILTER = 200


def read_rows(
    source: BusinessCentral, company: Company, table: int, fields: Sequence[int], ranges: Ranges = (), **more: Any
) -> Iterator[list[Any]]:
    request = {"table": table, "fields": fields, "ranges": ranges_json(ranges), "maxRows": source.page_rows, **more}
    return (row for page in raw_pages(source, company, request) for row in page)


class BcLedger:
    def __init__(self, source: BusinessCentral, company: Company, kind: LedgerKind, table: Table) -> None:
        self.kind, self.table = kind, table
        self._source, self._company = source, company
        described = table.by_number
        self.fields = [no for no in kind.fields if no in described and not described[no].why_unavailable]
        self._most_entries = source.http.control.limits.reconcile_entries
        self.entries_read = 0

    def sums(self, parts: Sequence[Ranges]) -> list[Amounts]:
        requests = [SumRequest(self.kind.table, self.kind.amounts, ranges) for ranges in parts]
        return list(map(unwrap, self._source.sums(self._company, requests)[0]))

    def first_records(self, ranges: Ranges, most: int) -> list[Record]:
        return list(islice(self._read(ranges), most))

    def records(self, ranges: Ranges) -> list[Record]:
        return self._within_limit(self._read(ranges))

    def records_with(self, field: int, numbers: Collection[int]) -> list[Record]:
        ordered, records = sorted(numbers), []
        for start in range(0, len(ordered), _VALUES_PER_FILTER):
            expression = "|".join(map(str, ordered[start : start + _VALUES_PER_FILTER]))
            records += self._within_limit(self._read((), filters=[{"field": field, "expression": expression}]))
        return records

    def _within_limit(self, records: Iterator[Record]) -> list[Record]:
        """The limit is on all that one check reads of this ledger."""
        found = []
        if self.entries_read <= self._most_entries:
            found = list(islice(records, self._most_entries - self.entries_read + 1))
        self.entries_read += len(found)
        if self.entries_read > self._most_entries:
            raise BcdeskError(
                TOO_MANY,
                f"Explaining the figures that differ takes more than {self._most_entries:,} rows of {self.kind.name}.",
                Remedy.SYNC_REPAIR_AND_RECONCILE,
            )
        return found

    def _read(self, ranges: Ranges, **more: Any) -> Iterator[Record]:
        kind, fields = self.kind, [ROW_VERSION, *self.fields]
        for version, *row in read_rows(self._source, self._company, kind.table, fields, ranges, **more):
            values = dict(zip(self.fields, row, strict=True))
            day = values[kind.date] or ""
            values[kind.date] = as_day(day.removeprefix("C"), day.startswith("C"))
            yield Record(kind, values | {no: as_decimal(values[no]) for no in kind.amounts}, int(version))
