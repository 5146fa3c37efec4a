"""T-SQL, and SQL Server's limits."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.mssql import pyodbc as sa_pyodbc
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from bcdesk.destinations.constructs import (
    EXACT_COLLATION,
    CountRows,
    DeclaredType,
    IsOutsideAscii,
    RowsDiffer,
    SumOfHashes,
)
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema, TypeKind, derived_name
from bcdesk.model.values import utf16_length

SYSTEM_DATABASES = ("master", "model", "msdb", "tempdb")
CLUSTERED_KEY_BYTES = 900
KEY_BYTES = 1700
ROW_BYTES = 8060
_NAME_UNITS = 128
_LONGEST_NVARCHAR = 4000
_LENGTH_PREFIX = 2
_OFF_ROW_POINTER = 24
_ROW_OVERHEAD = 8 + 14
"""The header, and the version tag that READ_COMMITTED_SNAPSHOT adds."""

# .NET fails on a decimal whose digits, without the point, exceed 2**96 (7.9e28). With 20 places that is any amount
# from 792,281,625.15. Ten places always fit. The 29th digit is for 18 whole digits that round up to 19.
_VIEW_DIGITS = 29
_VIEW_PLACES = 10

# Each kind has its type and the most bytes that a value takes.
_TYPES = {
    TypeKind.INTEGER: ("int", 4),
    TypeKind.BIG_INTEGER: ("bigint", 8),
    TypeKind.BOOLEAN: ("bit", 1),
    TypeKind.DECIMAL: ("decimal({0.length},{0.scale})", 17),
    TypeKind.DATE: ("date", 3),
    TypeKind.TIME: ("time({0.scale})", 5),
    TypeKind.MOMENT: ("datetime2({0.scale})", 8),
    TypeKind.GUID: ("uniqueidentifier", 16),
    TypeKind.BINARY: ("varbinary(max)", ROW_BYTES),
}


def is_unlimited(sql_type: SqlType) -> bool:
    if sql_type.kind is TypeKind.TEXT:
        return not 0 < sql_type.length <= _LONGEST_NVARCHAR
    return sql_type.kind is TypeKind.BINARY


def max_bytes(sql_type: SqlType) -> int:
    if sql_type.kind is TypeKind.TEXT:
        return ROW_BYTES if is_unlimited(sql_type) else 2 * sql_type.length
    return _TYPES.get(sql_type.kind, ("", 8))[1]


class _SqlServerType(DeclaredType):
    cache_ok = True

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[Any], Any] | None:
        return _iso_8601 if self.sql_type.kind is TypeKind.MOMENT else None


def _iso_8601(moment: str | None) -> str | None:
    """For a German or British login, a datetime column reads 2026-03-04 as 3 April unless a T and a time follow.

    SET DATEFORMAT would also cure that, but would change the meaning of dates in the user's own statements.
    """
    return None if moment is None else datetime.fromisoformat(moment).isoformat(timespec="milliseconds")


class SqlServerDialect(Dialect):
    title = "SQL Server"
    utc_now = "SYSUTCDATETIME()"
    default_schema = "dbo"
    pads_text = True
    views_round = True
    views_change_collation = True
    max_columns = 1024
    temporary_prefixes = ()
    column_type = _SqlServerType
    separator = "\nGO\n"
    compiler = sa_pyodbc.dialect(paramstyle="named")  # type: ignore[no-untyped-call]

    def type_sql(self, sql_type: SqlType) -> str:
        if sql_type.kind is not TypeKind.TEXT:
            return _TYPES[sql_type.kind][0].format(sql_type)
        # The collation is always named. A temporary table would otherwise take tempdb's, and could not be joined.
        return f"{self._nvarchar(sql_type)} COLLATE {EXACT_COLLATION if sql_type.exact else 'DATABASE_DEFAULT'}"

    def _nvarchar(self, sql_type: SqlType) -> str:
        return f"nvarchar({'max' if is_unlimited(sql_type) else sql_type.length})"

    def name_problem(self, name: str) -> str:
        return f"it is longer than {_NAME_UNITS} characters" if utf16_length(name) > _NAME_UNITS else ""

    def key_fits(self, columns: Sequence[SqlColumn]) -> bool:
        return sum(max_bytes(column.sql_type) for column in columns) <= KEY_BYTES

    def check(self, schema: TableSchema) -> None:
        super().check(schema)
        # A wider table can be created, and then fails on the first row that fills it.
        null_bitmap = math.ceil(len(schema.columns) / 8)
        size = _ROW_OVERHEAD + null_bitmap
        for column in schema.columns:
            width = max_bytes(column.sql_type)
            if column.sql_type.kind not in (TypeKind.TEXT, TypeKind.BINARY):
                size += width
            elif column.name in schema.primary_key:
                size += _LENGTH_PREFIX + width
            else:
                size += _LENGTH_PREFIX + min(width, _OFF_ROW_POINTER)
        if size > ROW_BYTES:
            raise self.too_wide_error(schema, f"rows of up to {size:,} bytes, and the limit is {ROW_BYTES:,}")

    def literal(self, text: str) -> str:
        return "N" + super().literal(text)

    def stored_name(self, schema: TableSchema) -> str:
        return f"#{schema.name}" if schema.temporary else schema.name

    def primary_key(self, schema: TableSchema, table: sa.Table) -> sa.PrimaryKeyConstraint:
        key = super().primary_key(schema, table)
        if sum(max_bytes(schema.column(name).sql_type) for name in schema.primary_key) > CLUSTERED_KEY_BYTES:
            key.dialect_options["mssql"]["clustered"] = False
        return key

    def drop_index(self, schema: TableSchema, name: str) -> str:
        return f"DROP INDEX IF EXISTS {self.quote(name)} ON {self.name_of(schema)}"

    def rename_column(self, schema: TableSchema, old: str, new: str) -> list[str]:
        return [self._rename("COLUMN", f"{self.name_of(schema)}.{self.quote(old)}", new)]

    def _rename(self, kind: str, quoted_old: str, new: str) -> str:
        return f"EXEC sp_rename {self.literal(quoted_old)}, {self.literal(new)}, '{kind}'"

    def promote(self, staging: TableSchema, live: TableSchema) -> list[str]:
        # The primary key keeps the name that the server made up for it, which no later staging table can get.
        statements = []
        for index in live.indexes:
            old = f"{self.name_of(staging)}.{self.quote(derived_name(index.role, staging.name))}"
            statements.append(self._rename("INDEX", old, derived_name(index.role, live.name)))
        return [*statements, self._rename("OBJECT", self.name_of(staging), live.name)]

    def widen(self, schema: TableSchema, column: SqlColumn, wanted: SqlType) -> list[str]:
        # ALTER COLUMN resets the collation and the nullability unless they are repeated.
        _, has_collation, collation = column.sql_type.declared.partition(" COLLATE ")
        kept = f"{has_collation}{collation} {'NULL' if column.nullable else 'NOT NULL'}"
        return [self._alter_column(schema, column, wanted) + kept]

    def _alter_column(self, schema: TableSchema, column: SqlColumn, wanted: SqlType) -> str:
        type_sql = self._nvarchar(wanted) if wanted.kind is TypeKind.TEXT else self.type_sql(wanted)
        return f"ALTER TABLE {self.name_of(schema)} ALTER COLUMN {self.quote(column.name)} {type_sql}"

    def replace_view(self, view: TableSchema, query: str) -> list[str]:
        return [f"CREATE OR ALTER VIEW {self.name_of(view)} AS\n{query}"]

    def as_number(self, column: str, sql_type: SqlType) -> str:
        if sql_type.length < _VIEW_DIGITS or sql_type.scale <= _VIEW_PLACES:
            return column
        return f"{self._round(column)} /* rounded; the table is exact */"

    def _round(self, column: str) -> str:
        return f"CAST({column} AS decimal({_VIEW_DIGITS},{_VIEW_PLACES}))"

    def as_ordinary_text(self, column: str) -> str:
        # Comparing two columns of different collations is error 468.
        return f"{column} COLLATE DATABASE_DEFAULT"

    def as_text(self, column: str) -> str:
        return f"CAST({column} AS nvarchar(11))"


@compiles(RowsDiffer, "mssql")
def _rows_differ(element: RowsDiffer, compiler: SQLCompiler, **options: Any) -> str:
    def comparable_form(column: sa.Column[Any]) -> str:
        name = compiler.process(column, **options)
        if isinstance(column.type, DeclaredType) and column.type.sql_type.kind is TypeKind.TEXT:
            # The collation would convert a varchar to code page 1252, where all Cyrillic letters are question marks.
            text = f"CAST({name} AS nvarchar(max))" if column.type.sql_type.encoding else name
            # Even a binary collation ignores trailing spaces.
            return f"{text} COLLATE {EXACT_COLLATION}, DATALENGTH({name})"
        return name

    left, right = (", ".join(map(comparable_form, side)) for side in (element.left, element.right))
    return f"EXISTS (SELECT {left} EXCEPT SELECT {right})"


@compiles(IsOutsideAscii, "mssql")
def _is_outside_ascii(element: IsOutsideAscii, compiler: SQLCompiler, **options: Any) -> str:
    return f"{compiler.process(element.clauses, **options)} LIKE N'%[^ -~]%'"


@compiles(SumOfHashes, "mssql")
def _sum_of_hashes(element: SumOfHashes, compiler: SQLCompiler, **options: Any) -> str:
    system_id, version = (compiler.process(column, **options) for column in element.clauses)
    text = f"CONCAT(LOWER(CAST({system_id} AS varchar(36))), ':', CAST({version} AS varchar(20)))"
    return f"SUM(CAST(CAST(CAST(HASHBYTES('SHA2_256', {text}) AS binary(8)) AS bigint) AS decimal(38,0)))"


@compiles(CountRows, "mssql")
def _count_rows(element: CountRows, compiler: SQLCompiler, **options: Any) -> str:
    return "COUNT_BIG(*)"


class BabelfishDialect(SqlServerDialect):
    """Babelfish for PostgreSQL speaks T-SQL, but lacks some of its forms."""

    def _round(self, column: str) -> str:
        # Its CAST cuts places off, where SQL Server's rounds.
        return super()._round(f"ROUND({column}, {_VIEW_PLACES})")

    def before_widening(self, view: TableSchema) -> list[str]:
        return self.drop_view(view)

    def promote(self, staging: TableSchema, live: TableSchema) -> list[str]:
        # Its sp_rename takes no index, and loses track of a name that is long or has unusual characters.
        if not re.fullmatch(r"[\w -]{1,63}", f"{live.schema_name}{live.name}", re.ASCII):
            return []
        return [
            *(self.drop_index(staging, derived_name(index.role, staging.name)) for index in staging.indexes),
            self._rename("OBJECT", self.name_of(staging), live.name),
            *(self.create_index(live, index) for index in live.indexes),
        ]

    def widen(self, schema: TableSchema, column: SqlColumn, wanted: SqlType) -> list[str]:
        return [self._alter_column(schema, column, wanted)]

    def replace_view(self, view: TableSchema, query: str) -> list[str]:
        return Dialect.replace_view(self, view, query)
