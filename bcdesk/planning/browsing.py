"""Looking at Business Central's tables before any are copied."""

import re
from collections.abc import Iterable, Sequence

from bcdesk.bc.source import BusinessCentral, no_connector_error
from bcdesk.mapping import sql_name
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.events import Event, Message
from bcdesk.model.names import did_you_mean, same_name
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.model.tables import Company, Table, TableSummary
from bcdesk.planning.companies import company_called, find_company, recorded_company
from bcdesk.planning.connect import if_connector_installed, open_source
from bcdesk.planning.recorded_companies import stored_companies_or_empty
from bcdesk.project import Project, TableSettings


def browsing_company(project: Project, companies: Sequence[Company], name: str | None = None) -> Company:
    """Tables and fields are the same in every company, so any of the project's will do."""
    if name:
        return _first_company_among(project, [name], companies) or find_company(name, companies)
    wanted = project.settings.source.companies
    if not companies:
        return find_company(wanted[0] if wanted else "", companies)
    return _first_company_among(project, wanted, companies) or companies[0]


def _first_company_among(project: Project, names: Sequence[str], companies: Sequence[Company]) -> Company | None:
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
    """Searches by a list of numbers such as `17,18,27`, or by words in the name or caption."""
    words = text.replace(",", " ").replace(";", " ").casefold().split()
    if words and all(word.isdecimal() for word in words):
        return [table for table in tables if str(table.id) in words]
    return [table for table in tables if all(word in f"{table.name} {table.caption}".casefold() for word in words)]


def search_fields(table: Table, text: str) -> list[str]:
    """The names of the fields that have all these words. Numbers alone are tables' numbers, and find no field."""
    words = text.replace(",", " ").replace(";", " ").casefold().split()
    if all(word.isdecimal() for word in words):
        return []
    own = (field for field in table.fields if field not in table.added_fields)
    return [field.name for field in own if all(word in f"{field.name} {field.caption}".casefold() for word in words)]


def browse(
    project: Project, text: str = "", company: str | None = None, endpoints: bool = False
) -> tuple[list[TableSummary], list[str]]:
    """Returns the tables that match, and warnings. Endpoints stand in if there is no connector, or none is needed."""
    warnings: list[str] = []

    def collect_warning(event: Event) -> None:
        if isinstance(event, Message) and event.level != "info":
            warnings.append(event.text)

    entries, numbers = project.settings.tables, [int(word) for word in re.findall(r"\b[0-9]{1,9}\b", text)]
    needs_no_connector = entries and not numbers and all(entry.endpoint for entry in entries)
    with open_source(project, RunControl(collect_warning)) as source:
        if not (endpoints or needs_no_connector):
            tables = all_tables(source, browsing_company(project, source.companies(), company))
            if tables is not None:
                return search_tables(tables, text), warnings
            if needed := numbers or [entry.table for entry in entries if entry.table]:
                error = no_connector_error(*needed)
                raise BcdeskError(error.code, error.what, sentences(error.step, "See `bcdesk tables --endpoints`."))
            warnings.append(f"The connector is not installed, so these are endpoints. {Remedy.INSTALL_CONNECTOR}")
        return search_tables(source.endpoints.summaries(), text), warnings


def all_tables(source: BusinessCentral, company: Company) -> list[TableSummary] | None:
    """Returns None where the connector is not installed."""
    return if_connector_installed(lambda: source.tables(company))


def looks_like_endpoint(text: str) -> bool:
    return bool(re.match(r"(?i)\s*/?(api/|odatav4/|https?://)", text))


def find_table(source: BusinessCentral, company: Company, name: str) -> Table:
    """Finds a table by number, name or caption, or by an endpoint's path."""
    name = name.strip()
    if name.isdecimal() and len(name) <= 10 and int(name) < 2**31:
        return source.table(company, int(name))
    if looks_like_endpoint(name):
        return source.table(company, name)
    tables = all_tables(source, company) or source.endpoints.summaries()
    for spelling in (lambda table: table.name, lambda table: sql_name(table.name), lambda table: table.caption):
        found = [table for table in tables if same_name(spelling(table), name)]
        if len(found) == 1:
            return source.table(company, found[0].ref)
    raise InputError(
        "table.unknown",
        f'Business Central has no single table called "{name}".',
        sentences(did_you_mean(name, (table.name for table in tables)).strip(), Remedy.LIST_TABLES),
    )


def new_entry(table: TableSummary | Table, listed: Iterable[TableSettings]) -> TableSettings:
    """The project entry for a table, under a name that no other entry has."""
    taken = {name.casefold() for entry in listed for name in (entry.output, f"{entry.output}_view")}
    output = sql_name(table.name)
    if output.lower().startswith("bcdesk_"):
        output = f"BC_{output}"
    if table.endpoint:
        names = (output, f"Api_{output}", *(f"Api_{output}_{number}" for number in range(2, len(taken) + 3)))
        return TableSettings(endpoint=table.endpoint, output=next(n for n in names if n.casefold() not in taken))
    return TableSettings(table=table.id, output=f"{output}_{table.id}" if output.casefold() in taken else output)
