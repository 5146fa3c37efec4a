"""A connection to SQL Server: the fixed T-SQL that it sends, reading the catalogue, and bulk inserts."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import pyodbc
import sqlalchemy as sa

from bcdesk.destinations.cells import Convert, convert_columns
from bcdesk.destinations.connection import LOCK_WAIT_SECONDS, Connection, DatabaseCheck
from bcdesk.destinations.errors import DUPLICATE, sql_error
from bcdesk.destinations.sqlserver import checks, errors, page_counts
from bcdesk.destinations.sqlserver.dialect import (
    SYSTEM_DATABASES,
    BabelfishDialect,
    SqlServerDialect,
    is_unlimited,
    max_bytes,
)
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema, TypeKind, row_named
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Row

BATCH_BYTES = 8_000_000
_SQL_SS_TIME2 = -154
_CELL_OVERHEAD = 24

# Each column is bound explicitly. Left to guess, pyodbc's fast_executemany cuts texts and drops milliseconds.
_BINDINGS: dict[TypeKind, tuple[tuple[int, int, int], Convert | None]] = {
    TypeKind.SMALL_INTEGER: ((pyodbc.SQL_INTEGER, 10, 0), None),
    TypeKind.INTEGER: ((pyodbc.SQL_INTEGER, 10, 0), None),
    TypeKind.BIG_INTEGER: ((pyodbc.SQL_BIGINT, 19, 0), None),
    TypeKind.BOOLEAN: ((pyodbc.SQL_BIT, 1, 0), None),
    TypeKind.FLOAT: ((pyodbc.SQL_DOUBLE, 53, 0), float),
    TypeKind.DATE: ((pyodbc.SQL_TYPE_DATE, 10, 0), date.fromisoformat),
    TypeKind.TIME: ((_SQL_SS_TIME2, 12, 3), time.fromisoformat),
    TypeKind.MOMENT: ((pyodbc.SQL_TYPE_TIMESTAMP, 23, 3), datetime.fromisoformat),
    TypeKind.GUID: ((pyodbc.SQL_GUID, 36, 0), uuid.UUID),
    TypeKind.BINARY: ((pyodbc.SQL_VARBINARY, 0, 0), None),
}

# Row counts are what a run reports, so a server-wide NOCOUNT must not hide them. In a deadlock with someone's report,
# the run gives way and tries again.
SETTINGS = f"SET XACT_ABORT ON; SET NOCOUNT OFF; SET LOCK_TIMEOUT {LOCK_WAIT_SECONDS * 1000}; SET DEADLOCK_PRIORITY LOW"

ABOUT = """SELECT DB_NAME(), SUSER_SNAME(), CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)),
CAST(SERVERPROPERTY('Edition') AS nvarchar(128)), CAST(SERVERPROPERTY('EngineEdition') AS int),
CAST(SERVERPROPERTY('Babelfish') AS int)"""

# A listing of the catalogue waits for everyone's uncommitted DDL, so a table is looked up by its id. Only a database
# that tells case apart is searched for another spelling, and that search takes no locks.
TABLE = """DECLARE @id int = OBJECT_ID(?);
IF @id IS NULL AND N'a' <> N'A'
SELECT name FROM sys.objects WITH (NOLOCK)
WHERE schema_id = SCHEMA_ID(?) AND LOWER(name) = LOWER(?) AND type IN ('U', 'V')
ELSE SELECT name FROM sys.objects WHERE object_id = @id AND type IN ('U', 'V')"""
COLUMNS = """SELECT column_id, name, is_nullable,
CASE WHEN default_object_id <> 0 OR is_identity = 1 OR is_computed = 1 THEN 1 ELSE 0 END,
COALESCE(TYPE_NAME(system_type_id), TYPE_NAME(user_type_id)), max_length, precision, scale, collation_name
FROM sys.columns WHERE object_id = OBJECT_ID(?) ORDER BY column_id"""
# Babelfish keeps the spelling of a name only in INFORMATION_SCHEMA. Its catalogue never makes a reader wait.
BABELFISH_TABLES = "SELECT TABLE_NAME, TABLE_SCHEMA FROM INFORMATION_SCHEMA.TABLES WHERE LOWER(TABLE_SCHEMA) = LOWER(?)"
BABELFISH_NAMES = """SELECT COLUMN_NAME FROM INFORMATION_SCHEMA.COLUMNS
WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION"""
KEY = """SELECT c.column_id, i.name FROM sys.indexes i
JOIN sys.index_columns c ON c.object_id = i.object_id AND c.index_id = i.index_id
WHERE i.object_id = OBJECT_ID(?) AND i.is_primary_key = 1 AND c.key_ordinal > 0 ORDER BY c.key_ordinal"""
CODE_PAGE = "SELECT CAST(COLLATIONPROPERTY(?, 'CodePage') AS int)"
SCHEMA = "SELECT SCHEMA_ID(?)"
RIGHTS = """SELECT HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'CREATE TABLE'),
HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'CREATE VIEW'),
CASE WHEN SCHEMA_ID(?) IS NULL THEN HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'CREATE SCHEMA')
ELSE HAS_PERMS_BY_NAME(QUOTENAME(?), 'SCHEMA', 'ALTER') END, IS_MEMBER('db_owner')"""

LOCK = """DECLARE @result int;
EXEC @result = sp_getapplock @Resource = ?, @LockMode = 'Exclusive', @LockOwner = 'Session', @LockTimeout = 0;
SELECT @result"""
UNLOCK = "EXEC sp_releaseapplock @Resource = ?, @LockOwner = 'Session'"
# Babelfish leaves an entry on PostgreSQL's error stack for each lock that it refuses, with or without a timeout, and
# the whole server restarts when one connection has five. Handling any error empties that stack.
CLEAR_ERRORS = """SET XACT_ABORT OFF;
BEGIN TRY RAISERROR(N'The lock was refused.', 16, 1) END TRY BEGIN CATCH END CATCH;
SET XACT_ABORT ON"""

OPTIONS = "SELECT is_read_committed_snapshot_on, recovery_model_desc FROM sys.databases WHERE name = DB_NAME()"
FILES = "SELECT type, size, max_size, growth, FILEPROPERTY(name, 'SpaceUsed') FROM sys.database_files"

# A pooled connection would keep its locks after it is closed.
pyodbc.pooling = False

_OLDEST_VERSION = (13, 0, 4001)
_ON_PREMISES = (2, 3, 4)
_BYTES_PER_UNIT = {"nvarchar": 2, "nchar": 2, "varchar": 1, "char": 1, "varbinary": 1, "binary": 1}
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


def _binding(sql_type: SqlType) -> tuple[tuple[int, int, int], Convert | None]:
    if sql_type.kind is TypeKind.TEXT:
        return (pyodbc.SQL_WVARCHAR, 0 if is_unlimited(sql_type) else sql_type.length, 0), None
    if sql_type.kind is TypeKind.DECIMAL:
        return (pyodbc.SQL_DECIMAL, sql_type.length, sql_type.scale), Decimal
    return _BINDINGS[sql_type.kind]


def batches(schema: TableSchema, rows: Sequence[Row]) -> Iterator[list[Row]]:
    """The driver buffers a whole batch with every column at its full width, so a batch is cut by bytes."""
    size = max(1, BATCH_BYTES // sum(max_bytes(column.sql_type) + _CELL_OVERHEAD for column in schema.columns))
    converters = [_binding(column.sql_type)[1] for column in schema.columns]
    for start in range(0, len(rows), size):
        yield convert_columns(rows[start : start + size], converters)


def _sql_type(name: str, size: int, digits: int, places: int, collation: str | None) -> SqlType:
    """`size` is in bytes, and is -1 for `max`."""
    kind = _KINDS.get(name, TypeKind.OTHER)
    if kind is TypeKind.DECIMAL:
        return SqlType(kind, digits, places, declared=name if name == "money" else f"{name}({digits},{places})")
    if name == "datetime":
        # It rounds to 1/300 of a second, so only two places are sure to survive.
        return SqlType(kind, scale=2, declared=name)
    if kind in (TypeKind.TIME, TypeKind.MOMENT):
        return SqlType(kind, scale=places, declared=f"{name}({places})")
    length = size // _BYTES_PER_UNIT[name] if name in _BYTES_PER_UNIT else 0
    declared = name + (f"({'max' if length < 0 else length})" if length else "")
    return SqlType(
        kind,
        max(length, 0),
        declared=declared + (f" COLLATE {collation}" if collation else ""),
        padded=name in ("char", "nchar"),
    )


def _run(cursor: Any, text: str, parameters: Sequence[Any] = ()) -> tuple[list[Row], int]:
    """Returns the last rows and the last row count. An error can wait behind an earlier result, so all are read."""
    rows: list[Row] = []
    count = -1
    with closing(cursor):
        if parameters:
            cursor.execute(text, list(parameters))
        else:
            cursor.execute(text)
        while True:
            if cursor.description:
                rows = [tuple(row) for row in cursor.fetchall()]
            elif cursor.rowcount >= 0:
                count = cursor.rowcount
            if not cursor.nextset():
                return rows, count


class SqlServerConnection(Connection):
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
            reached, _, version, _, edition, is_babelfish = _run(raw.cursor(), ABOUT)[0][0]
            _require_database(reached, database, version, edition, bool(is_babelfish))
            _run(raw.cursor(), SETTINGS)
            raw.autocommit = False
            dialect = BabelfishDialect() if is_babelfish else SqlServerDialect()
            server = f"{version} {edition} {is_babelfish}"
            return cls(dialect, "mssql+pyodbc://?odbc_connect=given", server, raw, use_setinputsizes=False)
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
        compiled = statement.compile(dialect=self.alchemy.dialect)
        values = compiled.params
        return max(0, _run(self._new_cursor(), str(compiled), [values[name] for name in compiled.positiontup or ()])[1])

    def insert(self, schema: TableSchema, rows: Sequence[Row]) -> int:
        self._send_rows(self.insert_sql(schema), schema, rows)
        return len(rows)

    def _send_rows(self, statement: str, schema: TableSchema, rows: Sequence[Row]) -> None:
        for batch in batches(schema, rows):
            with closing(self._new_cursor()) as cursor:
                cursor.fast_executemany = True
                cursor.setinputsizes([_binding(column.sql_type)[0] for column in schema.columns])
                cursor.executemany(statement, batch)
                while cursor.nextset():
                    pass

    def insert_for(self, company: str, schema: TableSchema, rows: Sequence[Row]) -> int:
        """The driver gives no count for an array of rows, and can lose rows or hide a duplicate key without an error.

        So the rows are counted before and after.
        """
        query = page_counts.count_query(self.dialect, company, schema, rows)
        (before,) = self.sql(*query)
        if min(before) + len(rows) <= page_counts.most_counted(rows):
            # An error ends the transaction but not the array, whose later rows would then each commit by themselves.
            statement = f"IF @@TRANCOUNT > 0 {self.insert_sql(schema)}"
            self._send_rows(statement, schema, [(company, *row) for row in rows])
            (after,) = self.sql(*query)
            arrived = max(int(new - old) for old, new in zip(before, after, strict=True))
            if arrived == len(rows) or not any(before):
                return arrived
        raise sql_error(DUPLICATE, f"counts do not prove that the rows are new to {schema}")

    def inspect(self, schema_name: str, name: str) -> TableSchema | None:
        is_babelfish = isinstance(self.dialect, BabelfishDialect)
        if is_babelfish:
            tables = self.sql(BABELFISH_TABLES, schema_name)
        else:
            tables = self.sql(TABLE, self.dialect.name_of(TableSchema(schema_name, name)), schema_name, name)
        found = row_named(tables, name)
        if not found:
            return None
        stored_name = found[0]
        quoted = self.dialect.name_of(TableSchema(schema_name, stored_name))
        columns = self.sql(COLUMNS, quoted)
        if is_babelfish:
            spelled = self.sql(BABELFISH_NAMES, found[1], stored_name)
            columns = [(number, *column, *rest) for (number, _, *rest), column in zip(columns, spelled, strict=True)]
        sql_columns = {
            number: SqlColumn(column, self._with_encoding(_sql_type(*kind)), bool(nullable), generated=bool(generated))
            for number, column, nullable, generated, *kind in columns
        }
        key = self.sql(KEY, quoted)
        names = tuple(sql_columns[number].name for number, _ in key)
        key_name = key[0][1] if key else ""
        return TableSchema(schema_name, stored_name, tuple(sql_columns.values()), names, primary_key_name=key_name)

    def _with_encoding(self, sql_type: SqlType) -> SqlType:
        if not sql_type.declared.startswith(("varchar", "char")):
            return sql_type
        page = self.sql(CODE_PAGE, sql_type.declared.rpartition(" ")[2])[0][0]
        if not page:
            return replace(sql_type, encoding="ascii")
        return replace(sql_type, encoding="utf-8" if page == 65001 else f"cp{page}")

    def has_index(self, schema: TableSchema, name: str) -> bool:
        # Only the start of the name is compared, which holds the index's role. Babelfish changes the rest.
        start = "_".join([*name.split("_")[:2], ""])
        found = self.sql("SELECT name FROM sys.indexes WHERE object_id = OBJECT_ID(?)", self.dialect.name_of(schema))
        return any((index or "").startswith(start) for (index,) in found)

    def has_schema(self, schema_name: str) -> bool:
        return self.sql(SCHEMA, schema_name)[0][0] is not None

    def may_change(self, schema_name: str, table: TableSchema | None = None) -> bool:
        *rights, is_owner = self.sql(RIGHTS, schema_name, schema_name)[0]
        return bool(is_owner or all(rights))

    def try_lock(self, name: str) -> bool:
        is_granted = bool(self.sql(LOCK, self._resource(name))[0][0] >= 0)
        if not is_granted and isinstance(self.dialect, BabelfishDialect):
            self.sql(CLEAR_ERRORS)
        return is_granted

    def unlock(self, name: str) -> None:
        self.sql(UNLOCK, self._resource(name))

    def _resource(self, name: str) -> str:
        # SQL Server keeps each database's locks apart by itself, and Babelfish does not.
        return f"{name}:{self.raw.getinfo(pyodbc.SQL_DATABASE_NAME)}"

    def checks(self) -> list[DatabaseCheck]:
        database, user, version, edition_name, edition, is_babelfish = self.sql(ABOUT)[0]
        has_snapshots, recovery = self.sql(OPTIONS)[0]
        files = [] if is_babelfish else self.sql(FILES)
        return [
            DatabaseCheck("Database", f"{database} as {user}, SQL Server {version} {edition_name}"),
            checks.check_readers(self.dialect.quote(database), has_snapshots),
            *checks.check_room(files, recovery or "SIMPLE", edition, int(version.partition(".")[0])),
        ]

    def translate(self, error: Exception) -> BcdeskError:
        return errors.translate(error)


def _require_database(reached: str, wanted: str, version: str, edition: int, is_babelfish: bool) -> None:
    is_elsewhere = reached.casefold() != wanted.casefold() if wanted else reached in SYSTEM_DATABASES
    if is_elsewhere:
        raise BcdeskError(
            "sql.no_database",
            f"The connection landed in the database {reached}" + (f", not in {wanted}." if wanted else "."),
            "Name the database. In a connection string, that is Database=.",
        )
    # Azure SQL and Babelfish both call themselves version 12.
    if edition in _ON_PREMISES and not is_babelfish and tuple(map(int, version.split("."))) < _OLDEST_VERSION:
        raise BcdeskError("sql.version", f"SQL Server {version} is too old.", "Use SQL Server 2016 SP1 or later.")
