"""Installs an app online: the deployment, then its permission set, then the wait for its web service."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bcdesk.al_apps.apps import CONNECTOR, READ_ONLY, App
from bcdesk.al_apps.candidates import Candidate
from bcdesk.al_apps.info import DENIED, ConnectorInfo, ask_connector
from bcdesk.al_apps.installation import Installation, InstallRequest, further_steps, how_to_assign
from bcdesk.al_apps.online.admin_center import AdminCenter
from bcdesk.al_apps.online.api import Api
from bcdesk.al_apps.online.automation import Automation
from bcdesk.al_apps.online.consent import NOT_CONFIRMED, Confirm, Consent
from bcdesk.al_apps.online.deploying import Deployed, Deployer
from bcdesk.al_apps.online.following import pauses
from bcdesk.al_apps.online.http import ManagementHttp
from bcdesk.al_apps.online.permissions import Holder, Permissions
from bcdesk.bc.source import BusinessCentral
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.model.tables import Company
from bcdesk.planning.recorded_companies import copied_companies
from bcdesk.project import Project

_LOOKS_FOR_THE_SERVICE = 8


@dataclass
class OnlineInstaller:
    project: Project
    request: InstallRequest
    candidate: Candidate
    source: BusinessCentral
    http: ManagementHttp
    companies: Sequence[Company]
    company: Company
    confirm: Confirm
    say: Callable[[str], object]

    def __post_init__(self) -> None:
        settings = self.project.settings.source
        self._app = self.candidate.app
        self._apis: list[Api] = [AdminCenter(self.http, settings), Automation(self.http, settings, self.company)]
        self._consent = Consent(settings.address.name, self.confirm)
        self._permissions = Permissions(self.http, self.company)

    def install(self) -> Installation:
        # Both raise for a mistyped name, which must be found before anything is changed.
        companies = self._companies_for_the_set()
        if self.request.assign_to:
            self._require_user(self.request.assign_to)
        deployed = self._deploy()
        done = _installation(self._app, deployed)
        if deployed.api:
            self.say("The deployment has succeeded.")
        info = ask_connector(self.source, self.company)
        # A connector that answers shows that the account has its set, or one that includes it.
        is_wanted = self._app != CONNECTOR or info.error is not None
        not_assigned = ""
        if self._app.permission_set and (is_wanted or self.request.assign_to):
            done.assigned_to, not_assigned = self._assign(info, companies)
        if self._app == CONNECTOR:
            self._await_connector(done, deployed, not_assigned)
        if not_assigned and (self._app != CONNECTOR or self.request.assign_to):
            done.next_steps.append(f"{not_assigned} {how_to_assign(self.project, self._app, self.request.assign_to)}")
        if deployed.api:
            done.next_steps += further_steps(self._app, deployed.earlier_version)
        return done

    def _deploy(self) -> Deployed:
        # A connector that is current needs no right to manage apps.
        installed = ask_connector(self.source, self.company).version if self._app == CONNECTOR else None
        if installed and self.candidate.is_met_by(installed):
            return Deployed(installed, installed, None)
        environment, minutes = self.http.address.name, self.request.wait_minutes
        deployer = Deployer(self.candidate, environment, self._consent, self.http.control, self.say, minutes)
        return deployer.deploy(self._apis)

    def _companies_for_the_set(self) -> list[str]:
        """The set that opens business data is given only for the companies that the project copies."""
        if self._app != READ_ONLY or not self.project.settings.source.companies:
            return []
        return [company.name for company in copied_companies(self.project, self.companies)]

    def _require_user(self, name: str) -> None:
        try:
            self._permissions.find(Holder(name))
        except BcdeskError as error:
            if error.code != "connector.not_assigned":
                raise
            next_step = "Give the User Name that BC shows for the user or application, or leave --assign-to out."
            raise InputError("connector.assign_to", f"{error.what} Nothing was changed.", next_step) from None

    def _assign(self, info: ConnectorInfo, companies: Sequence[str]) -> tuple[str, str]:
        """Who now has the set, or else why it was not assigned."""
        settings, name = self.project.settings.source, self._app.permission_set
        if user_name := self.request.assign_to or info.user or (not settings.uses_entra and settings.user):
            holder = Holder(user_name)
        elif settings.is_delegated:
            holder = Holder(email=getattr(self.source.http.sign_in, "user", ""))
        else:
            return "", "An application cannot look up its own user name in BC, so bcdesk has assigned nothing."
        try:
            user_id = self._permissions.find(holder)
            if lacking := self._permissions.lacking(user_id, self._app, companies):
                self._consent.to_assign(self._apis, name)
                self.say(f"Assigning the permission set {name} to {holder}.")
            for company in lacking:
                self._permissions.assign(user_id, self._app, company)
        except BcdeskError as error:
            if isinstance(error, Cancelled) or error.code == NOT_CONFIRMED:
                raise
            return "", f"The permission set was not assigned. {error.what}"
        return str(holder), ""

    def _await_connector(self, done: Installation, deployed: Deployed, not_assigned: str) -> None:
        """The web service and a new permission set may take a moment to be noticed."""
        has_changed = deployed.api is not None or bool(done.assigned_to)
        for look, _ in enumerate(pauses(self.http.control), 1):
            info = ask_connector(self.source, self.company)
            if info.version == deployed.version:
                return
            is_denied = info.error is not None and info.error.code in DENIED
            if look >= _LOOKS_FOR_THE_SERVICE or not has_changed or (is_denied and not done.assigned_to):
                break
        installed = f"{self._app.name} {deployed.version} is installed"
        assigning = how_to_assign(self.project, CONNECTOR)
        if info.error is None:
            what = f"{installed}, but version {info.version} still answers."
            raise BcdeskError("connector.not_serving", what, Remedy.WAIT_AND_TEST)
        if is_denied:
            what = f"{installed}, but this account may not use it yet.\n{info.error.what}\n{not_assigned}".strip()
            raise BcdeskError("connector.no_permission_set", what, sentences(assigning, Remedy.TEST_CONNECTOR))
        raise BcdeskError(
            "connector.not_serving",
            f"{installed}, but its web service does not answer. {not_assigned}".strip(),
            sentences(
                "On BC's page Web Services, see that the codeunit bcdesk Service is published as bcdesk.",
                assigning,
                Remedy.TEST_CONNECTOR,
            ),
        )


def _installation(app: App, deployed: Deployed) -> Installation:
    if deployed.api is None:
        return Installation(app.name, "current", str(deployed.version))
    if deployed.earlier_version is None:
        return Installation(app.name, "installed", str(deployed.version), api=deployed.api.key)
    return Installation(app.name, "upgraded", str(deployed.version), str(deployed.earlier_version), deployed.api.key)
