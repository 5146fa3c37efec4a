"""Compares a mapping with the table as Business Central describes it now."""

import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from bcdesk.mapping.file import MappingEntry, MappingFile
from bcdesk.mapping.names import NO_COLUMNS, default_names, field_label, fold_name, sql_name
from bcdesk.model.endpoints import is_property_number
from bcdesk.model.flow_filters import is_date_filter
from bcdesk.model.layout import OWN_COLUMNS
from bcdesk.model.names import did_you_mean
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.model.tables import DIMENSION_CODE_LENGTH, ROW_VERSION, SYSTEM_FIELDS, SYSTEM_ID, Field, FieldType, Table

ALWAYS_COPIED = tuple(field for field in SYSTEM_FIELDS if field.no in (SYSTEM_ID, ROW_VERSION))
FLOW_FIELD_COST = "A FlowField changes without its row changing, so every sync must read it for every row."


@dataclass(frozen=True)
class Finding:
    level: Literal["error", "warning"]
    code: str
    what: str
    fix: Wording
    line: int = 0
    """This is 0 for a mapping that was not read from a file."""
    index: int | None = None
    """The entry's place in `entries`, or None for a finding about the whole mapping."""

    @property
    def text(self) -> Wording:
        return sentences(self.what, self.fix)


def check_mapping(mapping: MappingFile, table: Table, known: Mapping[int, str] = NO_COLUMNS) -> list[Finding]:
    """Lists all that is wrong or costly. The `known` columns tell a field that BC has dropped from a mistake."""
    mapping = mapping.numbered_for(table)
    findings = [replace(finding, line=mapping.line) for finding in _check_table(mapping, table, known)]
    by_name = {_normalize(field.name): field for field in table.fields}
    mapped = {entry.column_no for entry in mapping.entries}
    unmapped = [field.name for field in table.always_copied if field.no not in mapped]
    reserved = set(map(fold_name, (*OWN_COLUMNS, *unmapped)))
    first_of_field: dict[int, int] = {}
    first_of_column: dict[str, int] = {}
    for index, entry in enumerate(mapping.entries):
        if refusal := _check_function(entry, table):
            # It is the only fault to name, since a field may stand many times with different functions.
            findings.append(replace(refusal, line=entry.line, index=index))
            continue
        found = [*_check_field(entry, table, by_name, known), *_check_column(entry, reserved)]
        same_field = first_of_field.setdefault(entry.column_no, index)
        same_column = first_of_column.setdefault(fold_name(entry.mapped_name), index)
        if same_field != index:
            label = f"The dimension {entry.dimension}" if entry.dimension else _label(entry)
            what = f"{label} is already mapped{_on_line(mapping.entries[same_field])}."
            found.append(Finding("error", "mapping.field_twice", what, "Remove one of the two entries."))
        elif same_column != index and entry.mapped_name:
            other = mapping.entries[same_column]
            first = _short_label(other) + _on_line(other)
            what = f'{_label(entry)} goes to the column "{entry.mapped_name}", like {first}.'
            fix = "Give one of them another MappedName; upper and lower case count as the same."
            found.append(Finding("error", "mapping.column_twice", what, fix))
        findings += (replace(finding, line=entry.line, index=index) for finding in found)
    return findings


def check_key(table: Table) -> Iterator[Finding]:
    for no in table.key:
        field = table.by_number.get(no)
        if field is None or field.why_unavailable:
            state = f"is {field.why_unavailable}" if field else "does not exist"
            label = _lower_first(field_label(no, field.name if field else ""))
            what = f"Key {label} of {table} {state}, so its rows cannot be told apart."
            yield Finding("error", "mapping.key_unavailable", what, "Take this table out of the project.")


def _check_table(mapping: MappingFile, table: Table, known: Mapping[int, str]) -> Iterator[Finding]:
    spellings = (table.name, sql_name(table.name), table.caption or table.name, str(table.ref), f"table{table.id}")
    if _letters_only(mapping.table_name) not in map(_letters_only, spellings):
        what = f'It is a mapping of "{mapping.table_name}", not of {table}.'
        fix = f'Choose the right file or table. If both are right, change the name in the file to "{table.name}".'
        yield Finding("error", "mapping.other_table", what, fix)
    yield from check_key(table)
    for no in table.key:
        field = table.by_number.get(no)
        if field and not field.why_unavailable and all(entry.column_no != no for entry in mapping.entries):
            what = f"Key {_lower_first(field_label(no, field.name))} is not mapped, so rows could not be told apart."
            name = default_names(table, known)[no]
            number = "" if table.endpoint else f'"FieldNo": {no}, '
            fix = f'Add {{{number}"FieldName": "{field.name}", "MappedName": "{name}"}}.'
            yield Finding("error", "mapping.key_unmapped", what, fix)


