"""bcdesk demo: try everything against a stand-in Business Central."""

import signal
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from bcdesk.cli.common import PATH, exit_with, json_option
from bcdesk.cli.runs import run_in_terminal
from bcdesk.cli.window import has_display, open_window
from bcdesk.model.errors import BcdeskError

_rows_option = click.option(
    "--rows", type=click.IntRange(0, 1_000_000_000), metavar="N", help="G/L entries in the first company."
)
_profile_option = click.option(
    "--profile",
    type=click.Choice(["standard", "large"]),
    default="standard",
    help="large has 2,000 tables and 8 companies.",
)
_no_connector_option = click.option(
    "--no-connector", is_flag=True, help="Play a BC without the connector, to copy its APIs or to try installing it."
)


class _OpensByDefault(click.Group):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        if not arguments or arguments[0] not in (*self.commands, "-h", "--help"):
            arguments = ["open", *arguments]
        return super().parse_args(context, arguments)


@click.group(cls=_OpensByDefault)
def demo() -> None:
    """Try bcdesk against a stand-in Business Central. `bcdesk demo [DIR]` is short for `bcdesk demo open [DIR]`."""


@demo.command("open")
@click.argument("directory", metavar="[DIR]", type=PATH, required=False)
@click.option("--no-window", is_flag=True, help="Load the project in the terminal, as happens with no display.")
@_rows_option
@_profile_option
@_no_connector_option
@json_option
def open_demo(
    directory: Path | None, no_window: bool, rows: int | None, profile: str, no_connector: bool, as_json: bool
) -> None:
    """Start the demo and open a ready project.

    The project is kept in DIR, or else in your data folder. With no display, --no-window or --json, it is loaded in the
    terminal. The word `open` may be left out.
    """
    from bcdesk.demo.launch import DEFAULT_ROWS, running_demo
    from bcdesk.demo.project import default_folder
    from bcdesk.runs.request import RunRequest

    folder = directory or default_folder()
    with running_demo(folder, DEFAULT_ROWS if rows is None else rows, profile, not no_connector) as project:
        if has_display() and not (no_window or as_json):
            exit_with(open_window(project.folder))
        # An earlier demo may have had more rows, and their deletion needs no confirmation from a person.
        exit_code = run_in_terminal(project.folder, RunRequest("load", confirm=True), as_json).exit_code or 0
        if not as_json:
            click.echo(f"The project and its database are in {project.folder}")
        exit_with(exit_code)


@demo.command()
@click.argument("directory", metavar="DIR", type=PATH)
@_rows_option
@_profile_option
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The port to serve on. By default, any free one."
)
@_no_connector_option
@click.option("--until-input-ends", is_flag=True, hidden=True)
def serve(
    directory: Path, rows: int | None, profile: str, port: int, no_connector: bool, until_input_ends: bool
) -> None:
    """Write a project to DIR, print the demo's url as the first line, and serve until stopped."""
    from bcdesk.demo.project import write_project
    from bcdesk.demo.server import DemoServer

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    apps = not no_connector
    server = DemoServer(rows=20_000 if rows is None else rows, profile=profile, port=port, connector=apps, writer=apps)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            stack.enter_context(server)
        except OSError as error:
            raise BcdeskError(
                "demo.port", f"The demo cannot listen on port {port}: {error.strerror}.", "Choose another --port."
            ) from None
        write_project(directory, server.url, server.companies, not no_connector)
        click.echo(server.url)
        if until_input_ends:
            sys.stdin.buffer.read()
            return
        click.echo(f'Serving until Ctrl+C. In another terminal: bcdesk load --project "{directory}"', err=True)
        while True:
            time.sleep(1)
