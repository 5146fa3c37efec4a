"""The query of each view in the catalog."""

from collections.abc import Callable, Mapping

from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.tables import TableSchema
from bcdesk.model.errors import Problem
from bcdesk.reporting import catalog
from bcdesk.reporting.views import calendar, cards, general_ledger, value_entries
from bcdesk.reporting.views.copies import Copies
from bcdesk.reporting.views.expressions import expressions_for
from bcdesk.reporting.views.open_entries import CUSTOMERS, VENDORS
from bcdesk.reporting.views.query import Rows, failing_query, view_query
from bcdesk.reporting.views.sources import Sources, Unavailable

_ROWS: dict[catalog.View, Callable[[Sources], Rows]] = {
    catalog.COMPANY: cards.companies,
    catalog.DATE: calendar.dates,
    catalog.FISCAL_CALENDAR: calendar.fiscal_calendar,
    catalog.ACCOUNT: cards.accounts,
    catalog.CUSTOMER: cards.customers,
    catalog.VENDOR: cards.vendors,
    catalog.ITEM: cards.items,
    catalog.DIMENSION_SET: cards.dimension_sets,
    catalog.DIMENSION_SET_ENTRY: cards.dimension_set_entries,
    catalog.GL_ENTRY: general_ledger.entries,
    catalog.TRIAL_BALANCE: general_ledger.trial_balance,
    catalog.INCOME_STATEMENT: general_ledger.income_statement,
    catalog.BALANCE_SHEET: general_ledger.balance_sheet,
    catalog.CUSTOMER_OPEN: CUSTOMERS.open_today,
    catalog.CUSTOMER_AGING: CUSTOMERS.aging,
    catalog.CUSTOMER_MOVEMENT: CUSTOMERS.movements,
    catalog.VENDOR_OPEN: VENDORS.open_today,
    catalog.VENDOR_AGING: VENDORS.aging,
    catalog.VENDOR_MOVEMENT: VENDORS.movements,
    catalog.SALES: value_entries.sales,
    catalog.INVENTORY_MOVEMENT: value_entries.inventory_movements,
    catalog.INVENTORY_VALUE: value_entries.inventory_value,
}


def query_of(
    view: catalog.View, dialect: Dialect, copies: Copies, schemas: Mapping[TableSchema, TableSchema | None]
) -> tuple[str, Problem | None]:
    """The view's query, and what is missing for it. If anything is, the query fails with those words."""
    sources = Sources(expressions_for(dialect), copies, schemas)
    try:
        return view_query(sources, view, _ROWS[view](sources)), None
    except Unavailable as error:
        return failing_query(sources.sql, view, str(error)), error.problem
