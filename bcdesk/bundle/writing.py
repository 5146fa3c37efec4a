"""Putting a bundle into the project's folder. A list of digests tells bcdesk's own files from edited ones."""

import json
import re
from dataclasses import dataclass
from itertools import count
from typing import Literal

import msgspec

from bcdesk.bundle.building import Bundle
from bcdesk.bundle.handover import CHECKLIST, checklist
from bcdesk.files.generated import EDITED_STATES, FileState, digest, state_of
from bcdesk.files.paths import retry_while_in_use
from bcdesk.files.reading import read_bytes, read_text
from bcdesk.files.versioned import FORMAT_VERSION, decode_versioned
from bcdesk.files.writing import write_bytes, write_text
from bcdesk.model.errors import BcdeskError, HeldBack, InputError
from bcdesk.project import Project

MANIFEST = "tasks/bundle.json"
_OWN_PATH = re.compile(r"(?:tasks/|companies/)?[\w-]+\.(?:cmd|xml|ps1|sql|html)|tasks/fields\.json", re.ASCII)

OnEdit = Literal["stop", "keep", "replace"]


class _Manifest(msgspec.Struct):
    version: int
    files: dict[str, str]


class EditedFiles(HeldBack):
    def __init__(self, paths: list[str]) -> None:
        super().__init__(
            "held.edited",
            f"Nothing was written, because these files were edited or are not bcdesk's: {', '.join(paths)}.",
            "Run `bcdesk bundle` with --force to replace them and keep a copy, or with --keep-edits to leave them.",
        )
        self.paths = paths


@dataclass(frozen=True)
class FileChange:
    path: str
    state: FileState
    data: bytes | None
    """It is None for a file that the bundle no longer has."""


@dataclass(frozen=True)
class FileResult:
    path: str
    status: Literal["written", "unchanged", "removed", "kept"]
    backup: str = ""


def plan_changes(bundle: Bundle) -> list[FileChange]:
    project, digests = bundle.project, _read_digests(bundle.project)
    wanted: dict[str, bytes | None] = {file.path: file.data for file in (*bundle.files, *bundle.mappings)}
    wanted |= {path: None for path in digests if path not in wanted and project.path(path).exists()}
    kept = {file.path for file in bundle.files if file.is_kept}
    return [
        FileChange(path, "current" if path in kept else _file_state(project, path, data, digests.get(path)), data)
        for path, data in wanted.items()
    ]


def _file_state(project: Project, path: str, wanted: bytes | None, recorded: str | None) -> FileState:
    if not project.existing_path(path).exists():
        return "new"
    found = read_bytes(project.existing_path(path), "file")
    # A checklist that was written before there was a project has no record, but is still bcdesk's own.
    if path == CHECKLIST and found != wanted and digest(found) == digest(checklist(None).encode()):
        return "outdated"
    return state_of(found, wanted, recorded)


def write_bundle(bundle: Bundle, on_edit: OnEdit = "stop") -> list[FileResult]:
    """A file that is replaced in spite of an edit stays beside it, as .bak."""
    project, changes = bundle.project, plan_changes(bundle)
    conflicts = [change.path for change in changes if change.state == "conflict"]
    if conflicts and on_edit == "stop":
        raise EditedFiles(conflicts)
    results = [_apply(project, change, on_edit) for change in changes]
    earlier = _read_digests(project)
    digests = {file.path: earlier.get(file.path, "") if file.is_kept else digest(file.data) for file in bundle.files}
    _write_digests(project, digests)
    return results


def record_as_generated(project: Project, path: str) -> None:
    """Records a file of the bundle that was written ahead of the rest, so that it counts as no edit."""
    _write_digests(project, _read_digests(project) | {path: digest(read_bytes(project.path(path), "file"))})


def _write_digests(project: Project, digests: dict[str, str]) -> None:
    write_text(project.path(MANIFEST), json.dumps({"version": FORMAT_VERSION, "files": digests}, indent=2) + "\n")


def _apply(project: Project, change: FileChange, on_edit: OnEdit) -> FileResult:
    path, backup = project.existing_path(change.path), ""
    if change.state == "current":
        return FileResult(change.path, "unchanged")
    if change.state in EDITED_STATES:
        if on_edit != "replace":
            return FileResult(change.path, "kept")
        names = (f"{change.path}.{number}.bak" for number in count(1))
        backup = next(name for name in names if not project.path(name).exists())
        write_bytes(project.path(backup), read_bytes(path, "file"))
    if change.data is None:
        try:
            retry_while_in_use(path.unlink)
        except OSError as error:
            what = f"{path} cannot be removed: {error.strerror}."
            raise BcdeskError("file.unwritable", what, "Check the folder's permissions.") from None
        return FileResult(change.path, "removed", backup)
    write_bytes(path, change.data)
    return FileResult(change.path, "written", backup)


def _read_digests(project: Project) -> dict[str, str]:
    """Without a readable list, every file that differs counts as edited."""
    path = project.path(MANIFEST)
    if not path.exists():
        return {}
    later = InputError("bundle.version", f"{path} was written by a later bcdesk.", "Upgrade bcdesk.")
    manifest = decode_versioned(read_text(path, "list of files"), _Manifest, later)
    if manifest is None:
        return {}
    return {name: recorded for name, recorded in manifest.files.items() if _OWN_PATH.fullmatch(name)}
