"""Finding and removing leftovers: the columns and flagged rows that a table's settings no longer call for.

A column is emptied if the last run still copied its field and BC still has that field, so that a sync can fill it
again. Anything else may be the only copy, and stays until someone chooses.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import msgspec
import sqlalchemy as sa

from bcdesk.destinations.constructs import Condition
from bcdesk.destinations.errors import DUPLICATE
from bcdesk.destinations.metadata.company_state import CompanyState
from bcdesk.destinations.metadata.history import note_unfilled, read_history_record
from bcdesk.destinations.metadata.leftovers import (
    LeftoverColumn,
    LeftoverRecord,
    LeftoverState,
    ReplacedField,
    infer_leftovers,
)
from bcdesk.destinations.metadata.records import StoredField, TableRecord, fields_of, read_record
from bcdesk.destinations.metadata.tables import MetadataTables, decode_json, encode_json, table_key
from bcdesk.destinations.schema.changes import apply_renames
from bcdesk.destinations.schema.target import location_of
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import INTEGER_KINDS, SqlColumn, TableSchema, empty_value
from bcdesk.destinations.writing.history import HistoryTable, find_history, history_location
from bcdesk.destinations.writing.versions import stop_history
from bcdesk.model.destination import Bookmark, CompanyRecord
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import CLOSING_COLUMN, COMPANY_COLUMN, DELETED_AT_COLUMN, Layout
from bcdesk.model.tables import ROW_VERSION, FieldType, is_dimension_number, source_number
from bcdesk.model.values import now_text

_CHOOSE = "Choose with `bcdesk leftovers --keep` or `bcdesk leftovers --remove`."


@dataclass
class LeftoverRows:
    """One company's rows in a table, in its staging table, among its deleted rows and in its history.

    It inspects each table once. Methods that write make their own transactions, and the others need the caller's.
    """

    session: Session
    metadata: MetadataTables
    location: TableSchema
    company: CompanyRecord

    @cached_property
    def state(self) -> CompanyState:
        return CompanyState(self.session, self.metadata, table_key(self.location), self.company.id)

    @cached_property
    def record(self) -> TableRecord | None:
        return read_record(self.session, self.metadata, table_key(self.location))

    @cached_property
    def live(self) -> TableSchema | None:
        return self.session.inspect(self.location)

    @cached_property
    def deleted(self) -> TableSchema | None:
        return self.session.inspect(self.location.companion("deleted"))

    @cached_property
    def staging(self) -> TableSchema | None:
        return self.session.inspect(self.location.companion("stage"))

    @cached_property
    def history(self) -> HistoryTable | None:
        return find_history(self.session, self.location)

    @property
    def versions(self) -> TableSchema | None:
        return self.history.schema if self.history else None

    def stop_history(self, leftovers: LeftoverRecord) -> LeftoverRecord:
        """Call this when history has been turned off. It returns the record that is to be stored afterwards."""

        def work() -> bool:
            if self.history is None:
                return False
            stop_history(self.history, self.metadata, self.state.table_key, self.company.stored_name)
            return self.history.has_rows(self._is_own(self.history.schema))

        return msgspec.structs.replace(leftovers, history="undecided" if self.session.write(work) else "empty")

    def remove_history(self, leftovers: LeftoverRecord) -> LeftoverRecord:
        """Returns the record that is stored afterwards."""
        done = msgspec.structs.replace(leftovers, history="empty")

        def work() -> None:
            self._delete_history()
            self.state.store(done)

        self.session.write(work)
        return done

    def _delete_history(self) -> None:
        """The table goes with the last versions, unless some company's history is still being kept in it."""
        session, key = self.session, self.state.table_key
        if history := find_history(session, self.location):
            self._delete(history.schema)
            stop_history(history, self.metadata, key, self.company.stored_name)
            is_used = history.has_rows() or read_history_record(session, self.metadata, key).companies
            if not is_used and session.may_change(history.schema):
                session.run_ddl(lambda dialect: dialect.drop_table(history.schema))

    def leftovers(self) -> LeftoverRecord:
        """The stored record, or else one that is inferred from the table's record and the bookmark."""
        if stored := self.state.leftovers():
            return stored
        if self.record is None:
            return LeftoverRecord()
        return infer_leftovers(self.record, decode_json(self.state.bookmark_text("live"), Bookmark))

    def has_column(self, name: str) -> bool:
        return any(table and table.find(name) for table in (self.live, self.deleted))

    def has_values(self, name: str) -> bool:
        return any(
            self._has_row(table, self._is_filled(table, column))
            for table in (self.live, self.deleted, self.versions)
            if table and (column := table.find(name))
        )

    def has_flagged_rows(self) -> bool:
        return any(self._has_row(table, self._is_flagged(table)) for table in self._tables_with_flags())

    def warn_of_flagged_rows(self) -> None:
        """Call this outside a transaction, and only for a table that no longer keeps deleted rows."""
        if self.session.read(lambda: flagged_state(self, self.state.leftovers(), keep_deleted=False)) == "undecided":
            self.session.control.warn(
                f"keep_deleted is off for {self.location}, but rows that it kept are still there. They are not in BC, "
                f"and a verify does not compare them. {_CHOOSE}"
            )

    def store(self, leftovers: LeftoverRecord) -> None:
        self.session.write(lambda: self.state.store(leftovers))

    def remove_flagged_rows(self, leftovers: LeftoverRecord) -> LeftoverRecord:
        """Returns the record that is stored afterwards, as does `empty`."""
        undated = tuple(field for field in leftovers.replaced if not field.until)
        done = msgspec.structs.replace(leftovers, flagged_rows="empty", replaced=undated)

        def work() -> None:
            for table in self._tables_with_flags():
                self._delete(table, self._is_flagged(table))
            self.state.store(done)

        self.session.write(work)
        return done

    def column_of(self, field: ReplacedField) -> str:
        return self.record.column_of(field.no) if self.record else ""

    def date_replaced_fields(self) -> None:
        """Call this in the transaction that ends a load or a fill. Rows deleted later have the new fields' values."""
        leftovers = self.state.leftovers()
        if leftovers is None or all(field.until for field in leftovers.replaced):
            return
        dated = [msgspec.structs.replace(field, until=field.until or now_text()) for field in leftovers.replaced]
        self.state.store(msgspec.structs.replace(leftovers, replaced=tuple(filter(self._has_former_values, dated))))

    def remove_former_values(self, leftovers: LeftoverRecord, fields: Sequence[ReplacedField]) -> LeftoverRecord:
        """Empties their columns in the rows that were deleted before the fields were replaced."""
        others = tuple(field for field in leftovers.replaced if field not in fields)
        done = msgspec.structs.replace(leftovers, replaced=others)

        def work() -> None:
            for table in self._tables_with_flags():
                for field in fields:
                    self._clear(table, [self.column_of(field)], self._was_deleted_by(table, field.until))
            self.state.store(done)

        self.session.write(work)
        return done

    def remove_company(self, leftovers: LeftoverRecord) -> None:
        """Deletes all the company's rows, and what is stored about them.

        The bookmarks go first and the result last. So if this is killed, what is left is still a leftover, and is
        loaded afresh if the company is listed again.
        """
        session, metadata = self.session, self.metadata

        def begin() -> tuple[TableSchema | None, ...]:
            self.state.store(msgspec.structs.replace(leftovers, is_company_kept=False))
            metadata.bookmarks.delete(session, **self.state.key)
            return self.live, self.staging, self.deleted

        def end() -> None:
            self._delete_history()
            metadata.results.delete(session, **self.state.key)
            self.state.delete_settings()

        live, staging, deleted = session.write(begin)
        if live:
            self._write_in_batches(live, partial(self._delete, live))
        for table in filter(None, (staging, deleted)):
            session.write(partial(self._delete, table))
        session.write(end)

    def empty(
        self, leftovers: LeftoverRecord, columns: list[LeftoverColumn], reused: Sequence[str] = ()
    ) -> LeftoverRecord:
        """Empties the columns. If it is killed at any point, the next run finds them in the state `emptying`.

        A load is about to fill the `reused` columns from other fields, so they are emptied only in deleted rows and
        in the history.
        """
        done = leftovers.with_state(columns, "empty")

        def begin() -> tuple[TableSchema | None, ...]:
            self.state.store(leftovers.with_state(columns, "emptying"))
            numbers = {column.no for column in columns}
            self._take_out_of_bookmarks(numbers)
            if self.history:
                note_unfilled(self.session, self.metadata, self.state.table_key, numbers, self.company.stored_name)
            return self.live, self.staging, self.deleted, self.versions

        live, staging, deleted, versions = self.session.write(begin)
        unused = [column.name for column in columns if column.name not in reused]
        # The flag for closing dates is a leftover too, once no date is left.
        dates = [field for field in self._read_fields() if field.type == FieldType.DATE]
        if dates and all(done.state_of(field) == "empty" and field.no not in done.copied for field in dates):
            unused.append(CLOSING_COLUMN)
        if live and unused:
            self._write_in_batches(live, partial(self._clear, live, unused))
        if live and live.find(DELETED_AT_COLUMN):
            self.session.write(partial(self._clear, live, reused, self._is_flagged(live)))
        if staging:
            self.session.write(partial(self._clear, staging, unused))
        for table in filter(None, (deleted, versions)):
            self.session.write(partial(self._clear, table, [*unused, *reused]))
        self.store(done)
        return done

    def _read_fields(self) -> Sequence[StoredField]:
        return self.session.read(lambda: self.record.fields if self.record else ())

    def _take_out_of_bookmarks(self, numbers: set[int]) -> None:
        """A field that is mapped again is then read again for every row, however soon this run was stopped."""
        for row in self.metadata.bookmarks.rows(self.session, **self.state.key):
            if bookmark := decode_json(row["state"], Bookmark):
                state = encode_json(bookmark.without_fields(numbers))
                self.metadata.bookmarks.put(self.session, **row | {"state": state})

    def _write_in_batches(self, table: TableSchema, change: Callable[..., None]) -> None:
        """`change` is given the conditions that pick each batch."""
        column = table.find(next((field.name for field in self._read_fields() if field.no == ROW_VERSION), ""))
        if column and column.sql_type.kind in INTEGER_KINDS:
            version, done = self.session.column(table, column.name), -1
            while (last := self.session.read(partial(self._end_of_batch, table, column, done))) is not None:
                self.session.write(partial(change, version > done, version <= last))
                done = last
        # The last batch also takes any rows that another program wrote without a version.
        self.session.write(change)

    def _end_of_batch(self, table: TableSchema, column: SqlColumn, after: int) -> int | None:
        """The last version of the next batch, or None if the rows that are left do not fill one."""
        version, size = self.session.column(table, column.name), self.session.control.limits.rows_per_commit
        later = sa.select(version.label("version")).where(self._is_own(table), version > after)
        batch = later.order_by(version).limit(size).subquery("batch")
        aggregates: list[sa.ColumnElement[Any]] = [sa.func.count(), sa.func.max(batch.c.version)]
        ((rows, last),) = self.session.query(sa.select(*aggregates))
        return last if rows == size and isinstance(last, int) else None

    def _clear(self, table: TableSchema, names: Sequence[str], *conditions: Condition) -> None:
        if columns := list(filter(None, map(table.find, names))):
            values = {column.name: empty_value(column) for column in columns}
            is_filled = sa.or_(*(self._is_filled(table, column) for column in columns))
            self.session.update(table, values, self._is_own(table), is_filled, *conditions)

    def _delete(self, table: TableSchema, *conditions: Condition) -> None:
        self.session.delete(table, self._is_own(table), *conditions)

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
            self._has_row(table, sa.and_(self._is_filled(table, column), self._was_deleted_by(table, field.until)))
            for table in self._tables_with_flags()
            if (column := table.find(self.column_of(field)))
        )

    def _is_filled(self, table: TableSchema, sql_column: SqlColumn) -> Condition:
        column = self.session.column(table, sql_column.name)
        return column.is_not(None) if sql_column.nullable else column != empty_value(sql_column)


