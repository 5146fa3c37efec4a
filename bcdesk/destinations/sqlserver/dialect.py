"""T-SQL, and SQL Server's limits."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.mssql import pyodbc as sa_pyodbc

from bcdesk.destinations.constructs import EXACT_COLLATION
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema, TypeKind, units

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


def is_unlimited(storage: SqlType) -> bool:
    return storage.kind is TypeKind.BINARY or (
        storage.kind is TypeKind.TEXT and not 0 < storage.length <= _LONGEST_NVARCHAR
    )


def most_bytes(storage: SqlType) -> int:
    if storage.kind is TypeKind.TEXT:
        return ROW_BYTES if is_unlimited(storage) else 2 * storage.length
    return _TYPES.get(storage.kind, ("", 8))[1]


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

    def type_sql(self, storage: SqlType) -> str:
        if storage.kind is not TypeKind.TEXT:
            return _TYPES[storage.kind][0].format(storage)
        # Always named: a temporary table would otherwise take tempdb's, and then could not be joined.
        return f"{self._nvarchar(storage)} COLLATE {EXACT_COLLATION if storage.exact else 'DATABASE_DEFAULT'}"

    def _nvarchar(self, storage: SqlType) -> str:
        return f"nvarchar({'max' if is_unlimited(storage) else storage.length})"

    def name_problem(self, name: str) -> str:
        return f"it is longer than {_NAME_UNITS} characters" * (units(name) > _NAME_UNITS)

    def key_fits(self, slots: Sequence[SqlColumn]) -> bool:
        return sum(most_bytes(slot.storage) for slot in slots) <= KEY_BYTES

    def check(self, shape: TableSchema) -> None:
        super().check(shape)
        # A wider table can be created, and then fails on the first row that fills it.
        size = _ROW_OVERHEAD + -(-len(shape.slots) // 8)
        for slot in shape.slots:
            varies, most = slot.storage.kind in (TypeKind.TEXT, TypeKind.BINARY), most_bytes(slot.storage)
            size += 2 + (most if slot.name in shape.primary_key else min(most, _OFF_ROW_POINTER)) if varies else most
        if size > ROW_BYTES:
            raise self.too_wide(shape, f"rows of up to {size:,} bytes, and the limit is {ROW_BYTES:,}")

    def literal(self, text: str) -> str:
        return "N" + super().literal(text)

    def stored_name(self, shape: TableSchema) -> str:
        return f"#{shape.name}" if shape.temporary else shape.name

    def temporary_prefix(self) -> list[str]:
        return []

    def primary_key(self, shape: TableSchema, table: sa.Table) -> sa.PrimaryKeyConstraint:
        key = super().primary_key(shape, table)
        if sum(most_bytes(shape.slot(name).storage) for name in shape.primary_key) > CLUSTERED_KEY_BYTES:
            key.dialect_options["mssql"]["clustered"] = False
        return key

    def drop_index(self, shape: TableSchema, name: str) -> str:
        return f"DROP INDEX IF EXISTS {self.quote(name)} ON {self.name_of(shape)}"

    def rename_column(self, shape: TableSchema, old: str, new: str) -> list[str]:
        column = f"{self.name_of(shape)}.{self.quote(old)}"
        return [f"EXEC sp_rename {self.literal(column)}, {self.literal(new)}, 'COLUMN'"]

    def widen(self, shape: TableSchema, slot: SqlColumn, wanted: SqlType) -> list[str]:
        # Whatever is not said again goes back to its default.
        _, has_collation, collation = slot.storage.declared.partition(" COLLATE ")
        kept = f"{has_collation}{collation} {'NULL' if slot.nullable else 'NOT NULL'}"
        return [self._alter_column(shape, slot, wanted) + kept]

    def _alter_column(self, shape: TableSchema, slot: SqlColumn, wanted: SqlType) -> str:
        type_sql = self._nvarchar(wanted) if wanted.kind is TypeKind.TEXT else self.type_sql(wanted)
        return f"ALTER TABLE {self.name_of(shape)} ALTER COLUMN {self.quote(slot.name)} {type_sql}"

    def replace_view(self, view: TableSchema, query: str) -> list[str]:
        return [f"CREATE OR ALTER VIEW {self.name_of(view)} AS\n{query}"]

    def as_number(self, column: str, storage: SqlType) -> str:
        if storage.length < _VIEW_DIGITS or storage.scale <= _VIEW_PLACES:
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

    def widen(self, shape: TableSchema, slot: SqlColumn, wanted: SqlType) -> list[str]:
        return [self._alter_column(shape, slot, wanted)]

    def replace_view(self, view: TableSchema, query: str) -> list[str]:
        return Dialect.replace_view(self, view, query)
