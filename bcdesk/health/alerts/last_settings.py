"""The settings that alerts need, kept from when the project's file could last be read."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from bcdesk.files.versioned import VersionedFile, editing_state_file, read_state_file
from bcdesk.health.alerts import event_log
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project, document

_SECTIONS = {"name", "source", "alerts", "monitor", "schedules"}
"""[destination] and [after] are left out, because their texts can hold a password."""


class _SavedSettings(VersionedFile):
    settings: dict[str, Any] = msgspec.field(default_factory=dict)


def _path(folder: Path) -> Path:
    return Project.logs_of(folder) / "alert-settings.json"


def save(project: Project) -> None:
    settings, path = project.settings, _path(project.folder)
    if settings.alerts.channels or settings.monitor.fleet or event_log.is_wanted(project) or path.exists():
        values = settings.model_dump(mode="json", include=_SECTIONS, exclude_defaults=True)
        # Failing to prepare for a later alert must not stop the present one.
        with suppress(BcdeskError):
            if read_state_file(path, _SavedSettings).settings != values:
                with editing_state_file(path, _SavedSettings) as saved:
                    saved.settings = values


def load(folder: Path) -> Project | None:
    """Returns a project that can send alerts, and has neither tables nor a database."""
    with suppress(BcdeskError):
        if values := read_state_file(_path(folder), _SavedSettings).settings:
            return Project(folder, document.validate(values | {"destination": {"connect": "none"}}, "The project"))
    return None
