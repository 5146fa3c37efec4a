"""The order in which the database sorts values. For text and GUIDs it is not Python's."""

import unicodedata
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

from bcdesk.demo.tables.schema import BcField, BcTable, Key, Row
from bcdesk.demo.tables.values import blank_value


@lru_cache(maxsize=16_384)
def text_order(text: str) -> tuple[str, str, str]:
    """Sorts like a Windows collation: symbols, digits, then letters. Accents, case and hyphens only break ties.

    Lower case comes first, and spaces at the end do not count. Other texts that differ never compare equal, so `M3`
    and `M³` are two keys.
    """
    text = text.rstrip(" ")
    weights = [
        character if character.isalnum() else "\x01" + character
        for character in unicodedata.normalize("NFKD", text).casefold().replace("ł", "l").replace("ø", "o")
        if character not in "-'" and not unicodedata.combining(character)
    ]
    return "".join(weights), text.swapcase(), text


def _date_order(day: str | None) -> str:
    # A closing date lies between its day and the next.
    if day and day.startswith("C"):
        return day[1:] + "C"
    return day or ""


def _clock_order(moment: str | None) -> str:
    # Without the Z, a trimmed fraction is a prefix of every later one.
    return (moment or "").removesuffix("Z")


def _guid_order(guid: str) -> bytes:
    # SQL Server compares the last group first, and the first three groups backwards.
    raw = bytes.fromhex(guid.replace("-", ""))
    return raw[10:] + raw[8:10] + raw[7::-1]


_ORDERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("Integer", "Option", "Boolean", "BigInteger", "Duration"), int),
    **dict.fromkeys(("Guid", "Media", "MediaSet"), _guid_order),
    **dict.fromkeys(("Time", "DateTime", "Blob"), _clock_order),
    "Decimal": Decimal,
    "Date": _date_order,
}


def order_of(field: BcField) -> Callable[[Any], Any]:
    """Turns the field's values into ones that Python compares as the database would."""
    return _ORDERS.get(field.type, text_order)


def key_of(table: BcTable, row: Row) -> Key:
    return tuple(order_of(field)(row.get(field.no, blank_value(field))) for field in table.key_fields)
