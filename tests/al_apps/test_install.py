"""`bcdesk connector install` against the demo's two APIs."""

import base64
import json
import uuid

import pytest

from bcdesk.al_apps import install
from bcdesk.al_apps.apps import CONNECTOR, READ_ONLY, SERVICE_TASKS, VERSION_KEYS, WRITER, Version
from bcdesk.al_apps.candidates import AppBuilder
from bcdesk.al_apps.contract.checks import CHECKS
from bcdesk.al_apps.export import export
from bcdesk.al_apps.package import MAX_BYTES
from bcdesk.bc.auth.sign_in import BasicSignIn
from bcdesk.bc.writing import open_writer
from bcdesk.cli import connector as commands
from bcdesk.demo.project import write_project
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.model.writing import Action, Batch, WriteColumn
from bcdesk.planning.connect import open_source
from tests.support.compiler import package_of
from tests.support.entra import encoded

APIS = {"admin_center": {}, "automation": {"adminCenter": "denied"}}
CHANGES = {"Upload", "UploadRecord"}


@pytest.fixture
def bc(bare_bc):
    return bare_bc


@pytest.fixture
def configure_bc(bc):
    def configure_bc(**options):
        bc.management(**{"environmentType": "Sandbox"} | options)

    return configure_bc


@pytest.fixture(params=APIS)
def via_each_api(request, configure_bc):
    """Like `configure_bc`, in a BC that lets the account into each API in turn."""

    def via_each_api(**options):
        configure_bc(**APIS[request.param], **options)

    via_each_api.api = request.param
    via_each_api()
    return via_each_api


@pytest.fixture(autouse=True)
def _without_checks(request, monkeypatch):
    """The contract checks take most of an installation's time, so only the tests that are about them run them."""
    if "checks" not in request.node.name:
        monkeypatch.setattr(install, "run_checks", lambda call: [])


@pytest.fixture
def run(cli, project):
    def run(*arguments, exit_code=0, accept=True):
        flags = ["--accept-terms"] if accept else []
        result = cli("connector", "install", "--project", project.folder, "--json", *flags, *arguments)
        assert result.exit_code == exit_code, result.output
        printed = json.loads(result.stdout)
        return printed.get("problem", printed)

    return run


@pytest.fixture
def no_compiler(home, monkeypatch):
    """The demo is treated as a real BC, which does not pack sources."""
    monkeypatch.setattr(AppBuilder, "is_packed_by_demo", False)


def requests_of(bc, *operations):
    return sum(operation in operations for operation, _ in bc.requests)


def preinstall_connector(bc, version):
    bc.steps(
        [{"do": "install_app", "id": CONNECTOR.id, "name": CONNECTOR.name, "publisher": "bcdesk", "version": version}]
    )


def test_the_releases_app_is_uploaded_followed_and_passes_the_checks(bc, run, via_each_api, release, project):
    result = run()
    assert (result["status"], result["api"]) == ("installed", via_each_api.api)
    assert bc.installed_package(CONNECTOR.id).content == release
    assert [(check["name"], check["outcome"]) for check in result["checks"]] == [(name, "pass") for name in CHECKS]
    assert result["version"] in result["checks"][0]["detail"]
    assert "D365 READ" in result["next_steps"][0]
    assert not project.path("connector").exists()


def test_failing_checks_give_exit_code_1_though_the_app_is_installed(bc, cli, project):
    bc.faults([{"kind": "status", "status": 400, "operation": "Prune", "message": "Not today."}])
    result = cli("connector", "install", "--project", project.folder, "--accept-terms")
    assert (result.exit_code, CONNECTOR.id in bc.apps) == (1, True)
    assert all(text in result.stdout for text in ("fail  prune", "1 failed", "is installed."))


def test_without_the_releases_app_it_is_built(bc, run, home, fake_compiler, project):
    result = run("--compiler", fake_compiler(home / "bin").path)
    installed = bc.installed_package(CONNECTOR.id)
    assert installed.content == project.path("connector/bcdesk_connector.app").read_bytes()
    assert (installed.version, Version.parse(result["version"]).source) == (result["version"], CONNECTOR.version.source)


