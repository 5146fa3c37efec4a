"""One company's rows of one table, with all that is needed to copy them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from bcdesk.filters import ResolvedView
from bcdesk.model.control import RunControl
from bcdesk.model.destination import Bookmark, Fill, Replica, RowCounts, SetEntries, Sink
from bcdesk.model.errors import HeldBack
from bcdesk.model.events import Progress, TableCompany
from bcdesk.model.filling import identifying_fields, missing_columns, signature
from bcdesk.model.layout import Layout
from bcdesk.model.limits import RunLimits
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.model.source import EndpointReader, RestoreMarkers, Source, TableReader
from bcdesk.model.tables import Company, FieldType
from bcdesk.model.values import digest

LARGE_READS_AT_ONCE = 2
"""Two large tables keep BC and the writer busy, and a third would only take memory."""


def new_large_read_limiter() -> threading.Semaphore:
    return threading.Semaphore(LARGE_READS_AT_ONCE)


def fingerprint(environment: str, company: Company, layout: Layout, view: ResolvedView) -> str:
    """A digest of what decides which rows are copied, and how. A bookmark is valid only for its own fingerprint."""
    table = layout.table
    # The closing flag is made from all the date fields together, so it changes its meaning if one is added or dropped.
    date_fields = sorted(column.field.no for column in layout.columns if column.field.type == FieldType.DATE)
    company_id = company.id if table.per_company else ""
    text = repr((environment, company_id, table.id, table.key, date_fields, view.unresolved))
    if view.has_ordinal_like_a_name and not table.endpoint:
        # Connector 1.0 got the ordinal as text, which BC may take for the name. Counts can agree on the wrong rows.
        text += " with typed options"
    for transform in layout.transforms:
        text += f" {transform.definition!r}"
    return digest(text)


def can_sync_from(bookmark: Bookmark, environment: str, company: Company, layout: Layout, view: ResolvedView) -> bool:
    """Whether the bookmark is for the same rows, so that a fill can bring the values of any fields that it lacks.

    A new date field changes the fingerprint. Its fill rewrites the closing flag, so that needs no load.
    """
    missing = missing_columns(layout, bookmark)
    if any(column.field.no in identifying_fields(layout.table) for column in missing):
        return False
    begun = bookmark.fill.fields if bookmark.fill else ()
    earlier = (column for column in layout.columns if column not in missing or signature(column) in begun)
    layouts = (layout, replace(layout, columns=tuple(earlier)))
    return any(bookmark.fingerprint == fingerprint(environment, company, each, view) for each in layouts)


@dataclass(frozen=True)
class CopyResult:
    rows: int
    row_counts: RowCounts
    all_read_since: str = ""
    """If every value was read from BC and stored, this is BC's time when that read began."""
    was_loaded: bool = False


