"""SQLite: a file, for trying things out and for small copies."""

import shutil
import sqlite3
import time
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import filelock
import sqlalchemy as sa
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from bcdesk.destinations.connection import LOCK_WAIT_SECONDS, Connection, DatabaseCheck, Server
from bcdesk.destinations.constructs import IsAmong, IsMalformedGuid, IsOutsideAscii, RowsDiffer, SumOfHashes
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.errors import DUPLICATE, sql_error
from bcdesk.destinations.tables import Index, SqlColumn, SqlType, TableSchema, TypeKind, derived_name
from bcdesk.files.paths import refuse_device
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.layout import ColumnarRows, Row
from bcdesk.model.values import digest

OLDEST_VERSION = (3, 33)
_INTEGER_KINDS = (TypeKind.INTEGER, TypeKind.BIG_INTEGER, TypeKind.BOOLEAN)
_NULL_GUID = "00000000-0000-0000-0000-000000000000"
_BLANK_LITERALS: dict[object, str] = {None: "NULL", 0: "0", "": "''", "0": "'0'", _NULL_GUID: f"'{_NULL_GUID}'"}
_BOOLEANS_AS_INTEGERS = {False: 0, True: 1}
_ERRORS = {
    sqlite3.SQLITE_FULL: "sql.full",
    sqlite3.SQLITE_BUSY: "sql.blocked",
    sqlite3.SQLITE_LOCKED: "sql.blocked",
    sqlite3.SQLITE_CONSTRAINT: "sql.constraint",
}
_FILE_ERRORS = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CORRUPT)


class SqliteDialect(Dialect):
    title = "SQLite"
    utc_now = "strftime('%Y-%m-%d %H:%M:%f', 'now')"
    has_schemas = False
    can_change_primary_key = False
    loose_types = True
    has_sha256 = False
    max_columns = 2000
    compiler = sqlite.dialect(paramstyle="named")

    def type_sql(self, sql_type: SqlType) -> str:
        if sql_type.kind in _INTEGER_KINDS:
            return "INTEGER"
        # Decimals are text too, because any numeric type would turn a long one into a float.
        return "BLOB" if sql_type.kind is TypeKind.BINARY else "TEXT"

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def name_of(self, schema: TableSchema) -> str:
        return self.quote(schema.name)

    def holds(self, existing: SqlType, wanted: SqlType) -> bool:
        is_exact = existing.kind not in (TypeKind.FLOAT, TypeKind.OTHER)
        return is_exact and self.type_sql(existing) == self.type_sql(wanted)

    def before_renaming(self, view: TableSchema, old: str, new: str) -> list[str]:
        return self.drop_view(view)

    def widen(self, schema: TableSchema, column: SqlColumn, wanted: SqlType) -> list[str]:
        return []

    def add_primary_key(self, schema: TableSchema) -> list[str]:
        return [self.create_index(schema, Index("key", schema.primary_key, unique=True))]

    def promote(self, staging: TableSchema, live: TableSchema) -> list[str]:
        # Without the pragma, anyone's view of a table that is not there yet would stop the renaming.
        rename = f"ALTER TABLE {self.name_of(staging)} RENAME TO {self.name_of(live)}"
        return [
            *(self.drop_index(staging, derived_name(index.role, staging.name)) for index in staging.indexes),
            *("PRAGMA legacy_alter_table = ON", rename, "PRAGMA legacy_alter_table = OFF"),
            *(self.create_index(live, index) for index in live.indexes),
        ]

    def create_index_for(self, live: TableSchema, staging: TableSchema, index: Index) -> str:
        """SQLite cannot rename an index, so this gives staging one under the name that it needs after `promote`."""
        name, columns = self.quote(derived_name(index.role, live.name)), ", ".join(map(self.quote, index.columns))
        return f"CREATE UNIQUE INDEX {name} ON {self.name_of(staging)} ({columns})"

    def as_number(self, column: str, sql_type: SqlType) -> str:
        return f"CAST({column} AS REAL)"

    def grants(self, user: str, schemas: Sequence[TableSchema]) -> list[str]:
        return []


@compiles(RowsDiffer, "sqlite")
def _rows_differ(element: RowsDiffer, compiler: SQLCompiler, **options: Any) -> str:
    left, right = (compiler.process(sa.tuple_(*side), **options) for side in (element.left, element.right))
    return f"{left} IS NOT {right}"


@compiles(IsAmong, "sqlite")
def _is_among(element: IsAmong, compiler: SQLCompiler, **options: Any) -> str:
    # SQLite answers EXISTS by reading the whole outer table, and IN through an index.
    return compiler.process(sa.tuple_(*element.left).in_(sa.select(*element.right).correlate(None)), **options)


