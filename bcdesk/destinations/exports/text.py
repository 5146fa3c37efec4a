"""CSV, JSON and XML, as BCCL writes them. Its byte order mark also keeps Excel from guessing a code page."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TextIO
from xml.sax.saxutils import escape

from bcdesk.destinations.exports.escapes import escape_formula, escape_xml_name, escape_xml_text, xml_root_name
from bcdesk.destinations.exports.sheet import NUMBER_TYPES, TEXT_TYPES, Sheet
from bcdesk.model.layout import Row
from bcdesk.model.tables import FieldType

_LINE_END = "\r\n"
_encode = json.JSONEncoder(ensure_ascii=False).encode


def _create(path: Path, with_mark: bool = True) -> TextIO:
    return path.open("w", encoding="utf-8-sig" if with_mark else "utf-8", newline="")


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _quoted(value: Any) -> str:
    return '"' + _as_text(value).replace('"', '""') + '"'


def write_csv(path: Path, sheet: Sheet, rows: Iterable[Row]) -> None:
    """The csv module quotes by a value's Python type, and a decimal, which stays bare, is held as text."""
    separator, is_raw = sheet.options.separator, sheet.options.raw_csv

    def not_a_formula(text: str) -> str:
        escaped = text if is_raw else escape_formula(text)
        if escaped != text:
            sheet.warn(
                "Text that a spreadsheet would run as a formula got an apostrophe in front. -s csv=raw leaves it."
            )
        return escaped

    def quoted_text(text: str | None) -> str:
        return _quoted(not_a_formula(text or ""))

    writers = [
        _as_text if kind in NUMBER_TYPES else quoted_text if kind in TEXT_TYPES else _quoted for kind in sheet.types
    ]
    names = (_quoted(name) if {separator, '"'} & set(name) else name for name in map(not_a_formula, sheet.names))
    with _create(path, with_mark=not is_raw) as file:
        file.write(separator.join(names) + _LINE_END)
        for row in rows:
            file.write(separator.join([write(value) for write, value in zip(writers, row, strict=True)]) + _LINE_END)


def _json_decimal(text: str | None) -> str:
    """A decimal's text is already a JSON number, with every digit."""
    if text is None:
        return "null"
    return text if "." in text else f"{text}.0"


def _json_moment(text: str | None) -> str:
    if text is None:
        return '""'
    seconds, _, fraction = text.removesuffix("Z").partition(".")
    return f'"{seconds}.{fraction:0<7}Z"'


def _json_day_or_time(text: str | None) -> str:
    return f'"{text or ""}"'


_JSON_WRITERS: dict[str, Callable[[Any], str]] = {
    FieldType.DECIMAL: _json_decimal,
    FieldType.DATE_TIME: _json_moment,
    FieldType.DATE: _json_day_or_time,
    FieldType.TIME: _json_day_or_time,
}


def write_json(path: Path, sheet: Sheet, rows: Iterable[Row]) -> None:
    members = [
        (_encode(name), _JSON_WRITERS.get(kind, _encode)) for name, kind in zip(sheet.names, sheet.types, strict=True)
    ]
    with _create(path) as file:
        file.write(f"{{{_encode(sheet.title)}:[")
        for number, row in enumerate(rows):
            cells = ",".join(f"{name}:{write(value)}" for (name, write), value in zip(members, row, strict=True))
            file.write(f"{',' if number else ''}{{{cells}}}")
        file.write("]}")


def write_xml(path: Path, sheet: Sheet, rows: Iterable[Row]) -> None:
    root, names = xml_root_name(sheet.title), list(map(escape_xml_name, sheet.names))
    with _create(path) as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>')
        is_empty = True
        for row in rows:
            # A parser would turn a bare carriage return into a line feed.
            texts = (escape(escape_xml_text(_as_text(value)), {"\r": "&#13;"}) for value in row)
            cells = "".join(f"<{name}>{text}</{name}>" for name, text in zip(names, texts, strict=True))
            file.write(f"<{root}><Record>{cells}</Record>" if is_empty else f"<Record>{cells}</Record>")
            is_empty = False
        file.write(f"{_LINE_END}<{root} />" if is_empty else f"</{root}>")
