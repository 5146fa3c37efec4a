"""Companies, tables and fields as Business Central describes them."""

import dataclasses
import hashlib
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property


class FieldType(StrEnum):
    TEXT = "Text"
    CODE = "Code"
    INTEGER = "Integer"
    OPTION = "Option"
    BOOLEAN = "Boolean"
    BIG_INTEGER = "BigInteger"
    DECIMAL = "Decimal"
    DATE = "Date"
    TIME = "Time"
    DATE_TIME = "DateTime"
    DURATION = "Duration"
    GUID = "Guid"
    MEDIA = "Media"
    MEDIA_SET = "MediaSet"
    DATE_FORMULA = "DateFormula"
    RECORD_ID = "RecordId"
    TABLE_FILTER = "TableFilter"
    BLOB = "Blob"
    ENUM = "Enum"
    """An endpoint's option, whose value is its member's name."""


_KNOWN_TYPES = frozenset(FieldType)

ROW_VERSION = 0
SYSTEM_ID = 2000000000
SYSTEM_MODIFIED_AT = 2000000003
DIMENSION_CODE_LENGTH = 20
_FIELD_NUMBERS = 2**31
_DIMENSION = "Dimension "


@dataclass(frozen=True)
class Company:
    id: str
    name: str
    display_name: str = ""


@dataclass(frozen=True)
class Field:
    no: int
    name: str
    type: str
    """A `FieldType`, or BC's name for a type that bcdesk does not know."""
    caption: str = ""
    length: int = 0
    kind: str = "Normal"
    """Normal, FlowField or FlowFilter, or LikelyFlowFilter for an endpoint's property that is judged by its name."""
    state: str = "No"
    """The obsolete state: No, Pending or Removed."""
    enabled: bool = True
    members: tuple[tuple[int, str], ...] = ()
    """An option's ordinals and names. Ordinals have gaps."""
    encoded: tuple[str, ...] = ()
    """How an endpoint spells each of those names."""
    related_table: int = dataclasses.field(default=0, compare=False)
    """The table that its values refer to, or 0. A relation changes nothing in a copy, so it makes no fields unequal."""
    related_field: int = dataclasses.field(default=0, compare=False)
    """The field in that table. It is 0 where BC names only the table, which means the first field of its key."""
    mask: str = dataclasses.field(default="", repr=False)
    """In a layout: `blank` or `hash`, if the project masks the field."""

    @property
    def dimension(self) -> str:
        """The dimension's code, if this is no field of BC's but a value in the set that the field `source_no` holds."""
        return self.name.removeprefix(_DIMENSION) if is_dimension_number(self.no) else ""

    @property
    def source_no(self) -> int:
        return source_number(self.no)

    @property
    def type_name(self) -> str:
        return f"{self.type}[{self.length}]" if self.length else str(self.type)

    @property
    def is_flow_field(self) -> bool:
        return self.kind == "FlowField"

    @property
    def is_likely_flow_filter(self) -> bool:
        return self.kind == "LikelyFlowFilter"

    @property
    def why_unavailable(self) -> str:
        """Why the field cannot be replicated at all, or an empty text."""
        if self.state == "Removed":
            return "removed from Business Central"
        if not self.enabled:
            return "disabled, so it stores nothing"
        if self.kind == "FlowFilter":
            return "a FlowFilter, which holds no data"
        if self.type not in _KNOWN_TYPES:
            return f"of the unsupported type {self.type}"
        return ""

    @property
    def why_left_out(self) -> str:
        """Why the field is not replicated unless a mapping asks for it, or an empty text."""
        if self.why_unavailable:
            return self.why_unavailable
        if self.is_flow_field:
            return "a FlowField: it changes without its row changing, so every sync must read the whole table"
        if self.is_likely_flow_filter:
            return "by its name a FlowFilter, which holds no data: if it is stored text, name it in a mapping"
        if self.type == FieldType.BLOB:
            return "a Blob, which is slow to read"
        if self.type in (FieldType.MEDIA, FieldType.MEDIA_SET):
            return "media: only its id is copied"
        return ""


def dimension_field(set_field: int, code: str) -> Field:
    """Its number is negative, so that it is never a field's, and it has the number of the set's field in it."""
    of_code = 1 + int.from_bytes(hashlib.sha256(code.encode(errors="replace")).digest()[:4]) // 2
    number = -(of_code * _FIELD_NUMBERS + set_field % _FIELD_NUMBERS)
    return Field(number, _DIMENSION + code, FieldType.CODE, length=DIMENSION_CODE_LENGTH)


def is_dimension_number(no: int) -> bool:
    return no <= -_FIELD_NUMBERS


def source_number(no: int) -> int:
    """The field that BC is asked for. For a dimension, that is the one with the set's id."""
    return -no % _FIELD_NUMBERS if is_dimension_number(no) else no


SYSTEM_FIELDS = (
    Field(SYSTEM_ID, "SystemId", FieldType.GUID, "SystemId"),
    Field(2000000001, "SystemCreatedAt", FieldType.DATE_TIME, "SystemCreatedAt"),
    Field(2000000002, "SystemCreatedBy", FieldType.GUID, "SystemCreatedBy"),
    Field(SYSTEM_MODIFIED_AT, "SystemModifiedAt", FieldType.DATE_TIME, "SystemModifiedAt"),
    Field(2000000004, "SystemModifiedBy", FieldType.GUID, "SystemModifiedBy"),
    Field(ROW_VERSION, "SystemRowVersion", FieldType.BIG_INTEGER, "SystemRowVersion"),
)
ENDPOINT_ID = Field(SYSTEM_ID, "_id", FieldType.GUID, "A digest of the key")
ENDPOINT_TAG = Field(ROW_VERSION, "_etag", FieldType.BIG_INTEGER, "A digest of the ETag")
"""These two stand in for the SystemId and the row version, which an endpoint does not show."""


@dataclass(frozen=True)
class TableSummary:
    id: int
    name: str
    caption: str
    per_company: bool
    endpoint: str = ""

    @property
    def ref(self) -> int | str:
        return self.endpoint or self.id


@dataclass(frozen=True)
class Table:
    id: int
    name: str
    key: tuple[int, ...]
    fields: tuple[Field, ...]
    """They are in the order of their numbers, followed by `SYSTEM_FIELDS`."""
    caption: str = ""
    per_company: bool = True
    readable: bool = True
    endpoint: str = ""
    """Its path, if it is read through OData. Its `id` and its fields' numbers are then made from names."""
    identity: int = SYSTEM_ID
    """The field that holds a GUID for each row."""
    has_version_key: bool = False
    """Whether BC has an index on the row version, so that it finds changes without reading the whole table."""

    @property
    def ref(self) -> int | str:
        """The table's number or the endpoint's path, by which a project and a source refer to it."""
        return self.endpoint or self.id

    @property
    def added_fields(self) -> tuple[Field, ...]:
        """The fields that bcdesk adds, and BC does not know."""
        return self.always_copied if self.endpoint else ()

    @property
    def always_copied(self) -> tuple[Field, ...]:
        """A row's id and its version, which are copied whatever the mapping says."""
        if self.endpoint:
            return tuple(field for field in (ENDPOINT_ID, ENDPOINT_TAG) if field.no in self.by_number)
        return SYSTEM_FIELDS[0], SYSTEM_FIELDS[-1]

    @cached_property
    def by_number(self) -> dict[int, Field]:
        return {field.no: field for field in self.fields}

    def __str__(self) -> str:
        return self.endpoint or f"table {self.id} ({self.name})"
