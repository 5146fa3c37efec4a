"""Calling the procedures of the bcdesk connector."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from bcdesk.bc import failures
from bcdesk.bc.connector import codec, protocol
from bcdesk.bc.connector.key_ranges import KeySplits
from bcdesk.bc.connector.protocol import Operation
from bcdesk.bc.decoding import ODataList, decode_json
from bcdesk.bc.http import BcHttp
from bcdesk.filters.sending import FieldFilter, field_filters
from bcdesk.model.errors import BcdeskError, unwrap
from bcdesk.model.layout import FieldRange
from bcdesk.model.paging import PageLimit
from bcdesk.model.remedies import Remedy
from bcdesk.model.source import RestoreMarkers, Selection, Watermark
from bcdesk.model.tables import SYSTEM_FIELDS, Company, Field, FieldType, Table, TableSummary

T = TypeVar("T")
R = TypeVar("R", bound=protocol.Reply)

_COUNTS_PER_REQUEST = 500
_TABLES_PER_REQUEST = 100


class Connector:
    """A client of the connector. It checks the connector's version and the restore markers in every reply."""

    def __init__(self, http: BcHttp, page_rows: int = 5000) -> None:
        self.http = http
        self.page_rows = page_rows
        self._key_splits: dict[tuple[str, int], KeySplits] = {}
        self._last_described: dict[int, Table] = {}

    def key_splits(self, company: Company, table: int) -> KeySplits:
        """All the readers of one company's table share where it has been split."""
        return self._key_splits.setdefault((company.id, table), KeySplits())

    @property
    def environment(self) -> str:
        return self.http.address.environment

    def companies(self) -> list[Company]:
        listed = decode_json(self.http.request("GET", "ODataV4/Company"), ODataList[protocol.CompanyItem])
        return [Company(item.id.lower(), item.name, item.display_name or item.name) for item in listed.value]

    def info(self, company: Company) -> protocol.InfoReply:
        info = self.ask(Operation.INFO, company, {}, protocol.InfoReply)
        if protocol.VERSION not in info.protocols:
            raise failures.from_connector(
                f"bcdesk[protocol] Connector {info.connector} speaks protocol {info.protocols}, not {protocol.VERSION}."
            )
        return info

    def tables(self, company: Company) -> list[TableSummary]:
        reply = self.ask(Operation.TABLES, company, {}, protocol.TablesReply)
        return [TableSummary(item.id, item.name, item.caption, item.per_company) for item in reply.tables]

    def describe(self, company: Company, tables: Sequence[int]) -> dict[int, Table | BcdeskError]:
        wanted = list(dict.fromkeys(tables))
        described: dict[int, Table | BcdeskError] = {}
        for start in range(0, len(wanted), _TABLES_PER_REQUEST):
            batch = wanted[start : start + _TABLES_PER_REQUEST]
            items = self.ask(Operation.FIELDS, company, {"tables": batch}, protocol.FieldsReply).tables
            if [item.id for item in items] != batch:
                raise failures.unreadable("it describes other tables than those asked for")
            described |= {
                item.id: failures.from_connector(item.error) if item.error else _table_from(item) for item in items
            }
        self._last_described |= {number: table for number, table in described.items() if isinstance(table, Table)}
        return described

    def table(self, company: Company, number: int) -> Table:
        return unwrap(self.describe(company, [number])[number])

    def count(
        self, company: Company, selections: Sequence[Selection], markers: RestoreMarkers | None = None
    ) -> tuple[list[int | BcdeskError], Watermark]:
        """Each selection is counted at one time, never in key ranges. The watermark is from before the first count."""
        batches: list[list[dict[str, Any]]] = [[]]
        scanned = 0
        for selection in selections:
            if scanned and scanned + selection.table_rows > self.http.control.limits.scan_rows:
                batches.append([])
                scanned = 0
            batches[-1].append(self._selection_json(company, selection))
            scanned += selection.table_rows
        replies = [self.count_all(company, batch, markers) for batch in batches]
        return [count for counts, _ in replies for count in counts], replies[0][1]

    def table_sizes(self, company: Company, copies: Sequence[Selection]) -> list[int]:
        """About how many rows each table has. A copy's own number of rows says that only if it has no filter.

        The tables' readers learn these sizes too.
        """
        filtered = [Selection(copy.table) for copy in copies if copy.view]
        counts = iter(self.count(company, filtered)[0] if filtered else ())
        sizes = []
        for copy in copies:
            size = next(counts) if copy.view else copy.table_rows
            # A table that BC cannot count has its error reported by whatever reads it next.
            sizes.append(size if isinstance(size, int) else 0)
            self.key_splits(company, int(copy.table)).table_rows = sizes[-1]
        return sizes

    def _selection_json(self, company: Company, selection: Selection) -> dict[str, Any]:
        filters = []
        if selection.view:
            number = int(selection.table)
            table = self._last_described.get(number) or self.table(company, number)
            filters = field_filters(selection.view, table)
        return selection_json(selection.table, filters, selection.ranges)

    def require_markers(self, company: Company, markers: Sequence[str]) -> None:
        """Raises `BcRestored` if a marker is gone. The request leaves no new marker."""
        self.ask(Operation.INFO, company, {"markers": markers}, protocol.InfoReply)

    def prune(self, company: Company, owner: str, keep: Sequence[str]) -> int:
        return self.ask(Operation.PRUNE, company, {"owner": owner, "keep": keep}, protocol.PruneReply).pruned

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
            replaced = codec.without_lone_surrogates(body)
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


