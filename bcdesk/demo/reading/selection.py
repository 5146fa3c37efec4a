"""The rows that a table number, a view, ranges and filters select, and what finding them would cost SQL Server."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from bcdesk.demo.errors import ConnectorError
from bcdesk.demo.messages import FieldFilter, SelectionRequest
from bcdesk.demo.reading.filters import Filter, filter_between, filter_limits, invalid_filter, parse_filter
from bcdesk.demo.reading.flowfields import value_getter
from bcdesk.demo.reading.indexes import EXACT, ZERO, Group, Index, Indexes, secondary_keys
from bcdesk.demo.reading.views import parse_view
from bcdesk.demo.storage.state import BcCompany, DatabaseState, store_id_of
from bcdesk.demo.storage.store import RowStore, ScanRange
from bcdesk.demo.tables.collation import key_of
from bcdesk.demo.tables.schema import SYSTEM_ID, VERSION, BcField, BcTable, Key, Row, Value
from bcdesk.demo.tables.values import BLANKS, blank_value, from_wire

# Lists of values on several key fields multiply.
_MAX_SEEKS = 10_000

_SYSTEM_TABLES = 2_000_000_000


@dataclass
class ScanCounter:
    """Adds up the rows that one request has scanned."""

    rows: int = 0


@dataclass(frozen=True)
class ScanEstimate:
    """Works out how many rows SQL Server would read. docs/reference/demo.md states the model.

    The counts come from positions in the store, so no computed entry is made for them.
    """

    table: BcTable
    store: RowStore
    filters: Sequence[Filter]
    indexes: Indexes

    def all_rows(self) -> int:
        """Returns the rows that are scanned to count or to read every match."""
        return self.page("key", None, None)

    def count(self) -> int:
        """BC answers a count with no filter from the table's index of sums, if it has one."""
        if self.table.sum_key and not self.filters:
            return self.store.count_groups(self.table.sum_key)
        return self.all_rows()

    def sum(self, no: int) -> int:
        """BC adds up one field at a time. It reads an index of sums if one has that field and every filtered field."""
        if key := self._sum_key([no]):
            return self._index(key).count_groups(self._key_ranges(key))
        return self.all_rows()

    def summed_groups(self, numbers: Sequence[int]) -> Iterator[Group] | None:
        """The rows that are read from an index of sums for these fields, if one can answer."""
        key = self._sum_key(numbers)
        return self._index(key).groups(self._key_ranges(key)) if key else None

    def _sum_key(self, numbers: Sequence[int]) -> tuple[int, ...] | None:
        filtered = {part.field.no for part in self.filters}
        keys = (key for key in secondary_keys(self.table) if key.sums and set(numbers) <= set(key.sums))
        return next((key.fields for key in keys if filtered <= set(key.fields)), None)

    def _index(self, key: tuple[int, ...]) -> Index:
        return self.indexes.of(self.table, self.store, key)

    def page(self, order: str, after: Key | None, last: Row | None) -> int:
        """Returns the rows that the cheapest index scans for a page.

        `last` is the row at which the reading stopped, or None if it ran to the end.
        """
        oldest, newest = filter_limits(self.filters, VERSION)
        stop = None
        if last is not None and order == "version":
            newest = int(last[VERSION])
        elif last is not None:
            stop = key_of(self.table, last)
        plans = [
            sum(
                self._rows_between(ends, after, stop, order == "keyDescending")
                for ends in self._key_ranges(self.table.key)
            )
        ]
        if (ids := self._points(SYSTEM_ID)) is not None:
            plans.append(len(ids))
        if self.table.version_key and (oldest, newest) != (None, None):
            plans.append(self.store.count(ScanRange(oldest=oldest, newest=newest)))
        return min(plans)

    def _rows_between(self, ends: tuple[Key, Key], after: Key | None, stop: Key | None, descending: bool) -> int:
        first, end = self.store.rank(ends[0]), self.store.rank(ends[1], inclusive=True)
        if after is not None and descending:
            end = min(end, self.store.rank(after))
        elif after is not None:
            first = max(first, self.store.rank(after, inclusive=True))
        if stop is not None and descending:
            first = max(first, self.store.rank(stop))
        elif stop is not None:
            end = min(end, self.store.rank(stop, inclusive=True))
        return max(0, end - first)

    def _key_ranges(self, key: Sequence[int]) -> list[tuple[Key, Key]]:
        """An index serves equal values on its leading fields, and then one range."""
        prefixes: list[Key] = [()]
        for no in key:
            points = self._points(no)
            if points is None or len(points) * len(prefixes) > _MAX_SEEKS:
                low, high = (() if end is None else (end,) for end in filter_limits(self.filters, no))
                return [(prefix + low, prefix + high) for prefix in prefixes]
            prefixes = [(*prefix, point) for prefix in prefixes for point in points]
        return [(prefix, prefix) for prefix in prefixes]

    def _points(self, no: int) -> list[Any] | None:
        """The single values that the filters leave for the field, if they list any."""
        listed = [part.points for part in self.filters if part.field.no == no and part.points]
        if not listed:
            return None
        low, high = filter_limits(self.filters, no)
        return [point for point in frozenset.intersection(*listed) if low <= point <= high]