def test_the_demo_needs_no_compiler_and_leaves_no_app_file(bc, run, home, project):
    run()
    shipped = {f"src/{name}": text for name, text in CONNECTOR.sources().items() if name.endswith(".al")}
    assert bc.installed_package(CONNECTOR.id).sources == shipped
    assert list(project.folder.rglob("*.app")) == []


def test_with_neither_an_app_nor_a_compiler_nothing_is_asked_or_written(bc, run, no_compiler, project):
    assert run(accept=False, exit_code=1)["code"] == "connector.no_compiler"
    assert (requests_of(bc, *CHANGES), project.path("connector").exists()) == (0, False)


@pytest.mark.parametrize("version", [CONNECTOR.version, CONNECTOR.version._replace(build=99), Version(9, 0, 0, 0)])
def test_a_current_connector_needs_no_upload_right_or_answer(bc, run, configure_bc, release, version):
    preinstall_connector(bc, str(version))
    configure_bc(adminCenter="denied", automation="no_api_permission", environmentType="Production")
    result = run(accept=False)
    assert (result["status"], result["version"], requests_of(bc, "Apps", *CHANGES)) == ("current", str(version), 0)


def test_an_old_connector_is_upgraded(bc, run, via_each_api):
    preinstall_connector(bc, "1.0.0.0")
    result = run()
    assert (result["status"], result["earlier_version"], result["next_steps"]) == ("upgraded", "1.0.0.0", [])
    assert bc.apps[CONNECTOR.id].version == result["version"]


def test_an_export_with_other_ids_is_built_in_place_of_the_releases_app(bc, run, release, project):
    export(project.path("connector"), 60_000)
    run()
    assert "codeunit 60000" in bc.uploads[0].sources["src/src/bcdeskService.Codeunit.al"]


@pytest.mark.parametrize(
    ("kind", "given", "needed"),
    [
        ("Sandbox", [], "--accept-terms"),
        ("Production", [], "--production --accept-terms"),
        ("Production", ["--accept-terms"], "--production"),
        ("Production", ["--production"], "--accept-terms"),
    ],
)
def test_with_no_terminal_a_missing_flag_refuses_and_changes_nothing(
    bc, run, via_each_api, project, kind, given, needed
):
    via_each_api(environmentType=kind)
    problem = run(*given, accept=False, exit_code=2)
    assert problem["next_step"] == f"To say yes, run again with {needed}."
    assert (requests_of(bc, *CHANGES), project.path("connector").exists()) == (0, False)
    assert run(*given, *needed.split(), accept=False)["status"] == "installed"


def test_an_environment_of_unknown_kind_counts_as_production(bc, run):
    bc.faults([{"kind": "status", "status": 403, "operation": "Apps", "after": 1}])
    assert "may be a production environment" in run(exit_code=2)["what"]


@pytest.mark.parametrize(("answers", "exit_code"), [("y\ny\n", 0), ("n\n", 130), ("y\n\n", 130)])
def test_on_a_terminal_both_questions_need_a_yes(bc, cli, project, configure_bc, monkeypatch, answers, exit_code):
    monkeypatch.setattr(commands, "_has_terminal", lambda: True)
    configure_bc(environmentType="Production")
    result = cli("connector", "install", "--project", project.folder, input=answers)
    assert "Install bcdesk connector in Production? [y/N]" in result.stderr
    assert (result.exit_code, len(bc.uploads)) == (exit_code, int(exit_code == 0))


@pytest.mark.parametrize(
    ("automation", "named", "not_named"),
    [
        ("no_api_permission", "Automation.ReadWrite.All", "EXTEN. MGT."),
        ("no_permission_sets", "D365 AUTOMATION and EXTEN. MGT. - ADMIN", "Automation.ReadWrite.All"),
    ],
)
def test_the_missing_right_of_each_api_is_named(bc, run, configure_bc, automation, named, not_named):
    configure_bc(adminCenter="denied", automation=automation)
    problem = run(exit_code=1)
    assert (problem["code"], requests_of(bc, *CHANGES)) == ("connector.no_right", 0)
    assert "not authorized to use the admin center" in problem["what"]
    assert all(text in problem["next_step"] for text in ("AdminCenter.ReadWrite.All", "Authorized Microsoft", named))
    assert not_named not in problem["next_step"]


