"""From BCCL's scripts to a project."""

import json

import pytest

from bcdesk.bccl.batch import ScriptReader
from bcdesk.bccl.connection import ConnectionOptions
from bcdesk.bccl.importing import import_scripts
from bcdesk.model.errors import InputError
from bcdesk.project import Project

MAPPING = '{"Customer": [{"FieldNo": 1, "FieldName": "No.", "MappedName": "Nummer"}], "ValidateOnInsert": "true"}'
ONLINE = "https://api.businesscentral.dynamics.com/v2.0/contoso.com/Production"
SCRIPT = f"""@echo off
REM Nightly copy ^
setlocal
cd /d "%~dp0"
set "SQL=Server=sql;Database=BCData;User ID=bc;Password=sql^&hunter"
SET Window=WHERE(Field2000000003=1({{minutes(-30M)}}..),Field39=0(0))
echo Starting at %date% %time% >> sync.log
"C:\\Program Files\\BCCL\\BCCL.EXE" -w "{ONLINE}/WS/Müller%%20&%%20Söhne/Codeunit/bccl" ^
  --auth S2S --tenantid contoso.com --clientid app ^
  --clientsecret bc-hunter --remember
:: Customers
BCCL -t getdata -s table=18 -f sql -o Kunde --sqlconnect "%SQL%" view=WHERE(Field39=0(0)) ^
  --sqlprecommand "TRUNCATE TABLE Kunde" >> sync.log 2>&1
bccl -t getdata -s table=18 view=%WINDOW% -o Kunde -m C:\\BCCL\\Mapping\\customer.json --sqlconnect "%sql%" || exit /b 1
if errorlevel 1 exit /b 1
if %ERRORLEVEL% neq 0 (
  echo Failed
  exit /b 1
)
BCCL -t changelog -s table=18 -o Kunde --sqlconnect "%SQL%" "view=WHERE(Field2=1({{minutes(-30M)}}..))"
call :table 23 Größe
call more.cmd "%SQL%"
goto :eof
:table
BCCL -t getdata -s table=%1 -o %~2 --sqlconnect "%SQL%"
exit /b
"""
MORE = 'BCCL -t getdata -s table=17 "view=WHERE(Posting Date=FILTER({today(-7)}..))" -o dbo.Entries --sqlconnect %1\n'


@pytest.fixture
def scripts(tmp_path):
    folder = tmp_path / "BCCL"
    (folder / "mapping").mkdir(parents=True)
    (folder / "mapping" / "Customer.json").write_text(MAPPING, "utf-16")
    (folder / "sync.cmd").write_text(SCRIPT, "utf-8")
    (folder / "More.cmd").write_text(MORE)
    return folder


@pytest.fixture
def run_import(cli, scripts, tmp_path):
    def run(*options, text=None, expect=0, into="project"):
        if text:
            (scripts / "sync.cmd").write_text(text, "utf-8")
        result = cli("import", scripts / "sync.cmd", "--project", tmp_path / into, "--json", *options)
        assert result.exit_code == expect, result.output
        assert "hunter" not in result.output
        return json.loads(result.stdout)

    return run


def test_the_project_keeps_the_report_of_each_import_without_secrets(run_import, tmp_path, vault):
    first = run_import()
    run_import("--confirm", text=SCRIPT.replace(":: Customers", "BCCL -t getdata -s table=bc-hunter -o X\nbc-hunter"))

    kept = (tmp_path / "project" / "bccl-import.txt").read_text("utf-8")
    newer, older = kept.split("Imported on ")[1:]
    assert first["unsafe"]
    assert all(line in older for line in first["unsafe"] + first["notes"])
    assert "***" in newer
    assert "hunter" not in kept


