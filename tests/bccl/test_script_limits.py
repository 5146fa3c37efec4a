"""What a script may cost to read."""

import pytest

from bcdesk.bccl import batch
from bcdesk.bccl.batch import ScriptReader
from bcdesk.model.errors import InputError

COPY = "bccl -t getdata -o %name%\n"


@pytest.fixture
def outputs(tmp_path, monkeypatch):
    for name, limit in {"MAX_SETLOCALS": 5, "MAX_CALLS": 5, "MAX_COMMANDS": 100, "MAX_CHARACTERS": 10_000}.items():
        monkeypatch.setattr(batch, name, limit)

    def read(text):
        (tmp_path / "main.cmd").write_text(text)
        reading = ScriptReader()
        reading.read(tmp_path / "main.cmd")
        return [call.arguments[-1] for call in reading.calls]

    return read


def calling(times, subroutine):
    return "call :sub\n" * times + f"exit /b\n:sub\n{subroutine}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("setlocal\n" * 6, "line 6: more than 5 SETLOCALs"),
        (calling(6, ""), "line 6: the scripts call labels or other scripts more than 5 times"),
        (calling(5, "rem\n" * 30), "over 100 lines"),
        (calling(5, "for %%a in (x) do (\n" + "echo\n" * 30 + ")"), "over 100 lines"),
        ("echo&" * 101, "over 100 lines"),
        (calling(5, "rem " + "x" * 3000), "over 10,000 characters"),
        (f"set a={'!a!' * 1000}\necho {'%a%' * 1000}", "a line has over 32,000 characters"),
    ],
    ids=range(7),
)
def test_a_script_past_a_limit_is_refused_with_its_cause(outputs, text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        outputs(text)
    assert (raised.value.code, bool(raised.value.next_step)) == ("import.too_large", True)


def test_scripts_at_the_limits_are_read(outputs):
    nested = "".join(f"setlocal\nset name=x\nset name={number}\n" for number in range(5))

    assert outputs(nested + f"{COPY}endlocal\n" * 5) == ["4", "3", "2", "1", "0"]
    assert outputs("set name=A\n" + "setlocal\nset name=B\nendlocal\n" * 10 + calling(5, COPY)) == ["A"] * 5
