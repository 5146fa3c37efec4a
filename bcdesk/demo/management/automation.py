"""The automation API, as far as extensions and permission sets go."""

import re
import uuid
from typing import Any, Literal

import msgspec

from bcdesk.demo.database import require_company
from bcdesk.demo.errors import BcError
from bcdesk.demo.management.tenant import BcUser, Tenant
from bcdesk.demo.web import replies
from bcdesk.demo.web.transport import HttpReply, HttpRequest

PATH = re.compile(r"api/microsoft/automation/v2\.0/companies\(([^)]*)\)/(\w+)(?:\(([^)]*)\))?(?:/(.+))?")

_STATUSES = {"running": "InProgress", "succeeded": "Completed", "failed": "Failed"}
_UPLOAD = "Microsoft.NAV.upload"


class _UploadRecord(msgspec.Struct, forbid_unknown_fields=True, rename="camel"):
    schedule: Literal["Current version", "Next minor version", "Next major version"] = "Current version"
    schema_sync_mode: Literal["Add", "Force Sync"] = "Add"


class _Assignment(msgspec.Struct, forbid_unknown_fields=True, rename="camel"):
    role_id: str
    company: str = ""
    app_id: str = ""


def operation_of(path: re.Match[str]) -> str:
    """Returns the name by which a fault rule picks the request."""
    if path[4] == _UPLOAD:
        return "Upload"
    names = {"extensions": "Apps", "extensionUpload": "UploadRecord", "extensionDeploymentStatus": "Deployments"}
    return names.get(path[2], "Users")


def respond(tenant: Tenant, request: HttpRequest, path: re.Match[str]) -> HttpReply:
    company, entity, key, rest = path.groups()
    with tenant.lock:
        if tenant.options.automation == "no_api_permission":
            raise replies.usual_error(401)
        tenant.database.read(lambda state: require_company(state, company))
        if tenant.options.automation == "no_permission_sets":
            raise replies.permission_denied("TableData 2000000206 Published Application Read")
        match request.method, entity, key:
            case "GET", "extensions", None:
                return _list_reply(_extensions(tenant))
            case "GET", "extensionDeploymentStatus", None:
                return _list_reply(_deployments(tenant))
            case _, "extensionUpload", _:
                return _upload(tenant, request, key, rest)
            case "GET", "users", None:
                return _list_reply([{"userSecurityId": user.id, "userName": user.name} for user in tenant.users])
            case "GET", "usersPermissions", None:
                people = (user for user in tenant.users if user.email)
                return _list_reply([{"userSecurityID": user.id, "authenticationEmail": user.email} for user in people])
            case _, "users", _ if rest == "userPermissions":
                return _permissions(tenant, request, key)
    raise replies.no_resource(entity)


def _extensions(tenant: Tenant) -> list[dict[str, Any]]:
    """A version that an upgrade has replaced stays in the list, as not installed."""
    parts = ("versionMajor", "versionMinor", "versionBuild", "versionRevision")
    apps = tenant.apps()
    earlier = [(deployment.package.id, deployment.earlier_version) for deployment in tenant.deployments]
    versions = [(key, version) for key, version in earlier if key in apps and version not in ("", apps[key].version)]
    versions += [(key, app.version) for key, app in apps.items()]
    return [
        {"id": key, "displayName": apps[key].name, "publisher": apps[key].publisher}
        | {"isInstalled": version == apps[key].version}
        | dict(zip(parts, map(int, version.split(".")), strict=True))
        for key, version in versions
    ]


def _deployments(tenant: Tenant) -> list[dict[str, Any]]:
    """Lists the newest first. The API gives no reason for a failure."""
    tenant.poll()
    return [
        {
            "name": deployment.package.name,
            "publisher": deployment.package.publisher,
            "operationType": "Upload",
            "status": _STATUSES[deployment.state],
            "schedule": "Immediate",
            "appVersion": deployment.package.version,
            "startedOn": deployment.started.isoformat(),
        }
        for deployment in reversed(tenant.deployments)
        if deployment.api == "automation"
    ]


def _upload(tenant: Tenant, request: HttpRequest, key: str | None, rest: str | None) -> HttpReply:
    records = tenant.upload_records
    if key is None and request.method == "GET":
        return _list_reply([{"systemId": record_id} for record_id in records])
    if key is None and request.method == "POST":
        replies.decode_body(request, _UploadRecord)
        if records:
            raise BcError(400, "Internal_EntityWithSameKeyExists", "The record in API Extension Upload already exists.")
        key = str(uuid.uuid4())
        records[key] = b""
        return replies.json_reply({"systemId": key}, 201)
    if key not in records:
        raise BcError(404, "Internal_RecordNotFound", "The API Extension Upload does not exist.")
    if request.method == "PATCH" and "If-Match" not in request.headers:
        raise BcError(400, "BadRequest_InvalidToken", "Could not validate the client concurrency token.")
    match request.method, rest:
        case "PATCH", None:
            replies.decode_body(request, _UploadRecord)
            return replies.json_reply({"systemId": key})
        case "PATCH", "extensionContent":
            if request.headers.get_content_type() != "application/octet-stream":
                raise BcError(415, "BadRequest", "The content type must be application/octet-stream.")
            records[key] = request.body
            return HttpReply(204)
        case "POST", _ if rest == _UPLOAD:
            # A refusal rolls back the deletion, which is how a record comes to be left over.
            tenant.deploy(records[key], "automation")
            del records[key]
            return HttpReply(204)
    raise replies.usual_error(405)


def _permissions(tenant: Tenant, request: HttpRequest, key: str | None) -> HttpReply:
    user = next((user for user in tenant.users if user.id == key), None)
    if user is None:
        raise BcError(404, "Internal_RecordNotFound", "The User does not exist.")
    if request.method == "GET":
        return _list_reply([{"roleId": name, "company": company} for name, company in user.permission_sets])
    if request.method != "POST":
        raise replies.usual_error(405)
    return _assign(tenant, user, replies.decode_body(request, _Assignment))


def _assign(tenant: Tenant, user: BcUser, assignment: _Assignment) -> HttpReply:
    name = assignment.role_id.upper()
    if not tenant.options.may_assign:
        raise replies.permission_denied("TableData 2000000053 Access Control Insert")
    if name not in tenant.permission_sets():
        raise BcError(404, "Internal_RecordNotFound", "There is no Aggregate Permission Set within the filter.")
    if (name, assignment.company) in user.permission_sets:
        raise BcError(400, "Internal_EntityWithSameKeyExists", "The record in table Access Control already exists.")
    user.permission_sets.append((name, assignment.company))
    return replies.json_reply({"userSecurityId": user.id, "roleId": name, "company": assignment.company}, 201)


def _list_reply(items: list[dict[str, Any]]) -> HttpReply:
    return replies.json_reply({"value": items})
