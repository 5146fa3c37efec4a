"""bcdesk reconcile."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import PATH, company_option, exit_with, open_project, project_options
from bcdesk.cli.output import echo, print_json, print_result
from bcdesk.cli.runs import run_id_option, run_in_terminal
from bcdesk.model.errors import ExitCode, InputError

if TYPE_CHECKING:
    from bcdesk.model.reconciliation import Reconciliation


@click.command()
@company_option
@click.option("--report", type=PATH, metavar="FILE", help="Write the result as a page (.html) or a workbook (.xlsx).")
@click.option("--last", is_flag=True, help="Check nothing, and show the last result.")
@click.option("--accept", metavar="ID", help="Check nothing, and accept this difference of BC's books. Needs --note.")
@click.option("--note", metavar="TEXT", help="Why the difference is accepted.")
@click.option("--by", metavar="NAME", help="Who accepts it, if not the account that runs this.")
@click.option("--withdraw", metavar="ID", help="Check nothing, and take back the acceptance of this difference.")
@click.option("--schedule", default="", metavar="NAME", help="Take the companies and time limit from this schedule.")
@project_options
@run_id_option
def reconcile(
    companies: tuple[str, ...],
    report: Path | None,
    last: bool,
    accept: str | None,
    note: str | None,
    by: str | None,
    withdraw: str | None,
    schedule: str,
    folder: Path,
    as_json: bool,
    run_id: str | None,
) -> None:
    """Set Business Central's own figures beside the report views, and check that its books tie.

    Nothing is synced or repaired. The exit code is 3 if anything does not tie.
    """
    from bcdesk.health import reconciliations

    is_decision = accept is not None or withdraw is not None
    if sum([accept is not None, withdraw is not None, last, bool(companies or schedule)]) > 1 or (
        is_decision and report
    ):
        what = "--accept and --withdraw each stand alone, and --last takes only --report."
        raise InputError("reconcile.options", what, "Run them one after the other.")
    if accept is None and (note or by):
        raise InputError(
            "reconcile.options", "--note and --by belong to --accept.", "Give the difference's id with it."
        )
    if accept is not None:
        accepted = reconciliations.accept_difference(open_project(folder), accept, note or "", by or "")
        print_result(
            as_json, {"id": accept, "acceptance": accepted}, f"Accepted {accept}, for as long as it is unchanged."
        )
    elif withdraw is not None:
        reconciliations.withdraw_acceptance(open_project(folder), withdraw)
        print_result(as_json, {"id": withdraw, "acceptance": None}, f"{withdraw} is no longer accepted.")
    else:
        if report:
            from bcdesk.reporting.reconcile_pages import check_report_path

            check_report_path(report)
        if last:
            exit_with(_show_last(folder, report, as_json))
        exit_with(_run(folder, companies, schedule, report, as_json, run_id))


def _run(
    folder: Path, companies: tuple[str, ...], schedule: str, report: Path | None, as_json: bool, run_id: str | None
) -> int:
    from bcdesk.health.reconciliations import last_reconciliation
    from bcdesk.runs.request import RunRequest

    request = RunRequest("reconcile", companies=companies, schedule=schedule)
    state = run_in_terminal(folder, request, as_json, run_id, prints_json=False)
    result = last_reconciliation(open_project(folder), run=state.run) if state.tables else None
    _show(result, report, as_json, {key: value for key, value in state.as_json().items() if key != "tables"})
    return state.exit_code or 0


def _show_last(folder: Path, report: Path | None, as_json: bool) -> int:
    from bcdesk.health.reconciliations import last_reconciliation

    result = last_reconciliation(open_project(folder))
    if result is None:
        raise InputError("reconcile.no_result", "This project has not been reconciled yet.", "Run `bcdesk reconcile`.")
    _show(result, report, as_json, {})
    return {"differs": ExitCode.DIFFERENT, "unchecked": ExitCode.FAILED}.get(result.outcome, ExitCode.DONE)


def _show(result: "Reconciliation | None", report: Path | None, as_json: bool, run: dict[str, object]) -> None:
    from bcdesk.reporting.reconcile.wording import as_document, terminal_lines

    if result and not as_json:
        echo("\n".join(terminal_lines(result)))
    if result and report:
        from bcdesk.reporting.reconcile_pages import write_report

        write_report(result, report)
    if as_json:
        print_json(run | as_document(result))
