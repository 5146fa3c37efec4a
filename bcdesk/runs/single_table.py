"""A run of one table that no project lists, such as a BCCL line: its journal, its load and its alerts."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from bcdesk.files.writing import require_writable
from bcdesk.health.bccl_lines import lines_folder, record_line
from bcdesk.health.notifications import after_run
from bcdesk.health.versions import record_versions
from bcdesk.journal import RunFiles, RunState, list_runs, new_run_id
from bcdesk.model.control import RunControl
from bcdesk.model.destination import RowCounts
from bcdesk.model.errors import BcdeskError, ExitCode
from bcdesk.model.events import EventHandler, Message, Planned, RunFinished, TableCompany, TableFinished
from bcdesk.model.limits import RunLimits
from bcdesk.model.values import digest
from bcdesk.project import Project
from bcdesk.replication.job import CopyResult, TableJob
from bcdesk.replication.load import load
from bcdesk.runs.journaling import journaled_run
from bcdesk.runs.preparing import apps_of
from bcdesk.sinks.base import LocallyStagedSink, SinkRequest, staging_folder

KEPT_JOURNALS = 1000
_MARKER_OWNER = "bcc1bcc1-0000-4000-8000-000000000001"
"""Such runs have no database of their own to give them an id, so they all keep their restore markers under this one."""


@contextmanager
def single_table_run(
    project: Project | None,
    command: str,
    name: str,
    listener: EventHandler,
    stop: threading.Event,
    limits: RunLimits,
    *,
    alerts: bool = True,
) -> Iterator[RunControl]:
    """Keeps a journal of the block. In a project, it alerts of a failure, and of the next success under this `name`."""
    state = RunState()

    def warn(text: str) -> None:
        listener(Message("warning", text))

    try:
        with _journal_folder(project, warn) as folder:
            files = RunFiles(folder, new_run_id(command))
            with journaled_run(files, command, [state.apply, listener], stop, limits) as control:
                files.open_marker.unlink(missing_ok=True)  # The status reads these runs' failures from `record_line`.
                yield control
                control.report(RunFinished("done", ExitCode.DONE))
    finally:
        if project and alerts and record_line(project, name, state):
            after_run(project, state, warn)


def announce(request: SinkRequest) -> TableCompany:
    """Reports what the run is about to copy, and returns its name in the journal."""
    plan = request.plan
    name = TableCompany(plan.output, request.company.name if plan.table.per_company else "")
    request.control.report(Planned(request.project.settings.source.address.name, plan.output, (name,)))
    return name


def load_into(sink: LocallyStagedSink) -> RowCounts:
    name = announce(sink.request)
    result = load_as(sink, name)
    sink.request.control.report(TableFinished(name, "done", result.rows, result.row_counts))
    return result.row_counts


def load_as(sink: LocallyStagedSink, name: TableCompany) -> CopyResult:
    """Loads the sink, and reports its progress under that name. An endpoint needs no connector."""
    request = sink.request
    source, uses_connector = request.source, not request.plan.table.endpoint
    info = source.info(request.company) if uses_connector else None
    if info and request.project.settings.monitor.fleet:
        record_versions(request.project, info)
    job = TableJob(
        table_company=name,
        source=source,
        company=request.company,
        layout=sink.layout,
        view=request.plan.view,
        sink=sink,
        marker_owner=_MARKER_OWNER,
        control=request.control,
        parallel_reads=request.project.settings.source.max_requests,
        apps=apps_of(info) if info else "",
    )
    result = load(job, request.plan.tracker)
    if uses_connector:
        _prune_markers(request)
    return result


def _prune_markers(request: SinkRequest) -> None:
    """Removes week-old restore markers from BC once a day. It is only tidying, so a failure waits for another day."""
    environment = digest(request.source.environment)[:16]
    pruned_today = staging_folder() / f"{environment}-{datetime.now(UTC):%Y%m%d}.pruned"
    # If that file cannot be written, every line prunes. Otherwise the markers would pile up in BC for ever.
    with suppress(OSError):
        if pruned_today.exists():
            return
        pruned_today.touch()
    with suppress(BcdeskError):
        request.source.prune(request.company, _MARKER_OWNER, [])


@contextmanager
def _journal_folder(project: Project | None, warn: Callable[[str], None]) -> Iterator[Path]:
    """BCCL needs no folder of its own, so a line that has none to write still runs."""
    folder = lines_folder(project)
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            require_writable(folder / "journal")
        except (OSError, BcdeskError):
            warn(f"{folder} cannot be written, so this line keeps no journal.")
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # Scripts run many lines every few minutes, and `bcdesk purge` does not know of the lines outside a project.
        for old in list_runs(folder)[KEPT_JOURNALS - 1 :]:
            for path in folder.glob(f"{old.run}.*"):
                with suppress(OSError):
                    path.unlink()
        yield folder
