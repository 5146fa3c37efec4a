"""Answering a request for an endpoint's rows."""

import base64
import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

import msgspec

from bcdesk.demo.database import DemoDatabase
from bcdesk.demo.errors import BcError
from bcdesk.demo.odata import edm
from bcdesk.demo.odata.conditions import no_property, parse_conditions
from bcdesk.demo.reading.filters import Filter, filter_between
from bcdesk.demo.reading.scans import ScanCounter
from bcdesk.demo.reading.selection import RowSelection
from bcdesk.demo.reading.views import parse_view
from bcdesk.demo.storage.endpoints import ServedEndpoint
from bcdesk.demo.storage.state import BcCompany, DatabaseState
from bcdesk.demo.tables.collation import key_of
from bcdesk.demo.tables.schema import SYSTEM_ID, Key, Row
from bcdesk.demo.tables.values import blank_value
from bcdesk.demo.web import replies
from bcdesk.demo.web.faults import FiredFaults
from bcdesk.demo.web.transport import HttpReply, HttpRequest

MAX_ROWS = 20_000
_DOCUMENT_NO = 3

_RESOURCE = re.compile(
    r"(?P<service>ODataV4|api/v2\.0|api/[^/]+/[^/]+/[^/]+)/"
    r"(?:(?:companies|Company)\((?:Id=)?(?P<company>.*?)\)/)?"
    r"(?:\w+\((?P<document>[0-9a-f-]{36})\)/(?=\w+Lines\Z))?(?P<name>[^/]+)(?P<count>/\$count)?"
)


def served(state: DatabaseState, path: str) -> ServedEndpoint | None:
    page = state.pages.get(path)
    table = state.tables.get(page.table) if page else None
    return ServedEndpoint(path, page, table) if page and table and not table.removed else None


@dataclass(frozen=True)
class Query:
    state: DatabaseState
    company: BcCompany
    served: ServedEndpoint
    options: Mapping[str, str]
    as_names: bool
    language: str
    scanned: ScanCounter
    work_date: date
    document: str = ""
    """The id of the document whose lines are asked for."""

    def count(self) -> int:
        selection = self._selection()
        self.scanned.rows += selection.scan.whole()
        return selection.count()

    def page(self, size: int, address: str) -> dict[str, Any]:
        if self.served.page.lines_of and not self.document:
            raise BcError(
                400, "Application_DialogException", "You must specify an Id or a Document Id to get the lines."
            )
        top = _number(self.options["$top"]) if "$top" in self.options else None
        selection = self._selection(*self._of_document())
        return self._page(selection, size, address, top)

    def _page(self, selection: RowSelection, size: int, address: str, top: int | None = None) -> dict[str, Any]:
        rows = self._rows(selection, size + 1 if top is None else min(top, size + 1))
        reply: dict[str, Any] = {"value": list(map(self._entity(selection, size, address), rows[:size]))}
        if len(rows) > size:
            key = [rows[size - 1].get(field.no, blank_value(field)) for field in self.served.table.key_fields]
            options = {**self.options, "aid": "FIN", "$skiptoken": msgspec.json.encode(key).decode()}
            options |= {} if top is None else {"$top": str(top - size)}
            reply["@odata.nextLink"] = f"{address}?{urlencode(options, safe='$', quote_via=quote)}"
        return reply

    def _of_document(self) -> list[Filter]:
        if not self.document:
            return []
        service = self.served.path.rpartition("/")[0]
        documents = served(self.state, f"{service}/{self.served.page.lines_of}")
        rows = replace(self, served=documents, options={})._selection().rows() if documents else ()
        found = next((row for row in rows if row[SYSTEM_ID] == self.document), None)
        if found is None:
            raise BcError(404, "Internal_RecordNotFound", "The document does not exist.")
        return [_same_document(self.served, found)]

    def _selection(self, *more: Filter) -> RowSelection:
        table = self.served.table
        if self.state.access(self.company, table.id) == "deny":
            what = f"Sorry, the current permissions prevented the action. (TableData {table.id} {table.name} Read)"
            raise BcError(403, "Internal_ServerError", what)
        filters = parse_conditions(self.options.get("$filter", ""), self.served.properties)
        return RowSelection(
            self.state, self.company, table, [*filters, *parse_view(table, self.served.page.view), *more]
        )

    def _rows(self, selection: RowSelection, most: int) -> list[Row]:
        name, _, way = self.options.get("$orderby", "").partition(" ")
        if name and getattr(self.served.properties.get(name), "no", None) != self.served.table.key[0]:
            raise BcError(501, "BadRequest_MethodNotImplemented", "The demo sorts only by the primary key.")
        order, after = "keyDescending" if way == "desc" else "key", self._cursor()
        rows = list(islice(selection.rows(order, after), most))
        if most:
            self.scanned.rows += selection.scan.page(order, after, rows[-1] if len(rows) == most else None)
        return rows

    def _cursor(self) -> Key | None:
        if "$skiptoken" not in self.options:
            return None
        table = self.served.table
        try:
            return key_of(table, dict(zip(table.key, msgspec.json.decode(self.options["$skiptoken"]), strict=True)))
        except (ValueError, TypeError):
            raise BcError(400, "BadRequest", "The $skiptoken is not valid.") from None

    def _entity(self, selection: RowSelection, size: int, address: str) -> Callable[[Row], dict[str, Any]]:
        properties = self.served.properties
        wanted = [name for name in self.options.get("$select", "").split(",") if name] or list(properties)
        for name in wanted:
            if name not in properties:
                raise no_property(name)
        names = [name for name in dict.fromkeys((*self.served.key, *wanted)) if edm.is_sent(properties[name])]
        flow_filters = {name: self._flow_filter(name) for name in names if properties[name].kind == "FlowFilter"}
        names = [name for name in names if name not in flow_filters]
        project = selection.projection([properties[name].no for name in names])
        senders = {name: edm.sender(properties[name], self.as_names, self.language) for name in names}
        converted = [(name, send) for name, send in senders.items() if send]
        expand, _, inner = self.options.get("$expand", "").partition("(")

        def entity(row: Row) -> dict[str, Any]:
            members: dict[str, Any] = {} if self.served.page.query else {"@odata.etag": _etag(row)}
            members.update(zip(names, project(row), strict=True))
            for name, send in converted:
                members[name] = send(members[name])
            members.update(flow_filters)
            if expand:
                members.update(self._lines(expand, inner[:-1], row, size, address))
            return members

        return entity

    def _flow_filter(self, name: str) -> str:
        """Pages such as the customer card limit their totals to the work date."""
        return f"''..{self.work_date:%m/%d/%y}" if self.served.properties[name].type == "Date" else ""

    def _lines(self, name: str, inner: str, document: Row, size: int, address: str) -> dict[str, Any]:
        """OData applies the page size to each expanded collection too."""
        service, _, own = self.served.path.rpartition("/")
        lines = served(self.state, f"{service}/{name}")
        if not lines or lines.page.lines_of != own:
            raise no_property(name)
        query = replace(self, served=lines, options={"$filter": inner.removeprefix("$filter=")})
        selection = query._selection(_same_document(lines, document))
        page = query._page(selection, size, f"{address}({document[SYSTEM_ID]})/{name}")
        members = {name: page["value"]}
        if "@odata.nextLink" in page:
            members[f"{name}@odata.nextLink"] = page["@odata.nextLink"]
        return members