def open_table(state: DatabaseState, number: int) -> BcTable:
    table = state.tables.get(number)
    if table is None:
        raise ConnectorError("no_table", f"Table {number} does not exist.")
    if table.removed:
        raise ConnectorError("refused", f"Table {number} is removed.")
    return table


def wire_field(table: BcTable, no: int) -> BcField:
    """Returns the field, provided that the protocol can carry its values."""
    field = table.readable_field(no)
    if field.type not in BLANKS:
        raise ConnectorError("no_field", f"Field {no} of table {table.id} has the unsupported type {field.type}.")
    return field


def wire_value(field: BcField, value: object) -> Value:
    try:
        return from_wire(field, value)
    except ValueError as error:
        raise ConnectorError("request", str(error)) from None


def _field_filter(table: BcTable, request: FieldFilter) -> Filter:
    field = table.readable_field(request.field)
    if not request.expression.strip():
        raise ConnectorError("request", "A filter with an empty expression would select every row.")
    values = [wire_value(wire_field(table, field.no), value) for value in request.values or []]
    try:
        return parse_filter(field, request.expression, values)
    except ValueError as error:
        raise invalid_filter(table, field, request.expression, error) from None


def _refuse_virtual(table: BcTable, store: RowStore) -> None:
    first = next(store.scan(), None) if table.id >= _SYSTEM_TABLES else None
    if first and int(first[VERSION]) <= 1:
        raise ConnectorError("refused", f"Table {table.id} is virtual: its rows have no version.")


class RowSelection:
    def __init__(
        self,
        state: DatabaseState,
        company: BcCompany,
        table: BcTable,
        filters: Sequence[Filter],
        indexes: Indexes | None = None,
    ) -> None:
        self.table = table
        self.store = state.store(store_id_of(company, table))
        self.estimate = ScanEstimate(table, self.store, filters, indexes or Indexes())
        self._state, self._company = state, company
        self._range = ScanRange(*filter_limits(filters, table.key[0]), *filter_limits(filters, VERSION))
        self._tests = [(value_getter(state, company, table, part.field), part.test) for part in filters]
        # If the scan range says all that the filters say, rows need no test and can be counted without being read.
        self._range_suffices = all(part.exact and part.field.no in (table.key[0], VERSION) for part in filters)

    def matches(self, row: Row) -> bool:
        return all(test(value(row)) for value, test in self._tests)

    def rows(self, order: str = "key", after: Key | None = None) -> Iterator[Row]:
        if order == "version":
            rows = self.store.scan_by_version(self._range)
        else:
            rows = self.store.scan(self._range, after, descending=order == "keyDescending")
        return rows if self._range_suffices else filter(self.matches, rows)

    def count(self) -> int:
        return self.store.count(self._range) if self._range_suffices else sum(1 for _ in self.rows())

    def sums(self, numbers: Sequence[int]) -> list[Decimal]:
        amounts: Iterator[Row] = self.rows()
        if (groups := self.estimate.summed_groups(numbers)) is not None:
            amounts = (group.totals for group in groups if self.matches(group.values))
        totals = [ZERO] * len(numbers)
        for row in amounts:
            totals = [EXACT.add(total, Decimal(row.get(no, 0))) for total, no in zip(totals, numbers, strict=True)]
        return totals

    def projection(self, numbers: Sequence[int]) -> Callable[[Row], list[Value]]:
        fields = [wire_field(self.table, no) for no in numbers]
        blanks = [blank_value(field) for field in fields]
        calculated = [
            (index, value_getter(self._state, self._company, self.table, field))
            for index, field in enumerate(fields)
            if field.kind == "FlowField"
        ]

        def project(row: Row) -> list[Value]:
            values = list(map(row.get, numbers, blanks))
            for index, calculate in calculated:
                values[index] = calculate(row)
            return values

        return project


def select_rows(
    state: DatabaseState, company: BcCompany, request: SelectionRequest, indexes: Indexes | None = None
) -> RowSelection:
    """Checks a request of the connector's protocol as the connector does, and returns the rows that it selects."""
    table = open_table(state, request.table)
    access = state.access(company, table.id)
    if access == "deny":
        raise ConnectorError("no_permission", f"You may not read table {table.id}.")
    if access == "security_filter":
        raise ConnectorError("security_filter", f"Your permission on table {table.id} has a security filter.")
    _refuse_virtual(table, state.store(store_id_of(company, table)))
    filters = parse_view(table, request.view)
    for ends in request.ranges:
        field = wire_field(table, ends.field)
        filters.append(filter_between(field, wire_value(field, ends.first), wire_value(field, ends.last)))
    filters += [_field_filter(table, field_filter) for field_filter in request.filters]
    return RowSelection(state, company, table, filters, indexes)
