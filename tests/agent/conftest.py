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

from bcdesk.agent import jobs, loop, reloading
from bcdesk.agent.control import agent_command, stop_agent
from bcdesk.health.status import check_status
from bcdesk.journal import JournalFollower, list_runs
from bcdesk.journal.agent import AgentFiles
from bcdesk.model.clock import local_now
from bcdesk.model.control import RunControl
from bcdesk.project import ScheduleSettings
from tests.bc.conftest import authority, entra, serve  # noqa: F401
from tests.support.alerts import hooks  # noqa: F401
from tests.support.windows import windows, wine  # noqa: F401

PATIENCE = 90


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "Still waiting"
        time.sleep(0.02)
    return found


def schedules(site, *entries):
    site.change(schedules=tuple(ScheduleSettings(**entry) for entry in entries))


def journals(site):
    """Of the runs that have ended, oldest first."""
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
    """By the id that the agent itself gives, since on Windows the process that was started is only a launcher."""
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
                self._open.wait(PATIENCE)

        bc.before_request = hook

    def open(self):
        self._open.set()


@pytest.fixture
def gate(bc):
    with ExitStack() as stack:

        def close(operation, after=0):
            stack.callback((made := Gate(bc, operation, after)).open)
            return made

        yield close


class Running:
    def __init__(self, folder, threads, at):
        self.files, self.said = AgentFiles(folder / "logs"), []
        self._stop, self._ahead = threading.Event(), timedelta()
        if at:
            self.set_clock(at)
        echo = lambda level, text: self.said.append(text)  # noqa: E731
        self.ended = threads.submit(loop.run_agent, folder, self._stop, echo, lambda: local_now() + self._ahead)

    @property
    def state(self):
        return self.files.read()

    def set_clock(self, moment):
        self._ahead = moment - local_now()

    def says(self, text):
        return until(lambda: next((each for each in self.said if text in each), None))

    def schedule(self, name):
        return until(lambda: next((each for each in self.state.schedules if each.name == name), None))

    def cycles(self, name, number):
        """Waits until that many more runs of the schedule have ended."""
        for _ in range(number):
            last = self.schedule(name).last_at
            until(lambda: self.schedule(name).last_at > last)  # noqa: B023

    def stop(self):
        self._stop.set()
        return self.ended.exception(PATIENCE)


@pytest.fixture
def agent(site, monkeypatch):
    """Starts one, whose pauses are short."""
    monkeypatch.setattr(loop, "TICK_SECONDS", 0.05)
    monkeypatch.setattr(reloading, "SETTLING_SECONDS", 0.1)
    monkeypatch.setattr(jobs, "FIRST_PAUSE", 0.1)
    with ThreadPoolExecutor(4) as threads, ExitStack() as stack:

        def start(at=None):
            before = time.time()
            stack.callback((made := Running(site.project.folder, threads, at)).stop)
            until(lambda: made.state.started >= before or made.ended.done())
            return made

        yield start


@pytest.fixture
def process():
    with ExitStack() as stack:

        def start(folder):
            made = stack.enter_context(subprocess.Popen(agent_command(folder), stdout=subprocess.DEVNULL))
            stack.callback(stop_agent, folder, RunControl())
            until(lambda: AgentFiles(folder / "logs").read().is_alive)
            return made

        yield start