def test_a_right_that_the_token_holds_is_not_asked_for(bc, run, configure_bc, monkeypatch):
    token = (
        f"{encoded({'alg': 'none'})}.{encoded({'roles': ['AdminCenter.ReadWrite.All', 'Automation.ReadWrite.All']})}."
    )
    bc.accept_token = token.__eq__
    monkeypatch.setattr(BasicSignIn, "header", lambda self: f"Bearer {token}")
    configure_bc(adminCenter="denied", automation="no_api_permission")
    next_step = run(exit_code=1)["next_step"]
    assert "ReadWrite.All" not in next_step
    assert all(text in next_step for text in ("Authorized Microsoft Entra apps", "D365 AUTOMATION"))


def test_an_admin_center_without_uploads_gives_way_to_the_automation_api(bc, run, configure_bc):
    configure_bc(adminCenter="too_old", leftoverUpload=True)
    assert (run()["api"], len(bc.uploads)) == ("automation", 1)


def test_a_refused_upload_gives_bcs_words_and_the_next_try_works(bc, run, via_each_api):
    via_each_api(refuseUpload="Object id 77400 is used by Payroll.")
    problem = run(exit_code=1)
    assert (problem["code"], requests_of(bc, "Upload"), CONNECTOR.id in bc.apps) == (
        "connector.upload_refused",
        1,
        False,
    )
    assert "Object id 77400 is used by Payroll." in problem["what"]
    assert "--id-base" in problem["next_step"]
    via_each_api(leftoverUpload=True)
    run("--id-base", 60_000)
    assert "codeunit 60000" in bc.uploads[0].sources["src/src/bcdeskService.Codeunit.al"]


def test_bcs_words_never_show_the_secret(run, configure_bc):
    credential = base64.b64encode(b"demo:demo").decode()
    configure_bc(refuseUpload=f"The header was Basic {credential}.")
    assert "The header was Basic ***." in run(exit_code=1)["what"]


def test_a_failed_deployment_leaves_the_old_version_and_the_next_try_has_a_higher_one(bc, run, via_each_api, release):
    preinstall_connector(bc, "1.0.0.0")
    via_each_api(failDeployment="Table 77400 cannot be synchronized.")
    problem = run(exit_code=1)
    assert (problem["code"], bc.apps[CONNECTOR.id].version) == ("connector.deployment_failed", "1.0.0.0")
    assert "version 1.0.0.0 stays installed" in problem["what"]
    message = {"admin_center": "Table 77400 cannot be synchronized.", "automation": "gives no reason"}
    assert message[via_each_api.api] in problem["what"]

    via_each_api()
    assert run()["status"] == "upgraded"
    first, second = (Version.parse(upload.version) for upload in bc.uploads)
    assert (bc.uploads[0].content, first < second) == (release, True)


def test_the_same_version_twice_is_explained_where_none_other_can_be_built(bc, run, via_each_api, release, no_compiler):
    via_each_api(failDeployment="No.")
    run(exit_code=1)
    via_each_api()
    problem = run(exit_code=1)
    assert "same App ID and version" in problem["what"]
    assert "--build" in problem["next_step"]


@pytest.mark.parametrize("fault", ["drop", "cut"])
def test_an_upload_whose_reply_is_lost_is_found_and_not_repeated(bc, run, via_each_api, fault):
    bc.faults([{"kind": fault, "operation": "Upload"}])
    assert (run()["status"], requests_of(bc, "Upload")) == ("installed", 1)


@pytest.mark.parametrize(
    ("status", "code"), [(503, "upload_unconfirmed"), (408, "upload_unconfirmed"), (429, "throttled")]
)
def test_an_upload_that_fails_on_the_way_is_not_repeated(bc, run, via_each_api, status, code):
    bc.faults([{"kind": "status", "status": status, "operation": "Upload", "message": "Come back later.", "times": 1}])
    problem = run(exit_code=1)
    assert (problem["code"].endswith(code), requests_of(bc, "Upload"), bc.uploads) == (True, 1, [])
    assert "Come back later." in problem["what"]


