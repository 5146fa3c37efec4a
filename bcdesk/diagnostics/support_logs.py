"""What a support bundle takes from logs/.

No file is copied. Each is parsed into the structures below and written anew, so they are the list of what is allowed,
and a member that is added to an event stays out until it is added here. None of them may hold a sentence: any message
can quote a value or a key, in our words, BC's or a database driver's.
"""

import builtins
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

import bcdesk
from bcdesk.journal import list_runs
from bcdesk.journal.script_logs import script_logs
from bcdesk.model.events import Level, RunStatus, TableStatus

MAX_RUNS = 300
MAX_SCRIPT_LOGS = 6
MAX_EVENTS = 10_000
"""Of a longer file, the first event and this many of the last are taken."""

_Word = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_. -]{0,60}\Z")]
"""For members that bcdesk fills from a fixed set of its own, such as error codes."""
_Time = Annotated[str, Meta(pattern=r"\A(\d{4}-\d\d-\d\d[ T][\d:.+Z-]+)?\Z")]


class _Problem(Struct):
    code: _Word
    retryable: bool = False


class _Unit(Struct):
    output: str
    company: str


class _Figures(Struct):
    inserted: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0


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
    """The members of all of a journal's events."""

    event: _Word
    at: float | None = None
    version: int | None = None
    command: _Word | None = None
    pid: int | None = None
    schedule: str | None = None
    units: list[_Unit] | None = None
    unit: _Unit | None = None
    phase: _Word | None = None
    rows: int | None = None
    total: int | None = None
    seconds: float | None = None
    level: Level | None = None
    status: TableStatus | RunStatus | None = None
    figures: _Figures | None = None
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


_NOTES: dict[str, type[Struct]] = {"alerts.json": _Alerts, "account-test.json": _AccountTest, "agent.json": _Agent}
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
_EXCEPTIONS = {name for name, each in vars(builtins).items() if isinstance(each, type) and issubclass(each, Exception)}

_Parser = Callable[[Iterable[bytes]], Iterator[object]]


def allowed_logs(logs: Path) -> Iterator[tuple[str, str]]:
    """Each file's name, and what is allowed of it as lines of JSON. The newest come first."""
    files: list[tuple[Path, _Parser]] = [(logs / name, partial(_note, kind)) for name, kind in _NOTES.items()]
    files += [(path, _printed_events) for path in reversed(script_logs(logs)[-MAX_SCRIPT_LOGS:])]
    for run in list_runs(logs)[:MAX_RUNS]:
        files += [(run.journal, _journal_events), (run.output, _printed_events)]
    for path, parse in files:
        with suppress(OSError), path.open("rb") as file:
            events = parse(file)
            first = next(events, None)
            kept = [] if first is None else [first, *deque(events, MAX_EVENTS)]
            yield path.name, msgspec.json.Encoder().encode_lines(kept).decode()


def _parsed(data: bytes, kind: type[Struct]) -> object:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _UNREADABLE


def _note(kind: type[Struct], lines: Iterable[bytes]) -> Iterator[object]:
    yield _parsed(b"".join(lines), kind)


def _journal_events(lines: Iterable[bytes]) -> Iterator[object]:
    for line in lines:
        event = _parsed(line, _Event)
        yield event
        if isinstance(event, _Event) and event.event == "message":
            message = _parsed(line, _Detail)
            if isinstance(message, _Detail):
                yield from filter(None, map(_traceback_event, message.detail.split("\n")))


def _printed_events(lines: Iterable[bytes]) -> Iterator[object]:
    """Of what a script, the agent or a crashed run printed: which kind of line stood where."""
    is_agent = False
    for number, data in enumerate(lines, 1):
        line = data.decode(errors="replace")
        if number == 1:
            is_agent = line.startswith("==== Agent,")
        place: dict[str, object] = {"log_line": number}
        if is_agent and (time := _AGENT_TIME.match(line)):
            place["time"], line = time[0].strip(), line[time.end() :]
        kind = next((kind for start, kind in _KINDS_OF_LINE.items() if line.startswith(start)), None)
        event = {"event": kind} if kind else _traceback_event(line)
        if event:
            yield {**event, **place}


def _traceback_event(line: str) -> dict[str, str] | None:
    """A place in a source file that bcdesk has, or the name of one of Python's own exceptions."""
    frame = _FRAME.match(line[:1000].replace("\\", "/"))
    if frame and (Path(bcdesk.__file__).parent / frame[1].lstrip("/")).is_file():
        return {"event": "frame", "source": f"{frame[1]}:{frame[2]}"}
    name = line.partition(":")[0].rstrip()
    return {"event": "exception", "type": name} if name in _EXCEPTIONS else None
