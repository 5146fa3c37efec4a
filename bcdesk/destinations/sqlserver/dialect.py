"""T-SQL, and SQL Server's limits."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.mssql import pyodbc as sa_pyodbc

from bcdesk.destinations.constructs import EXACT_COLLATION
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema, TypeKind, utf16_length

SYSTEM_DATABASES = ("master", "model", "msdb", "tempdb")
CLUSTERED_KEY_BYTES = 900
KEY_BYTES = 1700
ROW_BYTES = 8060
_NAME_UNITS = 128
_LONGEST_NVARCHAR = 4000
_OFF_ROW_POINTER = 24
_ROW_OVERHEAD = 8 + 14
"""The header, and the version tag that READ_COMMITTED_SNAPSHOT adds."""

# .NET fails on a decimal whose digits, without the point, exceed 2**96 (7.9e28). With 20 places that is any amount
# from 792,281,625.15. Ten places always fit. The 29th digit is for 18 whole digits that round up to 19.
_VIEW_DIGITS = 29
_VIEW_PLACES = 10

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
    return sql_type.kind is TypeKind.BINARY or (
        sql_type.kind is TypeKind.TEXT and not 0 < sql_type.length <= _LONGEST_NVARCHAR
    )


def max_bytes(sql_type: SqlType) -> int:
    if sql_type.kind is TypeKind.TEXT:
        return ROW_BYTES if is_unlimited(sql_type) else 2 * sql_type.length
    return _TYPES.get(sql_type.kind, ("", 8))[1]


class SqlServerDialect(Dialect):
    title = "SQL Server"
    utc_now = "SYSUTCDATETIME()"
    default_schema = "dbo"
    pads_text = True
    views_round = True
    views_change_collation = True
    max_columns = 1024
    separator = "\nGO\n"
    compiler = sa_pyodbc.dialect(paramstyle="named")  # type: ignore[no-untyped-call]

    def type_sql(self, sql_type: SqlType) -> str:
        if sql_type.kind is not TypeKind.TEXT:
            return _TYPES[sql_type.kind][0].format(sql_type)
        # Always named: a temporary table would otherwise take tempdb's, and then could not be joined.
        return f"{self._nvarchar(sql_type)} COLLATE {EXACT_COLLATION if sql_type.exact else 'DATABASE_DEFAULT'}"

    def _nvarchar(self, sql_type: SqlType) -> str:
        return f"nvarchar({'max' if is_unlimited(sql_type) else sql_type.length})"

    def name_problem(self, name: str) -> str:
        return f"it is longer than {_NAME_UNITS} characters" * (utf16_length(name) > _NAME_UNITS)

    def key_fits(self, columns: Sequence[SqlColumn]) -> bool:
        return sum(max_bytes(column.sql_type) for column in columns) <= KEY_BYTES

    def check(self, schema: TableSchema) -> None:
        super().check(schema)
        # A wider table can be created, and then fails on the first row that fills it.
        size = _ROW_OVERHEAD + -(-len(schema.columns) // 8)
        for column in schema.columns:
            varies, most = column.sql_type.kind in (TypeKind.TEXT, TypeKind.BINARY), max_bytes(column.sql_type)
            size += 2 + (most if column.name in schema.primary_key else min(most, _OFF_ROW_POINTER)) if varies else most
        if size > ROW_BYTES:
            raise self.too_wide(schema, f"rows of up to {size:,} bytes, and the limit is {ROW_BYTES:,}")

    def literal(self, text: str) -> str:
        return "N" + super().literal(text)

    def stored_name(self, schema: TableSchema) -> str:
        return f"#{schema.name}" if schema.temporary else schema.name

    def temporary_prefix(self) -> list[str]:
        return []

    def primary_key(self, schema: TableSchema, table: sa.Table) -> sa.PrimaryKeyConstraint:
        key = super().primary_key(schema, table)
        if sum(max_bytes(schema.column(name).sql_type) for name in schema.primary_key) > CLUSTERED_KEY_BYTES:
            key.dialect_options["mssql"]["clustered"] = False
        return key

    def drop_index(self, schema: TableSchema, name: str) -> str:
        return f"DROP INDEX IF EXISTS {self.quote(name)} ON {self.name_of(schema)}"

    def rename_column(self, schema: TableSchema, old: str, new: str) -> list[str]:
        column = f"{self.name_of(schema)}.{self.quote(old)}"
        return [f"EXEC sp_rename {self.literal(column)}, {self.literal(new)}, 'COLUMN'"]

    def widen(self, schema: TableSchema, column: SqlColumn, wanted: SqlType) -> list[str]:
        # Whatever is not said again goes back to its default.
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
        return f"{self._rounded(column)} /* rounded; the table is exact */"

    def _rounded(self, column: str) -> str:
        return f"CAST({column} AS decimal({_VIEW_DIGITS},{_VIEW_PLACES}))"

    def as_ordinary_text(self, column: str) -> str:
        # Comparing two columns of different collations is error 468.
        return f"{column} COLLATE DATABASE_DEFAULT"

    def as_text(self, column: str) -> str:
        return f"CAST({column} AS nvarchar(11))"


class BabelfishDialect(SqlServerDialect):
    """Babelfish for PostgreSQL speaks T-SQL, but lacks some of its forms."""

    def _rounded(self, column: str) -> str:
        # Its CAST cuts places off, where SQL Server's rounds.
        return super()._rounded(f"ROUND({column}, {_VIEW_PLACES})")

    def before_widening(self, view: TableSchema) -> list[str]:
        return self.drop_view(view)

    def widen(self, schema: TableSchema, column: SqlColumn, wanted: SqlType) -> list[str]:
        return [self._alter_column(schema, column, wanted)]

    def replace_view(self, view: TableSchema, query: str) -> list[str]:
        return Dialect.replace_view(self, view, query)
