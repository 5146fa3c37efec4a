"""One company's rows in a table or in its staging, and the bookmark that goes with them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import sqlalchemy as sa

from bcdesk.destinations.cells import convert_columns, reader_of
from bcdesk.destinations.connection import DUPLICATE
from bcdesk.destinations.constructs import Condition, CountRows, IsAmong, IsMalformedGuid
from bcdesk.destinations.metadata.tables import MetadataTables, table_key
from bcdesk.destinations.schema.existing import convert_rows
from bcdesk.destinations.schema.indexes import index_staging
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session, require_staged, temporary_table
from bcdesk.destinations.tables import INTEGER_KINDS, MOMENT, TableSchema
from bcdesk.destinations.writing.checksums import checksum_of
from bcdesk.destinations.writing.deleted_rows import deleted_rows_name, move_replaced_rows
from bcdesk.destinations.writing.merge import Merge, delete_or_flag, not_flagged
from bcdesk.model.destination import Bookmark, Checksum, CompanyRecord, KeyTaken, RowCounts
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import COMPANY_COLUMN, DELETED_AT_COLUMN, FieldRange, Row, version_range
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID, Field

_ENDS: tuple[Any, ...] = (sa.func.min, sa.func.max)


def decode_bookmark(state: str | None) -> Bookmark | None:
    try:
        return msgspec.json.decode(state or "", type=Bookmark)
    except msgspec.DecodeError:
        return None


@dataclass
class SqlTableRows:
    session: Session
    metadata: MetadataTables
    target: TargetTable
    company: CompanyRecord
    is_staging: bool
    is_usable: bool
    """False while the table is missing or lacks a column. A bookmark says nothing about such a table."""
    before_writing: Callable[["SqlTableRows", Sequence[Row]], None] | None = None

    @property
    def schema(self) -> TableSchema:
        return self.target.staging if self.is_staging else self.target.live

    @property
    def bookmark_key(self) -> dict[str, str]:
        kind = "staging" if self.is_staging else "live"
        return {"table_key": table_key(self.target.live), "company_id": self.company.id, "kind": kind}

    @property
    def own_rows(self) -> list[Condition]:
        return [self.session.column(self.schema, COMPANY_COLUMN) == self.company.stored_name]

    def stored_bookmark(self) -> Bookmark | None:
        """Within a transaction, as is `store_bookmark`."""
        row = self.metadata.bookmarks.get(self.session, **self.bookmark_key)
        bookmark = decode_bookmark(row["state"]) if row else None
        if row and not bookmark:
            self.session.control.warn(f"A bookmark of {self.target.live} is damaged, so the table is loaded afresh.")
        return bookmark

    def store_bookmark(self, bookmark: Bookmark) -> None:
        state = msgspec.json.encode(bookmark).decode()
        self.metadata.bookmarks.put(
            self.session, **self.bookmark_key, row_version=bookmark.version, as_of=bookmark.as_of, state=state
        )

    def bookmark(self) -> Bookmark | None:
        return self.session.read(self.stored_bookmark) if self.is_usable else None

    def count(self, ranges: Sequence[FieldRange] = ()) -> int:
        return self.session.read(lambda: self.session.count(self.schema, *self.where(ranges)))

    def count_unversioned(self) -> int:
        version, session = self._column(ROW_VERSION), self.session
        # SQLite lets text into the column, and sorts it above every number.
        outside = (version.is_(None), version < 0, version > version_range().high)
        return session.read(lambda: sum(session.count(self.schema, *self.where(), each) for each in outside))

    def has_unusable_ids(self) -> bool:
        system_id, session = self._column(SYSTEM_ID), self.session
        malformed = IsMalformedGuid(system_id)
        # Only an adopted table lacks the unique index.
        groups = sa.select(CountRows()).select_from(system_id.table).where(*self.where()).group_by(system_id)
        repeated = groups.having(CountRows() > sa.literal_column("1")).limit(1)
        return session.read(
            lambda: bool(session.count(self.schema, *self.where(), malformed) or session.query(repeated))
        )

    def checksum(self) -> Checksum:
        return self.session.read(lambda: checksum_of(self.session, self.target, self.where()))

    def replace_bookmark(self, bookmark: Bookmark) -> None:
        def work() -> None:
            # A column may have been emptied since the caller read the bookmark, and its field must stay out.
            stored = self.stored_bookmark() or bookmark
            self.store_bookmark(replace(bookmark, fields=stored.fields))

        self.session.write(work)

    def index_ids(self) -> None:
        if self.is_staging:
            index_staging(self.session, self.target)

    def key_range(self, field: Field) -> FieldRange | None:
        column = self._column(field.no)
        if self.schema.column(self.target.name_of(field.no)).sql_type.kind not in INTEGER_KINDS:
            return None
        # Apart, since SQLite reads the whole table for a query that asks for both.
        query = sa.select(*(sa.select(end(column)).where(*self.where()).scalar_subquery() for end in _ENDS))
        low, high = self.session.read(lambda: self.session.query(query))[0]
        return None if low is None else FieldRange(field, int(low), int(high))

    def scan(self, fields: Sequence[int] | None = None, ranges: Sequence[FieldRange] = ()) -> Iterator[list[Row]]:
        positions = self._positions(fields)
        for batch in self.session.stream(self._select(positions).where(*self.where(ranges))):
            yield self._read(batch, positions)

    def as_stored(self, rows: Sequence[Row]) -> Sequence[Row]:
        conversions = self.target.conversions
        return self._read(convert_rows(rows, conversions), self._positions(None)) if conversions else rows

    def fetch(self, system_ids: Sequence[str]) -> list[Row]:
        positions = self._positions(None)

        def work() -> list[Row]:
            with self._filled_ids(system_ids):
                query = self._select(positions).where(self._among_ids(), *not_flagged(self.session, self.schema))
                return self.session.query(query)

        return self._read(self.session.read(work), positions) if system_ids else []

    def find(self, key: Row, flagged: bool = False) -> Row | None:
        """With `flagged`, also among the rows that are kept after their deletion."""
        layout, positions = self.target.layout, self._positions(None)
        same = (self._column(no) == part for no, part in zip(layout.table.key, self._fitted_key(key), strict=True))
        query = self._select(positions).where(*(self.own_rows if flagged else self.where()), *same)
        return next(iter(self._read(self.session.read(lambda: self.session.query(query)), positions)), None)

    def find_moved_rows(self, key: Row) -> list[tuple[str, Row]]:
        """The kept rows that had to give up this key, newest first, each with the time of its deletion."""
        session, target = self.session, self.target
        table = session.read(
            lambda: session.connection.inspect(target.live.schema_name, deleted_rows_name(target.live))
        )
        if table is None:
            return []
        layout = target.layout
        wanted = (self.company.stored_name, *self._fitted_key(key))
        same = (column == part for column, part in zip(session.columns(table, target.key), wanted, strict=True))
        deleted_at = session.column(table, DELETED_AT_COLUMN)
        columns = (session.column(table, name) if table.find(name) else sa.null() for name in layout.names)
        query = sa.select(deleted_at, *columns).where(*same).order_by(deleted_at.desc())
        rows = convert_columns(session.read(lambda: session.query(query)), [reader_of(MOMENT), *target.readers])
        return [(row[0], row[1:]) for row in rows]

    def write(self, rows: Sequence[Row], bookmark: Bookmark, absent: Collection[str] = ()) -> RowCounts:
        if self.before_writing:
            self.before_writing(self, rows)
        fitting = convert_rows(rows, self.target.conversions)
        if (
            rows
            and self.is_staging
            and self.session.connection.counts_bulk_rows
            and self.schema.has_key(self.target.key)
        ):
            try:
                return self.session.write(lambda: self._append(fitting, bookmark))
            except BcdeskError as error:
                if error.code != DUPLICATE:
                    raise
        if rows:
            self.index_ids()
        stored = [(self.company.stored_name, *row) for row in fitting]
        known = {*absent, *map(self.target.layout.id_of, rows)}
        return self.session.write(lambda: self._merge(stored, bookmark, known))

    def delete(self, system_ids: Iterable[Sequence[str]], bookmark: Bookmark) -> RowCounts:
        def work() -> RowCounts:
            deleted, checksum = 0, self._stored_checksum()
            keep = self.target.layout.keep_deleted and not self.is_staging
            for batch in system_ids:
                with self._filled_ids(batch):
                    if checksum:
                        checksum -= self._checksum_among_ids()
                    deleted += delete_or_flag(self.session, self.schema, [self._among_ids()], keep)
            self.store_bookmark(replace(bookmark, rows=bookmark.rows - deleted, checksum=checksum))
            return RowCounts(deleted=deleted)

        return self.session.write(work)

    def where(self, ranges: Sequence[FieldRange] = ()) -> list[Condition]:
        # Beside a range of keys, the version's index is the wrong one to use, and adding nothing to it hides it.
        between = [
            (
                self._column(no) + sa.literal_column("0") if no == ROW_VERSION and len(ranges) > 1 else self._column(no)
            ).between(each.low, each.high)
            for each in ranges
            for no in [each.field.no]
        ]
        return [*self.own_rows, *not_flagged(self.session, self.schema), *between]

    def _append(self, rows: Sequence[Row], bookmark: Bookmark) -> RowCounts:
        """Nearly every page of a load holds only new rows, and the table's own indexes say when one does not."""
        require_staged(self.session.connection.insert_for(self.company.stored_name, self.schema, rows), len(rows))
        self.store_bookmark(bookmark)
        return RowCounts(inserted=len(rows))

    def _merge(self, rows: Sequence[Row], bookmark: Bookmark, known: set[str]) -> RowCounts:
        counts, checksum = RowCounts(), self._stored_checksum()
        if rows:
            target = self.target
            blanks = () if self.is_staging else target.required_blanks
            merge = Merge(self.session, target.batch, self.schema, target.key, target.identity, blanks=blanks)
            with temporary_table(self.session, self.target.batch, rows):
                if unknown := {str(system_id).lower() for (system_id,) in merge.displaced()} - known:
                    raise KeyTaken(unknown)
                if checksum:
                    with self._filled_ids(sorted(known)):
                        checksum -= self._checksum_among_ids()
                        counts = self._apply(merge, len(rows))
                        checksum += self._checksum_among_ids()
                else:
                    counts = self._apply(merge, len(rows))
        self.store_bookmark(replace(bookmark, rows=bookmark.rows + counts.growth, checksum=checksum))
        return counts

    def _apply(self, merge: Merge, rows: int) -> RowCounts:
        deleted = (
            0
            if self.is_staging
            else move_replaced_rows(self.session, self.target, merge.source, self.company.stored_name)
        )
        return merge.apply(rows) + RowCounts(deleted=deleted)

    def _stored_checksum(self) -> Checksum | None:
        """Read in the transaction that changes it, so that a write which is tried again is not counted twice."""
        stored = None if self.is_staging else self.stored_bookmark()
        return stored.checksum if stored else None

    def _checksum_among_ids(self) -> Checksum:
        return checksum_of(self.session, self.target, [self._among_ids(), *not_flagged(self.session, self.schema)])

    def _fitted_key(self, key: Row) -> Row:
        layout, conversions = self.target.layout, self.target.conversions
        fitting = {
            index: conversions[at]
            for index, no in enumerate(layout.table.key)
            if (at := layout.positions[no]) in conversions
        }
        return convert_rows([key], fitting)[0]

    def _column(self, field: int) -> sa.Column[Any]:
        return self.session.column(self.schema, self.target.name_of(field))

    def _filled_ids(self, system_ids: Sequence[str]) -> Any:
        rows = [(system_id, self.company.stored_name) for system_id in dict.fromkeys(system_ids)]
        return temporary_table(self.session, self.target.ids, rows)

    def _among_ids(self) -> Condition:
        identity = self.target.identity
        return IsAmong(self.session.columns(self.schema, identity), self.session.columns(self.target.ids, identity))

    def _positions(self, fields: Sequence[int] | None) -> Sequence[int]:
        layout = self.target.layout
        return range(len(layout.names)) if fields is None else [layout.positions[no] for no in fields]

    def _select(self, positions: Sequence[int]) -> sa.Select[Any]:
        table = self.session.table(self.schema)
        return sa.select(*(table.c[1 + position] for position in positions))

    def _read(self, rows: Sequence[Sequence[Any]], positions: Sequence[int]) -> list[Row]:
        readers = self.target.readers
        return convert_columns(rows, [readers[at] for at in positions])
