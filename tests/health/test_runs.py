"""What the status says of schedules that have not started, and of runs that failed as a whole."""

import os
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from bcdesk.health.tables import next_due_time
from bcdesk.model.events import Waiting
from bcdesk.project import ScheduleSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from tests.health.conftest import NIGHT, SYNC, codes, health
from tests.support.alerts import age_runs, killed
from tests.support.clock import FakeClock
from tests.support.databases import on

pytestmark = on("sqlite")


def verify_at(hours):
    return NIGHT.model_copy(update={"at": f"{datetime.now().astimezone() + timedelta(hours=hours):%H:%M}"})


@pytest.mark.parametrize("earlier", [verify_at(-10), verify_at(-3).model_copy(update={"enabled": False})])
def test_a_schedule_that_is_moved_or_switched_on_has_missed_no_earlier_turn(loaded, earlier):
    loaded.change(schedules=(SYNC, earlier))
    loaded.verify(schedule="Night")
    age_runs(loaded, hours=10)
    loaded.sync(schedule="Sync")

    loaded.change(schedules=(SYNC, verify_at(-3)))
    assert codes(loaded) == []
    loaded.sync(schedule="Sync")
    assert codes(loaded) == []
    assert any('"Night" has not started' in each.what for each in health(loaded, hours=23).concerns)


def test_another_edit_of_the_project_does_not_hide_a_dead_task(loaded):
    age_runs(loaded, hours=1)
    loaded.change(name="Renamed")

    assert any('"Sync" has not started' in each.what for each in health(loaded).concerns)


def test_the_default_verify_is_not_overdue_because_the_projects_file_is_old(site):
    site.copy(site.customers())
    os.utime(site.project.folder / "bcdesk.toml", (0, 10**9))
    site.sync(schedule="Sync")

    assert codes(site) == []


def test_a_verify_under_a_clock_that_was_ahead_does_not_stay_fresh(loaded):
    loaded.verify(schedule="Night")
    age_runs(loaded, days=-90)
    stored = loaded.value('SELECT "evidence" FROM "bcdesk_results"')
    loaded.sql('UPDATE "bcdesk_results" SET "evidence" = ?', stored.replace('verified":"2', 'verified":"3'))
    loaded.sync(schedule="Sync")

    found = health(loaded, days=2)
    assert any('"Night" has not started' in each.what for each in found.concerns)
    assert found.tables[0].values_verified < found.at


def test_evidence_that_is_damaged_counts_as_none(loaded):
    loaded.sql("""UPDATE "bcdesk_results" SET "evidence" = '{"values_verified": "garbage"}'""")

    assert health(loaded).tables[0].values_verified is None
    assert not loaded.sync().warnings


def test_a_killed_verify_is_named_with_its_schedule_and_the_way_out(loaded):
    with killed(loaded):
        loaded.verify(schedule="Night")
    loaded.sync(schedule="Sync")

    (concern,) = health(loaded).concerns
    assert concern.what.startswith('The schedule "Night" failed at ')
    assert "`bcdesk verify --repair`" in concern.next_step
    loaded.verify(repair=True)
    assert codes(loaded) == []


def test_the_task_of_a_removed_schedule_is_reported_once(loaded, hooks):
    hooks.add("webhook")
    for _ in range(2):
        loaded.sync(schedule="gone", expect=2)
        loaded.sync(schedule="Sync")

    (alert,) = hooks.got("webhook")
    assert "`bcdesk tasks install`" in alert["lines"][0]
    assert "schedule.unknown" not in codes(loaded, hours=26)
    loaded.sync()
    assert codes(loaded) == []


@pytest.mark.parametrize("typo", [{"tables": ("Nope",)}, {"companies": ("Nope",)}])
def test_a_typing_mistake_by_hand_is_no_concern(loaded, typo):
    loaded.sync(expect=2, **typo)

    assert codes(loaded) == []


def test_a_failed_verify_ends_with_its_schedule(loaded):
    loaded.bc.faults([{"kind": "status", "status": 400, "operation": "Rows"}])
    loaded.run("verify", schedule="Night", expect=1)
    assert codes(loaded) == ["status.verify_failed"]

    loaded.change(schedules=(ScheduleSettings(name="Sync", every="15m"),))
    assert codes(loaded) == []


def test_a_schedule_that_waits_in_vain_for_a_long_load_alerts_nobody(loaded):
    loaded.change(schedules=(SYNC.model_copy(update={"time_limit": "none"}),))
    clock, seen = FakeClock(), []

    def let_an_interval_pass(event):
        if isinstance(event, Waiting):
            clock.advance(15 * 60)

    def meet():
        run(loaded.project, RunRequest("sync", schedule="Sync", clock=clock), listener=let_an_interval_pass)
        seen.extend((each.code, each.is_under_way) for each in health(loaded).concerns)

    loaded.before("Rows", meet)
    loaded.load()

    assert seen == [("status.skipped", True)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX to set the time zone")
def test_the_hour_that_comes_twice_has_its_turns_twice(site):
    second_two = datetime(2027, 10, 31, 1, 0, 5, tzinfo=UTC)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
            time.tzset()
            assert next_due_time(SYNC, second_two) == datetime(2027, 10, 31, 1, 15, tzinfo=UTC)
    finally:
        time.tzset()
