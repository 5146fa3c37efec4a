"""One record in Business Central beside its row in SQL, with what the Change Log knows of it."""

import csv
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cached_property, partial
from itertools import repeat
from operator import ne
from typing import TYPE_CHECKING, Any, NamedTuple

from bcdesk.bc.connector.change_log import LogEntry, record_history
from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.servers import server_of
from bcdesk.diagnostics.timeline import Timeline, read_timelines
from bcdesk.diagnostics.web_client import record_query, web_link
from bcdesk.diagnostics.writing_run import WritingRun, find_writing_run
from bcdesk.journal.wording import counted
from bcdesk.model import values
from bcdesk.model.dimensions import SET_ENTRIES
from bcdesk.model.errors import BcdeskError, InputError, result_or_error, unwrap
from bcdesk.model.events import TableCompany
from bcdesk.model.filling import UnfilledValues
from bcdesk.model.layout import Column, Layout, Row
from bcdesk.model.particulars import key_names
from bcdesk.model.source import EndpointReader, TableReader
from bcdesk.model.tables import ROW_VERSION, Field, FieldType, Table
from bcdesk.model.verdict import Cell, cells_of
from bcdesk.planning.companies import ProjectCompany, any_company, chosen_companies
from bcdesk.planning.connect import open_destination, open_source, require_same_environment
from bcdesk.planning.recorded_companies import match_project_companies
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.project import Project
from bcdesk.replication.dimensions import PendingDimensions
from bcdesk.replication.row_version.comparison import classify_difference, earlier_view

if TYPE_CHECKING:
    from bcdesk.destinations.database import SqlDestination

_STATUS_WORDS = {
    "equal": "the same in BC and in SQL",
    "filling": "the same in BC and in SQL, apart from columns that are still being filled",
    "pending": "pending: it changed in BC since the last sync",
    "undated": "not the same in SQL, because of a FlowField, which may have changed since the last sync",
    "flagged": "gone from BC or from the table's filter, and kept in SQL as deleted",
    "unloaded": "not compared, because the table waits for a load or for a new column",
    "different": "different in SQL",
    "missing": "missing from SQL",
    "only_in_sql": "in SQL, but gone from BC or from the table's filter",
    "filtered_out": "in BC, and outside the table's filter",
    "unknown": "in neither BC nor SQL",
}
STATUS_LABELS = {
    "equal": "Equal",
    "filling": "Equal so far",
    "pending": "Pending",
    "undated": "Not proved",
    "flagged": "Kept as deleted",
    "unloaded": "Not loaded",
    "different": "Differs",
    "missing": "Missing in SQL",
    "only_in_sql": "Only in SQL",
    "filtered_out": "Outside the filter",
    "unknown": "Not found",
}
NO_HISTORY = "This table keeps no history."
WRONG_STATUSES = ("different", "missing", "only_in_sql")


@dataclass(frozen=True)
class TracedField(Cell):
    differs: bool = False


@dataclass(frozen=True)
class ReplacedRow:
    """A deleted record that had the same key, and is kept beside the table."""

    deleted_at: str
    values: dict[str, str | None]


@dataclass(frozen=True)
class Trace:
    output: str
    company: str
    key: tuple[str, ...]
    status: str
    """The status is one of the keys of `_STATUS_WORDS`."""
    as_of: str | None
    fields: list[TracedField]
    change_log: list[LogEntry]
    change_log_problem: str = ""
    replaced: tuple[ReplacedRow, ...] = ()
    """The newest comes first."""
    filling: tuple[str, ...] = ()
    """The columns that are still being filled. They may lack this row's value without being wrong."""
    key_names: tuple[str, ...] = ()
    in_bc: bool = False
    in_sql: bool = False
    written_by: WritingRun | None = None
    link_query: str = ""
    """The part of `link` that does not depend on where the web client runs."""
    link: str = ""
    """Opens the record in the web client. It is empty if BC lacks the record, or the client's address is not known."""
    system_id: str = ""
    """The id of the record that has the key in SQL, or had it last. It is empty if SQL knows of none."""
    history: tuple[Timeline, ...] = ()
    """The record's own timeline, and then those of the records that had its key before."""
    history_note: str = ""
    """What the history cannot show."""

    @property
    def is_wrong(self) -> bool:
        return self.status in WRONG_STATUSES

    @property
    def finding(self) -> str:
        company = f" in {self.company}" if self.company else ""
        return f"{self.output} {', '.join(self.key_names or self.key)}{company} is {_STATUS_WORDS[self.status]}."

    @property
    def sentence(self) -> str:
        synced = f" (synced {self.as_of[:19]} UTC)" if self.as_of else ""
        return f"{self.finding.removesuffix('.')}{synced}.{self.remarks}"

    @property
    def remarks(self) -> str:
        """Further sentences, each after a space."""
        sentence = ""
        if self.filling:
            sentence += f" Still being filled: {', '.join(self.filling)}."
        if self.history and not (self.in_bc or self.in_sql):
            sentence += " The table's history still has it."
        if self.replaced:
            sentence += (
                f" The table of its deleted rows has {counted(len(self.replaced), 'earlier record')} with this key, "
                f"last deleted {self.replaced[0].deleted_at[:19]} UTC."
            )
        return sentence


