"""The agent from its start to its end."""

import gc
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import filelock
import msgspec

from bcdesk import __version__
from bcdesk.agent.jobs import Job
from bcdesk.agent.log import Echo, Log
from bcdesk.agent.reloading import ProjectFile
from bcdesk.agent.schedules import Schedules
from bcdesk.agent.service_tasks import Poller, agent_name
from bcdesk.files.paths import reason
from bcdesk.journal.agent import AgentFiles, AgentState
from bcdesk.model.clock import local_now
from bcdesk.model.errors import BcdeskError, Busy, Problem, as_bcdesk_error
from bcdesk.project import Project


class Presence:
    def __init__(self, files: AgentFiles) -> None:
        self._files = files
        try:
            self._lock = self._take()
        except OSError as error:
            what = f"The agent cannot write in {files.logs}: {reason(error)}."
            raise BcdeskError("journal.unwritable", what, "Give this account the right to write that folder.") from None
        with suppress(OSError):
            files.stop.unlink()

    def close(self) -> None:
        self._lock.release()

    def restore(self) -> bool:
        """Takes the lock again if someone has cleared out the folder, and returns whether it has."""
        with suppress(OSError):
            if not self._files.lock.exists():
                self._lock.release()
                self._lock = self._take()
                return True
        return False

    def _take(self) -> filelock.BaseFileLock:
        self._files.logs.mkdir(exist_ok=True)
        # Whoever asks whether an agent runs holds the lock for a moment.
        lock = filelock.FileLock(self._files.lock, timeout=2, mode=0o666)
        try:
            lock.acquire()
        except filelock.Timeout:
            what = f"An agent is already running for {self._files.logs.parent}."
            step = "See it with `bcdesk agent status`, or end it with `bcdesk agent stop`."
            raise Busy("agent.running", what, step) from None
        return lock


TICK_SECONDS = 0.25
STOP_SECONDS = 30.0
SIGN_OFF_SECONDS = 10.0
_SEEN_SECONDS = 30.0


def run_agent(
    place: Path | str, stop: threading.Event, echo: Echo | None = None, clock: Callable[[], datetime] = local_now
) -> None:
    """Returns once `stop` is set or `bcdesk agent stop` has asked. No fault of a run or of the project ends it."""
    folder = Project.existing_folder(place)
    files = AgentFiles(Project.logs_of(folder))
    earlier = files.read()
    with closing(Presence(files)) as presence:
        _Agent(folder, files, Log(files, echo), earlier, clock).run(stop, presence)


class _Agent:
    def __init__(
        self, folder: Path, files: AgentFiles, log: Log, earlier: AgentState, clock: Callable[[], datetime]
    ) -> None:
        log("info", f"The agent of bcdesk {__version__} has started for {folder}.")
        self._files, self._log, self._clock = files, log, clock
        self._wake = threading.Event()
        self._file = ProjectFile(folder, log, self._wake)
        self._schedules = Schedules(log, self._wake, earlier, clock())
        self._poller = Poller(log, self._wake)
        self._state = AgentState(host=socket.gethostname(), pid=os.getpid(), started=time.time())
        self._collected = time.monotonic()

    def run(self, stop: threading.Event, presence: Presence) -> None:
        try:
            while not (stop.is_set() or self._files.stop.exists()):
                if presence.restore():
                    self._state.seen = 0  # Its state has gone with the lock.
                self._file.tick()
                self._tick(self._file.project)
                for job in self._jobs:
                    job.watch()
                self._publish("running")
                self._collect()
                self._pause()
        except Exception as caught:
            error = as_bcdesk_error(caught)
            self._log("error", str(error))
            self._wind_up()
            self._publish("died", error.problem)
            raise error from None
        self._wind_up()
        self._publish("stopped")
        self._log("info", "The agent has stopped.")

    @property
    def _jobs(self) -> list[Job[Any]]:
        return [*self._schedules.jobs, *self._poller.jobs, *filter(None, [self._file.job])]

    def _tick(self, project: Project | None) -> None:
        self._schedules.tick(project, self._clock())
        self._poller.tick(self._file.last_good, may_start=bool(project))

    def _pause(self) -> None:
        self._wake.wait(TICK_SECONDS)
        self._wake.clear()

    def _wind_up(self) -> None:
        """A run may be ended at any point, so one that takes too long to stop is left behind."""
        self._schedules.stop()
        self._poller.stop()
        self._publish("stopping")
        self._wait(lambda: self._jobs, STOP_SECONDS)
        self._poller.sign_off()
        self._wait(lambda: [job for job in self._poller.jobs if job not in self._poller.task_jobs], SIGN_OFF_SECONDS)
        with suppress(OSError):
            self._files.stop.unlink()

    def _wait(self, jobs: Callable[[], list[Job[Any]]], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not all(job.is_over for job in jobs()) and time.monotonic() < deadline:
            self._pause()
        self._tick(None)

    def _publish(self, status: Any, problem: Problem | None = None) -> None:
        project, poller = self._file.last_good, self._poller
        state = msgspec.structs.replace(
            self._state,
            status=status,
            name=agent_name(project) if project else "",
            problem=problem or self._file.problem,
            schedules=tuple(self._schedules.states(self._clock())),
            takes_tasks=bool(project and project.settings.agent.take_tasks),
            polled=poller.polled,
            poll_problem=poller.problem,
            tasks=poller.states(),
        )
        if state != self._state or abs(time.time() - state.seen) > _SEEN_SECONDS:
            state.seen, state.noted_until = time.time(), self._schedules.noted_until.timestamp()
            with suppress(BcdeskError):
                self._files.write(state)
                self._state = state

    def _collect(self) -> None:
        """The collector is set up for pages of rows, and would let the small remains of many runs pile up."""
        if time.monotonic() - self._collected > 60:
            self._collected = time.monotonic()
            gc.collect()
