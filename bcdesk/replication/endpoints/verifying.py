"""Comparing every value of an endpoint with its copy."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from bcdesk.model.destination import Bookmark, RowCounts
from bcdesk.model.layout import Layout, Row
from bcdesk.model.source import endpoint_pages
from bcdesk.model.tracking import calculated_fields
from bcdesk.model.verdict import NOT_LOADED, Verdict, difference
from bcdesk.replication.dating import is_as_left, pending_rows_hide_a_change
from bcdesk.replication.endpoints.copying import load
from bcdesk.replication.endpoints.mending import Mender
from bcdesk.replication.endpoints.scanning import scan
from bcdesk.replication.job import TableJob
from bcdesk.replication.outside_changes import check_copy
from bcdesk.replication.scratch import IdSet
from bcdesk.replication.totals import Sums

_LOOKS_AT_CHANGES = 50
"""BC goes on changing during a long verify, so it is asked again which rows have, up to this many times."""


def verify(
    job: TableJob, quick: bool, repair: bool, before_repair: Callable[[Verdict], object]
) -> tuple[Verdict, RowCounts]:
    """`quick` compares only keys and ETags, where there are ETags."""
    live, verdict = job.replica.live, Verdict(quick)
    last = live.bookmark()
    last = last if last and job.continues(last) else None
    if live.is_usable:
        _compare(job, verdict, last)
        if pending_rows_hide_a_change(job, last, verdict):
            as_of, verdict = verdict.as_of, Verdict(quick)
            _compare(job, verdict, None)
            verdict.as_of = as_of
    else:
        verdict.note = NOT_LOADED
    if not (repair and verdict.needs_repair):
        return verdict, RowCounts()
    job.progress("repairing")
    before_repair(verdict)
    verdict.repaired = True
    if last is None:
        return verdict, load(job).figures
    last = check_copy(job, last, warn=False)  # The verdict reports what something else has changed.
    mender = mender_of(job, last)
    mender.mend(job.feed().count().rows, by_values=not verdict.quick)
    live.write([], replace(mender.bookmark, rows=live.count(), must_compare=False))
    return verdict, replace(mender.figures, unchanged=0)


def mender_of(job: TableJob, last: Bookmark) -> Mender:
    view = last.view if last.view == job.view.text else None
    return Mender(job, job.replica.live, replace(last, fields=job.fields, view=view))


class Judge:
    """Only a row's own stamp can show that it has changed since the last sync. By hand, any other is a difference.

    A schedule verifies while people post, and would raise an alarm every night. So there a row is undated if an
    ordinary change in BC explains it, and nothing has added or deleted rows in SQL.
    """

    def __init__(self, job: TableJob, verdict: Verdict, last: Bookmark | None, layout: Layout, changed: IdSet) -> None:
        """`layout` is that of BC's rows. `changed` is filled with the ids that have a newer stamp."""
        self._job, self._verdict, self._last, self._layout, self._changed = job, verdict, last, layout, changed
        self._looks_left = _LOOKS_AT_CHANGES

    def judge(self, rows: list[Row], sql_rows: int) -> list[Row]:
        """Takes rows of BC's that the copy lacks or has otherwise, and returns those that a repair rewrites.

        `sql_rows` is the number of all the copy's rows.
        """
        job, layout, last = self._job, self._layout, self._last
        ids = list(map(layout.id_of, rows))
        ours = {job.layout.id_of(row): row for row in job.replica.live.fetch(ids)}
        changed, wrong = self._changed_among(ids), []
        for system_id, row in zip(ids, rows, strict=True):
            copy = ours.get(system_id)
            copy = copy and tuple(copy[job.layout.positions[each.field.no]] for each in layout.columns)
            tag = layout.version_of(row)
            has_moved = not tag or tag != layout.version_of(copy) if copy else last and sql_rows >= last.rows
            if system_id in changed and has_moved:
                self._verdict.pending += 1
                continue
            if self._may_have_changed(row, copy) and self.excuses_changes:
                self._verdict.pending += 1
                self._verdict.undated += 1
            else:
                self._verdict.add(difference(layout, row, copy))
            wrong.append(row)
        return wrong

    @cached_property
    def excuses_changes(self) -> bool:
        job, last = self._job, self._last
        return job.is_scheduled and last is not None and is_as_left(job.replica.live, last)

    def _may_have_changed(self, row: Row, copy: Row | None) -> bool:
        """Whether BC can have changed it with no newer stamp. Under an unchanged ETag, only calculated values can."""
        layout, tracking = self._layout, self._job.tracking
        has_same_etag = copy and layout.version_of(row) and layout.version_of(row) == layout.version_of(copy)
        if not has_same_etag and (tracking.doubt or not tracking.stamp):
            return True
        if copy is None or layout.version_of(row) != layout.version_of(copy):
            return False
        differing = {each.field.no for at, each in enumerate(layout.columns) if row[at] != copy[at]}
        return differing.issubset(calculated_fields(layout, self._last.calculated if self._last else ()))

    def _changed_among(self, ids: list[str]) -> set[str]:
        stamp, last = self._job.tracking.stamp, self._last
        if stamp and last and self._looks_left and len(self._changed.get(ids)) < len(ids):
            self._looks_left -= 1
            keys = self._job.feed().keys_only()
            for page in endpoint_pages(keys.changed_since(stamp, last.last_sync)):
                self._changed.add(map(keys.layout.id_of, page.rows))
        return set(self._changed.get(ids))


def _compare(job: TableJob, verdict: Verdict, last: Bookmark | None) -> None:
    job.progress("counting")
    whole, live = job.feed(), job.replica.live
    keys = whole.keys_only()
    verdict.quick = verdict.quick and keys.first_rows(1).has_etags
    feed = keys if verdict.quick else whole
    layout, stamp = feed.layout, job.tracking.stamp if last else ""
    verdict.as_of = last.as_of if last else ""
    sums = {True: Sums(layout), False: Sums(layout)}

    def add_up(rows: list[Row], is_ours: bool) -> None:
        sums[is_ours].add(rows)
        verdict.sql_rows += len(rows) * is_ours

    with IdSet() as unseen, IdSet() as changed:
        judge = Judge(job, verdict, last, layout, changed)
        counted = whole.count().rows
        done = scan(job, live, feed, counted, unseen, lambda rows: judge.judge(rows, verdict.sql_rows), add_up)
        verdict.bc_rows = done.rows
        # A deletion leaves no stamp. If the copy has no more rows than bcdesk left there, none was added to it.
        none_added = stamp and last and last.scanned >= last.as_of and verdict.sql_rows + verdict.missing <= last.rows
        for ids in unseen:
            for row in live.fetch(ids):
                if none_added or judge.excuses_changes:
                    verdict.pending += 1
                    verdict.undated += 1
                else:
                    verdict.add(difference(job.layout, None, row))
    verdict.totals = sums[False].beside(sums[True])
