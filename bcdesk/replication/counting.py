"""Proof by counting.

Rows can only leave `version < bound`, never enter it, and the copy has read them all. So where BC counts as many of
them as the copy holds, they are the same rows; where BC counts fewer, some were deleted, changed or filtered out.
"""

from collections.abc import Sequence
from dataclasses import replace

from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import FieldRange, Row, version_range
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID, FieldType
from bcdesk.replication.catching_up import compare_pairs, look_up_unconfirmed, read_recent
from bcdesk.replication.job import BRAKE_ROWS
from bcdesk.replication.reading import cut, number_key
from bcdesk.replication.writer import Writer

COUNT_ROWS = 100_000
"""About how many rows one count covers, so that none takes BC long."""
LIST_ROWS = 5000
"""Up to this many rows, listing them takes one request, which is no more than splitting them would."""
LOOKUP_ROWS = 1000
"""Up to this many rows, looking them up takes one request."""
_PIECES = 16
_TRIES = 3


class Incomplete(BcdeskError):
    def __init__(self, writer: Writer, theirs: int, ours: int, rows: str = "rows") -> None:
        what = f"Business Central counts {theirs:,} {rows} of {writer.job.unit}, but only {ours:,} arrived."
        if theirs <= ours:
            what = f"Business Central ended a read of {writer.job.unit} before the last of its {rows}."
        super().__init__(
            "replication.incomplete",
            what,
            "Nothing was deleted, and the next run reads them again. If it stays, run `bcdesk connector test`.",
            retryable=True,
        )


def require_arrived(writer: Writer, since: int) -> tuple[int, int]:
    """Returns BC's count and the copy's of the rows between `since` and the bound.

    A read that ends early looks like one that is complete, and after missing changed rows the totals would still agree.
    """
    window = [version_range(since, writer.bound)]
    theirs, ours = _count(writer, window)
    for _ in range(_TRIES):
        if theirs > ours and writer.job.view.on_flow_field:
            compare_pairs(writer)
            theirs, ours = _count(writer, window)
    if theirs > ours:
        raise Incomplete(writer, theirs, ours, "changed rows" if since else "rows")
    return theirs, ours


def require_changes_arrived(writer: Writer, since: int) -> None:
    """Like `require_arrived`, and sure even if rows have left BC since they were read.

    Looking up a few rows spares BC the search for the last one: if none of them has left, the counts were proof enough.
    """
    theirs, ours = require_arrived(writer, since)
    if not theirs:
        return
    if ours <= LOOKUP_ROWS:
        window = [version_range(since, writer.bound)]
        arrived = {pair for pairs in writer.copy.scan([SYSTEM_ID, ROW_VERSION], window) for pair in pairs}
        present = writer.reader.with_fields(SYSTEM_ID, ROW_VERSION).lookup(
            sorted(system_id for system_id, _ in arrived)
        )
        if len(arrived.intersection(present)) == theirs:
            return
    require_last_row(writer, since)


def require_last_row(writer: Writer, since: int, keys: Sequence[FieldRange] = (), unstored: Sequence[Row] = ()) -> None:
    """After a read in key order, the last of BC's rows between `since` and the bound must have arrived.

    Counts miss a read that ended early if just as many of the rows that did arrive have left BC since.
    """
    ranges, layout = [*keys, version_range(since, writer.bound)], writer.job.layout
    ids = writer.reader.with_fields(SYSTEM_ID)
    for (last,) in ids.page(ranges, order="keyDescending", limit=1).rows:
        if last not in map(layout.id_of, unstored) and not writer.copy.fetch([last]):
            theirs, ours = _count(writer, ranges)
            raise Incomplete(writer, theirs, ours + len(unstored), "changed rows" if since else "rows")


def settle(writer: Writer) -> None:
    """Finds and deletes the rows that BC no longer has, and fetches any that the copy has lost."""
    look_up_unconfirmed(writer)
    below = [version_range(below=writer.bound)]
    theirs, ours = require_arrived(writer, 0) if writer.copy.is_staging else _count(writer, below)
    if theirs < ours and ours > LIST_ROWS:
        _try_the_likely_causes(writer, ours - theirs)
        theirs, ours = _count(writer, below)
    if theirs > ours and not writer.job.view.on_flow_field:
        writer.job.control.warn(
            f"{writer.job.unit} lacks {theirs - ours:,} rows that it once had. Something else has deleted them in SQL."
        )
    if theirs != ours:
        writer.job.progress("comparing")
        span = _span(writer) if ours > LIST_ROWS else None
        if span:
            _split(writer, _covering(span, max(_PIECES, ours // COUNT_ROWS)))
        else:
            compare_pairs(writer)
    writer.delete_gone()
    if theirs > ours and not writer.job.view.on_flow_field:
        require_arrived(writer, 0)


def _try_the_likely_causes(writer: Writer, surplus: int) -> None:
    """Rows that changed since they were read, and deletions that the Change Log knows of."""
    read_recent(writer)
    if surplus + len(writer.gone) <= BRAKE_ROWS:
        hints = writer.reader.logged_deletions(writer.bookmark.version, writer.bookmark.as_of)[:BRAKE_ROWS]
        writer.look_up(list(map(writer.job.layout.id_of, writer.copy.fetch(hints))))
        writer.delete_gone()


def _count(writer: Writer, ranges: Sequence[FieldRange]) -> tuple[int, int]:
    ours = writer.copy.count(ranges)
    span = _span(writer) if ours > COUNT_ROWS else None
    parts = [[keys, *ranges] for keys in _covering(span, -(-ours // COUNT_ROWS))] if span else [list(ranges)]
    return sum(writer.reader.count(parts)[0]), ours


def _span(writer: Writer) -> FieldRange | None:
    field = number_key(writer.job.layout)
    return writer.copy.key_range(field) if field else None


def _covering(span: FieldRange, pieces: int) -> list[FieldRange]:
    """Even pieces of the copy's keys, and one for all the keys on either side of them."""
    limit = 2**63 - 1 if span.field.type == FieldType.BIG_INTEGER else 2**31 - 1
    outside = [replace(span, low=-limit, high=span.low - 1), replace(span, low=span.high + 1, high=limit)]
    return [*cut(span, pieces), *(keys for keys in outside if keys.low <= keys.high)]


def _split(writer: Writer, pieces: list[FieldRange]) -> None:
    """Narrows a mismatch down by key. Never by version: that has no index, so each count would read the whole table."""
    below = version_range(below=writer.bound)
    while pieces:
        counts, _ = writer.reader.count([[keys, below] for keys in pieces])
        finer = []
        for keys, theirs in zip(pieces, counts, strict=True):
            ours = writer.copy.count([keys, below])
            if theirs == ours:
                continue
            if theirs <= LIST_ROWS or not ours or keys.low == keys.high:
                compare_pairs(writer, [keys])
            else:
                finer += cut(keys, _PIECES)
        pieces = finer
