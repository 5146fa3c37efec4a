"""A connection to PostgreSQL."""

import re
from collections.abc import Sequence
from typing import Any

import psycopg

from bcdesk.destinations.connection import LOCK_WAIT_SECONDS, Connection, DatabaseCheck
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.errors import CONNECTION_LOST, DUPLICATE, sql_error
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema, TypeKind, row_named
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.layout import ColumnarRows, Row
from bcdesk.model.values import digest

_KINDS = {
    "text": TypeKind.TEXT,
    "character varying": TypeKind.TEXT,
    "character": TypeKind.TEXT,
    "integer": TypeKind.INTEGER,
    "smallint": TypeKind.SMALL_INTEGER,
    "bigint": TypeKind.BIG_INTEGER,
    "boolean": TypeKind.BOOLEAN,
    "numeric": TypeKind.DECIMAL,
    "real": TypeKind.FLOAT,
    "double precision": TypeKind.FLOAT,
    "date": TypeKind.DATE,
    "time without time zone": TypeKind.TIME,
    "timestamp without time zone": TypeKind.MOMENT,
    "timestamp with time zone": TypeKind.MOMENT,
    "uuid": TypeKind.GUID,
    "bytea": TypeKind.BINARY,
}
_BY_STATE = {
    "23505": DUPLICATE,
    "23": "sql.constraint",
    "P0001": "sql.constraint",
    "0A000": "sql.dependent",
    "2BP01": "sql.dependent",
    "53100": "sql.full",
    "42501": "sql.permission",
    "40": "sql.blocked",
    "55P03": "sql.blocked",
    "57P": CONNECTION_LOST,
    "08": CONNECTION_LOST,
}
# A failed connection has no SQLSTATE, only the server's words.
_BY_WORDS = {
    r"password|authentication|pg_hba|role .* does not exist": "sql.login",
    r"database .* does not exist|permission denied for database": "sql.no_database",
    r"starting up|shutting down|recovery|too many|remaining connection": "sql.unavailable",
}

