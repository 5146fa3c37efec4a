"""Tables and fields as Business Central describes them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bcdesk.demo.errors import ConnectorError

Value = str | int | bool | None
"""A value in the protocol's form."""

Row = dict[int, Any]
"""Values by field number; a field that is absent is blank. A stored row is never changed, only replaced."""

Key = tuple[Any, ...]
"""A primary key in a form that compares as the database compares it."""

VERSION = 0
SYSTEM_ID = 2_000_000_000
CREATED_AT = 2_000_000_001
CREATED_BY = 2_000_000_002
MODIFIED_AT = 2_000_000_003
MODIFIED_BY = 2_000_000_004


@dataclass(frozen=True, slots=True)
class BcField:
    no: int
    name: str
    type: str
    length: int = 0
    kind: str = "Normal"
    state: str = "No"
    enabled: bool = True
    members: tuple[tuple[int, str], ...] = ()

    @property
    def usable(self) -> bool:
        return self.enabled and self.state != "Removed"

    @property
    def stored(self) -> bool:
        return self.usable and self.kind == "Normal"


SYSTEM_FIELDS = {
    field.no: field
    for field in (
        BcField(VERSION, "SystemRowVersion", "BigInteger"),
        BcField(SYSTEM_ID, "SystemId", "Guid"),
        BcField(CREATED_AT, "SystemCreatedAt", "DateTime"),
        BcField(CREATED_BY, "SystemCreatedBy", "Guid"),
        BcField(MODIFIED_AT, "SystemModifiedAt", "DateTime"),
        BcField(MODIFIED_BY, "SystemModifiedBy", "Guid"),
    )
}


@dataclass(frozen=True)
class BcTable:
    id: int
    name: str
    key: tuple[int, ...]
    fields: Mapping[int, BcField]
    per_company: bool = True
    removed: bool = False
    version_key: bool = False
    sum_key: tuple[int, ...] = ()
    """The fields of its first index of sums (SIFT), which has a row for each combination of their values."""

    @cached_property
    def by_name(self) -> dict[str, BcField]:
        return {field.name: field for field in self.fields.values()}

    @cached_property
    def key_fields(self) -> list[BcField]:
        return [self.fields[no] for no in self.key]

    def readable_field(self, no: int) -> BcField:
        """Returns the field, which may be a system field, or refuses it as the connector does."""
        field = self.fields.get(no) or SYSTEM_FIELDS.get(no)
        if field is None:
            raise ConnectorError("no_field", f"Field {no} does not exist in table {self.id}.")
        if not field.usable:
            raise ConnectorError("no_field", f"Field {no} of table {self.id} is removed or disabled.")
        if field.kind == "FlowFilter":
            raise ConnectorError("no_field", f"Field {no} of table {self.id} is a FlowFilter.")
        return field

    def with_field(self, field: BcField) -> "BcTable":
        return replace(self, fields=dict(sorted({**self.fields, field.no: field}.items())))
