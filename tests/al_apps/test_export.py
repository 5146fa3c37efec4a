import hashlib
import json
import re
from functools import partial
from itertools import permutations

import pytest

from bcdesk.al_apps.apps import CONNECTOR, SERVICE_TASKS, WRITER, ShippedApp
from bcdesk.al_apps.export import export
from bcdesk.al_apps.folder import EXPORT_RECORD, LAUNCH_FILE
from bcdesk.model.errors import InputError

READER = "src/bcdeskReader.Codeunit.al"
export_tasks_app = partial(export, app=SERVICE_TASKS)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("write", "base", "count", "service"),
    [
        *((export, base, 10, "bcdesk Service") for base in (50_000, 61_234, 99_990)),
        *((export_tasks_app, base, 30, "bcdesk Agent Service") for base in (50_000, 99_970)),
    ],
)
def test_every_object_moves_into_the_chosen_range(tmp_path, write, base, count, service):
    write(tmp_path, base)
    text = b"\n".join(contents(tmp_path).values()).decode()
    objects = re.findall(r"^(\w+) (\d+) ", text, re.MULTILINE)
    assert len(set(objects)) == len(list(tmp_path.glob("src/*.al")))
    assert all(base <= int(number) < base + count for _, number in objects)
    assert json.loads((tmp_path / "app.json").read_text())["idRanges"] == [{"from": base, "to": base + count - 1}]
    assert f"<ObjectID>{base}</ObjectID>" in text
    assert f'codeunit {base} "{service}"' in text
    assert not re.search(r"\b774\d\d\b", text)


def test_the_service_tasks_follow_the_ids_of_the_version_keys(tmp_path):
    keys = export(tmp_path / "al", version_keys={17: "G/L Entry"}).version_keys
    done = export_tasks_app(tmp_path / "tasks")
    assert (keys.last_id, done.first_id, done.last_id) == (77_449, 77_450, 77_479)
    assert (
        b'codeunit 77451 "bcdesk Queue Automations"'
        in contents(done.directory)["src/bcdeskQueueAutomations.Codeunit.al"]
    )


WRITERS = {
    "connector": lambda folder: export(folder / "al-keys", force=True),
    "service tasks": lambda folder: export_tasks_app(folder / "al-keys", force=True),
    "version keys": lambda folder: export(folder / "al", force=True, version_keys={17: "G/L Entry"}),
}


@pytest.mark.parametrize(("first", "second"), list(permutations(WRITERS, 2)))
def test_not_even_force_puts_one_of_our_apps_over_another(tmp_path, first, second):
    WRITERS[first](tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"holds the app bcdesk {first}.*Export bcdesk {second}"):
        WRITERS[second](tmp_path)
    assert contents(tmp_path) == before


def test_the_project_can_be_launched_from_vs_code(tmp_path):
    export(tmp_path / "new" / "folder")
    targets = json.loads((tmp_path / "new" / "folder" / LAUNCH_FILE).read_text())["configurations"]
    assert [(target["type"], target["environmentType"]) for target in targets] == [("al", "Sandbox"), ("al", "OnPrem")]


@pytest.mark.parametrize(("write", "highest"), [(export, 99_990), (export_tasks_app, 99_970)])
def test_ids_outside_the_customers_range_are_refused(tmp_path, write, highest):
    for base in (-1, 0, 49_999, highest + 1):
        with pytest.raises(InputError, match=f"from 50000 to {highest}"):
            write(tmp_path, base)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("write", [export, export_tasks_app])
def test_a_second_export_keeps_the_ids_and_writes_nothing(tmp_path, write):
    write(tmp_path, 60_000)
    again = write(tmp_path)
    assert (again.first_id, again.written) == (60_000, [])


def test_untouched_files_are_renumbered_even_with_other_line_endings(tmp_path):
    export(tmp_path, 60_000)
    (tmp_path / READER).write_bytes((tmp_path / READER).read_bytes().replace(b"\n", b"\r\n"))
    export(tmp_path, 70_000)
    assert "codeunit 70004" in (tmp_path / READER).read_text()


