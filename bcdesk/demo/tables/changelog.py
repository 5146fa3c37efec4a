"""Change Log entries, made as Business Central makes them: one for each field."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal

from bcdesk.demo.tables.schema import SYSTEM_ID, BcField, BcTable, Row, Value
from bcdesk.demo.tables.values import blank_value, cut_text

SETUP, TABLE_SETUP, FIELD_SETUP, ENTRIES = 402, 403, 404, 405
INSERTION, MODIFICATION, DELETION = range(3)
_SOME_FIELDS, _ALL_FIELDS = 1, 2
# An entry holds the number and the value of each of the first three key fields in these fields.
_KEY_COLUMNS = ((13, 15), (16, 18), (19, 21))
_NEVER_BLANK = ("Option", "Guid", "Media", "MediaSet")


def change_type(old: Row | None, new: Row | None) -> int:
    if old is None:
        return INSERTION
    return DELETION if new is None else MODIFICATION


def logged_fields(table: BcTable, kind: int, setup: Callable[[int, Row], Row | None]) -> list[BcField]:
    """The fields that are logged for this kind of change. `setup` finds the row of a set-up table with a given key."""
    fields = [field for field in table.fields.values() if field.stored and field.type != "Blob"]
    if table.id in (SETUP, TABLE_SETUP, FIELD_SETUP):
        return fields
    if table.id == ENTRIES or not (setup(SETUP, {}) or {}).get(2):
        return []
    # Both set-up tables have a field for each kind of change, in the order of the kinds.
    extent = (setup(TABLE_SETUP, {1: table.id}) or {}).get(3 + kind)
    if extent == _SOME_FIELDS:
        return [field for field in fields if (setup(FIELD_SETUP, {1: table.id, 2: field.no}) or {}).get(4 + kind)]
    return fields if extent == _ALL_FIELDS else []


def entries(table: BcTable, fields: list[BcField], old: Row | None, new: Row | None, moment: str) -> Iterator[Row]:
    """Yields rows of table 405, without their numbers. A rename is a modification that is filed under the new key."""
    kind, row = change_type(old, new), new or old or {}
    key = [(field.no, _format(field, row)) for field in table.key_fields]
    common: Row = {
        2: moment,
        3: moment[11:-1],
        4: "DEMO",
        5: table.id,
        9: kind,
        12: cut_text(",".join(f"Field{no}=0({_quote_for_position(text)})" for no, text in key), 250),
        22: f"{table.name}: {','.join(text for _, text in key)}",
        25: table.id == 17,
        26: row[SYSTEM_ID],
    }
    for (number_column, value_column), (no, text) in zip(_KEY_COLUMNS, key, strict=False):
        common[number_column], common[value_column] = no, cut_text(text, 50)
    for field in fields:
        before, after = _format(field, old) if old else "", _format(field, new) if new else ""
        has_value = field.type in _NEVER_BLANK or _format(field, row) != _format(field, {})
        is_logged = before != after if kind == MODIFICATION else has_value
        if is_logged:
            yield {**common, 7: field.no, 10: cut_text(before, 2048), 11: cut_text(after, 2048)}


def _quote_for_position(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if re.search('[()"]', text) else text


def _format(field: BcField, row: Row) -> str:
    """Writes the value as AL's `Format(value, 0, 9)` does, which drops the mark of a closing date."""
    value: Value = row.get(field.no, blank_value(field))
    text = "" if value is None else str(value)
    match field.type:
        case "Boolean":
            return text.lower()
        case "Date":
            return text.removeprefix("C")
        case "Guid" | "Media" | "MediaSet":
            return "{" + text.upper() + "}"
        case "Decimal":
            return text.rstrip("0").removesuffix(".") if "." in text else text
        case "Duration":
            minutes, milliseconds = divmod(abs(int(text)), 60_000)
            seconds = str(Decimal(milliseconds) / 1000) + ("" if milliseconds % 1000 else ".0")
            return f"{'-' if int(text) < 0 else ''}P{minutes // 1440}DT{minutes // 60 % 24}H{minutes % 60}M{seconds}S"
    return text
