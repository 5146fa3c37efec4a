"""Assigns an app's permission set through the automation API."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

import msgspec

from bcdesk.al_apps.apps import AlApp
from bcdesk.al_apps.online.api import ManagementHttp, RequestRefused
from bcdesk.al_apps.online.automation import automation_root
from bcdesk.bc.decoding import ODataList
from bcdesk.model.errors import BcdeskError
from bcdesk.model.tables import Company

_RIGHTS_NEEDED = (
    "Assigning a set takes SUPER, or SECURITY and that same set. "
    "An application also needs Automation.ReadWrite.All and the set D365 AUTOMATION."
)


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
        self._root = automation_root(company)

    def find_user_id(self, assignee: Assignee) -> str:
        """The id of the one user that matches exactly."""
        try:
            if assignee.user_name:
                users = self._http.read(f"{self._root}/users", ODataList[_User]).value
                found = [user.user_security_id for user in users if _names_match(user.user_name, assignee.user_name)]
            else:
                people = self._http.read(f"{self._root}/usersPermissions", ODataList[_Person]).value
                found = [user.user_security_id for user in people if _names_match(user.email, assignee.email)]
        except RequestRefused as refusal:
            raise _assignment_error("Business Central does not list its users.", refusal) from None
        if len(found) != 1:
            raise _assignment_error(f"Business Central has no single user called {assignee}.")
        return found[0]

    def companies_without_set(self, user_id: str, app: AlApp, companies: Sequence[str]) -> list[str]:
        """An empty company name stands for all companies, as it does in BC. So does an empty list of `companies`."""
        try:
            assignments = self._http.read(self._path(user_id), ODataList[_Assignment]).value
        except RequestRefused as refusal:
            raise _assignment_error("Business Central does not list the user's sets.", refusal) from None
        covered = {item.company for item in assignments if _names_match(item.role_id, app.permission_set)}
        return [company for company in companies or [""] if not covered & {"", company}]

    def assign(self, user_id: str, app: AlApp, company: str) -> None:
        assignment = {"roleId": app.permission_set.upper(), "appId": app.id, "company": company}
        try:
            self._http.send_change("POST", self._path(user_id), json=assignment)
        except RequestRefused as refusal:
            raise _assignment_error("Business Central refused to assign it.", refusal) from None

    def _path(self, user_id: str) -> str:
        return f"{self._root}/users({quote(user_id, safe='')})/userPermissions"


def _names_match(first: str, second: str) -> bool:
    """Many users have no address, and an unknown one must not match theirs."""
    return bool(first) and first.casefold() == second.casefold()


def _assignment_error(what: str, refusal: RequestRefused | None = None) -> BcdeskError:
    if refusal:
        what = f"{what} {refusal.explanation} {_RIGHTS_NEEDED}"
    return BcdeskError("connector.not_assigned", what)
