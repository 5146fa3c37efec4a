"""What alerts remember between runs: what each channel has been sent, and the last settings that could be read.

What was sent must be kept even when logs/ cannot be written, or every run would alert again. Its place is
logs/alerts.json. That file is padded with spaces, so that on a full disk it can be overwritten in place. If that fails
too, the state goes to the account's own data folder, and failing that it stays in this process.
"""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import filelock
import msgspec
from platformdirs import user_data_path

from bcdesk.files.versioned import FORMAT_VERSION, VersionedFile, editing_state_file, read_state_file
from bcdesk.files.writing import write_bytes
from bcdesk.health.alerts import event_log
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.project import Project, document

_PADDING = 16_384
_LOCK_SECONDS = 300
_in_memory: dict[Path, bytes] = {}
_SAVED_SECTIONS = {"name", "source", "alerts", "monitor", "schedules"}
"""[destination] and [after] are left out, because their texts can hold a password."""


class ReportedProblem(msgspec.Struct):
    at: datetime
    stage: int
    what: str


class AlertState(VersionedFile):
    reported: dict[str, dict[str, ReportedProblem]] = msgspec.field(default_factory=dict, name="told")
    """Each channel has its own record, so one that was down gets the alert later, and no other gets it twice."""
    notices_sent: dict[str, set[str]] = msgspec.field(default_factory=dict, name="noticed")
    """For each channel, the keys of the present notices that it has had."""
    failures: dict[str, Problem] = msgspec.field(default_factory=dict)
    saved: float = 0
    """This time rises with each save, and so tells which of the copies is the newest."""


def read(project: Project) -> AlertState:
    copies = [read_state_file(path, AlertState) for path in (_path(project), _fallback_path(project))]
    if data := _in_memory.get(_path(project)):
        copies.append(msgspec.json.decode(data, type=AlertState))
    return max(copies, key=lambda state: state.saved)


@contextmanager
def editing(project: Project) -> Iterator[AlertState]:
    with ExitStack() as locks:
        # With no lock at all, two runs that end together may both alert, which is better than neither.
        with suppress(OSError):
            try:
                locks.enter_context(_lock(_path(project)))
            except OSError:
                locks.enter_context(_lock(_fallback_path(project)))
        state = read(project)
        yield state
        state.version, state.saved = FORMAT_VERSION, max(time.time(), state.saved + 0.001)
        _save(project, msgspec.json.encode(state))


def _path(project: Project) -> Path:
    return project.logs / "alerts.json"


def _fallback_path(project: Project) -> Path:
    digest = hashlib.sha256(os.fsencode(os.path.normcase(project.folder.resolve()))).hexdigest()[:16]
    return user_data_path("bcdesk", appauthor=False) / "alerts" / f"{digest}.json"


def _lock(path: Path) -> filelock.BaseFileLock:
    path.parent.mkdir(parents=True, exist_ok=True)
    return filelock.FileLock(path.with_suffix(".lock"), timeout=_LOCK_SECONDS, mode=0o666)


def _save(project: Project, data: bytes) -> None:
    path, fallback = _path(project), _fallback_path(project)
    _in_memory.pop(path, None)
    if _write(path, data):
        with suppress(OSError):
            fallback.unlink()
    elif not _write(fallback, data):
        _in_memory[path] = data


def _write(path: Path, data: bytes) -> bool:
    with suppress(BcdeskError):
        write_bytes(path, data + b" " * _PADDING)
        return True
    with suppress(OSError):
        if len(data) <= (size := path.stat().st_size):
            with path.open("rb+") as file:
                file.write(data.ljust(size))
            return True
    return False


class _SavedSettings(VersionedFile):
    settings: dict[str, Any] = msgspec.field(default_factory=dict)


def _settings_path(folder: Path) -> Path:
    return Project.logs_of(folder) / "alert-settings.json"


def save_settings(project: Project) -> None:
    """Saves the settings that alerts need, so that an alert can still say that the project's file is broken."""
    settings, path = project.settings, _settings_path(project.folder)
    if settings.alerts.channels or settings.monitor.fleet or event_log.is_wanted(project) or path.exists():
        values = settings.model_dump(mode="json", include=_SAVED_SECTIONS, exclude_defaults=True)
        # Failing to prepare for a later alert must not stop the present one.
        with suppress(BcdeskError):
            if read_state_file(path, _SavedSettings).settings != values:
                with editing_state_file(path, _SavedSettings) as saved:
                    saved.settings = values


def load_settings(folder: Path) -> Project | None:
    """Returns a project that can send alerts, and has neither tables nor a database."""
    with suppress(BcdeskError):
        if values := read_state_file(_settings_path(folder), _SavedSettings).settings:
            return Project(folder, document.validate(values | {"destination": {"connect": "none"}}, "The project"))
    return None
