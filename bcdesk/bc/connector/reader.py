"""Reading one table through the connector."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from bcdesk.bc import failures
from bcdesk.bc.connector import protocol
from bcdesk.bc.connector.calls import ConnectorCalls, R, raw_pages, selection_json, watermark_of
from bcdesk.bc.connector.change_log import logged_deletions
from bcdesk.bc.connector.codec import REPLACEMENT, RowCodec, key_for_wire
from bcdesk.bc.connector.key_ranges import ALL_KEYS, KeyRange, ReadPosition, find_boundaries
from bcdesk.bc.connector.protocol import Operation
from bcdesk.filters.sending import FieldFilter, field_filters
from bcdesk.model.errors import BcdeskError, unwrap
from bcdesk.model.layout import FieldRange, Layout, Row
from bcdesk.model.paging import PageLimit, endless_pages_error
from bcdesk.model.source import Order, Page, RestoreMarkers, VersionOrderTooSlow, Watermark
from bcdesk.model.tables import SYSTEM_ID, Company

PAGE_BYTES = 1_400_000
"""Seven pages can be in memory at once, and one that is decoded takes about ten times this."""
_LOOKUP_IDS = 1000
_SMALLEST_PAGE = 10
_NO_ROWS = re.compile(rb"\[\s*\]")


def _request_key(ranges: Sequence[FieldRange], order: Order, cursor: str | None) -> Hashable:
    if order == "version":
        return order  # Such a read goes on by a new range, and not by a cursor.
    return order, cursor, *((each.field.no, each.low, each.high) for each in ranges)


class ConnectorReader:
    """A request that times out is made again for fewer rows. Where BC has to search for the rows, a smaller page may
    take just as long, so the search is then cut into ranges of the first key field.
    """

    def __init__(
        self, connector: ConnectorCalls, company: Company, layout: Layout, view: str, trail: RestoreMarkers | None
    ) -> None:
        self.layout = layout
        self._connector = connector
        self._company = company
        self._view = view
        self._trail = trail
        self._codec = RowCodec(layout)
        self._page_rows = connector.page_rows
        self._first_key = layout.table.by_number[layout.table.key[0]]
        self._cuts = connector.key_splits(company, layout.table)
        self._unfinished: dict[Hashable, PageLimit] = {}
        """The limit of each read that has another page, by the request that will ask for that page."""

    def with_fields(self, *fields: int) -> "ConnectorReader":
        return ConnectorReader(
            self._connector, self._company, self.layout.with_fields(*fields), self._view, self._trail
        )

    def without_filter(self) -> "ConnectorReader":
        return ConnectorReader(self._connector, self._company, self.layout, "", self._trail)

    def page(
        self,
        ranges: Sequence[FieldRange] = (),
        *,
        order: Order = "key",
        cursor: str | None = None,
        limit: int | None = None,
    ) -> Page:
        page_limit = self._unfinished.pop(_request_key(ranges, order, cursor), None)
        if page_limit:
            page_limit.before_next_page()
        else:
            page_limit = PageLimit(self.layout.table, count=lambda: self.count([[]])[0][0])
        page = self._page(ranges, order, cursor, limit)
        if not page.more or limit:
            return page
        self._unfinished[_request_key(ranges, order, page.cursor)] = page_limit

        def decode() -> Sequence[Row]:
            page_limit.add_rows(len(page.rows))
            return page.rows

        return replace(page, decode=decode)

    def _page(self, ranges: Sequence[FieldRange], order: Order, cursor: str | None, limit: int | None) -> Page:
        if order == "version":
            return self._page_by_version(ranges, limit)
        page = self._page_by_key(ranges, order, ReadPosition.from_text(cursor), limit)
        # Whoever sets a limit wants the first rows, and a key range may hold none.
        while limit and page.more and not page.rows:
            page = self._page_by_key(ranges, order, ReadPosition.from_text(page.cursor), limit)
        return page

    def _page_by_key(
        self, ranges: Sequence[FieldRange], order: Order, position: ReadPosition, limit: int | None
    ) -> Page:
        """The answer to one request. A page ends with its key range, so that callers see each request as a page."""
        must_search = bool(self._view) or any(each.field.no != self._first_key.no for each in ranges)
        while True:
            pieces = self._cuts.subranges(position.keys) if must_search else [position.keys]
            keys = pieces[0] if order == "key" else pieces[-1]
            request = self._request(ranges, keys) | {"order": order, "cursor": position.cursor}
            reply = self._search(request, limit) if must_search else self._rows(request, limit)
            if reply or not self._cut(keys):
                break
        reply = reply or self._rows(request, limit)

        following = None
        if reply.more:
            if reply.cursor in (None, position.cursor):
                raise failures.unreadable(f"a page of {self.layout.table} does not lead on to the next")
            # The protocol has no empty page while a row remains.
            if _NO_ROWS.fullmatch(reply.rows):
                raise endless_pages_error(f"a page of {self.layout.table} has no rows, but a cursor")
            following = ReadPosition(position.keys, reply.cursor).as_text()
        elif len(pieces) > 1:
            left = KeyRange(keys.up_to, position.keys.up_to)
            if order == "keyDescending":
                left = KeyRange(position.keys.above, keys.above)
            # The cursor stays: if the range was cut after it was given, it may lie beyond this piece.
            following = ReadPosition(left, position.cursor).as_text()
        return Page(partial(self._codec.decode, reply.rows), following is not None, following, watermark_of(reply))

    def _page_by_version(self, ranges: Sequence[FieldRange], limit: int | None) -> Page:
        request = self._request(ranges) | {"order": "version"}
        try:
            is_cut = len(self._cuts.subranges(ALL_KEYS)) > 1
            reply = self._search(request, limit) if is_cut else self._rows(request, limit)
        except BcdeskError as error:
            if error.code != failures.TIMEOUT:
                raise
            reply = None
        if reply is None:
            self._page_rows = self._connector.page_rows
            what = f"Business Central took too long to sort {self.layout.table} by row version."
            raise VersionOrderTooSlow(failures.TIMEOUT, what, self._version_key_advice(), retryable=True)
        return Page(partial(self._codec.decode, reply.rows), reply.more, reply.cursor, watermark_of(reply))

    def _rows(self, request: dict[str, Any], limit: int | None) -> protocol.RowsReply:
        while True:
            size = min(limit or self._page_rows, self._page_rows)
            if reply := self._ask(Operation.ROWS, request | {"maxRows": size}, protocol.RowsReply, size):
                return reply

    def _search(self, request: dict[str, Any], limit: int | None) -> protocol.RowsReply | None:
        """None if even the smallest page times out. That is tried second, since a timeout can take minutes."""
        size = min(limit or self._page_rows, self._page_rows)
        if reply := self._ask_once(Operation.ROWS, request | {"maxRows": size}, protocol.RowsReply):
            return reply
        reply = self._ask_once(Operation.ROWS, request | {"maxRows": min(size, _SMALLEST_PAGE)}, protocol.RowsReply)
        if reply and size > _SMALLEST_PAGE:
            self._ask_for_less(size)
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

    def _ids_of_replaced_key(self, key: Sequence[Any]) -> list[str]:
        """Where the copy's key has U+FFFD, BC's may have a lone surrogate. Only a wildcard matches both."""
        table = self.layout.table
        replaced = [at for at, value in enumerate(key) if REPLACEMENT in str(value)]
        ranges, filters = [], []
        for at, (no, value) in enumerate(zip(table.key, key, strict=True)):
            if at not in replaced:
                ranges.append({"field": no, "from": value, "to": value})
            elif (pattern := re.sub(f"[{REPLACEMENT}@*]+", "*", value)) != "*":
                filters.append(FieldFilter(field=no, expression="%1", values=[pattern]))
        request = {"table": table.id, "ranges": ranges, "filters": filters, "fields": [*table.key, SYSTEM_ID]}
        rows = (row for page in raw_pages(self._connector, self._company, request) for row in page)
        return [row[-1] for row in rows if all(row[at] == key[at] for at in replaced)]

    def _lookup(self, by: Sequence[int], wanted: Sequence[Sequence[Any]]) -> list[Row]:
        rows: list[Row] = []
        done = 0
        while done < len(wanted):
            batch = wanted[done : done + min(_LOOKUP_IDS, self._page_rows)]
            request = self._request() | {"by": by, "values": batch}
            reply = self._ask(Operation.LOOKUP, request, protocol.LookupReply, len(batch))
            if reply is None:
                continue
            if not 0 < reply.done <= len(batch):
                raise failures.unreadable(f"a lookup of {len(batch)} rows covers {reply.done}")
            rows += self._codec.decode(reply.rows)
            done += reply.done
        return rows

    def count(self, parts: Sequence[Sequence[FieldRange]]) -> tuple[list[int], Watermark]:
        """A part may be counted in several key ranges, at different times.

        That proves as much as one count does for rows below a bound: a row that moves to another key leaves them.
        """
        waiting: list[tuple[int, KeyRange]] = []
        for at, ranges in enumerate(parts):
            has_keys = any(each.field.no == self._first_key.no for each in ranges)
            waiting += [(at, keys) for keys in ([ALL_KEYS] if has_keys else self._cuts.subranges(ALL_KEYS))]
        totals, moments, one_by_one = [0] * len(parts), [], False
        while waiting:
            selections = [self._selection(parts[at], keys) for at, keys in (waiting[:1] if one_by_one else waiting)]
            ask = partial(self._connector.count_some, self._company, selections, self._trail)
            try:
                counts, moment = ask(retry_timeouts=False)
            except BcdeskError as error:
                if error.code != failures.TIMEOUT:
                    raise
                at, keys = waiting[0]
                if not one_by_one:
                    # That shows which of them is slow.
                    one_by_one = True
                    continue
                if self._cut(keys):
                    waiting[:1] = [(at, piece) for piece in self._cuts.subranges(keys)]
                    continue
                counts, moment = ask(retry_timeouts=True)
            for (at, _), count in zip(waiting, counts, strict=False):
                totals[at] += unwrap(count)
            del waiting[: len(counts)]
            moments.append(moment)
        return totals, moments[0]

    def count_in_one_request(self) -> tuple[int, Watermark] | None:
        selections = [self._selection((), ALL_KEYS)]
        try:
            (count,), moment = self._connector.count_some(self._company, selections, self._trail, retry_timeouts=False)
        except BcdeskError as error:
            if error.code != failures.TIMEOUT:
                raise
            return None
        return unwrap(count), moment

    def logged_deletions(self, version: int, time: str) -> list[str]:
        return logged_deletions(self._connector, self._company, self.layout.table.id, version, time)

    def _cut(self, keys: KeyRange) -> bool:
        """Whether the range has pieces now."""
        table, field = self.layout.table, self._first_key

        def read(order: str, limit: int | None) -> Iterator[list[Any]]:
            request = {"table": table.id, "filters": keys.filters(field), "fields": [field.no]}
            request |= {"order": order, "maxRows": limit or self._connector.page_rows}
            for rows in raw_pages(self._connector, self._company, request):
                yield [value for (value,) in rows]

        self._connector.http.control.warn(
            f"Business Central took too long to search {table}, so it is read in key ranges where its key allows. "
            + self._version_key_advice()
        )
        if len(self._cuts.subranges(keys)) == 1:
            self._cuts.add(keys, find_boundaries(field, read))
        if len(self._cuts.subranges(keys)) == 1:
            return False
        # The pages were made smaller for a slowness that was not their fault.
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
        fields = [column.field.no for column in self.layout.columns]
        return self._selection(ranges, keys) | {"fields": fields, "maxBytes": PAGE_BYTES}

    def _ask(self, operation: Operation, request: dict[str, Any], reply_type: type[R], size: int) -> R | None:
        """None after a timeout, when the request is worth making again with the smaller size now in force."""
        if size <= _SMALLEST_PAGE:
            return self._connector.ask(operation, self._company, request, reply_type, self._trail)
        reply = self._ask_once(operation, request, reply_type)
        if reply is None:
            self._ask_for_less(size)
        return reply

    def _ask_once(self, operation: Operation, request: dict[str, Any], reply_type: type[R]) -> R | None:
        """None after a timeout."""
        try:
            return self._connector.ask(operation, self._company, request, reply_type, self._trail, retry_timeouts=False)
        except BcdeskError as error:
            if error.code != failures.TIMEOUT:
                raise
            return None

    def _ask_for_less(self, size: int) -> None:
        self._page_rows = min(self._page_rows, max(_SMALLEST_PAGE, size // 4))
        self._connector.http.control.info(failures.smaller_page_message(size, self.layout.table, self._page_rows))
