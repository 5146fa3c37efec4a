"""An agent as a process: starting, sharing its folder, stopping and dying."""

import json
import signal
import sys
import threading
from contextlib import ExitStack, suppress

import pytest

from bcdesk.health import notifications
from bcdesk.journal import RunFiles
from bcdesk.journal.agent import AgentFiles
from bcdesk.model.errors import Busy
from bcdesk.planning.connect import open_destination
from tests.agent.conftest import NIGHT, TIMEOUT, at, concerns, has_customer, journals, kill, set_schedules, until
from tests.support.databases import on


@on("sqlite", "postgres")
def test_commands_share_the_folder_with_it(live, agent, cli):
    here = ("--project", live.project.folder)
    running = agent()
    running.wait_for_runs("Live", 1)

    assert [_run_when_free(cli, command, *here) for command in ("verify", "load", "sync")] == [0, 0, 0]
    second = cli("agent", *here)
    assert (second.exit_code, "already running" in second.stderr) == (4, True)
    with open_destination(live.project) as destination, until(lambda: _try_lock(destination)):
        until(lambda: running.schedule("Live").last_status == "busy")
        assert cli("agent", "status", *here).exit_code == 0
    until(lambda: running.schedule("Live").last_status == "done")


def _run_when_free(cli, *arguments):
    """A command waits only briefly for the agent's run, and then exits with 4."""
    return until(lambda: (result := cli(*arguments)).exit_code != 4 and result).exit_code


def _try_lock(destination):
    with ExitStack() as held, suppress(Busy):
        held.enter_context(destination.lock("Customer"))
        return held.pop_all()
    return None


@on("sqlite")
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX, where an open file can be deleted")
def test_it_outlasts_the_clearing_of_its_logs_and_tells_of_a_run_without_a_journal(site, agent, monkeypatch):
    set_schedules(site, NIGHT)
    running = agent(at("01:00"))
    with monkeypatch.context() as patch:
        patch.setattr(RunFiles, "journal", site.project.folder)
        running.clock.set_time(at("02:00:01"))
        until(lambda: running.schedule("Night").problem)

    site.project.logs.rename(site.project.path("old logs"))

    until(lambda: running.state.status == "running")
    assert concerns(site) == ["journal.unwritable"]


@on("sqlite")
def test_cancel_ends_a_run_and_not_the_agent(live, agent, gate, cli):
    held, running = gate("Rows"), agent()
    until(lambda: held.waiting)

    cli("cancel", "--project", live.project.folder)

    running.wait_for_log("Cancelled")
    held.open()
    until(lambda: has_customer(live, "10000"))


@on("sqlite")
def test_work_that_cannot_be_stopped_ends_the_agent_for_its_service_to_restart(site, agent, monkeypatch):
    set_schedules(site, NIGHT | {"command": "push"})
    is_pushing, let_go = threading.Event(), threading.Event()

    def hang(project):
        is_pushing.set()
        let_go.wait(TIMEOUT)

    monkeypatch.setattr(notifications, "push_now", hang)
    running = agent(at("01:00"), frozen=True)
    running.clock.set_time(at("02:00:01"))
    assert is_pushing.wait(TIMEOUT)

    # Time passes through the schedule's limit, the wait for the job to stop, and the agent's own wait as it ends.
    until(lambda: running.clock.advance(600) or running.ended.done())

    error = running.ended.exception()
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

    assert running.wait(TIMEOUT) == 0
    assert "has been running on" in shown
    assert "Live      Running" in shown
    assert [state.status for state in journals(live)] == ["cancelled"]
    assert AgentFiles(live.project.logs).read().status == "stopped"
