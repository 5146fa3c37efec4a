"""Business Central's web services: which address leads where, and the limits and faults on the way."""

import gzip
import threading
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import format_datetime
from urllib.parse import parse_qs, unquote

import msgspec

from bcdesk.demo.connector import OPERATIONS, Json, decode_request
from bcdesk.demo.database import POLL, DemoDatabase
from bcdesk.demo.errors import BcError, ConnectorError, StepError
from bcdesk.demo.management import admin_center, automation, packages
from bcdesk.demo.management.tenant import Tenant
from bcdesk.demo.odata.entities import route
from bcdesk.demo.storage.apps import APPLICATION_VERSION, CONNECTOR, SERVICE_TASKS, WRITER
from bcdesk.demo.web import replies
from bcdesk.demo.web.faults import FaultRules, FiredFaults, Work
from bcdesk.demo.web.limits import RequestLimiter
from bcdesk.demo.web.transport import HttpReply, HttpRequest
from bcdesk.demo.writing.operations import WRITER_OPERATIONS

_MAX_QUERY = 8_099
_ACTION = "ODataV4/bcdesk_"
_WRITER_ACTIONS = {f"ODataV4/bcdeskWriter_{operation}": operation for operation in WRITER_OPERATIONS}


class _ActionBody(msgspec.Struct, forbid_unknown_fields=True):
    request: str


