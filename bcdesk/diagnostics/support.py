"""A zip for whoever is asked to help: settings, versions and the latest events, without secrets or business values.

No file is copied from logs/. Each is parsed into the structures below and written anew, so they are the list of what
is allowed, and a key that is added to an event stays out until it is added here. None of them may hold a sentence: any
message can quote a value or a key, in our words, BC's or a database driver's.
"""

import builtins
import platform
import re
import sqlite3
import sys
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

import bcdesk
from bcdesk import __version__
from bcdesk.destinations.servers import server_of
from bcdesk.files.versioned import decode_versioned
from bcdesk.files.writing import atomic_replacement
from bcdesk.journal import list_runs
from bcdesk.journal.files import script_logs
from bcdesk.mapping.file import MappingEntry, MappingFile
from bcdesk.model.destination import RowCounts
from bcdesk.model.errors import BcdeskError
from bcdesk.model.events import Level, RunStatus, TableCompany, TableStatus
from bcdesk.project import FILE_NAME, Project, document
from bcdesk.secrets.scrubbing import Scrubber

_MAX_BYTES = 30_000_000
_REMOVED = "(removed)"
_MAX_RUNS = 300
_MAX_SCRIPT_LOGS = 6

_Word = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_. -]{0,60}\Z")]
"""This type is for keys that bcdesk fills from a fixed set of its own, such as error codes."""
_Time = Annotated[str, Meta(pattern=r"\A(\d{4}-\d\d-\d\d[ T][\d:.+Z-]+)?\Z")]


class _Problem(Struct):
    code: _Word
    retryable: bool = False


class _Verdict(Struct):
    quick: bool = False
    as_of: _Time = ""
    bc_rows: int = 0
    sql_rows: int = 0
    missing: int = 0
    extra: int = 0
    different: int = 0
    pending: int = 0
    undated: int = 0
    repaired: bool = False


class _Event(Struct, omit_defaults=True):
    """The allowed keys of all of a journal's events."""

    event: _Word
    at: float | None = None
    version: int | None = None
    command: _Word | None = None
    pid: int | None = None
    schedule: str | None = None
    units: list[TableCompany] | None = None
    unit: TableCompany | None = None
    phase: _Word | None = None
    rows: int | None = None
    total: int | None = None
    seconds: float | None = None
    level: Level | None = None
    status: TableStatus | RunStatus | None = None
    figures: RowCounts | None = None
    verdict: _Verdict | None = None
    problem: _Problem | None = None
    exit_code: int | None = None


class _Detail(Struct):
    """A message's traceback. Only what `_traceback_event` finds in it is written."""

    detail: str = ""


class _Alerts(Struct):
    failures: dict[_Word, _Problem] = {}


class _Check(Struct):
    status: _Word
    code: _Word = ""


class _AccountTest(Struct):
    at: _Time
    checks: list[_Check]


class _Schedule(Struct):
    id: str
    running: bool = False
    owed: bool = False
    next_at: float = 0
    last_at: float = 0
    last_status: _Word = ""
    problem: _Problem | None = None


class _Agent(Struct):
    status: _Word = ""
    pid: int = 0
    started: float = 0
    seen: float = 0
    problem: _Problem | None = None
    schedules: list[_Schedule] = []
    takes_tasks: bool = False
    polled: float = 0
    poll_problem: _Problem | None = None


_STATE_FILES: dict[str, type[Struct]] = {
    "alerts.json": _Alerts,
    "account-test.json": _AccountTest,
    "agent.json": _Agent,
}
_UNREADABLE = {"event": "unreadable"}
_KINDS_OF_LINE = {
    "==== ": "started",
    "Error:": "error",
    "Warning:": "warning",
    "Traceback": "traceback",
    "The program was not found": "program_not_found",
    "This script does not know": "unknown_argument",
}
_AGENT_TIME = re.compile(r"\A\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ")
_FRAME = re.compile(r'  File ".*\bbcdesk/([a-z_/]{1,100}\.py)", line (\d{1,4}), in ')
_EXCEPTIONS = {name for name, kind in vars(builtins).items() if isinstance(kind, type) and issubclass(kind, Exception)}

_Parser = Callable[[Iterable[bytes]], Iterator[object]]


def default_path(folder: Path) -> Path:
    return Project.logs_of(folder) / f"bcdesk-support-{datetime.now(UTC):%Y%m%d-%H%M%S}.zip"


def write_support(folder: Path, target: Path, max_events: int = 10_000) -> list[str]:
    """Returns the names in the zip. It works even if the project's file cannot be read, when help is needed most.

    Of a log with more than `max_events` events, the first and that many of the last are taken.
    """
    try:
        project: Project | None = Project.open(folder)
        problem = ""
    except BcdeskError as error:
        project, problem = None, str(error)
    scrub = Scrubber(project)
    texts = {"versions.txt": _versions(), **(dict(_settings_files(project)) if project else {"problem.txt": problem})}
    room = _MAX_BYTES
    with atomic_replacement(target) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in texts.items():
            archive.writestr(name, scrub(text).encode(errors="replace"))
        for name, text in _allowed_logs(Project.logs_of(folder), max_events):
            room -= len(text)
            if room < 0:
                break
            archive.writestr(f"logs/{name}", scrub(text))
        return archive.namelist()


