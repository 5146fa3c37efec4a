"""Business Central's web services: addresses, sign-in, limits and faults."""

import base64
import gzip
import threading
from collections.abc import Callable
from email.utils import format_datetime
from urllib.parse import parse_qs, unquote

import msgspec

from bcdesk.demo.connector import OPERATIONS, Json, decode_request
from bcdesk.demo.database import POLL, DemoDatabase
from bcdesk.demo.errors import BcError, ConnectorError, StepError
from bcdesk.demo.management import admin_center, automation, packages
from bcdesk.demo.management.tenant import Tenant
from bcdesk.demo.odata.entities import route
from bcdesk.demo.storage.apps import APPLICATION_VERSION, CONNECTOR, SERVICE_TASKS
from bcdesk.demo.web import replies
from bcdesk.demo.web.faults import FaultRules, FiredFaults
from bcdesk.demo.web.limits import RequestLimiter
from bcdesk.demo.web.transport import HttpReply, HttpRequest

_MAX_QUERY = 8_099
_BASIC = base64.b64encode(b"demo:demo").decode()
_ACTION = "ODataV4/bcdesk_"
_NO_PERMISSION_SET = "Sorry, the current permissions prevented the action. (CodeUnit 77400 bcdesk Service Execute)"


class _Body(msgspec.Struct, forbid_unknown_fields=True):
    request: str


