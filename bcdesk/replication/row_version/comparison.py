"""Telling by row versions whether a row that differs has changed since the last sync, or was copied wrongly."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Literal

from bcdesk.filters import ResolvedView
from bcdesk.model.destination import Bookmark, RowCounts, VerifyProgress
from bcdesk.model.dimensions import SET_ENTRIES
from bcdesk.model.errors import BcRestored
from bcdesk.model.layout import Layout, Row, is_version
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID
from bcdesk.model.verdict import Verdict, difference
from bcdesk.replication.comparison import Comparison
from bcdesk.replication.dimensions import PendingDimensions
from bcdesk.replication.job import TableJob
from bcdesk.replication.outside_changes import check_for_outside_changes
from bcdesk.replication.row_version.reading import TableSource, split_by_copy
from bcdesk.replication.row_version.writer import TableWriter
from bcdesk.replication.scanning import ScanResult
from bcdesk.replication.scratch import IdSet
from bcdesk.replication.writer import KeyConflict


def classify_difference(
    layout: Layout, view: ResolvedView, bookmark: Bookmark | None, bc_row: Row, sql_row: Row | None, was_in_view: bool
) -> Literal["pending", "undated", "wrong"]:
    """`was_in_view` says whether the row is within the filter as the last sync resolved it.

    `sql_row` has its pending dimension values applied, so it equals BC's row if it differed only in those.
    """
    if bookmark is None:
        return "wrong"
    version = layout.version_of(bc_row)
    has_same_version = sql_row is not None and version == layout.version_of(sql_row)
    if version >= bookmark.version and not has_same_version:
        return "pending"
    if sql_row == bc_row:
        return "pending"
    if sql_row is None:
        if view.on_flow_field or bookmark.view is None:
            return "undated"
        return "wrong" if was_in_view else "pending"
    # A FlowField changes without a new row version, so nothing shows when it did.
    flow_fields = {at for at, column in enumerate(layout.columns) if column.field.is_flow_field}
    differing = {at for at, value in enumerate(bc_row) if value != sql_row[at]}
    return "undated" if differing <= flow_fields else "wrong"


def earlier_view(view: ResolvedView, bookmark: Bookmark | None) -> str | None:
    """The bookmark's filter, if its dates have moved since."""
    return bookmark.view if bookmark and bookmark.view != view.text else None


