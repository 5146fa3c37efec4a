"""Compiles an exported app into the .app file that Business Central installs."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bcdesk.al_apps import symbols
from bcdesk.al_apps.apps import CONNECTOR, ShippedApp, app_in
from bcdesk.al_apps.builds import NextBuild, prepare_build
from bcdesk.al_apps.compiler import find_compiler
from bcdesk.al_apps.export import export
from bcdesk.al_apps.folder import CORRECT_JSON, manifest_mistake
from bcdesk.al_apps.package import read_package
from bcdesk.al_apps.versions import Version
from bcdesk.files.writing import write_bytes
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.project import Project

_TIMEOUT_SECONDS = 900
_SHOWN_LINES = 30
_MISSING_OBJECT = "AL0185"


@dataclass(frozen=True)
class Build:
    app: Path
    version: str
    compiler: str
    symbols: list[str]
    """The packages that were fetched for this build."""
    warnings: list[str]


def build(
    directory: Path,
    symbols_from: Project | None,
    compiler: Path | None = None,
    dev_port: int | None = None,
    *,
    used: Iterable[Version] = (),
    control: RunControl | None = None,
    secret: str | None = None,
) -> Build:
    """Without `symbols_from`, uses the symbols that are already there. A failure keeps an earlier .app file.

    The app gets a version above those of the folder's earlier builds, and above those that are `used`.
    """
    # First, so that nobody waits for a download only to learn that there is no compiler.
    command = find_compiler(compiler)
    directory = directory.absolute()
    if not (directory / "app.json").is_file():
        export(directory)
    fetched = symbols.fetch_symbols(symbols_from, directory, dev_port, control, secret) if symbols_from else []
    if not any((directory / symbols.FOLDER).glob("*.app")):
        raise InputError(
            "connector.no_symbols",
            f"{directory / symbols.FOLDER} holds no symbols.",
            "Build without --offline, or run AL: Download Symbols in Visual Studio Code.",
        )
    app, planned = app_in(directory), prepare_build(directory, used)
    content, warnings = _compile(command, planned)
    if app:
        read_package(content, f"The app that was built from {directory}")
    if isinstance(app, ShippedApp) and planned.version and planned.version.source < app.version.source:
        warnings.append(f"{directory} holds an older {app.name} than this bcdesk's {app.version}. Export it again.")
    if mistake := manifest_mistake(directory):
        warnings.append(f"{mistake} So the app has no new version, and bcdesk has not checked it. {CORRECT_JSON}")
    path = directory / (app or CONNECTOR).file_name
    write_bytes(path, content)
    planned.record()
    return Build(path, str(planned.version or ""), command[0], [package.file_name for package in fetched], warnings)


def _compile(command: list[str], planned: NextBuild) -> tuple[bytes, list[str]]:
    """Compiles a copy, so that the new version never enters the exported folder, nor an old file this build."""
    with tempfile.TemporaryDirectory(prefix="bcdesk-") as folder:
        copy, app = Path(folder).resolve() / "project", Path(folder) / "built.app"
        for name, content in planned.files.items():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(content)
        shutil.copytree(planned.directory / symbols.FOLDER, copy / symbols.FOLDER, copy_function=shutil.copyfile)
        # Relative, because the compiler splits the path of the symbols at every comma and semicolon.
        arguments = ["/project:.", f"/packagecachepath:{symbols.FOLDER}", f"/out:{app}"]
        status, printed = _run([*command, *arguments], copy)
        lines = [line.replace(str(copy), str(planned.directory)) for line in printed]
        if status != 0 or not app.is_file():
            raise _compile_failed(planned.directory, status, lines)
        return app.read_bytes(), [line for line in lines if "warning" in line.lower()]


def _compile_failed(directory: Path, status: int, lines: list[str]) -> BcdeskError:
    shown = [line for line in lines if "error" in line.lower()][:_SHOWN_LINES] or lines[-_SHOWN_LINES:]
    next_step = f"Open {directory} in Visual Studio Code to see each problem in its place."
    if any(_MISSING_OBJECT in line for line in shown):
        next_step = (
            f'If a missing table belongs to another app, add that app to "dependencies" in {directory / "app.json"}, '
            'with its "id", "name", "publisher" and "version", and run again.'
        )
    what = "\n".join([f"The AL compiler ended with exit code {status} and built no app.", *shown, ""])
    return BcdeskError("connector.compile_failed", what, next_step)


def _run(command: list[str], folder: Path) -> tuple[int, list[str]]:
    # bcdesk's own variables may hold secrets, and the compiler needs none of them.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BCDESK_")}
    try:
        done = subprocess.run(
            command,
            cwd=folder,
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