def review_leftovers(rows: LeftoverRows, layout: Layout, recheck: bool = False) -> LeftoverRecord:
    """Decides the state of each leftover, and writes nothing. The columns to empty get the state `emptying`.

    Call this within a transaction, and before the table is altered. `recheck` reads the columns that were left empty,
    since something else may have put old rows back.
    """
    earlier = rows.state.leftovers() or LeftoverRecord(rows.leftovers().copied)
    columns = []
    for field in _unused_fields(rows, layout):
        state = earlier.state_of(field) or _first_state(rows, layout, field, field.no in earlier.copied)
        is_reused = _is_reused(layout, field.name)
        if recheck and state == "empty" and not is_reused and rows.has_values(field.name):
            state = "undecided"
        if state in ("emptying", "empty") or not is_reused:
            columns.append(LeftoverColumn(field.no, field.name, state))
    copied = tuple(sorted(column.field.no for column in layout.columns))
    flagged_rows = flagged_state(rows, earlier, layout.keep_deleted)
    return msgspec.structs.replace(earlier, copied=copied, columns=tuple(columns), flagged_rows=flagged_rows)


def flagged_state(rows: LeftoverRows, earlier: LeftoverRecord | None, keep_deleted: bool) -> LeftoverState:
    """The state of the rows that are flagged as deleted. Call this within a transaction."""
    if keep_deleted or not rows.has_flagged_rows():
        return "empty"
    return "kept" if earlier and earlier.flagged_rows == "kept" else "undecided"


