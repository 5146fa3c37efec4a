"""The mistakes in a file, which are all reported together."""

from bcdesk.model.errors import InputError
from bcdesk.model.names import printable

MOST_LISTED = 100


class Mistakes:
    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._listed: list[tuple[int, str]] = []
        self.count = 0

    def add(self, row: int, column: str, cause: str) -> None:
        self.count += 1
        if self.count <= MOST_LISTED:
            self._listed.append((row, describe(row, column, cause)))

    def refuse_file(self) -> None:
        """Raises if there are any."""
        if not self.count:
            return
        found = "a mistake" if self.count == 1 else f"{self.count:,} mistakes"
        part = f" The first {MOST_LISTED} follow." if self.count > MOST_LISTED else ""
        lines = "".join(f"\n  {text}" for _, text in sorted(self._listed, key=lambda listed: listed[0]))
        what = f"{self._file_name} has {found}, so nothing was written.{part}{lines}\n"
        raise InputError("putdata.mistakes", what, "Correct the file, and run again.")


def describe(row: int, column: str, cause: str) -> str:
    place = f"Row {row}, column {column}" if column else f"Row {row}"
    return printable(f"{place}: {cause}" if cause.endswith((".", "?", "!")) else f"{place}: {cause}.")
