"""One record in Business Central beside its row in SQL, with what the Change Log knows of it."""

import csv
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import repeat
from operator import ne
from typing import Any

from bcdesk.bc.connector.change_log import LogEntry, record_history
from bcdesk.journal.wording import counted
from bcdesk.model import values
from bcdesk.model.dimensions import SET_ENTRIES
from bcdesk.model.errors import BcdeskError, InputError, result_or_error, unwrap
from bcdesk.model.filling import UnfilledValues
from bcdesk.model.layout import Layout, Row
from bcdesk.model.tables import Field, FieldType, Table
from bcdesk.planning.companies import any_company, chosen_companies
from bcdesk.planning.connect import open_destination, open_source, require_same_environment
from bcdesk.planning.recorded_companies import match_project_companies
from bcdesk.planning.tables import BrokenTable, plan_tables
from bcdesk.project import Project
from bcdesk.replication.dimensions import PendingDimensions
from bcdesk.replication.row_version.comparison import classify_difference, earlier_view

_STATUS_WORDS = {
    "equal": "the same in BC and in SQL",
    "filling": "the same in BC and in SQL, apart from columns that are still being filled",
    "pending": "changed in BC since the last sync",
    "undated": "not the same in SQL, because of a FlowField, which may have changed since the last sync",
    "flagged": "gone from BC or from the table's view, and kept in SQL as deleted",
    "unloaded": "not compared, because the table waits for a load or for a new column",
    "different": "different in SQL",
    "missing": "missing from SQL",
    "only_in_sql": "in SQL, but gone from BC or from the table's view",
    "filtered_out": "in BC, and outside the table's view",
    "unknown": "in neither BC nor SQL",
}


@dataclass(frozen=True)
class TracedField:
    column: str
    bc: str | None
    sql: str | None
    differs: bool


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

    @property
    def is_wrong(self) -> bool:
        return self.status in ("different", "missing", "only_in_sql")

    @property
    def sentence(self) -> str:
        synced = f" (synced {self.as_of[:19]} UTC)" if self.as_of else ""
        company = f" in {self.company}" if self.company else ""
        sentence = f"{self.output} {', '.join(self.key)}{company} is {_STATUS_WORDS[self.status]}{synced}."
        if self.filling:
            sentence += f" Still being filled: {', '.join(self.filling)}."
        if self.replaced:
            sentence += (
                f" The table of its deleted rows has {counted(len(self.replaced), 'earlier record')} with this key, "
                f"last deleted {self.replaced[0].deleted_at[:19]} UTC."
            )
        return sentence


def trace(project: Project, table: str, key: Sequence[str], company: str | None = None) -> Trace:
    with open_source(project) as source, open_destination(project, create=False) as destination:
        if is_set_up := destination.is_set_up():
            require_same_environment(source, destination, confirmed=False)
        companies = match_project_companies(project, source.companies(), destination)
        first = any_company(chosen_companies(companies, [company] if company else []))
        plan = plan_tables(project, source, first, datetime.now(UTC), [table])[0]
        if isinstance(plan, BrokenTable):
            raise plan.error
        own = plan.companies_among(companies, first)
        matched = chosen_companies(own, [company] if company and plan.table.per_company else [])[0]
        layout, _ = plan.layout(destination, own)
        wanted, bc_company = parse_key(plan.table, key), unwrap(matched.company)
        reader = partial(source.endpoint_reader if plan.table.endpoint else source.table_reader, bc_company, layout)
        bc_row = next(iter(reader().lookup_keys([wanted])), None)
        in_view = bc_row and (not plan.view.text or reader(plan.view.text).lookup_keys([wanted]))
        wanted = layout.key_of(bc_row) if bc_row else wanted

        sql_row = bookmark = None
        status, unfilled = "unloaded", UnfilledValues(layout, None)
        moved_rows: list[tuple[str, Row]] = []
        if is_set_up and (live := destination.replica(layout, matched.record).live).is_usable:
            sql_row, bookmark = live.find(wanted), live.bookmark()
            moved_rows = live.find_moved_rows(wanted)
            bc_row = live.as_stored([bc_row])[0] if bc_row else None
            unfilled = UnfilledValues(layout, bookmark)
            in_bc, in_sql = (row and unfilled.hide(row) for row in (bc_row, sql_row))
            status = _status(in_bc, in_sql, bool(in_view))
            if status == "equal" and bc_row != sql_row:
                status = "filling"
            if status in ("missing", "different") and bc_row and plan.table.endpoint:
                # A row that differs under the same ETag was edited in SQL, so it is never merely pending.
                has_other_etag = not sql_row or layout.version_of(sql_row) != layout.version_of(bc_row)
                if bookmark and plan.tracking.modified_at and has_other_etag:
                    endpoint = source.endpoint_reader(bc_company, layout)
                    if endpoint.changed_since(plan.tracking.modified_at, bookmark.last_sync).lookup_keys([wanted]):
                        status = "pending"
            elif status in ("missing", "different") and in_bc:
                earlier = earlier_view(plan.view, bookmark)
                was_in_view = not earlier or bool(reader(earlier).lookup_keys([wanted]))
                if in_sql:
                    dimensions = PendingDimensions(layout, bookmark, source.table_reader(bc_company, SET_ENTRIES))
                    in_sql = dimensions.applied({"": in_bc}, {"": in_sql})[""]
                age = classify_difference(layout, plan.view, bookmark, in_bc, in_sql, was_in_view)
                status = status if age == "wrong" else age
            elif sql_row is None and (sql_row := live.find(wanted, flagged=True)):
                status = "flagged"
            elif status == "unknown" and moved_rows:
                status, sql_row = "flagged", moved_rows[0][1]
        entries, problem = list[LogEntry](), "Only the connector reads it."
        if not plan.table.endpoint:
            ids = {layout.id_of(row) for row in (bc_row, sql_row) if row}
            history = result_or_error(partial(record_history, source, bc_company, plan.table, wanted, ids))
            entries, problem = ([], str(history)) if isinstance(history, BcdeskError) else (history, "")
    fields = _traced_fields(layout, unfilled, bc_row, sql_row)
    key_texts = tuple(values.display_text(part) or "" for part in wanted)
    as_of = bookmark.as_of if bookmark else None
    replaced = tuple(
        ReplacedRow(deleted_at, dict(zip(layout.names, map(values.display_text, row), strict=True)))
        for deleted_at, row in moved_rows
    )
    name, filling = matched.record.stored_name, tuple(column.name for column in unfilled.columns)
    return Trace(plan.output, name, key_texts, status, as_of, fields, entries, problem, replaced, filling)


def _traced_fields(
    layout: Layout, unfilled: UnfilledValues, bc_row: Row | None, sql_row: Row | None
) -> list[TracedField]:
    if not (bc_row or sql_row):
        return []
    blank = (None,) * len(layout.names)
    differs = map(ne, unfilled.hide(bc_row), unfilled.hide(sql_row)) if bc_row and sql_row else repeat(False)
    return [
        TracedField(name, values.display_text(bc), values.display_text(sql), is_different)
        for name, bc, sql, is_different in zip(layout.names, bc_row or blank, sql_row or blank, differs, strict=False)
    ]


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


def _parse_key_value(field: Field, text: str) -> Any:
    names = {name.strip().casefold(): ordinal for ordinal, name in field.members}
    plain = text.strip()
    try:
        match field.type:
            case FieldType.CODE:
                # BC changes each letter into exactly one capital, so ß stays ß.
                return "".join(letter.upper() if len(letter.upper()) == 1 else letter for letter in plain)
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
