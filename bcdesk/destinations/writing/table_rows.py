"""One company's rows in a table or in its staging, and the bookmark that goes with them."""

import copy
import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from bcdesk.destinations.cells import convert_columns, reader_of
from bcdesk.destinations.constructs import Condition, CountRows, Expressions, IsAmong, IsMalformedGuid, SumOfHashes
from bcdesk.destinations.errors import DUPLICATE
from bcdesk.destinations.metadata.company_state import CompanyState
from bcdesk.destinations.metadata.tables import decode_json, encode_json
from bcdesk.destinations.schema.existing import convert_rows
from bcdesk.destinations.session import require_staged, temporary_table
from bcdesk.destinations.tables import INTEGER_KINDS, MOMENT, Index, derived_name
from bcdesk.destinations.writing.columns import SqlColumns
from bcdesk.destinations.writing.deleted_rows import move_replaced_rows
from bcdesk.destinations.writing.merge import Merge, delete_or_flag, not_flagged
from bcdesk.destinations.writing.table import SqlTable
from bcdesk.destinations.writing.versions import Versions
from bcdesk.model.destination import Bookmark, Checksum, CompanyRecord, KeyTaken, RowCounts
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import COMPANY_COLUMN, DELETED_AT_COLUMN, FieldRange, Row, version_range
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID, Field

_CHECKSUM_GROUPS = 251


