import threading

import pytest
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from bcdesk.project import Project
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from bcdesk.secrets.store import Secret
from tests.bc.conftest import authority, entra, project_with, serve  # noqa: F401
from tests.support.databases import on
from tests.support.entra import new_certificate, pfx


def on_connection(start, project):
    user = start(project)
    user.go("Settings")
    return user


def test_a_browser_address_fills_in_tenant_environment_and_company(start, project):
    user = on_connection(start, project)
    user.wait_until_idle()
    user.fill("Address", "https://businesscentral.dynamics.com/contoso.example/Sandbox?company=Contoso%20A%2FS&page=22")
    assert user.entry("Address").text() == "https://api.businesscentral.dynamics.com/v2.0/contoso.example/Sandbox"
    assert "The environment Sandbox of the tenant contoso.example" in user.text
    assert user.window.view.workspace.draft.companies[-1] == "Contoso A/S"


def test_an_incomplete_form_says_what_is_missing_and_is_not_saved(start, project):
    user = on_connection(start, project)
    user.fill("User", "")
    user.click("Test connection")
    user.see("The user is empty.")
    user.fill("Address", "contoso")
    user.click("Save")
    user.until(lambda: user.dialog)
    assert "The address is not a web address." in user.text
    assert not project.changed_outside


def test_a_wrong_secret_fails_the_sign_in_line_and_gives_the_fix(start, project):
    user = on_connection(start, project)
    user.fill("Access key", "not-the-key")
    user.click("Test connection")
    user.see("1 check failed")
    assert "Sign-in\nFailed" in user.text
    assert "Check the user name and the web service access key" in user.text
    assert "Database\nOK" in user.text
    assert "not-the-key" not in user.text


def test_a_verdict_does_not_outlive_the_settings_that_it_was_for(start, ledger):
    user = on_connection(start, ledger)
    user.click("Test connection")
    user.see("Every check passed")
    user.fill("Connection string", "sqlite:///other.db")
    assert "Changed since this test" in user.text


def test_secrets_go_to_the_keyring_and_are_not_shown_again(start, project, shared_keyring, tmp_path):
    project = project.save(
        project.settings.model_copy(update={"source": project.settings.source.model_copy(update={"demo": False})})
    )
    user = on_connection(start, project)
    user.fill("Access key", "hunter2-key")
    user.fill("Connection string", "Server=127.0.0.1;Database=Replica;User ID=loader;Password=hunter2-sql")
    assert user.entry("Access key").echoMode() == QLineEdit.EchoMode.Password
    user.click("Save")
    user.until(lambda: "Stored in the keyring" in user.entry("Access key").placeholderText())
    assert Secret.of_source(project.settings.source).read() == "hunter2-key"
    for entry in user.window.findChildren(QLineEdit):
        entry.undo()
        assert "hunter2" not in entry.text()
    user.window.close()
    assert "loader" in Project.open(project.folder).settings.destination.connect
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_a_secret_that_the_keyring_refuses_stays_unsaved(start, project):
    user = on_connection(start, project)
    user.fill("Customer", "Renamed")
    user.fill("Access key", "hunter2")
    user.click("Save")
    user.until(lambda: user.dialog)
    assert "missing or locked" in user.text
    assert Project.open(project.folder).name == "Renamed"
    assert user.window.isWindowModified()


def test_a_name_that_means_no_company_is_marked_and_gives_way_to_the_one_that_is_ticked(start, ledger, bc):
    first = bc.companies[0]
    bc.steps([{"do": "rename_company", "to": "CRONUS Holding"}])
    user = on_connection(start, ledger)
    user.wait_until_idle()
    assert user.row("Companies", "Not found in BC")[0] == first
    user.tick("Companies", "CRONUS Holding")
    user.tick("Companies", first)
    user.see("Tick it under its present name")
    assert user.window.view.workspace.draft.companies == ("CRONUS Holding",)
    user.click("Save")
    user.wait_until_idle()
    assert run(ledger.folder, RunRequest("sync")).exit_code == 0


@on("sqlite", "postgres")
def test_a_renamed_company_is_one_ticked_company(start, site):
    first, second = site.bc.companies[:2]
    site.copy(site.customers())
    site.sync()
    site.steps({"do": "rename_company", "to": "CRONUS Holding"})
    user = on_connection(start, site.project)
    assert user.row("Companies", f'Renamed from "{first}"')[0] == "CRONUS Holding"
    assert len(user.rows("Companies")) == len(site.bc.companies)
    assert user.ticked("Companies") == [f'Renamed from "{first}"']

    user.tick("Companies", "CRONUS Holding")
    assert user.ticked("Companies") == []
    user.tick("Companies", "CRONUS Holding")
    assert not user.window.isWindowModified()
    user.tick("Companies", second)
    user.click("Save")
    user.wait_until_idle()
    state = run(site.project.folder, RunRequest("sync"))
    assert (state.exit_code, [unit.company for unit in state.tables]) == (0, [first, second])


