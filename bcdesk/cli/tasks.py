"""bcdesk tasks: Task Scheduler on this machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from bcdesk.cli.common import exit_with, open_project, project_options, read_secret
from bcdesk.cli.output import echo, print_check, print_json, print_table, print_warnings
from bcdesk.model.errors import ExitCode, InputError

if TYPE_CHECKING:
    from bcdesk.bundle.scheduler import ScheduledTask, Scheduler
    from bcdesk.project import Project


@click.group()
def tasks() -> None:
    """Install, test and run the project's scheduled tasks, on Windows."""


def _prepare(folder: Path) -> tuple["Project", "Scheduler", str]:
    """Brings the bundle up to date, and asks for the password of the tasks' account if that has one."""
    from bcdesk.bundle.scheduler import Scheduler
    from bcdesk.bundle.server import TaskAccount
    from bcdesk.bundle.updating import update_bundle

    project = open_project(folder)
    scheduler, account = Scheduler(project), TaskAccount(project.settings.bundle.account)
    update = update_bundle(project)
    print_warnings(update.warnings)
    password = read_secret(f"Windows password of {account.local_name}") if account.has_password else ""
    if account.has_password and not password:
        raise InputError("task.password", f"The password of {account.local_name} is empty.", "Type it, or pipe it in.")
    return update.project, scheduler, password


def _report(project: "Project", listed: Sequence["ScheduledTask"], as_json: bool, password: str | None = None) -> bool:
    """Prints the tasks, and returns whether their account is ready. With a `password`, it tests the account first."""
    from bcdesk.bundle import account

    test = account.last_account_test(project) if password is None else account.run_account_test(project, password)
    problem = account.readiness_problem(project, test)
    if as_json:
        rows = [vars(task) | {"outcome": task.outcome} for task in listed]
        print_json({"tasks": rows, "ready": not problem, "checks": test.checks if test else []})
        return not problem
    checks = test.checks if test and password is not None else []
    for position, line in enumerate(checks):
        print_check(line, checks[:position])
    if listed:
        cells = ([t.id, t.state, t.account, t.last_run, t.outcome, t.next_run] for t in listed)
        print_table(["Task", "State", "Account", "Last run", "Result", "Next run"], cells)
    else:
        click.echo("No task of this project is installed, as far as this account can see.")
    echo(f"Not ready. {problem}" if problem or not test else f"{test.account} passed its test at {test.at}.")
    return not problem


@tasks.command()
@project_options
def install(folder: Path, as_json: bool) -> None:
    """On Windows, write the scripts, register their tasks, and test the tasks' account.

    The account's password is asked for, or read from standard input.
    """
    project, scheduler, password = _prepare(folder)
    exit_with(0 if _report(project, scheduler.register(password), as_json, password) else ExitCode.FAILED)


@tasks.command()
@project_options
def test(folder: Path, as_json: bool) -> None:
    """Run `bcdesk check` as the tasks' account, through a one-off task."""
    project, scheduler, password = _prepare(folder)
    exit_with(0 if _report(project, scheduler.status(), as_json, password) else ExitCode.FAILED)


@tasks.command()
@click.option(
    "--store",
    type=click.Choice(["machine", "account"], case_sensitive=False),
    default="machine",
    show_default=True,
    help="A protected file on this machine, or the account's own Credential Manager.",
)
@project_options
def secrets(store: str, folder: Path, as_json: bool) -> None:
    """Give the tasks' account the secrets that you have stored, and test it."""
    from bcdesk.bundle import account
    from bcdesk.bundle.server import TaskAccount

    project, scheduler, password = _prepare(folder)
    if store == "machine":
        account.copy_secrets_to_machine_store(project)
    else:
        account.copy_secrets_to_keyring(project, password)
    is_ready = _report(project, scheduler.status(), as_json, password)
    exit_with(0 if is_ready or TaskAccount(project.settings.bundle.account).is_service else ExitCode.FAILED)


@tasks.command()
@project_options
def status(folder: Path, as_json: bool) -> None:
    """Show each task's last result and next run. Exits with 3 unless all is installed, tested and well."""
    from bcdesk.bundle.scheduler import Scheduler, all_tasks_are_healthy

    project = open_project(folder)
    listed = Scheduler(project).status()
    is_ready = _report(project, listed, as_json)
    exit_with(0 if is_ready and all_tasks_are_healthy(project, listed) else ExitCode.DIFFERENT)


@tasks.command()
@project_options
def remove(folder: Path, as_json: bool) -> None:
    """Remove the project's tasks. Its files and secrets stay."""
    from bcdesk.bundle.scheduler import Scheduler

    project = open_project(folder)
    _report(project, Scheduler(project).remove(), as_json)


def _add_control_command(action: Literal["run", "enable", "disable"], description: str) -> None:
    @tasks.command(action, help=description)
    @click.argument("names", metavar="NAME..." if action == "run" else "[NAME]...", nargs=-1, required=action == "run")
    @project_options
    def control(names: tuple[str, ...], folder: Path, as_json: bool) -> None:
        from bcdesk.bundle.scheduler import Scheduler

        project = open_project(folder)
        _report(project, Scheduler(project).control(action, names), as_json)


_add_control_command("run", "Start a schedule's task, or first-load, now. It goes on after you log off.")
_add_control_command("enable", "Let those tasks, or all, start again.")
_add_control_command("disable", "Keep those tasks, or all, from starting. A run that is going on finishes.")
