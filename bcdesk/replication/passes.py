"""One run's share of a pass: a comparison of all of one company's rows in a table, which may take several runs.

The pass's place is stored in the database, and is read afresh whenever the table's lock has been let go. Findings are
stored before they are repaired and until they are reported, so a run that is killed loses none.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from bcdesk.model.destination import Bookmark, RowCounts, VerifyProgress
from bcdesk.model.errors import BcdeskError, BcRestored
from bcdesk.model.values import now_text
from bcdesk.model.verdict import LISTED_DIFFERENCES, NOT_LOADED, DifferenceCounts, Verdict
from bcdesk.replication import portions
from bcdesk.replication.dating import is_as_left
from bcdesk.replication.job import TableJob
from bcdesk.replication.load import load
from bcdesk.replication.portions import INCOMPLETE, EndpointPortion, PlaceLost, Portion, TablePortion
from bcdesk.replication.verify import valid_bookmark, verify


class Verification:
    """Each method that takes a job needs the table's lock."""

    def __init__(self, apps: str, *, quick: bool, repair: bool) -> None:
        self.verdict = Verdict(quick, unfinished=True)
        """`began` is empty until rows have been compared."""
        self.figures = RowCounts()
        self.repaired = DifferenceCounts()
        """What has been repaired and not yet reported, also by an earlier run."""
        self._apps, self._quick, self._repair = apps, quick, repair
        self._has_started_over = False

    def compare_whole(self, job: TableJob) -> None:
        began, staged = now_text(), job.replica.staging.bookmark()
        self.verdict, figures = verify(job, self._quick, self._repair, partial(self._note_repairing, job))
        if self.verdict.repaired:
            began = _first_read(job, began, staged)
        self.verdict.began = began
        self.figures += figures
        place = self._after_repair(job.replica.verify_progress())
        if not (self._quick or self.verdict.note):
            place = replace(place.without_pass(), last_pass_began=began)
        self._store(job, place)

    def go_on(self, job: TableJob, stop: Callable[[], bool]) -> int:
        """Compares a small table, or one portion of a large one. Returns the number of rows that it read.

        If `stop` says so, a portion ends after the present page.
        """
        job.progress("counting")
        place = job.replica.verify_progress()
        if not self._continues(job, place):
            place = place.without_pass()
        if not (_can_take_portions(job) and (place.began or _is_large(job))):
            self.compare_whole(job)
            return self.verdict.bc_rows
        bookmark = valid_bookmark(job)
        if bookmark is None:
            self._without_bookmark(job)
            return portions.PORTION_ROWS
        try:
            return self._portion(job, bookmark, place, stop)
        except BcdeskError as error:
            starts_over = isinstance(error, BcRestored | PlaceLost) and not self._has_started_over
            if starts_over or error.code == INCOMPLETE:
                self._store(job, job.replica.verify_progress().without_pass())
            if not starts_over:
                raise
            self._has_started_over = True
            job.control.warn(f"The verify of {job.unit} cannot go on where it stopped, and starts again. {error.what}")
            return 0

    def final_verdict(self) -> Verdict:
        """With repair, it counts all that was repaired and not yet reported. Once it is, call `as_reported`."""
        if self._repair and self.verdict.began:
            self.verdict.findings = self.repaired
            self.verdict.repaired |= bool(self.repaired)
        return self.verdict

    def as_reported(self, place: VerifyProgress) -> VerifyProgress:
        """The place without the findings that the verdict has counted."""
        if self._repair:
            return replace(place, repaired=place.repaired.beyond(self.verdict.findings))
        return replace(place, unreported=place.unreported.beyond(self.verdict.findings))

    def _continues(self, job: TableJob, place: VerifyProgress) -> bool:
        """A run with repair goes back for the differences that a run without it has left."""
        return job.continues(place) and place.apps == self._apps and not (self._repair and place.unrepaired)

    def _without_bookmark(self, job: TableJob) -> None:
        """Only a load can make this table right, and it would make a comparison pointless."""
        verdict = Verdict(note=NOT_LOADED, began=now_text(), repaired=self._repair)
        if self._repair:
            staged = job.replica.staging.bookmark()
            outcome = load(job)
            verdict.began = _first_read(job, verdict.began, staged)
            self.figures += outcome.figures
            verdict.bc_rows = verdict.sql_rows = outcome.rows
        else:
            verdict.sql_rows = job.replica.live.count()
        self.verdict = verdict
        self._store(job, self._after_repair(job.replica.verify_progress()).without_pass())

    def _portion(self, job: TableJob, bookmark: Bookmark, place: VerifyProgress, stop: Callable[[], bool]) -> int:
        is_new = not place.began
        if is_new:
            place = replace(place, began=now_text(), apps=self._apps, view=job.view.text)
            self.verdict.pending = self.verdict.undated = 0
            if not self._repair:
                self.verdict.differences.clear()
        place = replace(place, fingerprint=job.fingerprint, fields=job.fields)
        with ExitStack() as stack:
            kind = EndpointPortion if job.layout.table.endpoint else TablePortion
            portion = kind(job, bookmark, place, stack)
            if is_new:
                portion.begin()
            portion.compare(stop)
            place = self._deal_with(job, portion)
            self.verdict.as_of = bookmark.as_of
            if not (place.parts or stop()):
                self._finish(job, portion, place)
        return portion.verdict.bc_rows

    def _deal_with(self, job: TableJob, portion: Portion) -> VerifyProgress:
        """Repairs or notes a portion's differences, and only then moves the place beyond them."""
        found = portion.verdict
        place = replace(portion.place, must_compare=portion.place.must_compare or bool(found.missing))
        if self._repair and found.needs_repair:
            place = replace(place, repairing=self._note_repairing(job, found))
            self.figures += portion.repair()
            found.repaired = True
        return self._advance(job, place, found, found.findings)

    def _finish(self, job: TableJob, portion: Portion, place: VerifyProgress) -> None:
        job.progress("checking", place.arrived, place.arrived)
        portion.require_complete()
        counted = portion.count_in_bc()
        rows = place.arrived if counted is None else counted
        if _may_have_extra_rows(job, place, rows):
            found, figures = verify(job, True, self._repair, partial(self._note_repairing, job))
            self.figures += figures
            # This comparison has met the pending rows again, and those that were left unrepaired.
            self.verdict.pending = self.verdict.undated = 0
            listed = {(each.kind, each.key) for each in self.verdict.differences}
            found.differences = [each for each in found.differences if (each.kind, each.key) not in listed]
            place = replace(place, repairing=job.replica.verify_progress().repairing)
            place = self._advance(job, place, found, found.findings.beyond(place.unrepaired))
        self._store(job, replace(place.without_pass(), last_pass_began=place.began))
        self.verdict.findings = place.unrepaired
        self.verdict.bc_rows, self.verdict.sql_rows = rows, job.replica.live.count()
        self.verdict.unfinished = False

    def _advance(self, job: TableJob, place: VerifyProgress, found: Verdict, news: DifferenceCounts) -> VerifyProgress:
        """Stores the place with these new findings, and brings the verdict up to date."""
        if self._repair:
            place = self._after_repair(place)
        else:
            place = replace(place, unrepaired=place.unrepaired + news, unreported=place.unreported + news)
        self._store(job, place)
        verdict = self.verdict
        verdict.began, verdict.findings = place.began, place.unreported
        verdict.bc_rows = verdict.sql_rows = place.arrived
        verdict.pending += found.pending
        verdict.undated += found.undated
        verdict.repaired |= found.repaired
        verdict.differences += found.differences[: LISTED_DIFFERENCES - len(verdict.differences)]
        return place

    def _note_repairing(self, job: TableJob, found: Verdict) -> DifferenceCounts:
        """After a repair that was stopped, the same rows are compared again. What is still wrong counts only once."""
        place = job.replica.verify_progress()
        repairing = place.repairing + found.findings.beyond(place.repairing)
        if repairing != place.repairing:
            job.replica.set_verify_progress(replace(place, repairing=repairing))
        return repairing

    def _after_repair(self, place: VerifyProgress) -> VerifyProgress:
        if not self._repair:
            return place
        return replace(place, repairing=DifferenceCounts(), repaired=place.repaired + place.repairing)

    def _store(self, job: TableJob, place: VerifyProgress) -> None:
        if place != job.replica.verify_progress():
            job.replica.set_verify_progress(place)
        if self._repair:
            self.repaired = place.repaired


