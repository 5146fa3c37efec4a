"""The committed rows of one table in one company."""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from operator import itemgetter
from typing import Any

from bcdesk.demo.seed.ledger import ACCOUNT_DAYS, Ledger
from bcdesk.demo.tables.schema import SYSTEM_ID, VERSION, Key, Row

_FIRST = itemgetter(0)


@dataclass(frozen=True, slots=True)
class ScanRange:
    """Inclusive limits on the first key field and on the row version. None leaves that end open."""

    low: Any = None
    high: Any = None
    oldest: int | None = None
    newest: int | None = None


ALL_ROWS = ScanRange()


class RowStore:
    """Holds the rows that were written, laid over the entries of a computed ledger if there is one."""

    def __init__(self, rows: Iterable[tuple[Key, Row]] = (), ledger: Ledger | None = None) -> None:
        self.written = dict(rows)
        self.ledger = ledger
        # These are the numbers of the computed entries that were deleted, or replaced by a written row.
        self.superseded: set[int] = set()
        self._sorted_superseded: list[int] | None = None
        self._keys = sorted(self.written)
        self._keys_by_id = {row[SYSTEM_ID]: key for key, row in self.written.items()}

    def copy(self) -> "RowStore":
        copied = RowStore(ledger=self.ledger)
        copied.written, copied.superseded = self.written.copy(), self.superseded.copy()
        copied._keys, copied._keys_by_id = self._keys.copy(), self._keys_by_id.copy()
        return copied

    def get(self, key: Key) -> Row | None:
        return self.written.get(key) or self._computed_entry(key[0])

    def find(self, system_id: str) -> Row | None:
        if system_id in self._keys_by_id:
            return self.written[self._keys_by_id[system_id]]
        return self._computed_entry(self.ledger.ids.number(system_id)) if self.ledger else None

    def apply(self, changes: dict[Key, Row | None]) -> None:
        """Stores the rows and deletes the keys that have none. A SystemId may move between keys."""
        self._sorted_superseded = None
        for key in changes:
            if self.ledger and 1 <= key[0] <= self.ledger.size:
                self.superseded.add(key[0])
            if old := self.written.pop(key, None):
                del self._keys_by_id[old[SYSTEM_ID]]
                del self._keys[bisect_left(self._keys, key)]
        for key, row in changes.items():
            if row:
                self.written[key] = row
                self._keys_by_id[row[SYSTEM_ID]] = key
                insort(self._keys, key)

    def scan(self, limits: ScanRange = ALL_ROWS, after: Key | None = None, descending: bool = False) -> Iterator[Row]:
        """The rows within the limits in key order, beyond the key `after`."""
        written = self._written_rows(limits, after, descending)
        if self.ledger is None:
            return written
        numbers = self._entry_numbers(limits)
        if after is not None and descending:
            numbers = range(numbers.start, min(numbers.stop, after[0]))
        elif after is not None:
            numbers = range(max(numbers.start, after[0] + 1), numbers.stop)
        computed = self.entries(numbers[::-1] if descending else numbers)
        if not self.written:
            return computed
        return iter(heapq.merge(computed, written, key=lambda row: row.get(1, 0), reverse=descending))

    def scan_by_version(self, limits: ScanRange) -> Iterator[Row]:
        # Computed entries are numbered in version order, and every written row is newer than all of them.
        yield from self.entries(self._entry_numbers(limits))
        yield from sorted(self._written_rows(limits), key=lambda row: int(row[VERSION]))

    def count(self, limits: ScanRange) -> int:
        numbers = self._entry_numbers(limits)
        computed = len(numbers) - sum(number in numbers for number in self.superseded)
        return computed + sum(1 for _ in self._written_rows(limits))

    def count_groups(self, fields: Sequence[int]) -> int:
        """Counts the distinct values of these fields. For computed entries that is the most that there can be."""
        written = len({tuple(map(row.get, fields)) for row in self.written.values()})
        computed = self.ledger.size - len(self.superseded) if self.ledger else 0
        return written + min(computed, ACCOUNT_DAYS)

    def rank(self, prefix: Key, inclusive: bool = False) -> int:
        """Counts the rows whose keys come before `prefix`, and if `inclusive` also those that start with it."""
        bisect = bisect_right if inclusive else bisect_left
        written = bisect(self._keys, prefix, key=lambda key: key[: len(prefix)])
        if self.ledger is None or not (prefix or inclusive):
            return written
        if self._sorted_superseded is None:
            self._sorted_superseded = sorted(self.superseded)
        last = self.ledger.size
        if prefix:
            last = max(0, min(last, prefix[0] if inclusive else prefix[0] - 1))
        return written + last - bisect_right(self._sorted_superseded, last)

    def entries(self, numbers: Iterable[int]) -> Iterator[Row]:
        """Computes the entries with these numbers that are still as they were posted."""
        if self.ledger is None:
            return iter(())
        return map(self.ledger.entry, filterfalse(self.superseded.__contains__, numbers))

    def _computed_entry(self, number: Any) -> Row | None:
        return next(self.entries([number]), None) if self.ledger and 1 <= number <= self.ledger.size else None

    def _entry_numbers(self, limits: ScanRange) -> range:
        if self.ledger is None:
            return range(0)
        first, last, base = 1, self.ledger.size, self.ledger.base_version
        if limits.low is not None:
            first = max(first, limits.low)
        if limits.high is not None:
            last = min(last, limits.high)
        if limits.oldest is not None:
            first = max(first, limits.oldest - base)
        if limits.newest is not None:
            last = min(last, limits.newest - base)
        return range(first, last + 1)

    def _written_rows(self, limits: ScanRange, after: Key | None = None, descending: bool = False) -> Iterator[Row]:
        keys = self._keys
        start = 0 if limits.low is None else bisect_left(keys, limits.low, key=_FIRST)
        stop = len(keys) if limits.high is None else bisect_right(keys, limits.high, key=_FIRST)
        if after is not None and descending:
            stop = min(stop, bisect_left(keys, after))
        elif after is not None:
            start = max(start, bisect_right(keys, after))
        oldest, newest, indexes = limits.oldest, limits.newest, range(start, stop)
        for index in reversed(indexes) if descending else indexes:
            row = self.written[keys[index]]
            version = int(row[VERSION])
            if (oldest is None or version >= oldest) and (newest is None or version <= newest):
                yield row
