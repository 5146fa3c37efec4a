"""bcdesk reports: the views for reports, and what is built on them."""

from pathlib import Path

import click

from bcdesk.cli.common import exit_with, open_project, project_options, stopped_by_signals
from bcdesk.cli.dictionary import dictionary
from bcdesk.cli.output import echo, print_json, print_result, print_warnings
from bcdesk.cli.powerbi import powerbi


@click.group()
def reports() -> None:
    """Make views and files for building reports."""


@reports.command()
@project_options
def create(folder: Path, as_json: bool) -> None:
    """Add the tables and fields that reports need to the project, sync it, and make the rpt_ views.

    Later runs keep the views in step. It can be run again, and then adds only what is missing.
    """
    from bcdesk.cli.progress import TerminalReporter
    from bcdesk.runs.request import RunRequest
    from bcdesk.runs.runner import run
    from bcdesk.setup.reports import add_reports, made_views

    project, added = add_reports(open_project(folder))
    warnings, tables = list(added.warnings), [entry.output for entry in added.tables]
    if not as_json:
        if tables:
            echo(f"Added to the project: {', '.join(tables)}.")
        for output, names in added.fields.items():
            echo(f"Added to the mapping of {output}: {', '.join(names)}.")
    with stopped_by_signals() as stop, TerminalReporter(quiet=as_json) as terminal:
        state = run(project, RunRequest("sync"), listener=terminal.show, stop=stop, warn=warnings.append)
    print_warnings(warnings)
    views = [] if state.exit_code else made_views(project)
    if as_json:
        print_json({"tables": tables, "fields": added.fields, "views": views, "run": state.as_json()})
    elif views:
        echo(f"The views are ready: {', '.join(views)}.")
    exit_with(state.exit_code or 0)


@reports.command()
@project_options
def remove(folder: Path, as_json: bool) -> None:
    """Drop the rpt_ views. The tables stay in the project, and may then have any filter or mapping."""
    from bcdesk.setup.reports import remove_reports

    dropped = remove_reports(open_project(folder))
    print_result(as_json, {"views": dropped}, f"Dropped {len(dropped)} views.")


reports.add_command(powerbi)
reports.add_command(dictionary)
