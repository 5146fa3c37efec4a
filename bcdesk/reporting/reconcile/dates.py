"""Checking the dates of a subledger's entries, which decide the agings and monthly figures but no balance."""

from bcdesk.model.sums import ClosingDate, ValueRange
from bcdesk.reporting.reconcile.drill import compare_entries
from bcdesk.reporting.reconcile.findings import Findings
from bcdesk.reporting.reconcile.ledger import Ledger
from bcdesk.reporting.reconcile.records import ENTRY_NO, last_day
from bcdesk.reporting.reconcile.scope import Scope


def check_months(scope: Scope, ledger: Ledger, findings: Findings) -> None:
    """Each month is summed between the copy's first and last entry numbers in it, so BC need not search the rest.

    An entry that the copy has in the wrong month lies between that month's numbers, and BC's sum leaves it out.
    """
    months = sorted(ledger.copy.extents_by_month().items())
    dates = [ValueRange(ledger.kind.date, month, ClosingDate(last_day(month))) for month, _ in months]
    numbers = [ValueRange(ENTRY_NO, extent.first, extent.last) for _, extent in months]
    totals = ledger.bc.sums(list(zip(dates, numbers, strict=True))) if months else []
    for (month, extent), within, total in zip(months, dates, totals, strict=True):
        if total != extent.totals:
            mismatches = compare_entries(scope, ledger, [[within]], total).mismatches()
            findings.add_new_mismatches(ledger, mismatches, f"{month:%Y-%m}")


def check_open_entries(scope: Scope, entries: Ledger, numbers: list[int], findings: Findings) -> None:
    """No sum shows a wrong due date, so the ledger entries that are open are compared one by one."""
    most = scope.limits.reconcile_entries
    if len(numbers) > most:
        findings.notes.append(f"Due dates were compared for the newest {most:,} of {len(numbers):,} open entries.")
    entries.bc.entries_read = 0
    findings.add_new_mismatches(entries, entries.mismatches(sorted(numbers)[-most:]))
