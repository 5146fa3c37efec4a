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
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from bcdesk.al_apps.apps import CONNECTOR, ShippedApp, Version, app_in
from bcdesk.al_apps.export import export
from bcdesk.al_apps.folder import JSON_ADVICE, json_text, manifest_syntax_error, project_files, read_manifest
from bcdesk.al_apps.package import read_package
from bcdesk.al_apps.symbols import SYMBOLS_FOLDER, fetch_symbols
from bcdesk.files.versioned import read_versioned
from bcdesk.files.writing import write_bytes
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy
from bcdesk.project import Project

_FIRST_BUILD = datetime(2025, 1, 1, tzinfo=UTC)

_TIMEOUT_SECONDS = 900
_SHOWN_LINES = 30
_MISSING_OBJECT_ERROR = "AL0185"

BUILD_RECORD = ".bcdesk-builds.json"

_KEPT_VERSIONS = 50

_HOW_TO_INSTALL = Remedy.INSTALL_COMPILER.of("Microsoft.Dynamics.BusinessCentral.Development.Tools")


@dataclass(frozen=True)
class BuildResult:
    app: Path
    version: str
    compiler: str
    symbols: list[str]
    """The packages that were fetched for this build."""
    warnings: list[str]


class _BuildRecord(msgspec.Struct):
    digest: str = ""
    versions: list[Version] = []
    """The versions that were built from the files with this digest."""


@dataclass(frozen=True)
class PreparedBuild:
    """The folder's files, with a new version in this copy of app.json. The folder's own stays as it was exported."""

    directory: Path
    files: dict[str, bytes]
    version: Version | None
    """This is None if app.json has no readable version. The compiler explains that best."""
    digest: str

    def record(self) -> None:
        if self.version:
            earlier = _read_record(self.directory)
            versions = earlier.versions if earlier.digest == self.digest else []
            record = _BuildRecord(self.digest, [*versions, self.version][-_KEPT_VERSIONS:])
            write_bytes(self.directory / BUILD_RECORD, msgspec.json.encode(record))


def build(
    directory: Path,
    symbols_from: Project | None,
    compiler: Path | None = None,
    dev_port: int | None = None,
    used: Iterable[Version] = (),
    control: RunControl | None = None,
    secret: str | None = None,
) -> BuildResult:
    """Without `symbols_from`, uses the symbols that are already there. A failure keeps an earlier .app file.

    The app gets a version above those of the folder's earlier builds, and above those that are `used`.
    """
    # This comes first, so that nobody waits for a download only to learn that there is no compiler.
    command = find_compiler(compiler)
    directory = directory.absolute()
    if not (directory / "app.json").is_file():
        export(directory)
    fetched = fetch_symbols(symbols_from, directory, dev_port, control, secret) if symbols_from else []
    if not any((directory / SYMBOLS_FOLDER).glob("*.app")):
        raise InputError(
            "connector.no_symbols",
            f"{directory / SYMBOLS_FOLDER} holds no symbols.",
            "Build without --offline, or run AL: Download Symbols in Visual Studio Code.",
        )
    app, prepared = app_in(directory), prepare_build(directory, used)
    content, warnings = _compile(command, prepared)
    if app:
        read_package(content, f"The app that was built from {directory}")
    if isinstance(app, ShippedApp) and prepared.version and prepared.version.source < app.version.source:
        warnings.append(f"{directory} holds an older {app.name} than this bcdesk's {app.version}. Export it again.")
    if syntax_error := manifest_syntax_error(directory):
        warnings.append(f"{syntax_error} So the app has no new version, and bcdesk has not checked it. {JSON_ADVICE}")
    path = directory / (app or CONNECTOR).file_name
    write_bytes(path, content)
    prepared.record()
    symbol_files = [package.file_name for package in fetched]
    return BuildResult(path, str(prepared.version or ""), command[0], symbol_files, warnings)


def _compile(command: list[str], prepared: PreparedBuild) -> tuple[bytes, list[str]]:
    """Returns the package and the compiler's warnings. It compiles a copy, so the exported folder keeps its version."""
    with tempfile.TemporaryDirectory(prefix="bcdesk-") as folder:
        copy, app = Path(folder).resolve() / "project", Path(folder) / "built.app"
        for name, content in prepared.files.items():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(content)
        shutil.copytree(prepared.directory / SYMBOLS_FOLDER, copy / SYMBOLS_FOLDER, copy_function=shutil.copyfile)
        # The paths are relative, because the compiler splits the path of the symbols at every comma and semicolon.
        arguments = ["/project:.", f"/packagecachepath:{SYMBOLS_FOLDER}", f"/out:{app}"]
        status, printed = _run_compiler([*command, *arguments], copy)
        lines = [line.replace(str(copy), str(prepared.directory)) for line in printed]
        if status != 0 or not app.is_file():
            raise _compile_error(prepared.directory, status, lines)
        return app.read_bytes(), [line for line in lines if "warning" in line.lower()]


