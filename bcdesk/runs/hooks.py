"""What the project asks for once everything has been copied, such as starting a report's refresh."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any

from bcdesk.health import pending_hooks
from bcdesk.journal import RunFiles, RunState
from bcdesk.model.clock import SYSTEM_CLOCK, SystemClock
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
_Timer = Callable[[Callable[[], object]], AbstractContextManager[None]]


@contextmanager
def recording_changes(project: Project, request: RunRequest, files: RunFiles, state: RunState) -> Iterator[None]:
    """Records that the block has changed rows, so that [after] follows a later run if it cannot follow this one."""
    after = project.settings.after
    if not (after.sql or after.command):
        yield
        return
    try:
        with pending_hooks.recording_changes(files, state):
            yield
    finally:
        was_busy = request.waits_for_busy_tables and any(table.status == "busy" for table in state.tables.values())
        if was_busy and request.command != "verify" and _is_followed_by_after(project, request):
            pending_hooks.postpone(
                project.logs, [name for name, table in state.tables.items() if table.status != "done"]
            )


def run_after_if_due(project: Project, request: RunRequest, state: RunState, control: RunControl) -> None:
    """Ends a run that has copied all its tables. A misspelt schedule fails it only here, so the tables are copied."""
    after = project.settings.after
    has_copied = request.command != "verify" and all(table.status == "done" for table in state.tables.values())
    if not (has_copied and (after.sql or after.command)):
        return
    require_after_schedules(project.settings)
    awaited = pending_hooks.awaited_tables(project.logs)
    # A run of all tables also stands for an awaited table that the project no longer has.
    has_copied_awaited = awaited and (awaited <= state.tables.keys() or request.is_for_all_tables)
    if not (has_copied_awaited or _is_followed_by_after(project, request)):
        return
    if pending_hooks.has_changes_to_follow(project):
        with pending_hooks.clearing_pending_changes(project.logs):
            run_after(project, control, has_copied=True, clock=request.clock)
    pending_hooks.stop_awaiting(project.logs, awaited)


def _is_followed_by_after(project: Project, request: RunRequest) -> bool:
    if schedules := project.settings.after.schedules:
        return bool(request.schedule) and slug(request.schedule) in map(slug, schedules)
    return request.is_for_all_tables


def run_after(
    project: Project, control: RunControl, *, has_copied: bool = False, clock: SystemClock = SYSTEM_CLOCK
) -> None:
    """Without `has_copied`, this is a trial. Neither text is logged, since a person may have put a token in it."""
    after = project.settings.after
    limit = after.time_limit or Duration("10m")
    for what, text, run in (("SQL statement", after.sql, _run_statement), ("command", after.command, _run_command)):
        if not text:
            continue
        try:
            run(project, text, control, partial(clock.timer, limit.length.total_seconds()))
        except Cancelled:
            raise
        except (BcdeskError, OSError, ValueError) as error:
            if isinstance(error, TimeoutError):
                cause = f"It took over {limit.in_words}."
            else:
                cause = Scrubber(project)(error.what if isinstance(error, BcdeskError) else str(error))
            if not has_copied:
                raise BcdeskError("after.failed", f"The {what} failed. {cause}", "Correct it, and try again.") from None
            failure = f"The tables are up to date, but the {what} after the run failed. {cause}"
            raise BcdeskError("after.failed", failure, Remedy.TRY_AFTER) from None
        control.report(Message("info", f"Ran the {what} that follows a run.", code=AFTER_RAN))


def _run_statement(project: Project, text: str, control: RunControl, at_time_limit: _Timer) -> None:
    with open_destination(project, control) as destination:
        session, is_late = destination.session, threading.Event()

        def stop() -> None:
            is_late.set()
            session.interrupt()

        try:
            with at_time_limit(stop):
                session.run_once(lambda: session.connection.run_script(text), write=True)
        except BcdeskError:
            if is_late.is_set():
                raise TimeoutError from None
            raise


def _run_command(project: Project, text: str, control: RunControl, at_time_limit: _Timer) -> None:
    environment = {name: value for name, value in os.environ.items() if not _SECRETS.fullmatch(name)}
    is_late = threading.Event()
    with tempfile.TemporaryFile() as output, at_time_limit(is_late.set):
        options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, **detached()}
        with subprocess.Popen(text, shell=True, cwd=project.folder, env=environment, **options) as process:
            while process.poll() is None:
                if is_late.wait(0.05) or control.cancelled:
                    _kill_with_children(process.pid)
                    control.check()
                    raise TimeoutError
        if process.returncode:
            output.seek(max(0, output.seek(0, os.SEEK_END) - 20_000))
            # The cut may have fallen inside a UTF-8 character.
            was_cut = output.tell() > 0
            tail = output.read().lstrip(_CONTINUATION_BYTES) if was_cut else output.read()
            printed = " ".join(Scrubber(project)(console_text(tail)).split())[-400:]
            raise BcdeskError("after.failed", f"It ended with exit code {process.returncode}. {printed}".strip())


def _kill_with_children(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/f", "/t", "/pid", str(pid)], capture_output=True, check=False, **detached())
    else:
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
