"""A history keeps each version that a sync saw, and no other."""

import json
import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import pytest

from bcdesk.destinations.writing import versions
from bcdesk.destinations.writing.history import find_history
from bcdesk.diagnostics.load_plan import plan_load
from bcdesk.health.status import check_status
from bcdesk.planning.connect import open_destination
from bcdesk.project import TableSettings
from bcdesk.runs.request import RunRequest
from tests.destinations.test_ddl import restricted_user, run_script  # noqa: F401
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem, rename

TABLE = 80810
FIELDS = {1: ("No", "Code"), 2: ("Name", "Text"), 3: ("Day", "Date"), 4: ("Amount", "Decimal"), 480: ("Set", "Integer")}


@pytest.fixture
def samples(site):
    fields = [{"field": no, "name": name, "type": kind} for no, (name, kind) in FIELDS.items()]
    for field in fields[:2]:
        field["length"] = 10
    site.steps({"do": "add_table", "table": TABLE, "name": "Samples", "key": [1], "fields": fields})
    site.steps(*(insert(TABLE, {1: no, 2: no.lower()}) for no in "ABC"))
    choose(site)
    return site


def choose(site, fields=(1, 2), history=True, **settings):
    site.copy(site.table(TABLE, "T", list(fields), history=history, **settings))


def timelines(site, column="Name", table="T", identity="SystemId", schema=""):
    """Each record's values in order, with a dash where it was absent. It checks the periods and the current rows."""
    records, current = defaultdict(list), []
    for row in site.database.records(f'SELECT * FROM {schema}"{table}_history" ORDER BY "_valid_from"'):
        start, end = row.pop("_valid_from"), row.pop("_valid_to")
        assert end is None or start < end
        records[row["_company"], row[identity]].append((start, end, row[column]))
        current += [row] * (end is None)
    live = [row for row in site.database.records(f'SELECT * FROM {schema}"{table}"') if not row.pop("_deleted", False)]
    for row in live:
        row.pop("_deleted_at", None)
        row.pop("Note", None)
    assert sorted(str(sorted(row.items())) for row in current) == sorted(str(sorted(row.items())) for row in live)
    found = []
    for periods in records.values():
        values = [str(periods[0][2])]
        for (_, end, _), (start, _, value) in pairwise(periods):
            assert end <= start
            values += ["-"] * (end < start) + [str(value)]
        found.append(" ".join(values + ["-"] * (periods[-1][1] is not None)))
    return sorted(found)


def leftovers(site, cli, *options):
    result = cli("leftovers", "--json", "--project", site.project.folder, *options)
    assert result.exit_code == 0, result.output
    return [(each["kind"], each["state"]) for each in json.loads(result.stdout)["leftovers"]]


@pytest.mark.parametrize(("command", "keep_deleted"), [("sync", False), ("sync", True), ("load", True)])
def test_changes_renames_reused_keys_and_the_filter(samples, command, keep_deleted):
    choose(samples, keep_deleted=keep_deleted, view="WHERE(Name=FILTER(<>out))")
    samples.sync()
    samples.steps(rename(TABLE, ["A"], ["Z"]), delete(TABLE, ["B"]), insert(TABLE, {1: "B", 2: "new"}))
    samples.steps(modify(TABLE, ["C"], {2: "out"}))
    samples.run(command)
    samples.steps(modify(TABLE, ["C"], {2: "back"}), modify(TABLE, ["Z"], {2: "A "}), modify(TABLE, ["B"], {4: "1"}))
    samples.run(command)

    assert timelines(samples) == ["a a A ", "b -", "c - back", "new"]
    with open_destination(samples.project) as destination:
        (company,), session = destination.companies(), destination.session
        target, name = destination.table(samples.layouts()[0], company).target, company.stored_name
        history = session.read(lambda: find_history(session, target.live))
        ids = session.read(lambda: history.ids_with_key(target, name, ("B",)))
        found = [session.read(lambda each=each: history.versions(target, name, each)) for each in ids]
    assert [(version.row[:2], version.valid_to is None) for (version,) in found] == [
        (("B", "new"), True),
        (("B", "b"), False),
    ]


