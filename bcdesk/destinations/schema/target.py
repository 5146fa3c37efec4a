"""The SQL table that a layout calls for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from bcdesk.destinations.cells import Convert, reader_of
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.schema.existing import Conversion, converting_reader
from bcdesk.destinations.tables import COMPANY, FLAG, INTEGER_KINDS, MOMENT, Index, SqlColumn, TableSchema, sql_type_of
from bcdesk.model.layout import CLOSING_COLUMN, COMPANY_COLUMN, DELETED_AT_COLUMN, DELETED_COLUMN, Layout
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID

DELETION_COLUMNS = (
    SqlColumn(DELETED_COLUMN, FLAG, nullable=False, default=False),
    SqlColumn(DELETED_AT_COLUMN, MOMENT),
)


@dataclass(frozen=True)
class TargetTable:
    layout: Layout
    live: TableSchema
    """Its columns are the company, one for each value of a row, and `DELETION_COLUMNS` if the table has them."""
    conversions: Mapping[int, Conversion] = field(default_factory=dict)
    """How values go into the columns that an adopted table already had, by their position in a row."""
    written_columns: tuple[SqlColumn, ...] = ()
    """All the columns that bcdesk has written, also those that it no longer fills, as the table declares them."""

    @cached_property
    def with_retired(self) -> TableSchema:
        """The table with all its `written_columns`."""
        return replace(self.live, columns=self.written_columns)

    @cached_property
    def required_blanks(self) -> tuple[SqlColumn, ...]:
        """The columns of an adopted table that are no longer filled, and refuse a new row without a value."""
        retired = (column for column in self.written_columns if not self.live.find(column.name))
        return tuple(column for column in retired if not (column.nullable or column.generated))

    def name_of(self, no: int) -> str:
        return self.live.columns[1 + self.layout.positions[no]].name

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
        columns = self.live.columns[: 1 + len(self.layout.names)]
        return replace(self.live, name=self.live.companion("stage").name, columns=columns)

    @cached_property
    def batch(self) -> TableSchema:
        """The temporary table that holds one page on its way into either table."""
        return replace(self.staging, name="bcdesk_batch", indexes=(), temporary=True)

    @cached_property
    def ids(self) -> TableSchema:
        """The temporary table that holds the SystemIds of rows to fetch or delete."""
        columns = tuple(map(self.live.column, self.identity))
        return TableSchema("", "bcdesk_ids", columns, self.identity, temporary=True)

    @cached_property
    def readers(self) -> list[Convert | None]:
        """For each position in a row, the function that turns the driver's value back into BC's."""
        fields = [*(column.field for column in self.layout.columns), None]
        return [
            converting_reader(column.sql_type, self.conversions[at])
            if at in self.conversions
            else reader_of(column.sql_type, fields[at])
            for at, column in enumerate(self.staging.columns[1:])
        ]

    @property
    def id_index(self) -> Index | None:
        """Staging gets this index only once it is filled: ids come in no order, so maintaining it would be slow."""
        return next((index for index in self.live.indexes if index.unique), None)

    @property
    def version_index(self) -> Index | None:
        """With it, a sync reads its changes and one narrow index instead of the table."""
        flag = [DELETED_AT_COLUMN] if self.flags_deleted else []
        columns = (COMPANY_COLUMN, self.name_of(ROW_VERSION), *flag, self.name_of(SYSTEM_ID))
        is_number = self.live.column(columns[1]).sql_type.kind in INTEGER_KINDS
        return Index("version", columns) if is_number and not self.layout.table.endpoint else None

    @property
    def view(self) -> TableSchema:
        return TableSchema(self.live.schema_name, f"{self.live.name}_view")


def location_of(dialect: Dialect, schema_name: str, company_schema: str, output: str) -> TableSchema:
    """Where an output's table is. In a database without schemas, the schema's name becomes a prefix."""
    if dialect.has_schemas:
        return TableSchema(company_schema or schema_name or dialect.default_schema, output)
    return TableSchema("", "_".join(filter(None, (company_schema or schema_name, output))))


def wanted_columns(layout: Layout, flags_deleted: bool) -> list[SqlColumn]:
    key = layout.table.key
    columns = [SqlColumn(COMPANY_COLUMN, COMPANY, nullable=False)]
    for column in layout.columns:
        sql_type = sql_type_of(column.field, in_key=column.field.no in key)
        columns.append(SqlColumn(column.name, sql_type, nullable=column.field.no not in (*key, SYSTEM_ID, ROW_VERSION)))
    if layout.has_closing:
        columns.append(SqlColumn(CLOSING_COLUMN, FLAG))
    if flags_deleted:
        columns += DELETION_COLUMNS
    return columns


def target_of(
    dialect: Dialect, layout: Layout, location: TableSchema, columns: Sequence[SqlColumn] = ()
) -> TargetTable:
    """Gives the table its keys. When BC's key is too wide for an index, SystemId takes its place as primary key."""
    columns = columns or wanted_columns(layout, layout.keep_deleted)
    keyless = TargetTable(layout, TableSchema(location.schema_name, location.name, tuple(columns)))
    key = list(map(keyless.live.column, keyless.key))
    if layout.table.key == (layout.table.identity,):
        return TargetTable(layout, replace(keyless.live, primary_key=keyless.key))
    if dialect.key_fits(key):
        indexes = (Index("id", keyless.identity, unique=True),)
        return TargetTable(layout, replace(keyless.live, primary_key=keyless.key, indexes=indexes))
    while not dialect.key_fits(key):
        key.pop()
    indexes = (Index("key", tuple(column.name for column in key)),)
    return TargetTable(layout, replace(keyless.live, primary_key=keyless.identity, indexes=indexes))
