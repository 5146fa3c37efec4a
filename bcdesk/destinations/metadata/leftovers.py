"""What is known about the leftovers in one company's rows of a table. It is a row of bcdesk_settings.

The table's own record cannot say this, because two projects may write different companies with different mappings.
"""

from typing import Literal

import msgspec

from bcdesk.destinations.metadata.records import StoredField, TableRecord
from bcdesk.destinations.metadata.tables import MetadataTables
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import digest
from bcdesk.model.destination import Bookmark

LeftoverState = Literal["undecided", "kept", "emptying", "empty"]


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
    """When the company's rows were loaded again. Empty before that."""
    state: Literal["undecided", "kept"] = "undecided"


class LeftoverRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    copied: tuple[int, ...] = ()
    """The fields that the last run copied."""
    columns: tuple[LeftoverColumn, ...] = ()
    flagged_rows: LeftoverState = "empty"
    """Of the rows that were kept before `keep_deleted` was turned off."""
    is_company_kept: bool = False
    """The project no longer lists the company, and someone chose to keep its rows."""
    replaced: tuple[ReplacedField, ...] = ()

    def state_of(self, field: StoredField) -> LeftoverState | None:
        return next((each.state for each in self.columns if (each.no, each.name) == (field.no, field.name)), None)

    def with_state(self, columns: list[LeftoverColumn], state: LeftoverState) -> "LeftoverRecord":
        changed = (LeftoverColumn(each.no, each.name, state) if each in columns else each for each in self.columns)
        return msgspec.structs.replace(self, columns=tuple(changed))


def setting_name(table_key: str, company_id: str) -> str:
    """A digest, because a setting's name has at most 40 characters."""
    return "left:" + digest(f"{company_id} {table_key}")


def decode_leftovers(text: str | None) -> LeftoverRecord | None:
    """A damaged row counts as none."""
    try:
        return msgspec.json.decode(text or "", type=LeftoverRecord)
    except msgspec.DecodeError:
        return None


def write_leftovers(
    session: Session, metadata: MetadataTables, table_key: str, company_id: str, record: LeftoverRecord
) -> None:
    """Within a transaction."""
    metadata.settings.put(session, name=setting_name(table_key, company_id), value=msgspec.json.encode(record).decode())


def field_number(bookmark_field: str) -> int:
    return int(bookmark_field.partition(":")[0])


def first_record(table: TableRecord, bookmark: Bookmark | None) -> LeftoverRecord:
    """For rows that have no record yet, as after an upgrade. Their bookmark, if any, says what was last copied."""
    if bookmark:
        copied = set(map(field_number, bookmark.fields))
    else:
        copied = {field.no for field in table.fields if not field.retired or field.may_be_emptied}
    left = [field for field in table.fields if field.retired and field.no not in copied]
    return LeftoverRecord(
        tuple(sorted(copied)), tuple(LeftoverColumn(each.no, each.name, "undecided") for each in left)
    )
