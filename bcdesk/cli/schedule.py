"""bcdesk schedule."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bcdesk.cli.common import (
    company_option,
    json_option,
    print_json,
    print_warnings,
    project_option,
    sanitize,
    table_option,
)
from bcdesk.model.errors import InputError

if TYPE_CHECKING:
    from bcdesk.project import Project

_COMMANDS = ["sync", "verify", "load", "status", "logcheck", "purge", "push", "support"]
_NEXT = "Run `bcdesk tasks install`, or `bcdesk bundle`, for this to take effect. An agent picks it up by itself."


@click.group()
def schedule() -> None:
    """List and change the project's schedules."""


@schedule.command("list")
@project_option
@json_option
def list_schedules(folder: Path, as_json: bool) -> None:
    """Show each schedule with its next five runs."""
    from bcdesk.project import Project

    _show(Project.open(folder), as_json)


@schedule.command("set")
@click.argument("name")
@click.option("--command", type=click.Choice(_COMMANDS, case_sensitive=False), help="What it runs.")
@click.option("--every", metavar="TIME", help="Such as 15m or 2h, or 10s for an agent. Empty for once a day.")
@click.option("--at", metavar="HH:MM", help="The first run of the day.")
@click.option("--until", metavar="HH:MM", help="No run starts later.")
@click.option("--days", metavar="DAYS", help="Such as mon-fri or sat,sun. Empty for every day.")
@table_option
@company_option
@click.option("--quick/--thorough", default=None, help="For verify: only ids and versions, or every value.")
@click.option("--repair/--no-repair", default=None, help="For verify: put differences right.")
@click.option("--time-limit", metavar="TIME", help="When a run is stopped: such as 2h, or none.")
@click.option("--look-back", metavar="TIME", help="For the classic style: how far back to read changes.")
@click.option("--enabled/--disabled", default=None, help="Switch it on or off.")
@project_option
@json_option
def set_schedule(name: str, folder: Path, as_json: bool, **options: Any) -> None:
    """Add a schedule, or change the options that are given. An empty value resets an option to its default."""
    from bcdesk.planning.recorded_companies import with_listed_spellings
    from bcdesk.project import Project, timetable

    project = Project.open(folder)
    changes = {key: value for key, value in options.items() if value not in (None, ())}
    changes |= {key: tuple(filter(None, value)) for key, value in changes.items() if isinstance(value, tuple)}
    settings = timetable.with_schedule(project.settings, name, changes)
    known = {each.what for each in timetable.mistakes(with_listed_spellings(project))}
    for mistake in timetable.mistakes(with_listed_spellings(replace(project, settings=settings))):
        if mistake.what not in known:
            raise InputError(mistake.code, mistake.what, mistake.next_step)
    _show(project.save(settings), as_json, _NEXT)


@schedule.command("remove")
@click.argument("name")
@project_option
@json_option
def remove_schedule(name: str, folder: Path, as_json: bool) -> None:
    """Take a schedule out of the project."""
    from bcdesk.project import Project, timetable

    project = Project.open(folder)
    _show(project.save(timetable.without_schedule(project.settings, name)), as_json, _NEXT)


def _show(project: "Project", as_json: bool, *more: str) -> None:
    from bcdesk.model.clock import local_now
    from bcdesk.planning.recorded_companies import with_listed_spellings
    from bcdesk.project import timetable

    now, settings, spelled = local_now(), project.settings, with_listed_spellings(project)
    warnings = [str(each) for each in (*timetable.mistakes(spelled), *timetable.gaps(spelled))]
    if as_json:
        listed = [each.model_dump() | {"id": each.id, "next_runs": each.next_runs(now)} for each in settings.timetable]
        print_json({"schedules": listed, "warnings": warnings})
        return
    print_warnings(warnings)
    for each in settings.timetable:
        runs = ", ".join(f"{run:%a %Y-%m-%d {each.clock_format}}" for run in each.next_runs(now))
        click.echo(
            sanitize(f"{each.name}: {each.what}. {each.when}.\n  " + (f"Next: {runs}" if runs else "Switched off"))
        )
    for line in more:
        click.echo(line)
