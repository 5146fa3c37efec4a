"""What finding, counting or adding up rows would cost SQL Server."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from bcdesk.demo.reading.filters import Filter, filter_comparing, filter_limits
from bcdesk.demo.reading.flowfields import sum_formula, totaling_filter
from bcdesk.demo.reading.indexes import Group, Index, Indexes, secondary_keys
from bcdesk.demo.storage.state import BcCompany, DatabaseState
from bcdesk.demo.storage.store import RowStore, ScanRange
from bcdesk.demo.tables.collation import key_of
from bcdesk.demo.tables.schema import SYSTEM_ID, VERSION, BcField, BcTable, Key, Row, Value
from bcdesk.demo.tables.values import blank_value

# Lists of values on several key fields multiply.
_MAX_SEEKS = 10_000

# Grouping more computed entries than this would keep a first page waiting for minutes.
_MAX_INDEXED_ROWS = 5_000_000


@dataclass(frozen=True)
class ScanEstimate:
    """Works out how many rows SQL Server would read. docs/reference/demo.md states the model.

    The counts come from positions in the store. Only a secondary key makes it compute the entries, and only once.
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
        return min(plans + [rows for rows, _ in self._seeks(min(plans))])

    def sought_entries(self) -> list[int] | None:
        """The numbers of the computed entries that the best secondary key leads to, if that spares most of them."""
        rows = sum(self._rows_between(ends, None, None, False) for ends in self._key_ranges(self.table.key))
        found, key = min(self._seeks(rows), default=(rows, ()))
        if 2 * found >= rows:
            return None
        return sorted(chain.from_iterable(group.entries for group in self._index(key).groups(self._key_ranges(key))))

    def _seeks(self, rows_to_beat: int) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Each secondary key whose first field has limits, after the number of rows that lie within them."""
        computed = self.store.ledger.size if self.store.ledger else 0
        if computed > min(_MAX_INDEXED_ROWS, 100 * rows_to_beat):
            return
        for key in secondary_keys(self.table):
            if filter_limits(self.filters, key.fields[0]) != (None, None):
                leading = key.fields[:2]
                yield self._index(leading).count_rows(self._key_ranges(leading)), leading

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


def flow_field_cost(
    state: DatabaseState,
    company: BcCompany,
    table: BcTable,
    field: BcField,
    flow_filters: Sequence[Filter],
    indexes: Indexes,
) -> Callable[[Row], int]:
    """Returns a function that gives the rows which are scanned to calculate the field for one row."""
    formula = sum_formula(state, table, field)
    if formula is None:
        return lambda row: 0
    details = state.tables[formula.table]
    store = state.store((company.id, details.id))

    def equal_to(values: Iterable[tuple[int, Value]]) -> list[Filter]:
        return [filter_comparing(details.fields[no], "eq", value) for no, value in values if no in details.fields]

    shared = equal_to(formula.constants.items())
    for part in flow_filters:
        if whole := details.fields.get(formula.filters.get(part.field.no, 0)):
            shared.append(replace(part, field=whole))
        elif upper := details.fields.get(formula.upper_limits.get(part.field.no, 0)):
            shared.append(Filter(upper, part.test, high=part.high))

    def cost(row: Row) -> int:
        if accounts := totaling_filter(table, details, row):
            own = [accounts]
        else:
            links = zip(formula.detail_fields, formula.own_fields, strict=True)
            own = equal_to(
                (no, row.get(link, blank_value(table.fields[link]))) for no, link in links if link in table.fields
            )
        return ScanEstimate(details, store, own + shared, indexes).sum(formula.amount)

    return cost
