"""The names and replies of the connector's protocol, as docs/reference/protocol.md describes them."""

from enum import StrEnum

import msgspec

VERSION = 1
SERVICE = "bcdesk"
PARAMETER = "request"

SHIPPED_CONNECTOR = (1, 1)
"""The major and minor version of the connector that ships with bcdesk. No older one is accepted."""
CONNECTOR_OLD = "bc.connector_old"


class Operation(StrEnum):
    INFO = "Info"
    TABLES = "Tables"
    FIELDS = "Fields"
    ROWS = "Rows"
    LOOKUP = "Lookup"
    COUNTS = "Counts"
    SUMS = "Sums"
    PRUNE = "Prune"


class Envelope(msgspec.Struct):
    value: str


class CompanyItem(msgspec.Struct):
    id: str = msgspec.field(name="Id")
    name: str = msgspec.field(name="Name")
    display_name: str | None = msgspec.field(name="Display_Name", default=None)


class Reply(msgspec.Struct, kw_only=True, rename="camel"):
    bound: str
    now: str
    connector: str = ""
    marker: str | None = None


class InfoReply(Reply, rename="camel"):
    protocols: list[int]
    application: str
    environment: str
    company: str
    user: str
    last_version: str
    apps: str = ""


class TableItem(msgspec.Struct, rename="camel"):
    id: int
    name: str
    caption: str
    per_company: bool


class TablesReply(Reply):
    tables: list[TableItem]


class FieldItem(msgspec.Struct):
    no: int
    name: str
    caption: str
    type: str
    length: int
    kind: str = msgspec.field(name="class")
    state: str
    enabled: bool
    members: list[tuple[int, str]] = []
    relation: tuple[int, int] = (0, 0)


class TableDescription(msgspec.Struct, rename="camel"):
    id: int
    error: str | None = None
    name: str = ""
    caption: str = ""
    per_company: bool = True
    readable: bool = True
    key: list[int] = []
    version_key: bool = False
    fields: list[FieldItem] = []


class FieldsReply(Reply):
    tables: list[TableDescription]


class RowsReply(Reply):
    rows: msgspec.Raw
    more: bool
    cursor: str | None = None


class LookupReply(Reply):
    rows: msgspec.Raw
    done: int


class CountItem(msgspec.Struct):
    count: int | None = None
    error: str | None = None


class CountsReply(Reply):
    counts: list[CountItem]


class SumsItem(msgspec.Struct):
    sums: list[str] | None = None
    error: str | None = None


class SumsReply(Reply):
    sums: list[SumsItem]


class PruneReply(Reply):
    pruned: int