def test_periods_move_on_when_the_clock_does_not_and_the_manuals_query_finds_them(samples, monkeypatch):
    for name, now in [("", "2027-03-31 22:00:00.000"), ("two", "2027-03-31 22:00:00.000"), ("three", "2020-01-01")]:
        monkeypatch.setattr(versions, "now_text", lambda now=now: now)
        if name:
            samples.steps(modify(TABLE, ["A"], {2: name}))
        samples.sync()

    assert timelines(samples) == ["a two three", "b", "c"]
    page = (Path(__file__).parents[2] / "docs/guide/history.md").read_text(encoding="utf-8")
    query = re.search("```sql\n(.*?)```", page, re.DOTALL)[1].replace("Customer", "T")
    for time, name in [("00.000", "a"), ("00.001", "two"), ("59.000", "three")]:
        assert sorted(row[1:] for row in samples.sql(query.replace("00.000", time))) == [
            ("A", name),
            ("B", "b"),
            ("C", "c"),
        ]


def test_another_programs_changes_are_not_recorded_and_a_restore_is(samples):
    samples.sync()
    samples.steps({"do": "backup"})
    samples.sql("""UPDATE "T" SET "Name" = 'forged' WHERE "No" = 'A'""")
    samples.run("verify", repair=True, expect=None)
    samples.sql("""DELETE FROM "T" WHERE "No" <> 'A'""")
    samples.steps(delete(TABLE, ["B"]))
    samples.sync()
    assert timelines(samples) == ["a", "b -", "c"]

    samples.steps({"do": "restore"})
    samples.sql('DROP VIEW "T_view"')
    samples.sql('DROP TABLE "T"')
    samples.sync()
    assert timelines(samples) == ["a", "b - b", "c"]


@pytest.mark.parametrize("command", ["sync", "load"])
def test_columns_are_added_renamed_widened_and_emptied_without_a_version(samples, command):
    samples.steps(modify(TABLE, ["A"], {3: "C2030-12-31", 4: "5"}))
    samples.sync()
    choose(samples, [1, 2, 3, 4])
    samples.steps(modify(TABLE, ["B"], {2: "b2"}))
    samples.run(command)
    assert timelines(samples) == ["a", "b b2", "c"]

    choose(samples, [1, 2, 3, 4], names={2: "Title", 3: "Due"})
    samples.steps(*({"do": "alter_field", "table": TABLE, "field": no, "length": 30} for no in (1, 2)))
    samples.steps(modify(TABLE, ["C"], {3: "2030-01-01"}), insert(TABLE, {1: "D" * 30, 2: "d" * 30}))
    samples.run(command)
    assert timelines(samples, "Title") == ["a", "b b2", "c c", "d" * 30]

    choose(samples, [1, 4])
    samples.run(command)
    assert timelines(samples, "Title") == ["None", "None", "None None", "None None"]
    choose(samples, [1, 2, 3, 4], names={2: "Title", 3: "Due"})
    samples.run(command)
    assert timelines(samples, "Title") == ["None b2", "None c", "a", "d" * 30]


def test_a_corrected_dimension_and_a_changed_row_make_one_version(samples):
    samples.steps(insert(480, {1: 901, 2: "DEPARTMENT", 3: "X"}), *(modify(TABLE, [no], {480: 901}) for no in "AB"))
    entries = [{"FieldNo": no, "MappedName": FIELDS[no][0]} for no in (1, 2, 480)]
    entries.append({"FieldNo": 480, "MappedName": "Unit", "Function": "DimensionFromSet(DEPARTMENT)"})
    samples.project.path("t.json").write_text(json.dumps({"Samples": entries}))
    samples.copy(TableSettings(table=TABLE, output="T", mapping="t.json", history=True))
    samples.sync()
    samples.sql("""UPDATE "T" SET "Set" = 901 WHERE "No" = 'C'""")
    samples.steps(modify(480, [901, "DEPARTMENT"], {3: "Y"}), modify(TABLE, ["A"], {2: "a2"}))
    samples.sync()
    samples.run("verify", repair=True, expect=None)

    assert (timelines(samples, "Unit"), timelines(samples)) == (["", "X Y", "X Y"], ["a a2", "b b", "c"])


