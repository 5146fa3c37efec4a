"""Keeping logs/runs.json, which holds what the runs so far have left undone.

A run adds itself when it ends. Until then it has an empty file, `<run>.open`, by which others find it if it is killed.
If runs.json is missing or damaged, it is worked out again from the journals.
"""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from bcdesk.files.versioned import editing_state_file, read_state_file
from bcdesk.health.runs import ActiveRun, RunFacts, add_run, note_calendars, schedule_id_of
from bcdesk.journal import JournalFollower, RunFiles, RunState, list_runs
from bcdesk.model.errors import BcdeskError
from bcdesk.model.events import AFTER_RAN, Message
from bcdesk.project import FILE_NAME, Project

_MOST_JOURNALS = 2000


def read_run_facts(project: Project) -> RunFacts:
    # The open runs are listed first, so a run that is recorded meanwhile is either among them or in the file.
    unrecorded = _open_runs(project.logs)
    facts = read_state_file(_path(project), RunFacts)
    _add_ended_runs(facts, project, unrecorded)
    return facts


def record_ended_runs(project: Project) -> None:
    """If logs/ cannot be written, the runs stay open and a later call adds them."""
    with suppress(BcdeskError, OSError):
        with editing_state_file(_path(project), RunFacts) as facts:
            unrecorded = _open_runs(project.logs)
            ended = _add_ended_runs(facts, project, unrecorded)
            facts.added = {files.run for files in ended}.intersection(files.run for files in unrecorded)
        for files in ended:
            files.open_marker.unlink(missing_ok=True)


def active_runs(project: Project) -> list[ActiveRun]:
    locked = {path.stem for path in project.logs.glob("*.lock")}
    running = []
    for files in list_runs(project.logs):
        if files.run in locked and files.is_running:
            follower = JournalFollower(files)
            follower.poll(1)
            running.append(ActiveRun(files.command, schedule_id_of(follower.state), _modified_at(files.journal)))
    return running


def _modified_at(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0


def _path(project: Project) -> Path:
    return project.logs / "runs.json"


def _open_runs(logs: Path) -> list[RunFiles]:
    names = {path.stem for path in logs.glob("*.open")}
    return [files for files in list_runs(logs) if files.run in names] if names else []


def _add_ended_runs(facts: RunFacts, project: Project, unrecorded: list[RunFiles]) -> list[RunFiles]:
    """Adds the runs that have ended to `facts`, and returns them. If runs.json was lost, all journals are read."""
    newest_first = unrecorded if facts.version else list_runs(project.logs)[:_MOST_JOURNALS]
    ended = [files for files in reversed(newest_first) if not files.is_running]
    for files in (files for files in ended if files.run not in facts.added):
        follower = JournalFollower(files)
        codes = {event.code for event in follower.remaining_events() if isinstance(event, Message)}
        # The run is not over if an agent has just removed the journal.
        if (state := follower.state).is_over:
            state.command = files.command
            state.latest = state.latest or _modified_at(files.journal)
            is_resolved = _is_project_file_corrected(project, files, state)
            add_run(facts, project.settings, state, ran_after=AFTER_RAN in codes, is_resolved=is_resolved)
    note_calendars(facts, project.settings, _modified_at(project.folder / FILE_NAME), datetime.now(UTC).timestamp())
    return ended


def _is_project_file_corrected(project: Project, files: RunFiles, state: RunState) -> bool:
    """Whether the run failed on the project's file, and that failure is over since the file has just been read."""
    path, problem = project.folder / FILE_NAME, state.problem
    if not (problem and problem.in_project_file):
        return False
    return problem.code == "project.invalid" or _modified_at(path) > _modified_at(files.journal)
