"""Going through all of BC's rows beside the copy's, to find the rows that differ.

The copy is reduced to a digest for each SystemId in a temporary file, so neither memory nor the order of keys matters.
"""

from contextlib import closing
from dataclasses import dataclass

from bcdesk.model.destination import TableRows
from bcdesk.model.source import SourceCount
from bcdesk.model.tables import SYSTEM_ID
from bcdesk.replication.reading import AnySource, RowHandler
from bcdesk.replication.scratch import SEEN, DigestList, IdSet, digests


@dataclass
class ScanResult:
    bc_rows: int = 0
    """A row that arrived twice, because it was renamed during the scan, counts once."""
    pages: int = 0
    unusable_ids: int = 0
    """How many rows of the copy have no SystemId, or another row's. Only another program can have written them."""


def scan_rows(
    source: AnySource,
    copy: TableRows,
    counted: SourceCount,
    only_in_sql: IdSet,
    on_differing: RowHandler,
    on_sql_rows: RowHandler = lambda rows: None,
    on_bc_rows: RowHandler = lambda rows: None,
) -> ScanResult:
    """Compares the fields of the source's layout, and raises if BC's rows did not all arrive.

    `on_differing` gets BC's rows that the copy lacks or holds with other values. `only_in_sql` is filled with the ids
    that did not arrive. The other two handlers see all the rows, first the copy's and then BC's.
    """
    job, id_position = source.job, source.layout.positions[SYSTEM_ID]
    has_all_fields = source.layout == job.layout
    result, sql_rows, below_watermark = ScanResult(), 0, 0
    with job.reading_whole_table(counted.rows), closing(DigestList()) as in_sql, IdSet() as only_in_bc:
        for rows in copy.scan(None if has_all_fields else [column.field.no for column in source.layout.columns]):
            in_sql.add(digests((row for row in rows if row[id_position] is not None), id_position))
            on_sql_rows(rows)
            sql_rows += len(rows)
            job.progress("reading SQL", sql_rows, counted.rows or 0)
        result.unusable_ids = sql_rows - in_sql.finish_adding()

        with closing(source.read(source.plan_partitions(counted.rows))) as pages:
            for page, _ in pages:
                arrived = digests(copy.as_stored(page.rows) if has_all_fields else page.rows, id_position)
                ids = [system_id for system_id, _ in arrived]
                expected = in_sql.mark_seen(ids)
                if not_in_sql := [system_id for system_id in ids if system_id not in expected]:
                    expected |= only_in_bc.tags_of(not_in_sql)
                    only_in_bc.add_tagged((system_id, SEEN) for system_id in not_in_sql)
                result.bc_rows += len({system_id for system_id in ids if expected.get(system_id) != SEEN})
                result.pages += 1
                below_watermark += source.count_below(counted.watermark, page.rows)
                on_bc_rows(page.rows)
                differing = [at for at, (system_id, digest) in enumerate(arrived) if expected.get(system_id) != digest]
                on_differing([page.rows[at] for at in differing])
                job.progress("comparing", result.bc_rows, counted.rows or 0)
        source.require_complete(counted, result.bc_rows, below_watermark)
        only_in_sql.add(in_sql.unseen())
    return result
