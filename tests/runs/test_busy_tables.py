"""A scheduled run that meets a table which another run holds."""

import threading
from contextlib import ExitStack, contextmanager

import pytest

from bcdesk.diagnostics.purge import purge
from bcdesk.health.status import check_status
from bcdesk.model.events import TableFinished, Waiting
from bcdesk.planning.connect import open_destination
from bcdesk.project import ScheduleSettings
from tests.runs.test_hooks_and_secrets import COUNT, times_run
from tests.support.alerts import in_days
from tests.support.clock import FakeClock
from tests.support.databases import on
from tests.support.site import insert

NIGHT = ScheduleSettings(name="Night", at="02:00")
OFTEN = ScheduleSettings(name="Often", every="15m")
PROOF = ScheduleSettings(name="Proof", at="03:00", command="verify")


@pytest.fixture
def two(site):
    site.limit(brief_lock_seconds=0, verify_lock_seconds=0, lock_poll_seconds=0.01)
    site.copy(site.customers(), site.table(15, "Account", [1, 2]))
    site.change(schedules=(NIGHT, OFTEN, PROOF))
    site.load()
    site.run("verify")
    site.steps(insert(18, {1: "NEW"}))
    return site


@pytest.fixture
def time_is_up():
    """The arguments that make a run reach its time limit as soon as it waits."""
    clock = FakeClock()
    return {"clock": clock, "listener": when_waiting(clock.fire_timers)}


def when_waiting(action):
    return lambda event: isinstance(event, Waiting) and action()


@contextmanager
def holding(site, *outputs):
    with open_destination(site.project) as destination, ExitStack() as locks:
        for output in outputs:
            locks.enter_context(destination.lock(output))
        yield locks


def codes(site):
    return sorted(each.code for each in check_status(site.project, ask_bc=False).concerns)


def statuses(state):
    return {unit.output: each.status for unit, each in state.tables.items()}


@on("sqlite", "postgres")
def test_it_does_the_other_tables_first_and_the_busy_one_when_that_is_free(two):
    two.change("after", command=COUNT)
    two.change("source", max_requests=1)
    two.copy(*two.project.settings.tables, two.entries())

    def release():
        assert {e.table_company.output for e in two.events if isinstance(e, TableFinished)} == {"Account", "GL_Entry"}
        two.steps(insert(18, {1: "MEANWHILE"}))
        locks.close()

    with holding(two, "Customer") as locks:
        state = two.sync(schedule="Night", listener=when_waiting(release))

    assert set(statuses(state).values()) == {"done"}
    assert (two.differences(), times_run(two), codes(two)) == ([], 1, [])


@on("sqlite", "postgres")
def test_work_that_the_time_limit_cut_off_is_told_and_stays_owed(two, hooks, time_is_up):
    hooks.add("webhook")
    hooks.add("heartbeat")
    two.change("after", command=COUNT, schedules=("Night",))

    with holding(two, "Customer"):
        state = two.sync(schedule="Night", expect=1, **time_is_up)

    assert statuses(state) == {"Customer": "busy", "Account": "done"}
    assert codes(two) == ["status.after_owed", "status.skipped"]
    (alert,) = hooks.got("webhook")
    assert "Another run is writing Customer" in " ".join(alert["lines"])
    assert (hooks.got("heartbeat"), times_run(two)) == ([], 0)

    two.sync(tables=("Account",))
    purge(two.project, now=in_days(900))
    assert (times_run(two), "status.skipped" in codes(two)) == (0, True)
    for _ in range(2):
        two.sync(schedule="Often")
    assert (times_run(two), codes(two)) == (1, [])
    assert (codes(two), hooks.got("webhook")[-1]["title"]) == ([], "recovered")


@on("sqlite")
def test_it_exits_with_4_if_every_table_stayed_busy(two, time_is_up):
    with holding(two, "Customer", "Account"):
        assert two.sync(schedule="Night", expect=4, **time_is_up).status == "busy"
    assert codes(two) == ["status.skipped"]

    two.sync(tables=("Customer",))
    two.sync(tables=("Account",))
    two.sync(tables=("Account",))
    purge(two.project, now=in_days(900))
    assert codes(two) == []


@on("sqlite")
def test_a_verify_with_no_time_limit_waits_until_its_next_turn_and_no_sync_makes_up_for_it(two):
    two.sync()
    clock = FakeClock()
    clock.freeze()

    with holding(two, "Customer"):
        two.run("verify", schedule="Proof", expect=1, clock=clock, listener=when_waiting(lambda: clock.advance(3600)))
    assert sum(isinstance(event, Waiting) for event in two.events) == 24

    two.sync()
    assert codes(two) == ["status.skipped"]
    two.run("verify", tables=("Customer",))
    assert codes(two) == []


@on("sqlite")
def test_a_cancel_ends_the_wait(two):
    stop = threading.Event()
    with holding(two, "Customer"):
        two.sync(schedule="Night", stop=stop, listener=when_waiting(stop.set), expect=130)


@on("sqlite")
@pytest.mark.parametrize("schedule", ["", "Live"])
def test_a_run_by_hand_and_a_cycle_of_seconds_skip_a_busy_table(two, schedule):
    two.change(schedules=(ScheduleSettings(name="Live", every="5s"),))
    two.change("after", command=COUNT)
    with holding(two, "Customer"):
        state = two.sync(schedule=schedule)

    assert (statuses(state), codes(two)) == ({"Customer": "busy", "Account": "done"}, [])
