import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest

from bcdesk.filters import FilterError, parse_view, without_look_back
from bcdesk.filters.parser import MAX_CHARACTERS, MAX_DEPTH
from bcdesk.filters.syntax import View
from bcdesk.filters.tree import AnyOf, Between, Compare, Pattern


@pytest.mark.parametrize(
    "view",
    [
        "WHERE(Blocked=CONST(Ship),No.=FILTER(A*))",
        "where(field39=0(1),field1=1(a*))",
        'WHERE("No."=filter(\'A*\'), "Blocked"=const("ship"))',
        " Where ( Nummer = Filter ( (A*) ) ,\r\n\u00a0blocked = Filter ( =1 ) ) ",
        "WHERE(No=FILTER(A*|a*)) WHERE(39=CONST(1))",
        "VERSION(1) SORTING(Field2) ORDER(1) WHERE(Field1=1(A*),Field39=1(1))",
        "SORTING(No.,Amount (LCY)) ORDER(Descending) WHERE(No.=FILTER(A*),Blocked=FILTER(Ship))",
    ],
)
def test_every_spelling_gives_the_same_view(resolve, view):
    resolved = resolve(view)
    assert resolved.text == resolved.unresolved == "WHERE(Field1=1(A*),Field39=1(1))"
    assert resolved.description == "No.: A*; Blocked: Ship"
    assert not resolved.moving
    assert not resolved.on_flow_field


@pytest.mark.parametrize("view", ["", " \n", "WHERE()", "SORTING(Name)", View()])
def test_a_view_without_conditions_is_empty(resolve, view):
    resolved = resolve(view)
    assert (resolved.text, resolved.unresolved, resolved.description, resolved.conditions) == ("", "", "", ())


@pytest.mark.parametrize(
    ("condition", "sent"),
    [
        ("Entry No.=FILTER(5999|8100..8490)", "Field3=1(5999|8100..8490)"),
        ("Entry_No=FILTER(..1299|1400..)", "Field3=1(..1299|1400..)"),
        ("Løbenr.=FILTER(>50 & <100 & <>+070)", "Field3=1(>50&<100&<>70)"),
        ("Entry No.=FILTER(30|(>=10&<=20))", "Field3=1(30|(>=10&<=20))"),
        ("Entry No.=FILTER(30|>=10&<=20)", "Field3=1(30|(>=10&<=20))"),
        ("Entry No.=FILTER(1|2),Entry No.=FILTER(>1)", "Field3=1((1|2)&>1)"),
        ("Amount (LCY)=FILTER(-1.50..0.12345678901234567891)", "Field4=1(-1.5..0.12345678901234567891)"),
        ("Big=CONST(9007199254740993)", "Field10=1(9007199254740993)"),
        ("Name=FILTER(@*co?*|<>*A/S)", "Field2=1(@*co?*|<>*A/S)"),
        ("Name=FILTER(@'*Smith & Sons*')", "Field2=1('@*Smith & Sons*')"),
        ("Name=FILTER(O'Brien|'O''Neil'|Smith, John)", "Field2=1('O''Brien'|'O''Neil'|'Smith, John')"),
        ("Name=CONST(Smith & Sons (UK))", "Field2=1('Smith & Sons (UK)')"),
        ("Name=CONST('a),Field1=0(b')", "Field2=1('a),Field1=0(b')"),
        ("Name=FILTER('A.'..'B..')", "Field2=1('A.'..'B..')"),
        ("Name=FILTER('%me'|' a '|'{today}'|t)", "Field2=1('%me'|' a '|'{today}'|t)"),
        ("Name=CONST()", "Field2=1('')"),
        ("No.=FILTER(größe|' a ')", "Field1=1(GRÖßE|A)"),
        ("Blocked=FILTER(''|credit memo|'All (incl. VAT)'|Add-on)", "Field39=1(0|2|3|5048250)"),
        ('Blocked=FILTER(<>" ")', "Field39=1(<>0)"),
        ("Blocked=CONST(All (incl. VAT))", "Field39=1(3)"),
        ("Decimals=FILTER('1')", "Field13=1(0)"),
        ("Decimals=FILTER(2)", "Field13=1(1)"),
        ("Field13=1(1)", "Field13=1(1)"),
        ("Open=CONST(Yes)", "Field8=1(1)"),
        ("Open=FILTER(false)", "Field8=1(0)"),
        ("Posting Date=FILTER(''|2024-12-31..c2024-12-31)", "Field5=1(''|2024-12-31..C2024-12-31)"),
        ("Start=FILTER(8:00..14:30:25.12)", "Field7=1(08:00:00..14:30:25.120)"),
        ("Id=CONST(0123abcd-0000-0000-0000-00000000000f)", "Field9=1({0123ABCD-0000-0000-0000-00000000000F})"),
        ("Id=FILTER(<>{00000000-0000-0000-0000-000000000000})", "Field9=1(<>{00000000-0000-0000-0000-000000000000})"),
        ("Wait=FILTER(>0),Terms=FILTER(<>'')", "Field11=1(>0),Field12=1(<>'')"),
    ],
)
def test_what_is_sent_to_bc(resolve, condition, sent):
    assert resolve(f"WHERE({condition})").text == f"WHERE({sent})"