class ComparedRecord(NamedTuple):
    status: str
    bc_row: Row | None
    """BC's row as the database would store it."""
    sql_row: Row | None


class BothSides:
    """One company's rows of one table, in BC and in SQL."""

    def __init__(
        self,
        source: BusinessCentral,
        destination: "SqlDestination",
        plan: TablePlan,
        layout: Layout,
        company: ProjectCompany,
    ) -> None:
        plan.require_same_key(destination)
        self._source, self.plan, self.layout = source, plan, layout
        self.company = unwrap(company.company)
        self.table_company = TableCompany(plan.output, company.record.stored_name)
        live = destination.replica(layout, company.record).live if destination.is_set_up() else None
        self.live = live if live and live.is_usable else None
        self.bookmark = self.live.bookmark() if self.live else None
        self.unfilled = UnfilledValues(layout, self.bookmark)

    def reader(self, view: str = "") -> TableReader | EndpointReader:
        if self.plan.table.endpoint:
            return self._source.endpoint_reader(self.company, self.layout, view)
        return self._source.table_reader(self.company, self.layout, view)

    def sql_row(self, key: Row) -> Row | None:
        return self.live.find(key) if self.live else None

    def keys_in_view(self, keys: Sequence[Row]) -> set[Row]:
        """Of keys that BC has, those within the table's filter."""
        if not (keys and self.plan.view.text):
            return set(keys)
        return set(map(self.layout.key_of, self.reader(self.plan.view.text).lookup_keys(keys)))

    def compare(self, key: Row, bc_row: Row | None, sql_row: Row | None, in_view: bool) -> ComparedRecord:
        if not self.live:
            return ComparedRecord("unloaded", bc_row, None)
        bc_row = self.live.as_stored([bc_row])[0] if bc_row else None
        in_bc, in_sql = (row and self.unfilled.hide(row) for row in (bc_row, sql_row))
        status = _status(in_bc, in_sql, in_view)
        if status == "equal" and bc_row != sql_row:
            status = "filling"
        if status in ("missing", "different") and in_bc:
            age = self._age_of_difference(key, in_bc, in_sql)
            status = status if age == "wrong" else age
        elif status == "only_in_sql" and sql_row and self._has_left_since_sync(bc_row, sql_row):
            status = "pending"
        elif sql_row is None and (sql_row := self.live.find(key, flagged=True)):
            status = "flagged"
        return ComparedRecord(status, bc_row, sql_row)

    def _age_of_difference(self, key: Row, in_bc: Row, in_sql: Row | None) -> str:
        plan, layout, bookmark = self.plan, self.layout, self.bookmark
        if plan.table.endpoint:
            # A row that differs under the same ETag was edited in SQL, so it is never merely pending.
            has_other_etag = not in_sql or layout.version_of(in_sql) != layout.version_of(in_bc)
            if bookmark and plan.tracking.modified_at and has_other_etag:
                endpoint = self._source.endpoint_reader(self.company, layout)
                if endpoint.changed_since(plan.tracking.modified_at, bookmark.last_sync).lookup_keys([key]):
                    return "pending"
            return "wrong"
        earlier = earlier_view(plan.view, bookmark)
        was_in_view = not earlier or bool(self.reader(earlier).lookup_keys([key]))
        if in_sql:
            dimensions = PendingDimensions(layout, bookmark, self._source.table_reader(self.company, SET_ENTRIES))
            in_sql = dimensions.applied({"": in_bc}, {"": in_sql})[""]
        return classify_difference(layout, plan.view, bookmark, in_bc, in_sql, was_in_view)

    def _has_left_since_sync(self, bc_row: Row | None, sql_row: Row) -> bool:
        if self.plan.table.endpoint or not self.bookmark:
            return False
        if bc_row:
            return self.layout.version_of(bc_row) >= self.bookmark.version
        return self.layout.id_of(sql_row) in self._logged_deletions

    @cached_property
    def _logged_deletions(self) -> set[str]:
        reader, bookmark = self._source.table_reader(self.company, self.layout), self.bookmark
        return set(reader.logged_deletions(bookmark.version, bookmark.as_of) if bookmark else ())

    def modified_at(self, sql_row: Row) -> datetime | None:
        """When BC wrote the version that SQL holds. If the copy lacks that field, BC knows while it has the version."""
        layout, table = self.layout, self.plan.table
        stamp = self.plan.tracking.modified_at if table.endpoint else "SystemModifiedAt"
        field = next((field for field in table.fields if field.name == stamp), None)
        if field and field.no in layout.positions:
            text = sql_row[layout.positions[field.no]]
        elif field and not table.endpoint:
            columns = (*layout.with_fields(ROW_VERSION).columns, Column(field.name, field))
            reader = self._source.table_reader(self.company, Layout(layout.output, table, columns))
            stamps = {row[0]: row[1] for row in reader.lookup_keys([layout.key_of(sql_row)])}
            if layout.version_of(sql_row) not in stamps:
                return None
            text = stamps[layout.version_of(sql_row)]
        else:
            return None
        try:
            # The field is blank in a record that has not changed since BC introduced it.
            return values.time_of(str(text or values.BLANK_KEY_MOMENT))
        except ValueError:
            return None  # A transform or a person has put something else there.


