"""Finding a large table's changes with as few scans as can prove them, where BC has no key on the row version.

BC can count a whole table in one request without reading it, from an index of sums. That count says how many rows there
were at one moment. If as many distinct rows are then shown to have been there at that moment, none has been missed.
"""

from bcdesk.model.layout import column_of, version_range
from bcdesk.model.tables import SYSTEM_ID
from bcdesk.replication.row_version.reading import read_ahead
from bcdesk.replication.row_version.writer import TableWriter
from bcdesk.replication.scratch import IdSet


def store_counted_changes(writer: TableWriter, since: int, table_rows: int) -> bool:
    """Stores the changes from version `since` up to the watermark, and returns whether the counts prove them complete.

    `table_rows` is BC's count of the whole table, from the request that gave the writer its watermark. A row below that
    watermark has not been written since, so each row that is counted or read here was among those. If BC has changed
    or deleted one of them meanwhile, the sum falls short, and the caller needs another proof.
    """
    job, whole_table = writer.job, writer.reader.without_filter()
    (unchanged,), _ = whole_table.count([[version_range(below=since)]])
    if unchanged == table_rows:
        return True
    # The sum must take in the rows outside the filter too. So these are listed, and the filter applies to a lookup.
    reader = whole_table.with_fields(SYSTEM_ID) if job.view.text else writer.reader
    done = 0
    with IdSet() as arrived, read_ahead(reader, [version_range(since, writer.watermark)]) as pages:
        for rows in pages:
            ids = column_of(rows, reader.layout.positions[SYSTEM_ID])
            arrived.add(ids)
            if not job.view.text:
                writer.store(rows)
            elif in_view := writer.reader.lookup(ids):
                writer.store(in_view)
            done += len(rows)
            job.progress("reading", done, table_rows - unchanged)
        return unchanged + len(arrived) == table_rows
