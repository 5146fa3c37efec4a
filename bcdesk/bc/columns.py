"""Converting a whole column at once. Checking values one by one would cost more than storing them.

A rewrite takes a column's distinct texts and returns those that must change, or None if any is in an unusual form.
"""

import re
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any

Rewrite = Callable[[Collection[Any]], dict[Any, Any] | None]

_ROWS_IN_CACHE = 64
_DIGITS = bytes.maketrans(b"012345678", b"9" * 9)
_BUT_ZERO = bytes.maketrans(b"12345678", b"9" * 8)
_HEX = bytes.maketrans(b"012345678abcdef", b"9" * 15)
_GUID = b"99999999-9999-9999-9999-999999999999\n"
_DECIMAL = re.compile(rb"-?9{1,18}(\.9{1,20})?")
_WHOLE = re.compile(rb"-?9{1,18}")
_MOMENT = re.compile(rb"9999-99-99T99:99:99(\.9{1,3})?Z")
_NEEDLESS_STARTS = (b"\n00", b"\n09", b"\n-00", b"\n-09", b"\n-0\n")


def taken_apart(rows: list[Any], as_tuple: Callable[[Any], Any] | None = None) -> list[list[Any]]:
    """The columns of these rows. It empties the list a few rows at a time, while their values are in the cache."""
    columns: list[list[Any]] = [[] for _ in (as_tuple or tuple)(rows[0])]
    while rows:
        some = rows[:_ROWS_IN_CACHE]
        del rows[:_ROWS_IN_CACHE]
        for column, values in zip(columns, zip(*(map(as_tuple, some) if as_tuple else some), strict=True), strict=True):
            column.extend(values)
    return columns


def _lines(texts: Collection[str]) -> bytes:
    return "\n".join(texts).encode(errors="replace")


def _all_shaped(lines: bytes, how_many: int, shape: re.Pattern[bytes]) -> bool:
    shapes = lines.translate(_DIGITS).split(b"\n")
    return len(shapes) == how_many and all(map(shape.fullmatch, set(shapes)))


def guids(texts: Collection[str]) -> dict[str, str] | None:
    return {} if _lines(texts).translate(_HEX) + b"\n" == _GUID * len(texts) else None


def wholes(texts: Collection[str]) -> dict[str, int] | None:
    return dict(zip(texts, map(int, texts), strict=True)) if _all_shaped(_lines(texts), len(texts), _WHOLE) else None


def decimals(texts: Collection[str]) -> dict[str, str] | None:
    lines = _lines(texts)
    starts = b"\n%s\n" % lines.translate(_BUT_ZERO)
    if not _all_shaped(lines, len(texts), _DECIMAL) or any(start in starts for start in _NEEDLESS_STARTS):
        return None
    trimmed = {text: text.rstrip("0").removesuffix(".") for text in texts if text[-1] == "0" and "." in text}
    return None if "-0" in trimmed.values() else trimmed


def moments(texts: Collection[str]) -> dict[str, str] | None:
    if not _all_shaped(_lines(texts), len(texts), _MOMENT):
        return None
    try:
        if min(map(datetime.fromisoformat, texts)).year == 1:
            return None
    except ValueError:
        return None
    return {text: text[:-1].replace("T", " ") + ".000"[len(text) - 20 :] for text in texts}


def converted(
    column: Sequence[Any], convert: Callable[[Any], Any], rewrite: Rewrite | None = None, blank: Any = None
) -> Sequence[Any]:
    """Converts each distinct value once. `blank` is the one value besides None that `rewrite` need not know."""
    distinct = set(column)
    changes = {value: convert(value) for value in distinct & {None, blank}}
    distinct -= changes.keys()
    usual = rewrite(distinct) if rewrite and distinct else None
    if usual is None:
        usual = {value: convert(value) for value in distinct}
    usual |= changes
    return list(map(usual.get, column, column)) if usual else column
