"""A database and a project folder that the last release wrote."""

import json

import pytest

from tests.destinations.test_ddl import restricted_user, run_script  # noqa: F401
from tests.health.conftest import SYNC, codes, edit_a_name, health, states
from tests.support.databases import on
from tests.support.site import insert

BOTH = on("sqlite", "postgres")


@pytest.fixture
def released(site, last_release):
    """Runs a command of that release, and gives its exit code."""
    site.change(schedules=(SYNC,))
    site.copy(site.customers(), site.entries())
    assert last_release(site, "sync", "--schedule", "Sync").returncode == 0
    return lambda *arguments: last_release(site, *arguments).returncode


def was_reloaded(site):
    return any(getattr(event, "phase", "") == "writing" for event in site.events)


def test_its_tables_gain_their_columns_in_place_and_keep_a_finding(site, released):
    edit_a_name(site)
    assert released("verify") == 3
    assert codes(site) == ["status.different"]

    site.sync()

    assert not was_reloaded(site)
    assert states(site) == {"Customer": ("different", "different"), "GL_Entry": ("current", "ok")}
    site.run("verify", quick=True)
    assert codes(site) == ["status.different"]
    site.run("verify", repair=True)
    assert (codes(site), site.differences()) == ([], [])
    assert all(each.values_verified and each.filter == "" for each in health(site).tables)


@BOTH
def test_its_journals_still_say_what_was_left_undone(site, released):
    site.change("after", command="exit 1")
    assert released("sync", "--schedule", "Sync") == 1
    assert codes(site) == ["after.failed"]
    site.sync(tables=("Customer",))
    assert (codes(site), codes(site, minutes=30)) == (["after.failed"], ["status.not_started", "after.failed"])

    site.change("after", command="exit 0")
    site.sync(schedule="Sync")
    assert codes(site) == []


@BOTH
def test_it_can_still_write_the_database_afterwards(site, released):
    site.sync()
    assert released("sync") == 0

    assert set(states(site).values()) == {("current", "ok")}


@on("postgres", "sqlserver")
def test_an_account_that_may_not_alter_them_goes_on_copying_and_says_what_to_run(
    site,
    restricted_user,  # noqa: F811
    last_release,
    cli,
):
    site.change(schedules=(SYNC,))
    site.copy(site.customers())
    for statement in json.loads(last_release(site, "ddl", "--json").stdout)["statements"]:
        site.sql(statement)
    assert last_release(site, "sync").returncode == 0
    site.steps(insert(18, {1: "NEW"}))

    (warning,) = [each for each in site.sync().warnings if "bcdesk_results" in each]
    (concern,) = health(site).concerns
    assert (concern.code, "`bcdesk ddl`" in concern.next_step, "`bcdesk ddl`" in warning) == ("sql.upgrade", True, True)
    assert site.differences() == []

    run_script(site, cli)
    assert site.sync().warnings == []
    assert (codes(site), states(site), was_reloaded(site)) == ([], {"Customer": ("current", "ok")}, False)
