"""The JSON form of each type of value, as the protocol gives it.

This is stricter than the client's decoder and shares nothing with it, so that one mistake cannot hide in both.
"""

import re
from decimal import Decimal

_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_TIME = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,3})?"
_GUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_STRINGS = {
    "Text": r".*",
    "Code": r".*",
    "BigInteger": r"-?\d+",
    "Decimal": r"-?\d+(\.\d+)?",
    "Date": rf"C?{_DATE}",
    "Time": _TIME,
    "DateTime": rf"{_DATE}T{_TIME}Z",
    "Duration": r"-?\d+",
    "Guid": _GUID,
    "Media": _GUID,
    "MediaSet": _GUID,
    "DateFormula": r"[-+0-9CDWMQY]*",
    "RecordId": r".*",
    "TableFilter": r".*",
    "Blob": r"[A-Za-z0-9+/]+={0,2}",
}
_SCALARS = {"Integer": int, "Option": int, "Boolean": bool}
_NULL_WHEN_BLANK = {"Date", "Time", "DateTime", "Blob"}

TYPES = frozenset(_STRINGS) | frozenset(_SCALARS)


def has_form(kind: str, value: object) -> bool:
    if value is None:
        return kind in _NULL_WHEN_BLANK
    if kind in _SCALARS:
        return type(value) is _SCALARS[kind]
    return isinstance(value, str) and re.fullmatch(_STRINGS[kind], value, re.DOTALL | re.ASCII) is not None


def comparable(kind: str, value: object) -> object:
    """A value without the differences that a database may ignore: case, trailing spaces and trailing zeros."""
    if kind in ("Text", "Code"):
        return str(value).rstrip().casefold()
    return Decimal(str(value)) if kind == "Decimal" else value
