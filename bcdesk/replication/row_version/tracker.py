"""Loading and syncing a table by its row versions."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from bcdesk.model.destination import Bookmark, KeyPartition, Replica, RowCounts
from bcdesk.model.errors import BcdeskError, BcRestored
from bcdesk.model.layout import is_version, version_range
from bcdesk.model.source import Page, RestoreMarkers, SourceCount
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID
from bcdesk.model.verdict import Verdict
from bcdesk.replication.job import CopyResult, TableJob
from bcdesk.replication.reading import key_ranges_of, read_in_parallel
from bcdesk.replication.row_version.comparison import TableComparison
from bcdesk.replication.row_version.counting import (
    reconcile_deletes,
    require_arrived,
    require_changes_arrived,
    require_last_row,
)
from bcdesk.replication.row_version.reading import TableSource, pages_by_key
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
        return job.new_bookmark(counted.watermark, counted.time, markers.markers)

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
            return _sync(job, bookmark, counts.changed if counts else None)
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
        if not self._counts_prove:
            self.writer.compare_ids_and_versions()
        if not self.writer.store_recent_changes():
            _report_unproved(job)
            as_of = UNPROVED_AS_OF
        reconcile_deletes(self.writer)
        return job.new_bookmark(start.bookmark.version, as_of, start.markers.markers)


def _sync(job: TableJob, bookmark: Bookmark, expected_changes: int | None) -> CopyResult | None:
    """The bookmark moves to the watermark of the first page, and only after every check has passed."""
    job.progress("reading")
    live, markers, changed = job.replica.live, job.restore_markers(bookmark), [version_range(bookmark.version)]
    first = job.table_reader(markers).page(changed)
    with TableWriter(job, live, bookmark, markers, first.watermark.version) as writer:
        # Store the rows that have changed since the bookmark.
        if first.rows:
            writer.store(first.rows)
        done = len(first.rows)
        if first.more:
            rest = pages_by_key(writer.reader, changed, first.cursor)
            with closing(read_in_parallel(lambda _: rest, [KeyPartition()], threads=1)) as pages:
                for page, _ in pages:
                    writer.store(page.rows)
                    done += len(page.rows)
                    job.progress("reading", done, expected_changes)

        # Prove that all of them have arrived. No row can be renamed past the cursor within a single request.
        job.progress("checking", done)
        must_compare = bookmark.must_compare or not counts_prove(job.view, bookmark)
        as_of = first.watermark.time
        if must_compare:
            writer.compare_ids_and_versions()
        if (first.more or must_compare) and not writer.store_recent_changes():
            _report_unproved(job)
            as_of = min(bookmark.as_of, as_of)
        if must_compare:
            require_arrived(writer, bookmark.version)
        else:
            require_changes_arrived(writer, bookmark.version)

        # A row that BC has deleted arrives in no page, so it is found by counting.
        reconcile_deletes(writer)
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
