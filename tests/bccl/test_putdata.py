"""putdata and deletedata against the demo: round trips, dry runs, and lines that stop halfway."""

import json
import signal
from pathlib import Path

import openpyxl
import pytest

from bcdesk.demo.project import write_project
from bcdesk.putdata.unfinished import UnfinishedFile

NUMBERED = "-t putdata -s table=18 -i new.csv -m new.json"
NAMES = [f"New {number}" for number in range(1, 6)]


@pytest.fixture(autouse=True)
def _in_project(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    entries = [
        {"FieldNo": 2, "MappedName": "Name", "Validate": True},
        {"FieldNo": 45, "MappedName": "Payer", "Validate": True},
    ]
    Path("new.json").write_text(json.dumps({"Customer": entries, "ValidateOnInsert": True}))


def save(name, *lines):
    Path(name).write_text("\n".join(lines), "utf-8")


def new_customers(bc):
    return [name for (name,) in bc.rows(18, [2]) if name.startswith("New ")]


def exported(name):
    (records,) = json.loads(Path(name).read_text("utf-8-sig"), parse_float=str).values()
    # BC cannot be given a TableFilter, and putdata warns of that column.
    return [record | {"Table_Filter": None} for record in records]


def writes(bc):
    return [request for request in bc.requests if request[0] == "Write"]


@pytest.mark.parametrize("options", ["x.csv", 'x.csv -l ";"', "x.csv -s csv=raw", "x.json", "x.xml", "x.xlsx"])
@pytest.mark.parametrize(("table", "names"), [(50102, ""), (50101, "options=names"), (204, "")])
def test_what_getdata_wrote_is_read_back_to_the_same_values(bc, bccl, table, names, options):
    if table == 204:
        texts = ["=1+1", "'=x", "\a_x0007_", " a\r\nb ", "<r>&</r>", '"1,234";', "_x005F_"]
        bc.steps([{"do": "insert", "table": 204, "fields": {"1": f"-{n}", "2": text}} for n, text in enumerate(texts)])
    bccl(f"-t getdata -s table={table} -o before.json")
    bccl(f"-t getdata -s table={table} {names} -o {options}")
    count = len(bc.rows(table, [1]))

    assert json.loads(bccl(f"-t deletedata -s table={table} -i {options}").out)["Deleted"] == count > 0
    assert json.loads(bccl(f"-t putdata -s table={table} -i {options}").out)["Inserted"] == count

    bccl(f"-t getdata -s table={table} -o after.json")
    assert exported("after.json") == exported("before.json")


def test_a_dry_run_shows_what_the_line_then_does(bc, bccl):
    (first, _), (second, name), *_ = before = bc.rows(18, [1, 2])
    save("c.csv", "No.,Name", f"{first},Renamed", f'{second},"{name}"', "x1,New 1")

    assert bccl("-t putdata -s table=18 -i c.csv --dry-run").out.splitlines() == [
        f'Row 2 would change "{first}": Name to "Renamed"',
        'Row 4 would insert "X1"',
        *json.dumps({"Table": 18, "Inserted": 1, "Modified": 2, "Unchanged": 1, "DryRun": True}, indent=2).splitlines(),
    ]
    assert f'Row 3 would delete "{second}"\n{{' in bccl("-t deletedata -s table=18 -i c.csv --dry-run").out
    assert bc.rows(18, [1, 2]) == before
    assert json.loads(bccl("-t putdata -s table=18 -i c.csv").out) == {"Table": 18, "Inserted": 1, "Modified": 2}
    assert [first, "Renamed"] in bc.rows(18, [1, 2])


def test_a_member_that_a_record_leaves_out_keeps_its_value(bc, bccl):
    (first, _, city), (second, name, _), *_ = bc.rows(18, [1, 2, 7])
    save("c.json", json.dumps([{"No.": first, "Name": "A"}, {"No.": second, "City": None}]))

    bccl("-t putdata -s table=18 -i c.json")

    assert bc.rows(18, [1, 2, 7])[:2] == [[first, "A", city], [second, name, ""]]


def test_mistakes_that_only_bc_can_see_are_listed_with_the_others_before_any_write(bc, bccl):
    entries = [{"FieldNo": 1, "MappedName": "Type"}, {"FieldNo": 3, "MappedName": "No"}]
    entries.append({"FieldNo": 480, "MappedName": "Dept", "Function": "DimensionFromSet(DEPARTMENT)"})
    save("o.json", json.dumps({"Sales Header": entries}))
    save("o.csv", "Type,No,Dept", "Order,T1,", "Order,,", "Ordre,T3,", "Order,T4,NOWHERE")

    said = bccl("-t putdata -s table=36 -i o.csv -m o.json", expect=2, written_rows=1).err

    assert "has 3 mistakes" in said
    for cause in ("3, column No: It is empty", '4, column Type: "Ordre"', "5, column Dept: The dimension DEPARTMENT"):
        assert f"Row {cause}" in said
    assert not writes(bc)


@pytest.fixture
def stopped(bc, bccl):
    """BC has refused the fourth customer, after the first two went in."""
    save("new.csv", "Name,Payer", *(f"{name},{'NOBODY' * (name == 'New 4')}" for name in NAMES))
    return bccl(NUMBERED, expect=1, written_rows=2)


def test_a_refused_row_is_named_and_the_corrected_file_continues(bc, bccl, stopped, cli):
    assert "Row 5, column Payer: " in stopped.err
    assert "Gone in: rows 2 to 3. Not gone in: rows 4 to 6." in stopped.err
    assert new_customers(bc) == NAMES[:2]
    assert "-i new.csv" in cli("status").output
    save("new.csv", "A title", "Payer;Name", *(f";{name}" for name in NAMES))

    assert bccl(f"{NUMBERED} --dry-run").out.count("would insert a record with a new number") == 3
    continued = bccl(NUMBERED)

    assert "not written again: rows 3 to 4" in continued.err
    assert json.loads(continued.out)["Inserted"] == 5
    assert new_customers(bc) == NAMES
    assert "-i new.csv" not in cli("status").output
    bccl(NUMBERED)
    assert new_customers(bc) == NAMES * 2


@pytest.mark.usefixtures("stopped")
def test_a_numbered_row_that_went_in_is_not_inserted_again_after_an_edit_or_from_a_copy(bc, bccl):
    save("copy.csv", "Name,Payer", *(f"{name}," for name in NAMES))
    save("new.csv", "Name,Payer", "New one,", *(f"{name}," for name in NAMES[1:]))

    assert "changed or removed: 2." in bccl(NUMBERED, expect=1).err
    assert "already sent from" in bccl(NUMBERED.replace("new.csv", "copy.csv"), expect=1).err
    save("new.csv", "Name,Payer", *(f"{name}," for name in NAMES[2:]))
    bccl(f"{NUMBERED} --restart")

    assert new_customers(bc) == NAMES


@pytest.mark.parametrize("fault", [{"kind": "drop"}, {"kind": "status", "status": 503}], ids=["written", "unwritten"])
def test_a_batch_whose_outcome_is_unknown_goes_in_once(bc, bccl, fault):
    save("new.csv", "Name", *NAMES)
    bc.faults([{**fault, "operation": "Write", "after": 1}, {"kind": "drop", "operation": "Result"}])

    said = bccl(NUMBERED, expect=1, written_rows=2).err
    bc.faults([])
    bccl(NUMBERED, written_rows=2)

    assert "Gone in: rows 2 to 3. Gone in either all or not at all: rows 4 to 5." in said
    assert new_customers(bc) == NAMES


def test_a_line_that_ends_between_a_write_and_its_record_continues(bc, bccl, monkeypatch):
    save("new.csv", "Name", "New 1", "New 1", "New 1")

    def end_process(*_):
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(UnfinishedFile, "record", end_process)
        with pytest.raises(SystemExit):
            bccl(NUMBERED, written_rows=2)

    assert "not written again: rows 2 to 3" in bccl(NUMBERED).err
    assert new_customers(bc) == ["New 1"] * 3


def test_a_row_with_a_key_is_written_again_if_its_record_has_gone_since(bc, bccl):
    save("c.csv", "No.,Name", *(f"N{name[-1]},{name}" for name in NAMES))
    bc.faults([{"kind": "status", "status": 400, "operation": "Write", "after": 1}])
    bccl("-t putdata -s table=18 -i c.csv", expect=1, written_rows=2)
    bc.faults([])
    bc.steps([{"do": "delete", "table": 18, "key": ["N1"]}])

    assert "not written again: row 3." in bccl("-t putdata -s table=18 -i c.csv").err
    assert new_customers(bc) == NAMES


def test_what_was_checked_is_written_although_the_file_changes(bc, bccl, monkeypatch):
    save("new.csv", "Name", *NAMES)
    send = UnfinishedFile.before_sending
    monkeypatch.setattr(UnfinishedFile, "before_sending", lambda *given: save("new.csv", "Name") or send(*given))

    bccl(NUMBERED, written_rows=1)

    assert new_customers(bc) == NAMES


def test_a_misspelled_key_column_does_not_give_every_record_a_new_number(bc, bccl):
    entries = [{"FieldNo": 1, "MappedName": "Number"}, {"FieldNo": 2, "MappedName": "Name"}]
    save("new.json", json.dumps({"Customer": entries, "ValidateOnInsert": True}))
    save("new.csv", "Nummer,Name", "10000,New 1")
    assert "No column is for the key field No." in bccl(NUMBERED, expect=2).err
    save("new.csv", "Number,Name,Note", ",New 1,", ",,Checked by Ann")
    assert "Row 3: It has no value for any field" in bccl(NUMBERED, expect=2).err
    save("new.csv", "Number,Name", ",New 1", "OWN,New 2")

    assert "Row 2 got the number C0" in bccl(f"{NUMBERED} -v").out
    assert new_customers(bc) == NAMES[:2]


def test_a_wrong_file_is_a_concern_unless_it_was_only_tried(bccl, cli):
    save("new.csv", "Name", "x" * 101)

    bccl(f"{NUMBERED} --dry-run", expect=2)
    assert "new.csv" not in cli("status").output
    bccl(NUMBERED, expect=2)
    assert "new.csv has a mistake" in cli("status").output


def test_a_cancelled_line_says_what_went_in(bc, bccl, monkeypatch):
    save("new.csv", "Name", *NAMES)
    record = UnfinishedFile.record
    monkeypatch.setattr(UnfinishedFile, "record", lambda *given: record(*given) or signal.raise_signal(signal.SIGINT))

    assert "Gone in: rows 2 to 3. Not gone in: rows 4 to 6. To go on" in bccl(NUMBERED, 130, written_rows=2).err
    assert new_customers(bc) == NAMES[:2]


def test_a_ledger_is_refused_before_its_file_is_read(bccl):
    assert "posted" in bccl("-t deletedata -s table=17 -i missing.csv", expect=2).err


def test_the_company_to_write_to_is_never_guessed(bc, bccl, tmp_path, monkeypatch):
    monkeypatch.chdir(write_project(tmp_path / "group", bc.url, bc.companies).folder)
    save("new.csv", "Name", *NAMES)

    assert "--company" in bccl(NUMBERED, expect=2).err
    assert not writes(bc)


@pytest.mark.parametrize("task", ["putdata", "deletedata"])
def test_a_damaged_key_is_a_mistake_unless_bc_has_that_record(bc, bccl, task):
    bc.steps([{"do": "insert", "table": 18, "fields": {"1": "9.9E+11"}}])
    keys = ["10000\u00a0", "\u200b20000", "1.23457E+11", '="0123"', "Total", "9.9E+11", "SUM"]
    save("c.csv", "No.,Name", *(f"{key},x" for key in keys))

    said = bccl(f"-t {task} -s table=18 -i c.csv", expect=2).err

    assert "has 5 mistakes" in said
    for cause in ("U+00A0", "U+200B", "has shortened", "formula", "row of totals"):
        assert cause in said
    assert not writes(bc)


def test_rows_that_a_filter_hides_are_not_deleted(bc, bccl):
    book = openpyxl.Workbook()
    for number in ("No.", "10000", "20000"):
        book.active.append([number])
    book.active.row_dimensions[3].hidden = True
    book.save("c.xlsx")

    assert "Row 3: It is hidden" in bccl("-t deletedata -s table=18 -i c.xlsx", expect=2).err
    assert not writes(bc)
    done = bccl("-t putdata -s table=18 -i c.xlsx")
    assert "has hidden rows" in done.err
    assert json.loads(done.out)["Modified"] == 2
