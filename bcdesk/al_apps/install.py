"""Installs one of bcdesk's apps in a project's Business Central, from its package to the contract checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from bcdesk.al_apps.apps import CONNECTOR, READ_ONLY, SERVICE_TASKS, VERSION_KEYS, WRITER, AlApp, ShippedApp, Version
from bcdesk.al_apps.candidates import AppBuilder, AppChoice, Candidate, choose_candidate
from bcdesk.al_apps.contract.runner import CheckResult, run_checks
from bcdesk.al_apps.generated import FIRST_VERSION
from bcdesk.al_apps.manual_install import SCRIPT_FOLDER, write_script
from bcdesk.al_apps.online.admin_center import AdminCenterApi
from bcdesk.al_apps.online.api import ManagementHttp
from bcdesk.al_apps.online.automation import NOT_ASSIGNED, Assignee, AutomationApi, PermissionSets
from bcdesk.al_apps.online.consent import NOT_CONFIRMED, Confirm, Consent
from bcdesk.al_apps.online.deploying import Deployer, DeploymentResult, polling_attempts
from bcdesk.bc.connector.client import post_action
from bcdesk.bc.connector.protocol import SERVICE, VERSION, Operation
from bcdesk.bc.decoding import decode_json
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

_ACCESS_DENIED = ("bc.forbidden", "sign_in.rejected")


_ATTEMPTS_TO_REACH_SERVICE = 8


@dataclass(frozen=True)
class InstallRequest:
    choice: AppChoice = field(default_factory=AppChoice)
    company: str | None = None
    assign_to: str = ""
    """The user name in BC that gets the app's permission set, in place of the account that is signed in."""
    wait_minutes: float = 30


@dataclass
class Installation:
    """The result of `install`. The field names are the JSON keys of `connector install`."""

    app: str
    status: Literal["installed", "upgraded", "current", "script", "not_needed"]
    """With `script`, BC is on premises and has not been changed. With `not_needed`, no table needs a version key."""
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
            "not_needed": "No table of the project needs a version key, so nothing was installed.",
        }[self.status]


def _assignment_advice(project: Project, app: AlApp, user_name: str = "") -> str:
    source = project.settings.source
    if user_name:
        return f"In BC, give {user_name} the permission set {app.permission_set}."
    if source.uses_entra and not source.is_delegated:
        page, assignee = "Microsoft Entra Applications", source.account
    elif source.user and not source.uses_entra:
        page, assignee = "Users", source.user
    else:
        page, assignee = "Users", "the user who signs in"
    return f"On BC's page {page}, give {assignee} the permission set {app.permission_set}."


def _first_install_steps(app: AlApp, earlier_version: Version | None) -> list[Wording]:
    """The steps that only a person can take after a first installation. An upgrade has none."""
    if earlier_version:
        return []
    steps: dict[AlApp, Wording] = {
        CONNECTOR: Remedy.GIVE_READ_PERMISSION,
        SERVICE_TASKS: "Give the people who manage tasks, and the Job Queue's user, the permission set bcdesk Tasks.",
        WRITER: "Its permission set opens no business data. In BC, also give the account a set that writes to "
        "the tables that putdata and deletedata are to change.",
        READ_ONLY: Remedy.CHECK_READ_ONLY_SET,
    }
    return [steps[app]] if app in steps else []


@dataclass(frozen=True)
class _ConnectorStatus:
    """The connector's version and the user that it sees, or the error that came instead."""

    version: Version | None = None
    user: str = ""
    error: BcdeskError | None = None


def _connector_status(source: BusinessCentral, company: Company) -> _ConnectorStatus:
    """This avoids `source.call`, which refuses the very connectors that need an upgrade."""
    try:
        text = post_action(source.http, f"{SERVICE}_{Operation.INFO}", company.id, {"protocol": VERSION})
    except BcdeskError as error:
        if error.code not in (NO_CONNECTOR, *_ACCESS_DENIED):
            raise
        return _ConnectorStatus(error=error)
    reply = decode_json(text, dict[str, object])
    return _ConnectorStatus(Version.parse(reply.get("connector")), str(reply.get("user") or ""))


