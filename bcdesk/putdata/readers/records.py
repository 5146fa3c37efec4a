"""What a reader is given and what it yields, whatever the format of its file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import BinaryIO

from bcdesk.model.errors import InputError

MOST_ROW_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class ReadOptions:
    format: str
    """One of csv, json, xml and xlsx."""
    record_path: str = ""
    worksheet: str = ""
    cell_range: str = ""
    separator: str = ""
    encoding: str = ""
    raw_csv: bool = False
    """An apostrophe before text that looks like a formula is part of the text."""
    decimal_mark: str = ""
    date_order: str = ""
    """Either dmy or mdy, or empty if the file has to show it."""


@dataclass(frozen=True)
class Number:
    """A value that its file marks as a number, so that no question of notation arises."""

    value: Decimal
    shown: str
    """What a text field gets."""


@dataclass(frozen=True)
class Unreadable:
    cause: str
    """It is a mistake only if its column is used."""


RawValue = str | bool | Number | datetime | time | timedelta | Unreadable | None


@dataclass(frozen=True)
class Record:
    row: int
    """The line of a CSV file, the row of a worksheet, or the place among the records of JSON or XML, from 1."""
    cells: Mapping[str, RawValue]
    fault: str = ""
    """What is wrong with the row as a whole."""
    has_decimal_point: bool = True
    """Whether a point is known to be the decimal mark, unless other values show that it is not."""
    is_hidden: bool = False
    """Its worksheet does not show the row, for example because of a filter."""


@dataclass(frozen=True)
class InputFile:
    name: str
    data: BinaryIO
    options: ReadOptions
    is_column: Callable[[str], bool]
    """Whether a name stands for a field. That is how a header is told from a title."""
    letters: Mapping[str, str]
    """If all of a mapping's names could be a worksheet's column letters, the name of the field for each."""
    table_name: str
    warn: Callable[[str], None]

    def error(self, what: str, next_step: str) -> InputError:
        return InputError("putdata.file", f"{self.name}: {what}", next_step)

    def warn_of_other_table(self, named: str) -> None:
        if [*filter(str.isalnum, named.casefold())] != [*filter(str.isalnum, self.table_name.casefold())]:
            self.warn(f'{self.name} calls its records "{named[:80]}", and the table is {self.table_name}.')


def is_empty(value: RawValue) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
