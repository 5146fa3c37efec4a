"""One record on both sides, and what `check` says of the Change Log."""

import json

import pytest

from tests.support.databases import on
from tests.support.site import delete, insert, modify, rename


def trace(site, cli, *arguments):
    result = cli("trace", "--json", "--project", site.project.folder, *arguments)
    return json.loads(result.stdout) | {"exit_code": result.exit_code}


@on("sqlite", "postgres")
def test_a_record_is_shown_on_both_sides_with_its_history(site, cli):
    site.steps(insert(18, {1: "OLD", 2: "First"}), rename(18, ["OLD"], ["X"]))
    site.copy(site.customers())
    site.sync()
    assert trace(site, cli, "18", "x")["status"] == "equal"
    site.steps(modify(18, ["X"], {2: "Second"}))

    found = trace(site, cli, "Customer", "X")
    printed = cli("trace", "Customer", "X", "--project", site.project.folder).stdout

    assert (found["status"], found["exit_code"]) == ("pending", 0)
    name = {"column": "Name", "bc": "Second", "sql": "First", "differs": True}
    assert name | {"field": "Name", "type": "Text", "bc_name": None, "sql_name": None} in found["fields"]
    changes = [
        (each["field"], each["old"], each["new"]) for each in found["change_log"] if each["kind"] == "modification"
    ]
    assert changes == [("Name", "First", "Second"), ("No.", "OLD", "X")]
    assert ["*", "Name", "Second", "First"] in [line.split() for line in printed.splitlines()]


@on("sqlite")
def test_each_way_of_being_on_one_side_has_its_name(site, cli):
    site.steps(*(insert(18, {1: code}) for code in ("GONE", "LOST", "EDITED")), insert(18, {1: "OUT", 39: 1}))
    site.copy(site.customers(view="WHERE(Blocked=CONST(0))"))
    site.sync()
    site.steps(delete(18, ["GONE"]))
    site.sql("""DELETE FROM "Customer" WHERE "No" = 'LOST'""")
    site.sql("""UPDATE "Customer" SET "Name" = 'By hand' WHERE "No" = 'EDITED'""")

    site.sql("""UPDATE "Customer" SET "No" = 'GHOST' WHERE "No" = '10000'""")

    found = {key: trace(site, cli, "18", key) for key in ("GONE", "GHOST", "LOST", "EDITED", "OUT", "NEVER")}

    assert [(each["status"], each["exit_code"]) for each in found.values()] == [
        ("pending", 0),
        ("only_in_sql", 3),
        ("missing", 3),
        ("different", 3),
        ("filtered_out", 0),
        ("unknown", 0),
    ]
    assert found["GONE"]["change_log"][0]["kind"] == "deletion"


def test_a_key_of_several_kinds_is_found(site, cli):
    site.copy(site.table(50101, "Target"))
    (layout,) = site.layouts()
    option = layout.table.by_number[layout.table.key[1]].members[1]
    site.steps(insert(50101, dict(zip(layout.table.key, ["AB", option[0], "C2024-12-31", "A,B", -1], strict=True))))
    site.sync()

    assert trace(site, cli, "Target", "ab", option[1], "C2024-12-31", "A,B", "-1")["status"] == "equal"
    assert trace(site, cli, "Target", f'AB,{option[0]},2024-12-31,"A,B",-1')["status"] == "unknown"


@on("sqlite")
@pytest.mark.parametrize(
    ("key", "says"), [(["1", "2"], "1 part, not 2"), (["x"], "not a value"), (["9" * 30], "not a value")]
)
def test_a_wrong_key_is_explained(site, cli, key, says):
    site.copy(site.entries())

    found = trace(site, cli, "17", *key)

    assert found["exit_code"] == 2
    assert says in found["problem"]["what"]


@on("sqlite")
def test_check_says_what_each_companys_change_log_holds(site, cli):
    first, second, third = site.bc.companies
    site.change("source", companies=(first, second, third))
    site.copy(site.customers(), site.entries())
    site.steps({"do": "truncate", "table": 405}, insert(405, {2: "2020-02-03T10:00:00Z", 5: 18}), insert(405, {5: 27}))

    result = cli("check", "--json", "--project", site.project.folder)

    lines = {
        each["detail"]: each["next_step"]
        for each in json.loads(result.stdout)["checks"]
        if each["name"] == "Change Log"
    }
    everything = "insertions (all fields), modifications (all fields), deletions (all fields)"
    assert result.exit_code == 0
    assert "7 days" in lines[f"{first}: activated, 2 entries, the oldest from 2020-02-03"]
    assert "shrink the log" in lines[f"{first} logs {everything} for 1 table: Customer (1)"]
    assert "Log Deletion" in lines[f"{first} logs nothing for 1 table: GL_Entry"]
    assert any(
        detail.startswith(f"{second} logs deletions (some fields)") and not step for detail, step in lines.items()
    )
    assert "Change Log Activated" in lines[f"{third}: not activated, 0 entries"]
    assert len(site.bc.rows(405, [1])) == 2


@on("sqlite")
def test_a_change_log_that_may_not_be_read_is_only_a_warning(site, cli):
    site.copy(site.customers())
    site.steps({"do": "permission", "table": 405, "access": "deny"})

    result = cli("check", "--project", site.project.folder)

    assert result.exit_code == 0
    assert "warning Change Log" in result.stdout


@on("sqlite")
def test_a_record_of_a_table_that_waits_for_a_load_is_not_called_missing(site, cli):
    site.copy(site.customers([1, 2]))
    site.sync()
    site.copy(site.customers([1, 2, 7]))

    found = trace(site, cli, "18", "10000")

    assert (found["status"], found["exit_code"]) == ("unloaded", 0)
