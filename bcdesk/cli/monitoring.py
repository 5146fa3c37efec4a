"""bcdesk status, logcheck, alerts, push and fleet."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import PATH, exit_with, hidden_schedule_option, open_project, project_options
from bcdesk.cli.output import echo, print_json, print_result, print_table, print_warnings
from bcdesk.model.errors import ExitCode

if TYPE_CHECKING:
    from bcdesk.health.concerns import Concern, ExportHealth, TableHealth
    from bcdesk.health.fleet import Customer

_SORTS = ("state", "customer", "heard", "data", "profile", "bcdesk", "connector", "bc", "server", "concerns")
_notify_option = click.option("--notify", is_flag=True, help="Also send alerts, as a schedule does.")


@click.command()
@click.option("--offline", is_flag=True, help="Do not ask Business Central how many changes are waiting.")
@_notify_option
@hidden_schedule_option
@project_options
def status(offline: bool, notify: bool, schedule: str, folder: Path, as_json: bool) -> None:
    """Show how fresh each table is, and whatever needs attention. Exits with 3 if anything does."""
    from bcdesk.health import notifications
    from bcdesk.health.status import check_status

    if notify or schedule:
        health = notifications.check_and_notify(notifications.open_monitored_project(folder), ask_bc=not offline)
    else:
        health = check_status(open_project(folder), ask_bc=not offline)
    if as_json:
        summary = {"healthy": health.is_healthy, "at": health.at, "tables": health.tables, "exports": health.exports}
        findings = {"concerns": _concerns_as_json(health.concerns), "notices": _concerns_as_json(health.notices)}
        print_json(summary | findings)
    else:
        headings = ["Table", "Company", "State", "Current as of", "Values verified", "Rows", "Waiting"]
        if health.tables or not health.exports:
            print_table(headings, (_table_cells(table, health.at) for table in health.tables))
        if health.tables and health.exports:
            echo("")
        if health.exports:
            cells = (_export_cells(export, health.at) for export in health.exports)
            print_table(["Export", "State", "Last written", "Rows", "To"], cells)
        for heading, concerns in (("Repaired:", health.notices), ("Needs attention:", health.concerns)):
            if concerns:
                lines = (f"- {concern.what} {concern.next_step}".strip() for concern in concerns)
                echo("\n".join([f"\n{heading}", *lines]))
        if health.is_healthy:
            click.echo("\nHealthy.")
    exit_with(ExitCode.DONE if health.is_healthy else ExitCode.DIFFERENT)


def _concerns_as_json(concerns: "list[Concern]") -> list[dict[str, str]]:
    return [{"code": concern.code, "what": concern.what, "next_step": concern.next_step} for concern in concerns]


def _table_cells(table: "TableHealth", now: datetime) -> list[str]:
    from bcdesk.journal.wording import age

    ages = (age((now - moment).total_seconds()) if moment else "" for moment in (table.as_of, table.values_verified))
    return [table.output, table.company, table.state, *ages, _number(table.rows), _number(table.waiting)]


def _export_cells(export: "ExportHealth", now: datetime) -> list[str]:
    from bcdesk.journal.wording import age

    written = age((now - export.written).total_seconds()) if export.written else ""
    return [export.name, export.state, written, _number(export.rows), export.to]


def _number(number: int | None) -> str:
    return "" if number is None else f"{number:,}"


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also list what earlier checks have shown.")
@_notify_option
@hidden_schedule_option
@project_options
def logcheck(everything: bool, notify: bool, schedule: str, folder: Path, as_json: bool) -> None:
    """List the errors that the logs have gained since the last look. Exits with 3 if there are any."""
    from bcdesk.health import notifications
    from bcdesk.health.log_check import check_logs

    notify = notify or bool(schedule)
    project = notifications.open_monitored_project(folder) if notify else open_project(folder)
    if notify:
        notifications.send_recovery_alerts(project)
    found = check_logs(project, notify=notify, everything=everything)
    text = "\n".join(f"{line.times:,}x {line.text} ({line.file})" for line in found) or "Nothing new."
    print_result(as_json, {"lines": found}, text)
    exit_with(ExitCode.DIFFERENT if found else ExitCode.DONE)


@click.group()
def alerts() -> None:
    """Work with the project's alerts."""


@alerts.command()
@project_options
def test(folder: Path, as_json: bool) -> None:
    """Send a test message through each of the project's alert channels."""
    from bcdesk.health.alerts.sending import send_test

    results = send_test(open_project(folder))
    channels = [{"channel": channel, "problem": problem} for channel, problem in results.items()]
    text = "\n".join(f"{channel}: {problem or 'sent.'}" for channel, problem in results.items())
    print_result(as_json, {"channels": channels}, text)
    exit_with(ExitCode.FAILED if any(results.values()) else ExitCode.DONE)


@click.command()
@hidden_schedule_option
@project_options
def push(schedule: str, folder: Path, as_json: bool) -> None:
    """Send the project's health to the folder or database that `bcdesk fleet` reads."""
    from bcdesk.health.notifications import push_now

    report = push_now(open_project(folder))
    print_result(as_json, report, f"Pushed: {', '.join(report.concerns) or 'healthy'}.")


@click.command()
@click.argument("place", required=False)
@click.option("--search", default="", metavar="WORDS", help='Only the customers with all these words, such as "bc 25".')
@click.option("--sort", type=click.Choice(_SORTS, case_sensitive=False), default="state", help="The column to sort by.")
@click.option(
    "--profile", "profiles", type=PATH, multiple=True, metavar="DIR", help="A profile to judge by. Repeatable."
)
@project_options
def fleet(place: str | None, search: str, sort: str, profiles: tuple[Path, ...], folder: Path, as_json: bool) -> None:
    """Show the health of all your customers' projects, worst first, with their profiles and versions.

    PLACE is the folder or database to which they report. By default it is this project's `fleet` setting.
    """
    from bcdesk.health.customer_columns import search_customers, sort_customers
    from bcdesk.health.fleet import fleet_location, list_customers
    from bcdesk.health.fleet_profiles import profiles_of
    from bcdesk.profiles.profile import Profile
    from bcdesk.project import Project

    now = datetime.now(UTC)
    location = (place, Path.cwd()) if place else fleet_location(open_project(folder))
    everyone = list_customers(*location, now, [*map(Profile.read, profiles), *profiles_of([Project.folder_of(folder)])])
    found = sort_customers(search_customers(everyone, search), sort)
    if as_json:
        print_json({"customers": found})
    elif not found:
        print_warnings(["No customer has those words." if everyone else "No project has pushed there yet."])
    else:
        headings = ["Customer", "State", "Last heard", "Profile", "bcdesk", "Connector", "BC", "Server", "Concerns"]
        print_table(headings, (_customer_cells(customer, now) for customer in found))
    exit_with(ExitCode.DONE if all(customer.state == "healthy" for customer in found) else ExitCode.DIFFERENT)


def _customer_cells(customer: "Customer", now: datetime) -> list[str]:
    from bcdesk.health.customer_columns import profile_text, version_text
    from bcdesk.journal.wording import age

    if not (report := customer.report):
        return [customer.name, customer.state, *[""] * 7]
    last_heard = age((now - report.at).total_seconds())
    versions = [profile_text(customer), *(version_text(customer, name) for name in ("bcdesk", "connector", "bc"))]
    return [customer.name, customer.state, last_heard, *versions, report.host, ", ".join(report.concerns)]
