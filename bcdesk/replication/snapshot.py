"""Reading a whole selection once, for a file or for a table that keeps no bookmark."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from bcdesk.model.destination import KeyPartition
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Row, version_range
from bcdesk.model.source import TableReader
from bcdesk.model.tables import SYSTEM_ID
from bcdesk.replication.reading import read_parts, recent_pages
from bcdesk.replication.scratch import IdSet


class Snapshot:
    """Pages in key order. Rows that change while they are read may come last, but none is missed."""

    def __init__(self, reader: TableReader, *, repeats: bool, counts_prove: bool = True) -> None:
        """With `repeats`, a row that changes after it was given is given again."""
        self._reader = reader
        self._repeats = repeats
        self._counts_prove = counts_prove
        (self.total,), moment = reader.count([()])
        self._bound = moment.version

    def __iter__(self) -> Iterator[list[Row]]:
        reader, layout = self._reader, self._reader.layout
        settled = 0
        with IdSet() as given:

            def new(rows: Sequence[Row]) -> list[Row]:
                ids = list(map(layout.id_of, rows))
                earlier = {} if self._repeats else given.get(ids)
                given.add(ids)
                return [row for system_id, row in zip(ids, rows, strict=True) if system_id not in earlier]

            with closing(read_parts(reader, [KeyPartition()])) as arriving:
                for page, _ in arriving:
                    settled += sum(layout.version_of(row) < self._bound for row in page.rows)
                    yield new(page.rows)
            for rows in recent_pages(reader, self._bound, self._refuse_unproved):
                yield new(rows)
            if self._counts_prove:
                self._require_complete(settled, given)

    def _require_complete(self, settled: int, given: IdSet) -> None:
        """`settled` rows arrived with a version below the bound."""
        below, table = [version_range(below=self._bound)], self._reader.layout.table
        (theirs,), _ = self._reader.count([below])
        if theirs > settled:
            raise _incomplete(f"Business Central counts {theirs:,} rows of {table}, but only {settled:,} arrived.")
        if settled == self.total:
            return
        # Rows have changed or left meanwhile, and just as many could be missing from the end of the read.
        for (last,) in self._reader.with_fields(SYSTEM_ID).page(below, order="keyDescending", limit=1).rows:
            if not given.get([last]):
                raise _incomplete(f"Business Central ended a read of {table} before the last of its rows.")

    def _refuse_unproved(self) -> None:
        """No later run makes up for a row that this one misses."""
        table = self._reader.layout.table
        raise BcdeskError(
            "replication.unproved",
            f"Business Central took too long to sort {table} by row version, and counts could not prove that no "
            "renamed row was passed over.",
            "Nothing was written. Run again while nobody changes the table, or give it a version key: see "
            f"`bcdesk connector install --version-keys {table.id}`.",
            retryable=True,
        )


def _incomplete(what: str) -> BcdeskError:
    step = "Nothing was written. Run again, and if it stays, run `bcdesk connector test`."
    return BcdeskError("replication.incomplete", what, step, retryable=True)
