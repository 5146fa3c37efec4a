"""A verify: compare every value of a replica with BC, and repair what differs if the run asks for that.

A *pass* compares all of one company's rows in a table. A scheduled verify reads a large table in *portions*, releases
the table's lock between them, and may spread its pass over several runs. The pass's progress is therefore stored in the
database, and read afresh for each portion. Differences are stored before they are repaired and until they are reported,
so a run that is killed loses none.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property

from bcdesk.model.destination import Bookmark, RowCounts, VerifyProgress
from bcdesk.model.errors import BcdeskError, BcRestored
from bcdesk.model.filling import missing_columns
from bcdesk.model.layout import Row
from bcdesk.model.values import now_text
from bcdesk.model.verdict import LISTED_DIFFERENCES, NOT_LOADED, DifferenceCounts, Verdict
from bcdesk.replication.columns.fill import begin_fill
from bcdesk.replication.job import TableJob
from bcdesk.replication.load import load
from bcdesk.replication.outside_changes import check_for_outside_changes, is_as_bcdesk_left_it
from bcdesk.replication.reading import INCOMPLETE, REFUSALS, CursorRefused
from bcdesk.replication.tracker import ChangeTracker


class Verification:
    """One run's share of a pass. Each method that takes a job needs the table's lock."""

    def __init__(self, tracker: ChangeTracker, *, quick: bool, repair: bool) -> None:
        """`quick` compares only ids and versions, or an endpoint's keys and ETags."""
        self.verdict = Verdict(quick, unfinished=True)
        """Its `began` is empty until rows have been compared."""
        self.row_counts = RowCounts()
        self.repaired = DifferenceCounts()
        """What has been repaired and not yet reported, also by an earlier run."""
        self._tracker, self._quick, self._repair = tracker, quick, repair
        self._has_started_over = False

    def verify_whole(self, job: TableJob) -> None:
        began, staged = now_text(), job.replica.staging.bookmark()
        self.verdict = self._compare_and_repair(job, self._quick)
        self.verdict.began = _time_of_first_read(job, began, staged) if self.verdict.repaired else began
        progress = self._with_repair_done(job.replica.verify_progress())
        if not (self._quick or self.verdict.note):
            progress = replace(progress.without_pass(), last_pass_began=self.verdict.began)
        self._store(job, progress)

    def verify_next_portion(self, job: TableJob, should_stop: Callable[[], bool]) -> int:
        """Compares a small table, or one portion of a large one, and returns the number of rows that it read.

        If `should_stop` says so, a portion ends after the present page.
        """
        job.progress("counting")
        progress = job.replica.verify_progress()
        # A run with repair goes back for the differences that a run without it has left.
        must_go_back = self._repair and progress.unrepaired
        if self._repair and not job.replica.live.is_usable:
            job.replica.live.columns.add_missing()  # Syncs then fill the new columns, which spares a load.
        if must_go_back or progress.apps != job.apps or not _covers_complete_fields(job, progress):
            progress = progress.without_pass()
        # Where every sync reads all values, it holds the lock as long as a whole verify does, so portions gain nothing.
        can_use_portions = job.replica.live.is_usable and not self._tracker.syncs_read_all_values(job)
        if not (can_use_portions and (progress.began or self._is_large(job))):
            self.verify_whole(job)
            return self.verdict.bc_rows
        bookmark = self._valid_bookmark(job)
        if bookmark is None:
            self._handle_unloaded_table(job)
            return job.limits.portion_rows
        try:
            return self._verify_portion(job, bookmark, progress, should_stop)
        except BcdeskError as error:
            starts_over = isinstance(error, BcRestored | CursorRefused) and not self._has_started_over
            if starts_over or error.code == INCOMPLETE:
                self._store(job, job.replica.verify_progress().without_pass())
            if not starts_over:
                raise
            self._has_started_over = True
            job.control.warn(f"The verify of {job} cannot go on where it stopped, and starts again. {error.what}")
            return 0

    def final_verdict(self) -> Verdict:
        """With repair, the verdict counts all that was repaired and not yet reported."""
        if self._repair and self.verdict.began:
            self.verdict.findings = self.repaired
            if self.repaired:
                self.verdict.repaired = True
        return self.verdict

    def without_reported(self, progress: VerifyProgress) -> VerifyProgress:
        """The progress to store once the final verdict has been reported."""
        if self._repair:
            return replace(progress, repaired=progress.repaired - self.verdict.findings)
        return replace(progress, unreported=progress.unreported - self.verdict.findings)

    def _compare_and_repair(self, job: TableJob, quick: bool) -> Verdict:
        job.progress("counting")
        verdict, bookmark = Verdict(quick), self._valid_bookmark(job)
        with ExitStack() as stack:
            comparison = self._tracker.comparison(job, verdict, bookmark, stack)
            if job.replica.live.is_usable:
                comparison.compare_all()
            else:
                verdict.note = NOT_LOADED
            if self._repair and verdict.needs_repair:
                job.progress("repairing")
                self._record_before_repair(job, verdict)
                written = comparison.repair_all(bookmark) if bookmark else None
                self.row_counts += load(job, self._tracker).row_counts if written is None else written
                verdict.repaired = True
                if written is None:
                    verdict.filling = ()
        return verdict

    def _valid_bookmark(self, job: TableJob) -> Bookmark | None:
        """The live rows' bookmark, if a sync could go on from it."""
        bookmark = job.replica.live.bookmark()
        if not (bookmark and job.can_sync_from(bookmark) and self._tracker.is_still_valid(job, bookmark)):
            return None
        return begin_fill(job, bookmark) if self._repair else bookmark

    def _is_large(self, job: TableJob) -> bool:
        limit = job.limits.portion_rows
        return job.replica.live.count() > limit or (self._tracker.source(job).count().rows or 0) > limit

    def _handle_unloaded_table(self, job: TableJob) -> None:
        """Only a load can make a table without a bookmark right, so comparing it would be wasted."""
        verdict = Verdict(note=NOT_LOADED, began=now_text(), repaired=self._repair)
        if self._repair:
            staged = job.replica.staging.bookmark()
            loaded = load(job, self._tracker)
            verdict.began = _time_of_first_read(job, verdict.began, staged)
            self.row_counts += loaded.row_counts
            verdict.bc_rows = verdict.sql_rows = loaded.rows
        else:
            verdict.sql_rows = job.replica.live.count()
        self.verdict = verdict
        self._store(job, self._with_repair_done(job.replica.verify_progress()).without_pass())

    def _verify_portion(
        self, job: TableJob, bookmark: Bookmark, progress: VerifyProgress, should_stop: Callable[[], bool]
    ) -> int:
        if not progress.began:
            self.verdict.pending = self.verdict.undated = 0
            if not self._repair:
                self.verdict.differences.clear()
        with ExitStack() as stack:
            portion = _Portion(job, self._tracker, bookmark, progress, stack)
            portion.compare(should_stop)
            found, progress = portion.verdict, portion.progress
            if found.missing:
                progress = replace(progress, must_compare=True)
            # The differences are repaired or recorded first, and only then does the stored progress move beyond them.
            if self._repair and found.needs_repair:
                progress = replace(progress, repairing=self._record_before_repair(job, found))
                self.row_counts += portion.repair()
                found.repaired = True
            progress = self._advance(job, progress, found, found.findings)
            self.verdict.as_of = bookmark.as_of
            if not (progress.parts or should_stop()):
                job.progress("checking", progress.arrived, progress.arrived)
                portion.comparison.require_complete_pass(portion.source, progress)
                self._finish_pass(job, progress)
        return found.bc_rows

    def _finish_pass(self, job: TableJob, progress: VerifyProgress) -> None:
        counted = self._tracker.source(job).count().rows
        bc_rows = progress.arrived if counted is None else counted
        if self._may_have_extra_rows(job, progress, bc_rows):
            found = self._compare_and_repair(job, quick=True)
            # This comparison has met the pending rows again, and those that were left unrepaired.
            self.verdict.pending = self.verdict.undated = 0
            listed = {(difference.kind, difference.key) for difference in self.verdict.differences}
            found.differences = [new for new in found.differences if (new.kind, new.key) not in listed]
            progress = replace(progress, repairing=job.replica.verify_progress().repairing)
            progress = self._advance(job, progress, found, found.findings - progress.unrepaired)
        self._store(job, replace(progress.without_pass(), last_pass_began=progress.began))
        self.verdict.findings = progress.unrepaired
        self.verdict.bc_rows, self.verdict.sql_rows = bc_rows, job.replica.live.count()
        self.verdict.unfinished = False

    def _may_have_extra_rows(self, job: TableJob, progress: VerifyProgress, bc_rows: int) -> bool:
        """Rows that are only in SQL arrive in no page.

        The last sync has proved that there are none, if no row was missing and the copy is as that sync left it.
        """
        live = job.replica.live
        bookmark = live.bookmark()
        if bookmark is None or progress.must_compare or not is_as_bcdesk_left_it(live, bookmark):
            return True
        return not self._tracker.syncs_prove_no_extra_rows and live.count() > bc_rows

    def _advance(
        self, job: TableJob, progress: VerifyProgress, found: Verdict, new: DifferenceCounts
    ) -> VerifyProgress:
        """Stores the progress with the `new` differences among those `found`, and brings the verdict up to date."""
        if self._repair:
            progress = self._with_repair_done(progress)
        else:
            progress = replace(progress, unrepaired=progress.unrepaired + new, unreported=progress.unreported + new)
        self._store(job, progress)
        verdict = self.verdict
        verdict.began, verdict.findings = progress.began, progress.unreported
        verdict.bc_rows = verdict.sql_rows = progress.arrived
        verdict.filling = found.filling
        verdict.pending += found.pending
        verdict.undated += found.undated
        verdict.repaired = verdict.repaired or found.repaired
        verdict.differences += found.differences[: LISTED_DIFFERENCES - len(verdict.differences)]
        return progress

    def _record_before_repair(self, job: TableJob, found: Verdict) -> DifferenceCounts:
        """After a repair that was stopped, the same rows are compared again. What is still wrong counts only once."""
        progress = job.replica.verify_progress()
        repairing = progress.repairing + (found.findings - progress.repairing)
        if repairing != progress.repairing:
            job.replica.set_verify_progress(replace(progress, repairing=repairing))
        return repairing

    def _with_repair_done(self, progress: VerifyProgress) -> VerifyProgress:
        if not self._repair:
            return progress
        return replace(progress, repairing=DifferenceCounts(), repaired=progress.repaired + progress.repairing)

    def _store(self, job: TableJob, progress: VerifyProgress) -> None:
        if progress != job.replica.verify_progress():
            job.replica.set_verify_progress(progress)
        if self._repair:
            self.repaired = progress.repaired


