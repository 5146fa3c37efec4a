"""Converting a whole column at once. Checking values one by one would cost more than storing them.

A `BulkConvert` returns the stored values for a list of texts. If any text has an unusual form it returns None, and the
caller converts them one by one, so the result is the same either way.
"""

import re
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from operator import eq
from typing import Any

BulkConvert = Callable[[Sequence[Any]], Sequence[Any] | None]

_ROWS_IN_CACHE = 64
_MASK_DIGITS = bytes.maketrans(b"012345678", b"9" * 9)
_MASK_HEX = bytes.maketrans(b"012345678abcdef", b"9" * 15)
_GUID = b"99999999-9999-9999-9999-999999999999\n"
_DECIMAL = re.compile(rb"-?9{1,18}(\.9{1,20})?")
_INTEGER = re.compile(rb"-?9{1,18}")
_DATE_TIME = re.compile(rb"9999-99-99T99:99:99(\.9{1,3})?Z")
_LEADING_ZERO = re.compile(rb"\n(?:-?0[0-9]|-0[.0]*\n)")
_TRAILING_ZERO = re.compile(rb"\.[0-9]*+(?<=0)\n")
_T_TO_SPACE = bytes.maketrans(b"T", b" ")
_SAMPLE_SIZE = 32


def split_into_columns(rows: list[Any], as_tuple: Callable[[Any], Any] | None = None) -> list[list[Any]]:
    """Empties `rows` a few at a time, so that their values are still in the CPU's cache when they are freed."""
    columns: list[list[Any]] = [[] for _ in (as_tuple(rows[0]) if as_tuple else rows[0])]
    while rows:
        batch = rows[:_ROWS_IN_CACHE]
        del rows[:_ROWS_IN_CACHE]
        tuples = map(as_tuple, batch) if as_tuple else batch
        for column, values in zip(columns, zip(*tuples, strict=True), strict=True):
            column.extend(values)
    return columns


def _join_lines(texts: Sequence[str]) -> bytes:
    return "\n".join(texts).encode(errors="replace")


def _all_match(lines: bytes, count: int, pattern: re.Pattern[bytes]) -> bool:
    """Every digit is masked as 9, which leaves few distinct lines to match."""
    masked = lines.translate(_MASK_DIGITS).split(b"\n")
    return len(masked) == count and all(map(pattern.fullmatch, set(masked)))


def convert_guids(texts: Sequence[str]) -> Sequence[str] | None:
    return texts if _join_lines(texts).translate(_MASK_HEX) + b"\n" == _GUID * len(texts) else None


def convert_integers(texts: Sequence[str]) -> Sequence[int] | None:
    return list(map(int, texts)) if _all_match(_join_lines(texts), len(texts), _INTEGER) else None


def convert_decimals(texts: Sequence[str]) -> Sequence[str] | None:
    lines = _join_lines(texts)
    if not _all_match(lines, len(texts), _DECIMAL) or _LEADING_ZERO.search(b"\n%s\n" % lines):
        return None
    if not _TRAILING_ZERO.search(lines + b"\n"):
        return texts
    return [text.rstrip("0").removesuffix(".") if text[-1] == "0" and "." in text else text for text in texts]


def convert_date_times(texts: Sequence[str]) -> Sequence[str] | None:
    lines = _join_lines(texts)
    if not _all_match(lines, len(texts), _DATE_TIME) or b"0001-" in lines:
        return None
    try:
        deque(map(datetime.fromisoformat, texts), maxlen=0)  # This parses every text and keeps nothing.
    except ValueError:
        return None
    spaced = lines.translate(_T_TO_SPACE, b"Z").decode().split("\n")
    # Each text is padded to three places of milliseconds, which makes 23 characters. Without any it has 19.
    return [text if len(text) == 23 else text + ".000"[len(text) - 19 :] for text in spaced]


def convert_column(
    column: Sequence[Any], convert: Callable[[Any], Any], bulk_convert: BulkConvert | None = None, blank: Any = None
) -> Sequence[Any]:
    """Converts a varied column in bulk, and otherwise each distinct value once.

    None and `blank` always go through `convert`, so `bulk_convert` need not know them.
    """
    if bulk_convert and len(set(column[:_SAMPLE_SIZE])) > _SAMPLE_SIZE // 4:
        with suppress(TypeError):  # The column holds a None.
            if (converted := bulk_convert(column)) is not None:
                return converted
    distinct = set(column)
    conversions = {value: convert(value) for value in distinct & {None, blank}}
    others = list(distinct - conversions.keys())
    in_bulk = bulk_convert(others) if bulk_convert and others else None
    conversions.update(zip(others, map(convert, others) if in_bulk is None else in_bulk, strict=True))
    # If no value has changed, the column is returned as it is, which spares a copy.
    return column if all(map(eq, conversions, conversions.values())) else list(map(conversions.__getitem__, column))
