"""One company's rows in a table, in its staging and among its deleted rows: finding leftovers, and removing them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import msgspec
import sqlalchemy as sa

from bcdesk.destinations.metadata.leftover_records import (
    LeftColumn,
    LeftoverRecord,
    ReplacedField,
    decode_leftovers,
    field_number,
    first_record,
    setting_name,
    write_leftovers,
)
from bcdesk.destinations.metadata.owners import delete_owner
from bcdesk.destinations.metadata.records import TableRecord, read_records
from bcdesk.destinations.metadata.tables import MetadataTables, table_key
from bcdesk.destinations.schema.tables import WHOLE_KINDS, SqlColumn, TableSchema, derived_name, empty_value
from bcdesk.destinations.session import Session
from bcdesk.destinations.writing.deleted_rows import deleted_name
from bcdesk.destinations.writing.merge import Condition
from bcdesk.destinations.writing.table_rows import decode_bookmark
from bcdesk.model.destination import CompanyRecord
from bcdesk.model.layout import CLOSING_COLUMN, COMPANY_COLUMN, DELETED_AT_COLUMN
from bcdesk.model.tables import ROW_VERSION, FieldType
from bcdesk.model.values import now_text

ROWS_PER_COMMIT = 50_000
"""Emptying a column rewrites every row, and a ledger's would not fit in the transaction log at once."""


