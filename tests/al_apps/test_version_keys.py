import hashlib
import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from bcdesk.al_apps.apps import VERSION_KEYS
from bcdesk.al_apps.build import build
from bcdesk.al_apps.export import export
from bcdesk.al_apps.folder import EXPORT_RECORD
from bcdesk.al_apps.package import read_package_file
from bcdesk.al_apps.version_keys import ID_COUNT, NEEDED, STANDARD_TABLES, choose_key_tables, resolve_key_tables
from bcdesk.cli.connector import connector
from bcdesk.demo.tables.catalog import catalog
from bcdesk.model.errors import InputError
from bcdesk.planning.version_keys import NeededKey


def run(folder, *arguments):
    return CliRunner().invoke(connector, ["export", str(folder), *map(str, arguments)])


def export_keys(folder, *tables, **options):
    return export(
        folder / "al", version_keys={table: STANDARD_TABLES[table] for table in tables}, **options
    ).version_keys


def manifest(folder):
    return json.loads((folder / "app.json").read_text())


def extensions(folder):
    text = "".join(path.read_text(encoding="utf-8") for path in folder.glob("src/*.al"))
    return {name: int(no) for no, name in re.findall(r'^tableextension (\d+) ".+" extends "(.+)"$', text, re.M)}


@pytest.mark.parametrize(("base", "first"), [(None, 77_410), (99_950, 99_960), (99_951, 99_911)])
def test_the_second_app_stands_alone(tmp_path, base, first):
    result = export_keys(tmp_path, 32, 17, id_base=base)
    own, other = manifest(result.directory), manifest(tmp_path / "al")
    assert (result.directory, result.notes) == (tmp_path / "al-keys", [])
    assert own["id"] != other["id"]
    assert (own["dependencies"], own["idRanges"]) == ([], [{"from": first, "to": first + 39}])
    assert extensions(result.directory) == {"G/L Entry": first, "Item Ledger Entry": first + 1}
    assert "; SystemRowVersion)" in (result.directory / "src/bcdeskVersionKey17.TableExt.al").read_text()


def test_the_current_folder_gets_its_neighbour(tmp_path, monkeypatch):
    (tmp_path / "al").mkdir()
    monkeypatch.chdir(tmp_path / "al")
    assert export(Path(), version_keys={17: "G/L Entry"}).version_keys.directory.samefile(tmp_path / "al-keys")


def test_tables_keep_their_ids_and_a_change_raises_the_version(tmp_path):
    export_keys(tmp_path, 21, 32, keys_id_base=60_000)
    assert export_keys(tmp_path, 32, 21).written == []
    folder = export_keys(tmp_path, 17, 32).directory
    assert extensions(folder) == {"Cust. Ledger Entry": 60_000, "Item Ledger Entry": 60_001, "G/L Entry": 60_002}
    assert manifest(folder)["version"] == "1.0.1.0"


def test_a_dropped_table_keeps_its_extension_without_the_key_and_can_get_it_back(tmp_path):
    path = export(tmp_path / "al", version_keys={50_101: "Sales Target"}).version_keys.directory
    path /= "src/bcdeskVersionKey50101.TableExt.al"
    declaration = 'tableextension 77410 "bcdesk Version Key 50101" extends "Sales Target"\n{\n'
    assert export_keys(tmp_path, 17).notes == ["Table 50101 has no key in this version."]
    export_keys(tmp_path, 17, 32)
    assert path.read_text().endswith(declaration + "}\n")
    export(tmp_path / "al", version_keys={50_101: "Sales Target"})
    assert f"{declaration}    keys" in path.read_text()


def test_the_id_of_a_deleted_extension_is_given_out_last(tmp_path):
    (export_keys(tmp_path, 17).directory / "src/bcdeskVersionKey17.TableExt.al").unlink()
    assert extensions(export_keys(tmp_path, 32).directory) == {"Item Ledger Entry": 77_411}


@pytest.mark.parametrize("has_record", [True, False])
def test_an_export_with_short_file_names_keeps_its_ids_and_has_no_object_twice(tmp_path, has_record):
    export_keys(tmp_path, 32, keys_id_base=60_000)
    folder = export_keys(tmp_path, 17, 32).directory
    record = json.loads((folder / EXPORT_RECORD).read_text()) | {"revision": 1}
    for path in list(folder.glob("src/*.al")):
        renamed = path.rename(path.with_name(path.name.removeprefix("bcdesk")))
        del record["files"][f"src/{path.name}"]
        record["files"][f"src/{renamed.name}"] = hashlib.sha256(renamed.read_bytes()).hexdigest()
    (folder / EXPORT_RECORD).write_text(json.dumps(record) if has_record else "")

    export_keys(tmp_path, 17, 21, force=not has_record)
    assert sorted(path.name for path in folder.glob("src/*")) == [
        f"bcdeskVersionKey{n}.TableExt.al" for n in (17, 21, 32)
    ]
    assert extensions(folder) == {"Item Ledger Entry": 60_000, "G/L Entry": 60_001, "Cust. Ledger Entry": 60_002}
    assert manifest(folder)["version"] == "1.0.2.0"


