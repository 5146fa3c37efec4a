"""The committed rows of one table in one company."""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from bcdesk.demo.seed.ledger import Ledger
from bcdesk.demo.tables.schema import SYSTEM_ID, VERSION, Key, Row

_FIRST = itemgetter(0)


@dataclass(frozen=True, slots=True)
class ScanRange:
    """Inclusive limits on the first key field and on the row version. None is open."""

    low: Any = None
    high: Any = None
    oldest: int | None = None
    newest: int | None = None


ALL_ROWS = ScanRange()


class RowStore:
    """Rows held in memory, laid over the entries of a computed ledger if there is one."""

    def __init__(self, rows: Iterable[tuple[Key, Row]] = (), ledger: Ledger | None = None) -> None:
        self.written = dict(rows)
        self.ledger = ledger
        # The computed entries that were deleted, or replaced by a held row.
        self.hidden: set[int] = set()
        self._gaps: list[int] | None = None
        self._keys = sorted(self.written)
        self._ids = {row[SYSTEM_ID]: key for key, row in self.written.items()}

    def copy(self) -> "RowStore":
        twin = RowStore(ledger=self.ledger)
        twin.written, twin.hidden = self.written.copy(), self.hidden.copy()
        twin._keys, twin._ids = self._keys.copy(), self._ids.copy()
        return twin

    def get(self, key: Key) -> Row | None:
        return self.written.get(key) or self._computed(key[0])

    def find(self, system_id: str) -> Row | None:
        if system_id in self._ids:
            return self.written[self._ids[system_id]]
        return self._computed(self.ledger.ids.number(system_id)) if self.ledger else None

    def apply(self, changes: dict[Key, Row | None]) -> None:
        """Stores the rows and deletes the keys that have none. A SystemId may move between keys."""
        self._gaps = None
        for key in changes:
            if self.ledger and 1 <= key[0] <= self.ledger.size:
                self.hidden.add(key[0])
            if old := self.written.pop(key, None):
                del self._ids[old[SYSTEM_ID]]
                del self._keys[bisect_left(self._keys, key)]
        for key, row in changes.items():
            if row:
                self.written[key] = row
                self._ids[row[SYSTEM_ID]] = key
                insort(self._keys, key)

    def scan(self, span: ScanRange = ALL_ROWS, after: Key | None = None, descending: bool = False) -> Iterator[Row]:
        """The rows of the span in key order, beyond the key `after`."""
        held = self._held(span, after, descending)
        if self.ledger is None:
            return held
        numbers = self._numbers(span)
        if after is not None and descending:
            numbers = range(numbers.start, min(numbers.stop, after[0]))
        elif after is not None:
            numbers = range(max(numbers.start, after[0] + 1), numbers.stop)
        computed = self.entries(numbers[::-1] if descending else numbers)
        if not self.written:
            return computed
        return iter(heapq.merge(computed, held, key=lambda row: row.get(1, 0), reverse=descending))

    def scan_by_version(self, span: ScanRange) -> Iterator[Row]:
        # Computed entries are numbered in version order, and every held row was written after them.
        yield from self.entries(self._numbers(span))
        yield from sorted(self._held(span), key=lambda row: int(row[VERSION]))

    def count(self, span: ScanRange) -> int:
        numbers = self._numbers(span)
        return len(numbers) - sum(number in numbers for number in self.hidden) + sum(1 for _ in self._held(span))

    def rank(self, prefix: Key, inclusive: bool = False) -> int:
        """How many rows come before the keys that start with `prefix`, or up to the last of those."""
        held = (bisect_right if inclusive else bisect_left)(self._keys, prefix, key=lambda key: key[: len(prefix)])
        if self.ledger is None or not (prefix or inclusive):
            return held
        if self._gaps is None:
            self._gaps = sorted(self.hidden)
        last: int = max(0, min(self.ledger.size, prefix[0] - (not inclusive))) if prefix else self.ledger.size
        return held + last - bisect_right(self._gaps, last)

    def entries(self, numbers: Iterable[int]) -> Iterator[Row]:
        """The computed entries with these numbers that are still as they were posted."""
        if self.ledger is None:
            return iter(())
        hidden = self.hidden
        return map(self.ledger.entry, (number for number in numbers if number not in hidden) if hidden else numbers)

    def _computed(self, number: Any) -> Row | None:
        if self.ledger and 1 <= number <= self.ledger.size and number not in self.hidden:
            return self.ledger.entry(number)
        return None

    def _numbers(self, span: ScanRange) -> range:
        if self.ledger is None:
            return range(0)
        first, last, base = 1, self.ledger.size, self.ledger.base_version
        if span.low is not None:
            first = max(first, span.low)
        if span.high is not None:
            last = min(last, span.high)
        if span.oldest is not None:
            first = max(first, span.oldest - base)
        if span.newest is not None:
            last = min(last, span.newest - base)
        return range(first, last + 1)

    def _held(self, span: ScanRange, after: Key | None = None, descending: bool = False) -> Iterator[Row]:
        keys = self._keys
        start = 0 if span.low is None else bisect_left(keys, span.low, key=_FIRST)
        stop = len(keys) if span.high is None else bisect_right(keys, span.high, key=_FIRST)
        if after is not None and descending:
            stop = min(stop, bisect_left(keys, after))
        elif after is not None:
            start = max(start, bisect_right(keys, after))
        for index in range(start, stop)[:: -1 if descending else 1]:
            row = self.written[keys[index]]
            version = int(row[VERSION])
            if (span.oldest is None or version >= span.oldest) and (span.newest is None or version <= span.newest):
                yield row
