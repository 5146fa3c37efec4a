"""Taking over a table that BCCL or a DBA made, so that the reports on it keep working."""

from dataclasses import replace
from functools import partial

from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.metadata.records import TableRecord
from bcdesk.destinations.schema.existing import Kept, Sample, keep_column
from bcdesk.destinations.schema.tables import Index, TableSchema
from bcdesk.destinations.schema.target import TableLocation
from bcdesk.model.errors import InputError
from bcdesk.model.layout import COMPANY_COLUMN, Layout
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID

Step = tuple[str, partial[list[str]]]


def kept_columns(
    dialect: Dialect, layout: Layout, existing: TableSchema, record: TableRecord | None, sample: Sample
) -> dict[int, Kept]:
    """By position in a row: the columns that the table had when it was adopted."""
    earlier = {field.no: field for field in record.fields} if record else {}
    kept = {}
    for position, column in enumerate(layout.columns):
        no, slot = column.field.no, existing.find(column.name)
        if slot and no not in (SYSTEM_ID, ROW_VERSION) and (no not in earlier or earlier[no].kept):
            spellings = earlier[no].spellings if no in earlier else None
            in_key = no in layout.table.key
            kept[position] = keep_column(column.field, in_key, existing, slot, dialect.loose_types, sample, spellings)
    return kept


def require_key_columns(layout: Layout, existing: TableSchema) -> None:
    for no in layout.table.key:
        column = layout.columns[layout.positions[no]]
        if not existing.find(column.name):
            raise InputError(
                "sql.table_taken",
                f"{existing} has no column {column.name} for the key field {column.field.name}.",
                "Name the column that holds it in the mapping, or choose another output.",
            )


def key_steps(dialect: Dialect, target: TableLocation, existing: TableSchema, first_time: bool) -> list[Step]:
    """The table's own primary key stays, since others may refer to it, unless it would stop a second company."""
    layout, steps = target.layout, []
    by_bcs_key = existing.has_key(target.key[1:])
    if by_bcs_key and layout.adoption and layout.adoption.several_companies:
        if not dialect.has_schemas:
            raise InputError(
                "sql.key_changed",
                f"The primary key of {existing} has no room for a company, and SQLite cannot change it.",
                "Copy one company to it, or choose another output.",
            )
        steps.append((f"add {COMPANY_COLUMN} to the primary key", partial(_replace_key, target, existing)))
    if first_time:
        indexes = [Index("id", target.identity)]
        key = next((index.columns for index in target.live.indexes if index.role == "key"), target.key)
        indexes += [Index("key", key)] * (not by_bcs_key and not existing.has_key(target.key))
        steps += [(f"index ({', '.join(each.columns)})", partial(_create_index, existing, each)) for each in indexes]
    return steps


def _replace_key(target: TableLocation, existing: TableSchema, dialect: Dialect) -> list[str]:
    return [dialect.drop_primary_key(existing), *dialect.add_primary_key(replace(target.live, primary_key=target.key))]


def _create_index(existing: TableSchema, index: Index, dialect: Dialect) -> list[str]:
    return [dialect.create_index(existing, index)]
