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

Limit = str | int | None
"""A value in the protocol's form. None leaves that end of a range open."""

_PIECES = 16
_NUMBERS = (FieldType.INTEGER, FieldType.BIG_INTEGER)
_LISTED = (FieldType.CODE, FieldType.TEXT, FieldType.OPTION, FieldType.DATE)
# In a filter these are wildcards, and U+FFFD may stand for something that sorts elsewhere.
_UNFIT_AS_LIMIT = re.compile("[*?@\ufffd]")
_OWN_CURSOR = "bcdesk:"


@dataclass(frozen=True)
class KeyRange:
    above: Limit = None
    up_to: Limit = None

    def filters(self, field: Field) -> list[FieldFilter]:
        ends = ((">%1", self.above), ("<=%1", self.up_to))
        return [FieldFilter(field=field.no, expression=test, values=[end]) for test, end in ends if end is not None]


ALL_KEYS = KeyRange()


@dataclass(frozen=True)
class Position:
    """How far a read has come: the keys that are left, and the connector's last cursor."""

    keys: KeyRange = ALL_KEYS
    cursor: str | None = None

    @classmethod
    def from_text(cls, text: str | None) -> "Position":
        if not (text and text.startswith(_OWN_CURSOR)):
            return cls(cursor=text)
        above, up_to, cursor = json.loads(text.removeprefix(_OWN_CURSOR))
        return cls(KeyRange(above, up_to), cursor)

    def as_text(self) -> str | None:
        """A bookmark stores it, and a database cannot store a lone surrogate unless it is escaped."""
        if self.keys == ALL_KEYS and not has_lone_surrogate(self.cursor or ""):
            return self.cursor
        return _OWN_CURSOR + json.dumps([self.keys.above, self.keys.up_to, self.cursor])


class KeyCuts:
    """Where one company's table has been cut so far. All its readers share this, so that few of them time out."""

    def __init__(self) -> None:
        # Only BC knows how texts sort, so each limit points to the next one, and none are compared.
        self._next: dict[Limit, Limit] = {}
        self._lock = threading.Lock()

    def pieces(self, keys: KeyRange) -> list[KeyRange]:
        """Ranges in key order that cover `keys` without overlapping."""
        with self._lock:
            limits = [keys.above, self._next.get(keys.above)]
            while limits[-1] not in (keys.up_to, None):
                limits.append(self._next.get(limits[-1]))
        if limits[-1] != keys.up_to:
            return [keys]
        return [KeyRange(above, up_to) for above, up_to in pairwise(limits)]

    def add(self, keys: KeyRange, limits: Sequence[Limit]) -> None:
        """Cuts a piece at these limits, which are in key order, unless another reader has cut it meanwhile."""
        with self._lock:
            if self._next.get(keys.above) == keys.up_to:
                new = [limit for limit in limits if limit not in self._next and limit != keys.above]
                self._next.update(pairwise([keys.above, *new, keys.up_to]))


def limits_within(field: Field, read: Callable[[str, int | None], Iterator[list[Any]]]) -> list[Limit]:
    """Values of the first key field that cut a range into about even pieces.

    `read` takes an order and an optional page size, and gives pages of that field's values in the range. It uses no
    other filter, so each page is a seek.
    """
    if field.type in _NUMBERS:
        ends = [int(value) for order in ("key", "keyDescending") for value in next(read(order, 1))]
        if len(ends) < 2:
            return []
        low, high = ends
        width = max(1, -(-(high - low + 1) // _PIECES))
        numbers = range(low + width - 1, high, width)
        return [str(number) if field.type == FieldType.BIG_INTEGER else number for number in numbers]
    if field.type not in _LISTED:
        return []
    # Nothing can be computed between two texts, so the keys are listed.
    samples: list[Limit] = []
    for values in read("key", None):
        fit = [value for value in values if value not in (None, "") and not _UNFIT_AS_LIMIT.search(str(value))]
        samples += _spread(fit)
    return _spread(list(dict.fromkeys(samples)))


def _spread(values: list[Limit]) -> list[Limit]:
    step = max(1, len(values) // _PIECES)
    return values[step - 1 :: step]
