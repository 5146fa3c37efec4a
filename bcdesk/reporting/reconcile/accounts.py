"""Setting BC's figures for each account and month beside rpt_trial_balance."""

from collections import defaultdict

from bcdesk.model.reconciliation import Figure
from bcdesk.model.sums import Amounts, ValueRange, equal_to
from bcdesk.reporting.catalog import TRIAL_BALANCE
from bcdesk.reporting.reconcile.cards import ACCOUNT_CARDS, check_cards
from bcdesk.reporting.reconcile.drill import Cell, CellChecker
from bcdesk.reporting.reconcile.findings import Findings
from bcdesk.reporting.reconcile.months import BcMonths, Period
from bcdesk.reporting.reconcile.records import GL, ZERO, Record, added, as_day, month_of, rounded
from bcdesk.reporting.reconcile.scope import Scope

_MEASURES = {
    False: {"net_change": "Net change", "debit": "Debit", "credit": "Credit"},
    True: {"closing_entries": "Closing entries", "closing_debit": "Closing debit", "closing_credit": "Closing credit"},
}
_NOTHING = (ZERO,) * 3
_Key = tuple[str, Period]


def check_accounts(scope: Scope, months: BcMonths, findings: Findings) -> None:
    ledger, shown = scope.ledger(GL), _trial_balance(scope)
    in_bc = {(account, period): value for period, totals in months.totals.items() for account, value in totals.items()}
    new: dict[_Key, list[Record]] = defaultdict(list)
    for record in filter(ledger.is_recent, months.beyond_copy):
        new[record.subject, Period.of(record.day)].append(record)
    checker = CellChecker(scope, ledger, findings)
    for key in sorted({*in_bc, *shown, *new}):
        account, period = key
        name, month = months.names.get(account), f"{period.month:%Y-%m}"
        parts = [[equal_to(GL.subject, account), ValueRange(GL.date, *dates)] for dates in months.date_ranges(period)]
        expected = None if name is None else in_bc.get(key, _NOTHING)
        totals = checker.check(Cell(account, name or "", month, parts, expected, shown.get(key, _NOTHING), new[key]))
        values = zip(_MEASURES[period.is_closing].values(), totals.in_bc, totals.shown, totals.pending, strict=True)
        findings.figures += (Figure(account, name or "", month, *row) for row in values)
    check_cards(scope, ACCOUNT_CARDS, findings)


def _trial_balance(scope: Scope) -> dict[_Key, Amounts]:
    shown: dict[_Key, Amounts] = {}
    columns = ["account_no", "month", *_MEASURES[False], *_MEASURES[True]]
    for account, month, *amounts in scope.view_rows(TRIAL_BALANCE, columns):
        for is_closing, values in ((False, amounts[:3]), (True, amounts[3:])):
            if any(values):
                key = (account or "", Period(month_of(as_day(month)), is_closing))
                # A row that the view has twice counts twice, as it would in a report.
                shown[key] = added([shown.get(key, _NOTHING), tuple(map(rounded, values))], 3)
    return shown
