"""What runs have left undone: a schedule that did not start or had to skip tables, and a run that failed as a whole.

Runs are added in the order in which they end, so a wrong clock cannot make an old run the latest. A run speaks only for
its own schedule, and for the tables and companies that it took.

The facts are kept in logs/runs.json. A run adds itself when it ends. Until then it has an empty file, `<run>.open`, by
which others find it if it is killed. If runs.json is missing or damaged, it is worked out again from the journals.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from bcdesk.files.versioned import VersionedFile, editing_state_file, read_state_file
from bcdesk.health import exports
from bcdesk.health.concerns import Concern
from bcdesk.health.tables import next_due_time
from bcdesk.journal import JournalFollower, RunFiles, RunState, list_runs
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.events import AFTER_RAN, Message, TableCompany
from bcdesk.model.names import slug
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.project import FILE_NAME, Project, ScheduleSettings, Settings
from bcdesk.project.timetable import covers

GRACE = timedelta(minutes=10)
"""How late a schedule or an agent may be before that is a concern."""
COMMANDS_WITHOUT_STATUS = ("logcheck", "purge", "support")
"""These scheduled commands keep no journal, and neither check nor push the status."""
LOOK_AT_THE_TASK = sentences(Remedy.LOOK_AT_THE_TASK, Remedy.LOOK_AT_THE_AGENT)
_UNKNOWN_TASK_SHOWN_FOR = timedelta(hours=25)
_LONGEST_SILENCE = timedelta(hours=2)
_FAILED = "run:failed"
_TYPING_MISTAKES = ("table.unknown", "company.unknown")
_MOST_JOURNALS = 2000
_APART_FROM_TABLES = ("export", "reconcile")


@dataclass(frozen=True)
class ActiveRun:
    command: str
    schedule: str
    """The schedule's id. It is empty for a run by hand."""
    last_active: float
    """When it last wrote to its journal, in seconds since 1970."""

    def is_copying(self, now: datetime) -> bool:
        return self.command in ("load", "sync") and self._is_alive(now)

    def is_exporting(self, now: datetime) -> bool:
        return self.command == "export" and self._is_alive(now)

    def _is_alive(self, now: datetime) -> bool:
        """A run that has long been silent may hang, and does not count."""
        return now.timestamp() - self.last_active < _LONGEST_SILENCE.total_seconds()


class RunFailure(msgspec.Struct):
    problem: Problem
    command: str
    schedule: str
    """The schedule's id. It is empty for a run by hand."""
    tables: set[TableCompany] = msgspec.field(name="units")
    """The run's tables that no later run has taken. There are none if it failed before it knew them."""
    at: float


class SkippedTable(msgspec.Struct, frozen=True):
    table: TableCompany = msgspec.field(name="unit")
    cause: str
    run: str


class ScheduleFacts(msgspec.Struct):
    calendar: str = ""
    has_run: bool = False
    last_active: float = 0
    """When its last run ended, in seconds since 1970. Until it has run, a run by hand of all its tables stands in.

    If its calendar has changed since, this is when that happened: under the new calendar, nothing was due before.
    """
    skipped: list[SkippedTable] = msgspec.field(default_factory=list)


class RunFacts(VersionedFile):
    schedules: dict[str, ScheduleFacts] = msgspec.field(default_factory=dict)
    """The key is the schedule's id."""
    failures: list[RunFailure] = msgspec.field(default_factory=list)
    """A table's own failure is in the database. These are the failures that may not be there."""
    after_failure: Problem | None = None
    has_runs: bool = False
    recorded_at: float = 0
    added: set[str] = msgspec.field(default_factory=set)
    """The ids of the runs that were added last, so that none is added again after a later one."""
    by_export: dict[str, exports.ExportFacts] = msgspec.field(default_factory=dict)


