"""Syncing at once all the companies of a small table in which nothing has changed, in BC or in the copy.

It proves what `sync_changes` does, in one transaction that reads and one that writes. It mends nothing and warns of
nothing: a company that is unusual in any way is left to `sync_changes`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.writing.unchanged_rows import intact_companies, store_live_bookmarks
from bcdesk.model.destination import Bookmark, CompanyRecord
from bcdesk.model.errors import unwrap
from bcdesk.model.events import TableCompany, TableFinished
from bcdesk.model.layout import Layout
from bcdesk.model.tables import Company
from bcdesk.planning.owners import as_owner
from bcdesk.replication.job import TableJob, fingerprint
from bcdesk.replication.tracker import ChangeCounts
from bcdesk.runs.scheduler import PlannedCopy, TableScheduler


def sync_unchanged(
    scheduler: TableScheduler,
    counts: Mapping[TableCompany, ChangeCounts],
    destination: SqlDestination,
    layout: Layout,
    copies: Sequence[PlannedCopy],
) -> list[TableFinished]:
    """The `copies` are of one SQL table, whose lock is held. It returns the results of those that it has synced."""
    if layout.has_flow_fields or layout.dimensions or layout.adoption:
        return []
    plan, session = copies[0].plan, destination.session
    counted = {
        copy.company.record: (copy, counts[copy.table_company]) for copy in copies if copy.table_company in counts
    }
    if not counted or not (table := destination.table(layout, copies[0].company.record)).is_settled:
        return []

    job, moved = scheduler.job_for(copies[0], layout, destination), dict[CompanyRecord, Bookmark]()
    for company, (copy, found) in counted.items():
        if bookmark := _moved_bookmark(job, unwrap(copy.company.company), found):
            moved[company] = bookmark
    expected = {company: counted[company][1].bookmark for company in moved}
    owner = as_owner(scheduler.project, plan.settings)
    moved = {company: moved[company] for company in session.read(lambda: intact_companies(table, expected, owner))}
    if not moved:
        return []

    def work() -> None:
        store_live_bookmarks(table, moved)
        scheduler.results.synced_unchanged(destination, plan, layout, owner, moved)

    scheduler.results.mark_unfinished(destination, plan, next(iter(moved)), columns_change=False)
    session.write(work)
    return [TableFinished(counted[company][0].table_company, "done", moved[company].rows) for company in moved]


def quiet_counts(
    scheduler: TableScheduler, counts: Mapping[TableCompany, ChangeCounts]
) -> dict[TableCompany, ChangeCounts]:
    """The counts by which BC has not changed. A large table is left out, as its pairs would take much memory."""
    return {
        name: found
        for name, found in counts.items()
        if not found.changed
        and (checksum := found.bookmark.checksum)
        and checksum.rows == found.unchanged < scheduler.control.limits.large_table_rows
    }


def _moved_bookmark(job: TableJob, company: Company, counts: ChangeCounts) -> Bookmark | None:
    """Returns None unless the old bookmark has the right fingerprint, fields and filter, and notes nothing else.

    The job may be any company's, since they differ only in their fingerprints.
    """
    old, own = counts.bookmark, fingerprint(job.source.environment, company, job.layout, job.view)
    moved = job.new_bookmark(counts.watermark.version, counts.watermark.time, counts.markers)
    moved = replace(moved, fingerprint=own, rows=counts.unchanged, checksum=old.checksum)
    is_ordinary = replace(moved, version=old.version, as_of=old.as_of, markers=old.markers) == old
    return moved if is_ordinary and not job.view.on_flow_field else None
