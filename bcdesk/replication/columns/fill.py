"""A fill: reading the values of new fields for the rows that a copy already has, a share in each sync.

From the start of a fill, every row that a sync writes has all its values. Any other row has not changed in BC, so it
keeps its key, and a read in key order meets it. The fill has two stages, and commits its position with its values.

1. It reads the rows, range by range. Where it can, it asks only for those in which a field is not blank.
2. It writes BC's blank where NULL is left. A row may also have been passed over because it was changed or deleted, so
   this stage waits until a sync has stored those changes. Only at its end does the bookmark list the fields.
"""

from collections.abc import Sequence
from dataclasses import replace

from bcdesk.model.destination import Bookmark, Fill, FillRange
from bcdesk.model.filling import blanks_of, date_columns, missing_columns, signature
from bcdesk.model.layout import CLOSING_COLUMN, Column, FieldRange, version_range
from bcdesk.model.source import TableReader
from bcdesk.model.tables import SYSTEM_FIELDS, SYSTEM_ID
from bcdesk.replication.columns.ranges import can_search, next_range, where_not_blank
from bcdesk.replication.columns.rereading import layout_for
from bcdesk.replication.job import TableJob
from bcdesk.replication.reading import IncompleteRead
from bcdesk.replication.row_version.reading import pages_by_key
from bcdesk.replication.scratch import IdSet


def begin_fill(job: TableJob, bookmark: Bookmark) -> Bookmark:
    """Returns the bookmark with a fill of all the fields that it lacks. Call this before any row is written."""
    missing = missing_columns(job.layout, bookmark)
    if not (missing or bookmark.fill):
        return bookmark
    begun = job.with_own_fields(bookmark)
    # Another program may have put back rows from before their values were read.
    earlier = None if bookmark.must_compare else begun.fill
    if earlier and len(earlier.fields) == len(missing):
        begun = replace(begun, fill=replace(earlier, synced=None))
    elif missing:
        began_empty = [column for column in missing if _began_empty(job, column, missing, earlier)]
        begun = replace(begun, fill=Fill(tuple(map(signature, missing)), tuple(map(signature, began_empty))))
    if begun != bookmark:
        job.replica.live.columns.store_fill(begun)
    return begun


def _began_empty(job: TableJob, column: Column, missing: Sequence[Column], earlier: Fill | None) -> bool:
    begun, columns = earlier.fields if earlier else (), job.replica.live.columns
    if earlier and signature(column) in begun:
        return signature(column) in earlier.began_empty
    dates = date_columns(job.layout.columns) if job.layout.has_closing else []
    has_only_new_dates = all(date in missing and signature(date) not in begun for date in dates)
    # The closing flag may be left over from a date that is no longer copied.
    if column in dates and has_only_new_dates and not columns.is_empty(CLOSING_COLUMN):
        return False
    return columns.is_empty(column.name)


def end_fill(job: TableJob, bookmark: Bookmark) -> None:
    job.replica.live.columns.store_fill(replace(bookmark, fields=job.fields, fill=None))


def stored_columns(job: TableJob, fill: Fill) -> list[Column]:
    """The columns that the fill must read. Every sync reads the FlowFields anyway."""
    return [each for each in job.layout.columns if signature(each) in fill.fields and not each.field.is_flow_field]


