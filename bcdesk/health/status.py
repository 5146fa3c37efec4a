"""The status check: gathering the facts from the database, logs/ and Business Central. It changes no data."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime
from functools import partial
from typing import NamedTuple, TypeVar

from bcdesk.bc.connector.client import watermark_of
from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.database import SqlDestination
from bcdesk.health.alerts import sending
from bcdesk.health.bccl_lines import read_line_failures
from bcdesk.health.concerns import Health
from bcdesk.health.database_facts import read_database
from bcdesk.health.judgement import Backlog, DatabaseFacts, ProjectFacts, judge
from bcdesk.health.pending_hooks import is_postponed
from bcdesk.health.reconciliations import last_reconciliation
from bcdesk.health.runs import active_runs, read_run_facts
from bcdesk.journal.agent import AgentFiles
from bcdesk.model.control import RunControl
from bcdesk.model.destination import Bookmark, CompanyRecord
from bcdesk.model.dimensions import changed_entries
from bcdesk.model.errors import BcdeskError, Problem, result_or_error
from bcdesk.model.layout import version_range
from bcdesk.model.source import Selection
from bcdesk.model.tables import Company
from bcdesk.planning.companies import any_company
from bcdesk.planning.connect import open_destination, open_source, with_few_retries
from bcdesk.planning.recorded_companies import match_project_companies
from bcdesk.planning.tables import TablePlan, connector_info, plan_tables
from bcdesk.project import Project
from bcdesk.replication.row_version.reading import split_by_copy
from bcdesk.secrets.store import source_secret

T = TypeVar("T")
HELD_WATERMARK_SETTING = "held_bound"
"""The setting in which a run stores BC's high watermark, and the time since which it has stood there."""
_BACKLOG_RETRIES = 3


def check_status(
    project: Project,
    now: datetime | None = None,
    *,
    ask_bc: bool = True,
    control: RunControl | None = None,
    update_view: bool = False,
) -> Health:
    now = now or datetime.now(UTC)
    facts = gather_facts(project, now, ask_bc=ask_bc, control=control, update_view=update_view)
    return judge(project.name, project.settings, facts, now)


def gather_facts(
    project: Project, now: datetime, *, ask_bc: bool, control: RunControl | None = None, update_view: bool = False
) -> ProjectFacts:
    settings = project.settings
    # Active runs are listed first, so a run that ends during the check has by then recorded what it did.
    active_before = active_runs(project)
    database = None
    if settings.bundle.style != "classic" and not settings.has_only_exports:
        database = _result_or_problem(lambda: read_database(project, now, control, update_view=update_view))
    can_count = ask_bc and isinstance(database, DatabaseFacts) and settings.tables
    return ProjectFacts(
        database=database,
        backlog=_result_or_problem(lambda: _read_backlog(project, now, control)) if can_count else None,
        runs=read_run_facts(project),
        active_runs=active_before + active_runs(project),
        is_after_postponed=is_postponed(project),
        agent=AgentFiles(project.logs).read(),
        secret_expires=_certificate_expiry(project) or settings.source.secret_expires,
        failed_deliveries=list(sending.failed_deliveries(project)),
        line_failures=read_line_failures(project),
        reconciliation=last_reconciliation(project, with_figures=False),
    )


def _result_or_problem(read: Callable[[], T]) -> T | Problem:
    result = result_or_error(read)
    return result.problem if isinstance(result, BcdeskError) else result


def _certificate_expiry(project: Project) -> date | None:
    source = project.settings.source
    if source.auth != "certificate":
        return None
    from bcdesk.bc.auth.certificate import Certificate

    try:
        return Certificate.read(project.existing_path(source.certificate), source_secret(source)).expires
    except BcdeskError:
        return None  # Signing in says what is wrong with it.


class _BookmarkedTable(NamedTuple):
    key: tuple[str, str]
    plan: TablePlan
    company: CompanyRecord
    bookmark: Bookmark


