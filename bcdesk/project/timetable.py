"""A project's schedules taken together: finding one, changing one, and what they leave out."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any
from urllib.parse import unquote

from bcdesk.model.clock import local_now
from bcdesk.model.errors import InputError, Problem
from bcdesk.model.names import did_you_mean, same_name, slug
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.project import document
from bcdesk.project.durations import MINUTES_IN_A_DAY
from bcdesk.project.operations import AfterSettings
from bcdesk.project.schedules import (
    DEFAULT_SYNC,
    DEFAULT_VERIFY,
    MAINTENANCE_COMMANDS,
    ScheduleSettings,
    format_time_of_day,
)
from bcdesk.project.settings import BundleSettings, Settings, SourceSettings, TableSettings

_EXPIRY_WARNING_DAYS = 30


def find_schedule(settings: Settings, name: str) -> ScheduleSettings:
    """By its name or its id."""
    if found := _called(settings, name):
        return found
    names = [each.name for each in settings.timetable]
    raise InputError(
        "schedule.unknown",
        f'The project has no schedule "{name}".',
        f"{did_you_mean(name, names)}It has {'; '.join(names)}. After a change to them, run `bcdesk bundle`.",
    )


def _called(settings: Settings, name: str) -> ScheduleSettings | None:
    return next((each for each in settings.all_schedules if each.id in (name.strip().lower(), slug(name))), None)


def _free_name(settings: Settings, stem: str) -> str:
    names = (f"{stem} {number}" if number > 1 else stem for number in count(1))
    return next(each for each in names if not _called(settings, each))


def schedules_with(
    settings: Settings, old: ScheduleSettings | None, values: Mapping[str, Any]
) -> tuple[tuple[ScheduleSettings, ...], ScheduleSettings]:
    """All the schedules, with a new one in the place of `old` or at the end, and that one.

    The default schedules are written out, so that adding another does not end them. Neither they nor an added schedule
    that states no time are left to start in the same minute as another.
    """
    new = document.validate_schedule(values)
    if any(each.id == new.id for each in settings.all_schedules if each != old):
        raise InputError(
            "schedule.invalid", f'There is already a schedule called "{new.name}".', "Choose another name."
        )
    if old:
        return tuple(new if each == old else each for each in settings.all_schedules), new
    if not new.at:
        new = _apart_from(settings.timetable, new)
    if settings.schedules:
        return (*settings.schedules, new), new
    sync = _apart_from([new], DEFAULT_SYNC)
    return (sync, _apart_from([new, sync], DEFAULT_VERIFY), new), new


def with_nightly_verify(settings: Settings) -> Settings:
    """For a new project that lists schedules. It keeps the nightly verify that it has, even one that is edited."""
    for each in filter(lambda schedule: schedule.compares_values, settings.all_schedules):
        if each.id == DEFAULT_VERIFY.id or (each.repair and not (each.tables or each.companies)):
            return settings
    return settings.model_copy(update={"schedules": (*settings.schedules, _new_verify(settings))})


def _new_verify(settings: Settings) -> ScheduleSettings:
    named = DEFAULT_VERIFY.model_copy(update={"name": _free_name(settings, DEFAULT_VERIFY.name)})
    return _apart_from(settings.timetable, named)


def _apart_from(others: Sequence[ScheduleSettings], schedule: ScheduleSettings) -> ScheduleSettings:
    """If it would start together with another, moves it by less than an hour to where the others start least."""
    if not _takes_turns(schedule):
        return schedule
    taken = {start % MINUTES_IN_A_DAY for each in others if _takes_turns(each) for start in each.starts}

    def later_by(minutes: int) -> ScheduleSettings:
        return schedule.model_copy(update={"at": format_time_of_day(schedule.starts.start + minutes)})

    def room(candidate: ScheduleSettings) -> int:
        """The fewest minutes between one of its starts and one of the others', up to half an hour."""
        starts = {start % MINUTES_IN_A_DAY for start in candidate.starts}
        distances = (
            gap
            for gap in range(30)
            for start in starts
            if taken & {(start - gap) % MINUTES_IN_A_DAY, (start + gap) % MINUTES_IN_A_DAY}
        )
        return next(distances, 30)

    if room(schedule):
        return schedule
    best = max(map(later_by, range(min(schedule.interval_minutes, 60))), key=room)
    return best if room(best) else schedule


def _takes_turns(schedule: ScheduleSettings) -> bool:
    """A chore locks no table, and a cycle of seconds starts in every minute."""
    return schedule.enabled and schedule.command not in MAINTENANCE_COMMANDS and not schedule.cycle_seconds


def with_schedule(settings: Settings, name: str, changes: Mapping[str, Any]) -> Settings:
    """Changes the schedule of that name, or adds it."""
    old = _called(settings, name)
    schedules, new = schedules_with(settings, old, {**(old.model_dump() if old else {"name": name}), **changes})
    return settings.model_copy(
        update={"schedules": schedules, "after": with_schedule_renamed(settings.after, old, new)}
    )


def with_schedule_renamed(after: AfterSettings, old: ScheduleSettings | None, new: ScheduleSettings) -> AfterSettings:
    """[after] goes on following a schedule whose name changes."""
    names = (new.name if old and slug(name) == old.id != new.id else name for name in after.schedules)
    return after.model_copy(update={"schedules": tuple(names)})


