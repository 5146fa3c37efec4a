"""A load: fill the sink's staging with all of BC's rows, prove that it is complete, and only then publish it.

People therefore never see a table or a file that is half loaded. Each page commits with the position of the read, so
a load that was stopped goes on from its last page.
"""

from contextlib import ExitStack, closing
from dataclasses import replace

from bcdesk.model.destination import Bookmark
from bcdesk.model.errors import BcdeskError, BcRestored
from bcdesk.replication.dimensions import follow_sets
from bcdesk.replication.job import CopyResult, TableJob
from bcdesk.replication.reading import INCOMPLETE, CursorRefused
from bcdesk.replication.tracker import ChangeTracker, LoadStart
from bcdesk.replication.writer import KeyConflict


def load(job: TableJob, tracker: ChangeTracker) -> CopyResult:
    try:
        try:
            return _load(job, tracker, _resumable_bookmark(job, tracker))
        except BcRestored:
            job.control.warn(f"Business Central was restored during the load of {job}, which starts again.")
        except CursorRefused as error:
            if not tracker.cursors_expire:
                raise
            # A refusal can pass too, so this happens only once a later run finds the stored cursor refused again.
            job.control.warn(f"The load of {job} cannot be resumed, and starts again. {error.what}")
        job.sink.discard_staging()
        return _load(job, tracker, None)
    except BcdeskError as error:
        # After these errors the staged rows may have a gap, which the next load must not inherit.
        if error.code == INCOMPLETE or isinstance(error, KeyConflict | BcRestored):
            job.sink.discard_staging()
        raise


def _resumable_bookmark(job: TableJob, tracker: ChangeTracker) -> Bookmark | None:
    staged = job.sink.staging.bookmark()
    if not (staged and job.can_continue_from(staged) and tracker.can_resume(job, staged)):
        return None
    # FlowFields and an app's upgrade code both change values without a new row version, so staged values may be stale.
    if job.layout.has_flow_fields or staged.apps not in ("", job.apps):
        return None
    return staged


def _load(job: TableJob, tracker: ChangeTracker, staged: Bookmark | None) -> CopyResult:
    job.progress("counting")
    markers = job.restore_markers(staged)
    source = tracker.source(job, markers)
    counted = source.count()
    if job.before_large_load and counted.rows and counted.rows >= job.limits.large_table_rows:
        job.before_large_load(job.table_company, counted.rows)
    if staged:
        bookmark, done = staged, job.sink.staging.count()
        job.control.info(f"Resuming the load of {job} after {done:,} rows.")
    else:
        partitions = source.plan_partitions(counted.rows)
        bookmark, done = replace(tracker.bookmark_at(job, counted, markers), parts=partitions, apps=job.apps), 0
        job.sink.start_staging(bookmark, counted.rows)

    with ExitStack() as stack:
        tracked = tracker.start_load(job, LoadStart(bookmark, markers, counted, is_resumed=bool(staged)), stack)
        writer = tracked.writer
        job.progress("reading", done, counted.rows)
        with job.reading_whole_table(counted.rows), closing(source.read(bookmark.parts)) as pages:
            for page, remaining in pages:
                tracked.check_page(page, remaining)
                writer.bookmark = replace(writer.bookmark, parts=remaining)
                writer.store(page.rows)
                done += len(page.rows)
                job.progress("reading", done, counted.rows)
        job.progress("checking", done, done)
        writer.copy.index_ids()
        published = tracked.prove_complete()

    rows = writer.copy.count()
    job.progress("writing", rows, rows)
    row_counts = job.sink.publish(replace(published, rows=rows), rows, job.check_deletions)
    if staged and job.layout.dimensions and (live := job.replica.live.bookmark()):
        # A dimension value may have been renamed since the first rows were staged, which gave them no new version.
        follow_sets(job, live)
    return CopyResult(rows, row_counts, all_read_since=bookmark.as_of, was_loaded=True)
