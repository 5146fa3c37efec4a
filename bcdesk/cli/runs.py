"""bcdesk load, sync and cancel."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import (
    company_option,
    json_option,
    print_json,
    print_warnings,
    project_option,
    stopped_by_signals,
    table_option,
)

if TYPE_CHECKING:
    from bcdesk.journal import RunState
    from bcdesk.runs.request import Command, RunRequest

confirm_option = click.option(
    "--confirm", is_flag=True, help="Go ahead with what was held back, such as a mass deletion."
)
schedule_option = click.option(
    "--schedule", default="", metavar="NAME", help="Take the tables, companies and time limit from this schedule."
)
run_id_option = click.option("--run-id", hidden=True)


def run_in_terminal(folder: Path, request: "RunRequest", as_json: bool, run_id: str | None = None) -> "RunState":
    with stopped_by_signals() as stop:
        from bcdesk.cli.progress import Terminal
        from bcdesk.runs.runner import run

        undelivered: list[str] = []
        with Terminal(quiet=as_json) as terminal:
            state = run(folder, request, listener=terminal.show, stop=stop, run_id=run_id, warn=undelivered.append)
    print_warnings(undelivered)
    if as_json:
        print_json(state.as_json())
    return state


def _copying(command: "Command", description: str) -> click.Command:
    @click.command(command, help=description)
    @table_option
    @company_option
    @schedule_option
    @confirm_option
    @project_option
    @json_option
    @run_id_option
    @click.pass_context
    def copy(
        context: click.Context,
        tables: tuple[str, ...],
        companies: tuple[str, ...],
        schedule: str,
        confirm: bool,
        folder: Path,
        as_json: bool,
        run_id: str | None,
    ) -> None:
        from bcdesk.runs.request import RunRequest

        request = RunRequest(command, tables, companies, confirm, schedule=schedule)
        context.exit(run_in_terminal(folder, request, as_json, run_id).exit_code or 0)

    return copy


load = _copying("load", "Copy whole tables. Until a table is complete, readers see its earlier rows.")
sync = _copying("sync", "Bring every table up to date, and load any that is new.")


@click.command()
@click.argument("run", required=False)
@project_option
@json_option
def cancel(run: str | None, folder: Path, as_json: bool) -> None:
    """Ask the project's runs to stop, or only the one named RUN.

    Ctrl+C and SIGTERM stop a run in the same way.
    """
    from bcdesk.journal import RunFiles, list_runs
    from bcdesk.project import Project

    logs = Project.logs_of(Project.existing_folder(folder))
    running = [files for files in ([RunFiles(logs, run)] if run else list_runs(logs)) if files.is_running]
    for files in running:
        files.request_cancel()
    if as_json:
        print_json({"cancelled": [files.run for files in running]})
    else:
        click.echo("\n".join(f"Asked {files.run} to stop." for files in running) or "No such run is going on.")