class SqlTableRows:
    """The `TableRows` of a SQL table. It goes by the table's columns as they were when it was made."""

    def __init__(self, table: SqlTable, company: CompanyRecord, is_staging: bool) -> None:
        self.table = table
        self.company = company
        self.is_staging = is_staging
        self.session, self.target = table.session, table.target
        self.schema = self.target.staging if is_staging else self.target.live
        self.is_usable = table.staging_fits if is_staging else not table.changes.voids_bookmarks
        """This is False while the table is missing or lacks a column. A bookmark says nothing about such a table."""
        self._state = CompanyState(table.session, table.metadata, table.key, company.id)
        self._kind = "staging" if is_staging else "live"
        self._change: Callable[[Row], Row] | None = None

    @property
    def columns(self) -> SqlColumns:
        return SqlColumns(self.table, self.company, self.present_rows, self.store_bookmark, self.versions)

    def seen_through(self, change: Callable[[Row], Row]) -> "SqlTableRows":
        seen = copy.copy(self)
        seen._change = change
        return seen

    @property
    def own_rows(self) -> list[Condition]:
        return [self.session.column(self.schema, COMPANY_COLUMN) == self.company.stored_name]

    def present_rows(self, ranges: Sequence[FieldRange] = ()) -> list[Condition]:
        """The conditions for the company's rows that are not flagged as deleted, and lie within the ranges."""
        conditions = [*self.own_rows, *not_flagged(self.session, self.schema)]
        for limits in ranges:
            column: sa.ColumnElement[Any] = self._column(limits.field.no)
            if limits.field.no == ROW_VERSION and len(ranges) > 1:
                # With a range of keys, the version's index is the wrong one. Adding zero hides it from the planner.
                column = column + sa.literal_column("0")
            conditions.append(column.between(limits.low, limits.high))
        return conditions

    def stored_bookmark(self) -> Bookmark | None:
        """This, `store_bookmark` and `delete_bookmark` run within the caller's transaction."""
        text = self._state.bookmark_text(self._kind)
        bookmark = decode_json(text, Bookmark)
        if text is not None and not bookmark:
            self.session.control.warn(f"A bookmark of {self.target.live} is damaged, so the table is loaded afresh.")
        return bookmark

    def store_bookmark(self, bookmark: Bookmark) -> None:
        values = {"row_version": bookmark.version, "as_of": bookmark.as_of, "state": encode_json(bookmark)}
        self.table.metadata.bookmarks.put(self.session, **self._state.key, kind=self._kind, **values)

    def delete_bookmark(self) -> None:
        self.table.metadata.bookmarks.delete(self.session, **self._state.key, kind=self._kind)

    def versions(self) -> Versions | None:
        """Call this within a transaction, before it changes a row. It starts a history that has just been turned on.

        None means that nothing is to be recorded: there is no history, or it waits until a sync has mended the copy.
        """
        if self.is_staging or not self.target.layout.history:
            return None
        stored = self.stored_bookmark()
        versions = self.table.versions(self.company, stored)
        if not versions.is_started:
            if not stored or stored.must_compare or stored.checksum != self.checksum_of(self.present_rows()):
                return None
            versions.start()
        return versions

    def _store_last_bookmark(self, bookmark: Bookmark) -> None:
        """Stores the bookmark of a write without rows, with which a sync or a repair ends, in a table with history."""
        earlier = self.stored_bookmark()
        self.store_bookmark(bookmark)
        if versions := self.versions():
            versions.partial_since.pop(self.company.stored_name, None)
            if earlier and earlier.must_compare and not bookmark.must_compare:
                versions.record_repair()

    def bookmark(self) -> Bookmark | None:
        return self.session.read(self.stored_bookmark) if self.is_usable else None

    def count(self, ranges: Sequence[FieldRange] = ()) -> int:
        return self.session.read(lambda: self.session.count(self.schema, *self.present_rows(ranges)))

    def count_unversioned(self) -> int:
        version, session = self._column(ROW_VERSION), self.session
        # SQLite lets text into the column, and sorts it above every number.
        outside = (version.is_(None), version < 0, version > version_range().high)
        return session.read(lambda: sum(session.count(self.schema, *self.present_rows(), test) for test in outside))

    def has_unusable_ids(self) -> bool:
        system_id, session, present = self._column(SYSTEM_ID), self.session, self.present_rows()

        def work() -> bool:
            malformed = session.count(self.schema, *present, IsMalformedGuid(system_id))
            # Only an adopted table can hold an id twice, since it lacks the unique index.
            return malformed > 0 or session.has_duplicates(self.schema, [system_id], *present)

        return session.read(work)

    def checksum(self) -> Checksum:
        return self.session.read(lambda: self.checksum_of(self.present_rows()))

    def checksum_of(self, conditions: Sequence[Condition]) -> Checksum:
        """The count and checksum of the live rows that meet the conditions. Call this within a transaction.

        Each row is written as `id:version`, in lower case. The first eight bytes of its SHA-256 are read as a number,
        and these numbers are added up. So the order does not matter, and a write adds up only the rows it touches.
        """
        names = [self.target.name_of(SYSTEM_ID), self.target.name_of(ROW_VERSION)]
        system_id, version = self.session.columns(self.target.live, names)
        selected: Expressions = [CountRows(), SumOfHashes(system_id, version)]
        query: sa.Select[Any] = sa.select(*selected).select_from(system_id.table).where(*conditions)
        if self.session.dialect.has_sha256:
            count, hashes = self.session.query(query)[0]
            return Checksum.of(int(count), int(hashes or 0))
        # A Python function that SQLite called for each row would wait each time for the interpreter's lock, as would
        # fetching the rows. So they come in a few long lists.
        rows = total = 0
        for group in self.session.connection.alchemy.execute(query.group_by(version.op("%")(_CHECKSUM_GROUPS))):
            count, pairs = list(group)
            rows += count
            if pairs:
                total += sum(int.from_bytes(hashlib.sha256(pair).digest()[:8]) for pair in pairs.split(b","))
        return Checksum.of(rows, total)

    def replace_bookmark(self, bookmark: Bookmark) -> None:
        def work() -> None:
            # A column may have been emptied since the caller read the bookmark, and its field must stay out.
            stored = self.stored_bookmark() or bookmark
            self.store_bookmark(replace(bookmark, fields=stored.fields, fill=stored.fill))

        self.session.write(work)

    def index_ids(self) -> None:
        session, schema, index = self.session, self.schema, self.target.id_index
        if not self.is_staging or index is None or session.read(lambda: session.has_index(schema, index)):
            return

        def index_without_duplicates() -> None:
            """A record that was renamed during the load was read under two keys. Its newer row stays."""
            table = session.table(schema)
            other = table.alias("other")
            *identity, version = session.columns(schema, (*self.target.identity, self.target.name_of(ROW_VERSION)))
            newer = (*(other.c[column.key] == column for column in identity), other.c[version.key] > version)
            session.ensure_index(schema, Index("twin", index.columns))
            session.delete(schema, sa.exists().select_from(other).where(*newer).correlate(table))
            session.run_ddl(lambda dialect: [dialect.drop_index(schema, derived_name("twin", schema.name))])
            session.ensure_index(schema, index)

        try:
            session.write(lambda: session.ensure_index(schema, index))
        except BcdeskError as error:
            if error.code != DUPLICATE:
                raise
            session.write(index_without_duplicates)

    def key_range(self, field: Field) -> FieldRange | None:
        column = self._column(field.no)
        if self.schema.column(self.target.name_of(field.no)).sql_type.kind not in INTEGER_KINDS:
            return None
        # This takes two subqueries, because SQLite uses the index for a lone MIN or MAX, and scans the table for both.
        ends: Expressions = (sa.func.min(column), sa.func.max(column))
        query = sa.select(*(sa.select(end).where(*self.present_rows()).scalar_subquery() for end in ends))
        low, high = self.session.read(lambda: self.session.query(query))[0]
        return None if low is None else FieldRange(field, int(low), int(high))

    def scan(self, fields: Sequence[int] | None = None, ranges: Sequence[FieldRange] = ()) -> Iterator[list[Row]]:
        positions = self._positions(fields)
        for batch in self.session.stream(self._select(positions).where(*self.present_rows(ranges))):
            rows = self._read(batch, positions)
            yield rows if fields else self._changed(rows)

    def as_stored(self, rows: Sequence[Row]) -> Sequence[Row]:
        conversions = self.target.conversions
        if conversions:
            rows = self._read(convert_rows(rows, conversions), self._positions())
        return self._changed(list(rows)) if self._change else rows

    def fetch(self, system_ids: Sequence[str]) -> list[Row]:
        positions = self._positions()

        def work() -> list[Row]:
            with self._id_table(system_ids):
                query = self._select(positions).where(self._among_ids(), *not_flagged(self.session, self.schema))
                return self.session.query(query)

        return self._changed(self._read(self.session.read(work), positions)) if system_ids else []

    def find(self, key: Row, flagged: bool = False) -> Row | None:
        """The row with this key. With `flagged`, it may be one that is kept after its deletion."""
        layout, positions = self.target.layout, self._positions()
        same = (self._column(no) == part for no, part in zip(layout.table.key, self._convert_key(key), strict=True))
        query = self._select(positions).where(*(self.own_rows if flagged else self.present_rows()), *same)
        return next(iter(self._read(self.session.read(lambda: self.session.query(query)), positions)), None)

    def rows_with(self, fields: Sequence[Field], text: str, limit: int) -> list[Row]:
        """The last rows, by key, in which one of the fields holds this text."""
        positions, matches = self._positions(), sa.or_(*(self._column(field.no) == text for field in fields))
        query = self._select(positions).where(*self.present_rows(), matches)
        query = query.order_by(*(self._column(no).desc() for no in self.target.layout.table.key)).limit(limit)
        return self._read(self.session.read(lambda: self.session.query(query)), positions)

    def find_moved_rows(self, key: Row) -> list[tuple[str, Row]]:
        """The kept rows that had to give up this key, newest first, each with the time of its deletion."""
        session, target = self.session, self.target
        table = session.read(lambda: session.inspect(target.live.companion("deleted")))
        if table is None:
            return []
        wanted = (self.company.stored_name, *self._convert_key(key))
        same = (column == part for column, part in zip(session.columns(table, target.key), wanted, strict=True))
        deleted_at = session.column(table, DELETED_AT_COLUMN)
        columns = (session.column(table, name) if table.find(name) else sa.null() for name in target.layout.names)
        query = sa.select(deleted_at, *columns).where(*same).order_by(deleted_at.desc())
        rows = convert_columns(session.read(lambda: session.query(query)), [reader_of(MOMENT), *target.readers])
        return [(row[0], row[1:]) for row in rows]

    def write(self, rows: Sequence[Row], bookmark: Bookmark, absent: Collection[str] = ()) -> RowCounts:
        self._before_write(rows)
        converted = convert_rows(rows, self.target.conversions)
        can_append = self.session.connection.counts_bulk_rows and self.schema.has_key(self.target.key)
        # Appending fails if a key is already staged, and the page is then merged.
        if rows and self.is_staging and can_append:
            try:
                return self.session.write(lambda: self._append(converted, bookmark))
            except BcdeskError as error:
                if error.code != DUPLICATE:
                    raise
        if rows:
            self.index_ids()
        stored = [(self.company.stored_name, *row) for row in converted]
        known_ids = {*absent, *map(self.target.layout.id_of, rows)}
        return self.session.write(lambda: self._merge(stored, bookmark, known_ids))

    def delete(self, system_ids: Iterable[Sequence[str]], bookmark: Bookmark) -> RowCounts:
        def work() -> RowCounts:
            deleted, checksum, versions = 0, self._stored_checksum(), self.versions()
            keep = self.target.layout.keep_deleted and not self.is_staging
            for batch in system_ids:
                with self._id_table(batch):
                    if checksum:
                        checksum -= self._checksum_among_ids()
                    deleted += delete_or_flag(self.session, self.schema, [self._among_ids()], keep)
                    if versions:
                        versions.record_deletions(self.target.ids)
            self.store_bookmark(replace(bookmark, rows=bookmark.rows - deleted, checksum=checksum))
            return RowCounts(deleted=deleted)

        if not self.is_staging:
            self.table.prepare_history(self.company)
        return self.session.write(work)

    def _before_write(self, rows: Sequence[Row]) -> None:
        self.table.update_leftovers(self.company)
        if self.is_staging:
            return
        self.table.prepare_history(self.company)
        if not rows and any(field.retired for field in self.table.changes.record.fields):
            bookmark = self.bookmark()
            if bookmark and bookmark.must_compare:  # Another program may have put old values back.
                self.table.update_leftovers(self.company, recheck=True)
        self.table.check_keys(rows, self.own_rows)

    def _append(self, rows: Sequence[Row], bookmark: Bookmark) -> RowCounts:
        """Nearly every page of a load holds only new rows, and the table's own indexes say when one does not."""
        require_staged(self.session.connection.insert_for(self.company.stored_name, self.schema, rows), len(rows))
        self.store_bookmark(bookmark)
        return RowCounts(inserted=len(rows))

    def _merge(self, rows: Sequence[Row], bookmark: Bookmark, known_ids: set[str]) -> RowCounts:
        """Only the records in `known_ids` may lose their key. The caller has their new rows, or knows them gone."""
        counts, checksum = RowCounts(), self._stored_checksum()
        if rows:
            target, versions = self.target, self.versions()
            blanks = () if self.is_staging else target.required_blanks
            merge = Merge(self.session, target.batch, self.schema, target.key, target.identity, blanks=blanks)
            with temporary_table(self.session, self.target.batch, rows):
                if unknown := {str(system_id).lower() for (system_id,) in merge.displaced()} - known_ids:
                    raise KeyTaken(unknown)
                if checksum:
                    with self._id_table(sorted(known_ids)):
                        checksum -= self._checksum_among_ids()
                        counts = self._apply(merge, len(rows))
                        checksum += self._checksum_among_ids()
                else:
                    counts = self._apply(merge, len(rows))
                if versions:
                    versions.record_rows(target.batch, len(rows))
                    if len(known_ids) > len(rows):
                        with self._id_table(sorted(known_ids)):
                            versions.record_deletions(target.ids)
        ends_work = not rows and self.target.layout.history and not self.is_staging
        store = self._store_last_bookmark if ends_work else self.store_bookmark
        store(replace(bookmark, rows=bookmark.rows + counts.growth, checksum=checksum))
        return counts

    def _apply(self, merge: Merge, rows: int) -> RowCounts:
        deleted = 0
        if not self.is_staging:
            deleted = move_replaced_rows(self.session, self.target, merge.source, self.company.stored_name)
        return merge.apply(rows) + RowCounts(deleted=deleted)

    def _stored_checksum(self) -> Checksum | None:
        """It is read in the transaction that changes it, so that a write which is tried again is not counted twice."""
        stored = None if self.is_staging else self.stored_bookmark()
        return stored.checksum if stored else None

    def _checksum_among_ids(self) -> Checksum:
        return self.checksum_of([self._among_ids(), *not_flagged(self.session, self.schema)])

    def _convert_key(self, key: Row) -> Row:
        positions = [self.target.layout.positions[no] for no in self.target.layout.table.key]
        conversions = self.target.conversions
        by_part = {part: conversions[at] for part, at in enumerate(positions) if at in conversions}
        return convert_rows([key], by_part)[0]

    def _column(self, field: int) -> sa.Column[Any]:
        return self.session.column(self.schema, self.target.name_of(field))

    def _id_table(self, system_ids: Sequence[str]) -> AbstractContextManager[None]:
        rows = [(system_id, self.company.stored_name) for system_id in dict.fromkeys(system_ids)]
        return temporary_table(self.session, self.target.ids, rows)

    def _among_ids(self) -> Condition:
        identity = self.target.identity
        return IsAmong(self.session.columns(self.schema, identity), self.session.columns(self.target.ids, identity))

    def _positions(self, fields: Sequence[int] | None = None) -> Sequence[int]:
        layout = self.target.layout
        return range(len(layout.names)) if fields is None else [layout.positions[no] for no in fields]

    def _select(self, positions: Sequence[int]) -> sa.Select[Any]:
        table = self.session.table(self.schema)
        return sa.select(*(table.c[1 + position] for position in positions))

    def _changed(self, rows: list[Row]) -> list[Row]:
        return list(map(self._change, rows)) if self._change else rows

    def _read(self, rows: Sequence[Sequence[Any]], positions: Sequence[int]) -> list[Row]:
        readers = self.target.readers
        return convert_columns(rows, [readers[at] for at in positions])
