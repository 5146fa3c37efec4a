"""bcdesk purge, erase, leftovers, after and support."""

from pathlib import Path

import click

from bcdesk.cli.common import (
    PATH,
    exit_with,
    hidden_schedule_option,
    open_project,
    project_options,
    refuse_existing,
    stopped_by_signals,
    table_option,
)
from bcdesk.cli.output import echo, print_json, print_result, print_table
from bcdesk.model.errors import ExitCode, InputError

_DAYS = click.IntRange(0, 36_500)


@click.command()
@click.option("--dry-run", is_flag=True, help="List what would go, and remove nothing.")
@click.option("--log-days", type=_DAYS, metavar="N", help="Keep logs and journals this long.")
@click.option("--history-days", type=_DAYS, metavar="N", help="Keep a line about each purged run this long.")
@click.option("--staging-days", type=_DAYS, metavar="N", help="Keep an unfinished load this long.")
@click.option("--deleted-days", type=_DAYS, metavar="N", help="Also delete rows flagged as deleted this long ago.")
@click.option(
    "--version-days", type=_DAYS, metavar="N", help="Also delete versions in history that ended this long ago."
)
@hidden_schedule_option
@project_options
def purge(dry_run: bool, schedule: str, folder: Path, as_json: bool, **days: int | None) -> None:
    """Remove old logs, journals, run history and abandoned staging tables."""
    from bcdesk.diagnostics import purge as purging

    project = open_project(folder)
    ages = project.settings.purge.model_copy(update={key: value for key, value in days.items() if value is not None})
    result = purging.purge(project, dry_run, ages)
    if as_json:
        print_json(result)
    elif result.purged:
        print_table(
            ["Would remove" if dry_run else "Removed", "", "Bytes or rows"],
            ([item.kind, item.name, f"{item.size:,}"] for item in result.purged),
        )
    else:
        click.echo("Nothing is old enough.")
    for problem in result.problems:
        echo(f"Error: {problem}", err=True)
    exit_with(ExitCode.FAILED if result.problems else ExitCode.DONE)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("key", nargs=-1, required=True)
@click.option("--table", required=True, metavar="TABLE", help="The record's table, by number or output name.")
@click.option("--company", default="", metavar="NAME", help="The company, if the table is copied for several.")
@click.option(
    "--id", "system_id", default="", metavar="GUID", help="The SystemId, if several records have had the key."
)
@click.option("--confirm", is_flag=True, help="Erase what the preview lists. This cannot be undone.")
@project_options
def erase(
    key: tuple[str, ...], table: str, company: str, system_id: str, confirm: bool, folder: Path, as_json: bool
) -> None:
    """Erase one record's past from history, deleted rows, leftovers, staging and logs. Without --confirm, preview.

    KEY is the value of each field of one record's primary key, in order, as in `bcdesk erase --table 18 C00010`.
    """
    from bcdesk.diagnostics import erase as erasing
    from bcdesk.model.control import RunControl

    with stopped_by_signals() as stop:
        result = erasing.erase(open_project(folder), table, key, company, system_id, not confirm, RunControl(stop=stop))
    if as_json:
        print_json(result)
    else:
        echo(result.sentence)
        if result.erased:
            print_table(["From", "What"], ([item.place, item.what] for item in result.erased))
        if result.other_records:
            echo(
                f"\nLeft alone: other records that had this key. Name one with --id: {', '.join(result.other_records)}"
            )
        if result.out_of_reach:
            echo("\n- ".join(["\nThis does not reach:", *result.out_of_reach]))
        if result.erased and not confirm:
            echo("\nNothing has been erased. Run this again with --confirm. It cannot be undone.")
    for problem in result.problems:
        echo(f"Error: {problem}", err=True)
    exit_with(ExitCode.FAILED if result.problems else ExitCode.DONE)


