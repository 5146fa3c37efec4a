"""Installs one of bcdesk's apps in a project's Business Central, from its package to the contract checks."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Literal

from bcdesk.al_apps.apps import CONNECTOR, READ_ONLY, SERVICE_TASKS, AlApp, ShippedApp
from bcdesk.al_apps.candidates import AppChoice, Builder, Candidate, choose
from bcdesk.al_apps.contract.runner import CheckResult, run_checks
from bcdesk.al_apps.manual_install import SCRIPT_FOLDER, write_script
from bcdesk.al_apps.online.admin_center import AdminCenter
from bcdesk.al_apps.online.api import Api, ManagementHttp
from bcdesk.al_apps.online.automation import Automation
from bcdesk.al_apps.online.consent import NOT_CONFIRMED, Confirm, Consent
from bcdesk.al_apps.online.deploying import Deployed, Deployer, pauses
from bcdesk.al_apps.online.permissions import Holder, Permissions
from bcdesk.al_apps.versions import Version
from bcdesk.bc.connector.calls import decode, post_action
from bcdesk.bc.connector.protocol import SERVICE, VERSION, Operation
from bcdesk.bc.failures import NO_CONNECTOR
from bcdesk.bc.http import is_online, open_http
from bcdesk.bc.source import BusinessCentral
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.model.tables import Company
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.connect import open_source
from bcdesk.planning.recorded_companies import copied_companies
from bcdesk.project import Project

DENIED = ("bc.forbidden", "sign_in.rejected")


_LOOKS_FOR_THE_SERVICE = 8


@dataclass(frozen=True)
class InstallRequest:
    choice: AppChoice = field(default_factory=AppChoice)
    company: str | None = None
    assign_to: str = ""
    """The user name in BC that gets the app's permission set, in place of the account that is signed in."""
    wait_minutes: float = 30


@dataclass
class Installation:
    app: str
    status: Literal["installed", "upgraded", "current", "script"]
    """With `script`, BC is on premises and has not been changed."""
    version: str
    earlier_version: str = ""
    api: str = ""
    script: str = ""
    assigned_to: str = ""
    next_steps: list[Wording] = field(default_factory=list)
    checks: list[CheckResult] = field(default_factory=list)

    @property
    def summary(self) -> str:
        app = f"{self.app} {self.version}"
        return {
            "installed": f"{app} is installed.",
            "upgraded": f"{app} is installed, in place of {self.earlier_version}.",
            "current": f"{app} is already installed, so nothing was uploaded.",
            "script": f"{app} is ready for the server's administrator to install.",
        }[self.status]


def how_to_assign(project: Project, app: AlApp, user_name: str = "") -> str:
    source = project.settings.source
    if user_name:
        return f"In BC, give {user_name} the permission set {app.permission_set}."
    if source.uses_entra and not source.is_delegated:
        return (
            f"On BC's page Microsoft Entra Applications, give {source.account} the permission set {app.permission_set}."
        )
    holder = source.user if source.user and not source.uses_entra else "the user who signs in"
    return f"On BC's page Users, give {holder} the permission set {app.permission_set}."


def further_steps(app: AlApp, earlier_version: Version | None) -> list[str]:
    """What only a person can decide, after a first installation."""
    if earlier_version:
        return []
    steps: dict[AlApp, str] = {
        CONNECTOR: "The account also needs read permission on the tables: D365 READ, or the narrower set that "
        "`bcdesk connector install --read-only` makes.",
        SERVICE_TASKS: "Give the people who manage tasks, and the Job Queue's user, the permission set bcdesk Tasks.",
        READ_ONLY: "Once the account has the set, take D365 READ away from it, and run `bcdesk check`.",
    }
    return [steps[app]] if app in steps else []


@dataclass(frozen=True)
class ConnectorInfo:
    """What the connector says of itself, or why it does not."""

    version: Version | None = None
    user: str = ""
    error: BcdeskError | None = None


def ask_connector(source: BusinessCentral, company: Company) -> ConnectorInfo:
    """Not through `source.call`, which refuses the very connectors that need an upgrade."""
    try:
        text = post_action(source.http, f"{SERVICE}_{Operation.INFO}", company.id, {"protocol": VERSION})
    except BcdeskError as error:
        if error.code not in (NO_CONNECTOR, *DENIED):
            raise
        return ConnectorInfo(error=error)
    reply = decode(text, dict[str, object])
    return ConnectorInfo(Version.parse(reply.get("connector")), str(reply.get("user") or ""))


def install(
    project: Project,
    request: InstallRequest,
    confirm: Confirm,
    say: Callable[[str], object],
    control: RunControl | None = None,
    secret: str | None = None,
) -> Installation:
    """`say` is told of each step as it begins. `secret` stands in for the stored one."""
    control = control or RunControl()
    # The clients that this opens then sign in once between them.
    project = replace(project, tokens={})
    candidate = choose(Builder(project, request.choice, control, say, secret))
    online = is_online(project.settings.source)
    if request.assign_to and not (online and candidate.app.permission_set):
        reason = f"{candidate.app.name} has no permission set" if online else "this BC is on premises"
        raise InputError("connector.assign_to", f"--assign-to cannot be used: {reason}.", "Leave it out.")
    for note in candidate.notes:
        say(note)

    with ExitStack() as stack:
        source = stack.enter_context(open_source(project, control, secret))
        companies = source.companies()
        company = browsing_company(project, companies, request.company)
        if online:
            http = stack.enter_context(open_http(ManagementHttp, project, control, secret))
            installer = OnlineInstaller(project, request, candidate, source, http, companies, company, confirm, say)
            done = installer.install()
        else:
            done = _on_premises(project, candidate, source, company)
        if done.status == "current" and isinstance(candidate.app, ShippedApp) and request.choice.id_base is not None:
            done.next_steps.append("The installed app keeps the object ids that it has, so --id-base was not used.")
        if candidate.app == CONNECTOR and done.status != "script":
            say("Running the contract checks.")
            done.checks = list(run_checks(lambda operation, members: source.call(operation, company.id, members)))
    return done


def _on_premises(project: Project, candidate: Candidate, source: BusinessCentral, company: Company) -> Installation:
    app = candidate.app
    installed = ask_connector(source, company).version if app == CONNECTOR else None
    if installed and candidate.is_met_by(installed):
        return Installation(app.name, "current", str(installed))
    used = [installed] if installed else []
    candidate.prepare(installed, used)
    package = candidate.package(used)
    script = write_script(project.path(SCRIPT_FOLDER), package, project.settings.source.address)
    steps: list[Wording] = [
        f"Copy {script} and {app.file_name}, which lies beside it, to BC's server. "
        "Run the script there in the Business Central Administration Shell, as an administrator.",
        *candidate.effects,
    ]
    if app.permission_set:
        steps.append(how_to_assign(project, app))
    steps += further_steps(app, installed)
    if app == CONNECTOR:
        steps.append(Remedy.TEST_CONNECTOR)
    return Installation(app.name, "script", str(package.version), str(installed or ""), "", str(script), "", steps)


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


def _installation(app: AlApp, deployed: Deployed) -> Installation:
    if deployed.api is None:
        return Installation(app.name, "current", str(deployed.version))
    if deployed.earlier_version is None:
        return Installation(app.name, "installed", str(deployed.version), api=deployed.api.key)
    return Installation(app.name, "upgraded", str(deployed.version), str(deployed.earlier_version), deployed.api.key)
