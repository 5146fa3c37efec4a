"""What an accountant knows a record by: its date, document, account and amount, and its options' names."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from bcdesk.model.layout import Layout, Row
from bcdesk.model.numbers import number_text
from bcdesk.model.tables import Field, FieldType
from bcdesk.model.values import display_text

NumberText = Callable[[Decimal, int], str]
"""Spells a number with at least that many decimals."""

# Each list has BC's field names and the APIs' property names, the most telling first.
_DATES = ("Posting Date", "Document Date", "Order Date", "invoiceDate", "Date", "Shipment Date", "Starting Date")
_DOCUMENTS = ("Document No.", "documentNumber")
_ACCOUNTS = (
    *("G/L Account No.", "Customer No.", "Vendor No.", "Item No.", "Bank Account No.", "Account No.", "FA No."),
    *("accountNumber", "customerNumber", "vendorNumber", "itemNumber"),
)
_PARTIES = ("Sell-to Customer No.", "Buy-from Vendor No.", "Bill-to/Pay-to No.")
_OWN_NUMBERS = ("No.", "number")
_AMOUNTS = ("Amount", "Amount (LCY)", "Line Amount", "totalAmountIncludingTax", "Cost Amount (Actual)")
_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?")


@dataclass(frozen=True)
class Particulars:
    """Each is empty if the copied fields have no such value."""

    date: str = ""
    document: str = ""
    account: str = ""
    """The account, customer, vendor or item, or the record's own number."""
    amount: str = ""

    def texts(self, number: NumberText = number_text) -> tuple[str, str, str, str]:
        return self.date, self.document, self.account, amount_text(self.amount, number)


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    """A published page spells "G/L Account No." as G_L_Account_No."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _fields_named(layout: Layout, names: Sequence[str], *types: FieldType) -> list[Field]:
    fields = {_plain(column.field.name): column.field for column in layout.columns if column.field.type in types}
    return [fields[_plain(name)] for name in names if _plain(name) in fields]


def number_fields(layout: Layout) -> list[Field]:
    """The copied fields that hold the number of a document, an account, a customer, a vendor or an item."""
    names = (*_DOCUMENTS, *_OWN_NUMBERS, *_ACCOUNTS, *_PARTIES)
    kind = FieldType.TEXT if layout.table.endpoint else FieldType.CODE
    return [field for field in _fields_named(layout, names, kind) if not field.is_flow_field]


def particulars_of(layout: Layout, row: Row) -> Particulars:
    def texts(names: Sequence[str], *types: FieldType) -> list[str]:
        fields = _fields_named(layout, names, *(types or (FieldType.CODE, FieldType.TEXT)))
        return [display_text(row[layout.positions[field.no]]) or "" for field in fields]

    def first(found: list[str]) -> str:
        return next(filter(None, found), "")

    documents, own, accounts, parties = map(texts, (_DOCUMENTS, _OWN_NUMBERS, _ACCOUNTS, _PARTIES))
    date = first(texts(_DATES, FieldType.DATE))[:10]
    # A header's own number is its document's, while a line's or a card's is that of an item or an account.
    if not documents and (date or parties):
        documents, own = own, []
    amounts = texts((*_AMOUNTS, "debitAmount"), FieldType.DECIMAL)
    credits = [f"-{text}".removeprefix("--") for text in texts(["creditAmount"], FieldType.DECIMAL) if text != "0"]
    amount = first([text for text in amounts if text != "0"] + credits + amounts)
    # A customer's card has a field called Amount too, which is no amount of a posting.
    return Particulars(
        date, first(documents), first(accounts + own + parties), amount if date or not own or documents else ""
    )


def option_name(field: Field, value: Any) -> str | None:
    """Returns None for any other type of field, and for an ordinal that BC does not list."""
    name = dict(field.members).get(value) if field.type == FieldType.OPTION else None
    return None if name is None else name.strip() or "(blank)"


def key_names(layout: Layout, key: Row) -> tuple[str, ...]:
    fields = (layout.table.by_number[no] for no in layout.table.key)
    return tuple(option_name(field, part) or display_text(part) or "" for field, part in zip(fields, key, strict=True))


def key_order(key: Sequence[str]) -> list[tuple[int, Decimal, str]]:
    """Sorts numbers as numbers, and before any other text."""
    return [(0, Decimal(part), part) if _NUMBER.fullmatch(part) else (1, Decimal(0), part) for part in key]


def amount_text(text: str, number: NumberText = number_text) -> str:
    """Whatever someone has typed into a column of amounts is shown as it is."""
    return number(Decimal(text), 2) if _NUMBER.fullmatch(text) else text


def value_text(text: str | None, field_type: str, name: str | None, number: NumberText = number_text) -> str | None:
    """A value as BC would show it. `name` is its option's name, if it has one."""
    if text is None or name:
        return name
    if field_type == FieldType.BOOLEAN:
        return {"true": "Yes", "false": "No"}.get(text, text)
    return amount_text(text, number) if field_type == FieldType.DECIMAL else text