def _same_document(lines: ServedEndpoint, document: Row) -> Filter:
    number = document[_DOCUMENT_NO]
    return filter_between(lines.table.fields[_DOCUMENT_NO], number, number)


def _number(text: str) -> int:
    if not text.isdecimal():
        raise BcError(400, "BadRequest", f"{text} is not a whole number.")
    return int(text)


def _etag(row: Row) -> str:
    """Of the stored row, so a FlowField changes without it."""
    return f'W/"{base64.b64encode(hashlib.blake2b(msgspec.json.encode(row), digest_size=21).digest()).decode()}"'


@dataclass(frozen=True)
class Route:
    operation: str
    members: dict[str, Any]
    """What fault rules and observers see of the request."""
    work: Callable[[FiredFaults], tuple[HttpReply, int]]


def route(database: DemoDatabase, request: HttpRequest, resource: str, query: str) -> Route:
    found = _RESOURCE.fullmatch(resource)
    pages = database.pages()
    if not found or (found["service"] != "ODataV4" and not any(p.startswith(f"{found['service']}/") for p in pages)):
        raise replies.no_resource(resource.rpartition("/")[2])
    service, name, options = found["service"], found["name"], dict(parse_qsl(query))
    is_api, path = service != "ODataV4", f"{service}/{name}"
    as_names = service == "api/v2.0" or (is_api and options.get("$schemaversion", "1.0") != "1.0")

    def describe(state: DatabaseState) -> tuple[HttpReply, int]:
        own = [served(state, each) for each in state.pages if each.startswith(f"{service}/")]
        return HttpReply(
            200, edm.metadata(list(filter(None, own)), is_api, as_names), {"Content-Type": "application/xml"}
        ), 0

    if name == "$metadata":
        return Route("Metadata", {"service": service}, lambda _: database.read(describe))
    if name == "apicategoryroutes":
        routes = sorted({each.rpartition("/")[0].removeprefix("api/") for each in pages if each.startswith("api/")})
        return Route("Metadata", {}, lambda _: (replies.json_reply({"value": [{"route": r} for r in routes]}), 0))
    if path not in pages:
        raise replies.no_resource(name)
    preferred = re.search(r"odata\.maxpagesize=([1-9][0-9]{0,8})", request.headers.get("Prefer", ""))
    size = min(int(preferred[1]) if preferred else MAX_ROWS, MAX_ROWS)
    # A server falls back on its own language, and this one's is German.
    language = request.headers.get("Accept-Language", "de-DE")
    address = f"http://{request.headers.get('Host', '127.0.0.1')}{request.target.partition('?')[0]}"

    def answer(state: DatabaseState, plan: FiredFaults) -> tuple[HttpReply, int]:
        page, named = served(state, path), found["company"] or options.get("company", "")
        company = state.company(named[1:-1].replace("''", "'") if named.startswith("'") else named)
        if page is None:
            raise replies.no_resource(name)
        if company is None and (named or page.table.per_company):
            raise BcError(404, "Internal_CompanyNotFound", "The company does not exist.")
        company, today = company or state.companies[0], database.now().date()
        asked = Query(state, company, page, options, as_names, language, plan.scanned, today, found["document"] or "")
        if found["count"]:
            return HttpReply(200, f"\ufeff{asked.count()}".encode(), {"Content-Type": "text/plain"}), 0
        content = asked.page(size, address)
        if short := plan.rule("short"):
            content = {"value": content["value"][: len(content["value"]) // 2 if short.rows is None else short.rows]}
        return replies.json_reply(content), len(content["value"])

    members = {"table": pages[path].table, "endpoint": path, "maxRows": size} | options
    operation = "EntityCount" if found["count"] else "Entities"
    return Route(operation, members, lambda plan: database.read(lambda state: answer(state, plan)))