def _versions() -> str:
    lines = [f"bcdesk {__version__}", f"Python {sys.version}", platform.platform(), f"SQLite {sqlite3.sqlite_version}"]
    with suppress(Exception):  # Without an ODBC manager, pyodbc does not even load.
        from bcdesk.destinations.sqlserver.connection import SqlServerConnection

        lines += SqlServerConnection.drivers()
    return "\n".join([*lines, *sorted(f"{dist.name} {dist.version}" for dist in metadata.distributions())]) + "\n"


def _settings_files(project: Project) -> Iterator[tuple[str, str]]:
    """The files are written anew, since comments, the texts in [after], filters and search texts may hold anything."""
    settings, connect = project.settings, "(not readable)"
    with suppress(BcdeskError):
        connect = server_of(settings.destination.connect, project.folder).without_password
    hidden = {key: _REMOVED for key in ("command", "sql") if getattr(settings.after, key)}
    searches = {key: (_REMOVED,) for key in ("log_include", "log_ignore") if getattr(settings.monitor, key)}
    changes = {
        "destination": settings.destination.model_copy(update={"connect": connect}),
        "after": settings.after.model_copy(update=hidden),
        "monitor": settings.monitor.model_copy(update=searches),
        "tables": tuple(old.model_copy(update={"view": _REMOVED}) if old.view else old for old in settings.tables),
        "exports": tuple(old.model_copy(update={"view": _REMOVED}) if old.view else old for old in settings.exports),
    }
    yield FILE_NAME, document.render(settings.model_copy(update=changes))
    for number, entry in enumerate(settings.tables, 1):
        with suppress(BcdeskError):
            if entry.mapping:
                yield f"mapping/{number}.json", _fields_only(project.mapping(entry.mapping)).dumps()


def _fields_only(mapping: MappingFile) -> MappingFile:
    """A mapping may have further keys, which can hold anything."""
    entries = [
        MappingEntry(
            old.no,
            old.field_name,
            old.mapped_name,
            old.validate,
            members={"Function": old.function} if old.dimension else {},
        )
        for old in mapping.entries
    ]
    return MappingFile(mapping.table_name, entries)


def _allowed_logs(logs: Path, max_events: int) -> Iterator[tuple[str, str]]:
    """Each file's name, and what is allowed of it as lines of JSON. The newest come first."""
    files: list[tuple[Path, _Parser]] = [
        (logs / name, partial(_state_file_events, kind)) for name, kind in _STATE_FILES.items()
    ]
    files += [(path, _printed_events) for path in reversed(script_logs(logs)[-_MAX_SCRIPT_LOGS:])]
    for run in list_runs(logs)[:_MAX_RUNS]:
        files += [(run.journal, _journal_events), (run.output, _printed_events)]
    for path, parse in files:
        with suppress(OSError), path.open("rb") as file:
            events = parse(file)
            first = next(events, None)
            kept = [] if first is None else [first, *deque(events, max_events)]
            yield path.name, msgspec.json.Encoder().encode_lines(kept).decode()


def _state_file_events(kind: type[Struct], lines: Iterable[bytes]) -> Iterator[object]:
    yield decode_versioned(b"".join(lines), kind) or _UNREADABLE


def _journal_events(lines: Iterable[bytes]) -> Iterator[object]:
    for line in lines:
        event = decode_versioned(line, _Event)
        yield event or _UNREADABLE
        if event and event.event == "message" and (message := decode_versioned(line, _Detail)):
            yield from filter(None, map(_traceback_event, message.detail.split("\n")))


def _printed_events(lines: Iterable[bytes]) -> Iterator[object]:
    """Says which kind of line stood where, in what a script, the agent or a crashed run printed."""
    is_agent = False
    for number, data in enumerate(lines, 1):
        line = data.decode(errors="replace")
        if number == 1:
            is_agent = line.startswith("==== Agent,")
        position: dict[str, object] = {"log_line": number}
        if is_agent and (time := _AGENT_TIME.match(line)):
            position["time"], line = time[0].strip(), line[time.end() :]
        kind = next((kind for start, kind in _KINDS_OF_LINE.items() if line.startswith(start)), None)
        event = {"event": kind} if kind else _traceback_event(line)
        if event:
            yield {**event, **position}


def _traceback_event(line: str) -> dict[str, str] | None:
    """A place in a source file that bcdesk has, or the name of one of Python's own exceptions."""
    frame = _FRAME.match(line[:1000].replace("\\", "/"))
    if frame and (Path(bcdesk.__file__).parent / frame[1].lstrip("/")).is_file():
        return {"event": "frame", "source": f"{frame[1]}:{frame[2]}"}
    name = line.partition(":")[0].rstrip()
    return {"event": "exception", "type": name} if name in _EXCEPTIONS else None
