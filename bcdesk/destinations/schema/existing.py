"""Writing to tables that BCCL or a DBA made: which column holds which field, and in what form.

A value that would not survive in such a column is refused. It is never cut.
"""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

import sqlalchemy as sa

from bcdesk.destinations.cells import Convert, convert_columns, reader_of
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import INTEGER_KINDS, SqlColumn, SqlType, TableSchema, TypeKind, empty_value
from bcdesk.mapping import default_names
from bcdesk.model import values
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.layout import Row
from bcdesk.model.tables import Field, FieldType, Table

Spellings = tuple[tuple[int, str], ...]
"""How a text column writes each ordinal of an option, or false and true as 0 and 1."""

_INTEGER_FIELDS = (FieldType.INTEGER, FieldType.OPTION, FieldType.BIG_INTEGER, FieldType.DURATION, FieldType.BOOLEAN)
_NUMBER_KINDS = (*INTEGER_KINDS, TypeKind.DECIMAL, TypeKind.FLOAT)
_GUID_FIELDS = (FieldType.GUID, FieldType.MEDIA, FieldType.MEDIA_SET)
_TIME_FIELDS = (FieldType.DATE, FieldType.TIME, FieldType.DATE_TIME)

Sample = Callable[[SqlColumn], list[str]]
"""A function that gives the distinct values among a column's first rows."""
_SAMPLE_ROWS = 20_000
_DAY, _TIME = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d:\d\d\.\d{3}"
_KEY_FORMS: dict[str, str] = {
    FieldType.GUID: r"[0-9a-f-]{36}",
    FieldType.DATE: rf"{_DAY}( 23:59:59[.\d]*)?",
    FieldType.TIME: rf"{_DAY} {_TIME}",
    FieldType.DATE_TIME: rf"{_DAY} {_TIME}",
    FieldType.DECIMAL: r"-?\d+(\.\d*[1-9])?",
}
"""How such values are written to a text column."""
_UNMATCHABLE = "It is part of the key, so rows could not be matched. Empty the table, or use another one."


