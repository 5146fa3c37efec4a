"""Writes the project's files without losing what someone changed in Power BI Desktop.

The files depend on each other, so a changed project is never merged with a new one. It is left, or moved aside whole.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec

from bcdesk.files.generated import digest, state_of
from bcdesk.files.paths import reason, refuse_device, retry_while_in_use
from bcdesk.files.versioned import FORMAT_VERSION, VersionedFile, read_versioned
from bcdesk.files.writing import require_writable, write_bytes
from bcdesk.model.errors import BcdeskError, InputError

RECORD = ".bcdesk-powerbi.json"
_DESKTOPS_CACHE = ".pbi"
_MOST_NAMED = 3


class _Record(VersionedFile):
    files: dict[str, str] = {}  # noqa: RUF012 - msgspec copies it


def write_files(folder: Path, wanted: Mapping[str, bytes], force: bool) -> Path | None:
    """Returns the folder that a changed project was moved to, if there was one. Other files are left alone."""
    refuse_device(folder)
    if os.path.isfile(folder):  # noqa: PTH113 - never raises
        raise InputError("file.unwritable", f"{folder} is not a folder.", "Name a folder for the Power BI project.")
    require_writable(folder / RECORD)
    recorded = (read_versioned(folder / RECORD, _Record, "powerbi.version") or _Record()).files
    roots = sorted({name.partition("/")[0] for name in wanted})
    backup = None
    with _explaining_os_errors(folder):
        found = _files_under(folder, roots)
        if changed := _changed(found, wanted, recorded):
            if not force:
                raise _refusal(folder, changed)
            backup, found = _move_aside(folder, roots), {}
        for name in found.keys() - wanted.keys():
            _remove(folder / name)
    for name, data in wanted.items():
        if found.get(name) != data:
            write_bytes(folder / name, data)
    record = _Record(version=FORMAT_VERSION, files={name: digest(data) for name, data in wanted.items()})
    write_bytes(folder / RECORD, msgspec.json.format(msgspec.json.encode(record)))
    return backup


def _files_under(folder: Path, roots: list[str]) -> dict[str, bytes]:
    paths = (path for root in roots for path in (folder / root, *(folder / root).rglob("*")))
    names = (path.relative_to(folder) for path in paths if path.is_file())
    return {name.as_posix(): (folder / name).read_bytes() for name in names if _DESKTOPS_CACHE not in name.parts}


def _changed(found: Mapping[str, bytes], wanted: Mapping[str, bytes], recorded: Mapping[str, str]) -> list[str]:
    """The files that someone edited, added or deleted. Deleting a visual in Desktop changes no other file."""
    states = {name: state_of(data, wanted.get(name), recorded.get(name)) for name, data in found.items()}
    deleted = (recorded.keys() & wanted.keys()) - found.keys() if found else set()
    return sorted({name for name, state in states.items() if state in ("edited", "conflict")} | deleted)


def _refusal(folder: Path, changed: list[str]) -> InputError:
    more = f" and {len(changed) - _MOST_NAMED} more" if len(changed) > _MOST_NAMED else ""
    return InputError(
        "powerbi.edited",
        f"The Power BI project in {folder} is not as bcdesk wrote it: {', '.join(changed[:_MOST_NAMED])}{more}. "
        "Nothing was written.",
        "Write to another folder. Or run `bcdesk reports powerbi` with --force, which first moves that project to a "
        "backup folder.",
    )


def _move_aside(folder: Path, roots: list[str]) -> Path:
    backup = next(path for number in count(1) if not os.path.lexists(path := folder / f"backup-{number}"))
    backup.mkdir()
    moved = []
    try:
        for root in roots:
            if os.path.lexists(folder / root):
                moved.append((folder / root).rename(backup / root))
    except OSError:
        # Desktop may hold one part open, and the parts work only side by side.
        for path in moved:
            path.rename(folder / path.name)
        backup.rmdir()
        raise
    return backup


def _remove(path: Path) -> None:
    """Also removes the folders that this leaves empty, since a visual's folder without its file is an error."""
    retry_while_in_use(path.unlink)
    with suppress(OSError):
        for parent in path.parents[:3]:
            parent.rmdir()


@contextmanager
def _explaining_os_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BcdeskError(
            "file.unwritable",
            f"The Power BI project in {folder} cannot be replaced: {reason(error)}.",
            "Close it in Power BI Desktop, and check the folder's permissions.",
        ) from None
