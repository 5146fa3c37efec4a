"""Writing as BCCL does: rows are matched on BC's key, and the table may hold nothing but the mapped columns."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

import sqlalchemy as sa

from bcdesk.destinations.cells import convert_columns, reader_of
from bcdesk.destinations.constructs import Condition, CountRows, IsAmong
from bcdesk.destinations.metadata.tables import MetadataTables, table_key
from bcdesk.destinations.schema.existing import (
    Conversion,
    column_sampler,
    convert_rows,
    converting_reader,
    examine_column,
)
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session, temporary_table
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema, TypeKind
from bcdesk.destinations.writing.deleted_rows import move_replaced_rows
from bcdesk.destinations.writing.merge import Merge, delete_or_flag, not_flagged
from bcdesk.destinations.writing.precommand import Precommand
from bcdesk.destinations.writing.table import SqlTable
from bcdesk.model.destination import CompanyRecord, RowCounts
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.layout import CLOSING_COLUMN, COMPANY_COLUMN, DELETED_AT_COLUMN, Layout, Row
from bcdesk.model.tables import SYSTEM_ID

_VALUES_PER_QUERY = 500
_RECORD = SqlColumn("_bcdesk_record", SqlType(TypeKind.TEXT, 40, exact=True))
_PAGE = SqlColumn("_bcdesk_page", SqlType(TypeKind.BIG_INTEGER))


@dataclass
class ExistingTable:
    session: Session
    layout: Layout
    shape: TableSchema
    company: str
    slots: dict[int, SqlColumn]
    """By position in a row: those of its values that the table has a column for."""
    fits: dict[int, Conversion]
    books: MetadataTables | None = None
    """Set if bcdesk made or adopted the table, as are the following."""
    company_id: str = ""
    target: TargetTable | None = None
    ours: SqlTable | None = None

    @classmethod
    def of_ours(cls, table: SqlTable, company: CompanyRecord) -> "ExistingTable":
        table.prepare()
        target = table.target
        slots = dict(enumerate(target.staging.columns[1:]))
        fits = dict(target.conversions)
        if retired := [field.name for field in table.changes.record.fields if field.retired]:
            table.session.control.warn(
                f"This line does not write these columns of {target.live}, so they keep their last values and are "
                f"empty in new rows: {', '.join(retired)}."
            )
        name = company.stored_name
        return cls(
            table.session, table.layout, target.live, name, slots, fits, table.metadata, company.id, target, table
        )

    @classmethod
    def of_foreign(
        cls, session: Session, layout: Layout, shape: TableSchema, company: str, required: Collection[int]
    ) -> "ExistingTable":
        """`required` are the fields that must have a column, besides the key."""
        key = layout.table.key
        slots, fits, absent = {}, {}, []
        for position, column in enumerate(layout.columns):
            if slot := shape.find(column.name):
                loose, sample = session.dialect.loose_types, column_sampler(session, shape)
                kept = session.read(
                    partial(examine_column, column.field, column.field.no in key, shape, slot, loose, sample)
                )
                slots[position], fits[position] = slot, kept.conversion
                for warning in kept.warnings:
                    session.control.warn(warning)
            elif column.field.no in (*key, *required):
                absent.append(column.name)
        if absent:
            raise InputError(
                "sql.column_missing",
                f"{shape} has no column for {', '.join(absent[:10])}.",
                "Add it to the table, or correct the mapping. A table that bcdesk did not make is never altered.",
            )
        if layout.has_closing and (closing := shape.find(CLOSING_COLUMN)):
            slots[len(layout.columns)] = closing
        return cls(session, layout, shape, company, slots, fits)

    @cached_property
    def _company_slots(self) -> tuple[SqlColumn, ...]:
        return tuple(filter(None, [self.shape.find(COMPANY_COLUMN)]))

    @cached_property
    def key_positions(self) -> list[int]:
        return [self.layout.positions[no] for no in self.layout.table.key]

    @cached_property
    def key(self) -> tuple[str, ...]:
        return tuple(slot.name for slot in (*self._company_slots, *map(self.slots.__getitem__, self.key_positions)))

    @cached_property
    def identity(self) -> tuple[str, ...]:
        return (self.slots[self.layout.positions[SYSTEM_ID]].name, COMPANY_COLUMN) if self.books else ()

    @property
    def own_rows(self) -> list[Condition]:
        return [self.session.column(self.shape, slot.name) == self.company for slot in self._company_slots]

    def is_empty(self) -> bool:
        query = sa.select(self.session.column(self.shape, self.key[-1])).where(*self.own_rows).limit(1)
        return not self.session.read(lambda: self.session.query(query))

    def temporary(self, name: str, positions: Iterable[int]) -> TableSchema:
        slots = [*self._company_slots, *(self.slots[at] for at in positions)]
        slots = [SqlColumn(slot.name, slot.sql_type, nullable=slot.name not in self.key) for slot in slots]
        indexable = self.session.dialect.key_fits([slot for slot in slots if not slot.nullable])
        return TableSchema("", name, tuple(slots), self.key if indexable else (), temporary=True)

    def stored(self, rows: Sequence[Row], positions: Sequence[int]) -> list[Row]:
        """`rows` have a value for each of `positions`."""
        fits = {index: self.fits[at] for index, at in enumerate(positions) if at in self.fits}
        return [(*[self.company] * len(self._company_slots), *row) for row in convert_rows(rows, fits)]

    @contextmanager
    def staging(self) -> Iterator["Staging"]:
        """Rows wait in a temporary table, which ends with the connection."""

        def lost() -> None:
            what = "The connection to the database broke, and the staged rows went with it."
            raise BcdeskError("bccl.connection_lost", what, "Run the command again.", retryable=True)

        stage = self.temporary("bcdesk_staged", self.slots)
        if not self.identity:
            stage = replace(stage, columns=(*stage.columns, _RECORD, _PAGE))
        self.session.write(lambda: self.session.run_ddl(lambda dialect: dialect.create_table(stage)))
        self.session.on_reconnect.append(lost)
        try:
            yield Staging(self, stage)
        finally:
            self.session.on_reconnect.remove(lost)
            self.session.try_quietly(
                lambda: self.session.run_ddl(lambda dialect: dialect.drop_table(stage)), write=True
            )

    def keys(self, first_parts: Collection[object] | None = None) -> Iterator[list[Row]]:
        """Batches of the table's keys: all of them, or those that start with one of `first_parts`."""
        columns = self.session.columns(self.shape, self.key[len(self._company_slots) :])
        query = sa.select(*columns).where(*self.own_rows, *not_flagged(self.session, self.shape))
        queries, first = [query], self.key_positions[0]
        if first_parts is not None:
            parts = [row[-1] for part in first_parts for row in self._storable(part, first)]
            starts = range(0, len(parts), _VALUES_PER_QUERY)
            queries = [query.where(columns[0].in_(parts[start : start + _VALUES_PER_QUERY])) for start in starts]
        readers = [
            converting_reader(self.slots[at].sql_type, self.fits[at])
            if at in self.fits
            else reader_of(self.slots[at].sql_type, self.layout.columns[at].field)
            for at in self.key_positions
        ]
        for each in queries:
            for batch in self.session.stream(each):
                yield convert_columns(batch, readers)

    def _storable(self, value: object, position: int) -> list[Row]:
        try:
            return self.stored([(value,)], [position])
        except BcdeskError:
            return []