def post_action(http: BcHttp, action: str, company_id: str, request: object) -> str:
    """Calls an AL procedure that takes JSON as text, and returns its text."""
    return decode_json(_send(http, action, company_id, request, retry_timeouts=True), protocol.Envelope).value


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


def raw_pages(connector: Connector, company: Company, request: Mapping[str, Any]) -> Iterator[list[list[Any]]]:
    """Yields rows in the protocol's own form. Nothing that is stored rests on them, so they need no restore marker."""
    return (rows for _, rows in raw_replies(connector, company, request))


def raw_replies(
    connector: Connector, company: Company, request: Mapping[str, Any], markers: RestoreMarkers | None = None
) -> Iterator[tuple[protocol.RowsReply, list[list[Any]]]]:
    def count() -> int:
        counts, _ = connector.count_all(company, [{"table": request["table"]}])
        return unwrap(counts[0])

    limit = PageLimit(f"table {request['table']}", count, connector.http.control.limits)
    cursor = None
    while True:
        reply = connector.ask(Operation.ROWS, company, {**request, "cursor": cursor}, protocol.RowsReply, markers)
        rows = decode_json(bytes(reply.rows), list[list[Any]])
        yield reply, rows
        if not reply.more or reply.cursor in (None, "", cursor):
            return
        limit.add_page(len(rows), None)
        limit.before_next_page()
        cursor = reply.cursor


def _table_from(item: protocol.TableDescription) -> Table:
    fields = [
        Field(
            field.no,
            field.name,
            field.type,
            field.caption,
            field.length if field.type in (FieldType.TEXT, FieldType.CODE) else 0,
            field.kind,
            field.state,
            field.enabled,
            tuple(field.members),
            related_table=field.relation[0],
            related_field=field.relation[1],
        )
        for field in sorted(item.fields, key=lambda field: field.no)
    ]
    if not item.key or not set(item.key) <= {field.no for field in (*fields, *SYSTEM_FIELDS)}:
        raise failures.unreadable(f"the key of table {item.id} is {item.key}")
    summary = item.caption, item.per_company, item.readable
    return Table(
        item.id, item.name, tuple(item.key), (*fields, *SYSTEM_FIELDS), *summary, has_version_key=item.version_key
    )
