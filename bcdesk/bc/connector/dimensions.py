"""Decoding the rows of a layout with dimension columns, for which BC sends the id of a set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from bcdesk.bc.connector.codec import RowCodec
from bcdesk.model.dimensions import SetValues
from bcdesk.model.layout import Column, Layout, Row, column_of
from bcdesk.model.source import TableReader
from bcdesk.model.tables import ROW_VERSION


class DimensionCodec:
    def __init__(self, layout: Layout, entries: TableReader) -> None:
        self._layout = layout
        numbers = dict.fromkeys([*(column.field.source_no for column in layout.columns), ROW_VERSION])
        fields = layout.table.by_number | {column.field.no: column.field for column in layout.columns}
        self.sent = replace(layout, columns=tuple(Column(str(no), fields[no]) for no in numbers), transforms=())
        """The fields to ask BC for."""
        self._codec = RowCodec(self.sent)
        self._values = {
            no: SetValues(entries, [column.field.dimension for column in columns])
            for no, columns in layout.dimensions.items()
        }
        self._first_watermark: int | None = None

    def decode(self, raw: msgspec.Raw, watermark: int) -> Sequence[Row]:
        """A row below the first reply's watermark is older than every lookup. Any other row gets a new lookup."""
        if self._first_watermark is None:
            self._first_watermark = watermark
        if not (rows := self._codec.decode_now(raw)):
            return rows
        cells: dict[int, Sequence[Any]] = {no: column_of(rows, at) for no, at in self.sent.positions.items()}
        for no, columns in self._layout.dimensions.items():
            versions = zip(cells[no], cells[ROW_VERSION], strict=True)
            of_new_rows = {set_id for set_id, version in versions if version >= self._first_watermark}
            values = self._values[no].of(set(cells[no]), afresh=of_new_rows)
            for at, column in enumerate(columns):
                cells[column.field.no] = [values[set_id][at] for set_id in cells[no]]
        closing = [column_of(rows, len(self.sent.columns))] if self._layout.has_closing else []
        return self._layout.to_rows([*(cells[column.field.no] for column in self._layout.columns), *closing])