def test_a_script_becomes_a_project_with_the_same_names(run_import, tmp_path, vault):
    report = run_import()

    project = Project.open(tmp_path / "project")
    source, (customers, vendors, entries) = project.settings.source, project.settings.tables
    assert (source.url, source.client_id, source.companies) == (ONLINE, "app", ("Müller & Söhne",))
    assert project.settings.destination.connect == "Server=sql;Database=BCData;User ID=bc"
    assert (customers.table, customers.output, customers.view, customers.adopt) == (
        18,
        "Kunde",
        "WHERE(Field39=0(0))",
        True,
    )
    assert project.path(customers.mapping).read_text() == MAPPING
    assert [(each.table, each.output, each.view) for each in (vendors, entries)] == [
        (23, "Größe", ""),
        (17, "Entries", ""),
    ]
    assert sorted(vault.values()) == ["bc-hunter", "sql^&hunter"]
    assert not [path for path in project.folder.rglob("*.*") if b"hunter" in path.read_bytes()]
    assert report["not_understood"] == []
    for words in ("A secret is written", "TRUNCATE", "look-back", "changelog deletes"):
        assert any(words in finding for finding in report["unsafe"])


@pytest.mark.usefixtures("vault")
@pytest.mark.parametrize(
    ("encoding", "change"),
    [
        ("utf-8-sig", lambda text: text.replace("\n", "\r\n")),
        ("utf-16", lambda text: text.replace("\n", "\r\n")),
        ("utf-8", lambda text: text.replace("\n", " \t\n")),
        ("cp850", lambda text: "@chcp 850\n" + text),
        ("cp1252", str),
        ("cp437", lambda text: "chcp 437 >nul\n" + text),
        (
            "utf-8",
            lambda text: text.replace("  --", "\xa0\xa0--").replace(
                "BCCL -t getdata -s table", "Bccl -T GETDATA -S TABLE"
            ),
        ),
        ("utf-8", lambda text: text.replace("%%20", "%20").rstrip()),
    ],
)
def test_a_script_gives_the_same_project_however_it_was_saved(run_import, scripts, tmp_path, encoding, change):
    run_import(into="clean/project")
    (scripts / "sync.cmd").write_bytes(change(SCRIPT).encode(encoding))

    run_import(into="saved/project")

    assert Project.open(tmp_path / "saved/project").text == Project.open(tmp_path / "clean/project").text


def test_without_a_keyring_the_secrets_are_left_out_and_it_says_so(run_import, tmp_path):
    report = run_import()

    assert sum("keyring" in note for note in report["notes"]) == 2
    assert "hunter" not in Project.open(tmp_path / "project").text


def getdata(company, output, database="BCData", table=18):
    sql = f"Server=sql;Database={database};Trusted_Connection=yes"
    source = f"-w {ONLINE}/WS/{company}/Codeunit/bccl -u bc -p %KEY%"
    return f'BCCL {source} -t getdata -s table={table} -o {output} --sqlconnect "{sql}"\n'


@pytest.mark.parametrize(
    ("start", "encoding", "option", "company", "page"),
    [
        ("", "cp1252", None, "O’Neill", "1252"),
        ("chcp 865\n", "cp865", None, "Søren", "865"),
        ("chcp 865\n", "cp850", "850", "Müller", "850"),
        ("", "utf-8", None, "O’Neill", None),
        ("", "utf-16", "850", "Łódź", None),
        ("rem Größe\n", "cp1252", None, "Cronus", None),
    ],
)
def test_the_report_names_the_code_page_that_a_value_depends_on(tmp_path, start, encoding, option, company, page):
    (tmp_path / "names.cmd").write_bytes(f"{start}set FIRM={company}\n".encode(encoding))
    (tmp_path / "sync.cmd").write_text("call names.cmd\n" + getdata("%FIRM%", "Customer"))

    report = import_scripts([tmp_path / "sync.cmd"], tmp_path / "project", ConnectionOptions(1), option)

    assert Project.open(tmp_path / "project").settings.source.companies == (company,)
    notes = [note for note in report.notes if "code page" in note]
    if page:
        (note,) = notes
        assert note.startswith(f"names.cmd was read in code page {page},")
        assert "(sync.cmd, line 2)" in note
    else:
        assert notes == []


def test_a_script_that_cannot_be_in_its_code_page_is_refused(tmp_path):
    (tmp_path / "sync.cmd").write_bytes(getdata("Müller", "Customer").encode("cp850"))

    with pytest.raises(InputError, match=r"nor in code page 1252.*--code-page"):
        import_scripts([tmp_path / "sync.cmd"], tmp_path / "project", ConnectionOptions(1))

    assert not (tmp_path / "project").exists()


