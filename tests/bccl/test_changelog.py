"""The log names records, and BC's present state decides."""

import pytest

from bcdesk.bccl.changelog import LoggedChanges
from tests.support.databases import on, quoted
from tests.support.site import delete, insert, modify, rename

pytestmark = on("sqlite", "postgres")
CUSTOMERS = "-s table=18 -o Customer -m customer.json"


@pytest.fixture(params=["a DBA", "bccl"])
def copied(here, bccl, request):
    if request.param == "a DBA":
        here.sql('CREATE TABLE "Customer" ("No" varchar(20), "Name" varchar(100), "Search_Name" varchar(100))')
    here.steps({"do": "truncate", "table": 405}, *(insert(18, {1: code, 2: code}, logged=False) for code in "ABC"))
    bccl(f"-t getdata {CUSTOMERS}")
    return here


def in_step(site):
    return sorted(site.sql('SELECT "No", "Name" FROM "Customer"')) == sorted(map(tuple, site.bc.rows(18, [1, 2])))


def test_replaying_a_deletion_never_removes_a_row_that_was_made_again(copied, bccl):
    copied.steps(delete(18, ["A"]), insert(18, {1: "A", 2: "A"}, logged=False))

    for _ in range(2):
        assert "0 deleted, 1 skipped" in bccl(f"-t changelog {CUSTOMERS}").out
        assert in_step(copied)


def test_renames_leave_no_row_under_the_old_key(copied, bccl):
    copied.steps(rename(18, ["A"], ["T"]), rename(18, ["B"], ["A"]), rename(18, ["T"], ["B"]), rename(18, ["C"], ["D"]))
    copied.steps(rename(18, ["D"], ["E"]))

    bccl(f"-t changelog {CUSTOMERS}")

    assert in_step(copied)


def test_a_record_that_came_and_went_is_skipped(copied, bccl):
    copied.steps(
        insert(18, {1: "X"}), delete(18, ["X"]), modify(18, ["A"], {2: "New"}), delete(18, ["A"], logged=False)
    )

    assert "0 inserted, 0 updated, 0 deleted, 2 skipped" in bccl(f"-t changelog {CUSTOMERS}").out


def test_the_view_picks_log_entries(copied, bccl):
    copied.steps({"do": "clock", "offset": -7200}, delete(18, ["A"]), {"do": "clock", "offset": 0}, delete(18, ["B"]))

    assert "1 deleted" in bccl(f'-t changelog {CUSTOMERS} "view=WHERE(Field2=1({{minutes(-1H)}}..))"').out
    assert copied.sql("""SELECT "No" FROM "Customer" WHERE "No" IN ('A', 'B')""") == [("A",)]


@pytest.mark.parametrize("number", [50101, 50103], ids=["five fields", "long fields"])
def test_keys_that_the_log_cannot_hold_lose_no_siblings(here, bccl, number):
    here.copy(here.table(number, "Copy"))
    (layout,) = here.layouts()
    key = list(layout.table.key)
    first = here.bc.rows(number, key)[0]
    last = max(at for at, no in enumerate(key) if layout.table.by_number[no].type in ("Text", "Code", "Integer"))

    def sibling(digit):
        return [
            *first[:last],
            first[last][:-1] + str(digit) if isinstance(first[last], str) else 9000 + digit,
            *first[last + 1 :],
        ]

    here.steps(*(insert(number, dict(zip(key, sibling(digit), strict=True)), logged=False) for digit in (7, 8)))
    bccl(f"-t getdata -s table={number} -o Copy")
    here.steps(delete(number, sibling(7)), rename(number, sibling(8), sibling(9)))

    assert (
        "1 inserted, 0 updated, 2 deleted"
        in bccl(f'-t changelog -s table={number} -o Copy "view=where(DateTime=filter({{today}}))"').out
    )
    assert here.differences() == []


def test_an_option_in_the_key_is_matched_by_its_name(here, bccl):
    here.sql('CREATE TABLE "Sales" ("Document_Type" varchar(30), "No" varchar(20))')
    here.steps(insert(36, {1: 0, 3: "S1"}), insert(36, {1: 3, 3: "S1"}))
    bccl("-t getdata -s table=36 -o Sales")
    here.steps(delete(36, [0, "S1"]))

    result = bccl("-t changelog -s table=36 -o Sales")

    assert here.sql("""SELECT "Document_Type" FROM "Sales" WHERE "No" = 'S1'""") == [("Credit Memo",)]
    assert "Renames in table 36 (Sales Header) are not logged" in result.err


def test_a_shared_table_is_followed_in_every_companys_log(here, bccl):
    here.steps(insert(50100, {1: "X"}))
    bccl("-t getdata -s table=50100 -o Port")
    here.steps(delete(50100, ["X"], company=here.bc.companies[1]))
    here.copy(here.table(50100, "Port"))

    assert "1 deleted" in bccl("-t changelog -s table=50100 -o Port").out
    assert here.differences() == []
    assert here.sql(f"SELECT DISTINCT {quoted('_company')} FROM {quoted('Port')}") == [("",)]


@pytest.mark.parametrize(("table", "company"), [(17, 0), (18, 2)])
def test_it_says_so_when_the_log_is_off(here, bccl, table, company):
    result = bccl(f'-t changelog -s table={table} -o Copy --company "{here.bc.companies[company]}"', expect=1)

    assert "Change Log not enabled" in result.err
    assert "Copy" not in here.database.tables()


def test_a_key_that_only_changed_its_case_is_held_once(here, bccl, monkeypatch):
    """As on a BC whose database ignores case."""
    here.sql('CREATE TABLE "Files" ("Folder" text, "File_Name" text, "Revision" text)')
    here.steps({"do": "truncate", "table": 405})
    bccl("-t getdata -s table=50103 -o Files")
    folder, name, revision = here.bc.rows(50103, [1, 2, 3])[0]
    here.steps(rename(50103, [folder, name, revision], [folder, name.upper(), revision]))
    apply = LoggedChanges.apply

    def ignoring_case(log, reader, *rest):
        exactly = reader.lookup_keys
        reader.lookup_keys = lambda keys: exactly([*keys, (folder, name.upper(), revision)])
        return apply(log, reader, *rest)

    monkeypatch.setattr(LoggedChanges, "apply", ignoring_case)

    assert "1 deleted" in bccl("-t changelog -s table=50103 -o Files").out
    assert sorted(here.sql('SELECT * FROM "Files"')) == sorted(map(tuple, here.bc.rows(50103, [1, 2, 3])))


def test_it_warns_when_the_table_was_never_loaded(here, bccl):
    assert "Run getdata first" in bccl(f"-t changelog {CUSTOMERS}").err
    bccl(f"-t getdata {CUSTOMERS}")
    assert "Run getdata first" not in bccl(f"-t changelog {CUSTOMERS}").err
