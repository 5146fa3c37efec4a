"""bcdesk reports dictionary."""

from pathlib import Path

import click

from bcdesk.cli.common import PATH, open_project, project_options, refuse_existing
from bcdesk.cli.output import print_result, print_warnings


@click.command()
@click.argument("file", type=PATH)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@project_options
def dictionary(file: Path, force: bool, folder: Path, as_json: bool) -> None:
    """Write the data dictionary: each table, view and column, as an HTML page."""
    from bcdesk.reporting.dictionary.page import write_dictionary

    project = open_project(folder)
    refuse_existing(file, force)
    warnings = write_dictionary(project, file)
    if not as_json:
        print_warnings(warnings)
    print_result(as_json, {"path": file, "warnings": warnings}, f"Wrote {file}.")
