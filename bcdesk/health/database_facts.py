"""Gathering what the database knows about a project's tables and companies. BC is not asked."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import msgspec

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.facts import (
    dropped_tables,
    is_company_kept,
    store_judgements,
    stored_facts,
    undecided_leftovers,
)
from bcdesk.health.judgement import DatabaseFacts, ProjectTable, judge_project_table
from bcdesk.health.tables import ListedTable, facts_of_entry
from bcdesk.mapping import MappingFile
from bcdesk.model.control import RunControl
from bcdesk.model.destination import ALL_COMPANIES, CompanyRecord
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.facts import TableFacts, TableJudgement
from bcdesk.model.leftovers import Leftovers
from bcdesk.model.names import same_name
from bcdesk.planning.companies import recorded_company
from bcdesk.planning.connect import open_destination
from bcdesk.planning.owners import may_write, ownership_error
from bcdesk.planning.unlisted_companies import companies_with_current_schemas, find_unlisted_rows, new_companies
from bcdesk.project import Project, Settings, TableSettings
from bcdesk.project.timetable import is_same_company

_Listed = dict[str, CompanyRecord | None]
"""The project's companies by their names in it, each with its record if it has been copied."""


def read_database(
    project: Project, now: datetime, control: RunControl | None = None, *, update_view: bool = False
) -> DatabaseFacts:
    """With `update_view`, bcdesk_status also learns what has changed since the last run, such as a dropped table."""
    with open_destination(project, control, create=False) as destination:
        facts = _read(project, destination)
        if update_view:
            with suppress(BcdeskError):  # An account that may only read leaves the view as the last run left it.
                _store_judgements(project.settings, destination, facts.parts, now)
        return facts


def update_status_view(project: Project) -> None:
    """Brings bcdesk_status up to date where no status check does so. It never raises."""
    with suppress(BcdeskError):
        read_database(project, datetime.now(UTC), update_view=True)


def _store_judgements(
    settings: Settings, destination: SqlDestination, tables: Sequence[ProjectTable], now: datetime
) -> None:
    if judged := [(table.stored, judge_project_table(settings, table, now)) for table in tables if table.stored]:
        store_judgements(destination, judged)


def _read(project: Project, destination: SqlDestination) -> DatabaseFacts:
    settings, is_set_up = project.settings, destination.is_set_up()
    records = companies_with_current_schemas(project, destination) if is_set_up else []
    theirs, ours = destination.setting("environment") if records else None, settings.source.address.environment
    if theirs not in (None, ours):
        what = f"{destination.label} holds data from {theirs}, and this project reads {ours}."
        raise BcdeskError("held.environment", what, "Use another database or schema, or correct the address.")
    stored = stored_facts(destination) if is_set_up else []
    dropped = dropped_tables(destination, stored) if is_set_up else set()
    stored = [replace(each, is_dropped=True) if each.key[0] in dropped else each for each in stored]
    listed = _listed_companies(project, records)
    parts = [
        part
        for entry in settings.tables
        for part in _parts(project, destination, entry, facts_of_entry(settings, entry, stored), listed, records)
    ]
    unlisted = [
        company
        for company in (new_companies(destination) if is_set_up else [])
        if not any(
            same_name(name, each) for name in listed for each in (company.id, company.name, company.display_name)
        )
    ]
    return DatabaseFacts(
        parts,
        {name: record.present_name if record else name for name, record in listed.items()},
        unlisted,
        _leftovers(destination, parts) if is_set_up else {},
        _unlisted_companies(project, destination, stored, records),
        awaits_upgrade=is_set_up and destination.awaits_upgrade(),
    )


def _leftovers(destination: SqlDestination, parts: Sequence[ProjectTable]) -> dict[str, Leftovers]:
    """With a schema for each company, an output is several tables."""
    by_key = {part.stored.key: part for part in parts if part.stored and not part.stored.is_dropped}
    by_table = {table_key: part for (table_key, _), part in by_key.items()}
    found: dict[str, Leftovers] = {}
    for table_key, stored in undecided_leftovers(destination, by_key).items():
        part = by_table[table_key]
        leftovers = replace(stored, has_flagged_rows=False) if part.listed.entry.keep_deleted else stored
        if leftovers:
            found[part.output] = found.get(part.output, Leftovers()).merged(leftovers)
    return found


