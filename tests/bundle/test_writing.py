"""bcdesk bundle: what it writes, what it leaves alone, and what it refuses."""

import html
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest

from bcdesk.project import Project

HOSTILE = 'Müller & Co "100%" <script>^ $(x)'


@pytest.fixture
def bundle(cli, project):
    def bundle(*arguments, expect=0):
        done = cli("bundle", "--project", project.folder, "--json", *arguments)
        assert done.exit_code == expect, done.output
        return json.loads(done.stdout)

    return bundle


def statuses(result):
    return {each["path"]: each.get("status") or each["state"] for each in result["files"]}


def snapshot(project):
    return {path: path.read_bytes() for path in project.folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("style", ["bcdesk", "classic"])
def test_scripts_are_ascii_with_crlf_and_no_file_holds_a_secret(bc, bundle, configure, vault, monkeypatch, style):
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "demo")
    bc.steps([{"do": "rename_company", "company": bc.companies[0], "to": HOSTILE[:30]}])
    connect = "Server=127.0.0.1,1;Database=Books;User ID=bi;Password=Hunter2!"
    project = configure(name=HOSTILE, source={"companies": [HOSTILE[:30]]}, destination={"connect": connect})

    bundle("--style", style, "--zip", project.folder.parent / "all.zip")

    for path, data in snapshot(project).items():
        assert b"Hunter2" not in data.replace(b"\0", b"")
        if path.suffix in (".cmd", ".ps1"):
            assert data.isascii()
            assert data.count(b"\n") == data.count(b"\r\n") > 0
    for name in ("Runbook.html", "BeforeTheVisit.html"):
        page = project.path(name).read_text("utf-8")
        assert "<script>" not in page
        assert HOSTILE in html.unescape(page)


def test_a_second_time_nothing_changes(bundle, project):
    assert set(statuses(bundle("--dry-run")).values()) == {"new"}
    assert not project.path("RunBCCL.cmd").exists()
    assert set(statuses(bundle()).values()) == {"written"}
    before = snapshot(project)

    assert set(statuses(bundle()).values()) == {"unchanged"}
    assert snapshot(project) == before
    assert bundle("--show", "runbccl.cmd")["text"] == project.path("RunBCCL.cmd").read_text()


def test_an_edit_is_never_overwritten_without_a_word(bundle, project):
    bundle()
    script = project.path("RunBCCL.cmd")
    edited = script.read_bytes() + b"rem mine\r\n"
    script.write_bytes(edited)
    assert statuses(bundle("--account", "SYSTEM"))["RunBCCL.cmd"] == "kept"
    before = snapshot(project)

    assert "RunBCCL.cmd" in bundle("--program", "D:\\bin", expect=1)["problem"]["what"]
    assert snapshot(project) == before

    result = statuses(bundle("--program", "D:\\bin", "--keep-edits"))
    assert (result["RunBCCL.cmd"], result["FirstRunBCCL.cmd"], script.read_bytes()) == ("kept", "written", edited)

    bundle("--force")
    assert b"D:\\bin\\bcdesk.exe sync" in script.read_bytes()
    assert project.path("RunBCCL.cmd.1.bak").read_bytes() == edited


def test_bccls_own_script_is_not_ours_to_replace(bundle, project):
    project.path("runbccl.cmd").write_text("BCCL -t getdata")

    assert bundle(expect=1)["problem"]["code"] == "held.edited"


def test_other_line_ends_are_repaired_and_count_as_no_edit(bundle, project):
    bundle()
    script = project.path("RunBCCL.cmd")
    whole = script.read_bytes()
    script.write_bytes(whole.replace(b"\r\n", b"\n"))

    assert statuses(bundle())["RunBCCL.cmd"] == "written"
    assert script.read_bytes() == whole


def test_the_task_of_a_schedule_that_is_gone_is_removed(bundle, configure, project):
    bundle()
    configure(schedules=[{"name": "Hourly", "every": "1h"}])

    assert statuses(bundle())["tasks/sync.xml"] == "removed"
    assert sorted(path.stem for path in project.folder.glob("tasks/*.xml")) == ["first-load", "hourly"]


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1, "files": {"../bcdesk.toml": "x", "bcdesk.toml": "x"}}'])
def test_a_damaged_list_of_files_harms_nothing(bundle, project, text):
    bundle()
    project.path("tasks/bundle.json").write_text(text)

    assert set(statuses(bundle("--force")).values()) == {"unchanged"}


