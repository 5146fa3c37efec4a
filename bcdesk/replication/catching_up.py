"""What follows the first read of a pass: rows that moved behind its cursor, and rows that it could not see leave."""

from collections.abc import Sequence

from bcdesk.model.layout import FieldRange, is_version, version_range
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID
from bcdesk.replication.job import TableJob
from bcdesk.replication.reading import pages, recent_pages
from bcdesk.replication.scratch import IdSet
from bcdesk.replication.writer import Writer


def read_recent(writer: Writer) -> bool:
    """Returns whether a renamed row may have been missed. It is above the bound, so the next sync reads it."""
    may_have_missed = False

    def note_unproved() -> None:
        nonlocal may_have_missed
        may_have_missed = True

    for rows in recent_pages(writer.reader, writer.bound, note_unproved):
        writer.store(rows)
    if may_have_missed:
        _look_up_unstaged(writer)
    return may_have_missed


def warn_unproved(job: TableJob) -> None:
    job.control.warn(
        f"Business Central took too long to sort {job.unit} by row version, and counts could not prove that no renamed "
        "row was passed over. The rows that arrived are stored, but its current_as_of does not advance. "
        f"A version key ends this: see `bcdesk connector install --version-keys {job.layout.table.id}`."
    )


def _look_up_unstaged(writer: Writer) -> None:
    """A load deletes the live rows that it has not staged, so BC is asked about those if the read may have missed any.

    A sync needs none of this: the missed row keeps its old version in the copy, and the counts then differ.
    """
    if not writer.copy.is_staging:
        return
    with IdSet() as unstaged:
        for ids in writer.job.replica.live_ids():
            unstaged.add(ids)
        for rows in writer.copy.scan([SYSTEM_ID]):
            unstaged.discard(system_id for (system_id,) in rows)
        for ids in unstaged:
            if found := writer.reader.lookup(ids):
                writer.store(found)


def look_up_unconfirmed(writer: Writer) -> None:
    """Counts only cover versions below the bound. A copied row above it that did not arrive again may be gone."""
    with IdSet() as unconfirmed:
        for rows in writer.copy.scan([SYSTEM_ID], [version_range(writer.bound)]):
            ids = [system_id for (system_id,) in rows]
            unconfirmed.add(set(ids) - writer.received.get(ids).keys())
        for ids in unconfirmed:
            writer.look_up(ids)


def look_up_strays(writer: Writer) -> None:
    """Rows that another program wrote with a version that BC cannot have given lie outside every count."""
    with IdSet() as strays:
        for rows in writer.copy.scan([SYSTEM_ID, ROW_VERSION]):
            strays.add(system_id for system_id, version in rows if system_id and not is_version(version))
        for ids in strays:
            writer.look_up(ids)
    writer.delete_gone()


def compare_pairs(writer: Writer, keys: Sequence[FieldRange] = ()) -> None:
    """Lists both sides' ids and versions below the bound, and looks up each id on which they disagree."""
    ranges = [*keys, version_range(below=writer.bound)]
    with IdSet() as unmatched, IdSet() as unknown:
        for pairs in writer.copy.scan([SYSTEM_ID, ROW_VERSION], ranges):
            unmatched.tag(pairs)
        done, total = 0, len(unmatched)
        for page in pages(writer.reader.with_fields(SYSTEM_ID, ROW_VERSION), ranges):
            ours = unmatched.get([system_id for system_id, _ in page.rows])
            unknown.add(system_id for system_id, version in page.rows if ours.get(system_id) != version)
            unmatched.discard(ours)
            done += len(page.rows)
            writer.job.progress("comparing", done, max(done, total))
        for differing in (unknown, unmatched):
            for ids in differing:
                writer.look_up(ids)
