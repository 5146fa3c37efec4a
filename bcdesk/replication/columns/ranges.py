"""Choosing the rows of a fill's next requests: a range of keys, and the rows in which a field is not blank."""

import re
from uuid import UUID

from bcdesk.filters.spelling import bc_spelling
from bcdesk.model.destination import FillRange
from bcdesk.model.filling import BLANKS
from bcdesk.model.tables import Field, FieldType
from bcdesk.replication.job import TableJob
from bcdesk.replication.reading import integer_key_field

_WILDCARD = re.compile("[*?@\ufffd]")
"""U+FFFD may stand for something that sorts elsewhere."""
_BOUNDARIES_TRIED = 20


def can_search(field: Field) -> bool:
    """BC may refuse a filter with an ordinal that the option lacks, and a dimension is none of its fields."""
    if field.dimension:
        return False
    return field.type in BLANKS and (field.type != FieldType.OPTION or 0 in dict(field.members))


def not_blank(field_type: str) -> str:
    """The filter expression for all values of the type but its blank."""
    if field_type == FieldType.TEXT:
        return "?*"  # SQL Server takes a text of spaces for an empty one, except in a pattern.
    if field_type == FieldType.GUID:
        return f"<>{bc_spelling(UUID(int=0))}"
    return "<>''" if BLANKS[field_type] in ("", None) else "<>0"


def where_not_blank(view: str, field: Field) -> str:
    return _with_condition(view, field, not_blank(field.type))


def _with_condition(view: str, field: Field, expression: str) -> str:
    condition = f"Field{field.no}=1({expression})"
    return f"{view.removesuffix(')')},{condition})" if view else f"WHERE({condition})"


def next_range(job: TableJob, after: int | str | None, version: int) -> FillRange:
    """A range of about `scan_rows` rows, going by the copy's keys.

    A row can leave a filter on a FlowField and come back unchanged, so such a filter is left out. So is any filter of a
    range that is too large to search, whose pages then make BC look through no more rows than they hold.
    """
    table, live, most = job.layout.table, job.replica.live, job.limits.scan_rows
    field, keys = table.by_number[table.key[0]], None
    last: int | str | None
    if integer_key_field(job.layout) and (ends := live.key_range(field)):
        found = (live.columns.value_after(field, after, rows) for rows in (1, most))
        first, high = (value if isinstance(value, int) else ends.high for value in found)
        if job.view.text and field.type == FieldType.INTEGER:
            high = min(high, first + most - 1)  # BC also has rows between those that the filter picks.
        keys, last = (first, high), None if high == ends.high else high
    else:
        last = _boundary(job, field, after)
    rows = live.columns.count_between(field, after, last)
    is_searchable = rows <= 2 * most
    view = job.view.text if is_searchable and not job.view.on_flow_field else ""
    if keys is None:
        # The first and the last range are open-ended, so the ranges hold every key in whatever order BC sorts them.
        for operator, end in ((">", after), ("<=", last)):
            if end is not None:
                view = _with_condition(view, field, operator + bc_spelling(end))
    return FillRange(keys, view, last, version, rows, is_searchable)


def _boundary(job: TableJob, field: Field, after: int | str | None) -> int | str | None:
    """A value of the first key field that can stand in a filter. It is None if the rest is to be read as one range."""
    if field.type not in (FieldType.CODE, FieldType.TEXT, FieldType.OPTION):
        return None
    columns = job.replica.live.columns
    value = columns.value_after(field, after, job.limits.scan_rows)
    if field.type == FieldType.OPTION:
        return value if isinstance(value, int) and value in dict(field.members) else None
    for _ in range(_BOUNDARIES_TRIED):
        if not isinstance(value, str):
            break
        if not _WILDCARD.search(value):
            return value
        value = columns.value_after(field, value, 1)
    return None
