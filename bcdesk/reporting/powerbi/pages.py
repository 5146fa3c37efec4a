"""The report's pages. Each has the same slicers along its top, and a choice in one holds on all pages."""

from bcdesk.reporting.powerbi.measures import MEASURES
from bcdesk.reporting.powerbi.pbir import Field, Page, Row, Visual

_MEASURES = {measure.name: Field(measure.table, measure.name, is_measure=True) for measure in MEASURES}
_MONTH = Field("Date", "Year Month")
_COMPANY = Field("Company", "Company")
_ACCOUNT = (Field("Account", "Account No."), Field("Account", "Account Name"))


def _measures(*names: str) -> list[Field]:
    return [_MEASURES[name] for name in names]


def _slicer(name: str, title: str, field: Field, single: bool = False, only_with: str = "") -> Visual:
    return Visual(
        name,
        "slicer",
        title,
        {"Values": [field]},
        share=1.5 if field == _COMPANY else 1,
        sort=field,
        descending=bool(only_with),
        only_with=_MEASURES[only_with] if only_with else None,
        formatting={
            "data": {"mode": "Dropdown"},
            "header": {"show": True, "text": title},
            "selection": {"strictSingleSelect": single},
        },
    )


_SLICERS = (
    # Amounts are blank across currencies, so one is always chosen.
    _slicer("currency", "Currency", Field("Company", "Currency"), single=True),
    _slicer("company", "Company", _COMPANY),
    _slicer("fiscal_year", "Fiscal year", Field("Fiscal Calendar", "Fiscal Year"), only_with="Last Day"),
    _slicer("month", "Month", _MONTH, only_with="Last Day"),
)


def _page(name: str, title: str, cards: dict[str, str], *rows: Row) -> Page:
    """`cards` has the title for each measure that gets a card."""
    # A display unit of 1 shows the whole amount, where the default rounds it to thousands or millions.
    formatting: dict[str, dict[str, int]] = {"categoryLabels": {"show": False}, "labels": {"labelDisplayUnits": 1}}
    figures = [
        Visual(f"card_{number}", "card", label, {"Values": _measures(measure)}, formatting=formatting)
        for number, (measure, label) in enumerate(cards.items(), 1)
    ]
    return Page(
        name, title, (Row(76, (Visual("title", "textbox", title, share=2), *_SLICERS)), Row(88, figures), *rows)
    )


def _chart(name: str, kind: str, title: str, axis: Field, *measures: str) -> Visual:
    return Visual(name, kind, title, {"Category": [axis], "Y": _measures(*measures)}, sort=axis)


def _table(name: str, title: str, *fields: Field, largest: str = "", share: float = 1) -> Visual:
    sort = _MEASURES[largest] if largest else fields[0]
    return Visual(name, "tableEx", title, {"Values": fields}, share, sort, descending=bool(largest))


def _statement(title: str, table: str, measure: str) -> Visual:
    lines = [Field(table, name) for name in ("Category", "Subcategory", "Account Name")]
    return Visual("statement", "pivotTable", title, {"Rows": lines, "Values": _measures(measure)}, sort=lines[0])


def _finance() -> Page:
    cards = ("Revenue", "Cost of Goods Sold", "Expenses", "Other Result", "Net Profit", "Gross Profit %")
    months = ("Revenue", "Revenue Last Year")
    departments = Field("Dimension Set", "Dimension 1 Name")
    return _page(
        "finance",
        "Finance",
        {name: name.capitalize() for name in cards},
        Row(
            200,
            (
                _chart("revenue", "clusteredColumnChart", "Revenue by month", _MONTH, *months),
                _chart("profit", "clusteredColumnChart", "Net profit by month", _MONTH, "Net Profit"),
            ),
        ),
        Row(
            0,
            (
                _statement("Income statement, with costs negative", "Account", "Net Profit"),
                _table(
                    "dimension",
                    "By global dimension 1",
                    departments,
                    *_measures("Revenue", "Gross Profit", "Expenses", "Net Profit"),
                ),
            ),
        ),
    )


def _balance_sheet() -> Page:
    totals = ("Assets", "Liabilities", "Equity")
    return _page(
        "balance_sheet",
        "Balance sheet",
        {"Balance Sheet Date": "As of"} | {name: name for name in totals} | {"Uncategorised": "No category"},
        Row(
            0,
            (
                _statement("Balance sheet, with profit not yet closed", "Balance Sheet", "Balance Sheet Amount"),
                _chart("months", "lineChart", "At each month's end", _MONTH, *totals),
            ),
        ),
    )


def _trial_balance() -> Page:
    figures = _measures("Opening Balance", "Debit", "Credit", "Net Change", "Closing Entries", "Balance")
    title = "Accounts. The balance leaves out the closing entries of the period's last day"
    return _page(
        "trial_balance",
        "Trial balance",
        {"First Day": "From", "Last Day": "To", "Debit": "Debit", "Credit": "Credit"},
        Row(0, (_table("accounts", title, *_ACCOUNT, *figures),)),
    )


def _ledger(party: str, name: str) -> Page:
    aged, overdue, bucket = f"Aged {name}", f"Overdue {name}", Field(f"{party} Aging", "Age Bucket")
    who = Field(party, f"{party} Name")
    entry = (Field(f"{party} Open", column) for column in ("Document No.", "Due Date", "Days Overdue"))
    cards = {
        name: "At the period's end",
        "Aging Date": "Aging date",
        f"Open {name}": "Open now",
        overdue: "Overdue now",
        f"{overdue} %": "Share overdue now",
    }
    by_party = {"Rows": [who], "Columns": [bucket], "Values": _measures(aged)}
    return _page(
        name.lower(),
        name,
        cards,
        Row(
            200,
            (
                _chart("ages", "clusteredColumnChart", "By days overdue, on the aging date", bucket, aged),
                _chart("months", "lineChart", "At each month's end", _MONTH, name),
            ),
        ),
        Row(
            0,
            (
                Visual("aging", "pivotTable", f"By {party.lower()}, on the aging date", by_party, sort=who),
                _table("overdue", "Overdue now", who, *entry, _MEASURES[overdue], largest=overdue),
            ),
        ),
    )


def _sales() -> Page:
    cards = ("Sales Amount", "Sales Cost", "Margin", "Margin %", "Inventory Value")
    months, figures = ("Sales Amount", "Sales Amount Last Year"), _measures("Sales Amount", "Margin", "Margin %")
    customer = Field("Customer", "Customer No."), Field("Customer", "Customer Name")
    item = Field("Item", "Item No."), Field("Item", "Item Name"), _MEASURES["Quantity Sold"]
    salesperson = Field("Sales", "Salesperson Code")
    return _page(
        "sales",
        "Sales of items",
        {name: name.capitalize() for name in cards},
        Row(
            200,
            (
                _chart("months", "clusteredColumnChart", "Sales by month", _MONTH, *months),
                _chart("people", "clusteredColumnChart", "By salesperson", salesperson, "Sales Amount", "Margin"),
            ),
        ),
        Row(
            0,
            (
                _table("customers", "By customer", *customer, *figures, largest="Sales Amount"),
                _table("items", "By item", *item, *figures, largest="Sales Amount"),
            ),
        ),
    )


PAGES = (
    _finance(),
    _balance_sheet(),
    _trial_balance(),
    _ledger("Customer", "Receivables"),
    _ledger("Vendor", "Payables"),
    _sales(),
)
