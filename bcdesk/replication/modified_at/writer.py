"""Storing an endpoint's rows, and making the copy equal to the endpoint by a scan of all its rows."""

from collections.abc import Sequence
from dataclasses import replace

from bcdesk.model.destination import KeyTaken, Replica, RowCounts
from bcdesk.model.errors import BcdeskError
from bcdesk.model.filling import missing_columns
from bcdesk.model.layout import Row
from bcdesk.model.source import SourceCount, endpoint_pages
from bcdesk.model.tracking import calculated_fields
from bcdesk.replication.columns.rereading import reread_columns
from bcdesk.replication.modified_at.reading import EndpointSource
from bcdesk.replication.reading import IncompleteRead
from bcdesk.replication.scanning import ScanResult, scan_rows
from bcdesk.replication.scratch import IdSet
from bcdesk.replication.writer import RowWriter

_SCAN_ATTEMPTS = 3


class _EtagsNotEnough(Exception):
    """A scan of keys and ETags cannot make this copy right, or would be slower than a scan of all values."""


class EndpointWriter(RowWriter):
    def store(self, rows: Sequence[Row]) -> None:
        if not rows:
            return
        layout = self.job.layout
        distinct = rows if layout.are_distinct(rows) else list(layout.by_id(rows).values())
        try:
            self._write(distinct)
        except KeyTaken as taken:
            # An endpoint's id follows from its key, so another program wrote the rows that hold these keys.
            self._write(distinct, taken.system_ids)

    def store_changes(self, modified_at: str, since: str) -> None:
        done = 0
        for page in endpoint_pages(self.job.endpoint_reader().changed_since(modified_at, since)):
            self.store(page.rows)
            done += len(page.rows)
            self.job.progress("reading changes", done)

    def reconcile(self, counted: SourceCount, by_values: bool, with_calculated: bool = False) -> bool:
        """Scans all rows, stores those that differ and deletes those that are gone.

        Without `by_values` it compares only keys and ETags, and the calculated properties if `with_calculated` says so.
        It returns whether every value was compared, which such a scan can turn into.
        """
        for attempt in range(1, _SCAN_ATTEMPTS + 1):
            try:
                if not by_values:
                    try:
                        self._reconcile_by_etags(counted, with_calculated)
                    except _EtagsNotEnough:
                        by_values = True
                if by_values:
                    self._reconcile_by_values(counted)
                break
            except IncompleteRead:
                # A row that is renamed to an earlier key is passed over, though it is counted.
                if attempt == _SCAN_ATTEMPTS:
                    raise
                counted = self.job.endpoint_reader().count()
        return by_values

    def fill_columns(self, counted: SourceCount) -> bool:
        """Reads the key and the fields that the bookmark lacks, and returns whether every row of the copy arrived.

        It asks for all rows, since BC does not reliably filter on a property that it calculates.
        """
        job = self.job
        fields = [column.field.no for column in missing_columns(job.layout, self.bookmark)]
        source = EndpointSource(job, job.endpoint_reader().keys_only(*fields))
        with IdSet() as unread:
            updated, _ = reread_columns(source, fields, counted.rows, unread)
            self.row_counts += RowCounts(updated=updated)
            return not len(unread)

    def require_unstaged_rows_gone(self, replica: Replica) -> None:
        """If BC cannot count the endpoint, each row that publishing a load would delete is looked up first."""
        with self._unstaged_ids(replica) as unstaged:
            for ids in unstaged:
                if found := self._look_up(list(map(self.job.layout.key_of, replica.live.fetch(ids)))):
                    raise IncompleteRead(self.job, self.copy.count() + len(found), self.copy.count())

    def _reconcile_by_values(self, counted: SourceCount) -> None:
        source = EndpointSource(self.job, self.job.endpoint_reader())
        with IdSet() as only_in_sql:
            scan = scan_rows(source, self.copy, counted, only_in_sql, self._store_differing)
            self._delete_confirmed(only_in_sql, scan, counted)

    def _reconcile_by_etags(self, counted: SourceCount, with_calculated: bool) -> None:
        job = self.job
        calculated = calculated_fields(job.layout, self.bookmark.calculated) if with_calculated else []
        source = EndpointSource(job, job.endpoint_reader().keys_only(*calculated))
        differing_keys: list[Row] = []

        def note_differing(rows: Sequence[Row]) -> None:
            differing_keys.extend(map(source.layout.key_of, rows))
            if len(differing_keys) > job.limits.endpoint_lookup_rows:
                raise _EtagsNotEnough

        def require_etags(rows: Sequence[Row]) -> None:
            if not all(map(source.layout.version_of, rows)):
                raise _EtagsNotEnough

        with IdSet() as only_in_sql:
            scan = scan_rows(source, self.copy, counted, only_in_sql, note_differing, require_etags, require_etags)
            found = self._look_up(differing_keys) or []
            self._store_differing(found)
            if with_calculated and calculated != calculated_fields(job.layout, self.bookmark.calculated):
                raise _EtagsNotEnough  # One more property is calculated, and this scan has not read it.
            # BC reads some characters of a key as wildcards, so a lookup that finds nothing proves nothing.
            if not set(differing_keys) <= set(map(job.layout.key_of, found)):
                raise _EtagsNotEnough
            self._delete_confirmed(only_in_sql, scan, counted)

    def _store_differing(self, rows: Sequence[Row]) -> None:
        """A property that differs under an unchanged ETag is calculated. The bookmark notes it for later scans."""
        layout, calculated = self.job.layout, set(self.bookmark.calculated)
        unfilled = missing_columns(layout, self.bookmark)
        complete = [(at, column) for at, column in enumerate(layout.columns) if column not in unfilled]
        with_etags = layout.by_id(row for row in rows if layout.version_of(row))
        for old in self.copy.fetch(list(with_etags)):
            new = with_etags[layout.id_of(old)]
            if layout.version_of(new) == layout.version_of(old) and layout.key_of(new) == layout.key_of(old):
                calculated.update(column.field.name for at, column in complete if new[at] != old[at])
        self.bookmark = replace(self.bookmark, calculated=tuple(sorted(calculated)))
        self.store(rows)

    def _delete_confirmed(self, only_in_sql: IdSet, scan: ScanResult, counted: SourceCount) -> None:
        """A row can slip between two pages, so BC is asked about each row that did not arrive.

        That is left out only if as many rows arrived as BC counted, and there was one page or too many to ask about.
        """
        job, count_agrees = self.job, scan.bc_rows == counted.rows
        if not (count_agrees and (scan.pages == 1 or len(only_in_sql) > job.limits.endpoint_lookup_rows)):
            for ids in only_in_sql:
                found = self._look_up(list(map(job.layout.key_of, self.copy.fetch(ids))))
                if found is None and not count_agrees:
                    raise BcdeskError(
                        "endpoint.no_lookup",
                        f"Rows of {job} seem to be gone, but BC neither confirms that by key nor by count.",
                        "Nothing was deleted. Run again, or load the table.",
                        retryable=True,
                    )
                if found:
                    self.store(found)
                    only_in_sql.discard(map(job.layout.id_of, found))
        self.delete(only_in_sql)

    def _look_up(self, keys: Sequence[Row]) -> list[Row] | None:
        """Returns None if BC does not filter on this key."""
        try:
            return self.job.endpoint_reader().lookup_keys(keys) if keys else []
        except BcdeskError as error:
            if error.code not in ("bc.refused", "bc.unsupported"):
                raise
            return None