def test_the_zip_runs_by_itself_and_holds_no_data(bundle, cli, project, tmp_path):
    cli("mapping", 18, "--project", project.folder, "--force")
    cli("load", "--table", 18, "--project", project.folder)
    bundle("--zip", tmp_path / "bundle.zip", "--folder", "D:\\Books")

    with zipfile.ZipFile(tmp_path / "bundle.zip") as archive:
        assert not [name for name in archive.namelist() if name.startswith(("logs", "replica"))]
        archive.extractall(tmp_path / "server")

    assert cli("sync", "--table", 18, "--project", tmp_path / "server").exit_code == 0
    assert set(statuses(json.loads(cli("bundle", "--json", "--project", tmp_path / "server").stdout)).values()) == {
        "unchanged"
    }


def test_classic_lines_are_bccls_with_a_mapping_for_each_table(bundle, configure, project):
    configure(tables=[{"table": 18}], schedules=[{"name": "Quarter", "every": "15m"}])

    bundle("--style", "classic")

    target = "-o Customer -m mapping\\Customer.mapping.json"
    company = '--company "CRONUS International Ltd." <nul'
    later = project.path("RunBCCL.cmd").read_text().splitlines()
    window = "=1({minutes(-2H)}..))"
    assert f'bccl -t getdata -s table=18 "view=WHERE(Field2000000003{window}" -f sql {target} {company}' in later
    assert f'bccl -t changelog -s table=18 "view=WHERE(Field2{window}" {target} {company}' in later
    assert '--sqlprecommand "TRUNCATE TABLE Customer"' in project.path("FirstRunBCCL.cmd").read_text()
    assert Project.open(project.folder).settings.tables[0].mapping == "mapping/Customer.mapping.json"

    assert any("deleted in BC stay" in warning for warning in bundle("--no-deletions")["warnings"])
    assert "changelog" not in project.path("RunBCCL.cmd").read_text()
    bundle("--style", "bcdesk")
    assert project.path("mapping/Customer.mapping.json").exists()


@pytest.mark.parametrize(
    ("schedule", "window", "warned"),
    [
        ({"every": "1m"}, "30M", False),
        ({"every": "5m"}, "1H", False),
        ({"every": "1h"}, "6H", False),
        ({"at": "02:00"}, "48H", False),
        ({"every": "15m", "at": "08:00", "until": "17:00", "days": "mon-fri"}, "87H", False),
        ({"every": "15m", "look_back": "30m"}, "30M", False),
        ({"every": "15m", "look_back": "20m"}, "20M", True),
        ({"every": "2h", "look_back": "4h"}, "4H", False),
        ({"at": "02:00", "look_back": "1d"}, "24H", True),
        ({"every": "15m", "days": "mon-fri", "look_back": "2h"}, "2H", True),
    ],
)
def test_the_look_back_covers_the_longest_pause(bundle, configure, schedule, window, warned):
    configure(tables=[{"table": 204}], schedules=[{"name": "x"} | schedule])

    result = bundle("--style", "classic", "--show", "RunBCCL.cmd")

    assert f"{{minutes(-{window})}}" in result["text"]
    assert any("changes can be lost" in warning for warning in result["warnings"]) == warned


@pytest.mark.parametrize(
    ("program", "line", "warning"),
    [
        ("C:/Program Files/bcdesk/bcdesk.exe", '"C:\\Program Files\\bcdesk\\bcdesk.exe" sync', None),
        ("D:\\Løn\\bin", ".\\..\\bin\\bcdesk.exe sync", None),
        ("E:\\Søren\\bcdesk.exe", "\nbcdesk sync", "cannot spell"),
        ("C:\\Users\\me\\bcdesk.exe", "C:\\Users\\me\\bcdesk.exe sync", "profile"),
    ],
)
def test_the_program_is_named_in_ascii(bundle, program, line, warning):
    result = bundle("--program", program, "--folder", "D:\\Løn\\Cronus", "--show", "RunBCCL.cmd")

    assert line in result["text"]
    assert [warning in each for each in result["warnings"]] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("sections", "arguments", "named"),
    [
        ({"tables": []}, [], "no tables"),
        ({"schedules": [{"name": "x", "every": "1h", "tables": "Custmer"}]}, [], "Custmer"),
        ({}, ["--account", "a/b"], "not a Windows account"),
        ({}, ["--folder", "relative"], "must start with a drive"),
        ({}, ["--folder", "D:\\%TEMP%"], "variable"),
        ({}, ["--folder", "D:\\" + "x" * 250], "200 characters"),
        ({}, ["--program", "%ProgramFiles%\\bcdesk"], "variable"),
        ({}, ["--zip", "bcdesk.toml"], "zip"),
        ({"tables": [{"table": 18, "keep_deleted": True}]}, ["--style", "classic"], "keep_deleted"),
        ({"tables": [{"table": 18, "view": f"WHERE(No.=FILTER({'A|' * 4000}B))"}]}, ["--style", "classic"], "cmd"),
    ],
)
def test_what_cannot_work_is_refused_and_nothing_is_written(bundle, configure, sections, arguments, named):
    project = configure(**sections)
    before = snapshot(project)

    assert named in bundle(*arguments, expect=2)["problem"]["what"]
    assert snapshot(project) == before


