"""Where AL does not do what a reader of other languages expects, the interpreter must not either."""

from datetime import UTC, datetime

import pytest

from bcdesk.demo.storage.state import initial_state
from tests.al.compiler.program import compile_app
from tests.al.runtime.session import Session
from tests.al.runtime.values import AlError, UnknownBehaviour, WriteInTryError
from tests.al.test_compiler import MANIFEST

SOURCE = """
table 77400 Note { fields { field(1; Id; Integer) { } field(2; Words; Text[5]) { } } }
codeunit 77400 Sample
{
    var
        Calls: Integer;

    procedure Work() Result: Text
    var
        Note: Record Note; Rows: RecordRef; Whole: Integer; Big: BigInteger; Short: Code[3];
        Parent: JsonObject; Child: JsonArray; Token: JsonToken;
    begin
        %s
    end;

    procedure Counted(): Boolean begin Calls += 1; end;
    [TryFunction] procedure TryFail() begin Error('failed'); end;
    [TryFunction] procedure TryInsert() var Note: Record Note; begin Note.Insert(); end;
}
"""


def run(statements):
    program = compile_app({"app.json": MANIFEST, "Sample.al": SOURCE % statements})
    state = initial_state("standard", 10, 1)
    session = Session(program, state, state.companies[0], lambda: datetime.now(UTC))
    return session.call(program.symbols.find("codeunit", "Sample").procedure("Work"))


@pytest.mark.parametrize(
    ("statements", "result"),
    [
        ("if Counted() and Counted() then; exit(Format(Calls))", "2"),
        ("for Whole := 1 to 3 do; exit(Format(Whole))", "3"),
        ("exit(Format(1 / 3, 0, 9))", "0.333333333333333333"),
        ("exit(Format(-7 div 2) + Format(-7 mod 2))", "-3-1"),
        ("Short := ' ab '; exit(Short)", "AB"),
        ("exit(Format(StrLen('🚀')))", "2"),
        ("exit(Format(ClosingDate(20241231D), 0, 9))", "2024-12-31"),
        ("exit(Format('a' < 'B') + Format('A' < 'a'))", "YesNo"),
        ("if not TryFail() then exit(GetLastErrorText())", "failed"),
        ("exit(Format(Parent.Get('a', Token)))", "No"),
        ("Parent.Add('a', Child); Child.Add(1); Parent.WriteTo(Result)", '{"a":[1]}'),
        ("Token.ReadFrom('1.5 and more'); exit(Format(Token.AsValue().AsInteger()))", "2"),
        ("Note.Insert(); asserterror Error('failed'); exit(Format(Note.Count()))", "0"),
        ("Note.Insert(); Commit(); asserterror Error('failed'); exit(Format(Note.Count()))", "1"),
        ("Rows.Open(17); Rows.SetView('WHERE(Field99=1(x),Field1=1())'); exit(Format(Rows.Count()))", "10"),
        ("Rows.Open(17); Rows.Field(1).SetRange(1); Rows.Field(1).SetRange(2, 3); exit(Format(Rows.Count()))", "2"),
        ("Rows.Open(17); Rows.Field(1).Value := 4; Rows.Find('>='); exit(Format(Rows.Field(1).Value))", "5"),
    ],
)
def test_what_al_gives(statements, result):
    assert run(statements) == result


@pytest.mark.parametrize(
    ("statements", "error", "words"),
    [
        ("Whole := 65536; Big := Whole * Whole", AlError, "overflow"),
        ("Whole := 1.5", AlError, "Overflow"),
        ("Note.Words := 'longer'", AlError, "length of the string is 6"),
        ("exit(Format(999999999999999.0 * 10))", AlError, "too large"),
        ("TryFail()", AlError, "failed"),
        ("Parent.Get('a', Token)", AlError, "no property"),
        ("Note.FindFirst()", AlError, "empty"),
        ("Whole := Rows.Count()", AlError, "not open"),
        ("if TryInsert() then", WriteInTryError, "try function"),
        ("exit(Format(1, 0, 4))", UnknownBehaviour, "Format 4"),
    ],
)
def test_what_al_refuses(statements, error, words):
    with pytest.raises(error, match=words):
        run(statements)
