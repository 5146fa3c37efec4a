"""Choosing a driver and reaching the right database."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bcdesk.destinations.connection import Connection
from bcdesk.destinations.sqlserver.connection_string import ConnectionString
from bcdesk.destinations.sqlserver.dialect import SYSTEM_DATABASES, SqlServerDialect
from bcdesk.model.errors import BcdeskError

_OLDEST_DRIVER = 17
_INSTALL = 'Install "Microsoft ODBC Driver 18 for SQL Server", 64-bit, from Microsoft\'s site.'

_DIALECT = SqlServerDialect()


def choose_driver(asked: str, installed: Sequence[str]) -> str:
    """The one asked for if it will do, or else the newest.

    Windows' built-in "SQL Server" driver and Native Client mishandle dates or TLS, and FreeTDS crashes on bulk inserts.
    """
    found = ((re.fullmatch(r"ODBC Driver (\d+)[\d.]* for SQL Server", name), name) for name in installed)
    usable = {name: int(match[1]) for match, name in found if match and int(match[1]) >= _OLDEST_DRIVER}
    if "msodbcsql" in Path(asked).name:
        return asked
    if not usable:
        others = f" Those that are installed ({', '.join(installed[:8])}) will not do." if installed else ""
        raise BcdeskError("sql.no_driver", f"No ODBC driver for SQL Server was found.{others}", _INSTALL)
    return next((name for name in usable if name.lower() == asked.lower()), max(usable, key=usable.__getitem__))


@dataclass(frozen=True)
class SqlServer:
    string: ConnectionString

    dialect = SqlServerDialect()

    @property
    def _server(self) -> str:
        return self.string.options.get("Server") or self.string.options["DSN"]

    @property
    def label(self) -> str:
        database = self.string.options.get("Database")
        return f"{database} on {self._server}" if database else self._server

    @property
    def user(self) -> str:
        return self.string.options.get("UID", "")

    @property
    def host(self) -> str:
        return f"{self._server}/{self.string.options.get('Database', '')}"

    @property
    def password(self) -> str:
        return self.string.password

    @property
    def without_password(self) -> str:
        return self.string.without_password

    @property
    def password_use(self) -> Literal["required", "none"]:
        return "required" if self.string.needs_password else "none"

    def connect(self, password: str, create: bool = True) -> Connection:
        try:
            from bcdesk.destinations.sqlserver.connection import SqlServerConnection
        except ImportError as error:
            raise BcdeskError(
                "sql.no_driver", f"ODBC cannot be loaded: {error}.", f"Install unixODBC. {_INSTALL}"
            ) from None
        options = self.string.options
        driver = "" if "DSN" in options else choose_driver(options.get("Driver", ""), SqlServerConnection.drivers())
        timeout = int(options.get("Timeout", 15))
        return SqlServerConnection.open(self.string.for_driver(driver, password), timeout, options.get("Database", ""))


def whole_script(string: ConnectionString, user: str, statements: Sequence[str]) -> list[str]:
    """Each item is a batch of its own."""
    database = string.options.get("Database")
    if database:
        # On Azure SQL, USE cannot change the database, but it accepts the present one.
        start = [f"USE {_DIALECT.quote(database)}"]
        is_elsewhere = f"DB_NAME() COLLATE Latin1_General_CI_AS <> {_DIALECT.literal(database)}"
    else:
        start = []  # A DSN names the database.
        is_elsewhere = f"DB_NAME() IN ({', '.join(map(_DIALECT.literal, SYSTEM_DATABASES))})"
    # Management Studio and sqlcmd go on with the next batch after an error. NOEXEC keeps them from running it.
    guard = f"""IF {is_elsewhere}
BEGIN
\tRAISERROR(N'This is not the database that the script is for, so nothing is changed. Connect to that one.', 16, 1);
\tSET NOEXEC ON;
END"""
    start.append(guard)
    if user.casefold() != "public":  # The role that every user belongs to.
        start.append(_create_user(string, user))
    return [*start, *statements, "SET NOEXEC OFF"]


def _create_user(string: ConnectionString, user: str) -> str:
    name = _DIALECT.quote(user)
    is_entra = string.options.get("Authentication", "").startswith("ActiveDirectory")
    origin = "FROM EXTERNAL PROVIDER" if is_entra else f"FOR LOGIN {name}"
    return f"IF DATABASE_PRINCIPAL_ID({_DIALECT.literal(user)}) IS NULL\n\tCREATE USER {name} {origin}"
