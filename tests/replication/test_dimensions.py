"""Dimension columns follow a row's set, and the values in that set."""

import json

import pytest

from bcdesk.destinations.writing.columns import SqlColumns
from bcdesk.diagnostics.drift import find_drift
from bcdesk.diagnostics.trace import trace
from bcdesk.health.status import check_status
from bcdesk.model.errors import BcdeskError
from bcdesk.project import TableSettings
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem, rename

TABLE, SET, OTHER_SET, ENTRIES = 80803, 480, 7, 480
SETS = {101: {"DEPARTMENT": "A", "ZONE": "N"}, 102: {"DEPARTMENT": "B"}, 103: {"ZONE": "S"}}


def map_dimensions(site, *codes, more=(), **settings):
    entries = [{"FieldNo": 1, "MappedName": "No"}, {"FieldNo": 3, "MappedName": "Day"}, *more]
    entries += [{"FieldNo": SET, "MappedName": code, "Function": f"DimensionFromSet({code})"} for code in codes]
    site.project.path("t.json").write_text(json.dumps({"Samples": entries}))
    site.copy(TableSettings(table=TABLE, output="T", mapping="t.json", **settings))


def add_rows(site, **company):
    """Rows 1 to 12 have the sets 101, 102, 103 and none, in turn."""
    site.steps(insert(348, {1: "ZONE"}, **company))
    for no, values in SETS.items():
        site.steps(*(insert(ENTRIES, {1: no, 2: code, 3: value}, **company) for code, value in values.items()))
    for no in range(1, 13):
        site.steps(insert(TABLE, {1: no, 3: "C2030-12-31", SET: [0, *SETS][no % 4], OTHER_SET: 102}, **company))


@pytest.fixture
def samples(site):
    kinds = {1: "Integer", 3: "Date", OTHER_SET: "Integer", SET: "Integer"}
    fields = [{"field": no, "name": f"F{no}", "type": kind} for no, kind in kinds.items()]
    site.steps({"do": "add_table", "table": TABLE, "name": "Samples", "key": [1], "fields": fields})
    add_rows(site)
    map_dimensions(site, "DEPARTMENT", "ZONE")
    return site


@pytest.fixture
def loaded(samples):
    samples.sync()
    return samples


def renamed(set_id, value, code="DEPARTMENT", **more):
    return modify(ENTRIES, [set_id, code], {3: value}, **more)


def first_four(site, column="DEPARTMENT"):
    return [value for (value,) in site.sql(f'SELECT "{column}" FROM "T" WHERE "No" <= 4 ORDER BY "_company", "No"')]


def states(site):
    return [table.state for table in check_status(site.project, ask_bc=False).tables]


def warnings(site):
    return " ".join(event.text for event in site.events if getattr(event, "level", "") == "warning")


@pytest.mark.parametrize("through_al", [False, pytest.param(True, marks=pytest.mark.through_al)])
def test_a_column_follows_a_changed_set_and_a_renamed_value(loaded, through_al):
    assert (first_four(loaded), first_four(loaded, "ZONE")) == (["A", "B", "", ""], ["N", "", "S", ""])
    loaded.steps(insert(ENTRIES, {1: 104, 2: "DEPARTMENT", 3: "C"}), modify(TABLE, [4], {SET: 104}))
    loaded.sync()
    assert first_four(loaded) == ["A", "B", "", "C"]

    loaded.steps(renamed(101, "B"), renamed(102, "A"))
    (result,) = loaded.sync().tables.values()

    assert first_four(loaded) == ["B", "A", "", "C"]
    assert result.row_counts.updated == 6
    assert loaded.differences() == []
    assert states(loaded) == ["current"]
    assert loaded.verify().is_equal


@on("sqlite")
def test_the_demos_ledger_follows_the_rename_of_a_dimension_value(site):
    entries = [
        {"FieldNo": 1, "MappedName": "No"},
        {"FieldNo": SET, "MappedName": "A", "Function": "DimensionFromSet(AREA)"},
    ]
    site.project.path("gl.json").write_text(json.dumps({"G/L Entry": entries}))
    site.copy(TableSettings(table=17, output="GL", mapping="gl.json"))
    site.sync()
    site.steps(rename(349, ["AREA", "NORTH"], ["AREA", "NORD"]))
    site.sync()

    assert site.sql('SELECT DISTINCT "A" FROM "GL" ORDER BY 1') == [("",), ("NORD",), ("SOUTH",)]
    assert site.differences() == []


def test_an_adopted_table_keeps_its_dimension_column(samples):
    samples.sql('CREATE TABLE "T" ("No" INTEGER PRIMARY KEY, "DEPARTMENT" VARCHAR(20))')
    samples.sql('INSERT INTO "T" VALUES (1, ?)', "OLD")
    map_dimensions(samples, "DEPARTMENT", adopt=True)
    samples.sync(confirm=True)
    samples.steps(renamed(102, "X"))
    samples.sync()

    assert first_four(samples) == ["A", "X", "", ""]


