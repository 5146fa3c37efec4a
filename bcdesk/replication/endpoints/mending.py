"""Making a copy equal to an endpoint, by way of a scan."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bcdesk.model.destination import Bookmark, KeyTaken, RowCounts, TableRows
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Row
from bcdesk.model.tables import SYSTEM_ID
from bcdesk.model.tracking import calculated_fields
from bcdesk.replication.endpoints.scanning import Incomplete, Scan, scan
from bcdesk.replication.job import TableJob
from bcdesk.replication.scratch import IdSet

MOST_LOOKUPS = 1000
"""More rows than this are quicker to get by reading them all."""
_TRIES = 3


class _NeedsValues(Exception):
    pass


@dataclass
class Mender:
    """`bookmark` goes with every commit, and its times stay as they were, so the work may be killed at any point."""

    job: TableJob
    copy: TableRows
    bookmark: Bookmark
    figures: RowCounts = field(default_factory=RowCounts)

    def store(self, rows: Sequence[Row]) -> None:
        if rows:
            layout = self.job.layout
            distinct = rows if layout.are_distinct(rows) else list({layout.id_of(row): row for row in rows}.values())
            try:
                self.figures += self.copy.write(distinct, self._bookmark())
            except KeyTaken as taken:
                # An endpoint's id follows from its key, so another program wrote the rows that hold these keys.
                self.figures += self.copy.write(distinct, self._bookmark(), taken.system_ids)

    def mend(self, counted: int | None, by_values: bool, with_calculated: bool = False) -> bool:
        """Returns whether every value was compared, which a scan of keys can turn into.

        `with_calculated` makes a scan of keys and ETags compare the calculated properties too.
        """
        for attempt in range(1, _TRIES + 1):
            try:
                if not by_values:
                    try:
                        self._by_etags(counted, with_calculated)
                    except _NeedsValues:
                        by_values = True
                if by_values:
                    with IdSet() as unseen:
                        done = scan(self.job, self.copy, self.job.feed(), counted, unseen, self._store_differing)
                        self._delete(unseen, done)
                break
            except Incomplete:
                # A row that is renamed to an earlier key is passed over, though it is counted.
                if attempt == _TRIES:
                    raise
                counted = self.job.feed().count().rows
        return by_values

    def _store_differing(self, rows: Sequence[Row]) -> None:
        """Notes each property that differs under an unchanged ETag, so that later scans read it."""
        layout, calculated = self.job.layout, set(self.bookmark.calculated)
        theirs = {layout.id_of(row): row for row in rows if layout.version_of(row)}
        for ours in self.copy.fetch(list(theirs)):
            row = theirs[layout.id_of(ours)]
            if layout.version_of(row) == layout.version_of(ours) and layout.key_of(row) == layout.key_of(ours):
                calculated.update(column.field.name for at, column in enumerate(layout.columns) if row[at] != ours[at])
        self.bookmark = replace(self.bookmark, calculated=tuple(sorted(calculated)))
        self.store(rows)

    def _by_etags(self, counted: int | None, with_calculated: bool) -> None:
        calculated = calculated_fields(self.job.layout, self.bookmark.calculated)
        feed = self.job.feed().keys_only(*calculated) if with_calculated else self.job.feed().keys_only()
        keys = list[Row]()

        def note(rows: list[Row]) -> None:
            keys.extend(map(feed.layout.key_of, rows))
            if len(keys) > MOST_LOOKUPS:
                raise _NeedsValues

        def require_etags(rows: list[Row], _: bool) -> None:
            if not all(map(feed.layout.version_of, rows)):
                raise _NeedsValues

        with IdSet() as unseen:
            done = scan(self.job, self.copy, feed, counted, unseen, note, require_etags)
            found = self._look_up(keys) or []
            self._store_differing(found)
            if with_calculated and calculated != calculated_fields(self.job.layout, self.bookmark.calculated):
                raise _NeedsValues  # One more property is calculated, and this scan has not read it.
            # BC reads some characters of a key as wildcards, so a lookup that finds nothing proves nothing.
            if not set(keys) <= set(map(self.job.layout.key_of, found)):
                raise _NeedsValues
            self._delete(unseen, done)

    def _delete(self, unseen: IdSet, done: Scan) -> None:
        """Rows can slip between two pages, so BC is asked about each, unless the count leaves no room for doubt."""
        layout = self.job.layout
        if not (done.is_exact and (done.pages == 1 or len(unseen) > MOST_LOOKUPS)):
            for ids in unseen:
                found = self._look_up(list(map(layout.key_of, self.copy.fetch(ids))))
                if found is None and not done.is_exact:
                    raise BcdeskError(
                        "endpoint.no_lookup",
                        f"Rows of {self.job.unit} seem to be gone, but BC neither confirms that by key nor by count.",
                        "Nothing was deleted. Run again, or load the table.",
                        retryable=True,
                    )
                found = found or []
                self.store(found)
                unseen.discard(map(layout.id_of, found))
        if waiting := len(unseen):
            if not self.copy.is_staging:
                self.job.brake(waiting, self.copy.count())
            self.figures += self.copy.delete(unseen, self._bookmark())

    def require_gone(self, live: TableRows) -> None:
        """Before a load that BC did not count is published: a row that it would delete must not be there still."""
        layout = self.job.layout
        with IdSet() as doomed:
            for copy, note in ((live, doomed.add), (self.copy, doomed.discard)):
                for rows in copy.scan([SYSTEM_ID]):
                    note(system_id for (system_id,) in rows)
            for ids in doomed:
                if found := self._look_up(list(map(layout.key_of, live.fetch(ids)))):
                    raise Incomplete(self.job, self.copy.count() + len(found), self.copy.count())

    def _look_up(self, keys: Sequence[Row]) -> list[Row] | None:
        """None if BC does not filter on this key."""
        try:
            return self.job.feed().lookup_keys(keys) if keys else []
        except BcdeskError as error:
            if error.code not in ("bc.refused", "bc.unsupported"):
                raise
            return None

    def _bookmark(self) -> Bookmark:
        return replace(self.bookmark, rows=self.bookmark.rows + self.figures.growth)
