"""Reading a table in key ranges, side by side and a little ahead of the writer."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from bcdesk.model.destination import KeyPartition
from bcdesk.model.layout import FieldRange, Layout, Row, version_range
from bcdesk.model.source import EndpointPage, Page, TableReader, VersionOrderTooSlow
from bcdesk.model.tables import Field, FieldType

P = TypeVar("P", Page, EndpointPage)

PARALLEL_FROM_ROWS = 20_000
_PART_ROWS = 500_000
_WAITING_PAGES = 1
_PASSES_BY_KEY = 2


def number_key(layout: Layout) -> Field | None:
    """The first key field, if it is a whole number. Text cannot be cut into ranges, because collations differ."""
    field = layout.table.by_number[layout.table.key[0]]
    return field if field.type in (FieldType.INTEGER, FieldType.BIG_INTEGER) else None


def cut(keys: FieldRange, pieces: int) -> list[FieldRange]:
    width = -(-(keys.high - keys.low + 1) // pieces)
    return [
        FieldRange(keys.field, low, min(low + width - 1, keys.high)) for low in range(keys.low, keys.high + 1, width)
    ]


def plan_parts(reader: TableReader, rows: int, readers: int) -> tuple[KeyPartition, ...]:
    """Call this after taking the bound: a row that lies outside the parts then has a version at or above it."""
    field = number_key(reader.layout)
    if field is None or rows < PARALLEL_FROM_ROWS or readers < 2:
        return (KeyPartition(),)
    keys = reader.with_fields(field.no)
    ends = [row[0] for order in ("key", "keyDescending") for row in keys.page(order=order, limit=1).rows]
    if len(ends) < 2 or ends[0] > ends[1]:
        return (KeyPartition(),)
    return parts_of(FieldRange(field, *ends), rows, readers)


def parts_of(keys: FieldRange, rows: int, readers: int) -> tuple[KeyPartition, ...]:
    return tuple(KeyPartition((each.low, each.high)) for each in cut(keys, min(64, max(readers, rows // _PART_ROWS))))


def keys_of(part: KeyPartition, layout: Layout) -> list[FieldRange]:
    field = number_key(layout)
    return [FieldRange(field, *part.keys)] if field and part.keys else []


def pages(reader: TableReader, ranges: Sequence[FieldRange] = (), cursor: str | None = None) -> Iterator[Page]:
    while True:
        page = reader.page(ranges, cursor=cursor)
        cursor, more = page.cursor, page.more
        yield page
        if not more:
            return


def recent_pages(reader: TableReader, bound: int, if_unproved: Callable[[], None]) -> Iterator[Sequence[Row]]:
    """Reads from the bound up in version order, in which a row can only move ahead of the cursor.

    If that is too slow, it reads in key order, and ends by calling `if_unproved` if that may have missed a row.
    """
    start, more = bound, True
    while more:
        try:
            page = reader.page([version_range(start)], order="version")
        except VersionOrderTooSlow:
            is_proved = yield from _recent_pages_by_key(reader, start)
            if not is_proved:
                if_unproved()
            return
        if not page.rows:
            return
        yield page.rows
        start, more = max(start, *map(reader.layout.version_of, page.rows)) + 1, page.more


def _recent_pages_by_key(reader: TableReader, start: int) -> Generator[Sequence[Row], None, bool]:
    """Returns whether it is proved that no row was missed.

    In key order a renamed row can move behind the cursor, and it can evade a count in key ranges in the same way. Only
    a count in one request is sure to include it, and BC can take that of a whole table from an index of sums. If as
    many rows are still below that count's bound after a pass, none of them has changed, so the pass has missed none.
    Otherwise a second pass reads what was written during the first.
    """
    table, can_count = reader.without_filter(), True
    for _ in range(_PASSES_BY_KEY):
        before = table.count_in_one_request() if can_count else None
        can_count = before is not None
        bounds = []
        for page in pages(reader, [version_range(start)]):
            bounds.append(page.moment.version)
            yield page.rows
        if before:
            rows, moment = before
            (unchanged,), _ = table.count([[version_range(below=moment.version)]])
            if unchanged == rows:
                return True
        start = max(start, bounds[0])
    return False


def read_parts(
    reader: TableReader, parts: Sequence[KeyPartition], ranges: Sequence[FieldRange] = (), readers: int = 1
) -> Generator[tuple[Page, tuple[KeyPartition, ...]], None, None]:
    """Each page, with the parts that remain once it is stored. Close the iterator to stop the readers."""

    def pages_of(part: KeyPartition) -> Iterator[Page]:
        return pages(reader, [*ranges, *keys_of(part, reader.layout)], part.cursor)

    return side_by_side(pages_of, parts, readers)


def side_by_side(
    pages_of: Callable[[KeyPartition], Iterator[P]], parts: Sequence[KeyPartition], readers: int
) -> Generator[tuple[P, tuple[KeyPartition, ...]], None, None]:
    remaining = dict(enumerate(parts))
    untaken = queue.SimpleQueue[tuple[int, KeyPartition]]()
    for numbered in remaining.items():
        untaken.put(numbered)
    arrived = queue.Queue[tuple[int, P] | BaseException](_WAITING_PAGES)
    closed = threading.Event()

    def hand_over(item: tuple[int, P] | BaseException) -> bool:
        while not closed.is_set():
            with suppress(queue.Full):
                arrived.put(item, timeout=0.05)
                return not closed.is_set()
        return False

    def read() -> None:
        try:
            while True:
                number, part = untaken.get_nowait()
                if not all(hand_over((number, page)) for page in pages_of(part)):
                    return
        except queue.Empty:
            return
        except BaseException as error:
            hand_over(error)

    for _ in range(min(readers, len(parts))):
        threading.Thread(target=read, name="bcdesk-reader", daemon=True).start()
    try:
        while remaining:
            item = arrived.get()
            if isinstance(item, BaseException):
                raise item
            number, page = item
            if page.more:
                remaining[number] = replace(remaining[number], cursor=page.cursor)
            else:
                del remaining[number]
            yield page, tuple(remaining.values())
    finally:
        closed.set()
