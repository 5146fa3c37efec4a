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
from bcdesk.model.names import did_you_mean, same_name
from bcdesk.planning.companies import recorded_company
from bcdesk.planning.connect import open_destination
from bcdesk.planning.owners import ownership_error, write_permission_check
from bcdesk.planning.unlisted_companies import companies_with_current_schemas, find_unlisted_rows
from bcdesk.project import FILE_NAME, Project, TableSettings

LeftoverChoice = Literal["keep", "remove"]


@dataclass(frozen=True)
class Leftover:
    output: str
    kind: Literal["column", "flagged_rows", "company", "replaced_field"]
    column: str
    """Empty for rows."""
    state: Literal["undecided", "kept", "removed"]
    companies: tuple[str, ...]
    """As `_company` has them. A company's rows are a leftover of their own, so that kind has just one."""

    @property
    def label(self) -> str:
        if self.kind == "company":
            return "All the company's rows"
        if self.kind == "replaced_field":
            return f"Earlier field's values in {self.column}"
        return f"Column {self.column}" if self.kind == "column" else "Rows flagged as deleted"


@dataclass(frozen=True)
class _Part:
    """One company's rows in one of the project's tables."""

    output: str
    rows: LeftoverRows
    record: LeftoverRecord
    other_owner: Owner | None
    """Set if this project may not write the rows."""
    is_unlisted: bool
    """The rows are this project's, and it no longer copies the table for their company."""
    replaced: Mapping[str, ReplacedField]
    """By column: the fields whose earlier values are still in deleted rows."""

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
        if self.is_unlisted:
            state: Literal["kept", "undecided"] = "kept" if self.record.is_company_kept else "undecided"
            found.append(Leftover(self.output, "company", "", state, companies))
        return found


def list_leftovers(project: Project, tables: Sequence[str] = (), control: RunControl | None = None) -> list[Leftover]:
    """In the rows that this project may write. `tables` picks some by number or output name."""
    with open_destination(project, control, create=False) as destination:
        parts = _parts(project, destination, tables)
    return _merged(leftover for part in parts if not part.other_owner for leftover in part.leftovers)


def keep_or_remove(
    project: Project,
    choice: LeftoverChoice,
    tables: Sequence[str] = (),
    columns: Collection[str] = (),
    flagged_rows: bool = False,
    companies: Collection[str] = (),
    control: RunControl | None = None,
) -> list[Leftover]:
    """Keeps or removes what is named, or else what is undecided, and returns it.

    What was kept earlier is removed only if it is named. So are a company's rows, which are otherwise returned as
    still undecided.
    """
    column_names = {name.casefold() for name in columns}

    def is_chosen(leftover: Leftover) -> bool:
        if not (columns or flagged_rows or companies):
            return leftover.state == "undecided"
        if leftover.kind == "company":
            return leftover.companies[0] in stored_names
        if leftover.kind == "flagged_rows":
            return flagged_rows
        return leftover.column.casefold() in column_names

    done: list[Leftover] = []
    with open_destination(project, control, create=False) as destination:
        parts = _parts(project, destination, tables)
        stored_names = {_unlisted_company(name, destination, parts) for name in companies}
        parts = [part for part in parts if any(map(is_chosen, part.leftovers))]
        _require_columns(columns, parts)
        _require_owner(parts)
        for output in dict.fromkeys(part.output for part in parts if not part.other_owner):
            with destination.lock(output):
                # Read again, since a run may have written the table until now.
                for part in _parts(project, destination, [output]):
                    chosen = list(filter(is_chosen, part.leftovers))
                    if part.other_owner or part.output != output or not chosen:
                        continue
                    done += _keep(part, chosen) if choice == "keep" else _remove(part, chosen, bool(companies))
    return _merged(done)


def _keep(part: _Part, chosen: list[Leftover]) -> list[Leftover]:
    kinds = {each.kind for each in chosen}
    record = part.record.with_state(_columns_among(chosen, part), "kept")
    if "flagged_rows" in kinds:
        record = msgspec.structs.replace(record, flagged_rows="kept")
    if "company" in kinds:
        record = msgspec.structs.replace(record, is_company_kept=True)
    fields = _replaced_among(chosen, part)
    replaced = (msgspec.structs.replace(each, state="kept") if each in fields else each for each in record.replaced)
    part.rows.store(msgspec.structs.replace(record, replaced=tuple(replaced)))
    return [replace(each, state="kept") for each in chosen]


def _remove(part: _Part, chosen: list[Leftover], is_company_named: bool) -> list[Leftover]:
    record, kinds = part.record, {each.kind for each in chosen}
    if "company" in kinds and is_company_named:
        part.rows.remove_company(record)
        return [replace(each, state="removed") for each in chosen]
    if "flagged_rows" in kinds:
        record = part.rows.remove_flagged_rows(record)
    if fields := _replaced_among(chosen, part):
        record = part.rows.remove_former_values(record, fields)
    if columns := _columns_among(chosen, part):
        part.rows.empty(record, columns)
    return [each if each.kind == "company" else replace(each, state="removed") for each in chosen]


def _columns_among(chosen: list[Leftover], part: _Part) -> list[LeftoverColumn]:
    names = {each.column for each in chosen if each.kind == "column"}
    return [column for column in part.record.columns if column.name in names]