@pytest.mark.parametrize("write", [export, export_tasks_app])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_editors_layout_of_app_json_is_no_edit(tmp_path, write, encoding):
    write(tmp_path)
    manifest = tmp_path / "app.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()), indent=4), encoding)
    assert write(tmp_path).written == []
    write(tmp_path, 60_000)
    assert json.loads(manifest.read_text())["idRanges"][0]["from"] == 60_000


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
        (tmp_path / EXPORT_RECORD).write_bytes(record)
    with pytest.raises(InputError, match=r"app\.json"):
        export(tmp_path)
    assert (tmp_path / "app.json").read_text() == '{"name": "Payroll"}'


def test_launch_settings_and_added_files_survive_a_forced_export(tmp_path):
    export(tmp_path)
    mine = {LAUNCH_FILE: b"{}", "src/Keys.TableExt.al": b"// mine"}
    for name, content in mine.items():
        (tmp_path / name).write_bytes(content)
    export(tmp_path, 50_000, force=True)
    assert mine.items() <= contents(tmp_path).items()


def test_a_file_that_a_later_release_drops_is_removed(tmp_path, monkeypatch):
    earlier = CONNECTOR.sources() | {"src/Old.Codeunit.al": "// gone"}
    with monkeypatch.context() as patch:
        patch.setattr(ShippedApp, "sources", lambda *_: earlier)
        export(tmp_path)
    assert "src/Old.Codeunit.al" in contents(tmp_path)
    export(tmp_path)
    assert "src/Old.Codeunit.al" not in contents(tmp_path)


def test_a_file_in_place_of_the_folder_is_explained(tmp_path):
    (tmp_path / "taken").write_text("")
    with pytest.raises(InputError, match="could not be written"):
        export(tmp_path / "taken")


def export_with_short_file_names(folder, app, id_base=60_000):
    """As version 1.0 was exported, whose file names had no prefix."""
    sources = {name.replace("src/bcdesk", "src/"): f"{text}\n" for name, text in app.sources(id_base).items()}
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    digests = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in sources.items()}
    (folder / EXPORT_RECORD).write_text(json.dumps({"idBase": id_base, "files": digests}))


def edit_one(folder):
    path = next(folder.glob("src/*.Table.al"))
    path.write_text(f"// mine\n{path.read_text()}")


def lose_the_record(folder):
    (folder / EXPORT_RECORD).unlink()


def move_one(folder):
    (folder / "tables").mkdir()
    next(folder.glob("src/*.Table.al")).rename(folder / "tables" / "Moved.AL")


@pytest.mark.parametrize("app", [CONNECTOR, SERVICE_TASKS, WRITER], ids=lambda app: app.folder)
@pytest.mark.parametrize("accidents", [[], [edit_one], [lose_the_record], [edit_one, lose_the_record], [move_one]])
def test_renamed_files_leave_no_object_twice_and_the_ids_stay(tmp_path, app, accidents):
    export_with_short_file_names(tmp_path, app)
    mine = {"src/Mine.Codeunit.al": 'codeunit 60009 "bcdesk Mine"\n{\n}\n'}
    (tmp_path / "src/Mine.Codeunit.al").write_bytes(mine["src/Mine.Codeunit.al"].encode())
    for accident in accidents:
        accident(tmp_path)
    if accidents:
        before = contents(tmp_path)
        with pytest.raises(InputError, match="--force"):
            export(tmp_path, app=app)
        assert contents(tmp_path) == before
    export(tmp_path, app=app, force=bool(accidents))
    found = {
        name: text.decode() for name, text in contents(tmp_path).items() if name not in (EXPORT_RECORD, LAUNCH_FILE)
    }
    assert found == app.sources(60_000) | mine


def test_an_export_in_a_folder_below_is_left_alone(tmp_path):
    export(tmp_path / "below")
    before = contents(tmp_path / "below")
    export(tmp_path, force=True)
    assert contents(tmp_path / "below") == before
