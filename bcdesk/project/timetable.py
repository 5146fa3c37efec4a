"""A project's schedules taken together: finding one, changing one, and what they leave out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from bcdesk.model.clock import local_now
from bcdesk.model.errors import InputError, Problem
from bcdesk.model.names import did_you_mean, is_among, join_first, numbered_names, same_name, slug
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.project import document
from bcdesk.project.durations import MINUTES_IN_A_DAY
from bcdesk.project.exports import ExportSettings
from bcdesk.project.operations import AfterSettings
from bcdesk.project.schedules import (
    DEFAULT_SYNC,
    DEFAULT_VERIFY,
    ScheduleSettings,
    format_time_of_day,
)
from bcdesk.project.settings import BundleSettings, Settings, SourceSettings, TableSettings

_EXPIRY_WARNING_DAYS = 30


def find_schedule(settings: Settings, name: str) -> ScheduleSettings:
    """`name` may also be the schedule's id."""
    if found := _schedule_named(settings, name):
        return found
    names = [schedule.name for schedule in settings.timetable]
    raise InputError(
        "schedule.unknown",
        f'The project has no schedule "{name}".',
        f"{did_you_mean(name, names)}It has {'; '.join(names)}. After a change to them, run `bcdesk bundle`.",
    )


def _schedule_named(settings: Settings, name: str) -> ScheduleSettings | None:
    ids = (name.strip().lower(), slug(name))
    return next((schedule for schedule in settings.all_schedules if schedule.id in ids), None)


def _unused_name(settings: Settings, stem: str) -> str:
    return next(name for name in numbered_names(stem, " ") if not _schedule_named(settings, name))


def schedules_with(
    settings: Settings, old: ScheduleSettings | None, values: Mapping[str, Any], name_of: Callable[[str], str] = str
) -> tuple[tuple[ScheduleSettings, ...], ScheduleSettings]:
    """Makes a schedule of `values`, in the place of `old` or at the end. Returns all the schedules, and the new one.

    The default schedules are written out, so that adding another does not end them. Neither they nor an added schedule
    that states no time are left to start in the same minute as another.
    """
    new = document.validate_schedule(values, name_of)
    if any(other.id == new.id for other in settings.all_schedules if other != old):
        what = f'There is already a schedule called "{new.name}".'
        raise InputError("schedule.invalid", what, "Choose another name.")
    if new.uses_tables and settings.has_only_exports:
        what = f"The project has only exports, so there is nothing to {new.command}."
        raise InputError("schedule.invalid", what, "Let the schedule run export, or add tables first.")
    if old:
        return tuple(new if schedule == old else schedule for schedule in settings.all_schedules), new
    if not new.at:
        new = _staggered(settings.timetable, new)
    if settings.has_only_exports:
        return (*(settings.schedules if new.command == "export" else settings.all_schedules), new), new
    if settings.schedules:
        return (*settings.schedules, new), new
    sync = _staggered([new], DEFAULT_SYNC)
    return (sync, _staggered([new, sync], DEFAULT_VERIFY), new), new


def with_nightly_verify(settings: Settings) -> Settings:
    """Adds the nightly verify to a new project that lists schedules, unless it has one, even an edited one."""
    if settings.has_only_exports:
        return settings
    for schedule in settings.all_schedules:
        repairs_everything = schedule.repair and not (schedule.tables or schedule.companies)
        if schedule.compares_values and (schedule.id == DEFAULT_VERIFY.id or repairs_everything):
            return settings
    return settings.model_copy(update={"schedules": (*settings.schedules, _new_nightly_verify(settings))})


def _new_nightly_verify(settings: Settings) -> ScheduleSettings:
    named = DEFAULT_VERIFY.model_copy(update={"name": _unused_name(settings, DEFAULT_VERIFY.name)})
    return _staggered(settings.timetable, named)


def _staggered(others: Sequence[ScheduleSettings], schedule: ScheduleSettings) -> ScheduleSettings:
    """If the schedule would start together with another, this moves it by under an hour, as far from them as it can."""
    if not _can_collide(schedule):
        return schedule
    taken = {start % MINUTES_IN_A_DAY for other in others if _can_collide(other) for start in other.starts}

    def later_by(minutes: int) -> ScheduleSettings:
        return schedule.model_copy(update={"at": format_time_of_day(schedule.starts.start + minutes)})

    def distance(candidate: ScheduleSettings) -> int:
        """The fewest minutes between one of its starts and one of the others', up to half an hour."""
        for gap in range(30):
            if any((start + shift) % MINUTES_IN_A_DAY in taken for start in candidate.starts for shift in (gap, -gap)):
                return gap
        return 30

    if distance(schedule):
        return schedule
    best = max(map(later_by, range(min(schedule.interval_minutes, 60))), key=distance)
    return best if distance(best) else schedule


