"""An agent on the project's own schedules."""

import json
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from bcdesk.agent import jobs, loop
from bcdesk.agent import schedules as scheduled_work
from bcdesk.health.log_check import check_logs
from bcdesk.health.status import check_status
from bcdesk.journal import RunFiles, list_runs
from bcdesk.journal.agent import AgentFiles
from bcdesk.model.clock import local_now
from bcdesk.model.errors import Busy
from bcdesk.planning.connect import open_destination
from bcdesk.project import FILE_NAME, ScheduleSettings
from bcdesk.project.operations import AfterSettings
from bcdesk.runs import workers
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from tests.agent.conftest import concerns, journals, kill, schedules, until
from tests.support.databases import on
from tests.support.site import delete, insert, modify

LIVE = {"name": "Live", "every": "1s"}
NIGHT = {"name": "Night", "at": "02:00"}


def today(clock):
    return datetime.fromisoformat(f"{local_now().date()} {clock}")


def has(site, number):
    return "Customer" in site.database.tables() and site.sql('SELECT 1 FROM "Customer" WHERE "No" = ?', number)


@pytest.fixture
def live(site):
    site.copy(site.customers())
    schedules(site, LIVE)
    return site


def test_changes_arrive_by_themselves(live, agent):
    running = agent()
    running.cycles("Live", 1)
    live.steps(insert(18, {1: "NEW", 2: "Alpha"}), modify(18, ["10000"], {2: "Beta"}), delete(18, ["20000"]))

    running.cycles("Live", 2)

    assert has(live, "NEW")
    assert running.stop() is None
    assert live.differences() == []
    assert running.state.status == "stopped"


@on("sqlite")
def test_quiet_cycles_leave_two_journals_and_one_heartbeat(live, agent, hooks, monkeypatch):
    hooks.add("heartbeat")
    running = agent()
    running.cycles("Live", 4)

    assert len(hooks.got("heartbeat")) == 1
    assert len(list_runs(live.project.logs)) <= 3  # The third is the one that is running.
    assert check_status(live.project).is_healthy
    running.stop()
    asked = [name for name, _ in live.bc.requests]
    assert " Company Info Fields Counts Company " in " ".join(asked)
    hooks.requests.clear()
    agent()
    monkeypatch.setattr(scheduled_work, "NOTED_EVERY_SECONDS", 0)
    until(lambda: len(hooks.got("heartbeat")) >= 3)
    assert len(journals(live)) >= 3


@on("sqlite")
def test_a_failure_among_quiet_cycles_keeps_its_journal_and_is_told_at_once(site, agent, hooks):
    site.copy(site.customers(), site.entries())
    schedules(site, LIVE)
    hooks.add("webhook")
    running = agent()
    running.cycles("Live", 2)

    site.steps({"do": "permission", "table": 17, "access": "deny"}, insert(18, {1: "NEW"}))
    until(lambda: hooks.got("webhook") and has(site, "NEW"))
    running.cycles("Live", 2)
    site.steps({"do": "permission", "table": 17, "access": "allow"})
    until(lambda: len(hooks.got("webhook")) == 2)
    running.stop()

    assert [each["event"] for each in hooks.got("webhook")] == ["problem", "recovery"]
    assert [state.status for state in journals(site)][:3] == ["done", "partial", "done"]


@on("sqlite")
def test_it_waits_ever_longer_while_bc_is_away_and_then_catches_up(live, agent, monkeypatch):
    live.change("source", retries=0)
    running = agent()
    running.cycles("Live", 1)
    pauses, fail = [], jobs.Backoff.fail
    monkeypatch.setattr(jobs.Backoff, "fail", lambda self, *more: (fail(self, *more), pauses.append(self._pause)))
    monkeypatch.setattr(jobs, "LONGEST_PAUSE", 0.5)

    live.bc.faults([{"kind": "status", "status": 503}])
    live.steps(insert(18, {1: "NEW"}))
    until(lambda: len(pauses) >= 5)
    assert running.schedule("Live").problem.code == "bc.unavailable"
    live.bc.faults([])
    until(lambda: running.schedule("Live").last_status == "done")

    assert pauses[:5] == [0.1, 0.2, 0.4, 0.5, 0.5]
    assert has(live, "NEW")


