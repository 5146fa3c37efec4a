"""The result of a reconcile, which the terminal, the window, the HTML page and the workbook all show.

The names of the fields are keys in the stored result, and in the JSON of `bcdesk reconcile`. Every amount is in its
company's local currency.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

import msgspec

from bcdesk.model.errors import Problem

Blame = Literal["copy", "books"]
Outcome = Literal["differs", "unchecked", "accepted", "ties"]
CheckKind = Literal["accounts", "customers", "vendors", "balance", "receivables", "payables", "bank", "inventory"]

OUTCOME_WORDS: dict[Outcome, str] = {
    "differs": "Does not tie",
    "unchecked": "Not checked",
    "accepted": "Ties, with accepted differences",
    "ties": "Ties",
}
"""The worst outcome comes first."""
BLAME_WORDS: dict[Blame, str] = {"copy": "The copy", "books": "BC's books"}


class CheckWords(NamedTuple):
    title: str
    subject: str
    """The heading of a figure's `subject`."""
    expected: str
    found: str
    """These two are the headings of a figure's two values."""


CHECK_WORDS: dict[CheckKind, CheckWords] = {
    "accounts": CheckWords("G/L accounts by month", "Account", "Business Central", "Views"),
    "customers": CheckWords("Customer balances", "Customer", "Business Central", "Views"),
    "vendors": CheckWords("Vendor balances", "Vendor", "Business Central", "Views"),
    "balance": CheckWords("The G/L balances", "Ledger", "Should be", "Sum of entries"),
    "receivables": CheckWords("Receivables tie to the G/L", "Account", "Subledger", "G/L"),
    "payables": CheckWords("Payables tie to the G/L", "Account", "Subledger", "G/L"),
    "bank": CheckWords("Bank accounts tie to the G/L", "Account", "Subledger", "G/L"),
    "inventory": CheckWords("Inventory ties to the G/L", "Account", "Subledger", "G/L"),
}


class Figure(msgspec.Struct, frozen=True):
    """Two values that should be equal. `CHECK_WORDS` says what each is in its check."""

    subject: str
    """The number of an account, a customer or a vendor."""
    name: str
    period: str
    """A month such as 2024-12, a day, or an empty text for all dates."""
    measure: str
    """Such as "Net change", "Debit", "Credit", "Closing entries" or "Balance"."""
    expected: Decimal
    found: Decimal
    pending: Decimal = Decimal(0)
    """How much of `expected` less `found` was posted since the last sync."""

    @property
    def difference(self) -> Decimal:
        return self.found - (self.expected - self.pending)


class Entry(msgspec.Struct, frozen=True):
    """A ledger entry that lies behind a difference, or that the copy does not have yet."""

    table: str
    """BC's name for its table."""
    entry_no: int
    posting_date: str
    """A closing date has a C before it."""
    document_no: str
    subject: str
    amount: Decimal
    note: str = ""
    """What is the matter with it, such as "Missing from the copy"."""
    transaction_no: int = 0


class Acceptance(msgspec.Struct, frozen=True):
    note: str
    by: str
    at: datetime


class Difference(msgspec.Struct, frozen=True):
    id: str
    """Names the difference with its amount and its entries, so a difference that changes gets another id."""
    blame: Blame
    cause: str
    """A code for programs, such as `direct_posting`."""
    subject: str
    name: str
    period: str
    amount: Decimal
    """By how much the found value is above the expected one. It is zero if the wrong entries cancel out."""
    explanation: str
    step: str
    entries: tuple[Entry, ...] = ()
    entries_left_out: int = 0
    acceptance: Acceptance | None = None

    @property
    def can_be_accepted(self) -> bool:
        return self.blame == "books"


class Check(msgspec.Struct, frozen=True):
    kind: CheckKind
    figures: tuple[Figure, ...] = ()
    differences: tuple[Difference, ...] = ()
    pending: tuple[Entry, ...] = ()
    """Entries that were posted since the last sync. They raise no concern."""
    pending_left_out: int = 0
    unchecked: Problem | None = None
    """Why the check, or a part of it, could not be made. Such a check has not passed."""
    notes: tuple[str, ...] = ()
    """What a reader should know, and raises no concern."""

    @property
    def words(self) -> CheckWords:
        return CHECK_WORDS[self.kind]

    @property
    def outcome(self) -> Outcome:
        if any(not difference.acceptance for difference in self.differences):
            return "differs"
        if self.unchecked:
            return "unchecked"
        return "accepted" if self.differences else "ties"


class CompanyReconciliation(msgspec.Struct, frozen=True):
    company: str
    """The company's present name in BC."""
    company_id: str
    currency: str
    checked_at: datetime
    copy_as_of: datetime | None
    """The time of the last sync, for the ledger that was synced longest ago."""
    run: str
    checks: tuple[Check, ...]

    @property
    def outcome(self) -> Outcome:
        return _worst(check.outcome for check in self.checks)

    @property
    def differences(self) -> Iterator[tuple[Check, Difference]]:
        return ((check, difference) for check in self.checks for difference in check.differences)


class Reconciliation(msgspec.Struct, frozen=True):
    project: str
    source: str
    """The BC environment."""
    destination: str
    """The database."""
    companies: tuple[CompanyReconciliation, ...]

    @property
    def outcome(self) -> Outcome:
        return _worst(company.outcome for company in self.companies)


def _worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=list(OUTCOME_WORDS).index, default="unchecked")
