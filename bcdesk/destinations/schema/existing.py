"""Tables that BCCL or a DBA made: which column holds which field, and in what form."""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from bcdesk.destinations.cells import Convert, convert_columns, reader_of
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import WHOLE_KINDS, SqlColumn, SqlType, TableSchema, TypeKind, units
from bcdesk.mapping import default_names
from bcdesk.model import values
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.layout import Row
from bcdesk.model.tables import Field, FieldType, Table

Spellings = tuple[tuple[int, str], ...]
"""How a text column writes each ordinal of an option, or false and true as 0 and 1."""

_WHOLE_FIELDS = (FieldType.INTEGER, FieldType.OPTION, FieldType.BIG_INTEGER, FieldType.DURATION, FieldType.BOOLEAN)
_GUID_FIELDS = (FieldType.GUID, FieldType.MEDIA, FieldType.MEDIA_SET)
_TIME_FIELDS = (FieldType.DATE, FieldType.TIME, FieldType.DATE_TIME)

Sample = Callable[[SqlColumn], list[str]]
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


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Fit:
    write: Convert = _same
    read: Convert = _same
    """Takes a value as `cells` reads it from a column of that kind."""
    blank: Any = None
    """Stands for a blank in a column that takes no NULL."""
    warning: str = ""


class _Lossy(Exception):
    pass


def fit(field: Field, in_key: bool, slot: SqlColumn, table: str, spellings: Spellings = (), loose: bool = False) -> Fit:
    """`loose` is for SQLite, whose numeric columns also take dates and other text that is not a number."""
    storage, column = slot.storage, f"{table}.{slot.name}"
    if storage.kind is TypeKind.TEXT:
        found: Fit | None = _as_text(field, storage, spellings)
    elif loose and storage.kind is TypeKind.FLOAT and field.type in (*_WHOLE_FIELDS, *_GUID_FIELDS, *_TIME_FIELDS):
        found = Fit(read=bool if field.type == FieldType.BOOLEAN else _same)
    else:
        found = _as_typed(field, in_key, storage)
    if found is None:
        raise InputError(
            "sql.column_type",
            f"{column} is {storage.declared or 'untyped'}, which cannot hold {field.name}, a {field.type}.",
            "Change the column's type, or leave the field out of the mapping.",
        )
    write = found.write

    def checked(value: Any) -> Any:
        try:
            return write(value)
        except _Lossy as loss:
            raise BcdeskError(
                "sql.value",
                f'{column} is {storage.declared}, so the value "{str(value)[:120]}" of {field.name} would {loss}.',
                "Widen the column, or leave the field out of the mapping. Nothing was written.",
            ) from None

    blank = None if slot.nullable else _blank(field, storage)
    return Fit(checked, found.read, blank, found.warning and f"{column} is {storage.declared}: {found.warning}.")


def _blank(field: Field, storage: SqlType) -> Any:
    if field.type == FieldType.BLOB:
        return "" if storage.kind is TypeKind.TEXT else b""
    if field.type not in _TIME_FIELDS:
        return None
    blanks = {TypeKind.TEXT: "", TypeKind.DATE: values.BLANK_KEY_DATE, TypeKind.TIME: "00:00:00.000"}
    return blanks.get(storage.kind, values.BLANK_KEY_MOMENT)


def _as_text(field: Field, storage: SqlType, spellings: Spellings) -> Fit:
    spell: Convert = str
    read: Convert = _same
    if spellings:
        by_value, by_text = dict(spellings), {text.strip(): value for value, text in spellings}
        spell = lambda value: by_value.get(value, str(value))  # noqa: E731
        read = lambda text: by_text.get(text.strip(), _whole(text))  # noqa: E731
    elif field.type in _WHOLE_FIELDS:
        spell, read = lambda value: str(int(value)), _whole
    elif field.type == FieldType.BLOB:
        spell, read = lambda data: base64.b64encode(data).decode(), base64.b64decode
    elif field.type in _GUID_FIELDS:
        read = lambda text: text.strip("{} ").lower()  # noqa: E731
    elif storage.padded:
        read = str.rstrip

    def write(value: Any) -> str:
        text: str = spell(value)
        try:
            size = len(text.encode(storage.encoding)) if storage.encoding else units(text)
        except UnicodeEncodeError:
            raise _Lossy("lose characters that its code page lacks") from None
        if 0 < storage.length < size:
            raise _Lossy("be cut")
        return text

    warning = "amounts are stored exactly, but as text, which sorts and sums wrongly"
    return Fit(write, read, warning=warning * (field.type == FieldType.DECIMAL and storage.declared.upper() != "TEXT"))