def trace(project: Project, table: str, key: Sequence[str], company: str | None = None) -> Trace:
    with open_source(project) as source, open_destination(project, create=False) as destination:
        if destination.is_set_up():
            require_same_environment(source, destination, confirmed=False)
        companies = match_project_companies(project, source.companies(), destination)
        first = any_company(chosen_companies(companies, [company] if company else []))
        plan = plan_tables(project, source, first, datetime.now(UTC), [table])[0]
        if isinstance(plan, BrokenTable):
            raise plan.error
        own = plan.companies_among(companies, first)
        matched = chosen_companies(own, [company] if company and plan.table.per_company else [])[0]
        layout, _ = plan.layout(destination, own)
        wanted, sides = parse_key(plan.table, key), BothSides(source, destination, plan, layout, matched)
        bc_row = next(iter(sides.reader().lookup_keys([wanted])), None)
        wanted = layout.key_of(bc_row) if bc_row else wanted
        in_view = bool(bc_row and sides.keys_in_view([wanted]))
        status, bc_row, sql_row = sides.compare(wanted, bc_row, sides.sql_row(wanted), in_view)
        moved_rows = sides.live.find_moved_rows(wanted) if sides.live else []
        if status == "unknown" and moved_rows:
            status, sql_row = "flagged", moved_rows[0][1]
        entries, problem = list[LogEntry](), "Only the connector reads it."
        if not plan.table.endpoint:
            ids = {layout.id_of(row) for row in (bc_row, sql_row) if row}
            masked = plan.masks.by_number if plan.masks else {}
            history = result_or_error(partial(record_history, source, sides.company, plan.table, wanted, ids, masked))
            entries, problem = ([], str(history)) if isinstance(history, BcdeskError) else (history, "")
        timelines, present = None, sql_row or bc_row
        if destination.is_set_up():
            stored, current_id = destination.table(layout, matched.record), layout.id_of(present) if present else None
            timelines = read_timelines(stored, matched.record.stored_name, wanted, current_id)
        modified, written_by = sides.modified_at(sql_row) if sql_row else None, None
        if modified:
            database = server_of(project.settings.destination.connect, project.folder).label
            written_by = find_writing_run(Project.logs_of(project.folder), sides.table_company, modified, database)
    query = record_query(plan.table, sides.company.name, wanted) if bc_row else ""
    return Trace(
        plan.output,
        sides.table_company.company,
        tuple(values.display_text(part) or "" for part in wanted),
        status,
        sides.bookmark.as_of if sides.bookmark else None,
        _traced_fields(layout, sides.unfilled, bc_row, sql_row),
        entries,
        problem,
        tuple(
            ReplacedRow(deleted_at, dict(zip(layout.names, map(values.display_text, row), strict=True)))
            for deleted_at, row in moved_rows
        ),
        tuple(column.name for column in sides.unfilled.columns),
        key_names=key_names(layout, wanted),
        in_bc=bool(bc_row),
        in_sql=bool(sql_row),
        written_by=written_by,
        link_query=query,
        link=web_link(project.settings.source, query),
        system_id=layout.id_of(sql_row) if sql_row else timelines[0].system_id if timelines else "",
        history=tuple(timelines or ()),
        history_note=_history_note(plan, timelines),
    )


