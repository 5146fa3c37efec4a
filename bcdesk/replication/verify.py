"""Proof that a copy is right: both sides are read in full, and every value is compared.

Each side is reduced to a digest per SystemId in a temporary file, so neither memory nor collation matters. Only the
rows whose digests disagree are fetched again, to see how they differ.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from bcdesk.model.destination import Bookmark, RowCounts
from bcdesk.model.errors import BcdeskError, BcRestored
from bcdesk.model.layout import column_of, is_version, version_range
from bcdesk.model.source import RestoreMarkers
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID
from bcdesk.model.verdict import NOT_LOADED, Verdict, difference
from bcdesk.replication.dating import age_of, earlier_view, pending_rows_hide_a_change
from bcdesk.replication.endpoints import verifying
from bcdesk.replication.job import TableJob
from bcdesk.replication.load import load
from bcdesk.replication.outside_changes import check_copy
from bcdesk.replication.reading import plan_parts, read_parts
from bcdesk.replication.scratch import Checklist, IdSet, digests
from bcdesk.replication.totals import Sums
from bcdesk.replication.writer import KeyConflict, Writer


def verify(
    job: TableJob, quick: bool, repair: bool, before_repair: Callable[[Verdict], object]
) -> tuple[Verdict, RowCounts]:
    """`quick` compares only ids and versions. Returns what was found, and what a repair wrote."""
    if job.layout.table.endpoint:
        return verifying.verify(job, quick, repair, before_repair)
    verdict, is_loaded = Verdict(quick), job.replica.live.is_usable
    job.progress("counting")
    with ExitStack() as stack:
        comparison = Comparison(job, verdict, valid_bookmark(job), stack)
        if is_loaded:
            comparison.compare_all()
        else:
            verdict.note = NOT_LOADED
        if not (repair and verdict.needs_repair):
            return verdict, RowCounts()
        job.progress("repairing")
        before_repair(verdict)
        figures = comparison.repair_all()
    verdict.repaired = True
    return verdict, figures


def valid_bookmark(job: TableJob) -> Bookmark | None:
    """The live copy's, if a sync could go on from it."""
    bookmark = job.replica.live.bookmark()
    if not (bookmark and job.continues(bookmark)):
        return None
    if job.layout.table.endpoint:
        return bookmark
    try:
        job.reader(RestoreMarkers(job.owner, bookmark.markers)).with_fields(SYSTEM_ID).page(limit=1)
    except BcRestored:
        job.control.warn("Business Central was restored or replaced since the last sync.")
        return None
    return bookmark


