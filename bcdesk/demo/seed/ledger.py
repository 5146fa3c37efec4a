"""G/L entries that are computed from their numbers, so that millions of them take no memory."""

import copy
import math
import random
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

from bcdesk.demo.seed.companies import AREAS, DEPARTMENTS, DIMENSION_SETS, PRODUCTS, SeedCompany
from bcdesk.demo.seed.documents import OPENING_STOCK, Document, money, random_deliveries, random_documents
from bcdesk.demo.seed.system_ids import USER_ID, SystemIds
from bcdesk.demo.tables.schema import (
    CREATED_AT,
    CREATED_BY,
    MODIFIED_AT,
    MODIFIED_BY,
    SYSTEM_FIELDS,
    SYSTEM_ID,
    VERSION,
    Row,
)
from bcdesk.demo.tables.values import NULL_GUID

DAYS = [date(2023, 1, 1) + timedelta(offset) for offset in range(1096)]
FIRST_STAMPED_DAY = "2023-09-01"
"""Older rows predate the audit fields, which are blank in them."""

LINES = 3
"""Every transaction has this many entries."""

RECEIVABLES_ACCOUNT = "2310"
PAYABLES_ACCOUNT = "5410"
BANK_ACCOUNT = "2930"
INVENTORY_ACCOUNTS = {"MAIN": "2130", "SHOP": "2140"}
INTERIM_ACCOUNT = "2135"

_DAY_TEXTS = [day.isoformat() for day in DAYS]
_MAX_DOCUMENTS = 180
_JOURNAL_SETS = len(DEPARTMENTS) * (len(AREAS) + 1)
_DOCUMENT_TYPES = {"Payment": 1, "Invoice": 2, "Credit Memo": 3}
# Only the entries of documents have values in the first set of fields. Every entry may have them in the second.
_DOCUMENT_FIELDS = {5, 57, 58}
_FILLED_FIELDS = {1, 3, 4, 6, 7, 17, 23, 24, 27, 28, 29, 52, 53, 54, 55, 79, 480, 8005}
# Serving these rows is the demo's hot path: times are looked up, and each row is copied at its final size.
_MINUTES = [f"{hour:02d}:{minute:02d}" for hour in range(8, 17) for minute in range(60)]
_SECONDS = [f"{index % 60:02d}.{index:03d}".rstrip("0").removesuffix(".") for index in range(1000)]
_TEMPLATE: Row = {**dict.fromkeys((*_FILLED_FIELDS, *SYSTEM_FIELDS)), 27: "DEMO", 29: False, 53: "0", 54: "0"}

_Lines = Sequence[tuple[str, int]]
_Posting = tuple[Row, _Lines, bool]
"""The fields that tell a transaction's kind, its accounts with their amounts, and whether it is a correction."""


class _Journal(NamedTuple):
    """A recurring journal. The third account balances the first two."""

    description: str
    accounts: tuple[str, str, str]
    cents: int
    second_percent: int


_JOURNALS = (
    _Journal("Showroom takings", ("2920", "2910", "6120"), 190_000, 18),
    _Journal("Web shop payout", ("2920", "8610", "6130"), 240_000, 2),
    _Journal("Assembly service", ("2920", "2910", "6210"), 70_000, 25),
    _Journal("Weekly wages", ("8710", "8720", "2920"), 210_000, 14),
    _Journal("Premises", ("8110", "8120", "2920"), 90_000, 22),
    _Journal("Delivery van", ("8510", "8520", "2910"), 16_000, 35),
    _Journal("Advertising", ("8410", "8240", "2920"), 45_000, 6),
    _Journal("Depreciation", ("8810", "8820", "1240"), 30_000, 40),
)
_CLOSING = _Journal("Close Income Statement", ("6120", "6130", "3120"), 9_000_000, 120)

_RARE_GROUPS = LINES * (2 * _MAX_DOCUMENTS + 4)
"""Documents, their costs, the three closings and the rounding post to other accounts or dates than journals do."""
ACCOUNT_DAYS = len({account for journal in _JOURNALS for account in journal.accounts}) * len(DAYS) + _RARE_GROUPS
"""The most combinations of account and posting date that a ledger of any size has."""


def first_entry_no(transaction: int) -> int:
    return (transaction - 1) * LINES + 1


