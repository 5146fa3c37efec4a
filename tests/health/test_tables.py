"""Which stored facts belong to which of the project's tables and companies."""

import threading

import pytest

from bcdesk.project import TableSettings
from tests.health.conftest import codes, health, states
from tests.support.databases import on
from tests.support.site import CUSTOMER_FIELDS

BOTH = on("sqlite", "postgres")
DENY = {"do": "permission", "table": 18, "access": "deny"}
BLOCKED = "WHERE(Blocked=CONST(0))"


def shown(site):
    return [(each.output, each.state) for each in health(site).tables]


@BOTH
@pytest.mark.parametrize("was_loaded", [False, True])
def test_an_entry_without_output_fails_by_itself_beside_another_of_its_table(site, was_loaded):
    named = site.table(18, "Debtors", [1, 2])
    if was_loaded:
        site.copy(named, TableSettings(table=18))
        site.sync()
    site.copy(named, TableSettings(table=18, view="WHERE(Nothing=CONST(1))"))
    site.sync(expect=2)

    assert shown(site) == [("Debtors", "current"), ("Customer" if was_loaded else "18", "failed")]
    (concern,) = health(site).concerns
    assert (concern.code, "Nothing" in concern.what) == ("status.failed", True)

    site.copy(named, TableSettings(table=18))
    site.sync()
    assert (shown(site), codes(site)) == ([("Debtors", "current"), ("Customer", "current")], [])


@BOTH
def test_an_entry_without_output_fails_when_bc_will_not_describe_its_table(site):
    site.copy(TableSettings(table=18))
    site.sync()
    site.steps(DENY)
    site.sync(expect=1)

    assert states(site) == {"Customer": ("failed", "failed")}


@BOTH
def test_a_table_under_an_output_that_was_removed_is_not_the_entrys(site):
    site.copy(TableSettings(table=18, output="Debtors"))
    site.sync()
    site.copy(TableSettings(table=18))

    assert codes(site) == ["status.unloaded"]


@BOTH
@pytest.mark.parametrize("change", [{"view": BLOCKED}, {"fields": [*CUSTOMER_FIELDS, 102]}, {"fields": [1, 2]}])
def test_a_table_is_not_current_until_it_is_copied_with_its_new_filter_or_mapping(loaded, run, change):
    loaded.copy(loaded.customers(**change))
    assert [each["code"] for each in run("status", "--notify", expect=3)["concerns"]] == ["status.changed"]
    assert states(loaded) == {"Customer": ("changed", "pending")}

    loaded.sync()
    assert (states(loaded), codes(loaded)) == ({"Customer": ("current", "ok")}, [])


@BOTH
def test_going_back_to_a_filter_does_not_undo_what_was_written_under_another(loaded):
    loaded.copy(loaded.customers(view="WHERE(No.=CONST(10000))"))
    loaded.verify(repair=True)
    loaded.copy(loaded.customers())
    assert codes(loaded) == ["status.changed"]

    loaded.sync()
    assert (codes(loaded), loaded.differences()) == ([], [])


@on("sqlite")
def test_a_cancelled_sync_leaves_the_table_as_it_stood(loaded):
    stop = threading.Event()
    loaded.sync(stop=stop, listener=lambda event: stop.set(), expect=130)

    assert codes(loaded) == []


@on("sqlite")
def test_a_mapping_that_cannot_be_read_is_a_failure_before_any_run(loaded):
    loaded.project.path(loaded.project.settings.tables[0].mapping).write_text("{")

    assert codes(loaded) == ["status.failed"]


@BOTH
def test_a_scheduled_status_shows_a_dropped_table_in_the_view(loaded, run):
    loaded.sql(loaded.database.pick(postgres='DROP TABLE "Customer" CASCADE', other='DROP TABLE "Customer"'))
    run("status", "--notify", expect=3)
    assert states(loaded) == {"Customer": ("failed", "failed")}

    loaded.sync()
    assert states(loaded) == {"Customer": ("current", "ok")}


def test_the_view_and_the_status_name_the_filter_and_the_fields_left_out(site, run):
    site.copy(site.customers(view=BLOCKED))
    site.sync()

    ((row_filter, left_out),) = site.sql('SELECT "row_filter", "fields_left_out" FROM "bcdesk_status"')
    (table,) = run("status")["tables"]
    assert row_filter == table["filter"] == BLOCKED
    assert left_out.split("; ") == table["fields_left_out"]
    assert ("E-Mail" in table["fields_left_out"], "Name" in table["fields_left_out"]) == (True, False)


@BOTH
@pytest.mark.parametrize("choice", ["copy it", "ignore it", "ignore all"])
def test_a_new_company_is_a_concern_until_someone_chooses(loaded, choice):
    loaded.steps({"do": "copy_company", "to": "Newco"})
    for _ in range(2):
        loaded.sync()
    (concern,) = health(loaded).concerns
    assert (concern.code, '"Newco"' in concern.what) == ("company.new", True)

    if choice == "copy it":
        loaded.change("source", companies=(*loaded.project.settings.source.companies, "Newco"))
    else:
        loaded.change("monitor", ignore_companies=("newco" if choice == "ignore it" else "*",))
    loaded.sync()
    assert codes(loaded) == []


@BOTH
def test_any_run_brings_the_view_up_to_date_for_the_tables_that_it_did_not_copy(loaded):
    loaded.copy(loaded.customers(), loaded.entries())
    loaded.sync()
    loaded.sql(loaded.database.pick(postgres='DROP TABLE "Customer" CASCADE', other='DROP TABLE "Customer"'))
    loaded.run("verify", quick=True, expect=3)
    assert states(loaded)["Customer"] == ("failed", "failed")

    loaded.copy(loaded.customers(), loaded.entries([1, 3]))
    loaded.sync(tables=("Customer",))
    assert states(loaded) == {"Customer": ("current", "ok"), "GL_Entry": ("changed", "pending")}
