"""Posted documents with their sub-ledgers, and the orders and journal lines that are still open."""

from collections import Counter
from datetime import date, timedelta

from bcdesk.demo.seed.builder import NamedValues, SeedBuilder
from bcdesk.demo.seed.companies import CUSTOMERS, PRODUCTS, SALESPEOPLE, VENDORS, Party, Product
from bcdesk.demo.seed.documents import Document, Lines, line_amounts, money, random_lines, unit_amount
from bcdesk.demo.seed.ledger import DAYS, LINES
from bcdesk.demo.tables.schema import Row

# A header's lines are in the table with the next number.
_POSTED_HEADERS = {
    (True, "Invoice"): (110, 112),
    (True, "Credit Memo"): (114,),
    (False, "Invoice"): (122,),
    (False, "Credit Memo"): (124,),
}
_OPENING_STOCK = 150


def add_to(draft: SeedBuilder, documents: list[Document]) -> None:
    for product in PRODUCTS:
        opening = {"Posting Date": DAYS[0], "Document No.": "OPENING", "Location Code": "MAIN"}
        _move_stock(draft, product, _OPENING_STOCK, "Positive Adjmt.", opening, DAYS[0])
    owed: Counter[str] = Counter()
    for document in documents:
        owed[(document.settles or document).no] += document.sign * document.gross
    entries: dict[str, Row] = {}
    for document in documents:
        facts = _facts(draft, document.party, document.sale, document.no, document.day)
        facts |= {"Transaction No.": document.transaction, "Posting Description": f"{document.kind} {document.no}"}
        entries[document.no] = _post_party(draft, document, facts, entries, is_open=owed[document.no] != 0)
        last = document.transaction * LINES
        register = {"No.": draft.next_entry(45), "From Entry No.": last - LINES + 1, "To Entry No.": last}
        draft.add(45, {**register, "Creation Date": document.day}, {"User ID": "DEMO"}, document.day)
        if document.lines:
            _post_goods(draft, document, facts)
    _open_documents(draft)


def _facts(draft: SeedBuilder, party: Party, sale: bool, no: str, day: date) -> dict[str, object]:
    facts: dict[str, object] = {
        **dict.fromkeys(("No.", "Document No."), no),
        **dict.fromkeys(("Posting Date", "Document Date", "Order Date", "Shipment Date"), day),
        **dict.fromkeys(("Salesperson Code", "Purchaser Code"), draft.chance.choice(list(SALESPEOPLE))),
        **dict.fromkeys(("Source No.", "Bill-to/Pay-to No."), party.no),
        "Due Date": day + timedelta(30),
        "Payment Terms Code": "30 DAYS",
        "Location Code": "MAIN",
        "User ID": "DEMO",
        "Source Type": "Customer" if sale else "Vendor",
    }
    role, prefixes = ("Customer", ("Sell-to ", "Bill-to ")) if sale else ("Vendor", ("Buy-from ", "Pay-to "))
    for prefix in ("", *prefixes):
        facts |= {f"{prefix}{role} No.": party.no, f"{prefix}{role} Name": party.name, f"{prefix}Name": party.name}
        facts |= {f"{prefix}Address": party.address, f"{prefix}City": party.city, f"{prefix}Post Code": party.post_code}
        facts[f"{prefix}Country/Region Code"] = party.country
    return facts


def _post_party(
    draft: SeedBuilder, document: Document, facts: NamedValues, earlier: dict[str, Row], is_open: bool
) -> Row:
    """The ledger entry has the number of its G/L entry, as in BC."""
    ledger, details, link = (21, 379, "Cust.") if document.sale else (25, 380, "Vendor")
    number, cents = (document.transaction - 1) * LINES + 1, document.sign * document.gross
    facts = {**facts, "Document Type": document.kind}
    goods = money(document.sign * document.net) if document.lines else "0"
    values = {"Entry No.": number, "Description": facts["Posting Description"], "Open": is_open, "Positive": cents > 0}
    entry = draft.add(
        ledger, {**values, "Sales (LCY)" if document.sale else "Purchase (LCY)": goods}, facts, document.day
    )

    def detail(entry_no: int, entry_type: str, amount: int, document_no: str) -> None:
        keys = {"Entry No.": draft.next_entry(details), f"{link} Ledger Entry No.": entry_no, "Entry Type": entry_type}
        amounts = dict.fromkeys(("Amount", "Amount (LCY)"), money(amount))
        initial = {"Ledger Entry Amount": entry_type == "Initial Entry", "Document No.": document_no}
        draft.add(details, {**keys, **amounts, **initial}, facts, document.day)

    detail(number, "Initial Entry", cents, document.no)
    if document.settles:
        detail(earlier[document.settles.no][1], "Application", cents, document.no)
        detail(number, "Application", -cents, document.no)
    return entry


