"""A table's masks as an editor shows them: those that it has, those that it might want, and their effect on samples.

Unlike a plan, nothing here stops at a mask with a mistake, since this is how the mistake gets corrected.
"""

from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from bcdesk.mapping.personal import personal_kind
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.tables import Field, Table
from bcdesk.model.tracking import find_modified_at
from bcdesk.project import TableSettings
from bcdesk.project.masks import MaskKind
from bcdesk.secrets.mask_key import MaskKey
from bcdesk.transforms.masks import FieldMasks, field_called, why_unmaskable

_HASH_WITHOUT_KEY = "(hashed)"


def field_named(table: Table, name: str) -> Field | None:
    try:
        return field_called(table, name)
    except InputError:
        return None


def refusal(table: Table, field: Field, kind: MaskKind) -> str:
    """A sentence on why the field cannot have this mask, or an empty text."""
    why = "it is a dimension's code, and no field of the table" if field.dimension else ""
    if table.endpoint and field.name == find_modified_at(table, "")[0]:
        why = "a sync finds the endpoint's changes by it"
    if why := why or why_unmaskable(table, field):
        return f"{field.name} cannot be masked: {why}."
    why = why_unmaskable(table, field, kind)
    return f"{field.name}: {why}." if why else ""


def written_masks(entries: Iterable[TableSettings], table: Table) -> dict[int, MaskKind]:
    """The masks of all the table's entries, by field number. Where they disagree, the field is blanked."""
    masks: dict[int, MaskKind] = {}
    for name, kind in (item for entry in entries if entry.number == table.id for item in entry.mask.items()):
        if (field := field_named(table, name)) and masks.get(field.no) != "blank":
            masks[field.no] = kind
    return {field.no: masks[field.no] for field in table.fields if field.no in masks}


def suggested_masks(table: Table, copied: Container[int], masked: Container[int]) -> dict[int, MaskKind]:
    """A mask for each likely personal field that is copied in the clear, and that can have one."""
    kinds = ((field, personal_kind(table, field)) for field in table.fields if field.no in copied)
    return {f.no: kind for f, kind in kinds if kind and f.no not in masked and not refusal(table, f, kind)}


def readable_key(folder: Path) -> MaskKey | None:
    """Asks the keyring. A sample is still worth showing if that has no key yet, or does not answer."""
    key = MaskKey(folder)
    with suppress(BcdeskError):
        return key if key.found else None
    return None


def masked_sample(sample: Mapping[int, str], masks: Mapping[int, MaskKind], key: MaskKey | None) -> dict[int, str]:
    """A row of texts as the copy will have it."""
    hashing = FieldMasks((), key) if key else None

    def masked(text: str, kind: MaskKind) -> str:
        if kind == "blank" or not text.strip():
            return ""
        return hashing.hash(text) if hashing else _HASH_WITHOUT_KEY

    return {no: masked(text, masks[no]) if no in masks else text for no, text in sample.items()}
