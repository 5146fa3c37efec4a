"""Keeping dimension columns right when Dimension Set Entry changes, which gives the table's own rows no new version.

The copy holds each row's set id, so its rows are corrected in SQL, and BC is asked only about the sets. The bookmark
says below which version every change to an entry is in the columns, and how many entries lay below it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bcdesk.model.destination import Bookmark, SetEntries
from bcdesk.model.dimensions import SET_ENTRIES, SetValues, reading_set_entries, unknown_code_warnings
from bcdesk.model.filling import missing_columns
from bcdesk.model.layout import Column, FieldRange, Layout, Row, version_range
from bcdesk.model.source import RestoreMarkers, TableReader
from bcdesk.model.tables import SYSTEM_ID
from bcdesk.replication.job import TableJob
from bcdesk.replication.scratch import IdSet


@dataclass(frozen=True)
class FollowedSets:
    bookmark: Bookmark
    """The stored bookmark, whose markers cover whatever was corrected."""
    sets: SetEntries
    """This goes into the bookmark with which the sync ends."""
    time: str
    updated: int = 0


def sets_at_load(job: TableJob, watermark: int, markers: RestoreMarkers) -> SetEntries | None:
    """Call this before a load's first lookup."""
    if not job.layout.dimensions:
        return None
    with reading_set_entries():
        (entries,), _ = _entries_reader(job, markers).count([[version_range(below=watermark)]])
    _warn_of_unknown_codes(job)
    return SetEntries(watermark, entries)


def follow_sets(job: TableJob, bookmark: Bookmark) -> FollowedSets:
    """Corrects the rows whose sets have changed. It may be stopped anywhere, since the next sync then repeats it."""
    markers = job.restore_markers(bookmark)
    entries, earlier = _entries_reader(job, markers), None if bookmark.must_compare else bookmark.sets
    since = earlier.version if earlier else 0
    unchanged, changed = [version_range(below=since)], [version_range(since)]
    with reading_set_entries():
        (below, above), watermark = entries.count([unchanged, changed])
        is_intact = earlier is not None and below == earlier.entries
        if not is_intact or any(column.field.dimension for column in missing_columns(job.layout, bookmark)):
            _warn_of_unknown_codes(job)
        if earlier and is_intact and not above:
            return FollowedSets(bookmark, earlier, watermark.time)
        # In this order, an entry that is deleted meanwhile is missed by the second count, or else by the next sync.
        (settled, below), _ = entries.count([[version_range(below=watermark.version)], unchanged])
        lowest = None
        if earlier and below == earlier.entries:
            # Entries were only added. New sets have the highest ids, so few rows of the copy are looked at, if any.
            lowest = next((row[0] for row in entries.page(changed, limit=1).rows), None)
    updated = sum(_correct_rows(job, bookmark, markers, no, lowest) for no in job.layout.dimensions)
    bookmark = replace(bookmark, markers=markers.markers)
    return FollowedSets(bookmark, SetEntries(watermark.version, settled), watermark.time, updated)


def _correct_rows(job: TableJob, bookmark: Bookmark, markers: RestoreMarkers, no: int, lowest: int | None) -> int:
    """Compares the rows whose field `no` holds the set `lowest` or a later one, or else all rows."""
    live, field, columns = job.replica.live, job.layout.table.by_number[no], job.layout.dimensions[no]
    layout = job.layout.with_fields(SYSTEM_ID, *(column.field.no for column in columns))
    values = SetValues(_entries_reader(job, markers), [column.field.dimension for column in columns])
    unfilled = [column in missing_columns(job.layout, bookmark) for column in columns]
    ranges = []
    if lowest is not None and (in_use := live.key_range(field)):
        if in_use.high < lowest:
            return 0
        ranges = [FieldRange(field, lowest, in_use.high)]

    def right_rows(sets: dict[str, Any]) -> Sequence[Row]:
        found = values.of(set(sets.values()))
        return layout.to_rows([list(sets), *zip(*map(found.__getitem__, sets.values()), strict=True)]) if sets else []

    def differs(stored: Row, right: Row) -> bool:
        """A NULL in a new column is left to its fill, which does a share in each sync."""
        cells = zip(stored, right, unfilled, strict=True)
        return stored != right and any(old != new and not (old is None and is_new) for old, new, is_new in cells)

    updated = done = 0
    with IdSet() as outdated:
        for batch in live.scan([SYSTEM_ID, no, *(column.field.no for column in columns)], ranges):
            rows = {row[0]: row for row in batch if row[0] and _is_set_id(row[1])}
            pairs = zip(rows.values(), right_rows({row[0]: row[1] for row in rows.values()}), strict=True)
            outdated.add_tagged(row[:2] for row, right in pairs if differs(row[2:], right[1:]))
            done += len(batch)
            job.progress("reading columns", done, None if ranges else bookmark.rows)
        for ids in outdated:
            job.control.check()
            corrected = right_rows(outdated.tags_of(ids))
            updated += live.columns.write(layout, corrected, replace(bookmark, markers=markers.markers))
    return updated


def _is_set_id(value: object) -> bool:
    """The column is NULL until its fill has come, and another program may have stored anything in it."""
    return isinstance(value, int) and abs(value) < 2**31


def _entries_reader(job: TableJob, markers: RestoreMarkers) -> TableReader:
    return job.source.table_reader(job.company, SET_ENTRIES, "", markers)


def _warn_of_unknown_codes(job: TableJob) -> None:
    for warning in unknown_code_warnings(job.source, job.company, job.layout):
        job.control.warn(warning)


class PendingDimensions:
    """Tells a value that BC has changed since the last sync from one that is wrong in the copy."""

    def __init__(self, layout: Layout, bookmark: Bookmark | None, entries: TableReader) -> None:
        self._layout, self._entries = layout, entries
        self._sets = bookmark.sets if bookmark else None

    def applied(self, in_bc: dict[str, Row], in_sql: dict[str, Row]) -> dict[str, Row]:
        """The copy's rows by their ids, with BC's value wherever the entry of the row's set has changed."""
        if not self._sets:
            return in_sql
        differing = [
            (system_id, at, self._entry_key(row, column))
            for system_id, row in in_bc.items()
            for at, column in enumerate(self._layout.columns)
            if column.field.dimension and system_id in in_sql and in_sql[system_id][at] != row[at]
        ]
        with reading_set_entries():
            found = self._entries.lookup_keys(sorted({key for _, _, key in differing if key[0]}))
        versions, rows = {(set_id, code): version for set_id, code, _, version in found}, dict(in_sql)
        for system_id, at, key in differing:
            if versions[key] >= self._sets.version if key in versions else key[0] and self._have_entries_left:
                rows[system_id] = (*rows[system_id][:at], in_bc[system_id][at], *rows[system_id][at + 1 :])
        return rows

    def _entry_key(self, row: Row, column: Column) -> Row:
        return row[self._layout.positions[column.field.source_no]], column.field.dimension

    @cached_property
    def _have_entries_left(self) -> bool:
        """An entry that was deleted, or whose dimension was renamed, leaves no version under its key."""
        sets = self._sets
        return sets is not None and self._entries.count([[version_range(below=sets.version)]])[0] != [sets.entries]
