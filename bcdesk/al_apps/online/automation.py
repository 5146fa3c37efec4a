"""The automation API's uploads, which Microsoft plans to remove in 2027."""

from typing import Literal
from urllib.parse import quote

import msgspec

from bcdesk.al_apps.apps import AlApp
from bcdesk.al_apps.online.api import Deployment, Listing, ManagementHttp, Refusal, State, Unconfirmed, decoded
from bcdesk.al_apps.package import AppPackage
from bcdesk.al_apps.versions import Version
from bcdesk.model.errors import BcdeskError
from bcdesk.model.tables import Company
from bcdesk.project import SourceSettings

_PERMISSION = "Automation.ReadWrite.All"
_STATES: dict[str, State] = {"inprogress": "running", "unknown": "unknown", "completed": "succeeded"}
_ANY_VERSION = {"If-Match": "*"}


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


class Automation:
    key: Literal["admin_center", "automation"] = "automation"
    name = "the automation API"
    where_to_look = "BC's page Extension Management, under Installation Status"

    def __init__(self, http: ManagementHttp, source: SourceSettings, company: Company) -> None:
        self._http = http
        self._source = source
        self._root = automation_root(company)

    def environment_type(self) -> str:
        listed = self._http.read("/environments/v1.2", Listing[_Environment]).value
        return next((each.type for each in listed if each.name.casefold() == self._http.address.name.casefold()), "")

    def installed_version(self, app: AlApp) -> Version | None:
        for each in self._http.read(f"{self._root}/extensions", Listing[_Extension]).value:
            if each.is_installed and each.id.lower() == app.id:
                return Version(each.version_major, each.version_minor, each.version_build, each.version_revision)
        return None

    def deployments(self, app: AlApp) -> list[Deployment]:
        """The list gives neither the app's id nor, in every version of BC, an id of its own."""
        listed = self._http.read(f"{self._root}/extensionDeploymentStatus", Listing[_Status]).value
        listed.sort(key=lambda each: each.started_on, reverse=True)
        return [
            Deployment(
                f"{each.app_version} {each.started_on}",
                Version.parse(each.app_version),
                _STATES.get(each.status.replace(" ", "").lower(), "failed"),
                f"Its status is {self._http.words(each.status)} The automation API gives no reason.",
            )
            for each in listed
            if each.name.casefold() == app.name.casefold()
        ]

    def refreshed(self, app: AlApp, deployment: Deployment) -> Deployment:
        return next((each for each in self.deployments(app) if each.version == deployment.version), deployment)

    def upload(self, package: AppPackage) -> Deployment | None:
        try:
            record = self._prepare_record()
            binary = _ANY_VERSION | {"Content-Type": "application/octet-stream"}
            self._http.change("PATCH", f"{record}/extensionContent", content=package.content, headers=binary)
        except Unconfirmed as error:
            # Only the last request starts a deployment, so this much is safe to do again.
            what = f"{package} could not be uploaded, and nothing was installed. {error.what}"
            raise BcdeskError(error.code, what, "Run again.") from None
        self._http.change("POST", f"{record}/Microsoft.NAV.upload", headers=_ANY_VERSION)
        return None

    def missing_right(self, refusal: Refusal) -> str:
        source, granted = self._source, self._http.token_permissions()
        lacks_grant = granted is not None and _PERMISSION not in granted and not source.is_delegated
        grant = f"in Entra, grant the application permission {_PERMISSION} with an administrator's consent"
        holder = "the user" if source.is_delegated else source.account
        sets = f"in BC, give {holder} the permission sets D365 AUTOMATION and EXTEN. MGT. - ADMIN for all companies"
        if refusal.lacks_permission:
            return f"{grant}, and {sets}" if lacks_grant else sets
        if refusal.status == 401:
            return grant if lacks_grant or (granted is None and not source.is_delegated) else sets
        return ""

    def _prepare_record(self) -> str:
        """BC holds one upload record. An upload that was refused leaves it behind, with that upload's settings."""
        records, settings = f"{self._root}/extensionUpload", {"schedule": "Current version", "schemaSyncMode": "Add"}
        if left_over := self._http.read(records, Listing[_UploadRecord]).value:
            record = f"{records}({quote(left_over[0].system_id, safe='')})"
            self._http.change("PATCH", record, json=settings, headers=_ANY_VERSION)
            return record
        created = decoded(self._http.change("POST", records, json=settings), _UploadRecord)
        return f"{records}({quote(created.system_id, safe='')})"
