"""The generated scripts, run by Windows' cmd or else Wine's."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from bcdesk.bccl import batch_words
from bcdesk.bccl.batch_statements import ScriptLine, parse_statements
from bcdesk.bundle import scripts
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from tests.support.site import delete, insert, modify
from tests.support.windows import exit_code, on_z

HOSTILE = 'Müller & Co "100%" <a^b> $(x) %PATH%'
TABLES = [{"table": 18, "output": "Customer"}, {"table": 17, "output": "GL_Entry"}]
SCHEDULES = [
    {"name": "Ledgers", "every": "15m", "tables": [17]},
    {"name": "All", "every": "1h"},
    {"name": "Night", "command": "verify", "at": "02:00"},
]
ARGUMENTS = st.text(st.sampled_from(' "\\%^&|<>()!;,=a1$~*'), max_size=12) | st.text(
    st.characters(min_codepoint=32, max_codepoint=126)
)


@pytest.fixture
def build_scripts(make_bundle, programs):
    def build_scripts(bundle=None, **sections):
        options = {"program": str(on_z(programs.folder / "bcdesk.exe"))} | (bundle or {})
        return make_bundle(bundle=options, **{"tables": TABLES} | sections).project.folder

    return build_scripts


def rows(folder, sql):
    with closing(sqlite3.connect(folder / "replica.db")) as database:
        return database.execute(sql).fetchall()


@given(st.lists(ARGUMENTS, max_size=6))
def test_any_argument_survives_the_rules_of_cmd_and_the_c_runtime(arguments):
    line = batch_words.expand(scripts.command_line("program", *arguments), lambda name: "?", lambda name: "?")

    (command,) = parse_statements(ScriptLine(Path("run.cmd"), 1), line, lambda: None)

    assert batch_words.arguments(command.text) == ["program", *arguments]


@settings(
    max_examples=6, deadline=None, derandomize=True, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
@given(st.lists(ARGUMENTS, min_size=60, max_size=60))
def test_any_argument_reaches_a_real_program_as_it_is(programs, arguments):
    line = scripts.command_line(str(on_z(programs.folder / "bcdesk.exe")), *arguments)
    script = programs.folder / "arguments.cmd"
    script.write_text(scripts.CmdScript(script.name, "A test.", [line], {}).text(), "ascii", newline="\r\n")

    assert programs.start(script).returncode == 0
    assert programs.arguments == [arguments]


@pytest.mark.parametrize("text", ["a\nb", "a\rb", "a\0b", "\x1a", "ø"])
def test_what_a_script_cannot_hold_is_never_written(text):
    with pytest.raises(ValueError, match="cannot hold"):
        scripts.quote(text)


def test_each_script_starts_one_process_in_the_projects_folder(build_scripts, programs):
    folder = build_scripts(schedules=SCHEDULES)
    for script, argument, expected in [
        ("FirstRunBCCL.cmd", "", ["load"]),
        ("RunBCCL.cmd", "", ["sync"]),
        ("RunBCCL.cmd", "Ledgers", ["sync", "--schedule=ledgers"]),
        ("RunBCCL.cmd", "night", ["verify", "--schedule=night"]),
        ("tasks/Account.cmd", "keep", ["secret", "--from-machine", "--json"]),
    ]:
        assert programs.start(folder / script, argument).returncode == 0
        assert programs.calls == [{"name": "bcdesk", "arguments": expected, "folder": str(on_z(folder))}]
    assert "said" in (folder / "logs" / "RunBCCL-ledgers.log").read_text()
    assert (folder / "logs" / "account-answer.json").read_text() == "said"


def test_every_failure_is_the_scripts_own(build_scripts, programs):
    script = build_scripts() / "RunBCCL.cmd"
    # The last is a crash, which is negative and so escapes `if errorlevel 1`.
    for code in (1, 3, 130, 0xC0000005 - 2**32):
        programs.answer = lambda call, code=code: code
        assert programs.start(script, ERRORLEVEL="0", RC="0").returncode == exit_code(code)

    assert programs.start(script, "gone").returncode == 2
    assert programs.calls == []
    (programs.folder / "bcdesk.exe").unlink()
    assert programs.start(script).returncode == exit_code(9009)


def test_the_log_is_turned_over_and_a_run_goes_ahead_without_it(build_scripts, programs):
    folder = build_scripts()
    log, old = folder / "logs" / "RunBCCL.log", folder / "logs" / "RunBCCL.old.log"
    log.parent.mkdir()
    old.write_text("older still")
    log.write_bytes(b"x" * (scripts.LOG_BYTES + 1))

    programs.start(folder / "RunBCCL.cmd")
    programs.start(folder / "RunBCCL.cmd")

    assert (old.stat().st_size, log.read_text().count("said")) == (scripts.LOG_BYTES + 1, 2)
    for name in ("RunBCCL.log", "RunBCCL.second.log"):
        (log.parent / name).unlink(missing_ok=True)
        (log.parent / name).mkdir()
        programs.answer = lambda call: 3
        assert programs.start(folder / "RunBCCL.cmd").returncode == 3
        assert programs.arguments == [["sync"]]


def test_a_script_with_no_environment_copies_what_the_window_does(build_scripts, programs, project):
    folder = build_scripts()
    programs.for_real()

    assert programs.start(folder / "FirstRunBCCL.cmd").returncode == 0

    by_script = rows(folder, "SELECT * FROM Customer ORDER BY No")
    (folder / "replica.db").unlink()
    assert run(folder, RunRequest("load")).exit_code == 0
    assert len(by_script) == 40
    assert by_script == rows(folder, "SELECT * FROM Customer ORDER BY No")
    project.save(project.settings.model_copy(update={"tables": ()}), overwrite=True)
    assert programs.start(folder / "RunBCCL.cmd").returncode == 2
    assert "lists no tables" in (folder / "logs" / "RunBCCL.log").read_text("utf-8")


def test_a_task_with_no_keyring_fails_naming_its_account(build_scripts, programs):
    folder = build_scripts(source={"demo": False})
    programs.for_real(LOGNAME="svc-bcdesk")

    assert programs.start(folder / "RunBCCL.cmd", "sync").returncode == 1
    assert "the account svc-bcdesk" in (folder / "logs" / "RunBCCL-sync.log").read_text("utf-8")


def test_a_company_stays_intact_and_is_logged_under_a_legacy_code_page(bc, build_scripts, programs):
    bc.steps([{"do": "rename_company", "company": bc.companies[0], "to": "Łódź Müller & Co"}])
    pasted = "%C5%81%C3%B3d%C5%BA%20M%C3%BCller%20%26%20Co"
    schedules = [{"name": "Łódź", "every": "1h", "companies": ["Łódź Müller & Co"]}]
    folder = build_scripts(source={"companies": [pasted]}, schedules=schedules, tables=TABLES[:1])
    (task,) = (path.stem for path in folder.glob("tasks/odz*.xml"))
    programs.for_real(PYTHONIOENCODING="cp1252")

    assert programs.start(folder / "RunBCCL.cmd", task).returncode == 0
    assert rows(folder, "SELECT DISTINCT _company FROM Customer") == [("Łódź Müller & Co",)]
    assert "Łódź Müller & Co" in (folder / "logs" / f"RunBCCL-{task}.log").read_text("utf-8")


def test_classic_scripts_keep_each_company_up_to_date(bc, build_scripts, programs):
    first, second = 'A & "B" 100% <^> $(x)', "Müller 50%41"
    renames = zip(bc.companies[:2], (first, second), strict=True)
    bc.steps([{"do": "rename_company", "company": old, "to": new} for old, new in renames])
    bc.steps([insert(18, {1: "A"}), insert(18, {1: "B"})])
    output = HOSTILE.replace(" %PATH%", "].x")
    tables = [{"table": 18, "output": output, "view": "WHERE(No.=FILTER(A|B|N*|'<&>'))"}]
    folder = build_scripts({"style": "classic"}, source={"companies": [first, second]}, tables=tables)
    customers = 'SELECT _company, No, Name FROM "' + output.replace('"', '""') + '" ORDER BY 1, 2'
    programs.for_real()

    assert programs.start(folder / "FirstRunBCCL.cmd").returncode == 0, (folder / "logs/FirstRunBCCL.log").read_bytes()
    assert [row[1] for row in rows(folder, customers) if row[0] == first] == ["A", "B"]

    others = [row for row in rows(folder, customers) if row[0] == second]
    bc.steps([delete(18, ["A"]), modify(18, ["B"], {2: "Changed"}), insert(18, {1: "OUTSIDE"})])
    bc.steps([insert(18, {1: "N1", 2: "New"}, company=second)])
    assert programs.start(folder / "RunBCCL.cmd", "sync").returncode == 0
    assert [arguments[1] for arguments in programs.arguments] == ["getdata", "changelog"] * 2
    assert rows(folder, customers) == [(first, "B", "Changed"), *others, (second, "N1", "New")]


def test_a_classic_line_that_fails_stops_no_other_and_fails_the_script(bc, build_scripts, programs):
    folder = build_scripts({"style": "classic"}, source={"companies": bc.companies[:2]})
    programs.answer = lambda call: int(len(programs.calls) == 1)

    assert programs.start(folder / "FirstRunBCCL.cmd").returncode == 1
    assert [call["folder"] for call in programs.calls] == [str(on_z(folder))] * 4
