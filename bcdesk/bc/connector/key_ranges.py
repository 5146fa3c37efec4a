"""Ranges of a table's first key field, for a table that is too large or too slow to search in one request."""

import json
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from bcdesk.bc.connector.codec import has_lone_surrogate
from bcdesk.filters.sending import FieldFilter
from bcdesk.model.layout import FieldRange
from bcdesk.model.tables import Field, FieldType

Boundary = str | int | None
"""A value in the protocol's form. None leaves that end of a range open."""
ReadKeys = Callable[[str, int | None], Iterator[list[Any]]]
"""It takes an order and an optional page size, and gives pages of the first key field's values. Each is a seek."""

_SUBRANGES = 16
_MOST_KEYS_PER_ROW = 4
NUMERIC_TYPES = (FieldType.INTEGER, FieldType.BIG_INTEGER)
_SAMPLED_TYPES = (FieldType.CODE, FieldType.TEXT, FieldType.OPTION, FieldType.DATE)
# In a filter these are wildcards, and U+FFFD may stand for something that sorts elsewhere.
_UNUSABLE = re.compile("[*?@\ufffd]")
_CURSOR_PREFIX = "bcdesk:"


@dataclass(frozen=True)
class KeyRange:
    above: Boundary = None
    up_to: Boundary = None

    def filters(self, field: Field) -> list[FieldFilter]:
        ends = ((">%1", self.above), ("<=%1", self.up_to))
        return [FieldFilter(field=field.no, expression=test, values=[end]) for test, end in ends if end is not None]

    def overlaps(self, numbers: FieldRange) -> bool:
        """The first key field must be a whole number."""
        starts_in_time = self.above is None or int(self.above) < numbers.high
        return starts_in_time and (self.up_to is None or int(self.up_to) >= numbers.low)


ALL_KEYS = KeyRange()


@dataclass(frozen=True)
class ReadPosition:
    """How far a read has come: the keys that are left, and the connector's last cursor."""

    keys: KeyRange = ALL_KEYS
    cursor: str | None = None

    @classmethod
    def from_text(cls, text: str | None) -> "ReadPosition":
        if not (text and text.startswith(_CURSOR_PREFIX)):
            return cls(cursor=text)
        above, up_to, cursor = json.loads(text.removeprefix(_CURSOR_PREFIX))
        return cls(KeyRange(above, up_to), cursor)

    def as_text(self) -> str | None:
        """The text is stored in the destination, and a database cannot store a lone surrogate unless it is escaped."""
        if self.keys == ALL_KEYS and not has_lone_surrogate(self.cursor or ""):
            return self.cursor
        return _CURSOR_PREFIX + json.dumps([self.keys.above, self.keys.up_to, self.cursor])


class KeySplits:
    """Where one company's table has been split so far. All its readers share this, so that few of them time out."""

    def __init__(self) -> None:
        # Only BC knows how texts sort, so each boundary points to the next one, and none are compared.
        self._next: dict[Boundary, Boundary] = {}
        self._lock = threading.Lock()
        self.table_rows: int | None = None
        """About how many rows the table has without a filter, once a reader has learned that."""
        self.has_timed_out = False

    @property
    def was_split(self) -> bool:
        """This is true also if no boundary could be found."""
        return bool(self._next)

    def subranges(self, keys: KeyRange) -> list[KeyRange]:
        """Ranges in key order that cover `keys` without overlapping."""
        with self._lock:
            boundaries = [keys.above, self._next.get(keys.above)]
            while boundaries[-1] not in (keys.up_to, None):
                boundaries.append(self._next.get(boundaries[-1]))
        if boundaries[-1] != keys.up_to:
            return [keys]
        return [KeyRange(above, up_to) for above, up_to in pairwise(boundaries)]

    def add(self, keys: KeyRange, boundaries: Sequence[Boundary]) -> None:
        """Splits a range at these boundaries, which are in key order, unless another reader has split it meanwhile."""
        with self._lock:
            if self._next.get(keys.above) == keys.up_to:
                new = [value for value in boundaries if value not in self._next and value != keys.above]
                self._next.update(pairwise([keys.above, *new, keys.up_to]))


def find_boundaries(field: Field, read: ReadKeys) -> list[Boundary]:
    """Values of the first key field that split a range into subranges of about the same size."""
    if field.type in NUMERIC_TYPES:
        if not (ends := _ends(read)):
            return []
        low, high = ends
        # The division rounds up without a float, which could not hold a BigInteger.
        width = max(1, -(-(high - low + 1) // _SUBRANGES))
        return _in_protocol_form(field, range(low + width - 1, high, width))
    if field.type not in _SAMPLED_TYPES:
        return []
    # Nothing can be computed between two texts, so the keys are listed.
    samples: list[Boundary] = []
    for values in read("key", None):
        samples += boundaries_among(values, _SUBRANGES)
    return boundaries_among(samples, _SUBRANGES)


def boundaries_among(values: Sequence[Boundary], subranges: int) -> list[Boundary]:
    """Picks evenly spaced boundaries from values that are in BC's order."""
    usable = [value for value in values if value not in (None, "") and not _UNUSABLE.search(str(value))]
    step = max(1, len(usable) // subranges)
    return list(dict.fromkeys(usable[step - 1 :: step]))


def numeric_boundaries(field: Field, read: ReadKeys, table_rows: int, range_rows: int) -> list[Boundary]:
    """Values of a whole-number key field that leave about `range_rows` rows or fewer in each range."""
    if not (ends := _ends(read)):
        return []
    low, high = ends
    # Entry numbers have gaps, and no range of this width can hold too many of them. The boundaries are multiples of
    # the width, so that a load which resumes in a later run finds the same ones.
    width = range_rows
    if not table_rows <= high - low + 1 <= _MOST_KEYS_PER_ROW * table_rows:
        # The keys repeat or lie far apart. The rows are taken to be spread evenly, with room for twice as many.
        width = max(1, (high - low + 1) * range_rows // table_rows // 2)
    return _in_protocol_form(field, range(low + -low % width, high, width))


def needs_sample(field: Field, read: ReadKeys, table_rows: int) -> bool:
    """Whether only a sample can show where the rows lie: for texts, and for numbers that are far apart."""
    if field.type in _SAMPLED_TYPES:
        return True
    ends = _ends(read) if field.type in NUMERIC_TYPES else None
    return ends is not None and ends[1] - ends[0] >= _MOST_KEYS_PER_ROW * table_rows


def _ends(read: ReadKeys) -> tuple[int, int] | None:
    ends = [int(value) for order in ("key", "keyDescending") for value in next(read(order, 1))]
    return (ends[0], ends[1]) if len(ends) == 2 else None


def _in_protocol_form(field: Field, numbers: range) -> list[Boundary]:
    return [str(number) if field.type == FieldType.BIG_INTEGER else number for number in numbers]
