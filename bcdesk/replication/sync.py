"""A sync: bring a replica up to date from its bookmark, or load it if it has no bookmark to go on from."""

from dataclasses import replace

from bcdesk.replication.job import CopyResult, TableJob
from bcdesk.replication.load import load
from bcdesk.replication.outside_changes import check_for_outside_changes
from bcdesk.replication.tracker import ChangeCounts, ChangeTracker


def sync_changes(job: TableJob, tracker: ChangeTracker, counts: ChangeCounts | None = None) -> CopyResult | None:
    """Has the tracker store BC's changes and find its deletions. None means that only a load can do that."""
    bookmark = job.replica.live.bookmark()
    # A FlowField changes without its row getting a new version, so only reading every row keeps it right.
    if bookmark is None or not job.can_continue_from(bookmark) or job.layout.has_flow_fields:
        return None
    job.replica.prepare()
    return tracker.apply_changes(job, check_for_outside_changes(job, bookmark), counts)


def load_and_sync(job: TableJob, tracker: ChangeTracker) -> CopyResult:
    """A resumed load is current only as of its first start, which may have been days ago, so a sync follows it."""
    had_begun = job.sink.staging.bookmark() is not None
    loaded = load(job, tracker)
    if had_begun and (synced := sync_changes(job, tracker)):
        row_counts = loaded.row_counts + replace(synced.row_counts, unchanged=0)
        return replace(loaded, rows=synced.rows, row_counts=row_counts)
    return loaded
