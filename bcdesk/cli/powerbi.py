"""bcdesk reports powerbi."""

from pathlib import Path

import click

from bcdesk.cli.common import PATH, open_project, project_options
from bcdesk.cli.output import print_result, print_warnings


@click.command()
@click.argument("directory", type=PATH, metavar="DIR")
@click.option("--force", is_flag=True, help="Replace a project that was changed, and keep it in a backup folder.")
@project_options
def powerbi(directory: Path, force: bool, folder: Path, as_json: bool) -> None:
    """Write a Power BI project over the report views.

    It holds the names of the server and the database, but no password and no data.
    """
    from bcdesk.reporting.powerbi import write_project

    written = write_project(open_project(folder), directory, force)
    if not as_json:
        print_warnings(written.notes)
    moved = f"The changed project is now in {written.backup}. " if written.backup else ""
    result = {"path": written.path, "backup": written.backup or "", "warnings": list(map(str, written.notes))}
    print_result(as_json, result, f"{moved}Wrote {written.path}. Open it in Power BI Desktop, and refresh.")
