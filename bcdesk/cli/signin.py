"""bcdesk signin and environments."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import json_option, print_json, print_table, project_option, sanitize, stopped_by_signals

if TYPE_CHECKING:
    from bcdesk.bc.auth.delegated import SignInPrompt


def _invite(invitation: "SignInPrompt") -> None:
    import webbrowser

    if invitation.code:
        click.echo(sanitize(f"On any device, open {invitation.url} and enter the code {invitation.code}"), err=True)
    else:
        click.echo(sanitize(f"Sign in with the browser on this machine:\n{invitation.url}"), err=True)
        webbrowser.open(invitation.url)


@click.command()
@click.option("--forget", is_flag=True, help="Remove the saved sign-in instead.")
@project_option
@json_option
def signin(forget: bool, folder: Path, as_json: bool) -> None:
    """Sign in as a person, with a code or the browser. Runs then renew that sign-in by themselves."""
    from bcdesk.model.control import RunControl
    from bcdesk.project import Project
    from bcdesk.setup.sign_in import sign_in, sign_out

    project, user = Project.open(folder), ""
    if forget:
        status = "removed" if sign_out(project) else "absent"
    else:
        with stopped_by_signals() as stop:
            status, user = "stored", sign_in(project, _invite, RunControl(stop=stop))
    if as_json:
        print_json({"user": user, "status": status})
    else:
        click.echo(sanitize(f"The sign-in{f' of {user}' * bool(user)} is {status}."))


@click.command()
@project_option
@json_option
def environments(folder: Path, as_json: bool) -> None:
    """List the tenant's environments, each with its url."""
    from bcdesk.diagnostics.catalog import list_environments
    from bcdesk.project import Project

    found = list_environments(Project.open(folder))
    if as_json:
        print_json({"environments": found})
    else:
        print_table(["Name", "Type", "Country", "Url"], ([e.name, e.type, e.country, e.url] for e in found))
