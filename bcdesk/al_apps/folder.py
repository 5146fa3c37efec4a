"""Reads an app's source folder, and writes to it without losing anybody's edits."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bcdesk.files.generated import EDITED_STATES, digest, state_of
from bcdesk.model.errors import InputError

_DECLARATION = re.compile(r'^[ \t]*([a-z]+)[ \t]+([0-9]{1,9})[ \t]+(?:"([^"\n]+)"|(\w+))', re.MULTILINE | re.IGNORECASE)

# The record holds a digest of each file as it was written, so a later export can tell an edit from an older release.
EXPORT_RECORD = ".bcdesk-export.json"
LAUNCH_FILE = ".vscode/launch.json"
JSON_ADVICE = "Correct that line. bcdesk takes no comments there, and no comma after a last item."

# Besides code and manifests, a partner may have added translations, logos, report layouts and control add-ins.
_PROJECT_SUFFIXES = {".al", ".json", ".xml", ".xlf", ".png", ".jpg", ".rdl", ".rdlc", ".docx", ".js", ".css"}
_LAUNCH_TARGETS = [
    {"name": "Online sandbox", "environmentType": "Sandbox", "environmentName": "Sandbox"},
    {
        "name": "On premises",
        "environmentType": "OnPrem",
        "server": "http://localhost",
        "serverInstance": "BC",
        "authentication": "UserPassword",
    },
]


class AlObject(NamedTuple):
    kind: str
    id: int
    name: str
    """The name and the kind are in lower case, because AL ignores case."""


def declared_objects(content: bytes) -> list[AlObject]:
    matches = _DECLARATION.findall(content.decode("utf-8-sig", errors="replace"))
    return [AlObject(kind.lower(), int(number), (quoted or bare).lower()) for kind, number, quoted, bare in matches]


@dataclass(frozen=True)
class FolderUpdate:
    """What an export will do. Planning it writes nothing, so two folders can be checked before either changes."""

    directory: Path
    changes: dict[str, bytes]
    obsolete: list[str]
    record: dict[str, Any]

    @property
    def changes_source(self) -> bool:
        return bool(self.obsolete) or any(name != LAUNCH_FILE for name in self.changes)

    def write(self) -> None:
        with _explaining_os_errors(self.directory):
            for name, content in self.changes.items():
                (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
                (self.directory / name).write_bytes(content)
            for name in self.obsolete:
                (self.directory / name).unlink()
            (self.directory / EXPORT_RECORD).write_bytes(json_text(self.record).encode())


def read_export_record(directory: Path) -> dict[str, Any]:
    """The last export's record, which has at least `idBase` and `files`. It is empty if there is no usable one."""
    with _explaining_os_errors(directory):
        try:
            record = json.loads((directory / EXPORT_RECORD).read_bytes())
            return {**record, "idBase": int(record["idBase"]), "files": dict(record["files"])}
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            # With no usable record, every file that differs counts as edited, which errs on the safe side.
            return {}


def earlier_id_base(directory: Path, app_id: str) -> int | None:
    """The first object id of an earlier export. If the record is lost, app.json still has it."""
    if record := read_export_record(directory):
        return int(record["idBase"])
    match read_manifest(directory):
        case {"id": manifest_id, "idRanges": [{"from": int(first)}]} if manifest_id == app_id:
            return first
    return None


