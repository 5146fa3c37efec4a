"""What runs have left undone: a schedule that did not start or had to skip tables, and a run that failed as a whole.

Runs are added in the order in which they end, so a wrong clock cannot make an old run the latest. A run speaks only for
its own schedule, and for the tables and companies that it took.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec

from bcdesk.files.versioned import VersionedFile
from bcdesk.health.concerns import Concern
from bcdesk.health.tables import next_due_time
from bcdesk.journal import RunState
from bcdesk.model.errors import Problem
from bcdesk.model.events import TableCompany
from bcdesk.model.names import slug
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.project import ScheduleSettings, Settings
from bcdesk.project.schedules import MAINTENANCE_COMMANDS
from bcdesk.project.timetable import covers

GRACE = timedelta(minutes=10)
LOOK_AT_THE_TASK = sentences(Remedy.LOOK_AT_THE_TASK, "If an agent runs it, see `bcdesk agent status`.")
VERIFY_AGAIN = "Then run `bcdesk verify --repair`, or wait for the schedule's next run."
_UNKNOWN_TASK_SHOWN_FOR = timedelta(hours=25)
_LONGEST_SILENCE = timedelta(hours=2)
_FAILED = "run:failed"
_TYPING_MISTAKES = ("table.unknown", "company.unknown")


@dataclass(frozen=True)
class ActiveRun:
    command: str
    schedule: str
    """Its id, or empty for a run by hand."""
    last_active: float
    """When it last wrote to its journal, in seconds since 1970."""

    def is_copying(self, now: datetime) -> bool:
        """One that has been silent for long may hang."""
        return self.command != "verify" and now.timestamp() - self.last_active < _LONGEST_SILENCE.total_seconds()


class RunFailure(msgspec.Struct):
    problem: Problem
    command: str
    schedule: str
    """Its id, or empty for a run by hand."""
    units: set[TableCompany]
    """The run's tables that no later run has taken. Empty if it failed before it knew them."""
    at: float


class SkippedTable(msgspec.Struct, frozen=True):
    unit: TableCompany
    cause: str
    run: str


class ScheduleFacts(msgspec.Struct):
    calendar: str = ""
    has_run: bool = False
    last_active: float = 0
    """When its last run ended, in seconds since 1970. Until it has run, a run by hand of all its tables stands in.

    If its calendar has changed since, this is when that happened: no earlier turn of the new calendar was ever due.
    """
    skipped: list[SkippedTable] = msgspec.field(default_factory=list)


class RunFacts(VersionedFile):
    schedules: dict[str, ScheduleFacts] = msgspec.field(default_factory=dict)
    """By id."""
    failures: list[RunFailure] = msgspec.field(default_factory=list)
    """A table's own failure is in the database. These are the ones that may not be."""
    after_failure: Problem | None = None
    has_runs: bool = False
    recorded_at: float = 0
    added: set[str] = msgspec.field(default_factory=set)
    """The ids of the runs that were added last, so that none is added again after a later one."""


def add_run(facts: RunFacts, settings: Settings, run: RunState, *, ran_after: bool, is_mended: bool) -> None:
    """For a run that has ended or was interrupted. `is_mended` says that what made it fail is known to be over."""
    facts.has_runs = True
    own = slug(run.schedule) if run.schedule else ""
    schedules = {each.id: each for each in _working(settings)}
    for key, schedule in schedules.items():
        if own == key or _does_the_work_of(schedule, run):
            _add_to_schedule(facts.schedules.setdefault(key, ScheduleFacts()), settings, schedule, run, own == key)
    facts.schedules = {key: each for key, each in facts.schedules.items() if key in schedules}

    problem = run.problem
    if run.status in ("busy", "cancelled") or is_mended or (problem and problem.code in _TYPING_MISTAKES and not own):
        return
    facts.failures = [each for each in facts.failures if _outlasts(each, settings, schedules.get(each.schedule), run)]
    if problem and problem.code == "after.failed":
        facts.after_failure = problem
    elif ran_after and not problem:
        facts.after_failure = None
    if own or run.command != "verify":
        facts.failures += (
            RunFailure(each, run.command, own, units, run.latest) for each, units in _failed(run).items()
        )


