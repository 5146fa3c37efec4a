"""A full load: fill the staging table, prove it, and only then change the table that people read."""

from contextlib import closing
from dataclasses import replace

from bcdesk.model.destination import Bookmark
from bcdesk.model.errors import BcRestored
from bcdesk.model.source import RestoreMarkers, Watermark
from bcdesk.replication.catching_up import compare_pairs, read_recent, warn_unproved
from bcdesk.replication.counting import Incomplete, require_last_row, settle
from bcdesk.replication.endpoints import copying
from bcdesk.replication.job import CopyResult, TableJob
from bcdesk.replication.reading import keys_of, plan_parts, read_parts
from bcdesk.replication.writer import KeyConflict, Writer

UNPROVED_AS_OF = "2000-01-01 00:00:00.000"
"""For a load that may have missed a row. It is earlier than any of BC's data, so it promises nothing."""


def load(job: TableJob) -> CopyResult:
    if job.layout.table.endpoint:
        return copying.load(job)
    begun = job.replica.staging.bookmark()
    # A FlowField's staged values go stale without any sign.
    if begun and (not job.resumes(begun) or job.layout.has_flow_fields):
        begun = None
    try:
        try:
            return _load(job, begun)
        except BcRestored:
            job.control.warn(f"Business Central was restored during the load of {job.unit}, which starts again.")
            job.replica.discard_staging()
            return _load(job, None)
    except (Incomplete, KeyConflict, BcRestored):
        job.replica.discard_staging()
        raise


def _load(job: TableJob, begun: Bookmark | None) -> CopyResult:
    job.progress("counting")
    trail = RestoreMarkers(job.owner, begun.markers if begun else ())
    reader = job.reader(trail)
    (total,), moment = reader.count([()])
    if begun:
        state = replace(begun, fields=job.fields, view=begun.view if job.counts_prove(begun) else None)
        done = job.replica.staging.count()
        job.control.info(f"Resuming the load of {job.unit} after {done:,} rows.")
    else:
        parts = plan_parts(reader, total, job.readers)
        state, done = replace(job.bookmark_at(moment, trail), parts=parts, apps=job.apps), 0
        job.replica.start_staging(state)

    staging = job.replica.staging
    with Writer(job, staging, trail, state, state.version) as writer:
        job.progress("reading", done, max(done, total))
        with job.turn(total), closing(read_parts(writer.reader, state.parts, readers=job.readers)) as arriving:
            for page, remaining in arriving:
                if not page.more and job.counts_prove(state):
                    unfinished = {part.keys for part in remaining}
                    (ended,) = (part for part in writer.bookmark.parts if part.keys not in unfinished)
                    require_last_row(writer, 0, keys_of(ended, job.layout), page.rows)
                writer.bookmark = replace(state, parts=remaining)
                writer.store(page.rows)
                done += len(page.rows)
                job.progress("reading", done, max(done, total))
        job.progress("checking", done, done)
        staging.index_ids()
        if not job.counts_prove(state):
            compare_pairs(writer)
        as_of = state.as_of
        if read_recent(writer):
            warn_unproved(job)
            as_of = UNPROVED_AS_OF
        settle(writer)

    rows = staging.count()
    job.progress("writing", rows, rows)
    bookmark = job.bookmark_at(Watermark(state.version, as_of), trail, rows)
    return CopyResult(rows, job.replica.publish(bookmark, rows, job.brake), all_read_since=state.as_of, was_loaded=True)
