"""What load, sync and verify need from a change tracker."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Protocol

from bcdesk.model.destination import Bookmark, KeyPartition
from bcdesk.model.source import RestoreMarkers, SourceCount, Watermark
from bcdesk.model.verdict import Verdict
from bcdesk.replication.comparison import Comparison
from bcdesk.replication.job import CopyResult, TableJob
from bcdesk.replication.reading import AnySource
from bcdesk.replication.writer import RowWriter


@dataclass(frozen=True)
class ChangeCounts:
    """BC's counts on either side of a bookmark, which a run takes for all of a company's tables in one request."""

    bookmark: Bookmark
    changed: int
    unchanged: int
    watermark: Watermark
    markers: tuple[str, ...]


@dataclass(frozen=True)
class LoadStart:
    bookmark: Bookmark
    """The bookmark of the staged rows. Its version and time are those of the load's first start."""
    markers: RestoreMarkers
    counted: SourceCount
    is_resumed: bool


class TrackedLoad(Protocol):
    """The tracker's part in one load."""

    @property
    def writer(self) -> RowWriter: ...

    def check_page(self, page: Any, remaining: Sequence[KeyPartition]) -> None:
        """Sees each page of the tracker's own source before it is stored."""

    def prove_complete(self) -> Bookmark:
        """Brings in what BC changed during the read, and proves that no row is missing from staging or left over.

        It returns the bookmark to publish with the rows.
        """


class ChangeTracker(ABC):
    """Knows how to find out what has changed in BC. Planning chooses one for each table."""

    cursors_expire = False
    """Whether BC may refuse a stored cursor for good, so that a load which it refuses must start again."""
    syncs_prove_no_extra_rows = True
    """Whether every sync makes sure that the copy has no row which BC lacks."""
    changes_complete_a_fill = False
    """Whether `apply_changes` also reads all the values of the job's `fill`."""

    @abstractmethod
    def source(self, job: TableJob, markers: RestoreMarkers | None = None, view: str | None = None) -> AnySource:
        """All the job's rows. `view` is a filter to use in place of the job's."""

    @abstractmethod
    def bookmark_at(self, job: TableJob, counted: SourceCount, markers: RestoreMarkers) -> Bookmark:
        """The bookmark of a load that begins with this count."""

    def can_resume(self, job: TableJob, staged: Bookmark) -> bool:
        return True

    @abstractmethod
    def start_load(self, job: TableJob, start: LoadStart, stack: ExitStack) -> TrackedLoad: ...

    @abstractmethod
    def apply_changes(self, job: TableJob, bookmark: Bookmark, counts: ChangeCounts | None) -> CopyResult | None:
        """Brings in what BC has changed or deleted since the bookmark. None means that only a load can."""

    def syncs_read_all_values(self, job: TableJob) -> bool:
        return False

    def is_still_valid(self, job: TableJob, bookmark: Bookmark) -> bool:
        """Whether BC is still in a state to which the bookmark refers."""
        return True

    @abstractmethod
    def comparison(
        self, job: TableJob, verdict: Verdict, bookmark: Bookmark | None, stack: ExitStack
    ) -> Comparison: ...
