"""Which of a copy's columns do not have all their values yet."""

from collections.abc import Iterable
from uuid import UUID

from bcdesk.model.destination import Bookmark
from bcdesk.model.layout import CLOSING_COLUMN, Column, Layout, Row
from bcdesk.model.tables import ROW_VERSION, FieldType, Table

BLANKS: dict[str, object] = {
    **dict.fromkeys((FieldType.TEXT, FieldType.CODE), ""),
    **dict.fromkeys((FieldType.INTEGER, FieldType.OPTION, FieldType.BIG_INTEGER, FieldType.DURATION), 0),
    **dict.fromkeys((FieldType.DATE, FieldType.TIME, FieldType.DATE_TIME)),
    FieldType.DECIMAL: "0",
    FieldType.BOOLEAN: False,
    FieldType.GUID: str(UUID(int=0)),
}
"""The blank value of each type in which BC can search for the others."""


def _unnamed_signature(column: Column) -> str:
    return f"{column.field.no}:{column.field.type}:{column.name.casefold()}"


def signature(column: Column) -> str:
    """The field as a bookmark records it."""
    return f"{_unnamed_signature(column)}:{column.field.name}"


def missing_columns(layout: Layout, bookmark: Bookmark) -> list[Column]:
    stored = set(bookmark.fields)
    # The first release stored no field names. For its bookmarks, the table's record finds a field that has changed.
    return [each for each in layout.columns if signature(each) not in stored and _unnamed_signature(each) not in stored]


def identifying_fields(table: Table) -> set[int]:
    """A fill finds rows by these fields, so only a load can bring them."""
    return {*table.key, table.identity, ROW_VERSION}


def date_columns(columns: Iterable[Column]) -> list[Column]:
    return [column for column in columns if column.field.type == FieldType.DATE]


def blanks_of(layout: Layout, columns: Iterable[Column]) -> dict[str, object]:
    """The blank of each column by its name, and of the closing flag if one of them has a share in it."""
    columns = list(columns)
    blanks = {column.name: BLANKS.get(column.field.type) for column in columns}
    if layout.has_closing and date_columns(columns):
        blanks[CLOSING_COLUMN] = False
    return blanks


class UnfilledValues:
    """Lets a row of BC's be compared with the copy's, without the values that the copy cannot be expected to have."""

    def __init__(self, layout: Layout, bookmark: Bookmark | None) -> None:
        self.columns = missing_columns(layout, bookmark) if bookmark else []
        self._fill = fill = bookmark.fill if bookmark else None
        self._first_key = layout.positions[layout.table.key[0]]
        begun = fill.fields if fill else ()
        others = [column for column in self.columns if column.field.is_flow_field or signature(column) not in begun]
        self._never_compared = blanks_of(layout, others).keys()
        self._blanks = [
            (layout.names.index(name), name, blank) for name, blank in blanks_of(layout, self.columns).items()
        ]

    def hide(self, row: Row) -> Row:
        """In a row that the fill has read, NULL stands for BC's blank. In any other row, the values are left out."""
        values, is_read = list(row), self._is_read(row)
        for at, name, blank in self._blanks:
            if not is_read or name in self._never_compared:
                values[at] = None
            elif values[at] is None:
                values[at] = blank
        return tuple(values)

    def _is_read(self, row: Row) -> bool:
        """Only BC knows how texts sort, so a row with such a key counts as read once all rows are."""
        fill, key = self._fill, row[self._first_key]
        if fill is None:
            return False
        return fill.is_read or (isinstance(key, int) and isinstance(fill.after, int) and key <= fill.after)
