"""The rows that a table number, a view, ranges and filters select."""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from bcdesk.demo.errors import ConnectorError
from bcdesk.demo.messages import FieldFilter, Range, ReadRequest, SelectionRequest
from bcdesk.demo.reading.estimate import ScanEstimate, flow_field_cost
from bcdesk.demo.reading.filters import Filter, filter_between, filter_limits, invalid_filter, parse_filter
from bcdesk.demo.reading.flowfields import value_getter
from bcdesk.demo.reading.indexes import EXACT, ZERO, Indexes
from bcdesk.demo.reading.views import parse_view
from bcdesk.demo.storage.state import BcCompany, DatabaseState, store_id_of
from bcdesk.demo.storage.store import RowStore, ScanRange
from bcdesk.demo.tables.schema import VERSION, BcField, BcTable, Key, Row, Value
from bcdesk.demo.tables.values import BLANKS, blank_value, from_wire

_SYSTEM_TABLES = 2_000_000_000


@dataclass
class ScanCounter:
    """Adds up the rows that one request has scanned."""

    rows: int = 0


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


def _flow_filters(table: BcTable, ranges: Sequence[Range]) -> list[Filter]:
    filters: dict[int, Filter] = {}
    for ends in ranges:
        field = table.fields.get(ends.field)
        if field is None or not field.usable or field.kind != "FlowFilter":
            raise ConnectorError("no_field", f"Field {ends.field} of table {table.id} is not a FlowFilter.")
        if field.no in filters:
            raise ConnectorError("request", "A FlowFilter takes one range.")
        filters[field.no] = filter_between(field, wire_value(field, ends.first), wire_value(field, ends.last))
    return list(filters.values())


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
        flow_filters: Sequence[Filter] = (),
        indexes: Indexes | None = None,
    ) -> None:
        self.table = table
        self.store = state.store(store_id_of(company, table))
        self.estimate = ScanEstimate(table, self.store, filters, indexes or Indexes())
        self._state, self._company, self._flow_filters = state, company, flow_filters
        self._range = ScanRange(*filter_limits(filters, table.key[0]), *filter_limits(filters, VERSION))
        self._tests = [(value_getter(state, company, table, part.field, flow_filters), part.test) for part in filters]
        # If the scan range says all that the filters say, rows need no test and can be counted without being read.
        self._range_suffices = all(part.exact and part.field.no in (table.key[0], VERSION) for part in filters)

    def matches(self, row: Row) -> bool:
        return all(test(value(row)) for value, test in self._tests)

    def rows(self, order: str = "key", after: Key | None = None) -> Iterator[Row]:
        if order == "version":
            rows = self.store.scan_by_version(self._range)
        elif self.store.ledger and (numbers := self.estimate.sought_entries()) is not None:
            return filter(self.matches, self._among(numbers, after, descending=order == "keyDescending"))
        else:
            rows = self.store.scan(self._range, after, descending=order == "keyDescending")
        return rows if self._range_suffices else filter(self.matches, rows)

    def _among(self, numbers: list[int], after: Key | None, descending: bool) -> Iterator[Row]:
        """These computed entries and all the written ones, in key order and beyond the key `after`."""
        low, high = self._range.low or -math.inf, self._range.high or math.inf
        if after is not None:
            low, high = (low, min(high, after[0] - 1)) if descending else (max(low, after[0] + 1), high)
        numbers = numbers[bisect_left(numbers, low) : bisect_right(numbers, high)]
        keys = sorted((key for key in self.store.written if low <= key[0] <= high), reverse=descending)
        computed, written = (
            self.store.entries(numbers[::-1] if descending else numbers),
            map(self.store.written.__getitem__, keys),
        )
        return iter(heapq.merge(computed, written, key=lambda row: row.get(1, 0), reverse=descending))

    def count(self) -> int:
        return self.store.count(self._range) if self._range_suffices else sum(1 for _ in self.rows())

    def sums(self, numbers: Sequence[int]) -> list[Decimal]:
        groups = self.estimate.summed_groups(numbers)
        amounts = self.rows() if groups is None else (group.totals for group in groups if self.matches(group.values))
        totals = [ZERO] * len(numbers)
        for row in amounts:
            totals = [EXACT.add(total, Decimal(row.get(no, 0))) for total, no in zip(totals, numbers, strict=True)]
        return totals

    def flow_field_costs(self, numbers: Sequence[int]) -> list[Callable[[Row], int]]:
        """For each FlowField among these fields, the rows that are scanned to calculate it for one row."""
        fields = [field for no in numbers if (field := wire_field(self.table, no)).kind == "FlowField"]
        return [
            flow_field_cost(self._state, self._company, self.table, field, self._flow_filters, self.estimate.indexes)
            for field in fields
        ]

    def projection(self, numbers: Sequence[int]) -> Callable[[Row], list[Value]]:
        fields = [wire_field(self.table, no) for no in numbers]
        blanks = [blank_value(field) for field in fields]
        calculated = [
            (index, value_getter(self._state, self._company, self.table, field, self._flow_filters))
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
    flow_filters = _flow_filters(table, request.flow_filters) if isinstance(request, ReadRequest) else []
    return RowSelection(state, company, table, filters, flow_filters, indexes)
