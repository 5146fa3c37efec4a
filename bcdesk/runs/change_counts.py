"""Asking BC which tables have changed, before a sync goes through them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from bcdesk.model.destination import Bookmark
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.events import TableCompany
from bcdesk.model.layout import version_range
from bcdesk.model.source import RestoreMarkers, Selection
from bcdesk.model.tables import Company
from bcdesk.replication.row_version.writer import counts_prove
from bcdesk.replication.tracker import ChangeCounts
from bcdesk.runs.scheduler import PlannedCopy, TableScheduler, is_fatal


def count_changes(
    scheduler: TableScheduler, bookmarks: Mapping[TableCompany, Bookmark]
) -> dict[TableCompany, ChangeCounts]:
    """Asks BC, in one request for each company, which tables have changed at all. Most then need no other request."""
    by_company: dict[Company, list[tuple[PlannedCopy, Bookmark]]] = defaultdict(list)
    for copy in scheduler.copies:
        view, company, bookmark = copy.plan.view, copy.company.company, bookmarks.get(copy.table_company)
        if not bookmark or not isinstance(company, Company) or copy.plan.table.endpoint:
            continue
        if counts_prove(view, bookmark):
            by_company[company].append((copy, bookmark))
    with ThreadPoolExecutor(scheduler.project.settings.source.max_requests) as pool:
        replies = list(pool.map(lambda item: _count_company_changes(scheduler, *item), by_company.items()))
    return {table_company: counts for reply in replies for table_company, counts in reply.items()}


def _count_company_changes(
    scheduler: TableScheduler, company: Company, copies: Sequence[tuple[PlannedCopy, Bookmark]]
) -> dict[TableCompany, ChangeCounts]:
    source, most_rows = scheduler.source, scheduler.control.limits.counted_together_rows
    markers = RestoreMarkers(scheduler.marker_owner, (marker for _, bookmark in copies for marker in bookmark.markers))
    try:
        tables = [Selection(copy.plan.table.id, copy.plan.view.text, (), bookmark.rows) for copy, bookmark in copies]
        # A larger table has cheaper ways to find its changes, which its own sync takes.
        sizes = zip(copies, source.table_sizes(company, tables), strict=True)
        small = [(copy, bookmark, rows) for (copy, bookmark), rows in sizes if rows <= most_rows]
        selections = [
            Selection(copy.plan.table.id, copy.plan.view.text, [versions], rows)
            for copy, bookmark, rows in small
            for versions in (version_range(bookmark.version), version_range(below=bookmark.version))
        ]
        counts, watermark = source.count(company, selections, markers)
    except BcdeskError as error:
        if isinstance(error, Cancelled) or is_fatal(error):
            raise
        return {}  # Each table then asks for itself, and learns whether the fault or the restore concerns it.
    return {
        copy.table_company: ChangeCounts(bookmark, changed, unchanged, watermark, markers.markers)
        for (copy, bookmark, _), changed, unchanged in zip(small, counts[::2], counts[1::2], strict=True)
        if isinstance(changed, int) and isinstance(unchanged, int)
    }
