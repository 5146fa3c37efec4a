"""The rows of a file after their check. They are written from here, so the file may change or go meanwhile."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from bcdesk.model.values import digest
from bcdesk.model.writing import Outcome, Value
from bcdesk.putdata.columns import Columns


class CheckedRow(msgspec.Struct, array_like=True):
    row: int
    values: dict[int, Value]
    """They go by the index of their target. A field that the row does not mention has none."""
    is_numbered: bool = False
    """BC supplies the last field of its key, so writing the row again would make another record."""
    blank_key: int | None = None
    """The target of a key field whose blank is a mistake, unless BC has a record with that very key."""
    damaged_key: tuple[int, str] | None = None
    """The target of a key field that looks damaged, and why. That too is no mistake if BC has the record."""


@dataclass(frozen=True)
class StoredRow:
    checked: CheckedRow
    digest: str
    """It stands for the row's values, wherever the row is in the file."""
    is_done: bool


class CheckedRows:
    """They are kept in a nameless database, which spills to disk and is gone with the process."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.names: dict[int, str] = {}
        """What the file calls each target."""
        self._database = sqlite3.connect("")
        self._database.executescript(
            """CREATE TABLE rows (row INTEGER PRIMARY KEY, key TEXT UNIQUE, digest TEXT, data BLOB, outcome TEXT);
            CREATE INDEX by_digest ON rows (digest, outcome)"""
        )

    def close(self) -> None:
        self._database.close()

    def add(self, row: CheckedRow, key: list[Value]) -> int | None:
        """Returns the earlier row that has the same key, if there is one."""
        key_text = None if row.is_numbered else msgspec.json.encode(key).decode()
        targets = self.columns.targets
        content = sorted((targets[at].column.field, targets[at].column.dimension, v) for at, v in row.values.items())
        stored = (row.row, key_text, digest(msgspec.json.encode(content).decode()), msgspec.json.encode(row))
        if self._database.execute("INSERT OR IGNORE INTO rows VALUES (?, ?, ?, ?, NULL)", stored).rowcount:
            return None
        return int(self._database.execute("SELECT row FROM rows WHERE key = ?", (key_text,)).fetchone()[0])

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM rows").fetchone()[0])

    def __iter__(self) -> Iterator[StoredRow]:
        last = 0
        query = "SELECT row, digest, data, outcome NOT NULL FROM rows WHERE row > ? ORDER BY row LIMIT 1000"
        while page := self._database.execute(query, (last,)).fetchall():
            last = page[-1][0]
            for _, row_digest, data, is_done in page:
                yield StoredRow(msgspec.json.decode(data, type=CheckedRow), row_digest, bool(is_done))

    def outcomes(self) -> Counter[Outcome]:
        """What became of the rows that have gone in."""
        query = "SELECT outcome, count(*) FROM rows WHERE outcome NOT NULL GROUP BY outcome"
        return Counter({Outcome(outcome): count for outcome, count in self._database.execute(query)})

    def set_outcome(self, row: int, outcome: Outcome | None) -> None:
        """None says that the row has yet to go in."""
        self._database.execute("UPDATE rows SET outcome = ? WHERE row = ?", (outcome, row))

    def find_pending(self, row_digest: str) -> int | None:
        """The first row with these values that has yet to go in."""
        query = "SELECT min(row) FROM rows WHERE digest = ? AND outcome IS NULL"
        row: int | None = self._database.execute(query, (row_digest,)).fetchone()[0]
        return row

    def describe(self, done: bool) -> str:
        """The rows as ranges, such as "rows 2 to 201 and 205". A range may pass over empty rows."""
        ranges: list[list[int]] = []
        continues = False
        for row, is_done in self._database.execute("SELECT row, outcome NOT NULL FROM rows ORDER BY row"):
            if is_done == done and continues:
                ranges[-1][1] = row
            elif is_done == done:
                ranges.append([row, row])
            continues = is_done == done
        return describe_ranges(ranges)


def describe_ranges(ranges: list[list[int]]) -> str:
    if not ranges:
        return "no rows"
    texts = [str(first) if first == last else f"{first} to {last}" for first, last in ranges]
    return f"{'row' if len(ranges) == 1 and ranges[0][0] == ranges[0][1] else 'rows'} {', '.join(texts)}"
