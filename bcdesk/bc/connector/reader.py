"""Reading one table through the connector."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from typing import Any

from bcdesk.bc import failures
from bcdesk.bc.connector import protocol
from bcdesk.bc.connector.change_log import logged_deletions
from bcdesk.bc.connector.client import Connector, R, raw_pages, selection_json, watermark_of
from bcdesk.bc.connector.codec import REPLACEMENT, RowCodec, key_for_wire
from bcdesk.bc.connector.dimensions import DimensionCodec
from bcdesk.bc.connector.key_ranges import (
    ALL_KEYS,
    NUMERIC_TYPES,
    KeyRange,
    ReadPosition,
    boundaries_among,
    find_boundaries,
    needs_sample,
    numeric_boundaries,
)
from bcdesk.bc.connector.protocol import Operation
from bcdesk.filters.sending import FieldFilter, field_filters
from bcdesk.model.dimensions import SET_ENTRIES
from bcdesk.model.errors import BcdeskError, unwrap
from bcdesk.model.layout import FieldRange, Layout, Row, version_range
from bcdesk.model.paging import PageLimit, endless_pages_error
from bcdesk.model.source import Order, Page, RestoreMarkers, VersionOrderTooSlow, Watermark
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID, Company, Field

PAGE_BYTES = 1_400_000
"""Seven pages can be in memory at once, and one that is decoded takes about ten times this."""
_LOOKUP_IDS = 1000
_SMALLEST_PAGE = 10
_SAMPLES_PER_RANGE = 16
_MOST_SAMPLES = 1000
"""They all stand in one filter, and SQL Server takes 2,100 values in a statement."""
_NO_ROWS = re.compile(rb"\[\s*\]")


def _request_key(ranges: Sequence[FieldRange], order: Order, cursor: str | None) -> Hashable:
    if order == "version":
        return order  # Such a read goes on by a new range, and not by a cursor.
    return order, cursor, *((item.field.no, item.low, item.high) for item in ranges)


class ConnectorReader:
    """Reads one company's rows of one table, and adapts its requests when BC takes too long.

    Where BC has to search a large table for the rows, the search is split into ranges of the first key field. A request
    that times out is made again for fewer rows. A smaller page may not shorten a search, so that is then split further.
    """

    def __init__(
        self, connector: Connector, company: Company, layout: Layout, view: str, markers: RestoreMarkers | None
    ) -> None:
        self.layout = layout
        self._connector = connector
        self._company = company
        self._view = view
        self._markers = markers
        self._count_some = partial(connector.count_some, company, markers=markers)
        self._codec: RowCodec | DimensionCodec = RowCodec(layout)
        self._sent = layout
        if layout.dimensions:
            self._codec = DimensionCodec(layout, ConnectorReader(connector, company, SET_ENTRIES, "", markers))
            self._sent = self._codec.sent
        self._scan_rows = connector.http.control.limits.scan_rows
        self._page_rows = connector.page_rows
        self._first_key = layout.table.by_number[layout.table.key[0]]
        self._splits = connector.key_splits(company, layout.table.id)
        self._open_reads: dict[Hashable, PageLimit] = {}
        """The limit of each read that has another page, by the request that will ask for that page."""

    def with_fields(self, *fields: int) -> "ConnectorReader":
        layout = self.layout.with_fields(*fields)
        return ConnectorReader(self._connector, self._company, layout, self._view, self._markers)

    def without_filter(self) -> "ConnectorReader":
        return ConnectorReader(self._connector, self._company, self.layout, "", self._markers)

    def page(
        self,
        ranges: Sequence[FieldRange] = (),
        *,
        order: Order = "key",
        cursor: str | None = None,
        limit: int | None = None,
    ) -> Page:
        page_limit = self._open_reads.pop(_request_key(ranges, order, cursor), None)
        if page_limit:
            page_limit.before_next_page()
        else:
            page_limit = PageLimit(self.layout.table, self._count_all_rows, self._connector.http.control.limits)
        page = self._page(ranges, order, cursor, limit)
        if not page.more or limit:
            return page
        self._open_reads[_request_key(ranges, order, page.cursor)] = page_limit

        def decode() -> Sequence[Row]:
            page_limit.add_rows(len(page.rows))
            return page.rows

        return replace(page, decode=decode)

    def _count_all_rows(self) -> int:
        (rows,), _ = self.count([()])
        return rows

    def _page(self, ranges: Sequence[FieldRange], order: Order, cursor: str | None, limit: int | None) -> Page:
        if order == "version":
            return self._page_by_version(ranges, limit)
        page = self._page_by_key(ranges, order, ReadPosition.from_text(cursor), limit)
        # Whoever sets a limit wants the first rows, and a key range may hold none.
        while limit and page.more and not page.rows:
            page = self._page_by_key(ranges, order, ReadPosition.from_text(page.cursor), limit)
        return page

    def _page_by_key(self, ranges: Sequence[FieldRange], order: Order, start: ReadPosition, limit: int | None) -> Page:
        """Makes one request. A page ends with its key range, so that callers see each request as a page."""
        must_search = bool(self._view) or any(item.field.no != self._first_key.no for item in ranges)
        while True:
            subranges = self._subranges(start.keys, ranges) if must_search else [start.keys]
            keys = subranges[0] if order == "key" else subranges[-1]
            request = self._request(ranges, keys) | {"order": order, "cursor": start.cursor}
            reply = self._search_rows(request, limit) if must_search else self._read_rows(request, limit)
            if reply or not self._split(keys):
                break
        reply = reply or self._read_rows(request, limit)

        next_cursor = None
        if reply.more:
            if reply.cursor in (None, start.cursor):
                raise failures.unreadable(f"a page of {self.layout.table} does not lead on to the next")
            # The protocol has no empty page while a row remains.
            if _NO_ROWS.fullmatch(reply.rows):
                raise endless_pages_error(f"a page of {self.layout.table} has no rows, but a cursor")
            next_cursor = ReadPosition(start.keys, reply.cursor).as_text()
        elif len(subranges) > 1:
            remaining = KeyRange(keys.up_to, start.keys.up_to)
            if order == "keyDescending":
                remaining = KeyRange(start.keys.above, keys.above)
            # The cursor stays: if the range was split after it was given, it may lie beyond this subrange.
            next_cursor = ReadPosition(remaining, start.cursor).as_text()
        return Page(partial(self._decode, reply), next_cursor is not None, next_cursor, watermark_of(reply))

    def _page_by_version(self, ranges: Sequence[FieldRange], limit: int | None) -> Page:
        request = self._request(ranges) | {"order": "version"}
        reply = None
        with failures.suppress_codes(failures.TIMEOUT):
            reply = self._search_rows(request, limit) if self._splits.has_timed_out else self._read_rows(request, limit)
        if reply is None:
            self._page_rows = self._connector.page_rows
            what = f"Business Central took too long to sort {self.layout.table} by row version."
            raise VersionOrderTooSlow(failures.TIMEOUT, what, self._version_key_advice(), retryable=True)
        return Page(partial(self._decode, reply), reply.more, reply.cursor, watermark_of(reply))

    def _decode(self, reply: protocol.RowsReply | protocol.LookupReply) -> Sequence[Row]:
        if isinstance(self._codec, DimensionCodec):
            return self._codec.decode(reply.rows, watermark_of(reply).version)
        return self._codec.decode(reply.rows)

    def _read_rows(self, request: dict[str, Any], limit: int | None) -> protocol.RowsReply:
        while True:
            size = min(limit or self._page_rows, self._page_rows)
            if reply := self._ask_or_shrink(Operation.ROWS, request | {"maxRows": size}, protocol.RowsReply, size):
                return reply

    def _search_rows(self, request: dict[str, Any], limit: int | None) -> protocol.RowsReply | None:
        """Returns None if even the smallest page times out. That is tried second, as a timeout can take minutes."""
        size = min(limit or self._page_rows, self._page_rows)
        if reply := self._ask_once(Operation.ROWS, request | {"maxRows": size}, protocol.RowsReply):
            return reply
        reply = self._ask_once(Operation.ROWS, request | {"maxRows": min(size, _SMALLEST_PAGE)}, protocol.RowsReply)
        if reply and size > _SMALLEST_PAGE:
            self._shrink_pages(size)
        return reply

    def lookup(self, system_ids: Sequence[str]) -> list[Row]:
        return self._lookup([SYSTEM_ID], [[system_id] for system_id in system_ids])

    def lookup_keys(self, keys: Sequence[Row]) -> list[Row]:
        table = self.layout.table
        exact, system_ids = [], []
        for key in keys:
            values = key_for_wire(table, key)
            if any(REPLACEMENT in str(value) for value in values):
                system_ids += self._ids_of_replaced_key(values)
            else:
                exact.append(values)
        return self._lookup(table.key, exact) + self.lookup(system_ids)

    def rows_with(self, field: Field, text: str, limit: int) -> list[Row]:
        # A range takes its value as it is, where a filter would read symbols in it.
        request = self._request() | {"ranges": [{"field": field.no, "from": text, "to": text}]}
        rows: list[Row] = []
        cursor = None
        while True:
            page = request | {"order": "keyDescending", "maxRows": limit - len(rows), "cursor": cursor}
            reply = self._connector.ask(
                Operation.ROWS, self._company, page, protocol.RowsReply, self._markers, retry_timeouts=False
            )
            rows += (new := self._decode(reply))
            if not (new and reply.more) or len(rows) >= limit:
                return rows
            cursor = reply.cursor

    def _ids_of_replaced_key(self, key: Sequence[Any]) -> list[str]:
        """Where the copy's key has U+FFFD, BC's may have a lone surrogate. Only a wildcard matches both."""
        table = self.layout.table
        replaced = [index for index, value in enumerate(key) if REPLACEMENT in str(value)]
        ranges, filters = [], []
        for index, (no, value) in enumerate(zip(table.key, key, strict=True)):
            if index not in replaced:
                ranges.append({"field": no, "from": value, "to": value})
            elif (pattern := re.sub(f"[{REPLACEMENT}@*]+", "*", value)) != "*":
                filters.append(FieldFilter(field=no, expression="%1", values=[pattern]))
        request = {"table": table.id, "ranges": ranges, "filters": filters, "fields": [*table.key, SYSTEM_ID]}
        rows = (row for page in raw_pages(self._connector, self._company, request) for row in page)
        return [row[-1] for row in rows if all(row[index] == key[index] for index in replaced)]

    def _lookup(self, by: Sequence[int], wanted: Sequence[Sequence[Any]]) -> list[Row]:
        rows: list[Row] = []
        done = 0
        while done < len(wanted):
            batch = wanted[done : done + min(_LOOKUP_IDS, self._page_rows)]
            request = self._request() | {"by": by, "values": batch}
            reply = self._ask_or_shrink(Operation.LOOKUP, request, protocol.LookupReply, len(batch))
            if reply is None:
                continue
            if not 0 < reply.done <= len(batch):
                raise failures.unreadable(f"a lookup of {len(batch)} rows covers {reply.done}")
            rows += self._decode(reply)
            done += reply.done
        return rows

    def count(self, parts: Sequence[Sequence[FieldRange]]) -> tuple[list[int], Watermark]:
        """A part may be counted in several key ranges, at different times.

        For rows below the high watermark, that proves as much as one count does. A row that moves to another key gets
        a new version, so it cannot be counted twice.
        """
        waiting = [(index, keys) for index, ranges in enumerate(parts) for keys in self._subranges(ALL_KEYS, ranges)]
        totals, watermarks, one_by_one = [0] * len(parts), [], False
        while waiting:
            batch = waiting[:1] if one_by_one else waiting
            if self.is_searched_in_ranges:
                batch = list(takewhile(lambda item: item[1] == waiting[0][1], batch))
            selections = [self._selection(parts[index], keys) for index, keys in batch]
            try:
                counts, watermark = self._count_some(selections, retry_timeouts=False)
            except BcdeskError as error:
                if error.code != failures.TIMEOUT:
                    raise
                index, keys = waiting[0]
                if not one_by_one:
                    # Counting one selection at a time shows which of them is slow.
                    one_by_one = True
                    continue
                if self._split(keys):
                    waiting[:1] = [(index, subrange) for subrange in self._splits.subranges(keys)]
                    continue
                counts, watermark = self._count_some(selections, retry_timeouts=True)
            for (index, _), count in zip(waiting, counts, strict=False):
                totals[index] += unwrap(count)
            del waiting[: len(counts)]
            watermarks.append(watermark)
        if not self._view and list(map(len, parts)) == [0]:
            self.expect_rows(totals[0])
        return totals, watermarks[0]

    def count_in_one_request(self) -> tuple[int, Watermark] | None:
        selections = [self._selection((), ALL_KEYS)]
        with failures.suppress_codes(failures.TIMEOUT):
            counts, watermark = self._count_some(selections, retry_timeouts=False)
            if not self._view:
                self.expect_rows(unwrap(counts[0]))
            return unwrap(counts[0]), watermark
        return None

    def count_by_subtraction(self, watermark: int) -> int | None:
        """The rows above the watermark are counted before and after all rows, and in the same request.

        If both counts agree, only a row that came while another went can have made the difference wrong.
        """
        above = self._selection([version_range(watermark)], ALL_KEYS)
        with failures.suppress_codes(failures.TIMEOUT):
            counts, _ = self._count_some([above, self._selection((), ALL_KEYS), above], retry_timeouts=False)
            if len(counts) == 3 and counts[0] == counts[2]:
                return unwrap(counts[1]) - unwrap(counts[0])
        return None

    def expect_rows(self, rows: int) -> None:
        self._splits.table_rows = rows

    @property
    def is_searched_in_ranges(self) -> bool:
        return (self._splits.table_rows or 0) > self._scan_rows

    def split_at_rows(self, sample: Callable[[int], Sequence[str]]) -> None:
        if not self._needs_ranges():
            return
        table_rows = self._splits.table_rows or 0
        if not needs_sample(self._first_key, partial(self._read_keys, []), table_rows):
            self._split_by_arithmetic()
            return
        # A sample only estimates where the rows lie, so the ranges are planned at half of the limit.
        subranges = 2 * table_rows // self._scan_rows + 1
        if system_ids := sample(min(_SAMPLES_PER_RANGE * subranges, _MOST_SAMPLES)):
            # Only BC knows how its keys sort, so it is asked for the keys of these rows in key order.
            sampled = FieldFilter(field=SYSTEM_ID, expression="|".join(system_ids), values=[])
            keys = [key for page in self._read_keys([sampled], "key", len(system_ids)) for key in page]
            self._splits.add(ALL_KEYS, boundaries_among(keys, subranges))

    def _split_by_arithmetic(self) -> None:
        if self._first_key.type in NUMERIC_TYPES and self._needs_ranges():
            read, rows = partial(self._read_keys, []), self._splits.table_rows or 0
            self._splits.add(ALL_KEYS, numeric_boundaries(self._first_key, read, rows, self._scan_rows))

    def _needs_ranges(self) -> bool:
        """Whether the table is large and has not been split yet. A filter hides its size, so BC is asked for that."""
        if self._splits.table_rows is None and self._view and not self.without_filter().count_in_one_request():
            self.expect_rows(0)  # The count has timed out, so the searches will too, and are split then.
        return self.is_searched_in_ranges and not self._splits.was_split

    def _subranges(self, keys: KeyRange, ranges: Sequence[FieldRange]) -> list[KeyRange]:
        """The key ranges in which to search for the rows of `ranges`, in key order. There is always one."""
        has_version_seek = self.layout.table.has_version_key and any(
            item.field.no == ROW_VERSION and item.low > 0 for item in ranges
        )
        is_whole_table = not (self._view or ranges)
        if (has_version_seek or is_whole_table) and not self._splits.has_timed_out:
            return [keys]
        self._split_by_arithmetic()
        subranges = self._splits.subranges(keys)
        for numbers in (item for item in ranges if item.field.no == self._first_key.no):
            subranges = [subrange for subrange in subranges if subrange.overlaps(numbers)] or subranges[:1]
        return subranges

    def _read_keys(self, filters: Sequence[FieldFilter], order: str, limit: int | None) -> Iterator[list[Any]]:
        request = {"table": self.layout.table.id, "filters": filters, "fields": [self._first_key.no]}
        request |= {"order": order, "maxRows": limit or self._connector.page_rows}
        for rows in raw_pages(self._connector, self._company, request):
            yield [value for (value,) in rows]

    def logged_deletions(self, version: int, time: str) -> list[str]:
        return logged_deletions(self._connector, self._company, self.layout.table.id, version, time)

    def _split(self, keys: KeyRange) -> bool:
        """Tries to split a range in which a request has timed out, and returns whether it has subranges now."""
        table, field = self.layout.table, self._first_key
        self._splits.has_timed_out = True
        self._connector.http.control.warn(
            f"Business Central took too long to search {table}, so it is read in key ranges where its key allows. "
            + self._version_key_advice()
        )
        if len(self._splits.subranges(keys)) == 1:
            self._splits.add(keys, find_boundaries(field, partial(self._read_keys, keys.filters(field))))
        if len(self._splits.subranges(keys)) == 1:
            return False
        # The search was slow and not the page size, so the full size applies again.
        self._page_rows = self._connector.page_rows
        return True

    def _version_key_advice(self) -> str:
        return (
            "A key on its row version would spare BC most of that: "
            f"`bcdesk connector install --version-keys {self.layout.table.id}` adds one. "
            "Name every table that is to have such a key, including those that have one now."
        )

    @cached_property
    def _filters(self) -> list[FieldFilter]:
        return field_filters(self._view, self.layout.table)

    def _selection(self, ranges: Sequence[FieldRange], keys: KeyRange) -> dict[str, Any]:
        return selection_json(self.layout.table.id, [*self._filters, *keys.filters(self._first_key)], ranges)

    def _request(self, ranges: Sequence[FieldRange] = (), keys: KeyRange = ALL_KEYS) -> dict[str, Any]:
        fields = [column.field.no for column in self._sent.columns]
        return self._selection(ranges, keys) | {"fields": fields, "maxBytes": PAGE_BYTES}

    def _ask_or_shrink(self, operation: Operation, request: dict[str, Any], reply_type: type[R], size: int) -> R | None:
        """Returns None after a timeout. The page size is then smaller, so the caller should ask again."""
        if size <= _SMALLEST_PAGE:
            return self._connector.ask(operation, self._company, request, reply_type, self._markers)
        reply = self._ask_once(operation, request, reply_type)
        if reply is None:
            self._shrink_pages(size)
        return reply

    def _ask_once(self, operation: Operation, request: dict[str, Any], reply_type: type[R]) -> R | None:
        """Returns None after a timeout."""
        connector = self._connector
        with failures.suppress_codes(failures.TIMEOUT):
            return connector.ask(operation, self._company, request, reply_type, self._markers, retry_timeouts=False)
        return None

    def _shrink_pages(self, size: int) -> None:
        self._page_rows = min(self._page_rows, max(_SMALLEST_PAGE, size // 4))
        self._connector.http.control.info(failures.smaller_page_message(size, self.layout.table, self._page_rows))
