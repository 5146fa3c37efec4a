"""Scripts as people write them: jumps, blocks, scopes, and variables that come from elsewhere."""

import pytest

from bcdesk.bccl.batch import ScriptReader
from bcdesk.bccl.connection import FORMAT_VERSION, ConnectionOptions
from bcdesk.bccl.survey import ScriptSurvey

SOURCE = ConnectionOptions(
    FORMAT_VERSION, "https://bc.example/BC", "A", "basic", "bc", connect="Server=sql;Database=B;Trusted_Connection=yes"
)


def getdata(output):
    return f"bccl -t getdata -s table=18 -o {output}\n"


@pytest.fixture
def survey_script(tmp_path):
    def run(text, **others):
        for name, each in {"main": text, **others}.items():
            (tmp_path / f"{name}.bat").write_text(each)
        reader, survey = ScriptReader(), ScriptSurvey(tmp_path, SOURCE, SOURCE)
        reader.read(tmp_path / "main.bat")
        survey.add_calls(reader.calls)
        survey.skipped += reader.skipped
        return survey

    return run


def outputs(survey):
    return [table.output for group in survey.groups.values() for table in group.tables.values()]


@pytest.mark.parametrize(
    "text",
    [
        f"goto main\n:table\n{getdata('%1')}goto :eof\n:main\ncall :table A\ncall :table B\n",
        f"{getdata('A')}goto end\n:failed\nexit /b 1\n:end\n{getdata('B')}",
        f":again\n{getdata('A')}{getdata('B')}timeout /t 60\ngoto again\n",
        f"{getdata('A || (')}  echo Failed\n  exit /b 1\n)\n{getdata('B')}",
        f"{getdata('A')}if errorlevel 1 (\n  if exist x.log echo See the log\n  exit /b 1\n)\n{getdata('B')}",
        f"if not defined T set T=A\n{getdata('%T%')}if not defined T set T=X\n{getdata('%T%')}{getdata('B')}",
        f'set T=%1\nif "%T%"=="" set "T=A"\n{getdata("%T%")}{getdata("B")}',
        f"set T=B\ncall local\n{getdata('%T%')}",
        f"cmd /c {getdata('A >> %LOGS%/%date:~0,4%.log')}%BCCL_EXE% -t getdata -s table=18 -o B\x1a",
    ],
    ids=["jump", "end label", "endless", "or block", "nested", "default", "default parameter", "setlocal", "others"],
)
def test_the_lines_that_would_run_are_imported(survey_script, text):
    survey = survey_script(text, local=f"setlocal\nset T=A\n{getdata('%T%')}")

    assert (outputs(survey), survey.skipped) == (["A", "B"], [])


LINE = getdata("").rstrip("\n")


@pytest.mark.parametrize(
    "text",
    [
        f"for %%t in (A B) do {LINE}%%t",
        f'@FOR %%T IN ("A", "B") DO @{LINE}%%~T >> sync.log 2>&1',
        f"set TABLES=A;B\nfor %%t in (%TABLES%) do (\n  rem Next (one)\n  {LINE}%%t || exit /b 1\n) >> sync.log",
        f"for %%t in (\n  A\n  B\n) do call :copy %%t\nexit /b\n:copy\n{LINE}%1",
        f"for %%t in (A B) do (\n  set NAME=%%t\n  {LINE}!NAME!\n)",
        f"set NAME=A\nfor %%t in (B) do (\n  set NAME=%%t\n  {LINE}%NAME%\n)\n{LINE}%NAME%",
        f'for %%t in (A X B) do if not "%%t"=="X" {LINE}%%t',
        f"for %%t in (A B C) do (\n  if %%t==C goto done\n  {LINE}%%t\n)\n:done",
        f"for %%t in (1 2) do if %%t lss 2 ({LINE}A) else ({LINE}B)",
        f'set MODE=Full\nif /i "%MODE%" == "full" {LINE}A & {LINE}B',
        f"{LINE}A\nif not errorlevel 1 {LINE}B",
        f"{LINE}A\nif %errorlevel% equ 0 goto next\nexit /b 1\n:next\n{LINE}B",
        f"set X=1\nif defined X if %X% geq 1 {LINE}A\n(echo Next & {LINE}B) > log.txt",
    ],
    ids=range(13),
)
def test_loops_over_a_list_and_known_conditions_are_followed(survey_script, text):
    survey = survey_script(text)

    assert (outputs(survey), survey.skipped, survey.notes) == (["A", "B"], [], [])


