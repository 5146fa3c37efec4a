"""The automation API: uploads, which Microsoft plans to remove in 2027, and assigning permission sets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import quote

import msgspec

from bcdesk.al_apps.apps import AlApp, Version
from bcdesk.al_apps.online.api import ChangeUnconfirmed, Deployment, DeploymentState, ManagementHttp, RequestRefused
from bcdesk.al_apps.package import AppPackage
from bcdesk.bc.decoding import ODataList
from bcdesk.model.errors import BcdeskError
from bcdesk.model.tables import Company
from bcdesk.project import SourceSettings

NOT_ASSIGNED = "connector.not_assigned"
_PERMISSION = "Automation.ReadWrite.All"
_STATES: dict[str, DeploymentState] = {"inprogress": "running", "unknown": "unknown", "completed": "succeeded"}
_ANY_ETAG = {"If-Match": "*"}

_RIGHTS_NEEDED = (
    "Assigning a set takes SUPER, or SECURITY and that same set. "
    "An application also needs Automation.ReadWrite.All and the set D365 AUTOMATION."
)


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


def _company_path(company: Company) -> str:
    return f"api/microsoft/automation/v2.0/companies({quote(company.id, safe='')})"


class AutomationApi:
    key = "automation"
    name = "the automation API"
    status_page = "BC's page Extension Management, under Installation Status"

    def __init__(self, http: ManagementHttp, source: SourceSettings, company: Company) -> None:
        self._http = http
        self._source = source
        self._root = _company_path(company)

    def environment_type(self) -> str:
        listed = self._http.read("/environments/v1.2", ODataList[_Environment]).value
        return next((item.type for item in listed if item.name.casefold() == self._http.address.name.casefold()), "")

    def installed_version(self, app: AlApp) -> Version | None:
        for item in self._http.read(f"{self._root}/extensions", ODataList[_Extension]).value:
            if item.is_installed and item.id.lower() == app.id:
                return Version(item.version_major, item.version_minor, item.version_build, item.version_revision)
        return None

    def deployments(self, app: AlApp) -> list[Deployment]:
        """The list gives neither the app's id nor, in every version of BC, an id of its own."""
        listed = self._http.read(f"{self._root}/extensionDeploymentStatus", ODataList[_Status]).value
        listed.sort(key=lambda entry: entry.started_on, reverse=True)
        return [
            Deployment(
                f"{entry.app_version} {entry.started_on}",
                Version.parse(entry.app_version),
                _STATES.get(entry.status.replace(" ", "").lower(), "failed"),
                f"Its status is {self._http.displayable(entry.status)} The automation API gives no reason.",
            )
            for entry in listed
            if entry.name.casefold() == app.name.casefold()
        ]

    def refresh(self, app: AlApp, deployment: Deployment) -> Deployment:
        return next((listed for listed in self.deployments(app) if listed.version == deployment.version), deployment)

    def upload(self, package: AppPackage) -> Deployment | None:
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


@dataclass(frozen=True)
class Assignee:
    """Who is to get the set: a user or an application by its user name in BC, or a person by their address in Entra."""

    user_name: str = ""
    email: str = ""

    def __str__(self) -> str:
        return self.user_name or self.email


class _User(msgspec.Struct, rename="camel"):
    user_security_id: str
    user_name: str


class _Person(msgspec.Struct):
    user_security_id: str = msgspec.field(name="userSecurityID")
    email: str = msgspec.field(name="authenticationEmail")


class _Assignment(msgspec.Struct, rename="camel"):
    role_id: str
    company: str = ""


class PermissionSets:
    def __init__(self, http: ManagementHttp, company: Company) -> None:
        self._http = http
        self._root = _company_path(company)

    def find_user_id(self, assignee: Assignee) -> str:
        """The id of the one user that matches exactly."""
        with _explaining_refusal("Business Central does not list its users."):
            if assignee.user_name:
                users = self._http.read(f"{self._root}/users", ODataList[_User]).value
                found = [user.user_security_id for user in users if _names_match(user.user_name, assignee.user_name)]
            else:
                people = self._http.read(f"{self._root}/usersPermissions", ODataList[_Person]).value
                found = [user.user_security_id for user in people if _names_match(user.email, assignee.email)]
        if len(found) != 1:
            raise BcdeskError(NOT_ASSIGNED, f"Business Central has no single user called {assignee}.")
        return found[0]

    def companies_without_set(self, user_id: str, app: AlApp, companies: Sequence[str]) -> list[str]:
        """An empty company name stands for all companies, as it does in BC. So does an empty list of `companies`."""
        with _explaining_refusal("Business Central does not list the user's sets."):
            assignments = self._http.read(self._path(user_id), ODataList[_Assignment]).value
        covered = {item.company for item in assignments if _names_match(item.role_id, app.permission_set)}
        return [company for company in companies or [""] if not covered & {"", company}]

    def assign(self, user_id: str, app: AlApp, company: str) -> None:
        assignment = {"roleId": app.permission_set.upper(), "appId": app.id, "company": company}
        with _explaining_refusal("Business Central refused to assign it."):
            self._http.send_change("POST", self._path(user_id), json=assignment)

    def _path(self, user_id: str) -> str:
        return f"{self._root}/users({quote(user_id, safe='')})/userPermissions"


def _names_match(first: str, second: str) -> bool:
    """Many users have no address, and an unknown one must not match theirs."""
    return bool(first) and first.casefold() == second.casefold()


@contextmanager
def _explaining_refusal(what: str) -> Iterator[None]:
    try:
        yield
    except RequestRefused as refusal:
        raise BcdeskError(NOT_ASSIGNED, f"{what} {refusal.explanation} {_RIGHTS_NEEDED}") from None
