"""What these sinks share: they have no place of their own for staging, so a load fills a file on this machine."""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.exports.sheet import FileOptions
from bcdesk.model.control import RunControl
from bcdesk.model.destination import Bookmark, RowCounts, Sink
from bcdesk.model.layout import Layout, Row
from bcdesk.model.tables import Company
from bcdesk.model.values import digest
from bcdesk.planning.tables import TablePlan
from bcdesk.project import Project
from bcdesk.sinks.staging import LocalStaging, open_local_staging

_RESUMABLE_SECONDS = 7 * 24 * 3600
"""BC keeps a load's restore markers for a week, so an older load could not be resumed anyway."""


@dataclass(frozen=True)
class SinkRequest:
    project: Project
    source: BusinessCentral
    company: Company
    plan: TablePlan
    """Its `output` is the file's path or the table's name, as the user wrote it."""
    control: RunControl
    file_options: FileOptions
    precommand: str
    is_resumable: bool
    """Whether the staged rows outlive a run that is stopped, for the next such run to go on with."""


class LocallyStagedSink(Sink):
    def __init__(self, request: SinkRequest, stack: ExitStack, layout: Layout) -> None:
        """`stack` ends the sink's use, and closes whatever it has opened."""
        self.request, self.layout = request, layout
        path = _staging_path(request, layout) if request.is_resumable else None
        self._staging = stack.enter_context(open_local_staging(layout, path))

    @abstractmethod
    def write(self, batches: Iterator[Sequence[Row]]) -> RowCounts:
        """Writes the staged rows, all or none. They come in key order, apart from those added during the read."""

    @abstractmethod
    def summary(self, written: RowCounts) -> str:
        """The line that BCCL prints for such a result."""

    @property
    def staging(self) -> LocalStaging:
        return self._staging

    def start_staging(self, bookmark: Bookmark, expected_rows: int | None) -> None:
        self._staging.reset(bookmark)

    def discard_staging(self) -> None:
        self._staging.reset(None)

    def publish(self, bookmark: Bookmark, staged: int, check_deletions: Callable[[int, int], None]) -> RowCounts:
        return self.write(self.staged_batches())

    def staged_batches(self) -> Iterator[Sequence[Row]]:
        for rows in self._staging.scan():
            self.request.control.check()
            yield rows


def staging_folder() -> Path:
    """It is in the account's own data folder, because the staged rows are the company's data."""
    return user_data_path("bcdesk", appauthor=False) / "staging"


def _staging_path(request: SinkRequest, layout: Layout) -> Path:
    """Rows are stored by position, so only a load with the very same columns may go on with the file.

    It must also be the same BC user's, because security filters may show another user other rows.
    """
    folder, project, plan = staging_folder(), request.project, request.plan
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in folder.iterdir():
            if time.time() - old.stat().st_mtime > _RESUMABLE_SECONDS:
                old.unlink()
    columns = (layout.columns, layout.marks_closing, [transform.definition for transform in layout.transforms])
    if plan.masks and plan.masks.has_hashes:
        columns[2].append(plan.masks.key.check)  # A file must not get the hashes of two keys.
    source = (request.source.environment, request.company.id, plan.table.id, plan.view.unresolved, columns)
    identity = ascii((source, project.settings.source.account, str(project.folder), plan.output))
    return folder / f"{digest(identity)}.sqlite"
