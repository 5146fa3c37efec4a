"""bcdesk verify, trace and find."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bcdesk.cli.common import PATH, company_option, exit_with, open_project, project_options, table_option
from bcdesk.cli.output import echo, print_json, print_table, print_warnings
from bcdesk.cli.runs import confirm_option, run_id_option, run_in_terminal, schedule_option
from bcdesk.model.errors import ExitCode

if TYPE_CHECKING:
    from bcdesk.diagnostics.timeline import Timeline


@click.command()
@table_option
@company_option
@click.option("--quick", is_flag=True, help="Compare only ids and row versions.")
@click.option("--repair", is_flag=True, help="Put the differing rows right, and touch no others.")
@click.option("--report", type=PATH, metavar="FILE", help="Write an HTML page of the result.")
@schedule_option
@confirm_option
@project_options
@run_id_option
def verify(report: Path | None, folder: Path, as_json: bool, run_id: str | None, **options: Any) -> None:
    """Compare every key and value with Business Central."""
    from bcdesk.files.writing import require_writable
    from bcdesk.runs.request import RunRequest

    if report:
        require_writable(report)
    state = run_in_terminal(folder, RunRequest("verify", **options), as_json, run_id)
    if state.tables and (report or not as_json):
        from bcdesk.cli.progress import TerminalReporter
        from bcdesk.diagnostics.proof import proof_of_run
        from bcdesk.diagnostics.proof_wording import terminal_lines
        from bcdesk.diagnostics.report import write_report

        proof = proof_of_run(open_project(folder), state)
        TerminalReporter(quiet=as_json).print("info", "\n".join(terminal_lines(proof)))
        if report:
            write_report(report, proof)
    exit_with(state.exit_code or 0)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("table")
@click.argument("key", nargs=-1, required=True)
@click.option("--company", metavar="NAME", help="The company, if not the project's first.")
@project_options
def trace(table: str, key: tuple[str, ...], company: str | None, folder: Path, as_json: bool) -> None:
    """Show one record in Business Central beside SQL, with its history and its Change Log entries.

    KEY is the value of each field of the primary key, in order, as in `bcdesk trace 36 Order 1001`.
    """
    from bcdesk.diagnostics import trace as tracing

    found = tracing.trace(open_project(folder), table, key, company)
    if as_json:
        print_json(found)
    else:
        echo(f"{found.sentence}\n")
        if found.fields:
            cells = (["*" if f.differs else " ", f.label, *map(_shorten, f.texts())] for f in found.fields)
            print_table(["", "Field", "BC", "SQL"], cells)
        if found.written_by:
            echo(f"\nWritten by the run {found.written_by.run}, going by when BC changed the record.")
        if found.link:
            echo(f"\nIn Business Central: {found.link}")
        echo(f"\nHistory: {found.history_note}")
        for timeline in found.history:
            _print_timeline(timeline)
        heading = "newest first" if found.change_log else "no entries"
        echo(f"\nChange Log: {found.change_log_problem or heading}")
        if found.change_log:
            entries = ([e.at[:19], e.user, e.kind, e.field, _shorten(e.old), _shorten(e.new)] for e in found.change_log)
            print_table(["UTC", "User", "Change", "Field", "Old", "New"], entries)
    exit_with(ExitCode.DIFFERENT if found.is_wrong else ExitCode.DONE)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("number")
@table_option
@click.option("--company", default="", metavar="NAME", help="Search only this company.")
@project_options
def find(number: str, tables: tuple[str, ...], company: str, folder: Path, as_json: bool) -> None:
    """List the records with a document, customer, vendor, item or account number, from Business Central and SQL.

    NUMBER is matched whole, and is never a filter. With one --table, it may also be an entry number or a key. At most
    100 records are listed for each table and company.
    """
    from bcdesk.diagnostics import find as finding

    found = finding.find(open_project(folder), number, tables, company)
    if as_json:
        print_json(found)
    else:
        echo(found.sentence)
        if found.matches:
            width = max(len("Amount"), *(len(match.particulars.texts()[-1]) for match in found.matches))
            rows = []
            for match in found.matches:
                *texts, amount = match.particulars.texts()
                key = ", ".join(match.key_names)
                rows.append([match.output, match.company, key, *texts, amount.rjust(width), match.label])
            echo("")
            print_table(["Table", "Company", "Key", "Date", "Document", "No.", "Amount".rjust(width), "Result"], rows)
        print_warnings(found.notes)
    exit_with(ExitCode.FAILED if found.failed else ExitCode.DIFFERENT if found.wrong else ExitCode.DONE)


def _print_timeline(timeline: "Timeline") -> None:
    from bcdesk.diagnostics.timeline import EVENT_WORDS, MOST_VERSIONS

    rows = []
    for event in timeline.events:
        period = [event.valid_from[:19], (event.valid_to or "now")[:19], EVENT_WORDS[event.kind]]
        changes = [[change.field, *map(_shorten, change.texts())] for change in event.changes] or [["", "", ""]]
        rows += [[*period, *changes[0]], *(["", "", "", *change] for change in changes[1:])]
    echo(f"\n{timeline.title} ({timeline.system_id}), newest first:")
    print_table(["From (UTC)", "To", "Event", "Field", "Before", "After"], rows)
    if timeline.has_older:
        echo(f"Only the last {MOST_VERSIONS} versions are shown. The history table has the others.")


def _shorten(text: str | None) -> str:
    line = (text or "").replace("\n", " ")
    return line if len(line) <= 50 else line[:49] + "…"