def _first_read(job: TableJob, began: str, staged: Bookmark | None) -> str:
    """A repair may have resumed the load whose bookmark was `staged`. Its first rows were then read before `began`."""
    loaded = job.replica.live.bookmark() if staged else None
    return min(began, staged.as_of) if staged and loaded and loaded.as_of == staged.as_of else began


def _can_take_portions(job: TableJob) -> bool:
    """Not where every sync reads all values anyway, and so holds the lock for as long as a whole verify does."""
    syncs_read_all = not job.tracking.stamp if job.layout.table.endpoint else job.layout.has_flow_fields
    return job.replica.live.is_usable and not syncs_read_all


def _is_large(job: TableJob) -> bool:
    if job.replica.live.count() > portions.PORTION_ROWS:
        return True
    if job.layout.table.endpoint:
        return (job.feed().count().rows or 0) > portions.PORTION_ROWS
    (rows,), _ = job.reader(None).count([()])
    return rows > portions.PORTION_ROWS


def _may_have_extra_rows(job: TableJob, place: VerifyProgress, bc_rows: int) -> bool:
    """Rows that are only in SQL arrive in no page.

    The last sync has proved that there are none, provided that no row was missing and that the copy is as it left it.
    An endpoint's sync may have been told to check less often, so its count is compared too.
    """
    live = job.replica.live
    bookmark = live.bookmark()
    if bookmark is None or place.must_compare or not is_as_left(live, bookmark):
        return True
    return bool(job.layout.table.endpoint) and live.count() > bc_rows
