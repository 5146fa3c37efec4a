"""One company's part of one table, with all that is needed to copy it."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from bcdesk.filters import ResolvedView
from bcdesk.model.control import RunControl
from bcdesk.model.destination import Bookmark, Replica, RowCounts
from bcdesk.model.errors import HeldBack
from bcdesk.model.events import Progress, TableCompany
from bcdesk.model.layout import Column, Layout
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.model.source import EndpointReader, RestoreMarkers, Source, TableReader, Watermark
from bcdesk.model.tables import Company, FieldType
from bcdesk.model.tracking import Tracking

BRAKE_ROWS = 1000
LARGE_ROWS = 20_000
LARGE_AT_ONCE = 2
"""Two large tables keep BC and the writer busy, and a third would only take memory."""


def large_turns() -> threading.Semaphore:
    return threading.Semaphore(LARGE_AT_ONCE)


def fingerprint(environment: str, company: Company, layout: Layout, view: ResolvedView) -> str:
    """Rows that were read under another fingerprint say nothing about this one's."""
    table = layout.table
    # The closing flag is made from all the date fields together.
    dates = sorted(column.field.no for column in layout.columns if column.field.type == FieldType.DATE)
    scope = (environment, company.id * table.per_company, table.id, table.key, dates, view.unresolved)
    text = repr(scope)
    if view.has_ordinal_like_a_name and not table.endpoint:
        # Connector 1.0 got the ordinal as text, which BC may take for the name. Counts can agree on the wrong rows.
        text += " with typed options"
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _placed(column: Column) -> str:
    return f"{column.field.no}:{column.field.type}:{column.name.casefold()}"


@dataclass(frozen=True)
class CopyResult:
    rows: int
    figures: RowCounts
    all_read_since: str = ""
    """If every value was read from BC and stored, BC's time when that began. None that differed before is left."""
    was_loaded: bool = False


@dataclass(frozen=True)
class TableJob:
    unit: TableCompany
    source: Source
    company: Company
    """For a table that all companies share, any company."""
    layout: Layout
    view: ResolvedView
    replica: Replica
    owner: str
    control: RunControl
    confirmed: bool = False
    readers: int = 3
    tracking: Tracking = Tracking()  # noqa: RUF009 - frozen
    """For an endpoint."""
    turns: threading.Semaphore = field(default_factory=large_turns)
    apps: str = ""
    """Changes when BC is updated, or an app is installed, updated or removed."""
    view_resolved_at: str = ""
    is_scheduled: bool = False

    @contextmanager
    def turn(self, rows: int | None) -> Iterator[None]:
        """Around the reading of a whole table."""
        is_large = (rows or 0) >= LARGE_ROWS
        while is_large and not self.turns.acquire(timeout=0.1):
            self.control.check()
        try:
            yield
        finally:
            if is_large:
                self.turns.release()

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.source.environment, self.company, self.layout, self.view)

    @cached_property
    def fields(self) -> tuple[str, ...]:
        return tuple(f"{_placed(each)}:{each.field.name}" for each in self.layout.columns)

    def continues(self, bookmark: Bookmark) -> bool:
        """A field may have been dropped since the bookmark, but one that was added or moved has no values yet."""
        held = set(bookmark.fields)
        # Older bookmarks have no field names. For those, the destination's record of the table finds a changed one.
        return bookmark.fingerprint == self.fingerprint and all(
            named in held or _placed(column) in held
            for named, column in zip(self.fields, self.layout.columns, strict=True)
        )

    def resumes(self, staged: Bookmark) -> bool:
        """An app's upgrade code may have changed values that are already staged, under their old versions."""
        return self.continues(staged) and staged.apps in ("", self.apps)

    def counts_prove(self, bookmark: Bookmark) -> bool:
        """Not where a row can enter the filter without changing."""
        return bookmark.view == self.view.text and not self.view.on_flow_field

    def bookmark_at(self, moment: Watermark, trail: RestoreMarkers, rows: int = 0) -> Bookmark:
        as_of = self.as_of(moment.time)
        return Bookmark(self.fingerprint, self.fields, moment.version, as_of, trail.markers, self.view.text, rows=rows)

    def as_of(self, time: str) -> str:
        """A filter whose dates move picks the rows of the time when they were resolved, which may be before `time`."""
        return min(time, self.view_resolved_at or time) if self.view.moving else time

    def reader(self, trail: RestoreMarkers | None) -> TableReader:
        return self.source.table_reader(self.company, self.layout, self.view.text, trail)

    def feed(self) -> EndpointReader:
        return self.source.endpoint_reader(self.company, self.layout, self.view.text)

    def progress(self, phase: str, rows: int = 0, total: int | None = None) -> None:
        self.control.check()
        self.control.report(Progress(self.unit, phase, rows, total))

    def brake(self, deleting: int, present: int) -> None:
        if deleting > BRAKE_ROWS and deleting > present / 2 and not (self.confirmed or self.layout.keep_deleted):
            raise HeldBack(
                "held.deletion",
                f"{deleting:,} of the {present:,} rows of {self.unit} would be deleted, so they were held back.",
                sentences(Remedy.CONFIRM_DELETION, "To keep such rows, set keep_deleted = true for the table."),
            )
