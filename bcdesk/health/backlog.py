"""Asking Business Central how much has changed since the bookmarks."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import NamedTuple

from bcdesk.bc.connector.client import watermark_of
from bcdesk.bc.source import BusinessCentral
from bcdesk.health.judgement import Backlog
from bcdesk.model.control import RunControl
from bcdesk.model.destination import Bookmark
from bcdesk.model.errors import BcdeskError, result_or_error
from bcdesk.model.layout import version_range
from bcdesk.model.source import Selection
from bcdesk.model.tables import Company
from bcdesk.planning.companies import any_company
from bcdesk.planning.connect import open_destination, open_source, with_few_retries
from bcdesk.planning.recorded_companies import match_project_companies
from bcdesk.planning.tables import TablePlan, connector_info, plan_tables
from bcdesk.project import Project

HELD_WATERMARK_SETTING = "held_bound"
"""The setting in which a run stores BC's high watermark, and the time since which it has stood there."""
_RETRIES = 3


class _CopiedTable(NamedTuple):
    key: tuple[str, str]
    plan: TablePlan
    bookmark: Bookmark


def read_backlog(project: Project, now: datetime, control: RunControl | None) -> Backlog:
    with (
        open_source(with_few_retries(project, _RETRIES), control) as source,
        open_destination(project, control, create=False) as destination,
    ):
        bc_companies = source.companies()
        if not destination.is_set_up():
            return Backlog()
        companies = match_project_companies(project, bc_companies, destination)
        first, bookmarks = any_company(companies), destination.live_bookmarks()
        plans = [plan for plan in plan_tables(project, source, first, now) if isinstance(plan, TablePlan)]
        by_company: dict[Company, list[_CopiedTable]] = defaultdict(list)
        for plan in plans:
            for matched in plan.companies_among(companies, first):
                key = destination.key_of(plan.output, matched.record)
                if key in bookmarks and isinstance(matched.company, Company):
                    by_company[matched.company].append(_CopiedTable(key, plan, bookmarks[key]))
        rows = {}
        for company, tables in by_company.items():
            for table, changed, total in _count_rows(source, company, tables):
                if isinstance(changed, int) and isinstance(total, int):
                    # Deleted rows cannot be counted. They are at least as many as the table has shrunk by.
                    rows[table.key] = changed + max(0, table.bookmark.rows - total)
        watermark, _, since = (destination.setting(HELD_WATERMARK_SETTING) or "").partition(" ")
        info = connector_info(project, source, first) if since else None
        if info and info.bound == watermark:
            return Backlog(rows, datetime.fromisoformat(watermark_of(info).time) - datetime.fromisoformat(since))
        return Backlog(rows)


def _count_rows(
    source: BusinessCentral, company: Company, tables: list[_CopiedTable]
) -> Iterator[tuple[_CopiedTable, object, object]]:
    """Yields each table with the counts of its changed rows and of all its rows. A count that failed is no integer."""
    numbered = [table for table in tables if not table.plan.table.endpoint]
    selections = [
        Selection(plan.table.id, plan.view.text, ranges)
        for _, plan, bookmark in numbered
        for ranges in ([version_range(bookmark.version)], [])
    ]
    counts, _ = source.count(company, selections)
    yield from zip(numbered, counts[::2], counts[1::2], strict=True)
    for table in tables:
        if table.plan.tracking.stamp:
            endpoint_counts = result_or_error(partial(_count_endpoint_rows, source, company, table))
            if not isinstance(endpoint_counts, BcdeskError):
                yield table, *endpoint_counts


def _count_endpoint_rows(source: BusinessCentral, company: Company, table: _CopiedTable) -> tuple[object, object]:
    reader = source.endpoint_reader(company, table.plan.layout(None)[0], table.plan.view.text)
    return reader.changed_since(table.plan.tracking.stamp, table.bookmark.last_sync).count().rows, reader.count().rows
