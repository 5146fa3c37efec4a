"""Transactions that are tried again when that can help, and the common statements that run within them."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import sqlalchemy as sa

from bcdesk.destinations.connection import Connection
from bcdesk.destinations.constructs import Condition, CountRows, Expressions
from bcdesk.destinations.dialect import Ddl, Dialect
from bcdesk.destinations.errors import CONNECTION_LOST
from bcdesk.destinations.sqlite import SqliteConnection
from bcdesk.destinations.tables import Index, TableSchema, derived_name
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Row
from bcdesk.model.retrying import with_retries

T = TypeVar("T")

RETRIES = 7
FIRST_DELAY = 0.5
_BATCH_CELLS = 40_000
_NUL = "\0"


@lru_cache(maxsize=512)
def _shared_table(dialect: type[Dialect], schema: TableSchema) -> sa.Table:
    """This cache only saves time: SQLAlchemy reuses a compiled statement only for the very same table object."""
    return dialect().table(schema)


@lru_cache(maxsize=512)
def _quoted_name(dialect: type[Dialect], schema_name: str, name: str) -> str:
    return dialect().name_of(TableSchema(schema_name, name))


class Session:
    """One connection. If several threads share it, their transactions take turns.

    `read`, `write`, `run_once`, `try_quietly` and `stream` each make a transaction. Every other method that reaches the
    database must be called within one.
    """

    def __init__(self, connect: Callable[[], Connection], control: RunControl, wait_for_server: bool = False) -> None:
        """Without `wait_for_server`, an unreachable server fails at once, since its name is probably mistyped."""
        self.control = control
        self.on_reconnect: list[Callable[[], None]] = []
        """These run first on a new connection, to restore what ended with the old one, such as a lock."""
        self._connect = connect
        self._is_broken = False
        self._turn = threading.RLock()
        self._tables_in_use = WeakValueDictionary[TableSchema, sa.Table]()
        self.connection = self._with_retries(connect, wait_for_server)
        self.dialect = self.connection.dialect

    def close(self) -> None:
        with suppress(sa.exc.SQLAlchemyError, *self.connection.driver_errors):
            self.connection.close()

    def interrupt(self) -> None:
        with suppress(*self.connection.driver_errors):
            self.connection.interrupt()

    def read(self, work: Callable[[], T]) -> T:
        return self._with_retries(lambda: self.run_once(work, write=False))

    def write(self, work: Callable[[], T]) -> T:
        """Runs `work` in one transaction. It may run again, even after its commit reached the database."""
        return self._with_retries(lambda: self.run_once(work, write=True))

    def try_quietly(self, work: Callable[[], object], write: bool = False) -> None:
        """Tries `work` once and ignores its failure, so that an error in cleaning up never hides the first error."""
        if not self._is_broken:
            with self._turn, suppress(BcdeskError), self._transaction(write):
                work()

    def stream(self, query: sa.Select[Any]) -> Iterator[Sequence[Sequence[Any]]]:
        """Yields batches of rows. A failed query is not tried again, since the caller has seen some of them."""
        self.read(lambda: None)  # This replaces a broken connection.
        with self._turn, self._transaction(write=False):
            for batch in self.connection.stream(query, _BATCH_CELLS // max(8, len(query.selected_columns))):
                self.control.check()
                yield batch

    def table(self, schema: TableSchema) -> sa.Table:
        """The same object for as long as any statement or column refers to it.

        SQLAlchemy takes two objects for two tables, even if they have one name, and would join the table to itself.
        """
        table = self._tables_in_use.get(schema)
        if table is None:
            table = self._tables_in_use[schema] = _shared_table(type(self.dialect), schema)
        return table

    def columns(self, schema: TableSchema, names: Sequence[str]) -> list[sa.Column[Any]]:
        table = self.table(schema)
        return [table.c[schema.position(name)] for name in names]

    def column(self, schema: TableSchema, name: str) -> sa.Column[Any]:
        return self.columns(schema, [name])[0]

    def change(self, statement: sa.Insert | sa.Update | sa.Delete) -> int:
        self.control.check()
        return self.connection.change(statement)

    def update(self, schema: TableSchema, values: Mapping[str, object], *conditions: Condition) -> int:
        by_column = {self.column(schema, name): value for name, value in values.items()}
        return self.change(sa.update(self.table(schema)).values(by_column).where(*conditions))

    def delete(self, schema: TableSchema, *conditions: Condition) -> int:
        return self.change(sa.delete(self.table(schema)).where(*conditions))

    def query(self, query: sa.Select[Any]) -> list[Row]:
        return [tuple(row) for row in self.connection.alchemy.execute(query)]

    def name_of(self, schema: TableSchema) -> str:
        """The quoted name of a table that is not temporary."""
        return _quoted_name(type(self.dialect), schema.schema_name, schema.name)

    def sql_where(self, start: str, where: Mapping[str, str | list[str]], end: str = "") -> list[Row]:
        """Runs SQL with a WHERE clause in which each column must have the text, or one of the list.

        This is for the few statements that run for every table and company. SQLAlchemy takes far longer to build one
        than the database does to run it.
        """
        if not where:
            return self.connection.sql(f"{start} {end}")
        # A name cannot hold a NUL, so that marks the parameters until a percent sign in a name has been escaped.
        conditions, values = [], list[str]()
        for name, value in where.items():
            choices = value if isinstance(value, list) else [value]
            conditions.append(f"{self.dialect.quote(name)} IN ({', '.join(_NUL * len(choices))})")
            values += choices
        text = f"{start} WHERE {' AND '.join(conditions)} {end}"
        if self.connection.alchemy.dialect.paramstyle == "qmark":
            return self.connection.sql(text.replace(_NUL, "?"), *values)
        return self.connection.sql(text.replace("%", "%%").replace(_NUL, "%s"), *values)

    def count(self, schema: TableSchema, *conditions: Condition) -> int:
        return int(self.query(sa.select(CountRows()).select_from(self.table(schema)).where(*conditions))[0][0])

    def has_duplicates(self, schema: TableSchema, key: Expressions, *conditions: Condition) -> bool:
        groups = sa.select(CountRows()).select_from(self.table(schema)).where(*conditions).group_by(*key)
        return bool(self.query(groups.having(CountRows() > sa.literal_column("1")).limit(1)))

    def inspect(self, location: TableSchema) -> TableSchema | None:
        """The table or view as the database has it, or None if it is missing."""
        return self.connection.inspect(location.schema_name, location.name)

    def exists(self, location: TableSchema) -> bool:
        if isinstance(self.connection, SqliteConnection):
            return bool(self.connection.find(location.name))
        return self.inspect(location) is not None

    def may_change(self, table: TableSchema) -> bool:
        return self.connection.may_change(table.schema_name, table)

    def has_index(self, schema: TableSchema, index: Index) -> bool:
        return self.connection.has_index(schema, derived_name(index.role, schema.name))

    def ensure_index(self, schema: TableSchema, index: Index) -> None:
        if not self.has_index(schema, index):
            self.run_ddl(lambda dialect: [dialect.create_index(schema, index)])

    def ensure_schema(self, schema_name: str) -> None:
        if not self.connection.has_schema(schema_name):
            self.run_ddl(lambda dialect: dialect.create_schema(schema_name))

    def run_ddl(self, statements: Ddl) -> None:
        for statement in statements(self.dialect):
            self.connection.sql(statement)

    def run_once(self, work: Callable[[], T], write: bool) -> T:
        """Runs `work` in one transaction and never repeats it. A broken connection is replaced first."""
        with self._turn:
            if self._is_broken:
                self._reconnect()
            with self._transaction(write):
                return work()

    def _reconnect(self) -> None:
        self.close()
        try:
            self.connection = self._connect()
        except BcdeskError as error:
            # During a failover, a database that was there a moment ago cannot be opened.
            error.retryable |= error.code == "sql.no_database"
            raise
        with self._transaction(write=False):
            for restore in self.on_reconnect:
                restore()
        self._is_broken = False

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[None]:
        connection = self.connection
        errors: tuple[type[Exception], ...] = (sa.exc.DBAPIError, *connection.driver_errors)
        try:
            try:
                connection.begin(write, self.control)
                yield
                connection.alchemy.commit()
            except BaseException:
                try:
                    connection.alchemy.rollback()
                except errors:
                    self._is_broken = True
                raise
        except errors as error:
            # In a variable, the error would form a cycle with this frame and keep the caller's rows in memory.
            raise self._translate(connection, getattr(error, "orig", None) or error) from None

    def _translate(self, connection: Connection, error: Exception) -> BcdeskError:
        translated = connection.translate(error)
        # SQLAlchemy would reconnect by itself, and the new connection would hold none of the locks.
        self._is_broken |= translated.code == CONNECTION_LOST or connection.alchemy.invalidated
        self.control.check()
        return translated

    def _with_retries(self, work: Callable[[], T], wait_for_server: bool = True) -> T:
        def retries_for(error: BcdeskError) -> int:
            if error.code == "sql.unreachable" and not wait_for_server:
                return 0
            return RETRIES if error.code.startswith("sql.") else 0

        def attempt() -> T:
            if first_failure:
                raise first_failure.pop()
            return work()

        # Setting up the retries costs more than a small transaction does, so that waits for a failure.
        try:
            return work()
        except BcdeskError as error:
            if not error.retryable:
                raise
            first_failure = [error]
        return with_retries(attempt, retries_for, FIRST_DELAY, self._pause)

    def _pause(self, error: BcdeskError, delay: float) -> None:
        self.control.info(f"{error.what} Trying again in {delay:.1f} s.")
        self.control.wait("the database did not answer", delay)


@contextmanager
def temporary_table(session: Session, temporary: TableSchema, rows: Sequence[Row]) -> Iterator[None]:
    """Holds the rows in a temporary table. Call this within a transaction, whose rollback also drops the table."""
    session.run_ddl(lambda dialect: dialect.create_table(temporary))
    session.connection.insert(temporary, rows)
    require_staged(session.count(temporary), len(rows))
    session.run_ddl(lambda dialect: dialect.analyze(temporary))
    yield
    session.run_ddl(lambda dialect: dialect.drop_table(temporary))


def require_staged(found: int, sent: int) -> None:
    """Drivers have been known to lose part of a batch without raising."""
    if found != sent:
        raise BcdeskError(
            "sql.rows_lost",
            f"{sent:,} rows were sent to the database, but its staging table holds {found:,}.",
            "Nothing was changed. Run again, and update the database's driver if it happens twice.",
        )
