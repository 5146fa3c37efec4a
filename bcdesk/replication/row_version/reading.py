"""Reading a table through the connector: in key order, and then the rows that have changed during that read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice

from bcdesk.model.destination import KeyPartition, TableRows
from bcdesk.model.layout import FieldRange, Row, column_of, version_range
from bcdesk.model.source import Page, SourceCount, TableReader, VersionOrderTooSlow
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID, Field
from bcdesk.replication.job import TableJob
from bcdesk.replication.reading import IncompleteRead, PagedSource, RowHandler, read_in_parallel
from bcdesk.replication.scratch import IdSet

_READS_BY_KEY = 2
_GUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
"""Another program may have stored anything as an id, and the sample goes into a filter."""


class TableSource(PagedSource[Page]):
    def __init__(self, job: TableJob, reader: TableReader, fields: Sequence[int] = ()) -> None:
        """With `fields`, the pages have only those."""
        self._whole_reader = reader
        self._reader = reader.with_fields(*fields) if fields else reader
        super().__init__(job, self._reader.layout)

    def count(self) -> SourceCount:
        (rows,), watermark = self._reader.count([()])
        return SourceCount(rows, watermark.time, watermark.version)

    def count_below(self, watermark: int, rows: Sequence[Row]) -> int:
        return len([version for version in column_of(rows, self.layout.positions[ROW_VERSION]) if version < watermark])

    def require_complete(self, before: SourceCount, arrived: int, below_watermark: int) -> None:
        (counted,), _ = self._reader.count([[version_range(below=before.watermark)]])
        # A row can enter a filter on a FlowField without getting a new version, so BC may rightly count more there.
        if counted > below_watermark and not self.job.view.on_flow_field:
            raise IncompleteRead(self.job, counted, below_watermark)

    def _key_range(self, field: Field) -> FieldRange | None:
        keys = self._whole_reader.with_fields(field.no)
        ends = [row[0] for order in ("key", "keyDescending") for row in keys.page(order=order, limit=1).rows]
        return FieldRange(field, *ends) if len(ends) == 2 and ends[0] <= ends[1] else None

    def _pages(self, keys: Sequence[FieldRange], cursor: str | None) -> Iterator[Page]:
        return pages_by_key(self._reader, keys, cursor)


def pages_by_key(reader: TableReader, ranges: Sequence[FieldRange] = (), cursor: str | None = None) -> Iterator[Page]:
    more = True
    while more:
        page = reader.page(ranges, cursor=cursor)
        cursor, more = page.cursor, page.more
        yield page


@contextmanager
def read_ahead(
    reader: TableReader, ranges: Sequence[FieldRange], cursor: str | None = None
) -> Iterator[Iterator[Sequence[Row]]]:
    """Gives the rows of each page that has any, in key order, while a thread fetches the next."""
    with closing(read_in_parallel(lambda _: pages_by_key(reader, ranges, cursor), [KeyPartition()], 1)) as pages:
        yield (page.rows for page, _ in pages if page.rows)


def split_by_copy(reader: TableReader, copy: TableRows) -> None:
    """Lets the reader cut a large table into ranges, if need be at the keys of some of the copy's rows."""

    def sample(size: int) -> list[str]:
        rows = islice(chain.from_iterable(copy.scan([SYSTEM_ID])), 0, None, copy.count() // size + 1)
        return [system_id for (system_id,) in rows if _GUID.fullmatch(str(system_id))]

    if copy.is_usable:
        reader.split_at_rows(sample)


def read_from_watermark(reader: TableReader, watermark: int, on_rows: RowHandler) -> bool:
    """Reads from the watermark upwards, and returns whether it is proved that no row was missed.

    In version order a row can only move ahead of the cursor, so that order needs no further proof. But without a
    version key each of its pages scans the whole table, so for a large table it is the last resort.
    """
    is_key_order_first = reader.is_searched_in_ranges and not reader.layout.table.has_version_key
    if is_key_order_first and _read_in_key_order(reader, watermark, on_rows):
        return True
    start, more = watermark, True
    while more:
        try:
            page = reader.page([version_range(start)], order="version")
        except VersionOrderTooSlow:
            return not is_key_order_first and _read_in_key_order(reader, start, on_rows)
        if not page.rows:
            break
        on_rows(page.rows)
        start, more = max(start, *map(reader.layout.version_of, page.rows)) + 1, page.more
    return True


def _read_in_key_order(reader: TableReader, start: int, on_rows: RowHandler) -> bool:
    """Returns whether it is proved that no row was missed.

    In key order a renamed row can move behind the cursor, and it can evade a count in key ranges in the same way. Only
    a count in one request is sure to include it, and BC can take that of a whole table from an index of sums. If as
    many rows are still below that count's watermark after a read, none of them has changed, so the read missed none.
    Otherwise a second read takes what was written during the first. An open transaction can keep committed rows above
    the watermark, so the second proof also accepts the rows that both reads have found with the same version.
    """
    whole_table, can_count, layout = reader.without_filter(), True, reader.layout
    with IdSet() as earlier:
        for _ in range(_READS_BY_KEY):
            before = whole_table.count_in_one_request() if can_count else None
            can_count, watermarks, found_again = before is not None, [], 0
            for page in pages_by_key(reader, [version_range(start)]):
                watermarks.append(page.watermark.version)
                if page.rows:
                    on_rows(page.rows)
                if before:
                    versions = {layout.id_of(row): layout.version_of(row) for row in page.rows}
                    above = {pair for pair in versions.items() if pair[1] >= before[1].version}
                    found_again += len(above & earlier.tags_of(list(versions)).items())
                    earlier.add_tagged(versions.items())
            if before:
                rows, watermark = before
                (unchanged,), _ = whole_table.count([[version_range(below=watermark.version)]])
                if unchanged + found_again == rows:
                    return True
            start = max(start, watermarks[0])
    return False
