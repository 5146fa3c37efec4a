"""The files that runs and scripts leave in logs/."""

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import filelock

from bcdesk.files.writing import write_text
from bcdesk.model.errors import InputError

FORMAT_VERSION = 1
"""The version of a journal's lines, which changes apart from that of the small JSON files."""
UNWRITABLE = "journal.unwritable"
_RUN_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9]{3}-[a-z]+-[0-9a-f]{4}")
_SCRIPT_LOG = re.compile(r"(RunBCCL|FirstRunBCCL|Account|Agent)(-[a-z0-9-]+)?(\.second)?(\.old)?\.log")


def new_run_id(command: str) -> str:
    """Ids sort by the time of their start, in UTC."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}-{command}-{secrets.token_hex(2)}"


@dataclass(frozen=True)
class RunFiles:
    logs: Path
    run: str

    def __post_init__(self) -> None:
        if not _RUN_ID.fullmatch(self.run):
            step = "Use a journal's name from logs, without .jsonl."
            raise InputError("run.unknown", f'"{self.run}" is not the id of a run.', step)

    @property
    def command(self) -> str:
        return self.run.split("-")[3]

    @property
    def journal(self) -> Path:
        return self.logs / f"{self.run}.jsonl"

    @property
    def lock(self) -> Path:
        return self.logs / f"{self.run}.lock"

    @property
    def cancel(self) -> Path:
        return self.logs / f"{self.run}.cancel"

    @property
    def incomplete(self) -> Path:
        """This file says that the journal could not take the run's end. It is empty, so it fits on a full disk."""
        return self.logs / f"{self.run}.incomplete"

    @property
    def open_marker(self) -> Path:
        """This file says that the run is not yet counted in the project's status. It is empty, like `incomplete`."""
        return self.logs / f"{self.run}.open"

    @property
    def output(self) -> Path:
        """What a run that was started in the background printed, which matters only if it crashed."""
        return self.logs / f"{self.run}.out"

    @property
    def is_running(self) -> bool:
        return is_locked(self.lock)

    def request_cancel(self) -> None:
        """The request is a file, because on Windows no signal reaches a detached process."""
        write_text(self.cancel, "")


def is_locked(path: Path) -> bool:
    """The operating system frees a lock however its process ends."""
    if not path.exists():
        return False
    try:
        with filelock.FileLock(path, blocking=False):
            return False
    except (filelock.Timeout, PermissionError):
        return True


def list_runs(logs: Path) -> list[RunFiles]:
    """The newest come first. A run that is dated in the future was made under a wrong clock, and comes last."""
    names = [path.stem for path in logs.glob("*.jsonl") if _RUN_ID.fullmatch(path.stem)]
    soon = f"{datetime.now(UTC) + timedelta(minutes=1):%Y%m%d-%H%M%S}"
    return [RunFiles(logs, name) for name in sorted(names, key=lambda name: (name < soon, name), reverse=True)]


def script_logs(logs: Path) -> list[Path]:
    """The logs of the bundle's scripts and of the agent, oldest first. Other files in logs/ are somebody else's."""
    found = []
    for path in logs.glob("*.log"):
        if (named := _SCRIPT_LOG.fullmatch(path.name)) and not path.is_symlink():
            with suppress(OSError), path.open("rb") as file:
                if file.readline(200).startswith(f"==== {named[1]},".encode()):
                    found.append((path.stat().st_mtime, path))
    return [path for _, path in sorted(found)]
