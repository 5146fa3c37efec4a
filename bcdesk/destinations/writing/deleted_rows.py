"""The table beside a copy that takes a kept row once another record needs its key."""

from dataclasses import replace
from operator import methodcaller

import sqlalchemy as sa

from bcdesk.destinations.constructs import Columns, Condition, IsAmong, RowsDiffer, any_row, columns_equal
from bcdesk.destinations.dialect import Ddl, Dialect
from bcdesk.destinations.metadata.records import TableRecord
from bcdesk.destinations.schema.changes import can_widen
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema
from bcdesk.destinations.writing.merge import delete_or_flag
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import COMPANY_COLUMN, DELETED_AT_COLUMN
from bcdesk.model.tables import SYSTEM_ID


def deleted_rows_schema(target: TargetTable) -> TableSchema:
    """The table has no key, since a key can be deleted and taken any number of times."""
    columns = tuple(SqlColumn(column.name, column.sql_type) for column in target.with_retired.columns)
    return replace(target.live.companion("deleted"), columns=columns)


def deleted_rows_steps(
    dialect: Dialect, target: TargetTable, found: TableSchema | None, record: TableRecord | None = None
) -> list[tuple[str, Ddl]]:
    return companion_steps(dialect, target, deleted_rows_schema(target), found, record)


def companion_steps(
    dialect: Dialect, target: TargetTable, wanted: TableSchema, found: TableSchema | None, record: TableRecord | None
) -> list[tuple[str, Ddl]]:
    """The changes that give a table, as it was `found`, the copy's columns. `record` has their former names."""
    if found is None:
        return [(f"create {wanted}", lambda dialect: dialect.create_table(wanted))]
    earlier = {field.no: field.name for field in record.fields} if record else {}
    former_names = {target.name_of(no): name for no, name in earlier.items() if no in target.layout.positions}
    steps: list[tuple[str, Ddl]] = []
    for column in wanted.columns:
        present, former = found.find(column.name), found.find(former_names.get(column.name, ""))
        if present is None and former and not wanted.find(former.name):
            rename = methodcaller("rename_column", found, former.name, column.name)
            steps.append((f"rename {former.name} in {found}", rename))
            present = replace(former, name=column.name)
        if present is None:
            steps.append((f"add {column.name} to {found}", methodcaller("add_column", found, column)))
        elif is_narrower(dialect, present.sql_type, column.sql_type):
            widen = methodcaller("widen", found, present, column.sql_type)
            if widen(dialect):  # SQLite needs no statement.
                steps.append((f"widen {column.name} in {found}", widen))
    return steps


def is_narrower(dialect: Dialect, present: SqlType, wanted: SqlType) -> bool:
    is_same = (present.kind, present.length) == (wanted.kind, wanted.length)
    return can_widen(present, wanted) and not is_same and not dialect.holds(present, wanted)


def move_replaced_rows(session: Session, target: TargetTable, source: TableSchema, company: str) -> int:
    """Moves the rows to be kept that `source` is about to replace. Call this within a transaction.

    Those are flagged rows and, with `keep_deleted`, rows whose record left BC since the last run. Returns the number of
    the latter. The caller guarantees that a record which loses its key, and is not in `source`, is gone.
    """
    if not target.flags_deleted:
        return 0
    table = target.with_retired
    replaced = [session.column(table, COMPANY_COLUMN) == company, *_replacement_conditions(session, target, source)]
    if not target.layout.keep_deleted:
        replaced.append(session.column(table, DELETED_AT_COLUMN).is_not(None))
    if not session.count(table, *replaced):
        return 0
    _ensure_table(session, target)
    newly_deleted = delete_or_flag(session, table, replaced, keep=True)
    deleted_rows = deleted_rows_schema(target)
    columns = session.columns(deleted_rows, table.column_names)
    rows = sa.select(*session.columns(table, table.column_names)).where(*replaced)
    session.change(sa.insert(session.table(deleted_rows)).from_select(columns, rows, include_defaults=False))
    session.delete(table, *replaced)
    return newly_deleted


def _replacement_conditions(session: Session, target: TargetTable, source: TableSchema) -> list[Condition]:
    def column_pairs(*names: str) -> tuple[Columns, Columns]:
        return session.columns(target.with_retired, names), session.columns(source, names)

    arriving, same_key = session.table(source), columns_equal(*column_pairs(*target.key))
    has_id = session.column(target.with_retired, target.identity[0]).is_not(None)
    is_gone = sa.and_(has_id, ~any_row(arriving, columns_equal(*column_pairs(*target.identity))))
    if target.layout.table.endpoint and target.layout.table.identity == SYSTEM_ID:
        # Such an endpoint's id is made from the key. So a record that returns with other values may be a new one.
        differs = RowsDiffer(*column_pairs(*source.column_names))
        is_flagged = session.column(target.with_retired, DELETED_AT_COLUMN).is_not(None)
        is_gone = sa.and_(is_flagged, any_row(arriving, same_key, differs))
    return [IsAmong(*column_pairs(*target.key)), is_gone]


def _ensure_table(session: Session, target: TargetTable) -> None:
    found = session.inspect(target.live.companion("deleted"))
    steps = deleted_rows_steps(session.dialect, target, found)
    if steps and not session.connection.may_change(target.live.schema_name, found):
        raise BcdeskError(
            "sql.permission",
            f"A new record has the key of a deleted row that {target.live} keeps. To keep both, this account would "
            f"have to {', '.join(description for description, _ in steps)}, and it may not.",
            "No row was lost. Ask the database's administrator to run what `bcdesk ddl` prints.",
        )
    for _, step in steps:
        session.run_ddl(step)
