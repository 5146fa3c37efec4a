"""Posted documents with their sub-ledgers, and the orders and journal lines that are still open."""

from collections import Counter
from datetime import date, timedelta

from bcdesk.demo.seed.builder import NamedValues, SeedBuilder
from bcdesk.demo.seed.companies import CUSTOMERS, PRODUCTS, SALESPEOPLE, VENDORS, Party, Product
from bcdesk.demo.seed.documents import Document, Lines, line_amounts, money, random_lines, unit_amount
from bcdesk.demo.seed.ledger import DAYS, LINES

# A header's lines are in the table with the next number.
_POSTED_HEADERS = {
    (True, "Invoice"): (110, 112),
    (True, "Credit Memo"): (114,),
    (False, "Invoice"): (122,),
    (False, "Credit Memo"): (124,),
}
_OPENING_STOCK = 150


def add_to(builder: SeedBuilder, documents: list[Document]) -> None:
    for product in PRODUCTS:
        opening = {"Posting Date": DAYS[0], "Document No.": "OPENING", "Location Code": "MAIN"}
        _post_item(builder, product, _OPENING_STOCK, "Positive Adjmt.", opening, DAYS[0])
    remaining: Counter[str] = Counter()
    for document in documents:
        remaining[(document.invoice or document).no] += document.sign * document.gross
    for document in documents:
        common = _header_values(builder, document.party, document.sale, document.no, document.day)
        common |= {"Transaction No.": document.transaction, "Posting Description": f"{document.kind} {document.no}"}
        _post_ledger_entry(builder, document, common, is_open=remaining[document.no] != 0)
        first = _first_entry_no(document)
        register = {"No.": builder.next_number(45), "From Entry No.": first, "To Entry No.": first + LINES - 1}
        builder.add(45, {**register, "Creation Date": document.day}, {"User ID": "DEMO"}, document.day)
        if document.lines:
            _post_goods(builder, document, common)
    _add_open_documents(builder)


def _header_values(builder: SeedBuilder, party: Party, sale: bool, no: str, day: date) -> dict[str, object]:
    common: dict[str, object] = {
        **dict.fromkeys(("No.", "Document No."), no),
        **dict.fromkeys(("Posting Date", "Document Date", "Order Date", "Shipment Date"), day),
        **dict.fromkeys(("Salesperson Code", "Purchaser Code"), builder.rng.choice(list(SALESPEOPLE))),
        **dict.fromkeys(("Source No.", "Bill-to/Pay-to No."), party.no),
        "Due Date": day + timedelta(30),
        "Payment Terms Code": "30 DAYS",
        "Location Code": "MAIN",
        "User ID": "DEMO",
        "Source Type": "Customer" if sale else "Vendor",
    }
    role, prefixes = ("Customer", ("Sell-to ", "Bill-to ")) if sale else ("Vendor", ("Buy-from ", "Pay-to "))
    values = {f"{role} No.": party.no, f"{role} Name": party.name, "Name": party.name, **party.address}
    return common | {prefix + name: value for prefix in ("", *prefixes) for name, value in values.items()}


def _first_entry_no(document: Document) -> int:
    return (document.transaction - 1) * LINES + 1


def _post_ledger_entry(builder: SeedBuilder, document: Document, common: NamedValues, is_open: bool) -> None:
    """The customer's or vendor's ledger entry has the number of its G/L entry, as in BC."""
    ledger, details, prefix = (21, 379, "Cust.") if document.sale else (25, 380, "Vendor")
    number, cents = _first_entry_no(document), document.sign * document.gross
    common = {**common, "Document Type": document.kind}
    values = {"Entry No.": number, "Description": common["Posting Description"], "Open": is_open, "Positive": cents > 0}
    goods = money(document.sign * document.net) if document.lines else "0"
    builder.add(ledger, {**values, "Sales (LCY)" if document.sale else "Purchase (LCY)": goods}, common, document.day)
    postings = [(number, "Initial Entry", cents)]
    if document.invoice:
        postings += [(_first_entry_no(document.invoice), "Application", cents), (number, "Application", -cents)]
    for entry_no, entry_type, amount in postings:
        keys = {"Entry No.": builder.next_number(details), f"{prefix} Ledger Entry No.": entry_no}
        amounts = dict.fromkeys(("Amount", "Amount (LCY)"), money(amount))
        initial = {"Ledger Entry Amount": entry_type == "Initial Entry", "Document No.": document.no}
        builder.add(details, {**keys, "Entry Type": entry_type, **amounts, **initial}, common, document.day)


