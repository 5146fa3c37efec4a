"""Ranges of a table's first key field, for a table that BC cannot search whole within its time limit."""

import json
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from bcdesk.bc.connector.codec import has_lone_surrogate
from bcdesk.filters.sending import FieldFilter
from bcdesk.model.tables import Field, FieldType

Boundary = str | int | None
"""A value in the protocol's form. None leaves that end of a range open."""

_SUBRANGES = 16
_NUMERIC_TYPES = (FieldType.INTEGER, FieldType.BIG_INTEGER)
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


def find_boundaries(field: Field, read: Callable[[str, int | None], Iterator[list[Any]]]) -> list[Boundary]:
    """Values of the first key field that split a range into subranges of about the same size.

    `read` takes an order and an optional page size, and gives pages of that field's values in the range. It uses no
    other filter, so each page is a seek.
    """
    if field.type in _NUMERIC_TYPES:
        ends = [int(value) for order in ("key", "keyDescending") for value in next(read(order, 1))]
        if len(ends) < 2:
            return []
        low, high = ends
        # The division rounds up without a float, which could not hold a BigInteger.
        width = max(1, -(-(high - low + 1) // _SUBRANGES))
        numbers = range(low + width - 1, high, width)
        return [str(number) if field.type == FieldType.BIG_INTEGER else number for number in numbers]
    if field.type not in _SAMPLED_TYPES:
        return []
    # Nothing can be computed between two texts, so the keys are listed.
    samples: list[Boundary] = []
    for values in read("key", None):
        usable = [value for value in values if value not in (None, "") and not _UNUSABLE.search(str(value))]
        samples += _evenly_spaced(usable)
    return _evenly_spaced(list(dict.fromkeys(samples)))


def _evenly_spaced(values: list[Boundary]) -> list[Boundary]:
    step = max(1, len(values) // _SUBRANGES)
    return values[step - 1 :: step]
