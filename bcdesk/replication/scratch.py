"""Sets of SystemIds that may be too large for memory. They live in a temporary file, and hold no business data."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Self

import msgspec

from bcdesk.model.layout import Row

BATCH = 1000
_NO_TAG = "no row has this tag"


def digests(rows: Iterable[Row], at: int) -> list[tuple[str, bytes]]:
    """Each row's id, which stands at `at`, with a digest of all its values."""
    return [(row[at], hashlib.blake2b(_bytes_of(row), digest_size=16).digest()) for row in rows]


def _bytes_of(row: Row) -> bytes:
    try:
        return msgspec.msgpack.encode(row)
    except (TypeError, ValueError, OverflowError):
        return repr(row).encode(errors="replace")  # Only another program can have stored such a value.


class IdSet:
    """SystemIds, each with an optional tag such as a row version. Iterating gives batches, as often as wanted."""

    def __init__(self) -> None:
        self._database: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def clear(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    @property
    def _ids(self) -> sqlite3.Connection:
        if self._database is None:
            self._database = sqlite3.connect("")
            self._database.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA cache_size = -8000;"
                "CREATE TABLE ids (id TEXT PRIMARY KEY, tag) WITHOUT ROWID"
            )
        return self._database

    def add(self, ids: Iterable[str]) -> None:
        self.tag([(system_id, None) for system_id in ids])

    def tag(self, tagged: Iterable[tuple[object, ...]]) -> None:
        if tagged := list(tagged):
            self._ids.executemany("INSERT OR REPLACE INTO ids VALUES (?, ?)", tagged)

    def discard(self, ids: Iterable[str]) -> None:
        if self._database:
            self._ids.executemany("DELETE FROM ids WHERE id = ?", ((system_id,) for system_id in ids))

    def get(self, ids: list[str]) -> dict[str, object]:
        """The tags of those ids that are in the set."""
        found: dict[str, object] = {}
        for start in range(0, len(ids) if self._database else 0, BATCH):
            batch = ids[start : start + BATCH]
            found.update(self._ids.execute(f"SELECT * FROM ids WHERE id IN ({','.join('?' * len(batch))})", batch))
        return found

    def __len__(self) -> int:
        return self._ids.execute("SELECT count(*) FROM ids").fetchone()[0] if self._database else 0

    def __iter__(self) -> Iterator[list[str]]:
        return self.tagged_otherwise(_NO_TAG)

    def tagged_otherwise(self, tag: object) -> Iterator[list[str]]:
        last, query = "", "SELECT id FROM ids WHERE id > ? AND tag IS NOT ? ORDER BY id LIMIT ?"
        while self._database and (found := self._ids.execute(query, (last, tag, BATCH)).fetchall()):
            last = found[-1][0]
            yield [system_id for (system_id,) in found]
