"""The table that a line writes: one that is already there, or a new one in bcdesk's own form."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from bcdesk.bc.connector.client import Connector
from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.writing.existing_table import ExistingTable
from bcdesk.destinations.writing.precommand import own_schema, split_name
from bcdesk.mapping import MappingFile, build_layout
from bcdesk.model.control import RunControl
from bcdesk.model.destination import ALL_COMPANIES, CompanyRecord
from bcdesk.model.errors import InputError, unwrap
from bcdesk.model.tables import Company, Table
from bcdesk.planning.companies import match_companies
from bcdesk.planning.connect import open_destination
from bcdesk.project import Project
from bcdesk.project.settings import check_sql_name
from bcdesk.runs.preparing import require_same_environment


@contextmanager
def open_table(
    project: Project,
    source: Connector,
    company: Company,
    table: Table,
    target: str,
    mapping: MappingFile | None,
    control: RunControl,
) -> Iterator[ExistingTable]:
    schema, output = _checked_name(target)
    if schema:
        named = {"schema_name": own_schema(schema), "schema_per_company": False}
        settings = project.settings.destination.model_copy(update=named)
        project = replace(project, settings=project.settings.model_copy(update={"destination": settings}))
    own_schemas = project.settings.destination.schema_per_company and table.per_company
    with open_destination(project, control) as destination:
        if destination.is_set_up():
            require_same_environment(source, destination, confirmed=False)
        where = destination.location(output)
        existing = None if own_schemas else destination.inspect(where)
        ours = destination.table_record(where) if existing else None
        if ours and ours.table != table.id:
            what = f"{existing} holds {ours.origin}, not {table}."
            raise InputError("sql.table_taken", what, "Correct table= or -o.")
        is_foreign = existing is not None and ours is None
        record = ALL_COMPANIES if is_foreign else _register(destination, source, company, own_schemas)
        with destination.lock(output):
            names = destination.column_names(output, table if is_foreign and not mapping else None)
            layout, warnings = build_layout(table, output, mapping, names)
            for warning in warnings:
                control.warn(warning)
            if existing and is_foreign:
                required = [entry.no for entry in mapping.entries] if mapping else []
                name = company.name * table.per_company
                foreign = ExistingTable.of_foreign(destination.session, layout, existing, name, required)
                if not mapping:
                    _warn_of_unfilled(foreign, control)
                yield foreign
            else:
                record = record if table.per_company else ALL_COMPANIES
                yield ExistingTable.of_ours(destination.replica(layout, record).table, record)


def _checked_name(target: str) -> tuple[str, str]:
    schema, output = split_name(target)
    try:
        check_sql_name(schema), check_sql_name(output)
    except ValueError as error:
        raise InputError("bccl.arguments", f"The name after -o {error}.") from None
    return schema, output


def _warn_of_unfilled(table: ExistingTable, control: RunControl) -> None:
    """BCCL's rule for names is not known, so a column that it filled may not be recognised."""
    filled = {*table.key, *(slot.name for slot in table.slots.values())}
    if others := [slot.name for slot in table.shape.columns if slot.name not in filled]:
        control.warn(
            f"These columns of {table.shape} match no field of {table.layout.table}, and are not written: "
            f"{', '.join(others[:10])}{' and more' * (len(others) > 10)}. To fill them, give a mapping with -m."
        )


def _register(destination: SqlDestination, source: Connector, company: Company, own_schemas: bool) -> CompanyRecord:
    destination.set_up()
    with destination.database_lock():
        membership = match_companies([company.id], [company], destination.companies(), own_schemas)
        unwrap(membership.companies[0].company)
        destination.save_companies(membership.changed)
        destination.update_setting("environment", source.environment)
    return membership.companies[0].record
