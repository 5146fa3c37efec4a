"""The admin center's API, which Microsoft recommends for uploads."""

from typing import Literal
from urllib.parse import quote

import msgspec

from bcdesk.al_apps.apps import AlApp
from bcdesk.al_apps.online.api import Deployment, Listing, ManagementHttp, Refusal, State, Unconfirmed, decoded
from bcdesk.al_apps.package import AppPackage
from bcdesk.al_apps.versions import Version
from bcdesk.model.errors import BcdeskError
from bcdesk.project import SourceSettings

_PERMISSION = "AdminCenter.ReadWrite.All"
_STATES: dict[str, State] = {
    "scheduled": "scheduled",
    "running": "running",
    "succeeded": "succeeded",
    "failed": "failed",
    "canceled": "failed",
    "skipped": "failed",
}


class _Environment(msgspec.Struct):
    type: str = ""
    value: list["_Environment"] = []
    """Microsoft's pages show a single item both bare and inside a list."""


class _App(msgspec.Struct, rename="camel"):
    version: str
    app_id: str = ""
    id: str = ""


class _Operation(msgspec.Struct, rename="camel"):
    id: str = ""
    type: str = ""
    status: str = ""
    created_on: str | None = None
    error_message: str | None = None
    target_app_version: str | None = None
    target_version: str | None = None
    """What the list of operations calls the upload's targetAppVersion."""
    value: list["_Operation"] = []


class AdminCenter:
    key: Literal["admin_center", "automation"] = "admin_center"
    name = "the admin center's API"
    where_to_look = "the environment's Operations page in the admin center"

    def __init__(self, http: ManagementHttp, source: SourceSettings) -> None:
        self._http = http
        self._source = source
        self._root = f"/admin/v2.29/applications/BusinessCentral/environments/{quote(http.address.name, safe='')}"

    def environment_type(self) -> str:
        environment = self._http.read(self._root, _Environment)
        return next(iter(environment.value), environment).type

    def installed_version(self, app: AlApp) -> Version | None:
        listed = self._http.read(f"{self._root}/apps", Listing[_App]).value
        return next(
            (Version.parse(each.version) for each in listed if (each.app_id or each.id).lower() == app.id), None
        )

    def deployments(self, app: AlApp) -> list[Deployment]:
        try:
            listed = self._http.read(f"{self._root}/apps/{app.id}/operations", Listing[_Operation]).value
        except Refusal as refusal:
            # An app that the environment has never had.
            if refusal.status == 404:
                return []
            raise
        listed.sort(key=lambda each: each.created_on or "", reverse=True)
        return [self._deployment(each) for each in listed if each.type.lower() != "uninstall"]

    def refreshed(self, app: AlApp, deployment: Deployment) -> Deployment:
        reply = self._http.read(f"{self._root}/apps/{app.id}/operations/{quote(deployment.id, safe='')}", _Operation)
        found = [each for each in (reply, *reply.value) if each.id.lower() == deployment.id.lower()]
        return self._deployment(found[0]) if found else deployment

    def upload(self, package: AppPackage) -> Deployment | None:
        form = {"acceptIsvEula": "true", "deploymentSchedule": "Immediate", "syncMode": "Add"}
        file = {"extensionFile": (package.app.file_name, package.content, "application/octet-stream")}
        response = self._http.change("POST", f"{self._root}/apps/pteInstall", data=form, files=file)
        try:
            operation = decoded(response, _Operation)
        except BcdeskError as error:
            raise Unconfirmed(error.code, error.what) from None
        return self._deployment(operation) if operation.id else None

    def missing_right(self, refusal: Refusal) -> str:
        if refusal.status != 401 and not refusal.lacks_permission:
            return ""
        source, granted = self._source, self._http.token_permissions()
        steps = []
        if granted is None or _PERMISSION not in granted:
            kind = "delegated" if source.is_delegated else "application"
            steps.append(f"in Entra, grant the {kind} permission {_PERMISSION} with an administrator's consent")
        if source.is_delegated:
            steps.append("sign in as a user who has the role Dynamics 365 Business Central Administrator")
        else:
            steps.append(f"in the admin center, add {source.account} on the page Authorized Microsoft Entra apps")
        return ", and ".join(steps)

    def _deployment(self, operation: _Operation) -> Deployment:
        reason = (operation.error_message or "").strip()
        status = self._http.words(operation.status)
        explanation = f"Business Central said: {self._http.words(reason)}" if reason else f"Its status is {status}"
        version = Version.parse(operation.target_app_version or operation.target_version)
        return Deployment(operation.id, version, _STATES.get(operation.status.lower(), "unknown"), explanation)
