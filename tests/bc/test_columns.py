"""A whole column is converted to just what its values would be, one by one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bcdesk.bc import columns
from bcdesk.bc.connector import codec

DECIMALS = st.from_regex(r"-?[0-9]{0,3}(\.[0-9]{0,3})?|-?[019]{17,19}(\.[01]{19,21})?|1\n2|1e3|٣", fullmatch=True)
DATE_TIMES = st.from_regex(r"(0001|2024)-0[12]-[023]0T(00|23|24):[06]0:59(\.[0-9]{0,4})?Z?", fullmatch=True)
GUIDS = st.from_regex(r"[0aF]{8}(-[09f]{4}){3}-[0g]{11,12}\n?", fullmatch=True)
INTEGERS = st.from_regex(r"-?[09]{1,20}|1_0| 1", fullmatch=True)


def outcome(work):
    try:
        return list(work())
    except ValueError:
        return "refused"


@pytest.mark.parametrize(
    ("texts", "convert", "bulk_convert"),
    [
        (DECIMALS, codec.stored_decimal, columns.convert_decimals),
        (DATE_TIMES, codec.stored_date_time, columns.convert_date_times),
        (GUIDS, codec.stored_guid, columns.convert_guids),
        (INTEGERS, codec.stored_integer, columns.convert_integers),
    ],
)
@given(data=st.data())
def test_the_quick_way_agrees_with_the_slow_one(texts, convert, bulk_convert, data):
    column = data.draw(st.lists(texts, min_size=1, max_size=3))

    assert outcome(lambda: columns.convert_column(column, convert, bulk_convert)) == outcome(
        lambda: map(convert, column)
    )
