"""What the project asks for once everything has been copied, such as starting a report's refresh."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from bcdesk.health import pending_hooks
from bcdesk.health.pending_hooks import has_changes_to_follow
from bcdesk.journal import RunFiles, RunState
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.events import AFTER_RAN, Message
from bcdesk.model.names import slug
from bcdesk.model.remedies import Remedy
from bcdesk.planning.connect import open_destination
from bcdesk.project import Project
from bcdesk.project.durations import Duration
from bcdesk.project.timetable import require_after_schedules
from bcdesk.runs.launch import console_text, detached
from bcdesk.runs.request import RunRequest
from bcdesk.secrets.scrubbing import Scrubber

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_SECRETS = re.compile("BCDESK_.*_SECRET|CREDENTIALS_DIRECTORY")


@contextmanager
def watching(project: Project, request: RunRequest, files: RunFiles, state: RunState) -> Iterator[None]:
    """Goes around the copying, so that [after] follows it later if it cannot now."""
    after = project.settings.after
    if not (after.sql or after.command):
        yield
        return
    try:
        with pending_hooks.recording_changes(files, state):
            yield
    finally:
        was_busy = any(unit.status == "busy" for unit in state.tables.values())
        if was_busy and request.waits_its_turn and request.command != "verify" and _follows(project, request):
            pending_hooks.postpone(project.logs, [unit for unit, each in state.tables.items() if each.status != "done"])


def follow(project: Project, request: RunRequest, state: RunState, control: RunControl) -> None:
    """Does what is due at the end of a run. A misspelt schedule fails it only here, so the tables are still copied."""
    after = project.settings.after
    if not (after.sql or after.command):
        return
    if not _has_copied(request, state):
        return
    require_after_schedules(project.settings)
    awaited = pending_hooks.awaited_tables(project.logs)
    # A run of all tables also stands for an awaited table that the project no longer has.
    makes_up = bool(awaited) and (awaited <= state.tables.keys() or not (request.tables or request.companies))
    if not (makes_up or _follows(project, request)):
        return
    if has_changes_to_follow(project):
        with pending_hooks.clearing_pending_changes(project.logs):
            run_after(project, control, has_copied=True)
    pending_hooks.stop_awaiting(project.logs, awaited)


def _has_copied(request: RunRequest, state: RunState) -> bool:
    """A table that was busy in another run has not succeeded."""
    return request.command != "verify" and all(unit.status == "done" for unit in state.tables.values())


def _follows(project: Project, request: RunRequest) -> bool:
    """Whether [after] is meant for such a load or sync. `request` is in full."""
    after = project.settings.after
    if after.schedules:
        return bool(request.schedule) and slug(request.schedule) in map(slug, after.schedules)
    return not (request.tables or request.companies)


def run_after(project: Project, control: RunControl, *, has_copied: bool = False) -> None:
    """A trial, unless `has_copied`. Neither text is logged, since a person may have put a token in it."""
    after = project.settings.after
    limit = after.time_limit or Duration("10m")
    for what, text, do in (("SQL statement", after.sql, _statement), ("command", after.command, _command)):
        if not text:
            continue
        try:
            do(project, text, control, limit.length.total_seconds())
        except Cancelled:
            raise
        except (BcdeskError, OSError, ValueError) as error:
            said = (
                f"It took over {limit.in_words}." if isinstance(error, TimeoutError) else getattr(error, "what", error)
            )
            said = Scrubber(project)(str(said))
            if not has_copied:
                raise BcdeskError("after.failed", f"The {what} failed. {said}", "Correct it, and try again.") from None
            raise BcdeskError(
                "after.failed",
                f"The tables are up to date, but the {what} in [after] failed. {said}",
                Remedy.TRY_AFTER,
            ) from None
        control.report(Message("info", f"Ran the {what} in [after].", code=AFTER_RAN))


def _statement(project: Project, text: str, control: RunControl, seconds: float) -> None:
    with open_destination(project, control) as destination:
        is_late = threading.Event()

        def stop() -> None:
            is_late.set()
            destination.session.interrupt()

        timer = threading.Timer(seconds, stop)
        timer.daemon = True
        timer.start()
        try:
            destination.session.run_once(lambda: destination.session.connection.run_script(text), write=True)
        except BcdeskError:
            if is_late.is_set():
                raise TimeoutError from None
            raise
        finally:
            timer.cancel()


def _command(project: Project, text: str, control: RunControl, seconds: float) -> None:
    environment = {name: value for name, value in os.environ.items() if not _SECRETS.fullmatch(name)}
    deadline = time.monotonic() + seconds
    with tempfile.TemporaryFile() as output:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        with subprocess.Popen(
            text, shell=True, cwd=project.folder, env=environment, **streams, **detached()
        ) as process:
            while process.poll() is None:
                if control.cancelled or time.monotonic() > deadline:
                    _kill(process.pid)
                    control.check()
                    raise TimeoutError
                time.sleep(0.05)
        if process.returncode:
            output.seek(max(0, output.seek(0, os.SEEK_END) - 20_000))
            # The cut may have fallen inside a UTF-8 character.
            was_cut = output.tell() > 0
            tail = output.read().lstrip(_CONTINUATION_BYTES) if was_cut else output.read()
            said = " ".join(Scrubber(project)(console_text(tail)).split())[-400:]
            raise BcdeskError("after.failed", f"It ended with exit code {process.returncode}. {said}".strip())


def _kill(pid: int) -> None:
    """With whatever the shell has started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/f", "/t", "/pid", str(pid)], capture_output=True, check=False, **detached())
    else:
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