def _add_run(facts: RunFacts, settings: Settings, run: RunState, *, ran_after: bool, is_resolved: bool) -> None:
    """Adds a run that has ended or was interrupted. `is_resolved` says that the cause of its failure is gone."""
    if run.command == "export":
        exports.add_export_run(facts.by_export, run)
        _add_failure_apart(facts, run, is_failure=not (run.tables or is_resolved))
        return
    facts.has_runs = True
    own = _schedule_id_of(run)
    schedules = {schedule.id: schedule for schedule in _run_schedules(settings)}
    for key, schedule in schedules.items():
        if own == key or _does_the_work_of(schedule, run):
            _add_to_schedule(facts.schedules.setdefault(key, ScheduleFacts()), settings, schedule, run, own == key)
    facts.schedules = {key: stored for key, stored in facts.schedules.items() if key in schedules}
    if run.command == "reconcile":
        _add_failure_apart(facts, run, is_failure=not is_resolved)
        return

    problem = run.problem
    if run.status in ("busy", "cancelled") or is_resolved or (problem and problem.code in _TYPING_MISTAKES and not own):
        return
    facts.failures = [old for old in facts.failures if _still_stands(old, settings, schedules.get(old.schedule), run)]
    if problem and problem.code == "after.failed":
        facts.after_failure = problem
    elif ran_after and not problem:
        facts.after_failure = None
    if own or run.command != "verify":
        for cause, tables in _failures_of(run).items():
            facts.failures.append(RunFailure(cause, run.command, own, tables, run.latest))


def _add_failure_apart(facts: RunFacts, run: RunState, *, is_failure: bool) -> None:
    """An export or a reconcile says nothing about the tables, so only a later run of its command ends its failure."""
    own = _schedule_id_of(run)
    if run.status in ("busy", "cancelled") or not (own or run.status == "done"):
        return
    facts.failures = [old for old in facts.failures if old.command != run.command or own not in ("", old.schedule)]
    if run.problem and is_failure:
        facts.failures.append(RunFailure(run.problem, run.command, own, set(), run.latest))


def _schedule_id_of(run: RunState) -> str:
    return slug(run.schedule) if run.schedule else ""


def _failures_of(run: RunState) -> dict[Problem, set[TableCompany]]:
    """The failure of the whole run, and any of a table's that the database may have been unable to record."""
    found: dict[Problem, set[TableCompany]] = {}
    for table, state in run.tables.items():
        if state.problem and state.problem.code.startswith("sql."):
            found.setdefault(state.problem, set()).add(table)
    statuses = {state.status for state in run.tables.values()}
    only_waited = "busy" in statuses and statuses <= {"busy", "done", "different"}  # Skipped tables are reported apart.
    problem = run.problem
    if problem and problem.code != "after.failed" and not (only_waited and problem.code == "run.time_limit"):
        found[problem] = set(run.tables)
    return found


def _note_calendars(facts: RunFacts, settings: Settings, settings_changed: float, now: float) -> None:
    """Times are seconds since 1970. One after `now` was stored while the clock was ahead."""
    # A schedule that was not there at the last record is no older than that, however old the project's file is.
    appeared = min(now, max(settings_changed, facts.recorded_at or now))
    for schedule in _run_schedules(settings):
        own = facts.schedules.setdefault(schedule.id, ScheduleFacts())
        calendar = " ".join([schedule.every, schedule.at, schedule.until, *schedule.days, str(schedule.enabled)])
        if own.calendar != calendar and (own.calendar or not own.last_active):
            own.last_active = max(own.last_active, appeared)
        own.calendar, own.last_active = calendar, min(own.last_active, now)
    exports.note_calendars(facts.by_export, settings, min(now, max(settings_changed, facts.recorded_at)), now)
    facts.recorded_at = now


def _add_to_schedule(
    facts: ScheduleFacts, settings: Settings, schedule: ScheduleSettings, run: RunState, is_own: bool
) -> None:
    # Until a schedule has run, a run by hand of all its tables counts as its last activity.
    stands_in = not (facts.has_run or run.schedule) and are_all_tables(settings, run.tables, schedule)
    if is_own or stands_in:
        facts.has_run, facts.last_active = is_own, run.latest
    if is_own and run.tables and run.status not in ("cancelled", "interrupted"):
        busy = ((table, state.problem) for table, state in run.tables.items() if state.status == "busy")
        facts.skipped = [SkippedTable(table, problem.what if problem else "", run.run) for table, problem in busy]
    elif facts.skipped:
        # A run that started earlier does not count, since it may have read the table before the skipped run was due.
        done = {table for table, state in run.tables.items() if state.status in ("done", "different")}
        facts.skipped = [skipped for skipped in facts.skipped if skipped.table not in done or run.run < skipped.run]