@on("sqlite")
def test_neither_a_rename_nor_a_quiet_sync_sends_the_tables_rows_again(loaded):
    loaded.steps(renamed(101, "X"))
    assert [table.waiting for table in check_status(loaded.project, ask_bc=True).tables] == [1]
    loaded.sync()
    assert all(request.get("ranges") for request in loaded.requests("Rows", TABLE))
    assert not loaded.requests("Lookup", TABLE)

    loaded.sync()
    assert not loaded.requests("Rows") + loaded.requests("Lookup")

    loaded.steps(insert(ENTRIES, {1: 200, 2: "ZONE", 3: "W"}))
    loaded.sync()
    assert not loaded.requests("Lookup")


@on("sqlite")
@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (delete(ENTRIES, [101, "DEPARTMENT"]), ["", "B", "", ""]),
        (insert(ENTRIES, {1: 103, 2: "DEPARTMENT", 3: "C"}), ["A", "B", "C", ""]),
        (renamed(102, "Ø"), ["A", "Ø", "", ""]),
    ],
)
def test_a_changed_entry_is_pending_until_the_next_sync(loaded, step, expected):
    loaded.steps(step)
    verdict = loaded.verify()
    assert (verdict.is_equal, verdict.pending) == (True, 3)
    assert trace(loaded.project, "T", [str(step.get("key", [103])[0] - 100)]).status == "pending"

    loaded.sync()
    assert first_four(loaded) == expected


def test_a_value_edited_in_sql_is_found_and_repaired(loaded):
    loaded.sql('UPDATE "T" SET "DEPARTMENT" = ? WHERE "No" IN (1, 3, 4)', "X")
    assert trace(loaded.project, "T", ["3"]).status == "different"

    verdict = loaded.verify(repair=True, expect=None)

    assert (verdict.different, verdict.pending) == (3, 0)
    assert loaded.differences() == []


@on("sqlite")
def test_a_set_that_is_created_during_a_load_is_not_taken_for_blank(samples):
    samples.change("source", page_rows=10)
    samples.steps(modify(TABLE, [1], {SET: 300}))
    created = (insert(ENTRIES, {1: 300, 2: "DEPARTMENT", 3: "NEW"}), insert(TABLE, {1: 13, SET: 300}))
    samples.before("Rows", lambda: samples.steps(*created), when=lambda request: request.get("order") == "version")
    samples.load()
    assert samples.value('SELECT "DEPARTMENT" FROM "T" WHERE "No" = 13') == "NEW"

    samples.sync()
    assert samples.differences() == []


def test_a_resumed_load_does_not_bring_back_the_name_that_it_had_staged(loaded):
    loaded.change("source", page_rows=10)
    loaded.bc.faults([{"kind": "status", "status": 400, "operation": "Rows", "table": TABLE, "after": 1}])
    loaded.load(expect=1)
    loaded.bc.faults([])
    loaded.steps(renamed(101, "X"))
    loaded.sync()

    loaded.load()

    assert any("Resuming the load" in getattr(event, "text", "") for event in loaded.events)
    assert first_four(loaded) == ["X", "B", "", ""]
    assert loaded.verify().is_equal
    assert states(loaded) == ["current"]


@on("sqlite")
def test_a_rename_that_commits_late_is_not_missed(loaded):
    loaded.steps({"do": "begin", "transaction": "t"}, renamed(101, "X", transaction="t"), renamed(102, "Y"))
    loaded.sync()
    loaded.steps({"do": "commit", "transaction": "t"})
    loaded.sync()

    assert first_four(loaded) == ["X", "Y", "", ""]


@on("sqlite")
@pytest.mark.parametrize("request_number", range(1, 6))
def test_a_rename_at_any_moment_of_a_sync_is_there_after_the_next(loaded, request_number):
    loaded.steps(renamed(101, "X"), modify(TABLE, [2], {3: None}))
    operation, number = ("Counts", request_number) if request_number < 4 else ("Lookup", request_number - 3)
    loaded.before(operation, lambda: loaded.steps(renamed(102, "Y")), number=number)
    loaded.sync()
    loaded.sync()

    assert first_four(loaded) == ["X", "Y", "", ""]


@on("sqlite")
def test_a_sync_that_stops_after_correcting_rows_leaves_nothing_behind(loaded, monkeypatch):
    write, as_of = SqlColumns.write, loaded.value("SELECT as_of FROM bcdesk_bookmarks")

    def write_one_and_fail(self, layout, rows, bookmark=None):
        write(self, layout, rows[:1], bookmark)
        raise BcdeskError("sql.failed", "The database has gone.")

    loaded.steps(renamed(101, "B"), renamed(102, "A"))
    with monkeypatch.context() as patch:
        patch.setattr(SqlColumns, "write", write_one_and_fail)
        loaded.sync(expect=1)
    assert loaded.value("SELECT as_of FROM bcdesk_bookmarks") == as_of

    loaded.sync()
    assert loaded.differences() == []


@on("sqlite")
def test_a_restore_takes_a_rename_back(loaded):
    loaded.steps({"do": "backup"}, renamed(101, "X"))
    loaded.sync()
    loaded.steps({"do": "restore"})
    loaded.sync()

    assert first_four(loaded) == ["A", "B", "", ""]


