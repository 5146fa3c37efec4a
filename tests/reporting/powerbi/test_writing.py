"""The parameters that a project gives, and writing into a folder that is already in use."""

import json
import re
import shutil
from pathlib import Path

import pytest

from bcdesk.model.errors import BcdeskError
from bcdesk.reporting import powerbi
from bcdesk.reporting.powerbi.folder import RECORD

OTHER = "postgresql://reader@elsewhere/books"
VISUAL = "Business Central.Report/definition/pages/sales/visuals/sales_items/visual.json"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def parameters(written):
    text = next(written.path.parent.rglob("expressions.tmdl")).read_text("utf-8")
    return re.findall(r'^expression \w+ = "(.*)" meta ', text, re.MULTILINE)


@pytest.mark.parametrize(
    ("connect", "schema", "expected", "function"),
    [
        (r"Data Source=db\BC;Initial Catalog=Books;UID=sam;PWD=hunter2", "", [r"db\BC", "Books", "dbo"], "Sql"),
        ("Server=tcp:db:1444;Database=Books;UID=sam;PWD=hunter2", "bc", ["db,1444", "Books", "bc"], "Sql"),
        ("postgresql://sam:hunter2@db:5433/my%20books", "", ["db:5433", "my books", "public"], "PostgreSQL"),
        ("postgresql://a,b/books?port=6&password=hunter2", "bc", ["a:6", "books", "bc"], "PostgreSQL"),
        ("postgresql://sam@[::1]:5433/books", "", ["[::1]:5433", "books", "public"], "PostgreSQL"),
        ("postgresql://?host=db&dbname=books", "", ["db", "books", "public"], "PostgreSQL"),
    ],
)
def test_the_parameters_come_from_the_project_without_its_password(write, connect, schema, expected, function):
    written = write(connect, schema)
    everything = b"".join(contents(written.path.parent).values())
    assert parameters(written) == expected
    assert f"= {function}.Database(Server, Database)".encode() in everything
    assert b"hunter2" not in everything


@pytest.mark.parametrize(
    ("connect", "note"),
    [("DSN=Books", "names a DSN"), ("postgresql:///books?host=/run/pg", "localhost"), ("sqlite:///a.db", "ODBC")],
)
def test_a_database_that_power_bi_cannot_reach_by_itself_gets_a_note(write, connect, note):
    assert note in write(connect).notes[-1]


def test_a_name_stays_text(write):
    written = write('Server=db;Database={Łódź"#(lf)`\n\tx};Trusted_Connection=yes')
    assert parameters(written)[1] == 'Łódź""#(#)(lf)#(00000060)#(0000000A)#(00000009)x'


def test_an_unchanged_project_is_replaced_and_other_files_stay(write, tmp_path, monkeypatch):
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    write()
    (folder / VISUAL).write_bytes((folder / VISUAL).read_bytes().replace(b"\n", b"\r\n"))
    cache = folder / "Business Central.SemanticModel/.pbi/cache.abf"
    cache.parent.mkdir()
    cache.write_text("data")
    monkeypatch.setattr(powerbi, "PAGES", [page for page in powerbi.PAGES if page.name != "sales"])

    written = write(OTHER)

    assert (parameters(written)[0], written.backup) == ("elsewhere", None)
    assert not (folder / VISUAL).parents[2].exists()
    assert ((folder / "notes.txt").read_text(), cache.read_text()) == ("mine", "data")


@pytest.mark.parametrize(
    "change",
    [
        lambda path: path.write_text("{}"),
        lambda path: shutil.rmtree(path.parent),
        lambda path: shutil.copytree(path.parent, path.parent.with_name("mine")),
    ],
    ids=["edited", "deleted", "added"],
)
def test_a_changed_project_is_left_or_kept_whole(write, change):
    folder = write().path.parent
    original = contents(folder)
    change(folder / VISUAL)
    changed = contents(folder)

    with pytest.raises(BcdeskError, match=r"visual\.json\. Nothing was written") as refusal:
        write(OTHER)
    assert (refusal.value.code, contents(folder)) == ("powerbi.edited", changed)

    backup = write(force=True).backup
    assert contents(backup) | {RECORD: changed[RECORD]} == changed
    shutil.rmtree(backup)
    assert contents(folder) == original


def test_someone_elses_project_of_the_same_name_is_left(write, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/Business Central.pbip").write_text("theirs")
    with pytest.raises(BcdeskError, match="is not as bcdesk wrote it"):
        write()
    assert contents(tmp_path / "out") == {"Business Central.pbip": b"theirs"}


def test_a_project_that_is_partly_in_use_stays_together(write, monkeypatch):
    folder = write().path.parent
    (folder / VISUAL).write_text("{}")
    before, rename = contents(folder), Path.rename

    def refuse_the_model(path, target):
        if path.suffix == ".SemanticModel":
            raise PermissionError(13, "In use")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", refuse_the_model)
    with pytest.raises(BcdeskError, match="cannot be replaced: In use"):
        write(force=True)
    assert contents(folder) == before


def test_the_command_writes_refuses_and_replaces(cli, project, tmp_path):
    command = ("reports", "powerbi", tmp_path / "out", "--project", project.folder)
    first = cli(*command)
    assert first.exit_code == 0
    assert "Open it in Power BI Desktop" in first.stdout
    assert "no report views yet" in first.stderr
    assert "no connector for SQLite" in first.stderr

    (tmp_path / "out" / VISUAL).write_text("{}")
    assert cli(*command).exit_code == 2
    assert json.loads(cli(*command, "--force", "--json").stdout)["backup"] == str(tmp_path / "out/backup-1")


def test_a_file_is_refused_as_the_folder(write, tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(BcdeskError, match="out is not a folder"):
        write()
    assert (tmp_path / "out").read_text() == "mine"
