"""The Power Query (M) text that reads each view. It never holds a user or a password, which Power BI asks for."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from bcdesk.destinations.postgres.server import PostgresServer
from bcdesk.destinations.schema.target import location_of
from bcdesk.destinations.servers import server_of
from bcdesk.destinations.sqlite import SqliteFile
from bcdesk.destinations.sqlserver.server import SqlServer
from bcdesk.project import Project
from bcdesk.reporting.catalog import PREFIX
from bcdesk.reporting.powerbi.model import DataType, Table

_M_TYPES: dict[DataType, str] = {
    "text": "type text",
    "integer": "Int64.Type",
    "amount": "Currency.Type",
    "number": "type number",
    "date": "type date",
    "flag": "type logical",
}
_SET_PARAMETERS = "in Power BI Desktop, under Transform data, Edit parameters"


class Parameter(NamedTuple):
    name: str
    value: str
    description: str


@dataclass(frozen=True)
class Source:
    function: str
    """The function of M that opens the database."""
    parameters: tuple[Parameter, ...]
    notes: tuple[str, ...] = ()
    """What the user must do before a refresh can work."""


def source_of(project: Project) -> Source:
    """Reads the project's settings, and connects to nothing."""
    settings = project.settings.destination
    server = server_of(settings.connect, project.folder)
    location = location_of(server.dialect, settings.schema_name, "", PREFIX)
    if isinstance(server, SqliteFile):
        return _sqlite_source(str(server.path), location.name.removesuffix(PREFIX))
    if isinstance(server, SqlServer):
        return _sql_server_source(server.string.options, location.schema_name)
    assert isinstance(server, PostgresServer)
    return _postgres_source(server.without_password, location.schema_name)


def _server_source(function: str, server: Parameter, database: str, schema: str, notes: list[str]) -> Source:
    others = Parameter("Database", database, "The database."), Parameter("Schema", schema, "The schema of the views.")
    return Source(function, (server, *others), tuple(notes))


def _sql_server_source(options: dict[str, str], schema: str) -> Source:
    address, database = re.sub(r"(?i)^tcp:", "", options.get("Server", "")), options.get("Database", "")
    notes = []
    if not (address and database):
        notes.append(
            f"The project names a DSN, which Power BI does not use. Set Server and Database {_SET_PARAMETERS}."
        )
    server = Parameter("Server", address, "The SQL Server, as host, host\\instance or host,port.")
    return _server_source("Sql.Database", server, database, schema, notes)


def _postgres_source(connect: str, schema: str) -> Source:
    url = urlsplit(connect)
    options = dict(parse_qsl(url.query))
    # As in libpq, an option overrides the rest of the URL, and the first of several hosts is tried first.
    first = unquote(url.netloc.rpartition("@")[2].split(",")[0])
    host, port = (found[1], found[2]) if (found := re.fullmatch(r"(.*):(\d+)", first)) else (first, "")
    host, port = options.get("host", host).split(",")[0], options.get("port", port).split(",")[0]
    notes = []
    if not host or host.startswith(("/", "@")):
        host = "localhost"
        notes.append(f"The project names no host for PostgreSQL, so Server is localhost. Change it {_SET_PARAMETERS}.")
    elif ":" in host and not host.startswith("["):
        host = f"[{host}]"
    server = Parameter("Server", f"{host}:{port}" if port else host, "The PostgreSQL server, as host or host:port.")
    return _server_source("PostgreSQL.Database", server, options.get("dbname") or unquote(url.path[1:]), schema, notes)


def _sqlite_source(path: str, prefix: str) -> Source:
    parameters = (
        Parameter("Driver", "SQLite3 ODBC Driver", "The name of the 64-bit ODBC driver for SQLite."),
        Parameter("Database", path, "The full path of the SQLite file."),
        Parameter("Prefix", prefix, "What stands before rpt_ in the names of the views."),
    )
    note = (
        "Power BI has no connector for SQLite. Install a 64-bit SQLite ODBC driver, and approve each query at the "
        "first refresh. For reports that others use, copy to SQL Server or PostgreSQL."
    )
    return Source("Odbc.Query", parameters, (note,))


def m_text(text: str) -> str:
    """A literal on one line. In M, `#(` starts an escape, so its `#` is itself escaped."""
    escaped = text.replace("#(", "#(#)(").replace('"', '""')
    # Three backticks would start a block in the TMDL file around the literal.
    return '"' + "".join(c if c.isprintable() and c != "`" else f"#({ord(c):08X})" for c in escaped) + '"'


def parameter_query(parameter: Parameter) -> str:
    required = "false" if parameter.name == "Prefix" else "true"
    return f'{m_text(parameter.value)} meta [IsParameterQuery=true, Type="Text", IsParameterQueryRequired={required}]'


def table_query(table: Table, source: Source) -> str:
    steps = _odbc_steps(table) if source.function == "Odbc.Query" else _server_steps(table, source.function)
    return "let\n" + ",\n".join(f"    {name} = {value}" for name, value in steps.items()) + "\nin\n    Typed"


def _server_steps(table: Table, function: str) -> dict[str, str]:
    names = ", ".join(m_text(column.source) for column in table.imported)
    return {
        "Source": f"{function}(Server, Database)",
        "View": f"Source{{[Schema = Schema, Item = {m_text(table.view)}]}}[Data]",
        "Chosen": f"Table.SelectColumns(View, {{{names}}})",
        "Typed": f"Table.TransformColumnTypes(Chosen, {_types(table, _M_TYPES)})",
    }


def _odbc_steps(table: Table) -> dict[str, str]:
    """SQLite's computed columns have no declared type, and a driver that guessed one could cut off the cents.

    So every value travels as text, and is read in a fixed culture.
    """
    columns = ", ".join(f'CAST("{column.source}" AS TEXT) AS "{column.source}"' for column in table.imported)
    start, end = m_text(f'SELECT {columns} FROM "'), m_text(f'{table.view}"')
    query = f'{start} & Text.Replace(Prefix ?? "", """", """""") & {end}'
    flags_as_numbers = _types(table, _M_TYPES | {"flag": "Int64.Type"})
    return {
        "View": f"Odbc.Query([Driver = Driver, Database = Database], {query})",
        "Parsed": f'Table.TransformColumnTypes(View, {flags_as_numbers}, "en-US")',
        "Typed": f"Table.TransformColumnTypes(Parsed, {_types(table, _M_TYPES)})",
    }


def _types(table: Table, types: dict[DataType, str]) -> str:
    return "{" + ", ".join(f"{{{m_text(column.source)}, {types[column.data_type]}}}" for column in table.imported) + "}"
