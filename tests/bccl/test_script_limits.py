"""What a script may cost to read."""

import pytest

from bcdesk.bccl.batch import ScriptLimits, ScriptReader
from bcdesk.model.errors import InputError

COPY = "bccl -t getdata -o %name%\n"


@pytest.fixture
def read_outputs(tmp_path):
    def read(text):
        (tmp_path / "main.cmd").write_text(text)
        reader = ScriptReader(limits=ScriptLimits(commands=100, calls=5, setlocals=5, characters=10_000))
        reader.read(tmp_path / "main.cmd")
        return [call.arguments[-1] for call in reader.calls]

    return read


def script_with_calls(times, subroutine):
    return "call :sub\n" * times + f"exit /b\n:sub\n{subroutine}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("setlocal\n" * 6, "line 6: more than 5 SETLOCALs"),
        (script_with_calls(6, ""), "line 6: the scripts call labels or other scripts more than 5 times"),
        (script_with_calls(5, "rem\n" * 30), "over 100 lines"),
        (script_with_calls(5, "for %%a in (x) do (\n" + "echo\n" * 30 + ")"), "over 100 lines"),
        ("echo&" * 101, "over 100 lines"),
        (script_with_calls(5, "rem " + "x" * 3000), "over 10,000 characters"),
        (f"set a={'!a!' * 1000}\necho {'%a%' * 1000}", "a line has over 32,000 characters"),
        ("for %%a in (1 2 3 4 5) do " * 9 + "echo", "over 100 lines"),
        ("(" * 30, "more than 20 deep"),
    ],
    ids=range(9),
)
def test_a_script_past_a_limit_is_refused_with_its_cause(read_outputs, text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        read_outputs(text)
    assert (raised.value.code, bool(raised.value.next_step)) == ("import.too_large", True)


def test_scripts_at_the_limits_are_read(read_outputs):
    nested = "".join(f"setlocal\nset name=x\nset name={number}\n" for number in range(5))

    assert read_outputs(nested + f"{COPY}endlocal\n" * 5) == ["4", "3", "2", "1", "0"]
    assert (
        read_outputs("set name=A\n" + "setlocal\nset name=B\nendlocal\n" * 10 + script_with_calls(5, COPY)) == ["A"] * 5
    )
