"""Loading and syncing a table by its row versions."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from bcdesk.model.destination import Bookmark, KeyPartition, Replica, RowCounts
from bcdesk.model.errors import BcdeskError, BcRestored
from bcdesk.model.layout import is_version, version_range
from bcdesk.model.source import Page, RestoreMarkers, SourceCount, Watermark
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID
from bcdesk.model.verdict import Verdict
from bcdesk.replication.dimensions import sets_at_load
from bcdesk.replication.job import CopyResult, TableJob
from bcdesk.replication.reading import key_ranges_of
from bcdesk.replication.row_version.comparison import TableComparison
from bcdesk.replication.row_version.counting import (
    reconcile_deletes,
    require_arrived,
    require_changes_arrived,
    require_last_row,
)
from bcdesk.replication.row_version.large_tables import store_counted_changes
from bcdesk.replication.row_version.reading import TableSource, read_ahead, split_by_copy
from bcdesk.replication.row_version.writer import TableWriter, counts_prove
from bcdesk.replication.scratch import IdSet
from bcdesk.replication.tracker import ChangeCounts, ChangeTracker, LoadStart
from bcdesk.replication.writer import KeyConflict

UNPROVED_AS_OF = "2000-01-01 00:00:00.000"
"""The time of a load that may have missed a row. It is earlier than any of BC's data, so it promises nothing."""


class RowVersionTracker(ChangeTracker):
    def source(self, job: TableJob, markers: RestoreMarkers | None = None, view: str | None = None) -> TableSource:
        return TableSource(job, job.table_reader(markers, view))

    def bookmark_at(self, job: TableJob, counted: SourceCount, markers: RestoreMarkers) -> Bookmark:
        sets = sets_at_load(job, counted.watermark, markers)
        return replace(job.new_bookmark(counted.watermark, counted.time, markers.markers), sets=sets)

    def can_resume(self, job: TableJob, staged: Bookmark) -> bool:
        """A dimension value may have been renamed since rows were staged, and only a replica can be corrected."""
        return not job.layout.dimensions or isinstance(job.sink, Replica)

    def start_load(self, job: TableJob, start: LoadStart, stack: ExitStack) -> "_TableLoad":
        writer = TableWriter(job, job.sink.staging, start.bookmark, start.markers, start.bookmark.version)
        return _TableLoad(stack.enter_context(writer), start)

    def apply_changes(self, job: TableJob, bookmark: Bookmark, counts: ChangeCounts | None) -> CopyResult | None:
        if bookmark.must_compare and _needs_load(job, bookmark):
            return None
        if counts and _is_unchanged(job, bookmark, counts):
            moved = job.new_bookmark(counts.watermark.version, counts.watermark.time, counts.markers)
            job.replica.live.write([], replace(moved, rows=counts.unchanged))
            return CopyResult(counts.unchanged, RowCounts())
        try:
            return _sync(job, bookmark, counts)
        except BcRestored:
            job.control.warn(
                "Business Central was restored or replaced since it was last read, so tables are loaded afresh."
            )
        except KeyConflict:
            job.control.info(f"The rows of {job} were renumbered, so it is loaded afresh.")
        return None

    def is_still_valid(self, job: TableJob, bookmark: Bookmark) -> bool:
        try:
            job.table_reader(job.restore_markers(bookmark)).with_fields(SYSTEM_ID).page(limit=1)
        except BcRestored:
            job.control.warn("Business Central was restored or replaced since the last sync.")
            return False
        return True

    def comparison(
        self, job: TableJob, verdict: Verdict, bookmark: Bookmark | None, stack: ExitStack
    ) -> TableComparison:
        return TableComparison(job, verdict, bookmark, stack)


class _TableLoad:
    def __init__(self, writer: TableWriter, start: LoadStart) -> None:
        self.writer = writer
        self._job, self._start = writer.job, start
        self._counts_prove = counts_prove(writer.job.view, start.bookmark)

    def check_page(self, page: Page, remaining: Sequence[KeyPartition]) -> None:
        """The last page of a partition is checked before it is stored, since storing it marks the partition as done."""
        if not page.more and self._counts_prove:
            unfinished = {partition.keys for partition in remaining}
            (ended,) = (partition for partition in self.writer.bookmark.parts if partition.keys not in unfinished)
            require_last_row(self.writer, 0, key_ranges_of(ended, self._job.layout), page.rows)

    def prove_complete(self) -> Bookmark:
        job, start, as_of = self._job, self._start, self._start.bookmark.as_of
        split_by_copy(self.writer.reader, self.writer.copy)
        if not self._counts_prove:
            self.writer.compare_ids_and_versions()
        if not self.writer.store_recent_changes():
            _report_unproved(job)
            as_of = UNPROVED_AS_OF
        reconcile_deletes(self.writer)
        return replace(job.new_bookmark(start.bookmark.version, as_of, start.markers.markers), sets=start.bookmark.sets)


def _sync(job: TableJob, bookmark: Bookmark, counts: ChangeCounts | None) -> CopyResult | None:
    """The bookmark moves to the watermark of the first request, and only after every check has passed."""
    job.progress("reading")
    markers = job.restore_markers(bookmark)
    reader, has_version_key = job.table_reader(markers), job.layout.table.has_version_key
    must_compare = bookmark.must_compare or not counts_prove(job.view, bookmark)
    if not job.view.text:
        reader.expect_rows(bookmark.rows)
    if must_compare or not has_version_key:
        split_by_copy(reader, job.replica.live)

    may_be_large = not counts and (job.view.text or bookmark.rows > job.limits.counted_together_rows)
    if may_be_large and not (must_compare or has_version_key):
        counted = reader.without_filter().count_in_one_request()
        if counted and counted[0] > job.limits.counted_together_rows:
            return _count_and_then_read(job, bookmark, markers, *counted)
    return _read_and_then_count(job, bookmark, markers, must_compare, counts.changed if counts else None)


