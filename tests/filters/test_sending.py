"""What the connector is sent for a view."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bcdesk.demo.reading.filters import parse_filter
from bcdesk.demo.tables import schema
from bcdesk.filters import FilterError
from bcdesk.filters.sending import MAX_FILTERS, field_filters


@pytest.fixture(scope="session")
def sent(resolve, table):
    def sent(conditions):
        filters = field_filters(resolve(f"WHERE({conditions})").text, table)
        return [(each["field"], each["expression"], each["values"]) for each in filters]

    return sent


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ("Name=CONST(Contoso (UK))", (2, "'Contoso (UK)'", [])),
        ("Name=FILTER(''|@*o'neil*|*)", (2, "''|'@*o''neil*'|*", [])),
        ("Name=FILTER('%1'|a|#2)", (2, "%1|a|%2", ["%1", "#2"])),
        ("Entry No.=FILTER((1..5|7..9)&<>-3)", (3, "(1..5|7..9)&<>-3", [])),
        ("Amount (LCY)=FILTER(1.5..1000|<>1.5)", (4, "%1..%2|<>%1", ["1.5", "1000"])),
        ("Posting Date=FILTER(''|C2024-12-31..{today})", (5, "%1|%2..%3", [None, "C2024-12-31", "2026-01-15"])),
        ("Posting Date=FILTER({today}..2020-01-01)", (5, "%1..%2", ["2026-01-15", "2020-01-01"])),
        ("Seen=FILTER(2024-03-05)", (6, ">=%1&<%2", ["2024-03-04T23:00:00Z", "2024-03-05T23:00:00Z"])),
        ("Start=FILTER(>14:30)", (7, ">%1", ["14:30:00"])),
        ("Open=CONST(Yes)", (8, "1", [])),
        ("Id=CONST('')", (9, "{00000000-0000-0000-0000-000000000000}", [])),
        ("Wait=FILTER(<>0)", (11, "<>%1", ["0"])),
        ("Terms=FILTER(<>'')", (12, "<>''", [])),
        ("Decimals=CONST('2')", (13, "%1", [1])),
        ("Blocked=CONST()", (39, "%1", [0])),
    ],
)
def test_only_what_every_language_reads_alike_stands_in_the_expression(sent, conditions, expected):
    assert sent(conditions) == [expected]


@pytest.mark.parametrize("size", [9, 10])
def test_many_texts_that_look_like_placeholders_stay_quoted_and_get_no_values(sent, size):
    [(_, expression, values)] = sent(f"No.=FILTER({'|'.join(f'#{n}' for n in range(size))})")
    assert (len(values), expression.count("'")) == ((9, 0) if size == 9 else (0, 20))


@pytest.mark.parametrize(("letters", "values"), [(17, 1), (18, 0)])
def test_a_pattern_that_is_longer_than_its_field_is_not_sent_as_a_value(sent, letters, values):
    pattern = f"*{'A' * letters}%*"
    [(_, expression, sent_apart)] = sent(f"No.=FILTER({pattern})")
    assert (expression, sent_apart) == (("%1", [pattern]) if values else (f"'{pattern}'", []))


def test_a_view_may_grow_beyond_the_limits_on_typing_when_it_is_resolved(sent):
    [(_, expression, _)] = sent(f"Name=FILTER({'|'.join(f'{n}+' for n in range(8000))})")
    assert len(expression) > 50_000
    nested = "1"
    for level in range(20):
        nested = f"{level + 2}|<>{level + 2}&({nested})"
    assert sent(f"Entry No.=FILTER({nested})")[0][1].count("(") > 20


def test_a_list_that_needs_too_many_filters_is_refused(sent):
    def amounts(size):
        return f"Amount (LCY)=FILTER({'|'.join(map(str, range(size)))})"

    assert len(sent(amounts(8 * MAX_FILTERS + 1))) == MAX_FILTERS
    with pytest.raises(FilterError, match="lists more"):
        sent(amounts(8 * MAX_FILTERS + 2))


# In ascending order. Filters use every third, so that there are values between their limits.
_VALUES = {
    (4, "Decimal"): [str(number / 2) for number in range(-25, 25)],
    (5, "Date"): [None, *(f"{mark}2024-01-{day:02}" for day in range(1, 26) for mark in ("", "C"))][:50],
    (6, "DateTime"): [f"2024-01-01T10:00:{second:02}{part}Z" for second in range(25) for part in ("", ".5")],
}
_LIMITS = st.integers(0, 16).map(lambda number: 3 * number)
_TERMS = st.tuples(st.sampled_from(["=", "=", "=", "<>", "<", "<=", ">", ">="]), _LIMITS)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.sampled_from(sorted(_VALUES)), st.lists(st.lists(_TERMS, min_size=1, max_size=3), min_size=6, max_size=20))
def test_a_long_list_is_sent_as_several_filters_that_select_the_same(sent, kind, alternatives):
    (no, type_name), values = kind, _VALUES[kind]
    expression = "|".join("&".join(symbol + (values[at] or "''") for symbol, at in each) for each in alternatives)
    field = schema.BcField(no, "Tested", type_name)
    whole = parse_filter(field, expression)
    filters = sent(f"Field{no}=1({expression})")
    assert all(len(own) <= 9 for _, _, own in filters)
    parts = [parse_filter(field, text, own) for _, text, own in filters]
    assert [all(part.test(value) for part in parts) for value in values] == list(map(whole.test, values))
