"""A zip for whoever is asked to help: settings, versions and the latest events, without secrets or business values."""

import platform
import sqlite3
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from bcdesk import __version__
from bcdesk.destinations.servers import server_of
from bcdesk.diagnostics.support_logs import allowed_logs
from bcdesk.files.writing import atomic_replacement
from bcdesk.mapping.file import MappingEntry, MappingFile
from bcdesk.model.errors import BcdeskError
from bcdesk.project import FILE_NAME, Project, document
from bcdesk.secrets.scrubbing import Scrubber

MOST_BYTES = 30_000_000
_REMOVED = "(removed)"


def default_path(folder: Path) -> Path:
    return Project.logs_of(folder) / f"bcdesk-support-{datetime.now(UTC):%Y%m%d-%H%M%S}.zip"


def write_support(folder: Path, target: Path) -> list[str]:
    """Returns the names in the zip. A project file that cannot be read is when this is needed most."""
    try:
        project: Project | None = Project.open(folder)
        problem = ""
    except BcdeskError as error:
        project, problem = None, str(error)
    scrub = Scrubber(project)
    texts = {"versions.txt": _versions(), **(dict(_settings(project)) if project else {"problem.txt": problem})}
    room = MOST_BYTES
    with atomic_replacement(target) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in texts.items():
            archive.writestr(name, scrub(text).encode(errors="replace"))
        for name, text in allowed_logs(Project.logs_of(folder)):
            if (room := room - len(text)) < 0:
                break
            archive.writestr(f"logs/{name}", scrub(text))
        return archive.namelist()


def _versions() -> str:
    lines = [f"bcdesk {__version__}", f"Python {sys.version}", platform.platform(), f"SQLite {sqlite3.sqlite_version}"]
    with suppress(Exception):  # Without an ODBC manager, pyodbc does not even load.
        from bcdesk.destinations.sqlserver.connection import SqlServerConnection

        lines += SqlServerConnection.drivers()
    return "\n".join([*lines, *sorted(f"{each.name} {each.version}" for each in metadata.distributions())]) + "\n"


def _settings(project: Project) -> Iterator[tuple[str, str]]:
    """Written anew, since a comment may hold anything, and so may the texts in [after], filters and search texts."""
    settings, connect = project.settings, "(not readable)"
    with suppress(BcdeskError):
        connect = server_of(settings.destination.connect, project.folder).without_password
    hidden = {key: _REMOVED for key in ("command", "sql") if getattr(settings.after, key)}
    searches = {key: (_REMOVED,) for key in ("log_include", "log_ignore") if getattr(settings.monitor, key)}
    changes = {
        "destination": settings.destination.model_copy(update={"connect": connect}),
        "after": settings.after.model_copy(update=hidden),
        "monitor": settings.monitor.model_copy(update=searches),
        "tables": tuple(each.model_copy(update={"view": _REMOVED}) if each.view else each for each in settings.tables),
    }
    yield FILE_NAME, document.render(settings.model_copy(update=changes))
    for number, entry in enumerate(settings.tables, 1):
        with suppress(BcdeskError):
            if entry.mapping:
                yield f"mapping/{number}.json", _fields_only(project.mapping(entry.mapping)).dumps()


def _fields_only(mapping: MappingFile) -> MappingFile:
    """A mapping may have further members, which can hold anything."""
    entries = [MappingEntry(each.no, each.field_name, each.mapped_name, each.validate) for each in mapping.entries]
    return MappingFile(mapping.table_name, entries)
