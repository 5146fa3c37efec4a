import json
from decimal import Decimal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bcdesk.bc.connector.codec import RowCodec
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Column, Layout
from bcdesk.model.tables import Field, Table

GUID = "5f0c1b52-7d0e-4c57-9d0b-2f6f4a1c8e11"


def decode(types, rows, key=(), kind="Normal"):
    fields = tuple(Field(no, f"F{no}", name, kind=kind) for no, name in enumerate(types, 1))
    layout = Layout("T", Table(1, "T", key, fields), tuple(Column(field.name, field) for field in fields))
    return list(RowCodec(layout).decode(msgspec.Raw(json.dumps(rows).encode())))


@pytest.mark.parametrize(
    ("kind", "sent", "stored"),
    [
        ("Text", " Łódź 😀\t", " Łódź 😀\t"),
        ("Code", "007", "007"),
        ("Integer", -2147483647, -2147483647),
        ("Option", 5048250, 5048250),
        ("Boolean", False, False),
        ("BigInteger", "9007199254740993", 9007199254740993),
        ("Duration", "-3456000000", -3456000000),
        ("Decimal", "-76543.210", "-76543.21"),
        ("Decimal", "1000", "1000"),
        ("Decimal", "100.00", "100"),
        ("Decimal", "-0.000", "0"),
        ("Decimal", "0.050", "0.05"),
        ("Decimal", "9" * 18 + "." + "9" * 20, "9" * 18 + "." + "9" * 20),
        ("Date", "9999-12-31", "9999-12-31"),
        ("Date", None, None),
        ("Time", "14:30:25.12", "14:30:25.120"),
        ("Time", "00:00:00", "00:00:00.000"),
        ("Time", None, None),
        ("DateTime", "2024-03-05T14:30:25.1Z", "2024-03-05 14:30:25.100"),
        ("DateTime", None, None),
        ("Guid", GUID, GUID),
        ("Blob", "AAEC", b"\0\1\2"),
        ("Blob", "", None),
    ],
)
def test_a_value_has_one_stored_form(kind, sent, stored):
    value = decode([kind], [[sent]])[0][0]
    assert (value, type(value)) == (stored, type(stored))


@pytest.mark.parametrize(
    ("kind", "sent", "stored"),
    [
        ("Date", None, "1753-01-01"),
        ("Date", "2024-12-31", "2024-12-31"),
        ("Date", "C2024-12-31", "2024-12-31 23:59:59"),
        ("Time", None, "1753-01-01 00:00:00.000"),
        ("Time", "00:00:00", "1754-01-01 00:00:00.000"),
        ("DateTime", None, "1753-01-01 00:00:00.000"),
    ],
)
def test_keys_that_differ_in_bc_differ_in_the_copy(kind, sent, stored):
    assert decode([kind], [[sent]], key=(1,))[0][0] == stored


def test_a_closing_date_in_any_column_flags_its_row_alone():
    day, closing = "2024-12-31", "C2024-12-31"
    rows = decode(["Date", "Date"], [[closing, day], [day, closing], [day, None]])
    assert rows == [(day, day, True), (day, day, True), (day, None, False)]


@given(st.decimals(-(10**17), 10**17, places=20))
def test_no_digit_of_a_decimal_is_lost(number):
    [(text,)] = decode(["Decimal"], [[f"{number:f}"]])
    assert Decimal(text) == number


@pytest.mark.parametrize("sign", ["", "-"])
def test_a_calculated_decimal_is_rounded_away_from_zero(sign):
    assert decode(["Decimal"], [[f"{sign}0.{'2' * 20}5"]], kind="FlowField") == [(f"{sign}0.{'2' * 19}3",)]


@pytest.mark.parametrize(
    ("kind", "sent"),
    [
        *[("Decimal", sent) for sent in (1.5, None, "", "1,5", "1e3", "NaN", "1\n", "٣", "1" * 19, "0." + "1" * 21)],
        *[("Integer", sent) for sent in ("1", 1.0, True, None)],
        *[("BigInteger", sent) for sent in (1, "1_000", " 1", str(2**63))],
        *[("Date", sent) for sent in ("", "03/05/24", "2023-02-29", "20240305")],
        *[("Time", sent) for sent in ("24:00:00", "14:30", "14:30:25.1234")],
        *[("DateTime", sent) for sent in ("2024-03-05T14:30:25", "2024-03-05T14:30:25+01:00")],
        ("Guid", GUID.upper()),
        ("Boolean", 1),
        ("Text", None),
        ("Text", "\ud83d"),
        ("Blob", "not base64!"),
    ],
    ids=ascii,
)
def test_a_value_that_would_need_a_guess_is_refused(kind, sent):
    with pytest.raises(BcdeskError, match=r"table 1 \(T\)") as caught:
        decode([kind], [[sent]])
    assert caught.value.code == "bc.unreadable"


@pytest.mark.parametrize("row", [["a"], ["a", "b", "c"]])
def test_a_row_of_the_wrong_length_is_refused(row):
    with pytest.raises(BcdeskError, match="not as expected"):
        decode(["Text", "Text"], [["a", "b"], row])


def test_an_empty_page_has_no_rows():
    assert decode(["Date"], []) == []
