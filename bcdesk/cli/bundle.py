"""bcdesk bundle and checklist."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from bcdesk.cli.common import PATH, open_project, project_options, refuse_existing
from bcdesk.cli.output import echo, print_json, print_result, print_table, print_warnings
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
@click.option("--contact", metavar="TEXT", help="Whom the runbook tells IT to call for help.")
@click.option("--dry-run", is_flag=True, help="List what would change, and write nothing.")
@click.option("--show", metavar="FILE", help="Print one of the files, and write nothing.")
@click.option("--force", is_flag=True, help="Replace files that were edited, and keep a copy of each.")
@click.option("--keep-edits", is_flag=True, help="Leave files that were edited, and write the rest.")
@click.option("--zip", "zip_file", type=PATH, metavar="FILE", help="Also pack the project into this zip file.")
@project_options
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
    """Write the scripts, the scheduled tasks' files, the runbook and the data dictionary.

    The options from --style to --contact are saved in the project, under [bundle].
    """
    from bcdesk.bundle.updating import update_bundle, with_options

    if force and keep_edits:
        raise click.UsageError("Give --force or --keep-edits, not both.")
    project, options = open_project(folder), options | {"folder": on_server}
    if dry_run or show:
        _print_preview(with_options(project, options), show, as_json)
        return
    on_edit: Literal["keep", "stop"] = "keep" if keep_edits else "stop"
    update = update_bundle(project, options, "replace" if force else on_edit, zip_file)
    if as_json:
        print_json({"files": update.files, "warnings": list(map(str, update.warnings)), "zip": zip_file or ""})
        return
    print_warnings(update.warnings)
    notes = {file.path: f"the edited one is {file.backup}" for file in update.files if file.backup}
    print_table(["File", "", ""], ([file.path, file.status, notes.get(file.path, "")] for file in update.files))
    packed = f"Packed into {zip_file}. " if zip_file else ""
    echo(f"{packed}Next, on the server: `bcdesk tasks install`.")


def _print_preview(project: "Project", show: str | None, as_json: bool) -> None:
    from bcdesk.bundle.building import build_bundle
    from bcdesk.bundle.writing import plan_changes

    built = build_bundle(project, describe_tables=True)
    texts = {file.path.lower(): file.text for file in (*built.files, *built.mappings)}
    text = texts.get((show or "").replace("\\", "/").lower())
    if show and text is None:
        raise InputError("bundle.unknown", f"The bundle has no file {show}.", "List them with --dry-run.")
    files = [{"path": file.path, "state": file.state} for file in plan_changes(built)]
    if as_json:
        print_json({"files": files, "warnings": list(map(str, built.warnings))} | ({"text": text} if show else {}))
        return
    print_warnings(built.warnings)
    if show:
        click.echo(text, nl=False)
    else:
        print_table(["File", ""], (list(file.values()) for file in files))


@click.command()
@click.argument("file", type=PATH, required=False)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@project_options
def checklist(file: Path | None, force: bool, folder: Path, as_json: bool) -> None:
    """Write the page of what to ask IT for before the visit. It needs no project."""
    from bcdesk.bundle import handover, writing
    from bcdesk.files.writing import write_text
    from bcdesk.project import FILE_NAME, Project

    folder = Project.folder_of(folder)
    path = file or folder / handover.CHECKLIST
    refuse_existing(path, force)
    project = open_project(folder) if (folder / FILE_NAME).exists() else None
    write_text(path, handover.checklist(project))
    if project and not file:
        writing.record_as_generated(project, handover.CHECKLIST)
    print_result(as_json, {"path": path}, f"Wrote {path}.")
