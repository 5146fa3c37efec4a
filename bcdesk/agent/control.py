"""Starting and stopping an agent from another process."""

import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from bcdesk.journal.agent import AgentFiles, AgentState
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project
from bcdesk.runs.launch import detached, own_command

_TIMEOUT_SECONDS = 60.0


def agent_command(folder: Path, *options: str) -> list[str]:
    # A service cannot see a mapped drive, and resolving gives the share behind it.
    return [*own_command(), "agent", *options, f"--project={folder.resolve()}"]


def start_agent(folder: Path, control: RunControl) -> AgentState:
    """Starts an agent as this account. It outlives this process, but not a log-off or a restart."""
    files = AgentFiles(Project.logs_of(folder))
    earlier, nowhere = files.read(), subprocess.DEVNULL
    try:
        process = subprocess.Popen(agent_command(folder), stdin=nowhere, stdout=nowhere, stderr=nowhere, **detached())
    except OSError as error:
        raise BcdeskError("agent.not_started", f"The agent could not be started: {error}.") from None
    threading.Thread(target=process.wait, name="bcdesk-reap", daemon=True).start()
    return wait_for_start(files, earlier, control, lambda: process.returncode is not None)


def wait_for_start(
    files: AgentFiles, earlier: AgentState, control: RunControl, has_ended: Callable[[], bool] = lambda: False
) -> AgentState:
    """Waits until an agent other than the `earlier` one is alive."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while True:
        state = files.read()
        if state.is_alive and state.started != earlier.started:
            return state
        if has_ended() or time.monotonic() > deadline:
            raise BcdeskError(
                "agent.not_started",
                "The agent has not started.",
                f"Its account must be able to start bcdesk, to read {files.logs.parent} and to write logs there. "
                "To see why, run `bcdesk agent` as that account.",
            )
        control.sleep(0.1)


def stop_agent(folder: Path, control: RunControl) -> bool:
    """Returns whether an agent was running. One that has died is marked as stopped, which ends the alert about it."""
    files, deadline = AgentFiles(Project.logs_of(folder)), time.monotonic() + _TIMEOUT_SECONDS
    if was_running := files.is_running:
        files.request_stop()
    while files.is_running:
        if time.monotonic() > deadline:
            state = files.read()
            step = f"End process {state.pid} on {state.host}. That loses nothing."
            raise BcdeskError("agent.not_stopped", "The agent has not stopped within a minute.", step)
        control.sleep(0.1)
    if (state := files.read()).status == "died":
        state.status = "stopped"
        files.write(state)
    return was_running
