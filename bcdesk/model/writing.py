"""Writing records to Business Central, in batches. docs/reference/write-protocol.md has the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import Final, Protocol

from bcdesk.model.tables import FieldType

MOST_BATCH_ROWS = 1000
UNKNOWN_OUTCOME = "writer.unknown_outcome"
"""The code of the one error after which a batch may have been written."""

WRITABLE_TYPES = frozenset(FieldType) - {
    FieldType.BLOB,
    FieldType.MEDIA,
    FieldType.MEDIA_SET,
    FieldType.TABLE_FILTER,
    FieldType.ENUM,
}
"""A field must also be Normal, enabled, not removed, and no system field."""


class Absent(Enum):
    ABSENT = "absent"


ABSENT: Final = Absent.ABSENT
"""A cell that says nothing: the field or dimension stays as it is. In a key it counts as blank."""

Value = str | int | bool | None
"""A value in the connector's form.

Text, Code, DateFormula, RecordId and a dimension's value code are strings. Integer and Option (the ordinal) are ints,
and Boolean is a bool. BigInteger, Duration (milliseconds) and Decimal (no exponent or grouping) are strings. Guid is a
string without braces. Date is "2024-03-05" or "C2024-12-31", Time is "14:30:25.12", and DateTime is
"2024-03-05T14:30:25.12Z". Only those three may be None, which is their blank.
"""

Cell = Value | Absent


class Action(StrEnum):
    PUT = "put"
    DELETE = "delete"


class Outcome(StrEnum):
    INSERTED = "inserted"
    MODIFIED = "modified"
    UNCHANGED = "unchanged"
    DELETED = "deleted"
    ABSENT = "absent"
    """There was no record to delete."""
    FAILED = "failed"
    """Only a preview gives this."""


@dataclass(frozen=True)
class WriteColumn:
    field: int
    validate: bool = False
    dimension: str = ""
    """With a dimension's code, the column holds that dimension's value, and `field` holds the dimension set's id."""


@dataclass(frozen=True)
class Batch:
    id: str
    """A GUID that is new for each batch. Sent again, the batch gives its first result again, a failure too."""
    table: int
    action: Action
    columns: Sequence[WriteColumn]
    """They are applied in this order, but the key first and dimensions last. A deletion uses only the key."""
    rows: Sequence[Sequence[Cell]]
    """At most `MOST_BATCH_ROWS`, each with one cell for each column."""
    validate_on_insert: bool = False
    validate_on_modify: bool = False
    validate_on_delete: bool = False


@dataclass(frozen=True)
class RowResult:
    outcome: Outcome
    key: tuple[Value, ...] = ()
    """The primary key that the record has, in the key's order. A preview does not draw from a number series."""
    changed: tuple[int, ...] = ()
    """For a modified record, the indexes of the columns whose values differed."""


@dataclass(frozen=True)
class RowFailure:
    row: int
    """The index in the batch's rows, from 0."""
    column: int | None = None
    """The index in the batch's columns, or None if the record as a whole was refused."""
    message: str = ""


@dataclass(frozen=True)
class BatchResult:
    """A write gives either a result for every row, or one failure, in which case none of the batch's rows went in.

    A preview gives a result for every row, and a failure for each row whose outcome is FAILED.
    """

    rows: tuple[RowResult, ...] = ()
    failures: tuple[RowFailure, ...] = ()


class RecordWriter(Protocol):
    """Writes to one company. `bcdesk.bc.writing.open_writer(source, company)` gives one.

    What concerns the whole batch raises a BcdeskError, such as a missing app, a refused table or a missing permission.
    Nothing of the batch was then written, unless the error's code is `UNKNOWN_OUTCOME`.
    """

    def write(self, batch: Batch) -> BatchResult: ...

    def preview(self, batch: Batch) -> BatchResult:
        """Compares the rows with BC's records. It runs no trigger, so a write can still fail in BC's validation."""
        ...

    def result_of(self, batch_id: str) -> BatchResult | None:
        """What `write` gave for a batch in the last 30 days, or None if BC has not carried that batch out."""
        ...
