"""Creating a PostgreSQL database, through the server's own database "postgres"."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import psycopg

from bcdesk.destinations.postgres.connection import PostgresConnection
from bcdesk.destinations.postgres.server import PostgresServer
from bcdesk.model.errors import InputError


class PostgresCreator:
    def __init__(self, connection: PostgresConnection, name: str) -> None:
        self._raw, self._dialect, self._name = connection.raw, connection.dialect, name

    def exists(self) -> bool:
        return bool(self._raw.execute("SELECT 1 FROM pg_database WHERE datname = %s", [self._name]).fetchone())

    def is_allowed(self) -> bool:
        query = "SELECT rolcreatedb OR rolsuper FROM pg_roles WHERE rolname = current_user"
        return bool(self._raw.execute(query).fetchone()[0])

    def create(self) -> None:
        if why := self._dialect.name_problem(self._name):
            raise InputError("project.invalid", f"The database cannot have that name: {why}.", "Choose a shorter one.")
        name = psycopg.sql.Identifier(self._name)
        self._raw.execute(psycopg.sql.SQL("CREATE DATABASE {} ENCODING 'UTF8' TEMPLATE template0").format(name))


@contextmanager
def postgres_creator(server: PostgresServer, password: str) -> Iterator[PostgresCreator]:
    own = psycopg.conninfo.make_conninfo(server.without_password, dbname="postgres")
    name = str(psycopg.conninfo.conninfo_to_dict(server.without_password)["dbname"])
    with closing(PostgresConnection.open(server.dialect, own, password)) as connection:
        try:
            connection.raw.rollback()
            connection.raw.autocommit = True
            yield PostgresCreator(connection, name)
        except psycopg.Error as error:
            raise connection.translate(error) from None