def test_the_form_and_the_connection_string_follow_each_other(start, project, shared_keyring):
    user = on_connection(start, project)
    user.click("SQL Server")
    user.see("Fill in the server and the database")
    for name, text in {"Server": "sql\\bi", "Database": "Books", "Login": "loader", "Password": "p;w}d"}.items():
        user.fill(name, text)
    assert user.entry("Connection string").text() == "Server=sql\\bi;Database=Books;User ID=loader"
    user.entry("Connection string").end(False)
    QTest.keyClicks(user.entry("Connection string"), ";Encrypt=no")
    assert user.entry("Connection string").text().endswith("loader;Encrypt=no")
    user.click("Save")
    user.wait_until_idle()
    assert Secret("destination", "loader", "sql\\bi/Books").read() == "p;w}d"
    assert user.entry("Password").text() == ""

    user.fill("Connection string", "Data Source=other;Initial Catalog=BI;Integrated Security=SSPI;Encrypt=no")
    user.fill("Database", "BI2")
    assert user.entry("Connection string").text() == "Server=other;Database=BI2;Trusted_Connection=yes;Encrypt=no"


def test_a_secrets_id_is_noticed_as_it_is_pasted(start, project):
    user = on_connection(start, project)
    user.click("Service to service")
    user.fill("Secret", "5f0c1b52-7d0e-4c57-9d0b-2f6f4a1c8e11")
    user.see("This looks like the Secret ID")


@pytest.fixture
def tenant(request):
    return request.getfixturevalue("entra")


@pytest.fixture
def with_entra(request, start, vault):
    return lambda **settings: on_connection(start, request.getfixturevalue("project_with")(**settings))


def test_a_certificate_is_chosen_and_opened_with_its_password(with_entra, tenant, tmp_path, vault):
    key, certificate = new_certificate()
    tenant.certificates.append(certificate)
    user = with_entra()
    (tmp_path / "app.pfx").write_bytes(pfx(key, certificate, "hunter2"))
    user.click("Certificate")
    user.click("Choose file…")
    user.choose_file(tmp_path / "app.pfx")
    user.until(lambda: user.entry("Certificate file").text() == "app.pfx")
    user.click("Fetch companies")
    user.see("password in Settings")
    user.fill("Password", "hunter2")
    user.click("Test connection")
    user.see("Sign-in\nOK")
    user.click("Save")
    user.wait_until_idle()
    assert Project.open(tmp_path).settings.source.certificate == "app.pfx"
    assert list(vault.values()) == ["hunter2"]


def test_a_code_is_shown_until_it_is_cancelled_or_entered(with_entra, tenant, bc):
    tenant.has_entered_code = False
    user = with_entra(auth="device")
    user.see("Open Settings, and sign in")
    user.click("Sign in")
    user.see(tenant.code)
    user.click("Cancel")
    assert tenant.code not in user.text
    user.click("Sign in")
    user.see(tenant.code)
    tenant.has_entered_code = True
    user.see(f"Signed in as {tenant.user}")
    assert user.row("Companies", bc.companies[1])
    user.fill("Client ID", "another")
    assert "Signed in as" not in user.text
    user.fill("Client ID", "the-app")
    user.see(f"Signed in as {tenant.user}")


def test_the_browser_is_opened_for_settings_that_are_not_saved_yet(with_entra, tenant, monkeypatch):
    monkeypatch.setattr(
        QDesktopServices, "openUrl", lambda url: threading.Thread(target=tenant.browse, args=[url.toString()]).start()
    )
    user = with_entra()
    user.click("Browser")
    user.click("Sign in")
    user.see(f"Signed in as {tenant.user}")
    user.click("Test connection")
    user.see("Sign-in\nOK")


def test_a_typed_secret_does_not_follow_to_another_sign_in(start, project):
    user = on_connection(start, project)
    user.fill("Access key", "hunter2")
    user.click("Windows")
    assert user.entry("Password").text() == ""
    user.fill("Password", "hunter3")
    user.fill("User", "")
    assert "Password" not in user.text
    user.click("Save")
    user.wait_until_idle()
    assert not user.dialog
    assert Project.open(project.folder).settings.source.secret_use == "none"


def test_another_environment_is_picked_from_the_tenants(start, project, bc):
    user = on_connection(start, project)
    user.fill("Address", bc.url.rpartition("/")[0] + "/Mistyped")
    user.click("Environments…")
    user.click("Choose")
    user.until(lambda: user.entry("Address").text() == bc.url)
