"""Files as people save them, read and checked without Business Central."""

import json
from datetime import datetime, time

import openpyxl
import pytest

from bcdesk.mapping import MappingFile
from bcdesk.model.control import RunControl
from bcdesk.model.errors import InputError
from bcdesk.model.tables import SYSTEM_FIELDS, Company, Field, Table
from bcdesk.model.writing import Action
from bcdesk.putdata import ReadOptions, WriteRequest
from bcdesk.putdata.checking import checked_file
from bcdesk.putdata.readers import json_file

FIELDS = (
    Field(1, "No.", "Code", length=10),
    Field(2, "Full Name", "Text", length=20),
    Field(3, "Amount", "Decimal"),
    Field(4, "Day", "Date"),
    Field(5, "Kind", "Option", members=((0, " "), (1, "Person"), (5, "Company"))),
    Field(6, "Count", "Integer"),
    Field(7, "Open", "Boolean"),
    Field(8, "At", "DateTime"),
    Field(9, "Clock", "Time"),
    Field(10, "Amount %", "Decimal"),
    Field(11, "Balance", "Decimal", kind="FlowField"),
)
TABLE = Table(50000, "Member", (1,), (*FIELDS, *SYSTEM_FIELDS))
MEMBERS = [["A", "Søren", "1234.5", "2025-04-30"], ["B", "Zoë", "-1.25", "2025-04-03"]]
PLAIN = "No.,Full_Name,Amount,Day\nA,Søren,1234.5,2025-04-30\nB,Zoë,-1.25,2025-04-03\n"


@pytest.fixture
def warned():
    return []


@pytest.fixture
def read(tmp_path, warned):
    def run(content, form="csv", mapping=None, **options):
        path = tmp_path / f"in.{form}"
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        entries = [{"FieldNo": no, "MappedName": name} for no, name in (mapping or {}).items()]
        mapping = mapping and MappingFile.parse(json.dumps({"Member": entries}))
        request = WriteRequest(Action.PUT, Company("", ""), TABLE, path, ReadOptions(form, **options), mapping)
        with checked_file(request, RunControl(lambda event: warned.append(event.text))) as (rows, mistakes):
            mistakes.refuse_file()
            return [list(row.checked.values.values()) for row in rows]

    return run


def refusal(read, *arguments, **options):
    with pytest.raises(InputError) as raised:
        read(*arguments, **options)
    return str(raised.value)


def workbook(*rows, **formats):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in formats.items():
        book.active[cell].number_format = number_format
    return book


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        *(PLAIN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        "sep=|\r\n" + PLAIN.replace(",", "|"),
        '"Members, 2025\n\n' + PLAIN.replace("\nB", "\n,,,\n\nB") + "\x1a",
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("Søren", '"Søren"').replace(",", ", "),
        "no;FULL NAME; amount ;Day\n a ;Søren;1.234,50;30.04.2025\nB;Zoë;1,25-;03.04.2025",
        'No,Full Name,Amount,Day\nA,Søren,"1,234.50",4/30/2025\nB,Zoë,-1.250,4/3/2025 12:00:00 AM',
        "No.;Full Name;Amount;Day\nA;Søren;1\u00a0234,5;30/04/2025\nB;Zoë;\u22121,250;03/04/2025",
    ],
)
def test_csv_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == MEMBERS


@pytest.mark.parametrize(
    ("column", "text", "options", "value"),
    [
        ("Amount", "1,234", {"decimal_mark": ","}, "1.234"),
        ("Amount", "1,234", {"decimal_mark": "."}, "1234"),
        ("Amount", "1.234", {"decimal_mark": ","}, "1234"),
        ("Count", "1.000", {"decimal_mark": ","}, 1000),
        ("Day", "03/04/2025", {"date_order": "dmy"}, "2025-04-03"),
        ("Day", "03/04/2025", {"date_order": "mdy"}, "2025-03-04"),
    ],
)
def test_a_value_with_two_readings_is_refused_until_the_line_says_which(read, column, text, options, value):
    content = f"No.;{column}\nA;{text}"

    assert f'Row 2, column {column}: "{text}" can ' in refusal(read, content)
    assert read(content, **options) == [["A", value]]


def test_a_later_value_shows_how_an_earlier_one_is_meant(read, warned):
    content = 'No.,Amount,Day\nA,1.234,03/04/2025\nB,"0,5",13/04/2025'

    assert read(content) == [["A", "1234", "2025-04-03"], ["B", "0.5", "2025-04-13"]]
    assert '"1.234" is read as 1234' in warned[0]
    assert "the day first" in warned[1]
    mixed = refusal(read, content + "\nC,0.5,04/13/2025")
    assert "Row 2, column Amount" in mixed
    assert "Row 2, column Day" in mixed