@dataclass
class CompanyRows:
    """It inspects each table once. Methods that write make their own transactions, and the others need the caller's."""

    session: Session
    books: MetadataTables
    where: TableSchema
    company: CompanyRecord

    @cached_property
    def record(self) -> TableRecord | None:
        return next(iter(read_records(self.session, self.books, table_key=table_key(self.where))), None)

    @cached_property
    def live(self) -> TableSchema | None:
        return self.session.link.inspect(self.where.schema, self.where.name)

    @cached_property
    def deleted(self) -> TableSchema | None:
        return self.session.link.inspect(self.where.schema, deleted_name(self.where))

    @cached_property
    def staging(self) -> TableSchema | None:
        return self.session.link.inspect(self.where.schema, derived_name("stage", self.where.name))

    def stored_leftovers(self) -> LeftoverRecord | None:
        return decode_leftovers(self.books.setting(self.session, setting_name(table_key(self.where), self.company.id)))

    def leftovers(self) -> LeftoverRecord:
        """Those that are stored, or else what the table's record and the bookmark say."""
        if stored := self.stored_leftovers():
            return stored
        if self.record is None:
            return LeftoverRecord()
        row = self.books.bookmarks.get(self.session, **self._key, kind="live")
        return first_record(self.record, decode_bookmark(row["state"]) if row else None)

    def has_column(self, name: str) -> bool:
        return any(table and table.find(name) for table in (self.live, self.deleted))

    def has_values(self, name: str) -> bool:
        return any(
            self._has_row(table, self._is_filled(table, slot))
            for table in (self.live, self.deleted)
            if table and (slot := table.find(name))
        )

    def has_flagged_rows(self) -> bool:
        return any(self._has_row(table, self._is_flagged(table)) for table in self._tables_with_flags())

    def store(self, leftovers: LeftoverRecord) -> None:
        self.session.write(lambda: self._write(leftovers))

    def remove_flagged_rows(self, leftovers: LeftoverRecord) -> LeftoverRecord:
        """Returns the record that is stored afterwards, as does `empty`."""
        undated = tuple(field for field in leftovers.replaced if not field.until)
        session, done = self.session, msgspec.structs.replace(leftovers, flagged_rows="empty", replaced=undated)

        def work() -> None:
            for table in self._tables_with_flags():
                session.change(sa.delete(session.table(table)).where(self._is_own(table), self._is_flagged(table)))
            self._write(done)

        session.write(work)
        return done

    def column_of(self, field: ReplacedField) -> str:
        return self.record.column_of(field.no) if self.record else ""

    def date_replaced_fields(self) -> None:
        """Within the transaction that ends a load. Rows that are deleted from now on have the new fields' values."""
        leftovers = self.stored_leftovers()
        if leftovers is None or all(field.until for field in leftovers.replaced):
            return
        dated = [msgspec.structs.replace(field, until=field.until or now_text()) for field in leftovers.replaced]
        self._write(msgspec.structs.replace(leftovers, replaced=tuple(filter(self._has_former_values, dated))))

    def remove_former_values(self, leftovers: LeftoverRecord, fields: Sequence[ReplacedField]) -> LeftoverRecord:
        """Empties their columns in the rows that were deleted before the fields were replaced."""
        others = tuple(field for field in leftovers.replaced if field not in fields)
        done = msgspec.structs.replace(leftovers, replaced=others)

        def work() -> None:
            for table in self._tables_with_flags():
                for field in fields:
                    self._update(table, [self.column_of(field)], self._was_deleted_by(table, field.until))
            self._write(done)

        self.session.write(work)
        return done

    def remove_company(self, leftovers: LeftoverRecord) -> None:
        """Deletes all its rows, and what is stored about them.

        The bookmarks go first and the result last. So if this is killed, what is left is still a leftover, and is
        loaded afresh if the company is listed again.
        """
        session, books, key = self.session, self.books, table_key(self.where)

        def begin() -> tuple[TableSchema | None, ...]:
            self._write(msgspec.structs.replace(leftovers, is_company_kept=False))
            books.bookmarks.delete(session, **self._key)
            return self.live, self.staging, self.deleted

        def delete(table: TableSchema, *conditions: Condition) -> None:
            session.change(sa.delete(session.table(table)).where(self._is_own(table), *conditions))

        def end() -> None:
            books.results.delete(session, **self._key)
            books.settings.delete(session, name=setting_name(key, self.company.id))
            delete_owner(session, books, key, self.company.id)

        live, staging, deleted = session.write(begin)
        if live:
            self._write_in_batches(live, partial(delete, live))
        for table in filter(None, (staging, deleted)):
            session.write(partial(delete, table))
        session.write(end)

    def empty(self, leftovers: LeftoverRecord, columns: list[LeftColumn], reused: Sequence[str] = ()) -> LeftoverRecord:
        """It may be killed at any point, and the next run then finds the columns in the state `emptying`.

        A load is about to fill the `reused` columns from other fields, so they are emptied only in deleted rows.
        """
        done = leftovers.with_state(columns, "empty")

        def begin() -> tuple[TableSchema | None, ...]:
            self._write(leftovers.with_state(columns, "emptying"))
            self._take_out_of_bookmarks({column.no for column in columns})
            return self.live, self.staging, self.deleted

        live, staging, deleted = self.session.write(begin)
        record = self.session.read(lambda: self.record)
        fields = record.fields if record else ()
        unused = [column.name for column in columns if column.name not in reused]
        dates = [field for field in fields if field.type == FieldType.DATE]
        if dates and all(done.state_of(field) == "empty" and field.no not in done.copied for field in dates):
            unused.append(CLOSING_COLUMN)
        if live:
            if unused:
                self._write_in_batches(live, partial(self._update, live, unused))
            if live.find(DELETED_AT_COLUMN):
                self.session.write(partial(self._update, live, reused, self._is_flagged(live)))
        if staging:
            self.session.write(partial(self._update, staging, unused))
        if deleted:
            self.session.write(partial(self._update, deleted, [*unused, *reused]))
        self.store(done)
        return done

    def _take_out_of_bookmarks(self, numbers: set[int]) -> None:
        """So a field that is put back makes the next run load the table, however soon this one was stopped."""
        for row in self.books.bookmarks.rows(self.session, **self._key):
            if bookmark := decode_bookmark(row["state"]):
                fields = tuple(each for each in bookmark.fields if field_number(each) not in numbers)
                state = msgspec.json.encode(replace(bookmark, fields=fields)).decode()
                self.books.bookmarks.put(self.session, **row | {"state": state})

    def _write_in_batches(self, table: TableSchema, change: Callable[..., None]) -> None:
        """`change` is given the conditions that pick each batch."""
        record = self.session.read(lambda: self.record)
        fields = record.fields if record else ()
        slot = table.find(next((field.name for field in fields if field.no == ROW_VERSION), ""))
        if slot and slot.storage.kind in WHOLE_KINDS:
            version, done = self.session.column(table, slot.name), -1
            while (last := self.session.read(partial(self._end_of_batch, table, slot, done))) is not None:
                self.session.write(partial(change, version > done, version <= last))
                done = last
        # The last batch, with any rows that another program wrote without a version.
        self.session.write(change)

    def _end_of_batch(self, table: TableSchema, slot: SqlColumn, after: int) -> int | None:
        """None if the rows that are left do not fill a batch."""
        version = self.session.column(table, slot.name)
        later = sa.select(version.label("version")).where(self._is_own(table), version > after)
        batch = later.order_by(version).limit(ROWS_PER_COMMIT).subquery("batch")
        figures: list[sa.ColumnElement[Any]] = [sa.func.count(), sa.func.max(batch.c.version)]
        ((rows, last),) = self.session.query(sa.select(*figures))
        return last if rows == ROWS_PER_COMMIT and isinstance(last, int) else None

    def _update(self, table: TableSchema, names: Sequence[str], *conditions: Condition) -> None:
        session = self.session
        if slots := [slot for name in names if (slot := table.find(name))]:
            values = {session.column(table, slot.name): empty_value(slot) for slot in slots}
            is_filled = sa.or_(*(self._is_filled(table, slot) for slot in slots))
            session.change(
                sa.update(session.table(table)).values(values).where(self._is_own(table), is_filled, *conditions)
            )

    @property
    def _key(self) -> dict[str, str]:
        return {"table_key": table_key(self.where), "company_id": self.company.id}

    def _write(self, leftovers: LeftoverRecord) -> None:
        write_leftovers(self.session, self.books, table_key(self.where), self.company.id, leftovers)

    def _tables_with_flags(self) -> list[TableSchema]:
        return [table for table in (self.live, self.deleted) if table and table.find(DELETED_AT_COLUMN)]

    def _has_row(self, table: TableSchema, condition: Condition) -> bool:
        query = sa.select(self.session.column(table, COMPANY_COLUMN)).where(self._is_own(table), condition)
        return bool(self.session.query(query.limit(1)))

    def _is_own(self, table: TableSchema) -> Condition:
        return self.session.column(table, COMPANY_COLUMN) == self.company.stored_name

    def _is_flagged(self, table: TableSchema) -> Condition:
        return self.session.column(table, DELETED_AT_COLUMN).is_not(None)

    def _was_deleted_by(self, table: TableSchema, moment: str) -> Condition:
        return self.session.column(table, DELETED_AT_COLUMN) <= moment

    def _has_former_values(self, field: ReplacedField) -> bool:
        return any(
            self._has_row(table, sa.and_(self._is_filled(table, slot), self._was_deleted_by(table, field.until)))
            for table in self._tables_with_flags()
            if (slot := table.find(self.column_of(field)))
        )

    def _is_filled(self, table: TableSchema, slot: SqlColumn) -> Condition:
        column = self.session.column(table, slot.name)
        return column.is_not(None) if slot.nullable else column != empty_value(slot)