def _still_stands(failure: RunFailure, settings: Settings, schedule: ScheduleSettings | None, run: RunState) -> bool:
    """Whether the failure still stands after this run. It takes the run's tables off the failure's."""
    if _is_of_unknown_task(failure):
        # That task will fail again, so the other schedules' runs must not report a recovery in between.
        return slug(run.schedule) != failure.schedule if run.schedule else not are_all_tables(settings, run.tables)
    if failure.command in _APART_FROM_TABLES or (run.command == "verify") != (failure.command == "verify"):
        return True
    needs_all = False
    if schedule and schedule.enabled:
        needs_all = not failure.tables
        if run.schedule:
            # Another schedule's success ends no failure, which would be back with this one's next run.
            return slug(run.schedule) != schedule.id
        if run.problem or not _does_the_work_of(schedule, run):
            return True
    failure.tables -= run.tables.keys()
    return bool(failure.tables or needs_all) and not are_all_tables(settings, run.tables, schedule)


def missed_starts(facts: RunFacts, settings: Settings, runs: Collection[ActiveRun], now: datetime) -> Iterator[Concern]:
    running = {(run.command, run.schedule) for run in runs}
    for schedule in _run_schedules(settings):
        own = facts.schedules.get(schedule.id, ScheduleFacts())
        is_running_by_hand = any((command, "") in running for command in _equivalent_commands(schedule.command))
        if not (facts.has_runs and schedule.enabled) or (schedule.command, schedule.id) in running:
            continue
        if is_running_by_hand and not own.has_run:
            continue
        due = next_due_time(schedule, datetime.fromtimestamp(own.last_active, UTC))
        if now - due > GRACE:
            what = f'The schedule "{schedule.name}" has not started since it was due at {due:%Y-%m-%d %H:%M}.'
            step = sentences("" if own.has_run else Remedy.INSTALL_NEW_TASK, LOOK_AT_THE_TASK)
            yield Concern("status.not_started", what, step, _concern_key(schedule))


def keys_of_unstarted_schedules(facts: RunFacts, settings: Settings) -> set[str]:
    """The concern keys of the schedules that have never run. Nothing shows yet that their tasks work."""
    started = {key for key, stored in facts.schedules.items() if stored.has_run}
    enabled = (schedule for schedule in _run_schedules(settings) if schedule.enabled)
    return {_concern_key(schedule) for schedule in enabled if schedule.id not in started}


def failure_concerns(facts: RunFacts, settings: Settings, now: datetime) -> Iterator[tuple[Problem, Concern]]:
    """Yields each problem once, with the concern that says which run had it."""
    schedules = {schedule.id: schedule for schedule in settings.timetable if schedule.enabled}
    for problem, failure in {failure.problem: failure for failure in facts.failures}.items():
        at, schedule = datetime.fromtimestamp(failure.at, UTC).astimezone(), schedules.get(failure.schedule)
        step = problem.step
        if _is_of_unknown_task(failure):
            if now - at > _UNKNOWN_TASK_SHOWN_FOR:
                continue
            step = Remedy.REMOVE_UNKNOWN_TASK
        elif failure.command != "export" and settings.has_only_exports:
            continue  # There is no table that a later run could succeed on.
        elif failure.command in _APART_FROM_TABLES and not schedule:
            continue  # Exports that go unwritten raise their own concerns, and no run may come to end this one.
        elif failure.command == "verify":
            if not schedule:
                continue  # No run would end this concern. Values that go unverified raise their own.
            step = sentences(step, Remedy.VERIFY_AGAIN)
        which = f'The schedule "{schedule.name}"' if schedule else f"A {failure.command}"
        yield problem, Concern(problem.code, f"{which} failed at {at:%Y-%m-%d %H:%M}. {problem.what}", step, _FAILED)
    if (after := facts.after_failure) and (settings.after.command or settings.after.sql):
        step = sentences(after.step, "This concern ends when a run has done that work.")
        yield after, Concern(after.code, after.what, step, _FAILED)


def _is_of_unknown_task(failure: RunFailure) -> bool:
    return failure.problem.code == "schedule.unknown"


