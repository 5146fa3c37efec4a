"""The few pieces of a statement that SQLAlchemy lacks. With them, one statement compiles for every database."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from bcdesk.destinations.tables import SqlType, TypeKind

EXACT_COLLATION = "Latin1_General_100_BIN2"

Condition = sa.ColumnElement[bool]
Columns = Sequence[sa.Column[Any]]
Expressions = Sequence[sa.ColumnElement[Any]]


class DeclaredType(sa.types.UserDefinedType[object]):
    """A column type that leaves values alone: SQLAlchemy's own would pass SQLite's decimals through a float."""

    cache_ok = True

    def __init__(self, sql: str, sql_type: SqlType) -> None:
        self.sql = sql
        self.sql_type = sql_type

    def get_col_spec(self, **_: Any) -> str:
        return self.sql

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[Any], Any] | None:
        return _iso_8601 if dialect.name == "mssql" and self.sql_type.kind is TypeKind.MOMENT else None


def _iso_8601(moment: str | None) -> str | None:
    """For a German or British login, a datetime column reads 2026-03-04 as 3 April unless a T and a time follow.

    SET DATEFORMAT would also cure that, but would change the meaning of dates in the user's own statements.
    """
    return None if moment is None else datetime.fromisoformat(moment).isoformat(timespec="milliseconds")


class _Condition(sa.ColumnElement[Any]):
    inherit_cache = False

    def __init__(self, left: Columns, right: Columns) -> None:
        self.left = left
        self.right = right


class RowsDiffer(_Condition):
    """Whether two rows differ at all: NULL equals NULL, and case and trailing spaces count."""

    inherit_cache = False


class IsAmong(_Condition):
    """Whether the left columns equal the right ones in any row of the right ones' table."""

    inherit_cache = False


class InDatabaseCollation(sa.ColumnElement[Any]):
    """A text column as a view on SQL Server shows it."""

    inherit_cache = False

    def __init__(self, column: sa.Column[Any]) -> None:
        self.column = column


class IsOutsideAscii(sa.ColumnElement[bool]):
    """Whether an exact text column holds a character that is not printable ASCII."""

    inherit_cache = False

    def __init__(self, column: sa.Column[Any]) -> None:
        self.column = column


class IsMalformedGuid(sa.ColumnElement[bool]):
    """Whether a GUID column holds NULL or, in SQLite, anything but a GUID in lower case."""

    inherit_cache = False

    def __init__(self, column: sa.Column[Any]) -> None:
        self.column = column


class CountRows(sa.ColumnElement[int]):
    inherit_cache = True
    _traverse_internals: list[Any] = []  # noqa: RUF012 - it has no parts, so every instance compiles alike


def columns_equal(left: Expressions, right: Expressions) -> sa.ColumnElement[bool]:
    return sa.and_(*(one == other for one, other in zip(left, right, strict=True)))


def any_row(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> sa.Exists:
    return sa.select(sa.literal_column("1")).select_from(table).where(*conditions).correlate_except(table).exists()


def _listed(columns: Columns, compiler: SQLCompiler, **options: Any) -> str:
    return ", ".join(compiler.process(column, **options) for column in columns)


@compiles(RowsDiffer)
def _differs(element: RowsDiffer, compiler: SQLCompiler, **options: Any) -> str:
    operator = "IS NOT" if compiler.dialect.name == "sqlite" else "IS DISTINCT FROM"
    return f"({_listed(element.left, compiler, **options)}) {operator} ({_listed(element.right, compiler, **options)})"


@compiles(RowsDiffer, "mssql")
def _differs_in_sql_server(element: RowsDiffer, compiler: SQLCompiler, **options: Any) -> str:
    def compared(column: sa.Column[Any]) -> str:
        name = compiler.process(column, **options)
        if isinstance(column.type, DeclaredType) and column.type.sql_type.kind is TypeKind.TEXT:
            # The collation would convert a varchar to code page 1252, where all Cyrillic letters are question marks.
            text = f"CAST({name} AS nvarchar(max))" if column.type.sql_type.encoding else name
            # Even a binary collation ignores trailing spaces.
            return f"{text} COLLATE {EXACT_COLLATION}, DATALENGTH({name})"
        return name

    left, right = (", ".join(map(compared, side)) for side in (element.left, element.right))
    return f"EXISTS (SELECT {left} EXCEPT SELECT {right})"


@compiles(IsAmong)
def _among(element: IsAmong, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(any_row(element.right[0].table, columns_equal(element.left, element.right)), **options)


@compiles(IsAmong, "sqlite")
def _among_in_sqlite(element: IsAmong, compiler: SQLCompiler, **options: Any) -> str:
    # SQLite answers EXISTS by reading the whole outer table, and IN through an index.
    return compiler.process(sa.tuple_(*element.left).in_(sa.select(*element.right).correlate(None)), **options)


@compiles(InDatabaseCollation)
def _in_database_collation(element: InDatabaseCollation, compiler: SQLCompiler, **options: Any) -> str:
    return f"{compiler.process(element.column, **options)} COLLATE DATABASE_DEFAULT"


@compiles(IsOutsideAscii)
def _is_outside_ascii(element: IsOutsideAscii, compiler: SQLCompiler, **options: Any) -> str:
    column = compiler.process(element.column, **options)
    return f"{column} GLOB '*[^ -~]*'" if compiler.dialect.name == "sqlite" else f"{column} LIKE N'%[^ -~]%'"


@compiles(IsMalformedGuid)
def _is_no_guid(element: IsMalformedGuid, compiler: SQLCompiler, **options: Any) -> str:
    column = compiler.process(element.column, **options)
    if compiler.dialect.name != "sqlite":
        return f"{column} IS NULL"
    pattern = "-".join("[0-9a-f]" * digits for digits in (8, 4, 4, 4, 12))
    return f"(typeof({column}) != 'text' OR {column} NOT GLOB '{pattern}')"


@compiles(CountRows)
def _count_rows(element: CountRows, compiler: SQLCompiler, **options: Any) -> str:
    return "COUNT_BIG(*)" if compiler.dialect.name == "mssql" else "count(*)"
