"""The cells and columns that the Verify page's lists share."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from bcdesk.diagnostics.proof_wording import PARTICULARS
from bcdesk.model.particulars import Particulars
from bcdesk_ui.widgets.grid import GridCell, GridColumn
from bcdesk_ui.widgets.numbers import number_text

T = TypeVar("T")
_WIDTHS = (10, 10, 6, 10)


def value_cell(value: str | None, differs: bool = False) -> GridCell:
    """NULL, an empty text and spaces must not look alike."""
    if value is None:
        return GridCell("NULL", "bad" if differs else "muted")
    if not differs:
        return GridCell(value)
    return GridCell(value if value and value == value.strip() else f'"{value}"', "bad")


def particulars_columns(of: Callable[[T], Particulars], positions: Iterable[int]) -> list[GridColumn[T]]:
    """The columns for those of date, document, number and amount that `positions` picks."""

    def column_at(at: int) -> GridColumn[T]:
        title = PARTICULARS[at]
        return GridColumn(
            title, lambda row: GridCell(of(row).texts(number_text)[at]), _WIDTHS[at], numeric=title == "Amount"
        )

    return list(map(column_at, positions))