def _compile_error(directory: Path, status: int, lines: list[str]) -> BcdeskError:
    errors = [line for line in lines if "error" in line.lower()]
    shown = errors[:_SHOWN_LINES] if errors else lines[-_SHOWN_LINES:]
    next_step = f"Open {directory} in Visual Studio Code to see each problem in its place."
    if any(_MISSING_OBJECT_ERROR in line for line in shown):
        next_step = (
            f'If a missing table belongs to another app, add that app to "dependencies" in {directory / "app.json"}, '
            'with its "id", "name", "publisher" and "version", and run again.'
        )
    what = "\n".join([f"The AL compiler ended with exit code {status} and built no app.", *shown, ""])
    return BcdeskError("connector.compile_failed", what, next_step)


def _run_compiler(command: list[str], folder: Path) -> tuple[int, list[str]]:
    # bcdesk's own variables may hold secrets, and the compiler needs none of them.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BCDESK_")}
    try:
        process = subprocess.run(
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
        lines = process.stdout.decode(errors="replace").splitlines()
        return process.returncode, [line for line in lines if line.strip()]
    raise BcdeskError("connector.compile_failed", f"The AL compiler {command[0]} {cause}.", Remedy.REINSTALL_COMPILER)


def prepare_build(directory: Path, used: Iterable[Version] = ()) -> PreparedBuild:
    """Gives the build a version that is neither in `used` nor in the folder's record of earlier builds."""
    files, manifest = project_files(directory), read_manifest(directory)
    digest, exported = _digest(files), Version.parse(manifest.get("version"))
    if exported is None:
        return PreparedBuild(directory, files, None, digest)
    used = [*used, *_read_record(directory).versions]
    if isinstance(app_in(directory), ShippedApp):
        # The first three numbers say what the code can do, so they must never be borrowed from a later release.
        used = [version for version in used if version.source == exported.source]
    version = next_build_version(exported, used)
    stamped = json_text(manifest | {"version": str(version)}).encode()
    return PreparedBuild(directory, files | {"app.json": stamped}, version, digest)


def versions_built(directory: Path) -> list[Version]:
    """The versions that were built from the folder as it is now."""
    record = _read_record(directory)
    return record.versions if record.digest == _digest(project_files(directory)) else []


def _read_record(directory: Path) -> _BuildRecord:
    return read_versioned(directory / BUILD_RECORD, _BuildRecord) or _BuildRecord()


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
        program = next(filter(None, _installed_compilers()), None)
        if program is None:
            raise BcdeskError("connector.no_compiler", "No AL compiler is installed.", _HOW_TO_INSTALL)
    # The compiler runs in another folder, where a relative entry of PATH would mean something else.
    program = str(Path(program).absolute())
    # The tool wraps the compiler and passes on whatever follows its compile command.
    return [program, "compile"] if Path(program).stem.lower() in ("al", "altool") else [program]


def _installed_compilers() -> Iterator[str | None]:
    yield shutil.which("alc")
    for extension in _vs_code_extensions():
        yield shutil.which("alc", path=extension / "bin" / sys.platform)
        yield shutil.which("alc", path=extension / "bin")
    # PATH is not searched for al, which there is more often the assembly linker of .NET Framework or Mono.
    dotnet_home = Path(os.environ.get("DOTNET_CLI_HOME") or Path.home())
    yield shutil.which("al", path=dotnet_home / ".dotnet" / "tools")


def _vs_code_extensions() -> list[Path]:
    """The installed versions of the AL Language extension, newest first."""
    folders = Path.home().glob(".vscode*/extensions/ms-dynamics-smb.al-[0-9]*")
    return sorted(folders, key=lambda folder: [int(part) for part in re.findall(r"\d+", folder.name)], reverse=True)


def next_build_version(source: Version, used: Iterable[Version]) -> Version:
    """A version above `source` and all that are `used`.

    BC refuses a second package with the same id and version, even after a failed deployment or from another tenant.
    So the build number is the time in seconds, which also rises between folders and machines that share no record.
    """
    seconds = int((datetime.now(UTC) - _FIRST_BUILD).total_seconds())
    highest = max([source, *used])
    return highest._replace(build=max(seconds, highest.build + 1))
