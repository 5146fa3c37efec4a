"""A mapping as an editor shows and changes it. Each change makes a new one, so that undoing is going back."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bcdesk.mapping.checks import ALWAYS_COPIED, Finding, can_hold_set, check_mapping
from bcdesk.mapping.file import MappingEntry, MappingFile
from bcdesk.mapping.names import claim_name, default_names, fold_name, sql_name
from bcdesk.mapping.personal import personal_kind
from bcdesk.mapping.standard_tables import flow_field_alternative
from bcdesk.model.endpoints import is_property_number
from bcdesk.model.layout import OWN_COLUMNS
from bcdesk.model.remedies import Wording
from bcdesk.model.tables import (
    ENDPOINT_ID,
    ENDPOINT_TAG,
    Field,
    FieldType,
    Table,
    dimension_field,
    is_dimension_number,
    source_number,
)

_OWN_FIELDS = (*ALWAYS_COPIED, ENDPOINT_ID, ENDPOINT_TAG)
_SET_FIELD = "Dimension Set ID"
_TABLES_OF_SETS = (480, 481)


def set_fields(table: Table) -> list[int]:
    """The fields that by their names hold a set's id. A mapping may name any other Integer field as well."""
    if table.endpoint or not table.per_company or table.id in _TABLES_OF_SETS:
        return []
    named = (field for field in table.fields if field.name.casefold().endswith(_SET_FIELD.casefold()))
    return [field.no for field in named if can_hold_set(field) and not field.why_unavailable]


def main_set_field(table: Table) -> int | None:
    """The row's own set. A journal line may also have another, such as New Dimension Set ID."""
    return next((no for no in set_fields(table) if table.by_number[no].name.casefold() == _SET_FIELD.casefold()), None)


def has_validation(mapping: MappingFile) -> bool:
    on_events = mapping.validate_on_insert or mapping.validate_on_modify or mapping.validate_on_delete
    return on_events or any(entry.validate for entry in mapping.entries)


def keeping_validation(mapping: MappingFile, versions: Sequence[MappingFile]) -> MappingFile:
    """Puts back the Validate flags that an edit dropped unseen. `versions` are the earlier ones, oldest first."""
    flags = {entry.column_no: entry.validate for version in versions for entry in version.entries}
    last = versions[-1]
    return replace(
        mapping,
        entries=[
            replace(entry, validate=True) if flags.get(entry.column_no) and entry not in last.entries else entry
            for entry in mapping.entries
        ],
        validate_on_insert=mapping.validate_on_insert or last.validate_on_insert,
        validate_on_modify=mapping.validate_on_modify or last.validate_on_modify,
        validate_on_delete=mapping.validate_on_delete or last.validate_on_delete,
    )


@dataclass(frozen=True)
class FieldRow:
    no: int
    name: str
    field: Field | None
    """This is None where Business Central has no such field, or was not asked."""
    index: int | None
    """Its place among the mapping's entries, or None if it is not mapped."""
    column: str
    default: str
    validate: bool = False
    is_key: bool = False
    level: str = ""
    """`error`, `warning` or empty."""
    note: Wording = ""
    is_personal: bool = False
    """By its name it is likely to hold personal data."""

    @property
    def is_dimension(self) -> bool:
        return is_dimension_number(self.no)

    @property
    def source_no(self) -> int:
        """BC's number of the field. For a dimension, it is that of the field with the set's id."""
        return source_number(self.no)

    @property
    def is_always_copied(self) -> bool:
        return self.field in _OWN_FIELDS

    @property
    def is_required(self) -> bool:
        return self.is_key or self.is_always_copied

    @property
    def label(self) -> str:
        """A word or two that stand for the note in a list."""
        field = self.field
        if self.level or self.is_required:
            return self.level.capitalize() or ("Key" if self.is_key else "Required")
        if not field or field.dimension:
            return ""
        if field.state != "No":
            return "Obsolete"
        if field.kind != "Normal":
            return "FlowField" if field.is_flow_field else "FlowFilter"
        if field.why_left_out:
            return str(field.type) if field.enabled else "Disabled"
        return "Personal data" if self.is_personal else ""

    @property
    def is_included(self) -> bool:
        return self.index is not None or self.is_always_copied