_TABLES = """SELECT c.relname, c.oid, pg_has_role(c.relowner, 'USAGE') FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = %s AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"""
_COLUMNS = """SELECT attname, format_type(atttypid, atttypmod), attnotnull, atthasdef OR attidentity <> ''
FROM pg_attribute WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
_KEY = """SELECT a.attname, c.conname FROM pg_constraint c
JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey)
WHERE c.conrelid = %s AND c.contype = 'p' ORDER BY array_position(c.conkey, a.attnum)"""
_MAY_CREATE = """SELECT coalesce((SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = %s),
has_database_privilege(current_database(), 'CREATE'))"""
_ABOUT = """SELECT current_database(), current_user, current_setting('server_version'),
current_setting('server_encoding'), pg_database_size(current_database())"""


def _sql_type(declared: str) -> SqlType:
    kind = _KINDS.get(re.sub(r"\(.*\)", "", declared), TypeKind.OTHER)
    numbers = [int(number) for number in re.findall(r"\d+", declared)]
    if kind in (TypeKind.TIME, TypeKind.MOMENT):
        return SqlType(kind, scale=numbers[0] if numbers else 6, declared=declared)
    if kind is TypeKind.DECIMAL and not numbers:
        return SqlType(kind, scale=1000, declared=declared)
    length, scale = [*numbers, 0, 0][:2]
    return SqlType(kind, length, scale, declared=declared, padded=declared.startswith("character("))


def _lock_number(name: str) -> int:
    return int(digest(name)[:15], 16)


class PostgresConnection(Connection):
    driver_errors = (psycopg.Error,)

    @classmethod
    def open(cls, dialect: Dialect, url: str, password: str) -> "PostgresConnection":
        try:
            defaults = {"connect_timeout": 15, "application_name": "bcdesk", "keepalives_idle": 60}
            options: dict[str, Any] = defaults | psycopg.conninfo.conninfo_to_dict(url) | {"client_encoding": "UTF8"}
        except psycopg.ProgrammingError as error:
            raise InputError("project.invalid", f"connect is not valid: {str(error).strip()}.", "Correct it.") from None
        if password:
            options["password"] = password
        try:
            raw = psycopg.connect(**options, prepare_threshold=None)
            # The server's keepalives end the session of a machine that has vanished, and with it the locks.
            raw.execute(
                "SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET standard_conforming_strings = on; SET jit = off;"
                f"SET lock_timeout = '{LOCK_WAIT_SECONDS}s'; SET tcp_keepalives_idle = 60;"
                "SET default_transaction_isolation = 'read committed'"
            )
            raw.commit()
        except psycopg.Error as error:
            codes = (code for words, code in _BY_WORDS.items() if re.search(words, str(error)))
            raise sql_error(next(codes, "sql.unreachable"), str(error).partition("\n")[0]) from None
        return cls(dialect, "postgresql+psycopg://", str(raw.info.server_version), raw, use_native_hstore=False)

    def insert(self, schema: TableSchema, rows: Sequence[Row]) -> int:
        with self.raw.cursor() as cursor:
            with cursor.copy(self._copy_sql(schema)) as copy:
                for row in rows:
                    try:
                        copy.write_row(row)
                    except psycopg.DataError:
                        _refuse_nul(schema, row)
                        raise
            return int(cursor.rowcount)

    def insert_for(self, company: str, schema: TableSchema, rows: Sequence[Row]) -> int:
        inserted = 0
        if isinstance(rows, ColumnarRows):
            lines, rows = rows.as_csv(b'"%s",' % company.replace('"', '""').encode())
            if lines:
                with self.raw.cursor() as cursor:
                    with cursor.copy(f"{self._copy_sql(schema)} (FORMAT csv, NULL 'null')") as copy:
                        copy.write(lines)
                    inserted = cursor.rowcount
        if rows:
            inserted += super().insert_for(company, schema, rows)
        return inserted

    def _copy_sql(self, schema: TableSchema) -> str:
        columns = ", ".join(map(self.dialect.quote, schema.column_names))
        return f"COPY {self.dialect.name_of(schema)} ({columns}) FROM STDIN"

    def inspect(self, schema_name: str, name: str) -> TableSchema | None:
        found = row_named(self.sql(_TABLES, schema_name), name)
        if not found:
            return None
        stored_name, oid, _ = found
        columns = tuple(
            SqlColumn(column, _sql_type(declared), not required, generated=generated)
            for column, declared, required, generated in self.sql(_COLUMNS, oid)
        )
        key = self.sql(_KEY, oid)
        key_columns = tuple(column for column, _ in key)
        return TableSchema(schema_name, stored_name, columns, key_columns, primary_key_name=key[0][1] if key else "")

    def has_index(self, schema: TableSchema, name: str) -> bool:
        query = "SELECT 1 FROM pg_indexes WHERE schemaname = %s AND tablename = %s AND indexname = %s"
        return bool(self.sql(query, schema.schema_name, schema.name, name))

    def has_schema(self, schema_name: str) -> bool:
        return bool(self.sql("SELECT 1 FROM pg_namespace WHERE nspname = %s", schema_name))

    def may_change(self, schema_name: str, table: TableSchema | None = None) -> bool:
        found = row_named(self.sql(_TABLES, schema_name), table.name) if table else None
        is_owner = not found or found[2]
        return bool(self.sql(_MAY_CREATE, schema_name)[0][0] and is_owner)

    def try_lock(self, name: str) -> bool:
        return bool(self.sql("SELECT pg_try_advisory_lock(%s)", _lock_number(name))[0][0])

    def unlock(self, name: str) -> None:
        self.sql("SELECT pg_advisory_unlock(%s)", _lock_number(name))

    def interrupt(self) -> None:
        self.raw.cancel_safe(timeout=5)

    def checks(self) -> list[DatabaseCheck]:
        database, user, version, encoding, size = self.sql(_ABOUT)[0]
        advice = ""
        if encoding != "UTF8":
            advice = "Use a database with the encoding UTF8: this one cannot hold every character."
        return [
            DatabaseCheck("Database", f"{database} as {user}, PostgreSQL {version}, {encoding}", advice),
            DatabaseCheck("Room", f"{size / 2**30:,.1f} GiB in use; a load needs free disk for its table twice over"),
        ]

    def translate(self, error: Exception) -> BcdeskError:
        state = getattr(error, "sqlstate", None) or ""
        code = next((code for start, code in _BY_STATE.items() if state.startswith(start)), "sql.failed")
        if self.raw.closed:
            code = CONNECTION_LOST
        return sql_error(code, str(error))


def _refuse_nul(schema: TableSchema, row: Row) -> None:
    cells = dict(zip(schema.column_names, row, strict=True))
    for name, value in cells.items():
        if isinstance(value, str) and "\0" in value:
            key = ", ".join(repr(cells[column]) for column in schema.primary_key)
            raise BcdeskError(
                "sql.value",
                f"{name} of the row ({key}) holds a NUL character, which PostgreSQL cannot store.",
                "Correct the value in Business Central, or leave the field out of the mapping.",
            )
