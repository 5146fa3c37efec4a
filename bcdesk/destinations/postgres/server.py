"""PostgreSQL's dialect and connection URLs. They work without psycopg, which is an optional extra."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from sqlalchemy.dialects.postgresql import psycopg as sa_psycopg
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from bcdesk.destinations.connection import Connection, Server
from bcdesk.destinations.constructs import SumOfHashes
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema, TypeKind, derived_name
from bcdesk.model.errors import BcdeskError, InputError

_TYPES = {
    TypeKind.TEXT: "text",
    TypeKind.INTEGER: "integer",
    TypeKind.BIG_INTEGER: "bigint",
    TypeKind.BOOLEAN: "boolean",
    TypeKind.DECIMAL: "numeric({0.length},{0.scale})",
    TypeKind.DATE: "date",
    TypeKind.TIME: "time({0.scale})",
    TypeKind.MOMENT: "timestamp({0.scale})",
    TypeKind.GUID: "uuid",
    TypeKind.BINARY: "bytea",
}
_NAME_BYTES = 63
_INDEX_BYTES = 2600
"""A B-tree entry holds 2,704 bytes, headers included."""


class PostgresDialect(Dialect):
    title = "PostgreSQL"
    utc_now = "(now() AT TIME ZONE 'UTC')"
    default_schema = "public"
    folds_case = True
    max_columns = 1600
    compiler = sa_psycopg.dialect(paramstyle="named")  # type: ignore[no-untyped-call]

    def type_sql(self, sql_type: SqlType) -> str:
        # Text has no length, because a column cannot be widened while anyone's view uses it.
        return _TYPES[sql_type.kind].format(sql_type)

    def name_problem(self, name: str) -> str:
        return f"it would be cut to {_NAME_BYTES} bytes" if len(name.encode()) > _NAME_BYTES else ""

    def key_fits(self, columns: Sequence[SqlColumn]) -> bool:
        # A UTF-16 unit takes up to three bytes in UTF-8.
        texts = [column.sql_type.length for column in columns if column.sql_type.kind is TypeKind.TEXT]
        return 3 * sum(texts) + 24 * len(columns) <= _INDEX_BYTES

    def before_renaming(self, view: TableSchema, old: str, new: str) -> list[str]:
        return [f"ALTER TABLE IF EXISTS {self.name_of(view)} RENAME COLUMN {self.quote(old)} TO {self.quote(new)}"]

    def before_widening(self, view: TableSchema) -> list[str]:
        return self.drop_view(view)

    def widen(self, schema: TableSchema, column: SqlColumn, wanted: SqlType) -> list[str]:
        return [
            f"ALTER TABLE {self.name_of(schema)} ALTER COLUMN {self.quote(column.name)} TYPE {self.type_sql(wanted)}"
        ]

    def replace_view(self, view: TableSchema, query: str) -> list[str]:
        return [f"CREATE OR REPLACE VIEW {self.name_of(view)} AS\n{query}"]

    def promote(self, staging: TableSchema, live: TableSchema) -> list[str]:
        statements = [f"ALTER TABLE {self.name_of(staging)} RENAME TO {self.quote(live.name)}"]
        for index in live.indexes:
            old = TableSchema(staging.schema_name, derived_name(index.role, staging.name))
            new = self.quote(derived_name(index.role, live.name))
            statements.append(f"ALTER INDEX {self.name_of(old)} RENAME TO {new}")
        # PostgreSQL chose the primary key's name, so it is looked up. It stays if something else has the usual one.
        rename_key = f"""BEGIN
EXECUTE (SELECT format('ALTER INDEX %s RENAME TO %I', indexrelid::regclass, {self.literal(f"{live.name}_pkey")})
FROM pg_index WHERE indrelid = {self.literal(self.name_of(live))}::regclass AND indisprimary);
EXCEPTION WHEN duplicate_table THEN NULL; END"""
        return [*statements, f"DO {self.literal(rename_key)}", *self.analyze(live)]

    def analyze(self, schema: TableSchema) -> list[str]:
        # Only the columns that joins use are analyzed. For a wide table, all would take longer than the merge.
        columns = dict.fromkeys([*schema.primary_key, *(name for index in schema.indexes for name in index.columns)])
        listed = f" ({', '.join(map(self.quote, columns))})" if columns else ""
        return [f"ANALYZE {self.name_of(schema)}{listed}"]

    def grants(self, user: str, schemas: Sequence[TableSchema]) -> list[str]:
        schema_names = dict.fromkeys(schema.schema_name for schema in schemas)
        usage = [f"GRANT USAGE ON SCHEMA {self.quote(name)} TO {self.quote(user)}" for name in schema_names]
        return usage + super().grants(user, schemas)


@compiles(SumOfHashes, "postgresql")
def _sum_of_hashes(element: SumOfHashes, compiler: SQLCompiler, **options: Any) -> str:
    system_id, version = (compiler.process(column, **options) for column in element.clauses)
    hashed = f"sha256(convert_to(CAST({system_id} AS text) || ':' || CAST({version} AS text), 'UTF8'))"
    return f"sum(CAST(CAST('x' || encode(substr({hashed}, 1, 8), 'hex') AS bit(64)) AS bigint))"


class PostgresServer(Server):
    dialect = PostgresDialect()
    password_use = "optional"

    def __init__(self, connect: str) -> None:
        rest = connect.partition("://")[2]
        # People paste passwords with an @ or a # in them, unescaped.
        before_query = rest.partition("?")[0] if "?password=" in rest else rest
        credentials = re.match(r"([^/:@?]*)(?::(.*))?@(?=[^@]*$)", before_query)
        user, password = (unquote(part or "") for part in credentials.groups()) if credentials else ("", "")
        try:
            url = urlsplit("postgresql://" + rest[credentials.end() if credentials else 0 :])
            options: dict[str, Any] = dict(parse_qsl(url.query))
            database = unquote(url.path[1:]) or options.get("dbname", "")
        except ValueError:
            database = ""
        if not database or not re.fullmatch(r"[^:]*(:\d+)?(,[^:]*(:\d+)?)*|\[.*\](:\d+)?", url.netloc):
            raise InputError(
                "project.invalid",
                "connect does not name a PostgreSQL server and database.",
                "Write postgresql://<user>@<host>:<port>/<database>.",
            )
        self.password = options.pop("password", password)
        login = quote(user, safe="") + "@" if user else ""
        query = f"?{urlencode(options, quote_via=quote)}" if options else ""
        self.without_password = f"postgresql://{login}{url.netloc}{url.path}{query}"
        self.user = user or options.get("user", "")
        host = url.netloc or options.get("host", "localhost")
        self.label, self.host = f"{database} on {host}", f"{host}/{database}"

    def connect(self, password: str, create: bool = True) -> Connection:
        try:
            from bcdesk.destinations.postgres.connection import PostgresConnection
        except ImportError:
            raise BcdeskError(
                "sql.no_driver",
                "PostgreSQL's driver, psycopg, is not installed.",
                'Install bcdesk with its extra: pip install ".[postgres]" in its folder.',
            ) from None
        return PostgresConnection.open(self.dialect, self.without_password, password)
