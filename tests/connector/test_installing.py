import json

import pytest
from click.testing import CliRunner

from bcdesk.cli import bcdesk
from bcdesk.connector import installing
from bcdesk.connector.apps import CONNECTOR


@pytest.fixture
def app(tmp_path, monkeypatch):
    monkeypatch.setattr(installing, "shipped_app", lambda: tmp_path / "shipped")
    return tmp_path / "shipped"


def save(*arguments):
    return CliRunner().invoke(bcdesk, ["connector", "save", *map(str, arguments)])


def test_a_release_saves_its_app_and_quotes_the_path_for_powershell(app, tmp_path):
    app.write_bytes(b"NAVX\0")
    printed = json.loads(save(tmp_path / "O'Neil $x", "--json").stdout)
    saved = tmp_path / "O'Neil $x" / "bcdesk_connector.app"
    assert (printed["path"], printed["compiled"], saved.read_bytes()) == (str(saved), True, b"NAVX\0")
    assert list(printed["steps"]) == ["Install online", "Install on premises"]
    assert "O''Neil $x" in printed["steps"]["Install on premises"]


def test_without_the_app_the_source_is_saved_and_an_edit_is_kept(app, tmp_path):
    source = tmp_path / "bcdesk-connector"
    assert f'bcdesk connector build "{source}"' in save(tmp_path).stdout
    (source / "app.json").write_text("{}")
    assert save(tmp_path).exit_code != 0
    assert (source / "app.json").read_text() == "{}"


def test_the_steps_name_the_app_and_the_permission_set_as_the_source_does():
    files, text = CONNECTOR.sources(), installing.steps()["Install on premises"]
    assert f'-Name "{json.loads(files["app.json"])["name"]}"' in text
    assert "permission set bcdesk Connector" in text
    assert any('permissionset 77400 "bcdesk Connector"' in each for each in files.values())
