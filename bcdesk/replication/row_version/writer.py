"""Storing a table's rows so that none is ever lost: a row leaves the copy only after BC has been asked about it."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from operator import itemgetter

from bcdesk.filters import ResolvedView
from bcdesk.model.destination import Bookmark, KeyTaken, Replica, TableRows
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import FieldRange, Layout, Row, column_of, version_range
from bcdesk.model.source import RestoreMarkers
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID
from bcdesk.replication.job import TableJob
from bcdesk.replication.row_version.reading import pages_by_key, read_from_watermark
from bcdesk.replication.scratch import IdSet
from bcdesk.replication.writer import KeyConflict, RowWriter

_LOOKUP_ROUNDS = 50


def counts_prove(view: ResolvedView, bookmark: Bookmark) -> bool:
    """Counts prove nothing where a row can enter the filter without a new version: by a FlowField or a moving date."""
    return bookmark.view == view.text and not view.on_flow_field


class TableWriter(RowWriter, AbstractContextManager["TableWriter"]):
    def __init__(
        self, job: TableJob, copy: TableRows, bookmark: Bookmark, markers: RestoreMarkers, watermark: int
    ) -> None:
        """`watermark` is the version up to which this writer's work is to make the copy complete."""
        super().__init__(job, copy, bookmark if counts_prove(job.view, bookmark) else replace(bookmark, view=None))
        self.reader = job.table_reader(markers)
        self.watermark = watermark
        self.arrived_above_watermark = IdSet()
        self.gone = IdSet()
        """The ids that a lookup did not find. They wait here, so that a mass deletion is seen before it begins."""
        self._markers = markers

    def __exit__(self, *_: object) -> None:
        self.arrived_above_watermark.clear()
        self.gone.clear()

    def store(self, rows: Sequence[Row]) -> None:
        """If a row takes another record's key, that record was renamed or deleted, and BC is asked which it was."""
        if self.job.layout.are_distinct(rows):
            with suppress(KeyTaken):
                self._write(rows)
                return
        batch = _DistinctRows(self.job.layout)
        displaced = batch.add(rows)
        gone: set[str] = set()
        for _ in range(_LOOKUP_ROUNDS):
            if displaced:
                found = self.reader.lookup(sorted(displaced))
                gone |= displaced - set(map(self.job.layout.id_of, found))
                displaced = batch.add(found)
                continue
            try:
                self._write(list(batch.by_id.values()), gone)
                return
            except KeyTaken as taken:
                displaced = set(taken.system_ids)
        self._require_distinct_keys(displaced, batch.by_id.values())
        raise KeyConflict(self.job)

    def look_up(self, system_ids: Sequence[str]) -> None:
        """Stores the rows that BC has, and notes the rest as gone."""
        found = self.reader.lookup(system_ids)
        self.gone.add(set(system_ids).difference(map(self.job.layout.id_of, found)))
        if found:
            self.store(found)

    def look_up_all(self, system_ids: IdSet) -> None:
        for batch in system_ids:
            self.look_up(batch)

    def delete_gone(self) -> None:
        self.delete(self.gone)
        self.gone.clear()

    def store_recent_changes(self) -> bool:
        """Reads the rows at or above the watermark, and returns whether it is proved that all of them arrived.

        A read in key order needs this, because a row may be renamed to a key that the read has already passed. Should
        such a row still be missed, it is above the watermark, so the next sync reads it.
        """
        is_proved = read_from_watermark(self.reader, self.watermark, self.store)
        if not is_proved and self.copy.is_staging and isinstance(self.job.sink, Replica):
            self._look_up_unstaged(self.job.sink)
        return is_proved

    def compare_ids_and_versions(self, keys: Sequence[FieldRange] = ()) -> None:
        """Lists both sides' ids and versions below the watermark, and looks up each id on which they disagree.

        An id that BC no longer has ends in `gone`, for `delete_gone` to delete.
        """
        ranges = [*keys, version_range(below=self.watermark)]
        with IdSet() as not_listed_by_bc, IdSet() as outdated:
            for pairs in self.copy.scan([SYSTEM_ID, ROW_VERSION], ranges):
                not_listed_by_bc.add_tagged(pairs)
            done, total = 0, len(not_listed_by_bc)
            for page in pages_by_key(self.reader.with_fields(SYSTEM_ID, ROW_VERSION), ranges):
                sql_versions = not_listed_by_bc.tags_of([system_id for system_id, _ in page.rows])
                outdated.add(system_id for system_id, version in page.rows if sql_versions.get(system_id) != version)
                not_listed_by_bc.discard(sql_versions)
                done += len(page.rows)
                self.job.progress("comparing", done, total)
            self.look_up_all(outdated)
            self.look_up_all(not_listed_by_bc)

    def _look_up_unstaged(self, replica: Replica) -> None:
        """Publishing deletes the live rows that are not staged, so BC is asked about them if a row may be missing.

        A sync needs none of this: the missed row keeps its old version in the copy, and the counts then differ.
        """
        with self._unstaged_ids(replica) as unstaged:
            for ids in unstaged:
                if found := self.reader.lookup(ids):
                    self.store(found)

    def _require_distinct_keys(self, displaced: Collection[str], rows: Collection[Row]) -> None:
        """A lone surrogate is stored as U+FFFD, so two of BC's keys can be one in the copy."""
        layout = self.job.layout
        for row in self.reader.lookup(sorted(displaced)):
            key = layout.key_of(row)
            if any("\ufffd" in str(part) for part in key) and key in map(layout.key_of, rows):
                raise BcdeskError(
                    "replication.same_key",
                    f"Two rows of {self.job} have keys that differ only in half of a character: {key!a}.",
                    "Rename one of them in Business Central.",
                )

    def _write(self, rows: Sequence[Row], gone: Collection[str] = ()) -> None:
        super()._write(rows, gone)
        ids, versions = (column_of(rows, self.job.layout.positions[no]) for no in (SYSTEM_ID, ROW_VERSION))
        pairs = zip(ids, versions, strict=True)
        self.arrived_above_watermark.add(system_id for system_id, version in pairs if version >= self.watermark)
        self.gone.discard(ids)

    def _bookmark_to_commit(self) -> Bookmark:
        # The markers are taken last of all, so that they cover every reply on which the commit rests.
        return replace(super()._bookmark_to_commit(), markers=self._markers.markers)


class _DistinctRows:
    """Rows with distinct ids and keys. Of two that share either, the one that was added last stays."""

    def __init__(self, layout: Layout) -> None:
        self._id_of = itemgetter(layout.positions[SYSTEM_ID])
        self._key_of = itemgetter(*(layout.positions[no] for no in layout.table.key))
        self.by_id: dict[str, Row] = {}
        self._id_by_key: dict[object, str] = {}

    def add(self, rows: Sequence[Row]) -> set[str]:
        """Returns the ids that lost their key to another row."""
        displaced = set()
        for row in rows:
            system_id, key = self._id_of(row), self._key_of(row)
            if system_id in self.by_id:
                del self._id_by_key[self._key_of(self.by_id[system_id])]
            if key in self._id_by_key:
                displaced.add(self._id_by_key[key])
                del self.by_id[self._id_by_key[key]]
            self.by_id[system_id] = row
            self._id_by_key[key] = system_id
        return displaced - self.by_id.keys()
