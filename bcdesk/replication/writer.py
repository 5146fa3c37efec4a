"""Writing rows together with a bookmark, so that a run may be killed after any commit."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace

from bcdesk.model.destination import Bookmark, Replica, RowCounts, TableRows
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Row
from bcdesk.model.tables import SYSTEM_ID
from bcdesk.replication.job import TableJob
from bcdesk.replication.scratch import IdSet


class KeyConflict(BcdeskError):
    """So many rows took each other's keys that following them one by one would cost more than a load."""

    def __init__(self, job: TableJob) -> None:
        what = f"The rows of {job} were being renumbered while they were read."
        super().__init__("replication.tangled", what, "Run again when that has finished.", retryable=True)


class RowWriter(ABC):
    """Writes to the live rows or to staging.

    Each commit stores `bookmark`, whose version and times stay as they were. The next run therefore repeats whatever a
    killed run had begun. Only when all its checks have passed does a run store a bookmark that has moved on.
    """

    def __init__(self, job: TableJob, copy: TableRows, bookmark: Bookmark) -> None:
        self.job = job
        self.copy = copy
        self.bookmark = job.with_own_fields(bookmark)
        if bookmark.view != job.view.text:
            # The copy is about to hold rows that were read under two filters, so counts will prove nothing about it.
            self.bookmark = replace(self.bookmark, view=None)
        self.row_counts = RowCounts()
        self._deleted = 0

    @abstractmethod
    def store(self, rows: Sequence[Row]) -> None:
        """Writes rows of BC's, in place of any rows with the same SystemId or key."""

    def delete(self, system_ids: IdSet) -> None:
        """Deletes rows that BC no longer has. The limit on deletions applies to all that this writer has deleted."""
        if not (count := len(system_ids)):
            return
        if not self.copy.is_staging:
            self.job.check_deletions(self._deleted + count, self._deleted + self.copy.count())
        self.row_counts += self.copy.delete(system_ids, self._bookmark_to_commit())
        self._deleted += count

    def _unstaged_ids(self, replica: Replica) -> IdSet:
        """The ids of the live rows that publishing would delete."""
        unstaged = IdSet()
        for ids in replica.live_ids():
            unstaged.add(ids)
        for rows in self.copy.scan([SYSTEM_ID]):
            unstaged.discard(system_id for (system_id,) in rows)
        return unstaged

    def _write(self, rows: Sequence[Row], gone: Collection[str] = ()) -> None:
        self.row_counts += self.copy.write(rows, self._bookmark_to_commit(), gone)

    def _bookmark_to_commit(self) -> Bookmark:
        return replace(self.bookmark, rows=self.bookmark.rows + self.row_counts.growth)
