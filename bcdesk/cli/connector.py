"""bcdesk connector: install, save, export, build and test the AL apps."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bcdesk.cli.common import PATH, exit_with, json_option, open_project, project_options
from bcdesk.cli.output import echo, print_json, sanitize
from bcdesk.model.errors import Cancelled, ExitCode, InputError

if TYPE_CHECKING:
    from bcdesk.al_apps.contract.runner import CheckResult
    from bcdesk.al_apps.online.consent import ConsentQuestion

_CONSENT_FLAGS = {"terms": "--accept-terms", "production": "--production"}

_compiler_option = click.option(
    "--compiler", type=PATH, help="Microsoft's alc or al program, if it is not found by itself."
)
_dev_port_option = click.option(
    "--dev-port", type=click.IntRange(1, 65535), metavar="N", help="The port of BC's developer services."
)
_company_option = click.option("--company", metavar="NAME", help="The company to read, if not the project's first.")
_also_read_option = click.option(
    "--also-read",
    type=click.IntRange(1, 2**31 - 1),
    metavar="TABLE",
    multiple=True,
    help="With --read-only, one more table's number, such as one behind a FlowField. May be repeated.",
)
_drop_key_option = click.option(
    "--drop-version-key",
    "dropped_keys",
    type=int,
    metavar="TABLE",
    multiple=True,
    help="Take the version key away from the table with this number. May be repeated.",
)


def _version_keys_option(action: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--version-keys",
        metavar="[TABLE]",
        multiple=True,
        is_flag=False,
        flag_value="needed",
        help=f"{action} the app that gives a version key to every table of the project that needs one, or to this "
        'table: 17 or 17="G/L Entry". May be repeated. The keys that the app has already are kept.',
    )


@click.group()
def connector() -> None:
    """Install, save, export, build and test the apps that bcdesk has for Business Central."""


@connector.command("install")
@click.argument("path", metavar="[FILE|DIR]", type=PATH, required=False)
@click.option("--accept-terms", is_flag=True, help="Accept Microsoft's terms for an upload without being asked.")
@click.option("--production", is_flag=True, help="Change a production environment without being asked.")
@click.option("--service-tasks", is_flag=True, help="Install the app bcdesk service tasks instead of the connector.")
@click.option(
    "--writer", is_flag=True, help="Install instead the app bcdesk writer, which putdata and deletedata need."
)
@_version_keys_option("Install instead")
@_drop_key_option
@click.option("--read-only", is_flag=True, help="Install instead a permission set that reads the project's tables.")
@_also_read_option
@click.option("--assign-to", metavar="USER", default="", help="The user name in BC that gets the app's permission set.")
@click.option("--id-base", type=int, metavar="N", help="The first of the app's object ids, from 50000.")
@click.option("--build", "always_build", is_flag=True, help="Build the app even if this bcdesk has it compiled.")
@_compiler_option
@_dev_port_option
@click.option("--offline", is_flag=True, help="Build with the symbols that are already there.")
@click.option(
    "--wait",
    type=click.IntRange(0, 1440),
    default=30,
    show_default=True,
    metavar="MINUTES",
    help="How long to follow the deployment.",
)
@_company_option
@project_options
def install_command(
    path: Path | None,
    accept_terms: bool,
    production: bool,
    service_tasks: bool,
    writer: bool,
    version_keys: tuple[str, ...],
    dropped_keys: tuple[int, ...],
    read_only: bool,
    also_read: tuple[int, ...],
    assign_to: str,
    id_base: int | None,
    wait: int,
    company: str | None,
    folder: Path,
    as_json: bool,
    **build_options: Any,
) -> None:
    """Install or upgrade the connector in the project's Business Central, and test it.

    Online this uploads it and follows the deployment. On premises it writes the PowerShell to run.
    FILE or DIR is one of bcdesk's apps that you have built or exported yourself.
    """
    from bcdesk.al_apps.apps import CONNECTOR, READ_ONLY, SERVICE_TASKS, VERSION_KEYS, WRITER
    from bcdesk.al_apps.candidates import AppChoice
    from bcdesk.al_apps.contract.runner import summarize_checks
    from bcdesk.al_apps.install import InstallRequest, install
    from bcdesk.model.control import RunControl
    from bcdesk.model.events import Message

    flags = {
        SERVICE_TASKS: service_tasks,
        WRITER: writer,
        VERSION_KEYS: bool(version_keys or dropped_keys),
        READ_ONLY: read_only,
    }
    apps = [app for app, is_given in flags.items() if is_given]
    if len(apps) > 1 or (apps and path):
        raise click.UsageError(
            "Give only one of FILE or DIR, --service-tasks, --writer, --version-keys and --read-only."
        )
    if path and id_base is not None:
        raise click.UsageError("FILE or DIR is installed with the ids that it has, so --id-base does not go with it.")
    if also_read and not read_only:
        raise click.UsageError("--also-read needs --read-only.")
    app = apps[0] if apps else CONNECTOR
    choice = AppChoice(app, path, version_keys, dropped_keys, also_read, id_base, **build_options)
    accepted = {"terms": accept_terms, "production": production}
    print_progress = partial(echo, err=True)
    done = install(
        open_project(folder),
        InstallRequest(choice, company, assign_to, wait),
        lambda questions: _confirm([question for question in questions if not accepted[question.kind]]),
        print_progress,
        RunControl(lambda event: print_progress(event.text) if isinstance(event, Message) else None),
    )
    done.next_steps = list(map(str, done.next_steps))
    if as_json:
        print_json(done)
    else:
        for result in done.checks:
            _print_check(result)
        if done.checks:
            click.echo(summarize_checks(done.checks))
        echo(done.summary)
        for step in done.next_steps:
            echo(step)
    _exit_if_failed(done.checks)


def _has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _confirm(questions: Sequence["ConsentQuestion"]) -> None:
    from bcdesk.al_apps.online.consent import NOT_CONFIRMED

    if questions and not _has_terminal():
        asked = "".join(f"\n{question.title} {question.text}" for question in questions)
        flags = " ".join(_CONSENT_FLAGS[question.kind] for question in questions)
        raise InputError(
            NOT_CONFIRMED,
            f"There is no terminal to ask on, so nothing was changed.{asked}",
            f"To say yes, run again with {flags}.",
        )
    for question in questions:
        echo(question.text, err=True)
        if not click.confirm(sanitize(question.title), err=True):
            raise Cancelled


@connector.command("save")
@click.argument("directory", metavar="DIR", type=PATH)
@json_option
def save_command(directory: Path, as_json: bool) -> None:
    """Save the compiled app in DIR, or its source if this bcdesk has none, and say how to install it."""
    from bcdesk.al_apps.manual_install import manual_steps, save_app

    saved = save_app(directory)
    if as_json:
        print_json({"path": saved.path, "compiled": saved.compiled, "steps": manual_steps(saved)})
        return
    click.echo(f"Saved the {'compiled app' if saved.compiled else 'source'} as {saved.path}")
    for heading, text in manual_steps(saved).items():
        click.echo(f"\n{heading}\n{text}")
    click.echo("\nOnce it is installed, run `bcdesk connector test`.")


@connector.command("export")
@click.argument("directory", metavar="DIR", type=PATH)
@click.option("--service-tasks", is_flag=True, help="Write the app bcdesk service tasks instead of the connector.")
@click.option("--writer", is_flag=True, help="Write the app bcdesk writer instead of the connector.")
@click.option(
    "--id-base",
    type=int,
    metavar="N",
    help="The first of the app's object ids, from 50000. The service tasks take thirty, and the other apps ten.",
)
@_version_keys_option("Also write, to DIR-keys,")
@_drop_key_option
@click.option("--keys-id-base", type=int, metavar="N", help="The first of the second app's forty object ids.")
@click.option("--read-only", is_flag=True, help="Write instead a permission set that reads the project's tables.")
@_also_read_option
@click.option("--force", is_flag=True, help="Replace files that were edited.")
@project_options
def export_command(
    directory: Path,
    service_tasks: bool,
    writer: bool,
    id_base: int | None,
    version_keys: tuple[str, ...],
    dropped_keys: tuple[int, ...],
    keys_id_base: int | None,
    read_only: bool,
    also_read: tuple[int, ...],
    force: bool,
    folder: Path,
    as_json: bool,
) -> None:
    """Write the app's source as a project for Visual Studio Code."""
    from bcdesk.al_apps.apps import CONNECTOR, SERVICE_TASKS, WRITER
    from bcdesk.al_apps.export import export
    from bcdesk.al_apps.generated import read_table_names
    from bcdesk.al_apps.version_keys import choose_key_tables, keys_folder
    from bcdesk.model.control import RunControl
    from bcdesk.planning.version_keys import find_needed_keys

    with_keys = bool(version_keys or dropped_keys)
    if keys_id_base is not None and not with_keys:
        raise click.UsageError("--keys-id-base needs --version-keys.")
    if service_tasks + writer + with_keys + read_only > 1:
        raise click.UsageError("Give only one of --service-tasks, --writer, --version-keys and --read-only.")
    if also_read and not read_only:
        raise click.UsageError("--also-read needs --read-only.")
    if read_only:
        _export_read_only(directory, folder, also_read, id_base, force, as_json)
        return
    notes: list[str] = []
    app = SERVICE_TASKS if service_tasks else WRITER if writer else CONNECTOR
    if with_keys:
        tables, notes = choose_key_tables(
            keys_folder(directory),
            version_keys,
            dropped_keys,
            lambda: read_table_names(open_project(folder)),
            lambda: find_needed_keys(open_project(folder), RunControl()),
        )
        chosen = tables if tables or dropped_keys else None
        done = export(directory, id_base, force=force, version_keys=chosen, keys_id_base=keys_id_base)
    else:
        done = export(directory, id_base, app=app, force=force)
    if as_json:
        print_json(done)
        return
    name = app.name.removeprefix("bcdesk ")
    click.echo(f"{directory} holds the {name}, with the object ids {done.first_id} to {done.last_id}.")
    click.echo("Open it in Visual Studio Code, or compile it with `bcdesk connector build`.")
    if keys := done.version_keys:
        click.echo(f"{keys.directory} holds the version keys, with the object ids {keys.first_id} to {keys.last_id}.")
        click.echo("Compile it in the same way. Installing it locks its tables, so do that outside working hours.")
        for note in (*notes, *keys.notes):
            echo(note)
    elif with_keys:
        click.echo("No table of the project needs a version key, so no second app was written.")


