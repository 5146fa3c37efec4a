"""bccl, which takes BCCL's own command line, and bcdesk import."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from bcdesk import __version__
from bcdesk.cli.common import json_option, project_option, stopped_by_signals
from bcdesk.cli.memory import tune_memory
from bcdesk.cli.output import print_json, sanitize, use_utf8
from bcdesk.model.errors import ExitCode, as_bcdesk_error
from bcdesk.model.limits import DEFAULT_LIMITS, RunLimits

HELP = """\
Usage: bccl -t TASK -s table=N [view=VIEW] [OPTIONS]

Runs BCCL's command lines with bcdesk. What a line leaves out comes from the
project in the current folder, then from what was remembered.

Tasks:
  getdata                Copy a table to SQL or to a file.
  changelog              Apply what the Change Log names to a SQL table.
  mapping                Write a table's mapping file.
  putdata                Insert or change the records that a file holds.
  deletedata             Delete the records that a file names.

Options:
  -s KEY=VALUE ...       table, view; for files also options=names, csv=raw.
                         For an input file that does not show them:
                         decimal=point|comma, dates=dmy|mdy, encoding=NAME.
  -i FILE                The file for putdata or deletedata.
  -m FILE                The mapping file.
  -o TARGET              The SQL table, the file, or a file's address that
                         starts with ftp://, ftps:// or sftp://.
  -f FORMAT              sql, csv, json, xml or xlsx, if the name does not show it.
  -x NAME                The worksheet of an Excel file.
  -y RANGE               The cells to read there, such as A2..D50.
  -r PATH                The records of an XML file, such as /Customer/Record.
  -l CHARACTER           The separator of a CSV file, or the word tab.
  --dry-run              Show what putdata or deletedata would do.
  --restart              Write all rows of a file that was left unfinished.
  --sqlconnect STRING    SQL Server, sqlite:///FILE or postgresql://...
  --sqlprecommand SQL    Runs in the transaction that writes the rows.
  -w URL                 BCCL's web service address, with the company in it.
  --company NAME         The company, if -w does not name it.
  -u USER, -p KEY        Basic sign-in.
  --auth S2S             Entra sign-in, with --tenantid, --clientid and
                         --clientsecret.
  --allow-http           Allow credentials over plain http.
  --allow-ftp            Allow plain FTP to another computer.
  --remember, --forget   Keep the connection in the keyring, or remove it.
  --escaped              The line's values hold %XX escapes of UTF-8.
  -v                     Say what is going on."""


def is_bccl_line(arguments: Sequence[str]) -> bool:
    from bcdesk.bccl.line import is_flag

    return bool(arguments) and is_flag(arguments[0])


def run_line(arguments: Sequence[str], limits: RunLimits = DEFAULT_LIMITS) -> int:
    if not arguments or arguments[0].lower() in ("-h", "--help", "/?", "-?"):
        click.echo(HELP)
        return ExitCode.DONE if arguments else ExitCode.BAD_INPUT
    if arguments[0] == "--version":
        click.echo(f"bccl, of bcdesk {__version__}")
        return ExitCode.DONE
    try:
        with stopped_by_signals() as stop:
            from bcdesk.bccl import tasks
            from bcdesk.bccl.line import parse_line
            from bcdesk.model.events import Event, Message, Progress

            line = parse_line(arguments)

            def say(text: str) -> None:
                click.echo(sanitize(text))

            def show(event: Event) -> None:
                if isinstance(event, Message) and event.level != "info":
                    click.echo(sanitize(f"Warning: {event.text}"), err=True)
                elif line.verbose and isinstance(event, Message):
                    say(event.text)
                elif line.verbose and isinstance(event, Progress) and event.phase == "reading" and event.rows:
                    say(f"{event.rows:,} of {event.total:,} rows read.")

            tasks.run_line(line, Path.cwd(), say, show, stop, limits)
    except Exception as caught:
        error = as_bcdesk_error(caught)
        click.echo(f"Error: {sanitize(error)}", err=True)
        return error.exit_code
    return ExitCode.DONE


def main() -> None:
    use_utf8()
    tune_memory()
    sys.exit(run_line(sys.argv[1:]))


@click.command("import")
@click.argument("scripts", metavar="SCRIPT...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--url", default="", help="Business Central's address, for lines that have no -w.")
@click.option("--company", default="", metavar="NAME", help="The company, for lines that name none.")
@click.option("--user", default="", help="The BC user, for lines that name nobody.")
@click.option("--client-id", default="", help="The Entra application, for lines that name nobody.")
@click.option("--connect", default="", help="The destination, for lines that have no --sqlconnect.")
@click.option("--allow-http", is_flag=True, help="Allow credentials over plain http.")
@click.option(
    "--code-page",
    metavar="N",
    help="The code page of scripts that are not Unicode, such as 850. By default, that of their chcp, or else 1252.",
)
@click.option("--confirm", is_flag=True, help="Let the lines change tables that the project already has.")
@project_option
@json_option
def import_scripts(
    scripts: tuple[Path, ...], code_page: str | None, confirm: bool, folder: Path, as_json: bool, **connection: Any
) -> None:
    """Turn BCCL's .cmd or .bat scripts into a project that fills the same tables and files."""
    from bcdesk.bccl import importing
    from bcdesk.bccl.connection import ConnectionOptions
    from bcdesk.bccl.line import BcclLine
    from bcdesk.project import Project

    given = ConnectionOptions.of_line(BcclLine(**connection))
    done = importing.import_scripts(scripts, Project.folder_of(folder), given, code_page, confirm)
    projects = [
        {
            "project": str(project.folder),
            "tables": [table.output for table in project.settings.tables if table.adopt],
            "exports": [export.name for export in project.settings.exports],
        }
        for project in done.projects
    ]
    if as_json:
        print_json(vars(done) | {"projects": projects})
        return
    for imported in projects:
        click.echo(sanitize(f"Imported into {imported['project']}: {', '.join(imported['tables']) or 'no tables'}"))
        if imported["exports"]:
            click.echo(sanitize(f"Its exports: {', '.join(imported['exports'])}"))
    for title, lines in (
        ("Unsafe in the scripts", done.unsafe),
        ("Not imported", done.not_understood),
        ("Notes", done.notes),
    ):
        if lines:
            click.echo(sanitize(f"\n{title}:" + "".join(f"\n  - {line}" for line in dict.fromkeys(lines))))
    click.echo(f"\nThe project's folder keeps the reports of its imports in {importing.REPORT_FILE}.")
    click.echo("Next, in the project's folder: `bcdesk check`, then `bcdesk load`, which shows what it would alter.")
