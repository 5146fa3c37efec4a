"""Noticing that something other than bcdesk has deleted, added or put back rows of a replica.

Counts prove something only while the copy has the rows that bcdesk left there: a row that was deleted in SQL would hide
a row that was deleted in BC. So the bookmark holds a checksum of those rows, and every sync checks it first.
"""

from dataclasses import replace

from bcdesk.model.destination import Bookmark, LiveRows
from bcdesk.replication.job import TableJob


def check_for_outside_changes(job: TableJob, bookmark: Bookmark, *, warn: bool = True) -> Bookmark:
    """Returns the bookmark to go on with.

    If the rows are not the ones that it describes, it takes their checksum and `must_compare` in one commit. So a run
    that is killed later leaves the comparison to the next one.
    """
    live = job.replica.live
    found, expected = live.checksum(), bookmark.checksum
    if found == expected:
        return bookmark
    # A bookmark of the first release has only a count, and no checksum.
    if warn and (expected or found.rows != bookmark.rows):
        expected_rows = expected.rows if expected else bookmark.rows
        if found.rows == expected_rows:
            how = f"its {found.rows:,} rows are not all the ones that bcdesk left there"
        else:
            how = f"it has {found.rows:,} rows, and bcdesk left {expected_rows:,}"
        job.control.warn(f"Something else has changed {job} in SQL: {how}. This sync repairs it.")
    bookmark = replace(bookmark, checksum=found, must_compare=True)
    live.replace_bookmark(bookmark)
    return bookmark


def is_as_bcdesk_left_it(live: LiveRows, bookmark: Bookmark) -> bool:
    """Whether the copy has the ids and versions that the bookmark describes."""
    if bookmark.must_compare:
        return False
    if bookmark.checksum:
        return live.checksum() == bookmark.checksum
    return live.count() == bookmark.rows
