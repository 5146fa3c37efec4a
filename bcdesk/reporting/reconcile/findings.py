"""Collecting the figures, differences and pending entries of one check."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal

from bcdesk.model.errors import BcdeskError, Cancelled, Problem
from bcdesk.model.reconciliation import Blame, Check, CheckKind, Difference, Entry, Figure
from bcdesk.model.values import decimal_text, digest
from bcdesk.reporting.reconcile.ledger import Ledger, Mismatch
from bcdesk.reporting.reconcile.records import ZERO, Record
from bcdesk.reporting.reconcile.scope import NOT_LOADED, Scope

UNSTABLE = "reconcile.unstable"
_REPAIR = "Run `bcdesk verify --repair`, and then reconcile again."
_ACCEPT = "If it is right, accept it with a note."
_CAUSES: dict[str, tuple[Blame, str, str]] = {
    "entries": ("copy", "These entries are not in the copy as they are in BC.", _REPAIR),
    "card_missing": ("copy", "The copy lacks this card, so the reports cannot name it or group it rightly.", _REPAIR),
    "card_altered": ("copy", "The copy has this account in another statement or category than BC has.", _REPAIR),
    "not_loaded": ("copy", "The views lack this company's entries.", "Load the company, and then reconcile again."),
    "view": (
        "copy",
        "The view does not show what the copied entries add up to.",
        "Run `bcdesk reports create`, which makes the views again.",
    ),
    "unbalanced": (
        "books",
        "BC's G/L entries of this date do not add up to zero. Posting cannot cause that, so an entry was probably "
        "deleted or changed.",
        "Have BC's administrator restore or correct the entries of these transactions.",
    ),
    "direct_posting": (
        "books",
        "These entries were posted directly to the account, so the subledger has none for them.",
        f"Post the amount through the subledger in BC, or reverse it. {_ACCEPT}",
    ),
    "changed_posting_group": (
        "books",
        "These entries went to another G/L account than the one that their posting group names today.",
        f"Transfer the amount between the two accounts in BC. {_ACCEPT}",
    ),
    "cost_not_posted": (
        "books",
        "The cost of these value entries has not been posted to the G/L yet.",
        "Run Post Inventory Cost to G/L in BC.",
    ),
    "unmatched": (
        "books",
        "The G/L and the subledger have different amounts for these transactions.",
        f"Look the documents up with Find Entries in BC. {_ACCEPT}",
    ),
    "date_compression": (
        "books",
        "BC has date-compressed entries of this time, so they can no longer be matched by date or by transaction.",
        f"Compare the amount with your records from before the compression. {_ACCEPT}",
    ),
    "no_account": (
        "books",
        "The subledger has entries whose posting group names no G/L account.",
        "Give the posting group an account in BC.",
    ),
    "unexplained": (
        "books",
        "BC's own sums differ by this amount, and no transaction that was examined explains it. Opening balances "
        "or a changed posting setup can cause that.",
        f"Compare the subledger with the account in BC. {_ACCEPT}",
    ),
}


def unstable_error(subject: str) -> BcdeskError:
    what = f"Business Central gave no steady figure for {subject}, so it can be neither passed nor blamed."
    return BcdeskError(UNSTABLE, what, "Reconcile again, at a time when less is posted.")


class Findings:
    def __init__(self, scope: Scope, kind: CheckKind) -> None:
        self.figures: list[Figure] = []
        self.notes: list[str] = []
        self._scope, self._kind = scope, kind
        self._differences: list[Difference] = []
        self._pending: dict[tuple[str, int], Entry] = {}
        self._unchecked: Problem | None = None

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """An error ends the block, and leaves the check as not made. The other checks go on."""
        try:
            yield
        except Cancelled:
            raise
        except BcdeskError as error:
            self.give_up(error)

    def give_up(self, error: BcdeskError) -> None:
        if error.code == NOT_LOADED and not self._unchecked and self._kind in ("accounts", "customers", "vendors"):
            self.add_difference("not_loaded", self._kind.capitalize(), "", "", ZERO)
        self._unchecked = self._unchecked or error.problem

    def add_difference(
        self, cause: str, subject: str, name: str, period: str, amount: Decimal, entries: Sequence[Entry] = ()
    ) -> None:
        blame, explanation, step = _CAUSES[cause]
        parts = [self._scope.record.id, cause, subject, period, decimal_text(amount)]
        parts += sorted(f"{entry.table} {entry.entry_no} {decimal_text(entry.amount)}" for entry in entries)
        listed = tuple(entries[: self._scope.limits.reconcile_listed_entries])
        identity, left_out = digest("\n".join(parts))[:10], len(entries) - len(listed)
        self._differences.append(
            Difference(identity, blame, cause, subject, name, period, amount, explanation, step, listed, left_out)
        )

    def add_pending(self, records: Iterable[Record]) -> None:
        for record in records:
            self._pending.setdefault((record.kind.name, record.no), record.as_entry("Posted since the last sync"))

    def add_mismatches(
        self, ledger: Ledger, mismatches: Sequence[Mismatch], subject: str, name: str, period: str, amount: Decimal
    ) -> None:
        """Lists those that are pending, and blames the copy for the others."""
        faults = []
        for mismatch in mismatches:
            self._scope.mismatches[ledger.kind.table, mismatch.record.no] = mismatch
            if mismatch.is_pending:
                self._pending[ledger.kind.name, mismatch.record.no] = ledger.describe(mismatch)
            else:
                faults.append(ledger.describe(mismatch))
        if faults:
            self.add_difference("entries", subject, name, period, amount, faults)

    def add_new_mismatches(self, ledger: Ledger, mismatches: Iterable[Mismatch], period: str = "") -> None:
        """This is for a check that meets a fault of the copy on its way. An earlier check may have reported it."""
        new = [item for item in mismatches if (ledger.kind.table, item.record.no) not in self._scope.mismatches]
        faults = [item for item in new if not item.is_pending]
        amount = sum((item.copy.amount for item in faults if item.copy), ZERO)
        amount -= sum((item.bc.amount for item in faults if item.bc), ZERO)
        self.add_mismatches(ledger, new, ledger.kind.name, "", period, amount)

    def as_check(self) -> Check:
        pending = tuple(self._pending.values())[: self._scope.limits.reconcile_listed_entries]
        figures, differences, left_out = (
            tuple(self.figures),
            tuple(self._differences),
            len(self._pending) - len(pending),
        )
        return Check(self._kind, figures, differences, pending, left_out, self._unchecked, tuple(self.notes))
