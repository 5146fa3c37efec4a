"""A record variable: its current row, its filters and its order. A RecordRef and a FieldRef point at one."""

import re
import uuid

from bcdesk.demo.reading.filters import filter_limits
from bcdesk.demo.reading.flowfields import value_getter
from bcdesk.demo.storage.store import RowStore, ScanRange
from bcdesk.demo.tables.collation import key_of
from bcdesk.demo.tables.schema import SYSTEM_ID, VERSION
from tests.al.compiler import types
from tests.al.runtime import formats
from tests.al.runtime.values import AlError

_VALIDATED = types.ordinal(types.SIMPLE["securityfilter"], "Validated")


class Record:
    def __init__(self, session, table, is_temporary=False):
        self.session, self.table, self.company = session, table, session.company
        self.buffer = RowStore() if is_temporary else None
        """The rows of a temporary record."""
        self.row = {}
        """As it was read, in the form in which the demo stores it."""
        self.changes = {}
        """What was assigned or calculated since."""
        self._following = None
        self._calculators = {}
        self.reset()

    def reset(self):
        self.filters = {}
        """By filter group and field number."""
        self.group, self.key, self.is_ascending = 0, self.table.keys[0], True
        self.isolation, self.security = 0, _VALIDATED
        self.loaded = None
        """The numbers of the fields that a read loads, or None for all."""
        self.forget_position()

    def forget_position(self):
        """Next then searches again, from the values that the record has at that time."""
        self._following = None

    def enter(self):
        """The global variables of the table's own code."""
        return [*([] for _ in self.table.object.variables), [self]]

    def stored(self, column):
        if column.no in self.changes:
            return self.changes[column.no]
        return self.row.get(column.no, column.blank) if column.is_read_with_row else column.blank

    def read(self, column):
        if self.loaded is not None and column.no not in self.loaded and column.is_read_with_row:
            self.session.late_loads.add((self.table.id, column.no))
        value = self.stored(column)
        return column.to_al(value) if column.to_al else value

    def write(self, column, value):
        self.changes[column.no] = column.stored(value)
        if column.no in self.key or column.no in self.table.definition.key:
            self.forget_position()

    def variable(self, column):
        return _FieldVariable(self, column)

    def assign(self, other):
        self.show(other.row)
        self.changes = other.changes.copy()
        self.forget_position()

    def show(self, row):
        self.row, self.changes = row, {}

    def calculate(self, column):
        if column.is_read_with_row:
            raise AlError(f"The {column.name} field in the {self.table.name} table must be a FlowField.")
        if column.field.kind == "FlowField" and self.loaded is not None:
            # Which fields its formula needs is not known here, so any of them may be missing.
            self.session.late_loads.add((self.table.id, column.no))
        self.changes[column.no] = self._calculator(column.field)(self.row)

    def set_filter(self, column, condition):
        self.filters.pop((self.group, column.no), None)
        if condition:
            self.filters[self.group, column.no] = condition
        self.forget_position()

    def primary_key(self):
        return tuple(column.order(self.stored(column)) for column in self.table.key_columns)

    def record_id(self):
        texts = (formats.written(column.type, self.read(column)) for column in self.table.key_columns)
        quoted = ('"{}"'.format(text.replace('"', '""')) if re.search('^$|^"|,', text) else text for text in texts)
        found = _RecordId(f"{self.table.name}: {','.join(quoted)}")
        found.key = self.primary_key()
        return found

    def count(self):
        store, span, holds = self._selection(list(self.filters.values()))
        return sum(1 for _ in filter(holds, store.scan(span))) if holds else store.count(span)

    def matching(self, filters):
        """The rows that meet these filters in place of the record's own."""
        store, span, holds = self._selection(filters)
        return filter(holds, store.scan(span))

    def rows(self, forward, after_current=False):
        """The rows that meet the filters, in the order of the current key."""
        store, span, holds = self._selection(list(self.filters.values()))
        descending = forward != self.is_ascending
        if self.key == self.table.definition.key:
            return filter(holds, store.scan(span, self.primary_key() if after_current else None, descending))
        if self.key == (VERSION,) and not (descending or after_current):
            return filter(holds, store.scan_by_version(span))
        columns = [*(self.table.columns[no] for no in self.key), *self.table.key_columns]

        def position(row):
            return tuple(column.order(row.get(column.no, column.blank)) for column in columns)

        rows = sorted(filter(holds, store.scan(span)), key=position, reverse=descending)
        if not after_current:
            return iter(rows)
        here = position(self.row | self.changes)
        return (row for row in rows if (position(row) < here if descending else position(row) > here))

    def start(self, forward, after_current=False):
        """Goes to the first row in that direction, and says whether there is one."""
        self._following = (self.rows(forward, after_current), forward, self.session.writes)
        return self.advance(forward)

    def advance(self, forward):
        # After a write, as in BC, the rows are searched for again, so one that has moved in the key is met twice.
        if self._following is None or self._following[1:] != (forward, self.session.writes):
            return self.start(forward, after_current=True)
        row = next(self._following[0], None)
        if row is None:
            self.forget_position()
            return False
        self.show(row)
        return True

    def _selection(self, filters):
        first = self.table.definition.key[0]
        span = ScanRange(*filter_limits(filters, first), *filter_limits(filters, VERSION))
        store, hides = self.session.store_for(self, span)
        store = self._after_seek(store, filters)
        tests = [
            (self._calculator(each.field), each.test)
            for each in filters
            if each.field.kind != "FlowFilter" and not (each.exact and each.field.no in (first, VERSION))
        ]
        if not (tests or hides):
            return store, span, None
        return store, span, lambda row: all(test(value(row)) for value, test in tests) and not (hides and hides(row))

    def _after_seek(self, store, filters):
        """Where the filters fix the SystemId or the whole key, an index leaves one row at most."""
        system_id, *key = (_only_value(filters, no) for no in (SYSTEM_ID, *self.table.definition.key))
        if system_id is not None:
            row = store.find(_guid_of(system_id))
        elif None not in key:
            row = store.get(tuple(key))
        else:
            return store
        return RowStore([(key_of(self.table.definition, row), row)] if row else [])

    def _calculator(self, field):
        """A FlowField is calculated within the FlowFilters that the record has at that time."""
        flow_filters = tuple(each for each in self.filters.values() if each.field.kind == "FlowFilter")
        if (field.no, flow_filters) not in self._calculators:
            getter = value_getter(self.session.state, self.company, self.table.definition, field, flow_filters)
            self._calculators[field.no, flow_filters] = getter
        return self._calculators[field.no, flow_filters]