def _whole(text: str) -> Any:
    return int(text) if text.strip().lstrip("-").isdecimal() else text


def _as_typed(field: Field, in_key: bool, storage: SqlType) -> Fit | None:
    kind = storage.kind
    if field.type in _WHOLE_FIELDS and kind in WHOLE_KINDS:
        return Fit(int, bool if field.type == FieldType.BOOLEAN else _same)
    if field.type in (*_WHOLE_FIELDS, FieldType.DECIMAL) and kind in (*WHOLE_KINDS, TypeKind.DECIMAL, TypeKind.FLOAT):
        return _as_number(storage, str if field.type == FieldType.DECIMAL else lambda text: int(Decimal(text)))
    if field.type in _TIME_FIELDS:
        return _as_time(field, in_key, storage)
    natural = {TypeKind.BOOLEAN: (FieldType.BOOLEAN,), TypeKind.GUID: _GUID_FIELDS, TypeKind.BINARY: (FieldType.BLOB,)}
    return Fit() if field.type in natural.get(kind, ()) else None


def _as_number(storage: SqlType, back: Callable[[str], Any]) -> Fit | None:
    def exact(value: Any) -> Any:
        text = value if isinstance(value, str) else str(int(value))
        whole, _, places = text.lstrip("-0").partition(".")
        if len(places) > storage.scale:
            raise _Lossy("be rounded")
        if storage.length and len(whole) > storage.length - storage.scale:
            raise _Lossy("overflow")
        return text if storage.kind is TypeKind.DECIMAL else int(text)

    def floating(value: Any) -> float:
        if Decimal(repr(float(value))) != Decimal(value):
            raise _Lossy("be rounded")
        return float(value)

    def read(value: Any) -> Any:
        return back(values.decimal_text(Decimal(str(value)))) if str(value).lstrip("-")[:1].isdecimal() else value

    if storage.kind is not TypeKind.FLOAT:
        return Fit(exact, read)
    if storage.declared == "real":
        return None
    return Fit(floating, read, warning="a floating-point column makes sums of amounts inexact")


def _as_time(field: Field, in_key: bool, storage: SqlType) -> Fit | None:
    def only_a_date(text: str) -> str:
        if text.endswith(values.CLOSING_TIME):
            raise _Lossy("no longer be a closing date, and could take another row's key")
        return text

    rounded = "times are rounded to fit" * (storage.scale < 3)
    match field.type, storage.kind:
        case FieldType.DATE, TypeKind.DATE:
            return Fit(only_a_date)
        case FieldType.DATE, TypeKind.MOMENT:
            return Fit(read=lambda text: values.key_date_text(datetime.fromisoformat(text)))
        case FieldType.DATE_TIME, TypeKind.MOMENT:
            return Fit(lambda text: _rounded(text, storage), warning=rounded)
        case FieldType.TIME, TypeKind.MOMENT if in_key:
            return Fit(lambda text: _rounded(text, storage), warning=rounded)
        case FieldType.TIME, TypeKind.MOMENT:
            return Fit(
                lambda text: _rounded(values.KEY_TIME_DAY + text, storage), lambda text: text[11:], None, rounded
            )
        case FieldType.TIME, TypeKind.TIME:
            read = (lambda text: values.KEY_TIME_DAY + text) if in_key else _same
            return Fit(lambda text: _rounded(values.KEY_TIME_DAY + text[-12:], storage)[11:], read, None, rounded)
    return None


def _rounded(text: str, storage: SqlType) -> str:
    """Down to what the column keeps, so that the database has nothing to round and no time becomes tomorrow."""
    moment = datetime.fromisoformat(text)
    milliseconds = moment.microsecond // 1000
    if storage.declared.startswith("datetime") and not storage.declared.startswith("datetime2"):
        lost = milliseconds % 10 - max(tick for tick in (0, 3, 7) if tick <= milliseconds % 10)
    else:
        lost = milliseconds % 10 ** max(0, 3 - storage.scale)
    return values.moment_text(moment - timedelta(milliseconds=lost))


