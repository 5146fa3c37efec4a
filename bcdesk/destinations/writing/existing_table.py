"""Writing as BCCL does: rows are matched on BC's key, and the table may hold nothing but the mapped columns."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import sqlalchemy as sa

from bcdesk.destinations.cells import convert_columns, reader_of
from bcdesk.destinations.constructs import Condition, IsAmong
from bcdesk.destinations.metadata.tables import table_key
from bcdesk.destinations.schema.existing import (
    Conversion,
    column_sampler,
    convert_rows,
    converting_reader,
    examine_column,
)
from bcdesk.destinations.session import Session, temporary_table
from bcdesk.destinations.tables import SqlColumn, TableSchema
from bcdesk.destinations.writing.deleted_rows import move_replaced_rows
from bcdesk.destinations.writing.merge import Merge, delete_or_flag, not_flagged
from bcdesk.destinations.writing.precommand import Precommand
from bcdesk.destinations.writing.table import SqlTable
from bcdesk.model.destination import CompanyRecord, RowCounts
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.layout import CLOSING_COLUMN, COMPANY_COLUMN, DELETED_AT_COLUMN, Layout, Row
from bcdesk.model.tables import SYSTEM_ID

_VALUES_PER_QUERY = 500


@dataclass
class ExistingTable:
    session: Session
    layout: Layout
    schema: TableSchema
    company_name: str
    columns: dict[int, SqlColumn]
    """The table's column for each position in a row. A value that has no column is not written."""
    conversions: dict[int, Conversion]
    own_table: SqlTable | None = None
    """This and `company_id` are set if bcdesk made or adopted the table."""
    company_id: str = ""

    @classmethod
    def of_own(cls, table: SqlTable, company: CompanyRecord) -> "ExistingTable":
        table.prepare()
        target = table.target
        if retired := [field.name for field in table.changes.record.fields if field.retired]:
            table.session.control.warn(
                f"This line does not write these columns of {target.live}, so they keep their last values and are "
                f"empty in new rows: {', '.join(retired)}."
            )
        columns, conversions = dict(enumerate(target.staging.columns[1:])), dict(target.conversions)
        return cls(
            table.session, table.layout, target.live, company.stored_name, columns, conversions, table, company.id
        )

    @classmethod
    def of_foreign(
        cls, session: Session, layout: Layout, schema: TableSchema, company_name: str, required: Collection[int]
    ) -> "ExistingTable":
        """`required` are the fields that must have a column, besides the key."""
        key, loose_types, sample = layout.table.key, session.dialect.loose_types, column_sampler(session, schema)
        columns, conversions, absent = {}, {}, []
        for position, wanted in enumerate(layout.columns):
            if column := schema.find(wanted.name):
                is_key = wanted.field.no in key
                examined = session.read(
                    partial(examine_column, wanted.field, is_key, schema, column, loose_types, sample)
                )
                columns[position], conversions[position] = column, examined.conversion
                for warning in examined.warnings:
                    session.control.warn(warning)
            elif wanted.field.no in (*key, *required):
                absent.append(wanted.name)
        if absent:
            raise InputError(
                "sql.column_missing",
                f"{schema} has no column for {', '.join(absent[:10])}.",
                "Add it to the table, or correct the mapping. A table that bcdesk did not make is never altered.",
            )
        if layout.has_closing and (closing := schema.find(CLOSING_COLUMN)):
            columns[len(layout.columns)] = closing
        return cls(session, layout, schema, company_name, columns, conversions)

    @cached_property
    def key(self) -> tuple[str, ...]:
        key_columns = (self.columns[at] for at in self._key_positions)
        return tuple(column.name for column in (*self._company_columns, *key_columns))

    def is_empty(self) -> bool:
        query = sa.select(self.session.column(self.schema, self.key[-1])).where(*self._own_rows).limit(1)
        return not self.session.read(lambda: self.session.query(query))

    def keys(self, first_parts: Collection[object] | None = None) -> Iterator[list[Row]]:
        """Batches of the table's keys: all of them, or those that start with one of `first_parts`."""
        columns = self.session.columns(self.schema, self.key[len(self._company_columns) :])
        all_keys = sa.select(*columns).where(*self._own_rows, *not_flagged(self.session, self.schema))
        queries = [all_keys]
        if first_parts is not None:
            parts = []
            for part in first_parts:
                with suppress(BcdeskError):  # A value that the column cannot hold is not in the table.
                    parts.append(self._as_stored([(part,)], self._key_positions[:1])[0][-1])
            starts = range(0, len(parts), _VALUES_PER_QUERY)
            queries = [all_keys.where(columns[0].in_(parts[start : start + _VALUES_PER_QUERY])) for start in starts]
        readers = [
            converting_reader(self.columns[at].sql_type, self.conversions[at])
            if at in self.conversions
            else reader_of(self.columns[at].sql_type, self.layout.columns[at].field)
            for at in self._key_positions
        ]
        for query in queries:
            for batch in self.session.stream(query):
                yield convert_columns(batch, readers)

    def write(
        self, batches: Iterable[Sequence[Row]], precommand: Precommand | None, deleted_keys: Sequence[Row]
    ) -> RowCounts:
        """Fills a temporary table. One transaction then runs the precommand, deletes the keys and merges the rows.

        No two of the rows may share a SystemId, since the temporary table has no index by which to find such a pair.
        """

        def on_lost_connection() -> None:
            what = "The connection to the database broke, and the staged rows went with it."
            raise BcdeskError("bccl.connection_lost", what, "Run the command again.", retryable=True)

        session, staged = self.session, self._temporary_schema("bcdesk_staged", self.columns)
        session.write(lambda: session.run_ddl(lambda dialect: dialect.create_table(staged)))
        session.on_reconnect.append(on_lost_connection)
        try:
            for rows in batches:
                self._stage(rows, staged)
            return session.write(lambda: self._merge(staged, precommand, deleted_keys))
        finally:
            session.on_reconnect.remove(on_lost_connection)
            session.try_quietly(lambda: session.run_ddl(lambda dialect: dialect.drop_table(staged)), write=True)

    def _stage(self, rows: Sequence[Row], staged: TableSchema) -> None:
        layout, session, positions = self.layout, self.session, list(self.columns)
        if layout.has_closing and len(layout.columns) not in self.columns and any(row[-1] for row in rows):
            session.control.warn(
                f"Some rows have a closing date, which looks like an ordinary date in {self.schema}. "
                f"To tell them apart, give it a bit column named {CLOSING_COLUMN}."
            )
        if self.own_table:
            self.own_table.note_codes(rows)
        stored = self._as_stored([tuple(row[at] for at in positions) for row in rows], positions)
        batch = replace(staged, name="bcdesk_batch")

        def work() -> None:
            with temporary_table(session, batch, stored):
                Merge(session, batch, staged, self.key).apply(len(stored))

        session.write(work)

    def _merge(self, staged: TableSchema, precommand: Precommand | None, deleted_keys: Sequence[Row]) -> RowCounts:
        session, own, deleted = self.session, self.own_table, 0
        if precommand:
            precommand.run(session, self.schema, self._own_rows)
        if deleted_keys:
            keys = self._temporary_schema("bcdesk_keys", self._key_positions)
            with temporary_table(
                session, keys, self._as_stored(list(dict.fromkeys(deleted_keys)), self._key_positions)
            ):
                among = IsAmong(session.columns(self.schema, self.key), session.columns(keys, self.key))
                deleted = delete_or_flag(session, self.schema, [among], keep=bool(self.schema.find(DELETED_AT_COLUMN)))
        session.run_ddl(lambda dialect: dialect.analyze(staged))
        if own:
            deleted += move_replaced_rows(session, own.target, staged, self.company_name)
        blanks = own.target.required_blanks if own else ()
        merge = Merge(session, staged, self.schema, self.key, self._identity, blanks=blanks)
        row_counts = merge.apply(session.count(staged)) + RowCounts(deleted=deleted)
        if own:
            # These rows came by another filter or mapping, so a sync can no longer go on from its bookmark.
            bookmarks = {"table_key": table_key(self.schema), "kind": "live"}
            # Any other precommand may have changed the rows of every company.
            if not precommand or precommand.only_empties(session, self.schema):
                bookmarks["company_id"] = self.company_id
            own.metadata.bookmarks.delete(session, **bookmarks)
            own.keep_codes_apart(self._own_rows)
        return row_counts

    @cached_property
    def _company_columns(self) -> tuple[SqlColumn, ...]:
        column = self.schema.find(COMPANY_COLUMN)
        return (column,) if column else ()

    @cached_property
    def _key_positions(self) -> list[int]:
        return [self.layout.positions[no] for no in self.layout.table.key]

    @cached_property
    def _identity(self) -> tuple[str, ...]:
        return (self.columns[self.layout.positions[SYSTEM_ID]].name, COMPANY_COLUMN) if self.own_table else ()

    @property
    def _own_rows(self) -> list[Condition]:
        return [self.session.column(self.schema, column.name) == self.company_name for column in self._company_columns]

    def _temporary_schema(self, name: str, positions: Iterable[int]) -> TableSchema:
        originals = (*self._company_columns, *(self.columns[at] for at in positions))
        columns = [
            SqlColumn(column.name, column.sql_type, nullable=column.name not in self.key) for column in originals
        ]
        can_index = self.session.dialect.key_fits([column for column in columns if not column.nullable])
        return TableSchema("", name, tuple(columns), self.key if can_index else (), temporary=True)

    def _as_stored(self, rows: Sequence[Row], positions: Sequence[int]) -> list[Row]:
        """`rows` have a value for each of `positions`."""
        conversions = {index: self.conversions[at] for index, at in enumerate(positions) if at in self.conversions}
        company = (self.company_name,) if self._company_columns else ()
        return [(*company, *row) for row in convert_rows(rows, conversions)]
