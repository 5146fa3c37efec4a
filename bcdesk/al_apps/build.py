"""Compiles an exported app, with Microsoft's compiler, into the .app file that Business Central installs."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bcdesk.al_apps import symbols
from bcdesk.al_apps.apps import CONNECTOR, ShippedApp, app_in
from bcdesk.al_apps.export import export
from bcdesk.al_apps.folder import CORRECT_JSON, json_text, manifest_mistake, project_files, read_manifest
from bcdesk.al_apps.package import read_package
from bcdesk.al_apps.versions import Version, next_build
from bcdesk.files.writing import write_bytes
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy
from bcdesk.project import Project

_TIMEOUT_SECONDS = 900
_SHOWN_LINES = 30
_MISSING_OBJECT = "AL0185"

RECORD = ".bcdesk-builds.json"

_KEPT_VERSIONS = 50

_TOOL_PACKAGE = "Microsoft.Dynamics.BusinessCentral.Development.Tools"
_HOW_TO_INSTALL = Remedy.INSTALL_COMPILER.of(_TOOL_PACKAGE)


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


def _compile(command: list[str], planned: "NextBuild") -> tuple[bytes, list[str]]:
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


class _Record(msgspec.Struct):
    digest: str = ""
    versions: list[Version] = []
    """Of the builds from the files that had this digest."""


@dataclass(frozen=True)
class NextBuild:
    """The folder's files, with a new version in this copy of app.json. The folder's own stays as it was exported."""

    directory: Path
    files: dict[str, bytes]
    version: Version | None
    """None if app.json has no version that can be read. The compiler explains that best."""
    digest: str

    def record(self) -> None:
        if self.version:
            earlier = _read_record(self.directory)
            versions = earlier.versions if earlier.digest == self.digest else []
            record = _Record(self.digest, [*versions, self.version][-_KEPT_VERSIONS:])
            write_bytes(self.directory / RECORD, msgspec.json.encode(record))


def prepare_build(directory: Path, used: Iterable[Version] = ()) -> NextBuild:
    """`used` holds versions that BC has already seen."""
    files, manifest = project_files(directory), read_manifest(directory)
    digest, source = _digest(files), Version.parse(manifest.get("version"))
    if source is None:
        return NextBuild(directory, files, None, digest)
    used = [*used, *_read_record(directory).versions]
    if isinstance(app_in(directory), ShippedApp):
        # The first three numbers say what the code can do, so they must never be borrowed from a later release.
        used = [each for each in used if each.source == source.source]
    version = next_build(source, used)
    stamped = json_text(manifest | {"version": str(version)}).encode()
    return NextBuild(directory, files | {"app.json": stamped}, version, digest)


def versions_built(directory: Path) -> list[Version]:
    """The versions that were built from the folder as it is now."""
    record = _read_record(directory)
    return record.versions if record.digest == _digest(project_files(directory)) else []


def _read_record(directory: Path) -> _Record:
    try:
        return msgspec.json.decode((directory / RECORD).read_bytes(), type=_Record)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return _Record()


def _digest(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, content in sorted(files.items()):
        digest.update(os.fsencode(name) + b"\0" + hashlib.sha256(content).digest())
    return digest.hexdigest()


def find_compiler(explicit: Path | None = None) -> list[str]:
    """The command that compiles, without its arguments."""
    if explicit is not None:
        program = shutil.which(str(explicit.absolute())) or shutil.which(str(explicit))
        if program is None:
            raise InputError("connector.no_compiler", f"{explicit} is not a program that can run.", _HOW_TO_INSTALL)
    else:
        program = next(filter(None, _candidates()), None)
        if program is None:
            raise BcdeskError("connector.no_compiler", "No AL compiler is installed.", _HOW_TO_INSTALL)
    # The compiler runs in another folder, where a relative entry of PATH would mean something else.
    program = str(Path(program).absolute())
    # The tool wraps the compiler and passes on whatever follows its compile command.
    return [program, "compile"] if Path(program).stem.lower() in ("al", "altool") else [program]


def _candidates() -> Iterator[str | None]:
    yield shutil.which("alc")
    for extension in _extensions():
        yield shutil.which("alc", path=extension / "bin" / sys.platform)
        yield shutil.which("alc", path=extension / "bin")
    # Not from PATH: there, al is more often the assembly linker of .NET Framework or Mono.
    dotnet_home = Path(os.environ.get("DOTNET_CLI_HOME") or Path.home())
    yield shutil.which("al", path=dotnet_home / ".dotnet" / "tools")


def _extensions() -> list[Path]:
    """The installed versions of the AL Language extension, newest first."""
    found = Path.home().glob(".vscode*/extensions/ms-dynamics-smb.al-[0-9]*")
    return sorted(found, key=lambda folder: [int(part) for part in re.findall(r"\d+", folder.name)], reverse=True)
