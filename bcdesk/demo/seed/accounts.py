"""The chart of accounts with its categories, the set-up that names its accounts, the periods and a budget."""

from datetime import date
from typing import NamedTuple

from bcdesk.demo.seed import dimensions
from bcdesk.demo.seed.builder import NamedValues, SeedBuilder
from bcdesk.demo.seed.documents import money
from bcdesk.demo.seed.ledger import (
    BANK_ACCOUNT,
    DAYS,
    INTERIM_ACCOUNT,
    INVENTORY_ACCOUNTS,
    PAYABLES_ACCOUNT,
    RECEIVABLES_ACCOUNT,
)
from bcdesk.demo.tables.values import to_upper

BANK = "CURRENT"
"""The number of the bank account, and the code of its posting group."""


class _Category(NamedTuple):
    name: str
    first: str
    last: str
    subcategories: dict[str, dict[str, str]]
    """The accounts under an empty name have no subcategory."""


_CHART = (
    _Category(
        "Assets",
        "1000",
        "2999",
        {
            "Fixed Assets": {"1240": "Accumulated Depreciation"},
            "Inventory": {"2130": "Goods, Warehouse", "2135": "Goods (Interim)", "2140": "Goods, Showroom"},
            "Accounts Receivable": {"2310": "Trade Receivables"},
            "Cash": {"2910": "Cash", "2920": "Bank", "2930": "Bank, Current Account"},
        },
    ),
    _Category(
        "Equity",
        "3000",
        "3999",
        {"Common Stock": {"3110": "Share Capital"}, "Retained Earnings": {"3120": "Retained Earnings"}},
    ),
    _Category(
        "Liabilities",
        "5000",
        "5999",
        {
            "Current Liabilities": {"5410": "Trade Payables", "5510": "Goods Received, Not Invoiced"},
            "Taxes": {"5610": "Sales VAT", "5630": "Purchase VAT"},
        },
    ),
    _Category(
        "Income",
        "6000",
        "6999",
        {
            "Income, Product Sales": {"6110": "Sales, Trade", "6120": "Sales, Showroom", "6130": "Sales, Web Shop"},
            "Income, Services": {"6210": "Services"},
        },
    ),
    _Category(
        "Cost of Goods Sold",
        "7000",
        "7999",
        {
            "Materials": {
                "7110": "Purchases, Goods",
                "7190": "Cost of Sales",
                "7191": "Direct Cost Applied",
                "7192": "Freight in Cost of Goods",
                "7195": "Cost of Sales (Interim)",
            }
        },
    ),
    _Category(
        "Expense",
        "8000",
        "8999",
        {
            "Premises": {"8110": "Rent", "8120": "Electricity & Heating"},
            "Selling": {"8240": "Postage", "8410": "Advertising"},
            "Vehicles": {"8510": "Fuel", "8520": "Vehicle Repairs"},
            "Fees": {"8610": "Bank Charges", "8620": "Exchange Differences"},
            "Payroll": {"8710": "Wages", "8720": "Pension Contributions"},
            "Depreciation": {"8810": "Depreciation, Equipment", "8820": "Depreciation, Vehicles"},
            "": {"8910": "Rounding"},
        },
    ),
)
_SOURCE_CODES = {
    "Sales": "SALES",
    "Purchases": "PURCHASES",
    "Inventory Post Cost": "INVTPCOST",
    "Exchange Rate Adjmt.": "EXCHRATADJ",
    "Close Income Statement": "CLSINCOME",
    "General Journal": "GENJNL",
    "Payment Journal": "PAYMENTJNL",
    "Sales Entry Application": "SALESAPPL",
    "Purchase Entry Application": "PURCHAPPL",
    "VAT Settlement": "VATSTMT",
    "Compress G/L": "COMPRGL",
    "Compress Cust. Ledger": "COMPRCUST",
    "Compress Vend. Ledger": "COMPRVEND",
}
_MONTHLY_BUDGET = {"6110": -450_000, "8710": 2_600_000}


def add_to(builder: SeedBuilder) -> None:
    _add_chart(builder)
    _add_posting_setup(builder)
    _add_periods(builder)
    _add_budget(builder)


def _statement(account: str) -> NamedValues:
    return {"Income/Balance": "Balance Sheet" if account < "6" else "Income Statement"}


