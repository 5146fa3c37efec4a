"""Counts that show whether a page has arrived, at a cost that does not grow with the table."""

from collections.abc import Sequence
from typing import Any

from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.tables import INTEGER_KINDS, TableSchema, TypeKind
from bcdesk.model.layout import COMPANY_COLUMN, Row, column_of

_PAGES_COUNTED = 5


def most_counted(rows: Sequence[Row]) -> int:
    return _PAGES_COUNTED * len(rows)


def count_query(dialect: Dialect, company: str, schema: TableSchema, rows: Sequence[Row]) -> tuple[Any, ...]:
    """A query with its parameters. It counts the company's rows, and those in the page's range of keys.

    The range is one stretch of the primary key: its first columns as far as the page has one value in each, and the
    next from its lowest to its highest. Each count stops at `most_counted`, and the database may sort texts otherwise
    than Python. Both can only make a count grow by too little, so neither can hide a lost row.
    """
    conditions, parameters = [f"{dialect.quote(COMPANY_COLUMN)} = ?"], [company]
    for name in schema.primary_key:
        if name == COMPANY_COLUMN:
            continue
        if schema.column(name).sql_type.kind not in (*INTEGER_KINDS, TypeKind.TEXT):
            break
        values = column_of(rows, schema.position(name) - 1)
        low, high = min(values), max(values)
        if low != high:
            conditions.append(f"{dialect.quote(name)} BETWEEN ? AND ?")
            parameters += [low, high]
            break
        conditions.append(f"{dialect.quote(name)} = ?")
        parameters.append(low)

    def count(where: str) -> str:
        return f"(SELECT COUNT(*) FROM (SELECT TOP (?) 1 AS one FROM {dialect.name_of(schema)} WHERE {where}) AS found)"

    most = most_counted(rows)
    return f"SELECT {count(conditions[0])}, {count(' AND '.join(conditions))}", most, company, most, *parameters