def _post_goods(builder: SeedBuilder, document: Document, common: NamedValues) -> None:
    sign, day, kind = -document.sign, document.day, "Sale" if document.sale else "Purchase"
    for header in _POSTED_HEADERS[document.sale, document.kind]:
        builder.add(header, {}, common, day)
        _add_lines(builder, header + 1, document.lines, document.sale, common, day)
    vat = {"Base": money(sign * document.net), "Amount": money(sign * document.vat), "Document Type": document.kind}
    builder.add(254, {"Entry No.": builder.next_number(254), "Type": kind, **vat}, common, day)
    for product, quantity in document.lines:
        _post_item(builder, product, sign * quantity, kind, common, day)


def _add_lines(builder: SeedBuilder, table: int, lines: Lines, sale: bool, common: NamedValues, day: date) -> None:
    for index, (product, quantity) in enumerate(lines, 1):
        net, vat = line_amounts(product, quantity, sale, builder.company.vat_percent)
        line = {"Line No.": index * 10_000, "Type": "Item", "No.": product.no, "Description": product.description}
        amounts = {
            **dict.fromkeys(("Quantity", "Quantity (Base)", "Outstanding Quantity"), str(quantity)),
            **dict.fromkeys(("Amount", "Line Amount", "VAT Base Amount"), money(net)),
            "Amount Including VAT": money(net + vat),
            "Unit Price" if sale else "Direct Unit Cost": money(unit_amount(product, sale)),
            "Unit Cost (LCY)": money(product.cost),
            "Unit of Measure Code": "PCS",
            "VAT %": str(builder.company.vat_percent),
        }
        builder.add(table, line, {**common, **amounts}, day)


def _post_item(builder: SeedBuilder, item: Product, quantity: int, kind: str, common: NamedValues, day: date) -> None:
    number = builder.next_number(32)
    common = {**common, "Entry No.": number, "Item No.": item.no, "Invoiced Quantity": str(quantity)}
    builder.add(32, {"Entry Type": kind, "Quantity": str(quantity), "Positive": quantity > 0}, common, day)
    value = {
        "No.": "",
        "Item Ledger Entry No.": number,
        "Item Ledger Entry Type": kind,
        "Valued Quantity": str(quantity),
        "Cost per Unit": money(item.cost),
        "Cost Amount (Actual)": money(quantity * item.cost),
        "Sales Amount (Actual)": money(-quantity * item.price) if kind == "Sale" else "0",
    }
    builder.add(5802, value, common, day)


def _add_open_documents(builder: SeedBuilder) -> None:
    for index, day in enumerate(DAYS[-24:]):
        sale, kind = index % 4 != 3, "Quote" if index % 6 == 0 else "Order"
        party = builder.rng.choice(CUSTOMERS if sale else VENDORS)
        common = _header_values(builder, party, sale, f"{'S' if sale else 'P'}{kind[0]}-{1001 + index}", day)
        common["Document Type"] = kind
        builder.add(36 if sale else 38, {}, common, day)
        _add_lines(builder, 37 if sale else 39, random_lines(builder.rng, sale), sale, common, day)
    batch = {"Journal Template Name": "GENERAL", "Journal Batch Name": "DEFAULT", "Document No.": "ACCRUAL"}
    for line, (account, cents) in enumerate((("8120", 42_000), ("8240", 3_550), ("2920", -45_550)), 1):
        values = {"Line No.": line * 10_000, "Account No.": account, "Amount": money(cents), "Posting Date": DAYS[-1]}
        builder.add(81, {**batch, **values, "Description": "December accruals"}, day=DAYS[-1])
