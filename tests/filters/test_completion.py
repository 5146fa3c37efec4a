from datetime import UTC, datetime

import pytest

from bcdesk.filters import resolve_view
from bcdesk.filters.completion import completions
from bcdesk.model.tables import Field, Table

FIELDS = (
    Field(1, "No.", "Code", length=20),
    Field(2, "Credit Limit (LCY)", "Decimal"),
    Field(3, "Blocked", "Option", members=((0, " "), (1, "Ship"), (2, "It's & all"))),
    Field(4, "Picture", "Blob"),
    Field(5, 'Size "A", = 1', "Date"),
    Field(6, "Field1", "Boolean"),
)
NOW = datetime(2026, 1, 15, 11, tzinfo=UTC)
TABLE = Table(18, "Customer", (1,), FIELDS)


@pytest.mark.parametrize(
    ("before", "typed", "choices"),
    [
        ("wh", "wh", ["WHERE("]),
        ("WHERE(No.=CONST(1), lim", "lim", ['"Credit Limit (LCY)"=']),
        ("WHERE(No.=FILTER('a,(b'),blo", "blo", ["Blocked="]),
        ("WHERE(pic", "pic", []),
        ('WHERE("Credit Limit (LCY)"=c', "c", ["CONST("]),
        ("WHERE(Blocked=FILTER(Ship|", "", ["' '", "Ship", "'It''s & all'"]),
        ("WHERE(Field5=FILTER({today(-1M)}..{today(-7", "{today(-7", ["{today(-7D)}"]),
        ("WHERE(No.=CONST(1))", "", []),
    ],
)
def test_what_is_offered(before, typed, choices):
    start, found = completions(before, TABLE)

    assert (before[start:], found) == (typed, choices)


def test_every_offer_makes_a_view_that_means_that_field():
    numbers = []
    for name in completions("WHERE(", TABLE)[1]:
        for value in completions(f"WHERE({name}FILTER(", TABLE)[1] or ["1"]:
            (condition,) = resolve_view(f"WHERE({name}FILTER({value}))", TABLE, NOW).conditions
        numbers.append(condition.field.no)

    assert numbers == [1, 2, 3, 5, 6]