def test_added_dependencies_are_no_edit_and_stay(tmp_path):
    folder = export_keys(tmp_path, 17).directory
    needed = [{"id": "1", "name": "Shipping", "publisher": "Contoso", "version": "1.0.0.0"}]
    (folder / "app.json").write_text(json.dumps(manifest(folder) | {"dependencies": needed}))
    assert export_keys(tmp_path, 17).written == []
    export_keys(tmp_path, 17, 32)
    assert (manifest(folder)["dependencies"], manifest(folder)["version"]) == (needed, "1.0.1.0")


def test_an_edited_key_stops_both_apps_until_it_is_forced(tmp_path):
    edited = export_keys(tmp_path, 17).directory / "src/bcdeskVersionKey17.TableExt.al"
    edited.write_text("// mine")
    with pytest.raises(InputError, match=r"VersionKey17.*--force"):
        export_keys(tmp_path, 32, id_base=60_000)
    assert (export(tmp_path / "al").first_id, edited.read_text()) == (77_400, "// mine")
    assert extensions(export_keys(tmp_path, 32, force=True).directory) == {
        "G/L Entry": 77_410,
        "Item Ledger Entry": 77_411,
    }


@pytest.mark.parametrize("base", [0, 49_999, 77_361, 77_409, 99_961])
def test_ids_that_collide_or_leave_the_range_are_refused(tmp_path, base):
    with pytest.raises(InputError, match="--keys-id-base"):
        export_keys(tmp_path, 17, keys_id_base=base)
    assert not (tmp_path / "al").exists()


def test_too_many_tables_are_refused(tmp_path):
    with pytest.raises(InputError, match="room for 40"):
        export(tmp_path / "al", version_keys={number: f"T{number}" for number in range(1, 42)})


def test_standard_names_are_those_of_bc():
    shared = STANDARD_TABLES.keys() & catalog().keys()
    assert len(shared) > 10
    assert {number: STANDARD_TABLES[number] for number in shared} == {
        number: catalog()[number].name for number in shared
    }


def test_given_and_standard_names_need_no_bc():
    chosen = ["17", '17="g/l entry"', "50000", "50000=A = B", '50001="Port"']
    assert resolve_key_tables(chosen, None) == {17: "G/L Entry", 50_000: "A = B", 50_001: "Port"}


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
        resolve_key_tables(["17", choice], lambda: {8: 'from "BC'})
    assert caught.value.code == "connector.version_keys"


def test_other_names_come_from_the_projects_bc_with_a_note(tmp_path, project):
    result = run(tmp_path / "al", "--version-keys", 17, "--version-keys", 50_101, "--project", project.folder, "--json")
    printed = json.loads(result.stdout)["version_keys"]
    assert printed["tables"] == {"17": "G/L Entry", "50101": "Sales Target"}
    (note,) = printed["notes"]
    assert note in (Path(printed["directory"]) / "src/bcdeskVersionKey50101.TableExt.al").read_text()
    assert note in run(tmp_path / "al", "--version-keys", "50101=Sales Target").stdout


def test_without_a_project_the_name_is_asked_for(tmp_path):
    error = run(tmp_path / "al", "--version-keys", 50_101, "--project", tmp_path).exception
    assert '50101="Its Name"' in error.next_step
    assert run(tmp_path / "al", "--keys-id-base", 60_000).exit_code == 2
    assert not (tmp_path / "al").exists()


def test_it_builds_with_the_symbols_of_its_dependencies(tmp_path, home, fake_compiler, symbols_project, symbols_server):
    compiler = fake_compiler(home / "bin")
    folder = export_keys(tmp_path, 17).directory
    symbols_server.offer("Shipping")
    needed = {"name": "Shipping", "publisher": "Microsoft"}
    (folder / "app.json").write_text(json.dumps(manifest(folder) | {"dependencies": [needed]}))
    with pytest.raises(InputError, match="not complete"):
        build(folder, symbols_project)
    (folder / "app.json").write_text(json.dumps(manifest(folder) | {"dependencies": [needed | {"version": "1.0"}]}))
    assert build(folder, symbols_project).app == folder / "bcdesk_version_keys.app"
    assert read_package_file(folder / "bcdesk_version_keys.app").app == VERSION_KEYS
    assert "Microsoft_Shipping_26.1.2.3.app" in compiler.seen["symbols"]


def test_a_full_app_takes_the_tables_that_save_most(tmp_path):
    needed = [NeededKey(number, f"Table {number}", 1, 1) for number in range(1, ID_COUNT + 2)]
    tables, notes = choose_key_tables(tmp_path, [NEEDED], [], dict, lambda: needed)
    assert list(tables) == list(range(1, ID_COUNT + 1))
    assert "Table 41 gets no key" in notes[-1]
