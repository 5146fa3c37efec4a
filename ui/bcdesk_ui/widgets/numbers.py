"""Numbers as the system writes them, and grid columns that align them. No amount passes through a float."""

from collections.abc import Callable
from decimal import Decimal
from typing import TypeVar

from PySide6.QtCore import QLocale

from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.grid import GridCell, GridColumn

T = TypeVar("T")


def number_text(number: Decimal | int, places: int = 0) -> str:
    """Shows at least `places` decimals, and more where the number has them, so that nothing is rounded away."""
    whole, _, fraction = f"{Decimal(number).copy_abs():,f}".partition(".")
    fraction, locale = fraction.rstrip("0").ljust(places, "0"), QLocale()
    sign = locale.negativeSign() if number < 0 else ""
    return sign + whole.replace(",", locale.groupSeparator()) + (locale.decimalPoint() + fraction if fraction else "")


def number_column(
    title: str, number: Callable[[T], Decimal | int | None], *, places: int = 0, width: int = 9, tone: Tone = "text"
) -> GridColumn[T]:
    """A right-aligned column. Zero is muted, any other number has `tone`, and None is a dash."""

    def cell(row: T) -> GridCell:
        value = number(row)
        return GridCell("–" if value is None else number_text(value, places), tone if value else "muted")

    return GridColumn(title, cell, width, numeric=True)


def amount_column(title: str, amount: Callable[[T], Decimal | None], tone: Tone = "text") -> GridColumn[T]:
    return number_column(title, amount, places=2, width=13, tone=tone)