def test_the_checklist_needs_no_project(cli, tmp_path):
    assert cli("checklist", "--project", tmp_path).exit_code == 0
    assert "Log on as a batch job" in (tmp_path / "BeforeTheVisit.html").read_text()
    assert cli("checklist", "--project", tmp_path).exit_code == 2


def test_classic_never_lets_companies_replace_each_others_rows(bc, bundle, configure):
    project = configure(source={"companies": bc.companies}, tables=[{"table": 18, "output": "Customer", "adopt": True}])
    with closing(sqlite3.connect(project.path("replica.db"))) as database:
        database.execute("CREATE TABLE Customer (No TEXT PRIMARY KEY, Name TEXT)")

    assert "_company" in bundle("--style", "classic", expect=2)["problem"]["what"]


def test_companies_that_are_called_almost_alike_each_get_their_scripts(bc, bundle, configure):
    names = ["Contoso DK", "Contoso_DK"]
    bc.steps([{"do": "rename_company", "company": a, "to": b} for a, b in zip(bc.companies, names, strict=False)])
    project = configure(source={"companies": names}, tables=[{"table": 18}])

    bundle("--style", "classic")

    scripts = "".join(path.read_text() for path in project.folder.glob("companies/*-RunBCCL.cmd"))
    assert all(name in scripts for name in names)


def test_classic_says_what_it_needs_and_reads_a_moving_view_in_full(bundle, cli, configure):
    project = configure(tables=[{"table": 17, "view": "WHERE(Posting Date=FILTER(..{today}))"}])

    warnings = " ".join(bundle("--style", "classic")["warnings"])

    assert "does not log deletions from GL_Entry" in warnings
    assert "Run FirstRunBCCL.cmd" in warnings
    assert "{minutes" not in project.path("RunBCCL.cmd").read_text()
    assert "PT0S" in project.path("tasks/sync.xml").read_text("utf-16")
    assert cli("check", "--project", project.folder).exit_code == 1


def test_a_kept_script_that_lacks_a_schedule_is_warned_of_every_time(bundle, configure, project):
    bundle()
    project.path("RunBCCL.cmd").write_text("rem mine")
    configure(schedules=[{"name": "New", "every": "1h"}])

    for arguments in (["--keep-edits"], []):
        assert any("the argument new" in warning for warning in bundle(*arguments)["warnings"])


@pytest.mark.parametrize("has_project", [True, False])
def test_an_earlier_checklist_is_no_edit(bundle, cli, project, tmp_path, has_project):
    cli("checklist", "--project", project.folder if has_project else tmp_path)
    if not has_project:
        (tmp_path / "BeforeTheVisit.html").rename(project.path("BeforeTheVisit.html"))

    assert statuses(bundle("--account", "SYSTEM"))["BeforeTheVisit.html"] == "written"


def test_the_runbook_names_a_contact_and_says_who_gets_alerts(bundle, configure, project):
    def runbook():
        return project.path("Runbook.html").read_text("utf-8")

    bundle()
    assert "No contact is recorded" in runbook()
    assert "No alerts are set up" in runbook()

    configure(alerts={"mail_to": "it@example.com", "smtp_host": "localhost", "webhooks": "teams", "heartbeat": True})
    bundle("--contact", HOSTILE)
    assert Project.open(project.folder).settings.bundle.contact == HOSTILE
    assert "<script>" not in runbook()
    for text in (HOSTILE, "by mail to it@example.com", "a channel in Teams", "calls a heartbeat's address"):
        assert text in html.unescape(runbook())
    assert "No alerts" not in runbook()


def test_only_a_project_on_sql_server_gets_the_agents_script(bundle, configure):
    script = "tasks/SqlServerAgent.sql"
    assert script not in statuses(bundle())
    configure(destination={"connect": "Server=127.0.0.1,1;Database=Books;Integrated Security=SSPI"})
    assert statuses(bundle())[script] == "written"
    configure(destination={"connect": "postgresql://bi@127.0.0.1:1/books"})
    assert statuses(bundle())[script] == "removed"