def _history_note(plan: TablePlan, timelines: list[Timeline] | None) -> str:
    if not plan.settings.history:
        return "History is turned off for this table, so later changes are missing." if timelines else NO_HISTORY
    if timelines is None:
        return "The next sync begins this table's history."
    note = "Times are those of the syncs, and changes between two syncs are not seen."
    return f"{note} A record that left the table's filter shows as deleted." if plan.view.text else note


def _traced_fields(
    layout: Layout, unfilled: UnfilledValues, bc_row: Row | None, sql_row: Row | None
) -> list[TracedField]:
    if not (bc_row or sql_row):
        return []
    blank = (None,) * len(layout.names)
    differs = map(ne, unfilled.hide(bc_row), unfilled.hide(sql_row)) if bc_row and sql_row else repeat(False)
    cells = cells_of(layout, bc_row or blank, sql_row or blank, range(len(blank)))
    return [TracedField(**vars(cell), differs=is_different) for cell, is_different in zip(cells, differs, strict=False)]


def _status(bc_row: Row | None, sql_row: Row | None, in_view: bool) -> str:
    if sql_row is None:
        if in_view:
            return "missing"
        return "filtered_out" if bc_row else "unknown"
    if not in_view:
        return "only_in_sql"
    return "equal" if bc_row == sql_row else "different"


def parse_key(table: Table, parts: Sequence[str]) -> Row:
    """Reads a value for each key field. They are given as separate arguments, or as one with commas between."""
    fields = [table.by_number[no] for no in table.key]
    if len(parts) == 1 and len(fields) > 1:
        with suppress(csv.Error):
            parts = next(csv.reader(parts, skipinitialspace=True), [])
    if len(parts) != len(fields):
        what = f"The key of {table} has {counted(len(fields), 'part')}, not {len(parts)}."
        raise InputError("trace.key", what, f"Give {', '.join(field.name for field in fields)}.")
    return tuple(map(_parse_key_value, fields, parts))


def as_code(text: str) -> str:
    """BC changes each letter into exactly one capital, so ß stays ß."""
    return "".join(letter.upper() if len(letter.upper()) == 1 else letter for letter in text)


def _parse_key_value(field: Field, text: str) -> Any:
    names = {name.strip().casefold(): ordinal for ordinal, name in field.members}
    plain = text.strip()
    try:
        match field.type:
            case FieldType.CODE:
                return as_code(plain)
            case FieldType.ENUM:
                return dict(field.members)[names[plain.casefold()]]
            case FieldType.OPTION if plain.casefold() in names:
                return names[plain.casefold()]
            case FieldType.OPTION | FieldType.INTEGER | FieldType.BIG_INTEGER | FieldType.DURATION:
                if abs(int(plain)) >= 2 ** (31 if field.type in (FieldType.OPTION, FieldType.INTEGER) else 63):
                    raise ValueError
                return int(plain)
            case FieldType.BOOLEAN:
                return {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}[plain.lower()]
            case FieldType.DECIMAL:
                return values.decimal_text(Decimal(plain))
            case FieldType.GUID:
                return str(uuid.UUID(plain))
            case FieldType.DATE:
                day = plain.upper().removeprefix("C").removesuffix(values.CLOSING_TIME)
                closing_time = values.CLOSING_TIME if day != plain else ""
                return date.fromisoformat(day or values.BLANK_KEY_DATE).isoformat() + closing_time
            case FieldType.TIME if plain:
                time_of_day = time.fromisoformat(plain.removeprefix(values.KEY_TIME_DAY))
                return values.KEY_TIME_DAY + values.time_text(time_of_day)
            case FieldType.TIME | FieldType.DATE_TIME:
                return values.moment_text(datetime.fromisoformat(plain or values.BLANK_KEY_MOMENT))
    except (ValueError, KeyError, ArithmeticError):
        form = ", ".join(f'"{name}"' for _, name in field.members) or f"a {field.type}, with any date as 2025-12-31"
        form = "a GUID, as that column of the copy has it" if field.type == FieldType.GUID else form
        raise InputError("trace.key", f'"{text[:80]}" is not a value of {field.name}.', f"Give {form}.") from None
    return text
