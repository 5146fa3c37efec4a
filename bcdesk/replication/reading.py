"""The pipeline's source: all of a job's rows as pages, read in parallel key partitions a little ahead of the sink."""

import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Generic, TypeVar

from bcdesk.model.destination import KeyPartition
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import FieldRange, Layout, Row
from bcdesk.model.source import EndpointPage, Page, SourceCount
from bcdesk.model.tables import Field, FieldType
from bcdesk.replication.job import TableJob

P = TypeVar("P", Page, EndpointPage)
RowHandler = Callable[[Sequence[Row]], object]

INCOMPLETE = "replication.incomplete"
REFUSALS = ("bc.refused", "bc.not_found", "bc.unsupported", "endpoint.no_property")
_MOST_PARTITIONS = 64


class IncompleteRead(BcdeskError):
    """A read that BC ends early looks like one that is complete, so every read is checked against a count."""

    def __init__(self, job: TableJob, counted: int, arrived: int, rows: str = "rows") -> None:
        if counted > arrived:
            what = f"Business Central counts {counted:,} {rows} of {job}, but only {arrived:,} arrived."
        else:
            what = f"Business Central ended a read of {job} before the last of its {rows}."
        advice = "check that the key is unique" if job.layout.table.endpoint else "run `bcdesk connector test`"
        step = f"Nothing was deleted, and the next run reads them again. If it stays, {advice}."
        super().__init__(INCOMPLETE, what, step, retryable=True)


class CursorRefused(BcdeskError):
    """BC has refused to go on from a cursor that an earlier read stored, such as a link to the next page."""


class PagedSource(ABC, Generic[P]):
    def __init__(self, job: TableJob, layout: Layout) -> None:
        self.job = job
        self.layout = layout
        """The layout of the pages, which may have only some of the job's fields."""

    @abstractmethod
    def count(self) -> SourceCount: ...

    @abstractmethod
    def require_complete(self, before: SourceCount, arrived: int, below_watermark: int) -> None:
        """Raises `IncompleteRead` unless the rows that arrived after the count `before` can be all of BC's rows."""

    def count_below(self, watermark: int, rows: Sequence[Row]) -> int:
        """How many of these rows have a version below the watermark. An endpoint's rows have no versions."""
        return 0

    @abstractmethod
    def _key_range(self, field: Field) -> FieldRange | None:
        """The lowest and the highest value of the first key field, if BC can give them."""

    @abstractmethod
    def _pages(self, keys: Sequence[FieldRange], cursor: str | None) -> Iterator[P]: ...

    def plan_partitions(self, rows: int | None) -> tuple[KeyPartition, ...]:
        """The first and the last partition are open-ended, so that together the partitions hold every key."""
        job, field = self.job, integer_key_field(self.layout)
        if not field or not rows or rows < job.limits.parallel_rows or job.parallel_reads < 2:
            return (KeyPartition(),)
        keys = self._key_range(field)
        if not keys:
            return (KeyPartition(),)
        pieces = split_range(keys, min(_MOST_PARTITIONS, max(job.parallel_reads, rows // job.limits.partition_rows)))
        pieces[0] = replace(pieces[0], low=-largest_value(field))
        pieces[-1] = replace(pieces[-1], high=largest_value(field))
        return tuple(KeyPartition((piece.low, piece.high)) for piece in pieces)

    def read(self, partitions: Sequence[KeyPartition]) -> Generator[tuple[P, tuple[KeyPartition, ...]], None, None]:
        """Yields each page with the partitions that remain after it. Close the iterator to stop the reading threads."""

        def pages_of(partition: KeyPartition) -> Iterator[P]:
            return self._pages(key_ranges_of(partition, self.layout), partition.cursor)

        remaining = tuple(partitions)
        try:
            with closing(read_in_parallel(pages_of, partitions, self.job.parallel_reads)) as pages:
                for page, after_page in pages:
                    # A page is decoded when its rows are first used, and an error in that belongs to the read.
                    _ = page.rows
                    remaining = after_page
                    yield page, remaining
        except BcdeskError as error:
            is_stuck_at_cursor = any(partition.cursor and partition in remaining for partition in partitions)
            if is_stuck_at_cursor and error.code in REFUSALS:
                raise CursorRefused(error.code, error.what, error.step) from error
            raise


AnySource = PagedSource[Page] | PagedSource[EndpointPage]


def integer_key_field(layout: Layout) -> Field | None:
    """The first key field, if it is a whole number. Text cannot be cut into ranges, because collations differ."""
    field = layout.table.by_number[layout.table.key[0]]
    return field if field.type in (FieldType.INTEGER, FieldType.BIG_INTEGER) else None


def largest_value(field: Field) -> int:
    return 2**63 - 1 if field.type == FieldType.BIG_INTEGER else 2**31 - 1


def split_range(keys: FieldRange, pieces: int) -> list[FieldRange]:
    width = (keys.high - keys.low) // pieces + 1
    starts = range(keys.low, keys.high + 1, width)
    return [FieldRange(keys.field, low, min(low + width - 1, keys.high)) for low in starts]


def key_ranges_of(partition: KeyPartition, layout: Layout) -> list[FieldRange]:
    field = integer_key_field(layout)
    return [FieldRange(field, *partition.keys)] if field and partition.keys else []


def read_in_parallel(
    pages_of: Callable[[KeyPartition], Iterator[P]], partitions: Sequence[KeyPartition], threads: int
) -> Generator[tuple[P, tuple[KeyPartition, ...]], None, None]:
    """Only one page waits for the caller, which keeps memory flat however far BC is ahead of the sink.

    The threads are daemons and are not joined, because a request cannot be interrupted and may take minutes.
    """
    remaining = dict(enumerate(partitions))
    unstarted = queue.SimpleQueue[tuple[int, KeyPartition]]()
    for numbered in remaining.items():
        unstarted.put(numbered)
    arrived = queue.Queue[tuple[int, P] | BaseException](maxsize=1)
    closed = threading.Event()

    def deliver(item: tuple[int, P] | BaseException) -> bool:
        """Returns whether the caller wants more."""
        while not closed.is_set():
            with suppress(queue.Full):
                arrived.put(item, timeout=0.05)
                return not closed.is_set()
        return False

    def read() -> None:
        try:
            while True:
                number, partition = unstarted.get_nowait()
                for page in pages_of(partition):
                    if not deliver((number, page)):
                        return
        except queue.Empty:
            return
        except BaseException as error:
            deliver(error)

    for _ in range(min(threads, len(partitions))):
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