@pytest.mark.parametrize(
    "text", [f"{LINE}A>>sync(1).log", f"{LINE}A >> sync(1).log", f"for %%t in (A) do ({LINE}%%t >> sync(1).log)"]
)
def test_parentheses_in_a_logs_name_do_not_reach_the_command(survey_script, text):
    survey = survey_script(text)

    assert (outputs(survey), survey.skipped) == (["A"], [])


def test_loops_over_companies_and_tables_keep_names_and_views_whole(survey_script):
    survey = survey_script(
        'for %%c in ("CRONUS (UK) Ltd." "Miller & Sons, Inc") do (\n'
        "  for %%t in (18 23) do (\n"
        "    bccl -t getdata -s table=%%t view=WHERE(Field39=0(0)) -o T%%t --company %%c\n"
        "  )\n"
        ")"
    )

    (group,) = survey.groups.values()
    assert [(each.number, each.companies, set(each.views)) for each in group.tables.values()] == [
        (number, ["CRONUS (UK) Ltd.", "Miller & Sons, Inc"], {"WHERE(Field39=0(0))"}) for number in (18, 23)
    ]


def test_lines_under_a_condition_that_cannot_be_judged_are_imported_with_a_note(survey_script):
    survey = survey_script(f'if exist first.flag {LINE}A\nif "%1"=="full" call :more\nexit /b\n:more\n{LINE}B')

    assert (outputs(survey), survey.skipped) == (["A", "B"], [])
    assert [each.split(":")[0] for each in survey.notes] == ["main.bat, line 1", "main.bat, line 5"]


@pytest.mark.parametrize(
    "text",
    [
        f'set MODE=test\nif "%MODE%"=="live" {LINE}A',
        f"if errorlevel 1 {LINE}A",
        f"for %%t in (*.json) do {LINE}%%t",
        f"for %%t in (%TABLES_FROM_ELSEWHERE%) do {LINE}%%t",
        f"for /f \"tokens=1\" %%t in ('dir /b') do {LINE}%%t",
        f"for %%t in (a.json) do {LINE}%%~nt",
    ],
    ids=range(6),
)
def test_a_line_that_a_condition_or_a_loop_keeps_out_is_listed(survey_script, text):
    survey = survey_script(f"{text}\n{LINE}B")

    assert (outputs(survey), bool(survey.skipped)) == (["B"], True)


def test_lines_that_a_goto_switches_off_are_listed_and_not_imported(survey_script):
    survey = survey_script(f"goto skip\n{getdata('Old')}call old.cmd\n:skip\n{getdata('A')}")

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
        ('set P=Live\nif "%1"=="test" call :test\ngoto on\n:test\nset P=Test\nexit /b\n:on', "%P%"),
        ("set P=Live\nset /p P=Prefix?", "%P%"),
        ("set P=Live\nfor /f %%a in (prefix.txt) do set P=%%a", "%P%"),
    ],
)
def test_a_value_that_is_not_known_is_never_guessed(survey_script, before, named):
    survey = survey_script(f"{before}\n{getdata('%P%Customer')}")

    assert outputs(survey) == []
    assert f"the value of {named} is not known" in survey.skipped[0]


def test_the_environment_supplies_what_the_script_leaves_open(survey_script, monkeypatch):
    monkeypatch.setenv("Prefix", "Live")
    monkeypatch.setenv("BC_KEY", "from-the-console")

    survey = survey_script(f"if exist test.flag set PREFIX=Test\n{getdata('%PREFIX%Customer -u bc -p %BC_KEY%')}")

    assert (outputs(survey), survey.unsafe) == (["LiveCustomer"], {})


def test_a_database_password_that_is_not_known_can_wait(survey_script):
    survey = survey_script(getdata('A --sqlconnect "Server=sql;Password=%SQL_SECRET%;Database=C;User ID=bc"'))

    assert [each.connection.connect for each in survey.groups.values()] == ["Server=sql;Database=C;User ID=bc"]
    assert "%SQL_SECRET%" in survey.notes[0]


@pytest.mark.parametrize(
    ("dates", "stays"), [("..{today}", True), ("2020-01-01..{today}", True), ("{today(-7)}..{today}", False)]
)
def test_only_a_range_that_starts_at_a_moving_date_is_a_look_back(survey_script, dates, stays):
    view = f"WHERE(Posting Date=FILTER({dates}))"

    survey = survey_script(getdata(f'A "view={view}"'))

    (group,) = survey.groups.values()
    assert group.tables["a"].views == [view if stays else ""]
    assert any("Posting Date" in note for note in survey.notes) != stays
