"""Writing a run's journal, and noticing a request to cancel it."""

import json
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import Self

import filelock
import msgspec

from bcdesk.files.paths import reason
from bcdesk.journal.files import UNWRITABLE, RunFiles
from bcdesk.model.errors import BcdeskError
from bcdesk.model.events import Event, EventHandler, Progress, TableCompany

_PROGRESS_SECONDS = 0.2
_POLL_SECONDS = 0.1
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


class JournalWriter:
    """Takes events from any thread, and passes them on to its listeners one at a time."""

    def __init__(
        self,
        files: RunFiles,
        stop: threading.Event,
        listeners: Iterable[EventHandler] = (),
        clock: Callable[[], float] | None = None,
    ) -> None:
        self._clock = clock or time.time
        self._files = files
        self._stop = stop
        self._listeners = list(listeners)
        self._last_progress: dict[TableCompany, Progress] = {}
        self._mutex = threading.RLock()
        self._closed = threading.Event()
        self._is_last_line_cut = False
        self._has_last_line = True

    def __enter__(self) -> Self:
        files = self._files
        with ExitStack() as stack:
            try:
                files.logs.mkdir(exist_ok=True)
                # The lock comes first, because a journal with no lock and no end counts as interrupted.
                # Any account may open the lock, or it could not tell a dead run of the task's from a live one.
                stack.enter_context(filelock.FileLock(files.lock, timeout=10, mode=0o666))
                self._file = stack.enter_context(files.journal.open("xb", buffering=0))
                files.open_marker.touch()
            except OSError as error:
                raise BcdeskError(
                    UNWRITABLE,
                    f"The run's journal cannot be written in {files.logs}: {reason(error)}.",
                    "Give this account the right to write that folder, and check its free space.",
                ) from None
            self._stack = stack.pop_all()
        threading.Thread(target=self._watch_for_cancel, name="bcdesk-cancel", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._mutex:
            self._closed.set()
            if not self._has_last_line:
                with suppress(OSError):
                    self._files.incomplete.touch()
            self._stack.close()
            for path in (self._files.lock, self._files.cancel):
                with suppress(OSError):
                    path.unlink()

    def record(self, event: Event) -> None:
        event = msgspec.structs.replace(event, at=self._clock())
        with self._mutex:
            if self._closed.is_set():
                return
            if not (isinstance(event, Progress) and self._is_too_soon(event)):
                self._write(event)
            for listener in self._listeners:
                listener(event)

    def _write(self, event: Event) -> None:
        # msgspec would refuse the surrogates that stand for undecodable bytes in an argument or a path.
        text = _ENCODER.encode(msgspec.to_builtins(event))
        line = text.encode(errors="replace") + b"\n"
        if self._is_last_line_cut:
            line = b"\n" + line
        # A full disk under logs/ must not undo a night's load. The run's exit code still tells how it went.
        self._has_last_line = False
        with suppress(OSError):
            self._is_last_line_cut = self._file.write(line) != len(line)
            self._has_last_line = not self._is_last_line_cut

    def _is_too_soon(self, event: Progress) -> bool:
        latest = self._last_progress.get(event.table_company)
        if latest and latest.phase == event.phase and 0 <= event.at - latest.at < _PROGRESS_SECONDS:
            return True
        self._last_progress[event.table_company] = event
        return False

    def _watch_for_cancel(self) -> None:
        while not self._files.cancel.exists():
            if self._closed.wait(_POLL_SECONDS):
                return
        self._stop.set()