@on("postgres")
def test_a_nightly_run_that_finds_the_database_away_is_tried_again(site, agent):
    site.copy(site.customers())
    schedules(site, NIGHT)
    site.change("destination", connect="postgresql://owner@127.0.0.1:1/none")
    running = agent(today("01:00"))
    running.set_clock(today("02:00:01"))

    running.cycles("Night", 2)
    assert running.schedule("Night").problem.code == "sql.unreachable"
    site.change("destination", connect=site.database.connect)

    until(lambda: running.schedule("Night").last_status == "done")
    assert site.differences() == []


@on("sqlite")
def test_a_wrong_password_is_not_tried_every_second(live, agent, monkeypatch):
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "wrong")
    running = agent()

    failed = until(lambda: (state := running.schedule("Live")).problem and state)

    assert failed.problem.code == "sign_in.rejected"
    assert failed.next_at - failed.last_at == pytest.approx(jobs.LONGEST_PAUSE, abs=5)


@on("sqlite")
def test_a_changed_project_is_picked_up_and_a_broken_one_stops_new_runs(live, agent, hooks):
    hooks.add("webhook")
    running = agent()
    running.cycles("Live", 1)
    live.copy(live.customers(), live.entries())
    until(lambda: "GL_Entry" in live.database.tables() and not running.schedule("Live").running)

    path = live.project.folder / FILE_NAME
    path.write_text(live.project.text + "[[tables", "utf-8")
    until(lambda: running.state.problem and hooks.got("webhook") and not running.schedule("Live").running)
    live.steps(insert(18, {1: "NEW"}))
    until(lambda: running.schedule("Live").owed)
    assert not has(live, "NEW")
    assert running.state.problem.code == "project.syntax"

    path.write_text(live.project.text, "utf-16")
    until(lambda: has(live, "NEW") and hooks.got("webhook")[-1]["event"] == "recovery")
    assert any("not valid TOML" in line.text for line in check_logs(live.project))


@on("sqlite")
def test_it_starts_with_a_project_that_it_cannot_run_and_waits_for_that_to_be_mended(live, agent):
    live.change("bundle", style="classic")
    running = agent()

    assert until(lambda: running.state.problem).code == "agent.classic"
    assert concerns(live) == ["agent.classic"]
    live.change("bundle", style="bcdesk")
    until(lambda: has(live, "10000"))


@on("sqlite")
def test_a_clock_that_is_put_back_does_not_stop_the_cycle(live, agent):
    running = agent(today("02:59:50"))
    running.cycles("Live", 1)

    running.set_clock(today("02:00"))
    live.steps(insert(18, {1: "NEW"}))

    until(lambda: has(live, "NEW"))


@on("sqlite")
def test_a_run_that_a_stop_cut_short_is_made_up_for_once(site, agent, gate):
    site.copy(site.customers())
    schedules(site, NIGHT | {"at": f"{local_now() + timedelta(hours=3):%H:%M}", "command": "load"})
    held, first = gate("Rows"), agent()
    assert not first.schedule("Night").running
    first.set_clock(local_now() + timedelta(hours=4))
    until(lambda: held.waiting)
    first.stop()
    held.open()

    second = agent()
    until(lambda: second.schedule("Night").last_status == "done")
    second.stop()
    third = agent().schedule("Night")

    assert (third.owed, third.running, third.last_status) == (False, False, "")
    assert [state.status for state in journals(site)] == ["cancelled", "done"]


@on("sqlite")
def test_what_came_due_while_no_agent_ran_is_run_at_its_start(site, agent):
    site.copy(site.customers())
    schedules(site, NIGHT | {"at": f"{local_now() + timedelta(hours=3):%H:%M}"})
    agent().stop()

    running = agent(local_now() + timedelta(days=2))

    until(lambda: running.schedule("Night").last_status == "done")
    assert len(journals(site)) == 1


@on("sqlite")
def test_it_does_the_chores(site, agent, hooks):
    site.copy(site.customers())
    chores = ["status", "logcheck", "purge", "push", "support"]
    schedules(site, *(NIGHT | {"name": name, "command": name} for name in chores))
    site.change("monitor", fleet="fleet")
    site.project.path("fleet").mkdir()
    hooks.add("webhook")
    running = agent(today("01:00"))

    running.set_clock(today("02:00:01"))

    until(lambda: [each.last_status for each in running.state.schedules] == ["done"] * 5)
    assert "Not loaded" in json.dumps(hooks.got("webhook"))
    assert any(site.project.path("fleet").iterdir())
    assert any(site.project.logs.glob("bcdesk-support-*.zip"))


