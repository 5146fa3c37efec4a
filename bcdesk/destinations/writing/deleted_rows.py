"""The table beside a copy that takes a kept row once another record needs its key."""

from dataclasses import replace
from functools import partial
from typing import Any

import sqlalchemy as sa

from bcdesk.destinations.constructs import Condition, IsAmong, RowsDiffer, any_row, columns_equal
from bcdesk.destinations.dialect import Ddl, Dialect
from bcdesk.destinations.metadata.records import TableRecord
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import INTEGER_KINDS, SqlColumn, SqlType, TableSchema, TypeKind, derived_name
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import COMPANY_COLUMN, DELETED_AT_COLUMN, DELETED_COLUMN
from bcdesk.model.tables import SYSTEM_ID
from bcdesk.model.values import now_text


def deleted_rows_name(table: TableSchema) -> str:
    return derived_name("deleted", table.name)


def deleted_rows_schema(target: TargetTable) -> TableSchema:
    """It has no key, since a key can be deleted and taken any number of times."""
    columns = tuple(SqlColumn(column.name, column.sql_type) for column in target.whole.columns)
    return TableSchema(target.live.schema_name, deleted_rows_name(target.live), columns)


def deleted_rows_steps(
    dialect: Dialect, target: TargetTable, found: TableSchema | None, record: TableRecord | None = None
) -> list[tuple[str, Ddl]]:
    """What gives the table, as it was `found`, the copy's columns. `record` has their names before any renaming."""
    wanted = deleted_rows_schema(target)
    if found is None:
        return [(f"create {wanted}", lambda dialect: dialect.create_table(wanted))]
    earlier = {field.no: field.name for field in record.fields} if record else {}
    former_names = {target.name_of(no): name for no, name in earlier.items() if no in target.layout.positions}
    steps: list[tuple[str, Ddl]] = []
    for column in wanted.columns:
        present, former = found.find(column.name), found.find(former_names.get(column.name, ""))
        if present is None and former and not wanted.find(former.name):
            steps.append((f"rename {former.name} in {found}", partial(_rename, found, former.name, column.name)))
            present = replace(former, name=column.name)
        if present is None:
            steps.append((f"add {column.name} to {found}", partial(_add, found, column)))
        elif _is_narrower(dialect, present.sql_type, column.sql_type) and dialect.widen(
            found, present, column.sql_type
        ):
            steps.append((f"widen {column.name} in {found}", partial(_widen, found, present, column.sql_type)))
    return steps


def _is_narrower(dialect: Dialect, present: SqlType, wanted: SqlType) -> bool:
    can_grow = present.kind is wanted.kind is TypeKind.TEXT or (
        present.kind in INTEGER_KINDS and wanted.kind in INTEGER_KINDS
    )
    is_same = (present.kind, present.length) == (wanted.kind, wanted.length)
    return can_grow and not is_same and not dialect.holds(present, wanted)


def _rename(table: TableSchema, old: str, new: str, dialect: Dialect) -> list[str]:
    return dialect.rename_column(table, old, new)


def _add(table: TableSchema, column: SqlColumn, dialect: Dialect) -> list[str]:
    return dialect.add_column(table, column)


def _widen(table: TableSchema, column: SqlColumn, wanted: SqlType, dialect: Dialect) -> list[str]:
    return dialect.widen(table, column, wanted)


def move_replaced_rows(session: Session, target: TargetTable, source: TableSchema, company: str) -> int:
    """Within a transaction: moves the rows to be kept that `source` is about to replace.

    Those are flagged rows and, with `keep_deleted`, rows whose record left BC since the last run. Returns the number of
    the latter. The caller vouches that a record which loses its key, and is not in `source`, is gone.
    """
    if not target.flags_deleted:
        return 0
    table = target.whole
    deleted_at = session.column(table, DELETED_AT_COLUMN)
    replaced = [session.column(table, COMPANY_COLUMN) == company, *_replaced_by(session, target, source)]
    if not target.layout.keep_deleted:
        replaced.append(deleted_at.is_not(None))
    if not session.count(table, *replaced):
        return 0
    _require_table(session, target)
    flag = {session.column(table, DELETED_COLUMN): True, deleted_at: now_text()}
    newly_deleted = session.change(sa.update(session.table(table)).values(flag).where(*replaced, deleted_at.is_(None)))
    names = [column.name for column in table.columns]
    beside = deleted_rows_schema(target)
    rows = sa.select(*session.columns(table, names)).where(*replaced)
    insert = sa.insert(session.table(beside)).from_select(session.columns(beside, names), rows, include_defaults=False)
    session.change(insert)
    session.change(sa.delete(session.table(table)).where(*replaced))
    return newly_deleted


def _replaced_by(session: Session, target: TargetTable, source: TableSchema) -> list[Condition]:
    def both(*names: str) -> tuple[list[sa.Column[Any]], list[sa.Column[Any]]]:
        return session.columns(target.whole, names), session.columns(source, names)

    arriving, same_key = session.table(source), columns_equal(*both(*target.key))
    has_id = session.column(target.whole, target.identity[0]).is_not(None)
    is_gone = sa.and_(has_id, ~any_row(arriving, columns_equal(*both(*target.identity))))
    if target.layout.table.endpoint and target.layout.table.identity == SYSTEM_ID:
        # Such an endpoint's id is made from the key. So a record that returns with other values may be a new one.
        differs = RowsDiffer(*both(*(column.name for column in source.columns)))
        is_flagged = session.column(target.whole, DELETED_AT_COLUMN).is_not(None)
        is_gone = sa.and_(is_flagged, any_row(arriving, same_key, differs))
    return [IsAmong(*both(*target.key)), is_gone]


def _require_table(session: Session, target: TargetTable) -> None:
    schema_name = target.live.schema_name
    found = session.connection.inspect(schema_name, deleted_rows_name(target.live))
    steps = deleted_rows_steps(session.dialect, target, found)
    if steps and not session.connection.may_change(schema_name, found):
        raise BcdeskError(
            "sql.permission",
            f"A new record has the key of a deleted row that {target.live} keeps. To keep both, this account would "
            f"have to {', '.join(description for description, _ in steps)}, and it may not.",
            "No row was lost. Ask the database's administrator to run what `bcdesk ddl` prints.",
        )
    for _, step in steps:
        session.run_ddl(step)
