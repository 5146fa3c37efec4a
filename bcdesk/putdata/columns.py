"""Which field or dimension each column of a file stands for."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import lru_cache

from bcdesk.destinations.exports.names import names_in_file
from bcdesk.mapping import MappingError, MappingFile, check_mapping, default_names, sql_name
from bcdesk.mapping.names import fold_name
from bcdesk.model.names import did_you_mean, join_first
from bcdesk.model.tables import DIMENSION_CODE_LENGTH, SYSTEM_FIELDS, Field, FieldType, Table
from bcdesk.model.writing import WRITABLE_TYPES, Action, WriteColumn
from bcdesk.putdata.request import WriteRequest

# A number series may supply the key, and no column of bcdesk's own is added to what is written.
_ONLY_FOR_COPIES = ("mapping.key_unmapped", "mapping.reserved_name")
_MOST_NAMED = 20


@dataclass(frozen=True)
class Target:
    name: str
    """The name by which the mapping, or else BC, knows it."""
    field: Field
    """What its values must fit. For a dimension that is a code, and not the field that holds the set."""
    column: WriteColumn

    @property
    def why_not_written(self) -> str:
        if self.field.why_unavailable:
            return self.field.why_unavailable
        if self.field.no in (field.no for field in SYSTEM_FIELDS):
            return "a system field"
        if self.field.is_flow_field:
            return "a FlowField"
        return "" if self.field.type in WRITABLE_TYPES else f"a {self.field.type}"


class Columns:
    """`targets` are in the order in which BC applies them: the mapping's, or else the table's."""

    def __init__(self, request: WriteRequest) -> None:
        self._request = request
        table, mapping = request.table, request.mapping
        if mapping:
            self.targets = _mapped_targets(table, mapping)
            spellings = [[target.name for target in self.targets]]
        else:
            self.targets = [Target(field.name, field, WriteColumn(field.no)) for field in table.fields]
            by_number = (names_in_file(table), {field.no: field.name for field in table.fields}, default_names(table))
            spellings = [[names[field.no] for field in table.fields] for names in by_number]
        self._names = spellings[0]
        forms: list[Callable[[str], str]] = [str.strip, _folded] if mapping else [str.strip, _folded, _words]
        self._lookups = [(form, _unique(names, form)) for form in forms for names in spellings]
        self.find = lru_cache(maxsize=4096)(self._find)
        of_field = {target.field.no: at for at, target in enumerate(self.targets) if not target.column.dimension}
        self.key = [of_field.get(no) for no in table.key]
        """The target of each key field, or None if the mapping leaves it out."""
        writable = (at for at, target in enumerate(self.targets) if not target.why_not_written)
        self.used = {at for at in writable if request.action == Action.PUT or at in self.key}

    def _find(self, name: str) -> int | None:
        return next((found[form(name)] for form, found in self._lookups if form(name) in found), None)

    @property
    def letters(self) -> dict[str, str]:
        if self._request.mapping and all(re.fullmatch("[A-Z]{1,3}", name) for name in self._names):
            return {target.name: target.field.name for target in self.targets}
        return {}

    def warnings(self, names: Collection[str]) -> list[str]:
        """Says what is not written, given the names that the file has. A deletion needs only the key."""
        request, found = self._request, {name: self.find(name) for name in names}
        if request.action == Action.DELETE or not names:
            return []
        lacking = [at for at in sorted(self.used) if at not in found.values()]
        unknown = [name for name, at in found.items() if at is None]
        place = "is not in the mapping" if request.mapping else f"matches no field of {request.table}"
        warnings = [
            f'The column "{name[:80]}" {place}, and is left out. '
            f"{did_you_mean(name, (self._names[at] for at in lacking))}".rstrip()
            for name in unknown[:_MOST_NAMED]
        ]
        if more := unknown[_MOST_NAMED:]:
            warnings.append(f"So are the columns {join_first([name[:80] for name in more], ', ', 200)}.")
        known = ((name, self.targets[at]) for name, at in found.items() if at is not None)
        if fixed := [f"{name} ({target.why_not_written})" for name, target in known if target.why_not_written]:
            warnings.append(f"These columns cannot be written, and are left out: {join_first(fixed, ', ', 200)}.")
        if request.mapping and lacking:
            listed = join_first([self._names[at] for at in lacking], ", ", _MOST_NAMED)
            warnings.append(f"The file lacks these columns of the mapping, so their fields are not set: {listed}.")
        return warnings


def _mapped_targets(table: Table, mapping: MappingFile) -> list[Target]:
    for finding in check_mapping(mapping, table):
        if finding.level == "error" and finding.code not in _ONLY_FOR_COPIES:
            raise MappingError(finding.code, mapping.source_name, finding.line, finding.what, finding.fix)
    targets = []
    for entry in mapping.entries:
        field = table.by_number[entry.no]
        if entry.dimension:
            field = replace(field, name=entry.dimension, type=FieldType.CODE, length=DIMENSION_CODE_LENGTH)
        targets.append(Target(entry.mapped_name, field, WriteColumn(entry.no, entry.validate, entry.dimension)))
    return targets


def _folded(name: str) -> str:
    return " ".join(fold_name(name).split())


def _words(name: str) -> str:
    """It is empty for a name without letters or digits, which could be any field."""
    return fold_name(sql_name(name)) if any(map(str.isalnum, name)) else ""


def _unique(names: list[str], form: Callable[[str], str]) -> dict[str, int]:
    """A form that two fields share stands for neither."""
    counts = Counter(map(form, names))
    return {form(name): at for at, name in enumerate(names) if form(name) and counts[form(name)] == 1}
