"""Turns the catalog of views into Power BI's tables and relationships."""

from bcdesk.reporting import catalog
from bcdesk.reporting.catalog import Kind, View
from bcdesk.reporting.powerbi.measures import MEASURES
from bcdesk.reporting.powerbi.model import Column, DataType, Model, Relationship, Table

_DIMENSIONS = (
    catalog.COMPANY,
    catalog.DATE,
    catalog.FISCAL_CALENDAR,
    catalog.ACCOUNT,
    catalog.CUSTOMER,
    catalog.VENDOR,
    catalog.ITEM,
    catalog.DIMENSION_SET,
)
_FACTS = (
    catalog.GL_ENTRY,
    catalog.BALANCE_SHEET,
    catalog.CUSTOMER_MOVEMENT,
    catalog.CUSTOMER_OPEN,
    catalog.CUSTOMER_AGING,
    catalog.VENDOR_MOVEMENT,
    catalog.VENDOR_OPEN,
    catalog.VENDOR_AGING,
    catalog.SALES,
    catalog.INVENTORY_MOVEMENT,
)
"""The views that only add these up by month are left out, because a measure can do that for any period."""

_AS_OF_TODAY = (catalog.CUSTOMER_OPEN, catalog.VENDOR_OPEN)
_CALENDARS = (catalog.DATE.name, catalog.FISCAL_CALENDAR.name)
_SHOWN_BY_DIMENSIONS = {"company", "currency", "account_no", "customer_no", "vendor_no", "item_no", "month"}
_SORTED_BY = {"category": "category_order", "age_bucket": "age_bucket_order", "month_name": "month_no"}
_WORDS = {"gl": "GL", "id": "ID", "lcy": "LCY", "no": "No."}
_TYPES: dict[Kind, DataType] = {
    Kind.KEY: "text",
    Kind.TEXT: "text",
    Kind.INTEGER: "integer",
    Kind.FLAG: "flag",
    Kind.DATE: "date",
    Kind.AMOUNT: "amount",
    Kind.QUANTITY: "number",
}
_REFRESHED = Column("Refreshed On", "", "date", "The day of the last refresh.", dax="TODAY()")


def build_model() -> Model:
    """Only facts refer to dimensions. A dimension that also referred to Company would give it a second path."""
    relationships = tuple(
        Relationship(
            _title(fact.name),
            _column_name(column),
            _title(target),
            _column_name(catalog.BY_NAME[target].columns[0]),
            # A chosen period would otherwise hide the open entries that were posted outside it.
            active=not (fact in _AS_OF_TODAY and target in _CALENDARS),
        )
        for fact in _FACTS
        for column in _imported(fact)
        if (target := _target(fact, column))
    )
    return Model(tuple(map(_table, (*_DIMENSIONS, *_FACTS))), relationships, MEASURES)


def _table(view: View) -> Table:
    columns = tuple(_column(view, column) for column in _imported(view))
    if view is catalog.COMPANY:
        columns += (_REFRESHED,)
    date_key = _title(view.key) if view is catalog.DATE else ""
    return Table(_title(view.name), view.name, view.description, columns, date_key)


def _imported(view: View) -> list[catalog.Column]:
    """A fact's own key is left out, since nothing refers to it and it would be the largest column in memory."""
    if view in _DIMENSIONS:
        return [column for column in view.columns if column.name != "company" or view is catalog.COMPANY]
    # The balance sheet has a line without an account, so it labels its lines itself.
    left_out = _SHOWN_BY_DIMENSIONS - {"account_no"} if view is catalog.BALANCE_SHEET else _SHOWN_BY_DIMENSIONS
    return [column for column in view.columns[1:] if column.name not in left_out]


def _target(view: View, column: catalog.Column) -> str:
    """A month's balance belongs to its last day in both calendars, so that they always choose the same rows."""
    return catalog.DATE.name if view in _FACTS and column.name == "month_end" else column.refers_to


def _column(view: View, column: catalog.Column) -> Column:
    # The measures follow the Date table, so a fact's own date would label a day's movement as its balance.
    is_second_date = column.kind is Kind.DATE and (
        (view is catalog.FISCAL_CALENDAR and column.name == "date")
        or (bool(_target(view, column)) and view not in _AS_OF_TODAY)
    )
    hidden = column.kind in (Kind.KEY, Kind.AMOUNT, Kind.QUANTITY) or column.name.endswith("_order") or is_second_date
    sort_by = _title(_SORTED_BY[column.name]) if column.name in _SORTED_BY else ""
    return Column(_column_name(column), column.name, _TYPES[column.kind], column.meaning, hidden, sort_by)


def _column_name(column: catalog.Column) -> str:
    """A measure may not share a column's name, and the plain names are the measures'."""
    return f"Row {_title(column.name)}" if column.kind in (Kind.AMOUNT, Kind.QUANTITY) else _title(column.name)


def _title(name: str) -> str:
    return " ".join(_WORDS.get(word, word.title()) for word in name.removeprefix(catalog.PREFIX).split("_"))
