"""Setting the balances on BC's customer and vendor cards beside rpt_customer_open and rpt_vendor_open."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

from bcdesk.model.reconciliation import Figure
from bcdesk.model.sums import equal_to
from bcdesk.reporting.catalog import CUSTOMER_OPEN, VENDOR_OPEN, View
from bcdesk.reporting.reconcile import records
from bcdesk.reporting.reconcile.cards import CUSTOMER_CARDS, VENDOR_CARDS, Cards, check_cards
from bcdesk.reporting.reconcile.dates import check_months, check_open_entries
from bcdesk.reporting.reconcile.drill import Cell, CellChecker
from bcdesk.reporting.reconcile.findings import Findings
from bcdesk.reporting.reconcile.records import EXCLUDED, ZERO, LedgerKind, Record, rounded
from bcdesk.reporting.reconcile.scope import Scope

_BALANCE_LCY = 59


@dataclass(frozen=True)
class Party:
    cards: Cards
    entries: LedgerKind
    details: LedgerKind
    view: View
    column: str
    sign: int
    """A vendor's card shows its entries with the sign reversed. The figures have the sign of the entries."""


CUSTOMERS = Party(CUSTOMER_CARDS, records.CUSTOMER_ENTRIES, records.CUSTOMER_DETAILS, CUSTOMER_OPEN, "customer_no", 1)
VENDORS = Party(VENDOR_CARDS, records.VENDOR_ENTRIES, records.VENDOR_DETAILS, VENDOR_OPEN, "vendor_no", -1)


def check_balances(scope: Scope, party: Party, findings: Findings) -> None:
    details, entries = scope.ledger(party.details), scope.ledger(party.entries)
    shown: dict[str, Decimal] = defaultdict(Decimal)
    open_entries = scope.view_rows(party.view, ["entry_no", party.column, "remaining_lcy"])
    for _, no, remaining in open_entries:
        shown[no or ""] += rounded(remaining)
    names = {str(no): str(name) for no, name in scope.rows(party.cards.table, [1, 2])}
    balances = scope.flow_fields(party.cards.table, [_BALANCE_LCY])
    in_bc = {no: (party.sign * value + 0,) for no, (value,) in balances.items()}
    new: dict[str, list[Record]] = defaultdict(list)
    for record in details.new_entries():
        if not record.values.get(EXCLUDED):
            new[record.subject].append(record)

    # A ledger entry that the copy lacks leaves the balance right, but its document and its due date wrong.
    absent = entries.mismatches(details.copy.absent_entries(entries.copy, scope.limits.reconcile_entries))
    findings.add_new_mismatches(entries, absent)
    checker = CellChecker(scope, details, findings)
    counted = [equal_to(EXCLUDED, False)] if EXCLUDED in details.bc.fields else []
    for no in sorted({*in_bc, *shown, *new}):
        name, parts = names.get(no, ""), [[equal_to(party.details.subject, no), *counted]]
        totals = checker.check(Cell(no, name, "", parts, in_bc.get(no), (shown.get(no, ZERO),), new[no]))
        findings.figures.append(Figure(no, name, "", "Balance", totals.in_bc[0], totals.shown[0], totals.pending[0]))
    if party.sign < 0:
        findings.notes.append("What is owed to a vendor is negative, as in its entries. Its card reverses the sign.")
    check_months(scope, details, findings)
    check_open_entries(scope, entries, [int(row[0] or 0) for row in open_entries], findings)
    check_cards(scope, party.cards, findings)
