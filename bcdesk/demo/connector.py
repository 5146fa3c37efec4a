"""The operations of the connector's protocol."""

import dataclasses
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context
from time import monotonic
from typing import Any

import msgspec

from bcdesk.demo import messages
from bcdesk.demo.errors import BcError, ConnectorError, T
from bcdesk.demo.reading.indexes import Indexes
from bcdesk.demo.reading.selection import RowSelection, ScanCounter, open_table, select_rows, wire_field, wire_value
from bcdesk.demo.relations import relation_of
from bcdesk.demo.storage.apps import BASE_APPLICATION, CONNECTOR, apps_digest
from bcdesk.demo.storage.state import BcCompany, DatabaseState, MarkerRecord
from bcdesk.demo.tables.collation import key_of
from bcdesk.demo.tables.schema import SYSTEM_ID, BcField, BcTable, Key, Row, Value
from bcdesk.demo.tables.values import key_values, timestamp

PROTOCOL = 1
MAX_ROWS = 20_000
# A decimal in AL has 18 digits, though SQL Server adds up with more.
_AL_DECIMAL = Context(prec=18, rounding=ROUND_HALF_UP)

Json = dict[str, Any]


@dataclass(frozen=True)
class ConnectorCall:
    state: DatabaseState
    company: BcCompany
    environment: str
    now: datetime
    request: Json
    scanned: ScanCounter
    seconds: Callable[[], float] = monotonic
    """The clock by which `maxMs` is measured."""
    indexes: Indexes = dataclasses.field(default_factory=Indexes)

    def select(self, request: messages.SelectionRequest) -> RowSelection:
        return select_rows(self.state, self.company, request, self.indexes)


def answer(operation: str, call: ConnectorCall) -> Json:
    """The caller holds the database's lock, so no restore falls between the reading and its marker."""
    state = call.state
    # Info answers any protocol, since that is how a client learns which one to speak.
    request = call.request | {"protocol": PROTOCOL} if operation == "Info" else call.request
    envelope = parse_message(request, messages.Envelope)
    if envelope.protocol != PROTOCOL:
        raise ConnectorError("protocol", f"This connector speaks protocol {PROTOCOL}, not {envelope.protocol}.")
    reply: Json = {
        "bound": str(state.high_watermark),
        "now": timestamp(call.now),
        "connector": state.apps[CONNECTOR].version,
    }
    for marker in envelope.markers:
        _require_marker(state, marker)
    reply |= OPERATIONS[operation](call)
    if envelope.owner:
        reply["marker"] = str(uuid.uuid4())
        state.markers[reply["marker"]] = MarkerRecord(envelope.owner.lower(), call.now)
        # The marker is a row, and takes a row version as any other does.
        state.next_version()
    return reply


def decode_request(request: str) -> Json:
    try:
        return msgspec.json.decode(request, type=Json)
    except msgspec.DecodeError:
        raise ConnectorError("request", "The request is not a JSON object.") from None


def parse_message(value: object, message_type: type[T]) -> T:
    if isinstance(value, dict):
        # A member that is null counts as absent.
        value = {name: member for name, member in value.items() if member is not None}
    try:
        return msgspec.convert(value, message_type)
    except msgspec.ValidationError as error:
        raise ConnectorError("request", f"{error}.") from None


def _require_marker(state: DatabaseState, marker: str) -> MarkerRecord:
    if marker.lower() not in state.markers:
        raise ConnectorError("marker_missing", f"Marker {marker} does not exist.")
    return state.markers[marker.lower()]


class _Page:
    """Collects rows, and estimates their size as the connector does: 4 for each value, plus each text's length."""

    def __init__(self, selection: RowSelection, request: messages.ReadRequest, call: ConnectorCall) -> None:
        self.rows: list[list[Value]] = []
        self._project = selection.projection(request.fields)
        self._bytes_left = request.max_bytes
        self._costs, self._scanned = selection.flow_field_costs(request.fields), call.scanned
        self._seconds = call.seconds
        self._deadline = call.seconds() + request.max_ms / 1000

    def add(self, row: Row) -> None:
        values = self._project(row)
        texts = "".join([value for value in values if isinstance(value, str)])
        self._bytes_left -= 4 * len(values) + len(texts.encode("utf-16-le")) // 2
        self.rows.append(values)
        for cost in self._costs:
            self._scanned.rows += cost(row)

    def is_full(self) -> bool:
        return self._bytes_left <= 0 or self._seconds() >= self._deadline


def _info(call: ConnectorCall) -> Json:
    return {
        "protocols": [PROTOCOL],
        "application": call.state.apps[BASE_APPLICATION].version,
        "apps": apps_digest(call.state.apps),
        "environment": call.environment,
        "company": call.company.name,
        "user": "DEMO",
        "lastVersion": str(call.state.version),
    }


def _table_summary(table: BcTable) -> Json:
    return {"id": table.id, "name": table.name, "caption": table.name, "perCompany": table.per_company}


def _tables(call: ConnectorCall) -> Json:
    return {"tables": [_table_summary(table) for _, table in sorted(call.state.tables.items()) if not table.removed]}


def _describe_field(field: BcField, relation: tuple[int, int] | None) -> Json:
    described: Json = {
        "no": field.no,
        "name": field.name,
        "caption": field.name,
        "type": field.type,
        "length": field.length,
        "class": field.kind,
        "state": field.state,
        "enabled": field.enabled,
    }
    if relation:
        described["relation"] = relation
    return {**described, "members": field.members} if field.type == "Option" and field.usable else described


