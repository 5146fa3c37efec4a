"""Tables as CSV, JSON, XML and Excel files, written a page at a time and replaced only when complete."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from bcdesk.destinations.exports import text
from bcdesk.destinations.exports.sheet import Options, Sheet
from bcdesk.files.writing import atomic_replacement
from bcdesk.model.layout import Row

FORMATS = ("csv", "json", "xml", "xlsx")

__all__ = ["FORMATS", "Options", "Sheet", "write_file"]


def write_file(path: Path, form: str, sheet: Sheet, pages: Iterable[Sequence[Row]]) -> int:
    """Returns the number of rows."""
    with atomic_replacement(path) as scratch:
        rows = sheet.rows(pages)
        if form == "xlsx":
            from bcdesk.destinations.exports.excel import write_excel

            write_excel(scratch, sheet, rows)
        else:
            {"csv": text.write_csv, "json": text.write_json, "xml": text.write_xml}[form](scratch, sheet, rows)
    return sheet.written
