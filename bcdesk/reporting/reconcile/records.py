"""The ledgers that a reconcile reads, and their entries in one form for BC and for the copy."""

import calendar
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from bcdesk.model.reconciliation import Entry
from bcdesk.model.sums import Amounts, ClosingDate, ValueRange
from bcdesk.model.values import BLANK_KEY_DATE

ENTRY_NO = 1
LAST_ENTRY_NO = 2**31 - 1
ZERO = Decimal(0)
_VIEW_PRECISION = Decimal("0.0001")

Day = date | ClosingDate
Ranges = Sequence[ValueRange]


@dataclass(frozen=True)
class LedgerKind:
    """A ledger's table, with the numbers of the fields that are compared. Zero stands for a field that it lacks."""

    table: int
    name: str
    date: int
    amounts: tuple[int, ...] = ()
    subject: int = 0
    document: int = 0
    transaction: int = 0
    others: tuple[int, ...] = ()

    @property
    def fields(self) -> list[int]:
        numbers = (ENTRY_NO, self.date, *self.amounts, self.subject, self.document, self.transaction, *self.others)
        return [no for no in numbers if no]


SYSTEM_CREATED = 29
PARTY_ENTRY_NO, DETAIL_GROUP, PARTY_ENTRY_GROUP, EXCLUDED = 2, 44, 22, 7000004
DUE_DATE = 37
BANK_GROUP = 22
VALUE_TYPE, VALUE_LOCATION, VALUE_GROUP = 4, 8, 9
_DETAILS = (PARTY_ENTRY_NO, DETAIL_GROUP, EXCLUDED)

GL = LedgerKind(17, "G/L Entry", 4, (17, 53, 54), subject=3, document=6, transaction=52, others=(SYSTEM_CREATED,))
CUSTOMER_ENTRIES = LedgerKind(21, "Cust. Ledger Entry", 4, document=6, others=(PARTY_ENTRY_GROUP, DUE_DATE))
VENDOR_ENTRIES = LedgerKind(25, "Vendor Ledger Entry", 4, document=6, others=(PARTY_ENTRY_GROUP, DUE_DATE))
CUSTOMER_DETAILS = LedgerKind(379, "Detailed Cust. Ledg. Entry", 4, (8,), subject=9, transaction=13, others=_DETAILS)
VENDOR_DETAILS = LedgerKind(380, "Detailed Vendor Ledg. Entry", 4, (8,), subject=9, transaction=13, others=_DETAILS)
BANK = LedgerKind(271, "Bank Account Ledger Entry", 4, (17,), 3, document=6, transaction=53, others=(BANK_GROUP,))
VALUES = LedgerKind(5802, "Value Entry", 3, (43, 45), 2, document=6, others=(VALUE_TYPE, VALUE_LOCATION, VALUE_GROUP))


@dataclass(frozen=True)
class Record:
    """One entry. Two records are equal if their values are, whatever their row versions."""

    kind: LedgerKind
    values: Mapping[int, Any]
    version: int = field(compare=False)

    @property
    def no(self) -> int:
        return int(self.values[ENTRY_NO])

    @property
    def day(self) -> Day:
        day: Day = self.values[self.kind.date]
        return day

    @property
    def subject(self) -> str:
        return str(self.values.get(self.kind.subject) or "")

    @property
    def transaction(self) -> int:
        return int(self.values.get(self.kind.transaction) or 0)

    @property
    def exact_amounts(self) -> Amounts:
        return tuple(self.values[no] for no in self.kind.amounts)

    @property
    def amounts(self) -> Amounts:
        """As the views round them."""
        return tuple(map(rounded, self.exact_amounts))

    @property
    def amount(self) -> Decimal:
        return self.amounts[0] if self.kind.amounts else ZERO

    def as_entry(self, note: str = "") -> Entry:
        document = str(self.values.get(self.kind.document) or "")
        return Entry(
            self.kind.name, self.no, day_text(self.day), document, self.subject, self.amount, note, self.transaction
        )


def rounded(value: object) -> Decimal:
    """An amount to four places. What another program has put in its place counts as zero, as it does in a view."""
    return as_decimal(value).quantize(_VIEW_PRECISION, ROUND_HALF_UP) + 0


def as_decimal(value: object) -> Decimal:
    try:
        number = Decimal(str(value))
    except ArithmeticError:
        return ZERO
    return number if number.is_finite() else ZERO


def added(amounts: Iterable[Amounts], width: int) -> Amounts:
    return tuple(sum(column, ZERO) for column in zip((ZERO,) * width, *amounts, strict=True))


def less(left: Amounts, right: Amounts) -> Amounts:
    return tuple(one - other for one, other in zip(left, right, strict=True))


def as_day(value: object, is_closing: object = False) -> Day:
    """A blank date, or one that another program has spoilt, is BC's earliest."""
    try:
        day = date.fromisoformat(str(value)[:10])
    except ValueError:
        day = date.fromisoformat(BLANK_KEY_DATE)
    return ClosingDate(day) if is_closing else day


def calendar_day(day: Day) -> date:
    return day.day if isinstance(day, ClosingDate) else day


def day_text(day: Day) -> str:
    return f"C{day.day}" if isinstance(day, ClosingDate) else str(day)


def last_day(month: date) -> date:
    return month.replace(day=calendar.monthrange(month.year, month.month)[1])


def month_of(day: Day) -> date:
    return calendar_day(day).replace(day=1)
