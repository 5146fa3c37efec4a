"""Compiles an exported app into the .app file that Business Central installs."""

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bcdesk.connector import symbols
from bcdesk.connector.apps import KEYS_ID, TASKS_ID
from bcdesk.connector.compiler import find_compiler
from bcdesk.connector.export import export
from bcdesk.connector.folder import read_manifest
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.files import replacing
from bcdesk.project import Project

APP_FILE = "bcdesk_connector.app"
KEYS_APP_FILE = "bcdesk_version_keys.app"
TASKS_APP_FILE = "bcdesk_service_tasks.app"

_OTHER_FILES = {KEYS_ID: KEYS_APP_FILE, TASKS_ID: TASKS_APP_FILE}
_TIMEOUT_SECONDS = 900
_SHOWN_LINES = 30


@dataclass(frozen=True)
class Build:
    app: Path
    compiler: str
    symbols: list[str]
    """The packages that were fetched for this build."""
    warnings: list[str]


def build(
    directory: Path, symbols_from: Project | None, compiler: Path | None = None, dev_port: int | None = None
) -> Build:
    """Without `symbols_from`, uses the symbols that are already there. A failure keeps an earlier .app file."""
    # First, so that nobody waits for a download only to learn that there is no compiler.
    command = find_compiler(compiler)
    directory = directory.absolute()
    if not (directory / "app.json").is_file():
        export(directory)
    fetched = symbols.fetch_symbols(symbols_from, directory, dev_port) if symbols_from else []
    if not any((directory / symbols.FOLDER).glob("*.app")):
        raise InputError(
            "connector.no_symbols",
            f"{directory / symbols.FOLDER} holds no symbols.",
            "Build without --offline, or run AL: Download Symbols in Visual Studio Code.",
        )
    name = _OTHER_FILES.get(str(read_manifest(directory).get("id")), APP_FILE)
    warnings = _compile(command, directory, name)
    return Build(directory / name, command[0], [package.file_name for package in fetched], warnings)


def _compile(command: list[str], directory: Path, name: str) -> list[str]:
    # An empty folder of its own, so that a file from an earlier build cannot pass for this one's.
    with tempfile.TemporaryDirectory(prefix="bcdesk-") as folder:
        app = Path(folder) / name
        arguments = [f"/project:{directory}", f"/packagecachepath:{directory / symbols.FOLDER}", f"/out:{app}"]
        status, lines = _run([*command, *arguments])
        if status != 0 or not app.is_file():
            shown = [line for line in lines if "error" in line.lower()][:_SHOWN_LINES] or lines[-_SHOWN_LINES:]
            raise BcdeskError(
                "connector.compile_failed",
                "\n".join([f"The AL compiler ended with exit code {status} and built no app.", *shown, ""]),
                f"Open {directory} in Visual Studio Code to see each problem in its place.",
            )
        with replacing(directory / name) as scratch:
            shutil.copyfile(app, scratch)
    return [line for line in lines if "warning" in line.lower()]


def _run(command: list[str]) -> tuple[int, list[str]]:
    # bcdesk's own variables may hold secrets, and the compiler needs none of them.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BCDESK_")}
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except OSError as error:
        cause = f"could not be started: {error.strerror}"
    except subprocess.TimeoutExpired:
        cause = f"did not finish within {_TIMEOUT_SECONDS // 60} minutes"
    else:
        return done.returncode, [line for line in done.stdout.decode(errors="replace").splitlines() if line.strip()]
    raise BcdeskError(
        "connector.compile_failed",
        f"The AL compiler {command[0]} {cause}.",
        "Install it again, or name another with --compiler.",
    )
