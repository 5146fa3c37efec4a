"""Masking values that are already in the database: in a table, its deleted rows, its history and its staging.

Each step can be repeated, because a hash is told from a clear value by its form. So a run that is killed needs no
record of how far it came. The caller holds the table's lock.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import sqlalchemy as sa

from bcdesk.destinations.constructs import EXACT_COLLATION, Condition
from bcdesk.destinations.errors import missing_right_error
from bcdesk.destinations.metadata.history import note_new_masks
from bcdesk.destinations.metadata.records import StoredField, TableRecord, read_record
from bcdesk.destinations.metadata.tables import MetadataTables, table_key
from bcdesk.destinations.schema.report_views import report_views_detached
from bcdesk.destinations.schema.views import view_query
from bcdesk.destinations.session import Session, temporary_table
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema, TypeKind, empty_value
from bcdesk.destinations.writing.history import find_history
from bcdesk.model.destination import CompanyRecord
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import COMPANY_COLUMN, OWN_COLUMNS
from bcdesk.model.tables import Field, FieldType

_VALUES_AT_ONCE = 100_000
"""Each batch of distinct values costs a scan of the table."""


@dataclass(frozen=True)
class Hashing:
    prefix: str
    """Every hash of the present key starts with it."""
    of_stored: Callable[[str], str]


class CopiedValues:
    """The rows at one location, apart from those of the `spared` companies."""

    def __init__(
        self, session: Session, metadata: MetadataTables, location: TableSchema, spared: Sequence[CompanyRecord]
    ) -> None:
        self._session, self._metadata, self._location, self._spared = session, metadata, location, spared
        self._record = session.read(lambda: read_record(session, metadata, table_key(location)))
        self.exists = bool(self._record or session.read(self._staging))
        self.awaits_adoption = not self._record and session.read(lambda: session.exists(location))
        """The table is not yet bcdesk's, so it is not known which column holds which field."""

    def has_rows(self) -> bool:
        def work() -> bool:
            for table in filter(None, (*self._tables(), self._staging())):
                query = sa.select(self._session.column(table, COMPANY_COLUMN)).where(*self._scope(table))
                if self._session.query(query.limit(1)):
                    return True
            return False

        return self._session.read(work)

    def forget_progress(self, new_masks: Mapping[str, Mapping[int, str]]) -> None:
        """Call this first. Without their bookmarks the rows count as not loaded, whatever becomes of the masks.

        `new_masks` has those that each company's rows have not had so far, by the name in `_company`.
        """
        session, bookmarks, key = self._session, self._metadata.bookmarks, table_key(self._location)

        def work() -> None:
            marked = {row["company_id"] for row in bookmarks.rows(session, table_key=key)}
            for company_id in marked - {company.id for company in self._spared}:
                bookmarks.delete(session, table_key=key, company_id=company_id)
            if staging := self._staging():
                session.delete(staging, *self._scope(staging))
            note_new_masks(session, self._metadata, key, new_masks)

        session.write(work)

    def blank(self, field: Field, blank: object) -> None:
        for table, column, stored in self._columns_of(field):
            # A column that was adopted, or that held another type, has its own idea of a blank.
            is_ours = blank is not None and not stored.kept and stored.type == field.type
            self._set(table, column, blank if is_ours else empty_value(column))

    def hash(self, field: Field, hashing: Hashing) -> None:
        for table, column, stored in self._columns_of(field):
            is_text = column.sql_type.kind is TypeKind.TEXT and stored.type in (FieldType.TEXT, FieldType.CODE)
            if is_text and self._session.write(partial(self._make_room, table, column, stored, field.length)):
                while self._session.write(partial(self._hash_some, table, column.name, hashing, field.length)):
                    pass
            else:
                self._set(table, column, empty_value(column))

    def refresh_statistics(self) -> None:
        """PostgreSQL's statistics hold samples of a column's values."""
        session = self._session

        def work() -> None:
            for table in filter(None, (*self._tables(), self._staging())):
                session.run_ddl(partial(lambda dialect, table: dialect.analyze(table), table=table))

        session.write(work)

    def _tables(self) -> list[TableSchema]:
        if not self._record:
            return []
        session, history = self._session, find_history(self._session, self._location)
        found = session.inspect(self._location), session.inspect(self._location.companion("deleted"))
        return [table for table in (*found, history.schema if history else None) if table]

    def _staging(self) -> TableSchema | None:
        return self._session.inspect(self._location.companion("stage"))

    def _scope(self, table: TableSchema) -> list[Condition]:
        company = self._session.column(table, COMPANY_COLUMN)
        return [company != spared.stored_name for spared in self._spared]

    def _columns_of(self, field: Field) -> list[tuple[TableSchema, SqlColumn, StoredField]]:
        """A field has several columns if a mapping has moved it, and those that it left are leftovers."""
        stored = [each for each in self._record.fields if each.no == field.no] if self._record else []
        tables = self._session.read(self._tables)
        return [(table, column, each) for table in tables for each in stored if (column := table.find(each.name))]

    def _set(self, table: TableSchema, column: SqlColumn, value: object) -> None:
        session = self._session
        has_value = session.column(table, column.name).is_not(None)
        session.write(lambda: session.update(table, {column.name: value}, has_value, *self._scope(table)))

    def _make_room(self, table: TableSchema, column: SqlColumn, stored: StoredField, length: int) -> bool:
        """Returns False for a leftover column that is too narrow for a hash, and that this account may not widen."""
        session, dialect = self._session, self._session.dialect
        wide = SqlType(TypeKind.TEXT, length, exact=column.sql_type.exact)
        if not (0 < column.sql_type.length < length and (statements := dialect.widen(table, column, wide))):
            return True
        if not session.may_change(table):
            if stored.retired:
                return False
            raise missing_right_error(f"This account may not widen {table}.{column.name}, which a hash needs.")
        view = session.inspect(TableSchema(table.schema_name, f"{table.name}_view"))
        view = view if table_key(table) == table_key(self._location) else None
        with report_views_detached(session, table):
            session.run_ddl(lambda _: [*(dialect.before_widening(view) if view else ()), *statements])
        if view and self._record:
            query = view_query(dialect, table, _shown_columns(table, view, self._record), self._record)
            session.run_ddl(lambda _: dialect.replace_view(view, query))
        return True

    def _hash_some(self, location: TableSchema, name: str, hashing: Hashing, length: int) -> bool:
        """Returns whether there was anything left to hash."""
        session = self._session
        table = session.inspect(location) or location
        column = session.column(table, name)
        # SQL Server's own collation may take two different texts for one.
        exact = sa.collate(column, EXACT_COLLATION) if session.dialect.views_change_collation else column
        is_hashed = column.like(hashing.prefix.ljust(length, "_"))
        due = [*self._scope(table), column != "", ~is_hashed]
        values = session.query(sa.select(exact.label("value")).where(*due).distinct().limit(_VALUES_AT_ONCE))
        if not values:
            return False
        text = SqlType(TypeKind.TEXT, table.column(name).sql_type.length, exact=True)
        columns = (SqlColumn("stored", text), SqlColumn("masked", replace(text, length=length)))
        pairs = TableSchema("", "bcdesk_masks", columns, temporary=True)
        with temporary_table(session, pairs, [(value, hashing.of_stored(str(value))) for (value,) in values]):
            stored, masked = session.columns(pairs, ("stored", "masked"))
            if session.update(table, {name: masked}, exact == stored, *due) < len(values):
                raise BcdeskError(
                    "sql.rows_lost",
                    f"Some values of {table}.{name} could not be replaced by their hashes.",
                    "Look for a trigger or a row-level security policy on the table.",
                )
        return True


def _shown_columns(table: TableSchema, view: TableSchema, record: TableRecord) -> list[str]:
    written = {*OWN_COLUMNS, *(field.name.casefold() for field in record.fields)}
    return [table.column(name).name for name in view.column_names if name.casefold() in written and table.find(name)]
