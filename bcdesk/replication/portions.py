"""Comparing the next part of a large table, while other runs may have written it since the last part.

BC's pages lead, and the copy's rows are fetched by their ids. So the two sides need not sort keys alike. A row that is
renamed past the cursor needs no comparison: it has changed, so a sync writes it afresh.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property

from bcdesk.model.destination import Bookmark, KeyPartition, RowCounts, VerifyProgress
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Row, column_of, version_range
from bcdesk.model.source import EndpointPage, EndpointReader, Page, RestoreMarkers, TableReader, endpoint_pages
from bcdesk.model.tables import ROW_VERSION
from bcdesk.model.verdict import Verdict
from bcdesk.replication import reading
from bcdesk.replication.endpoints import scanning
from bcdesk.replication.endpoints.verifying import Judge, mender_of
from bcdesk.replication.job import TableJob
from bcdesk.replication.outside_changes import check_copy
from bcdesk.replication.scratch import BATCH, IdSet
from bcdesk.replication.verify import Comparison

PORTION_ROWS = 100_000
"""A portion ends with the page that reaches this. A table with no more rows is compared whole."""
INCOMPLETE = "replication.incomplete"
_REFUSALS = ("bc.refused", "bc.not_found", "bc.unsupported", "endpoint.no_property")


class PlaceLost(BcdeskError):
    """BC has refused a request that only a pass which goes on needs, such as a stored link to the next page."""


class Portion(ABC):
    """Lasts as long as the table's lock is held."""

    def __init__(self, job: TableJob, bookmark: Bookmark, place: VerifyProgress, stack: ExitStack) -> None:
        """`bookmark` is the live copy's."""
        self.verdict = Verdict()
        """Of this portion's rows."""
        self.place = place
        """Where the pass stands once this portion's differences are dealt with."""
        self._job, self._bookmark, self._stack = job, bookmark, stack
        self._live = job.replica.live

    @abstractmethod
    def begin(self) -> None:
        """Fills in the place of a new pass."""

    @abstractmethod
    def require_complete(self) -> None:
        """After the last page. A read that ends early looks like one that is complete."""

    @abstractmethod
    def count_in_bc(self) -> int | None: ...

    @abstractmethod
    def _pages(self) -> Generator[tuple[Page | EndpointPage, tuple[KeyPartition, ...]], None, None]: ...

    @abstractmethod
    def _note_arrival(self, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def _judge(self, rows: list[Row]) -> None:
        """Takes BC's rows that the copy lacks or has otherwise."""

    @abstractmethod
    def _rewrite(self, bookmark: Bookmark) -> tuple[RowCounts, Bookmark]: ...

    def compare(self, stop: Callable[[], bool]) -> None:
        """Goes on for one portion, or until `stop` says so after a page."""
        job, stored = self._job, self.place
        try:
            with job.turn(stored.rows), closing(self._pages()) as arriving:
                for page, remaining in arriving:
                    self._compare_page(list(page.rows))
                    self.place = replace(self.place, parts=remaining, arrived=self.place.arrived + len(page.rows))
                    self._note_arrival(page.rows)
                    if stop():
                        break
                    job.progress("comparing", self.place.arrived, max(self.place.arrived, self.place.rows))
                    if self.verdict.bc_rows >= PORTION_ROWS:
                        break
        except BcdeskError as error:
            is_stuck = any(part.cursor and part in self.place.parts for part in stored.parts)
            if error.code in _REFUSALS and (is_stuck or stored.view != job.view.text):
                raise PlaceLost(error.code, error.what, error.step) from error
            raise

    def _compare_page(self, theirs: list[Row]) -> None:
        layout = self._job.layout
        ids = list(map(layout.id_of, theirs))
        ours = {layout.id_of(row): row for row in self._live.fetch(ids)}
        compared = zip(ids, theirs, self._live.as_stored(theirs), strict=True)
        if differing := [row for system_id, row, expected in compared if ours.get(system_id) != expected]:
            self._judge(differing)
        self.verdict.bc_rows += len(theirs)

    def repair(self) -> RowCounts:
        bookmark = check_copy(self._job, self._bookmark, warn=False)
        if self._bookmark.checksum and bookmark != self._bookmark:
            # The bookmark now has the new checksum, so a sync that comes before the end of the pass says nothing.
            self._job.control.warn(f"Something else has added, deleted or put back rows of {self._job.unit} in SQL.")
        figures, state = self._rewrite(bookmark)
        # The bookmark's count has included the missing rows all along.
        self._live.write([], replace(state, rows=bookmark.rows + figures.growth - self.verdict.missing))
        return figures

    @cached_property
    def _sql_rows(self) -> int:
        return self._live.count()


class TablePortion(Portion):
    """The pass keeps the filter that it began with, so that its count holds even if the filter's dates move.

    Each difference is judged by a lookup within today's filter.
    """

    def begin(self) -> None:
        reader = self._job.reader(self._trail)
        (rows,), moment = reader.count([()])
        parts = reading.plan_parts(reader, rows, self._job.readers)
        self.place = replace(self.place, version=moment.version, as_of=moment.time, rows=rows, parts=parts)

    def require_complete(self) -> None:
        (counted,), _ = self._reader.count([[version_range(below=self.place.version)]])
        if counted > self.place.settled and not self._job.view.on_flow_field:
            raise _incomplete(self._job, counted, self.place.settled)

    def count_in_bc(self) -> int:
        (rows,), _ = self._job.reader(None).count([()])
        return rows

    def _pages(self) -> Generator[tuple[Page, tuple[KeyPartition, ...]], None, None]:
        return reading.read_parts(self._reader, self.place.parts, readers=self._job.readers)

    def _note_arrival(self, rows: Sequence[Row]) -> None:
        numbers = column_of(rows, self._job.layout.positions[ROW_VERSION])
        settled = self.place.settled + sum(number < self.place.version for number in numbers)
        self.place = replace(self.place, settled=settled, markers=self._trail.markers)

    def _judge(self, rows: list[Row]) -> None:
        self._comparison.judge(list(map(self._job.layout.id_of, rows)), self._sql_rows)

    def _rewrite(self, bookmark: Bookmark) -> tuple[RowCounts, Bookmark]:
        return self._comparison.rewrite(bookmark)

    @cached_property
    def _trail(self) -> RestoreMarkers:
        return RestoreMarkers(self._job.owner, self.place.markers)

    @cached_property
    def _reader(self) -> TableReader:
        return self._job.source.table_reader(self._job.company, self._job.layout, self.place.view or "", self._trail)

    @cached_property
    def _comparison(self) -> Comparison:
        return Comparison(self._job, self.verdict, self._bookmark, self._stack)


class EndpointPortion(Portion):
    """BC's link to the next page holds the filter that the pass began with."""

    def __init__(self, job: TableJob, bookmark: Bookmark, place: VerifyProgress, stack: ExitStack) -> None:
        super().__init__(job, bookmark, place, stack)
        self._judging = Judge(job, self.verdict, bookmark, job.layout, stack.enter_context(IdSet()))
        self._wrong: list[Row] = []

    def begin(self) -> None:
        tally = self._feed.count()
        parts = scanning.plan_parts(self._feed, tally.rows, self._job.readers)
        self.place = replace(self.place, as_of=tally.time, rows=tally.rows or 0, parts=parts)

    def require_complete(self) -> None:
        """Each row that BC has now either arrived, or was added or renamed behind the cursor since the pass began."""
        arrived = self.place.arrived
        expected = min(self.place.rows, self._feed.count().rows or 0)
        if arrived < expected:
            changed = self._feed.keys_only().changed_since(self._job.tracking.stamp, self.place.as_of)
            if arrived + sum(len(page.rows) for page in endpoint_pages(changed)) < expected:
                raise _incomplete(self._job, expected, arrived)

    def count_in_bc(self) -> int | None:
        return self._job.feed().count().rows

    def _pages(self) -> Generator[tuple[EndpointPage, tuple[KeyPartition, ...]], None, None]:
        return scanning.read_parts(self._feed, self.place.parts, self._job.readers)

    def _note_arrival(self, rows: Sequence[Row]) -> None:
        """An endpoint's rows have no versions to count by."""

    def _judge(self, rows: list[Row]) -> None:
        if self.place.view != self._job.view.text:
            rows = self._within_the_filter(rows)
        self._wrong += self._judging.judge(rows, self._sql_rows)

    def _within_the_filter(self, rows: list[Row]) -> list[Row]:
        """Its dates have moved, so the copy may be right to lack a row."""
        layout = self._job.layout
        kept = set(map(layout.id_of, self._live.fetch(list(map(layout.id_of, rows)))))
        lacking = [layout.key_of(row) for row in rows if layout.id_of(row) not in kept]
        kept.update(map(layout.id_of, self._job.feed().lookup_keys(lacking)))
        return [row for row in rows if layout.id_of(row) in kept]

    def _rewrite(self, bookmark: Bookmark) -> tuple[RowCounts, Bookmark]:
        mender = mender_of(self._job, bookmark)
        for start in range(0, len(self._wrong), BATCH):
            mender.store(self._wrong[start : start + BATCH])
        return mender.figures, mender.bookmark

    @cached_property
    def _feed(self) -> EndpointReader:
        return self._job.source.endpoint_reader(self._job.company, self._job.layout, self.place.view or "")


def _incomplete(job: TableJob, counted: int, arrived: int) -> BcdeskError:
    return BcdeskError(
        INCOMPLETE,
        f"Business Central counts {counted:,} rows of {job.unit}, but only {arrived:,} arrived.",
        "The next verify starts again from the first row. If it stays, run `bcdesk connector test`.",
        retryable=True,
    )
