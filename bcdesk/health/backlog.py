"""Asking Business Central how much has changed since the bookmarks."""

from collections import defaultdict
from datetime import datetime

from bcdesk.bc.connector.calls import watermark_of
from bcdesk.bc.source import BusinessCentral
from bcdesk.health.judgement import Backlog
from bcdesk.model.control import RunControl
from bcdesk.model.destination import Bookmark
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.layout import version_range
from bcdesk.model.source import Selection
from bcdesk.model.tables import Company
from bcdesk.planning.companies import any_company, match_companies
from bcdesk.planning.connect import open_destination, open_source, with_few_retries
from bcdesk.planning.tables import TablePlan, connector_info, plan_tables
from bcdesk.project import Project

HELD_WATERMARK_SETTING = "held_bound"

Key = tuple[str, str]
_RETRIES = 3


def read_backlog(project: Project, now: datetime, control: RunControl | None) -> Backlog:
    settings, rows, held_for = project.settings, dict[Key, int](), None
    with (
        open_source(with_few_retries(project, _RETRIES), control) as source,
        open_destination(project, control, create=False) as destination,
    ):
        companies = source.companies()
        if not destination.is_set_up():
            return Backlog()
        own_schemas = settings.destination.schema_per_company
        members = match_companies(settings.source.companies, companies, destination.companies(), own_schemas).companies
        first, bookmarks = any_company(members), destination.live_bookmarks()
        asked: dict[Company, list[tuple[Key, TablePlan, Bookmark]]] = defaultdict(list)
        for plan in plan_tables(project, source, first, now):
            for member in plan.companies_among(members, first) if isinstance(plan, TablePlan) else ():
                key = destination.key_of(plan.output, member.record)
                if key in bookmarks and isinstance(member.company, Company) and isinstance(plan, TablePlan):
                    asked[member.company].append((key, plan, bookmarks[key]))
        for company, tables in asked.items():
            rows |= _waiting(source, company, tables)
        bound, _, since = (destination.setting(HELD_WATERMARK_SETTING) or "").partition(" ")
        if since and (info := connector_info(project, source, first)) and info.bound == bound:
            held_for = datetime.fromisoformat(watermark_of(info).time) - datetime.fromisoformat(since)
    return Backlog(rows, held_for)


def _waiting(
    source: BusinessCentral, company: Company, tables: list[tuple[Key, TablePlan, Bookmark]]
) -> dict[Key, int]:
    numbered = [each for each in tables if not each[1].table.endpoint]
    selections = [
        Selection(plan.table.id, plan.view.text, ranges)
        for _, plan, bookmark in numbered
        for ranges in ([version_range(bookmark.version)], [])
    ]
    counts = source.count(company, selections)[0]
    pairs: dict[Key, tuple[object, object]] = {
        each[0]: pair for each, pair in zip(numbered, zip(counts[::2], counts[1::2], strict=True), strict=True)
    }
    for key, plan, bookmark in tables:
        if plan.tracking.stamp:
            try:
                feed = source.endpoint_reader(company, plan.layout(None)[0], plan.view.text)
                recent = feed.changed_since(plan.tracking.stamp, bookmark.last_sync)
                pairs[key] = recent.count().rows, feed.count().rows
            except BcdeskError as error:
                if isinstance(error, Cancelled):
                    raise
    return {
        key: changed + max(0, bookmark.rows - total)
        for key, _, bookmark in tables
        for changed, total in [pairs.get(key, (None, None))]
        if isinstance(changed, int) and isinstance(total, int)
    }
