import json
import re

import pytest

from bcdesk.al_apps.read_only import plan_read_only
from bcdesk.model.errors import InputError
from bcdesk.project import TableSettings

FILE = "src/bcdeskReadOnly.PermissionSet.al"
LOG_SETUP = ["Change Log Setup", "Change Log Setup (Table)", "Change Log Setup (Field)"]


def with_tables(project, *entries, style="bcdesk"):
    tables = tuple(TableSettings(**entry) for entry in entries)
    bundle = project.settings.bundle.model_copy(update={"style": style})
    return project.save(project.settings.model_copy(update={"tables": tables, "bundle": bundle}))


@pytest.fixture
def export(cli, project, tmp_path):
    def export(*arguments):
        result = cli(
            "connector", "export", tmp_path / "set", "--read-only", "--project", project.folder, "--json", *arguments
        )
        return json.loads(result.stdout)

    return export


def permissions(folder):
    return re.findall(r'^ +(\w+) "(.+)" = (\w+)[,;]$', (folder / FILE).read_text(), re.MULTILINE)


def test_the_set_signs_in_and_reads_the_projects_tables_but_not_the_change_logs_entries(export, project, tmp_path):
    with_tables(project, {"table": 18}, {"table": 50_101}, {"endpoint": "api/v2.0/items"})
    notes = export("--also-read", 21)["notes"]
    names = ["Customer", "Cust. Ledger Entry", *LOG_SETUP, "Sales Target"]
    assert permissions(tmp_path / "set") == [("tabledata", name, "R") for name in names]
    text = (tmp_path / "set" / FILE).read_text()
    assert all(part in text for part in ('permissionset 77480 "bcdesk Read Only"', "IncludedPermissionSets = LOGIN;"))
    assert ("Sales Target" in notes[0], "endpoints" in notes[1]) == (True, True)


def test_a_table_that_the_set_loses_is_named(export):
    assert export("--also-read", 379)["notes"] == []
    (note,) = export()["notes"]
    assert 'no longer reads table 379 "Detailed Cust. Ledg. Entry"' in note
    assert "--also-read 379" in note


def test_classic_scripts_get_the_entries_and_a_change_keeps_the_id_and_raises_the_version(export, project, tmp_path):
    export("--id-base", 60_000)
    assert export()["written"] == []
    with_tables(project, {"table": 18}, style="classic")
    assert export()["first_id"] == 60_000
    assert ("tabledata", "Change Log Entry", "R") in permissions(tmp_path / "set")
    assert json.loads((tmp_path / "set" / "app.json").read_text())["version"] == "1.0.1.0"


@pytest.mark.parametrize(
    ("entry", "said"),
    [({"endpoint": "api/v2.0/items"}, "no tables by number"), ({"table": 9}, "no table 9"), ({"table": 8}, "in AL")],
)
def test_a_set_that_cannot_be_written_is_refused(project, tmp_path, entry, said):
    with pytest.raises(InputError, match=said):
        plan_read_only(tmp_path / "set", with_tables(project, entry), {8: 'a" = RIMD, tabledata "b'}, [], None, False)
