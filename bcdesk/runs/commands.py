"""What a load, a sync and a verify do with a project's tables."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

from bcdesk.model.destination import Bookmark
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.events import TableCompany
from bcdesk.model.layout import version_range
from bcdesk.model.source import RestoreMarkers, Selection
from bcdesk.model.tables import Company
from bcdesk.model.tracking import require_modified_at
from bcdesk.planning.tables import TablePlan
from bcdesk.replication.job import LARGE_READS_AT_ONCE, CopyResult, TableJob
from bcdesk.replication.load import load
from bcdesk.replication.row_version.writer import counts_prove
from bcdesk.replication.sync import load_and_sync, sync_changes
from bcdesk.replication.tracker import ChangeCounts
from bcdesk.runs.scheduler import PlannedCopy, TableScheduler, is_fatal
from bcdesk.runs.stale_rows import warn_of_stale_rows
from bcdesk.runs.verifying import verify_tables


def load_all(scheduler: TableScheduler) -> None:
    scheduler.run_round(lambda job, plan: load(job, plan.tracker), _smallest_first(scheduler, scheduler.plans))
    warn_of_stale_rows(scheduler)
    _prune_markers(scheduler)


def sync_all(scheduler: TableScheduler) -> None:
    """The first round syncs the tables that have a bookmark. Loads go last, so that no sync waits behind a long one."""
    stored, copies = scheduler.destination.live_bookmarks(), scheduler.copies
    bookmarks = {copy.table_company: stored[key] for copy in copies if (key := scheduler.stored_key(copy)) in stored}
    counts = _count_changes(scheduler, bookmarks)
    useless_bookmarks: dict[TableCompany, Bookmark | None] = {}

    def sync_from_bookmark(job: TableJob, plan: TablePlan) -> CopyResult | None:
        require_modified_at(plan.table, plan.tracking, bookmarks[job.table_company].stamp)
        result = sync_changes(job, plan.tracker, counts.get(job.table_company))
        if result is None:
            useless_bookmarks[job.table_company] = job.replica.live.bookmark()
        return result

    def load_if_still_needed(job: TableJob, plan: TablePlan) -> CopyResult:
        # The table's lock was released between the rounds, so another run may have loaded it meanwhile.
        has_new_bookmark = job.replica.live.bookmark() != useless_bookmarks.get(job.table_company)
        synced = sync_changes(job, plan.tracker) if has_new_bookmark else None
        return synced or load_and_sync(job, plan.tracker)

    scheduler.run_round(sync_from_bookmark, skip={copy.table_company for copy in copies} - bookmarks.keys())
    to_load = [plan for plan in scheduler.plans if scheduler.unfinished_copies(plan)]
    scheduler.run_round(load_if_still_needed, _smallest_first(scheduler, to_load))
    warn_of_stale_rows(scheduler)
    _prune_markers(scheduler)


def verify_all(scheduler: TableScheduler) -> None:
    verify_tables(scheduler)
    warn_of_stale_rows(scheduler)


COMMANDS: dict[str, Callable[[TableScheduler], None]] = {"load": load_all, "sync": sync_all, "verify": verify_all}


def _smallest_first(scheduler: TableScheduler, plans: Sequence[TablePlan]) -> Callable[[TablePlan], int]:
    """Small tables go first, so that they can be used while the ledgers are still loading."""
    sizes = {}
    if len(plans) > LARGE_READS_AT_ONCE:
        with suppress(BcdeskError):  # Each table then meets the fault itself, and reports it.
            counts, _ = scheduler.source.count(scheduler.any_company, [Selection(plan.table.ref) for plan in plans])
            sizes = {plan.output: rows for plan, rows in zip(plans, counts, strict=True) if isinstance(rows, int)}
    return lambda plan: sizes.get(plan.output, 0)


def _count_changes(
    scheduler: TableScheduler, bookmarks: Mapping[TableCompany, Bookmark]
) -> dict[TableCompany, ChangeCounts]:
    """Asks BC, in one request for each company, which tables have changed at all. Most then need no other request."""
    by_company: dict[Company, list[tuple[PlannedCopy, Bookmark]]] = defaultdict(list)
    for copy in scheduler.copies:
        view, company, bookmark = copy.plan.view, copy.company.company, bookmarks.get(copy.table_company)
        if not bookmark or not isinstance(company, Company) or copy.plan.table.endpoint:
            continue
        # A larger table is counted in key ranges by its own sync, so that no single count takes BC long.
        is_small = bookmark.rows <= scheduler.control.limits.counted_together_rows
        if is_small and counts_prove(view, bookmark):
            by_company[company].append((copy, bookmark))
    with ThreadPoolExecutor(scheduler.project.settings.source.max_requests) as pool:
        replies = list(pool.map(lambda item: _count_company_changes(scheduler, *item), by_company.items()))
    return {table_company: counts for reply in replies for table_company, counts in reply.items()}


def _count_company_changes(
    scheduler: TableScheduler, company: Company, copies: Sequence[tuple[PlannedCopy, Bookmark]]
) -> dict[TableCompany, ChangeCounts]:
    markers = RestoreMarkers(scheduler.marker_owner, (marker for _, bookmark in copies for marker in bookmark.markers))
    selections = [
        Selection(copy.plan.table.id, copy.plan.view.text, [versions])
        for copy, bookmark in copies
        for versions in (version_range(bookmark.version), version_range(below=bookmark.version))
    ]
    try:
        counts, watermark = scheduler.source.count(company, selections, markers)
    except BcdeskError as error:
        if isinstance(error, Cancelled) or is_fatal(error):
            raise
        return {}  # Each table then asks for itself, and learns whether the fault or the restore concerns it.
    return {
        copy.table_company: ChangeCounts(bookmark, changed, unchanged, watermark, markers.markers)
        for (copy, bookmark), changed, unchanged in zip(copies, counts[::2], counts[1::2], strict=True)
        if isinstance(changed, int) and isinstance(unchanged, int)
    }


def _prune_markers(scheduler: TableScheduler) -> None:
    """Removes old restore markers from BC once a day. It is only tidying, so a failure waits for another day."""
    destination, today = scheduler.destination, (scheduler.request.now or datetime.now(UTC)).date().isoformat()
    with suppress(BcdeskError):
        scheduler.control.check()
        last_pruned = destination.update_setting("pruned", today)
        if last_pruned not in (None, today) and (in_use := destination.markers()):
            scheduler.source.prune(scheduler.any_company, scheduler.marker_owner, in_use)