def _unlisted_companies(
    project: Project, destination: SqlDestination, stored: Sequence[TableFacts], records: Sequence[CompanyRecord]
) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for entry in project.settings.tables:
        own = facts_of_entry(project.settings, entry, stored)
        for part in find_unlisted_rows(project, destination, entry, own, records):
            if part.is_ours and not is_company_kept(destination, part.facts.key):
                found.setdefault(part.company.stored_name, []).append(part.facts.output)
    return found


def _listed_companies(project: Project, records: Sequence[CompanyRecord]) -> _Listed:
    """A project that lists none copies BC's only company. One company that is listed twice counts once."""
    listed: _Listed = {}
    for name in project.settings.source.companies or [each.present_name for each in records] or ["The company"]:
        record = recorded_company(name, records)
        if record is None or record not in listed.values():
            listed[name] = record
    return listed


def _parts(
    project: Project,
    destination: SqlDestination,
    entry: TableSettings,
    own: Sequence[TableFacts],
    listed: _Listed,
    records: Sequence[CompanyRecord],
) -> Iterator[ProjectTable]:
    output = entry.output or next((each.output for each in own), entry.label)
    by_key, definition, problem = {each.key: each for each in own}, "", None
    try:
        definition = definition_of(project.settings, entry, project.mapping(entry.mapping) if entry.mapping else None)
    except BcdeskError as error:
        problem = error.problem
    if not (own or problem) and destination.is_set_up():
        problem = first_failure(destination, entry)
    is_shared = destination.key_of(output, ALL_COMPANIES) in by_key
    chosen = [
        (name, record, means_it)
        for name, record in ({"": ALL_COMPANIES} if is_shared else listed).items()
        for means_it in [company_matcher(record.id, records) if record else partial(is_same_company, name)]
        if not entry.companies or any(map(means_it, entry.companies))
    ]
    if not chosen:
        reason = f"It is to be copied only for {'; '.join(entry.companies)}, which [source] does not list."
        yield ProjectTable(output, "", ListedTable(entry, bool, definition), refusal=TableJudgement("failed", reason))
    for name, record, means_it in chosen:
        stored = by_key.get(destination.key_of(output, record)) if record else None
        part = ProjectTable(output, name, ListedTable(entry, means_it, definition), stored)
        if problem:
            yield replace(part, stored=None, refusal=TableJudgement("failed", problem.wording))
        elif stored and stored.owner and not may_write(project, entry, stored.owner, is_shared_table=is_shared):
            yield replace(part, stored=None, refusal=TableJudgement("held", str(ownership_error(stored.owner, output))))
        else:
            yield part


def definition_of(settings: Settings, entry: TableSettings, mapping: MappingFile | None) -> str:
    """A digest of the settings that decide which rows and columns the copy should have."""
    columns = [(each.no, each.field_name, each.mapped_name) for each in mapping.entries] if mapping else None
    zone = settings.time_zone if entry.view else ""
    definition = (entry.number, entry.view.strip(), zone, columns, entry.keep_deleted)
    return hashlib.sha256(repr(definition).encode()).hexdigest()[:32]


def company_matcher(company_id: str, records: Sequence[CompanyRecord]) -> Callable[[str], bool]:
    """For `ListedTable.is_company`."""

    def is_company(name: str) -> bool:
        record = recorded_company(name, records)
        return company_id == ALL_COMPANIES.id or (record is not None and record.id == company_id)

    return is_company


def first_failure(destination: SqlDestination, entry: TableSettings) -> Problem | None:
    """Why a run could not even plan the entry. It counts only while the entry has no row in bcdesk_results."""
    try:
        return msgspec.json.decode(destination.setting(failure_setting(entry)) or "", type=Problem)
    except msgspec.DecodeError:
        return None


def failure_setting(entry: TableSettings) -> str:
    return "failure:" + hashlib.sha256(f"{entry.number} {entry.output.casefold()}".encode()).hexdigest()[:32]