def plan_update(directory: Path, sources: Mapping[str, str], record: Mapping[str, Any], force: bool) -> FolderUpdate:
    """Refuses edited files unless `force` is set. launch.json and app.json's dependencies are meant to be edited."""
    earlier_digests = read_export_record(directory).get("files", {})
    generated = {name: text.encode() for name, text in sources.items()}
    digests = {name: digest(content) for name, content in generated.items()}
    wanted = dict(generated)

    with _explaining_os_errors(directory):
        obsolete = _obsolete_files(directory, wanted, earlier_digests)
        existing = [name for name in [*wanted, *obsolete] if (directory / name).exists()]
        on_disk = {name: (directory / name).read_bytes() for name in existing}
        has_launch = (directory / LAUNCH_FILE).exists()
    manifest, wanted_manifest = read_manifest(directory), json.loads(wanted["app.json"])
    if manifest.get("id") == wanted_manifest["id"]:
        dependencies = manifest.get("dependencies")
        is_as_written = digest(on_disk["app.json"]) == earlier_digests.get("app.json")
        # Neither dependencies nor an editor's layout count as an edit, though forcing restores the layout.
        if dependencies or not (is_as_written or force):
            on_disk["app.json"] = json_text(manifest | {"dependencies": []}).encode()
        if dependencies:
            wanted["app.json"] = json_text(wanted_manifest | {"dependencies": dependencies}).encode()

    edited = [
        name
        for name, content in on_disk.items()
        if state_of(content, generated.get(name), earlier_digests.get(name)) in EDITED_STATES
    ]
    if edited and not force:
        # Forcing would lose the dependencies that were being added.
        if syntax_error := manifest_syntax_error(directory):
            raise InputError("connector.edited", syntax_error, JSON_ADVICE)
        raise InputError(
            "connector.edited",
            f"{directory} holds files that bcdesk did not write or that were edited since: {', '.join(edited)}.",
            "Export to another folder, or add --force to replace them.",
        )

    changes = {
        name: content
        for name, content in wanted.items()
        if name not in on_disk or digest(on_disk[name]) != digests[name]
    }
    if not has_launch:
        targets = [{"type": "al", "request": "launch", "launchBrowser": False} | target for target in _LAUNCH_TARGETS]
        changes[LAUNCH_FILE] = json_text({"version": "0.2.0", "configurations": targets}).encode()
    return FolderUpdate(directory, changes, obsolete, {**record, "files": digests})


def _obsolete_files(directory: Path, wanted: Mapping[str, bytes], earlier_digests: Mapping[str, str]) -> list[str]:
    """The files that an earlier export wrote and this one does not, and any other that would declare an object twice.

    Only files that are really in the project count, so the record cannot name one outside it.
    """
    declared = {(item.kind, item.name) for content in wanted.values() for item in declared_objects(content)}
    written = [f"src/{path.name}" for path in (directory / "src").glob("*") if f"src/{path.name}" in earlier_digests]
    declaring = [
        name
        for name, content in al_files(directory).items()
        if any((item.kind, item.name) in declared for item in declared_objects(content))
    ]
    return sorted(name for name in {*written, *declaring} if not _is_wanted(directory, name, wanted))


def _is_wanted(directory: Path, name: str, wanted: Mapping[str, bytes]) -> bool:
    """Where the file system ignores case, a file whose name differs only in case is the wanted one."""
    alike = [directory / other for other in wanted if other.lower() == name.lower()]
    return any(path.exists() and path.samefile(directory / name) for path in alike)


def project_files(directory: Path, suffixes: Collection[str] = _PROJECT_SUFFIXES) -> dict[str, bytes]:
    """What the compiler takes in, by relative path, without hidden files or the folders of other projects."""
    contents = {}
    with _explaining_os_errors(directory):
        for folder, children, names in os.walk(directory):
            children[:] = [name for name in children if name[0] != "." and not Path(folder, name, "app.json").exists()]
            for path in (Path(folder, name) for name in names if not name.startswith(".")):
                if path.suffix.lower() in suffixes:
                    contents[path.relative_to(directory).as_posix()] = path.read_bytes()
    return dict(sorted(contents.items()))


def al_files(directory: Path) -> dict[str, bytes]:
    return project_files(directory, [".al"])


def read_manifest(directory: Path) -> dict[str, Any]:
    """The folder's app.json. One that cannot be read counts as empty, because the compiler explains it best."""
    try:
        manifest = json.loads((directory / "app.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def manifest_syntax_error(directory: Path) -> str:
    """Says why the folder's app.json is not JSON. The text is empty if the file is valid or missing."""
    path = directory / "app.json"
    try:
        json.loads(path.read_bytes())
    except OSError:
        return ""
    except ValueError as error:
        return f"{path} is not valid JSON: {error}."
    return ""


def json_text(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


@contextmanager
def _explaining_os_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            "connector.export_failed",
            f"The app could not be written to {directory}: {error.strerror}.",
            "Name a folder that you may write to.",
        ) from error
