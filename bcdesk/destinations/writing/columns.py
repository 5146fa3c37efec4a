"""Adding columns to a table that keeps its bookmarks, and writing single columns of its rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from bcdesk.destinations.constructs import Condition, CountRows, RowsDiffer, columns_equal
from bcdesk.destinations.metadata.tables import decode_json, encode_json
from bcdesk.destinations.schema.existing import convert_rows
from bcdesk.destinations.session import temporary_table
from bcdesk.destinations.tables import TableSchema
from bcdesk.destinations.writing.table import SqlTable
from bcdesk.destinations.writing.versions import Versions
from bcdesk.model.destination import Bookmark, CompanyRecord
from bcdesk.model.facts import Evidence, Filling
from bcdesk.model.filling import missing_columns
from bcdesk.model.layout import FieldRange, Layout, Row
from bcdesk.model.tables import Field


@dataclass(frozen=True)
class SqlColumns:
    """The `LiveColumns` of a SQL table."""

    table: SqlTable
    company: CompanyRecord
    present_rows: Callable[[Sequence[FieldRange]], list[Condition]]
    store_bookmark: Callable[[Bookmark], None]
    versions: Callable[[], Versions | None]

    def add_missing(self) -> None:
        table = self.table
        if table.changes.fields_to_fill and not table.changes.needs_load:
            table.update_leftovers(self.company)
            table.report_and_refresh(table.session.write(self.alter_table))

    def alter_table(self) -> list[str]:
        """Like `SqlTable.alter`, but if a fill can bring the missing values, each bookmark only loses those fields."""
        table, session, bookmarks = self.table, self.table.session, self.table.metadata.bookmarks
        if table.changes.needs_load or not (numbers := table.changes.fields_to_fill):
            return table.alter()
        rows = bookmarks.rows(session, table_key=table.key, kind="live")
        descriptions = table.alter()
        for row in rows:
            bookmark = decode_json(row["state"], Bookmark)
            if bookmark and not table.changes.needs_load:
                bookmark = bookmark.without_fields(numbers)
                bookmarks.put(session, **row | {"state": encode_json(bookmark)})
                self._show_in_status(row["company_id"], bookmark)
        return descriptions

    def is_empty(self, name: str) -> bool:
        session, target = self.table.session, self.table.target
        if target.live.position(name) - 1 in target.conversions:
            return False
        column = session.column(target.live, name)
        query = sa.select(column).where(*self.present_rows(()), column.is_not(None)).limit(1)
        return not session.read(lambda: session.query(query))

    def value_after(self, field: Field, after: int | str | None, rows: int) -> object:
        session, column = self.table.session, self._column(field)
        later = sa.select(column.label("value")).where(*self._between(field, after, None))
        batch = later.order_by(column).limit(rows).subquery("batch")
        selected: list[sa.ColumnElement[Any]] = [CountRows(), sa.func.max(batch.c.value)]
        ((found, last),) = session.read(lambda: session.query(sa.select(*selected)))
        return last if found == rows else None

    def count_between(self, field: Field, after: int | str | None, last: int | str | None) -> int:
        session = self.table.session
        return session.read(lambda: session.count(self.table.target.live, *self._between(field, after, last)))

    def write(self, layout: Layout, rows: Sequence[Row], bookmark: Bookmark | None = None) -> int:
        table, session, target = self.table, self.table.session, self.table.target
        positions = [target.layout.names.index(name) for name in layout.names]
        names = [target.live.columns[1 + at].name for at in positions]
        system_id, company = target.identity
        batch = TableSchema(
            "", "bcdesk_values", tuple(map(target.live.column, (company, *names))), target.identity, temporary=True
        )
        conversions = {at: target.conversions[no] for at, no in enumerate(positions) if no in target.conversions}
        distinct = list(layout.by_id(rows).values())
        stored = [(self.company.stored_name, *row) for row in convert_rows(distinct, conversions)]
        written = [name for name in names if name != system_id]

        def work() -> int:
            updated = 0
            if stored:
                versions = self.versions()
                with temporary_table(session, batch, stored):
                    old, new = session.columns(target.live, written), session.columns(batch, written)
                    is_same_row = columns_equal(
                        *(session.columns(each, target.identity) for each in (target.live, batch))
                    )
                    values = dict(zip(written, new, strict=True))
                    updated = session.update(
                        target.live, values, is_same_row, RowsDiffer(old, new), *self.present_rows(())
                    )
                    if versions:
                        versions.record_columns(batch)
            if bookmark:
                self.store_bookmark(bookmark)
            return updated

        if distinct:
            table.check_keys(_as_whole_rows(distinct, positions, len(target.layout.names)), ())
        return session.write(work) if distinct or bookmark else 0

    def write_blanks(self, blanks: Mapping[str, object], versions: FieldRange, bookmark: Bookmark) -> int:
        session, live = self.table.session, self.table.target.live
        columns = dict(zip(blanks, session.columns(live, list(blanks)), strict=True))
        values = {
            name: sa.case((column.is_(None), sa.literal(blanks[name], column.type)), else_=column)
            for name, column in columns.items()
        }
        lacks_a_value = sa.or_(*(column.is_(None) for column in columns.values()))

        def work() -> int:
            if history := self.versions():
                history.record_blanks(blanks, self.present_rows([versions]))
            self.store_bookmark(bookmark)
            return session.update(live, values, *self.present_rows([versions]), lacks_a_value)

        return session.write(work)

    def store_fill(self, bookmark: Bookmark) -> None:
        def work() -> None:
            self.store_bookmark(bookmark)
            self._show_in_status(self.company.id, bookmark)
            if not (bookmark.fill or missing_columns(self.table.layout, bookmark)) and (versions := self.versions()):
                versions.end_fill()
            if not bookmark.fill and self.table.target.flags_deleted:
                self.table.leftover_rows(self.company).date_replaced_fields()

        self.table.prepare_history(self.company)
        self.table.session.write(work)

    def _show_in_status(self, company_id: str, bookmark: Bookmark) -> None:
        """This commits with the bookmark, so a run that is killed cannot leave an unfilled column looking complete."""
        session, results = self.table.session, self.table.metadata.results
        row = results.get(session, table_key=self.table.key, company_id=company_id)
        if row is None or results.missing_columns:
            return
        evidence = decode_json(row["evidence"], Evidence) or Evidence()
        filling = None
        if columns := tuple(column.name for column in missing_columns(self.table.layout, bookmark)):
            read = bookmark.fill.rows_read if bookmark.fill else 0
            filling = Filling(columns, bookmark.as_of, min(99, 100 * read // max(1, bookmark.rows)))
            if row["judged_state"] in (None, "current", "unproved"):
                row["judged_state"] = "changed"
        elif not evidence.finding:
            # As after a load, the last verify says nothing about the values that have arrived since.
            row |= {"last_verified_at": None, "verify_result": None}
        results.put(session, **row | {"evidence": encode_json(replace(evidence, filling=filling))})

    def _column(self, field: Field) -> sa.Column[Any]:
        return self.table.session.column(self.table.target.live, self.table.target.name_of(field.no))

    def _between(self, field: Field, after: int | str | None, last: int | str | None) -> list[Condition]:
        conditions = self.present_rows(())
        if after is not None:
            conditions.append(self._column(field) > after)
        if last is not None:
            conditions.append(self._column(field) <= last)
        return conditions


def _as_whole_rows(rows: Sequence[Row], positions: Sequence[int], width: int) -> list[Row]:
    """The check of codes takes whole rows, and passes over None."""
    columns: list[Sequence[Any]] = [[None] * len(rows)] * width
    for at, values in zip(positions, zip(*rows, strict=True), strict=True):
        columns[at] = values
    return list(zip(*columns, strict=True))
