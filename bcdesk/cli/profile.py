"""bcdesk profile: settings that many projects share."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import PATH, json_option, open_project, project_options
from bcdesk.cli.output import echo, print_json, print_table, print_warnings

if TYPE_CHECKING:
    from bcdesk.profiles.wording import Change


@click.group()
def profile() -> None:
    """Share tables, mappings, schedules and other settings between projects."""


@profile.command()
@click.argument("directory", metavar="DIR", type=PATH)
@click.option("--name", default="", help="The profile's name, if not the folder's.")
@click.option("--force", is_flag=True, help="Replace a profile whose latest changes the project has not taken.")
@project_options
def save(directory: Path, name: str, force: bool, folder: Path, as_json: bool) -> None:
    """Make a profile of the project, or a new revision of one, and link the project to it.

    It leaves out all that belongs to this customer, and lists that.
    """
    from bcdesk.profiles.saving import save_profile

    saved = save_profile(open_project(folder), directory, name, force)
    made = saved.profile
    if as_json:
        about = {"name": made.name, "revision": made.revision, "place": made.place}
        print_json(about | {"changed": saved.is_changed, "left_out": saved.left_out, "warnings": saved.warnings})
        return
    outcome = "is saved in" if saved.is_changed else "was already in"
    echo(f"{made.name}, revision {made.revision}, {outcome} {made.place}. This project is linked to it.")
    _print_list("Left out", [each.text for each in saved.left_out])
    print_warnings(saved.warnings)


@profile.command()
@click.argument("directory", metavar="[DIR]", type=PATH, required=False)
@click.option("--dry-run", is_flag=True, help="Only show what would change, and what that costs.")
@click.option("--confirm", is_flag=True, help="Do not ask first. Without a terminal, it never asks.")
@project_options
def update(directory: Path | None, dry_run: bool, confirm: bool, folder: Path, as_json: bool) -> None:
    """Take the profile's changes, and keep the project's overrides.

    DIR links the project to that profile, and may be the name of one that ships with bcdesk. Only the project's files
    change. The next sync changes the database.
    """
    from bcdesk.setup.profiles import plan_update

    plan = plan_update(open_project(folder), directory)
    if not as_json:
        echo(f"{plan.name}, revision {plan.revision}, from {plan.place}")
        _print_changes("Changes", plan.changes)
        _print_changes("Changed in both, where the project's setting stays", plan.kept)
        _print_list("Not in this Business Central", plan.lacking)
        print_warnings(plan.warnings)
    if not dry_run:
        if plan.changes and not (confirm or as_json) and sys.stdin.isatty():
            click.confirm("Update the project?", abort=True, err=True)
        plan.apply()
    if as_json:
        keys = ("name", "place", "from_revision", "revision", "changes", "kept", "lacking", "warnings")
        print_json({key: getattr(plan, key) for key in keys} | {"applied": plan.is_needed and not dry_run})
    elif not plan.changes:
        echo("No setting of the project needs to change.")
    else:
        echo("Nothing was changed." if dry_run else "The project is updated. The next sync changes the database.")


@profile.command()
@project_options
def show(folder: Path, as_json: bool) -> None:
    """Show the project's profile, whether the project is behind it, and its overrides."""
    from bcdesk.profiles.link import profile_status
    from bcdesk.profiles.merging import overrides

    project = open_project(folder)
    own, status = overrides(project), profile_status(project.folder)
    if as_json:
        print_json({"profile": status, "overrides": own})
    elif not status:
        echo("The project has no profile. Make one with `bcdesk profile save`, or link one with `profile update`.")
    else:
        states = {
            "current": "The project has its latest changes.",
            "behind": "The profile has changed since. See how with `bcdesk profile update --dry-run`.",
            "unknown": f"Whether it has changed since is not known. {status.problem}",
        }
        echo(f"{status.name}, revision {status.revision}, from {status.place}\n{states[status.state]}")
        _print_changes("Overrides, from the profile's setting to the project's", own)
        _print_list("Not in this Business Central", status.lacking)


@profile.command("list")
@json_option
def list_shipped(as_json: bool) -> None:
    """List the profiles that ship with bcdesk."""
    from bcdesk.profiles.profile import shipped_profiles

    profiles = shipped_profiles()
    if as_json:
        print_json({"profiles": [{"name": each.name, "description": each.description} for each in profiles]})
    else:
        print_table(["Profile", "For"], [(each.name, each.description) for each in profiles])


def _print_changes(heading: str, changes: Sequence["Change"]) -> None:
    _print_list(heading, ["\n".join((change.text, *change.costs)) for change in changes])


def _print_list(heading: str, items: Sequence[str]) -> None:
    if items:
        echo(f"{heading}:")
    for item in items:
        echo("  " + item.replace("\n", "\n      "))