class Comparison:
    """Fills a verdict for a table that the connector reads."""

    def __init__(self, job: TableJob, verdict: Verdict, bookmark: Bookmark | None, stack: ExitStack) -> None:
        """`bookmark` only says which differences are pending. Without one, none is."""
        self._job = job
        self._verdict = verdict
        self._live = job.replica.live
        self._reader = job.reader(None)
        self._bookmark = bookmark
        self._needs_load = False
        self._suspects, self._only_in_sql = stack.enter_context(IdSet()), stack.enter_context(IdSet())
        self._to_repair, self._pending = stack.enter_context(IdSet()), stack.enter_context(IdSet())

    def compare_all(self) -> None:
        self._verdict.as_of = self._bookmark.as_of if self._bookmark else ""
        self._compare_digests()
        for ids in self._suspects:
            self._job.control.check()
            self.judge(ids, self._verdict.sql_rows)
        self._judge_rows_only_in_sql()
        if pending_rows_hide_a_change(self._job, self._bookmark, self._verdict):
            self._count_pending_as_wrong()

    def repair_all(self) -> RowCounts:
        job, bookmark = self._job, self._bookmark
        if bookmark is None or self._needs_load:
            return load(job).figures
        try:
            # The verdict reports what something else has changed, so the next sync need not.
            checked = check_copy(job, bookmark, warn=False)
            figures, state = self.rewrite(checked)
            if checked.must_compare and (bookmark.must_compare or self._live.checksum() != bookmark.checksum):
                # That did not undo all that something else has changed, so the rest is among the pending rows.
                more, state = self._rewrite(self._pending, replace(state, rows=self._live.count()))
                figures += more
        except (BcRestored, KeyConflict):
            return load(job).figures
        self._live.write([], replace(state, rows=self._live.count(), must_compare=False))
        return figures

    def rewrite(self, bookmark: Bookmark) -> tuple[RowCounts, Bookmark]:
        """Makes the rows that were judged wrong or undated equal to BC's. Returns the bookmark to store after that."""
        return self._rewrite(self._to_repair, bookmark)

    def _rewrite(self, system_ids: IdSet, bookmark: Bookmark) -> tuple[RowCounts, Bookmark]:
        job, trail = self._job, RestoreMarkers(self._job.owner, bookmark.markers)
        state = replace(bookmark, fields=job.fields, view=bookmark.view if job.counts_prove(bookmark) else None)
        with Writer(job, self._live, trail, state, bookmark.version) as writer:
            for ids in system_ids:
                writer.look_up(ids)
            writer.delete_gone()
            return writer.figures, replace(state, markers=trail.markers)

    def _compare_digests(self) -> None:
        job, verdict = self._job, self._verdict
        fields = [SYSTEM_ID, ROW_VERSION] if verdict.quick else None
        reader = self._reader.with_fields(*fields) if fields else self._reader
        layout, at = reader.layout, reader.layout.positions[SYSTEM_ID]
        ours, theirs = Sums(layout), Sums(layout)
        (total,), moment = reader.count([()])
        with job.turn(total), closing(Checklist()) as checklist:
            for rows in self._live.scan(fields):
                checklist.add(digests((row for row in rows if row[at] is not None), at))
                ours.add(rows)
                verdict.sql_rows += len(rows)
                job.progress("reading SQL", verdict.sql_rows, max(total, verdict.sql_rows))
            if nameless := verdict.sql_rows - checklist.sort():
                # Only an adopted table can get such rows, from some other program.
                verdict.extra, self._needs_load = nameless, True
                job.control.warn(f"{job.unit} has {nameless:,} rows with no SystemId, or with another row's.")
            settled = 0
            # Planned with the reader of all fields, because a quick verify's reader lacks the key.
            parts = plan_parts(self._reader, total, job.readers)
            with closing(read_parts(reader, parts, readers=job.readers)) as arriving:
                for page, _ in arriving:
                    arrived = digests(page.rows if fields else self._live.as_stored(page.rows), at)
                    found = checklist.tick([system_id for system_id, _ in arrived])
                    self._suspects.add(system_id for system_id, digest in arrived if found.get(system_id) != digest)
                    theirs.add(page.rows)
                    verdict.bc_rows += len(arrived)
                    settled += sum(
                        each < moment.version for each in column_of(page.rows, layout.positions[ROW_VERSION])
                    )
                    job.progress("comparing", verdict.bc_rows, max(total, verdict.bc_rows))
            self._suspects.add(checklist.unticked())
        verdict.totals = theirs.beside(ours)
        (counted,), _ = reader.count([[version_range(below=moment.version)]])
        if counted > settled and not job.view.on_flow_field:
            raise BcdeskError(
                "replication.incomplete",
                f"Business Central counts {counted:,} rows of {job.unit}, but only {settled:,} arrived.",
                "Verify again. If it stays, run `bcdesk connector test`.",
                retryable=True,
            )

    def judge(self, ids: Sequence[str], sql_rows: int) -> None:
        """Reads these rows again from both sides. `sql_rows` is the number of all the copy's rows."""
        job, layout, verdict, bookmark = self._job, self._job.layout, self._verdict, self._bookmark
        theirs = {layout.id_of(row): row for row in self._live.as_stored(self._reader.lookup(ids))}
        ours = {layout.id_of(row): row for row in self._live.fetch(ids)}
        self._only_in_sql.add(ours.keys() - theirs.keys())
        were_in_view = theirs.keys() - ours.keys()
        if were_in_view and (earlier := earlier_view(job.view, bookmark)):
            reader = job.source.table_reader(job.company, layout.with_fields(SYSTEM_ID), earlier)
            were_in_view = {system_id for (system_id, *_) in reader.lookup(sorted(were_in_view))}
        has_lost_rows = bool(bookmark and sql_rows < bookmark.rows)
        for system_id, row in theirs.items():
            copy = ours.get(system_id)
            if copy == row:
                continue
            age = age_of(layout, job.view, bookmark, row, copy, system_id in were_in_view)
            if age != "pending":
                self._to_repair.add([system_id])
            if age == "pending" or (age == "undated" and (copy or not has_lost_rows)):
                verdict.pending += 1
                verdict.undated += age == "undated"
                self._pending.add([system_id])
                continue
            verdict.add(difference(layout, row, copy))

    def _judge_rows_only_in_sql(self) -> None:
        """A deletion leaves no version, so the Change Log or else the number of rows tells it from a stray row.

        If the copy has no more rows than bcdesk left there, once the missing ones are allowed for, none was added.
        """
        verdict, bookmark = self._verdict, self._bookmark
        if not len(self._only_in_sql):
            return
        none_added = bookmark and verdict.sql_rows - verdict.extra + verdict.missing <= bookmark.rows
        logged = set(self._reader.logged_deletions(bookmark.version, bookmark.as_of) if bookmark else ())
        for ids in self._only_in_sql:
            unlogged = [system_id for system_id in ids if system_id not in logged]
            verdict.pending += len(ids) - len(unlogged)
            self._to_repair.add(unlogged)
            self._pending.add(ids)
            for row in self._live.fetch(unlogged):
                if none_added and is_version(self._job.layout.version_of(row)):
                    verdict.pending += 1
                    verdict.undated += 1
                else:
                    verdict.add(difference(self._job.layout, None, row))

    def _count_pending_as_wrong(self) -> None:
        layout, verdict = self._job.layout, self._verdict
        verdict.pending = verdict.undated = 0
        for ids in self._pending:
            theirs = {layout.id_of(row): row for row in self._live.as_stored(self._reader.lookup(ids))}
            ours = {layout.id_of(row): row for row in self._live.fetch(ids)}
            self._to_repair.add(ids)
            for system_id in ids:
                if theirs.get(system_id) != ours.get(system_id):
                    verdict.add(difference(layout, theirs.get(system_id), ours.get(system_id)))
