"""From the protocol's JSON rows to the values of `model.layout`. Nothing passes through a float."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cached_property, partial
from types import GenericAlias
from typing import Any, cast

import msgspec

from bcdesk.bc import columns, failures
from bcdesk.bc.connector.plain_rows import match_rows, plain_row_pattern
from bcdesk.model import values
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import ColumnarRows, Layout, Row, column_of
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID, Field, FieldType, Table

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
        self._plain_row: re.Pattern[bytes] | None = None

    def decode(self, raw: msgspec.Raw) -> Sequence[Row]:
        """Once a page has been asked for as CSV, later pages are checked at once but decoded only on demand."""
        if self._plain_row:
            # After an error the whole page is decoded, so that the message gives the row's place in it.
            with suppress(BcdeskError, msgspec.DecodeError, RecursionError):
                if rows := msgspec.json.decode(raw, type=list[msgspec.Raw]):
                    return _UndecodedRows(self, raw, rows, self._plain_row, self._layout.has_closing)
        return self.decode_now(raw)

    def decode_now(self, raw: msgspec.Raw | bytes) -> Sequence[Row]:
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
            cells[position] = self.convert_column(position, column)
            if field.type == FieldType.DATE:
                closing_dates = {text for text in set(column) if text and text[0] == "C"}
                if closing_dates:
                    closing = [earlier or text in closing_dates for earlier, text in zip(closing, column, strict=True)]
        if self._layout.has_closing:
            cells.append(closing)
        if self._layout.transforms:
            return self._layout.to_rows(cells)
        return _DecodedRows(cells, self._expect_csv)

    def _expect_csv(self) -> None:
        positions = self._layout.positions
        numbers = {*self._layout.table.key, SYSTEM_ID, ROW_VERSION}.intersection(positions)
        self._plain_row = plain_row_pattern(self._layout, [positions[no] for no in numbers])

    def convert_column(self, position: int, column: Sequence[Any]) -> Sequence[Any]:
        field = self._fields[position]
        if convert := self._converter(field):
            convert_one = partial(self._convert, field, convert)
            return columns.convert_column(column, convert_one, _BULK_CONVERTERS.get(field.type))
        return column

    def _converter(self, field: Field) -> Convert | None:
        if field.is_flow_field and field.type == FieldType.DECIMAL:
            return calculated_decimal
        if self._layout.marks_closing and field.type == FieldType.DATE and field.no not in self._layout.table.key:
            return _with_blank(None, _key_date)
        converters = _KEY_CONVERTERS if field.no in self._layout.table.key else _CONVERTERS
        return converters.get(field.type)

    def _convert(self, field: Field, convert: Convert, value: Any) -> Any:
        try:
            return convert(value)
        except (ValueError, ArithmeticError):
            shown = "a masked value" if field.mask else f'"{value[:80]}"'
            raise failures.unreadable(
                f"field {field.no} ({field.name}) of {self._layout.table} holds {shown}, "
                f"which is not a {field.type} that can be stored exactly"
            ) from None


class _DecodedRows(ColumnarRows):
    def __init__(self, cells: Sequence[Sequence[Any]], expect_csv: Callable[[], None]) -> None:
        super().__init__(cells)
        self._expect_csv = expect_csv

    def as_csv(self, prefix: bytes) -> tuple[bytes, Sequence[Row]]:
        self._expect_csv()
        return super().as_csv(prefix)


class _UndecodedRows(ColumnarRows):
    """A page in which only the rows that are not plain have been decoded. Its keys, ids and versions are at hand."""

    def __init__(
        self, codec: RowCodec, raw: msgspec.Raw, rows: list[msgspec.Raw], plain: re.Pattern[bytes], has_closing: bool
    ) -> None:
        self._codec, self._raw, self._groups = codec, raw, plain.groupindex
        self._line_end = b",false\n" if has_closing else b"\n"
        matches = match_rows(plain, rows)
        self._plain = list(filter(None, matches))
        self._other_places = [at for at, match in enumerate(matches) if match is None]
        self._others = codec.decode_now(_json_array(rows[at] for at in self._other_places))
        self._taken_columns: dict[int, Sequence[Any]] = {}

    @cached_property
    def columns(self) -> Sequence[Sequence[Any]]:  # type: ignore[override]
        return cast(ColumnarRows, self._codec.decode_now(self._raw)).columns

    def __len__(self) -> int:
        return len(self._plain) + len(self._other_places)

    def column(self, position: int) -> Sequence[Any]:
        group = self._groups.get(f"at{position}")
        if group is None:
            return super().column(position)
        if position not in self._taken_columns:
            sent = msgspec.json.decode(_json_array([match[group] for match in self._plain]))
            column = list(self._codec.convert_column(position, sent))
            for at, value in zip(self._other_places, column_of(self._others, position), strict=True):
                column.insert(at, value)
            self._taken_columns[position] = column
        return self._taken_columns[position]

    def as_csv(self, prefix: bytes) -> tuple[bytes, Sequence[Row]]:
        if not self._plain:
            return b"", self._others
        lines = (self._line_end + prefix).join([match[1] for match in self._plain])
        return b"".join((prefix, lines, self._line_end)), self._others


def _json_array(items: Iterable[msgspec.Raw | bytes]) -> bytes:
    return b"[%s]" % b",".join(items)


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
