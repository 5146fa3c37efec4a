"""Going through all of an endpoint's rows beside the copy's, by their ETags or by their values."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from bcdesk.model.destination import KeyPartition, TableRows
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import FieldRange, Row
from bcdesk.model.source import EndpointPage, EndpointReader, endpoint_pages
from bcdesk.model.tables import SYSTEM_ID
from bcdesk.replication import reading
from bcdesk.replication.job import TableJob
from bcdesk.replication.scratch import TICKED, Checklist, IdSet, digests

_FAR = 2**63 - 1


class Incomplete(BcdeskError):
    def __init__(self, job: TableJob, theirs: int, ours: int) -> None:
        super().__init__(
            "replication.incomplete",
            f"Business Central counts {theirs:,} rows of {job.unit}, but only {ours:,} arrived.",
            "Nothing was deleted, and the next run reads them again. If it stays, check that the key is unique.",
            retryable=True,
        )


@dataclass(frozen=True)
class Scan:
    """One that reached its last page, with as many rows as BC counts."""

    rows: int
    is_exact: bool
    """BC's count stood still, and agrees."""
    pages: int


def plan_parts(feed: EndpointReader, rows: int | None, readers: int) -> tuple[KeyPartition, ...]:
    """The first and the last part are open-ended, so that together they hold every key."""
    field = reading.number_key(feed.layout)
    span = (
        feed.key_range(field) if field and readers > 1 and (rows or 0) >= max(1, reading.PARALLEL_FROM_ROWS) else None
    )
    if not span:
        return (KeyPartition(),)
    limit = _FAR if span.field.type == "BigInteger" else 2**31 - 1
    keys = [list(part.keys or ()) for part in reading.parts_of(span, rows or 0, readers)]
    keys[0][0], keys[-1][1] = -limit, limit
    return tuple(KeyPartition((low, high)) for low, high in keys)


def read_parts(
    feed: EndpointReader, parts: Sequence[KeyPartition], readers: int
) -> Generator[tuple[EndpointPage, tuple[KeyPartition, ...]], None, None]:
    field = reading.number_key(feed.layout)

    def pages_of(part: KeyPartition) -> Iterator[EndpointPage]:
        return endpoint_pages(
            feed.in_key_range(FieldRange(field, *part.keys)) if field and part.keys else feed, part.cursor
        )

    return reading.side_by_side(pages_of, parts, readers)


def require_complete(job: TableJob, feed: EndpointReader, before: int | None, arrived: int) -> None:
    """A read that ends early looks like one that is complete. Rows may come and go meanwhile, hence two counts."""
    if before is not None and arrived < before and arrived < (after := feed.count().rows or 0):
        raise Incomplete(job, min(before, after), arrived)


def scan(
    job: TableJob,
    copy: TableRows,
    feed: EndpointReader,
    before: int | None,
    unseen: IdSet,
    differing: Callable[[list[Row]], object],
    each_batch: Callable[[list[Row], bool], object] = lambda rows, is_ours: None,
) -> Scan:
    """Gives `differing` the rows that the copy lacks or has otherwise, and leaves in `unseen` the ids that BC lacks."""
    layout, at = feed.layout, feed.layout.positions[SYSTEM_ID]
    result = Scan(0, False, 0)
    with job.turn(before), closing(Checklist()) as ours, IdSet() as only_theirs:
        for rows in copy.scan([column.field.no for column in layout.columns]):
            ours.add(digests(rows, at))
            each_batch(rows, True)
        ours.sort()
        with closing(read_parts(feed, plan_parts(feed, before, job.readers), job.readers)) as arriving:
            for page, _ in arriving:
                theirs = digests(arrived := list(page.rows), at)
                ids = [system_id for system_id, _ in theirs]
                found = ours.tick(ids)
                others = [system_id for system_id in ids if system_id not in found]
                found |= only_theirs.get(others)
                only_theirs.tag((system_id, TICKED) for system_id in others)
                new = len({system_id for system_id in ids if found.get(system_id) != TICKED})
                result = replace(result, rows=result.rows + new, pages=result.pages + 1)
                each_batch(arrived, False)
                differing([row for row, (one, digest) in zip(arrived, theirs, strict=True) if found.get(one) != digest])
                job.progress("comparing", result.rows, max(result.rows, before or 0))
        require_complete(job, feed, before, result.rows)
        unseen.add(ours.unticked())
    return replace(result, is_exact=result.rows == before)
