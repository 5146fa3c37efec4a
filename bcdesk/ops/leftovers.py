"""Listing a project's leftovers, and keeping or removing them. It needs only the database."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import msgspec

from bcdesk.destinations.books import table_key
from bcdesk.destinations.company_rows import CompanyRows
from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.leftover_records import LeftoverRecord
from bcdesk.destinations.owners import read_owner
from bcdesk.destinations.unmapped import flagged_state
from bcdesk.model.control import Control
from bcdesk.model.destination import ALL_COMPANIES, Owner
from bcdesk.model.errors import InputError
from bcdesk.model.hints import did_you_mean
from bcdesk.project import FILE_NAME, Project, TableSettings
from bcdesk.runs.companies import recorded_company
from bcdesk.runs.connect import open_destination
from bcdesk.runs.owning import held_by, may_write_for

Choice = Literal["keep", "remove"]


@dataclass(frozen=True)
class Leftover:
    output: str
    kind: Literal["column", "flagged_rows"]
    column: str
    """Empty for flagged rows."""
    state: Literal["undecided", "kept", "removed"]
    companies: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"Column {self.column}" if self.kind == "column" else "Rows flagged as deleted"


@dataclass(frozen=True)
class _Part:
    """One company's rows in one of the project's tables."""

    output: str
    rows: CompanyRows
    record: LeftoverRecord
    other_owner: Owner | None
    """Set if this project may not write the rows."""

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
        return found


def list_leftovers(project: Project, tables: Sequence[str] = (), control: Control | None = None) -> list[Leftover]:
    """In the rows that this project may write. `tables` picks some by number or output name."""
    with open_destination(project, control, create=False) as destination:
        return _merged(
            leftover
            for output, entry in _entries(project, destination, tables)
            for part in _parts(project, destination, output, entry)
            if not part.other_owner
            for leftover in part.leftovers
        )


def decide(
    project: Project,
    choice: Choice,
    tables: Sequence[str] = (),
    columns: Collection[str] = (),
    flagged_rows: bool = False,
    control: Control | None = None,
) -> list[Leftover]:
    """Keeps or removes what is undecided, and returns it. What was kept earlier is removed only if it is named."""
    names = {name.casefold() for name in columns}

    def is_chosen(leftover: Leftover) -> bool:
        if not (names or flagged_rows):
            return leftover.state == "undecided"
        return leftover.column.casefold() in names if leftover.kind == "column" else flagged_rows

    def chosen_parts(output: str, entry: TableSettings) -> list[_Part]:
        return [part for part in _parts(project, destination, output, entry) if any(map(is_chosen, part.leftovers))]

    done: list[Leftover] = []
    with open_destination(project, control, create=False) as destination:
        entries = _entries(project, destination, tables)
        parts = [part for output, entry in entries for part in chosen_parts(output, entry)]
        _require_columns(columns, parts)
        _require_owner(parts)
        for output, entry in entries:
            if any(part.output == output and not part.other_owner for part in parts):
                with destination.lock(output):
                    # Read again, since a run may have written the table until now.
                    for part in chosen_parts(output, entry):
                        if not part.other_owner:
                            done += _apply(part, choice, list(filter(is_chosen, part.leftovers)))
    return _merged(done)


def _apply(part: _Part, choice: Choice, chosen: list[Leftover]) -> list[Leftover]:
    record, names = part.record, {each.column for each in chosen if each.kind == "column"}
    columns = [column for column in record.columns if column.name in names]
    has_rows = any(each.kind == "flagged_rows" for each in chosen)
    if choice == "keep":
        record = record.with_state(columns, "kept")
        part.rows.store(msgspec.structs.replace(record, flagged_rows="kept") if has_rows else record)
        return [replace(each, state="kept") for each in chosen]
    if has_rows:
        record = part.rows.remove_flagged_rows(record)
    if columns:
        part.rows.empty(record, columns)
    return [replace(each, state="removed") for each in chosen]


def _require_columns(columns: Collection[str], parts: Sequence[_Part]) -> None:
    present = {each.column.casefold() for part in parts for each in part.leftovers if each.kind == "column"}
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
                raise held_by(part.other_owner, part.output)


def _entries(project: Project, destination: SqlDestination, only: Sequence[str]) -> list[tuple[str, TableSettings]]:
    """Each table that has been copied, with its output. One that names none has the name that a run gave it."""
    is_set_up = destination.is_set_up()
    named = {entry.output.casefold() for entry in project.settings.tables}
    entries = []
    for entry in project.settings.tables:
        output = entry.output
        if is_set_up and not output:
            output = next((each for each in _outputs_of(destination, entry) if each.casefold() not in named), "")
        entries.append((output, entry))

    def is_called(name: str, output: str, entry: TableSettings) -> bool:
        return name.strip().casefold() in (output.casefold(), str(entry.ref).casefold())

    for name in only:
        if not any(is_called(name, *each) for each in entries):
            hint = did_you_mean(name, [output for output, _ in entries])
            raise InputError(
                "table.unknown",
                f'The project has no table "{name}".',
                f"{hint}Use a number or an output name from {FILE_NAME}.",
            )
    chosen = [each for each in entries if not only or any(is_called(name, *each) for name in only)]
    return [(output, entry) for output, entry in chosen if output and is_set_up]


def _outputs_of(destination: SqlDestination, entry: TableSettings) -> list[str]:
    """The names under which the entry's BC table was copied, the one that a run wrote last coming first."""
    session, books = destination.session, destination.books
    tables, results = session.read(
        lambda: (books.tables.rows(session, table_no=entry.number), books.results.rows(session))
    )
    keys = {row["table_key"] for row in tables}
    results.sort(key=lambda row: row["last_run_at"] or "", reverse=True)
    return [row["table_name"] for row in results if row["table_key"] in keys]


def _parts(project: Project, destination: SqlDestination, output: str, entry: TableSettings) -> list[_Part]:
    session, books, may_write = destination.session, destination.books, may_write_for(project, entry)
    results = session.read(lambda: books.results.rows(session, output_key=output.casefold()))
    written = {(row["table_key"], row["company_id"]) for row in results}
    records = destination.companies()
    names = entry.companies or project.settings.source.companies
    listed = [ALL_COMPANIES, *(recorded_company(name, records) for name in names)]

    def read(rows: CompanyRows) -> _Part | None:
        owner = read_owner(session, books, table_key(rows.where), rows.company.id)
        if owner is None and names and rows.company not in listed:
            return None  # They may be the rows of another project, which has not run since its upgrade.
        record = rows.leftovers()
        # The rows are looked at, since keep_deleted may have been turned on or off after the last run.
        record = msgspec.structs.replace(record, flagged_rows=flagged_state(rows, record, entry.keep_deleted))
        return _Part(output, rows, record, owner if owner and not may_write(owner, rows.company.id) else None)

    parts = [
        session.read(partial(read, CompanyRows(session, books, destination.place(output, company), company)))
        for company in (ALL_COMPANIES, *records)
        if destination.key_of(output, company) in written
    ]
    return [part for part in parts if part]


def _merged(leftovers: Iterable[Leftover]) -> list[Leftover]:
    """One for all the companies in which it has the same state."""
    companies: dict[Leftover, list[str]] = {}
    for leftover in leftovers:
        companies.setdefault(replace(leftover, companies=()), []).extend(leftover.companies)
    return [replace(leftover, companies=tuple(sorted(names))) for leftover, names in companies.items()]
