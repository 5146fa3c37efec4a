"""Storing rows so that none is ever lost: a row leaves the copy only after BC has been asked about it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from typing import Self

from bcdesk.model.destination import Bookmark, KeyTaken, RowCounts, TableRows
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Layout, Row, column_of
from bcdesk.model.source import RestoreMarkers
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID
from bcdesk.replication.job import TableJob
from bcdesk.replication.scratch import IdSet

_LOOKUP_ROUNDS = 50


class KeyConflict(BcdeskError):
    """So many rows took each other's keys that following them one by one would cost more than a load."""

    def __init__(self, job: TableJob) -> None:
        super().__init__(
            "replication.tangled",
            f"The rows of {job.unit} were being renumbered while they were read.",
            "Run again when that has finished.",
            retryable=True,
        )


class _Batch:
    """Rows with distinct ids and keys. Of two that share either, the one added last stays."""

    def __init__(self, layout: Layout) -> None:
        self._id = itemgetter(layout.positions[SYSTEM_ID])
        self._key = itemgetter(*(layout.positions[no] for no in layout.table.key))
        self.rows: dict[str, Row] = {}
        self._holders: dict[object, str] = {}

    def add(self, rows: Sequence[Row]) -> set[str]:
        """Returns the ids that lost their key to another row."""
        displaced = set()
        for row, system_id, key in zip(rows, map(self._id, rows), map(self._key, rows), strict=True):
            if system_id in self.rows:
                del self._holders[self._key(self.rows[system_id])]
            if key in self._holders:
                displaced.add(self._holders[key])
                del self.rows[self._holders[key]]
            self.rows[system_id] = row
            self._holders[key] = system_id
        return displaced - self.rows.keys()


class Writer:
    """One pass over a copy. `bookmark` goes with every commit, so the pass may be killed at any point."""

    def __init__(self, job: TableJob, copy: TableRows, trail: RestoreMarkers, bookmark: Bookmark, bound: int) -> None:
        self.job = job
        self.copy = copy
        self.reader = job.reader(trail)
        self.bookmark = bookmark
        self.bound = bound
        self.figures = RowCounts()
        self.received = IdSet()
        """The ids that arrived with a version at or above the bound."""
        self.gone = IdSet()
        """The ids that a lookup did not find. They wait here until the brake has seen how many there are."""
        self._trail = trail
        self._deleted = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.received.clear()
        self.gone.clear()

    def store(self, rows: Sequence[Row]) -> None:
        if self.job.layout.are_distinct(rows):
            with suppress(KeyTaken):
                return self._write(rows, ())
        batch = _Batch(self.job.layout)
        displaced = batch.add(rows)
        absent: set[str] = set()
        for _ in range(_LOOKUP_ROUNDS):
            if displaced:
                found = self.reader.lookup(sorted(displaced))
                absent |= displaced - set(map(self.job.layout.id_of, found))
                displaced = batch.add(found)
                continue
            try:
                return self._write(list(batch.rows.values()), absent)
            except KeyTaken as blocked:
                displaced = set(blocked.system_ids)
        self._require_distinct_keys(displaced, batch)
        raise KeyConflict(self.job)

    def _require_distinct_keys(self, displaced: Collection[str], batch: _Batch) -> None:
        """A lone surrogate is stored as U+FFFD, so two of BC's keys can be one in the copy."""
        layout = self.job.layout
        for row in self.reader.lookup(sorted(displaced)):
            key = layout.key_of(row)
            if any("\ufffd" in str(part) for part in key) and key in map(layout.key_of, batch.rows.values()):
                raise BcdeskError(
                    "replication.same_key",
                    f"Two rows of {self.job.unit} have keys that differ only in half of a character: {key!a}.",
                    "Rename one of them in Business Central.",
                )

    def _write(self, rows: Sequence[Row], absent: Collection[str]) -> None:
        self.figures += self.copy.write(rows, self._bookmark(), absent)
        ids, numbers = (column_of(rows, self.job.layout.positions[no]) for no in (SYSTEM_ID, ROW_VERSION))
        self.received.add(system_id for system_id, version in zip(ids, numbers, strict=True) if version >= self.bound)
        self.gone.discard(ids)

    def look_up(self, system_ids: Sequence[str]) -> None:
        """Stores those that BC has, and notes the rest as gone."""
        found = self.reader.lookup(system_ids)
        missing = set(system_ids).difference(map(self.job.layout.id_of, found))
        self.gone.add(missing)
        if found:
            self.store(found)

    def delete_gone(self) -> None:
        if waiting := len(self.gone):
            if not self.copy.is_staging:
                self.job.brake(self._deleted + waiting, self._deleted + self.copy.count())
            self.figures += self.copy.delete(self.gone, self._bookmark())
            self._deleted += waiting
            self.gone.clear()

    def _bookmark(self) -> Bookmark:
        # Taken last of all, so that its markers vouch for every reply that the commit rests on.
        return replace(self.bookmark, markers=self._trail.markers, rows=self.bookmark.rows + self.figures.growth)
