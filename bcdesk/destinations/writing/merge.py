"""Making one table's rows follow another's, with statements that every database accepts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from bcdesk.destinations.constructs import Columns, Condition, CountRows, IsAmong, RowsDiffer, any_row, columns_equal
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import SqlColumn, TableSchema, TypeKind, empty_value
from bcdesk.model.destination import RowCounts
from bcdesk.model.layout import DELETED_AT_COLUMN, DELETED_COLUMN, Row
from bcdesk.model.values import now_text


def not_flagged(session: Session, schema: TableSchema) -> list[Condition]:
    return [session.column(schema, DELETED_AT_COLUMN).is_(None)] if schema.find(DELETED_AT_COLUMN) else []


def delete_or_flag(session: Session, schema: TableSchema, conditions: Sequence[Condition], keep: bool) -> int:
    """Deletes rows, or flags them."""
    table, conditions = session.table(schema), [*conditions, *not_flagged(session, schema)]
    if not keep:
        return session.change(sa.delete(table).where(*conditions))
    flag = dict(zip(session.columns(schema, [DELETED_COLUMN, DELETED_AT_COLUMN]), (True, now_text()), strict=True))
    return session.change(sa.update(table).values(flag).where(*conditions))


@dataclass(frozen=True)
class Merge:
    """`source` has some of the columns of `into`, and no two of its rows share a key or an identity."""

    session: Session
    source: TableSchema
    into: TableSchema
    key: Sequence[str]
    identity: Sequence[str] = ()
    scope: Sequence[Condition] = ()
    """Picks the rows of `source`."""
    blanks: Sequence[SqlColumn] = ()
    """Further columns of `into`, which a new row must give an empty value."""

    def _both(self, names: Sequence[str]) -> tuple[Columns, Columns]:
        return self.session.columns(self.into, names), self.session.columns(self.source, names)

    def _same(self, names: Sequence[str]) -> Condition:
        return columns_equal(*self._both(names))

    def in_source(self, *names: str) -> Condition:
        return any_row(self.session.table(self.source), self._same(names))

    def displaced(self) -> list[Row]:
        """The ids of the rows whose key the source gives to another record."""
        ours, theirs = self._both(self.identity[:1])
        conditions = [self._same(self.key), ours[0] != theirs[0], *not_flagged(self.session, self.into), *self.scope]
        return self.session.query(sa.select(ours[0]).where(*conditions))

    def apply(self, rows: int, within: Sequence[Condition] = ()) -> RowCounts:
        """Writes only what differs. `rows` is the number in the source; `within` picks the rows of `into`."""
        deleted = self._make_way(within) if self.identity else 0
        updated, inserted = self._update(), self.insert()
        return RowCounts(inserted, updated, rows - inserted - updated, deleted)

    def count_in_place(self) -> int:
        """How many records have the same key on both sides."""
        # The id is hidden from the planner, since a join on it would jump about in both tables.
        is_same = sa.case((self._same(self.identity[:1]), sa.literal_column("1"))).is_not(None)
        return int(self.session.query(sa.select(CountRows()).where(self._same(self.key), is_same, *self.scope))[0][0])

    def apply_in_place(self, rows: int, held: int) -> RowCounts:
        """`apply`, where all the `held` rows are in place, so that none leaves or moves."""
        updated, inserted = self._update(), self.insert() if rows > held else 0
        return RowCounts(inserted, updated, rows - inserted - updated)

    def insert(self) -> int:
        into, source = self.session.table(self.into), self.session.table(self.source)
        names = [column.name for column in self.source.columns]
        wide = replace(self.into, columns=(*self.into.columns, *self.blanks))
        ours = self.session.columns(wide, [*names, *(column.name for column in self.blanks)])
        blanks = [
            sa.literal(empty_value(column), self.session.column(wide, column.name).type) for column in self.blanks
        ]
        new = sa.select(*self.session.columns(self.source, names), *blanks).select_from(source)
        new = new.where(~any_row(into, self._same(self.key)), *self.scope)
        return self.session.change(sa.insert(self.session.table(wide)).from_select(ours, new, include_defaults=False))

    def _make_way(self, within: Sequence[Condition]) -> int:
        """Leaves each key to its own record, so that the columns which bcdesk does not write stay with the record."""
        session, into = self.session, self.session.table(self.into)
        ours, theirs = self._both(self.key)
        other = into.alias("other")
        is_taken = sa.exists().select_from(other).where(columns_equal([other.c[column.key] for column in ours], theirs))
        renaming = sa.update(into).values(dict(zip(ours, theirs, strict=True)))
        session.change(
            renaming.where(
                self._same(self.identity), ~self._same(self.key), ~is_taken.correlate_except(other), *self.scope
            )
        )
        # A record whose new key is still taken, as in a swap, leaves and is inserted again.
        moved = [IsAmong(*self._both(self.identity)), ~self.in_source(*self.key, self.identity[0])]
        (our_id,), (their_id,) = self._both(self.identity[:1])
        replaced = [
            IsAmong(ours, theirs),
            any_row(session.table(self.source), self._same(self.key), our_id != their_id),
        ]
        return sum(session.change(sa.delete(into).where(*rows, *within)) for rows in (moved, replaced))

    def _update(self) -> int:
        # Text keys are among the values: SQL Server matches keys that differ in trailing spaces.
        ours, theirs = self._both([column.name for column in self.source.columns])
        values: dict[object, object] = dict(zip(ours, theirs, strict=True))
        for name in self.key:
            if self.source.column(name).sql_type.kind is not TypeKind.TEXT or not self.session.dialect.pads_text:
                del values[self.session.column(self.into, name)]
        changed: Condition = RowsDiffer(ours, theirs)
        if self.into.find(DELETED_AT_COLUMN):
            flag, since = self.session.columns(self.into, [DELETED_COLUMN, DELETED_AT_COLUMN])
            values |= {flag: False, since: sa.null()}
            changed = sa.or_(changed, since.is_not(None))
        if not values:
            return 0
        statement = sa.update(self.session.table(self.into)).values(values)
        return self.session.change(statement.where(self._same(self.key), changed, *self.scope))
