"""Assigns an app's permission set through the automation API."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

import msgspec

from bcdesk.al_apps.apps import AlApp
from bcdesk.al_apps.online.api import Listing, ManagementHttp, Refusal
from bcdesk.al_apps.online.automation import automation_root
from bcdesk.model.errors import BcdeskError
from bcdesk.model.tables import Company

_WHO_MAY = (
    "Assigning a set takes SUPER, or SECURITY and that same set. "
    "An application also needs Automation.ReadWrite.All and the set D365 AUTOMATION."
)


@dataclass(frozen=True)
class Holder:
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


class Permissions:
    def __init__(self, http: ManagementHttp, company: Company) -> None:
        self._http = http
        self._root = automation_root(company)

    def find(self, holder: Holder) -> str:
        """The id of the one user that matches exactly."""
        try:
            if holder.user_name:
                users = self._http.read(f"{self._root}/users", Listing[_User]).value
                found = [each.user_security_id for each in users if _is_same(each.user_name, holder.user_name)]
            else:
                people = self._http.read(f"{self._root}/usersPermissions", Listing[_Person]).value
                found = [each.user_security_id for each in people if _is_same(each.email, holder.email)]
        except Refusal as refusal:
            raise _not_assigned(f"Business Central does not list its users. {refusal.said} {_WHO_MAY}") from None
        if len(found) != 1:
            raise _not_assigned(f"Business Central has no single user called {holder}.")
        return found[0]

    def lacking(self, user_id: str, app: AlApp, companies: Sequence[str]) -> list[str]:
        """The companies in which the user lacks the app's set. An empty name stands for all, as do no `companies`."""
        try:
            held = self._http.read(self._path(user_id), Listing[_Assignment]).value
        except Refusal as refusal:
            raise _not_assigned(f"Business Central does not list the user's sets. {refusal.said} {_WHO_MAY}") from None
        covered = {each.company for each in held if _is_same(each.role_id, app.permission_set)}
        return [company for company in companies or [""] if not covered & {"", company}]

    def assign(self, user_id: str, app: AlApp, company: str) -> None:
        assignment = {"roleId": app.permission_set.upper(), "appId": app.id, "company": company}
        try:
            self._http.change("POST", self._path(user_id), json=assignment)
        except Refusal as refusal:
            raise _not_assigned(f"Business Central refused to assign it. {refusal.said} {_WHO_MAY}") from None

    def _path(self, user_id: str) -> str:
        return f"{self._root}/users({quote(user_id, safe='')})/userPermissions"


def _is_same(first: str, second: str) -> bool:
    """Many users have no address, and an unknown one must not match theirs."""
    return bool(first) and first.casefold() == second.casefold()


def _not_assigned(what: str) -> BcdeskError:
    return BcdeskError("connector.not_assigned", what)
