"""Installs one of bcdesk's apps in a project's Business Central, from its package to the contract checks."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from bcdesk.al_apps import on_premises
from bcdesk.al_apps.apps import CONNECTOR, ShippedApp
from bcdesk.al_apps.builder import Builder
from bcdesk.al_apps.candidates import Candidate, choose
from bcdesk.al_apps.connect import is_online, open_http
from bcdesk.al_apps.contract import run_checks
from bcdesk.al_apps.info import ask_connector
from bcdesk.al_apps.installation import Installation, InstallRequest, further_steps, how_to_assign
from bcdesk.al_apps.online.consent import Confirm
from bcdesk.al_apps.online.http import ManagementHttp
from bcdesk.al_apps.online.installer import OnlineInstaller
from bcdesk.bc.source import BusinessCentral
from bcdesk.model.control import RunControl
from bcdesk.model.errors import InputError
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.model.tables import Company
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.connect import open_source
from bcdesk.project import Project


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
    script = on_premises.write_script(project.path(on_premises.FOLDER), package, project.settings.source.address)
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
