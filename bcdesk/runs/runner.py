"""A run from start to end, with its journal and its alerts."""

import os
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from bcdesk.health.database_facts import update_status_view
from bcdesk.health.notifications import after_run
from bcdesk.health.runs import are_all_tables, record_ended_runs
from bcdesk.journal import FORMAT_VERSION, JournalWriter, RunFiles, RunState, new_run_id
from bcdesk.model.control import RunControl
from bcdesk.model.destination import ALL_COMPANIES
from bcdesk.model.errors import BcdeskError, Busy, Cancelled, ExitCode, InputError
from bcdesk.model.events import EventHandler, RunFinished, RunStarted
from bcdesk.planning.companies import recorded_company
from bcdesk.planning.connect import open_destination, open_source
from bcdesk.project import Project
from bcdesk.project.timetable import is_table_named, secret_expiry_warning
from bcdesk.runs import commands, hooks
from bcdesk.runs.busy_tables import do_in_turn
from bcdesk.runs.preparing import prepare
from bcdesk.runs.request import RunRequest
from bcdesk.runs.results import Results
from bcdesk.runs.scheduled import TIME_LIMIT, as_scheduled
from bcdesk.runs.workers import translated
from bcdesk.secrets.passwords import move_password_to_keyring


def run(
    project: Project | Path | str,
    request: RunRequest,
    *,
    listener: EventHandler | None = None,
    stop: threading.Event | None = None,
    run_id: str | None = None,
    warn: Callable[[str], object] | None = None,
    should_report: Callable[[RunState], bool] | None = None,
) -> RunState:
    """Does the whole run in this process: the tables, [after], the alerts, the heartbeat and the fleet's push.

    Setting `stop` cancels it. Whatever goes wrong is in the result, and in the journal. It raises only if there can be
    no journal, and alerts about that too.

    Alerts are judged from the finished journal, so a failure to send one cannot be in it. Such a failure goes to
    `warn`, or else to the result's warnings. If `should_report` returns False for the result, nothing is sent: an agent
    uses that for a short cycle that ended like the one before.
    """
    place = project if isinstance(project, Project) else Project.existing_folder(project)
    folder = place.folder if isinstance(place, Project) else place
    files = RunFiles(Project.logs_of(folder), run_id or new_run_id(request.command))
    try:
        state = _run_with_journal(place, request, files, listener, stop or threading.Event())
    except BcdeskError as error:
        failed = RunState(command=request.command, status="failed", problem=error.problem)
        after_run(place, failed, warn or failed.warnings.append)
        raise
    outdated = _record(place, request, state)
    if should_report is None or should_report(state):
        after_run(place, state, warn or state.warnings.append, update_view=outdated is not None)
    elif outdated:
        update_status_view(outdated)
    return state


def _record(place: Project | Path, request: RunRequest, state: RunState) -> Project | None:
    """Returns the project if its bcdesk_status may now be out of date.

    A run whose project cannot be opened stays open, and is recorded by the first run that can.
    """
    with suppress(BcdeskError):
        project = place if isinstance(place, Project) else Project.open(place)
        record_ended_runs(project)
        # A table that was copied has just been judged. Any other may have been dropped or changed meanwhile.
        copied = [each for each in state.tables.values() if each.status == "done" and request.command != "verify"]
        has_copied_all = len(copied) == len(state.tables) and are_all_tables(project.settings, state.tables)
        if not (has_copied_all or any(each.code.startswith("sql.") for each in state.problems)):
            return project
    return None


def _run_with_journal(
    place: Project | Path, request: RunRequest, files: RunFiles, listener: EventHandler | None, stop: threading.Event
) -> RunState:
    state = RunState()
    with JournalWriter(files, stop, filter(None, (state.apply, listener))) as recorder:
        control = RunControl(recorder.record, stop)
        where = (socket.gethostname(), os.getpid())
        control.report(RunStarted(FORMAT_VERSION, files.run, request.command, *where, request.schedule))
        try:
            opened = place if isinstance(place, Project) else Project.open(place)
            with as_scheduled(opened.settings, request, control) as in_full:
                with hooks.watching(opened, in_full, files, state):
                    errors = _run(opened, in_full, control)
                if any(unit.status == "cancelled" for unit in state.tables.values()):
                    raise Cancelled
                hooks.follow(opened, in_full, state, control)
        except Cancelled:
            control.report(RunFinished("cancelled", ExitCode.CANCELLED))
        except Exception as caught:
            error = translated(caught, control)
            if error.code == TIME_LIMIT and {unit.status for unit in state.tables.values()} == {"busy"}:
                control.report(RunFinished("busy", ExitCode.BUSY))
            else:
                control.report(RunFinished("failed", error.exit_code, error.problem))
        else:
            control.report(_ending(in_full, state, errors))
    return state


def _run(project: Project, request: RunRequest, control: RunControl) -> list[BcdeskError]:
    project = move_password_to_keyring(project, control.warn)
    if expiring := secret_expiry_warning(project.settings.source):
        control.warn(str(expiring))
    try:
        with open_source(project, control) as source, open_destination(project, control) as destination:
            work = prepare(project, request, source, destination, control)
            do_in_turn(work, commands.BY_NAME[request.command])
            return work.errors
    except BcdeskError as error:
        _show_in_status(project, request, error)
        raise


def _show_in_status(project: Project, request: RunRequest, error: BcdeskError) -> None:
    """A run that reached no table must not leave them all looking well."""
    is_partial = request.command == "verify" or ((request.tables or request.companies) and not request.schedule)
    if is_partial or isinstance(error, Cancelled) or error.code.startswith("sql."):
        return
    with suppress(BcdeskError), open_destination(project, create=False) as destination:
        if (
            destination.is_set_up()
            and destination.setting("environment") == project.settings.source.address.environment
        ):
            results = Results.of_run(project, request, destination)
            chosen = (recorded_company(name, results.companies) for name in request.companies)
            only = [ALL_COMPANIES.id, *(each.id for each in chosen if each)] if request.companies else []
            for table in project.settings.tables:
                if not request.tables or any(is_table_named(table, name) for name in request.tables):
                    results.failed_for_all(destination, table, error.problem, only)


def _ending(request: RunRequest, state: RunState, errors: Sequence[BcdeskError]) -> RunFinished:
    statuses = {unit.status for unit in state.tables.values()}
    failures = [error for error in errors if not isinstance(error, Busy)]
    if failures:
        code = ExitCode.BAD_INPUT if all(isinstance(error, InputError) for error in failures) else ExitCode.FAILED
        return RunFinished("partial" if "done" in statuses else "failed", code)
    if statuses == {"busy"}:
        return RunFinished("busy", ExitCode.BUSY)
    if "different" in statuses:
        return RunFinished("different", ExitCode.DIFFERENT)
    if "busy" in statuses and (request.command == "verify" or request.waits_its_turn):
        return RunFinished("partial", ExitCode.FAILED)
    return RunFinished("done", ExitCode.DONE)