def _read_and_then_count(
    job: TableJob, bookmark: Bookmark, markers: RestoreMarkers, must_compare: bool, expected_changes: int | None
) -> CopyResult | None:
    changed = [version_range(bookmark.version)]
    first = job.table_reader(markers).page(changed)
    with TableWriter(job, job.replica.live, bookmark, markers, first.watermark.version) as writer:
        if first.rows:
            writer.store(first.rows)
        done = len(first.rows)
        if first.more:
            with read_ahead(writer.reader, changed, first.cursor) as pages:
                for rows in pages:
                    writer.store(rows)
                    done += len(rows)
                    job.progress("reading", done, expected_changes)

        job.progress("checking", done)
        as_of = _prove_changes_arrived(writer, first.watermark.time, has_paged=first.more, must_compare=must_compare)
        # A row that BC has deleted arrives in no page, so it is found by counting.
        reconcile_deletes(writer, may_subtract=not must_compare and _may_subtract(job, bookmark, first.watermark.time))
        return _move_bookmark(writer, as_of, markers)


def _count_and_then_read(
    job: TableJob, bookmark: Bookmark, markers: RestoreMarkers, table_rows: int, watermark: Watermark
) -> CopyResult | None:
    """For a large table with no version key, where every read of changes is a scan, and counts can spare most."""
    with TableWriter(job, job.replica.live, bookmark, markers, watermark.version) as writer:
        is_proved, as_of = store_counted_changes(writer, bookmark.version, table_rows), watermark.time
        if not is_proved:
            as_of = _prove_changes_arrived(writer, as_of, has_paged=True, must_compare=False)
        reconcile_deletes(writer, proved_rows=table_rows if is_proved and not job.view.text else None)
        return _move_bookmark(writer, as_of, markers)


def _may_subtract(job: TableJob, bookmark: Bookmark, time: str) -> bool:
    """Subtracting relies on BC's index of sums, which a filter may not fit. The first sync of a day counts exactly."""
    is_large = bookmark.rows > job.limits.counted_together_rows
    return is_large and job.layout.table.has_version_key and not job.view.text and bookmark.as_of[:10] == time[:10]


def _prove_changes_arrived(writer: TableWriter, time: str, *, has_paged: bool, must_compare: bool) -> str:
    """Returns the time as of which the copy has every change. No row can be renamed past the cursor within one page."""
    earlier = writer.bookmark
    if must_compare:
        writer.compare_ids_and_versions()
    if (has_paged or must_compare) and not writer.store_recent_changes():
        _report_unproved(writer.job)
        time = min(earlier.as_of, time)
    if must_compare:
        require_arrived(writer, earlier.version)
    else:
        require_changes_arrived(writer, earlier.version)
    return time


def _move_bookmark(writer: TableWriter, as_of: str, markers: RestoreMarkers) -> CopyResult | None:
    job, live = writer.job, writer.job.replica.live
    if live.count_unversioned():
        _look_up_unversioned_rows(writer)
        if live.count_unversioned():
            job.control.warn(f"{job} has rows with no SystemId, so it is loaded afresh.")
            return None
    rows = live.count()
    live.write([], replace(job.new_bookmark(writer.watermark, as_of, markers.markers), rows=rows))
    return CopyResult(rows, writer.row_counts)


def _needs_load(job: TableJob, bookmark: Bookmark) -> bool:
    """Comparing ids would fetch an emptied table by lookups, and cannot pick out a row that has no id of its own."""
    live = job.replica.live
    if bookmark.rows and not live.count():
        return True
    if live.has_unusable_ids():
        job.control.warn(f"{job} has rows with no SystemId of their own, so it is loaded afresh.")
        return True
    return False


def _is_unchanged(job: TableJob, bookmark: Bookmark, counts: ChangeCounts) -> bool:
    """Whether the counts alone prove the copy right: neither side has a row above the bookmark, and as many below."""
    if counts.bookmark != bookmark or counts.changed or bookmark.must_compare or not counts_prove(job.view, bookmark):
        return False
    live = job.replica.live
    if live.count([version_range(bookmark.version)]) or live.count_unversioned():
        return False
    return bookmark.checksum is not None and bookmark.checksum.rows == counts.unchanged


def _look_up_unversioned_rows(writer: TableWriter) -> None:
    """Rows that another program wrote, with a version that BC cannot have given, lie outside every count."""
    with IdSet() as unversioned:
        for rows in writer.copy.scan([SYSTEM_ID, ROW_VERSION]):
            unversioned.add(system_id for system_id, version in rows if system_id and not is_version(version))
        writer.look_up_all(unversioned)
    writer.delete_gone()


def _report_unproved(job: TableJob) -> None:
    """A replica gets a missed row with its next sync. Nothing makes up for it in any other sink, so that load fails."""
    cause = (
        f"Business Central took too long to sort {job} by row version, and counts could not prove that no renamed "
        "row was passed over."
    )
    command = f"`bcdesk connector install --version-keys {job.layout.table.id}`"
    if not isinstance(job.sink, Replica):
        step = (
            f"Nothing was written. Run again while nobody changes the table, or give it a version key: see {command}."
        )
        raise BcdeskError("replication.unproved", cause, step, retryable=True)
    job.control.warn(
        f"{cause} The rows that arrived are stored, but its current_as_of does not advance. "
        f"A version key ends this: see {command}."
    )
