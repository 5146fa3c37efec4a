import operator
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from bcdesk.filters import FilterError
from bcdesk.filters.tree import AllOf, Between, Compare

_OPERATORS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
_OPERATORS[">="] = operator.ge
_PIECES = st.sampled_from(
    [
        *"|&()<>=@*?'\"{}%,. -10a\u00a0",
        *("..", "''", "Ship", "1.5", "true", "14:30", "2024-03-05", "C2024-12-31", "9999-12-31", "0001-01-01"),
        *("T23:30", "Z", "+14:00", "{today}", "{today(-1M)}", "{minutes(-1H)}", "),Field2=1(", "WHERE(", "SORTING("),
    ]
)
_NOISE = st.lists(_PIECES | st.characters(), max_size=6).map("".join)
_VIEWS = st.builds("WHERE(Field{}={}({}))".format, st.sampled_from([*range(14), 39]), st.integers(0, 1), _NOISE)


def holds(expression, value):
    if isinstance(expression, Compare):
        return _OPERATORS[expression.operator](value, expression.value)
    if isinstance(expression, Between):
        return expression.low <= value <= expression.high
    return (all if isinstance(expression, AllOf) else any)(holds(part, value) for part in expression.parts)


@settings(max_examples=1000, deadline=None)
@given(_VIEWS | _NOISE | _NOISE.map("WHERE({}".format))
def test_any_text_is_refused_at_a_place_or_survives_a_round_trip(resolve, text):
    try:
        resolved = resolve(text)
    except FilterError as error:
        place = (error.position, error.end)
    else:
        place = (0, 0)
        # A range with one moving end may be empty for now, which is refused once both ends are fixed.
        assert resolved.moving or resolve(resolved.text).conditions == resolved.conditions
        assert resolve(resolved.unresolved).unresolved == resolved.unresolved
    assert 0 <= place[0] <= place[1] <= len(text)


@settings(deadline=None)
@given(st.text(st.sampled_from("'\"|&()<>=.,% a") | st.characters(exclude_categories=["C"], exclude_characters="*?@{")))
def test_a_quoted_text_stays_one_value(resolve, text):
    quoted = text[:40].replace("'", "''")
    [condition] = resolve(resolve(f"WHERE(Name=CONST('{quoted}'))").text).conditions
    assert condition.expression == Compare("=", text[:40])


_NUMBERS = range(-4, 5)
_TERMS = st.builds(
    lambda symbol, limit: (f"{symbol}{limit}", {n for n in _NUMBERS if _OPERATORS[symbol](n, limit)}),
    st.sampled_from(sorted(_OPERATORS)),
    st.integers(-3, 3),
) | st.builds(lambda low, more: (f"{low}..{low + more}", set(range(low, low + more + 1))), *[st.integers(0, 2)] * 2)
_FILTERS = st.recursive(
    _TERMS,
    lambda inner: (
        st.builds(lambda a, b: (f"({a[0]}&{b[0]})", a[1] & b[1]), inner, inner)
        | st.builds(lambda a, b, c: (f"({a[0]}|{b[0]}&{c[0]})", a[1] | (b[1] & c[1])), inner, inner, inner)
    ),
    max_leaves=10,
)


@settings(deadline=None)
@given(_FILTERS, _FILTERS)
def test_two_filters_on_a_field_select_what_both_select(resolve, one, other):
    resolved = resolve(f"WHERE(Entry No.=FILTER({one[0]}),Field3=1({other[0]}))")
    for text in (resolved.text, resolved.unresolved):
        [condition] = resolve(text).conditions
        assert {n for n in _NUMBERS if holds(condition.expression, n)} == one[1] & other[1]


@settings(deadline=None)
@given(
    st.sampled_from([date(2026, 3, 29), date(2026, 10, 25), date(2026, 3, 8), date(2026, 4, 5)]),
    st.sampled_from(["Europe/Copenhagen", "America/Havana", "Australia/Lord_Howe"]),
    st.sampled_from(sorted(_OPERATORS)),
)
def test_a_date_on_a_date_time_field_compares_like_the_local_day(resolve, day, zone, symbol):
    [condition] = resolve(f"WHERE(Seen=FILTER({symbol}{day}))", zone=zone).conditions
    for half_hours in range(-48, 96):
        moment = datetime.combine(day, time(), ZoneInfo("UTC")) + timedelta(minutes=30 * half_hours)
        assert holds(condition.expression, moment) == _OPERATORS[symbol](moment.astimezone(ZoneInfo(zone)).date(), day)
