"""What goes into a build of an exported folder, and the versions that its builds have had."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bcdesk.al_apps.apps import ShippedApp, app_in
from bcdesk.al_apps.folder import json_text, project_files, read_manifest
from bcdesk.al_apps.versions import Version, next_build
from bcdesk.files.writing import write_bytes

RECORD = ".bcdesk-builds.json"

_KEPT_VERSIONS = 50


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
