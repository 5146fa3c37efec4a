"""Deleted rows cannot be loaded again, so they keep a replaced field's values until someone chooses."""

import pytest

from bcdesk.model.leftovers import Leftovers
from tests.destinations.test_unmapped_fields import leftovers, waiting
from tests.support.databases import on
from tests.support.site import delete, insert, modify

FIELD = 50_100


def add_field(name):
    return {"do": "add_field", "table": 18, "field": FIELD, "name": name, "type": "Text", "length": 20}


REPLACE = ({"do": "remove_field", "table": 18, "field": FIELD, "how": "delete"}, add_field("Region"))


def values(site, table="Customer"):
    return dict(site.sql(f"""SELECT "No", "Tier" FROM "{table}" WHERE "Tier" <> ''"""))


@pytest.fixture
def tiered(site):
    site.steps(add_field("Tier"), *(insert(18, {1: code, FIELD: "Gold"}) for code in "ABCD"))
    site.copy(site.table(18, "Customer", keep_deleted=True))
    return site


def test_removing_empties_only_the_rows_that_were_deleted_before_the_new_load(tiered, cli):
    tiered.sync()
    tiered.steps(delete(18, ["A"]), delete(18, ["B"]), insert(18, {1: "B"}))
    tiered.sync()
    tiered.steps(delete(18, ["C"]), *REPLACE, modify(18, ["D"], {FIELD: "North"}))
    tiered.sync()
    tiered.steps(delete(18, ["D"]))

    assert any('was "Tier"' in each for each in tiered.sync().warnings)

    assert waiting(tiered) == [Leftovers(replaced_columns=("Tier",))]
    assert leftovers(tiered, cli, "--keep") == [("Tier", "kept")]
    assert (tiered.load().warnings, waiting(tiered), leftovers(tiered, cli, "--remove")) == ([], [], [])
    assert values(tiered) == {"A": "Gold", "C": "Gold", "D": "North"}
    assert values(tiered, "bcdesk_deleted_Customer") == {"B": "Gold"}

    assert leftovers(tiered, cli, "--remove", "--column", "Tier") == [("Tier", "removed")]

    assert (values(tiered), values(tiered, "bcdesk_deleted_Customer")) == ({"D": "North"}, {})
    assert (leftovers(tiered, cli), tiered.sync().warnings) == ([], [])


@on("sqlite", "postgres")
def test_a_company_that_is_loaded_in_a_later_run_is_noticed_too(tiered):
    first, second = tiered.bc.companies[:2]
    tiered.change("source", companies=(first, second))
    tiered.sync()
    tiered.steps(delete(18, ["A"]), *REPLACE)

    tiered.sync(companies=(second,))
    assert waiting(tiered) == []

    tiered.sync()
    assert waiting(tiered) == [Leftovers(replaced_columns=("Tier",))]