def _export_read_only(
    directory: Path, folder: Path, also_read: Sequence[int], id_base: int | None, force: bool, as_json: bool
) -> None:
    from bcdesk.al_apps.generated import read_table_names
    from bcdesk.al_apps.read_only import plan_read_only

    project = open_project(folder)
    done, update = plan_read_only(directory, project, read_table_names(project), also_read, id_base, force)
    update.write()
    if as_json:
        print_json(done)
        return
    click.echo(
        f"{directory} holds the read-only set for {len(done.tables)} tables, with the object id {done.first_id}."
    )
    click.echo(f'Install it with `bcdesk connector install "{directory}"`.')
    for note in done.notes:
        echo(note)


@connector.command("build")
@click.argument("directory", metavar="[DIR]", type=PATH, required=False)
@_compiler_option
@_dev_port_option
@click.option("--offline", is_flag=True, help="Use the symbols that are already in DIR/.alpackages.")
@project_options
def build_command(
    directory: Path | None, compiler: Path | None, dev_port: int | None, offline: bool, folder: Path, as_json: bool
) -> None:
    """Fetch symbols and compile the app in DIR, by default the project's folder `connector`."""
    from bcdesk.al_apps.build import build

    symbols_from = None if offline else open_project(folder)
    done = build(directory or open_project(folder).path("connector"), symbols_from, compiler, dev_port)
    if as_json:
        print_json(done)
    else:
        for warning in done.warnings:
            echo(warning, err=True)
        click.echo(done.app)


