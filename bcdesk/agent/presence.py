"""The lock that keeps a folder to one agent, and shows others that it is alive."""

from contextlib import suppress

import filelock

from bcdesk.files.paths import reason
from bcdesk.journal.agent import AgentFiles
from bcdesk.model.errors import BcdeskError, Busy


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
