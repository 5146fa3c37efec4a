"""What the rpt_ views are: their names, columns, types and meanings. The SQL is in `views`.

No view shows a row that is flagged `_deleted`. Today is the database server's date, and a date before 1900 is shown as
1900-01-01. Texts are empty where BC's are blank.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

PREFIX = "rpt_"
DIMENSION_SLOTS = range(1, 9)
AGE_BUCKETS = ("Not due", "1-30", "31-60", "61-90", "Over 90")
CATEGORIES = ("Uncategorised", "Assets", "Liabilities", "Equity", "Income", "Cost of Goods Sold", "Expense")
"""By the ordinal of Account Category."""
UNCLOSED_PROFIT = "Profit not yet closed"


class Kind(StrEnum):
    KEY = "key"
    """ASCII text that stays distinct where case and trailing spaces are ignored."""
    TEXT = "text"
    INTEGER = "integer"
    """A bigint."""
    FLAG = "flag"
    """An integer, 0 or 1, so that one query runs on every database."""
    DATE = "date"
    AMOUNT = "amount"
    """A decimal(19,4). SQLite adds exactly, and shows the result as a REAL."""
    QUANTITY = "quantity"
    """A double."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    meaning: str
    refers_to: str = ""
    """The view whose key this column holds."""
    currency: str = ""
    """For an amount: the column that names its currency."""


@dataclass(frozen=True)
class View:
    name: str
    description: str
    columns: tuple[Column, ...]
    """The first is the key."""

    @property
    def key(self) -> str:
        return self.columns[0].name

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}


def _text(name: str, meaning: str) -> Column:
    return Column(name, Kind.TEXT, meaning)


def _integer(name: str, meaning: str) -> Column:
    return Column(name, Kind.INTEGER, meaning)


def _flag(name: str, meaning: str) -> Column:
    return Column(name, Kind.FLAG, meaning)


def _date(name: str, meaning: str, refers_to: str = "") -> Column:
    return Column(name, Kind.DATE, meaning, refers_to)


def _amount(name: str, meaning: str, currency: str = "currency") -> Column:
    return Column(name, Kind.AMOUNT, meaning, currency=currency)


def _reference(name: str) -> Column:
    return Column(f"{name}_key", Kind.KEY, f"The row of rpt_{name}.", f"rpt_{name}")


def _view(name: str, key: str, description: str, *columns: Column) -> View:
    """Declares a view whose rows each belong to one company."""
    own_key = Column(key, Kind.KEY, "Identifies the row among those of all companies.")
    return View(PREFIX + name, description, (own_key, _reference("company"), _COMPANY, *columns))


def _fiscal_day(of: str) -> Column:
    return Column("fiscal_day_key", Kind.KEY, f"The row of rpt_fiscal_calendar for {of}.", "rpt_fiscal_calendar")


_COMPANY = _text("company", "The company, as in _company.")
_CURRENCY = _text("currency", 'The company\'s LCY Code, or "LCY (<company>)" where that is blank.')
_ENTRY_NO = _integer("entry_no", "Entry No.")
_POSTED = (_date("posting_date", "Posting Date.", "rpt_date"), _fiscal_day("posting_date"))
_MONTH = (
    _date("month", "The month's first day.", "rpt_date"),
    _date("month_end", "The month's last day."),
    _fiscal_day("month_end"),
)
_DOCUMENT = (
    _text("document_type", "The name of Document Type, such as Invoice."),
    _text("document_no", "Document No."),
)
_DIMENSIONS = _reference("dimension_set")
_ACCOUNT = (_reference("account"), _text("account_no", "The G/L account's No."))
_ACCOUNT_NAME = _text("account_name", "The account's Name.")
_CATEGORY = (
    _text("category", f"Account Category: {', '.join(CATEGORIES[1:])}, or {CATEGORIES[0]} where it is blank."),
    _integer("category_order", "1 to 6 in that order, and 7 for Uncategorised."),
    _text("subcategory", "The Description of the account's subcategory, or else the same as category."),
)
_ITEM = (_reference("item"), _text("item_no", "Item No."), _text("location_code", "Location Code."))
_HAS_CARD = _flag("has_card", "0 for a number, perhaps blank, that entries have and no card has.")

COMPANY = View(
    "rpt_company",
    "One row for each company that the reports cover.",
    (
        Column("company_key", Kind.KEY, "Identifies the company. The other views' keys start with it."),
        _COMPANY,
        _text("company_name", "The company's present display name in BC, or else its present name."),
        _CURRENCY,
    ),
)