@dataclass
class Staging:
    """For a table with no identity, each staged row also has its SystemId and the number of the page that gave it."""

    table: ExistingTable
    shape: TableSchema
    pages: int = 0

    def add(self, rows: Sequence[Row]) -> None:
        """Of two rows with one key, the later stays."""
        table, layout, session = self.table, self.table.layout, self.table.session
        latest = {layout.key_of(row): row for row in {layout.id_of(row): row for row in rows}.values()}.values()
        if layout.has_closing and len(layout.columns) not in table.slots and any(row[-1] for row in latest):
            session.control.warn(
                f"Some rows have a closing date, which looks like an ordinary date in {table.shape}. "
                f"To tell them apart, give it a bit column named {CLOSING_COLUMN}."
            )
        if table.ours and rows:
            table.ours.note_codes(rows)
        positions = list(table.slots)
        stored = table.stored([tuple(row[at] for at in positions) for row in latest], positions)
        self.pages += 1
        if not table.identity:
            stored = [(*values, layout.id_of(row), self.pages) for values, row in zip(stored, latest, strict=True)]
        batch = replace(self.shape, name="bcdesk_batch")

        def work() -> None:
            with temporary_table(session, batch, stored):
                Merge(session, batch, self.shape, table.key, table.identity).apply(len(stored))

        if stored:
            session.write(work)

    def commit(self, precommand: Precommand | None = None, gone: Sequence[Row] = ()) -> RowCounts:
        """One transaction: the precommand, then deleting the `gone` keys, then the staged rows."""
        table, session = self.table, self.table.session
        keys = table.temporary("bcdesk_keys", table.key_positions)

        def work() -> RowCounts:
            deleted = 0
            if precommand:
                precommand.run(session, table.shape, table.own_rows)
            if gone:
                with temporary_table(session, keys, table.stored(list(dict.fromkeys(gone)), table.key_positions)):
                    deleted = self._remove(table.shape, keys)
            session.run_ddl(lambda dialect: dialect.analyze(self.shape))
            if not table.identity:
                deleted += self._remove_former_keys(keys)
            values = replace(
                self.shape, columns=tuple(slot for slot in self.shape.columns if slot not in (_RECORD, _PAGE))
            )
            if table.target:
                deleted += move_replaced_rows(session, table.target, values, table.company)
            blanks = table.target.required_blanks if table.target else ()
            merge = Merge(session, values, table.shape, table.key, table.identity, blanks=blanks)
            figures = merge.apply(session.count(self.shape)) + RowCounts(deleted=deleted)
            if table.books:
                # These rows came by another filter or mapping, so a bookmark can no longer vouch for the table.
                voided = {"table_key": table_key(table.shape), "kind": "live"}
                # Any other precommand may have changed the rows of every company.
                if not precommand or precommand.only_empties(session, table.shape):
                    voided["company_id"] = table.company_id
                table.books.bookmarks.delete(session, **voided)
            if table.ours:
                table.ours.keep_codes_apart(table.own_rows)
            return figures

        return session.write(work)

    def _remove(self, shape: TableSchema, keys: TableSchema) -> int:
        session, key = self.table.session, self.table.key
        among = IsAmong(session.columns(shape, key), session.columns(keys, key))
        return delete_or_flag(session, shape, [among], keep=bool(shape.find(DELETED_AT_COLUMN)))

    def _remove_former_keys(self, keys: TableSchema) -> int:
        """A record that was renamed during the read is staged under each of its keys, and only the last is right."""
        session, key = self.table.session, self.table.key
        record, page = session.columns(self.shape, [_RECORD.name, _PAGE.name])
        repeated = sa.select(record.label("record"), sa.func.max(page).label("page")).group_by(record)
        last = repeated.having(CountRows() > sa.literal_column("1")).subquery("last_seen")
        former = sa.select(*session.columns(self.shape, key)).where(record == last.c.record, page < last.c.page)
        deleted = 0
        session.run_ddl(lambda dialect: dialect.create_table(keys))
        insert = sa.insert(session.table(keys)).from_select(session.columns(keys, key), former, include_defaults=False)
        if session.change(insert):
            self._remove(self.shape, keys)
            deleted = self._remove(self.table.shape, keys)
        session.run_ddl(lambda dialect: dialect.drop_table(keys))
        return deleted