class _Portion:
    """The next rows of a pass. Other runs may have written the table since the last portion.

    BC's pages lead, and the copy's rows are fetched by their ids, so the two sides need not sort keys alike. A row that
    is renamed past the cursor needs no comparison: it has changed, so a sync writes it afresh.
    """

    def __init__(
        self, job: TableJob, tracker: ChangeTracker, bookmark: Bookmark, progress: VerifyProgress, stack: ExitStack
    ) -> None:
        self._job, self._bookmark = job, bookmark
        self._markers = job.restore_markers(progress)
        self.verdict = Verdict()
        self.comparison = tracker.comparison(job, self.verdict, bookmark, stack)
        self._live = self.comparison.live
        # A pass keeps the filter that it began with, so that its count holds even if the filter's dates move.
        view = (progress.view or "") if progress.began else job.view.text
        self.source = tracker.source(job, self._markers, view)
        self.progress = replace(progress, fingerprint=job.fingerprint, fields=job.with_own_fields(bookmark).fields)
        """Where the pass stands once this portion's differences have been dealt with."""
        if not progress.began:
            self.progress = replace(self.progress, began=now_text(), apps=job.apps, view=view)
            counted = self.source.count()
            parts = self.source.plan_partitions(counted.rows)
            self.progress = replace(
                self.progress, version=counted.watermark, as_of=counted.time, rows=counted.rows or 0, parts=parts
            )

    def compare(self, should_stop: Callable[[], bool]) -> None:
        job = self._job
        try:
            with job.reading_whole_table(self.progress.rows), closing(self.source.read(self.progress.parts)) as pages:
                for page, remaining in pages:
                    self._compare_page(list(page.rows))
                    self.progress = replace(
                        self.progress,
                        parts=remaining,
                        markers=self._markers.markers,
                        arrived=self.progress.arrived + len(page.rows),
                        settled=self.progress.settled + self.source.count_below(self.progress.version, page.rows),
                    )
                    if should_stop():
                        break
                    job.progress("comparing", self.progress.arrived, self.progress.rows)
                    if self.verdict.bc_rows >= job.limits.portion_rows:
                        break
        except BcdeskError as error:
            # BC may refuse the pass's old filter, which a new pass does not need.
            if error.code in REFUSALS and self.progress.view != job.view.text:
                raise CursorRefused(error.code, error.what, error.step) from error
            raise

    def repair(self) -> RowCounts:
        bookmark = check_for_outside_changes(self._job, self._bookmark, warn=False)
        if self._bookmark.checksum and bookmark != self._bookmark:
            # The bookmark now has the new checksum, so a sync that comes before the end of the pass says nothing.
            self._job.control.warn(f"Something else has added, deleted or put back rows of {self._job} in SQL.")
        row_counts, repaired = self.comparison.repair_portion(bookmark)
        # The bookmark's count has included the missing rows all along.
        self._live.write([], replace(repaired, rows=bookmark.rows + row_counts.growth - self.verdict.missing))
        return row_counts

    def _compare_page(self, bc_rows: Sequence[Row]) -> None:
        layout = self._job.layout
        ids = list(map(layout.id_of, bc_rows))
        in_sql = layout.by_id(self._live.fetch(ids))
        compared = zip(ids, bc_rows, self._live.as_stored(bc_rows), strict=True)
        if differing := [row for system_id, row, expected in compared if in_sql.get(system_id) != expected]:
            self.comparison.classify_portion(differing, self._sql_rows, self.progress)
        self.verdict.bc_rows += len(bc_rows)

    @cached_property
    def _sql_rows(self) -> int:
        return self._live.count()


def _covers_complete_fields(job: TableJob, progress: VerifyProgress) -> bool:
    """A pass goes on during a fill, and starts again when that ends, since its first rows lack the comparison."""
    bookmark = job.replica.live.bookmark()
    unfilled = missing_columns(job.layout, bookmark) if bookmark else []
    return progress.fingerprint == job.fingerprint and set(missing_columns(job.layout, progress)) <= set(unfilled)


def _time_of_first_read(job: TableJob, began: str, staged: Bookmark | None) -> str:
    """A repair may have resumed the load whose bookmark was `staged`. Its first rows were then read before `began`."""
    loaded = job.replica.live.bookmark() if staged else None
    if staged and loaded and loaded.as_of == staged.as_of:
        return min(began, staged.as_of)
    return began
