"""Noticing that something other than bcdesk has deleted, added or put back rows of a copy.

Proof by counting holds only while the copy has the rows that bcdesk left there. So a sync checks that first.
"""

from dataclasses import replace

from bcdesk.model.destination import Bookmark
from bcdesk.replication.job import TableJob


def check_copy(job: TableJob, bookmark: Bookmark, *, warn: bool = True) -> Bookmark:
    """Returns the bookmark to go on with.

    If the rows are not the ones that it describes, it takes their checksum and `must_compare` in one commit. So a run
    that is killed later leaves the comparison to the next one.
    """
    live = job.replica.live
    found, left = live.checksum(), bookmark.checksum
    if found == left:
        return bookmark
    # A bookmark from before there were checksums has only a count.
    if warn and (left or found.rows != bookmark.rows):
        rows_left = left.rows if left else bookmark.rows
        if found.rows == rows_left:
            how = f"its {found.rows:,} rows are not all the ones that bcdesk left there"
        else:
            how = f"it has {found.rows:,} rows, and bcdesk left {rows_left:,}"
        job.control.warn(f"Something else has changed {job.unit} in SQL: {how}. This sync mends it.")
    bookmark = replace(bookmark, checksum=found, must_compare=True)
    live.replace_bookmark(bookmark)
    return bookmark
