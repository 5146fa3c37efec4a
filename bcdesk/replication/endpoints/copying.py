"""Loading and syncing an endpoint."""

from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta

from bcdesk.model.destination import Bookmark
from bcdesk.model.endpoints import REMOVED_IN_30, Endpoint
from bcdesk.model.errors import BcdeskError
from bcdesk.model.source import endpoint_pages
from bcdesk.model.values import moment_text
from bcdesk.replication.endpoints.mending import Mender
from bcdesk.replication.endpoints.scanning import Incomplete, plan_parts, read_parts
from bcdesk.replication.job import CopyResult, TableJob
from bcdesk.replication.outside_changes import check_copy

_SLACK = 0.02
"""So that a daily comparison does not slip by one sync each day."""


def load(job: TableJob) -> CopyResult:
    job.progress("counting")
    feed, begun = job.feed(), job.replica.staging.bookmark()
    tally = feed.count()
    if begun and job.resumes(begun) and begun.view == job.view.text:
        state, done = replace(begun, fields=job.fields), job.replica.staging.count()
        job.control.info(f"Resuming the load of {job.unit} after {done:,} rows.")
    else:
        begun, done = None, 0
        state = replace(_bookmark_at(job, tally.time), parts=plan_parts(feed, tally.rows, job.readers), apps=job.apps)
        job.replica.start_staging(state)
    mender, has_etags, pages = Mender(job, job.replica.staging, state), False, 0
    job.progress("reading", done, tally.rows and max(done, tally.rows))
    try:
        with job.turn(tally.rows), closing(read_parts(feed, state.parts, job.readers)) as arriving:
            for page, remaining in arriving:
                mender.bookmark = replace(state, parts=remaining)
                mender.store(page.rows)
                done, has_etags, pages = done + len(page.rows), has_etags or page.has_etags, pages + 1
                job.progress("reading", done, tally.rows and max(done, tally.rows))
    except BcdeskError as error:
        # A refusal can pass too, so the staged rows go only once a later run finds the saved link refused again.
        is_stuck = any(part.cursor and part in mender.bookmark.parts for part in state.parts)
        link_is_dead = is_stuck and error.code in ("bc.refused", "bc.not_found", "endpoint.no_property")
        if link_is_dead or error.code == "replication.incomplete":
            job.replica.discard_staging()
        if link_is_dead:
            job.control.warn(f"The load of {job.unit} cannot be resumed, and starts again. {error.what}")
            return load(job)
        raise
    job.progress("checking", done, done)
    mender.copy.index_ids()
    if job.tracking.stamp and (begun or pages > 1):
        _read_changes(job, mender, state.as_of)  # A row that was renamed may have moved behind the cursor.
    try:
        if begun or mender.copy.count() != (done if tally.rows is None else tally.rows):
            mender.mend(feed.count().rows, by_values=False)
        if tally.rows is None and job.replica.live.is_usable:
            mender.require_gone(job.replica.live)
    except Incomplete:
        job.replica.discard_staging()
        raise
    if has_etags and Endpoint.parse(job.layout.table.endpoint).is_published:
        job.control.warn(f"{job.layout.table} is a published page. {REMOVED_IN_30}")
    _warn_of_flow_filters(job)
    rows = mender.copy.count()
    job.progress("writing", rows, rows)
    loaded = _bookmark_at(job, state.as_of, rows)
    if earlier := job.replica.live.bookmark():
        loaded = replace(loaded, calculated=earlier.calculated)
    figures = job.replica.publish(loaded, rows, job.brake)
    return CopyResult(rows, figures, all_read_since=state.as_of, was_loaded=True)


def catch_up(job: TableJob) -> CopyResult | None:
    """None means that only a load can bring the table up to date."""
    last, tracking = job.replica.live.bookmark(), job.tracking
    if last is None or not job.continues(last):
        return None
    job.replica.prepare()
    last = check_copy(job, last)
    job.progress("reading")
    live = job.replica.live
    tally, held = job.feed().count(), live.count()
    now = tally.time
    # Rows enter and leave a filter whose dates have moved, and are lost to other programs, without a new stamp.
    is_unsure = last.view != job.view.text or last.must_compare or now < last.last_sync
    scans = is_unsure or _is_due(last.scanned, tracking.scan_pause, now)
    # A bookmark without `synced` has an `as_of` that may be later than its last check.
    compares = job.view.on_flow_field or last.stamp != tracking.stamp or not last.synced
    compares |= _is_due(last.compared, tracking.compare_pause(held), now)
    compares |= scans and tracking.scan_compares_all(held)
    mender = Mender(job, live, replace(last, fields=job.fields, view=last.view if last.view == job.view.text else None))
    if not compares:
        since = datetime.fromisoformat(min(last.last_sync, now)) - tracking.overlap
        _read_changes(job, mender, moment_text(since))
        scans = scans or _count_disagrees(job, tally.rows)
    if compares or scans:
        by_values = compares or tracking.scan_compares_all(held)
        scans, compares = True, mender.mend(tally.rows, by_values, with_calculated=tracking.scans_calculated)
    rows = live.count()
    checked_every_row = compares or (scans and tracking.scans_calculated)
    bookmark = replace(
        _bookmark_at(job, now, rows),
        as_of=job.as_of(now) if checked_every_row else min(last.as_of, now),
        scanned=now if scans else last.scanned,
        compared=now if compares else last.compared,
        calculated=mender.bookmark.calculated,
    )
    live.write([], bookmark)
    return CopyResult(rows, mender.figures, all_read_since=now if compares else "")


def _count_disagrees(job: TableJob, before: int | None) -> bool:
    """After the changes were read. BC is asked again, since rows may have been added after its first count."""
    held = job.replica.live.count()
    return before is not None and held != before and held != job.feed().count().rows


def _warn_of_flow_filters(job: TableJob) -> None:
    """They are known only by their names, so one of them may be stored text."""
    table = job.layout.table
    names = [each.name for each in table.fields if each.is_likely_flow_filter and each.no not in job.layout.positions]
    if names:
        job.control.warn(
            f"These properties of {table} look like FlowFilters, which hold no data, and are left out: "
            f"{', '.join(names)}. To copy one, name it in a mapping."
        )


def _read_changes(job: TableJob, mender: Mender, since: str) -> None:
    done = 0
    for page in endpoint_pages(job.feed().changed_since(job.tracking.stamp, since)):
        mender.store(page.rows)
        done += len(page.rows)
        job.progress("reading changes", done)


def _bookmark_at(job: TableJob, time: str, rows: int = 0) -> Bookmark:
    whole = Bookmark(job.fingerprint, job.fields, 0, job.as_of(time), (), job.view.text, rows=rows)
    return replace(whole, stamp=job.tracking.stamp, scanned=time, compared=time, synced=time)


def _is_due(last: str, pause: timedelta, now: str) -> bool:
    return not last or not last <= now < moment_text(datetime.fromisoformat(last) + pause * (1 - _SLACK))
