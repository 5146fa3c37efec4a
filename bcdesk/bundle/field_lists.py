"""Which fields of each table are copied, masked and left out, as the runbook lists them.

Only Business Central knows all of a table's fields. So its last answer is kept beside the tasks, and the runbook comes
out the same whether or not it can be asked.
"""

from contextlib import suppress

import msgspec

from bcdesk.files.reading import read_text
from bcdesk.model.errors import BcdeskError
from bcdesk.model.values import digest
from bcdesk.project import Project, TableSettings
from bcdesk.reporting.dictionary.reading import Dictionary

FIELD_LISTS = "tasks/fields.json"


class FieldList(msgspec.Struct):
    copied: list[str]
    """These are the fields that are not masked."""
    masked: dict[str, str]
    left_out: list[str]
    personal_in_clear: list[str]


def list_key(project: Project, entry: TableSettings) -> str:
    """It changes with the entry's masks and mapping, so that a list is never shown for other settings than its own."""
    masks = [sorted(each.mask.items()) for each in project.settings.tables if each.number == entry.number]
    mapping = ""
    # Classic scripts get their mappings when they are first written, which must not outdate the list.
    if entry.mapping and project.settings.bundle.style != "classic":
        with suppress(BcdeskError):
            mapping = project.mapping(entry.mapping).dumps()
    return digest(repr((entry.ref, masks, mapping)))


def field_lists_text(project: Project, dictionary: Dictionary) -> str:
    lists = {
        list_key(project, entry.settings): FieldList(
            [column.field.name for column in entry.columns if column.field and not column.mask],
            entry.masked,
            list(entry.fields_left_out),
            list(entry.personal_in_clear),
        )
        for entry in dictionary.tables
    }
    return msgspec.json.format(msgspec.json.encode(lists), indent=1).decode() + "\n"


def stored_field_lists_text(project: Project) -> str:
    path = project.path(FIELD_LISTS)
    return read_text(path, "list of fields") if path.exists() else ""


def parse_field_lists(text: str) -> dict[str, FieldList]:
    """A damaged file gives no lists, and is written anew once Business Central answers."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(text, type=dict[str, FieldList])
    return {}
