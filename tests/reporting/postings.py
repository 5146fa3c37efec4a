"""Posts to the demo's books as BC would. Each posting is one list of steps, so readers see all of it or none."""

from decimal import Decimal
from typing import NamedTuple

from tests.support.site import insert

RECEIVABLES, PAYABLES, BANK, INVENTORY = "2310", "5410", "2930", "2130"
PAYMENT, INVOICE = 1, 2


class Side(NamedTuple):
    entries: int
    details: int
    control_account: str
    trade_account: str
    sign: int


CUSTOMER = Side(21, 379, RECEIVABLES, "6110", 1)
VENDOR = Side(25, 380, PAYABLES, "7110", -1)


class Poster:
    """Amounts are text, and debits are positive. Each method returns the number of its first G/L entry.

    A customer's or vendor's entry has that number too.
    """

    def __init__(self, demo, company=None):
        self.demo, self.company = demo, company or demo.companies[0]

    def journal(self, day, lines, *, correction=False, dimension_set=0):
        """`lines` maps accounts to amounts. `day` may be a closing date."""
        number, _, steps = self._general_ledger(day, lines, {480: dimension_set}, correction)
        return self._post(number, steps)

    def direct_posting(self, day, amount, account=RECEIVABLES):
        """A balanced journal on a control account, which its sub-ledger knows nothing of."""
        return self.journal(day, {account: amount, "8910": -Decimal(amount)})

    def invoice(self, day, amount, no="10000", *, side=CUSTOMER, due=None, currency="", foreign_amount=None):
        """`amount` is positive for a vendor too. `due` is the posting date unless it is given; "" leaves it blank."""
        local, foreign = side.sign * Decimal(amount), side.sign * Decimal(foreign_amount or amount)
        lines = {side.control_account: local, side.trade_account: -local}
        number, transaction, steps = self._general_ledger(day, lines, {5: INVOICE, 29: True})
        entry = {11: currency, 37: day if due is None else due or None}
        steps += _ledger_entry(side, number, transaction, day, no, INVOICE, foreign, local, entry)
        return self._post(number, steps)

    def payment(self, day, amount, no="10000", *, side=CUSTOMER, invoice=None, applied_on=None):
        """Pays through the bank account. `invoice` is the number of the entry to which all of it is applied."""
        local = -side.sign * Decimal(amount)
        lines = {side.control_account: local, BANK: -local}
        number, transaction, steps = self._general_ledger(day, lines, {5: PAYMENT, 29: True})
        steps += _ledger_entry(side, number, transaction, day, no, PAYMENT, local, local, {37: day})
        bank = {1: number + 1, 3: "CURRENT", 4: day, 6: f"T{transaction}", 22: "CURRENT", 53: transaction}
        steps.append(insert(271, bank | dict.fromkeys((13, 17), str(-local))))
        for entry, applied in ((invoice, local), (number, -local)) if invoice else ():
            application = {2: entry, 3: "Application", 4: applied_on or day, 9: no, 44: "DOMESTIC"}
            steps.append(insert(side.details, application | dict.fromkeys((7, 8), str(applied))))
        return self._post(number, steps)

    def _general_ledger(self, day, lines, fields, correction=False):
        amounts = {account: Decimal(amount) for account, amount in lines.items()}
        assert sum(amounts.values()) == 0, "BC posts only what balances"
        posted = self.demo.rows(17, [1, 52], self.company)
        first, transaction = (max((row[at] for row in posted), default=0) + 1 for at in (0, 1))
        steps = []
        for number, (account, amount) in enumerate(amounts.items(), first):
            side = {53: str(amount)} if (amount > 0) != correction else {54: str(-amount)}
            entry = {1: number, 3: account, 4: day, 6: f"T{transaction}", 17: str(amount), 52: transaction}
            steps.append(insert(17, entry | side | fields))
        return first, transaction, steps

    def _post(self, number, steps):
        self.demo.steps([step | {"company": self.company} for step in steps])
        return number


def _ledger_entry(side, number, transaction, day, no, kind, amount, local, fields):
    document = {4: day, 5: kind, 6: f"T{transaction}"}
    entry = {1: number, 3: no, 22: "DOMESTIC", 36: True, 53: transaction}
    detail = {2: number, 3: "Initial Entry", 7: str(amount), 8: str(local), 9: no, 10: fields.get(11, "")}
    detail |= {13: transaction, 20: fields[37], 43: True, 44: "DOMESTIC"}
    return [insert(side.entries, document | entry | fields), insert(side.details, document | detail)]
