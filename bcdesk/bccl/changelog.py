"""BCCL's changelog task. The log only says which records to ask about: BC's present state decides what is written.

So replaying an old entry never removes a live row, and the log's short key columns do no harm. Their three
fields of 50 characters are enough to pick candidates in SQL, and each candidate is then looked up by its whole key.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, tzinfo

from bcdesk.bc.connector import change_log
from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.writing.existing_table import ExistingTable
from bcdesk.destinations.writing.precommand import Precommand
from bcdesk.filters import resolve_view
from bcdesk.model.control import RunControl
from bcdesk.model.destination import RowCounts
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Column, FieldRange, Layout, Row
from bcdesk.model.source import TableReader
from bcdesk.model.tables import Company, FieldType, Table
from bcdesk.replication.reading import pages
from bcdesk.replication.scratch import IdSet

_TABLE_NO = 5
_ENTRY_FIELDS = (7, 9, 10, 26, 15, 18, 21)
"""Field No., Type of Change, Old Value, Changed Record SystemId, and the three key values."""
_LOGGED_LENGTH = 50
_TEXTS = (FieldType.TEXT, FieldType.CODE)
_WHOLE = (FieldType.INTEGER, FieldType.BIG_INTEGER, FieldType.OPTION)

Mark = tuple[str, ...]
"""What the log can tell of a key."""


class Log:
    """The records that some entries are about."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._types = [table.by_number[no].type for no in table.key[:3]]
        self._changed = IdSet()
        self._deleted: dict[str, Mark] = {}
        self._unnamed: set[Mark] = set()
        self._renamed: dict[tuple[str, Mark], list[set[str]]] = {}

    def close(self) -> None:
        self._changed.clear()

    def _part(self, position: int, value: object) -> str:
        """Only types whose logged form is sure count. Half of the 50 characters allows for emoji, which take two."""
        kind = self._types[position]
        if kind in _TEXTS:
            return str(value)[: _LOGGED_LENGTH // 2].rstrip()
        return str(value).strip("{}").lower() if kind in (*_WHOLE, FieldType.GUID) else ""

    def _mark(self, values: Sequence[object]) -> Mark:
        return tuple(self._part(position, value) for position, value in enumerate(values[: len(self._types)]))

    def add(self, entries: Sequence[Row]) -> None:
        for field, kind, old, system_id, *values in entries:
            mark = self._mark(values)
            if kind == change_log.DELETION:
                self._deleted[f"{system_id}{mark}"] = mark
            elif system_id == change_log.NO_ID:
                self._unnamed.add(mark)
            if kind == change_log.MODIFICATION and field in self._table.key:
                # A rename is filed under the new key, with one entry for each part that it changed.
                parts = self._renamed.setdefault((system_id, mark), [{part} for part in mark])
                if (position := self._table.key.index(field)) < len(parts):
                    parts[position].add(self._part(position, old))
        self._changed.add({entry[3] for entry in entries if entry[1] != change_log.DELETION} - {change_log.NO_ID})

    def apply(self, reader: TableReader, table: ExistingTable, precommand: Precommand | None) -> tuple[RowCounts, int]:
        """Also returns how many logged records needed nothing."""
        layout, skipped = reader.layout, 0
        with table.staging() as staging:
            deleted_ids = {name[:36] for name in self._deleted}
            for ids in self._changed:
                rows = reader.lookup(ids)
                skipped += len(set(ids) - set(map(layout.id_of, rows)) - deleted_ids)
                staging.add(rows)
            candidates = list(self._candidates(table))
            present = reader.lookup_keys(candidates)
            live = {_spelled(layout.key_of(row), str.rstrip) for row in present}
            gone = [key for key in candidates if _spelled(key, str.rstrip) not in live]
            # BC may find a record under another case than the one asked for. It then takes the old row's place.
            replaced = {_spelled(key, _folded) for key in gone}
            staging.add(
                [
                    row
                    for row, key in zip(present, map(layout.key_of, present), strict=True)
                    if self._mark(key) in self._unnamed or _spelled(key, _folded) in replaced
                ]
            )
            figures = staging.commit(precommand, gone)
        applied = set(map(self._mark, gone))
        return figures, skipped + sum(mark not in applied for mark in self._deleted.values())

    def _candidates(self, table: ExistingTable) -> Iterator[Row]:
        marks = {*self._deleted.values(), *self._unnamed}
        marks |= {mark for parts in self._renamed.values() for mark in itertools.product(*parts)}
        if not marks:
            return
        firsts: set[object] | None = None
        if self._types[0] in _WHOLE and all(mark[0].lstrip("-").isdecimal() for mark in marks):
            firsts = {int(mark[0]) for mark in marks}
        elif (
            self._types[0] == FieldType.CODE and self._table.by_number[self._table.key[0]].length <= _LOGGED_LENGTH // 2
        ):
            firsts = {mark[0] for mark in marks}
        for keys in table.keys(firsts):
            yield from (key for key in keys if None not in key and self._mark(key) in marks)


def _spelled(key: Row, spell: Callable[[str], str]) -> Row:
    return tuple(spell(part) if isinstance(part, str) else part for part in key)


def _folded(text: str) -> str:
    return text.rstrip().lower()


def read_log(
    source: BusinessCentral,
    company: Company,
    table: Table,
    view: str,
    now: datetime,
    zone: tzinfo | None,
    control: RunControl,
) -> Log:
    """`view` filters the log's entries, not the table."""
    entries = source.table(company, change_log.ENTRIES)
    window = resolve_view(view, entries, now, zone)
    if window.text:
        control.info(f"Only entries with {window.description}.")
    # A change to a shared table is logged in whichever company the user was in.
    companies = [company] if table.per_company else source.companies()
    _require_logging(source, companies, table, control)
    layout = Layout("", entries, tuple(Column(str(no), entries.by_number[no]) for no in _ENTRY_FIELDS))
    log = Log(table)
    for each in companies:
        for page in pages(
            source.table_reader(each, layout, window.text),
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
