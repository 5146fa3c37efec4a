"""What replication needs from Business Central."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, Protocol

from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import FieldRange, Layout, Row
from bcdesk.model.paging import PageLimit
from bcdesk.model.tables import Company, Field, Table

Order = Literal["key", "keyDescending", "version"]


class RestoreMarkers:
    """The markers that must still exist in BC for everything read so far to be true.

    If a reply's marker exists, so do the markers that its request checked, so it takes their place. That does not hold
    between requests that overlap, which is why there can be several.
    """

    def __init__(self, owner: str, markers: Iterable[str] = ()) -> None:
        self.owner = owner
        self._markers = frozenset(markers)
        self._lock = threading.Lock()

    @property
    def markers(self) -> tuple[str, ...]:
        return tuple(sorted(self._markers))

    def advance(self, checked: Iterable[str], new: str) -> None:
        with self._lock:
            self._markers = self._markers.difference(checked) | {new}


@dataclass(frozen=True)
class Watermark:
    """When a request began, as a row version and as a time."""

    version: int
    """Every row with a lower version is committed."""
    time: str


@dataclass(frozen=True)
class Page:
    decode: Callable[[], Sequence[Row]]
    """Decoded rows take several times the memory, so a page waits in a queue as it arrived."""
    more: bool
    cursor: str | None
    watermark: Watermark

    @cached_property
    def rows(self) -> Sequence[Row]:
        return self.decode()


@dataclass(frozen=True)
class Selection:
    table: int | str
    """A number, or an endpoint's path."""
    view: str = ""
    ranges: Sequence[FieldRange] = ()
    table_rows: int = 0
    """About how many rows the table has without the filter, if that is known. BC may have to look through them all."""


class VersionOrderTooSlow(BcdeskError):
    """BC cannot sort the table by row version within its time limit. It can still read it in key order."""


class TableReader(Protocol):
    """One company's rows of one table, within a filter."""

    @property
    def layout(self) -> Layout: ...

    def with_fields(self, *fields: int) -> "TableReader":
        """A reader of the same rows, with the same restore markers, that fetches only these fields."""

    def without_filter(self) -> "TableReader":
        """A reader of all the company's rows of the table, with the same restore markers."""

    def page(
        self,
        ranges: Sequence[FieldRange] = (),
        *,
        order: Order = "key",
        cursor: str | None = None,
        limit: int | None = None,
    ) -> Page: ...

    def lookup(self, system_ids: Sequence[str]) -> list[Row]:
        """The present rows with these ids. An id with no row is gone, or outside the filter."""

    def lookup_keys(self, keys: Sequence[Row]) -> list[Row]:
        """The present rows with these primary keys."""

    def rows_with(self, field: Field, text: str, limit: int) -> list[Row]:
        """The last rows, by key, whose field holds exactly this text. A timeout is raised at once."""

    def count(self, parts: Sequence[Sequence[FieldRange]]) -> tuple[list[int], Watermark]:
        """Counts the rows that lie within all the ranges of each part."""

    def count_in_one_request(self) -> tuple[int, Watermark] | None:
        """Counts all the rows at one moment, which `count` does not promise. None means that it takes BC too long."""

    def count_by_subtraction(self, watermark: int) -> int | None:
        """Counts the rows below the watermark as all rows less those above it. None means that the counts disagreed.

        With a version key and an index of sums, BC reads only the rows above the watermark for that.
        """

    def expect_rows(self, rows: int) -> None:
        """Tells all the readers of this company's table about how many rows it has without a filter."""

    @property
    def is_searched_in_ranges(self) -> bool:
        """Whether the table is known to be so large that one request should not look through all of it."""

    def split_at_rows(self, sample: Callable[[int], Sequence[str]]) -> None:
        """Cuts a table that is searched in ranges. Without this call, only whole numbers can be cut.

        Texts, and numbers that lie far apart, need `sample`, which gives that many SystemIds from all over the table.
        """

    def logged_deletions(self, version: int, time: str) -> list[str]:
        """Ids that the Change Log shows as deleted since then. They are hints: the log may be off, purged or wrong."""


@dataclass(frozen=True)
class EndpointPage:
    decode: Callable[[], tuple[Sequence[Row], bool]]
    """The rows, and whether they have ETags. As with a `Page`, that waits until they are needed."""
    cursor: str | None
    """This leads to the next page, if there is one."""
    documents: int = 0
    """If the rows are the lines of documents, how many documents the page held."""

    @cached_property
    def _decoded(self) -> tuple[Sequence[Row], bool]:
        return self.decode()

    @property
    def rows(self) -> Sequence[Row]:
        return self._decoded[0]

    @property
    def has_etags(self) -> bool:
        return self._decoded[1]

    @property
    def more(self) -> bool:
        return self.cursor is not None


@dataclass(frozen=True)
class SourceCount:
    rows: int | None
    """This is None for an endpoint that does not count."""
    time: str
    """The time of the count, by BC's clock."""
    watermark: int = 0
    """The watermark at that time. An endpoint has none."""


class EndpointReader(Protocol):
    """One company's rows of one endpoint, within a filter."""

    @property
    def layout(self) -> Layout: ...

    def keys_only(self, *also: int) -> "EndpointReader":
        """The same rows, with just their key, id and ETag, and the fields in `also`."""

    def changed_since(self, modified_at: str, time: str) -> "EndpointReader":
        """Those of the rows whose property `modified_at` is at or after that time."""

    def in_key_range(self, keys: FieldRange) -> "EndpointReader": ...

    def key_range(self, field: Field) -> FieldRange | None:
        """The lowest and highest value of a whole-number key, if the endpoint can sort by it."""

    def page(self, cursor: str | None = None) -> EndpointPage: ...

    def first_rows(self, rows: int) -> EndpointPage: ...

    def lookup_keys(self, keys: Sequence[Row]) -> list[Row]: ...

    def rows_with(self, field: Field, text: str, limit: int) -> list[Row]: ...

    def count(self) -> SourceCount: ...

    def new_page_limit(self) -> PageLimit: ...


def endpoint_pages(reader: EndpointReader, cursor: str | None = None) -> Iterator[EndpointPage]:
    followed: set[int] = set()
    limit = reader.new_page_limit()

    def decode(page: EndpointPage) -> tuple[Sequence[Row], bool]:
        limit.add_page(page.documents or len(page.rows), page.rows[0] if page.rows else None)
        return page.rows, page.has_etags

    while True:
        page = reader.page(cursor)
        yield replace(page, decode=partial(decode, page))
        if not (cursor := page.cursor):
            return
        link = cursor.rpartition(" ")[2]
        if hash(link) in followed:
            raise BcdeskError("bc.unreadable", f"The pages of {reader.layout.table} lead in a circle.", "Run again.")
        followed.add(hash(link))
        limit.before_next_page()


def duplicate_keys_error(table: Table) -> BcdeskError:
    return BcdeskError(
        "endpoint.duplicate_keys",
        f"Several rows of {table} have the same key, so they cannot all be copied.",
        "Nothing was deleted. Give the page or query a unique key, or read the table through the connector.",
    )


class Source(Protocol):
    @property
    def environment(self) -> str:
        """Names the BC database, in a form that stays the same from run to run."""

    def table_reader(
        self, company: Company, layout: Layout, view: str = "", markers: RestoreMarkers | None = None
    ) -> TableReader: ...

    def endpoint_reader(self, company: Company, layout: Layout, view: str = "") -> EndpointReader: ...
