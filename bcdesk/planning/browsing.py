"""Looking at Business Central's tables before any are copied."""

import re
from collections.abc import Iterable, Sequence

from bcdesk.bc.failures import NO_CONNECTOR
from bcdesk.bc.source import BusinessCentral, no_connector_error
from bcdesk.mapping import sql_name
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.events import Message
from bcdesk.model.names import did_you_mean, same_name
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.model.tables import Company, Table, TableSummary
from bcdesk.planning.companies import company_called, find_company, recorded_company
from bcdesk.planning.connect import open_source
from bcdesk.planning.recorded_companies import stored_companies_or_empty
from bcdesk.project import Project, TableSettings


def browsing_company(project: Project, companies: Sequence[Company], name: str | None = None) -> Company:
    """Tables and fields are the same in every company, so any of the project's will do."""
    if name:
        return _first_of(project, [name], companies) or find_company(name, companies)
    wanted = project.settings.source.companies
    if not companies:
        return find_company(wanted[0] if wanted else "", companies)
    return _first_of(project, wanted, companies) or companies[0]


def _first_of(project: Project, names: Sequence[str], companies: Sequence[Company]) -> Company | None:
    """The database is opened only for a name that BC does not know, which may be a renamed company's."""
    records = None
    for name in names:
        if company := company_called(name, companies):
            return company
        if records is None:
            records = stored_companies_or_empty(project)
        record = recorded_company(name, records)
        if record and (company := company_called(record.id, companies)):
            return company
    return None


def search_tables(tables: Iterable[TableSummary], text: str) -> list[TableSummary]:
    """By a list of numbers such as `17,18,27`, or by words in the name or caption."""
    words = text.replace(",", " ").replace(";", " ").casefold().split()
    if words and all(word.isdecimal() for word in words):
        return [table for table in tables if str(table.id) in words]
    return [table for table in tables if all(word in f"{table.name} {table.caption}".casefold() for word in words)]


def browse(
    project: Project, text: str = "", company: str | None = None, endpoints: bool = False
) -> tuple[list[TableSummary], list[str]]:
    """The tables that match, and warnings. With no connector, or for a project that needs none, the endpoints."""
    warnings: list[str] = []
    entries, numbers = project.settings.tables, [int(word) for word in re.findall(r"\b[0-9]{1,9}\b", text)]
    control = RunControl(
        lambda event: warnings.append(event.text) if isinstance(event, Message) and event.level != "info" else None
    )
    with open_source(project, control) as source:
        if not (endpoints or (entries and not numbers and all(each.endpoint for each in entries))):
            if (tables := all_tables(source, browsing_company(project, source.companies(), company))) is not None:
                return search_tables(tables, text), warnings
            if numbers := numbers or [each.table for each in entries if each.table]:
                error = no_connector_error(*numbers)
                raise BcdeskError(error.code, error.what, sentences(error.step, "See `bcdesk tables --endpoints`."))
            warnings.append(f"The connector is not installed, so these are endpoints. {Remedy.INSTALL_CONNECTOR}")
        return search_tables(source.endpoints.summaries(), text), warnings


def all_tables(source: BusinessCentral, company: Company) -> list[TableSummary] | None:
    """None where the connector is not installed."""
    try:
        return source.tables(company)
    except BcdeskError as error:
        if error.code != NO_CONNECTOR:
            raise
        return None


def find_table(source: BusinessCentral, company: Company, name: str) -> Table:
    """By number, name or caption, or by an endpoint's path."""
    name = name.strip()
    if name.isdecimal() and len(name) <= 10 and int(name) < 2**31:
        return source.table(company, int(name))
    if re.match("(?i)/?(api/|odatav4/|https?://)", name):
        return source.table(company, name)
    tables = all_tables(source, company) or source.endpoints.summaries()
    for spelling in (lambda table: table.name, lambda table: sql_name(table.name), lambda table: table.caption):
        if len(found := [table for table in tables if same_name(spelling(table), name)]) == 1:
            return source.table(company, found[0].ref)
    raise InputError(
        "table.unknown",
        f'Business Central has no single table called "{name}".',
        sentences(did_you_mean(name, (table.name for table in tables)).strip(), Remedy.LIST_TABLES),
    )


def new_entry(table: TableSummary | Table, listed: Iterable[TableSettings]) -> TableSettings:
    """The project entry for a table, under a name that no other entry has."""
    taken = {name.casefold() for each in listed for name in (each.output, f"{each.output}_view")}
    output = sql_name(table.name)
    if output.lower().startswith("bcdesk_"):
        output = f"BC_{output}"
    if table.endpoint:
        names = (output, f"Api_{output}", *(f"Api_{output}_{number}" for number in range(2, len(taken) + 3)))
        return TableSettings(endpoint=table.endpoint, output=next(n for n in names if n.casefold() not in taken))
    return TableSettings(table=table.id, output=f"{output}_{table.id}" if output.casefold() in taken else output)