@on("sqlite", "postgres")
def test_commands_share_the_folder_with_it(live, agent, cli, monkeypatch):
    monkeypatch.setattr(workers, "_BRIEF_PATIENCE", 20)
    here = ("--project", live.project.folder)
    running = agent()
    running.cycles("Live", 1)

    assert [cli(command, *here).exit_code for command in ("verify", "load", "sync")] == [0, 0, 0]
    second = cli("agent", *here)
    assert (second.exit_code, "already running" in second.stderr) == (4, True)
    with open_destination(live.project) as destination, until(lambda: _lock(destination)):
        until(lambda: running.schedule("Live").last_status == "busy")
        assert cli("agent", "status", *here).exit_code == 0
    until(lambda: running.schedule("Live").last_status == "done")


def _lock(destination):
    with ExitStack() as held, suppress(Busy):
        held.enter_context(destination.lock("Customer"))
        return held.pop_all()
    return None


@on("sqlite")
def test_a_nightly_run_waits_for_a_table_that_is_busy(site, agent, monkeypatch):
    monkeypatch.setattr(workers, "_BRIEF_PATIENCE", 0)
    site.copy(site.customers(), site.entries())
    schedules(site, NIGHT)
    site.load()
    site.steps(insert(18, {1: "NEW"}))
    running = agent(today("01:00"))

    with open_destination(site.project) as destination, destination.lock("Customer"):
        running.set_clock(today("02:00:01"))
        until(lambda: "another run is writing" in list_runs(site.project.logs)[0].journal.read_text("utf-8"))

    assert until(lambda: running.schedule("Night").last_status) == "done"
    assert has(site, "NEW")


@on("sqlite")
def test_a_nightly_run_is_not_repeated_when_the_clock_is_put_back(site, agent):
    site.copy(site.customers())
    schedules(site, NIGHT | {"at": "02:30"}, NIGHT | {"name": "Later", "at": "02:45"})
    running = agent(today("02:00"))
    running.set_clock(today("02:31"))
    until(lambda: running.schedule("Night").last_status)

    running.set_clock(today("02:00"))
    until(lambda: running.schedule("Night").next_at == today("02:30").timestamp())
    running.set_clock(today("02:46"))
    until(lambda: running.schedule("Later").last_status)
    running.stop()

    assert [state.schedule for state in journals(site)] == ["night", "later"]


@on("sqlite")
def test_a_nightly_run_is_not_tried_all_day(site, agent, monkeypatch):
    monkeypatch.setattr("bcdesk.agent.schedules.RETRY_SECONDS", 0)
    site.change("source", retries=0)
    schedules(site, NIGHT)
    site.bc.faults([{"kind": "status", "status": 503}])
    running = agent(today("01:00"))
    running.set_clock(today("02:00:01"))

    failed = until(lambda: (state := running.schedule("Night")).problem and state)

    assert (failed.problem.retryable, failed.owed, failed.running) == (True, False, False)


def failures(site):
    return [each.code for each in check_status(site.project, ask_bc=False).concerns if each.key == "run:failed"]


@on("sqlite")
def test_a_cycle_that_mends_the_work_after_a_run_keeps_the_proof(live, agent):
    live.change("after", sql="INSERT INTO refreshes VALUES (1)", only_if_changed=True)
    live.sql("CREATE TABLE refreshes (one)")
    running = agent()
    running.cycles("Live", 2)
    by_hand = live.project.settings.model_copy(update={"after": AfterSettings(sql="SELECT nothing")})
    until(lambda: run(replace(live.project, settings=by_hand), RunRequest("sync")).problem)
    assert failures(live) == ["after.failed"]

    live.steps(insert(18, {1: "NEW"}))
    until(lambda: live.value("SELECT count(*) FROM refreshes") == 2)
    running.cycles("Live", 3)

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
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX, where an open file can be deleted")
def test_it_outlasts_the_clearing_of_its_logs_and_tells_of_a_run_without_a_journal(site, agent, monkeypatch):
    schedules(site, NIGHT)
    running = agent(today("01:00"))
    with monkeypatch.context() as patch:
        patch.setattr(RunFiles, "journal", site.project.folder)
        running.set_clock(today("02:00:01"))
        until(lambda: running.schedule("Night").problem)

    site.project.logs.rename(site.project.path("old logs"))

    until(lambda: running.state.status == "running")
    assert concerns(site) == ["journal.unwritable"]


