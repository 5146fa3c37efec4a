"""Installing the connector with a sign-in through Entra, as an application and as a person."""

import pytest

from bcdesk.al_apps import install


@pytest.fixture
def bc(bare_bc, monkeypatch):
    monkeypatch.setattr(install, "run_checks", lambda call: [])
    bare_bc.management(environmentType="Sandbox", needsPermissionSet=True)
    return bare_bc


@pytest.fixture
def run(cli, tmp_path):
    return lambda *arguments: cli("connector", "install", "--accept-terms", "--project", tmp_path, *arguments)


def test_an_application_signs_in_once_and_is_told_where_its_set_is_given(bc, project_with, entra, run, monkeypatch):
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", entra.secret)
    project_with()
    result = run()
    assert (result.exit_code, len(bc.uploads), len(entra.tokens)) == (1, 1, 1)
    assert "Microsoft Entra Applications, give the-app the permission set bcdesk Connector" in result.stderr
    assert (run("--assign-to", "DEMO").exit_code, len(bc.uploads)) == (0, 1)


def test_a_person_is_found_by_their_address(bc, project_with, entra, run, cli, vault):
    entra.user = "Demo@Cronus.example"
    cli("signin", "--project", project_with(auth="device").folder)
    assert run().exit_code == 0
    assert ("BCDESK CONNECTOR", "") in bc.permission_sets()


def test_a_person_who_is_kept_out_is_told_of_the_role_and_the_sets(bc, project_with, run, cli, vault):
    cli("signin", "--project", project_with(auth="device").folder)
    bc.management(adminCenter="denied", automation="no_api_permission")
    said = run().stderr
    assert all(text in said for text in ("delegated permission", "Business Central Administrator", "EXTEN. MGT."))
    assert "Automation.ReadWrite.All" not in said
