"""Proof by counting: how a deletion is found, and how a read that ended early is noticed.

A deleted row leaves nothing to read. But rows can only leave the versions below the watermark, never enter them, and
the copy has read them all. So where BC counts as many of them as the copy holds, they are the same rows. Where BC
counts fewer, some were deleted, changed or filtered out, and smaller counts narrow down which. Where BC counts more,
rows failed to arrive.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

from bcdesk.model.layout import FieldRange, Row, version_range
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID
from bcdesk.replication.reading import IncompleteRead, integer_key_field, largest_value, split_range
from bcdesk.replication.row_version.reading import split_by_copy
from bcdesk.replication.row_version.writer import TableWriter
from bcdesk.replication.scratch import IdSet

_COMPARISONS = 3
"""Rows may keep entering a filter on a FlowField. After this many comparisons, the read counts as incomplete."""


def reconcile_deletes(writer: TableWriter, *, proved_rows: int | None = None, may_subtract: bool = False) -> None:
    """Finds and deletes the rows that BC no longer has, and fetches any that the copy has lost.

    `proved_rows` is BC's count below the watermark, if it is known that the copy has all those rows. `may_subtract`
    allows a count by subtraction, which takes BC no scan.
    """
    job, below = writer.job, [version_range(below=writer.watermark)]

    def count_both() -> tuple[int, int]:
        in_bc = writer.reader.count_by_subtraction(writer.watermark) if may_subtract else None
        # Only an exact count may say that the copy has lost rows.
        if in_bc is not None and in_bc <= (in_copy := writer.copy.count(below)):
            return in_bc, in_copy
        return _count_both(writer, below)

    _look_up_rows_above_watermark(writer)
    # A row that has arrived with a later version has left the copy's count, and would hide a deleted one.
    if proved_rows is not None and not len(writer.arrived_above_watermark):
        in_bc, in_copy = proved_rows, writer.copy.count(below)
    else:
        # A live copy with too few rows has lost them in SQL, and gets them back. For staging a read has ended early.
        in_bc, in_copy = require_arrived(writer, 0) if writer.copy.is_staging else count_both()
        # Counting again costs as much as narrowing down does, unless it takes no scan or the ids would be listed.
        is_recount_cheaper = may_subtract or in_copy <= job.limits.count_rows or not integer_key_field(job.layout)
        if in_bc < in_copy and in_copy > job.limits.list_rows and is_recount_cheaper:
            _try_likely_causes(writer, in_copy - in_bc)
            in_bc, in_copy = count_both()
    has_lost_rows = in_bc > in_copy and not job.view.on_flow_field
    if has_lost_rows:
        job.control.warn(
            f"{job} lacks {in_bc - in_copy:,} rows that it once had. Something else has deleted them in SQL."
        )
    if in_bc != in_copy:
        job.progress("comparing")
        keys = _key_range(writer) if in_copy > job.limits.list_rows else None
        if keys:
            _narrow_down(writer, _cover_all_keys(keys, max(job.limits.pieces, in_copy // job.limits.count_rows)))
        else:
            split_by_copy(writer.reader, writer.copy)
            writer.compare_ids_and_versions()
    writer.delete_gone()
    if has_lost_rows:
        require_arrived(writer, 0)


def _look_up_rows_above_watermark(writer: TableWriter) -> None:
    """Counts cover only versions below the watermark. A copied row above it that did not arrive again may be gone."""
    with IdSet() as unconfirmed:
        for rows in writer.copy.scan([SYSTEM_ID], [version_range(writer.watermark)]):
            ids = [system_id for (system_id,) in rows]
            unconfirmed.add(set(ids) - writer.arrived_above_watermark.tags_of(ids).keys())
        writer.look_up_all(unconfirmed)


def _try_likely_causes(writer: TableWriter, surplus: int) -> None:
    """Most surplus rows have changed since they were read, or the Change Log shows their deletion. Both are cheap."""
    writer.store_recent_changes()
    limit = writer.job.limits.deleted_rows
    if surplus + len(writer.gone) <= limit:
        logged = writer.reader.logged_deletions(writer.bookmark.version, writer.bookmark.as_of)[:limit]
        # The log is only a hint, so each of its rows is looked up before it is deleted.
        writer.look_up(list(map(writer.job.layout.id_of, writer.copy.fetch(logged))))
        writer.delete_gone()


def _narrow_down(writer: TableWriter, pieces: list[FieldRange]) -> None:
    """Splits the key ranges whose counts disagree, until each is small enough to list.

    It never splits by version. That has no index, so each count would read the whole table.
    """
    limits, below = writer.job.limits, version_range(below=writer.watermark)
    while pieces:
        counts, _ = writer.reader.count([[keys, below] for keys in pieces])
        smaller_pieces = []
        for keys, in_bc in zip(pieces, counts, strict=True):
            in_copy = writer.copy.count([keys, below])
            if in_bc == in_copy:
                continue
            if in_bc <= limits.list_rows or not in_copy or keys.low == keys.high:
                writer.compare_ids_and_versions([keys])
            else:
                smaller_pieces += split_range(keys, limits.pieces)
        pieces = smaller_pieces


def require_arrived(writer: TableWriter, since: int) -> tuple[int, int]:
    """Raises if BC has more rows than the copy from version `since` up to the watermark, and returns both counts.

    The changed rows need a count of their own: if a read ends before some of them, the totals still agree.
    """
    window = [version_range(since, writer.watermark)]
    in_bc, in_copy = _count_both(writer, window)
    for _ in range(_COMPARISONS):
        if in_bc > in_copy and writer.job.view.on_flow_field:
            writer.compare_ids_and_versions()
            in_bc, in_copy = _count_both(writer, window)
    if in_bc > in_copy:
        raise IncompleteRead(writer.job, in_bc, in_copy, "changed rows" if since else "rows")
    return in_bc, in_copy


def require_changes_arrived(writer: TableWriter, since: int) -> None:
    """Like `require_arrived`, and sure even if rows have left BC since they were read.

    Looking up a few rows spares BC the search for the last one: if none of them has left, the counts were proof enough.
    """
    in_bc, in_copy = require_arrived(writer, since)
    if not in_bc:
        return
    if in_copy <= writer.job.limits.lookup_rows:
        window = [version_range(since, writer.watermark)]
        arrived = {pair for pairs in writer.copy.scan([SYSTEM_ID, ROW_VERSION], window) for pair in pairs}
        ids = sorted(system_id for system_id, _ in arrived)
        if len(arrived.intersection(writer.reader.with_fields(SYSTEM_ID, ROW_VERSION).lookup(ids))) == in_bc:
            return
    require_last_row(writer, since)


def require_last_row(
    writer: TableWriter, since: int, keys: Sequence[FieldRange] = (), unstored: Sequence[Row] = ()
) -> None:
    """After a read in key order, the last of BC's rows from version `since` up to the watermark must have arrived.

    Counts miss a read that ended early if just as many of the rows that did arrive have left BC since.
    """
    ranges = [*keys, version_range(since, writer.watermark)]
    for (last,) in writer.reader.with_fields(SYSTEM_ID).page(ranges, order="keyDescending", limit=1).rows:
        if last not in map(writer.job.layout.id_of, unstored) and not writer.copy.fetch([last]):
            in_bc, in_copy = _count_both(writer, ranges)
            raise IncompleteRead(writer.job, in_bc, in_copy + len(unstored), "changed rows" if since else "rows")


def _count_both(writer: TableWriter, ranges: Sequence[FieldRange]) -> tuple[int, int]:
    """Returns BC's count and the copy's. BC counts a large table in key ranges, so that no request takes it long."""
    in_copy, rows_per_count = writer.copy.count(ranges), writer.job.limits.count_rows
    keys = _key_range(writer) if in_copy > rows_per_count else None
    if not (writer.job.layout.table.has_version_key and ranges[-1].low > 0):
        split_by_copy(writer.reader, writer.copy)
    if keys:
        selections = [[piece, *ranges] for piece in _cover_all_keys(keys, ceil(in_copy / rows_per_count))]
    else:
        selections = [list(ranges)]
    counts, _ = writer.reader.count(selections)
    return sum(counts), in_copy


def _key_range(writer: TableWriter) -> FieldRange | None:
    field = integer_key_field(writer.job.layout)
    return writer.copy.key_range(field) if field else None


def _cover_all_keys(keys: FieldRange, pieces: int) -> list[FieldRange]:
    """Even pieces of the copy's keys, and one more on either side for the keys that only BC may have."""
    limit = largest_value(keys.field)
    outside = [replace(keys, low=-limit, high=keys.low - 1), replace(keys, low=keys.high + 1, high=limit)]
    return [*split_range(keys, pieces), *(side for side in outside if side.low <= side.high)]
