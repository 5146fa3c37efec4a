"""The automation API's uploads, which Microsoft plans to remove in 2027."""

from urllib.parse import quote

import msgspec

from bcdesk.al_apps.apps import AlApp
from bcdesk.al_apps.online.api import AppDeployment, ChangeUnconfirmed, DeploymentState, ManagementHttp, RequestRefused
from bcdesk.al_apps.package import AppPackage
from bcdesk.al_apps.versions import Version
from bcdesk.bc.decoding import ODataList
from bcdesk.model.errors import BcdeskError
from bcdesk.model.tables import Company
from bcdesk.project import SourceSettings

_PERMISSION = "Automation.ReadWrite.All"
_STATES: dict[str, DeploymentState] = {"inprogress": "running", "unknown": "unknown", "completed": "succeeded"}
_ANY_ETAG = {"If-Match": "*"}


class _Environment(msgspec.Struct):
    name: str
    type: str = ""


class _Extension(msgspec.Struct, rename="camel"):
    id: str
    is_installed: bool
    version_major: int
    version_minor: int
    version_build: int
    version_revision: int


class _Status(msgspec.Struct, rename="camel"):
    name: str
    status: str
    app_version: str
    started_on: str


class _UploadRecord(msgspec.Struct, rename="camel"):
    system_id: str


def automation_root(company: Company) -> str:
    return f"api/microsoft/automation/v2.0/companies({quote(company.id, safe='')})"


class AutomationApi:
    key = "automation"
    name = "the automation API"
    status_page = "BC's page Extension Management, under Installation Status"

    def __init__(self, http: ManagementHttp, source: SourceSettings, company: Company) -> None:
        self._http = http
        self._source = source
        self._root = automation_root(company)

    def environment_type(self) -> str:
        listed = self._http.read("/environments/v1.2", ODataList[_Environment]).value
        return next((item.type for item in listed if item.name.casefold() == self._http.address.name.casefold()), "")

    def installed_version(self, app: AlApp) -> Version | None:
        for item in self._http.read(f"{self._root}/extensions", ODataList[_Extension]).value:
            if item.is_installed and item.id.lower() == app.id:
                return Version(item.version_major, item.version_minor, item.version_build, item.version_revision)
        return None

    def deployments(self, app: AlApp) -> list[AppDeployment]:
        """The list gives neither the app's id nor, in every version of BC, an id of its own."""
        listed = self._http.read(f"{self._root}/extensionDeploymentStatus", ODataList[_Status]).value
        listed.sort(key=lambda entry: entry.started_on, reverse=True)
        return [
            AppDeployment(
                f"{entry.app_version} {entry.started_on}",
                Version.parse(entry.app_version),
                _STATES.get(entry.status.replace(" ", "").lower(), "failed"),
                f"Its status is {self._http.displayable(entry.status)} The automation API gives no reason.",
            )
            for entry in listed
            if entry.name.casefold() == app.name.casefold()
        ]

    def refresh(self, app: AlApp, deployment: AppDeployment) -> AppDeployment:
        return next((listed for listed in self.deployments(app) if listed.version == deployment.version), deployment)

    def upload(self, package: AppPackage) -> AppDeployment | None:
        try:
            record = self._prepare_record()
            binary = _ANY_ETAG | {"Content-Type": "application/octet-stream"}
            self._http.send_change("PATCH", f"{record}/extensionContent", content=package.content, headers=binary)
        except ChangeUnconfirmed as error:
            # Only the last request starts a deployment, so this much is safe to do again.
            what = f"{package} could not be uploaded, and nothing was installed. {error.what}"
            raise BcdeskError(error.code, what, "Run again.") from None
        self._http.send_change("POST", f"{record}/Microsoft.NAV.upload", headers=_ANY_ETAG)
        return None

    def access_advice(self, refusal: RequestRefused) -> str:
        source, granted = self._source, self._http.token_permissions()
        lacks_grant = granted is not None and _PERMISSION not in granted and not source.is_delegated
        grant = f"in Entra, grant the application permission {_PERMISSION} with an administrator's consent"
        assignee = "the user" if source.is_delegated else source.account
        sets = f"in BC, give {assignee} the permission sets D365 AUTOMATION and EXTEN. MGT. - ADMIN for all companies"
        if refusal.lacks_permission:
            return f"{grant}, and {sets}" if lacks_grant else sets
        if refusal.status == 401:
            may_lack_grant = lacks_grant or (granted is None and not source.is_delegated)
            return grant if may_lack_grant else sets
        return ""

    def _prepare_record(self) -> str:
        """BC holds one upload record. An upload that was refused leaves it behind, with that upload's settings."""
        records, settings = f"{self._root}/extensionUpload", {"schedule": "Current version", "schemaSyncMode": "Add"}
        if existing := self._http.read(records, ODataList[_UploadRecord]).value:
            record = f"{records}({quote(existing[0].system_id, safe='')})"
            self._http.send_change("PATCH", record, json=settings, headers=_ANY_ETAG)
            return record
        created = self._http.decode(self._http.send_change("POST", records, json=settings), _UploadRecord)
        return f"{records}({quote(created.system_id, safe='')})"
