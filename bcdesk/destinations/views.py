"""The view beside each table: option names in place of ordinals, and decimals as numbers."""

from collections.abc import Sequence

from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.records import StoredField
from bcdesk.destinations.shape import Shape
from bcdesk.model.tables import FieldType


def view_query(dialect: Dialect, table: Shape, names: Sequence[str], fields: Sequence[StoredField]) -> str:
    """`names` are in the table's own order, so that a new column comes last, as PostgreSQL demands of a view."""
    by_name = {field.name.casefold(): field for field in fields}
    columns = []
    for name in names:
        quoted = dialect.quote(name)
        shown = _shown(dialect, quoted, by_name.get(name.casefold()))
        columns.append(quoted if shown == quoted else f"{shown} AS {quoted}")
    return "SELECT\n\t" + ",\n\t".join(columns) + f"\nFROM {dialect.name_of(table)}"


def _shown(dialect: Dialect, column: str, field: StoredField | None) -> str:
    if field and field.type == FieldType.DECIMAL:
        return dialect.as_number(column)
    if field and field.type == FieldType.OPTION and field.members and not field.spellings:
        names = " ".join(f"WHEN {int(ordinal)} THEN {dialect.literal(name.strip())}" for ordinal, name in field.members)
        return f"CASE {column} {names} ELSE {dialect.as_text(column)} END"
    return column
