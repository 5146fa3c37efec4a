"""Set-up and master data."""

from datetime import date
from decimal import Decimal

from bcdesk.demo.seed import accounts, dimensions
from bcdesk.demo.seed.builder import NamedValues, SeedBuilder
from bcdesk.demo.seed.companies import CUSTOMERS, PRODUCTS, SALESPEOPLE, VENDORS, Party
from bcdesk.demo.seed.documents import money
from bcdesk.demo.tables.values import to_upper

_COUNTRIES = {
    "AE": "United Arab Emirates",
    "DE": "Germany",
    "DK": "Denmark",
    "FR": "France",
    "GB": "United Kingdom",
    "GR": "Greece",
    "JP": "Japan",
    "NL": "Netherlands",
    "PL": "Poland",
    "UA": "Ukraine",
    "US": "United States",
}
# Each currency has its name, and what a thousand euros buy of it.
_CURRENCIES = {
    "DKK": ("Danish krone", 7_460),
    "EUR": ("Euro", 1_000),
    "GBP": ("Pound sterling", 855),
    "JPY": ("Japanese yen", 162_000),
    "PLN": ("Polish złoty", 4_310),
    "USD": ("US dollar", 1_085),
}
_TERMS = {
    "14 DAYS": ("14D", "Net 14 days"),
    "30 DAYS": ("30D", "Net 30 days"),
    "1M(CM)": ("1M+CM", "End of next month"),
}
_UNITS_OF_MEASURE = {
    "BOX": "Box",
    "HOUR": "Hour",
    "KG": "Kilogram",
    "M3": "Cubic metre",
    "M³": "Cubic metre, solid",
    "MASSE": "Masse",
    "MAßE": "Maße",
    "PCS": "Piece",
}


def add_to(builder: SeedBuilder) -> None:
    _add_setup(builder)
    _add_currencies(builder)
    accounts.add_to(builder)
    dimensions.add_to(builder)
    _add_parties(builder)
    _add_items(builder)


def _add_setup(builder: SeedBuilder) -> None:
    for code, (formula, description) in _TERMS.items():
        builder.add(3, {"Code": code, "Due Date Calculation": formula, "Description": description})
    for code, name in _COUNTRIES.items():
        builder.add(9, {"Code": code, "Name": name, "ISO Code": code})
    for code, name in SALESPEOPLE.items():
        builder.add(13, {"Code": code, "Name": name, "Commission %": "2.50", "E-Mail": f"{code.lower()}@example.com"})
    for code, name in (("MAIN", "Main warehouse"), ("SHOP", "Showroom")):
        builder.add(14, {"Code": code, "Name": name, "Country/Region Code": builder.company.country})
    for code, description in _UNITS_OF_MEASURE.items():
        builder.add(204, {"Code": code, "Description": description})
    for code, name in SALESPEOPLE.items():
        first, last = name.split()
        builder.add(5200, {"No.": code, "First Name": first, "Last Name": last, "Job Title": "Sales Representative"})


def _add_currencies(builder: SeedBuilder) -> None:
    _, local_per_euro = _CURRENCIES[builder.company.currency]
    for code, (description, per_euro) in _CURRENCIES.items():
        if code == builder.company.currency:
            continue
        precision = {"Amount Rounding Precision": "0.01", "Unit-Amount Rounding Precision": "0.00001"}
        builder.add(4, {"Code": code, "ISO Code": code, "Description": description, **precision})
        for day in (date(year, month, 1) for year in (2023, 2024, 2025) for month in (1, 7)):
            rate = local_per_euro * builder.rng.randint(970_000, 1_030_000) // per_euro
            amounts = {"Exchange Rate Amount": "100.0", "Relational Exch. Rate Amount": str(Decimal(rate).scaleb(-4))}
            builder.add(330, {"Currency Code": code, "Starting Date": day, **amounts}, day=day)


def _card_values(builder: SeedBuilder, party: Party) -> NamedValues:
    group = builder.company.posting_group(party.country)
    return {
        "No.": party.no,
        "Name": party.name,
        "Search Name": to_upper(party.name),
        **party.address,
        "E-Mail": f"accounts{builder.rng.randrange(100, 1000)}@example.com",
        "Payment Terms Code": builder.rng.choice(list(_TERMS)),
        "Last Date Modified": date(2025, builder.rng.randint(1, 12), builder.rng.randint(1, 28)),
        **dict.fromkeys(("Salesperson Code", "Purchaser Code"), builder.rng.choice(list(SALESPEOPLE))),
        **dict.fromkeys(("Customer Posting Group", "Vendor Posting Group", "Gen. Bus. Posting Group"), group),
    }


def _add_parties(builder: SeedBuilder) -> None:
    for index, party in enumerate(CUSTOMERS):
        card = _card_values(builder, party)
        limit = money(builder.rng.randint(1, 40) * 250_000) if index % 4 else "0"
        blocked = {13: "Ship", 22: "Invoice", 31: "All"}.get(index, " ")
        builder.add(18, {"Credit Limit (LCY)": limit, "Blocked": blocked}, card)
        builder.add(5050, {"No.": f"CT{index + 1:06d}", "Company Name": party.name}, card)
    for party in VENDORS:
        builder.add(23, {}, _card_values(builder, party))


def _add_items(builder: SeedBuilder) -> None:
    for index, product in enumerate(PRODUCTS):
        margin = (product.price - product.cost) * 10**7 // product.price
        card = {
            "No.": product.no,
            "Description": product.description,
            "Search Description": to_upper(product.description),
            "Base Unit of Measure": "PCS",
            "Inventory Posting Group": "RESALE",
            "Unit Price": money(product.price),
            "Unit Cost": money(product.cost) + "000",
            "Profit %": str(Decimal(margin).scaleb(-5)),
            "Vendor No.": VENDORS[index % len(VENDORS)].no,
            "Lead Time Calculation": f"{index % 3 + 1}W",
        }
        builder.add(27, card)
        for code, quantity in (("PCS", "1"), ("BOX", "4")):
            builder.add(5404, {"Item No.": product.no, "Code": code, "Qty. per Unit of Measure": quantity})
        price = {"Minimum Quantity": "10", "Unit Price": money(product.price * 9 // 10), "Starting Date": "2025-01-01"}
        line = {"Price List Code": "VOLUME", "Line No.": (index + 1) * 10_000}
        builder.add(7001, {**line, "Asset Type": "Item", "Asset No.": product.no, **price})
