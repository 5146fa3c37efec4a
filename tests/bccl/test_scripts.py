"""Scripts as people write them: jumps, blocks, scopes, and variables that come from elsewhere."""

import pytest

from bcdesk.bccl.batch import ScriptReader
from bcdesk.bccl.connection import FORMAT_VERSION, ConnectionOptions
from bcdesk.bccl.survey import ScriptSurvey

SOURCE = ConnectionOptions(
    FORMAT_VERSION, "https://bc.example/BC", "A", "basic", "bc", connect="Server=sql;Database=B;Trusted_Connection=yes"
)


def copy(output):
    return f"bccl -t getdata -s table=18 -o {output}\n"


@pytest.fixture
def surveyed(tmp_path):
    def run(text, **others):
        for name, each in {"main": text, **others}.items():
            (tmp_path / f"{name}.bat").write_text(each)
        reading, survey = ScriptReader(), ScriptSurvey(tmp_path, SOURCE, SOURCE)
        reading.read(tmp_path / "main.bat")
        survey.take(reading.calls)
        survey.skipped += reading.skipped
        return survey

    return run


def outputs(survey):
    return [table.output for group in survey.groups.values() for table in group.tables.values()]


@pytest.mark.parametrize(
    "text",
    [
        f"goto main\n:table\n{copy('%1')}goto :eof\n:main\ncall :table A\ncall :table B\n",
        f"{copy('A')}goto end\n:failed\nexit /b 1\n:end\n{copy('B')}",
        f":again\n{copy('A')}{copy('B')}timeout /t 60\ngoto again\n",
        f"{copy('A || (')}  echo Failed\n  exit /b 1\n)\n{copy('B')}",
        f"{copy('A')}if errorlevel 1 (\n  if exist x.log echo See the log\n  exit /b 1\n)\n{copy('B')}",
        f"if not defined T set T=A\n{copy('%T%')}if not defined T set T=X\n{copy('%T%')}{copy('B')}",
        f'set T=%1\nif "%T%"=="" set "T=A"\n{copy("%T%")}{copy("B")}',
        f"set T=B\ncall local\n{copy('%T%')}",
        f"cmd /c {copy('A >> %LOGS%/%date:~0,4%.log')}%BCCL_EXE% -t getdata -s table=18 -o B\x1a",
    ],
    ids=["jump", "end label", "endless", "or block", "nested", "default", "default parameter", "setlocal", "others"],
)
def test_the_lines_that_would_run_are_imported(surveyed, text):
    survey = surveyed(text, local=f"setlocal\nset T=A\n{copy('%T%')}")

    assert (outputs(survey), survey.skipped) == (["A", "B"], [])


def test_lines_that_a_goto_switches_off_are_listed_and_not_imported(surveyed):
    survey = surveyed(f"goto skip\n{copy('Old')}call old.cmd\n:skip\n{copy('A')}")

    assert outputs(survey) == ["A"]
    assert [each.split(":")[0] for each in survey.skipped] == ["main.bat, line 2", "main.bat, line 3"]


@pytest.mark.parametrize(
    ("before", "named"),
    [
        ("set P=%TENANT_PREFIX%", "%TENANT_PREFIX%"),
        ("set P=%1", "%1"),
        ("set P=%date:~0,4%", "%date%"),
        ("set P=Live\nif exist test.flag set P=Test", "%P%"),
        ('if "%1"=="live" (\n  set P=Live\n) else (\n  set P=Test\n)', "%P%"),
        ("set P=Live\nset /p P=Prefix?", "%P%"),
        ("set P=Live\nfor /f %%a in (prefix.txt) do set P=%%a", "%P%"),
    ],
)
def test_a_value_that_is_not_known_is_never_guessed(surveyed, before, named):
    survey = surveyed(f"{before}\n{copy('%P%Customer')}")

    assert outputs(survey) == []
    assert f"the value of {named} is not known" in survey.skipped[0]


def test_the_environment_settles_what_the_script_leaves_open(surveyed, monkeypatch):
    monkeypatch.setenv("Prefix", "Live")
    monkeypatch.setenv("BC_KEY", "from-the-console")

    survey = surveyed(f"if exist test.flag set PREFIX=Test\n{copy('%PREFIX%Customer -u bc -p %BC_KEY%')}")

    assert (outputs(survey), survey.unsafe) == (["LiveCustomer"], {})


def test_a_database_password_that_is_not_known_can_wait(surveyed):
    survey = surveyed(copy('A --sqlconnect "Server=sql;Password=%SQL_SECRET%;Database=C;User ID=bc"'))

    assert [each.connection.connect for each in survey.groups.values()] == ["Server=sql;Database=C;User ID=bc"]
    assert "%SQL_SECRET%" in survey.notes[0]


@pytest.mark.parametrize(
    ("dates", "stays"), [("..{today}", True), ("2020-01-01..{today}", True), ("{today(-7)}..{today}", False)]
)
def test_only_a_range_that_starts_at_a_moving_date_is_a_look_back(surveyed, dates, stays):
    view = f"WHERE(Posting Date=FILTER({dates}))"

    survey = surveyed(copy(f'A "view={view}"'))

    (group,) = survey.groups.values()
    assert group.tables["a"].views == [view * stays]
    assert any("Posting Date" in note for note in survey.notes) != stays
