"""The measures. The views settle signs, closing entries and ages, so DAX only chooses the days and adds up.

Each company has its own fiscal calendar, so whatever depends on a period's ends is worked out company by company.
"""

from textwrap import indent

from bcdesk.reporting.powerbi.model import Measure

_AMOUNT, _PERCENT, _DAY = "#,0.00", "0.0%", "yyyy-mm-dd"
_ANY_DAY = "REMOVEFILTERS('Date'), REMOVEFILTERS('Fiscal Calendar')"
_OWN_CALENDAR = "KEEPFILTERS(TREATAS(VALUES('Company'[Company Key]), 'Fiscal Calendar'[Company Key]))"
_CHOSEN_DAYS = f"{_OWN_CALENDAR},\n    KEEPFILTERS(TREATAS(VALUES('Date'[Date]), 'Fiscal Calendar'[Date]))"
_LONGEST_YEAR = 53 * 7


def _amount(table: str, name: str, dax: str, description: str) -> Measure:
    """Every amount is blank while companies with different currencies are chosen."""
    guarded = f"IF(\n    HASONEVALUE('Company'[Currency]),\n{indent(dax, '    ')}\n)"
    return Measure(table, name, guarded, _AMOUNT, description)


def _sum(table: str, name: str, column: str, description: str) -> Measure:
    return _amount(table, name, f"SUM('{table}'[Row {column}])", description)


def _ratio(table: str, name: str, part: str, whole: str) -> Measure:
    return Measure(table, name, f"DIVIDE([{part}], [{whole}])", _PERCENT, f"{part} as a share of {whole}.")


def _by_company(result: str, **variables: str) -> str:
    lines = [*(f"VAR {name} = {value}" for name, value in variables.items()), f"RETURN {result}"]
    return "SUMX(\n    VALUES('Company'[Company Key]),\n" + indent("\n".join(lines), "    ") + "\n)"


def _running(dax: str, condition: str = "<= _day") -> str:
    return f"CALCULATE({dax}, {_ANY_DAY}, 'Date'[Date] {condition})"


def _balance(table: str, name: str, dax: str, description: str) -> Measure:
    at_end = _by_company(f"IF(NOT ISBLANK(_day), {_running(dax)})", _day="[Last Day]")
    return _amount(table, name, at_end, f"{description} It is the balance on the period's last day.")


def _year_to_date(table: str, measure: str) -> Measure:
    start = f"CALCULATE(MAX('Fiscal Calendar'[Fiscal Year Start]), {_OWN_CALENDAR}, 'Fiscal Calendar'[Date] = _day)"
    total = _running(f"[{measure}]", ">= _start && 'Date'[Date] <= _day")
    # The outer CALCULATE makes the company of the row a filter before VALUES reads it.
    dax = _by_company(f"IF(NOT ISBLANK(_day), {total})", _day="[Last Day]", _start=f"CALCULATE({start})")
    return _amount(table, f"{measure} Fiscal YTD", dax, f"{measure} from the fiscal year's start to the period's end.")


def _last_year(table: str, measure: str) -> Measure:
    fiscal_days = f"CALCULATETABLE(CALCULATETABLE(\n    VALUES('Fiscal Calendar'[Date]),\n    {_CHOSEN_DAYS}\n))"
    earlier = f"CALCULATE([{measure}], {_ANY_DAY}, SAMEPERIODLASTYEAR(TREATAS(_days, 'Date'[Date])))"
    dax = _by_company(f"IF([Last Day] - [First Day] < {_LONGEST_YEAR}, {earlier})", _days=fiscal_days)
    description = f"{measure} on the same days a year earlier. It is blank for a period of more than a year."
    return _amount(table, f"{measure} Last Year", dax, description)


def _period_end(name: str, function: str, description: str) -> Measure:
    dax = f"CALCULATE(\n    {function}('Fiscal Calendar'[Date]),\n    {_CHOSEN_DAYS}\n)"
    return Measure("Date", name, dax, _DAY, description)


_DAYS = (
    _period_end("First Day", "MIN", "The first day that both Date and Fiscal Calendar choose."),
    _period_end("Last Day", "MAX", "The last day that both Date and Fiscal Calendar choose."),
    Measure(
        "Date",
        "Aging Date",
        "VAR _refreshed = MAX('Company'[Refreshed On])\n"
        "RETURN CALCULATE(\n    [Last Day],\n"
        "    KEEPFILTERS('Date'[Date] = EOMONTH('Date'[Date], 0) && 'Date'[Date] < _refreshed)\n)",
        _DAY,
        "The period's last month end that lies before the day of the refresh.",
    ),
)


def _result(name: str, category: str, sign: str, description: str) -> Measure:
    """Net Change is positive for debits, so `sign` is a minus for what is normally a credit."""
    accounts = "KEEPFILTERS('Account'[Statement] = \"Income Statement\")"
    if category:
        accounts += f",\n    KEEPFILTERS('Account'[Category] = \"{category}\")"
    return _amount("GL Entry", name, f"{sign}CALCULATE(\n    [Net Change],\n    {accounts}\n)", description)


def _gl_balance(name: str, day: str, comparison: str, description: str) -> Measure:
    """Closing entries lie after their day, so those of `day` itself never count."""
    entries, closing = _running("[Net Change]", f"{comparison} _day"), _running("[Closing Entries]", "< _day")
    dax = _by_company(f"IF(\n    NOT ISBLANK(_day),\n    {entries}\n        + {closing}\n)", _day=f"[{day}]")
    return _amount("GL Entry", name, dax, description)


