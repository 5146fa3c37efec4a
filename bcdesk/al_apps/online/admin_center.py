"""The admin center's API, which Microsoft recommends for uploads."""

from urllib.parse import quote

import msgspec

from bcdesk.al_apps.apps import AlApp, Version
from bcdesk.al_apps.online.api import ChangeUnconfirmed, Deployment, DeploymentState, ManagementHttp, RequestRefused
from bcdesk.al_apps.package import AppPackage
from bcdesk.bc.decoding import ODataList
from bcdesk.model.errors import BcdeskError
from bcdesk.project import SourceSettings

_PERMISSION = "AdminCenter.ReadWrite.All"
_STATES: dict[str, DeploymentState] = {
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
    """The list of operations gives targetAppVersion under this name."""
    value: list["_Operation"] = []


class AdminCenterApi:
    key = "admin_center"
    name = "the admin center's API"
    status_page = "the environment's Operations page in the admin center"

    def __init__(self, http: ManagementHttp, source: SourceSettings) -> None:
        self._http = http
        self._source = source
        self._root = f"/admin/v2.29/applications/BusinessCentral/environments/{quote(http.address.name, safe='')}"

    def environment_type(self) -> str:
        environment = self._http.read(self._root, _Environment)
        return environment.value[0].type if environment.value else environment.type

    def installed_version(self, app: AlApp) -> Version | None:
        for installed in self._http.read(f"{self._root}/apps", ODataList[_App]).value:
            if (installed.app_id or installed.id).lower() == app.id:
                return Version.parse(installed.version)
        return None

    def deployments(self, app: AlApp) -> list[Deployment]:
        try:
            operations = self._http.read(f"{self._root}/apps/{app.id}/operations", ODataList[_Operation]).value
        except RequestRefused as refusal:
            # The environment has never had this app.
            if refusal.status == 404:
                return []
            raise
        operations.sort(key=lambda operation: operation.created_on or "", reverse=True)
        return [self._deployment(operation) for operation in operations if operation.type.lower() != "uninstall"]

    def refresh(self, app: AlApp, deployment: Deployment) -> Deployment:
        reply = self._http.read(f"{self._root}/apps/{app.id}/operations/{quote(deployment.id, safe='')}", _Operation)
        matching = [operation for operation in (reply, *reply.value) if operation.id.lower() == deployment.id.lower()]
        return self._deployment(matching[0]) if matching else deployment

    def upload(self, package: AppPackage) -> Deployment | None:
        form = {"acceptIsvEula": "true", "deploymentSchedule": "Immediate", "syncMode": "Add"}
        file = {"extensionFile": (package.app.file_name, package.content, "application/octet-stream")}
        response = self._http.send_change("POST", f"{self._root}/apps/pteInstall", data=form, files=file)
        try:
            operation = self._http.decode(response, _Operation)
        except BcdeskError as error:
            raise ChangeUnconfirmed(error.code, error.what) from None
        return self._deployment(operation) if operation.id else None

    def access_advice(self, refusal: RequestRefused) -> str:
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
        if reason := (operation.error_message or "").strip():
            explanation = f"Business Central said: {self._http.displayable(reason)}"
        else:
            explanation = f"Its status is {self._http.displayable(operation.status)}"
        version = Version.parse(operation.target_app_version or operation.target_version)
        return Deployment(operation.id, version, _STATES.get(operation.status.lower(), "unknown"), explanation)
