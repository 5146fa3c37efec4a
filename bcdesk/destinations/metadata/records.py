"""What a destination remembers about each table that it has written."""

from dataclasses import dataclass

import msgspec

from bcdesk.destinations.metadata.tables import MetadataTables, encode_json, table_key
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import TableSchema
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Layout


class StoredField(msgspec.Struct, frozen=True, omit_defaults=True):
    """A field and the column that it was written to. These attributes' names are stored as JSON keys."""

    no: int
    name: str
    """The column's name."""
    field_name: str
    type: str
    length: int = 0
    members: tuple[tuple[int, str], ...] = ()
    retired: bool = False
    """The project that last wrote the table no longer copies the field into this column."""
    may_be_emptied: bool = False
    """This is False for a column that the first release retired, since that release promised to keep the values."""
    kept: bool = False
    """The column was there when the table was adopted, and keeps its type."""
    spellings: tuple[tuple[int, str], ...] = ()
    """How an adopted text column writes each ordinal of an option or a Boolean."""
    exact_in_view: bool = False
    """The database's own collation would take two of the table's keys, or two of this field's codes, for one."""


@dataclass(frozen=True)
class TableRecord:
    table: int
    key: tuple[int, ...]
    fields: tuple[StoredField, ...]
    """These include the fields that are no longer copied, since their columns stay."""
    view_digest: str = ""

    @property
    def origin(self) -> str:
        return f"BC's table {self.table}" if self.table > 0 else "another endpoint's rows"

    def column_of(self, no: int) -> str:
        """The field's column, or an empty text. A field that has moved is listed twice, and the last entry counts."""
        return next((field.name for field in reversed(self.fields) if field.no == no), "")

    @property
    def is_adopted(self) -> bool:
        return any(field.kept for field in self.fields)


def fields_of(layout: Layout) -> list[StoredField]:
    named = ((column.name, column.field) for column in layout.columns)
    return [
        StoredField(field.no, name, field.name, str(field.type), field.length, field.members) for name, field in named
    ]


def read_records(session: Session, metadata: MetadataTables, **where: str) -> list[TableRecord]:
    return list(records_by_table(session, metadata, **where).values())


def records_by_table(session: Session, metadata: MetadataTables, **where: str) -> dict[str, TableRecord]:
    try:
        return {
            row["table_key"]: TableRecord(
                row["table_no"],
                msgspec.json.decode(row["key_fields"] or "", type=tuple[int, ...]),
                msgspec.json.decode(row["fields"] or "", type=tuple[StoredField, ...]),
                row["view_digest"] or "",
            )
            for row in metadata.tables.rows(session, **where)
        }
    except msgspec.DecodeError:
        raise BcdeskError(
            "sql.books",
            f"The row for {next(iter(where.values()), 'a table')} in {metadata.tables.schema} is damaged.",
            "Delete that row, and load the table again.",
        ) from None


def read_record(session: Session, metadata: MetadataTables, key: str) -> TableRecord | None:
    return next(iter(read_records(session, metadata, table_key=key)), None)


def write_record(
    session: Session, metadata: MetadataTables, schema: TableSchema, output: str, record: TableRecord
) -> None:
    metadata.tables.put(
        session,
        table_key=table_key(schema),
        output_key=output.casefold(),
        table_no=record.table,
        key_fields=encode_json(record.key),
        fields=encode_json(record.fields),
        view_digest=record.view_digest,
    )
