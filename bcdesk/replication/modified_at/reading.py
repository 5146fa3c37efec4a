"""Reading all of an endpoint's rows."""

from collections.abc import Iterator, Sequence

from bcdesk.model.layout import FieldRange
from bcdesk.model.source import EndpointPage, EndpointReader, SourceCount, endpoint_pages
from bcdesk.model.tables import Field
from bcdesk.replication.job import TableJob
from bcdesk.replication.reading import IncompleteRead, PagedSource


class EndpointSource(PagedSource[EndpointPage]):
    def __init__(self, job: TableJob, reader: EndpointReader) -> None:
        super().__init__(job, reader.layout)
        self._reader = reader

    def count(self) -> SourceCount:
        return self._reader.count()

    def require_complete(self, before: SourceCount, arrived: int, below_watermark: int) -> None:
        """Rows may come and go during the read, so it is incomplete only if BC counts more both before and after."""
        if before.rows is None or arrived >= before.rows:
            return
        after = self.count().rows or 0
        if arrived < after:
            raise IncompleteRead(self.job, min(before.rows, after), arrived)

    def _key_range(self, field: Field) -> FieldRange | None:
        return self._reader.key_range(field)

    def _pages(self, keys: Sequence[FieldRange], cursor: str | None) -> Iterator[EndpointPage]:
        return endpoint_pages(self._reader.in_key_range(keys[0]) if keys else self._reader, cursor)