def _failed(run: RunState) -> dict[Problem, set[TableCompany]]:
    """The failure of the whole run, and any of a table's that the database may have been unable to record."""
    found: dict[Problem, set[TableCompany]] = {}
    for unit, each in run.tables.items():
        if each.problem and each.problem.code.startswith("sql."):
            found.setdefault(each.problem, set()).add(unit)
    statuses = {each.status for each in run.tables.values()}
    only_waited = "busy" in statuses and statuses <= {"busy", "done", "different"}  # `skipped` tells of that.
    problem = run.problem
    if problem and problem.code != "after.failed" and not (only_waited and problem.code == "run.time_limit"):
        found[problem] = set(run.tables)
    return found


def note_calendars(facts: RunFacts, settings: Settings, settings_changed: float, now: float) -> None:
    """Times are seconds since 1970. One after `now` was stored while the clock was ahead."""
    # A schedule that was not there at the last record is no older than that, however old the project's file is.
    appeared = min(now, max(settings_changed, facts.recorded_at or now))
    for schedule in _working(settings):
        own = facts.schedules.setdefault(schedule.id, ScheduleFacts())
        calendar = " ".join([schedule.every, schedule.at, schedule.until, *schedule.days, str(schedule.enabled)])
        if own.calendar != calendar and (own.calendar or not own.last_active):
            own.last_active = max(own.last_active, appeared)
        own.calendar, own.last_active = calendar, min(own.last_active, now)
    facts.recorded_at = now


def _add_to_schedule(
    facts: ScheduleFacts, settings: Settings, schedule: ScheduleSettings, run: RunState, is_own: bool
) -> None:
    if is_own or not (facts.has_run or run.schedule or not are_all_tables(settings, run.tables, schedule)):
        facts.has_run, facts.last_active = is_own, run.latest
    if is_own and run.tables and run.status not in ("cancelled", "interrupted"):
        busy = (each for each in run.tables.values() if each.status == "busy")
        facts.skipped = [
            SkippedTable(each.table_company, each.problem.what if each.problem else "", run.run) for each in busy
        ]
    elif facts.skipped:
        # A run that started earlier does not count, since it may have read the table before that turn was due.
        done = {unit for unit, each in run.tables.items() if each.status in ("done", "different")}
        facts.skipped = [each for each in facts.skipped if each.unit not in done or run.run < each.run]


def _outlasts(failure: RunFailure, settings: Settings, schedule: ScheduleSettings | None, run: RunState) -> bool:
    """Whether the failure still stands after this run. It takes the run's tables off the failure's."""
    if _is_of_unknown_task(failure):
        # That task will fail again, so the other schedules' runs must not report a recovery in between.
        return slug(run.schedule) != failure.schedule if run.schedule else not are_all_tables(settings, run.tables)
    if (run.command == "verify") != (failure.command == "verify"):
        return True
    needs_all = False
    if schedule and schedule.enabled:
        needs_all = not failure.units
        if run.schedule:
            # Another schedule's success ends no failure, which would be back with this one's next run.
            return slug(run.schedule) != schedule.id
        if run.problem or not _does_the_work_of(schedule, run):
            return True
    failure.units -= run.tables.keys()
    return bool(failure.units or needs_all) and not are_all_tables(settings, run.tables, schedule)


def missed_starts(facts: RunFacts, settings: Settings, runs: Collection[ActiveRun], now: datetime) -> Iterator[Concern]:
    running = {(each.command, each.schedule) for each in runs}
    for schedule in _working(settings):
        own = facts.schedules.get(schedule.id, ScheduleFacts())
        is_stood_in_for = any((each, "") in running for each in _commands_like(schedule.command))
        if not (facts.has_runs and schedule.enabled) or (schedule.command, schedule.id) in running:
            continue
        if is_stood_in_for and not own.has_run:
            continue
        due = next_due_time(schedule, datetime.fromtimestamp(own.last_active, UTC))
        if now - due > GRACE:
            what = f'The schedule "{schedule.name}" has not started since it was due at {due:%Y-%m-%d %H:%M}.'
            step = sentences("" if own.has_run else "If it is new, run `bcdesk tasks install`.", LOOK_AT_THE_TASK)
            yield Concern("status.not_started", what, step, _key(schedule))


