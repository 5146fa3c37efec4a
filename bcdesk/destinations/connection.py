"""The base classes for reaching one kind of database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import sqlalchemy as sa

from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.tables import TableSchema
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import ColumnarRows, Row

LOCK_WAIT_SECONDS = 120
"""How long a statement waits for someone else's lock before it is tried again, where the user can see it."""


@dataclass(frozen=True)
class DatabaseCheck:
    """A line of `bcdesk check`."""

    name: str
    detail: str
    advice: str = ""


_opened: ContextVar[Any] = ContextVar("opened")


@lru_cache(maxsize=16)
def _engine(url: str, server: str, **options: Any) -> sa.Engine:
    """Connections to one server share an engine, and with it the statements that it has compiled."""
    options |= {"poolclass": sa.NullPool, "hide_parameters": True}
    engine = sa.create_engine(url, creator=lambda: _opened.get(), **options)  # noqa: PLW0108
    sa.event.listen(engine, "handle_error", _spare_other_connections)
    return engine


def _spare_other_connections(context: sa.engine.ExceptionContext) -> None:
    """After a lost connection, SQLAlchemy would close each new one that seems older, as when the clock is set back."""
    context.invalidate_pool_on_disconnect = False


class Connection(ABC):
    counts_bulk_rows = True
    """Whether `insert` learns from the database how many rows arrived."""
    driver_errors: tuple[type[Exception], ...]

    def __init__(self, dialect: Dialect, url: str, server: str, raw: Any, **options: Any) -> None:
        """`raw` is the driver's open connection. `server` tells apart servers that may differ in version."""
        self.dialect = dialect
        self.raw = raw
        opened = _opened.set(raw)
        try:
            self.alchemy = _engine(url, server, **options).connect()
        finally:
            _opened.reset(opened)

    def begin(self, write: bool, control: RunControl) -> None:
        self.alchemy.begin()

    def sql(self, text: str, *parameters: Any) -> list[Row]:
        """Runs a statement that is written in the database's own SQL."""
        options = {"no_parameters": not parameters}
        result = self.alchemy.exec_driver_sql(text, parameters or None, execution_options=options)
        return [tuple(row) for row in result] if result.returns_rows else []

    def run_script(self, text: str) -> None:
        """Runs SQL that a user wrote, which may hold several statements."""
        self.sql(text)

    def change(self, statement: sa.Insert | sa.Update | sa.Delete) -> int:
        """Runs the statement, and returns the number of rows that it affected."""
        return self.alchemy.execute(statement, execution_options={"preserve_rowcount": True}).rowcount

    def stream(self, query: sa.Select[Any], size: int) -> Iterator[Sequence[Sequence[Any]]]:
        with self.alchemy.execute(query, execution_options={"stream_results": True}) as result:
            yield from result.partitions(size)

    def insert_sql(self, schema: TableSchema, values: Sequence[str] = ()) -> str:
        """Without `values`, the statement has a parameter for each column."""
        columns = ", ".join(map(self.dialect.quote, schema.column_names))
        row = ", ".join(values or ["?"] * len(schema.columns))
        return f"INSERT INTO {self.dialect.name_of(schema)} ({columns}) VALUES ({row})"

    @abstractmethod
    def insert(self, schema: TableSchema, rows: Sequence[Row]) -> int:
        """Inserts rows that have a value for each column, by the driver's fastest method. Returns their number."""

    def insert_for(self, company: str, schema: TableSchema, rows: Sequence[Row]) -> int:
        """Appends rows that lack their first value, which is the company, and returns how many have arrived.

        After `sql.duplicate` the caller must roll back, and merge the rows instead. A company that has no rows
        yet gets that error only from a unique index.
        """
        if isinstance(rows, ColumnarRows):
            return self.insert(schema, ColumnarRows([[company] * len(rows), *rows.columns]))
        return self.insert(schema, [(company, *row) for row in rows])

    @abstractmethod
    def has_index(self, schema: TableSchema, name: str) -> bool: ...

    @abstractmethod
    def inspect(self, schema_name: str, name: str) -> TableSchema | None:
        """The table or view of that name, in whatever case it is spelled."""

    @abstractmethod
    def has_schema(self, schema_name: str) -> bool: ...

    @abstractmethod
    def may_change(self, schema_name: str, table: TableSchema | None = None) -> bool:
        """Whether this account may create tables and views in the schema, and alter or drop `table`."""

    @abstractmethod
    def try_lock(self, name: str) -> bool:
        """Takes a lock that outlives transactions and ends with the connection."""

    @abstractmethod
    def unlock(self, name: str) -> None: ...

    @abstractmethod
    def interrupt(self) -> None:
        """Ends the statement that is running. Another thread calls this."""

    @abstractmethod
    def checks(self) -> list[DatabaseCheck]: ...

    @abstractmethod
    def translate(self, error: Exception) -> BcdeskError: ...

    def close(self) -> None:
        self.alchemy.close()


class Server(ABC):
    """Where a `connect` string points. Making one connects to nothing and loads no driver."""

    dialect: Dialect
    label: str
    """The name of the database in messages. It never holds a secret."""
    host: str
    """The server and database that the password opens."""
    without_password: str
    """The `connect` string with any password taken out."""
    user = ""
    """The account that signs in with a password, if one does."""
    password = ""
    """The password that the string itself holds."""
    password_use: Literal["required", "optional", "none"] = "none"

    @abstractmethod
    def connect(self, password: str, create: bool = True) -> Connection:
        """Without `create`, a database file that does not exist reads as empty and is not made."""

    def complete_script(self, user: str, statements: list[str]) -> list[str]:
        """Adds what a DBA's script needs before and after the statements, which grant rights to `user`."""
        return statements