def _can_collide(schedule: ScheduleSettings) -> bool:
    """Other commands lock no table, and a cycle of seconds starts in every minute wherever it is moved."""
    return schedule.enabled and schedule.is_for_tables and not schedule.cycle_seconds


def with_schedule(settings: Settings, name: str, changes: Mapping[str, Any]) -> Settings:
    """Changes the schedule of that name, or adds it."""
    old = _schedule_named(settings, name)
    schedules, new = schedules_with(settings, old, {**(old.model_dump() if old else {"name": name}), **changes})
    after = with_schedule_renamed(settings.after, old, new)
    return settings.model_copy(update={"schedules": schedules, "after": after})


def with_schedule_renamed(after: AfterSettings, old: ScheduleSettings | None, new: ScheduleSettings) -> AfterSettings:
    """[after] goes on following a schedule whose name changes."""
    if not old or old.id == new.id:
        return after
    names = (new.name if slug(name) == old.id else name for name in after.schedules)
    return after.model_copy(update={"schedules": tuple(names)})


def schedules_with_status_check(settings: Settings) -> tuple[tuple[ScheduleSettings, ...], ScheduleSettings]:
    """Switches the status schedule on, or else adds one. The result is that of `schedules_with`."""
    if paused := next((schedule for schedule in settings.timetable if schedule.command == "status"), None):
        return schedules_with(settings, paused, paused.model_dump() | {"enabled": True})
    return schedules_with(
        settings, None, {"name": _unused_name(settings, "Status"), "command": "status", "every": "15m"}
    )


def without_schedule(settings: Settings, name: str) -> Settings:
    old = find_schedule(settings, name)
    if settings.timetable == (old,):
        raise InputError("schedule.last", f'"{old.name}" is the only schedule.', "Add another first, or switch it off.")
    if old.id in map(slug, settings.after.schedules):
        what = f'The work after a run waits for "{old.name}".'
        raise InputError("after.schedule", what, Remedy.STOP_WAITING)
    return settings.model_copy(update={"schedules": tuple(other for other in settings.all_schedules if other != old)})


def is_table_named(entry: TableSettings, name: str) -> bool:
    return is_among(name, (str(entry.ref), entry.output or entry.endpoint.rpartition("/")[2]))


def is_same_company(listed: str, name: str) -> bool:
    return same_name(unquote(listed), unquote(name))


def covers(schedule: ScheduleSettings, entry: TableSettings, company: str = "") -> bool:
    """With no `company`, the answer is whether the schedule covers the table for any company."""
    if schedule.tables and not any(is_table_named(entry, name) for name in schedule.tables):
        return False
    return not (company and schedule.companies) or any(is_same_company(company, name) for name in schedule.companies)


def schedules_of_export(settings: Settings, export: ExportSettings) -> list[ScheduleSettings]:
    """The schedules that are switched on and write the export."""
    writing = (schedule for schedule in settings.timetable if schedule.enabled and schedule.command == "export")
    return [schedule for schedule in writing if not schedule.exports or is_among(export.name, schedule.exports)]


def task_limit_minutes(bundle: BundleSettings, schedule: ScheduleSettings) -> int:
    """A classic script cannot resume, so it has no limit unless one is asked for."""
    return 0 if bundle.style == "classic" and not schedule.time_limit else schedule.limit_minutes


def after_schedule_mistake(settings: Settings) -> Problem | None:
    """Finds a name in [after] that no run can have. A schedule that is only switched off is no mistake."""
    copying = {schedule.id: schedule.name for schedule in settings.timetable if schedule.command in ("sync", "load")}
    for name in settings.after.schedules:
        if slug(name) not in copying:
            return Problem(
                "after.schedule",
                f'No schedule called "{name}" syncs or loads, but the work after a run waits for it.',
                f"{did_you_mean(name, copying.values())}Those that do: {'; '.join(copying.values()) or 'none'}.",
            )
    return None


def require_after_schedules(settings: Settings) -> None:
    if mistake := after_schedule_mistake(settings):
        raise InputError(mistake.code, mistake.what, mistake.step)


