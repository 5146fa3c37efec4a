"""Sets of SystemIds that may be too large for memory. They live in a temporary file, and hold no business data."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

import msgspec

from bcdesk.model.layout import Row

BATCH = 1000
SEEN = b""
"""Stands in for the digest of a row that has already arrived."""


def _scratch_file(table: str) -> sqlite3.Connection:
    database = sqlite3.connect("")
    database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -8000; CREATE TABLE {table}")
    return database


def select_among(database: sqlite3.Connection, query: str, values: Sequence[object]) -> Iterator[Any]:
    for start in range(0, len(values), BATCH):
        batch = values[start : start + BATCH]
        yield from database.execute(f"{query} IN ({','.join('?' * len(batch))})", batch).fetchall()


def digests(rows: Iterable[Row], id_position: int) -> list[tuple[str, bytes]]:
    """Each row's id, with a digest of all its values."""
    return [(row[id_position], hashlib.blake2b(_bytes_of(row), digest_size=16).digest()) for row in rows]


def _bytes_of(row: Row) -> bytes:
    try:
        return msgspec.msgpack.encode(row)
    except (TypeError, ValueError, OverflowError):
        return repr(row).encode(errors="replace")  # Only another program can have stored such a value.


class IdSet(AbstractContextManager["IdSet"]):
    """SystemIds, each with an optional tag such as a row version. Iterating gives batches, as often as wanted."""

    def __init__(self) -> None:
        self._database: sqlite3.Connection | None = None

    def __exit__(self, *_: object) -> None:
        self.clear()

    def clear(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    @property
    def _ids(self) -> sqlite3.Connection:
        if self._database is None:
            self._database = _scratch_file("ids (id TEXT PRIMARY KEY, tag) WITHOUT ROWID")
        return self._database

    def add(self, ids: Iterable[str]) -> None:
        self.add_tagged((system_id, None) for system_id in ids)

    def add_tagged(self, tagged: Iterable[tuple[object, ...]]) -> None:
        waiting = iter(tagged)
        while batch := list(islice(waiting, BATCH)):
            self._ids.executemany("INSERT OR REPLACE INTO ids VALUES (?, ?)", batch)

    def discard(self, ids: Iterable[str]) -> None:
        if self._database:
            self._ids.executemany("DELETE FROM ids WHERE id = ?", ((system_id,) for system_id in ids))

    def tags_of(self, ids: list[str]) -> dict[str, object]:
        """The tags of those ids that are in the set."""
        return dict(select_among(self._database, "SELECT * FROM ids WHERE id", ids)) if self._database else {}

    def __len__(self) -> int:
        return self._ids.execute("SELECT count(*) FROM ids").fetchone()[0] if self._database else 0

    def __iter__(self) -> Iterator[list[str]]:
        last, query = "", "SELECT id FROM ids WHERE id > ? ORDER BY id LIMIT ?"
        while self._database and (found := self._ids.execute(query, (last, BATCH)).fetchall()):
            last = found[-1][0]
            yield [system_id for (system_id,) in found]


class DigestList:
    """A digest for each of a copy's rows, with a mark for those that have arrived from BC.

    Ids come in no order, so in a large set each write would fetch and store a page. This one is filled, sorted once
    and then only read, through an index on the ids' hashes, which is a quarter of the size of one on the ids. The marks
    stay in memory, at a byte for each row.
    """

    def __init__(self) -> None:
        self._database = _scratch_file("list (hash INTEGER, id TEXT, digest)")
        self._seen = bytearray()

    def close(self) -> None:
        self._database.close()

    def add(self, entries: Sequence[tuple[str, bytes]]) -> None:
        self._database.executemany("INSERT INTO list VALUES (?, ?, ?)", [(hash(entry[0]), *entry) for entry in entries])
        self._seen += bytes(len(entries))

    def finish_adding(self) -> int:
        """Builds the index, and returns the number of distinct ids."""
        self._database.execute("CREATE INDEX by_hash ON list (hash)")
        shared = "SELECT hash FROM list GROUP BY hash HAVING count(*) > 1"
        repeats = self._database.execute(f"SELECT count(*) - count(DISTINCT id) FROM list WHERE hash IN ({shared})")
        return len(self._seen) - int(repeats.fetchone()[0])

    def mark_seen(self, ids: Sequence[str]) -> dict[str, object]:
        """Returns the digests of the ids that are on the list, or `SEEN` for one that an earlier call has had."""
        wanted, found = set(ids), dict[str, object]()
        query = "SELECT id, digest, rowid - 1 FROM list WHERE hash"
        for system_id, digest, at in select_among(self._database, query, sorted(set(map(hash, wanted)))):
            if system_id in wanted:
                found[system_id] = SEEN if self._seen[at] else digest
                self._seen[at] = True
        return found

    def unseen(self) -> Iterator[str]:
        at = -1
        while (at := self._seen.find(False, at + 1)) >= 0:
            yield self._database.execute("SELECT id FROM list WHERE rowid = ?", (at + 1,)).fetchone()[0]
