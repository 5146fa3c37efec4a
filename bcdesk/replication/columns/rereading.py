"""Reading a few fields of all rows within one sync, and writing those that differ.

The copy's own ids prove the read complete: each of them either arrives, or is named to the caller.
"""

from collections.abc import Sequence
from contextlib import closing

from bcdesk.model.destination import Bookmark
from bcdesk.model.filling import date_columns
from bcdesk.model.layout import Layout, Row, column_of
from bcdesk.model.source import Page
from bcdesk.model.tables import SYSTEM_ID
from bcdesk.replication.job import TableJob
from bcdesk.replication.reading import AnySource, integer_key_field
from bcdesk.replication.row_version.reading import TableSource
from bcdesk.replication.scratch import DigestList, IdSet, digests


def layout_for(layout: Layout, fields: Sequence[int]) -> Layout:
    """The id and these fields. With a date come all the dates, because the closing flag is made from all of them.

    With a set's id come its dimensions, because no sync could correct those while the copy lacked the id.
    """
    fields = [*fields, *(column.field.no for no in fields for column in layout.dimensions.get(no, ()))]
    if layout.with_fields(*fields).has_closing:
        fields = [*fields, *(column.field.no for column in date_columns(layout.columns))]
    return layout.with_fields(SYSTEM_ID, *dict.fromkeys(fields))


def reread_flow_fields(job: TableJob, bookmark: Bookmark) -> tuple[int, str, bool]:
    """Returns the number of rows that changed, BC's time when the read began, and whether BC still has every row."""
    fields = [column.field.no for column in job.layout.columns if column.field.is_flow_field]
    numbers = [column.field.no for column in layout_for(job.layout, fields).columns]
    key = integer_key_field(job.layout)
    reader = job.table_reader(job.restore_markers(bookmark))
    source = TableSource(job, reader, [*numbers, key.no] if key else numbers)
    with IdSet() as unread:
        updated, began = reread_columns(source, fields, bookmark.rows, unread)
        # Such a row was renamed behind the cursor, has left the filter, or is gone.
        lookup, layout = reader.without_filter().with_fields(*numbers), job.layout.with_fields(SYSTEM_ID, *fields)
        for ids in unread:
            job.control.check()
            updated += job.replica.live.columns.write(layout, _narrowed(lookup.lookup(ids), lookup.layout, layout))
        return updated, began, not len(unread)


def reread_columns(source: AnySource, fields: Sequence[int], rows: int | None, unread: IdSet) -> tuple[int, str]:
    """Fills `unread` with the ids that did not arrive. Returns the number of rows that changed, and the read's time.

    An endpoint's pages have no time, so that is empty for one.
    """
    job, live = source.job, source.job.replica.live
    layout = job.layout.with_fields(SYSTEM_ID, *fields)
    updated, done, began = 0, 0, ""
    with job.reading_whole_table(rows), closing(DigestList()) as in_sql:
        for batch in live.scan([column.field.no for column in layout.columns]):
            in_sql.add(digests((row for row in batch if row[0] is not None), 0))
        in_sql.finish_adding()
        with closing(source.read(source.plan_partitions(rows))) as pages:
            for page, _ in pages:
                arrived = _narrowed(page.rows, source.layout, layout)
                found = digests((row[: len(layout.columns)] for row in arrived), 0)
                expected = in_sql.mark_seen([system_id for system_id, _ in found])
                differing = [
                    row
                    for row, (system_id, digest) in zip(arrived, found, strict=True)
                    # The digests leave out the closing flag, so the database compares any row that has one.
                    if system_id in expected and (layout.has_closing or expected[system_id] != digest)
                ]
                updated += live.columns.write(layout, differing)
                if isinstance(page, Page):
                    began = min(began or page.watermark.time, page.watermark.time)
                done += len(arrived)
                job.progress("reading columns", done, rows)
        unread.add(in_sql.unseen())
    return updated, began


def _narrowed(rows: Sequence[Row], layout: Layout, narrower: Layout) -> list[Row]:
    return list(zip(*(column_of(rows, layout.names.index(name)) for name in narrower.names), strict=True))
