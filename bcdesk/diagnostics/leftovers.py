"""Listing a project's leftovers, and keeping or removing them. It needs only the database."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import msgspec

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.facts import dropped_tables, stored_facts
from bcdesk.destinations.metadata.leftovers import LeftoverColumn, LeftoverRecord, ReplacedField
from bcdesk.destinations.writing.leftovers import LeftoverRows, flagged_state
from bcdesk.health.tables import facts_of_entry
from bcdesk.model.control import RunControl
from bcdesk.model.destination import ALL_COMPANIES, CompanyRecord, Owner
from bcdesk.model.errors import InputError
from bcdesk.model.facts import TableFacts
from bcdesk.model.names import same_name
from bcdesk.planning.companies import recorded_company
from bcdesk.planning.connect import open_destination
from bcdesk.planning.owners import ownership_error, write_permission_check
from bcdesk.planning.tables import pick_tables
from bcdesk.planning.unlisted_companies import companies_with_current_schemas, find_unlisted_rows
from bcdesk.project import Project, TableSettings

LeftoverChoice = Literal["keep", "remove"]


@dataclass(frozen=True)
class Leftover:
    output: str
    kind: Literal["column", "flagged_rows", "company", "replaced_field", "history"]
    column: str
    """The column is empty where the leftover is rows."""
    state: Literal["undecided", "kept", "removed"]
    companies: tuple[str, ...]
    """The names are those in `_company`. A company's rows are a leftover of their own, so that kind has just one."""

    @property
    def label(self) -> str:
        if self.kind == "company":
            return "All the company's rows"
        if self.kind == "history":
            return "History, which is turned off"
        if self.kind == "replaced_field":
            return f"Earlier field's values in {self.column}"
        return f"Column {self.column}" if self.kind == "column" else "Rows flagged as deleted"


@dataclass(frozen=True)
class _CompanyLeftovers:
    """What is left over in one company's rows of one of the project's tables."""

    output: str
    rows: LeftoverRows
    record: LeftoverRecord
    other_owner: Owner | None
    """The owner of the rows, if this project may not write them."""
    is_unlisted: bool
    """The rows are this project's, and it no longer copies the table for their company."""
    replaced: Mapping[str, ReplacedField]
    """For each column, the replaced field whose values are still in deleted rows."""
    keeps_history: bool

    @property
    def leftovers(self) -> list[Leftover]:
        companies = (self.rows.company.stored_name,) if self.rows.company.stored_name else ()
        found = [
            Leftover(self.output, "column", column.name, column.state, companies)
            for column in self.record.columns
            if column.state == "undecided" or column.state == "kept"
        ]
        if self.record.flagged_rows == "undecided" or self.record.flagged_rows == "kept":
            found.append(Leftover(self.output, "flagged_rows", "", self.record.flagged_rows, companies))
        for name, field in self.replaced.items():
            found.append(Leftover(self.output, "replaced_field", name, field.state, companies))
        if not self.keeps_history and (self.record.history == "undecided" or self.record.history == "kept"):
            found.append(Leftover(self.output, "history", "", self.record.history, companies))
        if self.is_unlisted:
            state: Literal["kept", "undecided"] = "kept" if self.record.is_company_kept else "undecided"
            found.append(Leftover(self.output, "company", "", state, companies))
        return found


def list_leftovers(project: Project, tables: Sequence[str] = (), control: RunControl | None = None) -> list[Leftover]:
    """Lists the leftovers in the rows that this project may write. `tables` picks some by number or output name."""
    with open_destination(project, control, create=False) as destination:
        copies = _read_leftovers(project, destination, tables)
    return _merge_companies(leftover for copy in copies if not copy.other_owner for leftover in copy.leftovers)


