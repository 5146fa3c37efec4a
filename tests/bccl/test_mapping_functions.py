"""A mapping's `Function` changes what a column means, so it is refused and never passed over."""

import json

import pytest

from bcdesk.mapping import MappingFile
from bcdesk.mapping.editing import MappingEditor
from tests.support.databases import on

FUNCTION = "DimensionFromSet(DEPARTMENT)"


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
