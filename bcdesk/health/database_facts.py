"""Gathering what the database knows about a project's tables and companies. BC is not asked."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.facts import (
    dropped_tables,
    is_company_kept,
    store_judgements,
    stored_facts,
    undecided_leftovers,
)
from bcdesk.destinations.metadata.tables import decode_json
from bcdesk.health.judgement import DatabaseFacts, ProjectTable, is_company_among, judge_project_table
from bcdesk.health.tables import ListedTable, facts_of_entry
from bcdesk.mapping import MappingFile
from bcdesk.model.control import RunControl
from bcdesk.model.destination import ALL_COMPANIES, CompanyRecord
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.facts import TableFacts, TableJudgement
from bcdesk.model.leftovers import Leftovers
from bcdesk.model.values import digest
from bcdesk.planning.companies import recorded_company
from bcdesk.planning.connect import open_destination
from bcdesk.planning.owners import may_write, ownership_error
from bcdesk.planning.unlisted_companies import companies_with_current_schemas, find_unlisted_rows, new_companies
from bcdesk.project import Project, Settings, TableSettings
from bcdesk.project.timetable import is_same_company

_ListedCompanies = dict[str, CompanyRecord | None]
"""The project's companies by their names in it, each with its record if it has been copied."""


def read_database(
    project: Project, now: datetime, control: RunControl | None = None, *, update_view: bool = False
) -> DatabaseFacts:
    """With `update_view`, bcdesk_status also learns what has changed since the last run, such as a dropped table."""
    with open_destination(project, control, create=False) as destination:
        facts = _gather(project, destination)
        if update_view and any(table.stored for table in facts.tables):
            judge = partial(judge_project_table, project.settings, now=now)
            with suppress(BcdeskError):  # An account that may only read leaves the view as the last run left it.
                store_judgements(destination, [(table.stored, judge(table)) for table in facts.tables if table.stored])
        return facts


def update_status_view(project: Project) -> None:
    """Brings bcdesk_status up to date where no status check does so. It never raises."""
    with suppress(BcdeskError):
        read_database(project, datetime.now(UTC), update_view=True)


def _gather(project: Project, destination: SqlDestination) -> DatabaseFacts:
    settings, is_set_up = project.settings, destination.is_set_up()
    records = companies_with_current_schemas(project, destination) if is_set_up else []
    theirs, ours = destination.setting("environment") if records else None, settings.source.address.environment
    if theirs not in (None, ours):
        what = f"{destination.label} holds data from {theirs}, and this project reads {ours}."
        raise BcdeskError("held.environment", what, "Use another database or schema, or correct the address.")
    stored = stored_facts(destination) if is_set_up else []
    dropped = dropped_tables(destination, stored) if stored else set()
    stored = [replace(facts, is_dropped=facts.key[0] in dropped) for facts in stored]
    listed = _listed_companies(project, records)
    tables: list[ProjectTable] = []
    unlisted: dict[str, list[str]] = {}
    for entry in settings.tables:
        entry_facts = facts_of_entry(settings, entry, stored)
        tables += _tables_of_entry(project, destination, entry, entry_facts, listed, records)
        for rows in find_unlisted_rows(project, destination, entry, entry_facts, records):
            if rows.is_ours and not is_company_kept(destination, rows.facts.key):
                unlisted.setdefault(rows.company.stored_name, []).append(rows.facts.output)
    present_names = {name: record.present_name if record else name for name, record in listed.items()}
    if not is_set_up:
        return DatabaseFacts(tables, present_names)
    new = [company for company in new_companies(destination) if not is_company_among(company, listed)]
    leftovers = _leftovers_by_output(destination, tables)
    return DatabaseFacts(tables, present_names, new, leftovers, unlisted, destination.awaits_upgrade())


