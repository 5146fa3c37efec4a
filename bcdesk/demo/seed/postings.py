"""Posted documents with their sub-ledgers, and the orders and journal lines that are still open."""

from datetime import date
from decimal import Decimal

from bcdesk.demo.seed import dimensions, inventory, subledgers
from bcdesk.demo.seed.builder import NamedValues, SeedBuilder
from bcdesk.demo.seed.companies import CUSTOMERS, SALESPEOPLE, VENDORS, Party
from bcdesk.demo.seed.documents import (
    PAYMENT_TERM,
    Document,
    Lines,
    converted,
    line_amounts,
    money,
    random_lines,
    unit_amount,
)
from bcdesk.demo.seed.ledger import DAYS, LINES, Ledger, first_entry_no

# A header's lines are in the table with the next number.
_POSTED_HEADERS = {
    (True, "Invoice"): (110, 112),
    (True, "Credit Memo"): (114,),
    (False, "Invoice"): (122,),
    (False, "Credit Memo"): (124,),
}
_POSTING_GROUPS = ("Customer", "Vendor", "Source", "Gen. Bus.", "VAT Bus.")


def add_to(builder: SeedBuilder, ledger: Ledger) -> None:
    inventory.post_opening_stock(builder, next(iter(ledger.documents), None))
    still_open = subledgers.open_documents(ledger.documents)
    for document in sorted(ledger.documents + ledger.deliveries, key=lambda document: document.transaction):
        common, day = _posted_values(builder, document), document.day
        last = document.cost_transaction if document.lines else document.transaction
        entries = {"From Entry No.": first_entry_no(document.transaction), "To Entry No.": last * LINES}
        builder.add(45, {"No.": builder.next_number(45), **entries, "Creation Date": day}, {"User ID": "DEMO"}, day)
        if document.kind != "Delivery":
            subledgers.post(builder, document, common, document.no in still_open)
        for header in _POSTED_HEADERS.get((document.sale, document.kind), ()):
            builder.add(header, {}, common, day)
            _add_lines(builder, header + 1, document.lines, document.sale, common, day, document.per_thousand)
        if document.lines:
            inventory.post_goods(builder, document, common)
    _add_open_documents(builder)


def _posted_values(builder: SeedBuilder, document: Document) -> NamedValues:
    group, trade = builder.company.posting_group(document.party.country), "SALES" if document.sale else "PURCHASES"
    return {
        **_header_values(builder, document.party, document.sale, document.no, document.day),
        **dimensions.entry_values(document.dimension_set),
        **{f"{kind} Posting Group": group for kind in _POSTING_GROUPS},
        "VAT Prod. Posting Group": "STANDARD",
        "Transaction No.": document.transaction,
        "Posting Description": f"{document.kind} {document.no}",
        "Source Code": trade if document.lines else "PAYMENTJNL",
        "Location Code": document.location,
        "Currency Code": document.currency,
        "Currency Factor": str(Decimal(document.per_thousand).scaleb(-3)) if document.currency else "0",
    }


def _header_values(builder: SeedBuilder, party: Party, sale: bool, no: str, day: date) -> dict[str, object]:
    common: dict[str, object] = {
        **dict.fromkeys(("No.", "Document No."), no),
        **dict.fromkeys(("Posting Date", "Document Date", "Order Date", "Shipment Date"), day),
        **dict.fromkeys(
            ("Salesperson Code", "Purchaser Code", "Salespers./Purch. Code"), builder.rng.choice(list(SALESPEOPLE))
        ),
        **dict.fromkeys(("Source No.", "Bill-to/Pay-to No."), party.no),
        "Due Date": day + PAYMENT_TERM,
        "Payment Terms Code": "30 DAYS",
        "Location Code": "MAIN",
        "User ID": "DEMO",
        "Source Type": "Customer" if sale else "Vendor",
    }
    role, prefixes = ("Customer", ("Sell-to ", "Bill-to ")) if sale else ("Vendor", ("Buy-from ", "Pay-to "))
    values = {f"{role} No.": party.no, f"{role} Name": party.name, "Name": party.name, **party.address}
    return common | {prefix + name: value for prefix in ("", *prefixes) for name, value in values.items()}


def _add_lines(
    builder: SeedBuilder,
    table: int,
    lines: Lines,
    sale: bool,
    common: NamedValues,
    day: date,
    per_thousand: int = 1_000,
) -> None:
    for index, (product, quantity) in enumerate(lines, 1):
        net, vat = line_amounts(product, quantity, sale, builder.company.vat_percent)
        line = {"Line No.": index * 10_000, "Type": "Item", "No.": product.no, "Description": product.description}
        amounts = {
            **dict.fromkeys(("Quantity", "Quantity (Base)", "Outstanding Quantity"), str(quantity)),
            **dict.fromkeys(("Amount", "Line Amount", "VAT Base Amount"), money(converted(net, per_thousand))),
            "Amount Including VAT": money(converted(net + vat, per_thousand)),
            "Unit Price" if sale else "Direct Unit Cost": money(converted(unit_amount(product, sale), per_thousand)),
            "Unit Cost (LCY)": money(product.cost),
            "Unit of Measure Code": "PCS",
            "VAT %": str(builder.company.vat_percent),
        }
        builder.add(table, line, {**common, **amounts}, day)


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