class Ledger:
    """Three years of transactions with three entries each, every one of which balances.

    Entry n has the row version `base_version + n`. A few evenly spaced transactions are the documents that the
    sub-ledgers hold too, and their costs; the others touch no account that has a sub-ledger, so the two always agree.
    """

    def __init__(self, company: SeedCompany, size: int, seed: int, base_version: int) -> None:
        self.size = size
        self.base_version = base_version
        self.ids = SystemIds(f"{seed} {company.id_source}", 17)
        self._transactions = size // LINES
        rng = random.Random(f"ledger {seed} {company.name}")
        self._salt = rng.getrandbits(32)
        count = min(_MAX_DOCUMENTS, self._transactions // 2)
        numbers = [index * self._transactions // count + 1 for index in range(count)]
        transactions = [(number, DAYS[self._day_index(number)]) for number in numbers]
        self.documents = random_documents(transactions, company, rng)
        self.deliveries = random_deliveries(self.documents, rng)
        self._postings = {document.transaction: _document_posting(document) for document in self.documents}
        for document in self.documents + self.deliveries:
            if document.lines:
                self._postings[document.cost_transaction] = _cost_posting(document)
        self._closings = self._closing_days(company.first_month or 1)
        self._latest: tuple[int, list[Row]] = (0, [])

    def with_base_version(self, base_version: int) -> "Ledger":
        copied = copy.copy(self)
        copied.base_version, copied._latest = base_version, (0, [])
        return copied

    def entry(self, number: int) -> Row:
        transaction, line = divmod(number + LINES - 1, LINES)
        # Entries are mostly read in order, so the three of the latest transaction are kept.
        latest = self._latest
        if latest[0] != transaction:
            latest = self._latest = transaction, self._entries(transaction)
        return latest[1][line]

    def entries_with(self, field: int) -> Sequence[int]:
        """The numbers of the entries that may have a value in the field."""
        if field in _DOCUMENT_FIELDS:
            return [first_entry_no(document.transaction) + line for document in self.documents for line in range(LINES)]
        return range(1, self.size + 1) if field in _FILLED_FIELDS else ()

    @cached_property
    def sums(self) -> dict[str, list[Row]]:
        """For each account, a row with the amount, debit and credit of each posting date, like BC's index of sums."""
        cents: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0])
        for transaction in range(1, (self.size + LINES - 1) // LINES + 1):
            head, lines, correction = self._posting(transaction, self._noise(transaction))
            day = head.get(4) or _DAY_TEXTS[self._day_index(transaction)]
            for account, amount in lines:
                cents[account, day][(amount < 0) != correction] += amount
        rows = defaultdict(list)
        for (account, day), (debit, credit) in cents.items():
            rows[account].append({3: account, 4: day, 17: money(debit + credit), 53: money(debit), 54: money(-credit)})
        return dict(rows)

    def _day_index(self, transaction: int) -> int:
        return min((transaction - 1) * len(DAYS) // max(self._transactions, 1), len(DAYS) - 1)

    def _closing_days(self, first_month: int) -> dict[int, str]:
        """The last journal of each fiscal year is posted on its closing date."""
        closings, before = {}, 0
        for index, day in enumerate(DAYS):
            following = day + timedelta(1)
            if (following.month, following.day) == (first_month, 1):
                last = math.ceil((index + 1) * self._transactions / len(DAYS))
                if journal := next((no for no in range(last, before, -1) if no not in self._postings), None):
                    closings[journal] = f"C{day}"
                before = last
        return closings

    def _noise(self, transaction: int) -> int:
        """Hashes the transaction's number, so that its values look random and need no stored state."""
        mixed = (transaction + self._salt) * 0x9E37_79B9_7F4A_7C15 & 0xFFFF_FFFF_FFFF_FFFF
        return ((mixed ^ mixed >> 29) * 0xBF58_476D_1CE4_E5B9 & 0xFFFF_FFFF_FFFF_FFFF) >> 8

    def _posting(self, transaction: int, noise: int) -> _Posting:
        if posting := self._postings.get(transaction):
            return posting
        if transaction > self._transactions:
            # One or two entries are left over when the size is no multiple of three.
            lines = [("8910", 1), ("2910", -1)] if self.size % LINES == 2 else [("8910", 0)]
            return {6: f"G{transaction:07d}", 7: "Rounding", 28: "GENJNL"}, lines, False
        closing_day = self._closings.get(transaction)
        journal = _CLOSING if closing_day else _JOURNALS[noise >> 48 & 7]
        first = journal.cents // 4 + noise % journal.cents
        second = first * journal.second_percent // 100
        head, correction = {6: f"G{transaction:07d}", 7: journal.description, 28: "GENJNL"}, False
        if closing_day:
            head[4], head[28] = closing_day, "CLSINCOME"
        elif noise >> 40 & 15 == 0:
            head[7], correction, first, second = f"Correction: {journal.description}", True, -first, -second
        accounts = journal.accounts
        return head, ((accounts[0], first), (accounts[1], second), (accounts[2], -first - second)), correction

    def _entries(self, transaction: int) -> list[Row]:
        noise = self._noise(transaction)
        kind, lines, correction = self._posting(transaction, noise)
        day = _DAY_TEXTS[self._day_index(transaction)]
        stamp, user = None, NULL_GUID
        if day >= FIRST_STAMPED_DAY:
            stamp, user = f"{day}T{_MINUTES[noise % 540]}:{_SECONDS[noise // 540 % 1000]}Z", USER_ID
        head = _TEMPLATE.copy()
        head[4] = head[55] = head[79] = day
        head[52], head[480] = transaction, noise % _JOURNAL_SETS + 1
        head |= kind
        head[23], head[24], _ = DIMENSION_SETS[head[480]]
        head[CREATED_AT] = head[MODIFIED_AT] = head[8005] = stamp
        head[CREATED_BY] = head[MODIFIED_BY] = user
        rows = []
        for number, (account, cents) in enumerate(lines, (transaction - 1) * LINES + 1):
            row, amount = head.copy(), money(cents)
            row[1], row[3], row[17] = number, account, amount
            # A correction takes back from the side that was posted, so its debit or credit is negative.
            if correction:
                row[53 if cents < 0 else 54] = "-" + amount.lstrip("-")
            else:
                row[54 if cents < 0 else 53] = amount.lstrip("-")
            row[VERSION], row[SYSTEM_ID] = str(self.base_version + number), self.ids.id(number)
            rows.append(row)
        return rows


def _document_posting(document: Document) -> _Posting:
    sale, sign = document.sale, document.sign
    source_code = "SALES" if sale else "PURCHASES"
    head = {
        5: _DOCUMENT_TYPES[document.kind],
        6: document.no,
        7: f"{document.kind} {document.no}, {document.party.name}",
        28: "PAYMENTJNL" if document.kind == "Payment" else source_code,
        29: True,
        57: 1 if sale else 2,
        58: document.party.no,
        480: document.dimension_set,
    }
    party = (RECEIVABLES_ACCOUNT if sale else PAYABLES_ACCOUNT, sign * document.gross)
    if document.kind == "Payment":
        expense = ("8620", sign * document.exchange_difference) if document.currency else ("8610", document.charges)
        return head, (party, expense, (BANK_ACCOUNT, document.banked)), False
    trade, vat = ("6110", "5610") if sale else ("7110", "5630")
    return head, (party, (trade, -sign * document.net), (vat, -sign * document.vat)), False


def _cost_posting(document: Document) -> _Posting:
    """The first entry is on the inventory account."""
    head = {
        **dict.fromkeys((4, 55, 79), document.day.isoformat()),
        6: document.no,
        7: f"Cost of {document.no}",
        28: "INVTPCOST",
        29: True,
        480: document.dimension_set,
    }
    cost, inventory = sum(document.costs) + document.cost_adjustment, INVENTORY_ACCOUNTS[document.location]
    if document.kind == "Delivery":
        accrual = "7195" if document.sale else "5510"
        return head, ((INTERIM_ACCOUNT, cost), *((accrual, -line) for line in document.costs)), False
    if document.transaction == 1:
        opening = sum(product.cost for product in PRODUCTS) * OPENING_STOCK
        return head, ((inventory, opening + cost), ("7190", -cost), ("3110", -opening)), False
    freight = cost // 20
    return head, ((inventory, cost), ("7190" if document.sale else "7191", freight - cost), ("7192", -freight)), False
