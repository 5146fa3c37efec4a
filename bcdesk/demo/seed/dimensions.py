"""Dimensions, their values, and the sets that postings use."""

from datetime import date
from functools import partial

from bcdesk.demo.seed.builder import NamedValues, SeedBuilder
from bcdesk.demo.seed.companies import AREAS, CONTRACTS, CUSTOMERS, DEPARTMENTS, DIMENSION_SETS

# The first two are the global dimensions.
_DIMENSIONS = {"DEPARTMENT": DEPARTMENTS, "AREA": AREAS, "CONTRACT": CONTRACTS}


def setup_values() -> NamedValues:
    """The fields of General Ledger Setup that name the dimensions."""
    shortcuts = {f"Shortcut Dimension {no} Code": code for no, code in enumerate(_DIMENSIONS, 1)}
    return {"Global Dimension 1 Code": "DEPARTMENT", "Global Dimension 2 Code": "AREA", **shortcuts}


def entry_values(dimension_set: int) -> NamedValues:
    """The fields in which entries and documents hold a set."""
    values: dict[str, object] = {"Dimension Set ID": dimension_set}
    for no, code in enumerate(DIMENSION_SETS[dimension_set][:2], 1):
        names = (f"Global Dimension {no} Code", f"Shortcut Dimension {no} Code", f"Initial Entry Global Dim. {no}")
        values |= dict.fromkeys(names, code)
    return values


def add_to(builder: SeedBuilder) -> None:
    for position, (dimension, values) in enumerate(_DIMENSIONS.items()):
        add = partial(builder.add, day=date(2020, 1, 1) if position else None)
        add(348, {"Code": dimension, "Name": dimension.title(), "Code Caption": f"{dimension.title()} Code"})
        for code, name in values.items():
            shared = {
                "Dimension Code": dimension,
                "Dimension Value ID": builder.next_number(349),
                "Global Dimension No.": position + 1,
            }
            add(349, {"Code": code, "Name": name}, shared)
            for number, codes in enumerate(DIMENSION_SETS):
                if codes[position] == code:
                    add(480, {"Dimension Set ID": number, "Dimension Value Code": code}, shared)
    for party in CUSTOMERS[:8]:
        default = {"Dimension Code": "DEPARTMENT", "Dimension Value Code": "SALES"}
        builder.add(352, {"Table ID": 18, "No.": party.no, **default})
