"""Fields and tables that come and go."""

import json

import pytest

from bcdesk.demo.server import DemoServer
from bcdesk.health.status import check_status
from tests.support.databases import on
from tests.support.site import insert, modify, problem

pytestmark = on("sqlite", "postgres")


def drift(site, cli, *options, expect=3):
    result = cli("drift", "--json", "--project", site.project.folder, *options)
    assert result.exit_code == expect, result.output
    return {(each["output"], each["kind"]): each["what"] for each in json.loads(result.stdout)["drift"]}


def everything(site):
    return {name: site.sql(f'SELECT * FROM "{name}"') for name in site.database.tables()}


def test_a_field_added_to_the_mapping_is_pending_until_it_is_backfilled(site, cli):
    first, second = site.bc.companies[:2]
    site.change("source", companies=(first, second))
    site.copy(site.customers([1, 2]))
    site.sync()
    assert drift(site, cli, expect=0) == {}
    site.copy(site.customers([1, 2, 7]))
    assert "pending" in drift(site, cli)["Customer", "added"]

    site.sync(companies=(first,))
    (concern,) = check_status(site.project).concerns
    assert (concern.code, second in concern.what) == ("status.changed", True)
    assert concern.what.endswith("Still being filled: City.")
    assert dict(site.sql('SELECT "company", "state" FROM "bcdesk_status"')) == {first: "ok", second: "pending"}
    site.sync()

    assert site.differences() == []
    assert drift(site, cli, expect=0) == {}


def test_a_field_that_is_mapped_again_gets_the_changes_that_it_missed(site):
    site.copy(site.customers([1, 2, 7]))
    site.sync()
    site.copy(site.customers([1, 2]))
    site.steps(modify(18, ["10000"], {7: "Elsewhere"}))
    site.sync()
    site.copy(site.customers([1, 2, 7]))

    site.sync()

    assert site.differences() == []


@pytest.mark.parametrize("how", ["obsolete", "disable", "delete"])
@pytest.mark.parametrize("mapped", [True, False])
def test_a_removed_field_is_reported_and_kept_while_the_rest_carries_on(site, how, mapped):
    site.copy(site.customers([1, 2, 7] if mapped else None))
    site.sync()
    cities = site.sql('SELECT "No", "City" FROM "Customer" ORDER BY "No"')
    site.steps({"do": "remove_field", "table": 18, "field": 7, "how": how}, modify(18, ["10000"], {2: "Changed"}))

    state = site.sync()

    assert (state.row_counts.updated, state.row_counts.unchanged) == (1, 0)
    assert any("City" in warning for warning in state.warnings)
    assert site.sql('SELECT "No", "City" FROM "Customer_view" ORDER BY "No"') == cities


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ({"do": "remove_table", "table": 204}, "table.removed"),
        ({"do": "remove_table", "table": 204, "how": "obsolete"}, "table.removed"),
        ({"do": "remove_field", "table": 204, "field": 1}, "mapping.key_unavailable"),
    ],
)
def test_a_removed_table_or_key_stops_that_table_only(site, step, code):
    site.copy(site.table(204, "Unit"), site.customers())
    site.sync()
    units = site.sql('SELECT * FROM "Unit"')
    site.steps(step, insert(18, {1: "X"}))

    state = site.sync(expect=1)

    assert (state.status, state.row_counts.inserted, problem(state).code) == ("partial", 1, code)
    assert site.sql('SELECT * FROM "Unit"') == units
    assert dict(site.sql('SELECT "table_name", "state" FROM "bcdesk_status"')) == {"Unit": "failed", "Customer": "ok"}


def test_an_upgraded_sandbox_is_compared_without_writing_anything(site, cli):
    site.copy(site.customers(), site.table(204, "Unit"), site.table(50100, "Port"))
    site.sync()
    before = everything(site)
    with DemoServer(rows=10, environment="Sandbox") as sandbox:
        sandbox.steps(
            [
                {"do": "remove_field", "table": 18, "field": 7},
                {"do": "alter_field", "table": 18, "field": 2, "length": 200, "name": "Full Name"},
                {"do": "alter_field", "table": 18, "field": 39, "members": [[70, "Audit"]]},
                {"do": "add_field", "table": 18, "field": 50000, "name": "Rating", "type": "Integer"},
                {"do": "add_field", "table": 204, "field": 50000, "name": "Short Name", "type": "Text", "length": 5},
                {"do": "remove_table", "table": 50100},
            ]
        )

        found = drift(site, cli, "--against", sandbox.url)

        assert not any("owner" in request for _, request in sandbox.requests)
    assert found.keys() == {
        *(("Customer", kind) for kind in ("removed", "resized", "renamed", "members", "unmapped")),
        ("Unit", "added"),
        ("Unit", "alter"),
        ("Port", "stops"),
    }
    assert "Text[100] and is Text[200]" in found["Customer", "resized"]
    assert "70 (Audit)" in found["Customer", "members"]
    assert everything(site) == before


def test_before_the_first_load_drift_makes_nothing(site, cli):
    site.copy(site.customers())

    assert drift(site, cli).keys() == {("Customer", "unloaded")}
    assert not list(site.project.folder.parent.glob("*.db"))
    assert site.database.tables() == set()


def test_an_environment_that_does_not_exist_is_named(site, cli):
    site.copy(site.customers())

    result = cli("drift", "--against", "Sandbx", "--project", site.project.folder)

    assert result.exit_code == 1
    assert "no environment" in result.stderr
