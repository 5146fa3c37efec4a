"""A restored BC, another environment, mass deletions and companies that change their names."""

from datetime import UTC, datetime, timedelta

import pytest

from bcdesk.demo.server import DemoServer
from bcdesk.diagnostics.drift import find_drift
from bcdesk.diagnostics.trace import trace
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem

BOTH = on("sqlite", "postgres")


def entries(first, last, text=""):
    return [insert(17, {1: number, 7: text}) for number in range(first, last + 1)]


@BOTH
def test_a_restore_is_noticed_although_versions_have_risen_again(site):
    site.copy(site.entries(), site.customers())
    site.steps({"do": "backup"}, *entries(1001, 1200, "Lost"), modify(18, ["10000"], {2: "Lost"}))
    site.sync()
    site.steps({"do": "restore"}, *entries(1001, 1250, "Posted anew"))
    assert [each.kind for each in find_drift(site.project)] == ["restored"]

    state = site.sync()

    assert sum("restored" in warning for warning in state.warnings) == 1
    assert site.differences() == []
    assert site.sync().warnings == []


@BOTH
def test_a_restore_in_the_middle_of_a_load_starts_it_again(site):
    site.change("source", page_rows=200)
    site.copy(site.entries())
    site.steps({"do": "backup"}, modify(17, [1], {7: "Lost"}))
    site.before("Rows", lambda: site.steps({"do": "restore"}, modify(17, [1], {7: "Same version"})), number=3)

    site.sync()

    assert site.differences() == []


@BOTH
def test_old_markers_are_pruned_and_the_stored_ones_survive(site):
    site.copy(site.customers(), site.entries())
    site.sync()
    later = datetime.now(UTC) + timedelta(days=30)
    site.steps({"do": "clock", "offset": 30 * 86400})
    site.sync(tables=("Customer",), now=later)
    assert len(site.requests("Prune")) == 1

    state = site.sync(now=later)

    assert state.warnings == []
    assert site.requests("Prune") == site.requests("Rows") == []


@BOTH
def test_another_environment_is_refused_before_any_write(site):
    site.copy(site.customers())
    site.sync()
    before = [site.sql(f'SELECT * FROM "{name}"') for name in sorted(site.database.tables())]

    with DemoServer(rows=10, environment="Sandbox", seed=2) as sandbox:
        site.change("source", url=sandbox.url)
        held = problem(site.sync(expect=1))
        assert [site.sql(f'SELECT * FROM "{name}"') for name in sorted(site.database.tables())] == before
        site.run("verify", confirm=True, expect=1)
        site.sync(confirm=True, tables=("Customer",), expect=1)
        assert "The next sync is held" in find_drift(site.project)[0].what
        assert [site.sql(f'SELECT * FROM "{name}"') for name in sorted(site.database.tables())] == before
        site.sync(confirm=True)
        site.bc = sandbox
        assert site.differences() == []

    assert held.code == "held.environment"
    assert "production" in held.what
    assert "sandbox" in held.what


@pytest.fixture
def large(site):
    site.steps(*entries(1001, 1500))
    return site


@BOTH
@pytest.mark.parametrize("command", ["sync", "load"])
def test_losing_most_of_a_table_is_held_until_it_is_confirmed(large, command):
    large.copy(large.entries())
    large.sync()
    large.steps(delete(17, "WHERE(Field1=1(1..1200))"))

    for _ in range(2):
        assert "1,200 of the 1,500" in problem(large.run(command, expect=1)).what
        assert large.value('SELECT COUNT(*) FROM "GL_Entry"') == 1500
    assert large.value('SELECT "state" FROM "bcdesk_status"') == "held"

    assert large.run(command, confirm=True).row_counts.deleted == 1200
    assert large.differences() == []


@BOTH
def test_a_thousand_rows_are_not_held(large):
    large.copy(large.entries())
    large.sync()
    large.steps(delete(17, "WHERE(Field1=1(1..1000))"))

    assert large.sync().row_counts.deleted == 1000


@pytest.mark.parametrize("command", ["sync", "load"])
def test_a_table_that_keeps_deleted_rows_flags_them(large, command):
    large.copy(large.entries())
    large.sync()
    large.copy(large.entries(keep_deleted=True))
    large.steps(delete(17, "WHERE(Field1=1(1..1200))"))

    assert large.run(command).row_counts.deleted == 1200
    large.steps(insert(17, {1: 7, 7: "Back"}))
    taken_over = large.run(command).row_counts
    assert (taken_over.inserted, taken_over.deleted) == (1, 0)

    flags = large.sql(
        'SELECT "_deleted", COUNT(*), COUNT("_deleted_at") FROM "GL_Entry_view" GROUP BY "_deleted" ORDER BY 2'
    )
    assert flags == [(False, 301, 0), (True, 1199, 1199)]
    assert large.differences(where='AND "_deleted_at" IS NULL') == []
    assert large.verify().is_equal
    assert trace(large.project, "17", ["8"]).status == "flagged"


@BOTH
def test_renaming_a_company_is_harmless(site):
    old = site.bc.companies[0]
    site.copy(site.customers())
    site.sync()
    site.steps({"do": "rename_company", "to": "New Name"}, insert(18, {1: "X"}, company="New Name"))

    state = site.sync()
    site.change("source", companies=("New Name",))

    assert state.row_counts.inserted == 1
    assert any("now called" in warning for warning in state.warnings)
    assert site.sync().row_counts.inserted == 0
    assert site.differences({"New Name": old}) == []
    assert site.sql('SELECT "stored_name", "present_name" FROM "bcdesk_companies"') == [(old, "New Name")]


@BOTH
def test_a_name_that_another_company_takes_over_is_not_mixed_up(site):
    old, other = site.bc.companies[:2]
    site.copy(site.customers())
    site.sync()
    site.steps({"do": "rename_company", "to": "Archive"}, {"do": "rename_company", "company": other, "to": old})
    site.sync()
    assert site.differences({"Archive": old}) == []
    site.change("source", companies=("Archive", old))

    refused = problem(site.sync(expect=1))

    assert refused.code == "company.name_taken"
    assert site.differences({"Archive": old}) == []


@BOTH
def test_rows_of_a_company_that_left_the_project_are_not_passed_over_in_silence(site):
    first, second = site.bc.companies[:2]
    site.change("source", companies=(first, second))
    site.copy(site.customers())
    site.sync()
    site.change("source", companies=(first,))

    for command in ("sync", "verify"):
        assert any(f'rows of "{second}"' in warning for warning in site.run(command).warnings)
