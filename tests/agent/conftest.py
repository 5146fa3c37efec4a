"""Agents in a thread of the test, and as processes of their own."""

import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from bcdesk.agent.control import agent_command, stop_agent
from bcdesk.agent.jobs import AgentLimits
from bcdesk.agent.loop import run_agent
from bcdesk.health.status import check_status
from bcdesk.journal import JournalFollower, list_runs
from bcdesk.journal.agent import AgentFiles
from bcdesk.model.control import RunControl
from bcdesk.project import ScheduleSettings
from tests.bc.conftest import authority, entra, serve  # noqa: F401
from tests.support.alerts import hooks  # noqa: F401
from tests.support.clock import FakeClock
from tests.support.windows import windows, wine  # noqa: F401

TIMEOUT = 90
LIVE = {"name": "Live", "every": "1s"}
NIGHT = {"name": "Night", "at": "02:00"}


def until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (found := condition()):
        assert time.monotonic() < deadline, "Still waiting"
        time.sleep(0.02)
    return found


def at(time_of_day):
    """That time on a fixed day, so that neither midnight nor daylight-saving time can come between two calls."""
    return datetime.fromisoformat(f"2030-01-11 {time_of_day}")


def has_customer(site, number):
    return "Customer" in site.database.tables() and site.sql('SELECT 1 FROM "Customer" WHERE "No" = ?', number)


@pytest.fixture
def live(site):
    """A site that syncs its customers every second."""
    site.copy(site.customers())
    set_schedules(site, LIVE)
    return site


def set_schedules(site, *entries):
    site.change(schedules=tuple(ScheduleSettings(**entry) for entry in entries))


def journals(site):
    """The states of the runs that have ended, oldest first."""
    states = (JournalFollower(files).read_all() for files in reversed(list_runs(site.project.logs)))
    return [state for state in states if state.is_over]


def concerns(site, minutes=0):
    """What the status check would say of the agent, that much later."""
    now = datetime.now(UTC) + timedelta(minutes=minutes)
    return [each.code for each in check_status(site.project, now, ask_bc=False).concerns if each.key[:5] == "agent"]


def runs(bc, *statuses):
    return [run for run in bc.service_tasks()["runs"] if not statuses or run["status"] in statuses]


def queue(bc, table, action="sync", code="TASK", **more):
    task = {"do": "service_task", "code": code, "table": table, "action": action}
    bc.steps([task | more, {"do": "run_task", "code": code}])


def kill(folder):
    """Uses the id that the agent itself gives, since on Windows the process that was started is only a launcher."""
    files = AgentFiles(folder / "logs")
    os.kill(files.read().pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    until(lambda: not files.is_running)


class Gate:
    """Holds back BC's answers to one operation until it is opened."""

    def __init__(self, bc, operation, after=0):
        self.waiting, self._open = [], threading.Event()
        passed = iter(range(after))

        def hook(name, request):
            if name == operation and not self._open.is_set() and next(passed, None) is None:
                self.waiting.append(request)
                self._open.wait(TIMEOUT)

        bc.before_request = hook

    def open(self):
        self._open.set()


@pytest.fixture
def gate(bc):
    with ExitStack() as stack:

        def close(operation, after=0):
            stack.callback((closed := Gate(bc, operation, after)).open)
            return closed

        yield close


class AgentThread:
    def __init__(self, folder, threads, clock, limits):
        self.files, self.clock, self.log_lines = AgentFiles(folder / "logs"), clock, []
        self._stop = threading.Event()
        self.ended = threads.submit(
            run_agent, folder, self._stop, lambda level, text: self.log_lines.append(text), clock, limits
        )

    @property
    def state(self):
        return self.files.read()

    def wait_for_log(self, text):
        until(lambda: any(text in line for line in self.log_lines))

    def schedule(self, name):
        return until(lambda: next((each for each in self.state.schedules if each.name == name), None))

    def wait_for_runs(self, name, number):
        """Waits until that many more runs of the schedule have ended."""
        for _ in range(number):
            last = self.schedule(name).last_at
            until(lambda: self.schedule(name).last_at > last)  # noqa: B023

    def stop(self):
        self._stop.set()
        return self.ended.exception(TIMEOUT)


@pytest.fixture
def agent(site):
    """Starts one whose pauses are short. With `frozen`, no time passes for it until the test advances its clock."""
    with ThreadPoolExecutor(4) as threads, ExitStack() as stack:

        def start(time_of_start=None, frozen=False, **limits):
            before, clock = time.time(), FakeClock()
            if frozen:
                clock.freeze()
            if time_of_start:
                clock.set_time(time_of_start)
            limits = AgentLimits(**{"tick": 0.05, "reload_delay": 0.1, "first_backoff": 0.1} | limits)
            started = AgentThread(site.project.folder, threads, clock, limits)
            stack.callback(started.stop)
            until(lambda: started.state.started >= before or started.ended.done())
            return started

        yield start


@pytest.fixture
def process():
    with ExitStack() as stack:

        def start(folder):
            started = stack.enter_context(subprocess.Popen(agent_command(folder), stdout=subprocess.DEVNULL))
            stack.callback(stop_agent, folder, RunControl())
            until(lambda: AgentFiles(folder / "logs").read().is_alive)
            return started

        yield start