def _only_value(filters, no):
    low, high = filter_limits(filters, no)
    return low if low == high else None


def _guid_of(order):
    """Undoes the order in which the database sorts a Guid's bytes."""
    return str(uuid.UUID(bytes=order[:7:-1] + order[6:8] + order[:6]))


class _RecordId(str):
    """Two ids are compared by their keys, because the text drops a date's century and a time's seconds."""

    def __eq__(self, other):
        return str(self) == str(other) and self.key == getattr(other, "key", self.key)

    def __ne__(self, other):
        return not self == other

    __hash__ = str.__hash__


class _FieldVariable:
    def __init__(self, record, column):
        self._record, self._column = record, column

    def __getitem__(self, _):
        return self._record.read(self._column)

    def __setitem__(self, _, value):
        self._record.write(self._column, value)


class _Unset:
    def __init__(self, message):
        self.__dict__["_message"] = message

    def __getattr__(self, name):
        raise AlError(self._message)

    def __setattr__(self, name, value):
        raise AlError(self._message)


CLOSED = _Unset("The record is not open.")
NO_FIELD = _Unset("Microsoft.Dynamics.Nav.Runtime.NavFieldRef variable not initialized.")


class RecordRef:
    def __init__(self):
        self.record = CLOSED


class FieldRef:
    __slots__ = ("column", "record")

    def __init__(self, record, column):
        self.record, self.column = record, column

    def read(self):
        return self.column.type, self.record.read(self.column)
