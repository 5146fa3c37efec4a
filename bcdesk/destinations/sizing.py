"""How much disk rows will take in each kind of database, worked out from a sample and the database's own formats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import fmean
from typing import Any

from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.tables import MOMENT, SqlType, TypeKind
from bcdesk.destinations.writing.history import VALID_FROM, VALID_TO, history_schema
from bcdesk.model.layout import Row, column_of
from bcdesk.model.values import utf16_length

_INDEX_FILL = 0.9
_MERGED_INDEX_FILL = 0.7
"""Entries that arrive in no order split an index's pages, and so leave more of each page empty."""


@dataclass(frozen=True)
class _Format:
    """How one kind of database stores rows. All sizes are in bytes."""

    value: Callable[[SqlType, Any], float]
    page: int
    row_overhead: int
    entry_overhead: int
    """What an entry of an index takes besides its values."""
    is_clustered: bool = False
    """The table is its own primary key, and every other index holds that key in place of a row's address."""


def _text_bytes(value: Any) -> int:
    return len(value if isinstance(value, bytes) else str(value).encode(errors="replace"))


def _sqlite_value(sql_type: SqlType, value: Any) -> float:
    """Each value has a code for its type in the row's header. NULL, 0 and 1 need nothing else."""
    if value is None or (isinstance(value, int) and value in (0, 1)):
        return 1
    if isinstance(value, int):
        return 1 + value.bit_length() // 8 + 1
    size = _text_bytes(value)
    return size + (1 if size < 58 else 2)


_POSTGRES_SIZES = {
    TypeKind.BOOLEAN: 1,
    TypeKind.GUID: 16,
    # These include the padding that aligns them, on average.
    TypeKind.INTEGER: 5,
    TypeKind.DATE: 5,
    TypeKind.BIG_INTEGER: 10,
    TypeKind.TIME: 10,
    TypeKind.MOMENT: 10,
}


def _postgres_value(sql_type: SqlType, value: Any) -> float:
    if value is None:
        return 1 / 8
    if sql_type.kind is TypeKind.DECIMAL:
        whole, _, places = str(value).lstrip("-0").partition(".")
        return 3 + 2 * (ceil(len(whole) / 4) + ceil(len(places) / 4))
    return _POSTGRES_SIZES.get(sql_type.kind) or 1 + _text_bytes(value)


def _sql_server_value(sql_type: SqlType, value: Any) -> float:
    """A column of a fixed size takes it even for NULL. Every column has a bit in the bitmap of NULLs."""
    from bcdesk.destinations.sqlserver.dialect import max_bytes

    size: float
    if sql_type.kind is TypeKind.TEXT:
        size = 2 + 2 * utf16_length(value or "")
    elif sql_type.kind is TypeKind.BINARY:
        size = 2 + len(value or b"")
    else:
        size = 1 / 8 if sql_type.kind is TypeKind.BOOLEAN else max_bytes(sql_type)
    return size + 1 / 8


_FORMATS = {
    "SQLite": _Format(_sqlite_value, page=16_376, row_overhead=8, entry_overhead=8),
    "PostgreSQL": _Format(_postgres_value, page=8168, row_overhead=32, entry_overhead=14),
    # The overheads include the 14 bytes of a version tag, which READ_COMMITTED_SNAPSHOT adds.
    "SQL Server": _Format(_sql_server_value, page=8096, row_overhead=24, entry_overhead=21, is_clustered=True),
}


@dataclass(frozen=True)
class RowSize:
    """The bytes of disk for each row, with its entries in the indexes."""

    staged: float
    live: float
    """In a table that was made from its staging table."""
    merged: float
    """In a table that was there already, so that the rows were added to its indexes one by one."""
    indexes: float
    """The part of `live` that the indexes take."""
    history: float = 0
    """The row's first version, in a table with history."""


def row_size(dialect: Dialect, target: TargetTable, company: str, sample: Sequence[Row]) -> RowSize:
    form = _FORMATS[dialect.title]
    columns = [[company], *(column_of(sample, at) for at in range(len(target.layout.names)))]
    columns += [[None]] * (len(target.live.columns) - len(columns))
    sizes = {
        column.name: fmean(form.value(column.sql_type, value) for value in values)
        for column, values in zip(target.live.columns, columns, strict=True)
    }
    row = form.row_overhead + sum(sizes.values())
    if row < form.page / 2:
        row = form.page / (form.page // row)  # A row is not split between two pages.

    key = target.live.primary_key

    def entry(names: Sequence[str]) -> float:
        return form.entry_overhead + sum(sizes[name] for name in {*names, *(key if form.is_clustered else ())})

    keys = sum(entry(index.columns) for index in target.live.indexes) + (0 if form.is_clustered else entry(key))
    entries = keys + (entry(target.version_index.columns) if target.version_index else 0)
    indexes = entries / _INDEX_FILL
    history = 0.0
    if target.layout.history:
        period = {VALID_FROM: form.value(MOMENT, "2000-01-01 00:00:00.000"), VALID_TO: form.value(MOMENT, None)}
        sizes |= period
        own = (index.columns for index in history_schema(dialect, target).indexes)
        own_entries = sum(form.entry_overhead + sum(map(sizes.__getitem__, names)) for names in own)
        history = row + sum(period.values()) + own_entries / _MERGED_INDEX_FILL
    return RowSize(row + keys / _INDEX_FILL, row + indexes, row + entries / _MERGED_INDEX_FILL, indexes, history)
