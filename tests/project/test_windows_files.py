"""Names that Windows keeps for itself, long paths, and files that another process has open."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from bcdesk.bundle.updating import update_bundle
from bcdesk.demo.project import write_project
from bcdesk.files import paths, reading, writing
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project, document
from bcdesk.project.mappings import free_path
from bcdesk.runs.launch import console_text

ON_WINDOWS = sys.platform == "win32"
on_windows = pytest.mark.skipif(not ON_WINDOWS, reason="needs Windows")
AWKWARD = ["con", "NUL", "aux.json", "com1", "LPT¹", "Sales.", "a:b", "x" * 100]
HOLD = "import sys; file = open(sys.argv[1], 'rb'); print(flush=True); sys.stdin.read()"


@contextmanager
def open_elsewhere(path):
    """Gives a function that closes it."""
    with subprocess.Popen([sys.executable, "-c", HOLD, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline()
        yield other.stdin.close


def is_a_name_on_windows(name):
    devices = {"con", "prn", "aux", "nul", *(port + digit for port in ("com", "lpt") for digit in "123456789¹²³")}
    return name.partition(".")[0].lower() not in devices and name[-1] not in ". " and not set(name) & set('<>:"|?*')


def changed(project, **values):
    return project.save(document.validate(project.settings.model_dump() | values, "test"))


@pytest.mark.parametrize("name", AWKWARD)
def test_no_name_makes_a_file_that_windows_cannot_have(bc, project, cli, tmp_path, name):
    bc.steps([{"do": "rename_company", "company": bc.companies[0], "to": name[:30]}])
    project = changed(
        project,
        name=name,
        source=project.settings.source.model_dump() | {"companies": [name[:30]]},
        tables=[{"table": 18, "output": name.rstrip(".")[:60]}],
        schedules=[{"name": name[:50], "every": "1h"}],
        bundle={"style": "classic"},
        monitor={"fleet": "fleet"},
    )

    for command in (["mapping", 18], ["sync", "--schedule", name[:50]], ["push"]):
        done = cli(*command, "--project", project.folder)
        assert done.exit_code == 0, done.output
    update_bundle(Project.open(project.folder))

    made = [path.name for path in project.folder.rglob("*")] + [Path(free_path(project.folder, name, [])).name]
    assert [each for each in made if not is_a_name_on_windows(each)] == []


def test_an_imported_table_named_as_a_device_keeps_its_mapping(cli, tmp_path):
    (tmp_path / "map.json").write_text('{"Customer": [{"FieldNo": 1, "FieldName": "No.", "MappedName": "No"}]}')
    (tmp_path / "sync.cmd").write_text(
        "bccl -w https://bc.example/BC/WS/A/Codeunit/bccl -u ann -t getdata -s table=18 -m map.json -f sql -o Aux "
        '--sqlconnect "Server=sql;Database=Books;Trusted_Connection=yes"'
    )

    done = cli("import", tmp_path / "sync.cmd", "--project", tmp_path / "new")

    assert [path.name for path in tmp_path.glob("new/mapping/*")] == ["Aux_.mapping.json"], done.output


@on_windows
def test_a_device_is_neither_read_nor_written(project, cli, tmp_path):
    """Only nul is a device in every folder on every version of Windows."""
    for work in (
        lambda: reading.read_text(tmp_path / "nul", "mapping file"),
        lambda: writing.write_text(tmp_path / "nul", "lost"),
        lambda: writing.write_text(tmp_path / "nul" / "file", "lost"),
        lambda: writing.require_writable(tmp_path / "nul"),
        lambda: Project.create(tmp_path / "nul", project.settings),
    ):
        with pytest.raises(BcdeskError, match="for devices"):
            work()
    changed(project, destination={"connect": "sqlite:///nul"})
    assert "for devices" in cli("load", "--table", 18, "--project", project.folder).output


def test_a_project_works_or_says_that_its_path_is_too_long(bc, cli, tmp_path):
    """Which of the two depends on a setting of Windows."""
    folder = tmp_path / ("x" * (225 - len(str(tmp_path))))
    project = write_project(folder, bc.url, bc.companies[:1])

    done = cli("load", "--table", 18, "--project", project.folder)

    assert done.exit_code == 0 or "too long for Windows" in done.output, done.output


def test_a_path_that_is_too_long_is_called_so(monkeypatch, tmp_path):
    monkeypatch.setattr(paths, "_ON_WINDOWS", True)
    assert "too long" in paths.reason(FileNotFoundError(2, "Not found", str(tmp_path / ("x" * 250))))
    assert paths.reason(FileNotFoundError(2, "Not found", "short")) == "Not found"


def test_settings_are_saved_while_another_process_reads_them(project):
    with open_elsewhere(project.folder / "bcdesk.toml") as close:
        (timer := threading.Timer(0.3, close)).start()
        changed(project, name="Saved")
        timer.join()

    assert Project.open(project.folder).name == "Saved"


@on_windows
@pytest.mark.parametrize("name", ["bcdesk.toml", "customer.mapping.json", "export.csv"])
def test_a_file_that_stays_open_is_kept_whole_and_named(tmp_path, monkeypatch, name):
    monkeypatch.setattr(paths, "IN_USE_TIMEOUT", 0.1)
    writing.write_text(path := tmp_path / name, "old")

    with open_elsewhere(path), pytest.raises(BcdeskError, match=name) as refused:
        writing.write_text(path, "new")

    assert "Close any program" in str(refused.value)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {name: "old"}


def test_a_read_only_file_leaves_no_scratch(tmp_path, monkeypatch):
    def refuse(scratch, path):
        raise PermissionError(13, "Access is denied")

    writing.write_text(path := tmp_path / "file", "old")
    path.chmod(0o444)
    monkeypatch.setattr(paths, "IN_USE_TIMEOUT", 0.1)
    monkeypatch.setattr(Path, "replace", refuse)

    with pytest.raises(BcdeskError, match="Access is denied"):
        writing.write_text(path, "new")

    assert list(tmp_path.iterdir()) == [path]


def test_a_folder_that_takes_no_files_is_found_before_the_work(tmp_path, monkeypatch):
    def refuse(path, **_):
        raise PermissionError(13, "Access is denied")

    writing.require_writable(tmp_path / "new" / "report.html")
    assert list(tmp_path.iterdir()) == []
    monkeypatch.setattr(Path, "touch", refuse)
    with pytest.raises(BcdeskError, match="cannot be written"):
        writing.require_writable(tmp_path / "report.html")


def test_a_run_and_a_purge_go_on_while_a_journal_is_open(project, cli):
    first = json.loads(cli("load", "--table", 18, "--json", "--project", project.folder).stdout)

    with open_elsewhere(project.logs / f"{first['run']}.jsonl"):
        for command in (["sync", "--table", 18], ["purge"]):
            assert cli(*command, "--project", project.folder).exit_code == 0


def test_what_a_program_printed_is_read_in_its_code_page():
    assert console_text("Größe".encode()) == "Größe"
    if ON_WINDOWS:
        assert console_text(b"Gr\x94\xe1e") == b"Gr\x94\xe1e".decode("oem")