def _unused_fields(rows: LeftoverRows, layout: Layout) -> list[StoredField]:
    """The fields whose columns bcdesk once wrote, and which the layout no longer copies into those columns."""
    if rows.record is None:
        return []
    in_use = {(column.field.no, column.name.casefold()) for column in layout.columns}
    others = [field for field in rows.record.fields if (field.no, field.name.casefold()) not in in_use]
    if not others:
        return []
    spared = set()
    if rows.live:
        _, renames = apply_renames(rows.live, fields_of(layout), rows.record.fields)
        # An adopted table may have a primary key of its own.
        spared = {name.casefold() for name in (*renames, *rows.live.primary_key)}
    always_copied = {*rows.record.key, *(field.no for field in layout.table.always_copied)}
    return [
        field
        for field in others
        if field.no not in always_copied and field.name.casefold() not in spared and rows.has_column(field.name)
    ]


def _first_state(rows: LeftoverRows, layout: Layout, field: StoredField, was_copied: bool) -> LeftoverState:
    if was_copied and _is_still_in_bc(layout, field):
        return "emptying"
    return "undecided" if rows.has_values(field.name) else "empty"


def _is_still_in_bc(layout: Layout, stored: StoredField) -> bool:
    """A field of another name or type may be a new one under the old number."""
    field = layout.table.by_number.get(source_number(stored.no))
    if field is None or field.why_unavailable or field.is_likely_flow_filter:
        return False
    return is_dimension_number(stored.no) or (field.name, str(field.type)) == (stored.field_name, stored.type)