class FillShare:
    """One sync's work on one stage of a fill. The sync has just stored BC's changes."""

    def __init__(self, job: TableJob, bookmark: Bookmark, fill: Fill) -> None:
        self.fill = replace(fill, synced=None)
        self.updated = 0
        self._job, self._bookmark, self._live = job, bookmark, job.replica.live.columns
        self._markers = job.restore_markers(bookmark)
        self._columns = stored_columns(job, fill)
        self._scanned = self._sent = 0
        # A transform may turn a blank into anything.
        self._searches = (
            len(self._columns) <= job.limits.searched_fields
            and not job.layout.transforms
            and all(can_search(column.field) and signature(column) in fill.began_empty for column in self._columns)
        )

    @property
    def bookmark(self) -> Bookmark:
        return replace(self._bookmark, fill=self.fill, markers=self._markers.markers)

    def read(self) -> None:
        while not self.fill.is_read and self._has_room:
            self._job.progress("filling columns", self.fill.rows_read, self._bookmark.rows)
            keys = self.fill.range or next_range(self._job, self.fill.after, self._bookmark.version)
            counts = None if keys.cursor else self._count_values(keys)
            if counts is None:
                self._read_all_rows(keys)
            else:
                for column, count in counts.items():
                    if count:
                        self._read_values(keys, column, count)
                self._finish(keys)
            self._live.store_fill(self.bookmark)

    def may_have_passed_over_rows(self) -> bool:
        """The read passes over rows that were changed or deleted during this sync. One count can show that none was."""
        job, below = self._job, [version_range(below=self._bookmark.version)]
        if job.view.text or self._bookmark.rows > job.limits.scan_rows:
            return True
        (in_bc,), _ = job.table_reader(self._markers).count([below])
        return in_bc != job.replica.live.count(below)

    def write_blanks(self) -> bool:
        """Returns whether the columns are complete."""
        limits = self._job.limits
        blanks = {
            name: blank for name, blank in blanks_of(self._job.layout, self._columns).items() if blank is not None
        }
        if not (self._searches and blanks):
            return True
        for _ in range(0, limits.fill_rows, limits.rows_per_commit):
            self._job.progress("filling columns")
            last = self._live.value_after(SYSTEM_FIELDS[-1], self.fill.blanked, limits.rows_per_commit)
            versions = version_range(self.fill.blanked + 1, last + 1 if isinstance(last, int) else None)
            if isinstance(last, int):
                self.fill = replace(self.fill, blanked=last)
            self.updated += self._live.write_blanks(blanks, versions, self.bookmark)
            if not isinstance(last, int):
                return True
        return False

    @property
    def _has_room(self) -> bool:
        return self._scanned < self._job.limits.fill_rows and self._sent < self._job.limits.fill_sent_rows

    def _count_values(self, keys: FillRange) -> dict[Column, int] | None:
        """How many rows have a value in each field. None means that it is better to read all the range's rows."""
        if not (self._searches and keys.is_searchable):
            return None
        counts: dict[Column, int] = {}
        for column in self._columns:
            counts[column] = self._count(self._reader([column], where_not_blank(keys.view, column.field)), keys)
            # These values are not resumed by a cursor, so they have to fit in one share.
            if sum(counts.values()) > min(keys.rows, self._job.limits.fill_sent_rows):
                return None
        return counts

    def _read_values(self, keys: FillRange, column: Column, counted: int) -> None:
        reader, arrived = self._reader([column], where_not_blank(keys.view, column.field)), 0
        with IdSet() as ids:
            for page in pages_by_key(reader, self._ranges(keys)):
                self.updated += self._live.write(reader.layout, page.rows, self.bookmark)
                ids.add(map(reader.layout.id_of, page.rows))
                arrived += len(page.rows)
                self._job.progress("filling columns", self.fill.rows_read, self._bookmark.rows)
            self._scanned += keys.rows
            self._sent += arrived
            # Rows can only leave the versions that are read. So if as many arrived as were counted, they are all.
            if arrived < counted and (error := self._why_incomplete(reader, replace(keys, arrived=arrived), ids)):
                raise error

    def _read_all_rows(self, keys: FillRange) -> None:
        """The last page is stored without its position, so that a range is finished only once it is proved complete."""
        reader, is_resumed = self._reader(self._columns, keys.view), keys.cursor is not None
        with IdSet() as ids:
            if keys.last_id:
                ids.add([keys.last_id])
            for page in pages_by_key(reader, self._ranges(keys), keys.cursor):
                last_id = reader.layout.id_of(page.rows[-1]) if page.rows else keys.last_id
                keys = replace(keys, cursor=page.cursor, arrived=keys.arrived + len(page.rows), last_id=last_id)
                if page.more:
                    self.fill = replace(self.fill, range=keys)
                self.updated += self._live.write(reader.layout, page.rows, self.bookmark)
                ids.add(map(reader.layout.id_of, page.rows))
                self._scanned += len(page.rows)
                self._sent += len(page.rows)
                self._job.progress("filling columns", self.fill.rows_read, self._bookmark.rows)
                if page.more and not self._has_room:
                    return
            error = self._why_incomplete(reader, keys, ids)
        if error is None:
            self._finish(keys)
            return
        self.fill = replace(self.fill, range=None)
        self._live.store_fill(self.bookmark)
        # If rows have left BC since an earlier sync began this range, its last row may be one that was read then.
        if not is_resumed:
            raise error
        self._job.control.info(f"The fill of {self._job} reads its last range of keys again.")

    def _why_incomplete(self, reader: TableReader, keys: FillRange, arrived: IdSet) -> IncompleteRead | None:
        """A count misses a read that ended early if rows have left BC since, so BC's last row must also have come."""
        counted = self._count(reader, keys) if keys.is_searchable else 0
        last = reader.with_fields(SYSTEM_ID).page(self._ranges(keys), order="keyDescending", limit=1).rows
        if counted > keys.arrived or not all(arrived.tags_of([system_id]) for (system_id,) in last):
            return IncompleteRead(self._job, counted, keys.arrived)
        return None

    def _finish(self, keys: FillRange) -> None:
        is_last = keys.last_key is None
        self.fill = replace(
            self.fill, after=keys.last_key, rows=self.fill.rows + keys.rows, range=None, is_read=is_last
        )

    def _count(self, reader: TableReader, keys: FillRange) -> int:
        self._job.control.check()
        (rows,), _ = reader.count([self._ranges(keys)])
        self._scanned += keys.rows
        return rows

    def _reader(self, columns: Sequence[Column], view: str) -> TableReader:
        layout = layout_for(self._job.layout, [column.field.no for column in columns])
        return self._job.table_reader(self._markers, view).with_fields(*(each.field.no for each in layout.columns))

    def _ranges(self, keys: FillRange) -> list[FieldRange]:
        table, below = self._job.layout.table, version_range(below=keys.version)
        return [FieldRange(table.by_number[table.key[0]], *keys.keys), below] if keys.keys else [below]