@on("sqlite")
def test_cancel_ends_a_run_and_not_the_agent(live, agent, gate, cli):
    held, running = gate("Rows"), agent()
    until(lambda: held.waiting)

    cli("cancel", "--project", live.project.folder)

    running.says("Cancelled")
    held.open()
    until(lambda: has(live, "10000"))


@on("sqlite")
def test_one_token_serves_all_cycles_until_bc_refuses_it(live, agent, entra, authority, monkeypatch):
    live.change("source", **entra.settings | {"ca_file": str(authority.file), "auth": "s2s", "demo": False})
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", entra.secret)
    live.bc.accept_token = entra.tokens.__contains__
    running = agent()

    running.cycles("Live", 3)
    assert len(entra.tokens) == 1
    live.bc.accept_token = lambda token: token in entra.tokens[1:]
    running.cycles("Live", 3)

    assert len(entra.tokens) == 2
    assert {state.status for state in journals(live)} == {"done"}


@on("sqlite")
def test_work_that_cannot_be_stopped_ends_the_agent_for_its_service_to_restart(site, agent, monkeypatch):
    schedules(site, NIGHT | {"command": "push"})
    let_go = threading.Event()
    monkeypatch.setattr(scheduled_work.notifications, "push_now", lambda project: let_go.wait(90))
    monkeypatch.setattr(ScheduleSettings, "limit_minutes", 0.001)
    monkeypatch.setattr(jobs, "STUCK_SECONDS", 0.1)
    monkeypatch.setattr(loop, "STOP_SECONDS", 0.1)
    running = agent(today("01:00"))

    running.set_clock(today("02:00:01"))

    error = running.ended.exception(90)
    let_go.set()
    assert (error.code, error.exit_code) == ("agent.stuck", 1)
    assert (running.state.status, running.state.problem.code) == ("died", "agent.stuck")


@on("sqlite")
def test_a_killed_agent_shows_in_the_status_until_it_is_given_up(live, cli, request):
    here = ("--project", live.project.folder)
    request.addfinalizer(lambda: cli("agent", "stop", *here))
    started, again = (json.loads(cli("agent", "start", *here, "--json").stdout)["agent"] for _ in range(2))
    assert (started["status"], started["pid"]) == ("running", again["pid"])
    assert concerns(live) == []
    assert concerns(live, minutes=11) == ["agent.silent"]

    kill(live.project.folder)

    shown = cli("agent", *here, "--json", "status")
    assert (shown.exit_code, json.loads(shown.stdout)["agent"]["status"]) == (3, "died")
    assert (concerns(live), concerns(live, minutes=11)) == ([], ["agent.died"])
    assert cli("agent", "stop", *here).stdout == "No agent is running.\n"
    assert concerns(live, minutes=11) == []


@on("sqlite")
@pytest.mark.parametrize("how", ["command", "signal"])
def test_it_stops_cleanly_in_the_middle_of_a_run(live, process, gate, cli, how):
    if how == "signal" and sys.platform == "win32":
        pytest.skip("needs POSIX signals")
    held, running = gate("Rows"), process(live.project.folder)
    until(lambda: held.waiting and AgentFiles(live.project.logs).read().schedules[0].running)
    shown = cli("agent", "status", "--project", live.project.folder).stdout

    if how == "signal":
        running.send_signal(signal.SIGTERM)
    else:
        assert cli("agent", "stop", "--project", live.project.folder).stdout == "The agent has stopped.\n"

    assert running.wait(90) == 0
    assert "has been running on" in shown
    assert "Live      Running" in shown
    assert [state.status for state in journals(live)] == ["cancelled"]
    assert AgentFiles(live.project.logs).read().status == "stopped"


@on("sqlite", "postgres")
@pytest.mark.parametrize("has_run_before", [True, False])
def test_a_turn_that_came_due_outlasts_restarts_with_a_broken_project(site, agent, has_run_before):
    site.copy(site.customers())
    schedules(site, NIGHT)
    if has_run_before:
        agent(today("01:00")).stop()
    path = site.project.folder / FILE_NAME
    path.write_text(site.project.text + "[[tables", "utf-8")
    for clock in ("01:30", "02:30"):
        agent(today(clock)).stop()
    running = agent(today("03:00"))

    path.write_text(site.project.text, "utf-8")

    until(lambda: not running.state.problem)
    night = running.schedule("Night")
    assert night.owed or night.running or night.last_status
    until(lambda: running.schedule("Night").last_status == "done")
    running.stop()
    again = agent(today("04:00")).schedule("Night")
    assert (again.owed, again.running, len(journals(site))) == (False, False, 1)
