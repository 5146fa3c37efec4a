"""Staged rows in a SQLite file of their own, with the bookmark from which their load can be resumed."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from bcdesk.model.destination import Bookmark, KeyTaken, RowCounts
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.layout import FieldRange, Layout, Row
from bcdesk.model.tables import ROW_VERSION, Field
from bcdesk.replication.reading import integer_key_field
from bcdesk.replication.scratch import select_among

_BATCH_BYTES = 1_000_000
_SET_UP = """
PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS staged (id TEXT UNIQUE, key BLOB UNIQUE, number INTEGER, version INTEGER, data BLOB);
CREATE INDEX IF NOT EXISTS staged_by_number ON staged (number);
CREATE TABLE IF NOT EXISTS former_keys (key BLOB PRIMARY KEY);
CREATE TABLE IF NOT EXISTS bookmark (state BLOB);
COMMIT;
"""
"""`number` is the first key field if that is a whole number, and otherwise 0."""

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[Any, ...]).decode


@contextmanager
def open_local_staging(layout: Layout, path: Path | None) -> Iterator["LocalStaging"]:
    """The file is removed at the end, unless a cancel or a passing fault has stopped a load that can be resumed.

    Without a path, or if the file cannot be used, as when another run has it, the rows go to a temporary file.
    """
    database, keeps_file = _connect(path) if path else None, False
    if database is None:
        database, path = sqlite3.connect(""), None
        database.executescript(_SET_UP)
    try:
        with closing(database):
            staging = LocalStaging(layout, database)
            try:
                yield staging
            except BcdeskError as error:
                keeps_file = (error.retryable or isinstance(error, Cancelled)) and staging.bookmark() is not None
                raise
    except sqlite3.Error as error:
        what = f"The rows cannot be staged in {path.parent if path else 'the folder for temporary files'}: {error}."
        raise BcdeskError("file.unwritable", what, "Free some space on that disk, and run again.") from None
    finally:
        if path and not keeps_file:
            with suppress(OSError):
                path.unlink()


def _connect(path: Path) -> sqlite3.Connection | None:
    database = None
    try:
        database = sqlite3.connect(path, timeout=0)
        database.executescript(_SET_UP)
    except sqlite3.Error as error:
        if database:
            database.close()
        if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            with suppress(OSError):
                path.unlink()
        return None
    return database


class LocalStaging:
    """Implements `bcdesk.model.destination.TableRows`.

    Rows come back in BC's key order, whatever BC's collation is. Only a table with a whole number for its first key
    field is read in parallel, so sorting by that number and then by the order of arrival restores the order.
    """

    is_staging = True
    is_usable = True

    def __init__(self, layout: Layout, database: sqlite3.Connection) -> None:
        self._layout, self._database = layout, database
        self._has_number = integer_key_field(layout) is not None

    def bookmark(self) -> Bookmark | None:
        found = self._database.execute("SELECT state FROM bookmark").fetchone()
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(found[0], type=Bookmark) if found else None
        return None

    def reset(self, bookmark: Bookmark | None) -> None:
        with self._database:
            self._database.execute("DELETE FROM staged")
            self._database.execute("DELETE FROM former_keys")
            self._store_bookmark(bookmark)

    def count(self, ranges: Sequence[FieldRange] = ()) -> int:
        return int(self._database.execute(f"SELECT count(*) FROM staged {_where(ranges)}").fetchone()[0])

    def key_range(self, field: Field) -> FieldRange | None:
        query = "SELECT (SELECT min(number) FROM staged), (SELECT max(number) FROM staged)"
        low, high = self._database.execute(query).fetchone()
        return None if low is None else FieldRange(field, low, high)

    def scan(self, fields: Sequence[int] | None = None, ranges: Sequence[FieldRange] = ()) -> Iterator[list[Row]]:
        positions = [self._layout.positions[no] for no in fields or ()]
        batch, size = [], 0
        for (data,) in self._database.execute(f"SELECT data FROM staged {_where(ranges)} ORDER BY number, rowid"):
            row = _decode(data)
            batch.append(tuple(row[at] for at in positions) if fields else row)
            size += len(data)
            if size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def fetch(self, system_ids: Sequence[str]) -> list[Row]:
        return [
            _decode(data) for (data,) in select_among(self._database, "SELECT data FROM staged WHERE id", system_ids)
        ]

    def former_keys(self) -> list[Row]:
        """The keys that records had when they were first read, before they were renamed."""
        query = "SELECT key FROM former_keys WHERE key NOT IN (SELECT key FROM staged)"
        return [_decode(key) for (key,) in self._database.execute(query)]

    def as_stored(self, rows: Sequence[Row]) -> Sequence[Row]:
        return rows

    def index_ids(self) -> None:
        """The ids are indexed from the start."""

    def write(self, rows: Sequence[Row], bookmark: Bookmark, absent: Collection[str] = ()) -> RowCounts:
        records = self._records(rows)
        holders = select_among(self._database, "SELECT id FROM staged WHERE key", [record[1] for record in records])
        if unknown := {system_id for (system_id,) in holders}.difference((record[0] for record in records), absent):
            raise KeyTaken(unknown)
        with self._database:
            self._put(records)
            self._store_bookmark(bookmark)
        return RowCounts()

    def add(self, rows: Sequence[Row]) -> None:
        """Stages rows outside a load. Of two that share an id or a key, the later stays."""
        with self._database:
            self._put(self._records(list(self._layout.by_id(rows).values())))

    def delete(self, system_ids: Iterable[Sequence[str]], bookmark: Bookmark) -> RowCounts:
        with self._database:
            for batch in system_ids:
                self._database.executemany("DELETE FROM staged WHERE id = ?", ((system_id,) for system_id in batch))
            self._store_bookmark(bookmark)
        return RowCounts()

    def _records(self, rows: Sequence[Row]) -> list[tuple[str, bytes, int, int, bytes]]:
        layout, records = self._layout, []
        for row in rows:
            key = layout.key_of(row)
            number = key[0] if self._has_number else 0
            records.append((layout.id_of(row), _encode(key), number, layout.version_of(row), _encode(row)))
        return records

    def _put(self, records: Sequence[tuple[str, bytes, int, int, bytes]]) -> None:
        """A row that keeps its key is updated in place, so that it also keeps its place in the order."""
        new_keys = {record[0]: record[1] for record in records}
        staged = list(select_among(self._database, "SELECT id, key FROM staged WHERE id", list(new_keys)))
        renamed = [(key,) for system_id, key in staged if key != new_keys[system_id]]
        self._database.executemany("INSERT OR IGNORE INTO former_keys VALUES (?)", renamed)
        self._database.executemany("DELETE FROM staged WHERE key = ?", renamed)
        self._database.executemany(
            "INSERT INTO staged VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (key) DO UPDATE SET id = excluded.id, version = excluded.version, data = excluded.data",
            records,
        )

    def _store_bookmark(self, bookmark: Bookmark | None) -> None:
        self._database.execute("DELETE FROM bookmark")
        if bookmark:
            self._database.execute("INSERT INTO bookmark VALUES (?)", [msgspec.json.encode(bookmark)])


def _where(ranges: Sequence[FieldRange]) -> str:
    """A load limits rows only by their version and by their first key field."""
    conditions = [
        f"{'version' if limit.field.no == ROW_VERSION else 'number'} BETWEEN {limit.low:d} AND {limit.high:d}"
        for limit in ranges
    ]
    return f"WHERE {' AND '.join(conditions)}" if conditions else ""
