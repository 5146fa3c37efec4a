import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from bcdesk.al_apps.contract.checks import CHECKS
from bcdesk.cli.connector import connector
from bcdesk.model.errors import InputError


def run(*arguments):
    return CliRunner().invoke(connector, [str(argument) for argument in arguments])


def test_export_names_the_ids(tmp_path):
    assert "60000 to 60009" in run("export", tmp_path / "a", "--id-base", 60_000).stdout
    printed = json.loads(run("export", tmp_path / "b", "--json").stdout)
    assert (printed["directory"], printed["first_id"]) == (str(tmp_path / "b"), 77_400)
    assert all((tmp_path / "b" / name).is_file() for name in printed["written"])


@pytest.mark.parametrize(
    ("options", "name"), [([], "connector"), (["--service-tasks"], "service tasks"), (["--writer"], "writer")]
)
def test_export_replaces_an_edit_only_when_forced(tmp_path, options, name):
    (tmp_path / "app.json").write_text("{}")
    assert isinstance(run("export", tmp_path, *options).exception, InputError)
    assert f"holds the {name}," in run("export", tmp_path, *options, "--force").stdout
    assert f"bcdesk {name}" in (tmp_path / "app.json").read_text()


def test_the_service_tasks_are_exported_and_built(tmp_path, home, fake_compiler, symbols_project):
    folder = tmp_path / "tasks"
    assert run("export", folder, "--service-tasks", "--version-keys", 17).exit_code == 2
    assert not folder.exists()
    assert "60000 to 60029" in run("export", folder, "--service-tasks", "--id-base", 60_000).stdout
    fake_compiler(home / "bin")
    assert (
        run("build", folder, "--project", symbols_project.folder).stdout == f"{folder / 'bcdesk_service_tasks.app'}\n"
    )


def test_build_works_in_the_project_and_then_offline_without_one(home, fake_compiler, symbols_project, monkeypatch):
    compiler = fake_compiler(home / "tools", "al")
    printed = json.loads(
        run("build", "--project", symbols_project.folder, "--compiler", compiler.path, "--json").stdout
    )
    app = Path(printed["app"])
    assert app.parent == symbols_project.folder / "connector"
    assert compiler.seen["arguments"][0] == "compile"

    app.unlink()
    monkeypatch.chdir(home)
    assert run("build", app.parent, "--offline", "--compiler", Path("tools") / compiler.path.name).stdout == f"{app}\n"
    assert app.is_file()


def test_test_prints_a_line_per_check(project):
    result = run("test", "--project", project.folder)
    *lines, summary = result.stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [["pass", name] for name in CHECKS]
    assert (summary, result.exit_code) == (f"{len(CHECKS)} passed, 0 failed, 0 skipped.", 0)


def test_test_exits_with_1_when_a_check_fails(bc, project):
    bc.faults([{"kind": "status", "status": 400, "operation": "Prune", "message": "Not today."}])
    result = run("test", "--project", project.folder, "--company", bc.companies[1], "--json")
    printed = json.loads(result.stdout)
    (failed,) = (check for check in printed["checks"] if check["outcome"] != "pass")
    assert (result.exit_code, printed["company"]) == (1, bc.companies[1])
    assert (failed["name"], failed["outcome"]) == ("prune", "fail")
    assert "Not today" in failed["detail"]


def test_test_names_the_companies_when_one_is_mistyped(bc, project):
    error = run("test", "--project", project.folder, "--company", "Nobody").exception
    assert isinstance(error, InputError)
    assert bc.companies[0] in str(error)
