"""What all commands share: options, output, and the way an error ends a command."""

import json
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from bcdesk.model.checks import CheckLine
from bcdesk.model.errors import BcdeskError, InputError

if TYPE_CHECKING:
    from bcdesk.project import Project

PATH = click.Path(path_type=Path)
_JSON = "bcdesk.json"
_Command = TypeVar("_Command", bound=Callable[..., Any])


def _store_json(context: click.Context, _: click.Parameter, wanted: bool) -> bool:
    """An error that ends the command must be printed as JSON too."""
    context.meta[_JSON] = wanted
    return wanted


project_option = click.option(
    "--project",
    "folder",
    type=PATH,
    default=".",
    metavar="DIR",
    help="The project's folder, if it is not the current one.",
)
json_option = click.option("--json", "as_json", is_flag=True, callback=_store_json, is_eager=True, help="Print JSON.")
# A bundle's scripts pass --schedule to every command, whether or not that needs it.
hidden_schedule_option = click.option("--schedule", default="", hidden=True)
table_option = click.option(
    "--table", "tables", multiple=True, metavar="TABLE", help="Only this table, by number or output name. Repeatable."
)
company_option = click.option(
    "--company", "companies", multiple=True, metavar="NAME", help="Only this company. Repeatable."
)


def project_options(command: _Command) -> _Command:
    """Adds --project and --json, which the command receives as `folder` and `as_json`."""
    return project_option(json_option(command))


def open_project(folder: Path) -> "Project":
    from bcdesk.project import Project

    return Project.open(folder)


def refuse_existing(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise InputError("file.exists", f"{path} already exists.", "Name another file, or replace it with --force.")


def exit_with(code: int) -> NoReturn:
    raise click.exceptions.Exit(code)


def print_json(value: Any) -> None:
    import msgspec

    click.echo(json.dumps(msgspec.to_builtins(value), indent=2))


def sanitize(text: object) -> str:
    """Replaces control characters, so that text from BC cannot send commands to the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in str(text))


def echo(text: object, err: bool = False) -> None:
    click.echo(sanitize(text), err=err)


def print_result(as_json: bool, data: object, text: str) -> None:
    if as_json:
        print_json(data)
    else:
        echo(text)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(headings), *([sanitize(cell).replace("\n", " ") for cell in row] for row in rows)]
    widths = [max(len(line[position]) for line in lines) for position in range(len(headings))]
    for line in lines:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_warnings(warnings: Iterable[object]) -> None:
    for warning in warnings:
        echo(f"Warning: {warning!s}", err=True)


def print_error(context: click.Context, error: BcdeskError) -> None:
    if context.meta.get(_JSON):
        print_json({"problem": error.problem})
    echo(f"Error: {error}", err=True)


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
    # Advice that comes with a passed check is shown once, since it often fits every company.
    if line.next_step and (line.status != "ok" or all(other.next_step != line.next_step for other in earlier)):
        click.echo(f"{'':28}{sanitize(line.next_step)}")
