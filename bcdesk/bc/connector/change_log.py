"""Reading BC's Change Log. It is an ordinary table to the connector, and bcdesk never writes or purges it."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from bcdesk.bc.connector import codec, protocol
from bcdesk.bc.connector.client import Connector, raw_pages
from bcdesk.bc.connector.protocol import Operation
from bcdesk.bc.decoding import decode_json
from bcdesk.model.errors import BcdeskError, Cancelled, unwrap
from bcdesk.model.layout import Row
from bcdesk.model.tables import ROW_VERSION, Company, FieldType, Table

# These are the numbers of the Change Log's tables.
SETUP, TABLE_SETUP, FIELD_SETUP, ENTRIES = 402, 403, 404, 405
INSERTION, MODIFICATION, DELETION = range(3)
CHANGE_KINDS = ("insertions", "modifications", "deletions")
_SOME_FIELDS, _ALL_FIELDS = 1, 2
# These are numbers of fields in the table Change Log Entry.
_TIME, _TABLE, _TYPE, _SYSTEM_ID = 2, 5, 9, 26
_KEY_FIELDS = (15, 18, 21)
_TRACED_FIELDS = (1, _TIME, 4, _TYPE, 7, 10, 11)
_TRACED_ENTRIES = 100
_MASKED = "(masked)"
NO_ID = "00000000-0000-0000-0000-000000000000"


def _range(field: int, low: Any, high: Any = None) -> dict[str, Any]:
    return {"field": field, "from": low, "to": low if high is None else high}


def logged_deletions(connector: Connector, company: Company, table: int, version: int, time: str) -> list[str]:
    """The SystemIds logged as deleted since that row version. They are only hints, so an error gives none."""
    # The time only lets BC use its index on table and date. The day allows for a transaction that was open for long.
    since = datetime.fromisoformat(time) - timedelta(days=1)
    ranges = [
        _range(_TABLE, table),
        _range(_TYPE, DELETION),
        _range(_TIME, f"{since:%Y-%m-%dT%H:%M:%S}Z", "9999-12-30T00:00:00Z"),
        _range(ROW_VERSION, str(version), str(2**63 - 1)),
    ]
    request = {"table": ENTRIES, "ranges": ranges, "fields": [_SYSTEM_ID], "maxRows": 20_000}
    try:
        reply = connector.ask(Operation.ROWS, company, request, protocol.RowsReply, retry_timeouts=False)
        return sorted({system_id for (system_id,) in decode_json(bytes(reply.rows), list[tuple[str]])} - {NO_ID})
    except Cancelled:
        raise
    except BcdeskError:
        return []


@dataclass(frozen=True)
class ChangeLogSetup:
    """A company's Change Log set-up."""

    activated: bool
    levels: dict[int, tuple[int, ...]]
    """For each table, by kind of change: 0 nothing, 1 some fields, 2 all fields."""
    fields: dict[tuple[int, int], set[int]]
    """The ticked fields, by table and kind of change."""

    def logs(self, table: int, kind: int, field: int | None = None) -> bool:
        """Whether such changes leave entries at all, or for that field."""
        level, ticked = self.levels.get(table, (0, 0, 0))[kind], self.fields.get((table, kind), set())
        is_ticked = level == _SOME_FIELDS and (bool(ticked) if field is None else field in ticked)
        return self.activated and (level == _ALL_FIELDS or is_ticked)

    def logs_all_fields(self, table: int, kind: int) -> bool:
        return self.activated and self.levels.get(table, (0, 0, 0))[kind] == _ALL_FIELDS


def read_setup(connector: Connector, company: Company) -> ChangeLogSetup:
    """Reads field 2 (Change Log Activated) of the set-up, and the Log Insertion, Modification and Deletion fields."""
    activated = any(on for (on,) in _read_rows(connector, company, SETUP, [2]))
    levels = {table: tuple(rest) for table, *rest in _read_rows(connector, company, TABLE_SETUP, [1, 3, 4, 5])}
    fields: dict[tuple[int, int], set[int]] = {}
    for table, field, *ticks in _read_rows(connector, company, FIELD_SETUP, [1, 2, 4, 5, 6]):
        for kind, is_ticked in enumerate(ticks):
            if is_ticked:
                fields.setdefault((table, kind), set()).add(field)
    return ChangeLogSetup(activated, levels, fields)


def _read_rows(connector: Connector, company: Company, table: int, fields: list[int]) -> Iterator[list[Any]]:
    for rows in raw_pages(connector, company, {"table": table, "fields": fields}):
        yield from rows


def log_size(connector: Connector, company: Company, tables: Sequence[int]) -> tuple[int, list[int], str | None]:
    """The number of entries in all and for each table, and the time of the oldest.

    A table's count may make BC look through the whole log, so a log that is too large for that gives 0 for each table.
    """
    total = unwrap(connector.count_all(company, [{"table": ENTRIES}])[0][0])
    by_table = [0] * len(tables)
    if total and (together := connector.http.control.limits.scan_rows // total):
        selections = [{"table": ENTRIES, "ranges": [_range(_TABLE, no)]} for no in tables]
        batches = (selections[start : start + together] for start in range(0, len(selections), together))
        by_table = [unwrap(count) for batch in batches for count in connector.count_all(company, batch)[0]]
    first = _read_entries(connector, company, {"fields": [_TIME], "maxRows": 1})
    oldest = first[0][0] if first else None
    return total, by_table, codec.stored_date_time(oldest) if oldest else None


@dataclass(frozen=True)
class LogEntry:
    number: int
    at: str
    user: str
    kind: str
    field: str
    old: str
    new: str


def record_history(
    connector: Connector,
    company: Company,
    table: Table,
    key: Row,
    system_ids: Iterable[str],
    masked: Container[int] = (),
) -> list[LogEntry]:
    """A record's newest entries: by SystemId, which follows renames, and by key, which finds its predecessors.

    The values of the `masked` fields are left out.
    """
    searches = [[_range(_SYSTEM_ID, system_id)] for system_id in system_ids]
    searchable = (FieldType.CODE, FieldType.TEXT, FieldType.INTEGER, FieldType.BIG_INTEGER, FieldType.OPTION)
    if len(key) <= len(_KEY_FIELDS) and all(table.by_number[no].type in searchable for no in table.key):
        searches.append([_range(column, str(part)[:50]) for column, part in zip(_KEY_FIELDS, key, strict=False)])
    entries = {}
    for ranges in searches:
        request = {"ranges": [_range(_TABLE, table.id), *ranges], "order": "keyDescending", "maxRows": _TRACED_ENTRIES}
        rows = _read_entries(connector, company, request | {"fields": _TRACED_FIELDS})
        for number, at, user, kind, no, old, new in rows:
            name = table.by_number[no].name if no in table.by_number else f"Field {no}"
            change = CHANGE_KINDS[kind].removesuffix("s")
            time = codec.stored_date_time(at) if at else ""
            values = (_MASKED if value and no in masked else value for value in (old, new))
            entries[number] = LogEntry(int(number), time, user, change, name, *values)
    return sorted(entries.values(), key=lambda entry: -entry.number)[:_TRACED_ENTRIES]


def _read_entries(connector: Connector, company: Company, request: dict[str, Any]) -> list[list[Any]]:
    reply = connector.ask(Operation.ROWS, company, {"table": ENTRIES} | request, protocol.RowsReply)
    return decode_json(bytes(reply.rows), list[list[Any]])
