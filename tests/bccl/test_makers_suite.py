"""The 29 comparisons of BCCL's own test suite: three for each of nine round trips, and two for a workbook."""

import json
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import escape

import openpyxl
import pytest

DATA = Path(__file__).parents[3] / "shared" / "data" / "bccl"
ORDERS = '"view=where(field1=0(1),field3=1(TEST*))"'
FIELDS = {
    1: ("PCODE", "Code"),
    2: ("PDATE", "Date"),
    3: ("POPTION", "Option"),
    4: ("PINTEGER", "Integer"),
    100: ("DTEXT", "Text"),
    101: ("DGUID", "Guid"),
    102: ("DCODE", "Code"),
    103: ("DBigInteger", "BigInteger"),
    104: ("DBoolean", "Boolean"),
    105: ("DDate", "Date"),
    106: ("DDateTime", "DateTime"),
    107: ("DDecimal", "Decimal"),
    108: ("DInteger", "Integer"),
    109: ("DOption", "Option"),
    110: ("DBlob", "Blob"),
    111: ("DMedia", "Media"),
    112: ("DTime", "Time"),
    200: ("Shortcut Dimension 1 Code", "Code"),
    201: ("Shortcut Dimension 2 Code", "Code"),
    202: ("Dimension Set ID", "Integer"),
}
DETAILS = {"Code": {"length": 30}, "Text": {"length": 30}, "Option": {"members": list(enumerate("ABCD"))}}

pytestmark = [pytest.mark.through_al, pytest.mark.skipif(not DATA.exists(), reason="needs ../shared")]


@pytest.fixture(autouse=True)
def _remembered(bc, bccl, vault, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bccl(f"-w {bc.url}/WS/{quote(bc.companies[0])}/Codeunit/bccl -u demo -p demo --remember")


def content(path):
    """All of the file's bytes count, apart from its line ends."""
    return Path(path).read_bytes().replace(b"\r\n", b"\n")


def printed(name):
    return content(DATA / name).decode()


def input_file(stem, form, root):
    """The file, and the options that it needs. The XML is made here, from the values of the CSV file."""
    if form != "xml":
        return DATA / f"{stem}.{form}", ""
    names, *rows = (line.split(",") for line in (DATA / f"{stem}.csv").read_text("utf-8-sig").splitlines())
    records = (
        "".join(f"<{name}>{escape(value.strip(chr(34)))}</{name}>" for name, value in zip(names, row, strict=True))
        for row in rows
    )
    body = "".join(f"<Record>{record}</Record>" for record in records)
    path = Path(f"{stem}.xml")
    path.write_text(f'<?xml version="1.0" encoding="utf-8"?><{root}>{body}</{root}>', "utf-8-sig")
    return path, f"-r /{root}/Record"


@pytest.mark.parametrize("mapping", ["", f'-m "{DATA / "mapping.json"}"'], ids=["plain", "mapped"])
@pytest.mark.parametrize("form", ["json", "xml", "csv"])
def test_a_thousand_records_go_in_come_out_the_same_and_are_deleted(bc, bccl, form, mapping):
    fields = [{"field": no, "name": name, "type": kind, **DETAILS.get(kind, {})} for no, (name, kind) in FIELDS.items()]
    bc.steps(
        [{"do": "add_table", "table": 80802, "name": "BCCL Test Table Hgd", "key": [1, 2, 3, 4], "fields": fields}]
    )
    file, records = input_file("all", form, "BCCL_Test_Table_Hgd")

    put = bccl(f'-t putdata -s table=80802 -i "{file}" {records} {mapping}')
    bccl(f"-t getdata -s table=80802 -o out.{form} {mapping}")
    deleted = bccl(f"-t deletedata -s table=80802 -i out.{form} {records} {mapping}")

    assert (put.out, put.err) == (printed("inserted.json"), "")
    assert content(f"out.{form}") == content(file)
    assert deleted.out == printed("deleted.json")
    assert bc.rows(80802, [1]) == []


def test_sales_orders_go_in_with_their_dimensions_come_out_the_same_and_are_deleted(bc, bccl):
    mapping = f'-m "{DATA / "table36.map.json"}"'
    customers = {row[0] for row in bc.rows(18, [1])}
    missing = sorted({"10000", "30000", "40000"} - customers)
    bc.steps([{"do": "insert", "table": 18, "fields": {"1": number}} for number in missing])
    assert '"Id" matches no field' in bccl(f'-t putdata -s table=348 -i "{DATA / "dimensions.json"}"').err
    bccl(f'-t putdata -s table=349 -i "{DATA / "dimension-values.json"}"')

    for form in ("json", "xml", "csv"):
        file, records = input_file("sales-orders", form, "Sales_Header")

        put = bccl(f'-t putdata -i "{file}" {mapping} -s table=36 {records}')
        bccl(f"-t getdata -s table=36 {ORDERS} -o out.{form} {mapping}")
        deleted = bccl(f'-t deletedata -i "{file}" {mapping} -s table=36 {records}')

        assert put.out == printed("inserted.table36.json")
        assert content(f"out.{form}") == content(file)
        assert deleted.out == printed("deleted.table36.json")

    bccl(f'-t deletedata -s table=348 -i "{DATA / "dimensions.json"}"')
    bccl(f'-t deletedata -s table=349 -i "{DATA / "dimension-values.json"}"')
    assert not [code for table in (348, 349) for (code,) in bc.rows(table, [1]) if code.startswith("TESTDIM")]


def test_customers_go_in_from_a_workbook_and_are_deleted(bc, bccl):
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("Customers")
    sheet.append(["Number", "Customer", "Town", "Zip"])
    for number in range(1, 60):
        sheet.append([f"XL{number:02}", f"Shop {number}", "Odense", 5000 + number])
    workbook.save("Customers.xlsx")
    line = f'-s table=18 -i Customers.xlsx -m "{DATA / "excel-mapping.json"}" -x Customers -y A2..D50'
    assert json.loads(bccl(f"-t deletedata {line}").out) == {"Table": 18, "Deleted": 0}

    put = bccl(f"-t putdata {line}")
    written = [row for row in bc.rows(18, [1, 2, 7, 91]) if row[0].startswith("XL")]
    deleted = bccl(f"-t deletedata {line}")

    assert put.out == '{\n  "Table": 18,\n  "Inserted": 49,\n  "Modified": 0\n}\n'
    assert written == [[f"XL{number:02}", f"Shop {number}", "Odense", str(5000 + number)] for number in range(1, 50)]
    assert deleted.out == '{\n  "Table": 18,\n  "Deleted": 49\n}\n'
