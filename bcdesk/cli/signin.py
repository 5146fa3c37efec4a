"""bcdesk signin and environments."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import open_project, project_options, stopped_by_signals
from bcdesk.cli.output import echo, print_json, print_result, print_table

if TYPE_CHECKING:
    from bcdesk.bc.auth.delegated import SignInPrompt


def _print_prompt(prompt: "SignInPrompt") -> None:
    import webbrowser

    if prompt.code:
        echo(f"On any device, open {prompt.url} and enter the code {prompt.code}", err=True)
    else:
        echo(f"Sign in with the browser on this machine:\n{prompt.url}", err=True)
        webbrowser.open(prompt.url)


@click.command()
@click.option("--forget", is_flag=True, help="Remove the saved sign-in instead.")
@project_options
def signin(forget: bool, folder: Path, as_json: bool) -> None:
    """Sign in as a person, with a code or the browser. Runs then renew that sign-in by themselves."""
    from bcdesk.model.control import RunControl
    from bcdesk.setup.sign_in import sign_in, sign_out

    project, user = open_project(folder), ""
    if forget:
        status = "removed" if sign_out(project) else "absent"
    else:
        with stopped_by_signals() as stop:
            status, user = "stored", sign_in(project, _print_prompt, RunControl(stop=stop))
    of_user = f" of {user}" if user else ""
    print_result(as_json, {"user": user, "status": status}, f"The sign-in{of_user} is {status}.")


@click.command()
@project_options
def environments(folder: Path, as_json: bool) -> None:
    """List the tenant's environments, each with its url."""
    from bcdesk.diagnostics.catalog import list_environments

    found = list_environments(open_project(folder))
    if as_json:
        print_json({"environments": found})
    else:
        print_table(["Name", "Type", "Country", "Url"], ([e.name, e.type, e.country, e.url] for e in found))
