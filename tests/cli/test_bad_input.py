"""Each mistake gets one message with its cause and the next step, the right exit code and no traceback."""

import json
import socket

import pytest

COMMANDS = [("load",), ("check",), ("tables",), ("fields", 18), ("mapping", 18)]
every_command = pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])


@pytest.fixture
def fails(cli, project):
    def fails(command, exit_code, code, cause, next_step):
        plain, as_json = (cli(*command, "--project", project.folder, *more) for more in ([], ["--json"]))
        assert (plain.exit_code, as_json.exit_code) == (exit_code, exit_code), plain.output
        assert (plain.output.count(cause), plain.output.count(next_step)) == (1, 1), plain.output
        assert "Traceback" not in plain.output
        data = json.loads(as_json.stdout)
        if "checks" in data:
            assert [check["code"] for check in data["checks"] if check["status"] == "failed"] == [code]
        else:
            assert len(plain.stderr.splitlines()) == 1
            problems = [each["problem"] for each in (data, *data.get("tables", [])) if each["problem"]]
            assert {problem["code"] for problem in problems} == {code}

    return fails


@every_command
def test_a_wrong_secret(fails, command, monkeypatch):
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "wrong")
    fails(command, 1, "sign_in.rejected", "refused the credentials", "`bcdesk secret`")


@every_command
def test_no_keyring(fails, command, edit):
    edit("demo = true", "")
    fails(command, 1, "secret.no_keyring", "missing or locked", "BCDESK_SOURCE_SECRET")


@every_command
def test_broken_toml(fails, command, edit):
    edit("[source]", "[source")
    fails(command, 2, "project.syntax", "is not valid TOML", "Correct that line")


@every_command
def test_no_project(fails, command, project):
    (project.folder / "bcdesk.toml").unlink()
    fails(command, 2, "project.missing", "There is no bcdesk.toml", "`bcdesk init`")


@every_command
def test_a_server_that_is_down(fails, command, edit, bc):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        edit(bc.url, f"http://127.0.0.1:{closed.getsockname()[1]}/BC")
        fails(command, 1, "bc.unreachable", "cannot be reached", "Check the address")


@every_command
def test_a_server_that_answers_html(fails, command, bc):
    bc.faults([{"kind": "html"}])
    fails(command, 1, "bc.web_page", "a web page instead of data", "no proxy or firewall")


@every_command
def test_no_connector(fails, command, bc):
    bc.faults([{"kind": "no_connector"}])
    fails(command, 1, "bc.no_connector", "is not installed", "`bcdesk connector install`")


@pytest.mark.parametrize("command", [("load",), ("check",)], ids=str)
def test_an_unknown_company_in_the_project(fails, command, edit):
    edit("International", "Internatonal")
    fails(command, 2, "company.unknown", 'no company "CRONUS Internatonal Ltd."', "Did you mean")


@pytest.mark.parametrize("command", [("load",), ("check",)], ids=str)
def test_an_unknown_table_in_the_project(fails, command, edit):
    edit("table = 18", "table = 99999")
    fails(command, 2, "connector.no_table", "99999", "`bcdesk tables`")


@pytest.mark.parametrize(
    ("command", "code", "cause", "next_step"),
    [
        (("fields", 99999), "connector.no_table", "99999", "`bcdesk tables`"),
        (("fields", "9" * 30), "table.unknown", "no single table", "`bcdesk tables`"),
        (("mapping", "Custmer"), "table.unknown", '"Custmer"', 'Did you mean "Customer"?'),
        (("mapping", 18, "--field", 77777), "field.unknown", "Field 77777", "`bcdesk fields 18`"),
        (("tables", "--company", "Nobody"), "company.unknown", '"Nobody"', "The companies are"),
        (("load", "--company", "Nobody"), "company.unknown", '"Nobody"', "Its companies are"),
        (("load", "--company", "\udcff"), "company.unknown", "no company", "Its companies are"),
        (("load", "--table", "Custmer"), "table.unknown", '"Custmer"', 'Did you mean "Customer"?'),
        (("cancel", "yesterday"), "run.unknown", '"yesterday"', "journal's name"),
        (("init",), "project.exists", "already holds a project", "another folder"),
        (("secret",), "secret.empty", "is empty", "Enter it again"),
    ],
    ids=ascii,
)
def test_a_wrong_argument(fails, command, code, cause, next_step):
    fails(command, 2, code, cause, next_step)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--url is missing"),
        (["--url", "bc.example", "--user", "ann"], "not a web address"),
        (["--url", "http://bc.example/BC", "--user", "ann"], "unencrypted"),
        (["--url", "https://bc.example/BC", "--user", "ann", "--connect", "oracle://db"], "connect"),
    ],
)
def test_init_creates_nothing_from_wrong_arguments(cli, tmp_path, arguments, words):
    result = cli("init", tmp_path / "new", *arguments)
    assert (result.exit_code, (tmp_path / "new").exists()) == (2, False)
    assert words in result.stderr


def test_the_demo_leaves_a_customers_project_alone(cli, project, edit):
    edit("demo = true", "")
    before = (project.folder / "bcdesk.toml").read_bytes()
    result = cli("demo", project.folder, "--no-window")
    assert (result.exit_code, (project.folder / "bcdesk.toml").read_bytes()) == (2, before)
    assert "not a demo" in result.stderr


def test_an_error_that_nothing_foresaw_leaves_its_traceback_in_the_journal_only(cli, project, monkeypatch):
    monkeypatch.setattr("bcdesk.bc.connector.client.Connector.companies", lambda self: 1 / 0)
    for command in ("tables", "load"):
        result = cli(command, "--project", project.folder)
        assert (result.exit_code, len(result.output.splitlines())) == (1, 1)
        assert "ZeroDivisionError" in result.stderr
    assert "Traceback" in next(project.logs.glob("*.jsonl")).read_text("utf-8")