@connector.command("test")
@_company_option
@click.option(
    "--report",
    type=PATH,
    metavar="FILE",
    help="Also time reading and counting, and write the results as JSON with no business data, to send to us.",
)
@project_options
def test_command(company: str | None, report: Path | None, folder: Path, as_json: bool) -> None:
    """Check the project's Business Central against the connector's protocol."""
    from bcdesk.al_apps.contract.report import TimedHttp, require_report_path, write_report
    from bcdesk.al_apps.contract.runner import run_checks, summarize_checks
    from bcdesk.bc.http import open_http
    from bcdesk.bc.source import BusinessCentral
    from bcdesk.planning.browsing import browsing_company

    project = open_project(folder)
    if report:
        require_report_path(report)
    results = []
    with open_http(TimedHttp, project) as http:
        source = BusinessCentral(http)
        company_to_read = browsing_company(project, source.companies(), company)
        for result in run_checks(lambda operation, request: source.call(operation, company_to_read.id, request)):
            results.append(result)
            if not as_json:
                _print_check(result)
        if report:
            write_report(report, project.settings.source, http, company_to_read, results)
    if as_json:
        print_json({"company": company_to_read.name, "checks": results})
    else:
        click.echo(summarize_checks(results))
        if report:
            click.echo(f"The report is in {report}")
    _exit_if_failed(results)


def _print_check(result: "CheckResult") -> None:
    from bcdesk.al_apps.contract.checks import CHECKS

    click.echo(f"{result.outcome}  {result.name:{max(map(len, CHECKS))}}  {sanitize(result.detail)}")


def _exit_if_failed(results: Sequence["CheckResult"]) -> None:
    from bcdesk.al_apps.contract.runner import CheckStatus

    if any(result.outcome is CheckStatus.FAIL for result in results):
        exit_with(ExitCode.FAILED)
