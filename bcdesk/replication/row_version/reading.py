"""Reading a table through the connector: in key order, and then the rows that have changed during that read."""

from collections.abc import Iterator, Sequence

from bcdesk.model.layout import FieldRange, Row, column_of, version_range
from bcdesk.model.source import Page, SourceCount, TableReader, VersionOrderTooSlow
from bcdesk.model.tables import ROW_VERSION, Field
from bcdesk.replication.job import TableJob
from bcdesk.replication.reading import IncompleteRead, PagedSource, RowHandler

_READS_BY_KEY = 2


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


def read_from_watermark(reader: TableReader, watermark: int, on_rows: RowHandler) -> bool:
    """Reads from the watermark upwards, and returns whether it is proved that no row was missed.

    In version order a row can only move ahead of the cursor, so that order needs no further proof.
    """
    start, more = watermark, True
    while more:
        try:
            page = reader.page([version_range(start)], order="version")
        except VersionOrderTooSlow:
            return _read_in_key_order(reader, start, on_rows)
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
    Otherwise a second read takes what was written during the first.
    """
    whole_table, can_count = reader.without_filter(), True
    for _ in range(_READS_BY_KEY):
        before = whole_table.count_in_one_request() if can_count else None
        can_count = before is not None
        watermarks = []
        for page in pages_by_key(reader, [version_range(start)]):
            watermarks.append(page.watermark.version)
            on_rows(page.rows)
        if before:
            rows, watermark = before
            (unchanged,), _ = whole_table.count([[version_range(below=watermark.version)]])
            if unchanged == rows:
                return True
        start = max(start, watermarks[0])
    return False
