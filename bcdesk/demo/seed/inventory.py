"""Item ledger entries and value entries, and their links to the G/L entries that hold their cost."""

from datetime import date

from bcdesk.demo.seed.builder import NamedValues, SeedBuilder
from bcdesk.demo.seed.companies import PRODUCTS, Product
from bcdesk.demo.seed.documents import OPENING_STOCK, Document, money
from bcdesk.demo.seed.ledger import DAYS, first_entry_no

_DOCUMENT_TYPES = {
    (True, "Invoice"): "Sales Invoice",
    (True, "Credit Memo"): "Sales Credit Memo",
    (True, "Delivery"): "Sales Shipment",
    (False, "Invoice"): "Purchase Invoice",
    (False, "Credit Memo"): "Purchase Credit Memo",
    (False, "Delivery"): "Purchase Receipt",
}


def post_opening_stock(builder: SeedBuilder, first: Document | None) -> None:
    """Its cost reaches the G/L with the first document's. A G/L that is too small for a document leaves it no cost."""
    common = {"Posting Date": DAYS[0], "Document No.": "OPENING", "Location Code": "MAIN"}
    for product in PRODUCTS:
        value = _post_item(builder, product, OPENING_STOCK, "Positive Adjmt.", common, DAYS[0], invoiced=True)
        cost = _actual_cost(product.cost * OPENING_STOCK if first else 0)
        _post_value(builder, {**value, **cost}, DAYS[0], first)


def post_goods(builder: SeedBuilder, document: Document, common: NamedValues) -> None:
    day, invoiced = document.day, document.kind != "Delivery"
    common = {**common, "Document Type": _DOCUMENT_TYPES[document.sale, document.kind]}
    for index, (product, units) in enumerate(document.lines, 1):
        quantity, kind = -document.sign * units, "Sale" if document.sale else "Purchase"
        line = {**common, "Document Line No.": index * 10_000}
        value = _post_item(builder, product, quantity, kind, line, day, invoiced)
        cost, sales = quantity * product.cost, money(-quantity * product.price if document.sale else 0)
        amounts = {**_actual_cost(cost), "Sales Amount (Actual)": sales}
        if not invoiced:
            amounts = dict.fromkeys(("Cost Amount (Expected)", "Expected Cost Posted to G/L"), money(cost))
            amounts |= {"Sales Amount (Expected)": sales, "Expected Cost": True}
        _post_value(builder, {**value, **amounts}, day, document)
        if index == 1 and document.cost_adjustment:
            # An adjustment values the same quantity again, but neither moves nor invoices it.
            again = {"Invoiced Quantity": "0", "Item Ledger Entry Quantity": "0", "Adjustment": True}
            _post_value(builder, {**value, **again, **_actual_cost(document.cost_adjustment)}, day, document)


def _actual_cost(cents: int) -> NamedValues:
    return dict.fromkeys(("Cost Amount (Actual)", "Cost Posted to G/L"), money(cents))


def _post_item(
    builder: SeedBuilder, item: Product, quantity: int, kind: str, common: NamedValues, day: date, invoiced: bool
) -> NamedValues:
    """Returns what the entry's value entries share."""
    number = builder.next_number(32)
    common = {**common, "Item No.": item.no, "Invoiced Quantity": str(quantity if invoiced else 0)}
    entry = {"Entry No.": number, "Entry Type": kind, "Quantity": str(quantity), "Positive": quantity > 0}
    builder.add(32, entry, common, day)
    return {
        **common,
        **dict.fromkeys(("Valued Quantity", "Item Ledger Entry Quantity"), str(quantity)),
        "No.": "",
        "Item Ledger Entry No.": number,
        "Item Ledger Entry Type": kind,
        "Inventory Posting Group": "RESALE",
        "Inventoriable": True,
        "Valuation Date": day,
        "Cost per Unit": money(item.cost),
    }


def _post_value(builder: SeedBuilder, values: NamedValues, day: date, document: Document | None) -> None:
    number = builder.next_number(5802)
    builder.add(5802, {"Entry No.": number}, values, day)
    if document:
        link = {"G/L Entry No.": first_entry_no(document.cost_transaction), "Value Entry No.": number}
        builder.add(5823, link, day=day)
