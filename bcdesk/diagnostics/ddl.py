"""The script that `bcdesk ddl` prints for a project."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.script import new_table_statements, schema_statements
from bcdesk.destinations.servers import server_of
from bcdesk.destinations.tables import sql_type_of
from bcdesk.mapping import MappingFile, build_layout, sql_name
from bcdesk.mapping.editing import set_fields
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.names import join_first
from bcdesk.model.tables import Table, dimension_field
from bcdesk.planning.companies import any_company
from bcdesk.planning.connect import open_destination, open_source
from bcdesk.planning.recorded_companies import match_project_companies
from bcdesk.planning.tables import BrokenTable, plan_tables
from bcdesk.project import Project, TableSettings
from bcdesk.reporting.dictionary.commenting import Commenter
from bcdesk.reporting.views.updating import has_whole_tables, update_script
from bcdesk.secrets.mask_key import MaskKey
from bcdesk.transforms.masks import masks_for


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
    user = user or server.user
    if not user and server.dialect.has_schemas:
        warnings.append("The grants name the user bcdesk. Name the account that runs the copy with --user.")
    user = user or "bcdesk"
    with ExitStack() as stack:
        source = stack.enter_context(open_source(project))
        destination = None
        try:
            destination = None if everything else stack.enter_context(open_destination(project))
        except BcdeskError as error:
            warnings.append(f"{error.what} The script is for an empty database.")
        companies = match_project_companies(project, source.companies(), destination)
        tables, company = [], any_company(companies)
        for plan in plan_tables(project, source, company, datetime.now(UTC), only):
            if isinstance(plan, BrokenTable):
                raise plan.error
            own = plan.companies_among(companies, company)
            layout, _ = plan.layout(destination, own)
            tables += [(layout, schema) for schema in dict.fromkeys(matched.record.schema for matched in own)]
        dialect = destination.session.dialect if destination else server.dialect
        statements = schema_statements(dialect, settings.destination.schema_name, tables, user, destination)
        if not only and destination and destination.is_set_up():
            statements += update_script(project, destination)
        if settings.reports.enabled and not only and not (destination and has_whole_tables(project, destination)):
            warnings.append("The report views need loaded tables. After the first sync, print the script again.")
    statements = server.complete_script(user, statements)
    return DdlScript(statements, _script_text(dialect, statements), warnings)


def comment_script_for(project: Project) -> DdlScript:
    """The comments that the project's tables and views lack. Those that a user wrote are left alone."""
    with open_source(project) as source, open_destination(project, create=False) as destination:
        if not destination.is_set_up():
            raise InputError("sql.not_loaded", f"{destination.label} has no tables to comment on.", "Load them first.")
        companies = match_project_companies(project, source.companies(), destination)
        plans = plan_tables(project, source, any_company(companies), datetime.now(UTC))
        statements, unseen = Commenter(project, destination, plans, companies).script()
        warnings = [str(plan.error) for plan in plans if isinstance(plan, BrokenTable)]
        if unseen:
            names = join_first(list(map(str, unseen)), ", ", 5)
            warnings.append(f"The script leaves out what is missing, or hidden from this account: {names}.")
        return DdlScript(statements, _script_text(destination.session.dialect, statements), warnings)


def _script_text(dialect: Dialect, statements: Sequence[str]) -> str:
    return "".join(f"{statement}{dialect.separator}\n" for statement in statements)


def sql_types(project: Project, table: Table, dimensions: Collection[str] = ()) -> dict[int, str]:
    """What each field's column would be declared as in a new table."""
    dialect = server_of(project.settings.destination.connect, project.folder).dialect
    fields = (*table.fields, *(dimension_field(no, code) for no in set_fields(table) for code in dimensions))
    return {f.no: dialect.type_sql(sql_type_of(f, f.no in table.key)) for f in fields if not f.why_unavailable}


def preview(
    project: Project, table: Table, entry: TableSettings, mapping: MappingFile, column_names: Mapping[int, str]
) -> str:
    """The script for one table and its view in an empty database. Neither BC nor the database is asked."""
    destination = project.settings.destination
    dialect, output = server_of(destination.connect, project.folder).dialect, entry.output or sql_name(table.name)
    layout, _ = build_layout(table, output, mapping, column_names)
    layout = replace(layout, keep_deleted=entry.keep_deleted, history=entry.history)
    if masks := masks_for(table, project.settings.masks_of(entry.number), MaskKey(project.folder)):
        layout = masks.on(layout)
    return _script_text(dialect, new_table_statements(dialect, destination.schema_name, layout))
