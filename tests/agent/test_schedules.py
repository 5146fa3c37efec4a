"""An agent on the project's own schedules."""

import json
from dataclasses import replace
from datetime import timedelta

import pytest

from bcdesk.health.status import check_status
from bcdesk.journal import list_runs
from bcdesk.model.limits import RunLimits
from bcdesk.planning.connect import open_destination
from bcdesk.project import ExportSettings
from bcdesk.project.operations import AfterSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from tests.agent.conftest import LIVE, NIGHT, at, has_customer, journals, set_schedules, until
from tests.reporting.conftest import create_reports
from tests.support.databases import on
from tests.support.site import delete, insert, modify


def test_changes_arrive_by_themselves(live, agent):
    running = agent()
    running.wait_for_runs("Live", 1)
    live.steps(insert(18, {1: "NEW", 2: "Alpha"}), modify(18, ["10000"], {2: "Beta"}), delete(18, ["20000"]))

    running.wait_for_runs("Live", 2)

    assert has_customer(live, "NEW")
    assert running.stop() is None
    assert live.differences() == []
    assert running.state.status == "stopped"


@on("sqlite")
def test_quiet_cycles_leave_two_journals_and_one_heartbeat(live, agent, hooks):
    hooks.add("heartbeat")
    running = agent()
    running.wait_for_runs("Live", 4)

    assert len(hooks.got("heartbeat")) == 1
    assert len(list_runs(live.project.logs)) <= 3  # The third is the one that is running.
    assert check_status(live.project).is_healthy
    running.stop()
    asked = [name for name, _ in live.bc.requests]
    assert " Company Info Fields Counts Company " in " ".join(asked)
    hooks.requests.clear()
    agent(quiet_cycles=0)
    until(lambda: len(hooks.got("heartbeat")) >= 3)
    assert len(journals(live)) >= 3


@on("sqlite")
def test_a_failure_among_quiet_cycles_keeps_its_journal_and_is_told_at_once(site, agent, hooks):
    site.copy(site.customers(), site.entries())
    set_schedules(site, LIVE)
    hooks.add("webhook")
    running = agent()
    running.wait_for_runs("Live", 2)

    site.steps({"do": "permission", "table": 17, "access": "deny"}, insert(18, {1: "NEW"}))
    until(lambda: hooks.got("webhook") and has_customer(site, "NEW"))
    running.wait_for_runs("Live", 2)
    site.steps({"do": "permission", "table": 17, "access": "allow"})
    until(lambda: len(hooks.got("webhook")) == 2)
    running.stop()

    assert [each["event"] for each in hooks.got("webhook")] == ["problem", "recovery"]
    assert [state.status for state in journals(site)][:3] == ["done", "partial", "done"]


@on("sqlite")
def test_it_waits_ever_longer_while_bc_is_away_and_then_catches_up(live, agent):
    live.change("source", retries=0)
    running = agent(frozen=True, first_backoff=5, longest_backoff=25)
    until(lambda: running.schedule("Live").last_status)

    def run_after(seconds):
        before = running.schedule("Live").last_at
        running.clock.advance(seconds + 0.01)
        return until(lambda: (state := running.schedule("Live")).last_at > before and state)

    live.bc.faults([{"kind": "status", "status": 503}])
    live.steps(insert(18, {1: "NEW"}))
    state, pauses = run_after(1), []
    for _ in range(4):
        pauses.append(state.next_at - state.last_at)
        state = run_after(pauses[-1])
    assert state.problem.code == "bc.unavailable"
    assert [*pauses, state.next_at - state.last_at] == pytest.approx([5, 10, 20, 25, 25])

    live.bc.faults([])
    assert run_after(25).last_status == "done"
    assert has_customer(live, "NEW")


