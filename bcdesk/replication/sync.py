"""A sync: bring a replica up to date from its bookmark, or load it if it has no bookmark to go on from.

A run first calls `sync_changes` for all its tables, and then `load_and_sync` for those that have longer work left. So
no table's changes wait for another's load or fill.
"""

from dataclasses import replace

from bcdesk.journal.wording import with_full_stop
from bcdesk.model.destination import Bookmark, Fill, RowCounts
from bcdesk.model.errors import BcRestored
from bcdesk.model.filling import missing_columns
from bcdesk.replication.columns.fill import FillShare, begin_fill, end_fill, stored_columns
from bcdesk.replication.columns.rereading import reread_flow_fields
from bcdesk.replication.dimensions import follow_sets
from bcdesk.replication.job import CopyResult, TableJob
from bcdesk.replication.load import load
from bcdesk.replication.outside_changes import check_for_outside_changes
from bcdesk.replication.tracker import ChangeCounts, ChangeTracker


def sync_changes(job: TableJob, tracker: ChangeTracker, counts: ChangeCounts | None = None) -> CopyResult | None:
    """Has the tracker store BC's changes and find its deletions. None means that `load_and_sync` must follow."""
    live = job.replica.live
    if not live.is_usable:
        live.columns.add_missing()
    bookmark = job.replica.live.bookmark()
    if bookmark is None or not job.can_sync_from(bookmark):
        return None
    job.replica.prepare()
    checked = check_for_outside_changes(job, bookmark)
    bookmark = begin_fill(job, checked)
    if counts and counts.bookmark == checked:
        counts = replace(counts, bookmark=bookmark)  # Beginning a fill changes no row, so the counts still hold.
    result = _apply_changes(replace(job, fill=bookmark.fill) if bookmark.fill else job, tracker, bookmark, counts)
    if not (result and (fill := bookmark.fill) and (moved := job.replica.live.bookmark())):
        return result
    if tracker.changes_complete_a_fill or not stored_columns(job, fill):
        end_fill(job, moved)
        return result
    job.replica.live.columns.store_fill(replace(moved, fill=replace(fill, synced=result.row_counts)))
    return None


def _apply_changes(
    job: TableJob, tracker: ChangeTracker, bookmark: Bookmark, counts: ChangeCounts | None
) -> CopyResult | None:
    """FlowFields and dimensions change without their row getting a new version, so they are brought in first."""
    if job.layout.has_flow_fields and bookmark.must_compare:
        return None  # BC cannot be asked about a row whose id another program has made up.
    updated = 0
    try:
        if job.layout.dimensions:
            followed = follow_sets(job, bookmark)
            if followed.bookmark != bookmark:
                counts = None  # Their markers are from before the sets were read.
            bookmark, updated = followed.bookmark, followed.updated
            job = replace(job, sets=followed.sets, columns_read_at=followed.time)
        if job.layout.has_flow_fields:
            recalculated, read_at, has_all_rows = reread_flow_fields(job, bookmark)
            if not has_all_rows:
                counts = None  # They were taken before that read, so they may not show a row that it did not find.
            updated += recalculated
            job = replace(job, columns_read_at=job.columns_read_at or read_at)
    except BcRestored:
        _warn_of_restore(job)
        return None
    result = tracker.apply_changes(job, bookmark, counts)
    return result and replace(result, row_counts=result.row_counts + RowCounts(updated=updated))


def load_and_sync(job: TableJob, tracker: ChangeTracker) -> CopyResult:
    """Does this sync's share of a fill or, if the changes could not be stored, loads the table.

    A resumed load is current only as of its first start, which may have been days ago, so a sync follows it.
    """
    try:
        if filled := _fill_share(job, tracker):
            return filled
    except BcRestored:
        _warn_of_restore(job)
    had_begun = job.sink.staging.bookmark() is not None
    loaded = load(job, tracker)
    if had_begun and (synced := sync_changes(job, tracker)):
        row_counts = loaded.row_counts + replace(synced.row_counts, unchanged=0)
        return replace(loaded, rows=synced.rows, row_counts=row_counts)
    return loaded


def _fill_share(job: TableJob, tracker: ChangeTracker) -> CopyResult | None:
    """None means that the table needs a load."""
    if not (due := _due_fill(job)):
        return None
    bookmark, fill, row_counts = due
    if not fill.is_read:
        share = FillShare(job, bookmark, fill)
        share.read()
        must_sync_again = share.fill.is_read and share.may_have_passed_over_rows()
        bookmark, fill, row_counts = share.bookmark, share.fill, row_counts + RowCounts(updated=share.updated)
        if must_sync_again:
            sync_changes(job, tracker)
            if not (due := _due_fill(job)):
                return None
            bookmark, fill, more = due
            row_counts += replace(more, unchanged=0)
    share, is_complete = FillShare(job, bookmark, fill), False
    if fill.is_read:
        is_complete = share.write_blanks()
    # A write without rows has the table check the codes that have arrived.
    job.replica.live.write([], share.bookmark)
    names = ", ".join(column.name for column in missing_columns(job.layout, bookmark))
    if is_complete:
        end_fill(job, share.bookmark)
        job.control.info(with_full_stop(f"Filled {names} in {job}"))
    else:
        job.replica.live.columns.store_fill(share.bookmark)
        read = f"{min(share.fill.rows_read, bookmark.rows):,} of {bookmark.rows:,} rows have been read"
        job.control.info(f"Still filling {names} in {job}: {read}. The next sync goes on.")
    return CopyResult(bookmark.rows, row_counts + RowCounts(updated=share.updated))


def _due_fill(job: TableJob) -> tuple[Bookmark, Fill, RowCounts] | None:
    """The fill for which `sync_changes` has stored the changes, and what it wrote."""
    bookmark = job.replica.live.bookmark()
    if not (bookmark and bookmark.fill and bookmark.fill.synced and bookmark.fingerprint == job.fingerprint):
        return None
    if {*bookmark.fields, *bookmark.fill.fields} != set(job.fields):
        return None
    return bookmark, bookmark.fill, bookmark.fill.synced


def _warn_of_restore(job: TableJob) -> None:
    job.control.warn("Business Central was restored or replaced since it was last read, so tables are loaded afresh.")
