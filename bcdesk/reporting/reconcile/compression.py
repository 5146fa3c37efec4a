"""Recognising date compression, which deletes a period's entries and posts their sum at the period's start."""

from collections.abc import Collection
from datetime import date

from bcdesk.model.errors import BcdeskError, result_or_error
from bcdesk.model.sums import equal_to
from bcdesk.reporting.reconcile import records
from bcdesk.reporting.reconcile.records import Day, LedgerKind, Ranges, as_day, calendar_day
from bcdesk.reporting.reconcile.scope import Scope

_SOURCE_CODE_SETUP, _SOURCE_CODE = 242, 28
_SETUP_FIELDS = {records.GL: 24, records.CUSTOMER_ENTRIES: 26, records.VENDOR_ENTRIES: 27, records.BANK: 35}
_LONGEST_PERIOD_DAYS = 366


def compressed_periods(scope: Scope, kind: LedgerKind, ranges: Ranges = ()) -> set[date]:
    """The starts of the periods that BC has compressed. If BC does not tell, a difference keeps its plainer cause."""

    def read() -> set[date]:
        codes = [code for (code,) in scope.rows(_SOURCE_CODE_SETUP, [_SETUP_FIELDS[kind]]) if code]
        rows = (
            row
            for code in codes
            for row in scope.rows(kind.table, [kind.date], [*ranges, equal_to(_SOURCE_CODE, code)])
        )
        return {calendar_day(as_day((day or "").removeprefix("C"))) for (day,) in rows}

    starts = result_or_error(read)
    return set() if isinstance(starts, BcdeskError) else starts


def is_compressed(day: Day, starts: Collection[date]) -> bool:
    """BC keeps no period's length on its entries, so the longest is assumed."""
    return any(0 <= (calendar_day(day) - start).days < _LONGEST_PERIOD_DAYS for start in starts)
