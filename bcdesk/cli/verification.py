"""bcdesk verify, drift and trace."""

from pathlib import Path

import click

from bcdesk.cli.common import (
    company_option,
    json_option,
    print_json,
    print_table,
    project_option,
    sanitize,
    table_option,
)
from bcdesk.cli.runs import confirm_option, run_id_option, run_in_terminal, schedule_option
from bcdesk.model.errors import ExitCode


@click.command()
@table_option
@company_option
@click.option("--quick", is_flag=True, help="Compare only ids and row versions.")
@click.option("--repair", is_flag=True, help="Put the differing rows right, and touch no others.")
@click.option("--report", type=click.Path(path_type=Path), metavar="FILE", help="Write an HTML page of the result.")
@schedule_option
@confirm_option
@project_option
@json_option
@run_id_option
@click.pass_context
def verify(
    context: click.Context,
    tables: tuple[str, ...],
    companies: tuple[str, ...],
    quick: bool,
    repair: bool,
    report: Path | None,
    schedule: str,
    confirm: bool,
    folder: Path,
    as_json: bool,
    run_id: str | None,
) -> None:
    """Compare every key and value with Business Central."""
    from bcdesk.files.writing import require_writable
    from bcdesk.project import Project
    from bcdesk.runs.request import RunRequest

    if report:
        require_writable(report)
    request = RunRequest("verify", tables, companies, confirm, quick=quick, repair=repair, schedule=schedule)
    state = run_in_terminal(folder, request, as_json, run_id)
    if state.tables and (report or not as_json):
        from bcdesk.cli.progress import Terminal
        from bcdesk.diagnostics.proof import proof_of_run
        from bcdesk.diagnostics.proof_wording import terminal_lines
        from bcdesk.diagnostics.report import write_report

        proof = proof_of_run(Project.open(folder), state)
        Terminal(quiet=as_json).say(terminal_lines(proof))
        if report:
            write_report(report, proof)
    context.exit(state.exit_code or 0)


@click.command()
@click.option("--against", default="", metavar="ENVIRONMENT", help="Check another environment, by name or address.")
@table_option
@project_option
@json_option
@click.pass_context
def drift(context: click.Context, against: str, tables: tuple[str, ...], folder: Path, as_json: bool) -> None:
    """List the changes to tables and fields that the next sync would act on. Nothing is written."""
    from bcdesk.diagnostics.drift import find_drift
    from bcdesk.project import Project

    found = find_drift(Project.open(folder), against, tables)
    if as_json:
        print_json({"drift": found})
    else:
        lines = [f"{each.output}: {each.what}" if each.output else each.what for each in found]
        click.echo(sanitize("\n".join(lines) or "Nothing has drifted."))
    context.exit(ExitCode.DIFFERENT if found else ExitCode.DONE)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("table")
@click.argument("key", nargs=-1, required=True)
@click.option("--company", metavar="NAME", help="The company, if not the project's first.")
@project_option
@json_option
@click.pass_context
def trace(
    context: click.Context, table: str, key: tuple[str, ...], company: str | None, folder: Path, as_json: bool
) -> None:
    """Show one record in Business Central beside SQL, with its Change Log entries.

    KEY is the value of each field of the primary key, in order, as in `bcdesk trace 36 Order 1001`.
    """
    from bcdesk.diagnostics import trace as tracing
    from bcdesk.project import Project

    found = tracing.trace(Project.open(folder), table, key, company)
    if as_json:
        print_json(found)
    else:
        click.echo(sanitize(f"{found.sentence}\n"))
        if found.fields:
            cells = ([" *"[each.differs], each.column, _cut(each.bc), _cut(each.sql)] for each in found.fields)
            print_table(["", "Column", "BC", "SQL"], cells)
        click.echo(
            sanitize(
                f"\nChange Log: {found.change_log_problem or ('newest first' if found.change_log else 'no entries')}"
            )
        )
        if found.change_log:
            entries = ([e.at[:19], e.user, e.kind, e.field, _cut(e.old), _cut(e.new)] for e in found.change_log)
            print_table(["UTC", "User", "Change", "Field", "Old", "New"], entries)
    context.exit(ExitCode.DIFFERENT if found.is_wrong else ExitCode.DONE)


def _cut(text: str | None) -> str:
    line = (text or "").replace("\n", " ")
    return line if len(line) <= 50 else line[:49] + "…"