def schedules_with_status_check(settings: Settings) -> tuple[tuple[ScheduleSettings, ...], ScheduleSettings]:
    """As `with_entry`. A status schedule that is switched off is switched on, or else one is added."""
    if paused := next((each for each in settings.timetable if each.command == "status"), None):
        return schedules_with(settings, paused, paused.model_dump() | {"enabled": True})
    return schedules_with(settings, None, {"name": _free_name(settings, "Status"), "command": "status", "every": "15m"})


def without_schedule(settings: Settings, name: str) -> Settings:
    old = find_schedule(settings, name)
    if settings.timetable == (old,):
        raise InputError("schedule.last", f'"{old.name}" is the only schedule.', "Add another first, or switch it off.")
    if old.id in map(slug, settings.after.schedules):
        what = f'The work after a run waits for "{old.name}".'
        raise InputError("after.schedule", what, "Take it out of the schedules of [after] first.")
    return settings.model_copy(update={"schedules": tuple(each for each in settings.all_schedules if each != old)})


def is_table_named(entry: TableSettings, name: str) -> bool:
    names = (str(entry.ref), entry.output or entry.endpoint.rpartition("/")[2])
    return any(each and same_name(name, each) for each in names)


def is_same_company(listed: str, name: str) -> bool:
    return same_name(unquote(listed), unquote(name))


def covers(schedule: ScheduleSettings, entry: TableSettings, company: str = "") -> bool:
    """With no `company`, whether it does so for any."""
    return (not schedule.tables or any(is_table_named(entry, name) for name in schedule.tables)) and (
        not (company and schedule.companies) or any(is_same_company(company, name) for name in schedule.companies)
    )


def task_limit_minutes(bundle: BundleSettings, schedule: ScheduleSettings) -> int:
    """A classic script cannot resume, so it has no limit unless one is asked for."""
    return schedule.limit_minutes * (bundle.style != "classic" or bool(schedule.time_limit))


def after_schedule_mistake(settings: Settings) -> Problem | None:
    """A name that no run can have. A schedule that is only switched off is no mistake."""
    copying = {each.id: each.name for each in settings.timetable if each.command in ("sync", "load")}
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
    """What would make a scheduled run fail."""
    yield from filter(None, [after_schedule_mistake(settings)])
    companies = settings.source.companies
    for schedule in settings.timetable:
        tables = [name for name in schedule.tables if not any(is_table_named(entry, name) for entry in settings.tables)]
        strangers = [name for name in schedule.companies if not any(is_same_company(each, name) for each in companies)]
        for kind, names, how in (
            ("table", tables, "by its number or its output"),
            ("company", strangers, "as [source] does"),
        ):
            for name in names:
                yield Problem(
                    "schedule.invalid",
                    f'The schedule "{schedule.name}" names the {kind} "{name}", which the project does not have.',
                    f"Take it out of the schedule, or name it {how}.",
                )
        pairs = ((entry, company) for entry in settings.tables for company in entry.companies or [""])
        if settings.tables and not (tables or strangers or any(covers(schedule, *pair) for pair in pairs)):
            what = f'None of the tables of the schedule "{schedule.name}" is copied for its companies.'
            yield Problem("schedule.invalid", what, "Choose other tables or companies for it.")


def gaps(settings: Settings) -> Iterator[Problem]:
    """Tables that would go stale, or keep a wrong value, while every run succeeds."""
    yield from filter(None, [missing_status_check(settings)])
    if stale := _left_out(settings, [each for each in settings.timetable if each.copies]):
        yield Problem(
            "schedule.gap",
            f"No schedule keeps these up to date: {stale}.",
            "Add them to one, or add a schedule that syncs all tables.",
        )
    verifying = [each for each in settings.timetable if each.enabled and each.compares_values]
    if settings.bundle.style != "classic" and (unverified := _left_out(settings, verifying)):
        yield Problem.of(
            "schedule.no_verify",
            f"No schedule verifies the values of these, so one that is edited in SQL stays wrong: {unverified}.",
            _how_to_verify(settings),
        )


def _left_out(settings: Settings, schedules: Sequence[ScheduleSettings]) -> str:
    """The tables that none of the schedules covers, in words."""
    left = []
    for entry in settings.tables:
        name, companies = entry.title, entry.companies or settings.source.companies or [""]
        missed = [company for company in companies if not any(covers(each, entry, company) for each in schedules)]
        left += [name] if len(missed) == len(companies) else [f"{name} in {company}" for company in missed]
    return ", ".join(left[:10]) + (" and more" if len(left) > 10 else "")


def _how_to_verify(settings: Settings) -> Wording:
    for each in settings.timetable:
        if each.compares_values and not (each.tables or each.companies):
            return Remedy.ENABLE_SCHEDULE.of(each.name, each.id)
    new = _new_verify(settings)
    name = f'"{new.name}"' if " " in new.name else new.name
    return Remedy.ADD_VERIFY_SCHEDULE.of(name, new.at, new.time_limit)


def missing_status_check(settings: Settings) -> Problem | None:
    """A run can report its own failure, but not that it never started."""
    if settings.alerts.channels and not any(each.enabled and each.command == "status" for each in settings.timetable):
        step = Remedy.ADD_STATUS_SCHEDULE
        return Problem.of(
            "schedule.no_status", "No schedule checks the status, so no alert tells of a stopped task.", step
        )
    return None


def secret_expiry_warning(source: SourceSettings) -> Problem | None:
    if not source.secret_expires or (days := (source.secret_expires - local_now().date()).days) > _EXPIRY_WARNING_DAYS:
        return None
    state = "expired" if days < 0 else "expires"
    return Problem.of(
        "secret.expiring",
        f"The secret of {source.account} {state} on {source.secret_expires}.",
        Remedy.RENEW_SECRET,
    )
