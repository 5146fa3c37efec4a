"""Finding the header among the first rows of a CSV file or a worksheet."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from bcdesk.model.errors import InputError
from bcdesk.model.names import join_first
from bcdesk.putdata.readers.records import InputFile, RawValue, Record, is_empty

SEARCHED_ROWS = 30

NumberedRow = tuple[int, Sequence[RawValue]]


def count_names(file: InputFile, cells: Sequence[RawValue]) -> int:
    return sum(isinstance(cell, str) and file.is_column(cell) for cell in cells)


def best_header(file: InputFile, rows: Sequence[NumberedRow]) -> NumberedRow | None:
    """The first of the rows that name the most fields."""
    best = max(rows, key=lambda row: count_names(file, row[1]), default=None)
    return best if best and count_names(file, best[1]) else None


def no_header_error(file: InputFile, rows: Sequence[NumberedRow]) -> InputError:
    filled = (cells for _, cells in rows if not all(map(is_empty, cells)))
    first = [cell[:40] for cell in next(filled, ()) if isinstance(cell, str)]
    found = f" It starts with: {join_first(first, ', ')}." if first else ""
    return file.error(
        f"None of its first {SEARCHED_ROWS} rows is a header that names a field of {file.table_name}.{found}",
        "Add a header with the fields' names, or with the MappedNames of the mapping that -m gives.",
    )


class Header:
    def __init__(self, file: InputFile, header: NumberedRow, first_rows: Sequence[NumberedRow]) -> None:
        self.row, self._words = header[0], list(_words(header[1]))
        self.names = [
            cell.strip() if isinstance(cell, str) and cell.strip() else unnamed(at) for at, cell in enumerate(header[1])
        ]
        for at, name in enumerate(self.names):
            if file.is_column(name) and name in self.names[:at]:
                raise file.error(f'The header in row {self.row} has the column "{name}" twice.', "Remove one.")
        _refuse_earlier_table(file, [row for row in first_rows if row[0] < self.row], self.row)
        # A title has one cell. A row with more may be data, which must not be dropped unnoticed.
        above = [row for row, cells in first_rows if row < self.row and sum(not is_empty(c) for c in cells) > 1]
        if above:
            rows = join_first([str(row) for row in above], ", ")
            file.warn(f"{file.name}: the header is in row {self.row}, so these rows above it are left out: {rows}.")
        self._unnamed = {unnamed(at) for at in range(len(self.names))}.intersection(self.names)

    def record(self, row: int, cells: Sequence[RawValue], has_decimal_point: bool) -> Record:
        if all(word == name for word, name in zip_longest(_words(cells), self._words, fillvalue="")):
            return Record(row, {}, "It repeats the header.")
        named = dict(zip(self.names, cells, strict=False))
        named |= dict.fromkeys(self.names[len(cells) :])
        named |= {unnamed(at): cells[at] for at in range(len(self.names), len(cells)) if not is_empty(cells[at])}
        for name in self._unnamed:
            if is_empty(named[name]):
                del named[name]
        return Record(row, named, has_decimal_point=has_decimal_point)


def _words(cells: Sequence[RawValue]) -> Iterator[str]:
    """Where files were joined, the second header still has its byte order mark."""
    return ("" if cell is None else str(cell).strip('\ufeff" ').casefold() for cell in cells)


def _refuse_earlier_table(file: InputFile, above: Sequence[NumberedRow], header_row: int) -> None:
    """Rows under a narrower header are records too, so they cannot be skipped like a title."""
    filled = [(row, cells) for row, cells in above if not all(map(is_empty, cells))]
    for row, cells in filled[:-1]:
        if count_names(file, cells) == sum(not is_empty(cell) for cell in cells) > 1:
            raise file.error(f"Rows {row} and {header_row} are both headers.", "Save each list as a file of its own.")


def unnamed(position: int) -> str:
    return f"column {position + 1}, which has no name"
