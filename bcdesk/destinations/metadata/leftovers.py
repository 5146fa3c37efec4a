"""What is known about the leftovers in one company's rows of a table. It is a row of bcdesk_settings.

The table's own record cannot say this, because two projects may write different companies with different mappings.
"""

from typing import Literal

import msgspec

from bcdesk.destinations.metadata.records import StoredField, TableRecord
from bcdesk.model.destination import Bookmark
from bcdesk.model.layout import Layout

LeftoverState = Literal["undecided", "kept", "emptying", "empty"]
"""`undecided` values wait for someone to choose, and are then `kept` or removed. `emptying` is a removal under way."""


class LeftoverColumn(msgspec.Struct, frozen=True):
    """A column that no longer follows the field that it was filled from."""

    no: int
    name: str
    state: LeftoverState


class ReplacedField(msgspec.Struct, frozen=True):
    """A field that got another name or type. If BC replaced it, rows deleted until then have the old field's values."""

    no: int
    former_name: str
    until: str = ""
    """The time when the company's rows were loaded again. It is empty until then."""
    state: Literal["undecided", "kept"] = "undecided"


class LeftoverRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    copied: tuple[int, ...] = ()
    """The fields that the last run copied."""
    columns: tuple[LeftoverColumn, ...] = ()
    flagged_rows: LeftoverState = "empty"
    """The state of the rows that were kept before `keep_deleted` was turned off."""
    is_company_kept: bool = False
    """The project no longer lists the company, and someone chose to keep its rows."""
    replaced: tuple[ReplacedField, ...] = ()
    history: Literal["on", "undecided", "kept", "empty"] = "empty"
    """Whether the last run kept a history, or else the state of the versions from before it was turned off."""

    def state_of(self, field: StoredField) -> LeftoverState | None:
        return next((old.state for old in self.columns if (old.no, old.name) == (field.no, field.name)), None)

    def with_state(self, columns: list[LeftoverColumn], state: LeftoverState) -> "LeftoverRecord":
        changed = (LeftoverColumn(old.no, old.name, state) if old in columns else old for old in self.columns)
        return msgspec.structs.replace(self, columns=tuple(changed))


def no_leftovers(layout: Layout) -> LeftoverRecord:
    copied = tuple(sorted(column.field.no for column in layout.columns))
    return LeftoverRecord(copied, history="on" if layout.history else "empty")


def field_number(bookmark_field: str) -> int:
    return int(bookmark_field.partition(":")[0])


def infer_leftovers(table: TableRecord, bookmark: Bookmark | None) -> LeftoverRecord:
    """The record for rows that have none yet, as after an upgrade. Their bookmark says what was last copied."""
    if bookmark:
        copied = set(map(field_number, bookmark.fields))
    else:
        copied = {field.no for field in table.fields if not field.retired or field.may_be_emptied}
    uncopied = [field for field in table.fields if field.retired and field.no not in copied]
    columns = tuple(LeftoverColumn(field.no, field.name, "undecided") for field in uncopied)
    return LeftoverRecord(tuple(sorted(copied)), columns)
