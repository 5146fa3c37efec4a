"""Recording versions in a history table, within the transaction that changes the copy.

A row is recorded only at the moment when BC's values have been written to it, and it is compared with its current
version, never with what the copy held before. So what another program writes into the copy is not recorded, and a write
that is repeated records nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from bcdesk.destinations.cells import convert_columns, reader_of
from bcdesk.destinations.constructs import Condition, IsAmong, RowsDiffer, any_row, columns_equal
from bcdesk.destinations.metadata.history import (
    CompanyHistory,
    HistoryRecord,
    read_history_record,
    write_history_record,
)
from bcdesk.destinations.metadata.tables import MetadataTables, table_key
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import MOMENT, TableSchema
from bcdesk.destinations.writing.history import VALID_FROM, VALID_TO, HistoryTable
from bcdesk.destinations.writing.merge import not_flagged
from bcdesk.model.destination import Bookmark
from bcdesk.model.filling import date_columns, missing_columns
from bcdesk.model.layout import CLOSING_COLUMN, COMPANY_COLUMN, Column
from bcdesk.model.tables import ROW_VERSION, SYSTEM_FIELDS, SYSTEM_ID
from bcdesk.model.values import moment_text, now_text

_STAMPS = frozenset(each.no for each in SYSTEM_FIELDS) - {SYSTEM_ID}
_ENDPOINT_STAMPS = frozenset(
    ("lastmodifieddatetime", "systemmodifiedat", "systemmodifiedby", "systemcreatedat", "systemcreatedby")
)


def current_record(history: HistoryTable, metadata: MetadataTables, key: str) -> HistoryRecord:
    """If something has dropped or emptied the history, no company's versions follow the copy any more."""
    record = read_history_record(history.session, metadata, key)
    return record if not record.last or history.has_rows() else HistoryRecord()


def next_moment(last: str) -> str:
    """The present time, or just after `last` if the clock has not passed it. So no period is empty or backwards."""
    now = now_text()
    return now if now > last else moment_text(datetime.fromisoformat(last) + timedelta(milliseconds=1))


def _last_moment(history: HistoryTable) -> str:
    ends: list[sa.ColumnElement[Any]] = [
        sa.func.max(column) for column in history.session.columns(history.schema, (VALID_FROM, VALID_TO))
    ]
    (row,) = convert_columns(history.session.query(sa.select(*ends)), [reader_of(MOMENT)] * 2)
    return max(filter(None, row), default="")


def stop_history(history: HistoryTable, metadata: MetadataTables, key: str, company: str) -> None:
    """Ends the company's current versions, because nothing will be known about the time that follows."""
    record = current_record(history, metadata, key)
    moment = next_moment(record.last or _last_moment(history))
    if history.rewrite({VALID_TO: moment}, history.of_company(company), history.is_current):
        record.last = moment
    record.companies.pop(company, None)
    write_history_record(history.session, metadata, key, record)


