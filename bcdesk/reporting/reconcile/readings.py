"""Reading BC's sums for the subledgers and their G/L accounts in such a way that posting cannot set them apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from bcdesk.model.errors import unwrap
from bcdesk.model.sums import Amounts, SumRequest, equal_to
from bcdesk.reporting.reconcile.records import GL, ZERO, added
from bcdesk.reporting.reconcile.scope import Scope
from bcdesk.reporting.reconcile.subledgers import BLANK, Subledger

_ATTEMPTS = 5


@dataclass
class Tie:
    """One G/L account beside all the subledgers that post to it, or else what one subledger has without an account."""

    in_gl: Decimal = ZERO
    in_subledgers: Decimal = ZERO
    not_posted: Decimal = ZERO
    """The part of the inventory's cost that has not been posted to the G/L."""
    is_steady: bool = True

    @property
    def difference(self) -> Decimal:
        return self.in_gl - self.in_subledgers

    @property
    def is_known(self) -> bool:
        return self.is_steady or not self.difference


@dataclass
class Reading:
    accounts: dict[str, Tie] = field(default_factory=dict)
    without_account: dict[Subledger, Tie] = field(default_factory=dict)


def read_ties(scope: Scope, subledgers: Sequence[Subledger]) -> Reading:
    """A tie that was unsteady in every attempt is returned as such."""
    reading = _read(scope, subledgers)
    for _ in range(_ATTEMPTS - 1):
        if all(tie.is_known for tie in (*reading.accounts.values(), *reading.without_account.values())):
            break
        again = _read(scope, subledgers)
        again.accounts |= {account: tie for account, tie in reading.accounts.items() if tie.is_known}
        again.without_account |= {ledger: tie for ledger, tie in reading.without_account.items() if tie.is_known}
        reading = again
    return reading


def _read(scope: Scope, subledgers: Sequence[Subledger]) -> Reading:
    """The G/L and each subledger's total are read before and after the groups. A posting in between moves them."""
    accounts = sorted({account for subledger in subledgers for account in subledger.accounts.values()})

    def requests_for(subledger: Subledger, group: tuple[str, ...] | None) -> list[SumRequest]:
        kind = subledger.kind.ledger
        return [SumRequest(kind.table, kind.amounts, part) for part in subledger.parts(group)]

    outer: dict[object, list[SumRequest]] = {
        **{account: [SumRequest(GL.table, GL.amounts[:1], [equal_to(GL.subject, account)])] for account in accounts},
        **{subledger: requests_for(subledger, None) for subledger in subledgers},
    }
    inner: dict[object, list[SumRequest]] = {
        (subledger, group): requests_for(subledger, group) for subledger in subledgers for group in subledger.groups
    }
    rounds = (outer, inner, outer)
    flat = [request for asked in rounds for requests in asked.values() for request in requests]
    answers = iter(scope.source.sums(scope.company, flat)[0])

    def take(requests: Sequence[SumRequest]) -> Amounts:
        return added([unwrap(next(answers)) for _ in requests], len(requests[0].fields))

    before, groups, after = ({key: take(requests) for key, requests in asked.items()} for asked in rounds)
    reading = Reading({no: Tie(before[no][0], is_steady=before[no] == after[no]) for no in accounts})
    for subledger in subledgers:
        shares: dict[tuple[str, ...], Decimal] = defaultdict(Decimal, subledger.blank_shares)
        rest = Tie(in_subledgers=before[subledger][0], is_steady=before[subledger] == after[subledger])
        for group in subledger.groups:
            amounts = groups[subledger, group]
            if not subledger.is_shared_out(group):
                shares[group] += amounts[0]
            if subledger.is_inventory and group in subledger.accounts:
                reading.accounts[subledger.accounts[group]].not_posted += amounts[0] - amounts[1]
        are_shares_whole = not subledger.is_shared_out(BLANK) or (
            sum(subledger.blank_shares.values()) == groups[subledger, BLANK][0]
        )
        for group, account in subledger.accounts.items():
            tie = reading.accounts[account]
            tie.in_subledgers += shares[group]
            rest.in_subledgers -= shares[group]
            # A value entry can be posted without the G/L, so the G/L does not show that inventory has moved.
            tie.is_steady &= are_shares_whole and (rest.is_steady or not subledger.is_inventory)
        rest.is_steady &= are_shares_whole
        reading.without_account[subledger] = rest
    return reading
