"""Creating a SQL Server database, through master."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import pyodbc

from bcdesk.destinations.sqlserver import errors
from bcdesk.destinations.sqlserver.server import SqlServer, choose_driver

# A new database in Azure SQL is billed at a tier that somebody must choose, so none is created there.
_IS_ALLOWED = """SELECT CASE
WHEN CAST(SERVERPROPERTY('EngineEdition') AS int) = 5 AND SERVERPROPERTY('Babelfish') IS NULL
THEN 0 WHEN IS_SRVROLEMEMBER('sysadmin') = 1 OR IS_SRVROLEMEMBER('dbcreator') = 1
OR HAS_PERMS_BY_NAME('master', 'DATABASE', 'CREATE DATABASE') = 1 THEN 1 ELSE 0 END"""


class SqlServerCreator:
    def __init__(self, raw: pyodbc.Connection, server: SqlServer) -> None:
        self._raw, self._dialect, self._name = raw, server.dialect, server.string.options["Database"]

    def exists(self) -> bool:
        return self._raw.execute("SELECT DB_ID(?)", self._name).fetchval() is not None

    def is_allowed(self) -> bool:
        return bool(self._raw.execute(_IS_ALLOWED).fetchval())

    def create(self) -> None:
        name = self._dialect.quote(self._name)
        self._raw.execute(f"CREATE DATABASE {name}")
        if not self._raw.execute("SELECT CAST(SERVERPROPERTY('Babelfish') AS int)").fetchval():
            # Reports then never wait for a load. Babelfish always works that way.
            self._raw.execute(f"ALTER DATABASE {name} SET READ_COMMITTED_SNAPSHOT ON")


@contextmanager
def sql_server_creator(server: SqlServer, password: str) -> Iterator[SqlServerCreator]:
    options = server.string.options
    driver = choose_driver(options.get("Driver", ""), pyodbc.drivers())
    master = replace(server.string, options=options | {"Database": "master"}).for_driver(driver, password)
    try:
        with closing(pyodbc.connect(master, timeout=int(options.get("Timeout", 15)), autocommit=True)) as raw:
            yield SqlServerCreator(raw, server)
    except pyodbc.Error as error:
        raise errors.translate(error) from None