DATE = View(
    "rpt_date",
    "One row for each day, shared by all companies. It covers whole calendar years, from the earliest to the latest of "
    "today and the posting dates of G/L, detailed customer, detailed vendor and value entries.",
    (
        _date("date", "The day."),
        _integer("year", "The calendar year."),
        _integer("quarter", "The calendar quarter, 1 to 4."),
        _integer("month_no", "The month, 1 to 12."),
        _text("month_name", "The month's English name."),
        _text("year_month", "The month, as in 2024-03."),
        _date("month", "The month's first day."),
        _date("month_end", "The month's last day."),
        _integer("day", "The day of the month."),
        _integer("weekday", "1 for Monday to 7 for Sunday."),
    ),
)

FISCAL_CALENDAR = _view(
    "fiscal_calendar",
    "fiscal_day_key",
    "One row for each company and day of rpt_date, with BC's accounting period. As in BC, the last period has no end. "
    "Days before the company's first fiscal year have calendar years and months.",
    _date("date", "The day."),
    _text("fiscal_year", "As in 2024 for a year that starts on 1 January, and otherwise as in 2024/25."),
    _date("fiscal_year_start", "The latest Starting Date with New Fiscal Year, up to the day."),
    _integer("fiscal_period", "The period's number in its fiscal year, from 1."),
    _text("period_name", "The period's Name, or else the month's English name."),
    _date("period_start", "The latest Starting Date up to the day."),
    _date("period_end", "The day before the next period starts. It is NULL in the last period."),
    _flag("is_closed", "1 if the period is Closed."),
)

ACCOUNT = _view(
    "account",
    "account_key",
    "One row for each G/L account, including headings and totals, which have no entries.",
    _ACCOUNT[1],
    _ACCOUNT_NAME,
    _text("account_type", "The name of Account Type, such as Posting."),
    _text("statement", "Income Statement where Income/Balance says so, and otherwise Balance Sheet."),
    *_CATEGORY,
    _integer("indentation", "Indentation."),
    _text("totaling", "Totaling."),
    _HAS_CARD,
)


def _party(party: str, person: str) -> View:
    return _view(
        party,
        f"{party}_key",
        f"One row for each {party}.",
        _text(f"{party}_no", "No."),
        _text(f"{party}_name", "Name."),
        _text("city", "City."),
        _text("country_code", "Country/Region Code."),
        _text("posting_group", f"{party.title()} Posting Group, as on the card today."),
        _text(f"{person}_code", f"{person.title()} Code."),
        _HAS_CARD,
    )


CUSTOMER = _party("customer", "salesperson")
VENDOR = _party("vendor", "purchaser")

ITEM = _view(
    "item",
    "item_key",
    "One row for each item.",
    _text("item_no", "No."),
    _text("item_name", "Description."),
    _text("item_type", "The name of Type, such as Inventory."),
    _text("item_category", "Item Category Code."),
    _text("base_unit", "Base Unit of Measure."),
    _text("posting_group", "Inventory Posting Group, as on the card today."),
    _HAS_CARD,
)


def _slot(slot: int) -> tuple[Column, ...]:
    role = f"{'Global' if slot <= 2 else 'Shortcut'} Dimension {slot}"
    return (
        _text(f"dimension_{slot}", f"The code of the company's {role}, such as DEPARTMENT."),
        _text(f"dimension_{slot}_code", "The code of the set's value for it. It is empty if the set has none."),
        _text(f"dimension_{slot}_name", "That value's Name."),
    )


DIMENSION_SET = _view(
    "dimension_set",
    "dimension_set_key",
    "One row for each dimension set. Set 0 has no values, and nor has a set that so far only entries name.",
    _integer("dimension_set_id", "Dimension Set ID."),
    *(column for slot in DIMENSION_SLOTS for column in _slot(slot)),
)

DIMENSION_SET_ENTRY = _view(
    "dimension_set_entry",
    "dimension_set_entry_key",
    "One row for each value in a dimension set, also of dimensions that are not shortcuts. Join it for one dimension "
    "at a time, or amounts are counted once for each.",
    _DIMENSIONS,
    _integer("dimension_set_id", "Dimension Set ID."),
    _text("dimension_code", "Dimension Code."),
    _text("dimension_name", "The dimension's Name."),
    _text("value_code", "Dimension Value Code."),
    _text("value_name", "The value's Name."),
)