def install(
    project: Project,
    request: InstallRequest,
    confirm: Confirm,
    log: Callable[[str], object],
    control: RunControl | None = None,
    secret: str | None = None,
) -> Installation:
    """`log` gets a sentence as each step begins. `secret` is used in place of the stored one."""
    control = control or RunControl()
    # With a shared token cache, the clients that are opened here sign in only once.
    project = replace(project, tokens={})
    candidate = choose_candidate(AppBuilder(project, request.choice, control, log, secret))
    if candidate is None:
        return Installation(request.choice.app.name, "not_needed", "")
    online = is_online(project.settings.source.address)
    if request.assign_to and not (online and candidate.app.permission_set):
        reason = f"{candidate.app.name} has no permission set" if online else "this BC is on premises"
        raise InputError("connector.assign_to", f"--assign-to cannot be used: {reason}.", "Leave it out.")
    for note in candidate.notes:
        log(note)

    with open_source(project, control, secret) as source:
        companies = source.companies()
        company = browsing_company(project, companies, request.company)
        if online:
            with open_http(ManagementHttp, project, control, secret) as http:
                installer = _OnlineInstaller(project, request, candidate, source, http, company, confirm, log)
                result = installer.install(companies)
        else:
            result = _install_by_script(project, candidate, source, company)
        if result.status == "current" and isinstance(candidate.app, ShippedApp) and request.choice.id_base is not None:
            result.next_steps.append("The installed app keeps the object ids that it has, so --id-base was not used.")
        if candidate.app == CONNECTOR and result.status != "script":
            log("Running the contract checks.")
            result.checks = list(run_checks(lambda operation, body: source.call(operation, company.id, body)))
    return result


def _install_by_script(
    project: Project, candidate: Candidate, source: BusinessCentral, company: Company
) -> Installation:
    app = candidate.app
    installed = _connector_status(source, company).version if app == CONNECTOR else None
    if installed and candidate.is_satisfied_by(installed):
        return Installation(app.name, "current", str(installed))
    used = [installed] if installed else []
    candidate.prepare(installed, used)
    package = candidate.package(used)
    script = write_script(project.path(SCRIPT_FOLDER), package, project.settings.source.address)
    steps: list[Wording] = [
        f"Copy {script} and {app.file_name}, which lies beside it, to BC's server. "
        "Run the script there in the Business Central Administration Shell, as an administrator.",
        *candidate.production_warnings,
    ]
    if app == VERSION_KEYS and package.version.source == FIRST_VERSION.source:
        # A server on premises does not say which apps it has, so this cannot be checked as it is online.
        steps.append(
            f"If another project has installed {app.name} on this server, do not run the script. "
            f"Put that project's folder {app.folder} in place of this one's and run again, so that its keys are kept."
        )
    if app.permission_set:
        steps.append(_assignment_advice(project, app))
    steps += _first_install_steps(app, installed)
    if app == CONNECTOR:
        steps.append(Remedy.TEST_CONNECTOR)
    earlier_version = str(installed or "")
    return Installation(app.name, "script", str(package.version), earlier_version, script=str(script), next_steps=steps)


