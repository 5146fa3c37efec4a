"""A project's whole dictionary, from Business Central's description of its tables and the database's columns."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.servers import server_of
from bcdesk.destinations.tables import TableSchema
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.planning.browsing import all_tables
from bcdesk.planning.companies import ProjectCompany, any_company
from bcdesk.planning.connect import open_destination, open_source, with_few_retries
from bcdesk.planning.recorded_companies import match_project_companies
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.project import Project
from bcdesk.reporting import catalog
from bcdesk.reporting.dictionary.entries import TableEntry, table_entry
from bcdesk.reporting.dictionary.relations import Catalogue, CopiedTable, company_schemas
from bcdesk.reporting.dictionary.wording import report_views


@dataclass(frozen=True)
class UndescribedTable:
    output: str
    ref: int | str
    reason: str = ""


@dataclass
class Dictionary:
    customer: str
    database: str
    dialect: Dialect
    views: Sequence[tuple[TableSchema, catalog.View]]
    """These are the rpt_ views with their locations, if the project has reports."""
    tables: list[TableEntry] = field(default_factory=list)
    other_copies: dict[str, list[TableSchema]] = field(default_factory=dict)
    """With a schema for each company, these are the other companies' tables, by output."""
    undescribed: list[UndescribedTable] = field(default_factory=list)
    companies: Sequence[str] = ()
    """The values of `_company`."""
    warnings: list[str] = field(default_factory=list)


def _empty_dictionary(project: Project) -> Dictionary:
    # A SQLite file is named as the project names it, so that the page stays true when the folder moves.
    server = server_of(project.settings.destination.connect, Path())
    return Dictionary(project.name, server.label, server.dialect, report_views(project, server.dialect))


def undescribed_dictionary(project: Project) -> Dictionary:
    """What is known without Business Central."""
    dictionary = _empty_dictionary(project)
    dictionary.undescribed = [UndescribedTable(entry.output, entry.ref) for entry in project.settings.tables]
    return dictionary


def read_dictionary(project: Project, control: RunControl | None = None) -> Dictionary:
    """Raises if Business Central cannot be asked. Without the database, it describes what a first load would make."""
    dictionary = _empty_dictionary(project)
    with open_source(with_few_retries(project), control) as source, ExitStack() as stack:
        in_bc, destination = source.companies(), None
        try:
            destination = stack.enter_context(open_destination(project, control, create=False))
        except Cancelled:
            raise
        except BcdeskError as error:
            dictionary.warnings.append(f"{error.what} The dictionary shows the columns that a first load would make.")
        companies = match_project_companies(project, in_bc, destination)
        company = any_company(companies)
        plans = plan_tables(project, source, company, datetime.now(UTC))
        has_numbers = any(entry.table for entry in project.settings.tables)
        names = {table.id: table.name for table in (has_numbers and all_tables(source, company)) or ()}
        dictionary.companies = [each.record.stored_name for each in companies]
        copied = _copied_tables(dictionary, plans, companies, destination)
        broken = [table.ref for table in dictionary.undescribed]
        catalogue = Catalogue(dictionary.dialect, project.settings.destination.schema_name, copied, broken, names)
        for table in copied:
            first, *others = company_schemas(table.plan, companies) or [""]
            existing = destination.inspect(catalogue.location(table, first)) if destination else None
            dictionary.tables.append(table_entry(catalogue, table, first, existing))
            dictionary.other_copies[table.plan.output] = [catalogue.location(table, schema) for schema in others]
    return dictionary


def _copied_tables(
    dictionary: Dictionary,
    plans: Sequence[TablePlan | BrokenTable],
    companies: Sequence[ProjectCompany],
    destination: SqlDestination | None,
) -> list[CopiedTable]:
    """A table that cannot be described is noted in the dictionary instead."""
    copied = []
    for plan in plans:
        try:
            if isinstance(plan, BrokenTable):
                raise plan.error
            layout, _ = plan.layout(destination, plan.companies_among(companies, any_company(companies)))
            copied.append(CopiedTable(plan, layout))
        except Cancelled:
            raise
        except BcdeskError as error:
            dictionary.undescribed.append(UndescribedTable(plan.output, plan.settings.ref, error.what))
            dictionary.warnings.append(f"The dictionary lacks the columns of {plan.output}. {error.what}")
    return copied
