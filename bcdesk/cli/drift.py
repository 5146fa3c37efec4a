"""bcdesk drift."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import PATH, exit_with, open_project, project_options, table_option
from bcdesk.cli.output import echo, print_json, print_result, print_table
from bcdesk.model.errors import ExitCode, InputError

if TYPE_CHECKING:
    from bcdesk.diagnostics.drift import Drift
    from bcdesk.diagnostics.sandboxes import ProjectDrift, SandboxComparison


@click.command()
@click.argument("folders", nargs=-1, type=PATH, metavar="[FOLDER]...")
@click.option("--against", default="", metavar="ENVIRONMENT", help="Check another environment, by name or address.")
@table_option
@project_options
def drift(folders: tuple[Path, ...], against: str, tables: tuple[str, ...], folder: Path, as_json: bool) -> None:
    """List the changes to tables and fields that the next sync would act on. Nothing is written.

    Each FOLDER is a project, or a folder of projects. They are all compared with their sandboxes: the environment that
    --against names, or else each project's `sandbox` setting.
    """
    from bcdesk.diagnostics.drift import find_drift
    from bcdesk.diagnostics.sandboxes import compare_with_sandboxes

    if folders:
        if folder != Path():
            raise InputError("argument.invalid", "--project cannot go with a FOLDER.", "Name that project as a FOLDER.")
        comparison = compare_with_sandboxes(folders, against, tables)
        if as_json:
            print_json({"projects": list(map(_project_as_json, comparison.projects)), "changes": comparison.changes})
        else:
            _print_comparison(comparison)
        exit_with(comparison.exit_code)
    found = find_drift(open_project(folder), against, tables)
    lines = [f"{change.output}: {change.what}" if change.output else change.what for change in found]
    print_result(as_json, {"drift": _drift_as_json(found)}, "\n".join(lines) or "No table or field has changed.")
    exit_with(ExitCode.DIFFERENT if found else ExitCode.DONE)


def _drift_as_json(found: "Iterable[Drift]") -> list[dict[str, str]]:
    return [{"output": change.output, "kind": change.kind, "what": change.what} for change in found]


def _project_as_json(project: "ProjectDrift") -> dict[str, object]:
    return {**vars(project), "state": project.state, "drift": _drift_as_json(project.drift)}


def _print_comparison(comparison: "SandboxComparison") -> None:
    projects = comparison.projects
    rows = ([each.name, each.state, "" if each.problem else len(each.drift), each.against] for each in projects)
    print_table(["Project", "Result", "Changes", "Compared with"], rows)
    if failures := [f"- {each.name}: {each.problem.wording}" for each in projects if each.problem]:
        echo("\n".join(["\nNot compared:", *failures]))
    if comparison.changes:
        echo("\nChanges, worst first:")
    for change in comparison.changes:
        table = f"{', '.join(change.outputs)}: " if change.outputs else ""
        echo(f"- {table}{change.what}\n  {len(change.projects)} of {len(projects)}: {', '.join(change.projects)}")
    echo(f"\n{comparison.summary}")
