"""From a view's rows to its whole query, with the keys, the currency and the types that the catalog declares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bcdesk.reporting.catalog import DIMENSION_SET, VIEWS, Column, Kind, View
from bcdesk.reporting.views.expressions import MONTH_PLACES, Expressions
from bcdesk.reporting.views.sources import Sources, nested

_CODE_LENGTH = 20
_JOINED = {column.refers_to for view in VIEWS for column in view.columns}
_KEY_PARTS = {
    "account_key": "account_no",
    "customer_key": "customer_no",
    "vendor_key": "vendor_no",
    "item_key": "item_no",
    "dimension_set_key": "dimension_set_id",
}
_CODES = {
    "account_no": ((15, "no"), (17, "account_no")),
    "customer_no": ((18, "no"), (379, "no"), (5802, "source_no")),
    "vendor_no": ((23, "no"), (380, "no")),
    "item_no": ((27, "no"), (5802, "item_no")),
    "location_code": ((5802, "location_code"),),
    "document_no": ((17, "document_no"), (21, "document_no"), (25, "document_no"), (5802, "document_no")),
    "source_code": ((17, "source_code"),),
    "posting_group": tuple((table, "posting_group") for table in (18, 21, 23, 25, 27, 379, 380, 5802)),
    "salesperson_code": ((18, "person_code"), (5802, "salesperson_code")),
    "purchaser_code": ((23, "person_code"),),
    "item_category": ((27, "item_category"),),
    "base_unit": ((27, "base_unit"),),
    "dimension_code": ((480, "dimension_code"),),
    "value_code": ((480, "value_code"),),
    **{f"dimension_{slot}_code": ((480, "value_code"),) for slot in range(1, 9)},
}
"""The fields whose codes a column shows."""


@dataclass(frozen=True)
class Rows:
    """What a view selects from. The rows are called b, and have a `company`."""

    query: str
    key: Sequence[str]
    """The columns of the view that identify a row within its company."""
    values: Mapping[str, str] = field(default_factory=dict)
    """The columns that are not simply b's. The columns of a month come from b.month_no."""
    joins: str = ""
    null_in_key: bool = False


def view_query(sources: Sources, view: View, rows: Rows) -> str:
    sql = sources.sql
    values = {column.name: f"b.{column.name}{'$' if _is_number(column) else ''}" for column in view.columns}
    values |= {name: f"c.{name}" for name in ("company_key", "company_name", "currency")}
    values |= {"month": sql.month_start("b.month_no"), "month_end": sql.month_end("b.month_no"), **rows.values}

    def key(*names: str, for_null: bool = False) -> str:
        parts = ["c.company_key"]
        for name in names:
            column = view.by_name.get(name) or DIMENSION_SET.by_name[name]
            part = _key_part(sources, column, values.get(name, f"b.{name}"))
            parts += ["':'", f"COALESCE({part}, '*')" if for_null else part]
        return sql.concat(*parts)

    day = next((name for name in ("month_end", "posting_date") if name in view.by_name), "date")
    keys = {name: key(part) for name, part in {**_KEY_PARTS, "fiscal_day_key": day}.items() if name in view.by_name}
    if rows.key:
        keys[view.key] = key(*rows.key, for_null=rows.null_in_key)
    values |= keys
    items = ",\n  ".join(_item(sources, column, values[column.name]) for column in view.columns)
    lines = [f"SELECT\n  {items}", f"FROM {nested(rows.query)} AS b"]
    if "company" in view.by_name:
        # Every row finds its company. With an inner join, a planner would expect few to, and choose slow plans.
        lines.append(f"LEFT JOIN {sources.companies()} AS c ON c.company = {sql.unselective('b.company')}")
    query = "\n".join(filter(None, [*lines, rows.joins]))
    is_joined = view.name in _JOINED or (sql.joins_only_on_columns and "month" in view.by_name)
    return sql.once(query) if is_joined else query


def failing_query(sql: Expressions, view: View, message: str) -> str:
    """It has the view's columns, so that grants and other views on it stay. No rows would look like a figure of 0."""
    items = ",\n  ".join(f"{sql.cast('NULL', each.kind)} AS {sql.dialect.quote(each.name)}" for each in view.columns)
    return f"SELECT\n  {items}\nWHERE {sql.failure(f'bcdesk: {message}')}"


def carried_forward(
    sql: Expressions, months: str, key: str, totals: Sequence[str], last_month: str, while_open: bool = False
) -> str:
    """Repeats each row of `months`, called m, up to its key's next row or else to `last_month`, reading them once.

    It adds `<name>_total` for each of `totals`, `shown_month_no`, and `is_first`, which is 0 in the repetitions. With
    `while_open`, it leaves out the rows whose totals are all 0.
    """
    order = f"PARTITION BY m.company, {key} ORDER BY m.month_no"
    running = sql.each(*(f"SUM(m.{name}$) OVER ({order} ROWS UNBOUNDED PRECEDING) AS {name}_total$" for name in totals))
    spans = f"""SELECT m.*, {running},
  COALESCE(LEAD(m.month_no) OVER ({order}), {last_month} + 1) - m.month_no AS span
FROM {nested(months)} AS m"""
    joins, step = sql.repeat("r.span", MONTH_PLACES)
    is_open = " OR ".join(f"{sql.quantity(f'r.{name}_total$')} <> 0" for name in totals)
    return f"""SELECT r.*, r.month_no + {step} AS shown_month_no, CASE WHEN {step} = 0 THEN 1 ELSE 0 END AS is_first
FROM {nested(spans)} AS r
{joins}""" + (f"\nWHERE {is_open}" if while_open else "")


def latest_month(sql: Expressions) -> str:
    """For `carried_forward`: the later of this month and the company's last."""
    last, now = "MAX(m.month_no) OVER (PARTITION BY m.company)", sql.month_no(sql.today)
    return f"CASE WHEN {last} > {now} THEN {last} ELSE {now} END"


def _is_number(column: Column) -> bool:
    return column.kind in (Kind.AMOUNT, Kind.QUANTITY)


def _key_part(sources: Sources, column: Column, value: str) -> str:
    sql = sources.sql
    if column.kind is Kind.DATE:
        return sql.iso(value)
    if column.kind is Kind.INTEGER:
        return sql.digits(value)
    lengths = (stored.length for table, source in _CODES[column.name] for stored in sources.fields(table, source))
    return sql.in_key(value, max(lengths, default=_CODE_LENGTH))


def _item(sources: Sources, column: Column, value: str) -> str:
    sql = sources.sql
    if column.kind is Kind.AMOUNT:
        shown = sql.amount(value)
    elif column.kind is Kind.QUANTITY:
        shown = sql.quantity(value)
    elif column.kind in (Kind.TEXT, Kind.KEY):
        # The columns that reports filter by are never NULL, and stay plain so that a filter reaches the table.
        is_plain = column.kind is Kind.KEY or column.name in ("company", *_KEY_PARTS.values())
        shown = sql.cast(value if is_plain else f"COALESCE({value}, '')", column.kind)
        fields = (stored for table, name in _CODES.get(column.name, ()) for stored in sources.fields(table, name))
        # Where the database's collation would take two codes for one, grouping by them would add up both.
        is_ambiguous = any(stored.exact_in_view for stored in fields)
        shown = sql.exact(shown) if is_ambiguous else sql.dialect.as_ordinary_text(shown)
    else:
        shown = sql.cast(value, column.kind)
    return f"{shown} AS {sql.dialect.quote(column.name)}"