@pytest.mark.parametrize(
    ("marked", "says"),
    [
        ("^Blocked=CONST(0)", "WHERE("),
        ("WHERE(Blocked=^0)", "CONST( or FILTER("),
        ("WHERE(Entry No.^>5)", "equals sign"),
        ("WHERE(Open=CONST(1) ^Name=CONST(a))", "comma"),
        ("WHERE(Open=CONST(1),^)", "field's name"),
        ("WHERE(Name=FILTER(a)^", "parenthesis is missing"),
        ("WHERE(Name=FILTER(a))^)", "closes nothing"),
        ("WHERE(Name=FILTER(^))", "value is missing"),
        ("WHERE(Name=FILTER(a|^))", "value is missing"),
        ("WHERE(Name=FILTER(..^))", "value is missing"),
        ("WHERE(Name=FILTER(a ^(b)))", "single quotes"),
        ("WHERE(Name=FILTER(a^...b))", "single quotes"),
        ("WHERE(Name=FILTER(^'a))", "not closed"),
        ("WHERE(Name=FILTER(^‘a’))", "straight"),
        ("WHERE(Name=FILTER(^a\nb))", "line break"),
        ("WHERE(Name=FILTER(^%me))", "signed in"),
        ('WHERE(Name=FILTER(^"a|b"))', "whole filter"),
        ("WHERE(Name=FILTER(a..^b*))", "plain values"),
        ("WHERE(Name=FILTER(^@))", "follow the @"),
        ("WHERE(Name=CONST(^a*))", "Write FILTER"),
        ("WHERE(Name=FILTER(^{today}))", "holds text"),
        ("WHERE(No.=CONST(^10000..20000))", "Write FILTER"),
        ("WHERE(No.=FILTER(^10000,20000))", "Separate values with |"),
        ("WHERE(No.=CONST(^123456789012345678901))", "at most 20"),
        ("WHERE(^Blokced=CONST(0))", 'Did you mean "Blocked"?'),
        ("WHERE(^Field99=0(0))", 'no field "Field99"'),
        ("WHERE(^DateTime=FILTER({today}))", 'no field "DateTime"'),
        ("WHERE(^Beløb=CONST(0))", "Field4 (Amount (LCY)) or Field10 (Big)"),
        ("WHERE(^Coupled=CONST(0))", "removed"),
        ("WHERE(^Picture=CONST(0))", "cannot be filtered"),
        ("WHERE(Blocked=FILTER(Ship|^Shipp))", 'Did you mean "Ship"?'),
        ("WHERE(Blocked=CONST(^4))", "Add-on (5048250)"),
        ("WHERE(Decimals=CONST(^1))", "Field13=1(1)"),
        ("WHERE(Entry No.=CONST(^2147483648))", "can hold"),
        ("WHERE(Entry No.=FILTER(^1*))", "whole number"),
        ("WHERE(Entry No.=FILTER(^10..5))", "backwards"),
        ("WHERE(Balance=FILTER(>^1,5))", "1500.25"),
        ("WHERE(Balance=FILTER(>^1.500))", "Write 1500 or 1.5."),
        ("WHERE(Balance=FILTER(>^1e3))", "1500.25"),
        ("WHERE(Open=CONST(^Ja))", "Yes or No"),
        ("WHERE(Posting Date=FILTER(^01/02/24..))", "2024-03-05"),
        ("WHERE(Posting Date=FILTER(..^t))", "{today}"),
        ("WHERE(Posting Date=FILTER(^w))", "work date"),
        ("WHERE(Posting Date=FILTER(^2023-02-29))", "not a date"),
        ("WHERE(Posting Date=FILTER(^1752-12-31..))", "1753"),
        ("WHERE(Posting Date=FILTER(^C2024-12-31..2024-12-31))", "backwards"),
        ("WHERE(Start=FILTER(^{minutes(-5M)}..))", "14:30"),
        ("WHERE(Wait=FILTER(>^5))", "compared with 0"),
        ("WHERE(Terms=CONST(^1M))", "blank"),
    ],
)
def test_a_mistake_is_shown_at_its_place(resolve, marked, says):
    with pytest.raises(FilterError) as raised:
        resolve(marked.replace("^", ""))
    assert raised.value.position == marked.index("^")
    assert says in str(raised.value)


