"""The views of sales and of the inventory."""

from bcdesk.reporting.views.cards import SALE, SOLD_TO
from bcdesk.reporting.views.query import Rows, carried_forward, latest_month
from bcdesk.reporting.views.sources import Sources, nested

_CAPACITY = 7
"""The blank Item Ledger Entry Type, whose costs belong to work in progress."""
_ENTRY = "entry_no posting_date entry_type document_type:name document_no item_no location_code dimension_set_id"
_STOCK = ("quantity", "cost_actual", "cost_expected")


def sales(sources: Sources) -> Rows:
    is_sale = f"{sources.sql.unselective('e.entry_type')} = {SALE}"
    amounts = "invoiced_quantity sales_amount cost_actual cost_non_inventory discount_amount"
    entries = sources.table(5802, f"{_ENTRY} source_type source_no salesperson_code {amounts}")
    values = {
        "document_type": "b.document_type_name",
        "quantity": "-b.invoiced_quantity$",
        "cost_amount": "-b.cost_actual$ - b.cost_non_inventory$",
        "margin": "b.sales_amount$ + b.cost_actual$ + b.cost_non_inventory$",
        "discount_amount": "-b.discount_amount$",
    }
    return Rows(f"SELECT e.*, {SOLD_TO} AS customer_no\nFROM {entries} AS e\nWHERE {is_sale}", ("entry_no",), values)


def inventory_movements(sources: Sources) -> Rows:
    fields = f"{_ENTRY} entry_type:name posting_group {' '.join(_STOCK)} cost_posted expected_cost_posted"
    values = {"document_type": "b.document_type_name", "entry_type": "b.entry_type_name"}
    return Rows(
        f"SELECT e.*\nFROM {sources.table(5802, fields)} AS e\nWHERE e.entry_type <> {_CAPACITY}", ("entry_no",), values
    )


def inventory_value(sources: Sources) -> Rows:
    sql = sources.sql
    month_no = sql.month_no("e.posting_date")
    months = f"""SELECT e.company, e.item_no, e.location_code, {month_no} AS month_no,
  {sql.each(*(f"SUM(e.{name}$) AS {name}$" for name in _STOCK))}
FROM {sources.table(5802, f"posting_date entry_type item_no location_code {' '.join(_STOCK)}")} AS e
WHERE e.entry_type <> {_CAPACITY}
GROUP BY e.company, e.item_no, e.location_code, {month_no}"""
    carried = carried_forward(sql, months, "m.item_no, m.location_code", _STOCK, latest_month(sql), while_open=True)
    query = f"""SELECT f.company, f.item_no, f.location_code, f.shown_month_no AS month_no,
  {sql.each(*(f"f.{name}_total$ AS {name}$" for name in _STOCK))}
FROM {nested(carried)} AS f"""
    return Rows(query, ("item_no", "location_code", "month"), {"inventory_value": "b.cost_actual$ + b.cost_expected$"})
