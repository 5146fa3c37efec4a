"""What all commands share: options, output, and the way an error ends a command."""

import json
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from bcdesk.model.checks import CheckLine
from bcdesk.model.errors import BcdeskError, InputError

_JSON = "bcdesk.json"


def _note_json(context: click.Context, _: click.Parameter, wanted: bool) -> bool:
    context.meta[_JSON] = wanted
    return wanted


project_option = click.option(
    "--project",
    "folder",
    type=click.Path(path_type=Path),
    default=".",
    metavar="DIR",
    help="The project's folder, if it is not the current one.",
)
json_option = click.option("--json", "as_json", is_flag=True, callback=_note_json, is_eager=True, help="Print JSON.")
hidden_schedule_option = click.option("--schedule", default="", hidden=True)
table_option = click.option(
    "--table", "tables", multiple=True, metavar="TABLE", help="Only this table, by number or output name. Repeatable."
)
company_option = click.option(
    "--company", "companies", multiple=True, metavar="NAME", help="Only this company. Repeatable."
)


def print_json(value: Any) -> None:
    import msgspec

    click.echo(json.dumps(msgspec.to_builtins(value), indent=2))


def sanitize(text: object) -> str:
    """Text from BC must not be able to steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in str(text))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(headings), *([sanitize(cell).replace("\n", " ") for cell in row] for row in rows)]
    widths = [max(len(line[position]) for line in lines) for position in range(len(headings))]
    for line in lines:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_warnings(warnings: Iterable[object]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {sanitize(str(warning))}", err=True)


def print_error(context: click.Context, error: BcdeskError) -> None:
    if context.meta.get(_JSON):
        print_json({"problem": error.problem})
    click.echo(f"Error: {sanitize(error)}", err=True)


def use_utf8() -> None:
    """Redirected output on Windows gets a legacy code page, in which a company such as Łódź cannot be written."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="replace")


@contextmanager
def stopped_by_signals() -> Iterator[threading.Event]:
    """The first Ctrl+C asks the run to stop in good order. A second one ends the process, which is just as safe."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    in_main_thread = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM) if in_main_thread}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def read_secret(question: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(question, hide_input=True, err=True))
    try:
        # PowerShell puts a byte order mark before what it pipes.
        return sys.stdin.buffer.readline(100_000).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InputError("secret.encoding", "The secret that was piped in is not UTF-8.", "Type it instead.") from None


def print_check(line: CheckLine, earlier: Sequence[CheckLine]) -> None:
    colour = {"ok": "green", "warning": "yellow", "failed": "red"}[line.status]
    click.echo(f"{click.style(line.status.ljust(8), fg=colour)}{sanitize(line.name):<19} {sanitize(line.detail)}")
    # The same advice often fits every company.
    if line.next_step and (line.status != "ok" or all(each.next_step != line.next_step for each in earlier)):
        click.echo(f"{'':28}{sanitize(line.next_step)}")
