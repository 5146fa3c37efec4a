"""Reading a project's `connect`. Only the module of the database that it names is loaded."""

import re
from pathlib import Path

from bcdesk.destinations.connection import Server
from bcdesk.files.paths import refuse_device
from bcdesk.model.errors import InputError

_FORMS = "Write a SQL Server connection string, sqlite:///<file> or postgresql://<user>@<host>/<database>."


def server_of(connect: str, folder: Path) -> Server:
    """`folder` is where a relative path starts. No error quotes `connect`, since it may hold a password."""
    connect = connect.strip()
    url = re.match(r"([a-z][\w+]*)://", connect, re.IGNORECASE)
    scheme = url[1].lower().partition("+")[0] if url else ""
    if scheme == "sqlite":
        from bcdesk.destinations.sqlite import SqliteFile

        name = connect.partition(":///")[2].replace("\\", "/")
        if not name or name == ":memory:" or "\0" in name:
            raise InputError("project.invalid", "connect names no SQLite file.", "Write sqlite:///replica.db.")
        refuse_device(folder / name)
        return SqliteFile(folder / name, connect)
    if scheme in ("postgresql", "postgres"):
        from bcdesk.destinations.postgres.server import PostgresServer

        return PostgresServer.parse(connect)
    if not url and "=" in connect:
        from bcdesk.destinations.sqlserver.connection_string import ConnectionString
        from bcdesk.destinations.sqlserver.server import SqlServer

        return SqlServer(ConnectionString.parse(connect))
    raise InputError("project.invalid", "connect does not name a database that bcdesk knows.", _FORMS)
