"""Making one table's rows equal to another's, with statements that every database accepts."""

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
    """Deletes rows, or with `keep` flags them as deleted. Rows that are already flagged are left alone."""
    conditions = [*conditions, *not_flagged(session, schema)]
    if keep:
        return session.update(schema, {DELETED_COLUMN: True, DELETED_AT_COLUMN: now_text()}, *conditions)
    return session.delete(schema, *conditions)


@dataclass(frozen=True)
class Merge:
    """`source` has some of the columns of `into`, and no two of its rows share a key or an identity."""

    session: Session
    source: TableSchema
    into: TableSchema
    key: Sequence[str]
    identity: Sequence[str] = ()
    scope: Sequence[Condition] = ()
    """The conditions that pick the rows of `source`."""
    blanks: Sequence[SqlColumn] = ()
    """Further columns of `into`, which a new row must give an empty value."""

    def _column_pairs(self, names: Sequence[str]) -> tuple[Columns, Columns]:
        return self.session.columns(self.into, names), self.session.columns(self.source, names)

    def _equal_on(self, names: Sequence[str]) -> Condition:
        return columns_equal(*self._column_pairs(names))

    def in_source(self, *names: str) -> Condition:
        return any_row(self.session.table(self.source), self._equal_on(names))

    def displaced(self) -> list[Row]:
        """The ids of the rows whose key the source gives to another record."""
        (old_id,), (new_id,) = self._column_pairs(self.identity[:1])
        conditions = [self._equal_on(self.key), old_id != new_id, *not_flagged(self.session, self.into), *self.scope]
        return self.session.query(sa.select(old_id).where(*conditions))

    def apply(self, rows: int, within: Sequence[Condition] = ()) -> RowCounts:
        """Writes only what differs. `rows` is the number in the source; `within` picks the rows of `into`."""
        deleted = self._resolve_key_changes(within) if self.identity else 0
        updated, inserted = self._update(), self.insert()
        return RowCounts(inserted, updated, rows - inserted - updated, deleted)

    def count_in_place(self) -> int:
        """How many records have the same key on both sides."""
        # The id is hidden from the planner, since a join on it would jump about in both tables.
        is_same = sa.case((self._equal_on(self.identity[:1]), sa.literal_column("1"))).is_not(None)
        query = sa.select(CountRows()).where(self._equal_on(self.key), is_same, *self.scope)
        return int(self.session.query(query)[0][0])

    def apply_in_place(self, rows: int, existing: int) -> RowCounts:
        """A quicker `apply`, for when all `existing` rows of `into` keep their keys, so that none leaves or moves."""
        updated = self._update()
        inserted = self.insert() if rows > existing else 0
        return RowCounts(inserted, updated, rows - inserted - updated)

    def insert(self) -> int:
        """Inserts the rows whose key `into` lacks."""
        session, names = self.session, self.source.column_names
        with_blanks = replace(self.into, columns=(*self.into.columns, *self.blanks))
        columns = session.columns(with_blanks, [*names, *(blank.name for blank in self.blanks)])
        blanks = [sa.literal(empty_value(blank), session.column(with_blanks, blank.name).type) for blank in self.blanks]
        new = sa.select(*session.columns(self.source, names), *blanks).select_from(session.table(self.source))
        new = new.where(~any_row(session.table(self.into), self._equal_on(self.key)), *self.scope)
        return session.change(sa.insert(session.table(with_blanks)).from_select(columns, new, include_defaults=False))

    def _resolve_key_changes(self, within: Sequence[Condition]) -> int:
        """Leaves each key to its own record, and returns the number of rows that had to be deleted for that.

        A renamed record keeps its row if it can, so that the columns which bcdesk does not write stay with it.
        """
        session, same_key = self.session, self._equal_on(self.key)
        old_key, new_key = self._column_pairs(self.key)
        other = session.table(self.into).alias("other")
        other_key = [other.c[column.key] for column in old_key]
        is_taken = sa.exists().select_from(other).where(columns_equal(other_key, new_key)).correlate_except(other)
        values = dict(zip(self.key, new_key, strict=True))
        session.update(self.into, values, self._equal_on(self.identity), ~same_key, ~is_taken, *self.scope)
        # A record whose new key is still taken, as in a swap, leaves and is inserted again.
        moved = [IsAmong(*self._column_pairs(self.identity)), ~self.in_source(*self.key, self.identity[0])]
        (old_id,), (new_id,) = self._column_pairs(self.identity[:1])
        replaced = [IsAmong(old_key, new_key), any_row(session.table(self.source), same_key, old_id != new_id)]
        return sum(session.delete(self.into, *rows, *within) for rows in (moved, replaced))

    def _update(self) -> int:
        old, new = self._column_pairs(self.source.column_names)
        values: dict[str, object] = dict(zip(self.source.column_names, new, strict=True))
        for column in map(self.source.column, self.key):
            # SQL Server matches keys that differ in trailing spaces, so there a text key is written too.
            if column.sql_type.kind is not TypeKind.TEXT or not self.session.dialect.pads_text:
                del values[column.name]
        changed: Condition = RowsDiffer(old, new)
        if self.into.find(DELETED_AT_COLUMN):
            values |= {DELETED_COLUMN: False, DELETED_AT_COLUMN: sa.null()}
            changed = sa.or_(changed, self.session.column(self.into, DELETED_AT_COLUMN).is_not(None))
        if not values:
            return 0
        return self.session.update(self.into, values, self._equal_on(self.key), changed, *self.scope)
