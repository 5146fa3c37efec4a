"""All the checks of one company, in an order in which faults of the copy are known before the books are judged."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from bcdesk.bc.failures import UNREACHABLE
from bcdesk.model.errors import BcdeskError, result_or_error, unwrap
from bcdesk.model.reconciliation import CHECK_WORDS, Check, CheckKind, CompanyReconciliation
from bcdesk.model.values import time_of
from bcdesk.reporting.reconcile import records
from bcdesk.reporting.reconcile.accounts import check_accounts
from bcdesk.reporting.reconcile.balance import check_balance
from bcdesk.reporting.reconcile.findings import UNSTABLE, Findings
from bcdesk.reporting.reconcile.months import BcMonths
from bcdesk.reporting.reconcile.parties import CUSTOMERS, VENDORS, check_balances
from bcdesk.reporting.reconcile.scope import Scope
from bcdesk.reporting.reconcile.subledgers import SUBLEDGERS
from bcdesk.reporting.reconcile.ties import check_ties

_LEDGERS = (records.GL, CUSTOMERS.entries, VENDORS.entries, *(kind.ledger for kind in SUBLEDGERS))
_ATTEMPTS = 2


def reconcile_company(scope: Scope, run: str, on_start: Callable[[CheckKind], object]) -> CompanyReconciliation:
    """A company with a figure that kept moving is checked once more."""
    for _ in range(_ATTEMPTS):
        started, checks = datetime.now(UTC).replace(microsecond=0), _make_checks(scope, on_start)
        if not any(check.unchecked and check.unchecked.code == UNSTABLE for check in checks):
            break
    shown = result_or_error(scope.currency)
    currency = "" if isinstance(shown, BcdeskError) else shown
    as_of = time_of(min((ledger.bookmark.as_of for ledger in scope.ledgers), default=""))
    return CompanyReconciliation(scope.company.name, scope.record.id, currency, started, as_of, run, checks)


def _make_checks(scope: Scope, on_start: Callable[[CheckKind], object]) -> tuple[Check, ...]:
    findings = {kind: Findings(scope, kind) for kind in CHECK_WORDS}

    def attempt(work: Callable[[], object], *kinds: CheckKind) -> None:
        for ledger in scope.ledgers:
            ledger.bc.entries_read = 0
        for kind in kinds:
            on_start(kind)
        if isinstance(error := result_or_error(work), BcdeskError):
            if error.code == UNREACHABLE:
                raise error  # Each further check would wait out its own retries.
            for kind in kinds:
                findings[kind].give_up(error)

    scope.open_ledgers(_LEDGERS)
    on_start("accounts")
    months = result_or_error(partial(BcMonths, scope))
    attempt(lambda: check_accounts(scope, unwrap(months), findings["accounts"]), "accounts")
    attempt(lambda: check_balances(scope, CUSTOMERS, findings["customers"]), "customers")
    attempt(lambda: check_balances(scope, VENDORS, findings["vendors"]), "vendors")
    attempt(lambda: check_balance(scope, unwrap(months), findings["balance"]), "balance")
    attempt(lambda: check_ties(scope, findings), *(kind.check for kind in SUBLEDGERS))
    return tuple(found.as_check() for found in findings.values())
