"""Checks values and brings them into the form in which the demo stores and sends them."""

import base64
import re
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal

from bcdesk.demo.tables.schema import BcField, BcTable, Row, Value

NULL_GUID = "00000000-0000-0000-0000-000000000000"
GUID_PATTERN = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

BLANKS: dict[str, Value] = {
    **dict.fromkeys(("Text", "Code", "DateFormula", "RecordId", "TableFilter"), ""),
    **dict.fromkeys(("Integer", "Option"), 0),
    **dict.fromkeys(("BigInteger", "Decimal", "Duration"), "0"),
    **dict.fromkeys(("Date", "Time", "DateTime", "Blob"), None),
    **dict.fromkeys(("Guid", "Media", "MediaSet"), NULL_GUID),
    "Boolean": False,
}
"""The blank value of every type that the protocol knows."""


def blank_value(field: BcField) -> Value:
    return BLANKS.get(field.type, "")


def key_values(table: BcTable, row: Row) -> list[Value]:
    return [row.get(field.no, blank_value(field)) for field in table.key_fields]


def from_wire(field: BcField, value: object) -> Value:
    """Reads a value from a request, where it must have exactly the protocol's JSON type. Raises ValueError."""
    blank = blank_value(field)
    if value is None and blank is None:
        return None
    if type(value) is not (str if blank is None else type(blank)) or (blank != "" and value == ""):
        raise _invalid_value(field, value)
    return _require_fit(field, from_text(field, str(value)))


def from_step(field: BcField, value: object) -> Value:
    """Reads a value from a step, where numbers may be text and options may be named. Raises ValueError."""
    if value is None:
        return blank_value(field)
    if not isinstance(value, str | int | Decimal) or (isinstance(value, bool) and field.type != "Boolean"):
        raise _invalid_value(field, value)
    text = format(value, "f") if isinstance(value, Decimal) else str(value)
    if field.type != "Option":
        return _require_fit(field, from_text(field, text))
    for ordinal, name in field.members:
        if name == value:
            return ordinal
    if text != "0" and all(str(ordinal) != text for ordinal, _ in field.members):
        raise ValueError(f"{value!r} is not a member of the option {field.name}.")
    return int(text)


def from_text(field: BcField, text: str) -> Value:
    """Reads a value that is written as in a filter, and so may have any length. Raises ValueError."""
    if not text:
        return blank_value(field)
    try:
        return _PARSERS.get(field.type, str)(text)
    except ValueError:
        raise _invalid_value(field, text) from None


def cut_text(text: str, length: int) -> str:
    """Cuts the text to a length in UTF-16 units, as BC measures it, and leaves no half of a surrogate pair."""
    return text.encode("utf-16-le")[: 2 * length].decode("utf-16-le", "ignore")


def to_upper(text: str) -> str:
    """Converts letter by letter, as a Code field does, so that ß stays one letter."""
    return "".join(letter if len(capital := letter.upper()) > 1 else capital for letter in text)


def timestamp(moment: datetime) -> str:
    return f"{moment.date().isoformat()}T{_time_text(moment.time())}Z"


def _invalid_value(field: BcField, value: object) -> ValueError:
    return ValueError(f"{value!r} is not a valid {field.type} for the field {field.name}.")


def _require_fit(field: BcField, value: Value) -> Value:
    if field.length and isinstance(value, str) and cut_text(value, field.length) != value:
        raise ValueError(f"{value!r} is longer than the {field.length} characters of the field {field.name}.")
    return value


def _require_match(pattern: str, text: str) -> str:
    if not re.fullmatch(pattern, text, re.ASCII):
        raise ValueError(text)
    return text


def _integer(text: str, bits: int) -> int:
    number = int(_require_match(r"-?\d+", text))
    if not -(1 << bits) <= number < 1 << bits:
        raise ValueError(text)
    return number


def _decimal(text: str) -> str:
    number = Decimal(_require_match(r"-?\d{1,18}(\.\d{1,20})?", text))
    return format(number if number else number.copy_abs(), "f")


def _date(text: str) -> str:
    if date.fromisoformat(_require_match(r"C?\d{4}-\d\d-\d\d", text).removeprefix("C")).year < 1753:
        raise ValueError(text)
    return text


def _time_text(clock: time) -> str:
    return clock.isoformat("milliseconds").rstrip("0").removesuffix(".")


def _time(text: str) -> str:
    return _time_text(time.fromisoformat(_require_match(r"\d\d:\d\d:\d\d(\.\d{1,3}0*)?", text)))


def _date_time(text: str) -> str:
    day, clock = _require_match(r"\d.*T.*Z", text).removesuffix("Z").split("T")
    return f"{_date(day)}T{_time(clock)}Z"


def _guid(text: str) -> str:
    return _require_match(GUID_PATTERN, text.removeprefix("{").removesuffix("}")).lower()


_PARSERS: dict[str, Callable[[str], Value]] = {
    **dict.fromkeys(("Integer", "Option"), lambda text: _integer(text, 31)),
    **dict.fromkeys(("BigInteger", "Duration"), lambda text: str(_integer(text, 63))),
    **dict.fromkeys(("Guid", "Media", "MediaSet"), _guid),
    "Code": lambda text: to_upper(text.strip(" ")),
    "Boolean": lambda text: _require_match("0|1|true|false", text.lower()) in ("1", "true"),
    "Decimal": _decimal,
    "Date": _date,
    "Time": _time,
    "DateTime": _date_time,
    "Blob": lambda text: base64.b64encode(base64.b64decode(text, validate=True)).decode(),
}
