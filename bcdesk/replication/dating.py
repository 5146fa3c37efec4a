"""Whether a row that differs from its copy has changed since the last sync, or was copied wrongly."""

from typing import Literal

from bcdesk.filters import ResolvedView
from bcdesk.model.destination import Bookmark, TableRows
from bcdesk.model.layout import Layout, Row
from bcdesk.model.verdict import Verdict
from bcdesk.replication.job import TableJob

Age = Literal["pending", "undated", "wrong"]
"""Undated: it is of a kind that changes without a new row version, so nothing shows when it did."""


def age_of(
    layout: Layout, view: ResolvedView, bookmark: Bookmark | None, row: Row, copy: Row | None, was_in_view: bool
) -> Age:
    """`was_in_view` says whether the row is within the filter as the bookmark resolved it."""
    if bookmark is None:
        return "wrong"
    version = layout.version_of(row)
    if version >= bookmark.version and not (copy and version == layout.version_of(copy)):
        return "pending"
    if copy is None:
        if view.on_flow_field or bookmark.view is None:
            return "undated"
        return "wrong" if was_in_view else "pending"
    stored = [not column.field.is_flow_field for column in layout.columns] + [True] * layout.has_closing
    differs = any(is_stored and ours != theirs for is_stored, ours, theirs in zip(stored, copy, row, strict=True))
    return "wrong" if differs else "undated"


def earlier_view(view: ResolvedView, bookmark: Bookmark | None) -> str | None:
    """The bookmark's filter, if its dates have moved since."""
    return bookmark.view if bookmark and bookmark.view != view.text else None


def is_as_left(live: TableRows, bookmark: Bookmark) -> bool:
    """Whether the copy has the ids and versions that bcdesk left there. An older bookmark has only their number."""
    if bookmark.must_compare:
        return False
    return live.checksum() == bookmark.checksum if bookmark.checksum else live.count() == bookmark.rows


def pending_rows_hide_a_change(job: TableJob, bookmark: Bookmark | None, verdict: Verdict) -> bool:
    """A row that was deleted or put back in SQL looks pending if BC has changed it since. Warns if so."""
    if not (bookmark and verdict.pending and verdict.is_equal) or is_as_left(job.replica.live, bookmark):
        return False
    job.control.warn(
        f"Something else has added, deleted or put back rows of {job.unit} in SQL. Those cannot be told from the "
        "changes that BC has made since the last sync, so both count as differences."
    )
    return True