def mistakes(settings: Settings) -> Iterator[Problem]:
    """Yields whatever would make a scheduled run fail."""
    if mistake := after_schedule_mistake(settings):
        yield mistake
    listed = settings.source.companies
    for schedule in settings.timetable:
        tables = [name for name in schedule.tables if not any(is_table_named(entry, name) for entry in settings.tables)]
        companies = [name for name in schedule.companies if not any(is_same_company(own, name) for own in listed)]
        unknown = [("table", name, "by its number or its output") for name in tables]
        unknown += [("company", name, "as the project does") for name in companies]
        exported = [export.name for export in settings.exports]
        unknown += [("export", name, "by its name") for name in schedule.exports if not is_among(name, exported)]
        if schedule.command == "export" and schedule.enabled and not (exported or unknown):
            what = f'The schedule "{schedule.name}" writes exports, and the project has none.'
            yield Problem("schedule.invalid", what, "Add an export first, or remove the schedule.")
        if schedule.command == "reconcile" and schedule.enabled and not settings.reports.enabled:
            what = f'The schedule "{schedule.name}" reconciles, and the project has no report views.'
            yield Problem.of("schedule.invalid", what, Remedy.CREATE_REPORTS_FIRST)
        for kind, name, how in unknown:
            what = f'The schedule "{schedule.name}" names the {kind} "{name}", which the project does not have.'
            yield Problem("schedule.invalid", what, f"Take it out of the schedule, or name it {how}.")
        pairs = ((entry, company) for entry in settings.tables for company in entry.companies or [""])
        if settings.tables and not unknown and not any(covers(schedule, *pair) for pair in pairs):
            what = f'None of the tables of the schedule "{schedule.name}" is copied for its companies.'
            yield Problem("schedule.invalid", what, "Choose other tables or companies for it.")


def gaps(settings: Settings) -> Iterator[Problem]:
    """Yields what could leave tables stale, or with a wrong value, although every run succeeds."""
    if missing := missing_status_check(settings):
        yield missing
    if stale := _uncovered_tables(settings, [schedule for schedule in settings.timetable if schedule.copies]):
        what = f"No schedule keeps these up to date: {stale}."
        yield Problem("schedule.gap", what, "Add them to one, or add a schedule that syncs all tables.")
    verifying = [schedule for schedule in settings.timetable if schedule.enabled and schedule.compares_values]
    if settings.bundle.style != "classic" and (unverified := _uncovered_tables(settings, verifying)):
        yield Problem.of(
            "schedule.no_verify",
            f"No schedule verifies the values of these, so one that is edited in SQL stays wrong: {unverified}.",
            _verify_remedy(settings),
        )
    if unscheduled := [export.name for export in settings.exports if not schedules_of_export(settings, export)]:
        what = f"No schedule writes these exports: {join_first(unscheduled, ', ', 10)}."
        yield Problem("schedule.gap", what, "Unless you run them yourself, add a schedule whose command is export.")


def _uncovered_tables(settings: Settings, schedules: Sequence[ScheduleSettings]) -> str:
    """The tables that none of the schedules covers, in words."""
    left = []
    for entry in settings.tables:
        name, companies = entry.title, entry.companies or settings.source.companies or [""]
        missed = [
            company for company in companies if not any(covers(schedule, entry, company) for schedule in schedules)
        ]
        left += [name] if len(missed) == len(companies) else [f"{name} in {company}" for company in missed]
    return join_first(left, ", ", 10)


def _verify_remedy(settings: Settings) -> Wording:
    for schedule in settings.timetable:
        if schedule.compares_values and not (schedule.tables or schedule.companies):
            return Remedy.ENABLE_SCHEDULE.of(schedule.name, schedule.id)
    new = _new_nightly_verify(settings)
    name = f'"{new.name}"' if " " in new.name else new.name
    return Remedy.ADD_VERIFY_SCHEDULE.of(name, new.at, new.time_limit)


def missing_status_check(settings: Settings) -> Problem | None:
    """Alerts need a status schedule, because a run can report its own failure but not that it never started."""
    has_status_check = any(schedule.enabled and schedule.command == "status" for schedule in settings.timetable)
    if settings.alerts.channels and not has_status_check:
        what = "No schedule checks the status, so no alert tells of a stopped task."
        return Problem.of("schedule.no_status", what, Remedy.ADD_STATUS_SCHEDULE)
    return None


def secret_expiry_warning(source: SourceSettings) -> Problem | None:
    if not source.secret_expires:
        return None
    days_left = (source.secret_expires - local_now().date()).days
    if days_left > _EXPIRY_WARNING_DAYS:
        return None
    what = f"The secret of {source.account} {'expired' if days_left < 0 else 'expires'} on {source.secret_expires}."
    return Problem.of("secret.expiring", what, Remedy.RENEW_SECRET)
