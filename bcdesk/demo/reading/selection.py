"""The rows that a table number, a view, ranges and filters name."""

from collections.abc import Callable, Iterator, Sequence

from bcdesk.demo.errors import ConnectorError
from bcdesk.demo.messages import FieldFilter, SelectionRequest
from bcdesk.demo.reading.filters import Filter, filter_between, filter_limits, invalid_filter, parse_filter
from bcdesk.demo.reading.flowfields import value_getter
from bcdesk.demo.reading.scans import ScanEstimate
from bcdesk.demo.reading.views import parse_view
from bcdesk.demo.storage.state import BcCompany, DatabaseState, store_id_of
from bcdesk.demo.storage.store import RowStore, ScanRange
from bcdesk.demo.tables.schema import VERSION, BcField, BcTable, Key, Row, Value
from bcdesk.demo.tables.values import BLANKS, blank_value, from_wire

_SYSTEM_TABLES = 2_000_000_000


def open_table(state: DatabaseState, number: int) -> BcTable:
    table = state.tables.get(number)
    if table is None:
        raise ConnectorError("no_table", f"Table {number} does not exist.")
    if table.removed:
        raise ConnectorError("refused", f"Table {number} is removed.")
    return table


def wire_field(table: BcTable, no: int) -> BcField:
    """A field whose values the protocol can carry."""
    field = table.readable(no)
    if field.type not in BLANKS:
        raise ConnectorError("no_field", f"Field {no} of table {table.id} has the unsupported type {field.type}.")
    return field


def wire_value(field: BcField, value: object) -> Value:
    try:
        return from_wire(field, value)
    except ValueError as error:
        raise ConnectorError("request", str(error)) from None


def _field_filter(table: BcTable, asked: FieldFilter) -> Filter:
    field = table.readable(asked.field)
    if not asked.expression.strip():
        raise ConnectorError("request", "A filter with an empty expression would select every row.")
    values = [wire_value(wire_field(table, field.no), value) for value in asked.values or []]
    try:
        return parse_filter(field, asked.expression, values)
    except ValueError as error:
        raise invalid_filter(table, field, asked.expression, error) from None


def _refuse_virtual(table: BcTable, store: RowStore) -> None:
    first = next(store.scan(), None) if table.id >= _SYSTEM_TABLES else None
    if first and int(first[VERSION]) <= 1:
        raise ConnectorError("refused", f"Table {table.id} is virtual: its rows have no version.")


class RowSelection:
    def __init__(
        self, state: DatabaseState, company: BcCompany, table: BcTable, filters: Sequence[Filter] = ()
    ) -> None:
        self.table = table
        self.store = state.store(store_id_of(company, table))
        self.scan = ScanEstimate(table, self.store, filters)
        self._state, self._company = state, company
        self._span = ScanRange(*filter_limits(filters, table.key[0]), *filter_limits(filters, VERSION))
        self._tests = [(value_getter(state, company, table, each.field), each.test) for each in filters]
        self._span_suffices = all(each.exact and each.field.no in (table.key[0], VERSION) for each in filters)

    @classmethod
    def requested(cls, state: DatabaseState, company: BcCompany, request: SelectionRequest) -> "RowSelection":
        table = open_table(state, request.table)
        access = state.access(company, table.id)
        if access == "deny":
            raise ConnectorError("no_permission", f"You may not read table {table.id}.")
        if access == "security_filter":
            raise ConnectorError("security_filter", f"Your permission on table {table.id} has a security filter.")
        _refuse_virtual(table, state.store(store_id_of(company, table)))
        filters = parse_view(table, request.view)
        for each in request.ranges:
            field = wire_field(table, each.field)
            filters.append(filter_between(field, wire_value(field, each.first), wire_value(field, each.last)))
        filters += [_field_filter(table, each) for each in request.filters]
        return cls(state, company, table, filters)

    def holds(self, row: Row) -> bool:
        return all(test(value(row)) for value, test in self._tests)

    def rows(self, order: str = "key", after: Key | None = None) -> Iterator[Row]:
        if order == "version":
            rows = self.store.scan_by_version(self._span)
        else:
            rows = self.store.scan(self._span, after, descending=order == "keyDescending")
        return rows if self._span_suffices else filter(self.holds, rows)

    def count(self) -> int:
        return self.store.count(self._span) if self._span_suffices else sum(1 for _ in self.rows())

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
