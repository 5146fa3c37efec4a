"""Finding the transactions in which a G/L account and its subledgers differ, and why they do."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from bcdesk.model.sums import equal_to
from bcdesk.reporting.reconcile.records import ENTRY_NO, GL, SYSTEM_CREATED, ZERO, Record
from bcdesk.reporting.reconcile.scope import Scope
from bcdesk.reporting.reconcile.subledgers import Subledger

PENDING = "pending"


@dataclass(frozen=True)
class Cause:
    code: str
    amount: Decimal
    """By how much these entries raise the G/L account above its subledgers."""
    records: Sequence[Record]


def find_causes(scope: Scope, account: str, subledgers: Sequence[Subledger]) -> Iterator[Cause]:
    """The copy only suggests transactions. Each is then read from BC, which has committed all of it or none."""
    has_inventory = any(item.is_inventory and account in item.accounts.values() for item in subledgers)
    numbered = [subledger for subledger in subledgers if not subledger.is_inventory]
    suspects = _suspects(scope, account, numbered, has_inventory)
    in_gl: dict[int, list[Record]] = defaultdict(list)
    for record in scope.ledger(GL).bc.records_with(GL.transaction, suspects):
        in_gl[record.transaction].append(record)
    late = {(GL, no) for no in scope.ledger(GL).pending_among([row for rows in in_gl.values() for row in rows])}
    posted: dict[int, list[tuple[str | None, Record]]] = defaultdict(list)
    for subledger in numbered:
        records = subledger.ledger.bc.records_with(subledger.kind.ledger.transaction, suspects)
        late |= {(subledger.kind.ledger, no) for no in subledger.ledger.pending_among(records)}
        for group, record in subledger.with_groups(records):
            posted[record.transaction].append((subledger.accounts.get(group), record))

    for transaction in sorted(suspects):
        own = [record for target, record in posted[transaction] if target == account]
        booked = [record for record in in_gl[transaction] if record.subject == account]
        if has_inventory and not own:
            # Value entries have no transaction. What the system has posted to the account is taken to be their cost.
            booked = [record for record in booked if not record.values[SYSTEM_CREATED]]
        if not (amount := _total(booked) - _total(own)):
            continue
        pending = [record for record in (*booked, *own) if (record.kind, record.no) in late]
        booked, own = ([row for row in rows if (row.kind, row.no) not in late] for rows in (booked, own))
        if settled := _total(booked) - _total(own):
            code = _cause(account, settled, booked, own, in_gl[transaction], posted[transaction])
            yield Cause(code, settled, [*booked, *own])
        if amount != settled:
            yield Cause(PENDING, amount - settled, pending)


def find_unposted_cost(scope: Scope, account: str, inventory: Subledger, total: Decimal) -> Iterator[Cause]:
    """`total` is BC's sum of the cost that has not reached the G/L."""
    ledger, (actual, in_gl) = inventory.ledger, inventory.kind.ledger.amounts
    parts = (
        part
        for group in inventory.groups
        if inventory.accounts.get(group) == account
        for part in inventory.parts(group)
    )
    most = scope.limits.reconcile_transactions
    numbers = {no for part in parts for no in ledger.copy.numbers_where_unequal(actual, in_gl, part, most)}
    numbers |= {no for table, no in scope.mismatches if table == ledger.kind.table}
    by_number = {record.no: record for record in (*ledger.bc.records_with(ENTRY_NO, numbers), *ledger.new_entries())}
    unposted = [
        record
        for group, record in inventory.with_groups(list(by_number.values()))
        if inventory.accounts.get(group) == account and record.amounts[0] != record.amounts[1]
    ]
    late = ledger.pending_among(unposted)
    pending = [record for record in unposted if record.no in late]
    pending_cost = sum((record.amounts[0] - record.amounts[1] for record in pending), ZERO)
    if pending:
        yield Cause(PENDING, -pending_cost, pending)
    if total != pending_cost:
        yield Cause("cost_not_posted", pending_cost - total, [row for row in unposted if row.no not in late])


def _suspects(scope: Scope, account: str, subledgers: Sequence[Subledger], has_inventory: bool) -> set[int]:
    """The newest transactions that differ in the copy or after it, and those of which the copy is wrong."""
    ledger, net = scope.ledger(GL), defaultdict[int, Decimal](Decimal)
    ranges = [equal_to(GL.subject, account), *([equal_to(SYSTEM_CREATED, False)] if has_inventory else [])]
    for (transaction,), amounts in ledger.copy.totals_by([GL.transaction], ranges).items():
        net[transaction or 0] += amounts[0]
    for record in ledger.new_entries():
        if record.subject == account and not (has_inventory and record.values[SYSTEM_CREATED]):
            net[record.transaction] += record.amount
    for subledger in (item for item in subledgers if account in item.accounts.values()):
        for transaction, amount in subledger.copied_transactions(account):
            net[transaction] -= amount
        for group, record in subledger.with_groups(subledger.ledger.new_entries()):
            if subledger.accounts.get(group) == account:
                net[record.transaction] -= record.amount
    most = scope.limits.reconcile_transactions
    wrong = {row.transaction for item in scope.mismatches.values() for row in (item.bc, item.copy) if row}
    return {*sorted(wrong)[-most:], *sorted(transaction for transaction, amount in net.items() if amount)[-most:]}


def _cause(
    account: str,
    amount: Decimal,
    booked: Sequence[Record],
    own: Sequence[Record],
    all_booked: Sequence[Record],
    all_posted: Sequence[tuple[str | None, Record]],
) -> str:
    """`booked` and `own` are the transaction's entries for the account, in the G/L and in the subledgers."""
    others: dict[str | None, Decimal] = defaultdict(Decimal)
    for record in all_booked:
        others[record.subject] += record.amount
    for target, record in all_posted:
        others[target] -= record.amount
    if own:
        has_moved = any(net == -amount for no, net in others.items() if no != account)
    else:
        has_moved = any(others[target] == -amount for target, _ in all_posted)
    if has_moved:
        return "changed_posting_group"
    return "unmatched" if own or any(record.values[SYSTEM_CREATED] for record in booked) else "direct_posting"


def _total(records: Iterable[Record]) -> Decimal:
    return sum((record.amount for record in records), ZERO)
