"""The writers against the files of BCCL's own tests, and the escapes that reading must undo."""

import json
from itertools import product
from pathlib import Path

import pytest

from bcdesk.destinations.exports import escapes
from bcdesk.destinations.exports.names import default_mapping, names_in_file
from bcdesk.destinations.exports.sheet import FileOptions, Sheet
from bcdesk.destinations.exports.text import write_csv, write_json, write_xml
from bcdesk.model.layout import Column, Layout
from bcdesk.model.tables import SYSTEM_FIELDS, Field, FieldType, Table

DATA = Path(__file__).parents[3] / "shared/data/bccl"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs reference data from outside the repository")
WRITERS = {"csv": write_csv, "json": write_json, "xml": write_xml}
STORED = {
    FieldType.GUID: lambda text: text.strip("{}").lower(),
    FieldType.TIME: lambda text: f"{text}.000",
    FieldType.DATE_TIME: lambda text: text[:23].replace("T", " "),
    FieldType.DECIMAL: lambda text: text.removesuffix(".0"),
}


@pytest.fixture
def table():
    """A field's name is a letter and then its type, apart from those of the dimensions."""
    types = {kind.lower(): kind for kind in FieldType} | {"imension set id": FieldType.INTEGER}
    entries = json.loads((DATA / "mapping.json").read_bytes())["BCCL_Test_Table_Hgd"]
    names = {entry["FieldNo"]: entry["FieldName"] for entry in entries}
    fields = [Field(no, name, types.get(name[1:].lower(), FieldType.CODE)) for no, name in names.items()]
    return Table(80802, "BCCL Test Table Hgd", (1, 2, 3, 4), (*fields, *SYSTEM_FIELDS))


@needs_data
@pytest.mark.parametrize("name", ["all.csv", "all.json", "empty.csv", "empty.json", "empty.xml"])
def test_files_equal_those_of_bccl(table, tmp_path, name):
    records = json.loads((DATA / "all.json").read_bytes(), parse_float=str)[table.name]
    names = names_in_file(table)
    columns = tuple(Column(names[field.no], field) for field in table.fields if names[field.no] in records[0])
    rows = [
        tuple(STORED.get(column.field.type, lambda value: value)(record[column.name]) for column in columns)
        for record in records
        if name.startswith("all")
    ]
    sheet = Sheet(Layout("", table, columns), records[0], FileOptions(), pytest.fail)

    WRITERS[name.partition(".")[2]](tmp_path / name, sheet, sheet.rows([rows]))

    assert (tmp_path / name).read_bytes().replace(b"\r\n", b"\n") == (DATA / name).read_bytes()


@needs_data
def test_the_default_mapping_equals_that_of_bccl(table):
    assert default_mapping(table).dumps().rstrip() == (DATA / "mapping.json").read_text("utf-8-sig")


def test_fields_that_would_share_a_name_are_told_apart():
    table = Table(1, "T", (1,), (Field(1, "A B", FieldType.CODE), Field(2, "a_b", FieldType.CODE)))

    assert names_in_file(table) == {1: "A_B", 2: "a_b_2"}


def test_an_escaped_formula_is_text_and_reads_back():
    for text in map("".join, product(["", "'", "=", " ", "-", "\t", "a"], repeat=4)):
        escaped = escapes.escape_formula(text)
        assert not escaped.lstrip().startswith(("=", "-"))
        assert escapes.unescape_formula(escaped) == text
    assert escapes.escape_formula("'t Hooft") == "'t Hooft"


def test_xml_escapes_read_back():
    for text in map("".join, product(["", "_", "x0041", "_x0001F600", "\a", " ", "😀"], repeat=4)):
        assert escapes.unescape_xml(escapes.escape_xml_text(text)) == text
        assert escapes.unescape_xml(escapes.escape_xml_name(text)) == text
