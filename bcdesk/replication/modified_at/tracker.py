"""Loading and syncing an endpoint."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bcdesk.model.destination import Bookmark, KeyPartition, Replica
from bcdesk.model.endpoints import REMOVED_IN_30, Endpoint
from bcdesk.model.source import EndpointPage, RestoreMarkers, SourceCount
from bcdesk.model.tracking import Tracking
from bcdesk.model.values import moment_text
from bcdesk.model.verdict import Verdict
from bcdesk.replication.job import CopyResult, TableJob
from bcdesk.replication.modified_at.comparison import EndpointComparison
from bcdesk.replication.modified_at.reading import EndpointSource
from bcdesk.replication.modified_at.writer import EndpointWriter
from bcdesk.replication.tracker import ChangeCounts, ChangeTracker, LoadStart

_DUE_AFTER = 0.98
"""Work is due after this share of its interval, so that a daily comparison does not slip by one sync each day."""


@dataclass(frozen=True)
class ModifiedAtTracker(ChangeTracker):
    tracking: Tracking

    cursors_expire = True
    syncs_prove_no_extra_rows = False
    changes_complete_a_fill = True

    def source(self, job: TableJob, markers: RestoreMarkers | None = None, view: str | None = None) -> EndpointSource:
        return EndpointSource(job, job.endpoint_reader(view))

    def bookmark_at(self, job: TableJob, counted: SourceCount, markers: RestoreMarkers) -> Bookmark:
        return _bookmark_after_full_read(job, self.tracking, counted.time)

    def can_resume(self, job: TableJob, staged: Bookmark) -> bool:
        """BC's link to the next page holds the filter with which the load began."""
        return staged.view == job.view.text

    def start_load(self, job: TableJob, start: LoadStart, stack: ExitStack) -> "_EndpointLoad":
        return _EndpointLoad(EndpointWriter(job, job.sink.staging, start.bookmark), start, self.tracking)

    def apply_changes(self, job: TableJob, bookmark: Bookmark, counts: ChangeCounts | None) -> CopyResult:
        job.progress("reading")
        live, tracking = job.replica.live, self.tracking
        counted, is_small = job.endpoint_reader().count(), live.count() <= job.limits.small_endpoint_rows
        now = counted.time
        # Rows enter and leave a filter whose dates have moved, and are lost to other programs, without a new time.
        times_are_not_enough = bookmark.view != job.view.text or bookmark.must_compare or now < bookmark.last_sync
        scans = times_are_not_enough or _is_due(bookmark.scanned, tracking.scan_interval, now)
        compares_values = (
            job.view.on_flow_field
            or bookmark.stamp != tracking.modified_at
            # A bookmark of the first release lacks `synced`, and its `as_of` may be later than its last check.
            or not bookmark.synced
            or _is_due(bookmark.compared, tracking.compare_interval(is_small), now)
            or (scans and tracking.scans_compare_values(is_small))
        )
        writer = EndpointWriter(job, live, bookmark)
        if job.fill and not compares_values:
            compares_values = not writer.fill_columns(counted)
        if not compares_values:
            since = datetime.fromisoformat(min(bookmark.last_sync, now)) - tracking.overlap
            writer.store_changes(tracking.modified_at, moment_text(since))
            scans = scans or _count_disagrees(job, counted)
        if compares_values or scans:
            by_values = compares_values or tracking.scans_compare_values(is_small)
            scans, compares_values = True, writer.reconcile(counted, by_values, tracking.scans_calculated)
        rows = live.count()
        checked_every_row = compares_values or (scans and tracking.scans_calculated)
        moved = replace(
            _bookmark_after_full_read(job, tracking, now),
            rows=rows,
            as_of=job.current_as_of(now) if checked_every_row else min(bookmark.as_of, now),
            scanned=now if scans else bookmark.scanned,
            compared=now if compares_values else bookmark.compared,
            calculated=writer.bookmark.calculated,
        )
        live.write([], moved)
        return CopyResult(rows, writer.row_counts, all_read_since=now if compares_values else "")

    def syncs_read_all_values(self, job: TableJob) -> bool:
        return not self.tracking.modified_at

    def comparison(
        self, job: TableJob, verdict: Verdict, bookmark: Bookmark | None, stack: ExitStack
    ) -> EndpointComparison:
        return EndpointComparison(job, verdict, bookmark, stack, self.tracking)


@dataclass
class _EndpointLoad:
    writer: EndpointWriter
    start: LoadStart
    tracking: Tracking
    pages: int = 0
    rows: int = 0
    has_etags: bool = False

    def check_page(self, page: EndpointPage, remaining: Sequence[KeyPartition]) -> None:
        self.pages += 1
        self.rows += len(page.rows)
        self.has_etags = self.has_etags or page.has_etags

    def prove_complete(self) -> Bookmark:
        writer, start, job = self.writer, self.start, self.writer.job
        # A row that was renamed between two pages may have moved behind the cursor.
        if self.tracking.modified_at and (start.is_resumed or self.pages > 1):
            writer.store_changes(self.tracking.modified_at, start.bookmark.as_of)
        expected = self.rows if start.counted.rows is None else start.counted.rows
        if start.is_resumed or writer.copy.count() != expected:
            writer.reconcile(job.endpoint_reader().count(), by_values=False)
        bookmark = _bookmark_after_full_read(job, self.tracking, start.bookmark.as_of)
        if isinstance(job.sink, Replica):
            if start.counted.rows is None and job.sink.live.is_usable:
                writer.require_unstaged_rows_gone(job.sink)
            if earlier := job.sink.live.bookmark():
                bookmark = replace(bookmark, calculated=earlier.calculated)
        if self.has_etags and Endpoint.parse(job.layout.table.endpoint).is_published:
            job.control.warn(f"{job.layout.table} is a published page. {REMOVED_IN_30}")
        _warn_of_flow_filters(job)
        return bookmark


def _bookmark_after_full_read(job: TableJob, tracking: Tracking, time: str) -> Bookmark:
    return replace(job.new_bookmark(0, time), stamp=tracking.modified_at, scanned=time, compared=time, synced=time)


def _count_disagrees(job: TableJob, before: SourceCount) -> bool:
    """Call this once the changes are stored. BC is asked again, since it may have gained rows since its count."""
    rows = job.replica.live.count()
    return before.rows not in (None, rows) and job.endpoint_reader().count().rows != rows


def _is_due(last: str, interval: timedelta, now: str) -> bool:
    """Work is also due if BC's clock has gone back to before it was last done."""
    return not last or not last <= now < moment_text(datetime.fromisoformat(last) + interval * _DUE_AFTER)


def _warn_of_flow_filters(job: TableJob) -> None:
    """FlowFilters are known only by their names, so one of the properties that are left out may be stored text."""
    table, copied = job.layout.table, job.layout.positions
    if names := [field.name for field in table.fields if field.is_likely_flow_filter and field.no not in copied]:
        job.control.warn(
            f"These properties of {table} look like FlowFilters, which hold no data, and are left out: "
            f"{', '.join(names)}. To copy one, name it in a mapping."
        )
