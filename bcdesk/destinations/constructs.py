"""The few pieces of a statement that SQLAlchemy lacks. With them, one statement compiles for every database.

This module spells them in standard SQL. A database that needs another spelling, or a piece that has no standard one,
registers it with `@compiles` in its own module.
"""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from bcdesk.destinations.tables import SqlType

EXACT_COLLATION = "Latin1_General_100_BIN2"

Condition = sa.ColumnElement[bool]
Columns = Sequence[sa.Column[Any]]
Expressions = Sequence[sa.ColumnElement[Any]]


class DeclaredType(sa.types.UserDefinedType[object]):
    """A column type that leaves values alone. SQLAlchemy's own types would pass SQLite's decimals through a float."""

    cache_ok = True

    def __init__(self, sql: str, sql_type: SqlType) -> None:
        self.sql = sql
        self.sql_type = sql_type

    def get_col_spec(self, **_: Any) -> str:
        return self.sql


class _RowComparison(sa.ColumnElement[Any]):
    inherit_cache = False

    def __init__(self, left: Columns, right: Columns) -> None:
        self.left = left
        self.right = right


class RowsDiffer(_RowComparison):
    """Whether two rows differ at all: NULL equals NULL, and case and trailing spaces count."""

    inherit_cache = False


class IsAmong(_RowComparison):
    """Whether the left columns equal the right ones in any row of the right ones' table."""

    inherit_cache = False


class InDatabaseCollation(FunctionElement[Any]):
    """A text column as a view on SQL Server shows it."""

    inherit_cache = True


class IsOutsideAscii(FunctionElement[Any]):
    """Whether an exact text column holds a character that is not printable ASCII."""

    inherit_cache = True


class IsMalformedGuid(FunctionElement[Any]):
    """Whether a GUID column holds NULL or, in SQLite, anything but a GUID in lower case."""

    inherit_cache = True


class SumOfHashes(FunctionElement[Any]):
    """The sum that `SqlTableRows.checksum_of` describes. A dialect without `has_sha256` lists the pairs instead."""

    inherit_cache = True


class CountRows(sa.ColumnElement[int]):
    inherit_cache = True
    _traverse_internals: list[Any] = []  # noqa: RUF012 - it has no parts, so every instance compiles alike


def columns_equal(left: Expressions, right: Expressions) -> Condition:
    return sa.and_(*(one == other for one, other in zip(left, right, strict=True)))


def any_row(table: sa.Table, *conditions: Condition) -> sa.Exists:
    return sa.select(sa.literal_column("1")).select_from(table).where(*conditions).correlate_except(table).exists()


@compiles(RowsDiffer)
def _rows_differ(element: RowsDiffer, compiler: SQLCompiler, **options: Any) -> str:
    left, right = (compiler.process(sa.tuple_(*side), **options) for side in (element.left, element.right))
    return f"{left} IS DISTINCT FROM {right}"


@compiles(IsAmong)
def _is_among(element: IsAmong, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(any_row(element.right[0].table, columns_equal(element.left, element.right)), **options)


@compiles(InDatabaseCollation)
def _in_database_collation(element: InDatabaseCollation, compiler: SQLCompiler, **options: Any) -> str:
    return f"{compiler.process(element.clauses, **options)} COLLATE DATABASE_DEFAULT"


@compiles(IsMalformedGuid)
def _is_malformed_guid(element: IsMalformedGuid, compiler: SQLCompiler, **options: Any) -> str:
    return f"{compiler.process(element.clauses, **options)} IS NULL"


@compiles(CountRows)
def _count_rows(element: CountRows, compiler: SQLCompiler, **options: Any) -> str:
    return "count(*)"
