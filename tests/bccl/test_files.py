"""getdata into CSV, JSON, XML and Excel."""

import csv
import json
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest

from tests.support.databases import on
from tests.support.site import insert, modify, rename

pytestmark = on("sqlite")
AWKWARD = [
    'say "hi", twice',
    "two\r\nlines",
    "<b>&amp;</b>",
    "<r><t>x</t></r>",
    "Łódź 😀",
    "007",
    " padded ",
    "_x0020_",
]
FORMULAS = ["=1+1", "+45 12", "-2+3", "@SUM(A1)"]
ONLY_NEW = '-s table=18 "view=WHERE(No.=FILTER(X*))" -m map.json'


@pytest.fixture
def texts(here):
    here.steps(*(insert(18, {1: f"X{at:02}", 2: text, 20: "-0.50"}) for at, text in enumerate(AWKWARD + FORMULAS)))
    here.project.path(here.table(18, "x", [1, 2, 20, 39], {1: "Number", 2: "Full Name"}).mapping).rename("map.json")
    return here


def read_csv(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def read_excel(name):
    book = openpyxl.load_workbook(name)
    return book.active.title, [list(row) for row in book.active.iter_rows()]


def test_csv_has_the_mapped_columns_and_no_live_formula(texts, bccl):
    result = bccl(f"-t getdata {ONLY_NEW} -o out\\customers.CSV")

    header, *rows = read_csv("out/customers.CSV")
    assert result.out == "File [out\\customers.CSV], 12 records written\n"
    assert header == ["Number", "Full Name", "Credit_Limit_LCY", "Blocked"]
    assert [row[1] for row in rows] == AWKWARD + [f"'{text}" for text in FORMULAS]
    assert rows[0][2:] == ["-0.5", "0"]
    assert "apostrophe" in result.err


def test_raw_csv_is_for_programs(texts, bccl):
    texts.steps(modify(18, ["X00"], {39: 1}))

    bccl(f"-t getdata {ONLY_NEW} -s csv=raw options=names -f csv -o customers.txt")

    assert [row[1] for row in read_csv("customers.txt")[1:]] == AWKWARD + FORMULAS
    assert read_csv("customers.txt")[1][3] == "Ship"
    assert Path("customers.txt").read_bytes().startswith(b"Number,")


def test_json_keeps_every_digit_and_type(texts, bccl):
    texts.steps(modify(18, ["X00"], {20: "999999999999999.99"}))

    bccl(f"-t getdata {ONLY_NEW} -o customers.json")

    rows = json.loads(Path("customers.json").read_text("utf-8-sig"), parse_float=Decimal)["Customer"]
    assert [row["Full Name"] for row in rows] == AWKWARD + FORMULAS
    assert (rows[0]["Credit_Limit_LCY"], rows[0]["Blocked"]) == (Decimal("999999999999999.99"), 0)


def test_xml_is_well_formed_whatever_the_names_and_values(texts, bccl):
    texts.steps(insert(18, {1: "X99", 2: "bell\a"}))

    bccl(f"-t getdata {ONLY_NEW} -o customers.xml")

    root = ElementTree.parse("customers.xml").getroot()
    names = [record.findtext("Full_x0020_Name") for record in root.iterfind("Record")]
    assert root.tag == "Customer"
    assert names == [*AWKWARD[:-1], "_x005F_x0020_", *FORMULAS, "bell_x0007_"]


def test_excel_holds_text_as_text_and_long_numbers_whole(texts, bccl):
    texts.steps(modify(18, ["X01"], {2: "one line", 20: "999999999999999.99"}), modify(18, ["X07"], {2: "plain"}))

    bccl(f'-t getdata {ONLY_NEW} -o customers.xlsx -x "Our: Customers"')

    title, (_, *rows) = read_excel("customers.xlsx")
    assert title == "Our  Customers"
    assert [row[1].value for row in rows] == [AWKWARD[0], "one line", *AWKWARD[2:-1], "plain", *FORMULAS]
    assert {row[1].data_type for row in rows} == {"s"}
    assert [row[2].value for row in rows[:2]] == [-0.5, "999999999999999.99"]


@pytest.mark.parametrize("form", ["csv", "json", "xml", "xlsx"])
@pytest.mark.parametrize("number", [50101, 50102])
def test_every_field_type_can_be_written(here, bccl, form, number):
    assert f", {len(here.bc.rows(number, [0]))} records" in bccl(f"-t getdata -s table={number} -o all.{form}").out


def test_dates_are_dates_and_closing_dates_can_be_told_apart(here, bccl):
    here.steps(insert(17, {1: 5000, 4: "C2024-12-31"}), insert(17, {1: 5001, 4: "1753-01-02"}))
    here.steps(insert(17, {1: 5002, 4: "2024-12-31"}))

    bccl('-t getdata -s table=17 "view=WHERE(Field1=1(5000..))" -f excel -o entries.xlsx')

    header, *rows = ([cell.value for cell in row] for row in read_excel("entries.xlsx")[1])
    at = header.index("Posting_Date")
    assert [row[at] for row in rows] == ["C2024-12-31", "1753-01-02", datetime.fromisoformat("2024-12-31")]


@pytest.mark.parametrize("form", ["csv", "xlsx"])
@pytest.mark.parametrize("fault", [{"kind": "status", "status": 500}, {"kind": "short"}])
def test_a_failed_export_leaves_the_earlier_file(here, bccl, form, fault):
    here.change("source", page_rows=10, retries=0)
    Path(f"out/customers.{form}").parent.mkdir()
    Path(f"out/customers.{form}").write_text("earlier")
    here.bc.faults([fault | {"operation": "Rows", "after": 1}])

    bccl(f"-t getdata -s table=18 -o out/customers.{form}", expect=1)

    assert [path.read_text("utf-8") for path in Path("out").iterdir()] == ["earlier"]


def test_rows_that_move_during_an_export_are_written_once(here, bccl):
    here.change("source", page_rows=10)
    here.steps(insert(18, {1: "0"}), insert(18, {1: "ZZ"}))
    here.before("Rows", lambda: here.steps(rename(18, ["ZZ"], ["00"]), rename(18, ["0"], ["ZY"])), number=2)

    bccl("-t getdata -s table=18 -o customers.json")

    written = [row["No."] for row in json.loads(Path("customers.json").read_bytes())["Customer"]]
    assert sorted(written) == sorted(number for (number,) in here.bc.rows(18, [1]))


def test_too_many_rows_for_excel_are_refused_before_any_is_read(here, bccl):
    here.bc.requests.clear()

    assert "1,000" in bccl("-t getdata -s table=17 -o entries.xlsx", expect=2, excel_rows=999).err
    assert here.requests("Rows") == []


def test_a_mapping_is_written_and_can_be_used(here, bccl):
    bccl("-t mapping -s table=18 -o table18.mapping.json")
    bccl("-t getdata -s table=18 -m table18.mapping.json -o customers.csv")

    mapping = json.loads(Path("table18.mapping.json").read_bytes())
    assert mapping["Customer"][0] == {"FieldNo": 1, "FieldName": "No.", "MappedName": "No.", "Validate": False}
    names = [entry["MappedName"] for entry in mapping["Customer"]]
    assert "Image" in names
    assert read_csv("customers.csv")[0] == [name for name in names if name != "Image"]
    bccl("-t getdata -s table=18 -o unmapped.csv")
    assert Path("unmapped.csv").read_bytes() == Path("customers.csv").read_bytes()


SAMPLE = '-t getdata -s table=50102 "view=WHERE(Field1=1(1..2))" -m sample.json'
SAMPLE_FIELDS = ["Text", "Decimal", "Boolean", "Option", "Date", "Time", "Date Time", "Guid", "Blob", "Media"]
NO_GUID, GUID = "{00000000-0000-0000-0000-000000000000}", "{FFFFFFFF-0000-4ABC-8DEF-0123456789AB}"


@pytest.fixture
def sample(here, bccl):
    """The mapping leaves out the key, which a file does not need."""
    mapping = json.loads(bccl("-t mapping -s table=50102").out)
    name = next(iter(mapping))
    mapping[name] = [next(entry for entry in mapping[name] if entry["FieldName"] == field) for field in SAMPLE_FIELDS]
    Path("sample.json").write_text(json.dumps(mapping))
    return name


def test_csv_quotes_by_type_and_takes_a_separator(sample, bccl):
    bccl(f'{SAMPLE} -l ";" -o out.csv')

    assert Path("out.csv").read_bytes().decode() == (
        "\ufeffText;Decimal;Boolean;Option;Date;Time;Date_Time;Guid\r\n"
        f'"";0;"false";0;"";"";"";"{NO_GUID}"\r\n'
        f'"Müller & Co";-76543.21;"true";1;"2024-03-05";"14:30:25.120";"2024-03-05T14:30:25.120Z";"{GUID}"\r\n'
    )


def test_json_is_an_object_named_after_the_table(sample, bccl):
    bccl(f"{SAMPLE} -o out.json")

    assert Path("out.json").read_bytes().decode() == (
        f'\ufeff{{"{sample.replace("_", " ")}":[{{"Text":"","Decimal":0.0,"Boolean":false,"Option":0,"Date":"",'
        f'"Time":"","Date_Time":"","Guid":"{NO_GUID}"}},{{"Text":"Müller & Co","Decimal":-76543.21,"Boolean":true,'
        '"Option":1,"Date":"2024-03-05","Time":"14:30:25.120","Date_Time":"2024-03-05T14:30:25.1200000Z",'
        f'"Guid":"{GUID}"}}]}}'
    )


def test_xml_has_no_white_space(sample, bccl):
    bccl(f"{SAMPLE.replace('1..2', '1')} -o out.xml")

    assert Path("out.xml").read_bytes().decode() == (
        f'\ufeff<?xml version="1.0" encoding="utf-8"?><{sample}><Record><Text></Text><Decimal>0</Decimal>'
        "<Boolean>false</Boolean><Option>0</Option><Date></Date><Time></Time><Date_Time></Date_Time>"
        f"<Guid>{NO_GUID}</Guid></Record></{sample}>"
    )


def test_each_date_says_whether_it_is_blank_or_closing(here, bccl):
    here.steps(insert(17, {1: 5000, 4: "C2024-12-31", 55: "2024-12-31"}))

    bccl('-t getdata -s table=17 "view=WHERE(Field1=1(5000))" -o entries.csv')
    bccl("-t getdata -s table=50101 -o targets.csv")

    entry = dict(zip(*read_csv("entries.csv"), strict=True))
    assert (entry["Posting_Date"], entry["Document_Date"]) == ("C2024-12-31", "2024-12-31")
    assert not [name for name in entry if name.startswith(("System", "_")) and name != "System-Created_Entry"]
    header, *rows = read_csv("targets.csv")
    assert {row[header.index("Starting_Date")] for row in rows} == {"", "2024-12-31", "C2024-12-31", "2025-01-01"}
