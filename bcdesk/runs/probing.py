"""One request per company that shows which of its tables have changed at all."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from bcdesk.model.destination import Bookmark
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.events import TableCompany
from bcdesk.model.layout import version_range
from bcdesk.model.source import RestoreMarkers, Selection
from bcdesk.model.tables import Company
from bcdesk.planning.tables import TablePlan
from bcdesk.replication.sync import Probe
from bcdesk.runs.workers import TableScheduler, is_fatal

_LARGEST_PROBED = 1_000_000
"""A larger table is counted in key ranges by its own sync, so that no single count takes BC long."""

_Asked = tuple[TableCompany, TablePlan, Bookmark]


def probe(work: TableScheduler, bookmarks: Mapping[TableCompany, Bookmark]) -> dict[TableCompany, Probe]:
    by_company: dict[Company, list[_Asked]] = defaultdict(list)
    for plan in work.sound_plans:
        for unit, member in zip(work.units(plan), work.members_of(plan), strict=True):
            bookmark = bookmarks.get(unit)
            provable = (
                bookmark and bookmark.view == plan.view.text and not (plan.view.on_flow_field or plan.table.endpoint)
            )
            if bookmark and provable and bookmark.rows <= _LARGEST_PROBED and isinstance(member.company, Company):
                by_company[member.company].append((unit, plan, bookmark))
    with ThreadPoolExecutor(work.project.settings.source.max_requests) as pool:
        found = list(pool.map(lambda item: _probe(work, *item), by_company.items()))
    return {unit: each for probes in found for unit, each in probes.items()}


def _probe(work: TableScheduler, company: Company, asked: Sequence[_Asked]) -> dict[TableCompany, Probe]:
    trail = RestoreMarkers(work.owner, (marker for _, _, bookmark in asked for marker in bookmark.markers))
    selections = [
        Selection(plan.table.id, plan.view.text, [window])
        for _, plan, bookmark in asked
        for window in (version_range(bookmark.version), version_range(below=bookmark.version))
    ]
    try:
        counts, moment = work.source.count(company, selections, trail)
    except BcdeskError as error:
        if isinstance(error, Cancelled) or is_fatal(error):
            raise
        return {}  # Each table then asks for itself, and learns whether the fault or the restore concerns it.
    return {
        unit: Probe(bookmark, changed, unchanged, moment, trail.markers)
        for (unit, _, bookmark), changed, unchanged in zip(asked, counts[::2], counts[1::2], strict=True)
        if isinstance(changed, int) and isinstance(unchanged, int)
    }
