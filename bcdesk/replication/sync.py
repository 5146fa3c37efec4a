"""A sync: read what has changed since the bookmark, and prove by counting that nothing else has."""

from contextlib import closing
from dataclasses import dataclass, replace

from bcdesk.model.destination import Bookmark, KeyPartition, RowCounts
from bcdesk.model.errors import BcRestored
from bcdesk.model.layout import version_range
from bcdesk.model.source import RestoreMarkers, Watermark
from bcdesk.replication.catching_up import compare_pairs, look_up_strays, read_recent, warn_unproved
from bcdesk.replication.counting import require_arrived, require_changes_arrived, settle
from bcdesk.replication.endpoints import copying
from bcdesk.replication.job import CopyResult, TableJob
from bcdesk.replication.load import load
from bcdesk.replication.outside_changes import check_copy
from bcdesk.replication.reading import read_parts
from bcdesk.replication.writer import KeyConflict, Writer


@dataclass(frozen=True)
class Probe:
    """BC's counts on either side of a bookmark, taken together with those of the company's other tables."""

    bookmark: Bookmark
    changed: int
    unchanged: int
    moment: Watermark
    markers: tuple[str, ...]


def sync(job: TableJob, probe: Probe | None = None) -> CopyResult:
    if outcome := catch_up(job, probe):
        return outcome
    had_begun = job.replica.staging.bookmark() is not None
    loaded = load(job)
    # A resumed load is current only as of its first start, which may have been days ago.
    if had_begun and (since := catch_up(job)):
        return replace(loaded, rows=since.rows, figures=loaded.figures + replace(since.figures, unchanged=0))
    return loaded


def catch_up(job: TableJob, probe: Probe | None = None) -> CopyResult | None:
    """None means that only a load can bring the table up to date."""
    if job.layout.table.endpoint:
        return copying.catch_up(job)
    bookmark = job.replica.live.bookmark()
    # A FlowField changes without its row getting a new version, so only reading every row keeps it right.
    if bookmark is None or not job.continues(bookmark) or job.layout.has_flow_fields:
        return None
    job.replica.prepare()
    bookmark = check_copy(job, bookmark)
    if bookmark.must_compare and _needs_load(job, bookmark):
        return None
    if probe and _is_quiet(job, bookmark, probe):
        return _finish(job, probe.moment, RestoreMarkers(job.owner, probe.markers), probe.unchanged, RowCounts())
    try:
        return _sync(job, bookmark, probe)
    except BcRestored:
        job.control.warn(
            "Business Central was restored or replaced since it was last read, so tables are loaded afresh."
        )
    except KeyConflict:
        job.control.info(f"The rows of {job.unit} were renumbered, so it is loaded afresh.")
    return None


def _needs_load(job: TableJob, bookmark: Bookmark) -> bool:
    """Comparing pairs would fetch an emptied table by lookups, and cannot pick out a row that has no id of its own."""
    live = job.replica.live
    if bookmark.rows and not live.count():
        return True
    if live.has_unusable_ids():
        job.control.warn(f"{job.unit} has rows with no SystemId of their own, so it is loaded afresh.")
        return True
    return False


def _is_quiet(job: TableJob, bookmark: Bookmark, probe: Probe) -> bool:
    if probe.bookmark != bookmark or probe.changed or bookmark.must_compare or not job.counts_prove(bookmark):
        return False
    live = job.replica.live
    others = live.count([version_range(bookmark.version)]) + live.count_unversioned()
    return not others and bookmark.checksum is not None and bookmark.checksum.rows == probe.unchanged


def _sync(job: TableJob, bookmark: Bookmark, probe: Probe | None) -> CopyResult | None:
    job.progress("reading")
    live, trail = job.replica.live, RestoreMarkers(job.owner, bookmark.markers)
    counts_prove = job.counts_prove(bookmark)
    state = replace(bookmark, fields=job.fields, view=bookmark.view if counts_prove else None)
    changes = [version_range(bookmark.version)]
    first = job.reader(trail).page(changes)
    with Writer(job, live, trail, state, first.moment.version) as writer:
        if first.rows:
            writer.store(first.rows)
        done = len(first.rows)
        with closing(read_parts(writer.reader, [KeyPartition(cursor=first.cursor)] * first.more, changes)) as arriving:
            for page, _ in arriving:
                writer.store(page.rows)
                done += len(page.rows)
                job.progress("reading", done, max(done, probe.changed) if probe else None)
        job.progress("checking", done)
        must_compare = bookmark.must_compare or not counts_prove
        if must_compare:
            compare_pairs(writer)
        moment = first.moment
        if (first.more or must_compare) and read_recent(writer):
            warn_unproved(job)
            moment = replace(moment, time=min(bookmark.as_of, moment.time))
        if must_compare:
            require_arrived(writer, bookmark.version)
        else:
            require_changes_arrived(writer, bookmark.version)
        settle(writer)
        if live.count_unversioned():
            look_up_strays(writer)
            if live.count_unversioned():
                job.control.warn(f"{job.unit} has rows with no SystemId, so it is loaded afresh.")
                return None
        return _finish(job, moment, trail, live.count(), writer.figures)


def _finish(job: TableJob, moment: Watermark, trail: RestoreMarkers, rows: int, figures: RowCounts) -> CopyResult:
    job.replica.live.write([], job.bookmark_at(moment, trail, rows))
    return CopyResult(rows, figures)
