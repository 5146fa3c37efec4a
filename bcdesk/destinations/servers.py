"""Finding the kind of database that a project's `connect` names.

To add a database, write a module with its `Server`, `Connection` and `Dialect`, and register it in `server_of`.
"""

import re
from pathlib import Path

from bcdesk.destinations.connection import Server
from bcdesk.model.errors import InputError

_FORMS = "Write a SQL Server connection string, sqlite:///<file> or postgresql://<user>@<host>/<database>."


def server_of(connect: str, folder: Path) -> Server:
    """`folder` is where a relative path starts. No error quotes `connect`, since it may hold a password."""
    connect = connect.strip()
    url = re.match(r"([a-z][\w+]*)://", connect, re.IGNORECASE)
    scheme = url[1].lower().partition("+")[0] if url else ""
    # Each module is imported only when needed, because SQLAlchemy's dialects are slow to load.
    if scheme == "sqlite":
        from bcdesk.destinations.sqlite import SqliteFile

        return SqliteFile(connect, folder)
    if scheme in ("postgresql", "postgres"):
        from bcdesk.destinations.postgres.server import PostgresServer

        return PostgresServer(connect)
    if not url and "=" in connect:
        from bcdesk.destinations.sqlserver.server import SqlServer

        return SqlServer(connect)
    raise InputError("project.invalid", "connect does not name a database that bcdesk knows.", _FORMS)
