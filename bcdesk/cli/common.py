"""What all commands share: their options, their input, and the ways in which they end."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from bcdesk.cli.output import echo, print_json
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


def print_error(context: click.Context, error: BcdeskError) -> None:
    if context.meta.get(_JSON):
        print_json({"problem": error.problem})
    echo(f"Error: {error}", err=True)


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
