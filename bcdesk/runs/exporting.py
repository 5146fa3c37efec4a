"""What `bcdesk export` does: each export is a load into a file. The project's database is never opened."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import filelock

from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.exports.sheet import FileOptions
from bcdesk.files.paths import reason
from bcdesk.journal.wording import counted
from bcdesk.model.control import RunControl
from bcdesk.model.destination import RowCounts
from bcdesk.model.errors import BcdeskError, Busy, Cancelled, InputError, unwrap
from bcdesk.model.events import Planned, TableCompany, TableFinished, TableStatus
from bcdesk.model.names import join_first, slug
from bcdesk.planning.connect import open_source
from bcdesk.planning.exports import ExportFile, ExportPlanner
from bcdesk.project import FILE_NAME, ExportSettings, Project
from bcdesk.project.exports import pick_exports
from bcdesk.project.timetable import secret_expiry_warning
from bcdesk.runs.journaling import journal_if_unexpected
from bcdesk.runs.request import RunRequest
from bcdesk.runs.single_table import load_as
from bcdesk.sinks import SINKS
from bcdesk.sinks.base import SinkRequest
from bcdesk.sinks.companies import SharedFile

_BUSY_PAUSE_SECONDS = 1


def run_exports(project: Project, request: RunRequest, control: RunControl) -> list[BcdeskError]:
    """Returns the errors of single exports, and raises one that stops the whole run."""
    if not project.settings.exports:
        step = f"Add one on the window's Files page, or add [[exports]] to {FILE_NAME}."
        raise InputError("project.no_exports", "The project lists no exports.", step)
    exports = pick_exports(project.settings.exports, request.exports)
    # The exports are announced before BC is asked, so that the status knows which of them a failure concerns.
    control.report(Planned(project.settings.source.address.name, "files", tuple(map(_name_in_journal, exports))))
    if expiring := secret_expiry_warning(project.settings.source):
        control.warn(str(expiring))
    exporter = _Exporter(project, request, control, exports)
    try:
        # The way to reach BC is chosen by what the exports read, and not by the project's tables.
        with open_source(
            replace(project, settings=project.settings.model_copy(update={"tables": ()})), control
        ) as source:
            exporter.write_all(source)
    except BcdeskError as error:
        exporter.give_up(error)
        raise
    return exporter.errors


def file_options(export: ExportSettings) -> FileOptions:
    return FileOptions(
        option_names=export.option_names,
        raw_csv=export.raw_csv,
        worksheet=export.worksheet,
        separator=export.separator_character,
        allow_ftp=export.allow_ftp,
    )


def _name_in_journal(export: ExportSettings) -> TableCompany:
    return TableCompany(export.name, "")


class _Exporter:
    def __init__(
        self, project: Project, request: RunRequest, control: RunControl, exports: Sequence[ExportSettings]
    ) -> None:
        self.errors: list[BcdeskError] = []
        self._project, self._request, self._control = project, request, control
        self._unfinished = list(exports)
        self._busy: dict[str, Busy] = {}

    def write_all(self, source: BusinessCentral) -> None:
        """An export that another run is writing is tried again after the others, if the request allows a wait."""
        request = self._request
        planner = ExportPlanner(self._project, source, request.now or datetime.now(UTC))
        deadline = request.clock.monotonic() + (request.lock_timeout or 0)
        while True:
            for export in list(self._unfinished):
                self._control.check()
                self._attempt(export, source, planner)
            if not self._unfinished or request.clock.monotonic() >= deadline:
                break
            self._control.wait("another run is writing an export", _BUSY_PAUSE_SECONDS)
        for export in list(self._unfinished):
            self._fail(export, self._busy[export.name])

    def give_up(self, error: BcdeskError) -> None:
        for export in list(self._unfinished):
            self._fail(export, self._busy.get(export.name, error))

    def _attempt(self, export: ExportSettings, source: BusinessCentral, planner: ExportPlanner) -> None:
        try:
            with _export_lock(self._project, export):
                self._busy.pop(export.name, None)
                self._write(export, source, planner.files(export))
        except Cancelled:
            raise
        except Busy as busy:
            self._busy[export.name] = busy
        except Exception as error:
            self._fail(export, journal_if_unexpected(error, self._control))

    def _write(self, export: ExportSettings, source: BusinessCentral, files: list[ExportFile | BcdeskError]) -> None:
        """One company's failure does not hold back the other companies' files."""
        rows, written, errors = 0, [], []
        for file in files:
            try:
                rows += self._write_file(export, source, unwrap(file))
                written.append(unwrap(file).plan.output)
            except Cancelled:
                raise
            except BcdeskError as error:
                errors.append(error)
        if errors:
            if len(files) > 1:
                names = f": {join_first(written, ', ')}" if written else ""
                self._control.warn(f"{export.name} wrote {len(written)} of {counted(len(files), 'file')}{names}.")
            for other in errors[1:]:
                if other.problem != errors[0].problem:
                    self._control.warn(f"{export.name}: {other}")
            raise errors[0]
        summary = f"written to {join_first(written, ', ', 3)}"
        self._unfinished.remove(export)
        self._control.report(
            TableFinished(_name_in_journal(export), "done", rows, RowCounts(inserted=rows), summary=summary)
        )

    def _write_file(self, export: ExportSettings, source: BusinessCentral, file: ExportFile) -> int:
        """Returns the number of its rows."""
        name, options = _name_in_journal(export), file_options(export)
        # Rows that an earlier run staged may have left a window of dates that has moved since.
        is_resumable = file.plan.view.text == file.plan.view.unresolved
        request = SinkRequest(
            self._project, source, file.companies[0], file.plan, self._control, options, "", is_resumable
        )
        with ExitStack() as stack:
            if len(file.companies) == 1:
                return load_as(SINKS[export.file_format](request, stack), name).rows
            shared = SharedFile(export.file_format, request, stack)
            rows = sum(load_as(shared.add(company), name).rows for company in file.companies)
            shared.write()
            return rows

    def _fail(self, export: ExportSettings, error: BcdeskError) -> None:
        self._unfinished.remove(export)
        name = _name_in_journal(export)
        if isinstance(error, Cancelled):
            self._control.report(TableFinished(name, "cancelled"))
        else:
            self.errors.append(error)
            status: TableStatus = "busy" if isinstance(error, Busy) else "failed"
            self._control.report(TableFinished(name, status, problem=error.problem))


@contextmanager
def _export_lock(project: Project, export: ExportSettings) -> Iterator[None]:
    """The operating system frees the lock however its process ends."""
    path = project.logs / "exports" / f"{slug(export.name, with_digest=True)}.lock"
    try:
        lock = filelock.FileLock(path, blocking=False, mode=0o666).acquire()
    except filelock.Timeout:
        raise Busy("busy", "Another run is writing this export.", "Wait for it to end.", retryable=True) from None
    except OSError as error:
        step = "Give this account the right to write that folder."
        raise BcdeskError("file.unwritable", f"{path} cannot be written: {reason(error)}.", step) from None
    with lock:
        yield
