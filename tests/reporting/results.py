"""A reconcile's result with one of everything, for the tests of what shows it."""

from datetime import UTC, datetime
from decimal import Decimal

from bcdesk.model.errors import Problem
from bcdesk.model.reconciliation import (
    Acceptance,
    Check,
    CompanyReconciliation,
    Difference,
    Entry,
    Figure,
    Reconciliation,
)

CHECKED, SYNCED = datetime(2025, 3, 4, 9, 30, tzinfo=UTC), datetime(2025, 3, 4, 9, 15, tzinfo=UTC)


def figure(subject, name, period, measure, *amounts):
    return Figure(subject, name, period, measure, *map(Decimal, amounts))


def entry(number, account, amount, note):
    return Entry("G/L Entry", number, "2024-12-05", f"G{number:05}", account, Decimal(amount), note)


def sample_result(name="Sales", note="Opening balance from the old system"):
    months = [figure("06110", name, f"2023-{n:02}", "Net change", "1000.10", "1000.10") for n in range(1, 13)]
    months.append(figure("06110", name, "2024-12", "Net change", "-1234567.80", "-1234108.16", "-50"))
    missing = Difference(
        *("a1b2c3d4", "copy", "missing", "06110", name, "2024-12", Decimal("409.64")),
        *("The copy lacks an entry that BC has.", "Run `bcdesk verify --repair`."),
        entries=(entry(12345, "06110", "-409.64", "Missing from the copy"),),
        entries_left_out=2,
    )
    direct = Difference(
        *("e5f6a7b8", "books", "direct_posting", "2310", "Customers Domestic", "", Decimal(2500)),
        *("An entry was posted directly to the account.", "Reverse it, or accept the difference."),
        entries=(entry(77, "2310", "2500", "No customer entry"),),
        acceptance=Acceptance(note, "anna", CHECKED),
    )
    receivables = figure("2310", "Customers Domestic", "", "Balance", "80000", "82500")
    checks = (
        Check("accounts", tuple(months), (missing,), pending=(entry(12400, "06110", "-50", ""),)),
        Check("receivables", (receivables,), (direct,)),
        Check("bank", unchecked=Problem("denied", "BC does not let table 271 be read.", "Run `bcdesk secret set`.")),
    )
    large = figure("10000", "Adatum", "", "Balance", "123456789012345.67", "123456789012345.67")
    companies = (
        CompanyReconciliation("CRONUS Japan", "j", "JPY", CHECKED, None, "run-1", (Check("customers", (large,)),)),
        CompanyReconciliation("CRONUS UK", "u", "GBP", CHECKED, SYNCED, "run-1", checks),
    )
    return Reconciliation("Smith & Sons", "Production", "BCData on SQL01", companies)