def skipped_table_concerns(facts: RunFacts, settings: Settings, *, is_loading: bool) -> Iterator[Concern]:
    """Reports the tables that a schedule waited for in vain, until some run has done the same work on them.

    A load may hold its table for many hours, and does that work.
    """
    for schedule in _run_schedules(settings):
        tables = facts.schedules.get(schedule.id, ScheduleFacts()).skipped
        # A cycle of seconds does not wait: its next cycle takes the table.
        if tables and schedule.enabled and not schedule.cycle_seconds:
            causes = " ".join(dict.fromkeys(table.cause for table in tables))
            what = f'The schedule "{schedule.name}" gave up waiting for its turn. {causes}'
            step = Remedy.FREE_THE_TABLES.of(schedule.command, schedule.id)
            yield Concern("status.skipped", what, step, f"run:skipped:{schedule.id}", is_under_way=is_loading)


def _run_schedules(settings: Settings) -> list[ScheduleSettings]:
    """The schedules that load, sync, verify or reconcile."""
    return [schedule for schedule in settings.timetable if schedule.uses_tables]


def _does_the_work_of(schedule: ScheduleSettings, run: RunState) -> bool:
    was_quick = any(table.verdict and table.verdict.quick for table in run.tables.values())
    return run.command in _equivalent_commands(schedule.command) and (schedule.quick or not was_quick)


def _equivalent_commands(command: str) -> set[str]:
    return {"sync", "load"} if command == "sync" else {command}


def _concern_key(schedule: ScheduleSettings) -> str:
    return "behind" if schedule.copies else f"run:{schedule.id}"


def are_all_tables(settings: Settings, run: Collection[TableCompany], schedule: ScheduleSettings | None = None) -> bool:
    """Whether a run's tables are all that the schedule, or else the project, takes.

    Only BC knows the names of the companies, and of an entry without `output`, so those are counted and not compared.
    """
    entries = [entry for entry in settings.tables if not schedule or covers(schedule, entry)]
    wanted = schedule.companies if schedule and schedule.companies else settings.source.companies
    named = {entry.output.casefold(): entry for entry in entries if entry.output}
    others = {entry.output.casefold() for entry in settings.tables if entry.output} - set(named)
    found: dict[str, set[str]] = {}
    for table in run:
        if table.output.casefold() not in others:
            found.setdefault(table.output.casefold(), set()).add(table.company)
    if not set(named) <= set(found) or len(found) < max(1, len(entries)):
        return False
    fewest_unnamed = min((len(entry.companies or wanted) for entry in entries if not entry.output), default=0)
    for output, companies in found.items():
        expected = len(named[output].companies or wanted) if output in named else fewest_unnamed
        if "" not in companies and len(companies) < min(len(wanted), expected):
            return False
    return True


def read_run_facts(project: Project) -> RunFacts:
    # The open runs are listed first, so a run that is recorded meanwhile is either among them or in the file.
    unrecorded = _open_runs(project.logs)
    facts = read_state_file(_facts_file(project), RunFacts)
    _add_ended_runs(facts, project, unrecorded)
    return facts


def record_ended_runs(project: Project) -> None:
    """If logs/ cannot be written, the runs stay open and a later call adds them."""
    with suppress(BcdeskError, OSError):
        with editing_state_file(_facts_file(project), RunFacts) as facts:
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
            running.append(ActiveRun(files.command, _schedule_id_of(follower.state), _modified_at(files.journal)))
    return running


def _modified_at(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0


def _facts_file(project: Project) -> Path:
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
            _add_run(facts, project.settings, state, ran_after=AFTER_RAN in codes, is_resolved=is_resolved)
    _note_calendars(facts, project.settings, _modified_at(project.folder / FILE_NAME), datetime.now(UTC).timestamp())
    return ended


def _is_project_file_corrected(project: Project, files: RunFiles, state: RunState) -> bool:
    """Whether the run failed on the project's file, and that failure is over since the file has just been read."""
    path, problem = project.folder / FILE_NAME, state.problem
    if not (problem and problem.in_project_file):
        return False
    return problem.code == "project.invalid" or _modified_at(path) > _modified_at(files.journal)
