"""What the dictionary says of a copied table and its columns. The page and the comments are both made from this."""

from collections.abc import Sequence
from dataclasses import dataclass

from bcdesk.destinations.schema.target import wanted_columns
from bcdesk.destinations.tables import SqlColumn, TableSchema
from bcdesk.destinations.writing.history import history_location
from bcdesk.mapping.personal import personal_kind
from bcdesk.model.layout import CLOSING_COLUMN, COMPANY_COLUMN, DELETED_AT_COLUMN, DELETED_COLUMN, Column
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID, Field, FieldType, Table
from bcdesk.project import TableSettings
from bcdesk.reporting.dictionary.relations import Catalogue, CopiedTable, Relation

_OWN_COLUMNS = {
    COMPANY_COLUMN: "The company, by the name that it was first loaded under. Include it in every join.",
    CLOSING_COLUMN: (
        "Whether a date in the row is a closing date, as in the entries that close a year's income statement. "
        "Leave such rows out of a period's income and expenses."
    ),
    DELETED_COLUMN: "Whether the record has left Business Central or the filter. Leave such rows out of sums.",
    DELETED_AT_COLUMN: "When bcdesk found the record gone, in UTC. It is NULL while the record exists.",
}
_SHARED_COMPANY = "Always empty, since all companies share this table."
_BY_MASK = {
    "hash": "Masked: it holds a keyed hash in place of the value. Equal values have equal hashes.",
    "blank": "Masked: it is always blank, whatever Business Central has.",
}
_BY_NUMBER = {
    SYSTEM_ID: "Identifies the record within its company, also after a rename.",
    ROW_VERSION: "Rises with each change to the record.",
}
_BY_TYPE: dict[str, str] = {
    FieldType.DATE: "Blank is NULL.",
    FieldType.TIME: "Blank is NULL.",
    FieldType.DATE_TIME: "In UTC. Blank is NULL.",
    FieldType.DURATION: "In milliseconds.",
    FieldType.MEDIA: "Only the media's id is copied.",
    FieldType.MEDIA_SET: "Only the media's id is copied.",
}
_BY_TYPE_IN_KEY: dict[str, str] = {
    FieldType.DATE: "Blank is 1753-01-01, and a closing date ends in 23:59:59.",
    FieldType.TIME: "It lies on 1754-01-01, and blank is 1753-01-01.",
    FieldType.DATE_TIME: "In UTC. Blank is 1753-01-01.",
}


@dataclass(frozen=True)
class ColumnEntry:
    name: str
    sql_type: str
    in_key: bool
    field: Field | None = None
    """It is None for a column that is no field of Business Central's."""
    number: int | None = None
    """The field's number. An endpoint's property has none."""
    notes: Sequence[str] = ()
    relations: Sequence[Relation] = ()
    mask: str = ""

    @property
    def caption(self) -> str:
        """It is empty where it would only repeat the name."""
        return self.field.caption if self.field and self.field.caption != self.field.name else ""

    @property
    def options(self) -> list[tuple[int | None, str]]:
        """An endpoint gives only an option's name, so its ordinals are left out."""
        if self.field is None:
            return []
        has_ordinals = self.field.type == FieldType.OPTION
        return [(no if has_ordinals else None, name.strip() or "(blank)") for no, name in self.field.members]


@dataclass(frozen=True)
class TableEntry:
    output: str
    location: TableSchema
    table: Table
    filter: str
    companies: Sequence[str]
    """It is empty unless the table is copied for only some of the project's companies."""
    keeps_deleted: bool
    columns: Sequence[ColumnEntry]
    fields_left_out: Sequence[str]
    settings: TableSettings
    personal_in_clear: Sequence[str]
    """The names of the fields that look personal, and are copied without a mask."""

    @property
    def masked(self) -> dict[str, str]:
        return {column.field.name: column.mask for column in self.columns if column.field and column.mask}

    @property
    def history(self) -> TableSchema | None:
        return history_location(self.location) if self.settings.history else None

    @property
    def view(self) -> TableSchema:
        return TableSchema(self.location.schema_name, f"{self.location.name}_view")

    @property
    def key(self) -> list[str]:
        by_number = {column.field.no: column.name for column in self.columns if column.field}
        return [COMPANY_COLUMN, *(by_number.get(no, "_id") for no in self.table.key)]

    @property
    def origin(self) -> str:
        table = self.table
        if table.endpoint:
            return f"the endpoint {table.endpoint}"
        caption = f', with the caption "{table.caption}"' if table.caption not in ("", table.name) else ""
        return f'table {table.id} "{table.name}"{caption}'


def table_entry(
    catalogue: Catalogue, copied: CopiedTable, company_schema: str = "", existing: TableSchema | None = None
) -> TableEntry:
    """With `existing`, the columns have the types that the database has, which may be wider or an adopted table's."""
    layout, settings = copied.layout, copied.plan.settings
    table, mapped = layout.table, {column.name: column for column in layout.columns}
    flags_deleted = layout.keep_deleted or bool(existing and existing.find(DELETED_COLUMN))

    def entry(wanted: SqlColumn) -> ColumnEntry:
        present = (existing and existing.find(wanted.name)) or wanted
        declared = present.sql_type.declared or catalogue.dialect.type_sql(wanted.sql_type)
        sql_type, column = declared.partition(" COLLATE ")[0], mapped.get(wanted.name)
        if column is None:
            is_company = wanted.name == COMPANY_COLUMN
            note = _SHARED_COMPANY if is_company and not table.per_company else _OWN_COLUMNS[wanted.name]
            return ColumnEntry(wanted.name, sql_type, is_company, notes=[note])
        field = column.field
        is_added = bool(field.dimension) or field in table.added_fields
        return ColumnEntry(
            column.name,
            sql_type,
            field.no in table.key,
            None if is_added else table.by_number[field.no],
            None if is_added or table.endpoint else field.no,
            [_BY_MASK[field.mask]] if field.mask else _notes(copied, column),
            () if field.mask else catalogue.relations(copied, column, company_schema),
            field.mask,
        )

    return TableEntry(
        layout.output,
        catalogue.location(copied, company_schema),
        table,
        settings.view.strip(),
        settings.companies if table.per_company else (),
        flags_deleted,
        [entry(column) for column in wanted_columns(layout, flags_deleted)],
        layout.fields_left_out,
        settings,
        [each.field.name for each in layout.columns if not each.field.mask and personal_kind(table, each.field)],
    )


def _notes(copied: CopiedTable, column: Column) -> list[str]:
    field, table = column.field, copied.layout.table
    if field.dimension:
        return [
            f"The value of the dimension {field.dimension} in the set that {copied.column_of(field.source_no)} names. "
            "It is empty where the set lacks that dimension."
        ]
    if field in table.added_fields:
        return [f"{field.caption}, which bcdesk makes because an endpoint does not show the original."]
    notes = [
        "" if table.endpoint else _BY_NUMBER.get(field.no),
        (field.no in table.key and _BY_TYPE_IN_KEY.get(field.type)) or _BY_TYPE.get(field.type),
        "A FlowField, as Business Central calculated it at the last sync." if field.is_flow_field else "",
        "Business Central is going to remove this field." if field.state == "Pending" else "",
    ]
    return [note for note in notes if note]
