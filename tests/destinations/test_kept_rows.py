"""A row that keep_deleted keeps survives when another record takes its key."""

from datetime import UTC, datetime, timedelta

import pytest

from bcdesk.diagnostics.purge import purge
from bcdesk.diagnostics.trace import trace
from bcdesk.model.leftovers import Leftovers
from bcdesk.project import TableSettings
from tests.destinations.test_ddl import restricted_user, run_script  # noqa: F401
from tests.destinations.test_unmapped_fields import leftovers, waiting
from tests.planning.test_owners import copy_of
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem, rename

BOTH = on("sqlite", "postgres")
PRESENT = 'AND "_deleted_at" IS NULL'


def beside(site, columns='"No", "Name"', table="Customer"):
    return sorted(site.sql(f'SELECT {columns} FROM "bcdesk_deleted_{table}" WHERE "_deleted_at" IS NOT NULL'))


def take_key(site, name="Second"):
    site.steps(delete(18, ["K1"]), insert(18, {1: "K1", 2: name}))


@pytest.fixture
def keeping(site):
    site.steps(insert(18, {1: "K1", 2: "First"}), insert(18, {1: "K2", 2: "Other"}))
    site.copy(site.customers([1, 2], keep_deleted=True))
    site.sync()
    return site


@pytest.mark.parametrize("command", ["sync", "load"])
def test_every_record_that_had_a_key_is_kept(keeping, command):
    keeping.steps(delete(18, ["K1"]))
    keeping.run(command)
    deleted_at = keeping.value("""SELECT "_deleted_at" FROM "Customer" WHERE "No" = 'K1'""")
    keeping.steps(insert(18, {1: "K1", 2: "Second"}))
    keeping.run(command)
    assert beside(keeping, '"Name", "_deleted", "_deleted_at"') == [("First", True, deleted_at)]

    take_key(keeping, "Third")
    figures = keeping.run(command).row_counts
    assert (figures.inserted, figures.deleted) == (1, 1)
    keeping.steps(delete(18, ["K1"]), rename(18, ["K2"], ["K1"]))
    keeping.run(command)

    assert beside(keeping) == [("K1", "First"), ("K1", "Second"), ("K1", "Third")]
    assert keeping.differences() == []
    assert not keeping.sync().warnings
    assert keeping.verify().is_equal


@BOTH
@pytest.mark.parametrize("command", ["sync", "load"])
def test_a_record_that_only_moves_or_returns_is_not_set_aside(keeping, command):
    keeping.copy(keeping.customers([1, 2], keep_deleted=True, view="WHERE(Name=FILTER(<>Out))"))
    keeping.steps(modify(18, ["10000"], {2: "Out"}))
    keeping.sync()
    keeping.steps(rename(18, ["K1"], ["X"]), rename(18, ["K2"], ["K1"]), rename(18, ["X"], ["K2"]))
    keeping.steps(modify(18, ["10000"], {2: "Back"}))

    keeping.run(command)

    assert (beside(keeping), keeping.differences()) == ([], [])


@BOTH
def test_companies_do_not_take_each_others_keys(keeping):
    other = keeping.bc.companies[1]
    keeping.change("source", companies=tuple(keeping.bc.companies[:2]))
    keeping.steps(delete(18, ["K1"]), insert(18, {1: "K1"}, company=other))

    keeping.sync()
    keeping.load()

    assert beside(keeping) == []


def test_the_table_beside_follows_new_renamed_and_wider_columns(keeping):
    take_key(keeping)
    keeping.sync()
    long_name = "n" * 150
    keeping.steps({"do": "alter_field", "table": 18, "field": 2, "length": 200})
    keeping.steps(modify(18, ["K1"], {2: long_name, 7: "Oslo"}))
    keeping.copy(keeping.customers([1, 2, 7], names={2: "Called"}, keep_deleted=True))
    keeping.sync()
    take_key(keeping, "Third")

    assert not keeping.sync().warnings

    assert beside(keeping, '"Called", "City"') == [("First", None), (long_name, "Oslo")]
    assert not [event for event in keeping.events if getattr(event, "text", "").startswith("Changed")]


