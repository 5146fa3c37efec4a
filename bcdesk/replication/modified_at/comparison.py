"""Telling whether an endpoint's row that differs has changed since the last sync, or was copied wrongly."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

from bcdesk.model.destination import Bookmark, RowCounts, VerifyProgress
from bcdesk.model.layout import Layout, Row
from bcdesk.model.source import endpoint_pages
from bcdesk.model.tracking import Tracking, calculated_fields
from bcdesk.model.verdict import Verdict, difference
from bcdesk.replication.comparison import Comparison
from bcdesk.replication.job import TableJob
from bcdesk.replication.modified_at.reading import EndpointSource
from bcdesk.replication.modified_at.writer import EndpointWriter
from bcdesk.replication.outside_changes import check_for_outside_changes, is_as_bcdesk_left_it
from bcdesk.replication.reading import AnySource, IncompleteRead
from bcdesk.replication.scanning import ScanResult
from bcdesk.replication.scratch import BATCH, IdSet


class EndpointComparison(Comparison):
    """Only a row's own modified-at time can show that it has changed since the last sync.

    In a verify by hand, any other row that differs is wrong. A schedule verifies while people post, and would then
    raise an alarm every night. So there a row is undated if an ordinary change in BC explains it, and nothing has added
    or deleted rows in SQL.
    """

    def __init__(
        self, job: TableJob, verdict: Verdict, bookmark: Bookmark | None, stack: ExitStack, tracking: Tracking
    ) -> None:
        super().__init__(job, verdict, bookmark, stack)
        self._tracking = tracking
        self._changed_since_sync = self._new_id_set()
        self._change_reads_left = job.limits.endpoint_change_reads
        self._portion_rows_to_repair: list[Row] = []

    def repair_all(self, bookmark: Bookmark) -> RowCounts:
        # The verdict reports what something else has changed, so the next sync need not.
        writer = EndpointWriter(self.job, self.live, check_for_outside_changes(self.job, bookmark, warn=False))
        writer.reconcile(self.job.endpoint_reader().count(), by_values=not self.verdict.quick)
        self.live.write([], replace(writer.bookmark, rows=self.live.count(), must_compare=False))
        return replace(writer.row_counts, unchanged=0)

    def classify_portion(self, rows: Sequence[Row], sql_rows: int, progress: VerifyProgress) -> None:
        if progress.view != self.job.view.text:
            rows = self._in_copy_or_filter(rows)
        self._portion_rows_to_repair += self._classify(rows, self.job.layout, sql_rows)

    def repair_portion(self, bookmark: Bookmark) -> tuple[RowCounts, Bookmark]:
        writer, rows = EndpointWriter(self.job, self.live, bookmark), self._portion_rows_to_repair
        for start in range(0, len(rows), BATCH):
            writer.store(rows[start : start + BATCH])
        return writer.row_counts, writer.bookmark

    def require_complete_pass(self, source: AnySource, progress: VerifyProgress) -> None:
        """Each row that BC has now either arrived, or was added or renamed behind the cursor since the pass began."""
        job, expected = self.job, min(progress.rows, source.count().rows or 0)
        if progress.arrived < expected:
            keys = job.endpoint_reader(progress.view or "").keys_only()
            changed = endpoint_pages(keys.changed_since(self._tracking.modified_at, progress.as_of))
            if progress.arrived + sum(len(page.rows) for page in changed) < expected:
                raise IncompleteRead(job, expected, progress.arrived)

    def _open_source(self) -> EndpointSource:
        reader = self.job.endpoint_reader()
        # Without ETags, only the values can show that a row has changed.
        self.verdict.quick = self.verdict.quick and reader.keys_only().first_rows(1).has_etags
        return EndpointSource(self.job, reader.keys_only() if self.verdict.quick else reader)

    def _take_differing(self, rows: Sequence[Row], layout: Layout) -> None:
        self._classify(rows, layout, self.verdict.sql_rows)

    def _finish_scan(self, scan: ScanResult, only_in_sql: IdSet) -> None:
        """A deletion in BC leaves no time. But if the copy has no more rows than bcdesk left, none was added in SQL."""
        verdict, bookmark = self.verdict, self.bookmark
        was_scanned = self._tracking.modified_at and bookmark and bookmark.scanned >= bookmark.as_of
        none_added = bookmark and was_scanned and verdict.sql_rows + verdict.missing <= bookmark.rows
        for ids in only_in_sql:
            for row in self.live.fetch(ids):
                if none_added or self._allows_undated_rows:
                    verdict.add_pending(is_undated=True)
                else:
                    verdict.add(difference(self.job.layout, None, row))

    def _count_pending_as_wrong(self) -> None:
        """A lookup by key may find nothing where BC has a row, so all rows are compared again, with no bookmark."""
        self.bookmark, self._allows_undated_rows = None, False
        self._changed_since_sync.clear()
        self._scan()

    def _classify(self, bc_rows: Sequence[Row], layout: Layout, sql_rows: int) -> list[Row]:
        """Returns the rows that a repair rewrites. `layout` is that of `bc_rows`."""
        job, bookmark = self.job, self.bookmark
        ids = list(map(layout.id_of, bc_rows))
        positions = [job.layout.positions[column.field.no] for column in layout.columns]
        in_sql = {job.layout.id_of(row): tuple(row[at] for at in positions) for row in self.live.fetch(ids)}
        changed, to_repair = self._changed_among(ids), []
        for system_id, bc_row in zip(ids, bc_rows, strict=True):
            sql_row, etag = in_sql.get(system_id), layout.version_of(bc_row)
            compared = self.unfilled.hide(bc_row) if layout == job.layout else bc_row
            # A recent time excuses neither a row whose ETag is still the copy's, nor one that the copy may have lost.
            if sql_row:
                can_be_pending = not etag or etag != layout.version_of(sql_row)
            else:
                can_be_pending = bookmark is not None and sql_rows >= bookmark.rows
            if system_id in changed and can_be_pending:
                self.verdict.add_pending(is_undated=False)
                continue
            if self._may_change_undated(compared, sql_row, layout) and self._allows_undated_rows:
                self.verdict.add_pending(is_undated=True)
            else:
                self.verdict.add(difference(layout, compared, sql_row))
            to_repair.append(bc_row)
        return to_repair

    @cached_property
    def _allows_undated_rows(self) -> bool:
        return self.job.is_scheduled and self.bookmark is not None and is_as_bcdesk_left_it(self.live, self.bookmark)

    def _may_change_undated(self, bc_row: Row, sql_row: Row | None, layout: Layout) -> bool:
        """Whether BC can have changed the row with no newer time. Under the same ETag, only calculated values can."""
        etag = layout.version_of(bc_row)
        has_reliable_times = self._tracking.modified_at and not self._tracking.warning
        if sql_row is None or etag != layout.version_of(sql_row):
            return not has_reliable_times
        if not (etag or has_reliable_times):
            return True
        differing = {column.field.no for at, column in enumerate(layout.columns) if bc_row[at] != sql_row[at]}
        return differing.issubset(calculated_fields(layout, self.bookmark.calculated if self.bookmark else ()))

    def _changed_among(self, ids: list[str]) -> set[str]:
        """BC goes on changing during a long verify, so it is asked again whenever an id is not yet explained."""
        modified_at, changed = self._tracking.modified_at, self._changed_since_sync
        if modified_at and self.bookmark and self._change_reads_left and len(changed.tags_of(ids)) < len(ids):
            self._change_reads_left -= 1
            keys = self.job.endpoint_reader().keys_only()
            for page in endpoint_pages(keys.changed_since(modified_at, self.bookmark.last_sync)):
                changed.add(map(keys.layout.id_of, page.rows))
        return set(changed.tags_of(ids))

    def _in_copy_or_filter(self, rows: Sequence[Row]) -> list[Row]:
        """The filter's dates have moved since the pass began, so the copy may be right to lack a row."""
        layout = self.job.layout
        wanted = set(map(layout.id_of, self.live.fetch(list(map(layout.id_of, rows)))))
        lacking = [layout.key_of(row) for row in rows if layout.id_of(row) not in wanted]
        wanted.update(map(layout.id_of, self.job.endpoint_reader().lookup_keys(lacking)))
        return [row for row in rows if layout.id_of(row) in wanted]