def _is_reused(layout: Layout, name: str) -> bool:
    return any(column.name.casefold() == name.casefold() for column in layout.columns)


def record_replaced_fields(
    session: Session, metadata: MetadataTables, location: TableSchema, fields: Sequence[StoredField]
) -> None:
    """Call this in the transaction that stores their new names. Only one run sees that, so it covers every company."""
    key, numbers = table_key(location), {field.no for field in fields}
    written = metadata.results.rows(session, table_key=key)
    written += metadata.bookmarks.rows(session, table_key=key, kind="live")
    for company_id in sorted({row["company_id"] for row in written}):
        rows = LeftoverRows(session, metadata, location, CompanyRecord(company_id, "", ""))
        record = rows.leftovers()
        others = [field for field in record.replaced if field.no not in numbers]
        replaced = (*others, *(ReplacedField(field.no, field.field_name) for field in fields))
        rows.state.store(msgspec.structs.replace(record, replaced=replaced))


def update_leftovers(rows: LeftoverRows, layout: Layout, recheck: bool = False) -> None:
    """Empties the columns that may be emptied, and warns of the other leftovers.

    Call this with the table's lock held, for rows that the project may write, before anything else is written.
    """
    leftovers = rows.session.read(lambda: review_leftovers(rows, layout, recheck))
    if any(column.state == "emptying" for column in leftovers.columns):
        # The others go first. If the run is killed, these rows then still show the next one that there is work to do.
        for other in rows.session.read(lambda: _companies_of_same_owner(rows, layout.output)):
            _apply_review(other, layout, other.session.read(partial(review_leftovers, other, layout)))
    # The project lists this company again, if it ever stopped.
    _apply_review(rows, layout, msgspec.structs.replace(leftovers, is_company_kept=False))


