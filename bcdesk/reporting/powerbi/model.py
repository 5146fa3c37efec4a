"""What a semantic model is made of."""

from dataclasses import dataclass
from typing import Literal

DataType = Literal["text", "integer", "amount", "number", "date", "flag"]


@dataclass(frozen=True)
class Column:
    name: str
    source: str
    """The column's name in the view."""
    data_type: DataType
    description: str
    hidden: bool = False
    sort_by: str = ""
    dax: str = ""
    """For a column that Power BI works out at each refresh, and that has no source."""


@dataclass(frozen=True)
class Table:
    name: str
    view: str
    description: str
    columns: tuple[Column, ...]
    date_key: str = ""
    """The column of days, if this is the date table."""

    @property
    def imported(self) -> list[Column]:
        return [column for column in self.columns if column.source]


@dataclass(frozen=True)
class Relationship:
    """Filters flow one way, from the table that has one row for each key to the table that has many."""

    many_table: str
    many_column: str
    one_table: str
    one_column: str
    active: bool = True


@dataclass(frozen=True)
class Measure:
    table: str
    name: str
    dax: str
    format: str
    description: str


@dataclass(frozen=True)
class Model:
    tables: tuple[Table, ...]
    relationships: tuple[Relationship, ...]
    measures: tuple[Measure, ...]
