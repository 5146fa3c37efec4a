"""How each export stands. One that failed, or was due and not written, is a concern until it has been written."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta

import msgspec

from bcdesk.health.concerns import Concern, ExportHealth, ExportState
from bcdesk.health.tables import next_due_time
from bcdesk.journal import RunState
from bcdesk.model.errors import Problem
from bcdesk.model.names import slug
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.model.values import digest
from bcdesk.project import ExportSettings, Settings
from bcdesk.project.timetable import schedules_of_export


class ExportFacts(msgspec.Struct):
    """Times are seconds since 1970."""

    written_at: float = 0
    rows: int | None = None
    failure: Problem | None = None
    tried_at: float = 0
    """When it was last written or last failed."""
    definition: str = ""
    """A digest of the export's settings, as they were last seen."""
    calendar: str = ""
    calendar_since: float = 0
    """Under its present schedules, nothing was due before this."""


def key_of(name: str) -> str:
    return slug(name, with_digest=True)


def concern_key(name: str) -> str:
    return f"export:{key_of(name)}"


def add_export_run(stored: dict[str, ExportFacts], run: RunState) -> None:
    """A person's cancel, and an export that another run was writing, say nothing about the export."""
    for name, result in run.tables.items():
        facts, at = stored.setdefault(key_of(name.output), ExportFacts()), result.ended or run.latest
        if at < facts.tried_at <= run.latest:
            continue  # Another run took the export again while this one went on with others.
        if result.status == "done":
            facts.written_at, facts.tried_at, facts.rows, facts.failure = at, at, result.rows, None
        elif result.status != "busy" and (problem := result.problem or run.problem):
            facts.tried_at, facts.failure = at, problem


def note_calendars(stored: dict[str, ExportFacts], settings: Settings, changed: float, now: float) -> None:
    """Forgets the exports that the project no longer has. `changed` is when the settings can have changed."""
    for key in stored.keys() - {key_of(export.name) for export in settings.exports}:
        del stored[key]
    for export in settings.exports:
        facts = stored.setdefault(key_of(export.name), ExportFacts())
        definition = digest(export.model_dump_json(exclude={"name"}, exclude_defaults=True))
        if facts.definition not in ("", definition) and facts.written_at < changed:
            # The file that was written is another one, or holds something else, than the export now asks for.
            facts.written_at, facts.rows, facts.calendar_since = 0, None, changed
        facts.definition = definition
        calendar = "; ".join(schedule.when for schedule in schedules_of_export(settings, export))
        if calendar != facts.calendar:
            facts.calendar, facts.calendar_since = calendar, changed
        # A later time was stored while the clock was ahead.
        facts.calendar_since, facts.written_at = min(facts.calendar_since, now), min(facts.written_at, now)


def judge_exports(
    stored: Mapping[str, ExportFacts], settings: Settings, now: datetime, grace: timedelta, *, is_exporting: bool
) -> Iterator[tuple[ExportHealth, Concern | None]]:
    for export in settings.exports:
        facts = stored.get(key_of(export.name), ExportFacts())
        written = datetime.fromtimestamp(facts.written_at, UTC) if facts.written_at else None
        key, concern = concern_key(export.name), None
        state: ExportState = "written" if written else "unwritten"
        if problem := facts.failure:
            at = datetime.fromtimestamp(facts.tried_at, UTC).astimezone()
            what = f'The export "{export.name}" failed at {at:%Y-%m-%d %H:%M}. {problem.what}'
            step = sentences(problem.step, "This concern ends when the export has been written.")
            state, concern = "failed", Concern(problem.code, what, step, key)
        elif due := _missed_time(facts, settings, export, now - grace, is_exporting):
            what = f'The export "{export.name}" was due at {due:%Y-%m-%d %H:%M}, and has not been written.'
            step = sentences("" if written else Remedy.INSTALL_NEW_TASK, Remedy.LOOK_AT_THE_TASK)
            state, concern = "overdue", Concern("status.export_overdue", what, step, key, is_under_way=is_exporting)
        yield ExportHealth(export.name, export.to, state, written, facts.rows, concern.what if concern else ""), concern


def _missed_time(
    facts: ExportFacts, settings: Settings, export: ExportSettings, before: datetime, is_exporting: bool
) -> datetime | None:
    """The first start that has not led to a file. A run that is going on has until its time limit."""
    since, missed = datetime.fromtimestamp(max(facts.written_at, facts.calendar_since), UTC), []
    for schedule in schedules_of_export(settings, export):
        due = next_due_time(schedule, since)
        allowed = (schedule.limit_minutes or schedule.interval_minutes) if is_exporting else 0
        if due + timedelta(minutes=allowed) < before:
            missed.append(due)
    return min(missed, default=None)
