"""The agent from its start to its end."""

import gc
import os
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import filelock
import msgspec

from bcdesk import __version__
from bcdesk.agent.jobs import AgentContext, AgentJob, AgentLimits
from bcdesk.agent.log import AgentLog, Echo
from bcdesk.agent.reloading import ProjectReloader
from bcdesk.agent.schedules import ScheduleRunner
from bcdesk.agent.service_tasks import TaskPoller, agent_name
from bcdesk.files.paths import reason
from bcdesk.journal.agent import AgentFiles, AgentState
from bcdesk.model.clock import SYSTEM_CLOCK, SystemClock
from bcdesk.model.errors import BcdeskError, Busy, Problem, as_bcdesk_error
from bcdesk.project import Project

_SIGN_OF_LIFE_SECONDS = 30


def run_agent(
    place: Path | str,
    stop: threading.Event,
    echo: Echo | None = None,
    clock: SystemClock = SYSTEM_CLOCK,
    limits: AgentLimits | None = None,
) -> None:
    """Returns once `stop` is set or `bcdesk agent stop` has asked. No fault of a run or of the project ends it."""
    folder = Project.existing_folder(place)
    files = AgentFiles(Project.logs_of(folder))
    earlier = files.read()  # Once this agent holds the lock, one that has died would look alive.
    with closing(_AgentLock(files)) as lock:
        context = AgentContext(AgentLog(files, echo), clock, limits or AgentLimits())
        _Agent(context, folder, files, earlier).run(stop, lock)


class _AgentLock:
    """Keeps a folder to one agent, and shows other processes that the agent is alive."""

    def __init__(self, files: AgentFiles) -> None:
        self._files = files
        try:
            self._acquire()
        except OSError as error:
            what = f"The agent cannot write in {files.logs}: {reason(error)}."
            raise BcdeskError("journal.unwritable", what, "Give this account the right to write that folder.") from None
        with suppress(OSError):
            files.stop.unlink()

    def close(self) -> None:
        self._lock.release()

    def restore(self) -> bool:
        """Takes the lock again if someone has cleared out the folder, and returns whether it did."""
        with suppress(OSError):
            if not self._files.lock.exists():
                self._lock.release()
                self._acquire()
                return True
        return False

    def _acquire(self) -> None:
        self._files.logs.mkdir(exist_ok=True)
        # The timeout is for a process that asks whether an agent runs, which holds the lock for a moment.
        self._lock: filelock.BaseFileLock = filelock.FileLock(self._files.lock, timeout=2, mode=0o666)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            what = f"An agent is already running for {self._files.logs.parent}."
            step = "See it with `bcdesk agent status`, or end it with `bcdesk agent stop`."
            raise Busy("agent.running", what, step) from None


class _Agent:
    """The loop owns all the agent's state and never waits for work: every run, poll and alert is a job."""

    def __init__(self, context: AgentContext, folder: Path, files: AgentFiles, earlier: AgentState) -> None:
        context.log("info", f"The agent of bcdesk {__version__} has started for {folder}.")
        self._context, self._files = context, files
        self._reloader = ProjectReloader(context, folder)
        self._schedules = ScheduleRunner(context, earlier)
        self._poller = TaskPoller(context)
        self._state = AgentState(host=socket.gethostname(), pid=os.getpid(), started=time.time())
        self._collected_at = context.clock.monotonic()

    def run(self, stop: threading.Event, lock: _AgentLock) -> None:
        try:
            while not (stop.is_set() or self._files.stop.exists()):
                if lock.restore():
                    self._state.seen = 0  # The state file was removed with the lock, so it must be written again.
                self._reloader.tick()
                self._tick(self._reloader.project)
                for job in self._jobs:
                    job.require_not_stuck()
                self._write_state("running")
                self._collect_garbage()
                self._pause()
        except Exception as caught:
            error = as_bcdesk_error(caught)
            self._context.log("error", str(error))
            self._shut_down()
            self._write_state("died", error.problem)
            raise error from None
        self._shut_down()
        self._write_state("stopped")
        self._context.log("info", "The agent has stopped.")

    @property
    def _jobs(self) -> list[AgentJob[Any]]:
        jobs = [*self._schedules.jobs, *self._poller.task_jobs, self._poller.poll_job, self._reloader.alert_job]
        return [job for job in jobs if job]

    def _tick(self, project: Project | None) -> None:
        self._schedules.tick(project)
        self._poller.tick(self._reloader.last_good, may_start=bool(project))

    def _pause(self) -> None:
        self._context.wake.wait(self._context.limits.tick)
        self._context.wake.clear()

    def _shut_down(self) -> None:
        """A run may safely be ended at any point, so one that takes too long to stop is left behind."""
        self._schedules.stop()
        self._poller.stop()
        self._write_state("stopping")
        self._wait_for(self._jobs, self._context.limits.stop)
        self._poller.send_last_poll()
        self._wait_for([self._poller.poll_job], self._context.limits.last_poll)
        with suppress(OSError):
            self._files.stop.unlink()

    def _wait_for(self, jobs: Sequence[AgentJob[Any] | None], seconds: float) -> None:
        """Ends with a tick that takes in the jobs' results, and starts nothing."""
        deadline = self._context.clock.monotonic() + seconds
        while any(job and not job.is_over for job in jobs) and self._context.clock.monotonic() < deadline:
            self._pause()
        self._tick(None)

    def _write_state(self, status: Any, problem: Problem | None = None) -> None:
        """Writes the state if it has changed, and otherwise often enough to show that the agent is alive."""
        project, poller = self._reloader.last_good, self._poller
        state = msgspec.structs.replace(
            self._state,
            status=status,
            name=agent_name(project) if project else "",
            problem=problem or self._reloader.problem,
            schedules=tuple(self._schedules.states()),
            takes_tasks=bool(project and project.settings.agent.take_tasks),
            polled=poller.polled_at,
            poll_problem=poller.problem,
            tasks=poller.states(),
        )
        if state != self._state or abs(time.time() - state.seen) > _SIGN_OF_LIFE_SECONDS:
            state.seen, state.noted_until = time.time(), self._schedules.checked_until.timestamp()
            with suppress(BcdeskError):
                self._files.write(state)
                self._state = state

    def _collect_garbage(self) -> None:
        """Python's collector is tuned for pages of rows, and would let the small remains of many runs pile up."""
        if self._context.clock.monotonic() - self._collected_at > 60:
            self._collected_at = self._context.clock.monotonic()
            gc.collect()
