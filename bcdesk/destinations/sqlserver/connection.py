"""A connection to SQL Server."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import pyodbc
import sqlalchemy as sa

from bcdesk.destinations.connection import Connection, DatabaseCheck
from bcdesk.destinations.schema.tables import SqlColumn, SqlType, TableSchema, TypeKind, named
from bcdesk.destinations.sqlserver import binding, checks, errors, queries
from bcdesk.destinations.sqlserver.dialect import SYSTEM_DATABASES, BabelfishDialect, SqlServerDialect
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Row

# A pooled connection would keep its locks after it is closed.
pyodbc.pooling = False

_OLDEST_VERSION = (13, 0, 4001)
_ON_PREMISES = (2, 3, 4)
_KINDS = {
    "nvarchar": TypeKind.TEXT,
    "varchar": TypeKind.TEXT,
    "nchar": TypeKind.TEXT,
    "char": TypeKind.TEXT,
    "tinyint": TypeKind.SMALL_INTEGER,
    "smallint": TypeKind.SMALL_INTEGER,
    "int": TypeKind.INTEGER,
    "bigint": TypeKind.BIG_INTEGER,
    "bit": TypeKind.BOOLEAN,
    "decimal": TypeKind.DECIMAL,
    "numeric": TypeKind.DECIMAL,
    "money": TypeKind.DECIMAL,
    "float": TypeKind.FLOAT,
    "real": TypeKind.FLOAT,
    "date": TypeKind.DATE,
    "time": TypeKind.TIME,
    "datetime2": TypeKind.MOMENT,
    "datetime": TypeKind.MOMENT,
    "uniqueidentifier": TypeKind.GUID,
    "varbinary": TypeKind.BINARY,
}


def _storage(name: str, length: int | None, digits: int, places: int, seconds: int, collation: str | None) -> SqlType:
    kind = _KINDS.get(name, TypeKind.OTHER)
    if kind is TypeKind.DECIMAL:
        return SqlType(kind, digits, places, declared=name if name == "money" else f"{name}({digits},{places})")
    if name == "datetime":
        # It rounds to 1/300 of a second, so only two places are sure to survive.
        return SqlType(kind, scale=2, declared=name)
    if kind in (TypeKind.TIME, TypeKind.MOMENT):
        return SqlType(kind, scale=seconds, declared=f"{name}({seconds})")
    declared = name + (f"({'max' if length < 0 else length})" if length else "")
    return SqlType(
        kind,
        max(length or 0, 0),
        declared=declared + (f" COLLATE {collation}" if collation else ""),
        padded=name in ("char", "nchar"),
    )


def _run(cursor: Any, text: str, parameters: Sequence[Any] = ()) -> tuple[list[Row], int]:
    """The last rows and the last row count. An error can wait behind an earlier result, so all are read."""
    rows: list[Row] = []
    count = -1
    with closing(cursor):
        cursor.execute(text, *([list(parameters)] if parameters else []))
        while True:
            if cursor.description:
                rows = [tuple(row) for row in cursor.fetchall()]
            elif cursor.rowcount >= 0:
                count = cursor.rowcount
            if not cursor.nextset():
                return rows, count


class SqlServerConnection(Connection):
    counts_bulk_rows = False
    driver_errors = (pyodbc.Error,)
    _cursor: Any = None

    @staticmethod
    def drivers() -> list[str]:
        return list(pyodbc.drivers())

    @classmethod
    def open(cls, connection_string: str, timeout: int, database: str) -> "SqlServerConnection":
        try:
            raw = pyodbc.connect(connection_string, timeout=timeout, autocommit=True)
        except pyodbc.Error as error:
            raise errors.translate(error, connecting=True) from None
        try:
            reached, _, version, _, edition, is_babelfish = _run(raw.cursor(), queries.ABOUT)[0][0]
            _require(reached, database, version, edition, bool(is_babelfish))
            _run(raw.cursor(), queries.SETTINGS)
            raw.autocommit = False
            dialect = BabelfishDialect() if is_babelfish else SqlServerDialect()
            return cls(
                dialect,
                "mssql+pyodbc://?odbc_connect=given",
                f"{version} {edition} {is_babelfish}",
                raw,
                use_setinputsizes=False,
            )
        except (pyodbc.Error, sa.exc.DBAPIError) as error:
            raise errors.translate(getattr(error, "orig", error)) from None

    def _new_cursor(self) -> Any:
        self._cursor = self.raw.cursor()
        return self._cursor

    def interrupt(self) -> None:
        if self._cursor:
            self._cursor.cancel()

    def sql(self, text: str, *parameters: Any) -> list[Row]:
        return _run(self._new_cursor(), text, parameters)[0]

    def change(self, statement: sa.Insert | sa.Update | sa.Delete) -> int:
        compiled = statement.compile(dialect=self.connection.dialect)
        values = compiled.params
        return max(0, _run(self._new_cursor(), str(compiled), [values[name] for name in compiled.positiontup or ()])[1])

    def insert(self, shape: TableSchema, rows: Sequence[Row]) -> int:
        for batch in binding.batches(shape, rows):
            with closing(self._new_cursor()) as cursor:
                cursor.fast_executemany = True
                cursor.setinputsizes(binding.input_sizes(shape))
                cursor.executemany(self.insert_sql(shape), batch)
                while cursor.nextset():
                    pass
        return len(rows)

    def inspect(self, schema: str, name: str) -> TableSchema | None:
        found = named(self.sql(queries.TABLES, schema), name)
        if not found:
            return None
        quoted = self.dialect.name_of(TableSchema(schema, found[0], ()))
        columns, numbered = self.sql(queries.COLUMNS, found[1], found[0]), self.sql(queries.COLUMN_IDS, quoted)
        slots = {
            number: SqlColumn(
                column,
                self._encoded(_storage(*kind)),
                nullable == "YES",
                generated=bool(default or identity or computed),
            )
            for (column, *kind, nullable, default), (number, identity, computed) in zip(columns, numbered, strict=True)
        }
        key = self.sql(queries.KEY, quoted)
        names = tuple(slots[number].name for number, _ in key)
        return TableSchema(schema, found[0], tuple(slots.values()), names, primary_key_name=key[0][1] if key else "")

    def _encoded(self, storage: SqlType) -> SqlType:
        if not storage.declared.startswith(("varchar", "char")):
            return storage
        page = self.sql(queries.CODE_PAGE, storage.declared.rpartition(" ")[2])[0][0]
        return replace(storage, encoding="utf-8" if page == 65001 else f"cp{page}" if page else "ascii")

    def has_index(self, shape: TableSchema, name: str) -> bool:
        # By its start, which is the index's role: Babelfish adds to a name, and cuts it.
        start = "_".join([*name.split("_")[:2], ""])
        found = self.sql("SELECT name FROM sys.indexes WHERE object_id = OBJECT_ID(?)", self.dialect.name_of(shape))
        return any((each or "").startswith(start) for (each,) in found)

    def has_schema(self, schema: str) -> bool:
        return self.sql(queries.SCHEMA, schema)[0][0] is not None

    def may_change(self, schema: str, table: TableSchema | None = None) -> bool:
        *rights, is_owner = self.sql(queries.RIGHTS, schema, schema)[0]
        return bool(is_owner or all(rights))

    def try_lock(self, name: str) -> bool:
        is_granted = bool(self.sql(queries.LOCK, self._resource(name))[0][0] >= 0)
        if not is_granted and isinstance(self.dialect, BabelfishDialect):
            self.sql(queries.CLEAR_ERRORS)
        return is_granted

    def unlock(self, name: str) -> None:
        self.sql(queries.UNLOCK, self._resource(name))

    def _resource(self, name: str) -> str:
        # SQL Server keeps each database's locks apart by itself, and Babelfish does not.
        return f"{name}:{self.raw.getinfo(pyodbc.SQL_DATABASE_NAME)}"

    def findings(self) -> list[DatabaseCheck]:
        database, user, version, edition_name, edition, is_babelfish = self.sql(queries.ABOUT)[0]
        has_snapshots, recovery = self.sql(queries.OPTIONS)[0]
        files = [] if is_babelfish else self.sql(queries.FILES)
        return [
            DatabaseCheck("Database", f"{database} as {user}, SQL Server {version} {edition_name}"),
            checks.readers(self.dialect.quote(database), has_snapshots),
            *checks.room(files, recovery or "SIMPLE", edition, int(version.partition(".")[0])),
        ]

    def translate(self, error: Exception) -> BcdeskError:
        return errors.translate(error)


def _require(reached: str, wanted: str, version: str, edition: int, is_babelfish: bool) -> None:
    if reached.casefold() != wanted.casefold() if wanted else reached in SYSTEM_DATABASES:
        raise BcdeskError(
            "sql.no_database",
            f"The connection landed in the database {reached}" + (f", not in {wanted}." if wanted else "."),
            "Name the database in connect, with Database=.",
        )
    # Azure SQL and Babelfish both call themselves version 12.
    if edition in _ON_PREMISES and not is_babelfish and tuple(map(int, version.split("."))) < _OLDEST_VERSION:
        raise BcdeskError("sql.version", f"SQL Server {version} is too old.", "Use SQL Server 2016 SP1 or later.")