def _check_field(
    entry: MappingEntry, table: Table, by_name: Mapping[str, Field], known: Mapping[int, str]
) -> Iterator[Finding]:
    field = table.by_number.get(entry.no)
    named = by_name.get(_normalize(entry.field_name))
    was_copied = entry.no in known
    left_out = "It is left out, and a column that it already has keeps its data. Remove the entry to end this warning."
    if field is None:
        if was_copied:
            yield Finding("warning", "mapping.field_gone", f"{_label(entry)} is no longer in {table}.", left_out)
        else:
            fix: Wording = Remedy.REMOVE_ENTRY.of(table.id)
            if table.endpoint:
                hint = did_you_mean(entry.field_name, (other.name for other in table.fields))
                fix = f"{hint}Correct FieldName, or remove the entry."
            elif named:
                fix = f'"{named.name}" is field {named.no}: change FieldNo, or remove the entry.'
            yield Finding("error", "mapping.unknown_field", f"{_label(entry)} does not exist in {table}.", fix)
        return
    if entry.field_name and not _is_called(field, entry.field_name, named):
        what = f'Field {field.no} of {table} is "{field.name}", not "{entry.field_name}".'
        fix = f'If that is the field you want, change FieldName to "{field.name}".'
        if named:
            fix += f' For "{named.name}", change FieldNo to {named.no}.'
        # An update may rename a field that is already being copied, and that should not stop its table.
        yield Finding("warning" if was_copied and not named else "error", "mapping.name_differs", what, fix)
    if field.why_unavailable:
        what = f"{_label(entry)} is {field.why_unavailable}."
        holds_data = field.state != "Removed" and field.enabled and field.kind != "FlowFilter"
        if holds_data and not was_copied:
            yield Finding("error", "mapping.unsupported_field", what, "Remove the entry.")
        elif field.no not in table.key:
            yield Finding("warning", "mapping.field_gone", what, left_out)
    elif field.is_flow_field:
        what = f"{_label(entry)} is a FlowField. {FLOW_FIELD_COST}"
        yield Finding("warning", "mapping.flow_field", what, "Remove the entry unless you need it.")
    elif field.is_likely_flow_filter and is_date_filter(field.name):
        what = f"{_label(entry)} is by its name a FlowFilter, which can change daily in every row and so fail a verify."
        yield Finding("warning", "mapping.flow_filter", what, "Remove the entry unless it is stored text.")


def can_hold_set(field: Field) -> bool:
    return field.type == FieldType.INTEGER and field.kind == "Normal"


def _check_function(entry: MappingEntry, table: Table) -> Finding | None:
    if not entry.function:
        return None
    field = table.by_number.get(entry.no)
    fix = """Remove the entry. To copy the field's own value instead, take "Function" out of it in the file."""
    if not entry.dimension:
        why = "which bcdesk cannot carry out. It knows only DimensionFromSet(CODE)"
    elif table.endpoint:
        why, fix = "which an endpoint cannot have", "Remove the entry, or read the table through the connector."
    elif not table.per_company:
        why = "but all companies share the table, and each has its own dimension sets"
    elif len(entry.dimension) > DIMENSION_CODE_LENGTH or not entry.dimension.isprintable():
        why, fix = f"but a dimension's code has up to {DIMENSION_CODE_LENGTH} printable characters", "Correct the code."
    elif field and not can_hold_set(field):
        kind = "a FlowField" if field.is_flow_field else f"of the type {field.type_name}"
        why = f"but it is {kind}, and a set's id is a stored Integer"
        fix = 'Give the entry the number of the field "Dimension Set ID", which is 480 in most tables.'
    else:
        return None
    return Finding("error", "mapping.function", f'{_label(entry)} has the Function "{entry.function}", {why}.', fix)


def _check_column(entry: MappingEntry, reserved: set[str]) -> Iterator[Finding]:
    name = entry.mapped_name
    if not name.strip():
        fix = f'Add one, such as "MappedName": "{sql_name(entry.field_name)}".'
        yield Finding("error", "mapping.bad_name", f"{_label(entry)} has no MappedName.", fix)
    elif any(unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp") for character in name):
        what = f"The MappedName {name!r} holds a control character."
        yield Finding("error", "mapping.bad_name", what, "Type the name again without it.")
    elif fold_name(name) in reserved:
        what = f'bcdesk needs the column "{name}" for itself.'
        yield Finding("error", "mapping.reserved_name", what, f"Give {_short_label(entry)} another MappedName.")


def _is_called(field: Field, name: str, named: Field | None) -> bool:
    """Punctuation is overlooked, unless it is what tells two fields apart, as with `Profit` and `Profit %`."""
    if _normalize(name) == _normalize(field.name):
        return True
    spellings = (field.name, sql_name(field.name), field.caption or field.name)
    return named is None and _letters_only(name) in map(_letters_only, spellings)


def _normalize(name: str) -> str:
    return " ".join(fold_name(name).split())


def _letters_only(name: str) -> str:
    return "".join(filter(str.isalnum, fold_name(name)))


def _label(entry: MappingEntry) -> str:
    return field_label(entry.no, entry.field_name)


def _lower_first(label: str) -> str:
    return label[0].lower() + label[1:]


def _short_label(entry: MappingEntry) -> str:
    if entry.dimension:
        return f"the dimension {entry.dimension}"
    return entry.field_name if is_property_number(entry.no) else f"field {entry.no}"


def _on_line(entry: MappingEntry) -> str:
    return f" on line {entry.line}" if entry.line else ""
