"""G/L entries that are computed from their numbers, so that millions of them take no memory."""

import copy
import math
import random
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from bcdesk.demo.seed.companies import AREAS, DEPARTMENTS, SeedCompany
from bcdesk.demo.seed.documents import Document, money, random_documents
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

_DAY_TEXTS = [day.isoformat() for day in DAYS]
_MAX_DOCUMENTS = 180
_DOCUMENT_TYPES = {"Payment": 1, "Invoice": 2, "Credit Memo": 3}
_DEPARTMENTS = list(DEPARTMENTS)
# Only the entries of documents have values in the first set of fields. Every entry may have them in the second.
_DOCUMENT_FIELDS = {5, 57, 58}
_FILLED_FIELDS = {1, 3, 4, 6, 7, 17, 23, 27, 28, 29, 52, 53, 54, 55, 79, 480, 8005}
# Serving these rows is the demo's hot path: times are looked up, and each row is copied at its final size.
_MINUTES = [f"{hour:02d}:{minute:02d}" for hour in range(8, 17) for minute in range(60)]
_SECONDS = [f"{index % 60:02d}.{index:03d}".rstrip("0").removesuffix(".") for index in range(1000)]
_TEMPLATE: Row = {**dict.fromkeys((*_FILLED_FIELDS, *SYSTEM_FIELDS)), 27: "DEMO", 29: False, 53: "0", 54: "0"}

_Posting = Sequence[tuple[str, int]]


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

_RARE_GROUPS = LINES * (_MAX_DOCUMENTS + 4)
"""Documents, the three closings and the rounding post to other accounts or dates than the journals do."""
ACCOUNT_DAYS = len({account for journal in _JOURNALS for account in journal.accounts}) * len(DAYS) + _RARE_GROUPS
"""The most combinations of account and posting date that a ledger of any size has."""


class Ledger:
    """Three years of transactions with three entries each, every one of which balances.

    Entry n has the row version `base_version + n`. A few evenly spaced transactions are the documents that the
    sub-ledgers hold too; the others touch no account that has a sub-ledger, so the two always agree.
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
        self.documents = random_documents(transactions, company.vat_percent, rng)
        self._documents = {document.transaction: document for document in self.documents}
        self._closings = self._closing_days()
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
            return [number * LINES - back for number in self._documents for back in reversed(range(LINES))]
        return range(1, self.size + 1) if field in _FILLED_FIELDS else ()

    @cached_property
    def balances(self) -> dict[str, Decimal]:
        totals: Counter[str] = Counter()
        for transaction in range(1, (self.size + LINES - 1) // LINES + 1):
            for account, cents in self._posting(transaction, self._noise(transaction))[1]:
                totals[account] += cents
        return {account: Decimal(money(cents)) for account, cents in totals.items()}

    def _day_index(self, transaction: int) -> int:
        return min((transaction - 1) * len(DAYS) // max(self._transactions, 1), len(DAYS) - 1)

    def _closing_days(self) -> dict[int, str]:
        """The last journal of each year is posted on its closing date."""
        closings = {}
        for index, day in enumerate(DAYS):
            if (day.month, day.day) == (12, 31):
                last = math.ceil((index + 1) * self._transactions / len(DAYS))
                closings[last - 1 if last in self._documents else last] = f"C{day}"
        return closings

    def _noise(self, transaction: int) -> int:
        """Hashes the transaction's number, so that its values look random and need no stored state."""
        mixed = (transaction + self._salt) * 0x9E37_79B9_7F4A_7C15 & 0xFFFF_FFFF_FFFF_FFFF
        return ((mixed ^ mixed >> 29) * 0xBF58_476D_1CE4_E5B9 & 0xFFFF_FFFF_FFFF_FFFF) >> 8

    def _posting(self, transaction: int, noise: int) -> tuple[Row, _Posting]:
        """The fields that tell the transaction's kind, and its accounts with their amounts."""
        if document := self._documents.get(transaction):
            return _document_posting(document)
        if transaction > self._transactions:
            # One or two entries are left over when the size is no multiple of three.
            lines = [("8910", 1), ("2910", -1)] if self.size % LINES == 2 else [("8910", 0)]
            return {6: f"G{transaction:07d}", 7: "Rounding", 28: "GENJNL"}, lines
        journal = _CLOSING if transaction in self._closings else _JOURNALS[noise >> 48 & 7]
        first = journal.cents // 4 + noise % journal.cents
        second = first * journal.second_percent // 100
        head = {6: f"G{transaction:07d}", 7: journal.description, 28: "CLSINCOME" if journal is _CLOSING else "GENJNL"}
        accounts = journal.accounts
        return head, ((accounts[0], first), (accounts[1], second), (accounts[2], -first - second))

    def _entries(self, transaction: int) -> list[Row]:
        noise = self._noise(transaction)
        kind, posting = self._posting(transaction, noise)
        day, department = _DAY_TEXTS[self._day_index(transaction)], noise % 3
        stamp, user = None, NULL_GUID
        if day >= FIRST_STAMPED_DAY:
            stamp, user = f"{day}T{_MINUTES[noise % 540]}:{_SECONDS[noise // 540 % 1000]}Z", USER_ID
        head = _TEMPLATE | kind
        head[4] = self._closings.get(transaction, day)
        head[55] = head[79] = day
        dimension_set = department + 1 + len(DEPARTMENTS) * (noise // 3 % (len(AREAS) + 1))
        head[23], head[480], head[52] = _DEPARTMENTS[department], dimension_set, transaction
        head[CREATED_AT] = head[MODIFIED_AT] = head[8005] = stamp
        head[CREATED_BY] = head[MODIFIED_BY] = user
        rows = []
        for number, (account, cents) in enumerate(posting, (transaction - 1) * LINES + 1):
            row, amount = head.copy(), money(cents)
            row[1], row[3], row[17], row[54 if cents < 0 else 53] = number, account, amount, amount.lstrip("-")
            row[VERSION], row[SYSTEM_ID] = str(self.base_version + number), self.ids.id(number)
            rows.append(row)
        return rows


def _document_posting(document: Document) -> tuple[Row, _Posting]:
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
    }
    party = ("2310" if sale else "5410", sign * document.gross)
    if document.kind == "Payment":
        return head, (party, ("8610", 150), ("2920", -sign * document.gross - 150))
    trade, vat = ("6110", "5610") if sale else ("7110", "5630")
    return head, (party, (trade, -sign * document.net), (vat, -sign * document.vat))
