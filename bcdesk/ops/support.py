"""A zip for whoever is asked to help: settings, versions and the latest logs, with the secrets taken out."""

import platform
import re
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
from bcdesk.journal import list_runs
from bcdesk.model.errors import BcdeskError
from bcdesk.model.files import replacing
from bcdesk.ops.script_logs import script_logs
from bcdesk.project import FILE_NAME, Project, document
from bcdesk.runs.secret_places import Scrubber

MOST_BYTES = 30_000_000
_DIFFERENCE = re.compile(r"(?m)^  (missing|extra|different): .*")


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
    with replacing(target) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in texts.items():
            archive.writestr(name, scrub(text).encode(errors="replace"))
        for name, text in _logs(Project.logs_of(folder)):
            if (room := room - len(text)) < 0:
                break
            archive.writestr(name, scrub(text))
        return archive.namelist()


def _versions() -> str:
    lines = [f"bcdesk {__version__}", f"Python {sys.version}", platform.platform(), f"SQLite {sqlite3.sqlite_version}"]
    with suppress(Exception):  # Without an ODBC manager, pyodbc does not even load.
        from bcdesk.destinations.sqlserver.link import SqlServerLink

        lines += SqlServerLink.drivers()
    return "\n".join([*lines, *sorted(f"{each.name} {each.version}" for each in metadata.distributions())]) + "\n"


def _settings(project: Project) -> Iterator[tuple[str, str]]:
    """Written anew, since a comment may hold anything, and so may the texts in [after]."""
    settings, connect = project.settings, "(not readable)"
    with suppress(BcdeskError):
        connect = server_of(settings.destination.connect, project.folder).without_password
    hidden = {key: "(removed)" for key in ("command", "sql") if getattr(settings.after, key)}
    changes = {
        "destination": settings.destination.model_copy(update={"connect": connect}),
        "after": settings.after.model_copy(update=hidden),
    }
    yield FILE_NAME, document.render(settings.model_copy(update=changes))
    for number, entry in enumerate(settings.tables, 1):
        with suppress(BcdeskError):
            if entry.mapping:
                yield f"mapping/{number}.json", project.mapping(entry.mapping).dumps()


def _logs(logs: Path) -> Iterator[tuple[str, str]]:
    """Newest first, and without the values that a verify has listed."""
    runs = [path for files in list_runs(logs)[:300] for path in (files.journal, files.output)]
    for path in (
        logs / "alerts.json",
        logs / "account-test.json",
        logs / "agent.json",
        *script_logs(logs)[:-7:-1],
        *runs,
    ):
        with suppress(OSError), path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 2_000_000))
            lines = file.read().decode(errors="replace").splitlines()
            text = "\n".join(line for line in lines if '"differences":' not in line)
            yield f"logs/{path.name}", _DIFFERENCE.sub(r"  \1: (removed)", text) + "\n"