def _add_account(builder: SeedBuilder, no: str, name: str, values: NamedValues) -> None:
    builder.add(15, {"No.": no, "Name": name, "Search Name": to_upper(name), **_statement(no), **values})


def _add_chart(builder: SeedBuilder) -> None:
    _add_account(builder, "0999", "Chart of Accounts", {"Account Type": "Heading"})
    for position, (name, first, last, subcategories) in enumerate(_CHART):
        kind = {"Account Category": name, **_statement(first)}
        _add_account(builder, first, name, {**kind, "Account Type": "Begin-Total"})
        parent, order = builder.next_number(570), f"{position}"
        builder.add(570, {"Entry No.": parent, "Description": name, "Presentation Order": order, **kind})
        for sequence, (description, accounts) in enumerate(subcategories.items(), 1):
            subcategory = builder.next_number(570) if description else 0
            if description:
                place = {"Parent Entry No.": parent, "Sibling Sequence No.": sequence * 10_000, "Indentation": 1}
                names = {"Description": description, "Presentation Order": f"{order}{1_000_000 + sequence * 10_000}"}
                builder.add(570, {"Entry No.": subcategory, **place, **names, **kind})
            for no, account in accounts.items():
                posting = {"Account Subcategory Entry No.": subcategory, "Indentation": 1, "Direct Posting": True}
                _add_account(builder, no, account, {**kind, **posting})
        _add_account(
            builder, last, f"{name}, Total", {**kind, "Account Type": "End-Total", "Totaling": f"{first}..{last}"}
        )
    _add_account(builder, "9999", "Net Income", {"Account Type": "Total", "Totaling": "6000..6999|7000..8999"})


def _add_posting_setup(builder: SeedBuilder) -> None:
    builder.add(98, {"LCY Code": builder.company.currency, **dimensions.setup_values()})
    builder.add(242, _SOURCE_CODES)
    builder.add(313, {"Automatic Cost Posting": True, "Expected Cost Posting to G/L": True})
    for group in ("DOMESTIC", "FOREIGN"):
        builder.add(92, {"Code": group, "Description": group.title(), "Receivables Account": RECEIVABLES_ACCOUNT})
        builder.add(93, {"Code": group, "Description": group.title(), "Payables Account": PAYABLES_ACCOUNT})
        groups = {"VAT Bus. Posting Group": group, "VAT Prod. Posting Group": "STANDARD"}
        accounts = {"Sales VAT Account": "5610", "Purchase VAT Account": "5630"}
        builder.add(325, {**groups, **accounts, "VAT %": str(builder.company.vat_percent)})
    builder.add(277, {"Code": BANK, "G/L Account No.": BANK_ACCOUNT})
    builder.add(270, {"No.": BANK, "Name": "Current account", "Bank Acc. Posting Group": BANK})
    for location, account in INVENTORY_ACCOUNTS.items():
        accounts = {"Inventory Account": account, "Inventory Account (Interim)": INTERIM_ACCOUNT}
        builder.add(5813, {"Location Code": location, "Invt. Posting Group Code": "RESALE", **accounts})


def _add_periods(builder: SeedBuilder) -> None:
    """Months, from the start of the first posting's fiscal year to the start of the year after the last one's."""
    first_month = builder.company.first_month
    if first_month is None:
        return
    first_year = DAYS[0].year - (first_month > 1)
    for offset in range((DAYS[-1].year + 1 - first_year) * 12 + 1):
        years, month = divmod(first_month - 1 + offset, 12)
        start, closed = date(first_year + years, month + 1, 1), first_year + offset // 12 < DAYS[-1].year
        state = {"New Fiscal Year": offset % 12 == 0, "Closed": closed, "Date Locked": closed}
        builder.add(50, {"Starting Date": start, "Name": f"{start:%B}", **state}, day=DAYS[0])


def _add_budget(builder: SeedBuilder) -> None:
    year = DAYS[-1].year
    builder.add(95, {"Name": str(year), "Description": f"Budget for {year}"})
    for month in range(1, 13):
        for account, cents in _MONTHLY_BUDGET.items():
            keys = {"Entry No.": builder.next_number(96), "Budget Name": str(year), "G/L Account No.": account}
            builder.add(96, {**keys, "Date": date(year, month, 1), "Amount": money(cents)}, day=DAYS[0])
