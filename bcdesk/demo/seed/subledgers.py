"""The entries of customers, vendors, the bank and VAT. All but VAT's take the number of their G/L entry, as in BC."""

from collections import Counter
from datetime import date, timedelta

from bcdesk.demo.seed.accounts import BANK
from bcdesk.demo.seed.builder import NamedValues, SeedBuilder
from bcdesk.demo.seed.documents import PAYMENT_TERM, Document, money
from bcdesk.demo.seed.ledger import DAYS, FIRST_STAMPED_DAY, LINES, first_entry_no


def open_documents(documents: list[Document]) -> set[str]:
    """The numbers of the documents that are not fully applied in the end."""
    remaining = Counter({document.no: document.amount for document in documents})
    for document in documents:
        if document.invoice:
            applied = document.amount * sum(direction for _, direction in document.applications)
            remaining.subtract({document.no: applied, document.invoice.no: applied})
    return {no for no, cents in remaining.items() if cents}


def post(builder: SeedBuilder, document: Document, common: NamedValues, is_open: bool) -> None:
    common = {**common, "Document Type": document.kind, "Description": common["Posting Description"]}
    number, sign = first_entry_no(document.transaction), document.sign
    goods = {
        "Sales (LCY)" if document.sale else "Purchase (LCY)": money(sign * document.net) if document.lines else "0"
    }
    values = {"Entry No.": number, "Open": is_open, "Positive": sign > 0, **goods}
    builder.add(21 if document.sale else 25, values, common, document.day)
    _post_details(builder, document, common)
    if document.lines:
        vat = {"Base": money(-sign * document.net), "Amount": money(-sign * document.vat)}
        keys = {"Entry No.": builder.next_number(254), "Type": "Sale" if document.sale else "Purchase"}
        builder.add(254, {**keys, **vat}, common, document.day)
        builder.add(253, {"G/L Entry No.": number + 1, "VAT Entry No.": keys["Entry No."]}, day=document.day)
    else:
        amounts = dict.fromkeys(("Amount", "Amount (LCY)", "Remaining Amount"), money(document.banked))
        bank = {"Entry No.": number + LINES - 1, "Bank Account No.": BANK, "Bank Acc. Posting Group": BANK}
        state = {"Currency Code": "", "Open": True, "Positive": document.banked > 0}
        builder.add(271, {**bank, **amounts, **state}, common, document.day)


def _post_details(builder: SeedBuilder, document: Document, common: NamedValues) -> None:
    table, prefix = (379, "Cust.") if document.sale else (380, "Vendor")

    def add(entry: Document, entry_type: str, day: date, amount: int, local: int, more: NamedValues) -> None:
        values = {
            "Entry No.": builder.next_number(table),
            f"{prefix} Ledger Entry No.": first_entry_no(entry.transaction),
            "Entry Type": entry_type,
            "Posting Date": day,
            "Amount": money(amount),
            "Amount (LCY)": money(local),
            "Ledger Entry Amount": entry_type != "Application",
            "Initial Entry Due Date": entry.day + PAYMENT_TERM,
            "Initial Document Type": entry.kind,
            # Entries that are older than the field leave it blank.
            "Posting Group": common["Customer Posting Group"] if day.isoformat() >= FIRST_STAMPED_DAY else "",
        }
        builder.add(table, {**values, **more}, common, day)

    sign, difference = document.sign, document.sign * document.exchange_difference
    amount, local = sign * document.amount, sign * document.gross
    add(document, "Initial Entry", document.day, amount, local + difference, {})
    if difference:
        add(document, "Realized Gain" if difference < 0 else "Realized Loss", document.day, 0, -difference, {})
    if document.invoice is None:
        return
    for days, direction in document.applications:
        day = min(document.day + timedelta(days), DAYS[-1])
        more: dict[str, object] = {"Unapplied": document.applications[-1][1] < 0}
        if days:
            # An application of its own makes no G/L entries, so it has no transaction.
            more["Transaction No."] = 0
        add(document.invoice, "Application", day, direction * amount, direction * local, more)
        add(document, "Application", day, -direction * amount, -direction * local, more)