def test_a_kept_row_keeps_the_value_that_it_had(samples):
    map_dimensions(samples, "DEPARTMENT", keep_deleted=True)
    samples.sync()
    samples.steps(delete(TABLE, [1]))
    samples.sync()
    samples.steps(renamed(101, "X"))
    samples.sync()

    assert samples.sql('SELECT "DEPARTMENT" FROM "T" WHERE "No" IN (1, 5) ORDER BY "No"') == [("A",), ("X",)]


@pytest.mark.parametrize("more", [(), [{"FieldNo": SET, "MappedName": "Set"}]], ids=["alone", "beside the id"])
def test_a_new_column_is_filled_through_a_rename_and_a_removed_one_is_emptied(samples, more):
    map_dimensions(samples, more=more)
    samples.sync()
    samples.limit(scan_rows=4, fill_rows=4)
    map_dimensions(samples, "DEPARTMENT", "ZONE", more=more)
    assert any("Dimension ZONE is pending" in drift.what for drift in find_drift(samples.project))
    samples.sync()
    assert states(samples) == ["filling"]
    samples.steps(renamed(101, "X"))
    samples.sync()
    assert states(samples) == ["filling"]
    samples.sync()
    assert (states(samples), samples.differences()) == (["current"], [])

    map_dimensions(samples, "ZONE", more=more)
    samples.sync()
    assert first_four(samples) == [None] * 4
    assert (states(samples), samples.differences()) == (["current"], [])


@on("sqlite")
def test_another_dimension_in_the_same_column_replaces_every_value(loaded):
    path = loaded.project.path("t.json")
    map_dimensions(loaded, "DEPARTMENT")
    loaded.sync()
    path.write_text(path.read_text().replace("(DEPARTMENT)", "(ZONE)"))
    assert states(loaded) != ["current"]
    loaded.sync()

    assert first_four(loaded) == ["N", "", "S", ""]


def test_a_column_that_held_the_sets_id_stops_the_table_until_it_is_dropped(samples):
    """The first release passed over the Function, and so wrote the id."""
    map_dimensions(samples, more=[{"FieldNo": SET, "MappedName": "DEPARTMENT"}])
    samples.sync()
    map_dimensions(samples, "DEPARTMENT")
    refusal = problem(samples.sync(expect=2))
    assert refusal.code == "sql.column_type"
    assert "the dimension DEPARTMENT needs text" in refusal.what
    assert "T_view and that column" in refusal.step

    samples.sql('DROP VIEW "T_view"')
    samples.sql('ALTER TABLE "T" DROP COLUMN "DEPARTMENT"')
    samples.sync()
    assert (first_four(samples), first_four(samples, "F480")) == (["A", "B", "", ""], [101, 102, 103, 0])


@on("sqlite")
def test_each_company_and_each_field_has_its_own_sets(samples):
    second = samples.bc.companies[1]
    samples.change("source", companies=tuple(samples.bc.companies[:2]))
    add_rows(samples, company=second)
    other = {"FieldNo": OTHER_SET, "MappedName": "Other", "Function": "DimensionFromSet(DEPARTMENT)"}
    map_dimensions(samples, "DEPARTMENT", more=[other])
    samples.sync()
    samples.steps(renamed(102, "X", company=second))
    samples.sync()

    assert sorted(first_four(samples, "Other")) == ["B"] * 4 + ["X"] * 4
    assert samples.differences() == []


@on("sqlite")
def test_a_dimension_that_the_company_lacks_is_blank_with_a_warning(loaded, cli):
    map_dimensions(loaded, "DEPARTMENT", "ZOME")
    assert 'no dimension "ZOME"' in cli("check", "--project", loaded.project.folder).output
    for run in (loaded.sync, loaded.load):
        run()
        assert 'has no dimension "ZOME"' in warnings(loaded)
        assert first_four(loaded, "ZOME") == [""] * 4


@on("sqlite")
@pytest.mark.parametrize("access", ["deny", "security_filter"])
def test_without_permission_for_the_sets_the_table_stops_and_keeps_its_values(loaded, cli, access):
    loaded.steps({"do": "permission", "table": ENTRIES, "access": access}, modify(TABLE, [1], {SET: 102}))

    for run in (loaded.sync, loaded.load):
        assert "Dimension columns are read from table 480" in problem(run(expect=1)).what
    assert "Dimension columns are read from" in cli("check", "--project", loaded.project.folder).output
    assert first_four(loaded) == ["A", "B", "", ""]


@on("sqlite")
@pytest.mark.parametrize(
    ("no", "function", "said"),
    [
        (3, "DimensionFromSet(A)", "of the type Date"),
        (SET, "DimensionFromSet()", "cannot carry out"),
        (SET, f"DimensionFromSet({'A' * 21})", "up to 20"),
        (SET, "dimensionfromset( zone )", "The dimension ZONE is already mapped"),
    ],
)
def test_a_function_that_cannot_be_right_stops_the_table(samples, no, function, said):
    map_dimensions(samples, "ZONE", more=[{"FieldNo": no, "MappedName": "X", "Function": function}])

    assert said in problem(samples.sync(expect=2)).what
