"""Reading rows in the connector protocol's own form. Nothing that is stored rests on them, so they need no marker."""

from collections.abc import Iterator, Mapping
from typing import Any

from bcdesk.bc.connector import protocol
from bcdesk.bc.connector.calls import Calls, decode
from bcdesk.model.errors import unwrap
from bcdesk.model.paging import PageLimit
from bcdesk.model.tables import Company


def plain_pages(calls: Calls, company: Company, request: Mapping[str, Any]) -> Iterator[list[list[Any]]]:
    def count() -> int:
        counts, _ = calls.count_all(company, [{"table": request["table"]}])
        return unwrap(counts[0])

    limit = PageLimit(f"table {request['table']}", count)
    cursor = None
    while True:
        reply = calls.ask(protocol.Operation.ROWS, company, {**request, "cursor": cursor}, protocol.RowsReply)
        rows = decode(bytes(reply.rows), list[list[Any]])
        yield rows
        if not reply.more or reply.cursor in (None, "", cursor):
            return
        limit.add_page(len(rows), None)
        limit.before_next_page()
        cursor = reply.cursor
