"""bcdesk bundle and checklist."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bcdesk.cli.common import json_option, print_json, print_table, print_warnings, project_option, sanitize
from bcdesk.model.errors import InputError

if TYPE_CHECKING:
    from bcdesk.project import Project


@click.command()
@click.option(
    "--style",
    type=click.Choice(["bcdesk", "classic"], case_sensitive=False),
    help="Use bcdesk's commands, or BCCL's lines.",
)
@click.option(
    "--deletions/--no-deletions", "add_deletions_from_change_log", default=None, help="Classic: add changelog lines."
)
@click.option("--account", metavar="NAME", help="Who the tasks run as: DOMAIN\\user, DOMAIN\\gmsa$ or SYSTEM.")
@click.option("--highest-privileges/--least-privileges", default=None, help="Run the tasks elevated, or not.")
@click.option("--program", metavar="PATH", help="Where bcdesk.exe is on the server.")
@click.option("--folder", "on_server", metavar="PATH", help="Where the project will lie on the server.")
@click.option("--dry-run", is_flag=True, help="List what would change, and write nothing.")
@click.option("--show", metavar="FILE", help="Print one of the files, and write nothing.")
@click.option("--force", is_flag=True, help="Replace files that were edited, and keep a copy of each.")
@click.option("--keep-edits", is_flag=True, help="Leave files that were edited, and write the rest.")
@click.option(
    "--zip",
    "zip_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also pack the project into this zip file.",
)
@project_option
@json_option
def bundle(
    on_server: str | None,
    dry_run: bool,
    show: str | None,
    force: bool,
    keep_edits: bool,
    zip_file: Path | None,
    folder: Path,
    as_json: bool,
    **options: Any,
) -> None:
    """Write the scripts, the scheduled tasks' files and the runbook.

    The options from --style to --folder are saved in the project, under [bundle].
    """
    from bcdesk.bundle.updating import update_bundle, with_options
    from bcdesk.project import Project

    if force and keep_edits:
        raise click.UsageError("Give --force or --keep-edits, not both.")
    project, options = Project.open(folder), options | {"folder": on_server}
    if dry_run or show:
        _preview(with_options(project, options), show, as_json)
        return
    done = update_bundle(project, options, "replace" if force else "keep" if keep_edits else "stop", zip_file)
    if as_json:
        print_json({"files": done.files, "warnings": list(map(str, done.warnings)), "zip": str(zip_file or "")})
        return
    print_warnings(done.warnings)
    notes = {each.path: f"the edited one is {each.backup}" * bool(each.backup) for each in done.files}
    print_table(["File", "", ""], ([each.path, each.status, notes[each.path]] for each in done.files))
    click.echo(sanitize(f"Packed into {zip_file}. " * bool(zip_file) + "Next, on the server: `bcdesk tasks install`."))


def _preview(project: "Project", show: str | None, as_json: bool) -> None:
    from bcdesk.bundle.building import build_bundle
    from bcdesk.bundle.writing import plan_changes

    built = build_bundle(project)
    texts = {each.path.lower(): each.text for each in (*built.files, *built.mappings)}
    text = texts.get((show or "").replace("\\", "/").lower())
    if show and text is None:
        raise InputError("bundle.unknown", f"The bundle has no file {show}.", "List them with --dry-run.")
    files = [{"path": each.path, "state": each.state} for each in plan_changes(built)]
    if as_json:
        print_json({"files": files, "warnings": list(map(str, built.warnings))} | ({"text": text} if show else {}))
        return
    print_warnings(built.warnings)
    if show:
        click.echo(text, nl=False)
    else:
        print_table(["File", ""], (list(each.values()) for each in files))


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@project_option
@json_option
def checklist(file: Path | None, force: bool, folder: Path, as_json: bool) -> None:
    """Write the page of what to ask IT for before the visit. It needs no project."""
    from bcdesk.bundle import handover, writing
    from bcdesk.files.writing import write_text
    from bcdesk.project import FILE_NAME, Project

    folder = Project.folder_of(folder)
    path = file or folder / handover.CHECKLIST
    if path.exists() and not force:
        raise InputError("file.exists", f"{path} already exists.", "Name another file, or replace it with --force.")
    project = Project.open(folder) if (folder / FILE_NAME).exists() else None
    write_text(path, handover.checklist(project))
    if project and not file:
        writing.record_as_generated(project, handover.CHECKLIST)
    if as_json:
        print_json({"path": str(path)})
    else:
        click.echo(sanitize(f"Wrote {path}."))
