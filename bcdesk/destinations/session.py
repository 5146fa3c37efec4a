"""Transactions that are tried again when that can help, and locks that survive it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import sqlalchemy as sa

from bcdesk.destinations.connection import CONNECTION_LOST, Connection
from bcdesk.destinations.constructs import CountRows
from bcdesk.destinations.dialect import Ddl, Dialect
from bcdesk.destinations.tables import TableSchema
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Row
from bcdesk.model.retrying import with_retries

T = TypeVar("T")

RETRIES = 7
FIRST_DELAY = 0.5
_BATCH_CELLS = 40_000


@lru_cache(maxsize=512)
def _shared_table(dialect: type[Dialect], schema: TableSchema) -> sa.Table:
    """Cached only for speed: SQLAlchemy reuses a compiled statement if it is about the very same table object."""
    return dialect().table(schema)


class Session:
    """One connection, for one thread at a time."""

    def __init__(self, connect: Callable[[], Connection], control: RunControl, wait_for_server: bool = False) -> None:
        """Without `wait_for_server`, an unreachable server fails at once, since its name is probably mistyped."""
        self.control = control
        self.on_reconnect: list[Callable[[], None]] = []
        """Each runs first on a new connection, to take back what ended with the old one."""
        self._connect = connect
        self._broken = False
        self._tables_in_use = WeakValueDictionary[TableSchema, sa.Table]()
        self.connection = self._retrying(connect, wait_for_server)
        self.dialect = self.connection.dialect

    def close(self) -> None:
        with suppress(sa.exc.SQLAlchemyError, *self.connection.driver_errors):
            self.connection.close()

    def interrupt(self) -> None:
        with suppress(*self.connection.driver_errors):
            self.connection.interrupt()

    def read(self, work: Callable[[], T]) -> T:
        return self._retrying(lambda: self.run_once(work, write=False))

    def write(self, work: Callable[[], T]) -> T:
        """Runs `work` in one transaction. It may run again, even after its commit reached the database."""
        return self._retrying(lambda: self.run_once(work, write=True))

    def try_quietly(self, work: Callable[[], object], write: bool = False) -> None:
        """Tidies up if that is possible at once, so that a second error never hides the first."""
        if not self._broken:
            with suppress(BcdeskError), self._transaction(write):
                work()

    def stream(self, query: sa.Select[Any]) -> Iterator[Sequence[Sequence[Any]]]:
        """Batches of rows, outside `read` and `write`. Not tried again, since the caller has seen some of them."""
        self.read(lambda: None)
        with self._transaction(write=False):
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

    def query(self, query: sa.Select[Any]) -> list[Row]:
        return [tuple(row) for row in self.connection.alchemy.execute(query)]

    def count(self, schema: TableSchema, *conditions: sa.ColumnElement[bool]) -> int:
        return int(self.query(sa.select(CountRows()).select_from(self.table(schema)).where(*conditions))[0][0])

    def run_ddl(self, statements: Ddl) -> None:
        for statement in statements(self.dialect):
            self.connection.sql(statement)

    def run_once(self, work: Callable[[], T], write: bool) -> T:
        """Runs `work` in one transaction and never repeats it. A broken connection is replaced first."""
        if self._broken:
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
            self._broken = False
        with self._transaction(write):
            return work()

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
                    self._broken = True
                raise
        except errors as error:
            # Under a name it would form a cycle with this frame, which keeps the caller's rows in memory.
            raise self._translated(connection, getattr(error, "orig", None) or error) from None

    def _translated(self, connection: Connection, error: Exception) -> BcdeskError:
        translated = connection.translate(error)
        # SQLAlchemy would reconnect by itself, and the new connection would hold none of the locks.
        self._broken |= translated.code == CONNECTION_LOST or connection.alchemy.invalidated
        self.control.check()
        return translated

    def _retrying(self, work: Callable[[], T], wait_for_server: bool = True) -> T:
        def retries_for(error: BcdeskError) -> int:
            if error.code == "sql.unreachable" and not wait_for_server:
                return 0
            return RETRIES if error.code.startswith("sql.") else 0

        return with_retries(work, retries_for, FIRST_DELAY, self._pause)

    def _pause(self, error: BcdeskError, delay: float) -> None:
        self.control.info(f"{error.what} Trying again in {delay:.1f} s.")
        self.control.wait("the database did not answer", delay)


@contextmanager
def temporary_table(session: Session, temporary: TableSchema, rows: Sequence[Row]) -> Iterator[None]:
    """A temporary table of these rows, within a transaction. A rollback takes it away too."""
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
