"""From OData's JSON to the values of `model.layout`. Nothing passes through a float."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from hashlib import blake2b
from typing import Any

import msgspec

from bcdesk.bc import columns, failures
from bcdesk.bc.connector import codec
from bcdesk.bc.connector.codec import Convert
from bcdesk.model import values
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Layout, Row
from bcdesk.model.tables import ENDPOINT_ID, ENDPOINT_TAG, Field, FieldType

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4}|[0-9A-Fa-f]{8})_")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?", re.ASCII)
_BLANK_DATE_TIME = "0001-01-01T00:00:00Z"
_BLANK_GUID = "00000000-0000-0000-0000-000000000000"


def unreadable(detail: object) -> BcdeskError:
    return failures.unreadable(detail, "Run again. If it stays, report it with the output of `bcdesk fields`.")


def member_name(encoded: str) -> str:
    """An API writes `Credit Memo` as `Credit_x0020_Memo`."""
    text = _ESCAPE.sub(lambda match: chr(min(int(match[1], 16), 0x10FFFF)), encoded)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") or " "


def _decimal(number: Any) -> str:
    """Any property may be calculated, and then have more places than BC would store."""
    if type(number) not in (int, str):
        raise ValueError
    try:
        return codec.stored_decimal(str(number))
    except ValueError:
        exact = Decimal(number)
        if not exact.is_finite() or abs(exact.adjusted()) > 99:
            raise
        return codec.calculated_decimal(format(exact, "f"))


def _integer(number: int | str) -> int:
    return codec.stored_integer(str(number))


def _date(text: str) -> str | None:
    day = date.fromisoformat(text.removesuffix("T00:00:00Z")) if text else date.min
    return None if day == date.min else day.isoformat()


def _time(text: str) -> str | None:
    if not text:
        return None
    clock = time.fromisoformat(text)
    return values.time_text(clock.replace(microsecond=clock.microsecond // 1000 * 1000, tzinfo=None))


def _date_time(text: str) -> str | None:
    if not text or text.startswith("0001-01-01"):
        return None
    parsed = datetime.fromisoformat(text)
    return (parsed.astimezone(UTC) if parsed.tzinfo else parsed).isoformat(" ", "milliseconds")[:23]


def _duration(text: str) -> int:
    match = _DURATION.fullmatch(text)
    if not match:
        raise ValueError
    sign, days, hours, minutes, seconds = match.groups("0")
    milliseconds = ((int(days) * 24 + int(hours)) * 60 + int(minutes)) * 60_000 + int(Decimal(seconds) * 1000)
    return _integer(-milliseconds if sign else milliseconds)


_CONVERTERS: dict[str, Convert] = {
    FieldType.BIG_INTEGER: _integer,
    FieldType.DECIMAL: _decimal,
    FieldType.DATE: _date,
    FieldType.TIME: _time,
    FieldType.DATE_TIME: _date_time,
    FieldType.DURATION: _duration,
    FieldType.GUID: lambda text: codec.stored_guid(text.lower()),
    FieldType.ENUM: member_name,
}
_JSON_TYPES: dict[str, Any] = {
    FieldType.INTEGER: int | None,
    FieldType.BIG_INTEGER: int | str | None,
    FieldType.BOOLEAN: bool | None,
    FieldType.DECIMAL: Any,
}
"""Every other type arrives as a text or as null."""
_KEY_BLANKS: dict[str, Any] = {
    FieldType.TEXT: "",
    FieldType.ENUM: " ",
    FieldType.BOOLEAN: False,
    FieldType.DECIMAL: "0",
    FieldType.GUID: _BLANK_GUID,
    FieldType.DATE: values.BLANK_KEY_DATE,
    FieldType.TIME: values.BLANK_KEY_MOMENT,
    FieldType.DATE_TIME: values.BLANK_KEY_MOMENT,
}


def _key_converter(field: Field) -> Convert:
    """A key column cannot hold NULL, so a missing value becomes the blank of its type."""
    convert, blank = _CONVERTERS.get(field.type, lambda value: value), _KEY_BLANKS.get(field.type, 0)

    def convert_key(value: Any) -> Any:
        result = None if value is None else convert(value)
        if result is None:
            return blank
        return values.KEY_TIME_DAY + result if field.type == FieldType.TIME else result

    return convert_key


def _ids_from_keys(key: Sequence[Sequence[Any]]) -> list[str]:
    """SQL Server takes keys that differ only in trailing spaces for one, so they get one id."""
    texts = map("\0".join, zip(*([str(part).rstrip(" ") for part in column] for column in key), strict=True))
    digests = [blake2b(text.encode(), digest_size=16).hexdigest() for text in texts]
    return [f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}" for text in digests]


def _bulk_decimals(numbers: Sequence[int | str]) -> Sequence[str] | None:
    return columns.convert_decimals([number if type(number) is str else str(number) for number in numbers])


def _bulk_integers(numbers: Sequence[Any]) -> Sequence[int] | None:
    return numbers if {*map(type, numbers)} == {int} and max(map(abs, numbers)) < 2**63 else None


_BULK_CONVERTERS: dict[str, columns.BulkConvert] = {
    FieldType.BIG_INTEGER: _bulk_integers,
    FieldType.DECIMAL: _bulk_decimals,
    FieldType.DATE_TIME: columns.convert_date_times,
    FieldType.GUID: columns.convert_guids,
}


def _hash_etag(etag: str) -> int:
    return int.from_bytes(blake2b(etag.encode(), digest_size=7).digest()) if etag else 0


class PageCodec:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.fields = [column.field for column in layout.columns if column.field not in (ENDPOINT_ID, ENDPOINT_TAG)]
        # A property's name need not be a Python identifier, so the struct's attributes are numbered.
        numbered = {f"p{index}": field for index, field in enumerate(self.fields)}
        attributes: list[Any] = [(name, _JSON_TYPES.get(field.type, str | None)) for name, field in numbered.items()]
        names = {name: field.name for name, field in numbered.items()} | {"etag": "@odata.etag"}
        row: Any = msgspec.defstruct("Row", [*attributes, ("etag", str, "")], rename=names, gc=False)
        page_fields: list[Any] = [("value", list[row]), ("link", str | None, None)]
        page = msgspec.defstruct("Page", page_fields, rename={"link": "@odata.nextLink"})
        self._decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder(page, float_hook=str)

    def decode(self, body: bytes) -> tuple[Sequence[Row], str | None, bool]:
        """The rows, the link to the next page, and whether the rows had ETags."""
        try:
            page = self._decoder.decode(body.removeprefix(BOM_UTF8))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise unreadable(f"rows of {self._layout.table}: {error}") from None
        if not page.value:
            return [], page.link, False
        *sent, etags = columns.split_into_columns(page.value, msgspec.structs.astuple)
        table = self._layout.table
        cells = {field.no: self._convert(field, column) for field, column in zip(self.fields, sent, strict=True)}
        cells[ENDPOINT_TAG.no] = list(map(_hash_etag, etags))
        if table.identity == ENDPOINT_ID.no:
            cells[ENDPOINT_ID.no] = _ids_from_keys([cells[no] for no in table.key])
        return self._layout.to_rows([cells[column.field.no] for column in self._layout.columns]), page.link, all(etags)

    def _convert(self, field: Field, column: Sequence[Any]) -> Sequence[Any]:
        is_key = field.no in self._layout.table.key
        if field.type not in _CONVERTERS and not (is_key and None in column):
            return column
        convert = _key_converter(field) if is_key else _CONVERTERS[field.type]

        def convert_one(value: Any) -> Any:
            try:
                return convert(value) if is_key or value is not None else None
            except (ValueError, ArithmeticError, TypeError):
                raise value_error(value) from None

        def value_error(value: Any) -> BcdeskError:
            shown = "a masked value" if field.mask else f'"{str(value)[:80]}"'
            return unreadable(
                f"{field.name} of {self._layout.table} holds {shown}, "
                f"which is not a {field.type} that can be stored exactly"
            )

        try:
            return columns.convert_column(column, convert_one, _BULK_CONVERTERS.get(field.type), _BLANK_DATE_TIME)
        except TypeError:
            raise value_error("a list or an object") from None
