"""bcdesk schedule."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bcdesk.cli.common import company_option, open_project, project_options, table_option
from bcdesk.cli.output import echo, print_json, print_warnings
from bcdesk.model.errors import InputError

if TYPE_CHECKING:
    from bcdesk.project import Project

# This repeats `ScheduledCommand`, whose module would be slow to import for --help.
_COMMANDS = ["sync", "verify", "load", "export", "reconcile", "status", "logcheck", "purge", "push", "support"]
_NEXT_STEP = "Run `bcdesk tasks install`, or `bcdesk bundle`, for this to take effect. An agent picks it up by itself."


@click.group()
def schedule() -> None:
    """List and change the project's schedules."""


@schedule.command("list")
@project_options
def list_schedules(folder: Path, as_json: bool) -> None:
    """Show each schedule with its next five runs."""
    _print_schedules(open_project(folder), as_json)


@schedule.command("set")
@click.argument("name")
@click.option("--command", type=click.Choice(_COMMANDS, case_sensitive=False), help="What it runs.")
@click.option("--every", metavar="TIME", help="Such as 15m or 2h, or 10s for an agent. Empty for once a day.")
@click.option("--at", metavar="HH:MM", help="The first run of the day.")
@click.option("--until", metavar="HH:MM", help="No run starts later.")
@click.option("--days", metavar="DAYS", help="Such as mon-fri or sat,sun. Empty for every day.")
@table_option
@company_option
@click.option("--export", "exports", multiple=True, metavar="NAME", help="For export: only this one. Repeatable.")
@click.option("--quick/--thorough", default=None, help="For verify: only ids and versions, or every value.")
@click.option("--repair/--no-repair", default=None, help="For verify: put differences right.")
@click.option("--time-limit", metavar="TIME", help="When a run is stopped: such as 2h, or none.")
@click.option("--look-back", metavar="TIME", help="For the classic style: how far back to read changes.")
@click.option("--enabled/--disabled", default=None, help="Switch it on or off.")
@project_options
def set_schedule(name: str, folder: Path, as_json: bool, **options: Any) -> None:
    """Add a schedule, or change the options that are given. An empty value resets an option to its default."""
    from bcdesk.planning.recorded_companies import with_listed_spellings
    from bcdesk.project import timetable

    project = open_project(folder)
    changes = {key: value for key, value in options.items() if value not in (None, ())}
    changes |= {key: tuple(filter(None, value)) for key, value in changes.items() if isinstance(value, tuple)}
    settings = timetable.with_schedule(project.settings, name, changes)
    # Only a mistake that this change brings in is refused, so that others can be corrected one at a time.
    earlier = {mistake.what for mistake in timetable.mistakes(with_listed_spellings(project))}
    for mistake in timetable.mistakes(with_listed_spellings(replace(project, settings=settings))):
        if mistake.what not in earlier:
            raise InputError(mistake.code, mistake.what, mistake.next_step)
    _print_schedules(project.save(settings), as_json, _NEXT_STEP)


@schedule.command("remove")
@click.argument("name")
@project_options
def remove_schedule(name: str, folder: Path, as_json: bool) -> None:
    """Take a schedule out of the project."""
    from bcdesk.project import timetable

    project = open_project(folder)
    _print_schedules(project.save(timetable.without_schedule(project.settings, name)), as_json, _NEXT_STEP)


def _print_schedules(project: "Project", as_json: bool, next_step: str = "") -> None:
    from bcdesk.model.clock import local_now
    from bcdesk.planning.recorded_companies import with_listed_spellings
    from bcdesk.project import timetable

    now, settings, resolved = local_now(), project.settings, with_listed_spellings(project)
    warnings = [str(problem) for problem in (*timetable.mistakes(resolved), *timetable.gaps(resolved))]
    if as_json:
        listed = [
            entry.model_dump() | {"id": entry.id, "next_runs": entry.next_runs(now)} for entry in settings.timetable
        ]
        print_json({"schedules": listed, "warnings": warnings})
        return
    print_warnings(warnings)
    for entry in settings.timetable:
        runs = ", ".join(f"{run:%a %Y-%m-%d {entry.clock_format}}" for run in entry.next_runs(now))
        echo(f"{entry.name}: {entry.what}. {entry.when}.\n  " + (f"Next: {runs}" if runs else "Switched off"))
    if next_step:
        click.echo(next_step)