@dataclass(frozen=True)
class MappingEditor:
    mapping: MappingFile
    table: Table | None = None
    """This is None offline, or for a table that is gone."""
    known: Mapping[int, str] = dataclasses.field(default_factory=dict)
    """The columns that the database has, by field number."""
    dimensions: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """The names of the dimensions to offer, by their codes."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "mapping", self.mapping.numbered_for(self.table))

    @cached_property
    def findings(self) -> list[Finding]:
        """Offline, the mapping is checked against itself, which still finds collisions and unusable names."""
        fields = tuple(Field(entry.no, entry.field_name, FieldType.INTEGER) for entry in self.mapping.entries)
        return check_mapping(self.mapping, self.table or Table(0, self.mapping.table_name, (), fields), self.known)

    @cached_property
    def rows(self) -> list[FieldRow]:
        """Entries for fields that are gone come first, since they are what needs correcting."""
        places: dict[int, list[int | None]] = defaultdict(list)
        for index, entry in enumerate(self.mapping.entries):
            places[entry.column_no].append(index)
        fields = self._fields
        numbers = [*(no for no in places if no not in fields), *fields]
        return [self._row(no, fields.get(no), index) for no in numbers for index in places.get(no) or [None]]

    @cached_property
    def _fields(self) -> dict[int, Field]:
        """The table's fields. One that holds a set's id is followed by the dimensions that are offered or mapped."""
        if not self.table:
            return {}
        codes = defaultdict(set, {no: set(self.dimensions) for no in set_fields(self.table)})
        for entry in self.mapping.entries:
            if entry.dimension:
                codes[entry.no].add(entry.dimension)
        groups = (
            [field, *(dimension_field(field.no, code) for code in sorted(codes[field.no]))]
            for field in self.table.fields
        )
        return {field.no: field for group in groups for field in group}

    @cached_property
    def _defaults(self) -> dict[int, str]:
        of_dimensions = {no: sql_name(field.dimension) for no, field in self._fields.items() if field.dimension}
        return default_names(self.table) | of_dimensions if self.table else {}

    @cached_property
    def _worst_findings(self) -> dict[int | None, Finding]:
        """The worst finding for each entry, by its index. A collision marks both of its entries."""
        errors_last = sorted(self.findings, key=lambda finding: finding.level == "error")
        worst = {finding.index: finding for finding in errors_last}
        refused = {finding.index for finding in self.findings if finding.code == "mapping.function"}
        names = [
            None if index in refused else fold_name(entry.mapped_name)
            for index, entry in enumerate(self.mapping.entries)
        ]
        for finding in self.findings:
            if finding.code == "mapping.column_twice" and finding.index is not None:
                worst[names.index(names[finding.index])] = finding
        return worst

    def _row(self, no: int, field: Field | None, index: int | None) -> FieldRow:
        entry = None if index is None else self.mapping.entries[index]
        name, column = (entry.field_name, entry.mapped_name) if entry else ("", "")
        if field:
            name = field.name
        elif entry and entry.dimension:
            name = dimension_field(entry.no, entry.dimension).name
        if not entry and field in _OWN_FIELDS:
            column = self.known.get(no, name)
        default, is_key = self._defaults.get(no) or sql_name(name), bool(self.table and no in self.table.key)
        row = FieldRow(no, name, field, index, column, default, validate=bool(entry and entry.validate), is_key=is_key)
        row = replace(row, is_personal=bool(self.table and field and personal_kind(self.table, field)))
        if entry and (finding := self._worst_findings.get(index)):
            return replace(row, level=finding.level, note=finding.text)
        if row.is_key and not entry:
            return replace(row, level="error", note="A key field must be copied. Tick it.")
        return replace(row, note=self._note(row))

    def _note(self, row: FieldRow) -> str:
        field = row.field
        if not (field and self.table):
            return ""
        if row.is_required:
            return "Part of the key, so always copied." if row.is_key else "Always copied: syncing rests on it."
        if field.dimension:
            source = self.table.by_number[field.source_no].name
            return f"The code of {self.dimensions.get(field.dimension) or field.dimension} in the row's {source}."
        if not row.is_included and any(entry.dimension and entry.no == row.no for entry in self.mapping.entries):
            return "Copied to SQL all the same, since its dimension columns are kept up to date by it."
        if field.why_left_out and not row.is_included:
            reason = field.why_left_out[0].upper() + field.why_left_out[1:]
            return f"{reason}. {flow_field_alternative(self.table, field)}".strip()
        if field.state == "Pending":
            return "Obsolete: a later version of Business Central will remove it."
        return "May be personal data." if row.is_personal else ""

    def with_fields(self, rows: Iterable[FieldRow], *, costly_too: bool = True) -> MappingFile:
        """Without `costly_too`, FlowFields, Blobs, media and dimensions stay as they are."""
        entries = list(self.mapping.entries)
        taken = {fold_name(name) for name in (*OWN_COLUMNS, *(row.column for row in self.rows))}
        for row in rows:
            field = row.field
            if row.is_included or not field or field.why_unavailable:
                continue
            if (field.why_left_out or field.dimension) and not (costly_too or row.is_key):
                continue
            if field.dimension:
                later = (at for at, entry in enumerate(entries) if entry.no > field.source_no)
                entries.insert(next(later, len(entries)), self._dimension_entry(row, field.dimension, taken))
                continue
            is_property = is_property_number(row.no)
            name = claim_name(self.known.get(row.no, row.default), "_2" if is_property else f"_{row.no}", taken)
            later = (at for at, entry in enumerate(entries) if entry.no > row.no and not is_property)
            entries.insert(next(later, len(entries)), MappingEntry(row.no, field.name, name))
        return replace(self.mapping, entries=entries)

    def _dimension_entry(self, row: FieldRow, code: str, taken: set[str]) -> MappingEntry:
        """Its column gets no name that another field has or had, since that column's values would be replaced."""
        others = (*self.known.items(), *(each for each in self._defaults.items() if not is_dimension_number(each[0])))
        reserved = taken | {fold_name(name) for no, name in others if no != row.no}
        name = claim_name(self.known.get(row.no, row.default), "_Dimension", reserved)
        taken.add(fold_name(name))
        return MappingEntry.for_dimension(self._fields[row.source_no], code, name)

    def without_fields(self, rows: Iterable[FieldRow]) -> MappingFile:
        """A key field stays, unless it is mapped twice."""
        entries = self.mapping.entries
        first = {entry.column_no: index for index, entry in reversed(list(enumerate(entries)))}
        gone = {row.index for row in rows if not (row.is_required and first.get(row.no) == row.index)}
        return replace(self.mapping, entries=[entry for index, entry in enumerate(entries) if index not in gone])

    def with_names(self, rows: Iterable[FieldRow], name: Callable[[FieldRow], str]) -> MappingFile:
        names = {row.index: name(row).strip() for row in rows}
        entries = [replace(e, mapped_name=names.get(at, e.mapped_name)) for at, e in enumerate(self.mapping.entries)]
        return replace(self.mapping, entries=entries)

    def with_validation(self, row: FieldRow, validate: bool) -> MappingFile:
        entries = [replace(e, validate=validate) if at == row.index else e for at, e in enumerate(self.mapping.entries)]
        return replace(self.mapping, entries=entries)