@BOTH
@pytest.mark.parametrize(
    ("endpoint", "name"), [("api/v2.0/customers", "displayName"), ("ODataV4/Customer_Card", "Name")]
)
@pytest.mark.parametrize("command", ["sync", "load"])
def test_an_endpoints_kept_row_survives(site, endpoint, name, command):
    site.steps(insert(18, {1: "K1", 2: "First"}))
    site.copy(TableSettings(endpoint=endpoint, output="T", keep_deleted=True))
    site.sync()
    for step in (delete(18, ["K1"]), insert(18, {1: "K1", 2: "Second"})):
        site.steps(step)
        site.run(command)

    flagged = site.sql(f'SELECT "{name}" FROM "T" WHERE "_deleted_at" IS NOT NULL')
    assert flagged + beside(site, f'"{name}"', "T") == [("First",)]
    assert not [each for each in site.sync().warnings if "Something else" in each]
    assert site.verify().is_equal


@on("postgres", "sqlserver")
def test_an_account_that_may_not_create_it_loses_nothing_and_is_told_what_to_run(site, restricted_user, cli):  # noqa: F811
    site.steps(insert(18, {1: "K1", 2: "First"}))
    site.copy(site.customers([1, 2], keep_deleted=True))
    run_script(site, cli)
    site.sql('DROP TABLE "bcdesk_deleted_Customer"')
    assert any("bcdesk ddl" in each for each in site.sync().warnings)
    take_key(site)

    for command in ("sync", "load"):
        refused = problem(site.run(command, expect=1))
        assert (refused.code, "bcdesk ddl" in refused.next_step) == ("sql.permission", True)
    assert site.value("""SELECT "Name" FROM "Customer" WHERE "No" = 'K1'""") == "First"

    run_script(site, cli)
    site.sync()
    site.copy(site.customers([1, 2, 7], names={2: "Called"}, keep_deleted=True))
    assert "add City to" in problem(site.sync(expect=1)).what
    run_script(site, cli)
    site.sync()
    assert beside(site, '"Called", "City"') == [("First", None)]


def test_trace_and_purge_know_the_rows_beside_the_table(keeping):
    take_key(keeping)
    keeping.sync()
    traced = trace(keeping.project, "18", ["K1"])
    assert (traced.status, [each.values["Name"] for each in traced.replaced]) == ("equal", ["First"])
    assert "1 earlier record" in traced.sentence
    keeping.steps(rename(18, ["K1"], ["K3"]))
    keeping.sync()
    assert trace(keeping.project, "18", ["K1"]).status == "flagged"

    keeping.change("purge", deleted_days=5)
    purge(keeping.project)
    assert len(beside(keeping)) == 1
    purge(keeping.project, now=datetime.now(UTC) + timedelta(6))
    assert beside(keeping) == []


def test_with_the_option_off_flagged_rows_wait_for_a_choice(keeping, cli):
    keeping.steps(delete(18, ["K1"]), delete(18, ["K2"]))
    keeping.sync()
    assert (waiting(keeping), leftovers(keeping, cli, "--remove", "--flagged-rows")) == ([], [])
    keeping.copy(keeping.customers([1, 2]))

    assert any("bcdesk leftovers" in each for each in keeping.run("verify").warnings)
    assert leftovers(keeping, cli) == [("", "undecided")]
    keeping.steps(insert(18, {1: "K1", 2: "Second"}))
    keeping.sync()
    assert waiting(keeping) == [Leftovers(has_flagged_rows=True)]

    assert leftovers(keeping, cli, "--keep") == [("", "kept")]
    take_key(keeping, "Third")
    assert not keeping.sync().warnings
    assert (waiting(keeping), beside(keeping)) == ([], [("K1", "First")])
    assert keeping.differences(where=PRESENT) == []

    assert leftovers(keeping, cli, "--remove", "--flagged-rows") == [("", "removed")]
    assert not keeping.sync().warnings
    assert (beside(keeping), keeping.differences()) == ([], [])


@BOTH
@pytest.mark.parametrize("has_owner", [True, False])
def test_another_projects_flagged_rows_are_not_removed(keeping, cli, tmp_path, has_owner):
    second = copy_of(keeping, tmp_path / "second")
    second.change("source", companies=(keeping.bc.companies[1],))
    second.sync()
    keeping.steps(delete(18, ["K1"]), delete(18, ["10000"], company=keeping.bc.companies[1]))
    keeping.sync()
    second.sync()
    second.copy(second.customers([1, 2]))
    if not has_owner:
        keeping.sql("""DELETE FROM "bcdesk_settings" WHERE "name" LIKE 'owner:%'""")

    assert leftovers(second, cli, "--remove") == [("", "removed")]

    assert keeping.sql('SELECT "No" FROM "Customer" WHERE "_deleted_at" IS NOT NULL') == [("K1",)]
