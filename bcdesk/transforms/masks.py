"""Blanking and hashing the fields that hold personal data."""

import hmac
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bcdesk.model.errors import InputError
from bcdesk.model.filling import BLANKS
from bcdesk.model.layout import Column, Layout
from bcdesk.model.names import did_you_mean, same_name
from bcdesk.model.tables import SYSTEM_FIELDS, Field, FieldType, Table
from bcdesk.project.masks import MaskKind
from bcdesk.secrets.mask_key import MaskKey

HASH_LENGTH = 40
"""A hash is `#`, six digits that tell its key, `-`, and 128 bits of the HMAC. All digits are hexadecimal."""
_HASH = re.compile("#[0-9A-F]{6}-[0-9A-F]{32}")
_SYSTEM_NUMBERS = frozenset(field.no for field in SYSTEM_FIELDS)
_BLANKS = BLANKS | {
    **dict.fromkeys((FieldType.MEDIA, FieldType.MEDIA_SET), BLANKS[FieldType.GUID]),
    FieldType.BLOB: None,
}


def blank_of(field: Field) -> object:
    return _BLANKS.get(field.type, "")


@dataclass(frozen=True)
class FieldMasks:
    """The `Transform` that masks a table's fields."""

    fields: tuple[Field, ...]
    """Each has its `mask`, and a hashed one has the length of a hash."""
    key: MaskKey

    @cached_property
    def by_number(self) -> dict[int, Field]:
        return {field.no: field for field in self.fields}

    @property
    def has_hashes(self) -> bool:
        return any(field.mask == "hash" for field in self.fields)

    @property
    def definition(self) -> str:
        """The key is no part of it, because a run refuses another key before it reads a bookmark."""
        return "mask " + " ".join(f"{field.no}:{field.mask}" for field in self.fields)

    def on(self, layout: Layout) -> Layout:
        columns = tuple(Column(each.name, self.by_number.get(each.field.no, each.field)) for each in layout.columns)
        masked = replace(layout, columns=columns, transforms=(*layout.transforms, self))
        for no in self.by_number.keys() & layout.dimensions.keys():
            raise _refusal(layout.table, self.by_number[no], "the mapping's dimension columns are looked up by it")
        return masked

    def apply(self, column: Column, values: Sequence[Any]) -> Sequence[Any]:
        field = self.by_number.get(column.field.no)
        if field is None:
            return values
        if field.mask == "hash":
            hashes = {value: self.hash(value) for value in set(values) if value is not None}
            return list(map(hashes.get, values))
        blank = blank_of(field)
        return [None if value is None else blank for value in values]

    @cached_property
    def prefix(self) -> str:
        """Every hash of this key starts with it."""
        return f"#{self.key.check[:6]}-"

    def hash(self, text: str) -> str:
        """BC trims a text and puts it in capitals when it becomes a code, so neither may change the hash."""
        if not (plain := text.strip().upper()):
            return ""
        message = b"value " + plain.encode(errors="surrogatepass")
        return self.prefix + hmac.digest(self.key.value, message, "sha256")[:16].hex().upper()

    def hash_stored(self, text: str) -> str:
        """For a value in the copy, which may be a hash already. Another key's cannot be made again, and is blanked."""
        if _HASH.fullmatch(text):
            return text if text.startswith(self.prefix) else ""
        return self.hash(text)


def why_unmaskable(table: Table, field: Field, kind: MaskKind = "blank") -> str:
    """Why the field cannot have this mask, or an empty text."""
    if field.no in table.key:
        return "it is part of the primary key, by which rows are told apart and looked up in Business Central"
    if field.no in _SYSTEM_NUMBERS or field.no == table.identity:
        return "it is a system field, which bcdesk follows changes by"
    if field.why_unavailable:
        return f"it is {field.why_unavailable}"
    if kind == "hash" and field.type not in (FieldType.TEXT, FieldType.CODE):
        return f"only Text and Code can be hashed, and its type is {field.type}. It can be blanked"
    return ""


def field_called(table: Table, name: str) -> Field:
    """The field that a key of `mask` names."""
    if re.fullmatch("[0-9]{1,10}", name) and int(name) in table.by_number:
        return table.by_number[int(name)]
    exact = [field for field in table.fields if field.name == name]
    if found := exact or [field for field in table.fields if same_name(field.name, name)]:
        return found[0]
    hint = did_you_mean(name, [field.name for field in table.fields])
    raise InputError(
        "mask.unknown_field",
        f'The project masks the field "{name}", which {table} does not have. It may have been renamed, so nothing is '
        "copied.",
        f"{hint}Correct the mask in bcdesk.toml, or remove it.",
    )


def masks_for(
    table: Table, written: Iterable[Mapping[str, MaskKind]], key: MaskKey, modified_at: str = ""
) -> FieldMasks | None:
    """Joins several settings' masks. A field that one blanks and another hashes is blanked."""
    masked: dict[int, Field] = {}
    for name, kind in (item for masks in written for item in masks.items()):
        field = field_called(table, name)
        if why := why_unmaskable(table, field, kind):
            raise _refusal(table, field, why)
        if field.name == modified_at:
            raise _refusal(table, field, "a sync finds the endpoint's changes by it")
        if kind == "blank":
            masked[field.no] = replace(field, mask=kind)
        else:
            masked.setdefault(field.no, replace(field, mask=kind, length=HASH_LENGTH))
    return FieldMasks(tuple(masked[no] for no in sorted(masked)), key) if masked else None


def _refusal(table: Table, field: Field, why: str) -> InputError:
    what = f'The field "{field.name}" of {table} cannot have that mask: {why}.'
    return InputError("mask.refused", what, "Change the mask in bcdesk.toml, or remove it.")
