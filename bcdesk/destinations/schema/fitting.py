"""Putting values into columns that someone else made. A value that would not survive is refused, never cut."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from bcdesk.destinations.cells import Convert
from bcdesk.destinations.schema.tables import WHOLE_KINDS, SqlColumn, SqlType, TypeKind, units
from bcdesk.model import values
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.tables import Field, FieldType

Spellings = tuple[tuple[int, str], ...]
"""How a text column writes each ordinal of an option, or false and true as 0 and 1."""

_WHOLE_FIELDS = (FieldType.INTEGER, FieldType.OPTION, FieldType.BIG_INTEGER, FieldType.DURATION, FieldType.BOOLEAN)
_GUID_FIELDS = (FieldType.GUID, FieldType.MEDIA, FieldType.MEDIA_SET)
_TIME_FIELDS = (FieldType.DATE, FieldType.TIME, FieldType.DATE_TIME)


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
