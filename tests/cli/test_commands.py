import json

import pytest

from bcdesk import __version__
from bcdesk.health.alerts import event_log
from bcdesk.project import Project


@pytest.fixture(autouse=True)
def _in_the_project(project, monkeypatch):
    monkeypatch.chdir(project.folder)


@pytest.fixture
def text(cli):
    def text(*arguments):
        result = cli(*arguments)
        assert (result.exit_code, result.stderr) == (0, "")
        return [" ".join(line.split()) for line in result.stdout.splitlines()]

    return text


@pytest.fixture
def data(text):
    return lambda *arguments: json.loads(" ".join(text(*arguments, "--json")))


def test_version(text):
    assert text("--version") == [f"bcdesk, version {__version__}"]


def test_a_project_from_init_loads(bc, text, data, tmp_path, monkeypatch):
    folder = tmp_path / "Łódź customer"
    created = data("init", folder, "--url", bc.url, "--user", "demo", "--company", bc.companies[2], "--table", 18)
    assert created == {"project": str(folder)}
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "demo")
    [table] = data("load", "--project", folder)["tables"]
    assert (table["output"], table["company"]) == ("Customer", bc.companies[2])
    assert table["rows"] == len(bc.rows(18, [1], bc.companies[2]))


def test_init_takes_the_browsers_address(text, tmp_path):
    url = "https://businesscentral.dynamics.com/contoso.com/Production?company=CRONUS%20UK&page=22"
    [line] = text("init", tmp_path / "new", "--url", url, "--client-id", "app")
    source = Project.open(tmp_path / "new").settings.source
    assert (source.auth, source.entra_tenant, source.companies) == ("s2s", "contoso.com", ("CRONUS UK",))
    assert "`bcdesk secret`" in line


def test_check_tests_every_connection(text, data):
    checks = data("check")["checks"]
    assert {check["status"] for check in checks} == {"ok"}
    assert {"Secret", "Sign-in", "Companies", "Connector", "Customer", "Rights"} <= {check["name"] for check in checks}
    advice = {each["next_step"] for each in checks}
    assert [line.partition(" ")[0] for line in text("check") if line not in advice] == ["ok"] * len(checks)


def test_tables_are_found_by_words_or_numbers(text, data, cli):
    assert text("tables", "g/l", "entry")[1:] == [
        "17 G/L Entry G/L Entry each yes",
        "96 G/L Budget Entry G/L Budget Entry each",
        "253 G/L Entry - VAT Entry Link G/L Entry - VAT Entry Link each",
    ]
    found = data("tables", "18,50100")["tables"]
    assert [(t["id"], t["per_company"], t["in_project"]) for t in found] == [(18, True, True), (50100, False, False)]
    assert cli("tables", "zzz").stderr == "No table matches.\n"
    assert data("tables", "zzz") == {"tables": []}


def test_fields_show_keys_columns_and_what_is_left_out(text, data):
    lines = text("fields", "customer")
    assert (lines[0], lines[2]) == ("Table 18: Customer", "1 No. Code[20] key No")
    fields = {field["no"]: field for field in data("fields", 18)["fields"]}
    assert (fields[20]["column"], fields[20]["left_out"]) == ("Credit_Limit_LCY", "")
    assert "FlowField" in fields[58]["left_out"]


def test_names_from_bc_cannot_steer_the_terminal(bc, cli):
    bc.steps([{"do": "add_field", "table": 18, "field": 50900, "name": "A\x1b[2J\nB", "type": "Integer"}])
    assert "A [2J B" in cli("fields", 18).stdout


def test_a_mapping_is_written_linked_and_never_replaced_unasked(text, data, cli, project):
    written = data("mapping", 23)
    assert written["in_use"]
    [entry] = [entry for entry in Project.open(project.folder).settings.tables if entry.table == 23]
    assert str(project.path(entry.mapping)) == written["path"]
    assert cli("mapping", 23).exit_code == 2
    assert text("mapping", 23, "--force")[0].endswith("The project uses it.")
    assert "To use it" in text("mapping", 23, "-o", "other.json")[0]


def test_load_says_what_it_did_for_each_table(bc, text):
    lines = text("load", "--table", 17, "--table", "customer")
    assert any(line.startswith(f"GL_Entry in {bc.companies[0]}: 1,000 rows") for line in lines)
    assert lines[-1].startswith("Done (")
    assert lines[-1].endswith(" rows into 2 tables.")


def test_the_json_of_a_load_names_its_journal(data, project):
    result = data("load", "--table", 17)
    assert (result["status"], result["exit_code"], result["tables"][0]["rows"]) == ("done", 0, 1000)
    for_the_event_log = ["alert-settings.json"] if event_log.is_wanted(project) else []
    names = [f"{result['run']}.jsonl", *for_the_event_log, "runs.json", "runs.lock", "versions.json"]
    assert sorted(path.name for path in project.logs.iterdir()) == names


def test_a_long_pause_before_the_first_table_is_shown(bc, text):
    bc.faults([{"kind": "status", "status": 429, "retryAfter": 1, "times": 1}])
    assert text("load", "--table", 18)[0] == "Waiting 1 s: throttled."


def test_cancel_with_no_run_says_so(text, data):
    assert text("cancel") == ["No such run is going on."]
    assert data("cancel") == {"cancelled": []}