def _read_backlog(project: Project, now: datetime, control: RunControl | None) -> Backlog:
    """Asks BC how much has changed since the bookmarks, and whether a transaction still holds the high watermark."""
    with (
        open_source(with_few_retries(project, _BACKLOG_RETRIES), control) as source,
        open_destination(project, control, create=False) as destination,
    ):
        bc_companies = source.companies()
        if not destination.is_set_up():
            return Backlog()
        companies = match_project_companies(project, bc_companies, destination)
        first, bookmarks = any_company(companies), destination.live_bookmarks()
        plans = [plan for plan in plan_tables(project, source, first, now) if isinstance(plan, TablePlan)]
        by_company: dict[Company, list[_BookmarkedTable]] = defaultdict(list)
        for plan in plans:
            for matched in plan.companies_among(companies, first):
                key = destination.key_of(plan.output, matched.record)
                if key in bookmarks and isinstance(matched.company, Company):
                    by_company[matched.company].append(_BookmarkedTable(key, plan, matched.record, bookmarks[key]))
        rows = {}
        for company, tables in by_company.items():
            for table, changed, total in _count_rows(source, destination, company, tables):
                if isinstance(changed, int) and isinstance(total, int):
                    # Deleted rows cannot be counted. They are at least as many as the table has shrunk by.
                    rows[table.key] = changed + max(0, table.bookmark.rows - total)
                    if sets := table.bookmark.sets:
                        entries = result_or_error(partial(changed_entries, source, company, sets))
                        rows[table.key] += entries if isinstance(entries, int) else 0
        watermark, _, since = (destination.setting(HELD_WATERMARK_SETTING) or "").partition(" ")
        info = connector_info(project, source, first) if since else None
        if info and info.bound == watermark:
            return Backlog(rows, datetime.fromisoformat(watermark_of(info).time) - datetime.fromisoformat(since))
        return Backlog(rows)


def _count_rows(
    source: BusinessCentral, destination: SqlDestination, company: Company, tables: list[_BookmarkedTable]
) -> Iterator[tuple[_BookmarkedTable, object, object]]:
    """Yields each table with the counts of its changed rows and of all its rows. A count that failed is no integer."""
    numbered = [table for table in tables if not table.plan.table.endpoint]
    copies = [Selection(table.plan.table.id, table.plan.view.text, (), table.bookmark.rows) for table in numbered]
    sizes = list(zip(numbered, source.table_sizes(company, copies), strict=True))
    # One count of a table's changes must not scan too much, so a larger table is counted alone, in key ranges.
    together = [(table, rows) for table, rows in sizes if rows <= source.http.control.limits.scan_rows]
    selections = [
        Selection(table.plan.table.id, table.plan.view.text, ranges, rows)
        for table, rows in together
        for ranges in ([version_range(table.bookmark.version)], [])
    ]
    counts, _ = source.count(company, selections)
    counted = [table for table, _ in together]
    yield from zip(counted, counts[::2], counts[1::2], strict=True)
    counted_keys = {table.key for table in counted}
    for table in tables:
        if table.key not in counted_keys and (table.plan.tracking.modified_at or not table.plan.table.endpoint):
            pair = result_or_error(partial(_count_alone, source, destination, company, table))
            if not isinstance(pair, BcdeskError):
                yield table, *pair


def _count_alone(
    source: BusinessCentral, destination: SqlDestination, company: Company, table: _BookmarkedTable
) -> tuple[object, object]:
    plan, layout = table.plan, table.plan.layout(None)[0]
    if plan.table.endpoint:
        endpoint = source.endpoint_reader(company, layout, plan.view.text)
        changed = endpoint.changed_since(plan.tracking.modified_at, table.bookmark.last_sync)
        return changed.count().rows, endpoint.count().rows
    reader = source.table_reader(company, layout, plan.view.text)
    if plan.view.text or not plan.table.has_version_key:
        split_by_copy(reader, destination.replica(layout, table.company).live)
    (changed_rows,), _ = reader.count([[version_range(table.bookmark.version)]])
    (all_rows,), _ = reader.count([()])
    return changed_rows, all_rows
