"""What tells a project from the others on a machine, whatever its settings say and wherever its folder is moved."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bcdesk.files.versioned import FORMAT_VERSION, read_versioned
from bcdesk.files.writing import write_bytes
from bcdesk.model.errors import BcdeskError
from bcdesk.secrets.store import Secret

FILE_NAME = "bcdesk-id.json"


class _Identity(msgspec.Struct, frozen=True):
    version: int
    id: str
    folder: str
    """Where it was last seen. If it is still there as well, this folder is a copy."""


@dataclass(frozen=True)
class ProjectSecret(Secret):
    """One that belongs to a project and to no server. `server` is the project's folder."""

    @property
    def service(self) -> str:
        return Secret(self.kind, self.account, _id_of(Path(self.server)) or self.server).service

    def store(self, value: str) -> None:
        if not _id_of(folder := Path(self.server)):
            _write(folder, uuid.uuid4().hex)
        super().store(value)


def _id_of(folder: Path) -> str:
    """Empty for a copy of another project's folder, which is how the next customer's often starts."""
    if not (found := _read(folder)):
        return ""
    earlier = Path(found.folder)
    with suppress(OSError, ValueError):
        if earlier.samefile(folder):
            return found.id
    if (original := _read(earlier)) and original.id == found.id:
        return ""
    with suppress(BcdeskError):  # A task's account may only be allowed to read.
        _write(folder, found.id)
    return found.id


def _read(folder: Path) -> _Identity | None:
    return read_versioned(folder / FILE_NAME, _Identity)


def _write(folder: Path, identity: str) -> None:
    write_bytes(folder / FILE_NAME, msgspec.json.encode(_Identity(FORMAT_VERSION, identity, str(folder))))
