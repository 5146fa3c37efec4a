"""An empty database of each kind, reached without bcdesk's own code so that it can judge that code."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import uuid
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from bcdesk.destinations.sqlserver.connection_string import ConnectionString
from bcdesk.destinations.sqlserver.server import choose_driver

KINDS = ("sqlite", "postgres", "sqlserver")
PASSWORD = "Pw-for tests;7'@/#"


@dataclass
class Database:
    kind: str
    connect: str
    open: object
    """A function that gives a connection which commits each statement."""
    password: str = ""
    is_babelfish: bool = False
    _connection: object = None

    def close(self):
        if self._connection:
            self._connection.close()
            self._connection = None

    def sql(self, text, *parameters):
        """Names go in double quotes and values are marked with ?, on every database."""
        if self.kind == "postgres" and parameters:
            text = text.replace("%", "%%").replace("?", "%s")
        self._connection = self._connection or self.open()
        with closing(self._connection.cursor()) as cursor:
            if parameters:
                cursor.execute(text, parameters)
            else:
                cursor.execute(text)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def records(self, text):
        """Rows as dictionaries."""
        self._connection = self._connection or self.open()
        with closing(self._connection.cursor()) as cursor:
            cursor.execute(text)
            return [
                dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in cursor.fetchall()
            ]

    def value(self, text, *parameters):
        return self.sql(text, *parameters)[0][0]

    def tables(self):
        if self.kind == "sqlite":
            return {name for (name,) in self.sql("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")}
        listed = self.sql("SELECT TABLE_SCHEMA, TABLE_NAME FROM INFORMATION_SCHEMA.TABLES")
        return {name for schema, name in listed if schema not in ("pg_catalog", "information_schema")}

    def pick(self, **by_kind):
        return by_kind.get(self.kind, by_kind.get("other"))


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _postgres_program(name):
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(installed[-1]) if installed else shutil.which(name) or pytest.skip("needs PostgreSQL's server programs")


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as port:
        yield port


@contextmanager
def postgres_server():
    """The port of a server of our own, which asks for a password."""
    initdb, pg_ctl = map(_postgres_program, ("initdb", "pg_ctl"))
    user = "nobody" if sys.platform != "win32" and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="bcdesk-postgres-") as name, socket.socket() as probe:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(*command):
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run(initdb, "-Ddata", "-Uowner", "-Amd5", "--pwfile=password", "-EUTF8", "--no-locale", "--no-sync")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        with (folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(f"port={port}\nlisten_addresses='127.0.0.1'\nunix_socket_directories=''\nfsync=off\n")
            settings.write("timezone='Asia/Tokyo'\ndatestyle='german, dmy'\ndeadlock_timeout=100ms\n")
        run(pg_ctl, "-Ddata", "-llog", "-w", "start")
        try:
            yield port
        finally:
            run(pg_ctl, "-Ddata", "-mimmediate", "stop")


@pytest.fixture(scope="session")
def sql_server():
    """The connection string of a login that may create databases."""
    text = os.environ.get("BCDESK_TEST_SQLSERVER") or pytest.skip("needs a live SQL Server in BCDESK_TEST_SQLSERVER")
    return ConnectionString.parse(text)


@contextmanager
def sqlite_database(folder):
    path = folder / "copy.db"
    opener = partial(sqlite3.connect, path, timeout=30, isolation_level=None, check_same_thread=False)
    with closing(Database("sqlite", f"sqlite:///{path}", opener)) as database:
        yield database


@contextmanager
def postgres_database(port):
    import psycopg

    def opener(name):
        login = {"host": "127.0.0.1", "port": port, "user": "owner", "password": PASSWORD, "dbname": name}
        # Nothing is prepared, since a prepared SELECT * fails once bcdesk has added a column.
        return lambda: psycopg.connect(**login, autocommit=True, options="-c datestyle=ISO", prepare_threshold=None)

    name = f"books_{uuid.uuid4().hex[:8]}"
    server = Database("postgres", "", opener("postgres"))
    server.sql(f"CREATE DATABASE {name}")
    connect = f"postgresql://owner@127.0.0.1:{port}/{name}"
    with closing(server), closing(Database("postgres", connect, opener(name), PASSWORD)) as database:
        yield database
        server.sql(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def sql_server_database(string):
    import pyodbc

    pyodbc.pooling = False
    driver = choose_driver(string.options.get("Driver", ""), pyodbc.drivers())

    def string_for(name):
        return ConnectionString(string.options | {"Database": name}, "", "")

    def opener(name):
        return lambda: pyodbc.connect(string_for(name).for_driver(driver, string.password), autocommit=True)

    name = f"bcdesk_test_{uuid.uuid4().hex[:8]}"
    server = Database("sqlserver", "", opener(string.options["Database"]))
    is_babelfish = bool(server.value("SELECT CAST(SERVERPROPERTY('Babelfish') AS int)"))
    # The collation is not the server's own, so that tempdb's differs.
    collation = "" if is_babelfish else " COLLATE Finnish_Swedish_CI_AS"
    server.sql(f"CREATE DATABASE {name}{collation}")
    connect = ";".join(f"{key}={{{value}}}" for key, value in string_for(name).options.items())
    with closing(Database("sqlserver", connect, opener(name), string.password, is_babelfish)) as database:
        yield database
    with closing(server):
        if is_babelfish:
            # Babelfish cannot drop a database in which a schema has capitals in its name.
            with suppress(pyodbc.Error):
                server.sql(f"DROP DATABASE {name}")
        else:
            server.sql(f"ALTER DATABASE {name} SET SINGLE_USER WITH ROLLBACK IMMEDIATE")
            server.sql(f"DROP DATABASE {name}")


def new_database(kind, request, folder):
    if kind == "sqlite":
        return sqlite_database(folder)
    if kind == "postgres":
        return postgres_database(request.getfixturevalue("postgres"))
    return sql_server_database(request.getfixturevalue("sql_server"))


@pytest.fixture(params=KINDS)
def database(request, tmp_path, monkeypatch, tsql):
    with new_database(request.param, request, tmp_path) as database:
        if database.password:
            monkeypatch.setenv("BCDESK_DESTINATION_SECRET", database.password)
        tsql.listen(monkeypatch)
        yield database


def on(*kinds):
    """Runs a test on only these databases."""
    return pytest.mark.parametrize("database", kinds, indirect=True)