@pytest.mark.parametrize(
    ("column", "text", "value"),
    [
        ("Amount", "123456789012345678.12345678901234567891", "123456789012345678.12345678901234567891"),
        ("Amount", "1E-05", "0.00001"),
        ("Amount", "", "0"),
        ("Amount %", "12'345.5", "12345.5"),
        ("Day", "C2024-12-31", "C2024-12-31"),
        ("Day", "20240229", "2024-02-29"),
        ("Day", "0001-01-01", None),
        ("Kind", "company", 5),
        ("Kind", "", 0),
        ("Open", "WAHR", True),
        ("At", "2025-01-01T00:30:00.1200000+01:00", "2024-12-31T23:30:00.120Z"),
        ("Clock", "12:05 AM", "00:05:00.000"),
        ("Full Name", "'=1+1", "=1+1"),
        ("Full Name", " 'tis ", " 'tis "),
    ],
)
def test_values(read, column, text, value):
    assert read(f"No.;{column}\nA;{text}") == [["A", value]]


@pytest.mark.parametrize(
    ("column", "text", "cause"),
    [
        ("Full Name", "😀" * 11, "has 22 characters, and the field holds 20"),
        ("Amount", "12 kr", "is not a number"),
        ("Amount", "1,2,3", "is not a number"),
        ("Amount", ",", "is not a number"),
        ("Amount", "1.23457E+11", "may have dropped digits"),
        ("Amount", "1" * 19, "more than 18 digits"),
        ("Count", "2147483648", "beyond"),
        ("Count", "1.5", "not a whole number"),
        ("Day", "2025-02-29", "not a day of the calendar"),
        ("Day", "04.13.2025", "not a day of the calendar"),
        ("Day", "30.04.25", "no century"),
        ("Day", "1600-01-01", "before 1753"),
        ("Day", "2025-01-01 23:59:59", "time of day"),
        ("Day", "45000", "is not a date"),
        ("Kind", "Persn", 'Did you mean "Person"? It has 0 (blank), 1 Person, 5 Company'),
        ("Kind", "2", "not an option"),
        ("Open", "maybe", "neither true nor false"),
        ("Clock", "24:00", "not a time of day"),
        ("At", "2025-01-01T00:00:00.0001Z", "finer than"),
    ],
)
def test_a_wrong_value_is_named_with_its_row_and_column(read, column, text, cause):
    said = refusal(read, f"Title\nNo.;{column}\n\nA;{text}")

    assert f"Row 4, column {column}: " in said
    assert cause in said


def test_all_mistakes_are_counted_and_the_first_hundred_listed(read):
    said = refusal(read, 'No.,Count\nA,x\n"a",1\nB,1,5\nC\nNo.,Count\n' + "".join(f"N{n},x\n" for n in range(200)))

    assert "has 205 mistakes, so nothing was written. The first 100 follow." in said
    assert said.count("\n  Row ") == 100
    for cause in (
        '3, column No.: The key "a" is also that of row 2',
        "4: It has 3 values",
        "5: It has 1 value",
        "6: It rep",
    ):
        assert f"Row {cause}" in said


def test_text_that_a_spreadsheet_has_rounded_gives_a_warning(read, warned):
    assert read("No.;Full Name\nmaße;5,70123E+12") == [["MAßE", "5,70123E+12"]]
    assert "Full Name gets text that looks like a long number" in warned[0]


def test_columns_that_are_not_written_are_named(read, warned):
    assert read("No.,Ful_Name,Balance,\nA,x,1,y") == [["A"]]
    assert warned == [
        'The column "Ful_Name" matches no field of table 50000 (Member), and is left out. Did you mean "Full_Name"?',
        'The column "column 4, which has no name" matches no field of table 50000 (Member), and is left out.',
        "These columns cannot be written, and are left out: Balance (a FlowField).",
    ]