def _identity(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Conversion:
    """How a field's values go into an existing column, and come back from it."""

    write: Convert = _identity
    read: Convert = _identity
    """It takes a value that `cells.reader_of` has already read from the column."""
    blank: Any = None
    """The value that stands for a blank in a column that takes no NULL."""
    warning: str = ""


class _DataLoss(Exception):
    """Its text completes the sentence "The value would ..."."""


def _conversion_for(
    field: Field, in_key: bool, column: SqlColumn, name: str, spellings: Spellings, loose: bool
) -> Conversion:
    """`loose` is for SQLite, whose numeric columns also take dates and other text that is not a number."""
    sql_type = column.sql_type
    if sql_type.kind is TypeKind.TEXT:
        found: Conversion | None = _text_conversion(field, sql_type, spellings)
    elif loose and sql_type.kind is TypeKind.FLOAT and field.type in (*_INTEGER_FIELDS, *_GUID_FIELDS, *_TIME_FIELDS):
        found = Conversion(read=bool if field.type == FieldType.BOOLEAN else _identity)
    else:
        found = _typed_conversion(field, in_key, sql_type)
    if found is None:
        raise InputError(
            "sql.column_type",
            f"{name} is {sql_type.declared or 'untyped'}, which cannot hold {field.name}, a {field.type}.",
            "Change the column's type, or leave the field out of the mapping.",
        )

    def write(value: Any) -> Any:
        try:
            return found.write(value)
        except _DataLoss as loss:
            raise BcdeskError(
                "sql.value",
                f'{name} is {sql_type.declared}, so the value "{str(value)[:120]}" of {field.name} would {loss}.',
                "Widen the column, or leave the field out of the mapping. Nothing was written.",
            ) from None

    warning = f"{name} is {sql_type.declared}: {found.warning}." if found.warning else ""
    return Conversion(write, found.read, _blank(field, column), warning)


def _blank(field: Field, column: SqlColumn) -> object:
    """Only dates, times and Blobs can be blank. SQLite's numeric columns hold a date as text."""
    if field.type not in (FieldType.BLOB, *_TIME_FIELDS) or column.nullable:
        return None
    return values.BLANK_KEY_MOMENT if column.sql_type.kind is TypeKind.FLOAT else empty_value(column)


def _text_conversion(field: Field, sql_type: SqlType, spellings: Spellings) -> Conversion:
    spell: Convert = str
    read: Convert = _identity
    if spellings:
        by_value, by_text = dict(spellings), {text.strip(): value for value, text in spellings}
        spell = lambda value: by_value.get(value, str(value))  # noqa: E731
        read = lambda text: by_text.get(text.strip(), _parse_integer(text))  # noqa: E731
    elif field.type in _INTEGER_FIELDS:
        spell, read = lambda value: str(int(value)), _parse_integer
    elif field.type == FieldType.BLOB:
        spell, read = lambda data: base64.b64encode(data).decode(), base64.b64decode
    elif field.type in _GUID_FIELDS:
        read = lambda text: text.strip("{} ").lower()  # noqa: E731
    elif sql_type.padded:
        read = str.rstrip

    def write(value: Any) -> str:
        text: str = spell(value)
        try:
            size = len(text.encode(sql_type.encoding)) if sql_type.encoding else values.utf16_length(text)
        except UnicodeEncodeError:
            raise _DataLoss("lose characters that its code page lacks") from None
        if 0 < sql_type.length < size:
            raise _DataLoss("be cut")
        return text

    if field.type == FieldType.DECIMAL and sql_type.declared.upper() != "TEXT":
        return Conversion(write, read, warning="amounts are stored exactly, but as text, which sorts and sums wrongly")
    return Conversion(write, read)


def _parse_integer(text: str) -> Any:
    return int(text) if text.strip().lstrip("-").isdecimal() else text


def _typed_conversion(field: Field, in_key: bool, sql_type: SqlType) -> Conversion | None:
    kind = sql_type.kind
    if field.type in _INTEGER_FIELDS and kind in INTEGER_KINDS:
        return Conversion(int, bool if field.type == FieldType.BOOLEAN else _identity)
    if field.type in (*_INTEGER_FIELDS, FieldType.DECIMAL) and kind in _NUMBER_KINDS:
        return _number_conversion(sql_type, str if field.type == FieldType.DECIMAL else lambda text: int(Decimal(text)))
    if field.type in _TIME_FIELDS:
        return _time_conversion(field, in_key, sql_type)
    natural = {TypeKind.BOOLEAN: (FieldType.BOOLEAN,), TypeKind.GUID: _GUID_FIELDS, TypeKind.BINARY: (FieldType.BLOB,)}
    return Conversion() if field.type in natural.get(kind, ()) else None


def _number_conversion(sql_type: SqlType, parse: Callable[[str], Any]) -> Conversion | None:
    def write_exact(value: Any) -> Any:
        text = value if isinstance(value, str) else str(int(value))
        whole, _, places = text.lstrip("-0").partition(".")
        if len(places) > sql_type.scale:
            raise _DataLoss("be rounded")
        if sql_type.length and len(whole) > sql_type.length - sql_type.scale:
            raise _DataLoss("overflow")
        return text if sql_type.kind is TypeKind.DECIMAL else int(text)

    def write_float(value: Any) -> float:
        if Decimal(repr(float(value))) != Decimal(value):
            raise _DataLoss("be rounded")
        return float(value)

    def read(value: Any) -> Any:
        return parse(values.decimal_text(Decimal(str(value)))) if str(value).lstrip("-")[:1].isdecimal() else value

    if sql_type.kind is not TypeKind.FLOAT:
        return Conversion(write_exact, read)
    if sql_type.declared == "real":
        return None
    return Conversion(write_float, read, warning="a floating-point column makes sums of amounts inexact")


def _time_conversion(field: Field, in_key: bool, sql_type: SqlType) -> Conversion | None:
    def write_date(text: str) -> str:
        if text.endswith(values.CLOSING_TIME):
            raise _DataLoss("no longer be a closing date, and could take another row's key")
        return text

    write_moment = partial(_round_down, sql_type)

    def with_day(time: str) -> str:
        return values.KEY_TIME_DAY + time

    # A time in a key comes with a day in front of it, and any other time comes without.
    warning = "times are rounded to fit" if sql_type.scale < 3 else ""
    match field.type, sql_type.kind:
        case FieldType.DATE, TypeKind.DATE:
            return Conversion(write_date)
        case FieldType.DATE, TypeKind.MOMENT:
            return Conversion(read=lambda text: values.key_date_text(datetime.fromisoformat(text)))
        case _, TypeKind.MOMENT if field.type == FieldType.DATE_TIME or in_key:
            return Conversion(write_moment, warning=warning)
        case FieldType.TIME, TypeKind.MOMENT:
            return Conversion(lambda text: write_moment(with_day(text)), lambda text: text[11:], warning=warning)
        case FieldType.TIME, TypeKind.TIME:
            read = with_day if in_key else _identity
            return Conversion(lambda text: write_moment(with_day(text[-12:]))[11:], read, warning=warning)
    return None


def _round_down(sql_type: SqlType, text: str) -> str:
    """Rounds down to what the column keeps, so that the database rounds nothing and no time becomes tomorrow."""
    moment = datetime.fromisoformat(text)
    milliseconds = moment.microsecond // 1000
    if sql_type.declared.startswith("datetime") and not sql_type.declared.startswith("datetime2"):
        # SQL Server's datetime keeps only the milliseconds that end in 0, 3 or 7.
        lost = milliseconds % 10 - max(tick for tick in (0, 3, 7) if tick <= milliseconds % 10)
    else:
        lost = milliseconds % 10 ** max(0, 3 - sql_type.scale)
    return values.moment_text(moment - timedelta(milliseconds=lost))


def _detect_spellings(field: Field, held: Sequence[str], earlier: Spellings = ()) -> tuple[Spellings, list[str]]:
    """Finds how a text column spells an option or a Boolean. Also returns the `held` values that mean nothing."""
    styles: list[Spellings]
    if field.type == FieldType.BOOLEAN:
        styles = [((0, "false"), (1, "true")), ((0, "No"), (1, "Yes")), ((0, "0"), (1, "1")), ((0, "N"), (1, "Y"))]
    else:
        styles = [field.members, tuple((ordinal, str(ordinal)) for ordinal, _ in field.members)]
    by_folded = {text.strip().casefold(): text for text in held or [text for _, text in earlier]}

    def unknown_texts(style: Spellings) -> list[str]:
        known = {text.strip().casefold() for _, text in style}
        return [text for folded, text in by_folded.items() if folded not in known]

    best = min(styles, key=lambda style: len(unknown_texts(style)))
    return tuple((value, by_folded.get(text.strip().casefold(), text)) for value, text in best), unknown_texts(best)


def column_sampler(session: Session, table: TableSchema | None) -> Sample:
    """The function that is returned must be called within a transaction."""

    def sample(sql_column: SqlColumn) -> list[str]:
        assert table
        column = session.column(table, sql_column.name)
        query = sa.select(column).where(column.is_not(None)).limit(_SAMPLE_ROWS)
        return sorted({str(value) for (value,) in session.query(query)})

    return sample


def guess_column_names(existing: TableSchema, table: Table) -> dict[int, str]:
    """The column that each field seems to have, where no mapping says. BCCL's rule for names is not known."""

    def letters_only(name: str) -> str:
        return re.sub(r"[\W_]", "", name.casefold())

    defaults = default_names(table)
    names: dict[int, str] = {}
    fields = [field for field in table.fields if not field.why_left_out]
    for simplify in (str.casefold, letters_only):
        for spelling in (lambda field: defaults[field.no], lambda field: field.name):
            for column in existing.columns:
                matches = [field for field in fields if simplify(spelling(field)) == simplify(column.name)]
                if len(matches) == 1 and matches[0].no not in names and column.name not in names.values():
                    names[matches[0].no] = column.name
    return names


@dataclass(frozen=True)
class ExistingColumn:
    """A column that keeps the type that it has."""

    conversion: Conversion
    spellings: Spellings
    warnings: list[str]


def examine_column(
    field: Field,
    in_key: bool,
    table: TableSchema,
    column: SqlColumn,
    loose: bool,
    sample: Sample,
    earlier: Spellings | None = None,
) -> ExistingColumn:
    """Raises if the column cannot hold the field. With the spellings of an `earlier` run, no values are read."""
    name = f"{table}.{column.name}"
    spellings: Spellings = ()
    warnings = []
    if column.sql_type.kind is TypeKind.TEXT and field.type in (FieldType.OPTION, FieldType.BOOLEAN):
        spellings, unknown = _detect_spellings(field, sample(column) if earlier is None else [], earlier or ())
        if unknown and earlier is None:
            what = f'{name} holds "{unknown[0]}", which is not one of the names of {field.name} in BC.'
            if in_key:
                raise InputError("sql.column_type", what, _UNMATCHABLE)
            warnings.append(f"{what} Rows that are written get BC's names, not captions.")
    if column.sql_type.kind is TypeKind.TEXT and in_key and field.type in _KEY_FORMS and earlier is None:
        for text in sample(column):
            if not re.fullmatch(_KEY_FORMS[field.type], text.rstrip()):
                what = f'{name} holds "{text[:60]}", and bcdesk writes a {field.type} in another form.'
                raise InputError("sql.column_type", what, _UNMATCHABLE)
    conversion = _conversion_for(field, in_key, column, name, spellings, loose)
    if conversion.warning:
        warnings.append(conversion.warning)
    return ExistingColumn(conversion, spellings, warnings)


def convert_rows(rows: Sequence[Row], conversions: Mapping[int, Conversion]) -> Sequence[Row]:
    """Converts rows to the form that their columns take. `conversions` goes by position in a row."""
    if not (conversions and rows):
        return rows
    positions = range(len(rows[0]))
    writers = [conversions[at].write if at in conversions else None for at in positions]
    return convert_columns(rows, writers, {at: conversion.blank for at, conversion in conversions.items()})


def converting_reader(sql_type: SqlType, conversion: Conversion) -> Convert:
    read = reader_of(sql_type) or _identity
    return lambda value: conversion.read(read(value))
