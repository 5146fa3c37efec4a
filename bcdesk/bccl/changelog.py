"""BCCL's changelog task. The log only says which records to ask about: BC's present state decides what is written.

So replaying an old entry never removes a live row, and the log's short key columns do no harm. Their three
fields of 50 characters are enough to pick candidates in SQL, and each candidate is then looked up by its whole key.
"""

import itertools
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from bcdesk.bc.connector import change_log
from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.writing.existing_table import ExistingTable
from bcdesk.filters import resolve_view
from bcdesk.model.control import RunControl
from bcdesk.model.destination import RowCounts
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Column, FieldRange, Layout, Row
from bcdesk.model.source import TableReader
from bcdesk.model.tables import Company, FieldType, Table
from bcdesk.replication.row_version.reading import pages_by_key
from bcdesk.replication.scratch import IdSet
from bcdesk.sinks.sql_table import SqlTableSink

_TABLE_NO = 5
_ENTRY_FIELDS = (7, 9, 10, 26, 15, 18, 21)
"""Field No., Type of Change, Old Value, Changed Record SystemId, and the three key values."""
_LOGGED_LENGTH = 50
_TEXTS = (FieldType.TEXT, FieldType.CODE)
_WHOLE = (FieldType.INTEGER, FieldType.BIG_INTEGER, FieldType.OPTION)

LoggedKey = tuple[str, ...]
"""As much of a key as the log shows for certain."""


class LoggedChanges:
    """The records that some entries of the Change Log are about."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._types = [table.by_number[no].type for no in table.key[:3]]
        self._changed = IdSet()
        self._deleted: set[tuple[str, LoggedKey]] = set()
        self._without_id: set[LoggedKey] = set()
        self._renamed: dict[tuple[str, LoggedKey], list[set[str]]] = {}

    def close(self) -> None:
        self._changed.clear()

    def _logged_part(self, position: int, value: object) -> str:
        """A type whose logged form is not certain gives "". Text is cut to 25 characters, since an emoji takes two."""
        kind = self._types[position]
        if kind in _TEXTS:
            return str(value)[: _LOGGED_LENGTH // 2].rstrip()
        return str(value).strip("{}").lower() if kind in (*_WHOLE, FieldType.GUID) else ""

    def _logged_key(self, values: Sequence[object]) -> LoggedKey:
        return tuple(self._logged_part(position, value) for position, value in enumerate(values[: len(self._types)]))

    def add(self, entries: Sequence[Row]) -> None:
        for field, kind, old, system_id, *values in entries:
            logged = self._logged_key(values)
            if kind == change_log.DELETION:
                self._deleted.add((system_id, logged))
            elif system_id == change_log.NO_ID:
                self._without_id.add(logged)
            if kind == change_log.MODIFICATION and field in self._table.key:
                # A rename is filed under the new key, with one entry for each part that it changed.
                parts = self._renamed.setdefault((system_id, logged), [{part} for part in logged])
                if (position := self._table.key.index(field)) < len(parts):
                    parts[position].add(self._logged_part(position, old))
        self._changed.add({entry[3] for entry in entries if entry[1] != change_log.DELETION} - {change_log.NO_ID})

    def apply(self, reader: TableReader, sink: SqlTableSink) -> tuple[RowCounts, int]:
        """Returns what was written, and how many logged records needed nothing."""
        layout, skipped = reader.layout, 0
        deleted_ids = {system_id for system_id, _ in self._deleted}
        for ids in self._changed:
            rows = reader.lookup(ids)
            skipped += len(set(ids) - set(map(layout.id_of, rows)) - deleted_ids)
            sink.staging.add(rows)
        candidates = list(self._candidates(sink.table))
        present = {layout.key_of(row): row for row in reader.lookup_keys(candidates)}
        present_keys = {_without_padding(key) for key in present}
        gone = [key for key in candidates if _without_padding(key) not in present_keys]
        # BC may find a record under another case than the one asked for. It then takes the old row's place.
        replaced = set(map(_in_lower_case, gone))
        sink.staging.add(
            [
                row
                for key, row in present.items()
                if self._logged_key(key) in self._without_id or _in_lower_case(key) in replaced
            ]
        )
        row_counts = sink.write(sink.staged_batches(), gone)
        applied = set(map(self._logged_key, gone))
        return row_counts, skipped + len([key for _, key in self._deleted if key not in applied])

    def _candidates(self, table: ExistingTable) -> Iterator[Row]:
        logged_keys = {key for _, key in self._deleted} | self._without_id
        logged_keys |= {logged for parts in self._renamed.values() for logged in itertools.product(*parts)}
        if not logged_keys:
            return
        first_parts: set[object] | None = None
        if self._types[0] in _WHOLE and all(logged[0].lstrip("-").isdecimal() for logged in logged_keys):
            first_parts = {int(logged[0]) for logged in logged_keys}
        elif (
            self._types[0] == FieldType.CODE and self._table.by_number[self._table.key[0]].length <= _LOGGED_LENGTH // 2
        ):
            first_parts = {logged[0] for logged in logged_keys}
        for keys in table.keys(first_parts):
            yield from (key for key in keys if None not in key and self._logged_key(key) in logged_keys)


def _without_padding(key: Row) -> Row:
    return tuple(part.rstrip() if isinstance(part, str) else part for part in key)


def _in_lower_case(key: Row) -> Row:
    return tuple(part.rstrip().lower() if isinstance(part, str) else part for part in key)


def read_log(
    source: BusinessCentral,
    company: Company,
    table: Table,
    view: str,
    now: datetime,
    zone: tzinfo | None,
    control: RunControl,
) -> LoggedChanges:
    """`view` filters the log's entries, not the table."""
    entries = source.table(company, change_log.ENTRIES)
    window = resolve_view(view, entries, now, zone)
    if window.text:
        control.info(f"Only entries with {window.description}.")
    # A change to a shared table is logged in whichever company the user was in.
    companies = [company] if table.per_company else source.companies()
    _require_logging(source, companies, table, control)
    layout = Layout("", entries, tuple(Column(str(no), entries.by_number[no]) for no in _ENTRY_FIELDS))
    log = LoggedChanges(table)
    for logging_company in companies:
        for page in pages_by_key(
            source.table_reader(logging_company, layout, window.text),
            [FieldRange(entries.by_number[_TABLE_NO], table.id, table.id)],
        ):
            log.add(page.rows)
    return log


def _require_logging(source: BusinessCentral, companies: Sequence[Company], table: Table, control: RunControl) -> None:
    setups = {company.name: change_log.read_setup(source, company) for company in companies}
    if not any(setup.logs(table.id, kind) for setup in setups.values() for kind in range(3)):
        raise BcdeskError(
            "bccl.change_log_off",
            f"Change Log not enabled for {table} in {', '.join(setups)}.",
            "On BC's page Change Log Setup, activate it and log the table's deletions. Or use `bcdesk sync`.",
        )
    for name, setup in setups.items():
        if not setup.logs(table.id, change_log.DELETION):
            control.warn(f"Deletions from {table} are not logged in {name}, so such rows stay in SQL.")
        elif not all(setup.logs(table.id, change_log.MODIFICATION, no) for no in table.key):
            control.warn(f"Renames in {table} are not logged in {name}, so a renamed row also stays under its old key.")