@pytest.mark.parametrize(
    ("content", "form", "says"),
    [
        ("", "csv", "is empty"),
        ("A,Søren\nB,Zoë", "csv", "It starts with: A, Søren"),
        ("Nr,Full Name\nA,x", "csv", "No column is for the key field No."),
        ("No.,No.\nA,B", "csv", "twice"),
        ("No.,Full Name\nA,x\n\ufeffNo.,FULL NAME\nB,y", "csv", "Row 3: It repeats the header"),
        ("No.,Full Name\nA,x\n\nNo.,Full Name,Count\nB,y,1", "csv", "Rows 1 and 4 are both headers"),
        ('No.;Amount\n"A";1.500', "csv", "can be 1.5 or 1500"),
        ("No.,No\nA,B", "csv", "also for No."),
        ('No.,Full Name\nA,"x\nB,y', "csv", "Row 2 has a quote that is not closed"),
        ("No.\nø\n".encode() + b"\xf8", "csv", "encoding is not known"),
        ('[{"No.": "A"},\n{"No.": "B"', "json", "line 2 does not end"),
        ('[{"No.": "A"}', "json", "It ends where"),
        ('[{"No.": "A"}] [{"No.": "B"}]', "json", "where the end of the file should be"),
        ('{"Member": [], "Other": [{"No.": "B"}]}', "json", "only list of records"),
        ('[\n{"No.": "A",\n"No.": "B"}]', "json", "Line 3"),
        ('[{"No.": "A", "Amount": 1e999999999}]', "json", "more than 18 digits"),
        ('[{"No.": "A", "Amount": {"a": 1}}]', "json", "not a single value"),
        ('[{"No.": "A"}, {"Amount": 1}]', "json", "Row 2, column No.: The row lacks"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a><r><No.>&b;</No.></r></a>', "xml", "declares entities"),
        ("<Member><Record><No.>A</No.></Record>", "xml", "not valid XML"),
        ("<Member><No.>A</No.></Member>", "xml", "Give the records with -r"),
        ("No.\nA", "xlsx", "cannot be read as an .xlsx workbook"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_reason(read, content, form, says):
    assert says in refusal(read, content, form)


def test_json_is_lenient_and_keeps_every_digit_across_the_pieces_that_are_read(read, monkeypatch):
    monkeypatch.setattr(json_file, "MOST_ROW_CHARACTERS", 120)
    record = '{"No.": %d, /* } */ "Full_Name": "},\\"]", "Amount": 0.10000000000000000001, "Day": null,}, // {\n'
    records = "".join(record % number for number in range(50))
    expected = [[str(number), '},"]', "0.10000000000000000001", None] for number in range(50)]

    assert read(f"[{records}]", "json") == expected
    assert read(f'{{"@odata.context": "x", "Member": [{records}],}}', "json") == expected


def test_xml_records_are_found_by_their_path(read):
    content = (
        '<a xmlns="urn:x"><Head><b>1</b></Head><List><R No.="A"><Full_Name>_x0007_&amp;</Full_Name></R></List></a>'
    )

    for path in ("/a/List/R", "//R", "List/R"):
        assert read(content, "xml", record_path=path) == [["A", "\a&"]]
    assert "/a/List/R" in refusal(read, content, "xml", record_path="/a/R")


def test_a_worksheets_cells_keep_what_they_show(read):
    book = workbook(
        ["Members"],
        [],
        ["No.", "Full Name", "Amount", "Day", "Clock", "Open"],
        [1067, 800, 0.1 + 0.2, datetime(2025, 4, 3), time(8, 30), True],  # noqa: DTZ001
        [],
        ["B"],
        B4="00000",
    )

    assert read(book, "xlsx") == [
        ["1067", "00800", "0.3", "2025-04-03", "08:30:00.000", True],
        ["B", "", "0", None, None, False],
    ]
    assert read(book, "xlsx", cell_range="A6..B9") == [["B", ""]]


def test_cells_whose_meaning_excel_has_lost_are_mistakes(read):
    rows = [["No.", "Amount"], ["A", "#N/A"], ["B", "=1+1"], ["C", 0.15], [1234567890123456, 1], [time(1, 2), 1]]

    said = refusal(read, workbook(*rows, B4="0%"), "xlsx")

    for cause in ("error #N/A", "no stored result", "shows 15% and holds 0.15", "only 15 digits", "a date or a time"):
        assert cause in said


def test_column_letters_need_a_range_and_never_make_a_record_of_the_header(read):
    book, letters = workbook([None, "No.", "Full Name"], [None, "A", "x"]), {1: "B", 2: "C"}

    assert read(book, "xlsx", letters, cell_range="B1..C") == [["A", "x"]]
    assert read(workbook(["X"], ["A"], ["Y"]), "xlsx", {1: "A"}, cell_range="A1..A") == [["X"], ["A"], ["Y"]]
    assert "-y" in refusal(read, book, "xlsx", letters)
    assert "column C, which is outside" in refusal(read, book, "xlsx", letters, cell_range="A2..B9")
    assert read(workbook(["NO", "N"], ["A", "x"]), "xlsx", {1: "NO", 2: "N"}) == [["A", "x"]]


def test_one_of_several_worksheets_must_be_named(read):
    book = workbook(["No."], ["A"])
    book.create_sheet("Old").append(["No."])

    assert "Give -x with one of Sheet, Old" in refusal(read, book, "xlsx")
    assert read(book, "xlsx", worksheet="sheet") == [["A"]]


def test_a_cell_merged_with_the_one_above_does_not_blank_its_field(read):
    book = workbook(["Members"], ["No.", "Full Name"], ["A", "x"], ["B"], ["C"])
    for area in ("A1:B1", "B3:B4"):
        book.active.merge_cells(area)

    said = refusal(read, book, "xlsx")

    assert "has a mistake" in said
    assert "Row 4, column Full Name: The cell is merged" in said


def test_an_xml_record_whose_name_has_another_case_is_not_left_out_unnoticed(read, warned):
    assert read('<a><Row No.="A"/><row No.="B"/></a>', "xml", record_path="//Row") == [["A"]]
    assert warned == ["in.xml: /a/row differs from -r //Row in case, and is left out."]
