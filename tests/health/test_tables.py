"""Which stored facts belong to which of the project's tables and companies."""

import threading
from datetime import UTC, datetime

import pytest

from bcdesk.model.events import Planned
from bcdesk.project import TableSettings
from tests.health.conftest import codes, health, states
from tests.support.alerts import DENY
from tests.support.databases import on
from tests.support.site import CUSTOMER_FIELDS, delete

BOTH = on("sqlite", "postgres")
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
@pytest.mark.parametrize("has_alerts", [False, True])
def test_any_run_brings_the_view_up_to_date_for_the_tables_that_it_did_not_copy(loaded, hooks, has_alerts):
    if has_alerts:
        hooks.add("webhook")
    loaded.copy(loaded.customers(), loaded.entries())
    loaded.sync()
    loaded.sql(loaded.database.pick(postgres='DROP TABLE "Customer" CASCADE', other='DROP TABLE "Customer"'))
    loaded.run("verify", quick=True, expect=3)
    assert states(loaded)["Customer"] == ("failed", "failed")

    loaded.copy(loaded.customers(), loaded.entries([1, 3]))
    loaded.sync(tables=("Customer",))
    assert states(loaded) == {"Customer": ("current", "ok"), "GL_Entry": ("changed", "pending")}


@BOTH
def test_a_column_that_was_emptied_for_all_companies_is_missed_in_each(site):
    first, second = site.bc.companies[:2]
    site.change("source", companies=(first, second))
    site.copy(site.customers([1, 2, 102]))
    site.sync()
    for fields in ([1, 2], [1, 2, 102]):
        site.copy(site.customers(fields))
        site.sync(companies=(first,))

    assert [each.state for each in health(site).tables] == ["current", "changed"]


@BOTH
def test_a_filter_whose_dates_move_is_as_old_as_they_are(site):
    site.copy(site.entries(view="WHERE(Posting Date=FILTER(..{today}))"))
    site.steps({"do": "clock", "offset": 7200})
    site.sync()

    assert health(site).tables[0].as_of <= datetime.now(UTC)


@BOTH
def test_a_verify_does_not_call_a_table_with_leftovers_equal(site, cli):
    site.copy(site.customers(keep_deleted=True))
    site.sync()
    site.steps(delete(18, ["10000"]))
    site.sync()
    site.copy(site.customers())
    site.sync()

    assert "is equal" not in cli("verify", "--project", site.project.folder).output
    cli("leftovers", "--remove", "--project", site.project.folder)
    assert "is equal" in cli("verify", "--project", site.project.folder).output


@BOTH
def test_a_table_that_is_for_none_of_the_projects_companies_fails(loaded):
    loaded.copy(loaded.customers(companies=(loaded.bc.companies[1],)))
    loaded.sync(expect=2)

    assert (shown(loaded), "status.failed" in codes(loaded)) == ([("Customer", "failed")], True)


@on("postgres")
@pytest.mark.parametrize(("command", "schedule"), [("sync", "Sync"), ("verify", "Night")])
def test_a_failure_that_the_database_cannot_record_is_still_a_concern(loaded, command, schedule):
    alter = f'ALTER DATABASE "{loaded.value("SELECT current_database()")}" SET default_transaction_read_only ='
    loaded.sql(f"{alter} on")
    loaded.run(command, schedule=schedule, expect=1)
    (concern,) = health(loaded).concerns
    assert (concern.code.startswith("sql."), f'"{schedule}" failed' in concern.what) == (True, True)

    loaded.sql(f"{alter} off")
    loaded.run(command, tables=("Customer",))
    assert codes(loaded) == []


@on("postgres")
def test_tables_that_load_side_by_side_do_not_both_create_their_companys_schema(site):
    site.change("destination", schema_per_company=True)
    site.copy(site.customers(), site.entries())
    schemas = []
    query = "SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'CRONUS%%'"

    site.sync(listener=lambda event: isinstance(event, Planned) and schemas.append(site.value(query)))

    assert schemas == [1]


@BOTH
def test_a_run_makes_the_view_again(loaded):
    loaded.sql('DROP VIEW "bcdesk_status"')
    loaded.sync()

    assert states(loaded) == {"Customer": ("current", "ok")}


@BOTH
def test_a_repair_that_stops_while_it_loads_a_new_field_leaves_the_table_unhealthy(site):
    site.copy(TableSettings(table=18))
    site.sync()
    site.steps({"do": "add_field", "table": 18, "field": 50_000, "name": "Tier", "type": "Integer"})
    site.bc.faults([{"kind": "status", "status": 400, "operation": "Rows"}])
    site.run("verify", repair=True, expect=1)
    assert codes(site) == ["status.changed"]

    site.bc.faults([])
    site.verify(repair=True)
    assert codes(site) == []
