"""An endpoint's settings for finding changes, as a form offers and checks them."""

from collections.abc import Mapping

from pydantic import ValidationError

from bcdesk.model.errors import InputError
from bcdesk.model.tables import FieldType, Table
from bcdesk.model.tracking import NO_PROPERTY, stamp_of
from bcdesk.project import TableSettings
from bcdesk.project.section import first_invalid_value

NAMES = {
    "modified_at": "Modified at",
    "overlap": "Overlap",
    "scan_every": "Scan every",
    "compare_every": "Compare every",
}


def stamp_choices(table: Table, present: str) -> dict[str, str]:
    """The values of `modified_at`, each with its words. The present one is among them even if it is wrong."""
    moments = {field.name: field.name for field in table.fields if field.type == FieldType.DATE_TIME}
    choices = {"": f"Automatic: {stamp_of(table)[0] or 'none'}", **moments, NO_PROPERTY: "None: compare every value"}
    return choices if present in choices else choices | {present: present}


def with_tracking(entry: TableSettings, table: Table, texts: Mapping[str, str]) -> TableSettings:
    try:
        changed = TableSettings.model_validate(entry.model_dump() | {key: texts[key].strip() for key in NAMES})
    except ValidationError as error:
        first = error.errors()[0]
        subject = f'"{NAMES[str(first["loc"][0])]}"'
        raise InputError("project.invalid", *first_invalid_value(error).about(subject)) from None
    stamp_of(table, changed.modified_at)
    return changed
