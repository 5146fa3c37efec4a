"""One company's table as the copy has it, under the user's own names."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

import sqlalchemy as sa

from bcdesk.destinations.cells import convert_columns
from bcdesk.destinations.constructs import Condition, CountRows
from bcdesk.destinations.sqlite import SqliteDialect
from bcdesk.destinations.writing.table_rows import SqlTableRows
from bcdesk.model.layout import CLOSING_COLUMN, Row
from bcdesk.model.sums import Amounts, ClosingDate, ValueRange
from bcdesk.model.tables import ROW_VERSION
from bcdesk.reporting.reconcile.records import (
    ENTRY_NO,
    PARTY_ENTRY_GROUP,
    PARTY_ENTRY_NO,
    Day,
    LedgerKind,
    Ranges,
    Record,
    added,
    as_day,
    as_decimal,
    calendar_day,
    month_of,
    rounded,
)

_NUMBERS_PER_QUERY = 500
_UNITS = 10_000


class Extent(NamedTuple):
    entries: int
    first: int
    last: int
    totals: Amounts


class CopyLedger:
    def __init__(self, rows: SqlTableRows, kind: LedgerKind, fields: Sequence[int]) -> None:
        self.kind = kind
        self._rows, self._session, self._fields = rows, rows.session, fields
        self._is_sqlite = isinstance(rows.session.dialect, SqliteDialect)

    def extent(self, ranges: Ranges) -> Extent:
        number = self._column(ENTRY_NO)
        selected = [CountRows(), sa.func.min(number), sa.func.max(number), *self._sums()]
        ((count, first, last, *totals),) = self._query(sa.select(*selected).where(*self._within(ranges)))
        return Extent(int(count), int(first or 0), int(last or 0), self._amounts(totals))

    def extents_by_month(self) -> dict[date, Extent]:
        day, number = self._column(self.kind.date), self._column(ENTRY_NO)
        query = sa.select(day, CountRows(), sa.func.min(number), sa.func.max(number), *self._sums())
        days: dict[date, list[Extent]] = defaultdict(list)
        for value, count, first, last, *totals in self._query(query.where(*self._within(())).group_by(day)):
            days[month_of(as_day(value))].append(Extent(int(count), int(first), int(last), self._amounts(totals)))
        return {
            month: Extent(
                sum(part.entries for part in parts),
                min(part.first for part in parts),
                max(part.last for part in parts),
                added((part.totals for part in parts), len(self.kind.amounts)),
            )
            for month, parts in days.items()
        }

    def ends(self) -> tuple[int, int] | None:
        found = self._rows.key_range(self._rows.target.layout.table.by_number[ENTRY_NO])
        return (found.low, found.high) if found else None

    def totals_by(self, fields: Sequence[int], ranges: Ranges = ()) -> dict[Row, Amounts]:
        keys = list(map(self._column, fields))
        query = sa.select(*keys, *self._sums()).where(*self._within(ranges)).group_by(*keys)
        rows = convert_columns(self._query(query), [*map(self._reader, fields), *(None for _ in self.kind.amounts)])
        return {row[: len(keys)]: self._amounts(row[len(keys) :]) for row in rows}

    def totals_by_day(self) -> dict[Day, Amounts]:
        keys = [self._column(self.kind.date), self._closing]
        rows = self._query(sa.select(*keys, *self._sums()).where(*self._within(())).group_by(*keys))
        return {as_day(day, is_closing): self._amounts(totals) for day, is_closing, *totals in rows}

    def totals_by_entry_group(self, entries: "CopyLedger", ranges: Ranges) -> Iterator[tuple[str, int, Decimal]]:
        """Adds up detailed entries by their ledger entry's posting group, and by their own transaction."""
        keys = [entries._column(PARTY_ENTRY_GROUP), self._column(self.kind.transaction)]
        conditions = [*self._within(ranges), *entries._within(()), self._belongs_to(entries)]
        for group, transaction, *totals in self._query(
            sa.select(*keys, *self._sums()).where(*conditions).group_by(*keys)
        ):
            yield group or "", transaction or 0, self._amounts(totals)[0]

    def absent_entries(self, entries: "CopyLedger", most: int) -> list[int]:
        """The numbers of the ledger entries that detailed entries belong to, and that the copy lacks."""
        number = self._column(PARTY_ENTRY_NO)
        entry = sa.select(entries._column(ENTRY_NO)).where(*entries._within(()), self._belongs_to(entries))
        query = sa.select(number).where(*self._within(()), ~entry.exists()).group_by(number).order_by(number)
        return [int(no or 0) for (no,) in self._query(query.limit(most))]

    def records(self, ranges: Ranges) -> list[Record]:
        return self._records(self._within(ranges))

    def records_numbered(self, numbers: Collection[int]) -> list[Record]:
        ordered, records = sorted(numbers), []
        for start in range(0, len(ordered), _NUMBERS_PER_QUERY):
            among = self._column(ENTRY_NO).in_(ordered[start : start + _NUMBERS_PER_QUERY])
            records += self._records([*self._within(()), among])
        return records

    def numbers_where_unequal(self, one: int, other: int, ranges: Ranges, most: int) -> list[int]:
        number = self._column(ENTRY_NO)
        query = sa.select(number).where(*self._within(ranges), self._column(one) != self._column(other))
        return [int(no) for (no,) in self._query(query.order_by(number).limit(most))]

    def _records(self, conditions: Sequence[Condition]) -> list[Record]:
        kind, fields = self.kind, [ROW_VERSION, *self._fields]
        rows = self._query(sa.select(self._closing, *map(self._column, fields)).where(*conditions))
        records = []
        for is_closing, version, *row in convert_columns(rows, [None, *map(self._reader, fields)]):
            values = dict(zip(self._fields, row, strict=True))
            values[kind.date] = as_day(values[kind.date], is_closing)
            values |= {no: as_decimal(values[no]) for no in kind.amounts}
            records.append(Record(kind, values, int(as_decimal(version))))
        return records

    def _belongs_to(self, entries: "CopyLedger") -> Condition:
        return entries._column(ENTRY_NO) == self._column(PARTY_ENTRY_NO)

    def _within(self, ranges: Ranges) -> list[Condition]:
        return [*self._rows.present_rows(), *(condition for item in ranges for condition in self._conditions(item))]

    def _conditions(self, values: ValueRange) -> Iterator[Condition]:
        column, low, high = self._column(values.field), values.low, values.high
        if not (isinstance(low, date | ClosingDate) and isinstance(high, date | ClosingDate)):
            yield column == sa.literal(low) if low == high else column.between(low, high)
            return
        first, last = calendar_day(low).isoformat(), calendar_day(high).isoformat()
        yield column.between(first, last)
        if isinstance(low, ClosingDate):
            yield sa.or_(column > first, self._closing == sa.literal(True))
        if not isinstance(high, ClosingDate):
            yield sa.or_(column < last, self._closing == sa.literal(False))

    def _sums(self) -> list[sa.ColumnElement[Any]]:
        """SQLite holds a decimal as text, and adds only whole numbers exactly."""
        columns = map(self._column, self.kind.amounts)
        if self._is_sqlite:
            return [sa.func.sum(sa.cast(sa.func.round(sa.cast(no, sa.REAL) * _UNITS), sa.Integer)) for no in columns]
        return [sa.func.sum(sa.cast(column, sa.Numeric(28, 4))) for column in columns]

    def _amounts(self, totals: Sequence[Any]) -> Amounts:
        return tuple(rounded(as_decimal(total) / (_UNITS if self._is_sqlite else 1)) for total in totals)

    def _column(self, no: int) -> sa.Column[Any]:
        return self._session.column(self._rows.schema, self._rows.target.name_of(no))

    def _reader(self, no: int) -> Any:
        target = self._rows.target
        return target.readers[target.layout.positions[no]]

    @property
    def _closing(self) -> sa.Column[Any]:
        return self._session.column(self._rows.schema, CLOSING_COLUMN)

    def _query(self, query: sa.Select[Any]) -> list[Row]:
        return self._session.read(lambda: self._session.query(query))
