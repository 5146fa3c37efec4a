"""The log check: what the journals and the scripts' logs have said since it last looked."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bcdesk.files.versioned import VersionedFile, editing_state_file
from bcdesk.health.alerts import sending
from bcdesk.health.alerts.channels import Alert
from bcdesk.journal import JournalFollower, RunFiles, list_runs
from bcdesk.journal.files import script_logs
from bcdesk.journal.wording import counted, log_line
from bcdesk.project import Project
from bcdesk.project.schedules import MAINTENANCE_COMMANDS
from bcdesk.secrets.scrubbing import Scrubber

# A script's log is plain text, partly from cmd.exe and from Python, so only its words can tell an error.
_ERROR_LINE = re.compile(
    r"^(Error:|Traceback|The program was not found|This script does not know)|is not recognized as"
)
_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ")
_ENDED = -1


@dataclass(frozen=True)
class LogCheckLine:
    text: str
    times: int
    file: str
    """The last file in which the line was found."""


class _ReadPositions(VersionedFile):
    seen: dict[str, dict[str, int]] = msgspec.field(default_factory=dict)
    """How far each file has been read. People and alerts have separate positions, so neither hides a line."""


def check_logs(project: Project, *, notify: bool = False, everything: bool = False) -> list[LogCheckLine]:
    """Returns the errors and the lines that hold a text of log_include, less those that hold one of log_ignore."""
    monitor, reader = project.settings.monitor, "alerts" if notify else "people"
    times, files = Counter[str](), dict[str, str]()
    positions_file = project.logs / "log-check.json"
    if notify:
        # This fails before anything is sent if the positions cannot be saved. Each check would repeat the same lines.
        with editing_state_file(positions_file, _ReadPositions):
            pass
    with editing_state_file(positions_file, _ReadPositions) as positions:
        earlier, seen = {} if everything else positions.seen.get(reader, {}), dict[str, int]()
        for path, is_error, text in _new_lines(project, earlier, seen):
            is_wanted = is_error or _holds_any(text, monitor.log_include)
            # A script's log repeats what the journal of its run has said.
            is_repeat = path.suffix == ".log" and files.get(text, "").endswith(".jsonl")
            if is_wanted and not is_repeat and not _holds_any(text, monitor.log_ignore):
                times[text] += 1
                files[text] = path.name
        scrub = Scrubber(project if times else None)
        found = [LogCheckLine(scrub(text), number, files[text]) for text, number in times.items()]
        lines = tuple(f"{line.text} ({counted(line.times, 'time')}, last in {line.file})" for line in found)
        results = sending.broadcast(project, Alert("log", "new in the logs", lines)) if notify and found else {}
        # The positions move on once some person has had the lines. Nobody may be reading the event log.
        to_people = [failure for channel, failure in results.items() if channel != sending.EVENT_LOG]
        if not to_people or any(map(sending.has_arrived, to_people)):
            positions.seen[reader] = seen
    return found


def _holds_any(line: str, texts: Iterable[str]) -> bool:
    return any(text and text.casefold() in line.casefold() for text in texts)


def _new_lines(project: Project, earlier: dict[str, int], seen: dict[str, int]) -> Iterator[tuple[Path, bool, str]]:
    """Yields each line after the `earlier` positions, with whether it is an error. `seen` gets the new positions."""
    for files in reversed(list_runs(project.logs)):
        seen[files.run] = _ENDED
        if earlier.get(files.run) != _ENDED:
            yield from _journal_lines(files, earlier.get(files.run, 0), seen)
    # What a check prints goes to a log too, and must not be found again.
    schedules = project.settings.timetable
    own = tuple(f"RunBCCL-{schedule.id}." for schedule in schedules if schedule.command in MAINTENANCE_COMMANDS)
    for path in script_logs(project.logs):
        if not path.name.startswith(own):
            with suppress(OSError):
                yield from _script_lines(path, earlier, seen)


def _journal_lines(files: RunFiles, skip: int, seen: dict[str, int]) -> Iterator[tuple[Path, bool, str]]:
    follower, number = JournalFollower(files), 0
    for number, event in enumerate(follower.remaining_events(), 1):
        if number > skip and (line := log_line(event)):
            level, text = line
            yield files.journal, level == "error", text
    if follower.state.status == "interrupted":
        yield files.journal, True, str(follower.state.problem)
    seen[files.run] = _ENDED if follower.state.is_over else number


def _script_lines(path: Path, earlier: dict[str, int], seen: dict[str, int]) -> Iterator[tuple[Path, bool, str]]:
    with path.open("rb") as file:
        # A full log is renamed, so it is known by its first line, which has the time.
        name = hashlib.sha256(path.name.partition(".")[0].encode() + file.readline()).hexdigest()[:16]
        position = earlier.get(name, 0)
        seen[name] = file.seek(position if position <= path.stat().st_size else 0)
        for line in file:
            if line.endswith(b"\n"):
                seen[name] += len(line)
                text = _TIMESTAMP.sub("", line.decode(errors="replace").strip())
                yield path, bool(_ERROR_LINE.search(text)), re.sub("^(Error|Warning): ", "", text)