@dataclass
class WebServices:
    database: DemoDatabase
    root: str
    """The path of the environment, under which everything but the admin center is served."""
    is_signed_in: Callable[[HttpRequest], bool]
    observe: Callable[[str, Json], None]
    sleep: Callable[[float], object]

    def __post_init__(self) -> None:
        self.faults = FaultRules()
        self.limiter = RequestLimiter()
        self.tenant = Tenant(self.database)
        self.scanned_rows = 0
        self._scanned_rows_lock = threading.Lock()

    def respond(self, request: HttpRequest) -> HttpReply:
        date = format_datetime(self.database.now(), usegmt=True)
        try:
            reply = self._respond_at_host(request)
        except BcError as error:
            reply = replies.error_reply(error)
        reply.headers["Date"] = date
        return reply

    def _respond_at_host(self, request: HttpRequest) -> HttpReply:
        path, _, query = request.target.partition("?")
        path = unquote(path)
        if len(query) > _MAX_QUERY:
            return replies.html_page(414, "Request URL Too Long")
        if path == "/environments/v1.2":
            return self._environments(request)
        if admin := admin_center.PATH.fullmatch(path):
            if not self.is_signed_in(request):
                return HttpReply(401)
            operation = admin_center.operation_of(admin[2])
            return self._perform(operation, {}, lambda _: admin_center.respond(self.tenant, request, *admin.groups()))
        if not f"{path}/".lower().startswith(f"{self.root}/".lower()):
            return replies.no_environment()
        return self._respond_in_environment(request, path[len(self.root) :].strip("/"), query)

    def _respond_in_environment(self, request: HttpRequest, resource: str, query: str) -> HttpReply:
        if resource.startswith("demo/"):
            return self._control(request, resource)
        if not self.is_signed_in(request):
            raise replies.usual_error(401)
        if resource in ("ODataV4/Company", "api/v2.0/companies"):
            _require_method(request, "GET")
            return self._perform("Company", {}, lambda _: self._companies(request, resource))
        operation = resource.removeprefix(_ACTION)
        if resource.startswith(_ACTION) and operation in OPERATIONS and CONNECTOR in self.tenant.apps():
            if self.tenant.caller_lacks("BCDESK CONNECTOR"):
                raise replies.permission_denied("CodeUnit 77400 bcdesk Service Execute")
            return self._call_action(request, operation, query)
        if resource == f"ODataV4/bcdeskAgent_{POLL}" and SERVICE_TASKS in self.tenant.apps():
            return self._call_action(request, POLL, query)
        if resource in _WRITER_ACTIONS and WRITER in self.tenant.apps():
            if self.tenant.caller_lacks("BCDESK WRITER"):
                raise replies.permission_denied("CodeUnit 77490 bcdesk Writer Service Execute")
            return self._call_action(request, _WRITER_ACTIONS[resource], query)
        if automated := automation.PATH.fullmatch(resource):
            operation = automation.operation_of(automated)
            return self._perform(operation, {}, lambda _: automation.respond(self.tenant, request, automated))
        if resource == "dev/packages":
            return packages.symbols_reply(query)
        operation, members, work = route(self.database, request, resource, query)
        _require_method(request, "GET")
        return self._perform(operation, members, work)

    def _environments(self, request: HttpRequest) -> HttpReply:
        if not self.is_signed_in(request):
            raise replies.usual_error(401)
        kind = self.tenant.options.environment_type
        environment = {"applicationFamily": "BusinessCentral", "type": kind, "countryCode": "W1"}
        return replies.json_reply({"value": [environment | {"name": self.database.environment}]})

    def _control(self, request: HttpRequest, resource: str) -> HttpReply:
        """Answers the demo's own addresses, which need no sign-in and are free of limits and faults."""
        controls: dict[str, tuple[str, Callable[[bytes], HttpReply | None]]] = {
            "demo/scanned": ("GET", lambda _: replies.json_reply({"scannedRows": self.scanned_rows})),
            "demo/tasks": ("GET", lambda _: replies.json_reply(self.database.service_tasks())),
            "demo/package": ("POST", packages.package_reply),
            "demo/steps": ("POST", self.database.run_steps),
            "demo/faults": ("POST", self.faults.replace),
            "demo/limits": ("POST", self.limiter.configure),
            "demo/management": ("POST", self.tenant.configure),
        }
        if resource not in controls:
            raise replies.no_resource(resource.rpartition("/")[2])
        method, handle = controls[resource]
        _require_method(request, method)
        try:
            return handle(request.body) or replies.json_reply({})
        except StepError as error:
            return replies.json_reply({"error": {"code": "BadRequest", "message": str(error)}}, 400)

    def _context_url(self, request: HttpRequest, service: str, fragment: str) -> str:
        return f"http://{request.headers.get('Host', '127.0.0.1')}{self.root}/{service}/$metadata#{fragment}"

    def _companies(self, request: HttpRequest, resource: str) -> HttpReply:
        service, _, entity_set = resource.rpartition("/")
        listed = [
            {"Name": name, "Evaluation_Company": False, "Display_Name": display_name, "Id": guid}
            if service == "ODataV4"
            else {"id": guid, "systemVersion": APPLICATION_VERSION, "name": name, "displayName": display_name}
            for guid, name, display_name in self.database.companies()
        ]
        return replies.json_reply({"@odata.context": self._context_url(request, service, entity_set), "value": listed})

    def _call_action(self, request: HttpRequest, operation: str, query: str) -> HttpReply:
        """Calls a procedure of one of our apps, which OData serves as an action with one text parameter."""
        _require_method(request, "POST")
        if "Data-Access-Intent" in request.headers:
            raise BcError(400, "BadRequest", "The Data-Access-Intent header is only supported for GET requests.")
        company = parse_qs(query).get("company", [""])[0]
        if not company:
            raise BcError(400, "Internal_CompanyNotFound", "The request names no company, and there is no default.")
        if len(company) > 1 and company[0] == company[-1] == "'":
            company = company[1:-1].replace("''", "'")
        sent = replies.decode_body(request, _ActionBody, "The parameters of the action are not valid").request
        try:
            members = decode_request(sent)
        except ConnectorError:
            # A parameter that is not JSON still reaches the app, which refuses it.
            members = {}

        def work(faults: FiredFaults) -> HttpReply:
            text = msgspec.json.encode(members | {"maxMs": 0}).decode() if faults.rule("time_up") else sent
            answer = self.database.answer(operation, company, text, faults.scanned)
            if short := faults.rule("short"):
                answer.pop("cursor", None)
                answer |= {"rows": short.shorten(answer["rows"]), "more": False}
            context = self._context_url(request, "ODataV4", "Edm.String")
            content = {"@odata.context": context, "value": msgspec.json.encode(answer).decode()}
            return replies.json_reply(content, row_count=len(answer.get("rows", ())))

        return self._perform(operation, members, work)

    def _perform(self, operation: str, members: Json, work: Work) -> HttpReply:
        """Does the work within the request limits, and applies the faults that fire on it."""
        self.observe(operation, members)
        with self.limiter.admit():
            faults = self.faults.fire(operation, members)
            try:
                reply = _work_or_fail(operation, faults, work)
            except BcError as error:
                reply = replies.error_reply(error)
            with self._scanned_rows_lock:
                self.scanned_rows += faults.scanned.rows
            if delay := faults.delay(reply.row_count):
                self.sleep(delay)
        if faults.rule("gzip"):
            reply.body = gzip.compress(reply.body, compresslevel=1)
            reply.headers["Content-Encoding"] = "gzip"
        # These two strike after the work is done, so a marker is written that the client never learns of.
        if faults.rule("drop"):
            reply.delivery = "drop"
        elif faults.rule("cut"):
            reply.delivery = "cut"
        return reply


def _work_or_fail(operation: str, faults: FiredFaults, work: Work) -> HttpReply:
    if rule := faults.rule("html"):
        return replies.html_page(rule.status or 200, rule.message or "Sign in to the network")
    if rule := faults.rule("status"):
        raise replies.injected_error(rule)
    timeout = faults.rule("timeout")
    if timeout and timeout.scanned is None:
        raise replies.usual_error(408)
    if faults.rule("no_connector"):
        raise replies.no_resource(f"bcdesk_{operation}")
    reply = work(faults)
    if timeout and timeout.scanned is not None and faults.scanned.rows > timeout.scanned:
        raise replies.usual_error(408)
    return reply


def _require_method(request: HttpRequest, method: str) -> None:
    if request.method != method:
        raise replies.usual_error(405)
