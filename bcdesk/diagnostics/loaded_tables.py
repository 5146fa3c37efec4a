"""What a run would load for the first time, and what it would replace, by the database alone."""

from collections import defaultdict
from dataclasses import dataclass

from bcdesk.model.control import RunControl
from bcdesk.model.destination import ALL_COMPANIES
from bcdesk.planning.companies import recorded_company
from bcdesk.planning.connect import open_destination
from bcdesk.project import Project, TableSettings
from bcdesk.project.timetable import is_table_named
from bcdesk.runs.request import RunRequest


@dataclass(frozen=True)
class LoadedTables:
    loaded: list[TableSettings]
    """The request's tables that a load has completed for some company."""
    has_first_load: bool
    """Whether one of the request's tables has never been loaded for one of its companies."""


def loaded_tables(project: Project, request: RunRequest, control: RunControl) -> LoadedTables:
    with open_destination(project, control, create=False) as destination:
        if not destination.is_set_up():
            return LoadedTables([], has_first_load=True)
        session, metadata, records = destination.session, destination.metadata, destination.companies()
        complete = defaultdict(set)
        for table_key, company_id in destination.live_bookmarks():
            complete[table_key].add(company_id)
        written = session.read(lambda: metadata.tables.rows(session))
    companies_of: dict[int | str, set[str]] = defaultdict(set)
    for row in written:
        for name in (row["output_key"], row["table_no"]):
            companies_of[name] |= complete[row["table_key"]]

    def ids_of(names: tuple[str, ...]) -> set[str | None]:
        """A company that the database does not know yet is None."""
        return {record.id if (record := recorded_company(name, records)) else None for name in names}

    loaded, has_first_load = [], False
    for entry in project.settings.tables:
        if _may_include(request, entry):
            done = companies_of[entry.output.casefold() or entry.number]
            wanted = ids_of(entry.companies or project.settings.source.companies)
            if request.companies:
                wanted &= ids_of(request.companies)
            if done:
                loaded.append(entry)
            has_first_load |= not done or (ALL_COMPANIES.id not in done and not wanted <= done)
    return LoadedTables(loaded, has_first_load)


def _may_include(request: RunRequest, entry: TableSettings) -> bool:
    """A table with no output is called by its name in BC, which only the run can tell."""
    return not request.tables or not entry.output or any(is_table_named(entry, name) for name in request.tables)
