import json
import re

import pytest

from bcdesk.connector import export as exporting
from bcdesk.connector.export import DEFAULT_ID_BASE, export
from bcdesk.connector.folder import LAUNCH, RECORD
from bcdesk.model.errors import InputError

READER = "src/Reader.Codeunit.al"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("base", [50_000, 61_234, 99_990])
def test_every_object_moves_into_the_chosen_range(tmp_path, base):
    export(tmp_path, base)
    text = b"\n".join(contents(tmp_path).values()).decode()
    objects = re.findall(r"^(\w+) (\d+) ", text, re.MULTILINE)
    assert len(set(objects)) == len(list(tmp_path.glob("src/*.al")))
    assert all(base <= int(number) <= base + 9 for _, number in objects)
    assert json.loads((tmp_path / "app.json").read_text())["idRanges"] == [{"from": base, "to": base + 9}]
    assert f"<ObjectID>{base}</ObjectID>" in text
    assert f'codeunit {base} "bcdesk Service"' in text
    assert not re.search(rf"\b{DEFAULT_ID_BASE // 10}\d\b", text)


def test_the_project_can_be_launched_from_vs_code(tmp_path):
    export(tmp_path / "new" / "folder")
    targets = json.loads((tmp_path / "new" / "folder" / LAUNCH).read_text())["configurations"]
    assert [(each["type"], each["environmentType"]) for each in targets] == [("al", "Sandbox"), ("al", "OnPrem")]


@pytest.mark.parametrize("base", [-1, 0, 49_999, 99_991])
def test_ids_outside_the_customers_range_are_refused(tmp_path, base):
    with pytest.raises(InputError, match="from 50000 to 99990"):
        export(tmp_path, base)
    assert contents(tmp_path) == {}


def test_a_second_export_keeps_the_ids_and_writes_nothing(tmp_path):
    export(tmp_path, 60_000)
    again = export(tmp_path)
    assert (again.first_id, again.written) == (60_000, [])


def test_untouched_files_are_renumbered_even_with_other_line_endings(tmp_path):
    export(tmp_path, 60_000)
    (tmp_path / READER).write_bytes((tmp_path / READER).read_bytes().replace(b"\n", b"\r\n"))
    export(tmp_path, 70_000)
    assert "codeunit 70004" in (tmp_path / READER).read_text()


def test_one_edited_file_stops_the_whole_export_until_it_is_forced(tmp_path):
    export(tmp_path, 60_000)
    (tmp_path / READER).write_text("// mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=rf"{READER}.*--force"):
        export(tmp_path, 70_000)
    assert contents(tmp_path) == before
    export(tmp_path, 70_000, force=True)
    assert "codeunit 70004" in (tmp_path / READER).read_text()


@pytest.mark.parametrize("record", [None, b"", b"[]", b'{"idBase": "x"}', b"\xff"])
def test_another_apps_folder_is_not_overwritten(tmp_path, record):
    (tmp_path / "app.json").write_text('{"name": "Payroll"}')
    if record is not None:
        (tmp_path / RECORD).write_bytes(record)
    with pytest.raises(InputError, match=r"app\.json"):
        export(tmp_path)
    assert (tmp_path / "app.json").read_text() == '{"name": "Payroll"}'


def test_launch_settings_and_added_files_survive_a_forced_export(tmp_path):
    export(tmp_path)
    mine = {LAUNCH: b"{}", "src/Keys.TableExt.al": b"// mine"}
    for name, content in mine.items():
        (tmp_path / name).write_bytes(content)
    export(tmp_path, 50_000, force=True)
    assert mine.items() <= contents(tmp_path).items()


def test_a_file_that_a_later_release_drops_is_removed(tmp_path, monkeypatch):
    earlier = exporting.sources() | {"src/Old.Codeunit.al": "// gone"}
    with monkeypatch.context() as patch:
        patch.setattr(exporting, "sources", lambda _: earlier)
        export(tmp_path)
    assert "src/Old.Codeunit.al" in contents(tmp_path)
    export(tmp_path)
    assert "src/Old.Codeunit.al" not in contents(tmp_path)


def test_a_file_in_place_of_the_folder_is_explained(tmp_path):
    (tmp_path / "taken").write_text("")
    with pytest.raises(InputError, match="could not be written"):
        export(tmp_path / "taken")