@compiles(IsOutsideAscii, "sqlite")
def _is_outside_ascii(element: IsOutsideAscii, compiler: SQLCompiler, **options: Any) -> str:
    return f"{compiler.process(element.clauses, **options)} GLOB '*[^ -~]*'"


@compiles(IsMalformedGuid, "sqlite")
def _is_malformed_guid(element: IsMalformedGuid, compiler: SQLCompiler, **options: Any) -> str:
    column = compiler.process(element.clauses, **options)
    pattern = _NULL_GUID.replace("0", "[0-9a-f]")
    return f"(typeof({column}) != 'text' OR {column} NOT GLOB '{pattern}')"


@compiles(SumOfHashes, "sqlite")
def _list_of_pairs(element: SumOfHashes, compiler: SQLCompiler, **options: Any) -> str:
    system_id, version = (compiler.process(column, **options) for column in element.clauses)
    return f"CAST(group_concat({system_id} || ':' || {version}) AS BLOB)"


def _affinity(declared: str) -> TypeKind:
    """SQLite's own rules for what a declared type does to a value."""
    declared = declared.upper()
    if "INT" in declared:
        return TypeKind.BIG_INTEGER
    if any(word in declared for word in ("CHAR", "CLOB", "TEXT")):
        return TypeKind.TEXT
    return TypeKind.BINARY if "BLOB" in declared else TypeKind.FLOAT


@lru_cache(maxsize=4096)
def _sql_column(name: str, declared: str, is_required: int, default: str | None) -> SqlColumn:
    return SqlColumn(name, _sql_type(declared), not is_required, generated=default is not None)


@lru_cache(maxsize=64)
def _sql_type(declared: str) -> SqlType:
    return SqlType(_affinity(declared), declared=declared)


def _translate(error: Exception, path: Path) -> BcdeskError:
    code = getattr(error, "sqlite_errorcode", 0)
    if code in (sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY, sqlite3.SQLITE_CONSTRAINT_UNIQUE):
        return sql_error(DUPLICATE, str(error))
    if isinstance(error, OSError) or code & 0xFF in _FILE_ERRORS:
        return BcdeskError(
            "sql.no_database",
            f"{path} cannot be used as a SQLite database: {error}.",
            "Check the file's path, and that this account may write the file and its folder.",
        )
    return sql_error(_ERRORS.get(code & 0xFF, "sql.failed"), str(error))


