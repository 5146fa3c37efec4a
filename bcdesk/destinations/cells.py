"""Converting between the values of `model.layout` and those that the drivers take and give."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from types import MappingProxyType
from typing import Any

from bcdesk.destinations.tables import SqlType, TypeKind
from bcdesk.model import values
from bcdesk.model.layout import Row
from bcdesk.model.tables import Field, FieldType

Convert = Callable[[Any], Any]


def convert_columns(
    rows: Sequence[Sequence[Any]],
    converters: Sequence[Convert | None],
    blanks: Mapping[int, Any] = MappingProxyType({}),
) -> list[Row]:
    """Converts each distinct value of a column once. None stays None, unless `blanks` has a stand-in."""
    if not rows or not any(converters):
        return [tuple(row) for row in rows]
    columns: list[Any] = list(zip(*rows, strict=True))
    for position, convert in enumerate(converters):
        if convert:
            converted = {
                value: blanks.get(position) if value is None else convert(value) for value in set(columns[position])
            }
            columns[position] = map(converted.__getitem__, columns[position])
    return list(zip(*columns, strict=True))


def _convert_if(kind: type, convert: Convert) -> Convert:
    """Other values pass unchanged, because SQLite returns text, or whatever someone has stored in its place."""
    return lambda value: convert(value) if isinstance(value, kind) else value


_READERS: dict[TypeKind, Convert] = {
    TypeKind.BOOLEAN: lambda value: {0: False, 1: True}.get(value, value),
    TypeKind.DECIMAL: _convert_if(Decimal, values.decimal_text),
    TypeKind.DATE: _convert_if(date, values.key_date_text),
    TypeKind.TIME: _convert_if(time, values.time_text),
    TypeKind.MOMENT: _convert_if(datetime, values.moment_text),
    TypeKind.GUID: lambda value: str(value).lower(),
}


def reader_of(sql_type: SqlType, field: Field | None = None) -> Convert | None:
    if field and field.type == FieldType.DATE:
        return _READERS[TypeKind.DATE]
    return _READERS.get(sql_type.kind)
