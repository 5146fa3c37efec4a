"""CSV, JSON and XML."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from bcdesk.destinations.exports.sheet import TEXT_TYPES, Sheet
from bcdesk.model.layout import Row
from bcdesk.model.tables import FieldType

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_NOT_IN_A_NAME = re.compile(r"^[^A-Za-z_À-ÖØ-öø-ž]|[^-.0-9A-Za-z_À-ÖØ-öø-ž]|[ĲĳĿŀŉ]")


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def write_csv(path: Path, sheet: Sheet, rows: Iterable[Row]) -> None:
    def not_a_formula(text: str) -> str:
        if sheet.options.raw_csv or not _FORMULA.match(text):
            return text
        sheet.warn("Text that a spreadsheet would run as a formula got an apostrophe in front. -s csv=raw leaves it.")
        return f"'{text}"

    writers = [not_a_formula if kind in TEXT_TYPES else _as_text for kind in sheet.types]
    # Without the byte order mark, Excel reads the file in the machine's code page.
    with path.open("w", encoding="utf-8" if sheet.options.raw_csv else "utf-8-sig", newline="") as file:
        csv.writer(file).writerow(map(not_a_formula, sheet.names))
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerows([write(value) for write, value in zip(writers, row, strict=True)] for row in rows)


def write_json(path: Path, sheet: Sheet, rows: Iterable[Row]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    # A decimal's text is already a JSON number, with every digit.
    members = [
        (encode(name), str if kind == FieldType.DECIMAL else encode)
        for name, kind in zip(sheet.names, sheet.types, strict=True)
    ]
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("[")
        for number, row in enumerate(rows):
            cells = ", ".join(f"{name}: {write(value)}" for (name, write), value in zip(members, row, strict=True))
            separator = "," if number else ""
            file.write(f"{separator}\n  {{{cells}}}")
        file.write("\n]\n")


def _escape_matches(pattern: re.Pattern[str], text: str) -> str:
    """Escapes the characters that match, as .NET's XmlConvert does."""
    return pattern.sub(lambda found: f"_x{ord(found[0]):0{4 if ord(found[0]) < 0x10000 else 8}X}_", text)


def write_xml(path: Path, sheet: Sheet, rows: Iterable[Row]) -> None:
    root = _escape_matches(_NOT_IN_A_NAME, re.sub(r"\W+", "_", sheet.title).strip("_") or "Table")
    names = [_escape_matches(_NOT_IN_A_NAME, name) for name in sheet.names]
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f'<?xml version="1.0" encoding="utf-8"?>\n<{root}>\n')
        for row in rows:
            # A parser would turn a bare carriage return into a line feed.
            texts = (escape(_escape_matches(_NOT_IN_XML, _as_text(value)), {"\r": "&#13;"}) for value in row)
            cells = "".join(f"    <{name}>{text}</{name}>\n" for name, text in zip(names, texts, strict=True))
            file.write(f"  <Record>\n{cells}  </Record>\n")
        file.write(f"</{root}>\n")
