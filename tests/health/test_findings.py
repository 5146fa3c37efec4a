"""What a verify finds, or fails to find out, stands until a check that could have seen it passes."""

import pytest

from bcdesk.project import TableSettings
from tests.health.conftest import NIGHT, SYNC, codes, edit_a_name, health, states
from tests.support.databases import on
from tests.support.site import CUSTOMER_FIELDS, delete, insert, modify

BOTH = on("sqlite", "postgres")
HEALTHY, DIFFERENT = {"Customer": ("current", "ok")}, {"Customer": ("different", "different")}
REFUSAL = {"kind": "status", "status": 400, "operation": "Rows"}
NEW_APP = {"do": "install_app", "id": "11111111-2222-3333-4444-555555555555", "name": "Add-on", "publisher": "Partner"}


def test_an_edited_value_stays_a_finding_through_a_quick_verify_and_a_sync(loaded):
    edit_a_name(loaded)
    loaded.verify(expect=3)
    assert loaded.verify(quick=True, repair=True).is_equal
    loaded.sync()

    assert (states(loaded), codes(loaded)) == (DIFFERENT, ["status.different"])
    assert loaded.value('SELECT "verify_result" FROM "bcdesk_status"') == "0 missing, 0 extra, 1 different"

    loaded.verify(repair=True)
    assert (states(loaded), codes(loaded)) == (HEALTHY, [])


@BOTH
def test_a_quick_verify_ends_a_finding_that_it_could_have_seen(loaded):
    loaded.sql("""DELETE FROM "Customer" WHERE "No" = '10000'""")
    loaded.verify(expect=3)
    loaded.sync()
    assert states(loaded) == DIFFERENT

    loaded.verify(quick=True)
    assert states(loaded) == HEALTHY


@BOTH
def test_a_quick_finding_does_not_replace_one_in_values(loaded):
    edit_a_name(loaded)
    loaded.verify(expect=3)
    loaded.sql("""DELETE FROM "Customer" WHERE "No" = '20000'""")
    loaded.verify(quick=True, expect=3)
    loaded.verify(quick=True, repair=True)

    assert states(loaded) == DIFFERENT


@BOTH
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_reload_for_a_new_field_keeps_no_earlier_result(loaded, is_edited):
    if is_edited:
        edit_a_name(loaded)
    loaded.verify(expect=3 if is_edited else 0)
    loaded.copy(loaded.customers([*CUSTOMER_FIELDS, 102]))
    loaded.load()

    assert (states(loaded), loaded.differences()) == (HEALTHY, [])
    assert loaded.sql('SELECT "last_verified_at", "verify_result" FROM "bcdesk_status"') == [(None, None)]
    assert health(loaded).tables[0].verified is None


@BOTH
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_fill_keeps_a_difference_in_another_column_but_no_earlier_proof(loaded, is_edited):
    if is_edited:
        edit_a_name(loaded)
    loaded.verify(expect=3 if is_edited else 0)
    loaded.copy(loaded.customers([*CUSTOMER_FIELDS, 102]))
    loaded.sync()

    assert states(loaded) == (DIFFERENT if is_edited else HEALTHY)
    assert len(loaded.differences()) == is_edited
    assert (health(loaded).tables[0].verified is not None) == is_edited


@BOTH
def test_a_sync_that_compares_all_of_an_endpoints_values_ends_its_finding(site):
    site.copy(TableSettings(endpoint="api/v2.0/customers", output="Customer"))
    site.sync()
    site.sql("""UPDATE "Customer" SET "displayName" = 'Edited'""")
    site.verify(expect=3)
    assert states(site) == DIFFERENT

    assert site.sync().row_counts.updated == 40
    assert states(site) == HEALTHY


@BOTH
def test_a_scheduled_verify_that_fails_is_a_concern_until_one_that_compares_values_passes(loaded, hooks):
    hooks.add("webhook")
    loaded.bc.faults([REFUSAL])
    loaded.run("verify", schedule="Night", expect=1)
    loaded.bc.faults([])
    loaded.sync(schedule="Sync")
    loaded.verify(quick=True)

    assert (states(loaded), codes(loaded)) == ({"Customer": ("unproved", "unproved")}, ["status.verify_failed"])
    loaded.verify(schedule="Night")
    assert states(loaded) == HEALTHY
    assert [each["event"] for each in hooks.got("webhook")] == ["problem", "recovery"]


@BOTH
def test_a_scheduled_verify_that_reaches_no_table_is_a_concern_that_no_sync_ends(loaded):
    loaded.bc.faults([{"kind": "status", "status": 400}])
    code = loaded.run("verify", schedule="Night", expect=1).problem.code
    loaded.bc.faults([])
    loaded.sync()
    assert codes(loaded) == [code]

    loaded.verify(quick=True)
    assert codes(loaded) == [code]
    loaded.verify()
    assert codes(loaded) == []


@on("sqlite")
def test_a_verify_by_hand_that_fails_is_no_concern(loaded):
    loaded.bc.faults([REFUSAL])
    loaded.run("verify", expect=1)

    assert codes(loaded) == []


