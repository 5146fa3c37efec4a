"""Erasing one record's past from everything that bcdesk keeps. It needs only the database."""

import uuid
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.erasing import RecordRows, StoredRow
from bcdesk.destinations.facts import stored_facts
from bcdesk.destinations.free_space import clear_free_space
from bcdesk.destinations.metadata.records import TableRecord
from bcdesk.diagnostics.trace import parse_key
from bcdesk.health.scrubbing import scrub, stored_verdicts
from bcdesk.health.tables import output_of_entry
from bcdesk.journal.wording import counted
from bcdesk.model.control import RunControl
from bcdesk.model.destination import ALL_COMPANIES, CompanyRecord
from bcdesk.model.errors import BcdeskError, Cancelled, InputError, Problem
from bcdesk.model.events import TableCompany
from bcdesk.model.facts import TableFacts
from bcdesk.model.layout import Row
from bcdesk.model.names import same_name
from bcdesk.model.tables import Field, FieldType, Table
from bcdesk.model.values import display_text
from bcdesk.model.verdict import Difference, Verdict
from bcdesk.planning.companies import recorded_company
from bcdesk.planning.connect import open_destination
from bcdesk.planning.owners import is_owner, ownership_error, write_permission_check
from bcdesk.planning.tables import pick_tables
from bcdesk.planning.unlisted_companies import companies_with_current_schemas
from bcdesk.project import Project

_NOUNS = {
    "versions": ("earlier version", "{}"),
    "deleted rows": ("row", "{} kept as deleted"),
    "leftover values": ("row", "columns that are no longer copied, in {}"),
    "unfinished load": ("row", "an unfinished load of {}, which will start again"),
    "results": ("result", "the quoted values, in {}"),
}
_CURRENT_ROW = (
    "The current row, which the copy keeps while Business Central has it. Change or delete the record there, sync, and "
    "erase again."
)
_ELSEWHERE = (
    "Other tables that repeat its values, such as ledger entries, posted documents and the Change Log.",
    "Exported files, saved reports, alerts that were sent, and backups.",
)
_SERVER_FILES = "The database server's transaction log, statistics and free space, until the server overwrites them."


@dataclass(frozen=True)
class ErasedItem:
    kind: str
    """The kind is `file`, or one of the keys of `_NOUNS`."""
    place: str
    rows: int = 0

    @property
    def what(self) -> str:
        if self.kind == "file":
            return "the quoted values"
        noun, phrase = _NOUNS[self.kind]
        return phrase.format(counted(self.rows, noun))


@dataclass
class Erasure:
    """It holds none of the record's values, so it can be kept as proof."""

    dry_run: bool
    company: str
    system_id: str = ""
    erased: list[ErasedItem] = field(default_factory=list)
    other_records: list[str] = field(default_factory=list)
    """The ids of other records that have had the key. They are left alone."""
    out_of_reach: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def sentence(self) -> str:
        company = f" in {self.company}" if self.company else ""
        end = company.removesuffix(".") + "."
        if self.problems and not self.dry_run:
            return f"The record's past{company} is not yet fully erased."
        if self.erased:
            return f"{'This would erase' if self.dry_run else 'Erased'} the record's past{end}"
        if self.system_id:
            return f"Nothing is kept of the record's past{end}"
        return f"Nothing is kept under this key{end}"


def erase(
    project: Project,
    table: str,
    key: Sequence[str],
    company: str = "",
    system_id: str = "",
    dry_run: bool = True,
    control: RunControl | None = None,
) -> Erasure:
    """Erases the record that has the key, or that alone has had it. `system_id` picks among several."""
    with open_destination(project, control, create=False) as destination, ExitStack() as locks:
        outputs, chosen, foreign = _choose_copies(project, destination, table, company)
        for output in () if dry_run else outputs:
            locks.enter_context(destination.lock(output))
        session, result = destination.session, Erasure(dry_run, chosen.stored_name)
        records = {output: destination.table_record(destination.location(output, chosen)) for output in outputs}
        copies = [RecordRows(destination, output, chosen, record) for output, record in records.items()]
        keys = {output: parse_key(_table_of(output, record), key) for output, record in records.items() if record}
        holders: dict[str, bool] = {}
        for copy in copies:
            for found, is_current in session.read(partial(copy.ids_with_key, keys.get(copy.output, ()))).items():
                holders[found] = holders.get(found, False) or is_current
        result.system_id = wanted = _choose_record(holders, system_id)
        result.other_records = sorted(holders.keys() - {wanted})
        rows = session.read(lambda: [row for copy in copies for row in copy.rows_of(wanted)]) if wanted else []
        # The files come first, since only the rows can tell a second try what to look for in them.
        _scrub_quotations(project, destination, outputs, [*keys.values()] or [tuple(key)], rows, result)
        if result.problems and not dry_run:
            return result

        def work() -> list[ErasedItem]:
            return [ErasedItem(*item) for copy in copies for item in copy.erase(wanted or None, dry_run)]

        result.erased[:0] = session.read(work) if dry_run else session.write(work)
        result.out_of_reach = [
            *([_CURRENT_ROW] if any(row.is_current for row in rows) else []),
            *(f"{facts.output}, which belongs to the project {facts.owner}. Erase it there." for facts in foreign),
            *_ELSEWHERE,
            *([] if destination.is_file else [_SERVER_FILES]),
        ]
    if not dry_run:
        _clear_free_space(project, control, result)
    return result


def _clear_free_space(project: Project, control: RunControl | None, result: Erasure) -> None:
    try:
        with open_destination(project, control, create=False) as destination:
            clear_free_space(destination.session)
    except Cancelled:
        raise
    except BcdeskError as error:
        result.problems.append(error.problem)