@on("postgres")
def test_a_nightly_run_that_finds_the_database_away_is_tried_again(site, agent):
    site.copy(site.customers())
    set_schedules(site, NIGHT)
    site.change("destination", connect="postgresql://owner@127.0.0.1:1/none")
    running = agent(at("01:00"))
    running.clock.set_time(at("02:00:01"))

    running.wait_for_runs("Night", 2)
    assert running.schedule("Night").problem.code == "sql.unreachable"
    site.change("destination", connect=site.database.connect)

    until(lambda: running.schedule("Night").last_status == "done")
    assert site.differences() == []


@on("sqlite")
def test_a_wrong_password_is_not_tried_every_second(live, agent, monkeypatch):
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "wrong")
    running = agent(frozen=True)

    failed = until(lambda: (state := running.schedule("Live")).problem and state)

    assert failed.problem.code == "sign_in.rejected"
    assert failed.next_at - failed.last_at == pytest.approx(300)


@on("sqlite")
def test_a_clock_that_is_put_back_does_not_stop_the_cycle(live, agent):
    running = agent(at("02:59:50"))
    running.wait_for_runs("Live", 1)

    running.clock.set_time(at("02:00"))
    live.steps(insert(18, {1: "NEW"}))

    until(lambda: has_customer(live, "NEW"))


@on("sqlite")
def test_a_run_that_a_stop_cut_short_is_made_up_for_once(site, agent, gate):
    site.copy(site.customers())
    set_schedules(site, NIGHT | {"command": "load"})
    held, first = gate("Rows"), agent(at("01:00"))
    assert not first.schedule("Night").running
    first.clock.set_time(at("03:00"))
    until(lambda: held.waiting)
    first.stop()
    held.open()

    second = agent(at("03:10"))
    until(lambda: second.schedule("Night").last_status == "done")
    second.stop()
    third = agent(at("03:20")).schedule("Night")

    assert (third.is_pending, third.running, third.last_status) == (False, False, "")
    assert [state.status for state in journals(site)] == ["cancelled", "done"]


@on("sqlite")
def test_what_came_due_while_no_agent_ran_is_run_at_its_start(site, agent):
    site.copy(site.customers())
    set_schedules(site, NIGHT)
    agent(at("01:00")).stop()

    running = agent(at("01:00") + timedelta(days=2))

    until(lambda: running.schedule("Night").last_status == "done")
    assert len(journals(site)) == 1


@on("sqlite")
def test_it_runs_the_maintenance_commands(site, agent, hooks):
    site.copy(site.customers())
    commands = ["status", "logcheck", "purge", "push", "support"]
    set_schedules(site, *(NIGHT | {"name": name, "command": name} for name in commands))
    site.change("monitor", fleet="fleet")
    site.project.path("fleet").mkdir()
    hooks.add("webhook")
    running = agent(at("01:00"))

    running.clock.set_time(at("02:00:01"))

    until(lambda: [each.last_status for each in running.state.schedules] == ["done"] * 5)
    assert "Not loaded" in json.dumps(hooks.got("webhook"))
    assert any(site.project.path("fleet").iterdir())
    assert any(site.project.logs.glob("bcdesk-support-*.zip"))


@on("sqlite")
def test_a_nightly_run_waits_for_a_table_that_is_busy(site, agent):
    site.copy(site.customers(), site.entries())
    set_schedules(site, NIGHT)
    site.load()
    site.steps(insert(18, {1: "NEW"}))
    running = agent(at("01:00"), runs=RunLimits(brief_lock_seconds=0, lock_poll_seconds=0.1))

    with open_destination(site.project) as destination, destination.lock("Customer"):
        running.clock.set_time(at("02:00:01"))
        until(lambda: "another run is writing" in list_runs(site.project.logs)[0].journal.read_text("utf-8"))

    assert until(lambda: running.schedule("Night").last_status) == "done"
    assert has_customer(site, "NEW")