def test_an_earlier_failure_of_the_same_version_is_not_taken_for_this_upload(
    bc, run, via_each_api, release, no_compiler
):
    via_each_api(failDeployment="Earlier.")
    run(exit_code=1)
    bc.faults([{"kind": "status", "status": 503, "operation": "Upload"}])
    assert run(exit_code=1)["code"] == "connector.upload_unconfirmed"


def test_a_slow_deployment_is_followed_by_the_next_run_with_no_second_upload(bc, run, via_each_api):
    via_each_api(polls=6)
    assert run("--wait", 0, exit_code=1)["code"] == "connector.deployment_pending"
    assert (run(accept=False)["status"], requests_of(bc, "Upload")) == ("installed", 1)


@pytest.mark.parametrize("polls", range(2, 6))
def test_a_deployment_that_ends_between_two_polls_is_not_repeated(bc, run, via_each_api, polls):
    via_each_api(polls=polls)
    run("--service-tasks", "--wait", 0, exit_code=1)
    run("--service-tasks", accept=False)
    assert requests_of(bc, "Upload") == 1


@pytest.mark.parametrize("admin_center", ["too_old", "allowed"])
def test_a_deployment_is_followed_in_the_api_that_started_it(bc, run, configure_bc, admin_center):
    configure_bc(adminCenter="denied", polls=6)
    assert run("--wait", 0, exit_code=1)["code"] == "connector.deployment_pending"
    configure_bc(adminCenter=admin_center)
    result = run(accept=False)
    assert (result["status"], result["api"], requests_of(bc, "Upload")) == ("installed", "automation", 1)


def test_an_entry_that_was_never_closed_does_not_hold_up_the_admin_center(bc, run, configure_bc):
    configure_bc(adminCenter="denied", polls=1000)
    run("--version-keys", 17, "--wait", 0, exit_code=1)
    keys = {"id": VERSION_KEYS.id, "name": VERSION_KEYS.name, "publisher": "bcdesk"}
    bc.steps([{"do": "install_app", **keys, "version": bc.uploads[0].version}])
    configure_bc()
    assert run("--version-keys", 17, "--version-keys", 21)["api"] == "admin_center"


def test_a_refusal_that_no_right_would_prevent_does_not_blame_the_account(bc, run):
    bc.faults([{"kind": "status", "status": 400, "operation": "Apps", "message": "An update is running."}])
    problem = run(exit_code=1)
    assert (problem["code"], bc.uploads) == ("connector.upload_refused", [])
    assert "An update is running." in problem["what"]
    assert "account" not in problem["what"]


def test_an_id_base_that_comes_too_late_is_not_ignored_silently(run):
    assert not any("--id-base" in step for step in run("--id-base", 60_000)["next_steps"])
    assert "--id-base was not used" in run("--id-base", 70_000)["next_steps"][0]


def test_the_advice_for_exported_keys_names_their_own_option(run, configure_bc, tmp_path):
    export(tmp_path / "app", version_keys={17: "G/L Entry"})
    configure_bc(refuseUpload="The id is taken.")
    assert "--keys-id-base" in run(tmp_path / "app-keys", exit_code=1)["next_step"]


def test_a_syntax_error_in_app_json_is_named_with_its_line(run, project):
    run("--version-keys", 17)
    manifest = project.path(VERSION_KEYS.folder) / "app.json"
    manifest.write_text(manifest.read_text().replace("{", "{\n// Ours.", 1))
    for arguments in (["--version-keys", 17], [manifest.parent]):
        problem = run(*arguments, exit_code=2)
        assert "app.json is not valid JSON" in problem["what"]
        assert "line 2" in problem["what"]
        assert "comments" in problem["next_step"]


@pytest.mark.parametrize(("times", "exit_code"), [(3, 0), (None, 1)])
def test_a_few_errors_while_following_are_waited_out(bc, run, via_each_api, times, exit_code):
    def fail_after_the_upload(operation, request):
        if operation == "Upload":
            bc.faults([{"kind": "status", "status": 400, "operation": "Deployments", "times": times}])

    bc.before_request = fail_after_the_upload
    assert run(exit_code=exit_code).get("code", "connector.deployment_pending") == "connector.deployment_pending"


