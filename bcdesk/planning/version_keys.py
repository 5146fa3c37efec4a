"""Which of a project's tables need a version key, and how much reading it would spare BC."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bcdesk.model.control import RunControl
from bcdesk.model.limits import RunLimits
from bcdesk.model.names import is_among
from bcdesk.planning.companies import any_company, match_companies
from bcdesk.planning.connect import open_source
from bcdesk.planning.counting import CountedCopy, count_whole_tables
from bcdesk.planning.recorded_companies import stored_companies_or_empty
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.project import Project, ScheduleSettings
from bcdesk.project.timetable import is_table_named

NO_VERSION_KEY = "connector.no_version_key"
FIRST_SYSTEM_TABLE = 2_000_000_000


@dataclass(frozen=True)
class NeededKey:
    """A table that needs a version key. The field names are JSON keys."""

    table: int
    name: str
    rows: int
    """The table's rows in the project's companies, whatever its filter."""
    saved_rows_a_day: int
    """What the schedules make BC read on an average day if no sync finds a change. Changes double it at most."""

    def __str__(self) -> str:
        start = f"{self.name} (table {self.table}) has {self.rows:,} rows and no version key"
        if not self.saved_rows_a_day:
            return f"{start}, so each sync makes BC read them all. With a key it reads about the changed rows only."
        return (
            f"{start}. A key would spare BC reading about {_rounded(self.saved_rows_a_day)} rows a day, "
            "and up to twice that if every sync finds changes."
        )


def _rounded(rows: int) -> str:
    """Keeps two significant digits."""
    rows = int(float(f"{rows:.2g}"))
    for word, size in (("billion", 10**9), ("million", 10**6)):
        if rows >= size:
            return f"{rows / size:,g} {word}"
    return f"{rows:,}"


def needed_keys(project: Project, copies: Sequence[CountedCopy], limits: RunLimits) -> list[NeededKey]:
    """The tables come in the order of their saving. One that the project lists twice is given once."""
    schedules = project.settings.timetable
    rows: dict[int, dict[str, int]] = {}
    keys: dict[int, NeededKey] = {}
    for copy in copies:
        table = copy.plan.table
        if _key_would_help(copy.plan) and isinstance(copy.whole, int):
            by_company = rows.setdefault(table.id, {})
            by_company[copy.company.record.id] = copy.whole
            scans = sum(_runs_a_day(schedule) for schedule in schedules if _searches(schedule, copy))
            earlier = keys[table.id].saved_rows_a_day if table.id in keys else 0
            saved = earlier + round(scans * copy.whole)
            keys[table.id] = NeededKey(table.id, table.name, sum(by_company.values()), saved)
    needed = [
        key
        for key in keys.values()
        if key.rows >= limits.version_key_rows and max(key.rows, key.saved_rows_a_day) >= limits.scan_rows
    ]
    return sorted(needed, key=lambda key: (-key.saved_rows_a_day, -key.rows))


def _key_would_help(plan: TablePlan) -> bool:
    """A system table cannot be extended, and a filter on a FlowField makes every sync go through all rows anyway."""
    table = plan.table
    return not (table.has_version_key or table.endpoint or table.id >= FIRST_SYSTEM_TABLE or plan.view.on_flow_field)


def _searches(schedule: ScheduleSettings, copy: CountedCopy) -> bool:
    """Whether the schedule's runs ask BC which of these rows have changed."""
    plan = copy.plan
    if not schedule.enabled or schedule.command not in ("sync", "status"):
        return False
    is_named = any(is_table_named(plan.settings, name) for name in schedule.tables)
    if schedule.tables and not (is_named or is_among(plan.output, schedule.tables)):
        return False
    return not (schedule.companies and plan.table.per_company) or any(map(copy.company.is_called, schedule.companies))


def _runs_a_day(schedule: ScheduleSettings) -> float:
    runs_a_start = 60 / schedule.cycle_seconds if schedule.cycle_seconds else 1
    return len(schedule.starts) * runs_a_start * len(schedule.weekdays) / 7


def find_needed_keys(project: Project, control: RunControl, secret: str | None = None) -> list[NeededKey]:
    """Asks BC. A table that cannot be copied is passed over, unless none can, as when the connector is missing."""
    settings = project.settings
    numbered = tuple(entry for entry in settings.tables if entry.table)
    if not numbered:
        return []
    project = replace(project, settings=settings.model_copy(update={"tables": numbered}))
    with open_source(project, control, secret) as source:
        records = stored_companies_or_empty(project)
        companies = match_companies(settings.source.companies, source.companies(), records).companies
        first = any_company(companies)
        plans = plan_tables(project, source, first, datetime.now(UTC))
        usable = [plan for plan in plans if isinstance(plan, TablePlan)]
        if not usable:
            raise next(plan.error for plan in plans if isinstance(plan, BrokenTable))
        copies = [(plan, company) for plan in usable for company in plan.companies_among(companies, first)]
        counted = count_whole_tables(source, copies, settings.source.max_requests)
    return needed_keys(project, counted, control.limits)
