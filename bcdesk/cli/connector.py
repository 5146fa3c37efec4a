"""bcdesk connector: save, export, build and test the AL app."""

from collections import Counter
from pathlib import Path

import click

from bcdesk.cli.common import json_option, plain, print_json, project_option
from bcdesk.model.errors import ExitCode

_PATH = click.Path(path_type=Path)


@click.group()
def connector() -> None:
    """Save, export, build and test the app that bcdesk needs in Business Central."""


@connector.command("save")
@click.argument("directory", metavar="DIR", type=_PATH)
@json_option
def save_command(directory: Path, as_json: bool) -> None:
    """Save the compiled app in DIR, or its source if this bcdesk has none, and say how to install it."""
    from bcdesk.connector.installing import save, steps

    saved = save(directory)
    if as_json:
        print_json({"path": str(saved.path), "compiled": saved.compiled, "steps": steps(saved)})
        return
    click.echo(f"Saved the {'compiled app' if saved.compiled else 'source'} as {saved.path}")
    for heading, text in steps(saved).items():
        click.echo(f"\n{heading}\n{text}")
    click.echo("\nOnce it is installed, run `bcdesk connector test`.")


@connector.command("export")
@click.argument("directory", metavar="DIR", type=_PATH)
@click.option("--service-tasks", is_flag=True, help="Write the app bcdesk service tasks instead of the connector.")
@click.option(
    "--id-base",
    type=int,
    metavar="N",
    help="The first of the app's object ids, from 50000. The connector takes ten, and the service tasks thirty.",
)
@click.option(
    "--version-keys",
    metavar="TABLE",
    multiple=True,
    help='Also write a second app, to DIR-keys, that gives this table a key on the row version: 17 or 17="G/L Entry". '
    "May be repeated.",
)
@click.option("--keys-id-base", type=int, metavar="N", help="The first of the second app's forty object ids.")
@click.option("--force", is_flag=True, help="Replace files that were edited.")
@project_option
@json_option
def export_command(
    directory: Path,
    service_tasks: bool,
    id_base: int | None,
    version_keys: tuple[str, ...],
    keys_id_base: int | None,
    force: bool,
    folder: Path,
    as_json: bool,
) -> None:
    """Write the app's source as a project for Visual Studio Code."""
    from bcdesk.connector.export import export
    from bcdesk.connector.key_tables import name_tables, names_in
    from bcdesk.connector.tasks_app import export_tasks_app
    from bcdesk.project import Project

    if keys_id_base is not None and not version_keys:
        raise click.UsageError("--keys-id-base needs --version-keys.")
    if service_tasks and version_keys:
        raise click.UsageError("--version-keys goes with the connector, not with --service-tasks.")
    if service_tasks:
        done = export_tasks_app(directory, id_base, force=force)
    else:
        tables = name_tables(version_keys, lambda: names_in(Project.open(folder)))
        done = export(directory, id_base, force=force, version_keys=tables, keys_id_base=keys_id_base)
    keys = done.version_keys
    if as_json:
        second = {**vars(keys), "directory": str(keys.directory)} if keys else None
        print_json({**vars(done), "directory": str(done.directory), "version_keys": second})
        return
    app = "service tasks" if service_tasks else "connector"
    click.echo(f"{directory} holds the {app}, with the object ids {done.first_id} to {done.last_id}.")
    click.echo("Open it in Visual Studio Code, or compile it with `bcdesk connector build`.")
    if keys:
        click.echo(f"{keys.directory} holds the version keys, with the object ids {keys.first_id} to {keys.last_id}.")
        click.echo("Compile it in the same way. Installing it locks its tables, so do that outside working hours.")
        for note in keys.notes:
            click.echo(plain(note))


@connector.command("build")
@click.argument("directory", metavar="[DIR]", type=_PATH, required=False)
@click.option("--compiler", type=_PATH, help="Microsoft's alc or al program, if it is not found by itself.")
@click.option("--dev-port", type=click.IntRange(1, 65535), metavar="N", help="The port of BC's developer services.")
@click.option("--offline", is_flag=True, help="Use the symbols that are already in DIR/.alpackages.")
@project_option
@json_option
def build_command(
    directory: Path | None, compiler: Path | None, dev_port: int | None, offline: bool, folder: Path, as_json: bool
) -> None:
    """Fetch symbols and compile the app in DIR, by default the project's folder `connector`."""
    from bcdesk.connector.build import build
    from bcdesk.project import Project

    symbols_from = None if offline else Project.open(folder)
    done = build(directory or Project.open(folder).path("connector"), symbols_from, compiler, dev_port)
    if as_json:
        print_json({**vars(done), "app": str(done.app)})
    else:
        for warning in done.warnings:
            click.echo(plain(warning), err=True)
        click.echo(done.app)


@connector.command("test")
@click.option("--company", metavar="NAME", help="The company to read, if not the project's first.")
@project_option
@json_option
def test_command(company: str | None, folder: Path, as_json: bool) -> None:
    """Check the project's Business Central against the connector's protocol."""
    from bcdesk.connector.contract import CHECKS, Outcome, run_checks
    from bcdesk.project import Project
    from bcdesk.runs.browsing import browsing_company
    from bcdesk.runs.connect import open_source

    project = Project.open(folder)
    results = []
    with open_source(project) as source:
        chosen = browsing_company(project, source.companies(), company)
        for result in run_checks(lambda operation, request: source.call(operation, chosen.id, request)):
            results.append(result)
            if not as_json:
                click.echo(f"{result.outcome}  {result.name:{max(map(len, CHECKS))}}  {plain(result.detail)}")
    tally = Counter(result.outcome for result in results)
    if as_json:
        print_json({"company": chosen.name, "checks": results})
    else:
        click.echo(f"{tally[Outcome.PASS]} passed, {tally[Outcome.FAIL]} failed, {tally[Outcome.SKIP]} skipped.")
    if tally[Outcome.FAIL]:
        click.get_current_context().exit(ExitCode.FAILED)