class SqliteConnection(Connection):
    driver_errors = (sqlite3.Error, OSError)

    def __init__(self, dialect: Dialect, path: Path) -> None:
        self._path = path
        self._locks: dict[str, filelock.BaseFileLock] = {}
        raw = sqlite3.connect(path, timeout=5, isolation_level=None, check_same_thread=False)
        try:
            # With a write-ahead log, readers see the old rows until a load commits, and neither blocks the other.
            raw.executescript(
                "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "PRAGMA cache_size = -8000; PRAGMA secure_delete = FAST; PRAGMA busy_timeout = 250"
            )
        except sqlite3.Error:
            raw.close()
            raise
        super().__init__(dialect, "sqlite://", "", raw)

    def begin(self, write: bool, control: RunControl) -> None:
        super().begin(write, control)
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                self.raw.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                control.check()

    def sql(self, text: str, *parameters: Any) -> list[Row]:
        """Going through SQLAlchemy would take several times as long as most of these statements do."""
        rows: list[Row] = self.raw.execute(text, parameters).fetchall()
        return rows

    def run_script(self, text: str) -> None:
        statement = ""
        for part in text.split(";"):
            statement += f"{part};"
            if sqlite3.complete_statement(statement):
                self.sql(statement)
                statement = ""
        self.sql(statement)

    def insert(self, schema: TableSchema, rows: Sequence[Row]) -> int:
        return int(self.raw.executemany(self.insert_sql(schema), rows).rowcount)

    def insert_for(self, company: str, schema: TableSchema, rows: Sequence[Row]) -> int:
        """Binding a value costs more than storing it, so a column that is blank all through a page is not bound."""
        if not isinstance(rows, ColumnarRows):
            return super().insert_for(company, schema, rows)
        values = ["?"]
        bound: list[Sequence[object]] = [[company] * len(rows)]
        for sql_column, column in zip(schema.columns[1:], rows.columns, strict=True):
            first = column[0]
            if first == column[-1] and first in _BLANK_LITERALS and column.count(first) == len(rows):
                values.append(_BLANK_LITERALS[first])
            else:
                values.append("?")
                # The driver looks for an adapter for each bool, and takes an int as it is.
                is_boolean = sql_column.sql_type.kind is TypeKind.BOOLEAN
                bound.append(list(map(_BOOLEANS_AS_INTEGERS.get, column)) if is_boolean else column)
        return int(self.raw.executemany(self.insert_sql(schema, values), zip(*bound, strict=True)).rowcount)

    def has_index(self, schema: TableSchema, name: str) -> bool:
        return bool(self.sql("SELECT 1 FROM pragma_index_list(?) WHERE name = ? COLLATE NOCASE", schema.name, name))

    def find(self, name: str) -> list[Row]:
        """The stored name and the type of a table or view. Listing a view's columns too would compile its query."""
        query = (
            "SELECT name, type FROM sqlite_master WHERE name = ? COLLATE NOCASE AND type IN ('table', 'view') LIMIT 1"
        )
        return self.sql(query, name)

    def inspect(self, schema_name: str, name: str) -> TableSchema | None:
        found = self.find(name)
        if not found:
            return None
        stored_name, object_type = found[0]
        try:
            columns = self.sql('SELECT name, type, "notnull", dflt_value, pk FROM pragma_table_info(?)', stored_name)
        except sqlite3.OperationalError as error:
            if object_type != "view" or error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                raise
            columns = []  # A view outlives its table, and SQLite then cannot list its columns.
        sql_columns = tuple(_sql_column(*column[:4]) for column in columns)
        key = tuple(column[0] for column in sorted(columns, key=lambda column: column[4]) if column[4])
        return TableSchema("", stored_name, sql_columns, key or self._added_key(stored_name))

    def _added_key(self, table: str) -> tuple[str, ...]:
        """SQLite cannot give a table a primary key later, so `add_primary_key` makes a unique index."""
        query = (
            "SELECT part.name FROM pragma_index_list(?) AS listed, pragma_index_info(listed.name) AS part "
            'WHERE listed.name = ? COLLATE NOCASE AND listed."unique" ORDER BY part.seqno'
        )
        return tuple(name for (name,) in self.sql(query, table, derived_name("key", table)))

    def has_schema(self, schema_name: str) -> bool:
        return True

    def may_change(self, schema_name: str, table: TableSchema | None = None) -> bool:
        return True

    @cached_property
    def _lock_folder(self) -> Path:
        path = self._path.resolve()
        return path.with_name(f"{path.name}-locks")

    def try_lock(self, name: str) -> bool:
        lock = filelock.FileLock(self._lock_folder / digest(name), thread_local=False)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            return False
        self._locks[name] = lock
        return True

    def unlock(self, name: str) -> None:
        self._locks.pop(name).release()

    def interrupt(self) -> None:
        self.raw.interrupt()

    def checks(self) -> list[DatabaseCheck]:
        free = shutil.disk_usage(self._path.parent).free
        return [
            DatabaseCheck("Database", f"{self._path}, SQLite {sqlite3.sqlite_version}"),
            DatabaseCheck("Room", f"{free / 2**30:,.1f} GiB free; a load needs room for its table twice over"),
        ]

    def translate(self, error: Exception) -> BcdeskError:
        return _translate(error, self._path)

    def close(self) -> None:
        for name in list(self._locks):
            self.unlock(name)
        super().close()


class SqliteFile(Server):
    dialect = SqliteDialect()

    def __init__(self, connect: str, folder: Path) -> None:
        name = connect.partition(":///")[2].replace("\\", "/")
        if not name or name == ":memory:" or "\0" in name:
            raise InputError("project.invalid", "connect names no SQLite file.", "Write sqlite:///replica.db.")
        self.path = folder / name
        refuse_device(self.path)
        self.label = self.path.name
        self.without_password = connect

    @cached_property
    def host(self) -> str:  # type: ignore[override]
        """The path is resolved only on demand, because that can wait for a network share."""
        return str(self.path.resolve())

    def connect(self, password: str, create: bool = True) -> Connection:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise BcdeskError(
                "sql.no_driver",
                f"This Python has SQLite {sqlite3.sqlite_version}, and bcdesk needs 3.33 or later.",
                "Install a newer Python.",
            )
        try:
            if not (create or self.path.exists()):
                return SqliteConnection(self.dialect, Path(":memory:"))
            self.path.parent.mkdir(parents=True, exist_ok=True)
            return SqliteConnection(self.dialect, self.path)
        except (sqlite3.Error, OSError) as error:
            raise _translate(error, self.path) from None
