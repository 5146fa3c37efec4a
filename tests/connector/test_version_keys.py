import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from bcdesk.cli.connector import connector
from bcdesk.connector.build import KEYS_APP_FILE, build
from bcdesk.connector.export import export
from bcdesk.connector.key_tables import STANDARD, name_tables
from bcdesk.demo.catalog import catalog
from bcdesk.model.errors import InputError


def run(folder, *arguments):
    return CliRunner().invoke(connector, ["export", str(folder), *map(str, arguments)])


def keys(folder, *tables, **options):
    return export(folder / "al", version_keys={table: STANDARD[table] for table in tables}, **options).version_keys


def manifest(folder):
    return json.loads((folder / "app.json").read_text())


def extensions(folder):
    text = "".join(path.read_text(encoding="utf-8") for path in folder.glob("src/*.al"))
    return {name: int(no) for no, name in re.findall(r'^tableextension (\d+) ".+" extends "(.+)"$', text, re.M)}


@pytest.mark.parametrize(("base", "first"), [(None, 77_410), (99_950, 99_960), (99_951, 99_911)])
def test_the_second_app_stands_alone(tmp_path, base, first):
    done = keys(tmp_path, 32, 17, id_base=base)
    own, other = manifest(done.directory), manifest(tmp_path / "al")
    assert (done.directory, done.notes) == (tmp_path / "al-keys", [])
    assert own["id"] != other["id"]
    assert (own["dependencies"], own["idRanges"]) == ([], [{"from": first, "to": first + 39}])
    assert extensions(done.directory) == {"G/L Entry": first, "Item Ledger Entry": first + 1}
    assert "; SystemRowVersion)" in (done.directory / "src/VersionKey17.TableExt.al").read_text()


def test_the_current_folder_gets_its_neighbour(tmp_path, monkeypatch):
    (tmp_path / "al").mkdir()
    monkeypatch.chdir(tmp_path / "al")
    assert export(Path(), version_keys={17: "G/L Entry"}).version_keys.directory.samefile(tmp_path / "al-keys")


def test_tables_keep_their_ids_and_a_change_raises_the_version(tmp_path):
    keys(tmp_path, 21, 32, keys_id_base=60_000)
    assert keys(tmp_path, 32, 21).written == []
    folder = keys(tmp_path, 17, 32).directory
    assert extensions(folder) == {"Item Ledger Entry": 60_001, "G/L Entry": 60_002}
    assert manifest(folder)["version"] == "1.0.1.0"


def test_an_edited_key_stops_both_apps_until_it_is_forced(tmp_path):
    edited = keys(tmp_path, 17).directory / "src/VersionKey17.TableExt.al"
    edited.write_text("// mine")
    with pytest.raises(InputError, match=r"VersionKey17.*--force"):
        keys(tmp_path, 32, id_base=60_000)
    assert (export(tmp_path / "al").first_id, edited.read_text()) == (77_400, "// mine")
    assert list(extensions(keys(tmp_path, 32, force=True).directory)) == ["Item Ledger Entry"]


@pytest.mark.parametrize("base", [0, 49_999, 77_361, 77_409, 99_961])
def test_ids_that_collide_or_leave_the_range_are_refused(tmp_path, base):
    with pytest.raises(InputError, match="--keys-id-base"):
        keys(tmp_path, 17, keys_id_base=base)
    assert not (tmp_path / "al").exists()


def test_too_many_tables_are_refused(tmp_path):
    with pytest.raises(InputError, match="room for 40"):
        export(tmp_path / "al", version_keys={number: f"T{number}" for number in range(1, 42)})


def test_standard_names_are_those_of_bc():
    shared = STANDARD.keys() & catalog().keys()
    assert len(shared) > 10
    assert {number: STANDARD[number] for number in shared} == {number: catalog()[number].name for number in shared}


def test_given_and_standard_names_need_no_bc():
    chosen = ["17", '17="g/l entry"', "50000", "50000=A = B", '50001="Port"']
    assert name_tables(chosen, None) == {17: "G/L Entry", 50_000: "A = B", 50_001: "Port"}


@pytest.mark.parametrize(
    "choice",
    [
        "",
        "Item",
        "17,32",
        "0",
        "2000000001",
        "17=Item",
        "9=",
        '9=a" {',
        "9=a\nb",
        "9=" + "x" * 31,
        "9=G/L Entry",
        "7",
        "8",
    ],
)
def test_a_wrong_table_is_refused(choice):
    with pytest.raises(InputError) as caught:
        name_tables(["17", choice], lambda: {8: 'from "BC'})
    assert caught.value.code == "connector.version_keys"


def test_other_names_come_from_the_projects_bc_with_a_note(tmp_path, project):
    result = run(tmp_path / "al", "--version-keys", 17, "--version-keys", 50_101, "--project", project.folder, "--json")
    printed = json.loads(result.stdout)["version_keys"]
    assert printed["tables"] == {"17": "G/L Entry", "50101": "Sales Target"}
    (note,) = printed["notes"]
    assert note in (Path(printed["directory"]) / "src/VersionKey50101.TableExt.al").read_text()
    assert note in run(tmp_path / "al", "--version-keys", "50101=Sales Target").stdout


def test_without_a_project_the_name_is_asked_for(tmp_path):
    error = run(tmp_path / "al", "--version-keys", 50_101, "--project", tmp_path).exception
    assert '50101="Its Name"' in error.next_step
    assert run(tmp_path / "al", "--keys-id-base", 60_000).exit_code == 2
    assert not (tmp_path / "al").exists()


def test_it_builds_with_the_symbols_of_its_dependencies(tmp_path, home, fake_compiler, symbols_project, symbols_server):
    compiler = fake_compiler(home / "bin")
    folder = keys(tmp_path, 17).directory
    symbols_server.offer("Shipping")
    needed = {"name": "Shipping", "publisher": "Microsoft"}
    (folder / "app.json").write_text(json.dumps(manifest(folder) | {"dependencies": [needed]}))
    with pytest.raises(InputError, match="not complete"):
        build(folder, symbols_project)
    (folder / "app.json").write_text(json.dumps(manifest(folder) | {"dependencies": [needed | {"version": "1.0"}]}))
    assert build(folder, symbols_project).app == folder / KEYS_APP_FILE
    assert b"bcdesk version keys" in (folder / KEYS_APP_FILE).read_bytes()
    assert "Microsoft_Shipping_26.1.2.3.app" in compiler.seen["symbols"]
