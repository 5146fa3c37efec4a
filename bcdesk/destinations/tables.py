"""Tables and columns as SQL has them, in terms that hold for every database."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import Literal

from bcdesk.model import values
from bcdesk.model.layout import Row
from bcdesk.model.tables import Field, FieldType


class TypeKind(Enum):
    TEXT = auto()
    SMALL_INTEGER = auto()
    INTEGER = auto()
    BIG_INTEGER = auto()
    BOOLEAN = auto()
    DECIMAL = auto()
    FLOAT = auto()
    DATE = auto()
    TIME = auto()
    MOMENT = auto()
    GUID = auto()
    BINARY = auto()
    OTHER = auto()


INTEGER_KINDS = (TypeKind.SMALL_INTEGER, TypeKind.INTEGER, TypeKind.BIG_INTEGER)


@dataclass(frozen=True)
class SqlType:
    kind: TypeKind
    length: int = 0
    """The length of a text in UTF-16 units, where 0 is unlimited, or the number of digits of a decimal."""
    scale: int = 0
    """The places of a decimal, or of the seconds in a time."""
    exact: bool = False
    """Text that must compare character by character, whatever the database's default."""
    declared: str = ""
    """The type as an existing table spells it, with its collation."""
    encoding: str = ""
    """The code page of text that is not Unicode. Its length is then in bytes."""
    padded: bool = False
    """Text that the database fills up with spaces."""


COMPANY = SqlType(TypeKind.TEXT, 30, exact=True)
FLAG = SqlType(TypeKind.BOOLEAN)
MOMENT = SqlType(TypeKind.MOMENT, scale=3)

_SQL_TYPES: dict[str, SqlType] = {
    FieldType.INTEGER: SqlType(TypeKind.INTEGER),
    FieldType.OPTION: SqlType(TypeKind.INTEGER),
    FieldType.BOOLEAN: FLAG,
    FieldType.BIG_INTEGER: SqlType(TypeKind.BIG_INTEGER),
    FieldType.DURATION: SqlType(TypeKind.BIG_INTEGER),
    FieldType.DECIMAL: SqlType(
        TypeKind.DECIMAL, values.DECIMAL_WHOLE_DIGITS + values.DECIMAL_PLACES, values.DECIMAL_PLACES
    ),
    FieldType.DATE: SqlType(TypeKind.DATE),
    FieldType.TIME: SqlType(TypeKind.TIME, scale=3),
    FieldType.DATE_TIME: MOMENT,
    FieldType.GUID: SqlType(TypeKind.GUID),
    FieldType.MEDIA: SqlType(TypeKind.GUID),
    FieldType.MEDIA_SET: SqlType(TypeKind.GUID),
    FieldType.BLOB: SqlType(TypeKind.BINARY),
}
_TEXT_LENGTHS: dict[str, int] = {
    FieldType.ENUM: 150,
    FieldType.DATE_FORMULA: 100,
    FieldType.RECORD_ID: 2048,
    FieldType.TABLE_FILTER: 2048,
}


@lru_cache(maxsize=512)
def _text_type(length: int, exact: bool) -> SqlType:
    return SqlType(TypeKind.TEXT, length, exact=exact)


def sql_type_of(field: Field, in_key: bool) -> SqlType:
    if in_key and field.type in (FieldType.DATE, FieldType.TIME):
        return MOMENT
    if field.type in _SQL_TYPES:
        return _SQL_TYPES[field.type]
    # Codes share the keys' collation, or a report could not join an entry's Account No. to the account's No.
    # A hashed code is joined to hashed texts instead.
    exact = in_key or (field.type == FieldType.CODE and field.mask != "hash")
    return _text_type(_TEXT_LENGTHS.get(field.type, field.length), exact)


@dataclass(frozen=True)
class SqlColumn:
    name: str
    sql_type: SqlType
    nullable: bool = True
    default: str | Literal[False] | None = None
    generated: bool = False
    """The database fills it when an insert leaves it out."""


_BLANKS: dict[TypeKind, object] = {
    TypeKind.TEXT: "",
    TypeKind.BOOLEAN: False,
    TypeKind.DATE: values.BLANK_KEY_DATE,
    TypeKind.TIME: "00:00:00.000",
    TypeKind.MOMENT: values.BLANK_KEY_MOMENT,
    TypeKind.GUID: "00000000-0000-0000-0000-000000000000",
    TypeKind.BINARY: b"",
}


def empty_value(column: SqlColumn) -> object:
    """NULL, or BC's own blank for a column that takes no NULL."""
    return None if column.nullable else _BLANKS.get(column.sql_type.kind, 0)


@dataclass(frozen=True)
class Index:
    role: str
    """What the index is for. Its name is derived from that and the table's name."""
    columns: tuple[str, ...]
    unique: bool = False


@dataclass(frozen=True)
class TableSchema:
    """The definition of a table or view. One without columns only says where it is, and is called a location."""

    schema_name: str
    name: str
    columns: tuple[SqlColumn, ...] = ()
    primary_key: tuple[str, ...] = ()
    indexes: tuple[Index, ...] = ()
    temporary: bool = False
    primary_key_name: str = ""

    def __hash__(self) -> int:
        return hash((self.schema_name, self.name, len(self.columns)))

    @cached_property
    def _by_name(self) -> dict[str, SqlColumn]:
        folded = {column.name.casefold(): column for column in self.columns}
        return folded | {column.name: column for column in self.columns}

    def find(self, name: str) -> SqlColumn | None:
        """Ignores case, because tables made by hand use any, and PostgreSQL folds names that were not quoted."""
        return self._by_name.get(name) or self._by_name.get(name.casefold())

    def column(self, name: str) -> SqlColumn:
        return self._by_name.get(name) or self._by_name[name.casefold()]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    def position(self, name: str) -> int:
        return self._positions[self.column(name).name]

    @cached_property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    def companion(self, role: Literal["stage", "deleted"]) -> "TableSchema":
        """The location of this table's staging table, or of the table for its deleted rows."""
        return TableSchema(self.schema_name, derived_name(role, self.name))

    def has_key(self, names: tuple[str, ...]) -> bool:
        return {name.casefold() for name in self.primary_key} == {name.casefold() for name in names}

    def __str__(self) -> str:
        return f"{self.schema_name}.{self.name}" if self.schema_name else self.name


def derived_name(prefix: str, name: str) -> str:
    """A name for something of bcdesk's that belongs to a table. It fits in the 63 bytes that PostgreSQL allows."""
    full_name = f"bcdesk_{prefix}_{name}"
    if len(full_name.encode()) <= 63:
        return full_name
    return f"{full_name.encode()[:54].decode(errors='ignore')}_{values.digest(name)[:8]}"


def row_named(rows: Sequence[Row], name: str) -> Row | None:
    """The row of a catalogue that starts with this name, spelled exactly so or else in another case."""
    matches = [row for row in rows if row[0].casefold() == name.casefold()]
    return next((row for row in matches if row[0] == name), matches[0] if matches else None)
