"""A write that a person attends: its preview first, and then the write of exactly what was previewed."""

import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from bcdesk.bc.source import BusinessCentral
from bcdesk.mapping import MappingFile
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError, Problem
from bcdesk.model.events import Event, Message, Progress, Waiting
from bcdesk.model.limits import DEFAULT_LIMITS
from bcdesk.model.writing import Action, Outcome
from bcdesk.planning.companies import find_company
from bcdesk.planning.connect import open_source, with_few_retries
from bcdesk.project import Project
from bcdesk.putdata.checking import fingerprint_of
from bcdesk.putdata.mistakes import FileRefused, RowMistake
from bcdesk.putdata.readers.records import ReadOptions
from bcdesk.putdata.request import WriteRequest
from bcdesk.putdata.writing import STOPPED, UNFINISHED, RowChange, preview_file, write_file
from bcdesk.runs.single_table import single_table_run

MOST_CHANGES = 50_000
"""A preview lists this many rows, and counts the rest."""
CHANGING = (Outcome.INSERTED, Outcome.MODIFIED, Outcome.DELETED)
_FORMATS = {".csv": "csv", ".txt": "csv", ".json": "json", ".xml": "xml", ".xlsx": "xlsx", ".xlsm": "xlsx"}


@dataclass(frozen=True)
class FileChoices:
    action: Action
    path: Path
    table: int
    company: str
    options: ReadOptions
    mapping: Path | None = None
    restart: bool = False


@dataclass
class FileResult:
    """What a preview or a write has found so far. Another thread may read it meanwhile."""

    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    progress: Progress | None = None
    waiting: str = ""
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    changes: list[RowChange] = field(default_factory=list)
    mistakes: list[RowMistake] = field(default_factory=list)
    mistake_count: int = 0
    warnings: list[str] = field(default_factory=list)
    log: list[str] = field(default_factory=list)
    problem: Problem | None = None
    was_unfinished: bool = False
    """An earlier write of the file stopped halfway."""
    stopped_at: str = ""
    """Which rows had gone in when the write was cancelled."""

    @property
    def began_writing(self) -> bool:
        return self.progress is not None and self.progress.phase == "writing"

    def note(self, event: Event) -> None:
        if isinstance(event, Progress):
            self.progress, self.waiting = event, ""
        elif isinstance(event, Waiting):
            self.waiting = event.reason
        elif isinstance(event, Message) and event.code == STOPPED:
            self.stopped_at = event.text
        elif isinstance(event, Message):
            self.was_unfinished |= event.code == UNFINISHED
            (self.log if event.level == "info" else self.warnings).append(event.text)

    def add_change(self, change: RowChange) -> None:
        if change.outcome in CHANGING and len(self.changes) < MOST_CHANGES:
            self.changes.append(change)

    def fail(self, error: BcdeskError) -> None:
        self.problem = error.problem
        self.was_unfinished |= error.code == UNFINISHED
        if isinstance(error, FileRefused):
            self.mistakes, self.mistake_count = error.listed, error.count


@dataclass(frozen=True)
class PreviewedFile:
    """Only a preview without a mistake gives one. It holds the connection and the mapping as they were then."""

    project: Project
    request: WriteRequest
    environment_type: str
    """It is "production" or "sandbox", or empty if BC does not say."""
    secret: str | None = field(default=None, repr=False)

    def write(self, result: FileResult, stop: threading.Event) -> None:
        """Keeps a journal, as a line does. It raises no alert, because the person sees the result."""
        command = "deletedata" if self.request.action == Action.DELETE else "putdata"
        try:
            with (
                single_table_run(self.project, command, "", result.note, stop, DEFAULT_LIMITS, alerts=False) as control,
                open_source(self.project, control, self.secret) as source,
            ):
                result.outcomes = write_file(source, self.request, control)
        except BcdeskError as error:
            result.fail(error)


def preview(
    project: Project, choices: FileChoices, result: FileResult, stop: threading.Event, secret: str | None = None
) -> PreviewedFile | None:
    """Returns None if the file cannot be written, and `result` then says why."""
    control = RunControl(result.note, stop)
    try:
        _require_readable(choices)
        mapping = MappingFile.read(choices.mapping) if choices.mapping else None
        fingerprint = fingerprint_of(choices.path)
        with open_source(with_few_retries(project), control, secret) as source:
            company = find_company(choices.company, source.companies())
            table = source.table(company, choices.table)
            request = WriteRequest(
                choices.action, company, table, choices.path, choices.options, mapping, choices.restart, fingerprint
            )
            result.outcomes = preview_file(source, request, control, result.add_change)
            kind = _environment_type(source, project.settings.source.address.name)
        control.check()
    except BcdeskError as error:
        result.fail(error)
        return None
    return PreviewedFile(project, request, kind, secret)


def format_of(name: str) -> str:
    """It is empty if the file's name does not say."""
    return _FORMATS.get(Path(name).suffix.lower(), "")


def _require_readable(choices: FileChoices) -> None:
    if not choices.options.format:
        what = f"The name of {choices.path.name} does not say whether it is CSV, Excel, JSON or XML."
        raise InputError("putdata.file", what, "Choose its Format under File options.")
    separator = choices.options.separator
    if len(separator) > 1 or separator.isalnum() or separator == '"':
        raise InputError(
            "putdata.file", f"{separator} cannot separate values.", "Give one character such as ;, or tab."
        )


def _environment_type(source: BusinessCentral, name: str) -> str:
    """A server on premises has no list of environments, and online an account may not be allowed to read it."""
    with suppress(BcdeskError):
        return next((each.type.lower() for each in source.environments() if each.name.lower() == name.lower()), "")
    return ""