def _leftovers_by_output(destination: SqlDestination, tables: Sequence[ProjectTable]) -> dict[str, Leftovers]:
    """With a schema for each company, an output is several SQL tables, whose leftovers are merged."""
    by_key = {table.stored.key: table for table in tables if table.stored and not table.stored.is_dropped}
    by_sql_table = {table_key: table for (table_key, _), table in by_key.items()}
    found: dict[str, Leftovers] = {}
    for table_key, stored in undecided_leftovers(destination, by_key).items():
        table = by_sql_table[table_key]
        leftovers = replace(stored, has_flagged_rows=False) if table.listed.entry.keep_deleted else stored
        leftovers = replace(leftovers, has_history=False) if table.listed.entry.history else leftovers
        if leftovers:
            found[table.output] = found.get(table.output, Leftovers()).merged(leftovers)
    return found


def _listed_companies(project: Project, records: Sequence[CompanyRecord]) -> _ListedCompanies:
    """A project that lists none copies BC's only company. One company that is listed twice counts once."""
    listed: _ListedCompanies = {}
    for name in project.settings.source.companies or [record.present_name for record in records] or ["The company"]:
        record = recorded_company(name, records)
        if record is None or record not in listed.values():
            listed[name] = record
    return listed


def _tables_of_entry(
    project: Project,
    destination: SqlDestination,
    entry: TableSettings,
    entry_facts: Sequence[TableFacts],
    listed: _ListedCompanies,
    records: Sequence[CompanyRecord],
) -> Iterator[ProjectTable]:
    """Yields the entry once for each company that it is copied for."""
    output = entry.output or (entry_facts[0].output if entry_facts else entry.label)
    by_key, definition, problem = {facts.key: facts for facts in entry_facts}, "", None
    try:
        definition = definition_of(project.settings, entry, project.mapping(entry.mapping) if entry.mapping else None)
    except BcdeskError as error:
        problem = error.problem
    if not (entry_facts or problem) and destination.is_set_up():
        # A run stores why it could not plan an entry. That counts only while the entry has no row in bcdesk_results.
        problem = decode_json(destination.setting(failure_setting(entry)), Problem)
    is_shared = destination.key_of(output, ALL_COMPANIES) in by_key
    has_company = False
    for name, record in ({"": ALL_COMPANIES} if is_shared else listed).items():
        is_company = company_matcher(record.id, records) if record else partial(is_same_company, name)
        if entry.companies and not any(map(is_company, entry.companies)):
            continue
        has_company = True
        stored = by_key.get(destination.key_of(output, record)) if record else None
        table = ProjectTable(output, name, ListedTable(entry, is_company, definition))
        if problem:
            yield replace(table, refusal=TableJudgement("failed", problem.wording))
        elif stored and stored.owner and not may_write(project, entry, stored.owner, is_shared_table=is_shared):
            yield replace(table, refusal=TableJudgement("held", str(ownership_error(stored.owner, output))))
        else:
            yield replace(table, stored=stored)
    if not has_company:
        reason = f"It is to be copied only for {'; '.join(entry.companies)}, which the project does not copy."
        yield ProjectTable(output, "", ListedTable(entry, bool, definition), refusal=TableJudgement("failed", reason))


def definition_of(settings: Settings, entry: TableSettings, mapping: MappingFile | None) -> str:
    """A digest of the settings that decide which rows and columns the copy should have."""
    columns = [(field.column_no, field.field_name, field.mapped_name) for field in mapping.entries] if mapping else None
    zone = settings.time_zone if entry.view else ""
    masks = sorted({item for written in settings.masks_of(entry.number) for item in written.items()})
    return digest(
        repr((entry.number, entry.view.strip(), zone, columns, entry.keep_deleted)) + (repr(masks) if masks else "")
    )


def company_matcher(company_id: str, records: Sequence[CompanyRecord]) -> Callable[[str], bool]:
    """Returns a test of whether a name in the project means this company."""

    def is_company(name: str) -> bool:
        record = recorded_company(name, records)
        return company_id == ALL_COMPANIES.id or (record is not None and record.id == company_id)

    return is_company


def failure_setting(entry: TableSettings) -> str:
    """The name of the setting in which a run stores why it could not plan the entry."""
    return "failure:" + digest(f"{entry.number} {entry.output.casefold()}")