@BOTH
def test_a_repair_is_reported_once_and_shown_for_a_week(loaded, hooks, run, cli):
    hooks.add("webhook")
    edit_a_name(loaded)
    loaded.verify(schedule="Night")
    loaded.sync()
    loaded.verify(schedule="Night")

    (alert,) = hooks.got("webhook")
    assert (alert["event"], "0 missing, 0 extra and 1 different" in alert["lines"][0]) == ("repair", True)
    assert "Edited" not in str(alert)
    status = run("status")
    assert (status["healthy"], [each["code"] for each in status["notices"]]) == (True, ["status.repaired"])
    assert "A verify repaired Customer" in cli("status", "--project", loaded.project.folder).stdout
    assert health(loaded, days=8).notices == []

    edit_a_name(loaded)
    loaded.verify(schedule="Night")
    assert [each["event"] for each in hooks.got("webhook")] == ["repair", "repair"]


@on("sqlite")
def test_a_channel_that_was_down_hears_of_a_repair_later(loaded, hooks):
    hooks.add("webhook")
    hooks.status = 503
    edit_a_name(loaded)
    loaded.verify(repair=True)
    hooks.status = 200
    hooks.requests.clear()
    loaded.sync()
    loaded.sync()

    assert [each["event"] for each in hooks.got("webhook")] == ["repair"]


@on("sqlite")
def test_a_deletion_since_the_last_sync_is_no_repair_and_no_concern(loaded):
    loaded.steps(delete(18, ["10000"], logged=False))
    assert loaded.verify().undated == 1
    assert (states(loaded), codes(loaded)) == ({"Customer": ("unproved", "unproved")}, [])
    loaded.sync()
    assert states(loaded) == HEALTHY

    loaded.steps(delete(18, ["20000"], logged=False))
    loaded.verify(repair=True)
    assert (states(loaded), health(loaded).notices) == (HEALTHY, [])


@BOTH
def test_values_are_as_old_as_their_load_or_their_last_full_verify(loaded):
    def values_verified():
        return health(loaded).tables[0].values_verified

    at_load = values_verified()
    assert at_load == health(loaded).tables[0].as_of
    loaded.sync()
    loaded.verify(quick=True)
    assert values_verified() == at_load

    loaded.verify()
    assert values_verified() > at_load
    assert loaded.value('SELECT "values_verified_at" FROM "bcdesk_status"') is not None


@on("sqlite")
def test_values_that_go_unverified_for_too_long_are_a_concern(loaded):
    loaded.change(schedules=(SYNC.model_copy(update={"enabled": False}),))
    loaded.change("monitor", stale_after="31d", verify_within="10d")
    assert (codes(loaded, days=9), codes(loaded, days=11)) == ([], ["status.unverified"])

    loaded.change("monitor", verify_within="none")
    assert codes(loaded, days=11) == []


@BOTH
def test_a_change_of_apps_is_a_concern_if_no_schedule_verifies(loaded):
    loaded.steps(NEW_APP | {"version": "1.0.0.0"})
    loaded.sync()
    assert codes(loaded) == []

    loaded.change(schedules=(SYNC, NIGHT.model_copy(update={"quick": True})))
    loaded.verify(schedule="Night")
    assert (states(loaded), codes(loaded)) == ({"Customer": ("unproved", "unproved")}, ["status.unverified"])
    loaded.verify()
    assert codes(loaded) == []


@BOTH
def test_a_dropped_table_that_a_verify_makes_again_is_reported(loaded):
    loaded.sql(loaded.database.pick(postgres='DROP TABLE "Customer" CASCADE', other='DROP TABLE "Customer"'))
    loaded.verify(schedule="Night")

    (notice,) = health(loaded).notices
    assert ("was loaded again" in notice.what, codes(loaded)) == (True, [])


@BOTH
@pytest.mark.parametrize("modified_at", ["", "none"])
def test_the_night_reports_no_ordinary_change_of_an_endpoint_as_a_repair(site, modified_at):
    site.change(schedules=(SYNC, NIGHT))
    site.copy(TableSettings(endpoint="api/v2.0/customers", output="Customer", modified_at=modified_at))
    site.sync()
    site.steps(insert(18, {1: "NEW"}), modify(18, ["10000"], {2: "Changed"}), delete(18, ["20000"]))
    site.verify(schedule="Night")
    assert (health(site).notices, codes(site)) == ([], [])

    site.sync()
    site.sql("""UPDATE "Customer" SET "displayName" = 'Edited' WHERE "number" = '10000'""")
    assert site.verify(schedule="Night").different == 1
    site.sql("""DELETE FROM "Customer" WHERE "number" = '10000'""")
    assert site.verify(schedule="Night").missing == 1
    assert len(health(site).notices) == 1


@BOTH
def test_a_verify_that_leaves_an_endpoints_rows_undated_has_not_verified_its_values(site):
    site.change(schedules=(SYNC, NIGHT.model_copy(update={"repair": False})))
    site.copy(TableSettings(endpoint="api/v2.0/customers", output="Customer", modified_at="none"))
    site.sync()
    at_load = health(site).tables[0].values_verified
    site.steps(modify(18, ["10000"], {2: "Changed"}))

    assert site.verify(schedule="Night").undated == 1
    assert health(site).tables[0].values_verified == at_load