@dataclass(frozen=True)
class TableJob:
    table_company: TableCompany
    source: Source
    company: Company
    """For a table that all companies share, this is any company."""
    layout: Layout
    view: ResolvedView
    sink: Sink
    marker_owner: str
    """The id under which BC keeps this destination's restore markers."""
    control: RunControl
    confirmed: bool = False
    parallel_reads: int = 3
    large_read_limiter: threading.Semaphore = field(default_factory=new_large_read_limiter)
    apps: str = ""
    """This text changes when BC is updated, or an app is installed, updated or removed."""
    view_resolved_at: str = ""
    is_scheduled: bool = False
    fill: Fill | None = None
    """The fill that is under way in the live rows, which a sync's new bookmark must keep."""
    columns_read_at: str = ""
    """BC's time when this sync began to read what changes without a row's version: FlowFields and dimensions."""
    sets: SetEntries | None = None
    before_large_load: Callable[[TableCompany, int], None] | None = None

    def __str__(self) -> str:
        return str(self.table_company)

    @property
    def replica(self) -> Replica:
        """The sink of a sync or a verify. A file or an existing table keeps no bookmark, and can only be loaded."""
        if not isinstance(self.sink, Replica):
            raise TypeError(f"{self} is not copied to a replica.")
        return self.sink

    @property
    def limits(self) -> RunLimits:
        return self.control.limits

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.source.environment, self.company, self.layout, self.view)

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """The fields as a bookmark records them."""
        return tuple(map(signature, self.layout.columns))

    def can_continue_from(self, bookmark: Bookmark) -> bool:
        """A field may have been dropped since the bookmark, but one that was added or moved has no values yet."""
        return bookmark.fingerprint == self.fingerprint and not missing_columns(self.layout, bookmark)

    def can_sync_from(self, bookmark: Bookmark) -> bool:
        if self.can_continue_from(bookmark):
            return True
        return can_sync_from(bookmark, self.source.environment, self.company, self.layout, self.view)

    def with_own_fields(self, bookmark: Bookmark) -> Bookmark:
        """The bookmark to store with this job's rows. They lack any field that the job does not copy."""
        missing = set(map(signature, missing_columns(self.layout, bookmark)))
        fields, fill = tuple(field for field in self.fields if field not in missing), bookmark.fill
        if fill:
            filled = tuple(field for field in fill.fields if field in missing)
            began_empty = tuple(field for field in fill.began_empty if field in missing)
            fill = replace(fill, fields=filled, began_empty=began_empty) if filled else None
        return replace(bookmark, fingerprint=self.fingerprint, fields=fields, fill=fill)

    def new_bookmark(self, version: int, time: str, markers: tuple[str, ...] = ()) -> Bookmark:
        fields = tuple(field for field in self.fields if field not in self.fill.fields) if self.fill else self.fields
        as_of = self.current_as_of(time)
        return Bookmark(
            self.fingerprint, fields, version, as_of, markers, self.view.text, fill=self.fill, sets=self.sets
        )

    def current_as_of(self, time: str) -> str:
        """A filter whose dates move picks the rows of the time when they were resolved, which may be before `time`."""
        if self.view.moving and self.view_resolved_at:
            time = min(time, self.view_resolved_at)
        return min(time, self.columns_read_at or time)

    def restore_markers(self, bookmark: Bookmark | None) -> RestoreMarkers:
        return RestoreMarkers(self.marker_owner, bookmark.markers if bookmark else ())

    def table_reader(self, markers: RestoreMarkers | None = None, view: str | None = None) -> TableReader:
        """`view` is a filter to use in place of the job's."""
        return self.source.table_reader(self.company, self.layout, self.view.text if view is None else view, markers)

    def endpoint_reader(self, view: str | None = None) -> EndpointReader:
        return self.source.endpoint_reader(self.company, self.layout, self.view.text if view is None else view)

    @contextmanager
    def reading_whole_table(self, rows: int | None) -> Iterator[None]:
        """Makes a large table wait while two others are being read."""
        is_large = (rows or 0) >= self.limits.large_table_rows
        while is_large and not self.large_read_limiter.acquire(timeout=0.1):
            self.control.check()
        try:
            yield
        finally:
            if is_large:
                self.large_read_limiter.release()

    def progress(self, phase: str, rows: int = 0, total: int | None = None) -> None:
        """Also stops the work if the run has been cancelled. `total` is an estimate, which `rows` may pass."""
        self.control.check()
        self.control.report(Progress(self.table_company, phase, rows, None if total is None else max(rows, total)))

    def check_deletions(self, deleting: int, present: int) -> None:
        """Holds back a mass deletion, which more often comes from a wrong filter or permission than from BC's users."""
        is_mass_deletion = deleting > self.limits.deleted_rows and deleting > present / 2
        if is_mass_deletion and not (self.confirmed or self.layout.keep_deleted):
            raise HeldBack(
                "held.deletion",
                f"{deleting:,} of the {present:,} rows of {self} would be deleted, so they were held back.",
                sentences(Remedy.CONFIRM_DELETION, Remedy.KEEP_DELETED),
            )
