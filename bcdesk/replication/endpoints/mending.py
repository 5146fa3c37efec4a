"""Making a copy equal to an endpoint, by way of a scan."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bcdesk.model.destination import Bookmark, Copy, Figures
from bcdesk.model.layout import Row
from bcdesk.replication.endpoints.scanning import Incomplete, Scan, scan
from bcdesk.replication.job import Job
from bcdesk.replication.scratch import IdSet

MOST_LOOKUPS = 1000
"""More rows than this are quicker to get by reading them all."""
_TRIES = 3


class _NeedsValues(Exception):
    pass


@dataclass
class Mender:
    """`bookmark` goes with every commit, and stays where it was, so the work may be killed at any point."""

    job: Job
    copy: Copy
    bookmark: Bookmark
    figures: Figures = field(default_factory=Figures)

    def store(self, rows: Sequence[Row]) -> None:
        if rows:
            distinct = list({self.job.layout.id_of(row): row for row in rows}.values())
            self.figures += self.copy.write(distinct, self._bookmark())

    def mend(self, counted: int | None, by_values: bool) -> bool:
        """Returns whether every value was compared, which a scan of keys can turn into."""
        for attempt in range(1, _TRIES + 1):
            try:
                if not by_values:
                    try:
                        self._by_etags(counted)
                    except _NeedsValues:
                        by_values = True
                if by_values:
                    with IdSet() as unseen:
                        done = scan(self.job, self.copy, self.job.feed(), counted, unseen, self.store)
                        self._delete(unseen, done)
                break
            except Incomplete as error:
                # A row that is renamed to an earlier key is passed over, though it is counted.
                if attempt == _TRIES or not error.retryable:
                    raise
                counted = self.job.feed().tally().rows
        return by_values

    def _by_etags(self, counted: int | None) -> None:
        feed, keys = self.job.feed().keys_only(), list[Row]()

        def note(rows: list[Row]) -> None:
            keys.extend(map(feed.layout.key_of, rows))
            if len(keys) > MOST_LOOKUPS:
                raise _NeedsValues

        def require_etags(rows: list[Row], _: bool) -> None:
            if not all(map(feed.layout.version_of, rows)):
                raise _NeedsValues

        with IdSet() as unseen:
            done = scan(self.job, self.copy, feed, counted, unseen, note, require_etags)
            found = self.job.feed().lookup_keys(keys) if keys else []
            self.store(found)
            # BC reads some characters of a key as wildcards, so a lookup that finds nothing proves nothing.
            if not set(keys) <= set(map(self.job.layout.key_of, found)):
                raise _NeedsValues
            self._delete(unseen, done)

    def _delete(self, unseen: IdSet, done: Scan) -> None:
        """Rows can slip between two pages, so BC is asked about each, unless the count leaves no room for doubt."""
        layout = self.job.layout
        if not (done.is_exact and (done.pages == 1 or len(unseen) > MOST_LOOKUPS)):
            for ids in unseen:
                found = self.job.feed().lookup_keys(list(map(layout.key_of, self.copy.fetch(ids))))
                self.store(found)
                unseen.discard(map(layout.id_of, found))
        if waiting := len(unseen):
            if not self.copy.is_staging:
                self.job.brake(waiting, self.copy.count())
            self.figures += self.copy.delete(unseen, self._bookmark())

    def _bookmark(self) -> Bookmark:
        return replace(self.bookmark, rows=self.bookmark.rows + self.figures.growth)
