"""Excel workbooks. A value that Excel would change is written as text."""

import re
import tempfile
from collections.abc import Iterable
from datetime import datetime, time
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from bcdesk.destinations.exports.sheet import Sheet
from bcdesk.destinations.tables import utf16_length
from bcdesk.model.errors import InputError
from bcdesk.model.layout import Row
from bcdesk.model.tables import FieldType

MAX_ROWS = 1_048_575
_CELL_UNITS = 32_767
_EXACT_DIGITS = 15
_FIRST_DAY = "1900-03-01"
_NUMBERS = (FieldType.INTEGER, FieldType.OPTION, FieldType.BIG_INTEGER, FieldType.DURATION, FieldType.DECIMAL)
_TIME_FORMATS: dict[str, str] = {
    FieldType.DATE: "yyyy-mm-dd",
    FieldType.TIME: "hh:mm:ss",
    FieldType.DATE_TIME: "yyyy-mm-dd hh:mm:ss",
}


def require_fits(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            "file.too_large",
            f"An Excel sheet holds {MAX_ROWS:,} rows, and there are {rows:,}.",
            "Narrow the view, or write CSV.",
        )


def write_excel(path: Path, sheet: Sheet, rows: Iterable[Row]) -> None:
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book,
        ):
            title = re.sub(r"[\[\]:*?/\\']", " ", sheet.options.worksheet or sheet.title)[:31].strip()
            page = book.add_worksheet(title or None)
            formats = {kind: book.add_format({"num_format": form}) for kind, form in _TIME_FORMATS.items()}
            bold = book.add_format({"bold": True})
            page.freeze_panes(1, 0)
            for column, (name, kind) in enumerate(zip(sheet.names, sheet.types, strict=True)):
                page.set_column(column, column, max(len(name), len(_TIME_FORMATS.get(kind, "")), 10) + 2)
                _write_text(page, 0, column, name, bold)
            for number, row in enumerate(rows, 1):
                require_fits(number)
                for column, (kind, value) in enumerate(zip(sheet.types, row, strict=True)):
                    if value is not None and value != "":
                        _write(page, number, column, kind, value, formats.get(kind))
    except FileCreateError as error:
        raise OSError(*error.args) from None


def _write(page: Any, row: int, column: int, kind: str, value: Any, time_format: Any) -> None:
    if kind == FieldType.BOOLEAN:
        page.write_boolean(row, column, value)
    elif kind in _NUMBERS and len(re.sub(r"\D", "", str(value)).lstrip("0")) <= _EXACT_DIGITS:
        page.write_number(row, column, float(value))
    elif kind == FieldType.TIME and " " not in value:
        page.write_datetime(row, column, time.fromisoformat(value), time_format)
    elif kind in (FieldType.DATE, FieldType.DATE_TIME) and value >= _FIRST_DAY:
        page.write_datetime(row, column, datetime.fromisoformat(value.removesuffix("Z")), time_format)
    else:
        _write_text(page, row, column, str(value))


def _write_text(page: Any, row: int, column: int, text: str, style: Any = None) -> None:
    if utf16_length(text) > _CELL_UNITS:
        raise InputError(
            "file.too_large",
            f"Row {row + 1} has a value of more than the {_CELL_UNITS:,} characters that an Excel cell holds.",
            "Leave that field out of the mapping, or write CSV.",
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such a text for its own markup. Given in pieces, it is escaped.
        page.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        page.write_string(row, column, text, style)
