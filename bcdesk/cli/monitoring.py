"""bcdesk status, logcheck, alerts, push and fleet."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import (
    hidden_schedule_option,
    json_option,
    print_json,
    print_table,
    print_warnings,
    project_option,
    sanitize,
)
from bcdesk.model.errors import ExitCode

if TYPE_CHECKING:
    from bcdesk.health.concerns import Concern, TableHealth

_notify_option = click.option("--notify", is_flag=True, help="Also send alerts, as a schedule does.")


@click.command()
@click.option("--offline", is_flag=True, help="Do not ask Business Central how many changes are waiting.")
@_notify_option
@hidden_schedule_option
@project_option
@json_option
@click.pass_context
def status(context: click.Context, offline: bool, notify: bool, schedule: str, folder: Path, as_json: bool) -> None:
    """Show how fresh each table is, and whatever needs attention. Exits with 3 if anything does."""
    from bcdesk.health import notifications
    from bcdesk.health.status import check_status
    from bcdesk.project import Project

    if notify or schedule:
        health = notifications.check_and_notify(notifications.open_monitored_project(folder), ask_bc=not offline)
    else:
        health = check_status(Project.open(folder), ask_bc=not offline)
    if as_json:
        found = {"healthy": health.is_healthy, "at": health.at, "tables": health.tables}
        print_json(found | {"concerns": _as_json(health.concerns), "notices": _as_json(health.notices)})
    else:
        headings = ["Table", "Company", "State", "Current as of", "Values verified", "Rows", "Waiting"]
        print_table(headings, (_cells(each, health.at) for each in health.tables))
        for heading, concerns in (("Repaired:", health.notices), ("Needs attention:", health.concerns)):
            if concerns:
                lines = (f"- {each.what} {each.next_step}".strip() for each in concerns)
                click.echo(sanitize("\n".join([f"\n{heading}", *lines])))
        if health.is_healthy:
            click.echo("\nHealthy.")
    context.exit(ExitCode.DONE if health.is_healthy else ExitCode.DIFFERENT)


def _as_json(concerns: "list[Concern]") -> list[dict[str, str]]:
    return [{"code": each.code, "what": each.what, "next_step": each.next_step} for each in concerns]


def _cells(table: "TableHealth", now: datetime) -> list[str]:
    from bcdesk.journal.wording import age

    ages = (age((now - then).total_seconds()) if then else "" for then in (table.as_of, table.values_verified))
    return [table.output, table.company, table.state, *ages, _number(table.rows), _number(table.waiting)]


def _number(number: int | None) -> str:
    return "" if number is None else f"{number:,}"


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also list what earlier checks have shown.")
@_notify_option
@hidden_schedule_option
@project_option
@json_option
@click.pass_context
def logcheck(
    context: click.Context, everything: bool, notify: bool, schedule: str, folder: Path, as_json: bool
) -> None:
    """List the errors that the logs have gained since the last look. Exits with 3 if there are any."""
    from bcdesk.health import notifications
    from bcdesk.health.log_check import check_logs
    from bcdesk.project import Project

    notify = notify or bool(schedule)
    project = notifications.open_monitored_project(folder) if notify else Project.open(folder)
    if notify:
        notifications.send_recovery_alerts(project)
    found = check_logs(project, notify=notify, everything=everything)
    if as_json:
        print_json({"lines": found})
    else:
        click.echo(
            sanitize("\n".join(f"{each.times:,}x {each.text} ({each.file})" for each in found) or "Nothing new.")
        )
    context.exit(ExitCode.DIFFERENT if found else ExitCode.DONE)


@click.group()
def alerts() -> None:
    """Work with the project's alerts."""


@alerts.command()
@project_option
@json_option
@click.pass_context
def test(context: click.Context, folder: Path, as_json: bool) -> None:
    """Send a test message through each of the project's alert channels."""
    from bcdesk.health.alerts.sending import send_test
    from bcdesk.project import Project

    results = send_test(Project.open(folder))
    if as_json:
        print_json({"channels": [{"channel": channel, "problem": problem} for channel, problem in results.items()]})
    else:
        click.echo(sanitize("\n".join(f"{channel}: {problem or 'sent.'}" for channel, problem in results.items())))
    context.exit(ExitCode.FAILED if any(results.values()) else ExitCode.DONE)


@click.command()
@hidden_schedule_option
@project_option
@json_option
def push(schedule: str, folder: Path, as_json: bool) -> None:
    """Send the project's health to the folder or database that `bcdesk fleet` reads."""
    from bcdesk.health.notifications import push_now
    from bcdesk.project import Project

    report = push_now(Project.open(folder))
    if as_json:
        print_json(report)
    else:
        click.echo(f"Pushed: {', '.join(report.concerns) or 'healthy'}.")


@click.command()
@click.argument("place", required=False)
@project_option
@json_option
@click.pass_context
def fleet(context: click.Context, place: str | None, folder: Path, as_json: bool) -> None:
    """Show the health of all your customers' projects, worst first.

    PLACE is the folder or database to which they report. By default it is this project's `fleet` setting.
    """
    from bcdesk.health.fleet import fleet_location, list_customers
    from bcdesk.journal.wording import age
    from bcdesk.project import Project

    now = datetime.now(UTC)
    found = list_customers(*((place, Path.cwd()) if place else fleet_location(Project.open(folder))), now)
    if as_json:
        print_json({"customers": found})
    elif not found:
        print_warnings(["No project has pushed there yet."])
    else:
        cells = (
            [
                c.name,
                c.state,
                *([age((now - r.at).total_seconds()), r.host, ", ".join(r.concerns)] if (r := c.report) else [""] * 3),
            ]
            for c in found
        )
        print_table(["Customer", "State", "Last heard", "Server", "Concerns"], cells)
    context.exit(ExitCode.DONE if all(each.state == "healthy" for each in found) else ExitCode.DIFFERENT)