GL_ENTRY = _view(
    "gl_entry",
    "gl_entry_key",
    "One row for each G/L entry. Debits are positive.",
    _ENTRY_NO,
    *_ACCOUNT,
    *_POSTED,
    _flag("is_closing", "1 if the entry was posted on a closing date."),
    *_DOCUMENT,
    _text("description", "Description."),
    _text("source_code", "Source Code."),
    _integer("transaction_no", "Transaction No."),
    _flag("is_system_created", "System-Created Entry."),
    _DIMENSIONS,
    _CURRENCY,
    _amount("net_change", "Amount, or 0 for a closing entry."),
    _amount("debit", "Debit Amount, or 0 for a closing entry. A correction's is negative."),
    _amount("credit", "Credit Amount, or 0 for a closing entry. A correction's is negative."),
    _amount("closing_entries", "Amount for a closing entry, and otherwise 0."),
    _amount("closing_debit", "Debit Amount for a closing entry, and otherwise 0."),
    _amount("closing_credit", "Credit Amount for a closing entry, and otherwise 0."),
)

TRIAL_BALANCE = _view(
    "trial_balance",
    "trial_balance_key",
    "One row for each account and month, with or without entries, from the account's first entry to the later of today "
    "and the company's last G/L entry. Debits are positive.",
    *_ACCOUNT,
    _ACCOUNT_NAME,
    *_MONTH,
    _CURRENCY,
    _amount("opening_balance", "The Amount of all entries before the month, including closing entries."),
    _amount("debit", "The month's Debit Amount, without closing entries."),
    _amount("credit", "The month's Credit Amount, without closing entries."),
    _amount("net_change", "The month's Amount, without closing entries."),
    _amount("closing_entries", "The Amount of the month's closing entries."),
    _amount("closing_debit", "The Debit Amount of the month's closing entries."),
    _amount("closing_credit", "The Credit Amount of the month's closing entries."),
    _amount("balance", "The Amount of all entries up to month_end, before that day's closing entries."),
)

INCOME_STATEMENT = _view(
    "income_statement",
    "income_statement_key",
    "One row for each income statement account and month in which it has entries other than closing entries.",
    *_ACCOUNT,
    _ACCOUNT_NAME,
    *_CATEGORY,
    *_MONTH,
    _CURRENCY,
    _amount("amount", "Minus net_change, so income is positive, costs are negative, and the sum is the profit."),
)

BALANCE_SHEET = _view(
    "balance_sheet",
    "balance_sheet_key",
    "The rows of rpt_trial_balance for balance sheet accounts. A company's income statement accounts are added up in "
    f'one more row a month, "{UNCLOSED_PROFIT}" under Equity, whose account_key and account_no are NULL.',
    *_ACCOUNT,
    _ACCOUNT_NAME,
    *_CATEGORY,
    *_MONTH,
    _CURRENCY,
    _amount("balance", "As in rpt_trial_balance, so a company's rows for a month add up to 0."),
    _amount("amount", "Minus balance for Liabilities and Equity, and otherwise balance."),
)


def _ledger(party: str) -> tuple[View, View, View]:
    """The vendors' views mirror the customers'. Only `owed_lcy` differs in sign."""
    is_customer = party == "customer"
    entry = (
        _reference(party),
        _text(f"{party}_no", f"{party.title()} No."),
        _integer("entry_no", "The ledger entry's Entry No."),
        *_DOCUMENT,
        _date("due_date", "The ledger entry's Due Date, or its Posting Date where that is blank."),
        _DIMENSIONS,
        _CURRENCY,
        _text("entry_currency", "The ledger entry's Currency Code, or the same as currency where that is blank."),
    )
    sign = f"An invoice is {'positive' if is_customer else 'negative'}, as in BC."

    def owed(column: str) -> Column:
        meaning = f"The same as {column}" if is_customer else f"Minus {column}"
        return _amount("owed_lcy", f"{meaning}, so that an unpaid invoice is positive.")

    def aged(day: str, entries: str) -> tuple[Column, ...]:
        return (
            _amount("remaining", f"The Amount of {entries}.", "entry_currency"),
            _amount("remaining_lcy", f"The Amount (LCY) of {entries}. {sign}"),
            owed("remaining_lcy"),
            _integer("days_overdue", f"The days from due_date to {day}. It is 0 or less while nothing is overdue."),
            _text("age_bucket", f"By days_overdue: {', '.join(AGE_BUCKETS)}."),
            _integer("age_bucket_order", "1 to 5, in that order."),
        )

    return (
        _view(
            f"{party}_open",
            f"{party}_open_key",
            f"One row for each {party} ledger entry whose remaining or remaining_lcy is not 0, aged as of today.",
            *entry,
            *_POSTED,
            *aged("today", "all its detailed entries, whatever their dates"),
        ),
        _view(
            f"{party}_aging",
            f"{party}_aging_key",
            f"One row for each month end up to today, and each {party} ledger entry whose remaining or remaining_lcy "
            "was not 0 then.",
            *entry,
            _date("posting_date", "The ledger entry's Posting Date."),
            *_MONTH,
            *aged("month_end", "its detailed entries up to month_end"),
        ),
        _view(
            f"{party}_movement",
            f"{party}_movement_key",
            f"One row for each detailed {party} entry, with the document that it belongs to. Those up to any date add "
            f"up to what was open then. No {party} view counts an entry that is Excluded from calculation.",
            *entry,
            _integer("detail_no", "The detailed entry's Entry No."),
            _text("entry_type", "The name of its Entry Type, such as Initial Entry or Application."),
            *_POSTED,
            _text("posting_group", "Its Posting Group, or the ledger entry's where that is blank."),
            _integer("transaction_no", "Its Transaction No."),
            _amount("amount", "Its Amount.", "entry_currency"),
            _amount("amount_lcy", f"Its Amount (LCY). {sign}"),
            owed("amount_lcy"),
        ),
    )