class TableComparison(Comparison):
    """Each row that seems to differ is fetched again from both sides, because BC may have changed it meanwhile."""

    def __init__(self, job: TableJob, verdict: Verdict, bookmark: Bookmark | None, stack: ExitStack) -> None:
        super().__init__(job, verdict, bookmark, stack)
        self._reader = job.table_reader()
        if bookmark and not job.view.text:
            self._reader.expect_rows(bookmark.rows)
        split_by_copy(self._reader, job.replica.live)
        self._dimensions = PendingDimensions(job.layout, bookmark, job.source.table_reader(job.company, SET_ENTRIES))
        self._needs_load = False
        self._to_check, self._only_in_sql = self._new_id_set(), self._new_id_set()
        self._to_repair, self._pending = self._new_id_set(), self._new_id_set()

    def repair_all(self, bookmark: Bookmark) -> RowCounts | None:
        if self._needs_load:
            return None
        try:
            # The verdict reports what something else has changed, so the next sync need not.
            checked = check_for_outside_changes(self.job, bookmark, warn=False)
            row_counts, repaired = self._rewrite(self._to_repair, checked)
            if checked.must_compare and (bookmark.must_compare or self.live.checksum() != bookmark.checksum):
                # That did not undo all that something else has changed, so the rest is among the pending rows.
                more, repaired = self._rewrite(self._pending, replace(repaired, rows=self.live.count()))
                row_counts += more
        except (BcRestored, KeyConflict):
            return None
        self.live.write([], replace(repaired, rows=self.live.count(), must_compare=False))
        return row_counts

    def classify_portion(self, rows: Sequence[Row], sql_rows: int, progress: VerifyProgress) -> None:
        self._classify(list(map(self.job.layout.id_of, rows)), sql_rows)

    def repair_portion(self, bookmark: Bookmark) -> tuple[RowCounts, Bookmark]:
        return self._rewrite(self._to_repair, bookmark)

    def _rewrite(self, system_ids: IdSet, bookmark: Bookmark) -> tuple[RowCounts, Bookmark]:
        markers = self.job.restore_markers(bookmark)
        with TableWriter(self.job, self.live, bookmark, markers, bookmark.version) as writer:
            writer.look_up_all(system_ids)
            writer.delete_gone()
            return writer.row_counts, replace(writer.bookmark, markers=markers.markers)

    def _open_source(self) -> TableSource:
        return TableSource(self.job, self._reader, [SYSTEM_ID, ROW_VERSION] if self.verdict.quick else [])

    def _take_differing(self, rows: Sequence[Row], layout: Layout) -> None:
        self._to_check.add(map(layout.id_of, rows))

    def _finish_scan(self, scan: ScanResult, only_in_sql: IdSet) -> None:
        if scan.unusable_ids:
            self.verdict.extra, self._needs_load = scan.unusable_ids, True
            self.job.control.warn(f"{self.job} has {scan.unusable_ids:,} rows with no SystemId, or with another row's.")
        for ids in only_in_sql:
            self._to_check.add(ids)
        for ids in self._to_check:
            self.job.control.check()
            self._classify(ids, self.verdict.sql_rows)
        if len(self._only_in_sql):
            self._classify_rows_only_in_sql()

    def _fetch_both(self, ids: Sequence[str]) -> tuple[dict[str, Row], dict[str, Row]]:
        layout = self.job.layout
        return layout.by_id(self.live.as_stored(self._reader.lookup(ids))), layout.by_id(self.live.fetch(ids))

    def _classify(self, ids: Sequence[str], sql_rows: int) -> None:
        job, layout, bookmark = self.job, self.job.layout, self.bookmark
        in_bc, in_sql = self._fetch_both(ids)
        self._only_in_sql.add(in_sql.keys() - in_bc.keys())
        were_in_view = in_bc.keys() - in_sql.keys()
        if were_in_view and (earlier := earlier_view(job.view, bookmark)):
            reader = job.table_reader(view=earlier).with_fields(SYSTEM_ID)
            were_in_view = {system_id for (system_id, *_) in reader.lookup(sorted(were_in_view))}
        has_lost_rows = bookmark is not None and sql_rows < bookmark.rows
        followed = self._dimensions.applied(in_bc, in_sql)
        for system_id, bc_row in in_bc.items():
            sql_row = in_sql.get(system_id)
            if sql_row == bc_row:
                continue
            kind = classify_difference(
                layout, job.view, bookmark, bc_row, followed.get(system_id), system_id in were_in_view
            )
            if kind != "pending":
                self._to_repair.add([system_id])
            # If the copy has fewer rows than bcdesk left there, a missing row gets no benefit of the doubt.
            if kind == "wrong" or (kind == "undated" and sql_row is None and has_lost_rows):
                self.verdict.add(difference(layout, bc_row, sql_row))
            else:
                self.verdict.add_pending(is_undated=kind == "undated")
                self._pending.add([system_id])

    def _classify_rows_only_in_sql(self) -> None:
        """A deletion in BC leaves no version, so the Change Log or else a count tells it from a row added in SQL.

        If the copy has no more rows than bcdesk left there, once the missing ones are allowed for, none was added.
        """
        verdict, bookmark, layout = self.verdict, self.bookmark, self.job.layout
        none_added = bookmark and verdict.sql_rows - verdict.extra + verdict.missing <= bookmark.rows
        logged = set(self._reader.logged_deletions(bookmark.version, bookmark.as_of) if bookmark else ())
        for ids in self._only_in_sql:
            unlogged = [system_id for system_id in ids if system_id not in logged]
            verdict.pending += len(ids) - len(unlogged)
            self._to_repair.add(unlogged)
            self._pending.add(ids)
            for row in self.live.fetch(unlogged):
                if none_added and is_version(layout.version_of(row)):
                    verdict.add_pending(is_undated=True)
                else:
                    verdict.add(difference(layout, None, row))

    def _count_pending_as_wrong(self) -> None:
        for ids in self._pending:
            in_bc, in_sql = self._fetch_both(ids)
            self._to_repair.add(ids)
            for system_id in ids:
                if in_bc.get(system_id) != in_sql.get(system_id):
                    self.verdict.add(difference(self.job.layout, in_bc.get(system_id), in_sql.get(system_id)))
