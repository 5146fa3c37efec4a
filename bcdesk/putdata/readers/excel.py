"""Excel workbooks."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, islice, takewhile
from typing import Any

import openpyxl
from openpyxl.utils import column_index_from_string, get_column_letter

from bcdesk.model.names import did_you_mean, join_first
from bcdesk.model.values import decimal_text
from bcdesk.putdata.readers.header import SEARCHED_ROWS, Header, NumberedRow, best_header, count_names, no_header_error
from bcdesk.putdata.readers.records import InputFile, Number, RawValue, Record, Unreadable, is_empty
from bcdesk.putdata.readers.sheet_layout import SheetLayout

MOST_UNPACKED_BYTES = 2_000_000_000
_EXACT_DIGITS = 15
_RANGE = re.compile(r"([A-Z]{1,3})([1-9][0-9]{0,6})(?:\.\.|:)([A-Z]{1,3})([1-9][0-9]{0,6})?")
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")
_DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, TypeError, EOFError, OSError)


@dataclass(frozen=True)
class _Range:
    first_column: int = 1
    first_row: int = 1
    last_column: int = 16_384
    last_row: int = 1_048_576


def read_excel(file: InputFile) -> Iterator[Record]:
    area = _range(file)
    try:
        with zipfile.ZipFile(file.data) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
                raise file.error(f"It unpacks to more than {MOST_UNPACKED_BYTES // 10**9} GB.", "Save it as CSV.")
        # The library warns of features that it would not save again, which is of no concern to a reader.
        warnings.filterwarnings("ignore", module="openpyxl")
        with (
            closing(openpyxl.load_workbook(file.data, read_only=True, data_only=True)) as results,
            closing(openpyxl.load_workbook(file.data, read_only=True)) as formulas,
        ):
            name = _sheet_name(file, results)
            layout = SheetLayout(results[name])
            for record in _records(file, area, _rows(results[name], formulas[name], area, layout)):
                yield replace(record, is_hidden=True) if record.row in layout.hidden_rows else record
    except _DAMAGE as error:
        step = "Open it in Excel, and save it as .xlsx without a password."
        raise file.error(f"It cannot be read as an .xlsx workbook: {error}.", step) from None


def _range(file: InputFile) -> _Range:
    if not (text := file.options.cell_range):
        return _Range()
    if found := _RANGE.fullmatch(text.upper().replace("$", "")):
        left, right = column_index_from_string(found[1]), column_index_from_string(found[3])
        area = _Range(left, int(found[2]), right, int(found[4] or _Range.last_row))
        if left <= right and area.first_row <= area.last_row:
            return area
    raise file.error(f"-y {text} is not a range of cells.", "Write it as A2..D50, or as A2..D for all rows from 2.")


def _sheet_name(file: InputFile, workbook: Any) -> str:
    names: list[str] = [sheet.title for sheet in workbook.worksheets]
    choose = f"Give -x with one of {join_first(names, ', ', 20)}."
    if wanted := file.options.worksheet:
        for name in names:
            if name.casefold() == wanted.casefold():
                return name
        raise file.error(f'It has no worksheet "{wanted}".', did_you_mean(wanted, names) + choose)
    visible = (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible")
    filled = [sheet.title for sheet in visible if any(map(any, sheet.iter_rows(values_only=True)))]
    if len(filled) > 1:
        raise file.error("It has several worksheets.", choose)
    return str((filled or names)[0])


def _rows(results: Any, formulas: Any, area: _Range, layout: SheetLayout) -> Iterator[NumberedRow]:
    """The rows above the range come too, because the header may be among them."""
    for sheet in (results, formulas):
        sheet.reset_dimensions()  # Some programs state a size that is too small.
    columns = slice(area.first_column - 1, area.last_column)
    both = enumerate(zip(results.iter_rows(), formulas.iter_rows(), strict=True), 1)
    for row, (cells, sources) in takewhile(lambda numbered: numbered[0] <= area.last_row, both):
        values = list(map(_raw_value, cells[columns], sources[columns]))
        if all(map(is_empty, values)):
            continue
        for column in layout.columns_merged_upwards(row):
            if area.first_column <= column <= area.last_column:
                at = column - area.first_column
                values += [None] * (at + 1 - len(values))
                values[at] = Unreadable("The cell is merged with the one above. Unmerge them, and fill in each.")
        yield row, values


def _records(file: InputFile, area: _Range, rows: Iterator[NumberedRow]) -> Iterator[Record]:
    above: list[NumberedRow] = []
    first_rows: list[NumberedRow] = []
    for numbered in rows:
        if numbered[0] >= area.first_row:
            first_rows = [numbered, *islice(rows, SEARCHED_ROWS - 1)]
            break
        above[SEARCHED_ROWS:] = [numbered]
    found = best_header(file, [*first_rows, *reversed(above)])
    rows = chain(first_rows, rows)
    # Names such as NO and VAT are a header's only if it has them all. A single letter may just as well be a value.
    has_header = found and count_names(file, found[1]) >= len(file.letters)
    if file.letters and (not has_header or (file.options.cell_range and max(map(len, file.letters)) == 1)):
        yield from _records_by_letter(file, area, rows)
        return
    if not found:
        raise no_header_error(file, first_rows)
    header = Header(file, found, first_rows)
    yield from (header.record(row, cells, False) for row, cells in rows if row > header.row)


def _records_by_letter(file: InputFile, area: _Range, rows: Iterator[NumberedRow]) -> Iterator[Record]:
    if not file.options.cell_range:
        what = "The mapping names column letters, so a header cannot be told from a record."
        raise file.error(what, "Give the records' cells with -y, as in -y A2..D50, or -y A2..D for all rows from 2.")
    letters = [get_column_letter(column) for column in range(area.first_column, area.last_column + 1)]
    if outside := [letter for letter in file.letters if letter not in letters]:
        what = f"The mapping names the column {outside[0]}, which is outside -y {file.options.cell_range}."
        raise file.error(what, "Widen the range, or remove that entry.")
    for row, values in rows:
        by_letter = dict(zip(letters, values, strict=False))
        cells = {letter: by_letter.get(letter) for letter in file.letters}
        repeats_letters = len(cells) > 1 and all(letter == cell for letter, cell in cells.items())
        if repeats_letters or _is_header(list(cells.values()), list(file.letters.values())):
            file.warn(f"{file.name}: row {row} is a header, and is left out.")
        elif not all(map(is_empty, cells.values())):
            yield Record(row, cells, has_decimal_point=False)


def _is_header(cells: Sequence[RawValue], field_names: Sequence[str]) -> bool:
    def letters(name: RawValue) -> str:
        return "".join(filter(str.isalnum, str(name).casefold()))

    same = sum(letters(cell) == letters(name) for cell, name in zip(cells, field_names, strict=True))
    return 2 * same > len(cells)


def _raw_value(cell: Any, source: Any) -> RawValue:
    value = cell.value
    if cell.data_type == "e":
        return Unreadable(f"The cell shows the error {value}.")
    if value is None and source.data_type == "f" and cell.data_type != "str":
        return Unreadable("The cell's formula has no stored result. Open the workbook in Excel, and save it.")
    if isinstance(value, str):
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number(value, cell.number_format or "")
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime.combine(value, time())
    raw: RawValue = value
    return raw


def _number(stored: float, number_format: str) -> RawValue:
    """Excel stores binary fractions and shows 15 digits of them, which are the ones that were typed."""
    if not abs(stored) < 10**_EXACT_DIGITS:
        return Unreadable(
            f"Excel keeps only {_EXACT_DIGITS} digits of a number. Format the cell as text, and retype it."
        )
    value = Decimal(f"{stored:.{_EXACT_DIGITS}g}")
    shown = decimal_text(value)
    if value and "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        percent = decimal_text(value * 100)
        return Unreadable(f"The cell shows {percent}% and holds {shown}. Format it as a number, with the one you mean.")
    # A post code's format, such as 00000 or 00-000, holds its leading zeros.
    pattern = re.sub(r'["\\]', "", number_format)
    if re.fullmatch(r"0[0 -]*", pattern) and shown.isdecimal() and len(shown) <= pattern.count("0"):
        digits = iter(shown.zfill(pattern.count("0")))
        shown = "".join(next(digits) if character == "0" else character for character in pattern)
    return Number(value, shown)