class WebServices:
    def __init__(
        self,
        database: DemoDatabase,
        accept_token: Callable[[str], bool],
        observe: Callable[[str, Json], None],
        instance: str,
    ) -> None:
        self.faults = FaultRules()
        self.gate = RequestLimiter()
        self.tenant = Tenant(database)
        self.scanned_rows = 0
        self.stopping = threading.Event()
        self.root = f"/{instance}" if instance else f"/v2.0/demo/{database.environment}"
        self._database = database
        self._accept_token = accept_token
        self._observe = observe
        self._adding = threading.Lock()

    def respond(self, request: HttpRequest) -> HttpReply:
        date = format_datetime(self._database.now(), usegmt=True)
        reply = self._respond(request)
        reply.headers["Date"] = date
        return reply

    def _respond(self, request: HttpRequest) -> HttpReply:
        path, _, query = request.target.partition("?")
        path = unquote(path)
        if len(query) > _MAX_QUERY:
            return replies.html_page(414, "Request URL Too Long")
        if path == "/environments/v1.2":
            return self._environments() if self._signed_in(request) else replies.error_reply(replies.usual_error(401))
        if admin := admin_center.PATH.fullmatch(path):
            return self._admin_center(request, admin[1], admin[2])
        if not f"{path}/".lower().startswith(f"{self.root}/".lower()):
            return replies.no_environment()
        resource = path[len(self.root) :].strip("/")
        try:
            if resource.startswith("demo/"):
                return self._control(request, resource)
            if not self._signed_in(request):
                raise replies.usual_error(401)
            if resource in ("ODataV4/Company", "api/v2.0/companies"):
                _require_method(request, "GET")
                return self._perform(
                    "Company", {}, lambda plan: (replies.json_reply(self._companies(request, resource)), 0)
                )
            is_connectors = resource.startswith(_ACTION) and resource.removeprefix(_ACTION) in OPERATIONS
            if is_connectors and self._is_installed(CONNECTOR):
                if self.tenant.caller_lacks("BCDESK CONNECTOR"):
                    raise BcError(403, "Internal_ServerError", _NO_PERMISSION_SET)
                return self._action(request, resource.removeprefix(_ACTION), query)
            if resource == f"ODataV4/bcdeskAgent_{POLL}" and self._is_installed(SERVICE_TASKS):
                return self._action(request, POLL, query)
            if automated := automation.PATH.fullmatch(resource):
                operation = automation.operation_of(automated)
                return self._perform(operation, {}, lambda _: (automation.respond(self.tenant, request, automated), 0))
            if resource == "dev/packages":
                return packages.symbols(query)
            found = route(self._database, request, resource, query)
            _require_method(request, "GET")
            return self._perform(found.operation, found.members, found.work)
        except BcError as error:
            return replies.error_reply(error)

    def _is_installed(self, app_id: str) -> bool:
        return self._database.read(lambda state: app_id in state.apps)

    def _admin_center(self, request: HttpRequest, environment: str, resource: str) -> HttpReply:
        if not self._signed_in(request):
            return HttpReply(401)
        try:
            return self._perform(
                admin_center.operation_of(resource),
                {},
                lambda _: (admin_center.respond(self.tenant, request, environment, resource), 0),
            )
        except BcError as error:
            return replies.error_reply(error)

    def _environments(self) -> HttpReply:
        kind = self.tenant.options.environment_type
        only = {"applicationFamily": "BusinessCentral", "type": kind, "countryCode": "W1"}
        return replies.json_reply({"value": [only | {"name": self._database.environment}]})

    def _control(self, request: HttpRequest, resource: str) -> HttpReply:
        if resource == "demo/scanned":
            _require_method(request, "GET")
            return replies.json_reply({"scannedRows": self.scanned_rows})
        if resource == "demo/tasks":
            _require_method(request, "GET")
            return replies.json_reply(self._database.service_tasks())
        if resource == "demo/package":
            _require_method(request, "POST")
            return packages.package(request.body)
        controls: dict[str, Callable[[bytes], object]] = {
            "demo/steps": self._database.run,
            "demo/faults": self.faults.replace,
            "demo/limits": self.gate.configure,
            "demo/management": self.tenant.configure,
        }
        if resource not in controls:
            raise replies.no_resource(resource.rpartition("/")[2])
        _require_method(request, "POST")
        try:
            controls[resource](request.body)
        except StepError as error:
            return replies.json_reply({"error": {"code": "BadRequest", "message": str(error)}}, 400)
        return replies.json_reply({})

    def _signed_in(self, request: HttpRequest) -> bool:
        scheme, _, credential = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._accept_token(credential)
        return scheme.lower() == "basic" and credential == _BASIC

    def _context(self, request: HttpRequest, service: str, fragment: str) -> str:
        return f"http://{request.headers.get('Host', '127.0.0.1')}{self.root}/{service}/$metadata#{fragment}"

    def _companies(self, request: HttpRequest, resource: str) -> Json:
        service, _, entity_set = resource.rpartition("/")
        listed = [
            {"Name": name, "Evaluation_Company": False, "Display_Name": display_name, "Id": guid}
            if service == "ODataV4"
            else {"id": guid, "systemVersion": APPLICATION_VERSION, "name": name, "displayName": display_name}
            for guid, name, display_name in self._database.companies()
        ]
        return {"@odata.context": self._context(request, service, entity_set), "value": listed}

    def _action(self, request: HttpRequest, operation: str, query: str) -> HttpReply:
        _require_method(request, "POST")
        if "Data-Access-Intent" in request.headers:
            raise BcError(400, "BadRequest", "The Data-Access-Intent header is only supported for GET requests.")
        company = parse_qs(query).get("company", [""])[0]
        if not company:
            raise BcError(400, "Internal_CompanyNotFound", "The request names no company, and there is no default.")
        if len(company) > 1 and company[0] == company[-1] == "'":
            company = company[1:-1].replace("''", "'")
        sent = _parameter(request)
        try:
            members = decode_request(sent)
        except ConnectorError:
            # Refusing it is the app's job.
            members = {}

        def work(plan: FiredFaults) -> tuple[HttpReply, int]:
            asked = msgspec.json.encode(members | {"maxMs": 0}).decode() if plan.rule("time_up") else sent
            answer = self._database.answer(operation, company, asked, plan.scanned)
            if short := plan.rule("short"):
                kept = len(answer["rows"]) // 2 if short.rows is None else short.rows
                answer.pop("cursor", None)
                answer |= {"rows": answer["rows"][:kept], "more": False}
            text = msgspec.json.encode(answer).decode()
            context = self._context(request, "ODataV4", "Edm.String")
            return replies.json_reply({"@odata.context": context, "value": text}), len(answer.get("rows", ()))

        return self._perform(operation, members, work)

    def _perform(
        self, operation: str, members: Json, work: Callable[[FiredFaults], tuple[HttpReply, int]]
    ) -> HttpReply:
        self._observe(operation, members)
        with self.gate.turn():
            plan = self.faults.plan(operation, members)
            reply, rows = _attempt(operation, plan, work)
            with self._adding:
                self.scanned_rows += plan.scanned.rows
            if delay := plan.delay(rows):
                self.stopping.wait(delay)
        if plan.rule("gzip"):
            reply.body = gzip.compress(reply.body, compresslevel=1)
            reply.headers["Content-Encoding"] = "gzip"
        # These two strike after the work is done, so a marker is written that the client never learns of.
        reply.delivery = "drop" if plan.rule("drop") else "cut" if plan.rule("cut") else "whole"
        return reply


def _attempt(
    operation: str, plan: FiredFaults, work: Callable[[FiredFaults], tuple[HttpReply, int]]
) -> tuple[HttpReply, int]:
    if rule := plan.rule("html"):
        return replies.html_page(rule.status or 200, rule.message or "Sign in to the network"), 0
    try:
        if rule := plan.rule("status"):
            raise replies.injected_error(rule)
        timeout = plan.rule("timeout")
        if timeout and timeout.scanned is None:
            raise replies.usual_error(408)
        if plan.rule("no_connector"):
            raise replies.no_resource(f"bcdesk_{operation}")
        done = work(plan)
        if timeout and timeout.scanned is not None and plan.scanned.rows > timeout.scanned:
            raise replies.usual_error(408)
        return done
    except BcError as error:
        return replies.error_reply(error), 0


def _require_method(request: HttpRequest, method: str) -> None:
    if request.method != method:
        raise replies.usual_error(405)


def _parameter(request: HttpRequest) -> str:
    if request.headers.get_content_type() != "application/json":
        raise BcError(415, "BadRequest", "The content type must be application/json.")
    try:
        return msgspec.json.decode(request.body, type=_Body).request
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BcError(400, "BadRequest", f"The parameters of the action are not valid: {error}.") from None