def test_the_permission_set_is_assigned_where_the_account_lacks_it(bc, run, configure_bc):
    configure_bc(needsPermissionSet=True)
    assert run()["assigned_to"] == "demo"
    assert ("BCDESK CONNECTOR", "") in bc.permission_sets()


def test_a_set_that_may_not_be_assigned_is_named_and_production_is_asked_about(bc, run, configure_bc):
    configure_bc(needsPermissionSet=True, mayAssign=False)
    problem = run(exit_code=1)
    assert problem["code"] == "connector.no_permission_set"
    assert all(text in problem["what"] for text in ("is installed", "Access Control Insert", "SECURITY"))
    assert "give demo the permission set bcdesk Connector" in problem["next_step"]

    configure_bc(needsPermissionSet=True, environmentType="Production")
    assert run(accept=False, exit_code=2)["next_step"].endswith("--production.")
    assert (run("--production", accept=False)["status"], len(bc.uploads)) == ("current", 1)


def test_the_set_goes_to_the_user_that_is_named_and_a_wrong_name_changes_nothing(bc, run):
    assert "no single user called Nobody" in run("--assign-to", "Nobody", exit_code=2)["what"]
    assert bc.uploads == []
    for _ in range(2):
        run("--assign-to", "bcdesk app")
    assert (bc.permission_sets("BCDESK APP"), bc.permission_sets()) == ([("BCDESK CONNECTOR", "")], [("D365 READ", "")])


def test_a_web_service_that_does_not_appear_is_reported(bc, run):
    bc.faults([{"kind": "no_connector"}])
    problem = run(exit_code=1)
    assert (problem["code"], "Web Services" in problem["next_step"]) == ("connector.not_serving", True)


def test_the_service_tasks_are_installed_once_with_their_sets(bc, run, via_each_api):
    result = run("--service-tasks")
    assert (bc.apps[SERVICE_TASKS.id].version, result["checks"]) == (result["version"], [])
    assert ("BCDESK AGENT", "") in bc.permission_sets()
    assert "bcdesk Tasks" in result["next_steps"][0]
    assert (run("--service-tasks")["status"], len(bc.uploads)) == ("current", 1)


@pytest.mark.through_al
def test_nothing_can_be_written_until_the_writer_is_installed(bc, run, project, configure_bc):
    configure_bc(needsPermissionSet=True)
    batch = Batch(str(uuid.uuid4()), 9, Action.PUT, [WriteColumn(1)], [["ZZ"]])
    with open_source(project, RunControl()) as source:
        writer = open_writer(source, source.companies()[0])
        with pytest.raises(BcdeskError, match="connector install --writer"):
            writer.write(batch)
        result = run("--writer")
        assert (bc.apps[WRITER.id].version, "putdata" in result["next_steps"][0]) == (result["version"], True)
        assert [row.outcome for row in writer.write(batch).rows] == ["inserted"]
    assert (run("--writer")["status"], len(bc.uploads)) == ("current", 1)


def test_version_keys_are_uploaded_again_only_when_the_tables_change(bc, run, configure_bc):
    statuses = [run("--version-keys", table)["status"] for table in (17, 17, 32)]
    assert statuses == ["installed", "current", "upgraded"]
    assert run("--drop-version-key", 17)["status"] == "upgraded"
    has_key = {name: "SystemRowVersion" in text for name, text in bc.installed_package(VERSION_KEYS.id).sources.items()}
    assert has_key == {"src/src/bcdeskVersionKey17.TableExt.al": False, "src/src/bcdeskVersionKey32.TableExt.al": True}
    configure_bc(environmentType="Production")
    assert "locks its table" in run("--version-keys", 21, exit_code=2)["what"]


def test_keys_from_another_folder_are_not_replaced(bc, run, cli, tmp_path):
    run("--version-keys", 17)
    other = write_project(tmp_path / "other", bc.url, bc.companies[:1])
    result = cli("connector", "install", "--project", other.folder, "--accept-terms", "--version-keys", 32)
    assert (result.exit_code, len(bc.uploads), "was not made in" in result.stderr) == (2, 1, True)


