"""Starting a run as a process of its own, which outlives whoever started it."""

import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from bcdesk.files.reading import decode
from bcdesk.journal import JournalFollower, RunFiles, new_run_id
from bcdesk.model.errors import BcdeskError
from bcdesk.model.events import Event
from bcdesk.model.remedies import Remedy
from bcdesk.project import Project
from bcdesk.runs.request import RunRequest


def own_command() -> list[str]:
    """The command that starts bcdesk's console program."""
    program = Path(sys.executable)
    if getattr(sys, "frozen", False):
        return [str(program.with_name("bcdesk" + program.suffix))]
    # -P: a file in a customer's folder must never be imported in place of a library.
    return [str(program.with_name(program.name.replace("pythonw", "python"))), "-P", "-m", "bcdesk"]


def detached() -> dict[str, Any]:
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def console_text(output: bytes) -> str:
    """What another program printed. Those that come with Windows use the console's code page."""
    if sys.platform == "win32":
        # Each line is decoded by itself, because the programs of one script may print in different encodings.
        return "".join(decode(line, "oem").text for line in output.splitlines(keepends=True))
    return output.decode(errors="replace")


class LaunchedRun(JournalFollower):
    """Follows the run that it starts, from the project as it is saved."""

    def __init__(self, project: Project, request: RunRequest) -> None:
        super().__init__(RunFiles(project.logs, new_run_id(request.command)))
        command = [*own_command(), *request.arguments(), f"--project={project.folder}", f"--run-id={self.files.run}"]
        try:
            project.logs.mkdir(exist_ok=True)
            with self.files.output.open("wb") as output:
                self._process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=output, **detached()
                )
        except OSError as error:
            raise BcdeskError(
                "run.not_started",
                f"The run could not be started: {error}.",
                f"Check that this account may write {project.logs}.",
            ) from None
        threading.Thread(target=self._wait_for_exit, name="bcdesk-launch", daemon=True).start()

    def poll(self, max_bytes: int = 256_000) -> list[Event]:
        ended = self._process.returncode is not None
        events = super().poll(max_bytes)
        if ended and not self.files.journal.exists():
            printed = (
                self.files.output.read_text("utf-8", "replace").strip()[-1000:] if self.files.output.exists() else ""
            )
            raise BcdeskError(
                "run.not_started",
                f"The run ended before it began (exit code {self._process.returncode}). {printed}".strip(),
                Remedy.CHECK_PROJECT,
            )
        return events

    def _wait_for_exit(self) -> None:
        self._process.wait()
        with suppress(OSError):
            if self.files.journal.exists() and b"Traceback" not in self.files.output.read_bytes():
                self.files.output.unlink()
