"""The failures of `bccl` lines that were run in a project's folder.

A script's lines keep their journals apart from the project's runs, since there are so many, and since they stand in for
none of its schedules. A line's failure is a concern until the same line succeeds.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from platformdirs import user_data_path

from bcdesk.files.versioned import VersionedFile, editing_state_file, read_state_file
from bcdesk.health.concerns import Concern
from bcdesk.journal import RunState
from bcdesk.model.errors import BcdeskError, ExitCode, Problem
from bcdesk.model.remedies import sentences
from bcdesk.project import Project

_FILE_FAULTS = ("putdata.file", "putdata.mistakes")
_SHOWN_FOR = timedelta(days=8)
"""A line that has not run again for longer than a week has been taken out of its script, or was typed by hand."""


class LineFailure(msgspec.Struct):
    problem: Problem
    at: datetime


class LineFailures(VersionedFile):
    by_line: dict[str, LineFailure] = msgspec.field(default_factory=dict)


def lines_folder(project: Project | None) -> Path:
    return (project.logs if project else user_data_path("bcdesk", appauthor=False) / "logs") / "bccl"


def read_line_failures(project: Project) -> LineFailures:
    return read_state_file(lines_folder(project) / "failures.json", LineFailures)


def record_line(project: Project, name: str, state: RunState) -> bool:
    """Returns whether there is news for the alerts: the line has failed, or has succeeded after a failure.

    A mistake in the line itself is no news, because its correction would be another line. Nor is a busy table.
    A mistake in the file that a line writes to BC is news, because that file may be another one each night.
    """
    has_failed, now = state.exit_code == ExitCode.FAILED, datetime.now(UTC)
    has_failed |= state.command != "preview" and bool(state.problem and state.problem.code in _FILE_FAULTS)
    with suppress(BcdeskError):
        if not (has_failed or (state.status == "done" and name in read_line_failures(project).by_line)):
            return False
        with editing_state_file(lines_folder(project) / "failures.json", LineFailures) as stored:
            recent = {line: failure for line, failure in stored.by_line.items() if now - failure.at < _SHOWN_FOR}
            stored.by_line = {line: failure for line, failure in recent.items() if line != name}
            if state.problem:
                stored.by_line[name] = LineFailure(state.problem, now)
    return has_failed or state.status == "done"


def line_concerns(failures: LineFailures, now: datetime) -> Iterator[Concern]:
    """Lines that failed with the same error code share one concern, because an outage of BC stops them all."""
    by_code: dict[str, list[tuple[str, LineFailure]]] = defaultdict(list)
    for line, failure in failures.by_line.items():
        if now - failure.at < _SHOWN_FOR:
            by_code[failure.problem.code].append((line, failure))
    for code, (*earlier, (line, last)) in by_code.items():
        what = f"The line `bccl {line}` failed at {last.at.astimezone():%Y-%m-%d %H:%M}"
        what += f", and so did {len(earlier):,} more." if earlier else "."
        step = sentences(last.problem.step, "This concern ends when the line succeeds, or has not run for eight days.")
        yield Concern(code, sentences(what, last.problem.what), step, "run:bccl")
