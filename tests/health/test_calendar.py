"""A table is behind once its schedules' own calendars say that a turn was missed."""

from datetime import datetime, time, timedelta

import pytest

from bcdesk.health.notifications import send_notifications
from bcdesk.health.status import check_status
from bcdesk.journal import list_runs
from bcdesk.journal.files import new_run_id
from bcdesk.model.events import Planned
from bcdesk.project import ScheduleSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from tests.health.conftest import codes, health, states
from tests.histories.health.clock import Clock
from tests.support.databases import on

BOTH = on("sqlite", "postgres")
OFFICE_HOURS = ScheduleSettings(name="Office", every="15m", at="06:00", until="22:00", days=("mon-fri",))
NIGHTLY = ScheduleSettings(name="Nightly", at="02:00")


def two_weeks_ago(day, hour, minute=0, second=0):
    """On the server's clock. Monday is 0."""
    today = datetime.now().astimezone().date()
    return datetime.combine(today + timedelta(day - today.weekday() - 14), time(hour, minute, second)).astimezone()


def sync_at(site, moment):
    site.steps({"do": "clock", "offset": (moment - datetime.now().astimezone()).total_seconds()})
    site.sync()


@BOTH
@pytest.mark.parametrize(
    ("schedule", "synced", "still_current", "behind"),
    [
        (OFFICE_HOURS, (0, 10), (0, 11, 10), (0, 11, 20)),
        (OFFICE_HOURS, (0, 22), (1, 6, 55), (1, 7, 5)),
        (OFFICE_HOURS, (4, 22), (7, 6, 55), (7, 7, 5)),
        (NIGHTLY, (0, 2), (1, 2, 55), (1, 3, 5)),
        (NIGHTLY, (0, 14), (1, 2, 55), (1, 3, 5)),
    ],
)
def test_a_table_is_behind_once_the_next_turn_has_had_its_time(site, schedule, synced, still_current, behind):
    site.change(schedules=(schedule,))
    site.copy(site.customers())
    sync_at(site, two_weeks_ago(*synced))

    found = [check_status(site.project, two_weeks_ago(*each), ask_bc=False) for each in (still_current, behind)]

    assert [each.tables[0].state for each in found] == ["current", "behind"]
    assert [each.code for each in found[1].concerns] == ["status.behind"]


@BOTH
@pytest.mark.parametrize(("minutes_behind", "state"), [(15, "current"), (59, "current"), (70, "behind")])
def test_a_clock_in_bc_that_is_a_little_behind_does_not_make_a_turn_seem_missed(
    site, monkeypatch, minutes_behind, state
):
    now = two_weeks_ago(0, 12)
    clock = Clock(monkeypatch, now)
    site.change(schedules=(ScheduleSettings(name="Daily", at=f"{now:%H:%M}"),))
    site.copy(site.customers())
    site.steps({"do": "clock", "offset": -60 * minutes_behind})
    site.sync()

    assert check_status(site.project, clock.now() + timedelta(hours=10), ask_bc=False).tables[0].state == state


def test_the_view_falls_behind_without_any_run(site):
    site.change(schedules=(OFFICE_HOURS,))
    site.copy(site.customers())
    site.sync()
    assert states(site) == {"Customer": ("current", "ok")}

    site.sql("""UPDATE "bcdesk_results" SET "behind_after" = '2020-01-01 00:00:00.000'""")
    assert site.value('SELECT "state" FROM "bcdesk_status"') == "behind"


@BOTH
def test_a_run_that_hangs_does_not_keep_its_table_current(site):
    site.change(schedules=(ScheduleSettings(name="Often", every="15m"),))
    site.copy(site.customers())
    site.sync(schedule="Often")
    seen = []

    site.sync(schedule="Often", listener=lambda e: isinstance(e, Planned) and seen.append(codes(site, days=2)))

    assert seen == [["status.behind"]]


@BOTH
def test_each_table_and_company_goes_by_its_most_frequent_schedule(site):
    first, second = site.bc.companies[:2]
    site.change("source", companies=(first, second))
    site.copy(site.customers(), site.entries(companies=(second,)))
    often = ScheduleSettings(name="Often", every="15m", tables=("18",), companies=(first,))
    site.change(schedules=(often, NIGHTLY))
    assert [each.state for each in health(site).tables] == ["unloaded"] * 3
    sync_at(site, two_weeks_ago(0, 12))

    def behind(*when):
        found = check_status(site.project, two_weeks_ago(*when), ask_bc=False)
        return [(each.output, each.company) for each in found.tables if each.state == "behind"]

    assert behind(0, 13) == []
    assert behind(0, 14) == [("Customer", first)]
    assert behind(1, 4) == [("Customer", first), ("Customer", second), ("GL_Entry", second)]


@on("sqlite")
def test_a_clock_in_bc_that_is_ahead_keeps_no_table_current(loaded):
    sync_at(loaded, datetime.now().astimezone() + timedelta(days=30))

    assert "status.behind" in codes(loaded, hours=2)


@BOTH
@pytest.mark.parametrize("schedule", ["Sync", ""])
@pytest.mark.parametrize("has_record", [True, False])
def test_a_later_good_run_ends_a_failure_from_when_the_clock_was_ahead(loaded, schedule, has_record):
    in_a_month = f"{datetime.now().astimezone() + timedelta(days=31):%Y%m%d}{new_run_id('sync')[8:]}"
    loaded.bc.faults([{"kind": "status", "status": 400}])
    assert run(loaded.project, RunRequest("sync", schedule=schedule), run_id=in_a_month).status == "failed"
    loaded.bc.faults([])
    assert codes(loaded)

    good = loaded.sync(schedule=schedule)
    if not has_record:
        (loaded.project.logs / "runs.json").write_text("damaged")

    assert codes(loaded) == []
    assert list_runs(loaded.project.logs)[0].run == good.run


@BOTH
def test_a_first_load_is_not_healthy_yet_and_is_reported_only_if_it_hangs(site, hooks):
    hooks.add("webhook")
    site.change(schedules=(ScheduleSettings(name="Often", every="15m"),))
    site.copy(site.customers())
    seen = []

    def watch(event):
        for hours in (1, 3) if isinstance(event, Planned) else ():
            send_notifications(site.project, found := health(site, hours=hours))
            seen.append((found.is_healthy, len(hooks.got("webhook"))))

    site.sync(schedule="Often", listener=watch)

    assert seen == [(False, 0), (False, 1)]
