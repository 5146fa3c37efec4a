"""Answering a request under api/ or ODataV4/: for an endpoint's rows, for their count, or for metadata."""

import base64
import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice
from urllib.parse import parse_qsl, quote, urlencode

import msgspec

from bcdesk.demo.connector import Json, encode_cursor
from bcdesk.demo.database import DemoDatabase
from bcdesk.demo.errors import BcError, DialogError
from bcdesk.demo.odata import edm
from bcdesk.demo.odata.conditions import no_property, parse_conditions
from bcdesk.demo.reading.filters import Filter, filter_between
from bcdesk.demo.reading.selection import RowSelection, ScanCounter
from bcdesk.demo.reading.views import parse_view
from bcdesk.demo.storage.endpoints import ServedEndpoint
from bcdesk.demo.storage.state import BcCompany, DatabaseState
from bcdesk.demo.tables.collation import key_of
from bcdesk.demo.tables.schema import SYSTEM_ID, Key, Row
from bcdesk.demo.web import replies
from bcdesk.demo.web.faults import FiredFaults, Work
from bcdesk.demo.web.transport import HttpReply, HttpRequest

_MAX_ROWS = 20_000
_DOCUMENT_NO = 3

_RESOURCE = re.compile(
    r"(?P<service>ODataV4|api/v2\.0|api/[^/]+/[^/]+/[^/]+)/"
    r"(?:(?:companies|Company)\((?:Id=)?(?P<company>.*?)\)/)?"
    r"(?:\w+\((?P<document>[0-9a-f-]{36})\)/(?=\w+Lines\Z))?(?P<name>[^/]+)(?P<count>/\$count)?"
)


def _find_endpoint(state: DatabaseState, path: str) -> ServedEndpoint | None:
    definition = state.endpoints.get(path)
    table = state.tables.get(definition.table) if definition else None
    return ServedEndpoint(path, definition, table) if definition and table and not table.removed else None


@dataclass(frozen=True)
class _EntityReader:
    state: DatabaseState
    company: BcCompany
    endpoint: ServedEndpoint
    options: Mapping[str, str]
    as_names: bool
    language: str
    scanned: ScanCounter
    work_date: date

    def count(self) -> int:
        selection = self._selection()
        self.scanned.rows += selection.estimate.all_rows()
        return selection.count()

    def page(self, size: int, address: str, document: str | None) -> Json:
        """`document` is the SystemId of the document whose lines are asked for, if any."""
        if self.endpoint.definition.lines_of and not document:
            raise DialogError("You must specify an Id or a Document Id to get the lines.")
        top = _parse_top(self.options["$top"]) if "$top" in self.options else None
        selection = self._selection(self._lines_filter(document)) if document else self._selection()
        return self._page(selection, size, address, top)

    def _page(self, selection: RowSelection, size: int, address: str, top: int | None = None) -> Json:
        rows = self._rows(selection, size + 1 if top is None else min(top, size + 1))
        reply: Json = {"value": list(map(self._entity_builder(selection, size, address), rows[:size]))}
        if len(rows) > size:
            options = {**self.options, "aid": "FIN", "$skiptoken": encode_cursor(self.endpoint.table, rows[size - 1])}
            if top is not None:
                options["$top"] = str(top - size)
            reply["@odata.nextLink"] = f"{address}?{urlencode(options, safe='$', quote_via=quote)}"
        return reply

    def _lines_filter(self, document: str) -> Filter:
        service = self.endpoint.path.rpartition("/")[0]
        documents = _find_endpoint(self.state, f"{service}/{self.endpoint.definition.lines_of}")
        rows = replace(self, endpoint=documents, options={})._selection().rows() if documents else ()
        found = next((row for row in rows if row[SYSTEM_ID] == document), None)
        if found is None:
            raise BcError(404, "Internal_RecordNotFound", "The document does not exist.")
        return _same_document(self.endpoint, found)

    def _selection(self, *more: Filter) -> RowSelection:
        table = self.endpoint.table
        if self.state.access(self.company, table.id) == "deny":
            raise replies.permission_denied(f"TableData {table.id} {table.name} Read")
        filters = parse_conditions(self.options.get("$filter", ""), self.endpoint.properties)
        filters += [*parse_view(table, self.endpoint.definition.view), *more]
        return RowSelection(self.state, self.company, table, filters)

    def _rows(self, selection: RowSelection, limit: int) -> list[Row]:
        name, _, direction = self.options.get("$orderby", "").partition(" ")
        if name and self.endpoint.properties.get(name) != self.endpoint.table.key_fields[0]:
            raise BcError(501, "BadRequest_MethodNotImplemented", "The demo sorts only by the primary key.")
        order = "keyDescending" if direction == "desc" else "key"
        after = self._cursor()
        rows = list(islice(selection.rows(order, after), limit))
        if limit:
            self.scanned.rows += selection.estimate.page(order, after, rows[-1] if len(rows) == limit else None)
        return rows

    def _cursor(self) -> Key | None:
        if "$skiptoken" not in self.options:
            return None
        table = self.endpoint.table
        try:
            return key_of(table, dict(zip(table.key, msgspec.json.decode(self.options["$skiptoken"]), strict=True)))
        except (ValueError, TypeError):
            raise BcError(400, "BadRequest", "The $skiptoken is not valid.") from None

    def _entity_builder(self, selection: RowSelection, size: int, address: str) -> Callable[[Row], Json]:
        properties = self.endpoint.properties
        wanted = [name for name in self.options.get("$select", "").split(",") if name] or list(properties)
        for name in wanted:
            if name not in properties:
                raise no_property(name)
        names = [name for name in dict.fromkeys((*self.endpoint.key, *wanted)) if edm.is_sent(properties[name])]
        flow_filters = {name: self._flow_filter(name) for name in names if properties[name].kind == "FlowFilter"}
        names = [name for name in names if name not in flow_filters]
        project = selection.projection([properties[name].no for name in names])
        converters = {name: edm.value_converter(properties[name], self.as_names, self.language) for name in names}
        conversions = [(name, convert) for name, convert in converters.items() if convert]
        expand, _, options_text = self.options.get("$expand", "").partition("(")

        def entity(row: Row) -> Json:
            members: Json = {} if self.endpoint.definition.query else {"@odata.etag": _etag(row)}
            members.update(zip(names, project(row), strict=True))
            for name, convert in conversions:
                members[name] = convert(members[name])
            members.update(flow_filters)
            if expand:
                members.update(self._expand_lines(expand, options_text[:-1], row, size, address))
            return members

        return entity

    def _flow_filter(self, name: str) -> str:
        """Pages such as the customer card limit their totals to the work date."""
        return f"''..{self.work_date:%m/%d/%y}" if self.endpoint.properties[name].type == "Date" else ""

    def _expand_lines(self, name: str, options_text: str, document: Row, size: int, address: str) -> Json:
        """OData applies the page size to each expanded collection too."""
        service, _, own = self.endpoint.path.rpartition("/")
        lines = _find_endpoint(self.state, f"{service}/{name}")
        if not lines or lines.definition.lines_of != own:
            raise no_property(name)
        reader = replace(self, endpoint=lines, options={"$filter": options_text.removeprefix("$filter=")})
        selection = reader._selection(_same_document(lines, document))
        page = reader._page(selection, size, f"{address}({document[SYSTEM_ID]})/{name}")
        members = {name: page["value"]}
        if "@odata.nextLink" in page:
            members[f"{name}@odata.nextLink"] = page["@odata.nextLink"]
        return members


