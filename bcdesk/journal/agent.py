"""What a project's agent says of itself under logs/, for the window, the status check and its own next start."""

from pathlib import Path
from typing import Literal

import msgspec

from bcdesk.files.versioned import FORMAT_VERSION, VersionedFile, read_state_file
from bcdesk.files.writing import write_bytes, write_text
from bcdesk.journal.files import is_locked
from bcdesk.model.errors import Problem

LOG_NAME = "Agent"


class ScheduleState(msgspec.Struct, frozen=True):
    """Times are seconds since 1970 here and below, and 0 for none."""

    id: str
    name: str
    running: bool = False
    is_pending: bool = msgspec.field(default=False, name="owed")
    """The schedule's time has come, and it has not had its run yet."""
    next_at: float = 0
    last_at: float = 0
    last_status: str = ""
    problem: Problem | None = None


class TaskState(msgspec.Struct, frozen=True):
    run: str
    action: str
    table: str
    message: str


class AgentState(VersionedFile):
    status: Literal["never", "running", "stopping", "stopped", "died"] = "never"
    name: str = ""
    host: str = ""
    pid: int = 0
    started: float = 0
    seen: float = 0
    """An agent that runs brings this up to date at least once a minute."""
    noted_until: float = 0
    """Each run that was due by then has been made or `is_pending`. The time stands while the project is unreadable."""
    problem: Problem | None = None
    """What keeps the agent from starting any run, or what ended it."""
    schedules: tuple[ScheduleState, ...] = ()
    takes_tasks: bool = False
    polled: float = 0
    poll_problem: Problem | None = None
    tasks: tuple[TaskState, ...] = ()

    @property
    def is_alive(self) -> bool:
        return self.status in ("running", "stopping")


class AgentFiles:
    def __init__(self, logs: Path) -> None:
        self.logs = logs
        self.lock = logs / "agent.lock"
        self.stop = logs / "agent.stop"
        self.log = logs / f"{LOG_NAME}.log"
        self._state_file = logs / "agent.json"

    @property
    def is_running(self) -> bool:
        return is_locked(self.lock)

    def read(self) -> AgentState:
        # The lock is tested before and after reading, so an agent that starts or stops meanwhile is not taken for dead.
        was_running, state = self.is_running, read_state_file(self._state_file, AgentState)
        if state.is_alive and not (was_running or self.is_running):
            state.status, state.tasks = "died", ()
        return state

    def write(self, state: AgentState) -> None:
        write_bytes(self._state_file, msgspec.json.encode(msgspec.structs.replace(state, version=FORMAT_VERSION)))

    def request_stop(self) -> None:
        write_text(self.stop, "")
