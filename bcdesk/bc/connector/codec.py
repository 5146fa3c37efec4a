"""From the protocol's JSON rows to the values of `model.layout`. Nothing passes through a float."""

import base64
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial
from types import GenericAlias
from typing import Any

import msgspec

from bcdesk.bc import columns, failures
from bcdesk.model import values
from bcdesk.model.layout import Layout, Row
from bcdesk.model.tables import Field, FieldType, Table

Convert = Callable[[Any], Any]

_DECIMAL = re.compile(r"-?0*([0-9]+?)(?:\.([0-9]*?)0*)?")
_GUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_DATE = re.compile(r"C?[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TIME = re.compile(r"(?:[01][0-9]|2[0-3]):[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,3})?")
_DATE_TIME = re.compile(rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}T{_TIME.pattern}Z")
_INTEGER = re.compile(r"-?[0-9]{1,19}")

# BC counts text in UTF-16 units, so cutting a text to length can leave half of an emoji: a lone surrogate.
REPLACEMENT = "\ufffd"

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def _require_match(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    match = pattern.fullmatch(text)
    if not match:
        raise ValueError
    return match


def stored_decimal(text: str) -> str:
    digits, fraction = _require_match(_DECIMAL, text).groups("")
    if len(digits) > values.DECIMAL_WHOLE_DIGITS or len(fraction) > values.DECIMAL_PLACES:
        raise ValueError
    digits = f"{digits}.{fraction}" if fraction else digits
    return f"-{digits}" if text[0] == "-" and digits != "0" else digits


def calculated_decimal(text: str) -> str:
    """An average can have more places than a stored decimal. It is rounded as BC would round it to store it."""
    exact = Decimal(_require_match(_DECIMAL, text)[0])
    rounded = exact.quantize(Decimal(1).scaleb(-values.DECIMAL_PLACES), ROUND_HALF_UP, Context(prec=99))
    return stored_decimal(format(rounded, "f"))


def stored_integer(text: str) -> int:
    number = int(_require_match(_INTEGER, text)[0])
    if not -(2**63) <= number < 2**63:
        raise ValueError
    return number


def _date(text: str) -> str:
    return date.fromisoformat(_require_match(_DATE, text)[0].removeprefix("C")).isoformat()


def _key_date(text: str) -> str:
    """A closing date and its ordinary date are different keys in BC, so they must differ in the copy too."""
    return _date(text) + values.CLOSING_TIME if text.startswith("C") else _date(text)


def _time(text: str) -> str:
    return values.time_text(time.fromisoformat(_require_match(_TIME, text)[0]))


def stored_date_time(text: str) -> str:
    return values.moment_text(datetime.fromisoformat(_require_match(_DATE_TIME, text)[0][:-1]))


def stored_guid(text: str) -> str:
    return _require_match(_GUID, text)[0]


def _with_blank(blank: str | None, convert: Convert) -> Convert:
    return lambda text: blank if text is None else convert(text)


_CONVERTERS: dict[str, Convert] = {
    FieldType.BIG_INTEGER: stored_integer,
    FieldType.DURATION: stored_integer,
    FieldType.DECIMAL: stored_decimal,
    FieldType.DATE: _with_blank(None, _date),
    FieldType.TIME: _with_blank(None, _time),
    FieldType.DATE_TIME: _with_blank(None, stored_date_time),
    FieldType.GUID: stored_guid,
    FieldType.MEDIA: stored_guid,
    FieldType.MEDIA_SET: stored_guid,
    FieldType.BLOB: _with_blank(None, lambda text: base64.b64decode(text, validate=True) or None),
}
_KEY_CONVERTERS: dict[str, Convert] = _CONVERTERS | {
    FieldType.DATE: _with_blank(values.BLANK_KEY_DATE, _key_date),
    FieldType.TIME: _with_blank(values.BLANK_KEY_MOMENT, lambda text: values.KEY_TIME_DAY + _time(text)),
    FieldType.DATE_TIME: _with_blank(values.BLANK_KEY_MOMENT, stored_date_time),
}
_BULK_CONVERTERS: dict[str, columns.BulkConvert] = {
    FieldType.BIG_INTEGER: columns.convert_integers,
    FieldType.DECIMAL: columns.convert_decimals,
    FieldType.DATE_TIME: columns.convert_date_times,
    FieldType.GUID: columns.convert_guids,
}
_JSON_TYPES: dict[str, Any] = {
    FieldType.INTEGER: int,
    FieldType.OPTION: int,
    FieldType.BOOLEAN: bool,
    FieldType.DATE: str | None,
    FieldType.TIME: str | None,
    FieldType.DATE_TIME: str | None,
    FieldType.BLOB: str | None,
}
"""Every other type arrives as a text."""


def key_for_wire(table: Table, key: Row) -> list[Any]:
    """Converts a stored primary key back to the protocol's form."""

    def wire_value(kind: str, value: Any) -> Any:
        if kind in (FieldType.DATE, FieldType.TIME, FieldType.DATE_TIME):
            if value in (values.BLANK_KEY_DATE, values.BLANK_KEY_MOMENT, None, ""):
                return None
            day, _, clock = value.partition(" ")
            if kind == FieldType.DATE:
                return f"C{day}" if clock else day
            return clock if kind == FieldType.TIME else f"{day}T{clock}Z"
        if kind == FieldType.BOOLEAN:
            return bool(value)
        return str(value) if kind in (FieldType.BIG_INTEGER, FieldType.DURATION) else value

    return [wire_value(table.by_number[no].type, value) for no, value in zip(table.key, key, strict=True)]


class RowCodec:
    """Works a column at a time and converts each distinct value once: most columns of a ledger hold only a few."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._fields = [column.field for column in layout.columns]
        row_type = GenericAlias(tuple, tuple(_JSON_TYPES.get(field.type, str) for field in self._fields))
        self._decoder: msgspec.json.Decoder[list[Row]] = msgspec.json.Decoder(GenericAlias(list, (row_type,)))

    def decode(self, raw: msgspec.Raw) -> Sequence[Row]:
        try:
            rows = self._decoder.decode(raw)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise failures.unreadable(f"rows of {self._layout.table}: {error}") from None
        if not rows:
            return rows
        cells: list[Sequence[Any]] = [*columns.split_into_columns(rows)]
        closing = [False] * len(cells[0])
        for position, field in enumerate(self._fields):
            column = cells[position]
            if convert := self._converter(field):
                convert_one = partial(self._convert, field, convert)
                cells[position] = columns.convert_column(column, convert_one, _BULK_CONVERTERS.get(field.type))
            if field.type == FieldType.DATE:
                closing_dates = {text for text in set(column) if text and text[0] == "C"}
                if closing_dates:
                    closing = [earlier or text in closing_dates for earlier, text in zip(closing, column, strict=True)]
        if self._layout.has_closing:
            cells.append(closing)
        return self._layout.to_rows(cells)

    def _converter(self, field: Field) -> Convert | None:
        if field.is_flow_field and field.type == FieldType.DECIMAL:
            return calculated_decimal
        converters = _KEY_CONVERTERS if field.no in self._layout.table.key else _CONVERTERS
        return converters.get(field.type)

    def _convert(self, field: Field, convert: Convert, value: Any) -> Any:
        try:
            return convert(value)
        except (ValueError, ArithmeticError):
            raise failures.unreadable(
                f'field {field.no} ({field.name}) of {self._layout.table} holds "{value[:80]}", '
                f"which is not a {field.type} that can be stored exactly"
            ) from None


def has_lone_surrogate(text: str) -> bool:
    return bool(_LONE_SURROGATE.search(text))


def without_lone_surrogates(body: bytes) -> tuple[str, str | None] | None:
    """Returns the reply with U+FFFD for each lone surrogate, and its cursor unchanged, as BC needs it back.

    None means that the body has no lone surrogate, or is not a reply at all.
    """
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        reply = json.loads(json.loads(body)["value"])
        cursor = reply.pop("cursor", None)
        text = json.dumps(reply, ensure_ascii=False)
        if has_lone_surrogate(text + (cursor or "")):
            return _LONE_SURROGATE.sub(REPLACEMENT, text), cursor
    return None
