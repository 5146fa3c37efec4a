"""The requests of the protocol. Members that are not listed are ignored."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from bcdesk.demo.tables.values import GUID_PATTERN

Guid = Annotated[str, Meta(pattern=f"^{GUID_PATTERN}$")]
Budget = Annotated[int, Meta(ge=0)]

DEFAULT_ROWS = 5_000


class Envelope(Struct):
    protocol: int
    owner: Guid | None = None
    markers: list[Guid] = []


class Range(Struct, rename={"first": "from", "last": "to"}):
    field: int
    first: Any
    last: Any


class FieldFilter(Struct):
    field: int
    expression: str
    values: Annotated[list[Any], Meta(max_length=10)] | None = None


class SelectionRequest(Struct, kw_only=True):
    table: int
    view: str = ""
    filters: Annotated[list[FieldFilter], Meta(max_length=200)] = []
    ranges: Annotated[list[Range], Meta(max_length=20)] = []


class ReadRequest(SelectionRequest, kw_only=True, rename="camel"):
    fields: list[int]
    flow_filters: list[Range] = []
    max_bytes: Budget = 8_000_000
    max_ms: Budget = 30_000


class RowsRequest(ReadRequest, kw_only=True, rename="camel"):
    order: Literal["key", "keyDescending", "version"] = "key"
    cursor: str | None = None
    max_rows: Annotated[int, Meta(ge=1)] = DEFAULT_ROWS


class LookupRequest(ReadRequest, kw_only=True):
    by: list[int]
    values: list[list[Any]]


class FieldsRequest(Struct):
    tables: list[int]


class SumRequest(SelectionRequest, kw_only=True):
    fields: list[int]


class SelectionsRequest(Struct, rename="camel"):
    selections: list[Any]
    max_ms: Budget = 30_000


class PruneRequest(Struct):
    owner: Guid
    keep: list[Guid]
