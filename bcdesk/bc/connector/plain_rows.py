"""Finding the rows of a reply that need no decoding, because their JSON is already a line of CSV.

A row is plain if the codec would accept each of its values and keep its meaning. The patterns may refuse more than the
codec does, since it gets every other row, but must never accept more.
"""

import re
from collections.abc import Collection, Iterable

import msgspec

from bcdesk.model import values
from bcdesk.model.layout import Layout
from bcdesk.model.tables import Field, FieldType

_BACKSLASH = ord("\\")
_HEX = "[0-9a-f]"
_GUID = f'"{_HEX}{{8}}+-{_HEX}{{4}}+-{_HEX}{{4}}+-{_HEX}{{4}}+-{_HEX}{{12}}+"'
_INTEGER = "-?+[0-9]{1,10}+"
_BIG_INTEGER = '"-?+[0-9]{1,18}+"'
_DECIMAL = rf'"-?+[0-9]{{1,{values.DECIMAL_WHOLE_DIGITS}}}+(?:"|\.[0-9]{{1,{values.DECIMAL_PLACES}}}+")'
# The codec has to judge 29 February.
_DAY = "[1-9][0-9][0-9][0-9]-(?!02-29|02-3|0[469]-31|11-31)(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])"
_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,3}+|)"
_TEXT = '"[^"]*+"'

_PATTERNS: dict[str, str] = {
    FieldType.INTEGER: _INTEGER,
    FieldType.OPTION: _INTEGER,
    FieldType.BOOLEAN: "(?:false|true)",
    FieldType.BIG_INTEGER: _BIG_INTEGER,
    FieldType.DURATION: _BIG_INTEGER,
    FieldType.DECIMAL: _DECIMAL,
    FieldType.DATE: f'(?:"{_DAY}"|null)',
    FieldType.TIME: f'(?:"{_CLOCK}"|null)',
    FieldType.DATE_TIME: f'(?:"{_DAY}T{_CLOCK}Z"|null)',
    FieldType.GUID: _GUID,
    FieldType.MEDIA: _GUID,
    FieldType.MEDIA_SET: _GUID,
    FieldType.BLOB: "null",
}
# A key holds a stand-in for a blank, and a day before a time.
_KEY_PATTERNS: dict[str, str] = _PATTERNS | {
    FieldType.DATE: f'"{_DAY}"',
    FieldType.TIME: "(?!)",
    FieldType.DATE_TIME: f'"{_DAY}T{_CLOCK}Z"',
}


def plain_row_pattern(layout: Layout, positions: Collection[int]) -> re.Pattern[bytes]:
    """Group 1 is the row's line of CSV, and the cell at each of the `positions` is the group `at<position>`."""

    def cell(position: int, field: Field) -> str:
        pattern = (_KEY_PATTERNS if field.no in layout.table.key else _PATTERNS).get(field.type, _TEXT)
        return f"(?P<at{position}>{pattern})" if position in positions else pattern

    cells = ",".join(cell(position, column.field) for position, column in enumerate(layout.columns))
    return re.compile(rf"\[({cells})\]".encode())


def match_rows(pattern: re.Pattern[bytes], rows: Iterable[msgspec.Raw]) -> list[re.Match[bytes] | None]:
    """A row with an escape is never plain, because CSV has no escapes."""
    return [None if _BACKSLASH in row else pattern.fullmatch(row) for row in map(bytes, rows)]
