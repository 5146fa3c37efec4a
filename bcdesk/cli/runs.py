"""bcdesk load, sync, export and cancel."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bcdesk.cli.common import company_option, exit_with, open_project, project_options, stopped_by_signals, table_option
from bcdesk.cli.output import echo, print_json, print_result, print_table, print_warnings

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


def run_in_terminal(
    folder: Path, request: "RunRequest", as_json: bool, run_id: str | None = None, prints_json: bool = True
) -> "RunState":
    with stopped_by_signals() as stop:
        from bcdesk.cli.progress import TerminalReporter
        from bcdesk.runs.runner import run

        warnings: list[str] = []
        with TerminalReporter(quiet=as_json) as terminal:
            state = run(folder, request, listener=terminal.show, stop=stop, run_id=run_id, warn=warnings.append)
    print_warnings(warnings)
    if as_json and prints_json:
        print_json(state.as_json())
    return state


def _print_plan(folder: Path, request: "RunRequest", as_json: bool) -> int:
    from bcdesk.diagnostics import load_plan_wording as wording
    from bcdesk.diagnostics.load_plan import plan_load
    from bcdesk.model.control import RunControl

    with stopped_by_signals() as stop:
        plan = plan_load(open_project(folder), request, RunControl(stop=stop))
    concerns = wording.concerns(plan)
    if as_json:
        print_json({"dry_run": True, **vars(plan), "concerns": concerns})
        return plan.exit_code
    print_table(wording.HEADINGS, map(wording.cells, plan.tables))
    echo("")
    for heading, text in wording.summary(plan).items():
        echo(f"{heading}: {text}")
    echo(f"\n{wording.roughness(plan)} Nothing was written.")
    print_warnings(concerns)
    return plan.exit_code


def _copy_command(command: "Command", description: str, *own_options: click.Option) -> click.Command:
    @click.command(command, help=description, params=list(own_options))
    @table_option
    @company_option
    @schedule_option
    @confirm_option
    @project_options
    @run_id_option
    def copy(folder: Path, as_json: bool, run_id: str | None, dry_run: bool = False, **options: Any) -> None:
        from bcdesk.runs.request import RunRequest

        request = RunRequest(command, **options)
        if dry_run:
            exit_with(_print_plan(folder, request, as_json))
        exit_with(run_in_terminal(folder, request, as_json, run_id).exit_code or 0)

    return copy


load = _copy_command(
    "load",
    "Copy whole tables. Until a table is complete, readers see its earlier rows.",
    click.Option(["--dry-run"], is_flag=True, help="Write nothing, and estimate the load's rows, time and disk."),
)
sync = _copy_command("sync", "Bring every table up to date, and load any that is new.")


@click.command()
@click.option("--name", "exports", multiple=True, metavar="NAME", help="Only this export. Repeatable.")
@click.option("--schedule", default="", metavar="NAME", help="Take the exports and the time limit from this schedule.")
@project_options
@run_id_option
def export(exports: tuple[str, ...], schedule: str, folder: Path, as_json: bool, run_id: str | None) -> None:
    """Write the project's exports. Until a file is complete, readers see the earlier one."""
    from bcdesk.runs.request import RunRequest

    request = RunRequest("export", exports=exports, schedule=schedule)
    exit_with(run_in_terminal(folder, request, as_json, run_id).exit_code or 0)


@click.command()
@click.argument("run", required=False)
@project_options
def cancel(run: str | None, folder: Path, as_json: bool) -> None:
    """Ask the project's runs to stop, or only the one named RUN.

    Ctrl+C and SIGTERM stop a run in the same way.
    """
    from bcdesk.journal import RunFiles, list_runs
    from bcdesk.project import Project

    logs = Project.logs_of(Project.existing_folder(folder))
    runs = [RunFiles(logs, run)] if run else list_runs(logs)
    running = [files for files in runs if files.is_running]
    for files in running:
        files.request_cancel()
    text = "\n".join(f"Asked {files.run} to stop." for files in running) or "No such run is going on."
    print_result(as_json, {"cancelled": [files.run for files in running]}, text)