@click.command()
@click.option("--keep", is_flag=True, help="Leave them as they are, so that the status stops reporting them.")
@click.option("--remove", is_flag=True, help="Empty the columns and delete the flagged rows. This cannot be undone.")
@table_option
@click.option(
    "--column", "columns", multiple=True, metavar="NAME", help="Only this column, even if it was kept. Repeatable."
)
@click.option("--flagged-rows", is_flag=True, help="Only the flagged rows, even if they were kept.")
@click.option(
    "--company-rows",
    "companies",
    multiple=True,
    metavar="NAME",
    help="Only the rows of this company, which is no longer copied. --remove deletes them only with this. Repeatable.",
)
@click.option("--history", is_flag=True, help="Only a history that is turned off. --remove deletes it only with this.")
@project_options
def leftovers(
    keep: bool,
    remove: bool,
    tables: tuple[str, ...],
    columns: tuple[str, ...],
    flagged_rows: bool,
    companies: tuple[str, ...],
    history: bool,
    folder: Path,
    as_json: bool,
) -> None:
    """List, keep or remove columns and companies that are no longer copied, and rows that keep_deleted left."""
    from bcdesk.diagnostics.leftovers import LeftoverChoice, keep_or_remove, list_leftovers
    from bcdesk.model.control import RunControl

    if keep and remove:
        raise InputError("argument.invalid", "--keep and --remove contradict each other.", "Give one of them.")
    if (columns or flagged_rows or companies or history) and not (keep or remove):
        what = "--column, --flagged-rows, --company-rows and --history need a choice."
        raise InputError("argument.invalid", what, "Add --keep or --remove.")
    project = open_project(folder)
    with stopped_by_signals() as stop:
        if keep or remove:
            choice: LeftoverChoice = "keep" if keep else "remove"
            control = RunControl(stop=stop)
            found = keep_or_remove(project, choice, tables, columns, flagged_rows, companies, control, history)
        else:
            found = list_leftovers(project, tables, RunControl(stop=stop))
    if as_json:
        print_json({"leftovers": found})
    elif not found:
        click.echo("Nothing waits for a choice." if keep or remove else "Nothing is left over.")
    else:
        rows = ([item.output, item.label, item.state, ", ".join(item.companies)] for item in found)
        print_table(["Table", "Leftover", "State", "Companies"], rows)
        undecided = [item for item in found if item.state == "undecided"]
        if undecided and not remove:
            click.echo("Run this again with --keep or --remove. Business Central may no longer have these values.")
        if any(item.kind == "company" for item in undecided):
            click.echo("A company's rows are deleted only if you name it: --remove --company-rows NAME.")
        if any(item.kind == "history" for item in undecided):
            click.echo("A history is deleted only if you ask for it: --remove --history.")


@click.command()
@project_options
def after(folder: Path, as_json: bool) -> None:
    """Run the SQL statement and the command of [after] now, to try them."""
    from bcdesk.model.control import RunControl
    from bcdesk.project.timetable import require_after_schedules
    from bcdesk.runs.hooks import run_after

    project = open_project(folder)
    keys = [key for key in ("sql", "command") if getattr(project.settings.after, key)]
    if not keys:
        raise InputError("after.none", "The project has nothing to do after a run.", "Set command or sql in [after].")
    require_after_schedules(project.settings)
    with stopped_by_signals() as stop:
        run_after(project, RunControl(stop=stop))
    print_result(as_json, {"ran": keys}, "Done.")


@click.command()
@click.argument("file", type=PATH, required=False)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@hidden_schedule_option
@project_options
def support(file: Path | None, force: bool, schedule: str, folder: Path, as_json: bool) -> None:
    """Write a zip of settings, versions and logs, without secrets. By default it goes under logs."""
    from bcdesk.diagnostics.support import default_path, write_support
    from bcdesk.project import Project

    if file:
        refuse_existing(file, force)
    folder = Project.existing_folder(folder)
    names = write_support(folder, path := file or default_path(folder))
    text = f"Wrote {path}. It names servers, accounts and companies, and holds no secret and no row's values."
    print_result(as_json, {"path": path, "files": names}, text)
