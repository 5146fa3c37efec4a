import sys
import uuid
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bcdesk.diagnostics.check import require_usable_database
from bcdesk.mapping import MappingFile
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project, TableSettings, timetable
from bcdesk.project.mappings import MappingEdit
from bcdesk.setup.database import can_be_created, create_database, local_instances
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.progress import SETUP_FILE, STEPS, Answers, SetupProgress
from tests.support.databases import on


def pointed_at(project, connect):
    return Project(project.folder, project.settings.with_destination(connect=connect))


@on("postgres", "sqlserver")
def test_a_missing_database_is_created_once(project, database):
    assert not can_be_created(pointed_at(project, database.connect))
    own = database.value("SELECT current_database()" if database.kind == "postgres" else "SELECT DB_NAME()")
    name = f"made {uuid.uuid4().hex[:8]}"
    missing = pointed_at(
        project, database.connect.replace(own, name.replace(" ", "%20") if "://" in database.connect else name)
    )
    with pytest.raises(BcdeskError) as refused:
        require_usable_database(missing)
    assert refused.value.code == "sql.no_database"
    assert can_be_created(missing)
    create_database(missing)
    try:
        create_database(missing)
        require_usable_database(missing)
        assert not can_be_created(missing)
    finally:
        database.sql(f'DROP DATABASE "{name}"')


@on("postgres")
def test_a_login_without_the_right_is_not_offered_a_database(project, database):
    password = database.password.replace("'", "''")
    database.sql(f"CREATE ROLE reader_only LOGIN PASSWORD '{password}'")
    try:
        assert not can_be_created(pointed_at(project, database.connect.replace("owner@", "reader_only@") + "_new"))
    finally:
        database.sql("DROP ROLE reader_only")


def test_answers_are_kept_with_a_template_and_without_secrets(project, tmp_path):
    schedules = timetable.with_schedule(project.settings, "Night", {"at": "02:00", "time_limit": "2h"}).schedules
    mapping = MappingFile.parse('{"Customer": [{"FieldNo": 1, "FieldName": "No.", "MappedName": "Id"}]}')
    tables = TableSettings(table=18, mapping="mapping/c.json"), TableSettings(endpoint="api/v2.0/items", overlap="1h")
    edits = (MappingEdit("mapping/c.json", mapping, None),)
    draft = ProjectDraft("Contoso", tables=tables, schedules=schedules, mappings=edits, connect="postgresql://a@db/b")
    typed = replace(draft, secret="hunter2", connect="postgresql://a:hunter2@db/b", url="https://a:hunter2@bc")
    SetupProgress(answers=Answers.of(typed, tmp_path)).write(tmp_path)

    assert "hunter2" not in (tmp_path / SETUP_FILE).read_text()
    kept = SetupProgress.read(tmp_path).answers.draft()
    assert replace(kept, mappings=edits) == draft
    assert kept.mappings[0].mapping.dumps() == mapping.dumps()


def test_a_changed_answer_reopens_the_later_steps():
    progress = SetupProgress(done={"source": "", "connector": "", "load": ""}, skipped={"proof"}, runs={"load": "1"})
    progress.reopen("connector")
    assert (list(progress.done), progress.skipped, progress.runs) == (["source"], set(), {})
    assert progress.may_enter("connector")
    assert not progress.may_enter("companies")


def test_instances_are_named_as_one_connects_to_them(monkeypatch):
    keys = {r"SOFTWARE\Microsoft\Microsoft SQL Server\Instance Names\SQL": ["SQLEXPRESS", "MSSQLSERVER"]}

    def open_key(hive, path):
        if path not in keys:
            raise FileNotFoundError(path)
        return nullcontext(keys[path])

    registry = SimpleNamespace(
        HKEY_LOCAL_MACHINE=0,
        OpenKey=open_key,
        QueryInfoKey=lambda names: (0, len(names), 0),
        EnumValue=lambda names, index: (names[index], f"MSSQL16.{names[index]}", 1),
    )
    monkeypatch.setitem(sys.modules, "winreg", registry)
    monkeypatch.setattr("bcdesk.setup.database.sys", SimpleNamespace(platform="win32"))
    assert local_instances() == ["localhost", "localhost\\SQLEXPRESS"]
    keys.clear()
    assert local_instances() == []


def test_a_load_does_not_count_for_another_database_or_other_tables(project):
    settings = project.settings
    elsewhere = settings.destination.model_copy(update={"connect": "sqlite:///other.db"})
    for change in ({"destination": elsewhere}, {"tables": settings.tables[:1]}):
        progress = SetupProgress(done=dict.fromkeys(STEPS, ""), runs={"load": "1"})
        progress.note_load(settings)
        progress.reopen_if_changed(settings.model_copy(update={"name": "Renamed"}))
        assert progress.open_steps == []
        progress.reopen_if_changed(settings.model_copy(update=change))
        assert (progress.open_steps[:3], progress.runs) == (["plan", "load", "proof"], {})
