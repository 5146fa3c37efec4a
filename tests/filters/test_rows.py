import random
from datetime import UTC, date, datetime

import pytest

from bcdesk.filters import FilterError, parse_view
from bcdesk.filters.checking import FilterCheck
from bcdesk.filters.choices import chosen_options, date_choices, date_range, options_value, range_ends
from bcdesk.filters.rows import FilterRow, field_choices, rows_of, typed_view, view_of
from bcdesk.filters.spelling import in_quotes

NOW = datetime(2026, 1, 15, 11, tzinfo=UTC)
VALUES = {
    "No.": ["10000..30000", "K*|<>A", "'A,B'", "''"],
    "Entry No.": ["1..5", ">7&<>9", "(1|2)&<5"],
    "Amount (LCY)": ["<>0", "1500.25.."],
    "Posting Date": ["{today(-2Y)}..", "2024-01-01..C2024-12-31", "''"],
    "Seen": ["{minutes(-2H)}..", "2024-03-05"],
    "Open": ["Yes", "false", "1"],
    "Decimals": ["'1'", "'2'|'1'"],
    "Blocked": ["Ship|Credit Memo", "All (incl. VAT)", "<>''", "1..3", "Add-on"],
}


def noise(chance):
    pieces = [*"ab'\",()|&=<>{} ", "..", "),Name=FILTER(", "WHERE("]
    return "".join(chance.choices(pieces, k=chance.randint(1, 6)))


def test_rows_become_text_and_rows_again_with_the_same_meaning(table, resolve):
    chance = random.Random(4)
    for _ in range(150):
        names = chance.choices(list(VALUES), k=chance.randint(0, 3))
        text = f"x{noise(chance)}"
        rows = [*(FilterRow(name, chance.choice(VALUES[name])) for name in names), FilterRow("Name", in_quotes(text))]
        chance.shuffle(rows)

        again = rows_of(view_of(rows), table)

        assert [row.field for row in again] == [row.field for row in rows]
        assert resolve(view_of(again)) == resolve(view_of(rows))
        assert rows_of(view_of(again), table) == again
        assert next(each for each in resolve(view_of(again)).conditions if each.field.no == 2).expression.value == text


def test_no_value_adds_a_condition_or_swallows_one():
    chance, accepted = random.Random(5), 0
    for _ in range(1000):
        rows = [FilterRow(name, f"{noise(chance)}a") for name in ("No.", "Seen")]
        try:
            conditions = parse_view(view_of(rows)).conditions
        except FilterError:
            continue
        accepted += 1
        assert [condition.field.text for condition in conditions] == ["No.", "Seen"]
    assert accepted > 20


@pytest.mark.parametrize("text", ["O'Neil", "Smith, Jones", "Smith (UK), Ltd.", 'The "A" (x)', "a),No.=FILTER(b"])
def test_a_value_with_quotes_commas_or_parentheses_stays_text(text, table, resolve):
    view = view_of(rows_of(view_of([FilterRow("Name", text)]), table))
    assert [condition.expression.value for condition in resolve(view).conditions] == [text]


@pytest.mark.parametrize(
    ("view", "rows"),
    [
        ("SORTING(Field1) WHERE(Field39=1(1|3),Field8=0(1))", [("Blocked", "Ship|'All (incl. VAT)'"), ("Open", "Yes")]),
        ("WHERE(Name=CONST(A & B),No.=CONST())", [("Name", "'A & B'"), ("No.", "''")]),
        ("WHERE(Amount (LCY)=CONST(5),Field13=1(1))", [("Amount (LCY)", "5"), ("Decimals", "'2'")]),
        ("WHERE(Nam=FILTER(A),Field3=FILTER(x))", [("Nam", "A"), ("Entry No.", "x")]),
        ("WHERE(Name=CONST(A*))", None),
        ("WHERE(Name=FILTER(A", None),
    ],
)
def test_text_is_shown_as_rows_only_where_they_mean_the_same(view, rows, table):
    assert rows_of(view, table) == (rows and [FilterRow(*row) for row in rows])


@pytest.mark.parametrize(
    ("typed", "view"),
    [
        ("Document Type=Order", "WHERE(Document Type=FILTER(Order))"),
        ("Type = Charge (Item), Amount (LCY)>=5", "WHERE(Type=FILTER('Charge (Item)'),\"Amount (LCY)\"=FILTER(>=5))"),
        ("Name=Smith, Jones\nOpen=CONST(1)", "WHERE(Name=FILTER(Smith, Jones),Open=CONST(1))"),
        ("Name='a,b=c'", "WHERE(Name=FILTER('a,b=c'))"),
        *((text, text) for text in ("", "Order", "Name=", ",", "where(Name=CONST(A))")),
    ],
)
def test_a_filter_may_be_typed_without_where(typed, view):
    assert typed_view(typed) == view


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("Entry No.", "abc", '"abc" is not a whole number'),
        ("Entry No.", "1|", "A value is missing"),
        ("Name", "a<b", "This is not a filter value"),
        ("Name", "(a", "This is not a filter value"),
        ("Name", "'a", "This quote is not closed"),
        ("", "a", "Choose a field"),
        ("Nam", "a", 'There is no field "Nam"'),
        ("SystemModifiedAt", "{today}..", "look-back window"),
    ],
)
def test_a_row_with_a_mistake_says_so_and_is_never_dropped(field, value, words, table):
    check = FilterCheck(table, NOW)
    assert words in str(check.mistake(FilterRow(field, value)))
    with pytest.raises(FilterError):
        check.resolve(view_of([FilterRow(field, value)]))


def test_only_what_is_accepted_is_offered(table):
    assert not {"Date Filter", "Picture", "Coupled"} & set(field_choices(table))
    for name, is_export, has_week in [
        ("Seen", False, True),
        ("SystemCreatedAt", False, False),
        ("SystemModifiedAt", True, True),
    ]:
        offered = date_choices(name, table, NOW.date(), allow_look_back=is_export)
        assert ("From 7 days ago" in offered) == has_week
        check = FilterCheck(table, NOW, allow_look_back=is_export)
        assert not any(check.mistake(FilterRow(name, value)) for value in offered.values())


def test_ticks_and_calendars_agree_with_the_value(table):
    for name, ticked in (("Blocked", {0, 3, 5048250}), ("Decimals", {1})):
        assert chosen_options(FilterRow(name, options_value(field_choices(table)[name], ticked)), table) == ticked
    assert chosen_options(FilterRow("Blocked", "<>Ship&0..3"), table) == {0, 2, 3}
    for ends in ((date(2024, 1, 1), None), (None, date(2024, 2, 1)), (None, None)):
        assert range_ends(date_range(*ends)) == ends
