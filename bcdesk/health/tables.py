"""The state of one company's rows of one table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bcdesk.journal.wording import age
from bcdesk.model.facts import HealthState, TableFacts, TableJudgement
from bcdesk.model.names import join_first, same_name
from bcdesk.model.remedies import Wording, sentences, stored_wording
from bcdesk.model.values import time_of
from bcdesk.project import ScheduleSettings, Settings, TableSettings
from bcdesk.project.timetable import is_table_named

_LARGEST_CLOCK_DIFFERENCE = timedelta(hours=1)
_UNSCHEDULED_AGE = timedelta(days=1)


@dataclass(frozen=True)
class ListedTable:
    """What the project asks of one company's rows of a table."""

    entry: TableSettings
    is_company: Callable[[str], bool]
    """Whether a name in the project means this company. For a table that all companies share, any name does."""
    definition: str
    """A digest of the filter and mapping as they are now."""


def judge_table(settings: Settings, listed: ListedTable, facts: TableFacts, now: datetime) -> TableJudgement:
    behind_after = _behind_after(settings, listed, facts)
    state, reason = _state_and_reason(settings, listed, facts, now, is_late=bool(behind_after and now > behind_after))
    if state == "filling":
        return TableJudgement("changed", reason, behind_after, is_filling=True)
    return TableJudgement(state, reason, behind_after)


def _state_and_reason(
    settings: Settings, listed: ListedTable, facts: TableFacts, now: datetime, is_late: bool
) -> tuple[HealthState, Wording]:
    evidence = facts.evidence
    error = stored_wording(facts.last_error, evidence.remedy)
    if facts.is_dropped:
        dropped = f"Something else has dropped {facts.output}. The next sync makes it again."
        return "failed", sentences(dropped, "The last run ended with:", error) if facts.last_error else dropped
    if facts.last_result == "failed":
        return "failed", error
    if facts.last_result == "held":
        return "held", error
    if evidence.finding:
        return "different", facts.verify_result
    if not facts.as_of:
        return "unloaded", ""
    if is_late:
        return "behind", ""
    if evidence.definition and evidence.definition != listed.definition:
        return "changed", "Its filter, mapping or fields have changed since it was copied."
    if filling := evidence.filling:
        columns = join_first(filling.columns, ", ", 5)
        return "filling", f"Still being filled: {columns}. So far, {filling.percent}% of the rows have been read."
    if reason := why_unverified(settings, listed, facts, now):
        return "unproved", reason
    if evidence.undated:
        return "unproved", f"The last verify could not date {evidence.undated:,} changes. The next sync settles them."
    return "current", ""


def why_unverified(settings: Settings, listed: ListedTable, facts: TableFacts, now: datetime) -> Wording:
    """Why the values are not proved, or an empty text. No sync sees a value that changed under its old row version."""
    evidence = facts.evidence
    verifies = [schedule for schedule in settings.timetable if schedule.enabled and schedule.command == "verify"]
    verifies = [schedule for schedule in verifies if _covers(schedule, listed, facts)]
    if (failure := evidence.verify_failure) and verifies:
        return sentences("The scheduled verify failed.", stored_wording(failure.error, failure.remedy))
    allowed = settings.monitor.verify_within.length
    if not allowed:
        return ""
    since = time_of(evidence.values_verified or evidence.first_recorded)
    if since and now - since > allowed:
        return f"Some values have not been compared with BC since {age((now - since).total_seconds())}."
    if evidence.apps_changed and all(schedule.quick for schedule in verifies):
        return "BC or one of its apps was updated, which can change values unseen, and no schedule verifies them."
    return ""


def _behind_after(settings: Settings, listed: ListedTable, facts: TableFacts) -> datetime | None:
    """The time by which the next scheduled run of the table should have ended. After that, the table is behind."""
    if not (as_of := time_of(facts.as_of)):
        return None
    # If BC's clock is ahead, the server's own record of the run is the earlier one.
    renewed = min(as_of, time_of(facts.last_run_at) or as_of)
    # If BC's clock is a little behind, the run that wrote the bookmark must not seem to be still due.
    began = time_of(facts.evidence.sync_began)
    if began and renewed < began <= renewed + _LARGEST_CLOCK_DIFFERENCE:
        renewed = began
    renewed += (listed.entry.compare_every or listed.entry.scan_every).length
    if settings.monitor.stale_after:
        return renewed + settings.monitor.stale_after.length
    deadlines = [
        next_due_time(schedule, renewed) + timedelta(minutes=schedule.limit_minutes or schedule.interval_minutes)
        for schedule in settings.timetable
        if schedule.copies and _covers(schedule, listed, facts)
    ]
    return min(deadlines, default=renewed + _UNSCHEDULED_AGE)


def next_due_time(schedule: ScheduleSettings, after: datetime) -> datetime:
    """When an enabled schedule is next due. Schedules go by the server's wall clock."""
    due = schedule.next_runs(after.astimezone().replace(tzinfo=None), 1)[0]
    # When daylight-saving time ends, an hour comes twice.
    return due.astimezone() if due.astimezone() > after else due.replace(fold=1).astimezone()


def _covers(schedule: ScheduleSettings, listed: ListedTable, facts: TableFacts) -> bool:
    names_table = any(is_table_named(listed.entry, name) or same_name(name, facts.output) for name in schedule.tables)
    if schedule.tables and not names_table:
        return False
    return not schedule.companies or any(map(listed.is_company, schedule.companies))


def output_of_entry(settings: Settings, entry: TableSettings, stored: Sequence[TableFacts]) -> str:
    """The name under which the entry is copied, or an empty text if that is not known yet.

    An entry without `output` is written to a name that only BC can tell, so it is found by its table's number.
    """
    if entry.output:
        return entry.output
    taken = {table.output.casefold() for table in settings.tables}
    candidates = [
        facts
        for facts in stored
        if facts.evidence.table == entry.number
        and not facts.evidence.has_own_name
        and facts.output.casefold() not in taken
    ]
    # There are two names if BC has renamed the table.
    return max(candidates, key=lambda facts: facts.last_run_at).output if candidates else ""


def facts_of_entry(settings: Settings, entry: TableSettings, stored: Sequence[TableFacts]) -> list[TableFacts]:
    output = output_of_entry(settings, entry, stored).casefold()
    return [facts for facts in stored if facts.output.casefold() == output]