def test_the_message_shows_the_place(resolve):
    with pytest.raises(FilterError, match=r'at character 18, where it reads "Ja\)\)"') as raised:
        resolve("WHERE(Open=CONST(Ja))")
    assert (raised.value.position, raised.value.end) == (17, 19)


def test_calculated_fields_are_flagged(resolve):
    assert resolve("WHERE(Open=CONST(1),Balance=FILTER(>0))").on_flow_field


def test_a_flowfilter_is_refused_with_a_step_that_helps(resolve):
    with pytest.raises(FilterError, match="is a FlowFilter") as raised:
        resolve("WHERE(Date Filter=FILTER(..2024-12-31))")
    assert raised.value.next_step.startswith("Remove the condition.")


def test_conditions_are_available_as_typed_values(resolve):
    resolved = resolve("WHERE(Posting Date=FILTER(''|{today}..),Field4=1(1..2.5),Name=FILTER(<>@a*))")
    assert [(each.field.no, each.expression) for each in resolved.conditions] == [
        (2, Compare("<>", Pattern("a*", ignore_case=True))),
        (4, Between(Decimal(1), Decimal("2.5"))),
        (5, AnyOf((Compare("=", None), Compare(">=", date(2026, 1, 15))))),
    ]


def test_limits_on_size_and_nesting(resolve):
    def nested(depth):
        return f"WHERE(Field3=1({'1|(2&(' * (depth // 2)}3{')' * depth}))"

    assert resolve(nested(MAX_DEPTH)).text.count("|") == MAX_DEPTH // 2
    assert resolve(f"WHERE(Field3=1({'|'.join(map(str, range(10_000)))}))").text.count("|") == 9_999
    assert resolve(f"WHERE(Name=FILTER('{'(' * 50}'))").conditions[0].expression == Compare("=", "(" * 50)
    with pytest.raises(FilterError, match="nested 20 deep"):
        parse_view(nested(10_000))
    with pytest.raises(FilterError, match="50,000 characters"):
        parse_view("(" * (MAX_CHARACTERS + 1))


@pytest.mark.parametrize(
    ("view", "kept", "dropped"),
    [
        ("WHERE(Field2000000003=1({minutes(-30M)}..))", "", "Field2000000003=1({minutes(-30M)}..)"),
        (
            "where(Name=const('a,b'), systemmodifiedat=filter({today(-1D)}..), Date=filter(..{today}))",
            "WHERE(Name=const('a,b'),Date=filter(..{today}))",
            "systemmodifiedat=filter({today(-1D)}..)",
        ),
    ],
)
def test_look_back_windows_are_dropped(view, kept, dropped):
    assert without_look_back(parse_view(view)) == (kept, [f"the look-back window {dropped}"])


@pytest.mark.parametrize("view", ["", "where(SystemModifiedAt=filter(2024-01-01..))", "WHERE(Field2=1({today}..))"])
def test_other_date_conditions_are_not_look_back_windows(view):
    assert without_look_back(parse_view(view)) == (view, [])


def test_the_parser_is_not_loaded_for_an_empty_view():
    code = "import sys, bcdesk.filters, bcdesk.mapping; bcdesk.filters.parse_view(''); print('lark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"
