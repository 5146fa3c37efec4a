import pytest

from bcdesk.al_apps.apps import CONNECTOR
from bcdesk.al_apps.contract import runner
from bcdesk.al_apps.export import export
from bcdesk_ui.widgets.controls import CodeView


@pytest.fixture
def bc(bare_bc, monkeypatch):
    """One contract check is enough here, and much quicker."""
    monkeypatch.setattr(runner, "CHECKS", {"info": runner.CHECKS["info"]})
    return bare_bc


def steps(user, heading):
    user.click(heading)
    return user.find(CodeView, "Steps").toPlainText()


def by_hand(user):
    user.click("Install the connector…")
    user.click("By hand")


def test_a_missing_connector_is_installed_from_the_tables_page_after_both_questions(start, project, bc):
    bc.management(environmentType="Production")
    user = start(project, "Data")
    user.click("Install the connector…")
    user.click("Install")
    user.see("Production is a production environment")
    user.click("Change production")
    user.see("Accept the terms?")
    user.click("Cancel")
    user.see("Nothing was changed.")
    assert bc.uploads == []

    for name in ("Install", "Change production", "Accept"):
        user.click(name)
    user.see("0 failed")
    assert all(text in user.text for text in ("is installed.\nContract", "Uploading bcdesk connector", "D365 READ"))
    assert "`" not in user.text
    user.click("Close")
    user.row("Tables", "G/L Entry")
    assert not user.offers("Install the connector…")


@pytest.mark.parametrize(("page", "button"), [("Settings", "Test connection"), ("Data", ""), ("Run", "Run load")])
def test_an_old_connector_is_upgraded_from_each_page_that_finds_it(start, ledger, bc, page, button):
    old = {"id": CONNECTOR.id, "name": CONNECTOR.name, "publisher": "bcdesk", "version": "1.0.0.0"}
    bc.steps([{"do": "install_app", **old}])
    user = start(ledger, page)
    if button:
        user.click(button)
    if page == "Run":
        user.click("Start the load")
    for name in ("Upgrade the connector…", "Install", "Accept"):
        user.click(name)
    user.see("in place of 1.0.0.0")
    user.click("Close")
    if page == "Run":
        user.runs("Run load", first_load=True)
    user.until(lambda: not user.offers("Upgrade the connector…"))


def test_a_failure_is_shown_in_place_and_can_be_tried_again(start, project, bc):
    bc.management(environmentType="Sandbox", failDeployment="<b>Table 77400</b> is in use.")
    user = start(project, "Settings")
    for name in ("Install the connector…", "Install", "Accept"):
        user.click(name)
    user.see("<b>Table 77400</b> is in use.")
    assert "choose Install again" in user.text
    bc.management(environmentType="Sandbox")
    user.click("Install")
    user.click("Accept")
    user.see("0 failed")


def test_an_edited_export_gets_the_windows_advice_with_its_folder(start, project):
    folder = export(project.path(CONNECTOR.folder)).directory
    next(folder.glob("src/*.al")).write_text("// Edited.")
    user = start(project, "Settings")
    user.click("Install the connector…")
    user.click("Install")
    user.see(f'by giving "bcdesk connector install" the folder {folder},')
    assert "`" not in user.text


def test_following_can_be_stopped_and_taken_up_again(start, project, bc, hold):
    user = start(project, "Settings")
    for name in ("Install the connector…", "Install"):
        user.click(name)
    user.see("Accept the terms?")
    released = hold("Deployments")
    user.click("Accept")
    user.see("Business Central is deploying it")
    assert not user.offers("Install")
    user.click("Stop")
    user.see("goes on in BC")
    released.set()
    user.click("Install")
    user.see("0 failed")
    assert len(bc.uploads) == 1


def test_an_incomplete_connection_is_said_in_place(start, project):
    user = start(project, "Settings")
    user.fill("Address", "")
    user.click("Install the connector…")
    user.click("Install")
    user.until(lambda: user.offers("Install") and not user.offers("Stop"))
    assert "address" in user.text.lower()


def test_a_release_saves_the_compiled_app(start, project, release, tmp_path):
    user = start(project, "Settings")
    by_hand(user)
    assert "Install Extension" in steps(user, "Install online")
    assert not user.offers("Compile")
    user.click("Save the app…")
    user.choose_file(tmp_path)
    app = tmp_path / CONNECTOR.file_name
    user.see(f"Saved as {app}")
    assert app.read_bytes() == release
    assert f"-Path '{app}'" in steps(user, "Install on premises")


def test_without_the_app_the_source_is_saved_with_the_steps_to_compile_it(start, project, tmp_path):
    user = start(project, "Settings")
    by_hand(user)
    user.click("Save the source…")
    user.choose_file(tmp_path)
    source = tmp_path / "bcdesk-connector"
    user.see(f"Saved as {source}")
    assert (source / "app.json").is_file()
    assert f'bcdesk connector build "{source}"' in steps(user, "Compile")
    assert str(source / "bcdesk_connector.app") in steps(user, "Install online")


def test_a_place_that_cannot_be_written_is_reported_and_the_dialog_stays(start, project, release, tmp_path):
    (tmp_path / "bcdesk_connector.app").mkdir()
    user = start(project, "Settings")
    by_hand(user)
    user.click("Save the app…")
    user.choose_file(tmp_path)
    user.see("cannot be written")
    user.click("Close")
    user.see("holds the compiled app")
