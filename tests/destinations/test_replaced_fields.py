"""A field that BC deletes and adds again under its number gives no row a new version."""

import json
import threading

import pytest

from tests.support.databases import on
from tests.support.site import modify

pytestmark = on("sqlite", "postgres")

REMOVE = {"do": "remove_field", "table": 18, "field": 50000, "how": "delete"}


def add(name, kind="Text", table=18):
    return {"do": "add_field", "table": table, "field": 50000, "name": name, "type": kind, "length": 20}


def values(site):
    return {value for (value,) in site.sql('SELECT "Loyalty_Tier" FROM "Customer"')}


def as_stored_without_names(site):
    """Earlier bookmarks hold a field's number, type and column, and not its name."""
    for company, text in site.sql('SELECT "company_id", "state" FROM "bcdesk_bookmarks"'):
        state = json.loads(text)
        state["fields"] = [":".join(each.split(":")[:3]) for each in state["fields"]]
        site.sql('UPDATE "bcdesk_bookmarks" SET "state" = ? WHERE "company_id" = ?', json.dumps(state), company)


@pytest.fixture
def loyal(site):
    site.change("source", companies=tuple(site.bc.companies[:2]))
    site.steps(add("Loyalty Tier"))
    site.steps(*(modify(18, ["10000"], {50000: "GOLD"}, company=name) for name in site.bc.companies[:2]))
    return site


@pytest.mark.parametrize("mapped", [True, False])
@pytest.mark.parametrize("field", [add("Carrier Account"), add("Loyalty Tier", "Code")], ids=["name", "type"])
def test_a_field_with_another_name_or_type_is_read_again_in_every_company(loyal, mapped, field):
    loyal.copy(loyal.customers([1, 2, 50000] if mapped else None))
    loyal.sync()
    as_stored_without_names(loyal)
    loyal.steps(REMOVE, field, modify(18, ["20000"], {50000: "DHL-7"}))

    loyal.sync(companies=(loyal.bc.companies[0],))
    assert dict(loyal.sql('SELECT "company", "state" FROM "bcdesk_status"'))[loyal.bc.companies[1]] == "pending"
    loyal.sync()

    assert values(loyal) == {"", "DHL-7"}
    assert loyal.sync().row_counts.unchanged == 0


def test_the_sync_says_which_column_now_holds_another_field(loyal):
    loyal.copy(loyal.customers(None))
    loyal.sync()
    loyal.steps(REMOVE, add("Carrier Account"))

    assert any('"Loyalty Tier" and is now the Text "Carrier Account"' in each for each in loyal.sync().warnings)


def test_bookmarks_without_names_cause_no_load(loyal):
    loyal.copy(loyal.customers([1, 2, 50000]))
    loyal.sync()
    as_stored_without_names(loyal)
    loyal.steps(modify(18, ["20000"], {2: "Changed"}))

    figures = loyal.sync().row_counts

    assert (figures.updated, figures.unchanged) == (1, 0)


def test_a_load_that_was_stopped_does_not_keep_the_old_fields_values(loyal):
    loyal.change("source", companies=tuple(loyal.bc.companies[:1]))
    loyal.copy(loyal.customers(None))
    stop = threading.Event()

    def stop_after_reading(event):
        if getattr(event, "phase", "") == "checking":
            stop.set()

    assert loyal.sync(expect=None, stop=stop, listener=stop_after_reading).status == "cancelled"
    loyal.steps(REMOVE, add("Loyalty  Tier."))  # Another name that gives the same column.

    loyal.sync()

    assert values(loyal) == {""}
