from datetime import UTC, datetime, timedelta

import pytest

from bcdesk.health.status import check_status
from bcdesk.project import ScheduleSettings, TableSettings
from tests.support import alerts
from tests.support.alerts import age_runs, killed
from tests.support.databases import on
from tests.support.site import delete, insert, modify

sqlite = on("sqlite")
loaded = alerts.loaded


def codes(site, **later):
    return [concern.code for concern in check_status(site.project, datetime.now(UTC) + timedelta(**later)).concerns]


def test_status_counts_the_changes_that_are_waiting_and_writes_nothing(loaded, run):
    first, second = loaded.bc.rows(18, [1])[:2]
    loaded.steps(modify(18, first, {2: "New"}), delete(18, second))
    before = loaded.sql("SELECT * FROM bcdesk_bookmarks")

    found = run("status")

    (table,) = found["tables"]
    assert (found["healthy"], table["state"], table["rows"], table["waiting"]) == (True, "current", 40, 2)
    assert loaded.sql("SELECT * FROM bcdesk_bookmarks") == before
    loaded.change("monitor", max_waiting=1)
    assert [each["code"] for each in run("status", expect=3)["concerns"]] == ["status.waiting"]
    assert run("status", "--offline")["tables"][0]["waiting"] is None


@sqlite
def test_an_endpoints_waiting_changes_are_counted(site, run):
    site.copy(TableSettings(endpoint="api/v2.0/customers"))
    site.load()
    site.steps(insert(18, {1: "NEW"}))

    assert run("status")["tables"][0]["waiting"] == 1


@sqlite
def test_a_task_that_never_started_is_caught_before_its_tables_are_behind(loaded):
    assert codes(loaded, minutes=5) == []
    assert codes(loaded, minutes=30) == ["status.not_started"]
    assert codes(loaded, hours=2) == ["status.not_started", "status.behind"]
    loaded.change("monitor", stale_after="3h")
    assert "status.behind" not in codes(loaded, hours=2)


@sqlite
def test_one_schedules_runs_do_not_stand_for_anothers(loaded):
    loaded.change(schedules=(ScheduleSettings(name="A", every="15m"), ScheduleSettings(name="B", every="15m")))
    loaded.sync()
    age_runs(loaded, hours=1)
    loaded.sync(schedule="A")

    (concern,) = check_status(loaded.project).concerns
    assert '"B" has not started' in concern.what


@sqlite
def test_a_failed_table_and_a_deletion_over_the_limit_show_their_errors(loaded, run):
    loaded.limit(deleted_rows=5)
    loaded.steps({"do": "truncate", "table": 18})
    loaded.sync(expect=1)

    found = run("status", expect=3)

    assert [each["code"] for each in found["concerns"]] == ["status.held"]
    assert "would be deleted" in found["tables"][0]["last_error"]


@sqlite
def test_a_transaction_that_holds_the_high_watermark_for_long_is_caught(loaded):
    loaded.steps({"do": "begin", "transaction": "t"}, insert(18, {1: "OPEN"}, transaction="t"))
    loaded.sync()
    assert codes(loaded) == []
    loaded.steps({"do": "clock", "offset": 3600})
    assert codes(loaded) == ["status.transaction"]
    loaded.steps({"do": "commit", "transaction": "t"})
    assert codes(loaded) == []


@sqlite
@pytest.mark.parametrize(("days", "expected"), [(31, []), (30, ["secret.expiring"]), (-1, ["secret.expiring"])])
def test_a_secret_that_expires_is_caught(loaded, days, expected):
    now = datetime.now(UTC)
    loaded.change("source", secret_expires=now.astimezone().date() + timedelta(days))

    assert [concern.code for concern in check_status(loaded.project, now).concerns] == expected


@sqlite
def test_either_end_being_away_is_a_concern_and_no_crash(loaded, run):
    loaded.bc.faults([{"kind": "status", "status": 401}])
    assert [each["code"] for each in run("status", expect=3)["concerns"]] == ["sign_in.rejected"]
    loaded.change("destination", connect="sqlite:///bcdesk.toml")
    assert [each["code"] for each in run("status", expect=3)["concerns"]] == ["sql.no_database"]


@sqlite
def test_an_interrupted_run_and_a_table_never_loaded_are_caught(loaded):
    with killed(loaded):
        loaded.sync()
    loaded.copy(loaded.customers(), loaded.entries())

    assert codes(loaded) == ["status.unloaded", "run.interrupted"]
