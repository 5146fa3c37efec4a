"""Past runs, a line each."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import msgspec

from bcdesk.files.versioned import VersionedFile, editing_state_file, read_state_file
from bcdesk.journal.files import RunFiles, list_runs
from bcdesk.journal.following import JournalFollower
from bcdesk.journal.outcome import outcome
from bcdesk.journal.state import RunState, TableState
from bcdesk.model.control import RunControl
from bcdesk.model.destination import RowCounts
from bcdesk.model.errors import BcdeskError
from bcdesk.model.events import TableCompany

_VERIFIES_READ = 40
_PURGED = "history.json"


@dataclass(frozen=True)
class PastRun:
    files: RunFiles
    command: str
    status: str
    started: float = 0
    seconds: float = 0
    tables: int = 0
    done: int = 0
    row_counts: RowCounts = RowCounts()  # noqa: RUF009 - frozen
    problem: str = ""
    is_purged: bool = False
    """Its journal is gone, and this line is all that is left."""
    outcome: str = ""
    """What the run did, in a sentence. Runs that the first release purged have none."""
    is_repair: bool = False

    @property
    def kind(self) -> str:
        """The command, except that a verify that repairs is a repair."""
        return "repair" if self.is_repair else self.command

    @property
    def written(self) -> int:
        return self.row_counts.changes


class History:
    """Lists a project's runs. A journal that has ended is read only once."""

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._ended: dict[str, PastRun] = {}

    def newest(self, how_many: int, control: RunControl) -> tuple[list[PastRun], int]:
        """Returns the newest runs, and how many runs there are in all."""
        listed, runs = list_runs(self._logs), []
        for files in listed[:how_many]:
            control.check()
            if run := self._ended.get(files.run) or _read_past_run(files):
                runs.append(run)
        self._ended = {run.files.run: run for run in runs if run.status != "running"}
        present = {files.run for files in listed}
        purged = [line for line in read_state_file(self._logs / _PURGED, _PurgedRuns).runs if line.run not in present]
        runs += [line.as_run(self._logs) for line in sorted(purged, key=lambda line: line.run)[-how_many:]]
        return sorted(runs, key=lambda run: run.files.run, reverse=True)[:how_many], len(listed) + len(purged)


class _PurgedRun(msgspec.Struct, array_like=True):
    """What history.json keeps of a purged run. It is stored as an array, so the order of the fields is fixed."""

    run: str
    status: str
    started: float
    seconds: float
    tables: int
    done: int
    row_counts: tuple[int, int, int, int]
    problem: str
    outcome: str = ""
    is_repair: bool = False

    def as_run(self, logs: Path) -> PastRun:
        files, counts = RunFiles(logs, self.run), (self.tables, self.done, RowCounts(*self.row_counts))
        return PastRun(
            files,
            files.command,
            self.status,
            self.started,
            self.seconds,
            *counts,
            self.problem,
            True,
            self.outcome,
            self.is_repair,
        )


class _PurgedRuns(VersionedFile):
    runs: list[_PurgedRun] = msgspec.field(default_factory=list)


def count_summaries_before(logs: Path, oldest: float) -> int:
    return len([line for line in read_state_file(logs / _PURGED, _PurgedRuns).runs if line.started < oldest])


def keep_summaries(logs: Path, purged: Sequence[RunFiles], oldest: float) -> None:
    """Keeps a summary of each run whose journal is about to be deleted, and forgets those from before `oldest`."""
    with editing_state_file(logs / _PURGED, _PurgedRuns) as stored:
        lines = {line.run: line for line in stored.runs}
        for run in filter(None, map(_read_past_run, purged)):
            counts = (run.tables, run.done, astuple(run.row_counts))
            lines[run.files.run] = _PurgedRun(
                run.files.run,
                run.status,
                run.started,
                round(run.seconds, 1),
                *counts,
                run.problem,
                run.outcome,
                run.is_repair,
            )
        stored.runs = [line for line in lines.values() if line.started >= oldest]


def _read_past_run(files: RunFiles) -> PastRun | None:
    """Returns None if an agent has just removed the journal."""
    try:
        state = JournalFollower(files).read_all()
    except BcdeskError as error:
        return PastRun(files, files.command, "failed", problem=str(error))
    if not (state.is_over or files.journal.exists()):
        return None
    done = [table.status for table in state.tables.values()].count("done")
    seconds, problem = state.latest - state.started, str(next(iter(state.problems), ""))
    return PastRun(
        files,
        files.command,
        state.status,
        state.started,
        seconds,
        len(state.tables),
        done,
        state.row_counts,
        problem,
        outcome=outcome(state),
        is_repair=state.is_repair,
    )


def last_verifies(logs: Path, source: str, destination: str) -> list[RunState]:
    """The runs that hold some table's newest result of some kind, newest first.

    A verify of one table says nothing of another, nor a quick one of what a full one found. Runs of another
    environment or database are passed over.
    """
    found: list[RunState] = []
    seen: set[tuple[TableCompany, tuple[bool, ...]]] = set()
    for files in [files for files in list_runs(logs) if files.command == "verify"][:_VERIFIES_READ]:
        state = RunState() if files.is_running else JournalFollower(files).read_all()
        new = {(key, _kind_of_result(table)) for key, table in state.tables.items() if table.has_result} - seen
        if new and (state.source, state.destination) == (source, destination):
            found.append(state)
            seen |= new
    return found


def _kind_of_result(result: TableState) -> tuple[bool, ...]:
    verdict = result.verdict
    return (verdict.quick, verdict.unfinished, verdict.is_equal or verdict.repaired) if verdict else ()