def _fields(call: ConnectorCall) -> Json:
    def describe(number: int) -> Json:
        try:
            table = open_table(call.state, number)
        except ConnectorError as error:
            return {"id": number, "error": str(error)}
        readable = call.state.access(call.company, number) != "deny"
        fields = [
            _describe_field(field, relation_of(call.state.tables, table, field)) for field in table.fields.values()
        ]
        keys = {"key": table.key, "versionKey": table.version_key}
        return {**_table_summary(table), "readable": readable, **keys, "fields": fields}

    return {"tables": [describe(number) for number in parse_message(call.request, messages.FieldsRequest).tables]}


def _key_from_wire(fields: list[BcField], values: object) -> dict[int, Value]:
    if not isinstance(values, list) or len(values) != len(fields):
        raise ConnectorError("request", f"A list of {len(fields)} values is expected.")
    return {field.no: wire_value(field, value) for field, value in zip(fields, values, strict=True)}


def encode_cursor(table: BcTable, row: Row) -> str:
    return msgspec.json.encode(key_values(table, row)).decode()


def _cursor(table: BcTable, request: messages.RowsRequest) -> Key | None:
    if request.cursor is None:
        return None
    if request.order == "version":
        raise ConnectorError("request", "A cursor cannot be used in version order.")
    try:
        return key_of(table, _key_from_wire(table.key_fields, msgspec.json.decode(request.cursor)))
    except msgspec.DecodeError:
        raise ConnectorError("request", "The cursor is not valid.") from None


def _rows(call: ConnectorCall) -> Json:
    request = parse_message(call.request, messages.RowsRequest)
    selection = call.select(request)
    page, limit = _Page(selection, request, call), min(request.max_rows, MAX_ROWS)
    after = _cursor(selection.table, request)
    rows = selection.rows(request.order, after)
    for row in rows:
        page.add(row)
        if (len(page.rows) == limit or page.is_full()) and (next_row := next(rows, None)):
            call.scanned.rows += selection.estimate.page(request.order, after, next_row)
            return {"rows": page.rows, "more": True, "cursor": encode_cursor(selection.table, row)}
    call.scanned.rows += selection.estimate.page(request.order, after, None)
    return {"rows": page.rows, "more": False}


def _lookup(call: ConnectorCall) -> Json:
    request = parse_message(call.request, messages.LookupRequest)
    selection = call.select(request)
    table, store, page = selection.table, selection.store, _Page(selection, request, call)
    by = [wire_field(table, no) for no in request.by]
    if request.by != [SYSTEM_ID] and sorted(request.by) != sorted(table.key):
        raise ConnectorError("request", "Rows are looked up by SystemId or by the whole primary key.")
    done = 0
    for values in request.values:
        wanted = _key_from_wire(by, values)
        row = store.find(str(wanted[SYSTEM_ID])) if SYSTEM_ID in wanted else store.get(key_of(table, wanted))
        if row and selection.matches(row):
            page.add(row)
        done += 1
        call.scanned.rows += 1
        if page.is_full():
            break
    return {"rows": page.rows, "done": done}


def _answer_each(call: ConnectorCall, answer_one: Callable[[object], Json]) -> list[Json]:
    request = parse_message(call.request, messages.SelectionsRequest)
    deadline = call.seconds() + request.max_ms / 1000
    answers: list[Json] = []
    for item in request.selections:
        try:
            answers.append(answer_one(item))
        except BcError as error:
            answers.append({"error": str(error)})
        if call.seconds() >= deadline:
            break
    return answers


def _counts(call: ConnectorCall) -> Json:
    def count(item: object) -> Json:
        selection = call.select(parse_message(item, messages.SelectionRequest))
        call.scanned.rows += selection.estimate.count()
        return {"count": selection.count()}

    return {"counts": _answer_each(call, count)}


def _sums(call: ConnectorCall) -> Json:
    def add_up(item: object) -> Json:
        request = parse_message(item, messages.SumRequest)
        selection = call.select(request)
        fields = [wire_field(selection.table, no) for no in request.fields]
        for field in fields:
            if field.type != "Decimal" or field.kind != "Normal":
                raise ConnectorError("no_field", f"Field {field.no} of table {request.table} is not a stored decimal.")
        call.scanned.rows += sum(map(selection.estimate.sum, request.fields))
        return {"sums": [format(_AL_DECIMAL.plus(total), "f") for total in selection.sums(request.fields)]}

    return {"sums": _answer_each(call, add_up)}


def _prune(call: ConnectorCall) -> Json:
    request, state = parse_message(call.request, messages.PruneRequest), call.state
    kept = [_require_marker(state, marker).written for marker in request.keep]
    # SQL Server rounds times, so the connector leaves a second's margin.
    cutoff = min([*kept, call.now - timedelta(weeks=1)]) - timedelta(seconds=1)
    owner = request.owner.lower()
    stale = [name for name, marker in state.markers.items() if marker.owner == owner and marker.written <= cutoff]
    for name in stale:
        del state.markers[name]
    return {"pruned": len(stale)}


OPERATIONS: dict[str, Callable[[ConnectorCall], Json]] = {
    "Info": _info,
    "Tables": _tables,
    "Fields": _fields,
    "Rows": _rows,
    "Lookup": _lookup,
    "Counts": _counts,
    "Sums": _sums,
    "Prune": _prune,
}
