"""Finds the records that bear a number, in all copied tables and companies, both in BC and in SQL."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from bcdesk.bc import failures
from bcdesk.diagnostics.trace import STATUS_LABELS, WRONG_STATUSES, BothSides, as_code, parse_key
from bcdesk.journal.wording import counted
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.model.events import TableCompany
from bcdesk.model.layout import Row
from bcdesk.model.particulars import Particulars, key_names, key_order, number_fields, particulars_of
from bcdesk.model.tables import Field
from bcdesk.model.values import display_text, utf16_length
from bcdesk.planning.companies import any_company, chosen_companies
from bcdesk.planning.connect import open_destination, open_source, require_same_environment
from bcdesk.planning.recorded_companies import match_project_companies
from bcdesk.planning.tables import BrokenTable, plan_tables
from bcdesk.project import Project

MOST_MATCHES = 100
"""The limit for each table and company."""
_LONGEST_TEXT = 500
_INDEXED = {17: (3, 6), 21: (3, 6), 25: (3, 6), 32: (2, 6), 271: (3, 6), 379: (6, 9), 380: (6, 9), 5802: (2, 6)}
"""The number fields that lead a key in BC's standard ledgers."""


@dataclass(frozen=True)
class Match:
    output: str
    company: str
    key: tuple[str, ...]
    key_names: tuple[str, ...]
    status: str
    """The status is as for a `Trace`."""
    particulars: Particulars

    @property
    def is_wrong(self) -> bool:
        return self.status in WRONG_STATUSES

    @property
    def label(self) -> str:
        return STATUS_LABELS[self.status]


@dataclass
class Found:
    text: str
    limit: int = MOST_MATCHES
    matches: list[Match] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Where there are more matches than the limit, and what was not searched."""
    failed: int = 0
    """How many of the searches failed. Each has a note."""

    @property
    def wrong(self) -> int:
        return sum(match.is_wrong for match in self.matches)

    @property
    def sentence(self) -> str:
        if not self.matches:
            return f'No record with "{self.text}" was found.'
        tables = counted(len({match.output for match in self.matches}), "table")
        found = f"{counted(len(self.matches), 'record')} in {tables}"
        if self.wrong:
            return f"{found}, of which {self.wrong:,} {'differs' if self.wrong == 1 else 'differ'}."
        if pending := sum(match.status == "pending" for match in self.matches):
            return f"{found}, of which {pending:,} changed since the last sync."
        is_equal = all(match.status == "equal" for match in self.matches)
        return f"{found}, the same in BC and in SQL." if is_equal else f"{found}."


@dataclass
class _Search:
    sides: BothSides
    fields: list[Field]
    """The number fields that are long enough to hold the text."""
    keys: list[Row]
    skipped: list[Field]
    """The fields that only SQL is searched in, because BC would have to read a whole large table for them."""

    @property
    def place(self) -> TableCompany:
        return self.sides.table_company


def find(
    project: Project, text: str, tables: Sequence[str] = (), company: str = "", control: RunControl | None = None
) -> Found:
    """The text is matched whole and as it is. With just one table, it is also tried as that table's key."""
    found, control = Found(text.strip()), control or RunControl()
    # The one record of a set-up table has an empty key.
    if not (found.text or len(tables) == 1) or len(found.text) > _LONGEST_TEXT or not found.text.isprintable():
        step = f"Give the number of a document, customer, vendor, item or account, in up to {_LONGEST_TEXT} characters."
        raise InputError("find.text", "That is not a number to find.", step)
    with open_source(project, control) as source, open_destination(project, control, create=False) as destination:
        if destination.is_set_up():
            require_same_environment(source, destination, confirmed=False)
        companies = match_project_companies(project, source.companies(), destination)
        chosen = chosen_companies(companies, [company] if company else [])
        first, searches = any_company(chosen), []
        for plan in plan_tables(project, source, first, datetime.now(UTC), tables):
            if isinstance(plan, BrokenTable):
                if len(tables) == 1:
                    raise plan.error
                _note_failure(found, plan.output, plan.error)
                continue
            layout, _ = plan.layout(destination, plan.companies_among(companies, first))
            fields, keys = number_fields(layout) if found.text else [], []
            if len(tables) == 1:
                with suppress(*([InputError] if fields else [])):
                    keys = [parse_key(plan.table, [found.text])]
            fields = [each for each in fields if each.mask != "blank"]
            fields = [each for each in fields if each.mask or not 0 < each.length < utf16_length(found.text)]
            for matched in plan.companies_among(chosen, first) if fields or keys else ():
                try:
                    sides = BothSides(source, destination, plan, layout, matched)
                    searches.append(_Search(sides, fields, keys, _too_costly(sides, fields, control)))
                except BcdeskError as error:
                    _note_failure(found, TableCompany(plan.output, matched.record.stored_name), error)
        _run_searches(found, searches, project.settings.source.max_requests)
    return found


