"""Running the demo in a process of its own, so that serving pages never slows the window or the load."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bcdesk.demo.project import require_demo_or_empty
from bcdesk.journal import list_runs
from bcdesk.journal.agent import AgentFiles
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project
from bcdesk.runs.launch import detached, own_command

DEFAULT_ROWS = 100_000


@contextmanager
def running_demo(
    folder: Path, rows: int = DEFAULT_ROWS, profile: str = "standard", connector: bool = True
) -> Iterator[Project]:
    """Yields the demo's project. The server ends when its input closes, so it cannot outlive this process."""
    require_demo_or_empty(folder)
    arguments = ["demo", "serve", f"--rows={rows}", f"--profile={profile}", "--until-input-ends"]
    if not connector:
        arguments.append("--no-connector")
    arguments += ["--", str(folder)]
    pipe = subprocess.PIPE
    with subprocess.Popen([*own_command(), *arguments], stdin=pipe, stdout=pipe, stderr=pipe, **detached()) as server:
        if sys.platform != "win32":
            # It stands in for another machine, and should not take a core from the window.
            os.setpriority(os.PRIO_PROCESS, server.pid, min(19, os.getpriority(os.PRIO_PROCESS, 0) + 10))
        assert server.stdout
        assert server.stderr
        try:
            if not server.stdout.readline():
                output = server.stderr.read().decode(errors="replace").strip().removeprefix("Error: ")
                raise BcdeskError("demo.not_started", f"The demo did not start. {output[-1000:]}")
            yield Project.open(folder)
        finally:
            try:
                _stop_work(Project.logs_of(Project.folder_of(folder)))
            finally:
                server.kill()


def _stop_work(logs: Path) -> None:
    """An agent or a run that outlived the demo would only retry against a dead port."""
    if (agent := AgentFiles(logs)).is_running:
        agent.request_stop()
    for files in list_runs(logs):
        if files.is_running:
            files.request_cancel()
