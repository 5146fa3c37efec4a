"""Numbers with the system's separators, for reports and the terminal. No amount passes through a float."""

import locale
from decimal import Decimal
from functools import cache


@cache
def system_separators() -> tuple[str, str]:
    """The separator of thousands, and the decimal point."""
    # Database drivers read the process's locale too, so it is put back at once.
    before = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "")
        conventions = locale.localeconv()
    except locale.Error:
        return ",", "."
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
    point = str(conventions["decimal_point"])
    return str(conventions["thousands_sep"]) or ("." if point == "," else ","), point


def number_text(number: Decimal | int, places: int = 0) -> str:
    """Shows at least `places` decimals, and more where the number has them, so that nothing is rounded away."""
    whole, _, fraction = f"{Decimal(number).copy_abs():,f}".partition(".")
    fraction, (thousands, point) = fraction.rstrip("0").ljust(places, "0"), system_separators()
    return ("-" if number < 0 else "") + whole.replace(",", thousands) + (point + fraction if fraction else "")
