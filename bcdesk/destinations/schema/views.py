"""The view beside each table: option names in place of ordinals, and other values in the form that reports can use."""

import re
from collections.abc import Sequence

from bcdesk.destinations.constructs import Condition, InDatabaseCollation
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.metadata.records import StoredField, TableRecord
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import SqlColumn, TableSchema, TypeKind
from bcdesk.model.layout import COMPANY_COLUMN
from bcdesk.model.tables import FieldType

_FACTOR = re.compile(r"factor$", re.IGNORECASE)
"""A currency factor can be tiny, so rounding it changes amounts. It is far too small to overflow .NET's decimal."""


def view_query(dialect: Dialect, table: TableSchema, names: Sequence[str], record: TableRecord) -> str:
    by_name = {field.name.casefold(): field for field in record.fields}
    columns = []
    for name in names:
        quoted = dialect.quote(name)
        shown = _view_expression(dialect, table.column(name), by_name.get(name.casefold()), record.key)
        columns.append(quoted if shown == quoted else f"{shown} AS {quoted}")
    return "SELECT\n\t" + ",\n\t".join(columns) + f"\nFROM {dialect.name_of(table)}"


def _view_expression(dialect: Dialect, sql_column: SqlColumn, field: StoredField | None, key: Sequence[int]) -> str:
    column = dialect.quote(sql_column.name)
    if field is None:
        return dialect.as_ordinary_text(column) if sql_column.name.casefold() == COMPANY_COLUMN else column
    if field.type == FieldType.DECIMAL:
        if dialect.views_round and _FACTOR.search(field.field_name):
            return column
        return dialect.as_number(column, sql_column.sql_type)
    if field.type == FieldType.OPTION and field.members and not field.spellings:
        names = " ".join(f"WHEN {int(ordinal)} THEN {dialect.literal(name.strip())}" for ordinal, name in field.members)
        return f"CASE {column} {names} ELSE {dialect.as_text(column)} END"
    if _is_exact_text(sql_column, field, key) and not field.exact_in_view:
        return dialect.as_ordinary_text(column)
    return column


def _is_exact_text(column: SqlColumn, field: StoredField, key: Sequence[int]) -> bool:
    """An adopted column is left alone: another collation could give a varchar another code page."""
    is_exact = field.type == FieldType.CODE or field.no in key
    return is_exact and column.sql_type.kind is TypeKind.TEXT and not field.kept


def ambiguous_key_fields(
    session: Session, target: TargetTable, record: TableRecord, scope: Sequence[Condition]
) -> set[int]:
    """The text fields of the key, if the database's own collation takes two keys for one, such as M3 and M³.

    Through such a view a look-up would find the wrong row, and a join would count amounts twice.
    """
    texts = {
        target.name_of(field.no): field.no
        for field in record.fields
        if field.no in record.key and _is_exact_text(target.live.column(field.name), field, record.key)
    }
    if not (texts and session.dialect.views_change_collation):
        return set()
    key = [
        InDatabaseCollation(column) if name in texts else column
        for name, column in zip(target.key, session.columns(target.live, target.key), strict=True)
    ]
    return set(texts.values()) if session.has_duplicates(target.live, key, *scope) else set()