_GENERAL_LEDGER = (
    _sum("GL Entry", "Net Change", "Net Change", "Debits less credits, without closing entries."),
    _sum("GL Entry", "Debit", "Debit", "Debits, without closing entries."),
    _sum("GL Entry", "Credit", "Credit", "Credits, without closing entries."),
    _sum("GL Entry", "Closing Entries", "Closing Entries", "What was posted on closing dates."),
    _gl_balance("Opening Balance", "First Day", "<", "All entries before the period. Debits are positive."),
    _gl_balance(
        "Balance", "Last Day", "<=", "All entries to the period's last day, before that day's closing entries."
    ),
    _result("Revenue", "Income", "-", "The category Income, without closing entries."),
    _result("Cost of Goods Sold", "Cost of Goods Sold", "", "That category, without closing entries."),
    _result("Expenses", "Expense", "", "The category Expense, without closing entries."),
    _result("Net Profit", "", "-", "All income statement accounts, with or without a category. Costs are negative."),
    _amount("GL Entry", "Gross Profit", "[Revenue] - [Cost of Goods Sold]", "Revenue less Cost of Goods Sold."),
    _amount(
        "GL Entry",
        "Other Result",
        "[Net Profit] - [Gross Profit] + [Expenses]",
        "The part of Net Profit on accounts that have none of the categories Income, Cost of Goods Sold and Expense.",
    ),
    _ratio("GL Entry", "Gross Profit %", "Gross Profit", "Revenue"),
    _year_to_date("GL Entry", "Revenue"),
    _year_to_date("GL Entry", "Net Profit"),
    _last_year("GL Entry", "Revenue"),
)


def _balance_sheet_total(category: str) -> Measure:
    dax = f"CALCULATE([Balance Sheet Amount], KEEPFILTERS('Balance Sheet'[Category] = \"{category}\"))"
    return _amount("Balance Sheet", category, dax, f"The category {category}, on the Balance Sheet Date.")


def _at_month_end(table: str, column: str, day: str) -> str:
    return _by_company(f"CALCULATE(SUM('{table}'[Row {column}]), KEEPFILTERS('{table}'[Month End] = _day))", _day=day)


_BALANCE_SHEET = (
    Measure(
        "Balance Sheet",
        "Balance Sheet Date",
        "MAX('Balance Sheet'[Month End])",
        _DAY,
        "The period's last month end that has a balance sheet.",
    ),
    _amount(
        "Balance Sheet",
        "Balance Sheet Amount",
        "IF(\n    HASONEVALUE('Balance Sheet'[Category]) && NOT ISCROSSFILTERED('Dimension Set'),\n"
        + indent(_at_month_end("Balance Sheet", "Amount", "[Balance Sheet Date]"), "    ")
        + "\n)",
        "The balance on the Balance Sheet Date, with credits positive for Liabilities and Equity. It is blank across "
        "categories, and for a dimension, where Balance serves.",
    ),
    *map(_balance_sheet_total, ("Assets", "Liabilities", "Equity", "Uncategorised")),
)


def _ledger(party: str, name: str) -> tuple[Measure, ...]:
    movement, today, aging = (f"{party} {kind}" for kind in ("Movement", "Open", "Aging"))
    overdue = f"CALCULATE([Open {name}], KEEPFILTERS('{today}'[Days Overdue] > 0))"
    return (
        _balance(movement, name, f"SUM('{movement}'[Row Owed LCY])", "What is owed. An unpaid invoice is positive."),
        _sum(today, f"Open {name}", "Owed LCY", "What was open at the refresh, whatever period is chosen."),
        _amount(today, f"Overdue {name}", overdue, f"The part of Open {name} that was past its due date."),
        _ratio(today, f"Overdue {name} %", f"Overdue {name}", f"Open {name}"),
        _amount(
            aging, f"Aged {name}", _at_month_end(aging, "Owed LCY", "[Aging Date]"), "What was open on the Aging Date."
        ),
    )


_SALES = (
    _sum("Sales", "Sales Amount", "Sales Amount", "Invoiced sales of items, less returns."),
    _sum("Sales", "Sales Cost", "Cost Amount", "The cost of those sales."),
    _sum("Sales", "Margin", "Margin", "Sales Amount less Sales Cost."),
    _ratio("Sales", "Margin %", "Margin", "Sales Amount"),
    _sum("Sales", "Discounts", "Discount Amount", "The discounts that Sales Amount is already net of."),
    Measure("Sales", "Quantity Sold", "SUM('Sales'[Row Quantity])", _AMOUNT, "In each item's base unit of measure."),
    _year_to_date("Sales", "Sales Amount"),
    _last_year("Sales", "Sales Amount"),
    _balance(
        "Inventory Movement",
        "Inventory Value",
        "SUM('Inventory Movement'[Row Cost Actual]) + SUM('Inventory Movement'[Row Cost Expected])",
        "The actual and expected cost of the inventory.",
    ),
)

MEASURES = (
    *_DAYS,
    *_GENERAL_LEDGER,
    *_BALANCE_SHEET,
    *_ledger("Customer", "Receivables"),
    *_ledger("Vendor", "Payables"),
    *_SALES,
)
