"""Asking the connector for sums and FlowFields."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from bcdesk.bc import failures
from bcdesk.bc.connector import protocol
from bcdesk.bc.connector.client import Connector, raw_replies, watermark_of
from bcdesk.bc.connector.codec import calculated_decimal
from bcdesk.bc.connector.protocol import Operation
from bcdesk.model.errors import BcdeskError
from bcdesk.model.source import RestoreMarkers, Watermark
from bcdesk.model.sums import Amounts, ClosingDate, RangeEnd, SumRequest, ValueRange
from bcdesk.model.tables import Company

_SUMS_PER_REQUEST = 500


def read_sums(
    connector: Connector, company: Company, requests: Sequence[SumRequest], markers: RestoreMarkers | None
) -> tuple[list[Amounts | BcdeskError], Watermark]:
    results: list[Amounts | BcdeskError] = []
    watermarks: list[Watermark] = []
    while len(results) < len(requests) or not watermarks:
        batch = requests[len(results) : len(results) + _SUMS_PER_REQUEST]
        selections = [
            {"table": item.table, "fields": item.fields, "ranges": ranges_json(item.ranges)} for item in batch
        ]
        reply = connector.ask(Operation.SUMS, company, {"selections": selections}, protocol.SumsReply, markers)
        if len(reply.sums) > len(batch) or (batch and not reply.sums):
            raise failures.unreadable(f"it has {len(reply.sums)} sums for {len(batch)} selections")
        results += [
            failures.from_connector(item.error or "") if item.sums is None else _amounts(item.sums, asked.fields)
            for asked, item in zip(batch, reply.sums, strict=False)
        ]
        watermarks.append(watermark_of(reply))
    return results, watermarks[0]


def read_flow_fields(
    connector: Connector,
    company: Company,
    table: int,
    key: int,
    fields: Sequence[int],
    flow_filters: Sequence[ValueRange],
    ranges: Sequence[ValueRange],
    markers: RestoreMarkers | None,
) -> tuple[dict[str | int, Amounts], Watermark]:
    request = {
        "table": table,
        "fields": [key, *fields],
        "ranges": ranges_json(ranges),
        "flowFilters": ranges_json(flow_filters),
        "maxRows": connector.page_rows,
    }
    amounts: dict[str | int, Amounts] = {}
    watermarks = []
    for reply, rows in raw_replies(connector, company, request, markers):
        for row in rows:
            if not row or not isinstance(row[0], str | int) or row[0] in amounts:
                raise failures.unreadable(f"field {key} does not tell the rows of table {table} apart")
            amounts[row[0]] = _amounts(row[1:], fields)
        watermarks.append(watermark_of(reply))
    # Figures that are missing for some rows would look like a difference in the books.
    if reply.more:
        raise failures.unreadable(f"a page of table {table} does not lead on to the next")
    return amounts, watermarks[0]


def ranges_json(ranges: Sequence[ValueRange]) -> list[dict[str, Any]]:
    return [{"field": item.field, "from": _wire_value(item.low), "to": _wire_value(item.high)} for item in ranges]


def _wire_value(value: RangeEnd) -> str | int | None:
    if isinstance(value, ClosingDate):
        return f"C{value.day.isoformat()}"
    return value.isoformat() if isinstance(value, date) else value


def _amounts(texts: Sequence[Any], fields: Sequence[int]) -> Amounts:
    try:
        return tuple(Decimal(calculated_decimal(text)) for text, _ in zip(texts, fields, strict=True))
    except (ValueError, TypeError, ArithmeticError):
        raise failures.unreadable(f"{str(texts)[:200]} are not the amounts of the fields {list(fields)}") from None