def test_the_read_only_set_is_assigned_for_the_projects_companies_only(bc, run, project):
    assert run("--read-only", exit_code=1)["code"] == "bc.no_connector"
    run()
    assert run("--read-only")["assigned_to"] == "DEMO"
    (text,) = bc.installed_package(READ_ONLY.id).sources.values()
    assert 'tabledata "G/L Entry" = R' in text
    assert bc.permission_sets() == [("D365 READ", ""), ("BCDESK READ ONLY", bc.companies[0])]

    source = project.settings.source.model_copy(update={"companies": tuple(bc.companies[:2])})
    project.save(project.settings.model_copy(update={"source": source}))
    assert run("--read-only")["status"] == "current"
    assert [company for _, company in bc.permission_sets()[1:]] == bc.companies[:2]


def test_another_apps_set_that_may_not_be_assigned_is_named(bc, run, configure_bc):
    configure_bc(mayAssign=False)
    result = run("--service-tasks")
    assert (result["status"], result["assigned_to"]) == ("installed", "")
    assert "give demo the permission set bcdesk Agent" in result["next_steps"][0]


def test_a_file_is_installed_as_it_is(bc, run, tmp_path):
    (tmp_path / "mine.app").write_bytes(package_of(SERVICE_TASKS.sources(60_000)))
    assert [run(tmp_path / "mine.app")["status"] for _ in range(2)] == ["installed", "current"]
    assert bc.installed_package(SERVICE_TASKS.id).content == (tmp_path / "mine.app").read_bytes()


def test_an_edited_export_is_installed_only_when_it_is_named(bc, run, project):
    folder = export(project.path("connector")).directory
    marker = folder / "src" / "bcdeskMarker.Table.al"
    marker.write_text(f"// mine\n{marker.read_text()}")
    assert f'install "{folder}"' in run(exit_code=2)["next_step"]
    assert [run(folder)["status"] for _ in range(2)] == ["installed", "current"]
    marker.write_text(f"// again\n{marker.read_text()}")
    assert run(folder)["status"] == "upgraded"
    assert bc.uploads[1].sources["src/src/bcdeskMarker.Table.al"].startswith("// again\n// mine\n")


GOOD = package_of(CONNECTOR.sources())
WRONG_FILES = {
    "not a compiled app": b"",
    "is damaged": GOOD[:-100],
    "not a compiled app, or": GOOD[40:],
    "not one of bcdesk's apps": package_of(CONNECTOR.sources(), id="11111111-2222-3333-4444-555555555555"),
    "this bcdesk needs": package_of(CONNECTOR.sources(), version="1.0.0.0"),
    "does not publish": package_of({name: text for name, text in CONNECTOR.sources().items() if "Web" not in name}),
}


@pytest.mark.parametrize("message", WRONG_FILES)
def test_a_wrong_file_is_refused_before_any_request(bc, run, tmp_path, message):
    (tmp_path / "wrong.app").write_bytes(WRONG_FILES[message])
    assert (message in run(tmp_path / "wrong.app", exit_code=2)["what"], bc.requests) == (True, [])


def test_other_wrong_input_is_refused_before_any_request(bc, run, cli, tmp_path):
    with (tmp_path / "large.app").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert "50 MB" in run(tmp_path / "large.app", exit_code=2)["what"]
    assert "cannot be read" in run(tmp_path / "missing.app", exit_code=2)["what"]
    assert "no app.json" in run(tmp_path, exit_code=2)["what"]
    assert "--id-base" in run("--id-base", 5, exit_code=2)["next_step"]
    assert "no permission set" in run("--version-keys", 17, "--assign-to", "DEMO", exit_code=2)["what"]
    for flags in (
        ["--read-only", "--service-tasks"],
        ["--writer", "--service-tasks"],
        ["a.app", "--read-only"],
        ["a.app", "--id-base", 1],
        ["--also-read", 1],
    ):
        assert "Usage:" in cli("connector", "install", *flags).stderr
    assert bc.requests == []
