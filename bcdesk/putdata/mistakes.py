"""The mistakes in a file, which are all reported together."""

from typing import NamedTuple

from bcdesk.model.errors import InputError
from bcdesk.model.names import printable

MOST_LISTED = 100


class RowMistake(NamedTuple):
    row: int
    column: str
    cause: str


class FileRefused(InputError):
    """A file has mistakes. `listed` has the first of them, in the order of their rows."""

    def __init__(self, file_name: str, count: int, listed: list[RowMistake]) -> None:
        self.count, self.listed = count, listed
        found = "a mistake" if count == 1 else f"{count:,} mistakes"
        part = f" The first {MOST_LISTED} follow." if count > MOST_LISTED else ""
        lines = "".join(f"\n  {describe(*mistake)}" for mistake in listed)
        what = f"{file_name} has {found}, so nothing was written.{part}{lines}\n"
        super().__init__("putdata.mistakes", what, "Correct the file, and run again.")


class Mistakes:
    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._listed: list[RowMistake] = []
        self.count = 0

    def add(self, row: int, column: str, cause: str) -> None:
        self.count += 1
        if self.count <= MOST_LISTED:
            self._listed.append(RowMistake(row, column, cause))

    def refuse_file(self) -> None:
        """Raises if there are any."""
        if self.count:
            raise FileRefused(self._file_name, self.count, sorted(self._listed, key=lambda mistake: mistake.row))


def describe(row: int, column: str, cause: str) -> str:
    place = f"Row {row}, column {column}" if column else f"Row {row}"
    return printable(f"{place}: {cause}" if cause.endswith((".", "?", "!")) else f"{place}: {cause}.")
