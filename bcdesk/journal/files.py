"""The files of one run."""

import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import filelock

from bcdesk.files.writing import write_text
from bcdesk.model.errors import InputError

FORMAT_VERSION = 1
UNWRITABLE = "journal.unwritable"
_RUN_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9]{3}-[a-z]+-[0-9a-f]{4}")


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
            raise InputError(
                "run.unknown",
                f'"{self.run}" is not the id of a run.',
                "Use a journal's name from logs, without .jsonl.",
            )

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
        """Says that the run ended, but its journal could not take its end. It is empty, so a full disk has room."""
        return self.logs / f"{self.run}.incomplete"

    @property
    def open_marker(self) -> Path:
        """Says that the run is not yet counted in the project's status. It is empty, like `incomplete`."""
        return self.logs / f"{self.run}.open"

    @property
    def output(self) -> Path:
        """What a run that was started in the background printed, which matters only if it crashed."""
        return self.logs / f"{self.run}.out"

    @property
    def is_running(self) -> bool:
        return is_locked(self.lock)

    def request_cancel(self) -> None:
        """A file, because on Windows no signal reaches a detached process."""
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
    """Newest first. A run that is dated in the future was made while the clock was wrong, and comes last."""
    names = [path.stem for path in logs.glob("*.jsonl") if _RUN_ID.fullmatch(path.stem)]
    soon = f"{datetime.now(UTC) + timedelta(minutes=1):%Y%m%d-%H%M%S}"
    return [RunFiles(logs, name) for name in sorted(names, key=lambda name: (name < soon, name), reverse=True)]
