"""A table as a file, which takes the place of an existing file only when it is complete."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from bcdesk.destinations.exports.excel import write_excel
from bcdesk.destinations.exports.sheet import Sheet
from bcdesk.model.destination import Bookmark, RowCounts
from bcdesk.model.errors import InputError
from bcdesk.model.layout import Column, Row
from bcdesk.sinks.base import LocallyStagedSink, SinkRequest
from bcdesk.sinks.file_columns import file_columns
from bcdesk.sinks.target import FileTarget


class FileSink(LocallyStagedSink):
    def __init__(
        self, request: SinkRequest, stack: ExitStack, write: Callable[[Path, Sheet, Iterable[Row]], None]
    ) -> None:
        plan = request.plan
        layout, names = file_columns(plan, request.control)
        self._target = FileTarget(request.project, plan.output, request.file_options, request.control)
        self._write_file = write
        self._sheet = Sheet(layout, names, request.file_options, request.control.warn)
        super().__init__(request, stack, layout)

    def write(self, batches: Iterator[Sequence[Row]]) -> RowCounts:
        with self._target.replacement() as scratch:
            self._write_file(scratch, self._sheet, self._sheet.rows(batches))
        return RowCounts(inserted=self.staging.count())

    def add_first_column(self, column: Column, rows: int) -> None:
        """For a caller that gives `write` that many rows from elsewhere, each with one more value at its start."""
        layout, sheet = replace(self.layout, columns=(column, *self.layout.columns)), self._sheet
        self._sheet = Sheet(layout, {column.name, *sheet.names}, sheet.options, sheet.warn)

    def summary(self, written: RowCounts) -> str:
        return f"File [{self.request.plan.output}], {written.inserted} records written"


class ExcelSink(FileSink):
    def __init__(self, request: SinkRequest, stack: ExitStack) -> None:
        super().__init__(request, stack, write_excel)

    def start_staging(self, bookmark: Bookmark, expected_rows: int | None) -> None:
        self._require_room_for(expected_rows or 0)
        super().start_staging(bookmark, expected_rows)

    def write(self, batches: Iterator[Sequence[Row]]) -> RowCounts:
        self._require_room_for(self.staging.count())
        return super().write(batches)

    def add_first_column(self, column: Column, rows: int) -> None:
        self._require_room_for(rows)
        super().add_first_column(column, rows)

    def _require_room_for(self, rows: int) -> None:
        if rows > (limit := self.request.control.limits.excel_rows):
            what = f"An Excel sheet holds {limit:,} rows, and there are {rows:,}."
            raise InputError("file.too_large", what, "Narrow the view, or write CSV.")
