"""The agent's own log. It has the form of a script's log, so the log check, purge and support bundle read it too."""

import threading
from collections.abc import Callable
from contextlib import suppress

from bcdesk.bundle.scripts import LOG_BYTES
from bcdesk.journal.agent import LOG_NAME, AgentFiles
from bcdesk.model.clock import local_now
from bcdesk.model.events import Level
from bcdesk.model.names import printable

Echo = Callable[[Level, str], object]

_PREFIXES = {"info": "", "warning": "Warning: ", "error": "Error: "}


def log_line(level: Level, text: str) -> str:
    return f"{local_now():%Y-%m-%d %H:%M:%S} {_PREFIXES[level]}{text}"


class AgentLog:
    def __init__(self, files: AgentFiles, echo: Echo | None = None) -> None:
        self._path, self._echo = files.log, echo
        self._lock = threading.Lock()

    def __call__(self, level: Level, text: str) -> None:
        """Neither a full disk nor a closed terminal stops the copying."""
        text = printable(text)
        with self._lock:
            with suppress(OSError):
                if self._path.stat().st_size > LOG_BYTES:
                    self._path.replace(self._path.with_suffix(".old.log"))
            with suppress(OSError), self._path.open("a", encoding="utf-8") as file:
                if file.tell() == 0:
                    file.write(f"==== {LOG_NAME}, {local_now():%Y-%m-%d %H:%M:%S}\n")
                file.write(f"{log_line(level, text)}\n")
            with suppress(OSError):
                if self._echo:
                    self._echo(level, text)

    def warn(self, text: str) -> None:
        self("warning", text)
