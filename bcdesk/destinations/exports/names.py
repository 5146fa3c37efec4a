"""The names that BCCL gives to a table and its fields in a file."""

from bcdesk.mapping import MappingEntry, MappingFile
from bcdesk.mapping.file import default_fields
from bcdesk.mapping.names import claim_name
from bcdesk.model.tables import SYSTEM_FIELDS, FieldType, Table

LEFT_OUT_TYPES = (FieldType.BLOB, FieldType.MEDIA, FieldType.MEDIA_SET)
_SYSTEM_NUMBERS = frozenset(field.no for field in SYSTEM_FIELDS)


def name_in_file(name: str) -> str:
    return name.replace(" ", "_")


def names_in_file(table: Table) -> dict[int, str]:
    """A distinct name for every field. Of two that would share one, the later gets its number appended."""
    taken: set[str] = set()
    fields = sorted(table.fields, key=lambda field: (field.no not in _SYSTEM_NUMBERS, bool(field.why_unavailable)))
    return {field.no: claim_name(name_in_file(field.name), f"_{field.no}", taken) for field in fields}


def default_mapping(table: Table) -> MappingFile:
    """What BCCL uses when it is given no mapping. It lists Blob and Media fields, although no file has them."""
    names, copied = names_in_file(table), set(default_fields(table))
    entries = [
        MappingEntry(field.no, field.name, names[field.no])
        for field in table.fields
        if field.no not in _SYSTEM_NUMBERS
        and (field.no in copied or (field.type in LEFT_OUT_TYPES and not field.why_unavailable))
    ]
    return MappingFile(name_in_file(table.name), entries)
