"""A SQL table that is written as BCCL does: one that is already there, or a new one in bcdesk's own form."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.writing.existing_table import ExistingTable
from bcdesk.destinations.writing.precommand import Precommand, own_schema, split_name
from bcdesk.model.control import RunControl
from bcdesk.model.destination import ALL_COMPANIES, CompanyRecord, RowCounts
from bcdesk.model.errors import InputError, unwrap
from bcdesk.model.layout import Row
from bcdesk.model.names import join_first
from bcdesk.planning.companies import match_companies
from bcdesk.planning.connect import open_destination, require_same_environment
from bcdesk.project import Project
from bcdesk.project.settings import check_sql_name
from bcdesk.sinks.base import LocallyStagedSink, SinkRequest


class SqlTableSink(LocallyStagedSink):
    """Inserts and updates rows by BC's key. It deletes none that BC lacks, unless it is told their keys."""

    def __init__(self, request: SinkRequest, stack: ExitStack) -> None:
        self.table = _open_table(request, stack)
        super().__init__(request, stack, self.table.layout)

    def write(self, batches: Iterator[Sequence[Row]], deleted_keys: Sequence[Row] = ()) -> RowCounts:
        precommand = Precommand(self.request.precommand) if self.request.precommand.strip() else None
        # A table without SystemIds cannot follow a rename by itself, so the keys that records have left are deleted.
        former_keys = [] if self.table.own_table else self.staging.former_keys()
        return self.table.write(batches, precommand, [*deleted_keys, *former_keys])

    def summary(self, written: RowCounts) -> str:
        # BCCL counts every row that it sends again as updated.
        updated = written.updated + written.unchanged
        return f"Sql table [{self.layout.output}], {written.inserted} inserted, {updated} updated"


def _open_table(request: SinkRequest, stack: ExitStack) -> ExistingTable:
    """The table stays locked until `stack` closes."""
    control, table, mapping = request.control, request.plan.table, request.plan.mapping
    project, output = _split_off_schema(request.project, request.plan.output)
    has_company_schemas = project.settings.destination.schema_per_company and table.per_company
    destination = stack.enter_context(open_destination(project, control))
    if destination.is_set_up():
        require_same_environment(request.source, destination, confirmed=False)
    location = destination.location(output)
    existing = None if has_company_schemas else destination.inspect(location)
    record = destination.table_record(location) if existing else None
    if record and record.table != table.id:
        raise InputError("sql.table_taken", f"{existing} holds {record.origin}, not {table}.", "Correct table= or -o.")
    foreign = None if record else existing
    company = ALL_COMPANIES if foreign else _register_company(request, destination, has_company_schemas)

    stack.enter_context(destination.lock(output))
    names = destination.column_names(output, table if foreign and not mapping else None)
    layout, warnings = replace(request.plan, output=output).layout_with_names(names)
    for warning in warnings:
        control.warn(warning)
    if not foreign:
        company = company if table.per_company else ALL_COMPANIES
        return ExistingTable.of_own(destination.replica(layout, company).table, company)
    required = [entry.column_no for entry in mapping.entries] if mapping else []
    company_name = request.company.name if table.per_company else ""
    opened = ExistingTable.of_foreign(destination.session, layout, foreign, company_name, required)
    if not mapping:
        _warn_of_unmatched_columns(opened, control)
    return opened


def _split_off_schema(project: Project, target: str) -> tuple[Project, str]:
    """A schema in the table's name takes the place of the project's."""
    schema, output = split_name(target)
    try:
        check_sql_name(schema)
        check_sql_name(output)
    except ValueError as error:
        raise InputError("bccl.arguments", f"The name after -o {error}.") from None
    if not schema:
        return project, output
    settings = project.settings.with_destination(schema_name=own_schema(schema), schema_per_company=False)
    return replace(project, settings=settings), output


def _warn_of_unmatched_columns(table: ExistingTable, control: RunControl) -> None:
    """BCCL's rule for names is not known, so a column that it filled may not be recognised."""
    written = {*table.key, *(column.name for column in table.columns.values())}
    if others := [column.name for column in table.schema.columns if column.name not in written]:
        control.warn(
            f"These columns of {table.schema} match no field of {table.layout.table}, and are not written: "
            f"{join_first(others, ', ', 10)}. To fill them, give a mapping with -m."
        )


def _register_company(request: SinkRequest, destination: SqlDestination, has_company_schemas: bool) -> CompanyRecord:
    destination.set_up()
    with destination.database_lock():
        matched = match_companies([request.company.id], [request.company], destination.companies(), has_company_schemas)
        unwrap(matched.companies[0].company)
        destination.save_companies(matched.changed)
        destination.update_setting("environment", request.source.environment)
    return matched.companies[0].record
