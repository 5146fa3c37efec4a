"""What a load, a sync and a verify do with a project's tables."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from bcdesk.model.destination import Bookmark
from bcdesk.model.errors import BcdeskError
from bcdesk.model.events import TableCompany
from bcdesk.model.source import Selection
from bcdesk.model.tracking import require_modified_at
from bcdesk.planning.tables import TablePlan
from bcdesk.replication.job import LARGE_READS_AT_ONCE, CopyResult, TableJob
from bcdesk.replication.load import load
from bcdesk.replication.sync import load_and_sync, sync_changes
from bcdesk.runs.change_counts import count_changes
from bcdesk.runs.load_totals import LoadTotals
from bcdesk.runs.scheduler import Action, TableScheduler
from bcdesk.runs.small_loads import count_small_tables, load_if_small
from bcdesk.runs.stale_rows import warn_of_stale_rows
from bcdesk.runs.unchanged_tables import quiet_counts, sync_unchanged
from bcdesk.runs.verifying import verify_tables


def load_all(scheduler: TableScheduler) -> None:
    _run_loads(scheduler, scheduler.plans, lambda job, plan: load(job, plan.tracker))
    warn_of_stale_rows(scheduler)
    _prune_markers(scheduler)


def sync_all(scheduler: TableScheduler) -> None:
    """The first round syncs the tables that have a bookmark. Loads go last, so that no sync waits behind a long one."""
    stored, copies = scheduler.destination.live_bookmarks(), scheduler.copies
    bookmarks = {copy.table_company: stored[key] for copy in copies if (key := scheduler.stored_key(copy)) in stored}
    counts = count_changes(scheduler, bookmarks)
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

    quiet = quiet_counts(scheduler, counts)
    unloaded = {copy.table_company for copy in copies} - bookmarks.keys()
    scheduler.run_round(
        sync_from_bookmark,
        skip=unloaded,
        bulk_action=partial(sync_unchanged, scheduler, quiet),
        quick=quiet,
    )
    to_load = [plan for plan in scheduler.plans if scheduler.unfinished_copies(plan)]
    _run_loads(scheduler, to_load, load_if_still_needed)
    warn_of_stale_rows(scheduler)
    _prune_markers(scheduler)


def verify_all(scheduler: TableScheduler) -> None:
    verify_tables(scheduler)
    warn_of_stale_rows(scheduler)


COMMANDS: dict[str, Callable[[TableScheduler], None]] = {"load": load_all, "sync": sync_all, "verify": verify_all}


def _run_loads(scheduler: TableScheduler, plans: Sequence[TablePlan], action: Action) -> None:
    """Small tables go first, so that they can be used while the ledgers are still loading."""
    sizes = {}
    if len(plans) > LARGE_READS_AT_ONCE:
        with suppress(BcdeskError):  # Each table then meets the fault itself, and reports it.
            counts, _ = scheduler.source.count(scheduler.any_company, [Selection(plan.table.ref) for plan in plans])
            sizes = {plan.output: rows for plan, rows in zip(plans, counts, strict=True) if isinstance(rows, int)}
    small = count_small_tables(scheduler, sizes, plans) if sizes else {}
    totals = LoadTotals(scheduler)
    scheduler.run_round(
        lambda job, plan: (
            load_if_small(job, small.get(job.table_company))
            or action(replace(job, before_large_load=totals.count_others), plan)
        ),
        order=lambda plan: sizes.get(plan.output, 0),
        quick=small,
    )


def _prune_markers(scheduler: TableScheduler) -> None:
    """Removes old restore markers from BC once a day. It is only tidying, so a failure waits for another day."""
    destination, today = scheduler.destination, (scheduler.request.now or datetime.now(UTC)).date().isoformat()
    with suppress(BcdeskError):
        scheduler.control.check()
        last_pruned = destination.update_setting("pruned", today)
        if last_pruned not in (None, today) and (in_use := destination.markers()):
            scheduler.source.prune(scheduler.any_company, scheduler.marker_owner, in_use)
