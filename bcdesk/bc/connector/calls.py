"""Calling the connector's procedures."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from bcdesk.bc import failures
from bcdesk.bc.connector import codec, protocol
from bcdesk.bc.connector.codec import without_lone_surrogates
from bcdesk.bc.connector.key_ranges import KeySplits
from bcdesk.bc.connector.protocol import Operation
from bcdesk.bc.decoding import decode_json
from bcdesk.bc.http import BcHttp
from bcdesk.filters.sending import FieldFilter
from bcdesk.model.errors import BcdeskError, unwrap
from bcdesk.model.layout import FieldRange
from bcdesk.model.paging import PageLimit
from bcdesk.model.remedies import Remedy
from bcdesk.model.source import RestoreMarkers, Watermark
from bcdesk.model.tables import Company, FieldType, Table

T = TypeVar("T")
R = TypeVar("R", bound=protocol.Reply)

_COUNTS_PER_REQUEST = 500


class ConnectorCalls:
    """Sends requests to the connector, and checks its version and the restore markers in every reply."""

    def __init__(self, http: BcHttp, page_rows: int = 5000) -> None:
        self.http = http
        self.page_rows = page_rows
        self._key_splits: dict[tuple[str, int], KeySplits] = {}

    def key_splits(self, company: Company, table: Table) -> KeySplits:
        return self._key_splits.setdefault((company.id, table.id), KeySplits())

    def call(self, operation: Operation, company_id: str, request: Mapping[str, Any]) -> dict[str, Any]:
        """Sends any request and returns the reply as it came."""
        reply, cursor = self._post(operation, company_id, request, dict[str, Any])
        _require_current_connector(str(reply.get("connector", "")))
        return reply | {"cursor": cursor} if cursor else reply

    def ask(
        self,
        operation: Operation,
        company: Company,
        request: Mapping[str, Any],
        reply_type: type[R],
        markers: RestoreMarkers | None = None,
        retry_timeouts: bool = True,
    ) -> R:
        """Sends a request without its values that are None, and returns the reply as `reply_type`."""
        request = {name: value for name, value in request.items() if value is not None}
        checked = markers.markers if markers else ()
        if markers:
            request = {**request, "owner": markers.owner, "markers": checked}
        reply, cursor = self._post(operation, company.id, request, reply_type, retry_timeouts)
        _require_current_connector(reply.connector)
        if cursor and isinstance(reply, protocol.RowsReply):
            reply.cursor = cursor
        if markers:
            if not reply.marker:
                raise failures.unreadable("it has no marker")
            markers.advance(checked, reply.marker)
        return reply

    def count_all(
        self, company: Company, selections: Sequence[Mapping[str, Any]], markers: RestoreMarkers | None = None
    ) -> tuple[list[int | BcdeskError], Watermark]:
        """Returns a count per selection, and the watermark from before the first of them was taken."""
        counts: list[int | BcdeskError] = []
        watermarks = []
        while len(counts) < len(selections):
            batch, watermark = self.count_some(company, selections[len(counts) :], markers)
            counts += batch
            watermarks.append(watermark)
        return counts, watermarks[0]

    def count_some(
        self,
        company: Company,
        selections: Sequence[Mapping[str, Any]],
        markers: RestoreMarkers | None = None,
        retry_timeouts: bool = True,
    ) -> tuple[list[int | BcdeskError], Watermark]:
        """Makes one request, which counts the first selections: as many as fit, and as BC has time for."""
        selections = selections[:_COUNTS_PER_REQUEST]
        request = {"selections": selections}
        reply = self.ask(Operation.COUNTS, company, request, protocol.CountsReply, markers, retry_timeouts)
        if not 0 < len(reply.counts) <= len(selections):
            raise failures.unreadable(f"it has {len(reply.counts)} counts for {len(selections)} selections")
        counts: list[int | BcdeskError] = [
            failures.from_connector(item.error or "") if item.count is None else item.count for item in reply.counts
        ]
        return counts, watermark_of(reply)

    def _post(
        self,
        operation: Operation,
        company_id: str,
        request: Mapping[str, Any],
        reply_type: type[T],
        retry_timeouts: bool = True,
    ) -> tuple[T, str | None]:
        """The reply, and its cursor if that had to be kept apart while lone surrogates were replaced."""
        versioned = {"protocol": protocol.VERSION, **request}
        body = _send(self.http, f"{protocol.SERVICE}_{operation}", company_id, versioned, retry_timeouts)
        try:
            return decode_json(decode_json(body, protocol.Envelope).value, reply_type), None
        except BcdeskError:
            replaced = without_lone_surrogates(body)
            if replaced is None:
                raise
        text, cursor = replaced
        subject = f"table {request['table']}" if "table" in request else "Business Central"
        self.http.control.warn(
            f"A text in {subject} holds half of a character, as when an emoji is cut off. "
            "That half is copied as U+FFFD. To be rid of it, correct the text in BC."
        )
        return decode_json(text, reply_type), cursor


def _require_current_connector(version: str) -> None:
    """An older connector ignores keys that it does not know, so it would send rows outside the filter."""
    match = re.match(r"([0-9]{1,10})\.([0-9]{1,10})", version)
    if match and (int(match[1]), int(match[2])) >= protocol.SHIPPED_CONNECTOR:
        return
    major, minor = protocol.SHIPPED_CONNECTOR
    installed = f"version {match[0]}" if match else "an earlier one"
    raise BcdeskError(
        protocol.CONNECTOR_OLD,
        f"This bcdesk needs the connector {major}.{minor} or later, and Business Central has {installed}.",
        Remedy.UPGRADE_CONNECTOR,
    )


def post_action(http: BcHttp, action: str, company_id: str, request: object, retry_timeouts: bool = True) -> str:
    """Calls an AL procedure that takes JSON as text, and returns its text."""
    return decode_json(_send(http, action, company_id, request, retry_timeouts), protocol.Envelope).value


def _send(http: BcHttp, action: str, company_id: str, request: object, retry_timeouts: bool) -> bytes:
    # msgspec would refuse the lone surrogate that a cursor may hold. json escapes it only in the outer text, so
    # that AL gets the very characters that it wrote.
    text = json.dumps(msgspec.to_builtins(request), ensure_ascii=False, separators=(",", ":"))
    body = json.dumps({protocol.PARAMETER: text}).encode()
    return http.request(
        "POST", f"ODataV4/{action}", params={"company": company_id}, body=body, retry_timeouts=retry_timeouts
    )


def selection_json(table: int | str, filters: Sequence[FieldFilter], ranges: Sequence[FieldRange]) -> dict[str, Any]:
    selection: dict[str, Any] = {"table": table}
    if filters:
        selection["filters"] = filters
    if ranges:
        selection["ranges"] = [_range_json(item) for item in ranges]
    return selection


def _range_json(values: FieldRange) -> dict[str, Any]:
    json_type = str if values.field.type == FieldType.BIG_INTEGER else int
    return {"field": values.field.no, "from": json_type(values.low), "to": json_type(values.high)}


def watermark_of(reply: protocol.Reply) -> Watermark:
    try:
        return Watermark(int(reply.bound), codec.stored_date_time(reply.now))
    except ValueError:
        raise failures.unreadable(f"its bound is {reply.bound} and its time {reply.now}") from None


def raw_pages(calls: ConnectorCalls, company: Company, request: Mapping[str, Any]) -> Iterator[list[list[Any]]]:
    """Yields rows in the protocol's own form. Nothing that is stored rests on them, so they need no restore marker."""

    def count() -> int:
        counts, _ = calls.count_all(company, [{"table": request["table"]}])
        return unwrap(counts[0])

    limit = PageLimit(f"table {request['table']}", count)
    cursor = None
    while True:
        reply = calls.ask(Operation.ROWS, company, {**request, "cursor": cursor}, protocol.RowsReply)
        rows = decode_json(bytes(reply.rows), list[list[Any]])
        yield rows
        if not reply.more or reply.cursor in (None, "", cursor):
            return
        limit.add_page(len(rows), None)
        limit.before_next_page()
        cursor = reply.cursor
