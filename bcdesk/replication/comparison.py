"""Comparing a replica with BC value by value. Each tracker decides which differences the next sync would remove."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from decimal import Context, Decimal, localcontext
from itertools import filterfalse
from typing import Any

from bcdesk.model.destination import Bookmark, RowCounts, VerifyProgress
from bcdesk.model.filling import UnfilledValues
from bcdesk.model.layout import Layout, Row, column_of
from bcdesk.model.source import SourceCount
from bcdesk.model.tables import FieldType
from bcdesk.model.values import decimal_text
from bcdesk.model.verdict import Total, Verdict
from bcdesk.replication.job import TableJob
from bcdesk.replication.outside_changes import is_as_bcdesk_left_it
from bcdesk.replication.reading import AnySource
from bcdesk.replication.scanning import ScanResult, scan_rows
from bcdesk.replication.scratch import IdSet

_EXACT = Context(prec=80)
_BEYOND_ANY_SUM = Decimal("1e40")


class Comparison(ABC):
    """Fills in a verdict, for a whole table or for one portion of it.

    A row that differs is *pending* if it has changed in BC since the bookmark, *undated* if BC keeps no record of when
    it changed, and otherwise wrong. Without a bookmark, every row that differs is wrong.
    """

    def __init__(self, job: TableJob, verdict: Verdict, bookmark: Bookmark | None, stack: ExitStack) -> None:
        """`stack` closes the comparison's temporary files."""
        self.job, self.verdict, self.bookmark = job, verdict, bookmark
        self.live = job.replica.live
        self._stack = stack
        self.unfilled = UnfilledValues(job.layout, bookmark)
        if self.unfilled.columns:
            self.live = self.live.seen_through(self.unfilled.hide)
            verdict.filling = tuple(column.name for column in self.unfilled.columns)

    def compare_all(self) -> None:
        job, verdict, bookmark = self.job, self.verdict, self.bookmark
        verdict.as_of = bookmark.as_of if bookmark else ""
        self._scan()
        # A row that was deleted or put back in SQL looks pending if BC has changed it since.
        if bookmark and verdict.pending and verdict.is_equal and not is_as_bcdesk_left_it(self.live, bookmark):
            job.control.warn(
                f"Something else has added, deleted or put back rows of {job} in SQL. Those cannot be told from the "
                "changes that BC has made since the last sync, so both count as differences."
            )
            verdict.pending = verdict.undated = 0
            self._count_pending_as_wrong()

    @abstractmethod
    def repair_all(self, bookmark: Bookmark) -> RowCounts | None:
        """Repairs what `compare_all` found. None means that only a load can."""

    @abstractmethod
    def classify_portion(self, rows: Sequence[Row], sql_rows: int, progress: VerifyProgress) -> None:
        """Takes BC's rows that differ from the copy's. `sql_rows` is the number of all the copy's rows."""

    @abstractmethod
    def repair_portion(self, bookmark: Bookmark) -> tuple[RowCounts, Bookmark]:
        """Rewrites the rows that were classified as wrong or undated, and returns the bookmark to store after that."""

    def require_complete_pass(self, source: AnySource, progress: VerifyProgress) -> None:
        """Raises unless all of BC's rows have arrived, once the last portion of a pass has been read."""
        before = SourceCount(progress.rows, progress.as_of, progress.version)
        source.require_complete(before, progress.arrived, progress.settled)

    @abstractmethod
    def _open_source(self) -> AnySource:
        """For a quick verify, its pages have only the fields that show whether a row has changed."""

    @abstractmethod
    def _take_differing(self, rows: Sequence[Row], layout: Layout) -> None:
        """Takes BC's rows that differ from the copy's, as the scan finds them."""

    @abstractmethod
    def _finish_scan(self, scan: ScanResult, only_in_sql: IdSet) -> None:
        """Classifies the rows that the scan did not meet in BC, and any that were left until its end."""

    @abstractmethod
    def _count_pending_as_wrong(self) -> None: ...

    def _scan(self) -> None:
        source, verdict = self._open_source(), self.verdict
        sql_sums, bc_sums = ColumnSums(source.layout), ColumnSums(source.layout)
        verdict.sql_rows = 0

        def add_sql_rows(rows: Sequence[Row]) -> None:
            sql_sums.add(rows)
            verdict.sql_rows += len(rows)

        def take_differing(rows: Sequence[Row]) -> None:
            self._take_differing(rows, source.layout)

        with IdSet() as only_in_sql:
            scan = scan_rows(source, self.live, source.count(), only_in_sql, take_differing, add_sql_rows, bc_sums.add)
            verdict.bc_rows = scan.bc_rows
            verdict.totals = [each for each in bc_sums.totals_against(sql_sums) if each.column not in verdict.filling]
            self._finish_scan(scan, only_in_sql)

    def _new_id_set(self) -> IdSet:
        return self._stack.enter_context(IdSet())


class ColumnSums:
    """Exact sums of the positive and of the negative values in each decimal column."""

    def __init__(self, layout: Layout) -> None:
        columns = enumerate(layout.columns)
        self._columns = {at: column for at, column in columns if column.field.type == FieldType.DECIMAL}
        self._sums = {at: [Decimal(0), Decimal(0)] for at in self._columns}

    def add(self, rows: Sequence[Row]) -> None:
        with localcontext(_EXACT):
            for at, sums in self._sums.items():
                amounts = _amounts([text for text in column_of(rows, at) if text != "0"])
                sums[0] += sum(filterfalse(Decimal.is_signed, amounts))
                sums[1] += sum(filter(Decimal.is_signed, amounts))

    def totals_against(self, sql: "ColumnSums") -> list[Total]:
        return [
            Total(column.name, self._texts(at), sql._texts(at), column.field.name)
            for at, column in self._columns.items()
        ]

    def _texts(self, at: int) -> tuple[str, str]:
        positive, negative = map(decimal_text, self._sums[at])
        return positive, negative


def _amounts(texts: Sequence[Any]) -> list[Decimal]:
    """Leaves out any value that is no amount. Someone has typed it into the column, and it is a difference anyway."""
    with suppress(TypeError, ArithmeticError):
        amounts = list(map(Decimal, filter(None, texts)))
        if sum(map(abs, amounts), Decimal(0)) < _BEYOND_ANY_SUM:
            return amounts
    if len(texts) <= 1:
        return []
    return [amount for text in texts for amount in _amounts([text])]
