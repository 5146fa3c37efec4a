"""One file for several companies, whose first column says whose row each is."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import cast

from bcdesk.model.destination import RowCounts
from bcdesk.model.layout import COMPANY_COLUMN, Column, Row
from bcdesk.model.tables import Company, Field, FieldType
from bcdesk.sinks import SINKS
from bcdesk.sinks.base import LocallyStagedSink, SinkRequest
from bcdesk.sinks.file import FileSink

_COMPANY = Column(COMPANY_COLUMN, Field(-1, COMPANY_COLUMN, FieldType.TEXT))


class _CompanyPart(LocallyStagedSink):
    """Publishing leaves its rows staged, until every company has been read."""

    def write(self, batches: Iterator[Sequence[Row]]) -> RowCounts:
        return RowCounts(inserted=self.staging.count())

    def summary(self, written: RowCounts) -> str:
        return f"{self.request.company.name}, {written.inserted} records read"


class SharedFile:
    def __init__(self, file_format: str, request: SinkRequest, stack: ExitStack) -> None:
        self._request, self._stack = request, stack
        self._file = cast("FileSink", SINKS[file_format](replace(request, is_resumable=False), stack))
        self._parts: list[_CompanyPart] = []

    def add(self, company: Company) -> LocallyStagedSink:
        """Returns the sink to load with that company's rows."""
        self._parts.append(_CompanyPart(replace(self._request, company=company), self._stack, self._file.layout))
        return self._parts[-1]

    def write(self) -> None:
        self._file.add_first_column(_COMPANY, sum(part.staging.count() for part in self._parts))
        self._file.write(
            [(part.request.company.name, *row) for row in rows]
            for part in self._parts
            for rows in part.staged_batches()
        )
