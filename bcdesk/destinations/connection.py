"""A connection to one kind of database: what its driver and its catalogue do their own way."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, Protocol

import sqlalchemy as sa

from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.tables import TableSchema
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Row

DUPLICATE = "sql.duplicate"
CONNECTION_LOST = "sql.connection_lost"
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
    return sa.create_engine(url, creator=lambda: _opened.get(), poolclass=sa.NullPool, hide_parameters=True, **options)  # noqa: PLW0108


class Connection(ABC):
    counts_bulk_rows = True
    """Whether `insert` learns from the database how many rows arrived."""
    driver_errors: tuple[type[Exception], ...]

    def __init__(self, dialect: Dialect, url: str, server: str, raw: Any, **options: Any) -> None:
        """`server` tells apart servers that may differ in version."""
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
        """Runs a statement in the database's own words."""
        options = {"no_parameters": not parameters}
        result = self.alchemy.exec_driver_sql(text, parameters or None, execution_options=options)
        return [tuple(row) for row in result] if result.returns_rows else []

    def run_script(self, text: str) -> None:
        """Runs a person's statements."""
        self.sql(text)

    def change(self, statement: sa.Insert | sa.Update | sa.Delete) -> int:
        """Returns the number of rows."""
        return self.alchemy.execute(statement, execution_options={"preserve_rowcount": True}).rowcount

    def stream(self, query: sa.Select[Any], size: int) -> Iterator[Sequence[Sequence[Any]]]:
        with self.alchemy.execute(query, execution_options={"stream_results": True}) as result:
            yield from result.partitions(size)

    def insert_sql(self, schema: TableSchema) -> str:
        columns = ", ".join(self.dialect.quote(column.name) for column in schema.columns)
        return f"INSERT INTO {self.dialect.name_of(schema)} ({columns}) VALUES ({', '.join('?' * len(schema.columns))})"

    @abstractmethod
    def insert(self, schema: TableSchema, rows: Sequence[Row]) -> int:
        """Adds rows, with a value per slot, the fastest way there is."""

    def insert_for(self, company: str, schema: TableSchema, rows: Sequence[Row]) -> int:
        """The same for rows that lack their first value."""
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
        """Ends the statement that is running. Called from another thread."""

    @abstractmethod
    def checks(self) -> list[DatabaseCheck]: ...

    @abstractmethod
    def translate(self, error: Exception) -> BcdeskError: ...

    def close(self) -> None:
        self.alchemy.close()


class Server(Protocol):
    """Where a `connect` string points."""

    @property
    def dialect(self) -> Dialect: ...

    @property
    def label(self) -> str:
        """Names the database to a person. Never holds a secret."""

    @property
    def user(self) -> str:
        """The account that signs in with a password, if one does."""

    @property
    def host(self) -> str:
        """The server and database that the password opens."""

    @property
    def password(self) -> str:
        """The password that the string itself holds."""

    @property
    def without_password(self) -> str: ...

    @property
    def password_use(self) -> Literal["required", "optional", "none"]: ...

    def connect(self, password: str, create: bool = True) -> Connection: ...


def sql_error(code: str, said: str) -> BcdeskError:
    """The error for a fault that every database has, with the database's own words."""
    what, next_step, retryable = _ERRORS[code]
    return BcdeskError(code, f"{what}: {' '.join(said.split())[:600].rstrip('.')}.", next_step, retryable=retryable)


_ERRORS = {
    DUPLICATE: ("A unique index refused a row", "Drop or widen the index that the message names.", False),
    "sql.constraint": (
        "The database refused a row",
        "Relax the constraint or trigger that the message names. Nothing was half written.",
        False,
    ),
    "sql.dependent": (
        "A column must change, and an index, view or constraint stands in the way",
        "Drop what the message names, run again, and make it anew. The rows that were read are kept for that run.",
        False,
    ),
    "sql.full": (
        "The database's disk or log is full",
        "Free some space and run again. Nothing was half written.",
        False,
    ),
    "sql.permission": (
        "The database denied permission",
        "Ask its administrator for that right, or to run what `bcdesk ddl` prints.",
        False,
    ),
    "sql.login": (
        "The database refused the sign-in",
        "Check the user in connect, and store the password with `bcdesk secret destination`.",
        False,
    ),
    "sql.no_database": ("The database cannot be opened", "Create it, or give this account access to it.", False),
    "sql.unreachable": (
        "The database server cannot be reached",
        "Check the server in connect, that it is running, and the firewall.",
        True,
    ),
    "sql.unavailable": ("The database is not available just now", "Run again later.", True),
    "sql.blocked": ("Another connection is in the way", "Run again when it has finished.", True),
    CONNECTION_LOST: ("The connection to the database broke", "Check the network and the server, and run again.", True),
    "sql.failed": ("The database reported an error", "Show it to the database's administrator.", False),
}
