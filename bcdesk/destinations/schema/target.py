"""The SQL table that a layout calls for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from bcdesk.destinations.cells import Convert, reader_of
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.schema.existing import Fit, read_back
from bcdesk.destinations.tables import (
    COMPANY,
    FLAG,
    MOMENT,
    WHOLE_KINDS,
    Index,
    SqlColumn,
    TableSchema,
    derived_name,
    sql_type_of,
)
from bcdesk.model.layout import CLOSING_COLUMN, COMPANY_COLUMN, DELETED_AT_COLUMN, DELETED_COLUMN, Layout
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID

DELETION_SLOTS = (SqlColumn(DELETED_COLUMN, FLAG, nullable=False, default=False), SqlColumn(DELETED_AT_COLUMN, MOMENT))


@dataclass(frozen=True)
class TableLocation:
    layout: Layout
    live: TableSchema
    """The company, a slot per value of a row, and `DELETION_SLOTS` if the table has them."""
    fits: Mapping[int, Fit] = field(default_factory=dict)
    """By position in a row: how values go into the columns that an adopted table brought along."""
    columns: tuple[SqlColumn, ...] = ()
    """All the columns that bcdesk has written, also those that it no longer fills, as the table declares them."""

    @cached_property
    def whole(self) -> TableSchema:
        return replace(self.live, slots=self.columns)

    @cached_property
    def required_blanks(self) -> tuple[SqlColumn, ...]:
        """The columns of an adopted table that are no longer filled, and refuse a new row without a value."""
        return tuple(
            slot for slot in self.columns if not (slot.nullable or slot.generated or self.live.find(slot.name))
        )

    def name_of(self, no: int) -> str:
        return self.live.slots[1 + self.layout.positions[no]].name

    @cached_property
    def key(self) -> tuple[str, ...]:
        return (COMPANY_COLUMN, *map(self.name_of, self.layout.table.key))

    @cached_property
    def identity(self) -> tuple[str, str]:
        return (self.name_of(SYSTEM_ID), COMPANY_COLUMN)

    @property
    def flags_deleted(self) -> bool:
        return self.live.find(DELETED_COLUMN) is not None

    @cached_property
    def staging(self) -> TableSchema:
        slots = self.live.slots[: 1 + len(self.layout.names)]
        return replace(self.live, name=derived_name("stage", self.live.name), slots=slots)

    @cached_property
    def batch(self) -> TableSchema:
        """Holds one page on its way into either table."""
        return replace(self.staging, name="bcdesk_batch", indexes=(), temporary=True)

    @cached_property
    def ids(self) -> TableSchema:
        slots = tuple(map(self.live.slot, self.identity))
        return TableSchema("", "bcdesk_ids", slots, self.identity, temporary=True)

    @cached_property
    def readers(self) -> list[Convert | None]:
        """For each position in a row, from what the driver gives to the value that BC gave."""
        fields = [*(column.field for column in self.layout.columns), None]
        return [
            read_back(slot.storage, self.fits[at]) if at in self.fits else reader_of(slot.storage, fields[at])
            for at, slot in enumerate(self.staging.slots[1:])
        ]

    @property
    def version_index(self) -> Index | None:
        """With it, a sync reads its changes and one narrow index instead of the table."""
        flag = [DELETED_AT_COLUMN] if self.flags_deleted else []
        columns = (COMPANY_COLUMN, self.name_of(ROW_VERSION), *flag, self.name_of(SYSTEM_ID))
        is_number = self.live.slot(columns[1]).storage.kind in WHOLE_KINDS
        return Index("version", columns) if is_number and not self.layout.table.endpoint else None

    @property
    def view(self) -> TableSchema:
        return TableSchema(self.live.schema, f"{self.live.name}_view", ())


def place(dialect: Dialect, schema: str, company_schema: str, output: str) -> TableSchema:
    """Where an output lives. A database without schemas gets the company's as a prefix."""
    if dialect.has_schemas:
        return TableSchema(company_schema or schema or dialect.default_schema, output, ())
    return TableSchema("", "_".join(filter(None, (company_schema or schema, output))), ())


def wanted_slots(layout: Layout) -> list[SqlColumn]:
    key = layout.table.key
    slots = [SqlColumn(COMPANY_COLUMN, COMPANY, nullable=False)]
    for column in layout.columns:
        no = column.field.no
        slots.append(
            SqlColumn(column.name, sql_type_of(column.field, no in key), no not in (*key, SYSTEM_ID, ROW_VERSION))
        )
    return slots + [SqlColumn(CLOSING_COLUMN, FLAG)] * layout.has_closing + [*DELETION_SLOTS] * layout.keep_deleted


def target_of(
    dialect: Dialect, layout: Layout, where: TableSchema, slots: Sequence[SqlColumn] | None = None
) -> TableLocation:
    """Gives the table its keys. When BC's key is too wide for an index, SystemId takes its place as primary key."""
    bare = TableLocation(layout, TableSchema(where.schema, where.name, tuple(slots or wanted_slots(layout))))
    key = list(map(bare.live.slot, bare.key))
    if bare.layout.table.key == (layout.table.identity,):
        return TableLocation(layout, replace(bare.live, primary_key=bare.key))
    if dialect.key_fits(key):
        indexes = (Index("id", bare.identity, unique=True),)
        return TableLocation(layout, replace(bare.live, primary_key=bare.key, indexes=indexes))
    while not dialect.key_fits(key):
        key.pop()
    indexes = (Index("key", tuple(slot.name for slot in key)),)
    return TableLocation(layout, replace(bare.live, primary_key=bare.identity, indexes=indexes))
