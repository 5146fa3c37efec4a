"""The log check: what the journals and the scripts' logs have said since it last looked."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bcdesk.files.versioned import VersionedFile, editing_state_file
from bcdesk.health.alerts import sending
from bcdesk.health.alerts.channels import Alert
from bcdesk.journal import JournalFollower, RunFiles, list_runs
from bcdesk.journal.script_logs import script_logs
from bcdesk.journal.wording import counted, log_line
from bcdesk.project import Project
from bcdesk.project.schedules import MAINTENANCE_COMMANDS
from bcdesk.secrets.scrubbing import Scrubber

_TROUBLE = re.compile(r"^(Error:|Traceback|The program was not found|This script does not know)|is not recognized as")
_STAMP = re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ")
_ENDED = -1


@dataclass(frozen=True)
class LogCheckLine:
    text: str
    times: int
    file: str
    """Where it last stood."""


class _Looks(VersionedFile):
    seen: dict[str, dict[str, int]] = msgspec.field(default_factory=dict)
    """How far each file has been read. A person's look is kept apart, so that it takes nothing from the alerts."""


def check_logs(project: Project, *, notify: bool = False, everything: bool = False) -> list[LogCheckLine]:
    """Errors and the lines that hold a text of log_include, less those that hold one of log_ignore."""
    monitor, reader = project.settings.monitor, "alerts" if notify else "people"
    include, ignore = (
        [each.casefold() for each in texts if each] for texts in (monitor.log_include, monitor.log_ignore)
    )
    times, files = Counter[str](), dict[str, str]()
    note = project.logs / "log-check.json"
    if notify:
        # Fails before anything is sent if its place cannot be saved, since each check would then send the same lines.
        with editing_state_file(note, _Looks):
            pass
    with editing_state_file(note, _Looks) as looks:
        earlier, seen = {} if everything else looks.seen.get(reader, {}), dict[str, int]()
        for path, is_error, text in _new_lines(project, earlier, seen):
            folded = text.casefold()
            is_repeat = path.suffix == ".log" and files.get(text, "").endswith(".jsonl")
            if (
                (is_error or any(each in folded for each in include))
                and not any(each in folded for each in ignore)
                and not is_repeat
            ):
                times[text] += 1
                files[text] = path.name
        scrub = Scrubber(project if times else None)
        found = [LogCheckLine(scrub(text), number, files[text]) for text, number in times.items()]
        lines = tuple(f"{each.text} ({counted(each.times, 'time')}, last in {each.file})" for each in found)
        results = sending.tell(project, Alert("log", "new in the logs", lines)) if notify and found else {}
        people = [problem for channel, problem in results.items() if channel != sending.EVENT_LOG]
        if not people or any(map(sending.has_arrived, people)):
            looks.seen[reader] = seen
    return found


def _new_lines(project: Project, earlier: dict[str, int], seen: dict[str, int]) -> Iterator[tuple[Path, bool, str]]:
    for files in reversed(list_runs(project.logs)):
        seen[files.run] = _ENDED
        if earlier.get(files.run) != _ENDED:
            yield from _of_journal(files, earlier.get(files.run, 0), seen)
    # What a check prints goes to a log too, and must not be found again.
    own = tuple(f"RunBCCL-{each.id}." for each in project.settings.timetable if each.command in MAINTENANCE_COMMANDS)
    for path in script_logs(project.logs):
        if not path.name.startswith(own):
            with suppress(OSError):
                yield from _of_script(path, earlier, seen)


def _of_journal(files: RunFiles, skip: int, seen: dict[str, int]) -> Iterator[tuple[Path, bool, str]]:
    follower, number = JournalFollower(files), 0
    while not follower.caught_up:
        for event in follower.poll():
            number += 1
            if number > skip and (line := log_line(event)):
                yield files.journal, line[0] == "error", line[1]
    if follower.state.status == "interrupted":
        yield files.journal, True, str(follower.state.problem)
    seen[files.run] = _ENDED if follower.state.is_over else number


def _of_script(path: Path, earlier: dict[str, int], seen: dict[str, int]) -> Iterator[tuple[Path, bool, str]]:
    with path.open("rb") as file:
        # A full log is renamed, so it is known by its first line, which has the time.
        name = hashlib.sha256(path.name.partition(".")[0].encode() + file.readline()).hexdigest()[:16]
        seen[name] = file.seek(earlier.get(name, 0) * (earlier.get(name, 0) <= path.stat().st_size))
        for line in file:
            if line.endswith(b"\n"):
                seen[name] += len(line)
                text = _STAMP.sub("", line.decode(errors="replace").strip())
                yield path, bool(_TROUBLE.search(text)), re.sub("^(Error|Warning): ", "", text)