@on("sqlite")
def test_a_flow_field_makes_a_version_from_bcs_values_alone(site):
    site.copy(site.customers([1, 2, 59], history=True))
    site.sync()
    site.sql("""UPDATE "Customer" SET "Name" = 'forged' WHERE "No" = '10000'""")
    site.steps(insert(379, {1: 999_999, 7: "5", 8: "5", 9: "10000"}))
    site.sync()

    first, second = site.sql("""SELECT "Name", "Balance_LCY" FROM "Customer_history" WHERE "No" = '10000'""")
    assert first[0] == second[0] != "forged"
    assert first[1] != second[1]


def test_turning_it_on_off_and_on_again(samples, cli):
    choose(samples, history=False)
    samples.sync()
    choose(samples)
    samples.steps(modify(TABLE, ["A"], {2: "a2"}))
    assert samples.sync().row_counts.unchanged < 2
    assert timelines(samples) == ["a a2", "b", "c"]

    choose(samples, history=False, names={2: "Title"})
    samples.steps(modify(TABLE, ["B"], {2: "b2"}))
    samples.sync()
    assert samples.value('SELECT COUNT(*) FROM "T_history" WHERE "_valid_to" IS NULL') == 0
    assert any("history" in each.what for each in check_status(samples.project, ask_bc=False).concerns)
    assert leftovers(samples, cli, "--remove") == [("history", "undecided")]
    assert leftovers(samples, cli, "--keep") == [("history", "kept")]

    choose(samples, names={2: "Title"})
    samples.sync()
    assert (timelines(samples, "Title"), leftovers(samples, cli)) == (["a a2 - a2", "b - b2", "c - c"], [])

    choose(samples, history=False, names={2: "Title"})
    samples.sync()
    assert leftovers(samples, cli, "--remove", "--history") == [("history", "removed")]
    assert "t_history" not in map(str.lower, samples.database.tables())


@on("sqlite")
def test_it_starts_only_from_a_mended_copy_and_again_after_it_was_dropped(samples):
    choose(samples, history=False)
    samples.sync()
    samples.sql("""UPDATE "T" SET "Name" = 'forged', "SystemRowVersion" = 1 WHERE "No" = 'A'""")
    choose(samples)
    samples.sync()
    assert timelines(samples) == ["a", "b", "c"]

    samples.sql('DROP TABLE "T_history"')
    samples.sync()
    assert timelines(samples) == ["a", "b", "c"]


@on("sqlite", "postgres")
def test_small_loads_and_companies_that_are_renamed_and_removed(site, cli):
    first, second = site.bc.companies[:2]
    site.change("source", companies=(first, second))
    site.change("destination", schema_per_company=site.database.kind == "postgres")
    tables = {18: "Customer", 27: "Item", 15: "Account"}
    site.copy(*(site.table(number, output, [1], history=True) for number, output in tables.items()))
    site.sync()
    site.steps({"do": "rename_company", "to": "Renamed"})
    site.change("source", companies=("Renamed",))
    site.sync()
    leftovers(site, cli, "--remove", "--company-rows", second)

    schema = site.value('SELECT "schema_name" FROM "bcdesk_companies" WHERE "stored_name" = ?', first)
    found = timelines(site, "_company", "Customer", schema=f'"{schema}".' if schema else "")
    assert set(found) == {first}


def test_an_adopted_table_starts_with_bcs_rows(samples):
    samples.sql('CREATE TABLE "T" ("No" varchar(10) PRIMARY KEY, "Name" varchar(50), "Note" varchar(9))')
    samples.sql("""INSERT INTO "T" VALUES ('A', 'old', 'mine'), ('Q', 'gone', '')""")
    choose(samples, adopt=True)
    samples.sync(confirm=True)
    samples.steps(modify(TABLE, ["A"], {2: "a2"}))
    samples.sync()

    assert timelines(samples) == ["a a2", "b", "c"]


