"""Calling the connector's procedures."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from bcdesk.bc import codec, failures, protocol
from bcdesk.bc.http import BcHttp
from bcdesk.bc.protocol import Operation
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Range
from bcdesk.model.source import Moment, Selection, Trail
from bcdesk.model.tables import Company, FieldType

T = TypeVar("T")
R = TypeVar("R", bound=protocol.Reply)

_COUNTS_PER_REQUEST = 500


class Calls:
    def __init__(self, http: BcHttp, page_rows: int = 5000) -> None:
        self.http = http
        self.page_rows = page_rows

    def call(self, operation: Operation, company_id: str, request: Mapping[str, Any]) -> dict[str, Any]:
        """Sends any request and returns the reply as it came."""
        return decode(self._post(operation, company_id, request), dict[str, Any])

    def ask(
        self,
        operation: Operation,
        company: Company,
        request: Mapping[str, Any],
        reply_type: type[R],
        trail: Trail | None = None,
        *,
        retry_timeouts: bool = True,
    ) -> R:
        checked = trail.markers if trail else ()
        if trail:
            request = {**request, "owner": trail.owner, "markers": checked}
        reply = decode(self._post(operation, company.id, request, retry_timeouts), reply_type)
        if trail:
            if not reply.marker:
                raise failures.unreadable("it has no marker")
            trail.advance(checked, reply.marker)
        return reply

    def count(
        self, company: Company, selections: Sequence[Selection], trail: Trail | None = None
    ) -> tuple[list[int | BcdeskError], Moment]:
        """A count per selection, and the moment before the first of them was taken."""
        counts: list[int | BcdeskError] = []
        moments = []
        while len(counts) < len(selections):
            batch = selections[len(counts) : len(counts) + _COUNTS_PER_REQUEST]
            request = {"selections": [selection_members(selection) for selection in batch]}
            reply = self.ask(Operation.COUNTS, company, request, protocol.CountsReply, trail)
            if not 0 < len(reply.counts) <= len(batch):
                raise failures.unreadable(f"it has {len(reply.counts)} counts for {len(batch)} selections")
            moments.append(moment_of(reply))
            counts += [failures.from_connector(i.error or "") if i.count is None else i.count for i in reply.counts]
        return counts, moments[0]

    def _post(
        self, operation: Operation, company_id: str, request: Mapping[str, Any], retry_timeouts: bool = True
    ) -> str:
        members = {"protocol": protocol.VERSION, **request}
        return post_action(self.http, f"{protocol.SERVICE}_{operation}", company_id, members, retry_timeouts)


def post_action(http: BcHttp, action: str, company_id: str, request: object, retry_timeouts: bool = True) -> str:
    """Calls an AL procedure that takes JSON as text, and returns its text."""
    body = http.request(
        "POST",
        f"ODataV4/{action}",
        params={"company": company_id},
        body=msgspec.json.encode({protocol.PARAMETER: msgspec.json.encode(request).decode()}),
        retry_timeouts=retry_timeouts,
    )
    return decode(body, protocol.Envelope).value


def selection_members(selection: Selection) -> dict[str, Any]:
    members: dict[str, Any] = {"table": selection.table}
    if selection.view:
        members["view"] = selection.view
    if selection.ranges:
        members["ranges"] = [_range_members(each) for each in selection.ranges]
    return members


def _range_members(rows: Range) -> dict[str, Any]:
    write = str if rows.field.type == FieldType.BIG_INTEGER else int
    return {"field": rows.field.no, "from": write(rows.low), "to": write(rows.high)}


def moment_of(reply: protocol.Reply) -> Moment:
    try:
        return Moment(int(reply.bound), codec.moment(reply.now))
    except ValueError:
        raise failures.unreadable(f"its bound is {reply.bound} and its time {reply.now}") from None


def decode(text: bytes | str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text.removeprefix(b"\xef\xbb\xbf") if isinstance(text, bytes) else text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise failures.unreadable(error) from None
