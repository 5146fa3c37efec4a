"""The columns of a replicated table, and the form that values take between a source and a destination.

| Field type | Value |
|---|---|
| Integer, Option, BigInteger, Duration | int |
| Boolean | bool |
| Blob | bytes, or None when empty |
| Decimal | text with no exponent, trailing zeros or negative zero |
| Date, Time, DateTime | `2024-03-05`, `14:30:25.120`, `2024-03-05 14:30:25.120` (UTC); None when blank |
| any other | text; a Guid is in lower case |

A key holds no None, so there blanks and closing dates look as BC stores them: see `values`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

from bcdesk.model.tables import ROW_VERSION, SYSTEM_FIELDS, SYSTEM_ID, Field, FieldType, Table

COMPANY_COLUMN = "_company"
CLOSING_COLUMN = "_closing"
DELETED_COLUMN = "_deleted"
DELETED_AT_COLUMN = "_deleted_at"
OWN_COLUMNS = (COMPANY_COLUMN, CLOSING_COLUMN, DELETED_COLUMN, DELETED_AT_COLUMN)

Row = tuple[Any, ...]
"""A value per column of a layout, then the closing flag if the layout has one."""


class ColumnarRows(Sequence[Row]):
    """A page that is held by column, because most work on a page goes column by column, and transposing it is slow."""

    def __init__(self, columns: Sequence[Sequence[Any]]) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(self.columns[0])

    def __iter__(self) -> Iterator[Row]:
        return zip(*self.columns, strict=True)

    def __getitem__(self, at: Any) -> Any:
        cells = [column[at] for column in self.columns]
        return ColumnarRows(cells) if isinstance(at, slice) else tuple(cells)

    def column(self, position: int) -> Sequence[Any]:
        return self.columns[position]

    def as_csv(self, prefix: bytes) -> tuple[bytes, Sequence[Row]]:
        """The rows that the source has at hand as lines of CSV, each after `prefix`, and then the other rows.

        The lines are checked, but keep the source's spelling: `null` for None, `true`, a decimal with leading or
        trailing zeros, a time without its milliseconds, and a moment as `2024-03-05T14:30:25.12Z`.
        """
        return b"", self


def column_of(rows: Sequence[Row], position: int) -> Sequence[Any]:
    return rows.column(position) if isinstance(rows, ColumnarRows) else [row[position] for row in rows]


@dataclass(frozen=True)
class Column:
    name: str
    field: Field


@dataclass(frozen=True)
class Adoption:
    """Permission to take over a table that bcdesk did not make, with the column types that it has."""

    company: str
    """Whose rows the table is taken to hold."""
    several_companies: bool
    confirmed: bool


class Transform(Protocol):
    """Changes values on their way from BC to a sink. bcdesk/transforms/__init__.py has the rules."""

    @property
    def definition(self) -> str:
        """Says all that decides the result. It is part of the fingerprint, so a change to it reloads the table."""

    def apply(self, column: Column, values: Sequence[Any]) -> Sequence[Any]:
        """Returns a page's values of one column, changed or as they are."""


@dataclass(frozen=True)
class Layout:
    """Which fields of a table are copied, and under what names. The key, SystemId and row version are among them."""

    output: str
    table: Table
    columns: tuple[Column, ...]
    keep_deleted: bool = False
    """Rows that leave BC are flagged instead of deleted."""
    adoption: Adoption | None = None
    transforms: tuple[Transform, ...] = ()
    marks_closing: bool = False
    """Every closing date looks as it does in a key. A file needs that, since the flag does not say which date it is."""
    history: bool = False
    """Every version of a row is kept in a second table."""

    @cached_property
    def positions(self) -> dict[int, int]:
        """Where each field number lies in a row."""
        positions = {column.field.no: position for position, column in enumerate(self.columns)}
        if self.table.identity in positions:
            positions[SYSTEM_ID] = positions[self.table.identity]
        return positions

    @cached_property
    def fields_left_out(self) -> tuple[str, ...]:
        """The names of the fields that could be copied and are not. They are the same for every company."""
        available = (field for field in self.table.fields if not field.why_unavailable)
        return tuple(field.name for field in available if field.no not in self.positions)

    @cached_property
    def has_closing(self) -> bool:
        """OData does not tell a closing date from its day."""
        return not self.table.endpoint and any(column.field.type == FieldType.DATE for column in self.columns)

    @property
    def has_flow_fields(self) -> bool:
        return any(column.field.is_flow_field for column in self.columns)

    @cached_property
    def dimensions(self) -> dict[int, list[Column]]:
        """The dimension columns, by the field that holds their set's id. A table's whole layout has that field too."""
        by_field: dict[int, list[Column]] = {}
        for column in self.columns:
            if column.field.dimension:
                by_field.setdefault(column.field.source_no, []).append(column)
        return by_field

    @property
    def names(self) -> list[str]:
        """A name for each value of a row."""
        names = [column.name for column in self.columns]
        return [*names, CLOSING_COLUMN] if self.has_closing else names

    def to_rows(self, columns: list[Sequence[Any]]) -> ColumnarRows:
        """Every value that is read from BC passes through here, so no code ever sees it before the transforms have.

        The key, the SystemId, the row version and a set's id are never transformed, because BC is asked by them.
        """
        for transform in self.transforms:
            for at, column in enumerate(self.columns):
                if column.field.no not in (*self.table.key, self.table.identity, ROW_VERSION, *self.dimensions):
                    columns[at] = transform.apply(column, columns[at])
        return ColumnarRows(columns)

    def key_of(self, row: Row) -> Row:
        return tuple(row[self.positions[no]] for no in self.table.key)

    def id_of(self, row: Row) -> str:
        system_id: str = row[self.positions[SYSTEM_ID]]
        return system_id

    def by_id(self, rows: Iterable[Row]) -> dict[str, Row]:
        return {self.id_of(row): row for row in rows}

    def are_distinct(self, rows: Sequence[Row]) -> bool:
        """Whether no two rows share an id or a key."""
        keys = zip(*(column_of(rows, self.positions[no]) for no in self.table.key), strict=True)
        return len(set(column_of(rows, self.positions[SYSTEM_ID]))) == len(set(keys)) == len(rows)

    def version_of(self, row: Row) -> int:
        version: int = row[self.positions[ROW_VERSION]]
        return version

    def with_fields(self, *numbers: int) -> "Layout":
        """The same table with just these fields, in this order."""
        return replace(self, columns=tuple(self.columns[self.positions[no]] for no in numbers))


@dataclass(frozen=True)
class FieldRange:
    """The rows whose whole-number field lies between two values, both included."""

    field: Field
    low: int
    high: int


_LAST_VERSION = 2**63 - 1


def version_range(start: int = 0, below: int | None = None) -> FieldRange:
    return FieldRange(SYSTEM_FIELDS[-1], start, _LAST_VERSION if below is None else below - 1)


def is_version(value: object) -> bool:
    """Whether BC can have given it. Another program may have stored anything."""
    return isinstance(value, int) and value >= 0
