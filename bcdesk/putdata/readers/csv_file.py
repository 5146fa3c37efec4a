"""CSV, with any of the usual separators."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TextIO

from bcdesk.destinations.exports.escapes import unescape_formula
from bcdesk.putdata.readers.header import SEARCHED_ROWS, Header, NumberedRow, best_header, count_names, no_header_error
from bcdesk.putdata.readers.records import MOST_ROW_CHARACTERS, InputFile, Record, is_empty
from bcdesk.putdata.readers.text import open_text

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n])"?[,;\t]*\s*', re.IGNORECASE)


def read_csv(file: InputFile) -> Iterator[Record]:
    with open_text(file) as text:
        first_lines = list(islice(_lines(file, text), SEARCHED_ROWS))
        separator = _separator(file, first_lines)
        first_rows = _first_rows(file, first_lines, separator)
        if not (found := best_header(file, first_rows)):
            raise no_header_error(file, first_rows)
        header = Header(file, found, first_rows)
        has_point = separator == "," or (
            (text.encoding == "utf-8-sig" or file.options.raw_csv)
            and _is_quoted_as_by_getdata(first_lines[header.row - 1 :], separator)
        )
        # A header such as "No., Name" shows that a space belongs to the separator, and not to the value.
        after_separators = first_lines[header.row - 1].rstrip().split(separator)[1:]
        is_spaced = bool(after_separators) and all(name.startswith(" ") for name in after_separators)
        text.seek(0)
        lines = islice(_lines(file, text), header.row - 1, None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True)
        row = header.row
        try:
            for cells in reader:
                if row > header.row and not all(map(is_empty, cells)):
                    if len(cells) == len(header.names):
                        yield header.record(row, _unescaped(file, cells), has_point)
                    else:
                        yield Record(row, {}, _width_fault(len(cells), len(header.names), separator))
                row = header.row + reader.line_num
        except csv.Error as error:
            step = 'Put a value that holds a quote between quotes, and double the quote, as in "12"" pipe".'
            raise file.error(
                f"Row {row} has a quote that is not closed, text after a quote, or too long a value ({error}).", step
            ) from None


def _lines(file: InputFile, text: TextIO) -> Iterator[str]:
    while line := text.readline(MOST_ROW_CHARACTERS + 1):
        if len(line) > MOST_ROW_CHARACTERS:
            raise file.error(f"A line has more than {MOST_ROW_CHARACTERS:,} characters.", "Check that it is CSV.")
        # DOS ends a file with this character, as `copy` still does when it joins files.
        if line != "\x1a":
            yield line


def _separator(file: InputFile, lines: Sequence[str]) -> str:
    given = file.options.separator
    if lines and (declared := _SEPARATOR_LINE.fullmatch(lines[0])):
        if given not in ("", declared[1]):
            raise file.error(f"Its first line gives the separator {declared[1]!r}, and -l another.", "Remove -l.")
        return declared[1]

    def names_found(separator: str) -> int:
        return max((count_names(file, cells) for _, cells in _first_rows(file, lines, separator)), default=0)

    return given or max(_SEPARATORS, key=names_found)


def _first_rows(file: InputFile, lines: Iterable[str], separator: str) -> list[NumberedRow]:
    """Each line is read by itself, so that a stray quote in a title does not swallow the header."""
    rows: list[NumberedRow] = []
    for row, line in enumerate(lines, 1):
        with suppress(csv.Error):
            rows.append((row, _unescaped(file, next(csv.reader([line], delimiter=separator), []))))
    return rows


def _is_quoted_as_by_getdata(lines: Sequence[str], separator: str) -> bool:
    """It has a bare header and quotes that are not needed. Spreadsheets, which follow the region, save neither."""
    mark = re.escape(separator)
    needless = re.compile(rf'(?:^|{mark})"[^"{mark}\r\n]*"(?:{mark}|\r?$)')
    return not needless.search(lines[0]) and any(map(needless.search, lines[1:2]))


def _unescaped(file: InputFile, cells: list[str]) -> list[str]:
    return cells if file.options.raw_csv else list(map(unescape_formula, cells))


def _width_fault(cells: int, names: int, separator: str) -> str:
    fault = f"It has {cells} {'value' if cells == 1 else 'values'}, and the header has {names}."
    return f"{fault} A value with {separator!r} in it needs quotes." if cells > names else fault