def _too_costly(sides: BothSides, fields: Sequence[Field], control: RunControl) -> list[Field]:
    table = sides.plan.table
    if table.endpoint or not sides.bookmark or sides.bookmark.rows <= control.limits.scan_rows:
        return []
    # A line's document number follows its document's type, which has only a few values.
    return [each for each in fields if each.no not in (*table.key, *_INDEXED.get(table.id, ()))]


def _run_searches(found: Found, searches: Sequence[_Search], requests: int) -> None:
    """BC answers several searches at a time, while the one connection to the database takes them in turn."""
    number, pool = as_code(found.text), ThreadPoolExecutor(requests)
    try:
        answers = [pool.submit(partial(_search_bc, search, number)) for search in searches]
        for search, answer in zip(searches, answers, strict=True):
            try:
                in_bc, is_complete = answer.result()
                found.matches += _matches(found, search, number, in_bc)
            except BcdeskError as error:
                _note_failure(found, search.place, error)
                continue
            if not is_complete:
                found.notes.append(f"{search.place}: BC took too long to search, so a row missing in SQL may not show.")
            if names := ", ".join(each.name for each in search.skipped):
                found.notes.append(f"{search.place} is large, so only SQL was searched by {names}.")
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _search_bc(search: _Search, number: str) -> tuple[list[Row], bool]:
    """Returns the rows, and whether BC answered in time. A search that timed out is not made again."""
    reader = search.sides.reader()
    rows = reader.lookup_keys(search.keys) if search.keys else []
    with failures.suppress_codes(failures.TIMEOUT):
        for each in search.fields:
            if each not in search.skipped and (not each.mask or _fits_in_bc(search, each, number)):
                rows += reader.rows_with(each, number, MOST_MATCHES + 1)
        return rows, True
    return rows, False


def _fits_in_bc(search: _Search, hashed: Field, number: str) -> bool:
    return not 0 < search.sides.plan.table.by_number[hashed.no].length < utf16_length(number)


def _matches(found: Found, search: _Search, number: str, bc_rows: Sequence[Row]) -> Iterator[Match]:
    """Each row that only one side found is looked up by key on the other, where it may have another number."""
    sides, layout = search.sides, search.sides.layout
    wanted = {number: [each for each in search.fields if not each.mask]}
    if masks := sides.plan.masks:
        # A hashed field is found by its value in BC, and also by its hash.
        for hashed in (each for each in search.fields if each.mask):
            wanted.setdefault(masks.hash_stored(number), []).append(hashed)
    sql_rows: list[Row] = []
    for text, fields in wanted.items():
        sql_rows += sides.live.rows_with(fields, text, MOST_MATCHES + 1) if sides.live and fields and text else []
    sql_rows += filter(None, map(sides.sql_row, search.keys))
    in_bc, in_sql = ({layout.key_of(row): row for row in rows} for rows in (bc_rows, sql_rows))
    keys = sorted(in_bc.keys() | in_sql.keys(), key=lambda key: key_order(_texts(key)))
    if len(keys) > MOST_MATCHES:
        found.notes.append(f"{search.place} has more than {MOST_MATCHES} matches, and only that many are shown.")
        asked = [key for key in keys[:-MOST_MATCHES] if key in search.keys]
        keys = asked + keys[len(asked) - MOST_MATCHES :]
    in_bc |= {layout.key_of(row): row for row in sides.reader().lookup_keys([key for key in keys if key not in in_bc])}
    in_view = sides.keys_in_view([key for key in keys if key in in_bc])
    for key in keys:
        record = sides.compare(key, in_bc.get(key), in_sql.get(key) or sides.sql_row(key), key in in_view)
        particulars = particulars_of(layout, in_bc.get(key) or in_sql[key])
        yield Match(
            search.place.output, search.place.company, _texts(key), key_names(layout, key), record.status, particulars
        )


def _texts(key: Row) -> tuple[str, ...]:
    return tuple(display_text(part) or "" for part in key)


def _note_failure(found: Found, place: object, error: BcdeskError) -> None:
    if isinstance(error, Cancelled):
        raise error
    found.failed += 1
    found.notes.append(f"{place} was not searched. {error.problem.what}")
