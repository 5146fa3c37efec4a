"""How each kind of column is bound for fast_executemany. Left to guess, pyodbc cuts texts and drops milliseconds."""

import uuid
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal

import pyodbc

from bcdesk.destinations.cells import Convert, convert_columns
from bcdesk.destinations.schema.tables import SqlType, TableSchema, TypeKind
from bcdesk.destinations.sqlserver.dialect import is_unlimited, most_bytes
from bcdesk.model.layout import Row

BATCH_BYTES = 8_000_000
_SQL_SS_TIME2 = -154
_CELL_OVERHEAD = 24

_BINDINGS: dict[TypeKind, tuple[tuple[int, int, int], Convert | None]] = {
    TypeKind.SMALL_INTEGER: ((pyodbc.SQL_INTEGER, 10, 0), None),
    TypeKind.INTEGER: ((pyodbc.SQL_INTEGER, 10, 0), None),
    TypeKind.BIG_INTEGER: ((pyodbc.SQL_BIGINT, 19, 0), None),
    TypeKind.BOOLEAN: ((pyodbc.SQL_BIT, 1, 0), None),
    TypeKind.FLOAT: ((pyodbc.SQL_DOUBLE, 53, 0), float),
    TypeKind.DATE: ((pyodbc.SQL_TYPE_DATE, 10, 0), date.fromisoformat),
    TypeKind.TIME: ((_SQL_SS_TIME2, 12, 3), time.fromisoformat),
    TypeKind.MOMENT: ((pyodbc.SQL_TYPE_TIMESTAMP, 23, 3), datetime.fromisoformat),
    TypeKind.GUID: ((pyodbc.SQL_GUID, 36, 0), uuid.UUID),
    TypeKind.BINARY: ((pyodbc.SQL_VARBINARY, 0, 0), None),
}


def _binding(storage: SqlType) -> tuple[tuple[int, int, int], Convert | None]:
    if storage.kind is TypeKind.TEXT:
        return (pyodbc.SQL_WVARCHAR, 0 if is_unlimited(storage) else storage.length, 0), None
    if storage.kind is TypeKind.DECIMAL:
        return (pyodbc.SQL_DECIMAL, storage.length, storage.scale), Decimal
    return _BINDINGS[storage.kind]


def input_sizes(shape: TableSchema) -> list[tuple[int, int, int]]:
    return [_binding(slot.storage)[0] for slot in shape.slots]


def batches(shape: TableSchema, rows: Sequence[Row]) -> Iterator[list[Row]]:
    """The driver buffers a whole batch with every column at its full width, so a batch is cut by bytes."""
    size = max(1, BATCH_BYTES // sum(most_bytes(slot.storage) + _CELL_OVERHEAD for slot in shape.slots))
    converters = [_binding(slot.storage)[1] for slot in shape.slots]
    for start in range(0, len(rows), size):
        yield convert_columns(rows[start : start + size], converters)
