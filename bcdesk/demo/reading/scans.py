"""How many rows SQL Server would read for a request. docs/reference/demo.md states the model.

The figures come from positions in a store, so no computed entry is made for them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bcdesk.demo.reading.filters import Filter, filter_limits
from bcdesk.demo.storage.store import RowStore, ScanRange
from bcdesk.demo.tables.collation import key_of
from bcdesk.demo.tables.schema import SYSTEM_ID, VERSION, BcTable, Key, Row

# Lists of values on several key fields multiply.
_MAX_SEEKS = 10_000


@dataclass
class ScanCounter:
    """The rows that one request has scanned."""

    rows: int = 0


@dataclass(frozen=True)
class ScanEstimate:
    table: BcTable
    store: RowStore
    filters: Sequence[Filter]

    def whole(self) -> int:
        """For a count, or for reading every row that matches."""
        return self.page("key", None, None)

    def page(self, order: str, after: Key | None, last: Row | None) -> int:
        """`last` is the row at which the reading stopped, or None if it ran to the end."""
        oldest, newest = filter_limits(self.filters, VERSION)
        stop = None
        if last is not None and order == "version":
            newest = int(last[VERSION])
        elif last is not None:
            stop = key_of(self.table, last)
        plans = [sum(self._stretch(ends, after, stop, order == "keyDescending") for ends in self._key_ranges())]
        if (ids := self._points(SYSTEM_ID)) is not None:
            plans.append(len(ids))
        if self.table.version_key and (oldest, newest) != (None, None):
            plans.append(self.store.count(ScanRange(oldest=oldest, newest=newest)))
        return min(plans)

    def _stretch(self, ends: tuple[Key, Key], after: Key | None, stop: Key | None, descending: bool) -> int:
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

    def _key_ranges(self) -> list[tuple[Key, Key]]:
        """An index serves equal values on its leading fields, and then one range."""
        prefixes: list[Key] = [()]
        for no in self.table.key:
            points = self._points(no)
            if points is None or len(points) * len(prefixes) > _MAX_SEEKS:
                low, high = (() if end is None else (end,) for end in filter_limits(self.filters, no))
                return [(prefix + low, prefix + high) for prefix in prefixes]
            prefixes = [(*prefix, point) for prefix in prefixes for point in points]
        return [(prefix, prefix) for prefix in prefixes]

    def _points(self, no: int) -> list[Any] | None:
        """The single values that the filters leave for the field, if they list any."""
        listed = [each.points for each in self.filters if each.field.no == no and each.points]
        if not listed:
            return None
        low, high = filter_limits(self.filters, no)
        return [point for point in frozenset.intersection(*listed) if low <= point <= high]