def keep_or_remove(
    project: Project,
    choice: LeftoverChoice,
    tables: Sequence[str] = (),
    columns: Collection[str] = (),
    flagged_rows: bool = False,
    companies: Collection[str] = (),
    control: RunControl | None = None,
    history: bool = False,
) -> list[Leftover]:
    """Keeps or removes what is named, or else what is undecided, and returns it.

    What was kept earlier is removed only if it is named. So are a company's rows and a history, which are otherwise
    returned as still undecided.
    """
    column_names = {name.casefold() for name in columns}

    def is_chosen(leftover: Leftover) -> bool:
        if not (columns or flagged_rows or companies or history):
            return leftover.state == "undecided"
        if leftover.kind == "company":
            return leftover.companies[0] in stored_names
        if leftover.kind == "flagged_rows":
            return flagged_rows
        if leftover.kind == "history":
            return history
        return leftover.column.casefold() in column_names

    done: list[Leftover] = []
    with open_destination(project, control, create=False) as destination:
        copies = _read_leftovers(project, destination, tables)
        stored_names = {_stored_name_of_unlisted(name, destination, copies) for name in companies}
        copies = [copy for copy in copies if any(map(is_chosen, copy.leftovers))]
        _require_columns(columns, copies)
        _require_owner(copies)
        for output in dict.fromkeys(copy.output for copy in copies if not copy.other_owner):
            with destination.lock(output):
                # The leftovers are read again, since a run may have written the table until now.
                for copy in _read_leftovers(project, destination, [output]):
                    chosen = list(filter(is_chosen, copy.leftovers))
                    if copy.other_owner or copy.output != output or not chosen:
                        continue
                    done += _keep(copy, chosen) if choice == "keep" else _remove(copy, chosen, bool(companies), history)
    return _merge_companies(done)


def _keep(copy: _CompanyLeftovers, chosen: list[Leftover]) -> list[Leftover]:
    kinds = {leftover.kind for leftover in chosen}
    record = copy.record.with_state(_columns_among(chosen, copy), "kept")
    if "flagged_rows" in kinds:
        record = msgspec.structs.replace(record, flagged_rows="kept")
    if "history" in kinds:
        record = msgspec.structs.replace(record, history="kept")
    if "company" in kinds:
        record = msgspec.structs.replace(record, is_company_kept=True)
    fields = _replaced_among(chosen, copy)
    replaced = (msgspec.structs.replace(old, state="kept") if old in fields else old for old in record.replaced)
    copy.rows.store(msgspec.structs.replace(record, replaced=tuple(replaced)))
    return [replace(leftover, state="kept") for leftover in chosen]


def _remove(
    copy: _CompanyLeftovers, chosen: list[Leftover], is_company_named: bool, is_history_named: bool
) -> list[Leftover]:
    record, kinds = copy.record, {leftover.kind for leftover in chosen}
    if "company" in kinds and is_company_named:
        copy.rows.remove_company(record)
        return [replace(leftover, state="removed") for leftover in chosen]
    if "flagged_rows" in kinds:
        record = copy.rows.remove_flagged_rows(record)
    if "history" in kinds and is_history_named:
        record = copy.rows.remove_history(record)
    if fields := _replaced_among(chosen, copy):
        record = copy.rows.remove_former_values(record, fields)
    if columns := _columns_among(chosen, copy):
        copy.rows.empty(record, columns)
    spared = ("company",) if is_history_named else ("company", "history")
    return [leftover if leftover.kind in spared else replace(leftover, state="removed") for leftover in chosen]


def _columns_among(chosen: list[Leftover], copy: _CompanyLeftovers) -> list[LeftoverColumn]:
    names = {leftover.column for leftover in chosen if leftover.kind == "column"}
    return [column for column in copy.record.columns if column.name in names]


def _replaced_among(chosen: list[Leftover], copy: _CompanyLeftovers) -> list[ReplacedField]:
    return [copy.replaced[leftover.column] for leftover in chosen if leftover.kind == "replaced_field"]


def _stored_name_of_unlisted(name: str, destination: SqlDestination, copies: Sequence[_CompanyLeftovers]) -> str:
    """Returns the company's `_company`. The list shows that name, so it goes before the company's other names."""
    records = destination.companies() if copies else []
    meant = next((record for record in records if same_name(record.stored_name, name)), None)
    meant = meant or recorded_company(name, records)
    if meant and any(copy.is_unlisted and copy.rows.company.id == meant.id for copy in copies):
        return meant.stored_name
    raise InputError(
        "leftovers.unknown",
        f'No rows of a company "{name}" are left over.',
        "Run `bcdesk leftovers` to list those that are. It leaves out companies that are copied, by any project.",
    )


