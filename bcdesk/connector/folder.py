"""Writes an app's source into a folder without losing anybody's edits."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bcdesk.model.errors import InputError

# Holds a digest of each file as it was written, which is how a later export tells an edit from an older release.
RECORD = ".bcdesk-export.json"
LAUNCH = ".vscode/launch.json"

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


@dataclass(frozen=True)
class Update:
    """What an export will do. Planning it writes nothing, so two folders can be checked before either changes."""

    directory: Path
    changes: dict[str, bytes]
    left_over: list[str]
    record: dict[str, Any]

    def write(self) -> None:
        with _explained(self.directory):
            for name, content in self.changes.items():
                (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
                (self.directory / name).write_bytes(content)
            for name in self.left_over:
                (self.directory / name).unlink()
            (self.directory / RECORD).write_bytes(json_text(self.record).encode())


def read_record(directory: Path) -> dict[str, Any]:
    """What the last export noted, with `idBase` and `files`, or nothing."""
    with _explained(directory):
        try:
            record = json.loads((directory / RECORD).read_bytes())
            return {**record, "idBase": int(record["idBase"]), "files": dict(record["files"])}
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            # With no usable record, every file that differs counts as edited, which errs on the safe side.
            return {}


def plan_update(directory: Path, sources: Mapping[str, str], notes: Mapping[str, Any], force: bool) -> Update:
    """Refuses edited files unless `force` is set. A launch.json is meant to be edited, so it is always kept."""
    earlier = read_record(directory).get("files", {})
    wanted = {name: text.encode() for name, text in sources.items()}
    digests = {name: _digest(content) for name, content in wanted.items()}

    with _explained(directory):
        # Only files that are really in src/ count as left over, so the record cannot name one outside the project.
        left_over = [f"src/{path.name}" for path in (directory / "src").glob("*")]
        left_over = [name for name in left_over if name in earlier and name not in wanted]
        existing = [name for name in [*wanted, *left_over] if (directory / name).exists()]
        present = {name: _digest((directory / name).read_bytes()) for name in existing}
        has_launch = (directory / LAUNCH).exists()
    edited = [name for name, digest in present.items() if digest not in (earlier.get(name), digests.get(name))]
    if edited and not force:
        raise InputError(
            "connector.edited",
            f"{directory} holds files that bcdesk did not write or that were edited since: {', '.join(edited)}.",
            "Export to another folder, or add --force to replace them.",
        )

    changes = {name: content for name, content in wanted.items() if present.get(name) != digests[name]}
    if not has_launch:
        targets = [{"type": "al", "request": "launch", "launchBrowser": False} | each for each in _LAUNCH_TARGETS]
        changes[LAUNCH] = json_text({"version": "0.2.0", "configurations": targets}).encode()
    return Update(directory, changes, left_over, {**notes, "files": digests})


def read_manifest(directory: Path) -> dict[str, Any]:
    """The folder's app.json. One that cannot be read counts as empty, because the compiler explains it best."""
    try:
        manifest = json.loads((directory / "app.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def json_text(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


@contextmanager
def _explained(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            "connector.export_failed",
            f"The app could not be written to {directory}: {error.strerror}.",
            "Name a folder that you may write to.",
        ) from error


def _digest(content: bytes) -> str:
    # Git on Windows changes line endings, and that is not an edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
