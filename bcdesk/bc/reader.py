"""Reading one table through the connector."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from bcdesk.bc import failures, protocol
from bcdesk.bc.calls import Calls, R, moment_of, selection_members
from bcdesk.bc.change_log import logged_deletions
from bcdesk.bc.codec import RowCodec, key_for_wire
from bcdesk.bc.protocol import Operation
from bcdesk.model.errors import BcdeskError, known
from bcdesk.model.layout import Layout, Range, Row
from bcdesk.model.source import Moment, Order, Page, Selection, Trail
from bcdesk.model.tables import SYSTEM_ID, Company

PAGE_BYTES = 1_400_000
"""Seven pages can be in memory at once, and one that is decoded takes about ten times this."""
_LOOKUP_IDS = 1000
_SMALLEST_PAGE = 10


class ConnectorReader:
    def __init__(self, connector: Calls, company: Company, layout: Layout, view: str, trail: Trail | None) -> None:
        self.layout = layout
        self._connector = connector
        self._company = company
        self._view = view
        self._trail = trail
        self._codec = RowCodec(layout)
        self._page_rows = connector.page_rows

    def narrowed(self, *fields: int) -> "ConnectorReader":
        return ConnectorReader(self._connector, self._company, self.layout.only(*fields), self._view, self._trail)

    def page(
        self, ranges: Sequence[Range] = (), *, order: Order = "key", cursor: str | None = None, limit: int | None = None
    ) -> Page:
        request = self._request(ranges) | {"order": order} | ({"cursor": cursor} if cursor else {})
        while True:
            size = min(limit or self._page_rows, self._page_rows)
            reply = self._ask(Operation.ROWS, request | {"maxRows": size}, protocol.RowsReply, size)
            if reply is None:
                continue
            if reply.more and order != "version" and reply.cursor in (None, cursor):
                raise failures.unreadable(f"a page of {self.layout.table} does not lead on to the next")
            return Page(partial(self._codec.decode, reply.rows), reply.more, reply.cursor, moment_of(reply))

    def lookup(self, system_ids: Sequence[str]) -> list[Row]:
        return self._lookup([SYSTEM_ID], [[system_id] for system_id in system_ids])

    def lookup_keys(self, keys: Sequence[Row]) -> list[Row]:
        table = self.layout.table
        return self._lookup(table.key, [key_for_wire(table, key) for key in keys])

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

    def count(self, parts: Sequence[Sequence[Range]]) -> tuple[list[int], Moment]:
        selections = [Selection(self.layout.table.id, self._view, ranges) for ranges in parts]
        results, moment = self._connector.count(self._company, selections, self._trail)
        return [known(result) for result in results], moment

    def logged_deletions(self, version: int, time: str) -> list[str]:
        return logged_deletions(self._connector, self._company, self.layout.table.id, version, time)

    def _request(self, ranges: Sequence[Range] = ()) -> dict[str, Any]:
        selection = selection_members(Selection(self.layout.table.id, self._view, ranges))
        return selection | {"fields": [column.field.no for column in self.layout.columns], "maxBytes": PAGE_BYTES}

    def _ask(self, operation: Operation, request: dict[str, Any], reply_type: type[R], size: int) -> R | None:
        """None after a timeout, when the request is worth making again with the smaller size now in force."""
        try:
            return self._connector.ask(
                operation, self._company, request, reply_type, self._trail, retry_timeouts=size <= _SMALLEST_PAGE
            )
        except BcdeskError as error:
            if error.code != failures.TIMEOUT or size <= _SMALLEST_PAGE:
                raise
        self._page_rows = min(self._page_rows, max(_SMALLEST_PAGE, size // 4))
        self._connector.http.control.info(failures.asking_for_less(size, self.layout.table, self._page_rows))
        return None
