"""The first load of a small table, whose rows arrive in one page for each company and so need no staging.

One request for each company counts all such tables. Rows can only leave the versions below that count's watermark. So
if a later page has as many rows as BC counted, all below the watermark, they are the very rows that were counted. They
commit together with their bookmark. In any other case the ordinary load does the work.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from bcdesk.destinations.errors import DUPLICATE
from bcdesk.destinations.writing.replica import SqlReplica
from bcdesk.model.destination import RowCounts
from bcdesk.model.errors import BcdeskError, BcRestored, Cancelled
from bcdesk.model.events import TableCompany
from bcdesk.model.layout import Row, column_of
from bcdesk.model.source import RestoreMarkers, Selection, Watermark
from bcdesk.model.tables import ROW_VERSION, Company
from bcdesk.planning.tables import TablePlan
from bcdesk.replication.job import CopyResult, TableJob
from bcdesk.runs.scheduler import PlannedCopy, TableScheduler


@dataclass(frozen=True)
class SmallCount:
    rows: int
    watermark: Watermark
    markers: tuple[str, ...]


def count_small_tables(
    scheduler: TableScheduler, sizes: dict[str, int], plans: Iterable[TablePlan]
) -> dict[TableCompany, SmallCount]:
    """Counts the companies that have no bookmark, in the tables where each of them fits in a page.

    `sizes` are the rows of one company, by output. A table with a filter is left out, as its count may take BC long.
    """
    most_rows = min(scheduler.control.limits.unstaged_rows, scheduler.source.page_rows)
    loaded = scheduler.destination.live_bookmarks()
    by_company: dict[Company, list[PlannedCopy]] = defaultdict(list)
    for plan in plans:
        if plan.output in sizes and sizes[plan.output] <= most_rows and not (plan.table.endpoint or plan.view.text):
            for copy in scheduler.unfinished_copies(plan):
                if isinstance(copy.company.company, Company) and scheduler.stored_key(copy) not in loaded:
                    by_company[copy.company.company].append(copy)

    def count(company: Company) -> dict[TableCompany, SmallCount]:
        copies, markers = by_company[company], RestoreMarkers(scheduler.marker_owner)
        try:
            rows, watermark = scheduler.source.count(
                company, [Selection(copy.plan.table.id) for copy in copies], markers
            )
        except Cancelled:
            raise
        except BcdeskError:
            return {}  # Each table then meets the fault itself, and reports it.
        return {
            copy.table_company: SmallCount(found, watermark, markers.markers)
            for copy, found in zip(copies, rows, strict=True)
            if isinstance(found, int)
        }

    with ThreadPoolExecutor(scheduler.project.settings.source.max_requests) as pool:
        counts = {name: found for reply in pool.map(count, by_company) for name, found in reply.items()}
    # The count would be old by the time that a large company's load had ended.
    large = {name.output for name, found in counts.items() if found.rows > most_rows}
    return {name: found for name, found in counts.items() if name.output not in large}


def load_if_small(job: TableJob, counted: SmallCount | None) -> CopyResult | None:
    """Returns None, and leaves the rows as they were, if the table needs the ordinary load."""
    sink = job.sink
    if job.layout.has_flow_fields or job.layout.dimensions:
        return None
    if counted is None or not isinstance(sink, SqlReplica) or not sink.is_empty():
        return None
    job.progress("reading", 0, counted.rows)
    markers = RestoreMarkers(job.marker_owner, counted.markers)
    rows = _counted_rows(job, counted, markers) if counted.rows else ()
    if rows is None:
        return None
    bookmark = job.new_bookmark(counted.watermark.version, counted.watermark.time, markers.markers)
    try:
        sink.publish_first_rows(rows, replace(bookmark, rows=len(rows)))
    except BcdeskError as error:
        if error.code != DUPLICATE:
            raise
        return None  # The database takes two keys for one. The ordinary load asks BC about them.
    return CopyResult(len(rows), RowCounts(inserted=len(rows)), all_read_since=bookmark.as_of, was_loaded=True)


def _counted_rows(job: TableJob, counted: SmallCount, markers: RestoreMarkers) -> Sequence[Row] | None:
    try:
        page = job.table_reader(markers).page()
    except BcRestored:
        return None
    if page.more or len(page.rows) != counted.rows or not job.layout.are_distinct(page.rows):
        return None
    newest = max(column_of(page.rows, job.layout.positions[ROW_VERSION]))
    return page.rows if newest < counted.watermark.version else None