def _require_columns(columns: Collection[str], copies: Sequence[_CompanyLeftovers]) -> None:
    present = {leftover.column.casefold() for copy in copies for leftover in copy.leftovers if leftover.column}
    for name in columns:
        if name.casefold() not in present:
            step = "Run `bcdesk leftovers` to list those that are."
            raise InputError("leftovers.unknown", f'No column "{name}" is left over.', step)


def _require_owner(copies: Sequence[_CompanyLeftovers]) -> None:
    """Another project's companies are passed over, unless there is nothing else to decide."""
    if copies and copies[0].other_owner and all(copy.other_owner for copy in copies):
        raise ownership_error(copies[0].other_owner, copies[0].output)


def _read_leftovers(project: Project, destination: SqlDestination, only: Sequence[str]) -> list[_CompanyLeftovers]:
    """`only` picks tables by number or output name."""
    settings = project.settings
    stored = stored_facts(destination) if destination.is_set_up() else []
    records = companies_with_current_schemas(project, destination) if stored else []
    entries = [(entry, facts_of_entry(settings, entry, stored)) for entry in settings.tables]

    def names_of(entry_with_facts: tuple[TableSettings, list[TableFacts]]) -> list[str]:
        entry, own = entry_with_facts
        return [own[0].output if own else entry.output, str(entry.ref)]

    chosen = [(entry, own) for entry, own in pick_tables(entries, only, names_of) if own]
    return [copy for entry, own in chosen for copy in _leftovers_of_entry(project, destination, entry, own, records)]


def _leftovers_of_entry(
    project: Project,
    destination: SqlDestination,
    entry: TableSettings,
    own: Sequence[TableFacts],
    records: Sequence[CompanyRecord],
) -> list[_CompanyLeftovers]:
    session, output, may_write = destination.session, own[0].output, write_permission_check(project, entry)
    dropped = dropped_tables(destination, own)
    by_key = {facts.key: facts for facts in own if facts.key[0] not in dropped}
    unlisted_rows = find_unlisted_rows(project, destination, entry, own, records)
    unlisted = {rows.facts.key for rows in unlisted_rows if rows.is_ours}
    names = entry.companies or project.settings.source.companies
    listed = [ALL_COMPANIES, *(recorded_company(name, records) for name in names)]

    def read(rows: LeftoverRows, other_owner: Owner | None, is_unlisted: bool) -> _CompanyLeftovers:
        record = rows.leftovers()
        # The rows are looked at, since keep_deleted may have been turned on or off after the last run.
        record = msgspec.structs.replace(record, flagged_rows=flagged_state(rows, record, entry.keep_deleted))
        replaced = {name: field for field in record.replaced if field.until and (name := rows.column_of(field))}
        return _CompanyLeftovers(output, rows, record, other_owner, is_unlisted, replaced, entry.history)

    copies = []
    for company in (ALL_COMPANIES, *records):
        facts = by_key.get(destination.key_of(output, company))
        if facts is None:
            continue
        owner, is_unlisted = facts.owner, facts.key in unlisted
        if owner is None and names and company not in listed and not is_unlisted:
            continue  # They may be the rows of another project, which has not run since its upgrade.
        rows = LeftoverRows(session, destination.metadata, destination.location(output, company), company)
        other_owner = owner if owner and not may_write(owner, company.id) else None
        copies.append(session.read(partial(read, rows, other_owner, is_unlisted)))
    return copies


def _merge_companies(leftovers: Iterable[Leftover]) -> list[Leftover]:
    """Gives one leftover for all the companies in which it has the same state."""
    companies: dict[Leftover, list[str]] = {}
    for leftover in leftovers:
        shared = leftover if leftover.kind == "company" else replace(leftover, companies=())
        companies.setdefault(shared, []).extend(leftover.companies)
    return [replace(leftover, companies=tuple(sorted(names))) for leftover, names in companies.items()]


def group_leftovers(leftovers: Iterable[Leftover]) -> list[list[Leftover]]:
    """Groups what a person decides at once: a company's rows in all tables, or one other leftover."""
    groups: dict[Leftover, list[Leftover]] = {}
    for leftover in leftovers:
        groups.setdefault(replace(leftover, output="") if leftover.kind == "company" else leftover, []).append(leftover)
    return list(groups.values())
