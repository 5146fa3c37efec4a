"""Where the database holds the tables that the reports read, and whether they are complete. BC is not asked."""

from dataclasses import dataclass, field

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.metadata.records import TableRecord, read_records
from bcdesk.destinations.tables import TableSchema
from bcdesk.mapping import sql_name
from bcdesk.model.destination import Bookmark, CompanyRecord
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.planning.companies import ProjectCompany, recorded_company
from bcdesk.project import Settings
from bcdesk.reporting.needs import FOR_VIEWS, Need
from bcdesk.reporting.views.rules import ONLY_FOR_NAMES, covered_companies, entry_for


@dataclass(frozen=True)
class Copy:
    """One SQL table, with the companies whose rows are taken from it."""

    location: TableSchema
    record: TableRecord
    companies: tuple[str, ...]


@dataclass
class Copies:
    companies: list[CompanyRecord] = field(default_factory=list)
    tables: dict[int, list[Copy]] = field(default_factory=dict)
    gaps: dict[int, Problem] = field(default_factory=dict)
    """Why a table cannot be read, by its number."""
    left_out: list[Problem] = field(default_factory=list)
    """Why a company is not yet in the views."""


def incomplete(what: str, step: Wording) -> Problem:
    return Problem.of("reports.incomplete", what, step)


def find_copies(settings: Settings, destination: SqlDestination, shown: tuple[str, ...] = ()) -> Copies:
    """A company enters once all its tables are complete. One that is `shown` already, by its id, never drops out."""
    records = tuple(destination.companies())
    found = ((name, recorded_company(name, records)) for name in settings.source.companies)
    listed = {record.id: (record, name) for name, record in found if record}
    if not settings.source.companies:
        listed = {record.id: (record, "") for record in records}
    unasked = BcdeskError("company.unknown", "Business Central was not asked.", "")
    companies = [ProjectCompany(record, unasked, name, records) for record, name in listed.values()]
    finder = _Finder(settings, destination)
    results = [
        (company.record, {need.table: finder.find(need, company) for need in FOR_VIEWS})
        for company in covered_companies(settings, companies)
    ]
    entered = [
        (company, tables)
        for company, tables in results
        if company.id in shown or all(isinstance(each, Copy) for each in tables.values())
    ] or results
    copies = Copies([company for company, _ in entered])
    for company, tables in results:
        if company not in copies.companies:
            gap = next(each for each in tables.values() if isinstance(each, Problem))
            copies.left_out.append(incomplete(f'The reports leave out "{company.stored_name}". {gap.what}', gap.step))
    for need in FOR_VIEWS:
        merged: dict[TableSchema, Copy] = {}
        for _, tables in entered:
            copy = tables[need.table]
            if isinstance(copy, Problem):
                copies.gaps.setdefault(need.table, copy)
            else:
                earlier = merged[copy.location].companies if copy.location in merged else ()
                merged[copy.location] = Copy(copy.location, copy.record, earlier + copy.companies)
        copies.tables[need.table] = list(merged.values())
    return copies


class _Finder:
    def __init__(self, settings: Settings, destination: SqlDestination) -> None:
        self._settings, self._destination = settings, destination
        self._bookmarks = destination.live_bookmarks()
        self._records: dict[str, TableRecord | None] = {}

    def find(self, need: Need, company: ProjectCompany) -> Copy | Problem:
        """Returns what is missing, with the next step, if the company's rows cannot be used."""
        name = company.record.stored_name
        entry = entry_for(self._settings, need.table, company.is_called)
        if entry is None:
            return incomplete(f'The project does not copy {need} for "{name}".', Remedy.UPDATE_VIEWS)
        output = entry.output or sql_name(need.name)
        key = self._destination.key_of(output, company.record)
        bookmark, record = self._bookmarks.get(key), self._record(key[0])
        if not (bookmark and record and record.table == need.table):
            return incomplete(f'{output} has not been loaded for "{name}".', Remedy.SYNC)
        if bookmark.view != "" and need.table not in ONLY_FOR_NAMES:
            return incomplete(
                f'{output} was copied with a filter for "{name}".', sentences("Remove any filter.", Remedy.SYNC)
            )
        if gap := _field_gap(need, output, record, bookmark):
            return gap
        return Copy(self._destination.location(output, company.record), record, (name,))

    def _record(self, key: str) -> TableRecord | None:
        if key not in self._records:
            session, metadata = self._destination.session, self._destination.metadata
            self._records[key] = next(iter(session.read(lambda: read_records(session, metadata, table_key=key))), None)
        return self._records[key]


def _field_gap(need: Need, output: str, record: TableRecord, bookmark: Bookmark) -> Problem | None:
    copied = {stored.no for stored in record.fields if not stored.retired}
    filled = {int(signature.partition(":")[0]) for signature in bookmark.fields}
    for name, no in need.fields.items():
        if no not in copied and no not in need.optional:
            return incomplete(f"{output} lacks field {no} ({name}).", Remedy.UPDATE_VIEWS)
        if no in copied and no not in filled:
            return incomplete(f"The column {record.column_of(no)} of {output} is not yet filled.", Remedy.SYNC)
    return None
