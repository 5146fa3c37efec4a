"""A run from start to end, with its journal and its alerts."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from bcdesk.health.database_facts import update_status_view
from bcdesk.health.notifications import after_run
from bcdesk.health.runs import are_all_tables, record_ended_runs
from bcdesk.journal import RunFiles, RunState, new_run_id
from bcdesk.model.control import RunControl
from bcdesk.model.destination import ALL_COMPANIES
from bcdesk.model.errors import BcdeskError, Busy, Cancelled, ExitCode, InputError
from bcdesk.model.events import EventHandler, RunFinished
from bcdesk.planning.companies import recorded_company
from bcdesk.planning.connect import open_destination, open_source
from bcdesk.planning.profiles import without_lacking
from bcdesk.project import Project
from bcdesk.project.timetable import is_table_named, secret_expiry_warning
from bcdesk.reporting.dictionary.commenting import Commenter
from bcdesk.runs import hooks
from bcdesk.runs.commands import COMMANDS
from bcdesk.runs.journaling import journaled_run
from bcdesk.runs.preparing import prepare
from bcdesk.runs.report_views import views_kept_in_step
from bcdesk.runs.request import RunRequest
from bcdesk.runs.results import Results
from bcdesk.runs.scheduled import TIME_LIMIT, as_scheduled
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
    project_or_folder = project if isinstance(project, Project) else Project.existing_folder(project)
    logs = project_or_folder.logs if isinstance(project_or_folder, Project) else Project.logs_of(project_or_folder)
    files, state = RunFiles(logs, run_id or new_run_id(request.command)), RunState()
    listeners, warn = [state.apply, listener] if listener else [state.apply], warn or state.warnings.append
    try:
        with journaled_run(
            files,
            request.command,
            listeners,
            stop or threading.Event(),
            request.limits,
            request.schedule,
            request.repair,
        ) as control:
            control.report(_run_with_schedule(_open(project_or_folder), request, files, state, control))
    except BcdeskError as error:
        if not state.is_over:  # The journal could not be opened.
            after_run(
                project_or_folder, RunState(command=request.command, status="failed", problem=error.problem), warn
            )
            raise

    outdated_project = None
    # A run whose project cannot be opened is recorded by the first run that can open it.
    with suppress(BcdeskError):
        opened = _open(project_or_folder)
        record_ended_runs(opened)
        outdated_project = opened if _may_leave_view_outdated(opened, state) else None
    if should_report is None or should_report(state):
        after_run(project_or_folder, state, warn, update_view=outdated_project is not None)
    elif outdated_project:
        update_status_view(outdated_project)
    return state


def _open(project: Project | Path) -> Project:
    return project if isinstance(project, Project) else Project.open(project)


def _may_leave_view_outdated(project: Project, state: RunState) -> bool:
    """A table that was copied has just been judged for bcdesk_status. Any other may have been dropped or changed."""
    if state.command in ("export", "reconcile") or any(problem.code.startswith("sql.") for problem in state.problems):
        return False
    has_copied = state.command != "verify" and all(table.status == "done" for table in state.tables.values())
    return not (has_copied and are_all_tables(project.settings, state.tables))


def _run_with_schedule(
    project: Project, request: RunRequest, files: RunFiles, state: RunState, control: RunControl
) -> RunFinished:
    try:
        with as_scheduled(project.settings, request, control) as scheduled:
            project, lacking = without_lacking(project, control)
            for warning in lacking:
                control.warn(warning)
            if request.command == "reconcile":
                from bcdesk.runs.reconciling import run_reconcile

                return run_reconcile(project, scheduled, files.run, control)
            if request.command == "export":
                # A sync should not wait for the file formats to load.
                from bcdesk.runs.exporting import run_exports

                errors = run_exports(project, scheduled, control)
            else:
                with hooks.recording_changes(project, scheduled, files, state):
                    errors = _run_tables(project, scheduled, control)
                if any(table.status == "cancelled" for table in state.tables.values()):
                    raise Cancelled
                hooks.run_after_if_due(project, scheduled, state, control)
    except BcdeskError as error:
        if error.code == TIME_LIMIT and {table.status for table in state.tables.values()} == {"busy"}:
            return RunFinished("busy", ExitCode.BUSY)
        raise
    return _overall_result(scheduled, state, errors)


def _run_tables(project: Project, request: RunRequest, control: RunControl) -> list[BcdeskError]:
    """Returns the errors of single tables, and raises one that stops the whole run."""
    project = move_password_to_keyring(project, control.warn)
    if expiring := secret_expiry_warning(project.settings.source):
        control.warn(str(expiring))
    try:
        with open_source(project, control) as source, open_destination(project, control) as destination:
            scheduler = prepare(project, request, source, destination, control)
            with views_kept_in_step(project, destination, control):
                scheduler.run_command(COMMANDS[request.command])
            if request.command in ("load", "sync"):
                Commenter(project, destination, scheduler.listed_plans, scheduler.companies).keep_in_step()
            return scheduler.errors
    except BcdeskError as error:
        _store_failure_for_all_tables(project, request, error)
        raise


def _store_failure_for_all_tables(project: Project, request: RunRequest, error: BcdeskError) -> None:
    """A run that reached no table must not leave them all looking well, unless it was for a few of them by hand."""
    is_partial = request.command == "verify" or not (request.is_for_all_tables or request.schedule)
    if is_partial or isinstance(error, Cancelled) or error.code.startswith("sql."):
        return
    with suppress(BcdeskError), open_destination(project, create=False) as destination:
        environment = project.settings.source.address.environment
        if not destination.is_set_up() or destination.setting("environment") != environment:
            return
        results = Results(project, request, destination)
        chosen = (recorded_company(name, results.companies) for name in request.companies)
        only = [ALL_COMPANIES.id, *(company.id for company in chosen if company)] if request.companies else []
        for table in project.settings.tables:
            if not request.tables or any(is_table_named(table, name) for name in request.tables):
                results.failed_for_all(destination, table, error.problem, only)


def _overall_result(request: RunRequest, state: RunState, errors: Sequence[BcdeskError]) -> RunFinished:
    statuses = {table.status for table in state.tables.values()}
    if failures := [error for error in errors if not isinstance(error, Busy)]:
        code = ExitCode.BAD_INPUT if all(isinstance(error, InputError) for error in failures) else ExitCode.FAILED
        return RunFinished("partial" if "done" in statuses else "failed", code)
    if statuses == {"busy"}:
        return RunFinished("busy", ExitCode.BUSY)
    if "different" in statuses:
        return RunFinished("different", ExitCode.DIFFERENT)
    # A plain sync may skip a busy table, because the run that holds it does the same work.
    if "busy" in statuses and (request.command in ("verify", "export") or request.waits_for_busy_tables):
        return RunFinished("partial", ExitCode.FAILED)
    return RunFinished("done", ExitCode.DONE)
