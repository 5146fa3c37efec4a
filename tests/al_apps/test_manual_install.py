import json

from bcdesk.al_apps.apps import APPS, CONNECTOR, SERVICE_TASKS, WRITER
from bcdesk.al_apps.manual_install import manual_steps


def test_a_release_saves_its_app_and_quotes_the_path_for_powershell(cli, release, tmp_path):
    printed = json.loads(cli("connector", "save", tmp_path / "O'Neil’s $x", "--json").stdout)
    saved = tmp_path / "O'Neil’s $x" / "bcdesk_connector.app"
    assert (printed["path"], printed["compiled"], saved.read_bytes()) == (str(saved), True, release)
    assert list(printed["steps"]) == ["Install online", "Install on premises"]
    assert "O''Neil’’s $x" in printed["steps"]["Install on premises"]
    assert "Start-NAVAppDataUpgrade" in printed["steps"]["Install on premises"]
    assert "admin center" in printed["steps"]["Install online"]


def test_without_the_app_the_source_is_saved_and_an_edit_is_kept(cli, tmp_path):
    source = tmp_path / "bcdesk-connector"
    assert f'bcdesk connector build "{source}"' in cli("connector", "save", tmp_path).stdout
    (source / "app.json").write_text("{}")
    assert cli("connector", "save", tmp_path).exit_code != 0
    assert (source / "app.json").read_text() == "{}"


def test_apps_and_their_permission_sets_are_named_as_in_the_source():
    for app in (CONNECTOR, SERVICE_TASKS, WRITER):
        text = manual_steps(app=app)["Install on premises"]
        assert APPS[app.manifest["id"]] == app
        assert f'-Name "{app.manifest["name"]}"' in text
        assert f"permission set {app.permission_set}" in text
        declaration = f'permissionset {app.default_ids.start} "{app.permission_set}"'
        assert any(declaration in each for each in app.sources().values())