def _same_document(lines: ServedEndpoint, document: Row) -> Filter:
    number = document[_DOCUMENT_NO]
    return filter_between(lines.table.fields[_DOCUMENT_NO], number, number)


def _parse_top(text: str) -> int:
    if not text.isdecimal():
        raise BcError(400, "BadRequest", f"{text} is not a whole number.")
    return int(text)


def _etag(row: Row) -> str:
    """Hashes the stored row, so the ETag stays the same when a FlowField changes."""
    return f'W/"{base64.b64encode(hashlib.blake2b(msgspec.json.encode(row), digest_size=21).digest()).decode()}"'


def route(database: DemoDatabase, request: HttpRequest, resource: str, query: str) -> tuple[str, Json, Work]:
    """Returns the operation and the members that fault rules and observers see, and the work that answers."""
    found = _RESOURCE.fullmatch(resource)
    definitions = database.read(lambda state: state.endpoints.copy())
    services = {path.rpartition("/")[0] for path in definitions}
    if not found or found["service"] not in {"ODataV4", *services}:
        raise replies.no_resource(resource.rpartition("/")[2])
    service, name, options = found["service"], found["name"], dict(parse_qsl(query))
    is_api, path = service != "ODataV4", f"{service}/{name}"
    as_names = service == "api/v2.0" or (is_api and options.get("$schemaversion", "1.0") != "1.0")

    def describe(state: DatabaseState) -> HttpReply:
        endpoints = [_find_endpoint(state, path) for path in state.endpoints if path.startswith(f"{service}/")]
        body = edm.metadata(list(filter(None, endpoints)), is_api, as_names)
        return HttpReply(200, body, {"Content-Type": "application/xml"})

    if name == "$metadata":
        return "Metadata", {"service": service}, lambda _: database.read(describe)
    if name == "apicategoryroutes":
        routes = [{"route": api.removeprefix("api/")} for api in sorted(services - {"ODataV4"})]
        return "Metadata", {}, lambda _: replies.json_reply({"value": routes})
    if path not in definitions:
        raise replies.no_resource(name)
    preferred = re.search(r"odata\.maxpagesize=([1-9][0-9]{0,8})", request.headers.get("Prefer", ""))
    size = min(int(preferred[1]), _MAX_ROWS) if preferred else _MAX_ROWS
    # A server falls back on its own language, and this one's is German.
    language = request.headers.get("Accept-Language", "de-DE")
    address = f"http://{request.headers.get('Host', '127.0.0.1')}{request.target.partition('?')[0]}"

    def answer(state: DatabaseState, faults: FiredFaults) -> HttpReply:
        endpoint, named = _find_endpoint(state, path), found["company"] or options.get("company", "")
        company = state.company(named[1:-1].replace("''", "'") if named.startswith("'") else named)
        if endpoint is None:
            raise replies.no_resource(name)
        if company is None and (named or endpoint.table.per_company):
            raise BcError(404, "Internal_CompanyNotFound", "The company does not exist.")
        company, today = company or state.companies[0], database.now().date()
        reader = _EntityReader(state, company, endpoint, options, as_names, language, faults.scanned, today)
        if found["count"]:
            return HttpReply(200, f"\ufeff{reader.count()}".encode(), {"Content-Type": "text/plain"})
        content = reader.page(size, address, found["document"])
        if short := faults.rule("short"):
            content = {"value": short.shorten(content["value"])}
        return replies.json_reply(content, row_count=len(content["value"]))

    members = {"table": definitions[path].table, "endpoint": path, "maxRows": size} | options
    operation = "EntityCount" if found["count"] else "Entities"
    return operation, members, lambda faults: database.read(lambda state: answer(state, faults))