def _post_goods(draft: SeedBuilder, document: Document, facts: NamedValues) -> None:
    sign, day, kind = -document.sign, document.day, "Sale" if document.sale else "Purchase"
    for header in _POSTED_HEADERS[document.sale, document.kind]:
        draft.add(header, {}, facts, day)
        _add_lines(draft, header + 1, document.lines, document.sale, facts, day)
    vat = {"Base": money(sign * document.net), "Amount": money(sign * document.vat), "Document Type": document.kind}
    draft.add(254, {"Entry No.": draft.next_entry(254), "Type": kind, **vat}, facts, day)
    for product, quantity in document.lines:
        _move_stock(draft, product, sign * quantity, kind, facts, day)


def _add_lines(draft: SeedBuilder, table: int, lines: Lines, sale: bool, facts: NamedValues, day: date) -> None:
    for index, (product, quantity) in enumerate(lines, 1):
        net, vat = line_amounts(product, quantity, sale, draft.firm.vat_percent)
        line = {"Line No.": index * 10_000, "Type": "Item", "No.": product.no, "Description": product.description}
        amounts = {
            **dict.fromkeys(("Quantity", "Quantity (Base)", "Outstanding Quantity"), str(quantity)),
            **dict.fromkeys(("Amount", "Line Amount", "VAT Base Amount"), money(net)),
            "Amount Including VAT": money(net + vat),
            "Unit Price" if sale else "Direct Unit Cost": money(unit_amount(product, sale)),
            "Unit Cost (LCY)": money(product.cost),
            "Unit of Measure Code": "PCS",
            "VAT %": str(draft.firm.vat_percent),
        }
        draft.add(table, line, {**facts, **amounts}, day)


def _move_stock(draft: SeedBuilder, product: Product, quantity: int, kind: str, facts: NamedValues, day: date) -> None:
    number = draft.next_entry(32)
    facts = {**facts, "Entry No.": number, "Item No.": product.no, "Invoiced Quantity": str(quantity)}
    draft.add(32, {"Entry Type": kind, "Quantity": str(quantity), "Positive": quantity > 0}, facts, day)
    value = {
        "No.": "",
        "Item Ledger Entry No.": number,
        "Item Ledger Entry Type": kind,
        "Valued Quantity": str(quantity),
        "Cost per Unit": money(product.cost),
        "Cost Amount (Actual)": money(quantity * product.cost),
        "Sales Amount (Actual)": money(-quantity * product.price) if kind == "Sale" else "0",
    }
    draft.add(5802, value, facts, day)


def _open_documents(draft: SeedBuilder) -> None:
    for index, day in enumerate(DAYS[-24:]):
        sale, kind = index % 4 != 3, "Quote" if index % 6 == 0 else "Order"
        party = draft.chance.choice(CUSTOMERS if sale else VENDORS)
        facts = _facts(draft, party, sale, f"{'S' if sale else 'P'}{kind[0]}-{1001 + index}", day)
        facts["Document Type"] = kind
        draft.add(36 if sale else 38, {}, facts, day)
        _add_lines(draft, 37 if sale else 39, random_lines(draft.chance, sale), sale, facts, day)
    batch = {"Journal Template Name": "GENERAL", "Journal Batch Name": "DEFAULT", "Document No.": "ACCRUAL"}
    for line, (account, cents) in enumerate((("8120", 42_000), ("8240", 3_550), ("2920", -45_550)), 1):
        values = {"Line No.": line * 10_000, "Account No.": account, "Amount": money(cents), "Posting Date": DAYS[-1]}
        draft.add(81, {**batch, **values, "Description": "December accruals"}, day=DAYS[-1])