@dataclass
class _OnlineInstaller:
    """Deploys the app, assigns its permission set, and then waits for its web service."""

    project: Project
    request: InstallRequest
    candidate: Candidate
    source: BusinessCentral
    http: ManagementHttp
    company: Company
    confirm: Confirm
    log: Callable[[str], object]

    def __post_init__(self) -> None:
        settings = self.project.settings.source
        self._app = self.candidate.app
        self._apis = (AdminCenterApi(self.http, settings), AutomationApi(self.http, settings, self.company))
        self._consent = Consent(settings.address.name, self.confirm)
        self._permissions = PermissionSets(self.http, self.company)

    def install(self, bc_companies: Sequence[Company]) -> Installation:
        # Both raise for a mistyped name, which must be found before anything is changed.
        companies = self._companies_to_assign(bc_companies)
        if self.request.assign_to:
            self._require_user(self.request.assign_to)
        deployed = self._deploy()
        result = _installation_of(self._app, deployed)
        if deployed.api:
            self.log("The deployment has succeeded.")
        status = _connector_status(self.source, self.company)
        # A connector that answers shows that the account has its set, or one that includes it.
        may_lack_set = self._app != CONNECTOR or status.error is not None
        assignment_problem = ""
        if self._app.permission_set and (may_lack_set or self.request.assign_to):
            result.assigned_to, assignment_problem = self._assign(status, companies)
        if self._app == CONNECTOR:
            self._await_connector(result, deployed, assignment_problem)
        if assignment_problem and (self._app != CONNECTOR or self.request.assign_to):
            advice = _assignment_advice(self.project, self._app, self.request.assign_to)
            result.next_steps.append(f"{assignment_problem} {advice}")
        if deployed.api:
            result.next_steps += _first_install_steps(self._app, deployed.earlier_version)
        return result

    def _deploy(self) -> DeploymentResult:
        # A connector that is current needs no right to manage apps.
        installed = _connector_status(self.source, self.company).version if self._app == CONNECTOR else None
        if installed and self.candidate.is_satisfied_by(installed):
            return DeploymentResult(installed, installed, None)
        environment, minutes = self.http.address.name, self.request.wait_minutes
        deployer = Deployer(self.candidate, environment, self._consent, self.http.control, self.log, minutes)
        return deployer.deploy(self._apis)

    def _companies_to_assign(self, bc_companies: Sequence[Company]) -> list[str]:
        """The set that opens business data is given only for the companies that the project copies."""
        if self._app != READ_ONLY or not self.project.settings.source.companies:
            return []
        return [company.name for company in copied_companies(self.project, bc_companies)]

    def _require_user(self, name: str) -> None:
        try:
            self._permissions.find_user_id(Assignee(name))
        except BcdeskError as error:
            if error.code != NOT_ASSIGNED:
                raise
            next_step = "Give the User Name that BC shows for the user or application, or leave --assign-to out."
            raise InputError("connector.assign_to", f"{error.what} Nothing was changed.", next_step) from None

    def _assign(self, status: _ConnectorStatus, companies: Sequence[str]) -> tuple[str, str]:
        """Returns who now has the permission set, and why it was not assigned. One of the two texts is empty."""
        settings, name = self.project.settings.source, self._app.permission_set
        if user_name := self.request.assign_to or status.user:
            assignee = Assignee(user_name)
        elif settings.user and not settings.uses_entra:
            assignee = Assignee(settings.user)
        elif settings.is_delegated:
            assignee = Assignee(email=getattr(self.source.http.sign_in, "user", ""))
        else:
            return "", "An application cannot look up its own user name in BC, so bcdesk has assigned nothing."
        try:
            user_id = self._permissions.find_user_id(assignee)
            if missing := self._permissions.companies_without_set(user_id, self._app, companies):
                self._consent.require_for_assignment(self._apis, name)
                self.log(f"Assigning the permission set {name} to {assignee}.")
            for company in missing:
                self._permissions.assign(user_id, self._app, company)
        except BcdeskError as error:
            if isinstance(error, Cancelled) or error.code == NOT_CONFIRMED:
                raise
            return "", f"The permission set was not assigned. {error.what}"
        return str(assignee), ""

    def _await_connector(self, result: Installation, deployed: DeploymentResult, assignment_problem: str) -> None:
        """The web service and a new permission set may take a moment to be noticed."""
        has_changed = deployed.api is not None or bool(result.assigned_to)
        for attempt in polling_attempts(self.http.control):
            status = _connector_status(self.source, self.company)
            if status.version == deployed.version:
                return
            is_denied = status.error is not None and status.error.code in _ACCESS_DENIED
            if attempt >= _ATTEMPTS_TO_REACH_SERVICE or not has_changed or (is_denied and not result.assigned_to):
                break
        installed = f"{self._app.name} {deployed.version} is installed"
        advice = _assignment_advice(self.project, CONNECTOR)
        if status.error is None:
            what = f"{installed}, but version {status.version} still answers."
            raise BcdeskError("connector.not_serving", what, Remedy.WAIT_AND_TEST)
        if is_denied:
            what = f"{installed}, but this account may not use it yet.\n{status.error.what}\n{assignment_problem}"
            raise BcdeskError("connector.no_permission_set", what.strip(), sentences(advice, Remedy.TEST_CONNECTOR))
        raise BcdeskError(
            "connector.not_serving",
            f"{installed}, but its web service does not answer. {assignment_problem}".strip(),
            sentences(
                "On BC's page Web Services, see that the codeunit bcdesk Service is published as bcdesk.",
                advice,
                Remedy.TEST_CONNECTOR,
            ),
        )


def _installation_of(app: AlApp, deployed: DeploymentResult) -> Installation:
    if deployed.api is None:
        return Installation(app.name, "current", str(deployed.version))
    if deployed.earlier_version is None:
        return Installation(app.name, "installed", str(deployed.version), api=deployed.api.key)
    return Installation(app.name, "upgraded", str(deployed.version), str(deployed.earlier_version), deployed.api.key)
