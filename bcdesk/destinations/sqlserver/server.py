"""Choosing a driver, and making sure that a connection or a script reaches the right database."""

import re
from collections.abc import Sequence
from pathlib import Path

from bcdesk.destinations.connection import Connection, Server
from bcdesk.destinations.sqlserver.connection_string import ConnectionString
from bcdesk.destinations.sqlserver.dialect import SYSTEM_DATABASES, SqlServerDialect
from bcdesk.model.errors import BcdeskError

_OLDEST_DRIVER = 17
_INSTALL = 'Install "Microsoft ODBC Driver 18 for SQL Server", 64-bit, from Microsoft\'s site.'


def choose_driver(asked: str, installed: Sequence[str]) -> str:
    """Returns the driver that was asked for if it is usable, or else the newest one.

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


class SqlServer(Server):
    dialect = SqlServerDialect()

    def __init__(self, connect: str) -> None:
        self.string = string = ConnectionString.parse(connect)
        server = string.options.get("Server") or string.options["DSN"]
        self._database = string.options.get("Database", "")
        self.label = f"{self._database} on {server}" if self._database else server
        self.host = f"{server}/{self._database}"
        self.user = string.options.get("UID", "")
        self.password = string.password
        self.without_password = string.without_password
        self.password_use = "required" if string.needs_password else "none"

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
        return SqlServerConnection.open(self.string.for_driver(driver, password), timeout, self._database)

    def complete_script(self, user: str, statements: list[str]) -> list[str]:
        """Selects the database and creates the user. Each item of the result is a batch of its own."""
        quote, literal = self.dialect.quote, self.dialect.literal
        if self._database:
            # On Azure SQL, USE cannot change the database, but it accepts the present one.
            start = [f"USE {quote(self._database)}"]
            is_elsewhere = f"DB_NAME() COLLATE Latin1_General_CI_AS <> {literal(self._database)}"
        else:
            start = []  # A DSN names the database.
            is_elsewhere = f"DB_NAME() IN ({', '.join(map(literal, SYSTEM_DATABASES))})"
        # Management Studio and sqlcmd go on with the next batch after an error. NOEXEC keeps them from running it.
        start.append(f"""IF {is_elsewhere}
BEGIN
\tRAISERROR(N'This is not the database that the script is for, so nothing is changed. Connect to that one.', 16, 1);
\tSET NOEXEC ON;
END""")
        if user.casefold() != "public":  # Every user belongs to this role, so it always exists.
            is_entra = self.string.options.get("Authentication", "").startswith("ActiveDirectory")
            origin = "FROM EXTERNAL PROVIDER" if is_entra else f"FOR LOGIN {quote(user)}"
            start.append(f"IF DATABASE_PRINCIPAL_ID({literal(user)}) IS NULL\n\tCREATE USER {quote(user)} {origin}")
        return [*start, *statements, "SET NOEXEC OFF"]
