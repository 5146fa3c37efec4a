import pytest

from bcdesk.connector import installing
from bcdesk_ui.widgets.code import Code


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Puts the app where a release has it."""
    (tmp_path / "resources" / "app").mkdir(parents=True)
    (tmp_path / "resources" / "app" / "bcdesk_connector.app").write_bytes(b"NAVX\0")
    monkeypatch.setattr(installing, "files", {"bcdesk_resources": tmp_path / "resources"}.get)


def steps(user, heading):
    user.click(heading)
    return user.find(Code, heading).toPlainText()


def test_a_release_saves_the_compiled_app(start, project, release, tmp_path):
    user = start(project, "Connection")
    user.click("Get the connector…")
    assert "Upload Extension" in steps(user, "Install online")
    assert not user.offers("Compile")
    user.click("Save the app…")
    user.choose_file(tmp_path)
    app = tmp_path / "bcdesk_connector.app"
    user.see(f"Saved as {app}")
    assert app.read_bytes() == b"NAVX\0"
    assert f"-Path '{app}'" in steps(user, "Install on premises")


def test_without_the_app_the_source_is_saved_with_the_steps_to_compile_it(start, project, tmp_path):
    user = start(project, "Connection")
    user.click("Get the connector…")
    user.click("Save the source…")
    user.choose_file(tmp_path)
    source = tmp_path / "bcdesk-connector"
    user.see(f"Saved as {source}")
    assert (source / "app.json").is_file()
    assert f'bcdesk connector build "{source}"' in steps(user, "Compile")
    assert str(source / "bcdesk_connector.app") in steps(user, "Install online")


def test_a_place_that_cannot_be_written_is_reported_and_the_dialog_stays(start, project, release, tmp_path):
    (tmp_path / "bcdesk_connector.app").mkdir()
    user = start(project, "Connection")
    user.click("Get the connector…")
    user.click("Save the app…")
    user.choose_file(tmp_path)
    user.see("cannot be written")
    user.click("Close")
    user.see("holds the compiled app")
