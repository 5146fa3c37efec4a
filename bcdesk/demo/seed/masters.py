"""Set-up and master data."""

from datetime import date

from bcdesk.demo.seed.builder import NamedValues, SeedBuilder
from bcdesk.demo.seed.companies import CUSTOMERS, DEPARTMENTS, PRODUCTS, SALESPEOPLE, VENDORS, Party
from bcdesk.demo.seed.documents import money
from bcdesk.demo.tables.values import to_upper

_ACCOUNTS = {
    "Assets": {"1240": "Accumulated Depreciation", "2310": "Trade Receivables", "2910": "Cash", "2920": "Bank"},
    "Equity": {"3110": "Share Capital", "3120": "Retained Earnings"},
    "Liabilities": {"5410": "Trade Payables", "5610": "Sales VAT", "5630": "Purchase VAT"},
    "Income": {"6110": "Sales, Trade", "6120": "Sales, Showroom", "6130": "Sales, Web Shop", "6210": "Services"},
    "Cost of Goods Sold": {"7110": "Purchases, Goods"},
    "Expense": {
        "8110": "Rent",
        "8120": "Electricity & Heating",
        "8240": "Postage",
        "8410": "Advertising",
        "8510": "Fuel",
        "8520": "Vehicle Repairs",
        "8610": "Bank Charges",
        "8710": "Wages",
        "8720": "Pension Contributions",
        "8810": "Depreciation, Equipment",
        "8820": "Depreciation, Vehicles",
        "8910": "Rounding",
    },
}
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
# Each currency's name, and what a thousand euros buy of it.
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
_UNITS = {
    "BOX": "Box",
    "HOUR": "Hour",
    "KG": "Kilogram",
    "M3": "Cubic metre",
    "M³": "Cubic metre, solid",
    "MASSE": "Masse",
    "MAßE": "Maße",
    "PCS": "Piece",
}


def add_to(draft: SeedBuilder) -> None:
    _setup(draft)
    _currencies(draft)
    _dimensions(draft)
    _parties(draft)
    _items(draft)


def _setup(draft: SeedBuilder) -> None:
    draft.add(98, {"LCY Code": draft.firm.currency, "Global Dimension 1 Code": "DEPARTMENT"})
    for code, (formula, description) in _TERMS.items():
        draft.add(3, {"Code": code, "Due Date Calculation": formula, "Description": description})
    for code, name in _COUNTRIES.items():
        draft.add(9, {"Code": code, "Name": name, "ISO Code": code})
    for code, name in SALESPEOPLE.items():
        draft.add(13, {"Code": code, "Name": name, "Commission %": "2.50", "E-Mail": f"{code.lower()}@example.com"})
    for code, name in (("MAIN", "Main warehouse"), ("SHOP", "Showroom")):
        draft.add(14, {"Code": code, "Name": name, "Country/Region Code": draft.firm.country})
    for code, description in _UNITS.items():
        draft.add(204, {"Code": code, "Description": description})
    for category, accounts in _ACCOUNTS.items():
        for no, name in accounts.items():
            values = {"No.": no, "Name": name, "Search Name": to_upper(name), "Account Category": category}
            draft.add(15, values | {"Income/Balance": "Balance Sheet" if no < "6" else "Income Statement"})
    for code, name in SALESPEOPLE.items():
        first, last = name.split()
        draft.add(5200, {"No.": code, "First Name": first, "Last Name": last, "Job Title": "Sales Representative"})


def _currencies(draft: SeedBuilder) -> None:
    local = _CURRENCIES[draft.firm.currency][1]
    for code, (description, per_euro) in _CURRENCIES.items():
        if code == draft.firm.currency:
            continue
        precision = {"Amount Rounding Precision": "0.01", "Unit-Amount Rounding Precision": "0.00001"}
        draft.add(4, {"Code": code, "ISO Code": code, "Description": description, **precision})
        for day in (date(year, month, 1) for year in (2023, 2024, 2025) for month in (1, 7)):
            rate = local * draft.chance.randint(970_000, 1_030_000) // per_euro
            amounts = {
                "Exchange Rate Amount": "100.0",
                "Relational Exch. Rate Amount": f"{rate // 10**4}.{rate % 10**4:04d}",
            }
            draft.add(330, {"Currency Code": code, "Starting Date": day, **amounts}, day=day)


def _dimensions(draft: SeedBuilder) -> None:
    draft.add(348, {"Code": "DEPARTMENT", "Name": "Department", "Code Caption": "Department Code"})
    for number, (code, name) in enumerate(DEPARTMENTS.items(), 1):
        shared = {"Dimension Code": "DEPARTMENT", "Dimension Value ID": number, "Global Dimension No.": 1}
        draft.add(349, {"Code": code, "Name": name}, shared)
        draft.add(480, {"Dimension Set ID": number, "Dimension Value Code": code}, shared)
    for party in CUSTOMERS[:8]:
        draft.add(
            352, {"Table ID": 18, "No.": party.no, "Dimension Code": "DEPARTMENT", "Dimension Value Code": "SALES"}
        )


def _card(draft: SeedBuilder, party: Party) -> NamedValues:
    group = "DOMESTIC" if party.country == draft.firm.country else "FOREIGN"
    return {
        "No.": party.no,
        "Name": party.name,
        "Search Name": to_upper(party.name),
        "Address": party.address,
        "City": party.city,
        "Post Code": party.post_code,
        "Country/Region Code": party.country,
        "E-Mail": f"accounts{draft.chance.randrange(100, 1000)}@example.com",
        "Payment Terms Code": draft.chance.choice(list(_TERMS)),
        "Last Date Modified": date(2025, draft.chance.randint(1, 12), draft.chance.randint(1, 28)),
        **dict.fromkeys(("Salesperson Code", "Purchaser Code"), draft.chance.choice(list(SALESPEOPLE))),
        **dict.fromkeys(("Customer Posting Group", "Vendor Posting Group", "Gen. Bus. Posting Group"), group),
    }


def _parties(draft: SeedBuilder) -> None:
    for index, party in enumerate(CUSTOMERS):
        card = _card(draft, party)
        limit = money(draft.chance.randint(1, 40) * 250_000) if index % 4 else "0"
        blocked = {13: "Ship", 22: "Invoice", 31: "All"}.get(index, " ")
        draft.add(18, {"Credit Limit (LCY)": limit, "Blocked": blocked}, card)
        draft.add(5050, {"No.": f"CT{index + 1:06d}", "Company Name": party.name}, card)
    for party in VENDORS:
        draft.add(23, {}, _card(draft, party))


def _items(draft: SeedBuilder) -> None:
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
            "Profit %": f"{margin // 10**5}.{margin % 10**5:05d}",
            "Vendor No.": VENDORS[index % len(VENDORS)].no,
            "Lead Time Calculation": f"{index % 3 + 1}W",
        }
        draft.add(27, card)
        for code, quantity in (("PCS", "1"), ("BOX", "4")):
            draft.add(5404, {"Item No.": product.no, "Code": code, "Qty. per Unit of Measure": quantity})
        price = {"Minimum Quantity": "10", "Unit Price": money(product.price * 9 // 10), "Starting Date": "2025-01-01"}
        line = {"Price List Code": "VOLUME", "Line No.": (index + 1) * 10_000}
        draft.add(7001, {**line, "Asset Type": "Item", "Asset No.": product.no, **price})
