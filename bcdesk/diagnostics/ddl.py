"""The script that `bcdesk ddl` prints for a project."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.schema.changes import plan_changes
from bcdesk.destinations.schema.target import location_of
from bcdesk.destinations.script import schema_statements
from bcdesk.destinations.servers import server_of
from bcdesk.destinations.tables import TableSchema, sql_type_of
from bcdesk.destinations.writing.deleted_rows import deleted_rows_schema, deleted_rows_steps
from bcdesk.mapping import MappingFile, build_layout, sql_name
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Layout
from bcdesk.model.tables import Table
from bcdesk.planning.companies import any_company, match_companies
from bcdesk.planning.connect import open_destination, open_source
from bcdesk.planning.tables import BrokenTable, plan_tables
from bcdesk.project import Project, TableSettings


@dataclass(frozen=True)
class DdlScript:
    statements: list[str]
    text: str
    warnings: list[str]


def script_for(
    project: Project, only: Sequence[str] = (), user: str | None = None, everything: bool = False
) -> DdlScript:
    """What the project's database lacks, or with `everything` what an empty one would."""
    settings = project.settings
    server = server_of(settings.destination.connect, project.folder)
    warnings = []
    if not (user := user or server.user) and server.dialect.has_schemas:
        warnings.append("The grants name the user bcdesk. Name the account that runs the copy with --user.")
    user = user or "bcdesk"
    with ExitStack() as stack:
        source = stack.enter_context(open_source(project))
        destination = None
        try:
            destination = None if everything else stack.enter_context(open_destination(project))
        except BcdeskError as error:
            warnings.append(f"{error.what} The script is for an empty database.")
        books = destination if destination and destination.is_set_up() else None
        members = match_companies(
            settings.source.companies,
            source.companies(),
            books.companies() if books else [],
            settings.destination.schema_per_company,
        ).companies
        tables, company = [], any_company(members)
        for plan in plan_tables(project, source, company, datetime.now(UTC), only):
            if isinstance(plan, BrokenTable):
                raise plan.error
            own = plan.companies_among(members, company)
            layout, _ = plan.layout(destination, own)
            schemas = dict.fromkeys(member.record.schema for member in own)
            tables += [(layout, schema) for schema in schemas]
        dialect = destination.session.dialect if destination else server.dialect
        statements = schema_statements(dialect, settings.destination.schema_name, tables, user, destination)
        for layout, schema in tables:
            where = location_of(dialect, settings.destination.schema_name, schema, layout.output)
            statements += _for_deleted_rows(dialect, layout, where, user, destination)
    statements = server.complete_script(user, statements)
    return DdlScript(statements, "".join(f"{statement}{dialect.separator}\n" for statement in statements), warnings)


def _for_deleted_rows(
    dialect: Dialect, layout: Layout, where: TableSchema, user: str, destination: SqlDestination | None
) -> list[str]:
    """The table that takes a kept row when another record needs its key, with the grant on it."""
    if destination:
        target = destination.plan_changes(layout, where).target
    else:
        target = plan_changes(dialect, layout, where, None, None, lambda _: []).target
    if not target.flags_deleted:
        return []
    shape = deleted_rows_schema(target)
    found, record = (destination.inspect(shape), destination.table_record(where)) if destination else (None, None)
    statements = [each for _, step in deleted_rows_steps(dialect, target, found, record) for each in step(dialect)]
    return statements + dialect.grants(user, [shape])


def sql_types(project: Project, table: Table) -> dict[int, str]:
    """What each field's column would be declared as in a new table."""
    dialect = server_of(project.settings.destination.connect, project.folder).dialect
    return {f.no: dialect.type_sql(sql_type_of(f, f.no in table.key)) for f in table.fields if not f.unavailable}


def preview(
    project: Project, table: Table, entry: TableSettings, mapping: MappingFile, known: Mapping[int, str]
) -> str:
    """One table and its view, as they would be made in an empty database. Nothing is asked of either end."""
    destination = project.settings.destination
    dialect, output = server_of(destination.connect, project.folder).dialect, entry.output or sql_name(table.name)
    layout = replace(build_layout(table, output, mapping, known)[0], keep_deleted=entry.keep_deleted)
    changes = plan_changes(
        dialect, layout, location_of(dialect, destination.schema_name, "", output), None, None, lambda _: []
    )
    statements = [*(statement for step in changes.steps for statement in step(dialect)), *changes.view(dialect)]
    if layout.keep_deleted:
        statements += dialect.create_table(deleted_rows_schema(changes.target))
    return "".join(f"{statement}{dialect.separator}\n" for statement in statements)