@on("sqlite")
def test_putting_a_mask_on_and_taking_it_off_makes_no_version(samples):
    samples.steps(modify(TABLE, ["A"], {3: "C2030-12-31"}))
    for mask in ({}, {"2": "blank", "3": "blank"}, {}):
        choose(samples, [1, 2, 3], mask=mask)
        samples.sync()
    samples.steps(modify(TABLE, ["A"], {2: "a2"}))
    samples.sync()

    assert timelines(samples) == ["a a2", "b", "c"]


@on("sqlite")
def test_a_field_of_another_type_gets_a_new_column_from_the_mapping(samples):
    samples.steps(*(modify(TABLE, [no], {2: "7"}) for no in "ABC"))
    samples.sync()
    samples.steps({"do": "alter_field", "table": TABLE, "field": 2, "type": "Integer"})
    assert "new column in the mapping" in problem(samples.sync(expect=2)).step

    mapping = samples.project.folder / samples.project.settings.tables[0].mapping
    mapping.write_text(re.sub('("MappedName": *)"Name"', r'\1"Number"', mapping.read_text()))
    samples.sync()

    assert samples.sql('SELECT "Name", "Number" FROM "T_history"') == [("7", 7)] * 3


@on("postgres")
def test_a_type_that_was_changed_only_in_the_copy_is_refused(samples):
    choose(samples, [1, 480])
    samples.sync()
    samples.steps({"do": "alter_field", "table": TABLE, "field": 480, "type": "Decimal"})
    samples.steps(modify(TABLE, ["A"], {480: "1.4"}))
    samples.sql('DROP VIEW "T_view"')

    for table in ("T", "T_history"):
        refused = problem(samples.sync(expect=2))
        assert f"{table}.Set is" in refused.what
        wanted = re.match(r"Change it to (.*?), (or|as) ", refused.step)[1]
        samples.sql(f'ALTER TABLE "{table}" ALTER COLUMN "Set" TYPE {wanted}')
    samples.sync()

    assert float(samples.database.value('SELECT MAX("Set") FROM "T_history"')) == 1.4


@on("sqlite")
def test_an_endpoint_has_a_history(site):
    site.copy(TableSettings(endpoint="api/v2.0/customers", output="T", history=True))
    site.sync()
    site.steps(modify(18, ["10000"], {2: "Changed"}), modify(18, ["20000"], {}), delete(18, ["30000"]))
    site.sync()

    assert {"10000 10000", "20000", "30000 -"} < set(timelines(site, "number", identity="id"))


@on("sqlite")
def test_a_name_that_is_taken_is_refused(samples):
    samples.sql('CREATE TABLE "T_history" ("_valid_from" text, "_valid_to" text)')
    assert problem(samples.sync(expect=2)).code == "sql.table_taken"
    assert "T" not in samples.database.tables()

    samples.sql('DROP TABLE "T_history"')
    samples.sync()
    other = samples.table(TABLE, "T_History", adopt=True)
    samples.copy(*samples.project.settings.tables, other)
    assert "would both write" in problem(samples.sync(expect=2)).what
    samples.copy(other)
    assert "is the history of another table" in problem(samples.sync(expect=2, confirm=True)).what


@on("sqlite")
def test_the_plan_of_a_load_counts_the_first_versions(samples):
    def growth(history):
        choose(samples, history=history)
        return plan_load(samples.project, RunRequest("load")).bytes

    without, with_history = growth(False), growth(True)
    assert 1.5 * without < with_history < 3 * without
    choose(samples, history=False)
    samples.sync()
    assert growth(True) == pytest.approx(with_history - without, abs=2)
    samples.sync()
    assert growth(True) == 0


@on("postgres", "sqlserver")
def test_the_printed_script_is_all_that_a_restricted_account_needs(samples, restricted_user, cli):  # noqa: F811
    run_script(samples, cli)
    samples.sync()
    samples.steps(modify(TABLE, ["A"], {2: "a2"}))
    samples.sync()

    assert timelines(samples) == ["a a2", "b", "c"]
