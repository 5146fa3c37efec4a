"""What the journals say: a schedule that did not start, and a run that failed as a whole."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from bcdesk.journal import Follower, RunFiles, list_runs
from bcdesk.model.names import slug
from bcdesk.ops.watching.concerns import Concern
from bcdesk.project import FILE_NAME, Project, ScheduleSettings
from bcdesk.project.schedules import CHORES

GRACE = timedelta(minutes=10)
LOOK = (
    "Look at the task with `bcdesk tasks status`: it may be missing or paused, or its account's password has changed."
)


def is_copying(project: Project) -> bool:
    locked = {path.stem for path in project.logs.glob("*.lock")}
    return any(
        files.run in locked and files.command != "verify" and files.is_running for files in list_runs(project.logs)
    )


def missed_starts(project: Project, now: datetime) -> Iterator[Concern]:
    runs = list_runs(project.logs)
    for schedule in project.settings.timetable:
        if not (runs and schedule.enabled) or schedule.command in CHORES:
            continue
        last = _last_run(schedule, runs)
        if last and last.is_running:
            continue
        # A schedule that has never run may be as new as the project's file.
        since = _changed(last.journal if last else project.folder / FILE_NAME)
        due = schedule.next_runs(since.replace(tzinfo=None), 1)[0].astimezone()
        if now - due > GRACE:
            what = f'The schedule "{schedule.name}" has not started since it was due at {due:%Y-%m-%d %H:%M}.'
            yield Concern("status.not_started", what, LOOK, "behind" if schedule.copies else f"run:{schedule.id}")


def last_failure(project: Project) -> Iterator[Concern]:
    """A table's own failure is in the database. This is for those that could leave no word there."""
    for files in list_runs(project.logs):
        if files.command == "verify" or files.is_running:
            continue
        state = Follower(files).read_all()
        if state.status in ("busy", "cancelled") or (state.problem and state.problem.code == "table.unknown"):
            continue
        if problem := state.problem:
            yield Concern(problem.code, problem.what, problem.next_step, "run:failed")
        return


def _last_run(schedule: ScheduleSettings, runs: list[RunFiles]) -> RunFiles | None:
    """A run by hand does the same work, and so does a load for a sync."""
    for files in runs:
        if files.command == schedule.command or (files.command, schedule.command) == ("load", "sync"):
            follower = Follower(files)
            follower.poll(1)
            if not follower.state.schedule or slug(follower.state.schedule) == schedule.id:
                return files
    return None


def _changed(path: Path) -> datetime:
    with suppress(OSError):
        return datetime.fromtimestamp(path.stat().st_mtime).astimezone()
    return datetime.now().astimezone()