def _choose_copies(
    project: Project, destination: SqlDestination, table: str, company: str
) -> tuple[list[str], CompanyRecord, list[TableFacts]]:
    """Every output that holds BC's table, also one that has left the project, and then those of other projects."""
    settings, stored = project.settings, stored_facts(destination) if destination.is_set_up() else []
    entries = [(entry, output_of_entry(settings, entry, stored)) for entry in settings.tables]
    numbers = {facts.evidence.table for facts in stored if _is_called(facts, table)} - {None}
    if not numbers:
        named = pick_tables(entries, [table], lambda pair: [pair[1], str(pair[0].ref)])
        numbers = {entry.number for entry, _ in named}
    listed = {output.casefold(): entry for entry, output in entries if entry.number in numbers}
    of_table = [facts for facts in stored if facts.evidence.table in numbers or facts.output.casefold() in listed]
    if not of_table:
        what = f'Nothing has been copied of the table "{table}", so there is nothing to erase.'
        raise InputError("erase.not_copied", what, "Check the table and the project.")
    chosen = _choose_company(project, destination, of_table, company)
    own, foreign = [], []
    for facts in (facts for facts in of_table if facts.key[1] == chosen.id):
        owner, entry = facts.owner, listed.get(facts.output.casefold())
        if (
            not owner
            or is_owner(project, owner)
            or (entry and write_permission_check(project, entry)(owner, chosen.id))
        ):
            own.append(facts.output)
        else:
            foreign.append(facts)
    if not own and foreign and foreign[0].owner:
        raise ownership_error(foreign[0].owner, foreign[0].output)
    return sorted(set(own)), chosen, foreign


def _is_called(facts: TableFacts, name: str) -> bool:
    return name.strip().casefold() in (facts.output.casefold(), str(facts.evidence.table))


def _choose_company(
    project: Project, destination: SqlDestination, of_table: Sequence[TableFacts], name: str
) -> CompanyRecord:
    """Nothing is guessed, since the same number is another customer in another company."""
    ids = {facts.key[1] for facts in of_table}
    if ids == {ALL_COMPANIES.id}:
        return ALL_COMPANIES
    records = [record for record in companies_with_current_schemas(project, destination) if record.id in ids]
    if not name and len(records) == 1:
        return records[0]
    meant = next((record for record in records if same_name(record.stored_name, name)), None)
    if name and (meant := meant or recorded_company(name, records)):
        return meant
    what = f'The table is not copied for "{name}".' if name else "The table is copied for several companies."
    raise InputError("erase.company", what, f"Give --company with one of: {', '.join(r.stored_name for r in records)}.")


def _table_of(output: str, record: TableRecord) -> Table:
    stored = {each.no: each for each in record.fields}
    fields = (Field(no, stored[no].field_name, stored[no].type, members=stored[no].members) for no in record.key)
    return Table(record.table, output, record.key, tuple(fields))


def _choose_record(holders: dict[str, bool], system_id: str) -> str:
    """Taking the last of several would make a second run erase the one before it."""
    if system_id:
        try:
            return str(uuid.UUID(system_id.strip()))
        except ValueError:
            raise InputError("erase.id", "That is not a SystemId.", "Take it from `bcdesk trace`.") from None
    candidates = [each for each, is_current in holders.items() if is_current] or list(holders)
    if len(candidates) > 1:
        what = f"{counted(len(candidates), 'record')} have had this key: {', '.join(sorted(candidates))}."
        raise InputError("erase.several", what, "`bcdesk trace` shows them. Name one with --id.")
    return candidates[0] if candidates else ""


def _scrub_quotations(
    project: Project,
    destination: SqlDestination,
    outputs: Sequence[str],
    given_keys: Sequence[Row],
    rows: Sequence[StoredRow],
    result: Erasure,
) -> None:
    keys = {_key_texts(key) for key in (*given_keys, *(row.key for row in rows))}
    names = {output.casefold() for output in outputs}

    def is_about_record(place: TableCompany, difference: Difference) -> bool:
        return place.output.casefold() in names and place.company == result.company and difference.key in keys

    def without_record(place: TableCompany, verdict: Verdict) -> Verdict:
        return replace(verdict, differences=[each for each in verdict.differences if not is_about_record(place, each)])

    values = [value for row in rows for value in row.values]
    for place, verdict in stored_verdicts(project):
        cells = (cell for each in verdict.differences if is_about_record(place, each) for cell in each.cells)
        # The journals of the first release do not say which type a field has.
        values += [(cell.type or FieldType.TEXT, text) for cell in cells for text in (cell.bc, cell.sql)]
    scrubbed = scrub(project, destination, _telling_texts(values), without_record, result.dry_run)
    if scrubbed.results:
        result.erased.append(ErasedItem("results", str(destination.metadata.results.schema), scrubbed.results))
    result.erased += [ErasedItem("file", path.relative_to(project.folder).as_posix()) for path in scrubbed.files]
    result.problems += scrubbed.problems


def _key_texts(key: Row) -> tuple[str, ...]:
    return tuple(display_text(part) or "" for part in key)


def _telling_texts(values: Iterable[tuple[str, object]]) -> set[str]:
    """A code counts only in quotes, because many records share one, and a report must still name a posting group."""
    texts = [(kind, value) for kind, value in values if isinstance(value, str) and value]
    codes = {f"{mark}{value}{mark}" for kind, value in texts if kind == FieldType.CODE for mark in "\"'"}
    return codes | {value for kind, value in texts if kind == FieldType.TEXT}
