"""Importing lines for tables that the project already has."""

import json

import pytest

from bcdesk.project import Project, TableSettings
from tests.support.databases import on

pytestmark = on("sqlite", "postgres")

LINE = "BCCL -t getdata -s table=18 -o Customer"


@pytest.fixture
def run_import(here, cli):
    def run(line, *options, expect=0):
        here.project.path("sync.cmd").write_text(line, "utf-8")
        before = {path: path.read_bytes() for path in here.project.folder.rglob("*.*") if path.is_file()}
        result = cli("import", "sync.cmd", "--json", *options)
        assert result.exit_code == expect, result.output
        if expect:
            assert {path: path.read_bytes() for path in here.project.folder.rglob("*.*") if path.is_file()} == before
        here.project = Project.open()
        return json.loads(result.stdout)

    return run


@pytest.mark.parametrize("output", ["Customer", "CUSTOMER", ""])
def test_changes_to_an_entry_are_named_and_wait_for_confirmation(here, run_import, output):
    entry = here.table(18, output, [1, 2], view="WHERE(Blocked=CONST(0))", keep_deleted=True)
    here.copy(entry, here.entries())

    held = run_import(LINE, expect=1)["problem"]

    assert held["code"] == "held.import"
    for words in (entry.mapping, entry.view, "keep_deleted", "all fields are copied"):
        assert words in held["what"]
    run_import(LINE, "--confirm")
    assert here.project.settings.tables == (TableSettings(table=18, output="Customer", adopt=True), here.entries())
    here.sync()


def test_another_table_under_the_same_default_name_is_a_change(here, run_import):
    here.copy(TableSettings(table=23))

    assert "table 18 instead of table 23" in run_import(LINE.replace("Customer", "Vendor"), expect=1)["problem"]["what"]


def test_a_line_for_another_company_names_the_one_that_it_would_drop(here, run_import):
    first, second = here.bc.companies[:2]
    here.copy(here.customers(None))

    what = run_import(f'{LINE} --company "{second}" -m customer.json', expect=1)["problem"]["what"]

    assert f'no longer be copied for "{first}"' in what
    assert f'also be copied for "{second}"' in what


@pytest.mark.parametrize(("output", "outputs"), [("Customer", ["Customer"]), ("Kunde", ["", "Kunde"])])
def test_beside_an_entry_with_no_output_the_project_still_runs(here, run_import, output, outputs):
    here.copy(TableSettings(table=18))

    run_import(LINE.replace("Customer", output))

    assert [each.output for each in here.project.settings.tables] == outputs
    here.sync()


def test_the_same_script_can_be_imported_again(here, run_import):
    line = f"{LINE} -m customer.json view=WHERE(Field39=0(0))"
    run_import(line)
    first = here.project.text

    run_import(line)

    assert here.project.text == first


def test_without_bc_only_a_line_for_the_unnamed_table_is_refused(here, run_import):
    here.copy(TableSettings(table=18))
    here.bc.faults([{"kind": "status", "status": 403}])

    assert run_import(LINE, "--confirm", expect=1)["problem"]["code"] == "import.output_unknown"
    run_import("BCCL -t getdata -s table=23 -o Vendor")
