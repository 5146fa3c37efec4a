"""A mapping's `Function` changes what a column means, so it is carried out or refused, and never passed over."""

import csv
import json

import pytest

from bcdesk.mapping import MappingFile
from bcdesk.mapping.editing import MappingEditor
from tests.support.databases import on
from tests.support.site import insert, modify

FUNCTION = "Upper(DEPARTMENT)"


def mapping_text(function=FUNCTION, member="Function"):
    entries = [
        {"FieldNo": 1, "MappedName": "No"},
        {"FieldNo": 480, "MappedName": "Dept", member: function},
        {"FieldNo": 480, "MappedName": "Area", member: function},
    ]
    return json.dumps({"G/L Entry": entries})


@pytest.mark.parametrize("member", ["Function", " function"])
def test_the_editor_marks_each_such_entry_and_saves_it_whole(member):
    editable = MappingEditor(MappingFile.parse(mapping_text(member=member)))

    assert [(row.level, FUNCTION in row.note) for row in editable.rows] == [("", False), *[("error", True)] * 2]
    saved = json.loads(editable.with_names(editable.rows, lambda row: row.column.upper()).dumps())
    assert [entry.get(member) for entry in saved["G/L Entry"]] == [None, FUNCTION, FUNCTION]


@pytest.mark.parametrize(("function", "is_refused"), [("", False), (" ", False), (None, False), ({"Set": 1}, True)])
def test_only_an_empty_function_is_none(function, is_refused):
    codes = {each.code for each in MappingEditor(MappingFile.parse(mapping_text(function))).findings}

    assert ("mapping.function" in codes) == is_refused


def test_a_mapping_that_differs_only_in_a_function_is_another_mapping():
    assert MappingFile.parse(mapping_text("DimensionFromSet(A)")) != MappingFile.parse(
        mapping_text("DimensionFromSet(B)")
    )


@on("sqlite")
def test_every_command_that_copies_refuses_it(here, cli, bccl):
    entry = here.table(18, "Customer", [1, 2], {1: "No", 2: "Dept"})
    here.copy(entry)
    here.load()
    path = here.project.path(entry.mapping)
    entries = [{"FieldNo": 1, "MappedName": "No"}, {"FieldNo": 2, "MappedName": "Dept", "Function": FUNCTION}]
    path.write_text(json.dumps({"Customer": entries}))

    for command in ("load", "sync", "verify", "ddl", "check"):
        result = cli(command, "--project", here.project.folder)
        assert result.exit_code != 0, command
        assert FUNCTION in result.output, command
    for line in ("-t getdata -o out.csv", "-t getdata -f sql -o Other", "-t changelog -f sql -o Customer"):
        assert FUNCTION in bccl(f'{line} -s table=18 -m "{path}"', expect=2).err, line


@pytest.fixture
def dimensions(here):
    entries = [
        {"FieldNo": 480, "MappedName": "Dept", "Function": "DimensionFromSet(department)"},
        {"FieldNo": 1, "MappedName": "No"},
        {"FieldNo": 480, "MappedName": "Area", "Function": "DimensionFromSet(NOWHERE)"},
    ]
    here.project.path("m.json").write_text(json.dumps({"G/L Entry": entries}))
    values = dict(here.bc.rows(480, [1, 3]))
    return {no: values.get(set_id, "") for no, set_id in here.bc.rows(17, [1, 480])}


@on("sqlite")
def test_a_file_has_just_the_mapped_columns_in_their_order(here, bccl, dimensions):
    result = bccl("-t getdata -s table=17 -m m.json -f csv -o out.csv")

    header, *rows = csv.reader(here.project.path("out.csv").read_text("utf-8-sig").splitlines())
    assert header == ["Dept", "No", "Area"]
    assert rows == [[value, str(no), ""] for no, value in dimensions.items()]
    assert 'no dimension "NOWHERE"' in result.err


def test_getdata_and_changelog_write_dimensions_to_a_table_of_the_users(here, bccl, dimensions):
    here.sql('CREATE TABLE "Entries" ("No" INTEGER PRIMARY KEY, "Dept" VARCHAR(20), "Area" VARCHAR(20))')
    bccl("-t getdata -s table=17 -m m.json -f sql -o Entries")
    assert dict(here.sql('SELECT "No", "Dept" FROM "Entries"')) == dimensions

    here.steps(insert(403, {1: 17, 3: 2, 4: 2, 5: 2}), insert(480, {1: 90, 2: "DEPARTMENT", 3: "NEW"}))
    here.steps(modify(17, [5], {480: 90}))
    bccl("-t changelog -s table=17 -m m.json -f sql -o Entries")
    assert dict(here.sql('SELECT "No", "Dept" FROM "Entries"')) == dimensions | {5: "NEW"}