@dataclass
class Versions:
    """Records one company's changes in one transaction. All that it records gets the same time."""

    session: Session
    metadata: MetadataTables
    target: TargetTable
    schema: TableSchema
    company: str
    bookmark: Bookmark | None
    """The copy's bookmark before this transaction."""
    partial_since: dict[str, str] = field(default_factory=dict)
    """By company, when the sync that is under way first made a version from single columns."""

    def __post_init__(self) -> None:
        self._history, self._key = HistoryTable(self.session, self.schema), table_key(self.target.live)
        self._record = current_record(self._history, self.metadata, self._key)

    @property
    def is_started(self) -> bool:
        return self.company in self._record.companies

    def start(self) -> None:
        """Takes the copy's rows as they are. The caller knows that they are the ones that bcdesk left."""
        missing = missing_columns(self.target.layout, self.bookmark) if self.bookmark else []
        dates = tuple(each.field.no for each in date_columns(self.target.layout.columns) if each not in missing)
        unfilled = tuple(each.field.no for each in missing)
        self._record.companies[self.company] = CompanyHistory(unfilled, dates, self._masks)
        self._record_all()
        self._store()
        # The caller's own change is a later version.
        self.__dict__.pop("_moment", None)

    def record_load(self) -> None:
        """Call this once all the company's rows have just come from BC."""
        self._record.companies.setdefault(self.company, CompanyHistory(masks=self._masks))
        self.partial_since.pop(self.company, None)
        self._record_all()
        self.end_fill()

    def end_fill(self) -> None:
        layout, state = self.target.layout, self._record.companies[self.company]
        state.unfilled = tuple(no for no in state.unfilled if no not in layout.positions)
        state.dates = tuple(column.field.no for column in date_columns(layout.columns))
        state.masks = self._masks
        self._store()

    def record_rows(self, batch: TableSchema, rows: int) -> None:
        """Call this once the `rows` whole rows of `batch` are in the copy."""
        live = self.target.with_retired
        among = self._among(self.schema, batch)
        if since := self.partial_since.get(self.company):
            # A sync writes FlowFields and dimensions before the rows, and BC never had that mixture of new and old.
            self._overwrite(live, self._names, among, self._column(VALID_FROM) >= since)
        self._record_rows(among, [self._among(live, batch)], rows)

    def record_columns(self, batch: TableSchema) -> None:
        """Call this once the columns of `batch` are in the copy. The other values come from the current versions."""
        session, among = self.session, self._among(self.schema, batch)
        names = [name for name in batch.column_names if name not in self.target.identity]
        if since := self.partial_since.get(self.company):
            self._overwrite(batch, names, among, self._column(VALID_FROM) >= since)
        if self._end_changed(batch, sa.and_(among, *self._has_its_own_sets(batch))):
            values = [session.column(batch if batch.find(name) else self.schema, name) for name in self._names]
            self._begin(values, among, self._is_same_record(batch), self._column(VALID_TO) == self._moment)
            self.partial_since.setdefault(self.company, self._moment)
        self._overwrite(batch, [name for name in self._uncompared if name in names], among)

    def _has_its_own_sets(self, batch: TableSchema) -> list[Condition]:
        """Dimensions are corrected by the copy's set ids, and another program may have changed one of those."""
        session, target = self.session, self.target
        names = [
            target.name_of(no)
            for no, columns in target.layout.dimensions.items()
            if any(batch.find(target.name_of(column.field.no)) for column in columns)
        ]
        if not names:
            return []
        # A set id that is still to be filled is NULL, and equals nothing.
        is_other = sa.or_(*(self._column(name) != session.column(target.live, name) for name in names))
        return [~any_row(session.table(target.live), self._is_same_record(target.live), is_other)]

    def record_blanks(self, blanks: Mapping[str, object], rows: Sequence[Condition]) -> None:
        """Gives BC's blanks to the current versions of the copy's `rows`, wherever they have no value yet."""
        columns = {name: self._column(name) for name in blanks}
        values = {
            name: sa.case((column.is_(None), sa.literal(blanks[name], column.type)), else_=column)
            for name, column in columns.items()
        }
        lacks_a_value = sa.or_(*(column.is_(None) for column in columns.values()))
        is_same = self._is_same_record(self.target.live)
        self._history.rewrite(values, is_same, self._history.is_current, lacks_a_value, *rows)

    def record_deletions(self, ids: TableSchema | None = None) -> None:
        """Ends the versions of the records that have left the copy: those among `ids`, or else all the company's."""
        session, live = self.session, self.target.live
        is_there = any_row(session.table(live), self._is_same_record(live), *not_flagged(session, live))
        self._end(self._among(self.schema, ids) if ids else self._history.of_company(self.company), ~is_there)

    def record_repair(self) -> None:
        """Call this once a copy that another program changed has BC's ids and row versions again.

        A row that it deleted or put back needed no write if BC has done the same, so nothing has recorded that yet.
        """
        session, live = self.session, self.target.with_retired
        self.record_deletions()
        name = self.target.name_of(ROW_VERSION)
        is_outdated = any_row(
            session.table(live), self._is_same_record(live), self._column(name) != session.column(live, name)
        )
        present = [session.column(live, COMPANY_COLUMN) == self.company, *not_flagged(session, live)]
        self._record_rows(sa.and_(self._history.of_company(self.company), is_outdated), present, None)

    def _record_all(self) -> None:
        session, live = self.session, self.target.with_retired
        present = [session.column(live, COMPANY_COLUMN) == self.company, *not_flagged(session, live)]
        own = self._history.of_company(self.company)
        if self._history.has_rows(own, self._history.is_current):
            self.record_deletions()
            self._record_rows(own, present, None)
        elif self._begin(session.columns(live, self._names), *present):
            session.run_ddl(lambda dialect: dialect.analyze(self.schema))

    def _record_rows(self, versions: Condition, rows: Sequence[Condition], count: int | None) -> None:
        """`versions` and `rows` pick the same records, in the history and in the copy."""
        session, live = self.session, self.target.with_retired
        self._end_changed(live, versions)
        has_version = any_row(session.table(self.schema), self._is_same_record(live), self._history.is_current)
        if self._begin(session.columns(live, self._names), *rows, ~has_version) != count:
            self._overwrite(live, self._uncompared, versions)

    def _end_changed(self, source: TableSchema, versions: Condition) -> int:
        def differ(names: Sequence[str]) -> Condition:
            return RowsDiffer(self.session.columns(self.schema, names), self.session.columns(source, names))

        # A value that has been filled can change like any other.
        tests = [
            sa.and_(self._column(name).is_not(None), differ([name])) for name in self._unfilled if source.find(name)
        ]
        if compared := [name for name in self._compared if source.find(name)]:
            tests.append(differ(compared))
        if not tests:
            return 0
        return self._end(versions, any_row(self.session.table(source), self._is_same_record(source), sa.or_(*tests)))

    def _end(self, *conditions: Condition) -> int:
        return self._note(self._history.rewrite({VALID_TO: self._moment}, self._history.is_current, *conditions))

    def _begin(self, values: Sequence[sa.Column[Any]], *conditions: Condition) -> int:
        session, start = self.session, self._column(VALID_FROM)
        rows = sa.select(*values, sa.literal(self._moment, start.type)).where(*conditions)
        columns = [*session.columns(self.schema, self._names), start]
        insert = sa.insert(session.table(self.schema)).from_select(columns, rows, include_defaults=False)
        return self._note(session.change(insert))

    def _overwrite(self, source: TableSchema, names: Sequence[str], *conditions: Condition) -> None:
        """Brings columns of current versions up to date, without making a version."""
        if names := [name for name in names if name not in self.target.identity]:
            old, new = self.session.columns(self.schema, names), self.session.columns(source, names)
            picked = (self._is_same_record(source), self._history.is_current, *conditions, RowsDiffer(old, new))
            self._history.rewrite(dict(zip(names, new, strict=True)), *picked)

    def _note(self, changed: int) -> int:
        if changed and self._record.last != self._moment:
            self._record.last = self._moment
            self._store()
        return changed

    def _store(self) -> None:
        write_history_record(self.session, self.metadata, self._key, self._record)

    @cached_property
    def _moment(self) -> str:
        return next_moment(self._record.last or _last_moment(self._history))

    @cached_property
    def _names(self) -> list[str]:
        return [name for name in self.schema.column_names if name not in (VALID_FROM, VALID_TO)]

    @cached_property
    def _unfilled(self) -> list[str]:
        layout, numbers = self.target.layout, self._record.companies[self.company].unfilled
        missing = missing_columns(layout, self.bookmark) if numbers and self.bookmark else layout.columns
        return [
            self.target.name_of(column.field.no)
            for column in missing
            if column.field.no in numbers and self._can_differ(column)
        ]

    @cached_property
    def _compared(self) -> list[str]:
        """The columns in which any difference makes a new version."""
        target, layout = self.target, self.target.layout
        names = [target.name_of(column.field.no) for column in layout.columns if self._can_differ(column)]
        dates = {column.field.no if self._can_differ(column) else None for column in date_columns(layout.columns)}
        # The flag is made from all the dates together, so it can change merely because one is added, dropped or masked.
        if layout.has_closing and dates == set(self._record.companies[self.company].dates):
            names.append(target.live.column(CLOSING_COLUMN).name)
        return [name for name in names if name not in self._unfilled and name not in target.identity]

    @cached_property
    def _uncompared(self) -> list[str]:
        compared = set(self._compared)
        return [name for name in self._names if name not in compared]

    @property
    def _masks(self) -> dict[int, str]:
        return {column.field.no: column.field.mask for column in self.target.layout.columns if column.field.mask}

    def _can_differ(self, column: Column) -> bool:
        """A value that was read with another mask, or without one, does not show whether BC has changed it."""
        earlier_mask = self._record.companies[self.company].masks.get(column.field.no, "")
        return column.field.mask == earlier_mask and not self._is_stamp(column)

    def _is_stamp(self, column: Column) -> bool:
        table, name = self.target.layout.table, column.field.name
        if column.field.no in table.key:
            return False
        if column.field.no in _STAMPS:
            return True
        is_modified_at = self.bookmark is not None and name == self.bookmark.stamp
        return bool(table.endpoint) and (is_modified_at or name.casefold() in _ENDPOINT_STAMPS)

    def _column(self, name: str) -> sa.Column[Any]:
        return self.session.column(self.schema, name)

    def _is_same_record(self, other: TableSchema) -> Condition:
        return columns_equal(*(self.session.columns(each, self.target.identity) for each in (self.schema, other)))

    def _among(self, table: TableSchema, ids: TableSchema) -> Condition:
        return IsAmong(*(self.session.columns(each, self.target.identity) for each in (table, ids)))