def spellings_in(field: Field, held: Sequence[str], earlier: Spellings = ()) -> tuple[Spellings, list[str]]:
    """How a text column holds an option or a Boolean, judged by its values. Also returns those that mean nothing."""
    styles: list[Spellings]
    if field.type == FieldType.BOOLEAN:
        styles = [((0, "false"), (1, "true")), ((0, "No"), (1, "Yes")), ((0, "0"), (1, "1")), ((0, "N"), (1, "Y"))]
    else:
        styles = [field.members, tuple((ordinal, str(ordinal)) for ordinal, _ in field.members)]
    by_folded = {text.strip().casefold(): text for text in held or [text for _, text in earlier]}

    def unknown(style: Spellings) -> list[str]:
        known = {text.strip().casefold() for _, text in style}
        return [text for folded, text in by_folded.items() if folded not in known]

    best = min(styles, key=lambda style: len(unknown(style)))
    return tuple((value, by_folded.get(text.strip().casefold(), text)) for value, text in best), unknown(best)


def sampler(session: Session, table: TableSchema | None) -> Sample:
    """Gives the distinct values among a column's first rows. Used within a transaction."""

    def sample(slot: SqlColumn) -> list[str]:
        assert table
        column = session.column(table, slot.name)
        query = sa.select(column).where(column.is_not(None)).limit(_SAMPLE_ROWS)
        return sorted({str(value) for (value,) in session.query(query)})

    return sample


def names_in(existing: TableSchema, table: Table) -> dict[int, str]:
    """The column that each field seems to have, where no mapping says. BCCL's rule for names is not known."""

    def letters(name: str) -> str:
        return re.sub(r"[\W_]", "", name.casefold())

    defaults = default_names(table)
    names: dict[int, str] = {}
    fields = [field for field in table.fields if not field.left_out]
    for simplified in (str.casefold, letters):
        for spelling in (lambda field: defaults[field.no], lambda field: field.name):
            for slot in existing.slots:
                matches = [field for field in fields if simplified(spelling(field)) == simplified(slot.name)]
                if len(matches) == 1 and matches[0].no not in names and slot.name not in names.values():
                    names[matches[0].no] = slot.name
    return names


@dataclass(frozen=True)
class Kept:
    """A column that keeps the type that it has."""

    fit: Fit
    spellings: Spellings
    warnings: list[str]


def keep_column(
    field: Field,
    in_key: bool,
    table: TableSchema,
    slot: SqlColumn,
    loose: bool,
    sample: Sample,
    earlier: Spellings | None = None,
) -> Kept:
    """`earlier` is what an earlier look found, which spares another."""
    spellings: Spellings = ()
    warnings = []
    if slot.storage.kind is TypeKind.TEXT and field.type in (FieldType.OPTION, FieldType.BOOLEAN):
        spellings, unknown = spellings_in(field, sample(slot) if earlier is None else [], earlier or ())
        if unknown and earlier is None:
            what = f'{table}.{slot.name} holds "{unknown[0]}", which is not one of the names of {field.name} in BC.'
            if in_key:
                raise InputError("sql.column_type", what, _UNMATCHABLE)
            warnings.append(f"{what} Rows that are written get BC's names, not captions.")
    if slot.storage.kind is TypeKind.TEXT and in_key and field.type in _KEY_FORMS and earlier is None:
        for text in sample(slot):
            if not re.fullmatch(_KEY_FORMS[field.type], text.rstrip()):
                what = f'{table}.{slot.name} holds "{text[:60]}", and bcdesk writes a {field.type} in another form.'
                raise InputError("sql.column_type", what, _UNMATCHABLE)
    found = fit(field, in_key, slot, str(table), spellings, loose)
    return Kept(found, spellings, warnings + [found.warning] * bool(found.warning))


def fitted(rows: Sequence[Row], fits: Mapping[int, Fit]) -> Sequence[Row]:
    """Rows as their columns take them. `fits` goes by position."""
    if not (fits and rows):
        return rows
    positions = range(len(rows[0]))
    writers = [fits[at].write if at in fits else None for at in positions]
    return convert_columns(rows, writers, {at: each.blank for at, each in fits.items()})


def read_back(storage: SqlType, kept: Fit) -> Callable[[object], object]:
    first = reader_of(storage) or (lambda value: value)
    return lambda value: kept.read(first(value))