def test_other_destinations_become_other_projects(run_import, tmp_path):
    report = run_import(text=getdata("A", "Customer") + getdata("B", "Customer", "Other") + getdata("B", "b.Customer"))

    projects = [Project.open(each["project"]) for each in report["projects"]]
    assert [each.folder.name for each in projects] == ["BCData", "Other", "BCData_b"]
    assert [each.settings.source.companies for each in projects] == [("A",), ("B",), ("B",)]
    assert projects[2].settings.destination.schema_name == "b"
    assert any("%KEY%" in note for note in report["notes"])


def test_each_company_keeps_its_own_tables(run_import, tmp_path):
    run_import(
        text=getdata("A", "A_Customer")
        + getdata("B", "B_Customer")
        + getdata("A", "Item", table=27)
        + getdata("B", "Item", table=27)
    )

    tables = Project.open(tmp_path / "project").settings.tables
    assert {each.output: each.companies for each in tables} == {"A_Customer": ("A",), "B_Customer": ("B",), "Item": ()}


def test_every_line_that_is_not_imported_is_listed(run_import, scripts):
    (scripts / "BCCL_Service.json").write_text("{}")
    others = [
        "BCCL -t putdata -s table=18 -i new.csv -p hunter",
        "BCCL -t getdata -s table=18 -o customers.csv",
        "sqlcmd -P hunter -Q x",
        "for /f %%T in (tables.txt) do (\n  BCCL -t getdata -s table=%%T -o T%%T\n)",
        "call missing.cmd",
        getdata("A", "Vendor", table=23).replace("-o", "view=WHERE(Field1=1(( -o"),
        getdata("A", "Item -m none.json", table=27),
    ]

    report = run_import(text=getdata("A", "Customer") + "\n".join(others))

    listed = " ".join(report["not_understood"])
    assert sorted(int(each.split("line ")[1].split(":")[0]) for each in report["not_understood"][:-1]) == [
        2,
        3,
        4,
        5,
        6,
        8,
        9,
    ]
    assert "putdata" in listed
    assert "none.json does not exist" in listed
    assert any("BCCL_Service.json" in finding for finding in report["unsafe"])


def test_what_bccl_remembered_must_be_given(run_import, tmp_path):
    text = 'BCCL -t getdata -s table=18 -o Customer --sqlconnect "Server=sql;Database=B;Trusted_Connection=yes"'

    assert "--url" in run_import(text=text, expect=2)["problem"]["next_step"]
    assert not (tmp_path / "project").exists()
    run_import("--url", ONLINE, "--client-id", "app", "--company", "A", text=text)
    assert Project.open(tmp_path / "project").settings.source.companies == ("A",)


def test_a_file_without_bccl_in_it_is_refused(run_import):
    assert run_import(text="echo hello", expect=2)["problem"]["code"] == "import.nothing"


@pytest.mark.parametrize(
    "text", ["call sync.cmd", "set a=xx\n" + "set a=%a%%a%\n" * 40, "x" * 40_000, "x^\n" * 40_000], ids=range(4)
)
def test_a_script_past_the_limits_is_refused(scripts, text):
    (scripts / "sync.cmd").write_text(text)

    with pytest.raises(InputError) as raised:
        ScriptReader().read(scripts / "sync.cmd")
    assert raised.value.code == "import.too_large"


def test_tables_in_the_default_schema_do_not_join_a_project_that_has_another(run_import, tmp_path):
    run_import(text=getdata("A", "bc.Vendor", table=23))

    (added,) = run_import(text=getdata("A", "Customer"))["projects"]

    assert Project.open(added["project"]).settings.destination.schema_name == ""
    assert [each.output for each in Project.open(tmp_path / "project").settings.tables] == ["Vendor"]


def test_an_old_script_does_not_replace_the_projects_secrets(run_import, vault):
    run_import(text=SCRIPT.replace("hunter", "hunter2"))

    report = run_import(text=SCRIPT)

    assert sorted(vault.values()) == ["bc-hunter2", "sql^&hunter2"]
    assert sum("keeps its own" in note for note in report["notes"]) == 2
