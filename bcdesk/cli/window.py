"""Opening the window. This is the only place where the engine's package reaches for Qt."""

import os
import sys
from pathlib import Path

import click

from bcdesk.cli.common import PATH, exit_with
from bcdesk.model.errors import BcdeskError, InputError, as_bcdesk_error


def has_display() -> bool:
    if sys.platform in ("win32", "darwin"):
        return True
    return any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))


def open_window(folder: Path | None) -> int:
    if not has_display():
        raise BcdeskError(
            "window.no_display", "There is no display to open the window on.", "See `bcdesk --help` for the commands."
        )
    try:
        from bcdesk_ui.app import run_window
    except ImportError as error:
        needs = "Windows Server 2019 or later" if sys.platform == "win32" else "Qt's system libraries"
        raise BcdeskError(
            "window.no_qt",
            f"The window cannot start, because Qt did not load: {str(error).rstrip('.')}.",
            f"The window needs {needs}. Every command still works: see `bcdesk --help`.",
        ) from None
    return run_window(folder)


def main() -> None:
    """Starts the program that has no console, where only a message box can say why the window did not open."""
    try:
        gui(sys.argv[1:], standalone_mode=False, windows_expand_args=False)
    except Exception as error:
        if isinstance(error, click.ClickException):
            error = InputError("usage", error.format_message(), "The only argument is a project's folder.")
        failure = as_bcdesk_error(error)
        _show_in_box(f"{failure.what}\n\n{failure.next_step}")
        sys.exit(failure.exit_code)


def _show_in_box(text: str) -> None:
    if sys.platform == "win32":
        import ctypes

        error_icon = 0x10
        ctypes.windll.user32.MessageBoxW(None, text, "bcdesk", error_icon)
    else:
        click.echo(text, err=True)


@click.command()
@click.argument("directory", metavar="[DIR]", type=PATH, required=False)
def gui(directory: Path | None = None) -> None:
    """Open the window, on the project in DIR or in the current folder."""
    from bcdesk.project import FILE_NAME, Project

    if directory:
        directory = Project.existing_folder(directory)
    elif Path(FILE_NAME).exists():
        directory = Path.cwd()
    exit_with(open_window(directory))