def _companies_of_same_owner(rows: LeftoverRows, output: str) -> list[LeftoverRows]:
    """The project's other companies, also those that this run is not for, and those that have left its list."""
    session, owner = rows.session, rows.state.owner()
    found = []
    for row in rows.metadata.companies.rows(session):
        company = CompanyRecord(row["id"], row["stored_name"], row["present_name"], row["schema_name"] or "")
        if company.id == rows.company.id or bool(company.schema) != bool(rows.company.schema):
            continue
        location = location_of(session.dialect, "", company.schema, output) if company.schema else rows.location
        other = replace(rows, location=location, company=company)
        other_owner = other.state.owner()
        if owner and other_owner and (owner.host, owner.folder) == (other_owner.host, other_owner.folder):
            found.append(other)
    return found


def _apply_review(rows: LeftoverRows, layout: Layout, leftovers: LeftoverRecord) -> None:
    warn = rows.session.control.warn
    if layout.history:
        leftovers = msgspec.structs.replace(leftovers, history="on")
    elif leftovers.history == "on":
        leftovers = rows.stop_history(leftovers)
    if columns := [column for column in leftovers.columns if column.state == "emptying"]:
        leftovers = _empty_columns(rows, layout, leftovers, columns)
    elif leftovers != rows.session.read(rows.state.leftovers):
        rows.store(leftovers)
    for column in leftovers.columns:
        if column.state == "undecided":
            warn(f"{rows.location}.{column.name} is no longer copied, and has its last values. {_CHOOSE}")
    if leftovers.history == "undecided":
        warn(
            f"History is off for {rows.location}, but {history_location(rows.location)} is still there. "
            "Choose with `bcdesk leftovers --keep` or `bcdesk leftovers --remove --history`."
        )
    for field in leftovers.replaced:
        if field.until and field.state == "undecided":
            warn(
                f"The deleted rows that {rows.location} keeps have values from when field {field.no} was "
                f'"{field.former_name}", which may have been another field. {_CHOOSE}'
            )


def _empty_columns(
    rows: LeftoverRows, layout: Layout, leftovers: LeftoverRecord, columns: list[LeftoverColumn]
) -> LeftoverRecord:
    names = [column.name for column in columns]
    reused = [name for name in names if _is_reused(layout, name)]
    try:
        leftovers = rows.empty(leftovers, columns, reused)
    except BcdeskError as error:
        if error.code not in ("sql.constraint", DUPLICATE):
            raise
        if len(columns) > 1:  # One at a time, the columns that no constraint guards can still be emptied.
            for column in columns:
                leftovers = _empty_columns(rows, layout, leftovers, [column])
            return leftovers
        rows.session.control.warn(f"{rows.location}.{names[0]} could not be emptied. {error.what}")
        leftovers = leftovers.with_state(columns, "undecided")
        rows.store(leftovers)
        return leftovers
    if unused := [name for name in names if name not in reused]:
        whose = f" for {rows.company.stored_name}" if rows.company.stored_name else ""
        rows.session.control.info(f"Emptied {', '.join(unused)} in {rows.location}{whose}: no longer copied.")
    return leftovers
