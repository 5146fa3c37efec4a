"""Checking that receivables, payables, bank and inventory tie to their G/L accounts, by BC's own sums."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from bcdesk.bc.failures import suppress_codes
from bcdesk.model.errors import BcdeskError, result_or_error
from bcdesk.model.names import join_first
from bcdesk.model.reconciliation import CheckKind, Figure
from bcdesk.model.sums import equal_to
from bcdesk.reporting.reconcile.bc_ledger import TOO_MANY
from bcdesk.reporting.reconcile.compression import compressed_periods, is_compressed
from bcdesk.reporting.reconcile.findings import Findings, unstable_error
from bcdesk.reporting.reconcile.readings import Reading, Tie, read_ties
from bcdesk.reporting.reconcile.records import GL, ZERO, rounded
from bcdesk.reporting.reconcile.scope import Scope
from bcdesk.reporting.reconcile.subledgers import SUBLEDGERS, Subledger, SubledgerKind
from bcdesk.reporting.reconcile.transactions import PENDING, Cause, find_causes, find_unposted_cost


def check_ties(scope: Scope, findings: Mapping[CheckKind, Findings]) -> None:
    """The subledgers are checked together, because several may post to one account."""
    subledgers, unknown = [], dict[str, BcdeskError]()
    for kind in SUBLEDGERS:
        try:
            subledger = Subledger(scope, kind, findings[kind.check])
            subledger.check_copy()
            subledgers.append(subledger)
        except BcdeskError as error:
            scope.source.http.control.check()
            findings[kind.check].give_up(error)
            unknown |= dict.fromkeys(_accounts_of(scope, kind), error)
    names = {str(no): str(name) for no, name in scope.rows(15, [1, 2])}
    reading = _confirmed_reading(scope, subledgers)
    for account, tie in reading.accounts.items():
        users = [subledger for subledger in subledgers if account in subledger.accounts.values()]
        explain = partial(_explain, scope, account, tie, subledgers)
        causes = unknown[account] if account in unknown else result_or_error(explain)
        for user in users:
            _report(user.findings, account, names.get(account, ""), tie, causes)
            if others := [other.kind.check for other in users if other is not user]:
                shared = join_first(others, " and ")
                user.findings.notes.append(f"Account {account} also serves {shared}, so its figure includes that.")
    for subledger, rest in reading.without_account.items():
        name = subledger.kind.ledger.name
        if not rest.is_known:
            subledger.findings.give_up(unstable_error(name))
        elif rest.difference:
            subledger.findings.figures.append(Figure("(none)", name, "", "Balance", rest.in_subledgers, ZERO))
            subledger.findings.add_difference("no_account", "(none)", name, "", rest.difference)


def _accounts_of(scope: Scope, kind: SubledgerKind) -> list[str]:
    """An account cannot be checked without all the subledgers that post to it."""
    with suppress(BcdeskError):
        return [account for (account,) in scope.rows(kind.setup_table, [kind.account_field])]
    return []


def _confirmed_reading(scope: Scope, subledgers: Sequence[Subledger]) -> Reading:
    reading = read_ties(scope, subledgers)
    doubted = [
        subledger
        for subledger, rest in reading.without_account.items()
        if not subledger.are_shares_from_bc
        and (rest.difference or any(reading.accounts[account].difference for account in subledger.accounts.values()))
    ]
    for subledger in doubted:
        with suppress_codes(TOO_MANY):
            subledger.read_shares_from_bc()
        subledger.ledger.bc.entries_read = 0
    return read_ties(scope, subledgers) if doubted else reading


def _explain(scope: Scope, account: str, tie: Tie, subledgers: Sequence[Subledger]) -> list[Cause]:
    if not tie.is_known:
        raise unstable_error(f"account {account}")
    if not tie.difference:
        return []
    causes: list[Cause] = []
    users = [subledger for subledger in subledgers if account in subledger.accounts.values()]
    for inventory in (user for user in users if user.is_inventory and tie.not_posted):
        causes += find_unposted_cost(scope, account, inventory, tie.not_posted)
    if tie.difference + tie.not_posted:
        causes += find_causes(scope, account, subledgers)
    if rest := rounded(tie.difference - sum(cause.amount for cause in causes)):
        # The entries were read after the sums, so the rest may be something that was posted in between.
        again = read_ties(scope, subledgers).accounts[account]
        is_repeated = again.is_steady and again.difference == tie.difference
        if not (is_repeated and all(user.are_shares_from_bc for user in users)):
            raise unstable_error(f"account {account}")
        causes.append(Cause("unexplained", rest, ()))
    return _with_compression(scope, account, users, causes)


def _with_compression(scope: Scope, account: str, users: Sequence[Subledger], causes: list[Cause]) -> list[Cause]:
    """Compression leaves transactions with only one side. They cancel out, so only what remains is a difference."""
    doubtful = [
        cause
        for cause in causes
        if cause.code in ("unmatched", "unexplained") and len({record.kind for record in cause.records}) <= 1
    ]
    if not doubtful:
        return causes
    starts = compressed_periods(scope, GL, [equal_to(GL.subject, account)])
    for user in (user for user in users if not user.is_inventory):
        starts |= compressed_periods(scope, user.kind.entries or user.kind.ledger)
    merged = [cause for cause in doubtful if starts and all(is_compressed(row.day, starts) for row in cause.records)]
    others = [cause for cause in causes if cause not in merged]
    amount = sum((cause.amount for cause in merged), ZERO)
    records = [record for cause in merged for record in cause.records]
    return [*others, Cause("date_compression", amount, records)] if amount else others


def _report(findings: Findings, account: str, name: str, tie: Tie, causes: Sequence[Cause] | BcdeskError) -> None:
    by_code: dict[str, list[Cause]] = defaultdict(list)
    if isinstance(causes, BcdeskError):
        findings.give_up(causes)
    else:
        for cause in causes:
            by_code[cause.code].append(cause)
    pending = by_code.pop(PENDING, [])
    findings.add_pending(record for cause in pending for record in cause.records)
    late = ZERO - sum(cause.amount for cause in pending)
    findings.figures.append(Figure(account, name, "", "Balance", tie.in_subledgers, tie.in_gl, late))
    for code, found in by_code.items():
        records = (record for cause in found for record in cause.records)
        entries = [record.as_entry("In the G/L" if record.kind == GL else "In the subledger") for record in records]
        findings.add_difference(code, account, name, "", sum((cause.amount for cause in found), ZERO), entries)