@on("sqlite")
def test_a_nightly_run_is_not_repeated_when_the_clock_is_put_back(site, agent):
    site.copy(site.customers())
    set_schedules(site, NIGHT | {"at": "02:30"}, NIGHT | {"name": "Later", "at": "02:45"})
    running = agent(at("02:00"))
    running.clock.set_time(at("02:31"))
    until(lambda: running.schedule("Night").last_status)

    running.clock.set_time(at("02:00"))
    until(lambda: running.schedule("Night").next_at == at("02:30").timestamp())
    running.clock.set_time(at("02:46"))
    until(lambda: running.schedule("Later").last_status)
    running.stop()

    assert [state.schedule for state in journals(site)] == ["night", "later"]


@on("sqlite")
def test_a_nightly_run_is_not_tried_all_day(site, agent):
    site.change("source", retries=0)
    set_schedules(site, NIGHT)
    site.bc.faults([{"kind": "status", "status": 503}])
    running = agent(at("01:00"), retry_window=0)
    running.clock.set_time(at("02:00:01"))

    failed = until(lambda: (state := running.schedule("Night")).problem and state)

    assert (failed.problem.retryable, failed.is_pending, failed.running) == (True, False, False)


def failures(site):
    return [each.code for each in check_status(site.project, ask_bc=False).concerns if each.key == "run:failed"]


@on("sqlite")
def test_a_cycle_that_repairs_the_work_after_a_run_keeps_the_proof(live, agent):
    live.change("after", sql="INSERT INTO refreshes VALUES (1)", only_if_changed=True)
    live.sql("CREATE TABLE refreshes (one)")
    running = agent()
    running.wait_for_runs("Live", 2)
    by_hand = live.project.settings.model_copy(update={"after": AfterSettings(sql="SELECT nothing")})
    until(lambda: run(replace(live.project, settings=by_hand), RunRequest("sync")).problem)
    assert failures(live) == ["after.failed"]

    live.steps(insert(18, {1: "NEW"}))
    until(lambda: live.value("SELECT count(*) FROM refreshes") == 2)
    running.wait_for_runs("Live", 3)

    assert failures(live) == []


@on("sqlite")
def test_a_journal_that_goes_ends_no_failure(live):
    live.change("source", retries=0)
    live.bc.faults([{"kind": "status", "status": 503}])
    for _ in range(2):
        live.sync(schedule="live", expect=1)

    list_runs(live.project.logs)[0].journal.unlink()

    assert failures(live) == ["bc.unavailable"]


@on("sqlite")
def test_one_token_serves_all_cycles_until_bc_refuses_it(live, agent, entra, authority, monkeypatch):
    live.change("source", **entra.settings | {"ca_file": str(authority.file), "auth": "s2s", "demo": False})
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", entra.secret)
    live.bc.accept_token = entra.tokens.__contains__
    running = agent()

    running.wait_for_runs("Live", 3)
    assert len(entra.tokens) == 1
    live.bc.accept_token = lambda token: token in entra.tokens[1:]
    running.wait_for_runs("Live", 3)

    assert len(entra.tokens) == 2
    assert {state.status for state in journals(live)} == {"done"}


@on("sqlite")
def test_a_project_of_only_exports_is_written_when_it_is_due(site, agent):
    site.change(tables=(), exports=(ExportSettings(name="Customers", table=18, to="out/customers.csv"),))
    set_schedules(site, {"name": "Files", "command": "export", "at": "06:00"})
    running = agent(at("05:59"), frozen=True)
    running.schedule("Files")
    assert not site.project.path("out").exists()

    running.clock.advance(61)

    running.wait_for_log(" in 1 export.")
    assert '"10000"' in site.project.path("out/customers.csv").read_text("utf-8-sig")
    assert check_status(site.project).is_healthy


@on("sqlite")
def test_a_reconcile_is_run_when_it_is_due(bc, database, site, agent):
    site.project = create_reports(bc, site.project.folder.with_name("books"), database, bc.companies[:1])
    set_schedules(site, {"name": "Tie", "command": "reconcile", "at": "06:00"})
    running = agent(at("05:59"), frozen=True)
    running.schedule("Tie")

    running.clock.advance(61)

    running.wait_for_log("8 of 8 checks passed.")