def never_started(facts: RunFacts, settings: Settings) -> set[str]:
    """The keys of the schedules whose tasks nothing has shown to be alive."""
    enabled = (each for each in _working(settings) if each.enabled)
    return {_key(each) for each in enabled if not facts.schedules.get(each.id, ScheduleFacts()).has_run}


def failures(facts: RunFacts, settings: Settings, now: datetime) -> Iterator[tuple[Problem, Concern]]:
    """Each problem once, with the concern that says which run had it."""
    schedules = {each.id: each for each in settings.timetable if each.enabled}
    for problem, failure in {each.problem: each for each in facts.failures}.items():
        at, schedule = datetime.fromtimestamp(failure.at, UTC).astimezone(), schedules.get(failure.schedule)
        step = problem.step
        if _is_of_unknown_task(failure):
            if now - at > _UNKNOWN_TASK_SHOWN_FOR:
                continue
            step = "Run `bcdesk tasks install`, which removes that task, and then `bcdesk sync`."
        elif failure.command == "verify":
            if not schedule:
                continue  # Nothing would end it. The age of the tables' values tells instead.
            step = sentences(step, VERIFY_AGAIN)
        which = f'The schedule "{schedule.name}"' if schedule else f"A {failure.command}"
        yield problem, Concern(problem.code, f"{which} failed at {at:%Y-%m-%d %H:%M}. {problem.what}", step, _FAILED)
    if (after := facts.after_failure) and (settings.after.command or settings.after.sql):
        step = sentences(after.step, "This concern ends when a run has done that work.")
        yield after, Concern(after.code, after.what, step, _FAILED)


def _is_of_unknown_task(failure: RunFailure) -> bool:
    return failure.problem.code == "schedule.unknown"


def skipped(facts: RunFacts, settings: Settings, *, is_loading: bool) -> Iterator[Concern]:
    """The tables that a schedule waited for in vain, until some run has done the same work on them.

    A load may hold its table for many hours, and does that work.
    """
    for schedule in _working(settings):
        tables = facts.schedules.get(schedule.id, ScheduleFacts()).skipped
        # A cycle of seconds does not wait: its next cycle takes the table.
        if tables and schedule.enabled and not schedule.cycle_seconds:
            causes = " ".join(dict.fromkeys(each.cause for each in tables))
            what = f'The schedule "{schedule.name}" gave up waiting for its turn. {causes}'
            step = (
                "If the other run hangs, stop it with `bcdesk cancel`. "
                f"Then run `bcdesk {schedule.command} --schedule {schedule.id}`, or wait for its next run."
            )
            yield Concern("status.skipped", what, step, f"run:skipped:{schedule.id}", is_under_way=is_loading)


def _working(settings: Settings) -> list[ScheduleSettings]:
    return [each for each in settings.timetable if each.command not in MAINTENANCE_COMMANDS]


def _does_the_work_of(schedule: ScheduleSettings, run: RunState) -> bool:
    was_quick = any(each.verdict and each.verdict.quick for each in run.tables.values())
    return run.command in _commands_like(schedule.command) and (schedule.quick or not was_quick)


def _commands_like(command: str) -> set[str]:
    return {"sync", "load"} if command == "sync" else {command}


def _key(schedule: ScheduleSettings) -> str:
    return "behind" if schedule.copies else f"run:{schedule.id}"


def are_all_tables(
    settings: Settings, units: Collection[TableCompany], schedule: ScheduleSettings | None = None
) -> bool:
    """Whether they are all that the schedule, or else the project, takes. What only BC can name is counted."""
    tables = [each for each in settings.tables if not schedule or covers(schedule, each)]
    wanted = (schedule and schedule.companies) or settings.source.companies
    named = {each.output.casefold(): each for each in tables if each.output}
    others = {each.output.casefold() for each in settings.tables if each.output} - set(named)
    found: dict[str, set[str]] = {}
    for unit in units:
        if unit.output.casefold() not in others:
            found.setdefault(unit.output.casefold(), set()).add(unit.company)
    if not set(named) <= set(found) or len(found) < max(1, len(tables)):
        return False
    fewest_unnamed = min((len(each.companies or wanted) for each in tables if not each.output), default=0)
    for output, companies in found.items():
        expected = len(named[output].companies or wanted) if output in named else fewest_unnamed
        if "" not in companies and len(companies) < min(len(wanted), expected):
            return False
    return True
