"""Checking that BC's G/L entries add up to zero on each date, which is what posting guarantees."""

import calendar
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal
from functools import cache

from bcdesk.model.errors import BcdeskError, unwrap
from bcdesk.model.reconciliation import Figure
from bcdesk.model.remedies import Remedy
from bcdesk.model.sums import ClosingDate, SumRequest, equal_to
from bcdesk.reporting.reconcile.bc_ledger import TOO_MANY
from bcdesk.reporting.reconcile.compression import compressed_periods, is_compressed
from bcdesk.reporting.reconcile.drill import compare_entries
from bcdesk.reporting.reconcile.findings import Findings, unstable_error
from bcdesk.reporting.reconcile.months import BcMonths
from bcdesk.reporting.reconcile.records import GL, ZERO, Day, Record, day_text, month_of, rounded
from bcdesk.reporting.reconcile.scope import Scope


def check_balance(scope: Scope, months: BcMonths, findings: Findings) -> None:
    """The copy and the accounts' figures only suggest where to look. BC's sum for the date decides."""
    suspects: dict[date, list[Day]] = defaultdict(list)
    for day in (day for day, totals in months.copy_days.items() if totals[0]):
        suspects[month_of(day)].append(day)
    for period, accounts in months.totals.items():
        if sum(totals[0] for totals in accounts.values()):
            suspects[period.month] = _days_of(period.month)
    examined, compressed = 0, cache(lambda: _compressed_without_loss(scope))
    for month in sorted({period.month for period in months.totals} | suspects.keys()):
        total = pending = ZERO
        for day, in_bc in _bc_totals(scope, suspects[month]):
            total += in_bc
            if in_bc or months.copy_days.get(day, (ZERO,))[0]:
                examined += 1
                with findings.noting_failure():
                    _require_within_limit(scope, examined)
                    if in_bc:
                        pending += _explain_books(scope, day, in_bc, findings, compressed)
                    else:
                        _explain_copy(scope, day, findings)
        findings.figures.append(Figure(GL.name, "", f"{month:%Y-%m}", "Amount", ZERO, total, ZERO - pending))


def _bc_totals(scope: Scope, days: Sequence[Day]) -> list[tuple[Day, Decimal]]:
    """Only Amount is asked for, since BC's index by date sums no other field."""
    requests = [SumRequest(GL.table, GL.amounts[:1], [equal_to(GL.date, day)]) for day in days]
    sums = scope.source.sums(scope.company, requests)[0] if days else []
    return [(day, unwrap(amounts)[0]) for day, amounts in zip(days, sums, strict=True)]


def _explain_copy(scope: Scope, day: Day, findings: Findings) -> None:
    ledger, parts = scope.ledger(GL), [[equal_to(GL.date, day)]]
    comparison = compare_entries(scope, ledger, parts, ledger.bc.sums(parts)[0])
    findings.add_new_mismatches(ledger, comparison.mismatches(), day_text(day))


def _explain_books(
    scope: Scope, day: Day, bc_total: Decimal, findings: Findings, compressed: Callable[[], set[date]]
) -> Decimal:
    """Returns the part of the date's total that was posted since the last sync."""
    ledger = scope.ledger(GL)
    records = ledger.bc.records([equal_to(GL.date, day)])
    late = ledger.pending_among(records)
    if not late and rounded(sum(record.exact_amounts[0] for record in records)) != rounded(bc_total):
        raise unstable_error(day_text(day))
    settled = [record for record in records if record.no not in late]
    if not (_total(settled) and _total(records)):
        findings.add_pending(record for record in records if record.no in late)
        return bc_total
    by_transaction: dict[int, list[Record]] = defaultdict(list)
    for record in settled:
        by_transaction[record.transaction].append(record)
    entries = [
        record.as_entry(f"Its transaction adds up to {_total(posted):,.2f}")
        for posted in by_transaction.values()
        if _total(posted)
        for record in posted
    ]
    cause = "date_compression" if is_compressed(day, compressed()) else "unbalanced"
    findings.add_difference(cause, GL.name, "", day_text(day), _total(settled), entries)
    return bc_total - _total(settled)


def _compressed_without_loss(scope: Scope) -> set[date]:
    """Compression moves amounts between dates. It does not explain a G/L that is out of balance as a whole."""
    starts = compressed_periods(scope, GL)
    return set() if starts and scope.ledger(GL).bc.sums([[]])[0][0] else starts


def _total(records: Sequence[Record]) -> Decimal:
    return sum((record.amount for record in records), ZERO)


def _days_of(month: date) -> list[Day]:
    days = [month.replace(day=day + 1) for day in range(calendar.monthrange(month.year, month.month)[1])]
    return [item for day in days for item in (day, ClosingDate(day))]


def _require_within_limit(scope: Scope, examined: int) -> None:
    if examined > (most := scope.limits.reconcile_figures):
        what = f"More than {most:,} dates do not balance in BC or in the copy, and the others were not examined."
        raise BcdeskError(TOO_MANY, what, Remedy.REPAIR_AND_RECONCILE)
