"""Converting a whole column at once. Checking values one by one would cost more than storing them.

A rewrite returns the values for some texts, or None if any of them is in an unusual form.
"""

import re
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from operator import eq
from typing import Any

Rewrite = Callable[[Sequence[Any]], Sequence[Any] | None]

_ROWS_IN_CACHE = 64
_DIGITS = bytes.maketrans(b"012345678", b"9" * 9)
_HEX = bytes.maketrans(b"012345678abcdef", b"9" * 15)
_GUID = b"99999999-9999-9999-9999-999999999999\n"
_DECIMAL = re.compile(rb"-?9{1,18}(\.9{1,20})?")
_WHOLE = re.compile(rb"-?9{1,18}")
_MOMENT = re.compile(rb"9999-99-99T99:99:99(\.9{1,3})?Z")
_NEEDLESS_START = re.compile(rb"\n(?:-?0[0-9]|-0[.0]*\n)")
_NEEDLESS_END = re.compile(rb"\.[0-9]*+(?<=0)\n")
_SPACED = bytes.maketrans(b"T", b" ")
_SAMPLE = 32


def taken_apart(rows: list[Any], as_tuple: Callable[[Any], Any] | None = None) -> list[list[Any]]:
    """The columns of these rows. It empties the list a few rows at a time, while their values are in the cache."""
    columns: list[list[Any]] = [[] for _ in (as_tuple or tuple)(rows[0])]
    while rows:
        some = rows[:_ROWS_IN_CACHE]
        del rows[:_ROWS_IN_CACHE]
        for column, values in zip(columns, zip(*(map(as_tuple, some) if as_tuple else some), strict=True), strict=True):
            column.extend(values)
    return columns


def _lines(texts: Sequence[str]) -> bytes:
    return "\n".join(texts).encode(errors="replace")


def _all_shaped(lines: bytes, how_many: int, shape: re.Pattern[bytes]) -> bool:
    shapes = lines.translate(_DIGITS).split(b"\n")
    return len(shapes) == how_many and all(map(shape.fullmatch, set(shapes)))


def guids(texts: Sequence[str]) -> Sequence[str] | None:
    return texts if _lines(texts).translate(_HEX) + b"\n" == _GUID * len(texts) else None


def wholes(texts: Sequence[str]) -> Sequence[int] | None:
    return list(map(int, texts)) if _all_shaped(_lines(texts), len(texts), _WHOLE) else None


def decimals(texts: Sequence[str]) -> Sequence[str] | None:
    lines = _lines(texts)
    if not _all_shaped(lines, len(texts), _DECIMAL) or _NEEDLESS_START.search(b"\n%s\n" % lines):
        return None
    if not _NEEDLESS_END.search(lines + b"\n"):
        return texts
    return [text.rstrip("0").removesuffix(".") if text[-1] == "0" and "." in text else text for text in texts]


def moments(texts: Sequence[str]) -> Sequence[str] | None:
    lines = _lines(texts)
    if not _all_shaped(lines, len(texts), _MOMENT) or b"0001-" in lines:
        return None
    try:
        deque(map(datetime.fromisoformat, texts), 0)
    except ValueError:
        return None
    spaced = lines.translate(_SPACED, b"Z").decode().split("\n")
    return [text if len(text) == 23 else text + ".000"[len(text) - 19 :] for text in spaced]


def converted(
    column: Sequence[Any], convert: Callable[[Any], Any], rewrite: Rewrite | None = None, blank: Any = None
) -> Sequence[Any]:
    """`blank` is the one value besides None that `rewrite` need not know."""
    if rewrite and len(set(column[:_SAMPLE])) > _SAMPLE // 4:
        with suppress(TypeError):  # A blank is no text.
            if (whole := rewrite(column)) is not None:
                return whole
    distinct = set(column)
    changes = {value: convert(value) for value in distinct & {None, blank}}
    others = list(distinct - changes.keys())
    usual = rewrite(others) if rewrite and others else None
    changes.update(zip(others, map(convert, others) if usual is None else usual, strict=True))
    return column if all(map(eq, changes, changes.values())) else list(map(changes.__getitem__, column))
