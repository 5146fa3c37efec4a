"""Finds the field that a condition names. BC would silently ignore a condition on an unknown field."""

import re

from bcdesk.filters.syntax import Word
from bcdesk.model.names import did_you_mean
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.model.tables import Field, FieldType, Table
from bcdesk.model.values import utf16_length

_CHANGE_LOG_ENTRY = 405
_CHANGE_LOG_TIME = 2
_NUMBERED = re.compile(r"(?:field)?([0-9]{1,10})")
FILTERABLE_TYPES = frozenset(FieldType) - {FieldType.BLOB, FieldType.MEDIA, FieldType.MEDIA_SET}


def field_number(name: str) -> int | None:
    match = _NUMBERED.fullmatch(name.strip().lower())
    return int(match[1]) if match else None


def simplified_name(name: str) -> str:
    """A form that is the same for a field's name and for its default column name."""
    return "".join(filter(str.isalnum, name.replace("%", "percent").casefold()))


def fits_field(field: Field, text: str) -> bool:
    """BC counts a text's length in UTF-16 units."""
    return not field.length or utf16_length(text) <= field.length


def can_filter(field: Field, table: Table) -> bool:
    """Whether `find_field` accepts it."""
    is_flow_filter = field.kind == "FlowFilter" and not table.endpoint
    is_usable = field.state != "Removed" and field.enabled and field.type in FILTERABLE_TYPES
    return is_usable and not is_flow_filter and field not in table.added_fields


def find_field(word: Word, table: Table) -> Field:
    found = _candidates(word, table)
    if not found:
        suggestion = did_you_mean(word.text, (field.name for field in table.fields))
        raise word.error(
            f'There is no field "{word.text[:80]}" in {table}.',
            sentences(suggestion.strip(), Remedy.LIST_FIELDS.of(table.ref)),
        )
    if len(found) > 1:
        choices = " or ".join(f"Field{field.no} ({field.name})" for field in found)
        raise word.error(f'"{word.text}" fits several fields of {table}.', f"Write the number: {choices}.")
    field = found[0]
    if field in table.added_fields:
        raise word.error(f'"{field.name}" is bcdesk\'s own column, which BC does not know.', "Remove the condition.")
    if field.state == "Removed" or not field.enabled:
        raise word.error(f'"{field.name}" is {field.why_unavailable}.', "Remove the condition.")
    if field.kind == "FlowFilter" and not table.endpoint:
        raise word.error(
            f'"{field.name}" is a FlowFilter. It selects no rows, and only limits what FlowFields add up.',
            "Remove the condition. For totals over a period, copy the table of entries and filter that.",
        )
    if field.type not in FILTERABLE_TYPES:
        raise word.error(f'"{field.name}" is a {field.type}, which cannot be filtered.', "Remove the condition.")
    return field


def _candidates(word: Word, table: Table) -> list[Field]:
    """The fields of the strictest reading that fits any."""
    number = field_number(word.text)
    # Quotes make it a name, for the table that has a field called Field1.
    if number is not None and not word.quote:
        return [field for field in table.fields if field.no == number]
    name, loose = _normalized_name(word.text), simplified_name(word.text)
    is_log_time = table.id == _CHANGE_LOG_ENTRY and loose == "datetime"
    return (
        [field for field in table.fields if table.endpoint and field.name == word.text.strip()]
        or [field for field in table.fields if _normalized_name(field.name) == name]
        or [field for field in table.fields if name and _normalized_name(field.caption) == name]
        or [field for field in table.fields if loose and simplified_name(field.name) == loose]
        or [field for field in table.fields if field.no == (_CHANGE_LOG_TIME if is_log_time else number)]
    )


def _normalized_name(name: str) -> str:
    return " ".join(name.casefold().split())
