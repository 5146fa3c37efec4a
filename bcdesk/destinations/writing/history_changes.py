"""What must change before a history table has the columns of its copy."""

from dataclasses import replace

from bcdesk.destinations.dialect import Ddl, Dialect
from bcdesk.destinations.metadata.records import TableRecord
from bcdesk.destinations.schema.changes import can_widen
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import TableSchema, derived_name
from bcdesk.destinations.writing.deleted_rows import companion_steps, is_narrower
from bcdesk.destinations.writing.history import (
    KEY_INDEX,
    VALID_FROM,
    VALID_TO,
    history_location,
    history_schema,
    is_history,
)
from bcdesk.model.errors import InputError


def inspect_history(session: Session, target: TargetTable) -> TableSchema | None:
    """Call this within a transaction. Someone else's table of that name is refused, if the history is to be kept."""
    found = session.inspect(history_location(target.live))
    if found is None or is_history(session, found):
        return found
    if not target.layout.history:
        return None
    raise InputError(
        "sql.table_taken",
        f"{found} already exists, and bcdesk did not make it as the history of {target.live}.",
        "Rename it, choose another output name in the project, or turn history off for the table.",
    )


def refuse_history_as_output(session: Session, existing: TableSchema | None) -> None:
    if existing and is_history(session, existing):
        raise InputError(
            "sql.table_taken", f"{existing} is the history of another table.", "Choose another output name."
        )


def history_steps(
    dialect: Dialect, target: TargetTable, found: TableSchema | None, record: TableRecord | None = None
) -> list[tuple[str, Ddl]]:
    """A history that is turned off still follows the copy's columns, so that it fits when it is turned on again."""
    if not (found or target.layout.history):
        return []
    wanted = history_schema(dialect, target)
    _check(dialect, target, wanted)
    if found and target.layout.history:
        _require_types(dialect, target, found)
    steps = companion_steps(dialect, target, wanted, found, record)
    index = next((index for index in wanted.indexes if index.role == KEY_INDEX), None)
    if found and index and steps:
        key = ((found.find(name), wanted.column(name)) for name in target.key[1:])
        if any(old and is_narrower(dialect, old.sql_type, new.sql_type) for old, new in key):
            # SQL Server cannot change the type of a column that is in an index.
            name = derived_name(KEY_INDEX, found.name)
            steps.insert(0, (f"drop {name}", lambda dialect: [dialect.drop_index(found, name)]))
            steps.append((f"index the key of {found}", lambda dialect: [dialect.create_index(wanted, index)]))
    return steps


def _require_types(dialect: Dialect, target: TargetTable, found: TableSchema) -> None:
    """If someone has changed a type only in the copy, the database would round or convert the history's values."""
    for column in target.live.columns:
        if present := found.find(column.name):
            old, new = present.sql_type, column.sql_type
            if old.kind != new.kind and not (can_widen(old, new) or dialect.holds(old, new)):
                raise InputError(
                    "sql.column_type",
                    f"{found}.{present.name} is {old.declared}, which cannot hold every value of its field exactly.",
                    f"Change it to {dialect.type_sql(new)}, as in {target.live}.",
                )


def _check(dialect: Dialect, target: TargetTable, wanted: TableSchema) -> None:
    if taken := next(filter(None, map(target.with_retired.find, (VALID_FROM, VALID_TO))), None):
        raise InputError(
            "sql.table_taken",
            f"{target.live} has a column {taken.name}, and its history needs that name.",
            "Give the field another MappedName in the mapping.",
        )
    if problem := dialect.name_problem(wanted.name):
        raise InputError(
            "sql.limit",
            f'The name "{wanted.name}" cannot be used in {dialect.title}: {problem}.',
            "Choose a shorter output in the project.",
        )
    dialect.check(replace(wanted, name=target.live.name))
