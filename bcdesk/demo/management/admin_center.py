"""The admin center's API, as far as per-tenant extensions go."""

import email.parser
import email.policy
import re
from typing import Any

from bcdesk.demo.errors import BcError
from bcdesk.demo.management.tenant import PackageDeployment, Tenant
from bcdesk.demo.web import replies
from bcdesk.demo.web.transport import HttpReply, HttpRequest

PATH = re.compile(r"/admin/v2\.\d+/applications/BusinessCentral/environments/([^/]+)(.*)", re.IGNORECASE)

_OPERATIONS = re.compile(r"/apps/([0-9a-f-]{36})/operations(?:/([0-9a-f-]{36}))?")
_MAX_PACKAGE = 50 * 1024 * 1024


def operation_of(resource: str) -> str:
    """Returns the name by which a fault rule picks the request."""
    if resource == "/apps/pteInstall":
        return "Upload"
    return "Deployments" if _OPERATIONS.fullmatch(resource) else "Apps"


def respond(tenant: Tenant, request: HttpRequest, environment: str, resource: str) -> HttpReply:
    try:
        with tenant.lock:
            return _respond(tenant, request, environment, resource)
    except BcError as error:
        # Unlike OData, this API does not wrap its errors.
        return replies.json_reply({"code": error.code, "message": str(error)}, error.status)


def _respond(tenant: Tenant, request: HttpRequest, environment: str, resource: str) -> HttpReply:
    if tenant.options.admin_center == "denied":
        raise BcError(403, "Forbidden", "The caller is not authorized to use the admin center API for this tenant.")
    if environment.lower() != tenant.database.environment.lower():
        raise BcError(404, "environmentNotFound", f"The environment '{environment}' was not found.")
    match request.method, resource:
        case "GET", "":
            return replies.json_reply({"name": tenant.database.environment, "type": tenant.options.environment_type})
        case "GET", "/apps":
            apps = [{"appId": key, **app._asdict(), "state": "Installed"} for key, app in tenant.apps().items()]
            return replies.json_reply({"value": apps})
        case "POST", "/apps/pteInstall" if tenant.options.admin_center != "too_old":
            return _install(tenant, request)
        case "GET", _ if found := _OPERATIONS.fullmatch(resource):
            return _operations(tenant, found[1], found[2])
    raise BcError(404, "ResourceDoesNotExist", "No such resource exists in this version of the API.")


def _install(tenant: Tenant, request: HttpRequest) -> HttpReply:
    if request.headers.get_content_type() != "multipart/form-data":
        raise BcError(415, "UnsupportedMediaType", "The content type must be multipart/form-data.")
    heading = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    form = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(heading + request.body)
    parts = {part.get_param("name", header="Content-Disposition"): part for part in form.iter_parts()}
    file, accepted = parts.get("extensionFile"), parts.get("acceptIsvEula")
    if accepted is None or str(accepted.get_payload()).lower() != "true":
        raise BcError(400, "InvalidInput", "acceptIsvEula must be true for the installation to proceed.")
    content = file.get_payload(decode=True) if file else None
    if not file or not isinstance(content, bytes) or not (file.get_filename() or "").endswith(".app"):
        raise BcError(400, "InvalidInput", "extensionFile must be a file with the extension .app.")
    if len(content) > _MAX_PACKAGE:
        raise BcError(400, "InvalidInput", "extensionFile cannot exceed 50 MB.")
    try:
        deployment = tenant.deploy(content, "admin_center")
    except BcError as error:
        raise BcError(400, "InvalidInput", str(error)) from None
    versions = {"sourceAppVersion": deployment.earlier_version, "targetAppVersion": deployment.package.version}
    return replies.json_reply(_describe_operation(deployment) | versions | {"appId": deployment.package.id})


def _operations(tenant: Tenant, app_id: str, operation_id: str | None) -> HttpReply:
    tenant.poll()
    # As Microsoft documents it, this list spells the versions' names and the status otherwise than the upload's reply.
    listed = [
        _describe_operation(item)
        | {"sourceVersion": item.earlier_version, "targetVersion": item.package.version, "status": item.state.title()}
        for item in tenant.deployments
        if item.api == "admin_center" and item.package.id == app_id and operation_id in (None, item.id)
    ]
    if operation_id is None and (listed or app_id in tenant.apps()):
        return replies.json_reply({"value": listed})
    if not listed:
        raise BcError(404, "ResourceDoesNotExist", f"App with id '{app_id}' has no such operation.")
    return replies.json_reply(listed[0])


def _describe_operation(deployment: PackageDeployment) -> dict[str, Any]:
    return {
        "id": deployment.id,
        "type": "install",
        "status": deployment.state,
        "createdOn": deployment.started.isoformat(),
        "errorMessage": deployment.failure if deployment.state == "failed" else "",
    }
