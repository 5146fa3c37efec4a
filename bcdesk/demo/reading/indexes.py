"""The secondary keys of the ledgers, and the indexes that SQL Server keeps for them."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Context, Decimal
from itertools import accumulate
from typing import NamedTuple
from weakref import WeakKeyDictionary

from bcdesk.demo.seed.ledger import Ledger
from bcdesk.demo.storage.store import RowStore
from bcdesk.demo.tables.collation import order_of
from bcdesk.demo.tables.schema import BcTable, Key, Row, Value
from bcdesk.demo.tables.values import blank_value

# The default context would round a sum of decimal(38,20) values.
EXACT = Context(prec=60)
ZERO = Decimal(0)


class SecondaryKey(NamedTuple):
    fields: tuple[int, ...]
    sums: tuple[int, ...] = ()
    """The fields that its index of sums (SIFT) adds up, if it has one."""


_DETAILED_ENTRY_KEYS = (SecondaryKey((9, 10, 7000004), (7, 8)), SecondaryKey((2, 4)))
# These are some of the real tables' keys. One that is missing can only make the demo's estimate too high.
_KEYS = {
    17: (SecondaryKey((3, 4), (17, 42, 43, 53, 54, 68, 69, 70)), SecondaryKey((4, 3, 480), (17,))),
    379: _DETAILED_ENTRY_KEYS,
    380: _DETAILED_ENTRY_KEYS,
}


def secondary_keys(table: BcTable) -> list[SecondaryKey]:
    """A key is lost once a step removes one of its fields."""
    return [
        key
        for key in _KEYS.get(table.id, ())
        if all(no in table.fields and table.fields[no].stored for no in key.fields)
    ]


@dataclass(slots=True)
class Group:
    """The rows that have the same values in a key's fields."""

    values: Row
    rows: int = 0
    totals: dict[int, Decimal] = field(default_factory=dict)
    entries: "array[int]" = field(default_factory=lambda: array("I"))
    """The numbers of the computed entries that were posted with these values, even if they have changed since."""


_Groups = dict[tuple[Value, ...], Group]
_LEDGER_GROUPS: WeakKeyDictionary[Ledger, dict[tuple[int, ...], _Groups]] = WeakKeyDictionary()


class Index:
    """A store's rows as they are now, grouped and sorted by some fields."""

    def __init__(self, table: BcTable, store: RowStore, fields: Sequence[int]) -> None:
        groups = _current_groups(table, store, tuple(sorted(fields)))
        orders = [(no, order_of(table.fields[no])) for no in fields]
        keyed = [(tuple(order(group.values[no]) for no, order in orders), group) for group in groups if group.rows]
        keyed.sort(key=lambda item: item[0])
        self._keys, self._groups = [key for key, _ in keyed], [group for _, group in keyed]
        self._rows_before = [0, *accumulate(group.rows for group in self._groups)]

    def groups(self, seeks: Iterable[tuple[Key, Key]]) -> Iterator[Group]:
        """Each seek has the first and the last values of the leading fields."""
        for first, end in self._spans(seeks):
            yield from self._groups[first:end]

    def count_groups(self, seeks: Iterable[tuple[Key, Key]]) -> int:
        return sum(end - first for first, end in self._spans(seeks))

    def count_rows(self, seeks: Iterable[tuple[Key, Key]]) -> int:
        return sum(self._rows_before[end] - self._rows_before[first] for first, end in self._spans(seeks))

    def _spans(self, seeks: Iterable[tuple[Key, Key]]) -> Iterator[tuple[int, int]]:
        for low, high in seeks:
            first = bisect_left(self._keys, low)
            yield first, max(first, bisect_right(self._keys, high, key=lambda key: key[: len(high)]))


class Indexes:
    """Keeps the indexes that one request has used, during which no row changes."""

    def __init__(self) -> None:
        self._built: dict[tuple[RowStore, tuple[int, ...]], Index] = {}

    def of(self, table: BcTable, store: RowStore, fields: tuple[int, ...]) -> Index:
        if (store, fields) not in self._built:
            self._built[store, fields] = Index(table, store, fields)
        return self._built[store, fields]


def _current_groups(table: BcTable, store: RowStore, fields: tuple[int, ...]) -> Iterable[Group]:
    blanks = [blank_value(table.fields[no]) for no in fields]
    summed = {no for key in _KEYS[table.id] for no in key.sums if no in table.fields}
    summed = {no for no in summed if table.fields[no].type == "Decimal"}
    posted: Mapping[tuple[Value, ...], Group] = {}
    changes = [(row, 1) for row in store.written.values()]
    if ledger := store.ledger:
        kept = _LEDGER_GROUPS.setdefault(ledger, {})
        if fields not in kept:
            kept[fields] = _group_entries(ledger, fields, blanks, [no for no in summed if ledger.entries_with(no)])
        posted = kept[fields]
        changes += [(ledger.entry(number), -1) for number in store.superseded]
    changed: _Groups = {}
    for row, sign in changes:
        values = tuple(map(row.get, fields, blanks))
        if values not in changed:
            old = posted.get(values) or Group(dict(zip(fields, values, strict=True)))
            changed[values] = Group(old.values, old.rows, old.totals.copy(), old.entries)
        group = changed[values]
        group.rows += sign
        for no in summed.intersection(row):
            group.totals[no] = EXACT.fma(Decimal(row[no]), sign, group.totals.get(no, ZERO))
    return {**posted, **changed}.values()


def _group_entries(ledger: Ledger, fields: tuple[int, ...], blanks: Sequence[Value], summed: Sequence[int]) -> _Groups:
    """This is the only pass over the computed entries. Later changes are laid over its result."""
    groups: _Groups = {}
    add = EXACT.add
    for number in range(1, ledger.size + 1):
        row = ledger.entry(number)
        values = tuple(map(row.get, fields, blanks))
        group = groups.get(values)
        if group is None:
            group = groups[values] = Group(dict(zip(fields, values, strict=True)), 0, dict.fromkeys(summed, ZERO))
        group.rows += 1
        group.entries.append(number)
        totals = group.totals
        for no in summed:
            if (amount := row.get(no, "0")) != "0":
                totals[no] = add(totals[no], Decimal(amount))
    return groups