CUSTOMER_OPEN, CUSTOMER_AGING, CUSTOMER_MOVEMENT = _ledger("customer")
VENDOR_OPEN, VENDOR_AGING, VENDOR_MOVEMENT = _ledger("vendor")

SALES = _view(
    "sales",
    "sales_key",
    "One row for each value entry whose Item Ledger Entry Type is Sale. A sale is positive, and a return negative. "
    "Invoice lines for G/L accounts and resources have no value entries, and so are not here.",
    _ENTRY_NO,
    *_POSTED,
    *_DOCUMENT,
    _reference("customer"),
    _text("customer_no", "Source No. where Source Type is Customer, and otherwise empty."),
    *_ITEM,
    _text("salesperson_code", "Salespers./Purch. Code."),
    _DIMENSIONS,
    Column("quantity", Kind.QUANTITY, "Minus Invoiced Quantity."),
    _CURRENCY,
    _amount("sales_amount", "Sales Amount (Actual)."),
    _amount("cost_amount", "Minus the sum of Cost Amount (Actual) and Cost Amount (Non-Invtbl.)."),
    _amount("margin", "sales_amount less cost_amount."),
    _amount("discount_amount", "Minus Discount Amount."),
)

INVENTORY_MOVEMENT = _view(
    "inventory_movement",
    "inventory_movement_key",
    "One row for each value entry whose Item Ledger Entry Type is not blank. What enters the inventory is positive.",
    _ENTRY_NO,
    *_POSTED,
    _text("entry_type", "The name of Item Ledger Entry Type, such as Purchase."),
    *_DOCUMENT,
    *_ITEM,
    _text("posting_group", "Inventory Posting Group."),
    _DIMENSIONS,
    Column("quantity", Kind.QUANTITY, "Item Ledger Entry Quantity."),
    _CURRENCY,
    _amount("cost_actual", "Cost Amount (Actual)."),
    _amount("cost_expected", "Cost Amount (Expected)."),
    _amount("cost_posted", "Cost Posted to G/L."),
    _amount("expected_cost_posted", "Expected Cost Posted to G/L."),
)

INVENTORY_VALUE = _view(
    "inventory_value",
    "inventory_value_key",
    "The sums of rpt_inventory_movement up to each month's end, by item and location, until the later of today and the "
    "company's last movement. A month is left out if quantity, cost_actual and cost_expected are all 0.",
    *_ITEM,
    *_MONTH,
    Column("quantity", Kind.QUANTITY, "The quantity at month_end."),
    _CURRENCY,
    _amount("cost_actual", "The invoiced cost at month_end."),
    _amount("cost_expected", "The cost at month_end that is not yet invoiced."),
    _amount("inventory_value", "cost_actual plus cost_expected."),
)

VIEWS = (
    COMPANY,
    DATE,
    FISCAL_CALENDAR,
    ACCOUNT,
    CUSTOMER,
    VENDOR,
    ITEM,
    DIMENSION_SET,
    DIMENSION_SET_ENTRY,
    GL_ENTRY,
    TRIAL_BALANCE,
    INCOME_STATEMENT,
    BALANCE_SHEET,
    CUSTOMER_OPEN,
    CUSTOMER_AGING,
    CUSTOMER_MOVEMENT,
    VENDOR_OPEN,
    VENDOR_AGING,
    VENDOR_MOVEMENT,
    SALES,
    INVENTORY_MOVEMENT,
    INVENTORY_VALUE,
)
BY_NAME = {view.name: view for view in VIEWS}
