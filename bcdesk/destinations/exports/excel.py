"""Excel workbooks. A value that Excel would change is written as text."""

import re
import tempfile
from collections.abc import Iterable
from datetime import datetime, time
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from bcdesk.destinations.exports.sheet import NUMBER_TYPES, Sheet
from bcdesk.model.errors import InputError
from bcdesk.model.layout import Row
from bcdesk.model.tables import FieldType
from bcdesk.model.values import utf16_length

_CELL_UNITS = 32_767
EXACT_DIGITS = 15
_FIRST_DAY = "1900-03-01"
_TIME_FORMATS: dict[str, str] = {
    FieldType.DATE: "yyyy-mm-dd",
    FieldType.TIME: "hh:mm:ss",
    FieldType.DATE_TIME: "yyyy-mm-dd hh:mm:ss",
}


def write_excel(path: Path, sheet: Sheet, rows: Iterable[Row]) -> None:
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as workbook,
        ):
            title = re.sub(r"[\[\]:*?/\\']", " ", sheet.options.worksheet or sheet.title)[:31].strip()
            worksheet = workbook.add_worksheet(title or None)
            formats = {kind: workbook.add_format({"num_format": form}) for kind, form in _TIME_FORMATS.items()}
            bold = workbook.add_format({"bold": True})
            worksheet.freeze_panes(1, 0)
            for column, (name, kind) in enumerate(zip(sheet.names, sheet.types, strict=True)):
                worksheet.set_column(column, column, max(len(name), len(_TIME_FORMATS.get(kind, "")), 10) + 2)
                write_text_cell(worksheet, 0, column, name, bold)
            for number, row in enumerate(rows, 1):
                for column, (kind, value) in enumerate(zip(sheet.types, row, strict=True)):
                    if value is not None and value != "":
                        _write_value(worksheet, number, column, kind, value, formats.get(kind))
    except FileCreateError as error:
        raise OSError(*error.args) from None


def _write_value(worksheet: Any, row: int, column: int, kind: str, value: Any, time_format: Any) -> None:
    if kind == FieldType.BOOLEAN:
        worksheet.write_boolean(row, column, value)
    elif kind in NUMBER_TYPES and len(re.sub(r"\D", "", str(value)).lstrip("0")) <= EXACT_DIGITS:
        worksheet.write_number(row, column, float(value))
    elif kind == FieldType.TIME:
        worksheet.write_datetime(row, column, time.fromisoformat(value), time_format)
    elif kind in (FieldType.DATE, FieldType.DATE_TIME) and value >= _FIRST_DAY and not value.startswith("C"):
        worksheet.write_datetime(row, column, datetime.fromisoformat(value.removesuffix("Z")), time_format)
    else:
        write_text_cell(worksheet, row, column, str(value))


def write_text_cell(worksheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    if utf16_length(text) > _CELL_UNITS:
        raise InputError(
            "file.too_large",
            f"Row {row + 1} has a value of more than the {_CELL_UNITS:,} characters that an Excel cell holds.",
            "Leave that field out of the mapping, or write CSV.",
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such a text for its own markup. Given in pieces, it is escaped.
        worksheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        worksheet.write_string(row, column, text, style)
