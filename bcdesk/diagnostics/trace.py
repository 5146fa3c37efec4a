"""One record in Business Central beside its row in SQL, with what the Change Log knows of it."""

import csv
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

from bcdesk.bc.connector.change_log import LogEntry, record_history
from bcdesk.journal.wording import counted
from bcdesk.model import values
from bcdesk.model.errors import BcdeskError, Cancelled, InputError, unwrap
from bcdesk.model.layout import Row
from bcdesk.model.tables import Field, FieldType, Table
from bcdesk.planning.companies import any_company, match_companies
from bcdesk.planning.connect import open_destination, open_source
from bcdesk.planning.tables import BrokenTable, plan_tables
from bcdesk.project import Project
from bcdesk.replication.dating import age_of, earlier_view
from bcdesk.runs.preparing import chosen_companies, require_same_environment

_WORDS = {
    "equal": "the same in BC and in SQL",
    "pending": "changed in BC since the last sync",
    "undated": "not the same in SQL, because of a FlowField, which may have changed since the last sync",
    "flagged": "gone from BC or from the table's view, and kept in SQL as deleted",
    "unloaded": "not compared, because the table waits for a load",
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
    """equal, pending, undated, different, missing, only_in_sql, filtered_out, flagged, unloaded or unknown."""
    as_of: str | None
    fields: list[TracedField]
    change_log: list[LogEntry]
    change_log_problem: str = ""
    replaced: tuple[ReplacedRow, ...] = ()
    """Newest first."""

    @property
    def is_wrong(self) -> bool:
        return self.status in ("different", "missing", "only_in_sql")

    @property
    def sentence(self) -> str:
        synced = f" (synced {self.as_of[:19]} UTC)" if self.as_of else ""
        where = f"{self.output} {', '.join(self.key)}" + f" in {self.company}" * bool(self.company)
        sentence = f"{where} is {_WORDS[self.status]}{synced}."
        if self.replaced:
            sentence += (
                f" The table of its deleted rows has {counted(len(self.replaced), 'earlier record')} with this key, "
                f"last deleted {self.replaced[0].deleted_at[:19]} UTC."
            )
        return sentence


def trace(project: Project, table: str, key: Sequence[str], company: str | None = None) -> Trace:
    settings = project.settings
    with open_source(project) as source, open_destination(project, create=False) as destination:
        if is_set_up := destination.is_set_up():
            require_same_environment(source, destination, confirmed=False)
        records = destination.companies() if is_set_up else []
        own_schemas = settings.destination.schema_per_company
        members = match_companies(settings.source.companies, source.companies(), records, own_schemas).companies
        first = any_company(chosen_companies(members, [company] if company else []))
        plan = plan_tables(project, source, first, datetime.now(UTC), [table])[0]
        if isinstance(plan, BrokenTable):
            raise plan.error
        own = plan.companies_among(members, first)
        member = chosen_companies(own, [company] if company and plan.table.per_company else [])[0]
        layout, _ = plan.layout(destination, own)
        wanted, bc_company = parse_key(plan.table, key), unwrap(member.company)
        reader = partial(source.endpoint_reader if plan.table.endpoint else source.table_reader, bc_company, layout)
        theirs = next(iter(reader().lookup_keys([wanted])), None)
        in_view = theirs and (not plan.view.text or reader(plan.view.text).lookup_keys([wanted]))
        wanted = layout.key_of(theirs) if theirs else wanted

        ours = bookmark = None
        status = "unloaded"
        set_aside: list[tuple[str, Row]] = []
        if is_set_up and (live := destination.replica(layout, member.record).live).is_usable:
            ours, bookmark = live.find(wanted), live.bookmark()
            set_aside = live.find_moved_rows(wanted)
            theirs = live.as_stored([theirs])[0] if theirs else None
            status = _status(theirs, ours, bool(in_view))
            if status in ("missing", "different") and theirs and plan.table.endpoint:
                if (
                    bookmark
                    and plan.tracking.stamp
                    and (not ours or layout.version_of(ours) != layout.version_of(theirs))
                ):
                    changed = source.endpoint_reader(bc_company, layout).changed_since(
                        plan.tracking.stamp, bookmark.last_sync
                    )
                    status = "pending" if changed.lookup_keys([wanted]) else status
            elif status in ("missing", "different") and theirs:
                earlier = earlier_view(plan.view, bookmark)
                was_in_view = not earlier or bool(reader(earlier).lookup_keys([wanted]))
                age = age_of(layout, plan.view, bookmark, theirs, ours, was_in_view)
                status = status if age == "wrong" else age
            elif ours is None and (ours := live.find(wanted, flagged=True)):
                status = "flagged"
            elif status == "unknown" and set_aside:
                status, ours = "flagged", set_aside[0][1]
        entries, problem = [], "Only the connector reads it." * bool(plan.table.endpoint)
        try:
            ids = {layout.id_of(row) for row in (theirs, ours) if row}
            entries = [] if problem else record_history(source, bc_company, plan.table, wanted, ids)
        except Cancelled:
            raise
        except BcdeskError as error:
            problem = str(error)
    blank = (None,) * len(layout.names)
    fields = [
        TracedField(name, values.shown(bc), values.shown(sql), bool(theirs and ours and bc != sql))
        for name, bc, sql in zip(layout.names, theirs or blank, ours or blank, strict=True)
        if theirs or ours
    ]
    key_texts = tuple(values.shown(part) or "" for part in wanted)
    as_of = bookmark.as_of if bookmark else None
    replaced = tuple(
        ReplacedRow(deleted_at, dict(zip(layout.names, map(values.shown, row), strict=True)))
        for deleted_at, row in set_aside
    )
    return Trace(plan.output, member.record.stored_name, key_texts, status, as_of, fields, entries, problem, replaced)


def _status(theirs: Row | None, ours: Row | None, in_view: bool) -> str:
    if ours is None:
        return "missing" if in_view else "filtered_out" if theirs else "unknown"
    if not in_view:
        return "only_in_sql"
    return "equal" if theirs == ours else "different"


def parse_key(table: Table, parts: Sequence[str]) -> Row:
    """A value for each key field, given apart or with commas between."""
    fields = [table.by_number[no] for no in table.key]
    if len(parts) == 1 and len(fields) > 1:
        with suppress(csv.Error):
            parts = next(csv.reader(parts, skipinitialspace=True), [])
    if len(parts) != len(fields):
        raise InputError(
            "trace.key",
            f"The key of {table} has {len(fields)} part{'s' * (len(fields) > 1)}, not {len(parts)}.",
            f"Give {', '.join(field.name for field in fields)}.",
        )
    return tuple(map(_key_part, fields, parts))


def _key_part(field: Field, text: str) -> Any:
    names = {name.strip().casefold(): ordinal for ordinal, name in field.members}
    plain = text.strip()
    try:
        match field.type:
            case FieldType.CODE:
                # One letter for one, as BC does it: ß stays ß.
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
                return date.fromisoformat(day or values.BLANK_KEY_DATE).isoformat() + values.CLOSING_TIME * (
                    day != plain
                )
            case FieldType.TIME if plain:
                return values.KEY_TIME_DAY + values.time_text(
                    time.fromisoformat(plain.removeprefix(values.KEY_TIME_DAY))
                )
            case FieldType.TIME | FieldType.DATE_TIME:
                return values.moment_text(datetime.fromisoformat(plain or values.BLANK_KEY_MOMENT))
    except (ValueError, KeyError, ArithmeticError):
        form = ", ".join(f'"{name}"' for _, name in field.members) or f"a {field.type}, with any date as 2025-12-31"
        form = "a GUID, as that column of the copy has it" if field.type == FieldType.GUID else form
        raise InputError("trace.key", f'"{text[:80]}" is not a value of {field.name}.', f"Give {form}.") from None
    return text
