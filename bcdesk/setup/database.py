"""Finding a database server on this machine, and creating a project's database."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from bcdesk.destinations.postgres.server import PostgresServer
from bcdesk.destinations.servers import server_of
from bcdesk.destinations.sqlserver.server import SqlServer
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project
from bcdesk.secrets.passwords import password_for

NO_DATABASE = "sql.no_database"
_INSTANCES = r"SOFTWARE\Microsoft\Microsoft SQL Server\Instance Names\SQL"


class _Creator(Protocol):
    def exists(self) -> bool: ...
    def is_allowed(self) -> bool: ...
    def create(self) -> None: ...


def local_instances() -> list[str]:
    """The SQL Servers that Windows' registry lists, as one would connect to them. The network is not searched."""
    names: list[str] = []
    if sys.platform == "win32":
        import winreg

        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, _INSTANCES) as key:
            names = [winreg.EnumValue(key, index)[0] for index in range(winreg.QueryInfoKey(key)[1])]
    return sorted("localhost" if name.upper() == "MSSQLSERVER" else f"localhost\\{name}" for name in names)


def can_be_created(project: Project) -> bool:
    """Whether the server lacks the database, and lets this login create it."""
    try:
        with _creator(project) as creator:
            return not creator.exists() and creator.is_allowed()
    except BcdeskError:
        # A login may be let into its own database only.
        return False


def create_database(project: Project) -> None:
    """A database that exists is left as it is."""
    with _creator(project) as creator:
        if not creator.exists():
            creator.create()


@contextmanager
def _creator(project: Project) -> Iterator[_Creator]:
    server = server_of(project.settings.destination.connect, project.folder)
    # Each driver is imported only when it is needed, since it may not be installed.
    if isinstance(server, PostgresServer):
        from bcdesk.destinations.postgres.creating import postgres_creator

        with postgres_creator(server, password_for(server)) as postgres:
            yield postgres
    elif isinstance(server, SqlServer) and "DSN" not in server.string.options:
        from bcdesk.destinations.sqlserver.creating import sql_server_creator

        with sql_server_creator(server, password_for(server)) as sql_server:
            yield sql_server
    else:
        raise BcdeskError(NO_DATABASE, f"bcdesk cannot create {server.label}.", "Have its administrator create it.")