def _replaced_among(chosen: list[Leftover], part: _Part) -> list[ReplacedField]:
    return [part.replaced[each.column] for each in chosen if each.kind == "replaced_field"]


def _unlisted_company(name: str, destination: SqlDestination, parts: Sequence[_Part]) -> str:
    """Its `_company`. That is the name which the list shows, so it goes before the company's other names."""
    records = destination.companies() if parts else []
    meant = next((each for each in records if same_name(each.stored_name, name)), recorded_company(name, records))
    if meant and any(part.is_unlisted and part.rows.company.id == meant.id for part in parts):
        return meant.stored_name
    raise InputError(
        "leftovers.unknown",
        f'No rows of a company "{name}" are left over.',
        "Run `bcdesk leftovers` to list those that are. It leaves out companies that are copied, by any project.",
    )


def _require_columns(columns: Collection[str], parts: Sequence[_Part]) -> None:
    present = {each.column.casefold() for part in parts for each in part.leftovers if each.column}
    for name in columns:
        if name.casefold() not in present:
            raise InputError(
                "leftovers.unknown",
                f'No column "{name}" is left over.',
                "Run `bcdesk leftovers` to list those that are.",
            )


def _require_owner(parts: Sequence[_Part]) -> None:
    """Another project's companies are passed over, unless there is nothing else to decide."""
    if all(part.other_owner for part in parts):
        for part in parts:
            if part.other_owner:
                raise ownership_error(part.other_owner, part.output)


def _entries(
    project: Project, stored: Sequence[TableFacts], only: Sequence[str]
) -> list[tuple[TableSettings, list[TableFacts]]]:
    """Those that `only` names, or all, each with its stored facts."""
    entries = [(entry, facts_of_entry(project.settings, entry, stored)) for entry in project.settings.tables]

    def output_of(entry: TableSettings, own: Sequence[TableFacts]) -> str:
        return own[0].output if own else entry.output

    def is_called(name: str, entry: TableSettings, own: Sequence[TableFacts]) -> bool:
        return name.strip().casefold() in (output_of(entry, own).casefold(), str(entry.ref).casefold())

    for name in only:
        if not any(is_called(name, *each) for each in entries):
            hint = did_you_mean(name, [output_of(*each) for each in entries])
            raise InputError(
                "table.unknown",
                f'The project has no table "{name}".',
                f"{hint}Use a number or an output name from {FILE_NAME}.",
            )
    return [each for each in entries if not only or any(is_called(name, *each) for name in only)]


def _parts(project: Project, destination: SqlDestination, tables: Sequence[str]) -> list[_Part]:
    stored = stored_facts(destination) if destination.is_set_up() else []
    records = companies_with_current_schemas(project, destination) if stored else []
    return [
        part
        for entry, own in _entries(project, stored, tables)
        if own
        for part in _parts_of_entry(project, destination, entry, own, records)
    ]


def _parts_of_entry(
    project: Project,
    destination: SqlDestination,
    entry: TableSettings,
    own: Sequence[TableFacts],
    records: Sequence[CompanyRecord],
) -> list[_Part]:
    session, output, may_write = destination.session, own[0].output, write_permission_check(project, entry)
    dropped = dropped_tables(destination, own)
    by_key = {each.key: each for each in own if each.key[0] not in dropped}
    unlisted = {
        each.facts.key for each in find_unlisted_rows(project, destination, entry, own, records) if each.is_ours
    }
    names = entry.companies or project.settings.source.companies
    listed = [ALL_COMPANIES, *(recorded_company(name, records) for name in names)]

    def read(rows: LeftoverRows, other_owner: Owner | None, is_unlisted: bool) -> _Part:
        record = rows.leftovers()
        # The rows are looked at, since keep_deleted may have been turned on or off after the last run.
        record = msgspec.structs.replace(record, flagged_rows=flagged_state(rows, record, entry.keep_deleted))
        replaced = {name: field for field in record.replaced if field.until and (name := rows.column_of(field))}
        return _Part(output, rows, record, other_owner, is_unlisted, replaced)

    parts = []
    for company in (ALL_COMPANIES, *records):
        facts = by_key.get(destination.key_of(output, company))
        if facts is None:
            continue
        owner, is_unlisted = facts.owner, facts.key in unlisted
        if owner is None and names and company not in listed and not is_unlisted:
            continue  # They may be the rows of another project, which has not run since its upgrade.
        rows = LeftoverRows(session, destination.metadata, destination.location(output, company), company)
        other_owner = owner if owner and not may_write(owner, company.id) else None
        parts.append(session.read(partial(read, rows, other_owner, is_unlisted)))
    return parts


def _merged(leftovers: Iterable[Leftover]) -> list[Leftover]:
    """One for all the companies in which it has the same state."""
    companies: dict[Leftover, list[str]] = {}
    for leftover in leftovers:
        shared = leftover if leftover.kind == "company" else replace(leftover, companies=())
        companies.setdefault(shared, []).extend(leftover.companies)
    return [replace(leftover, companies=tuple(sorted(names))) for leftover, names in companies.items()]


def group_leftovers(leftovers: Iterable[Leftover]) -> list[list[Leftover]]:
    """What a person decides at once: a company's rows in all tables, or one other leftover."""
    groups: dict[Leftover, list[Leftover]] = {}
    for leftover in leftovers:
        groups.setdefault(replace(leftover, output="") if leftover.kind == "company" else leftover, []).append(leftover)
    return list(groups.values())
