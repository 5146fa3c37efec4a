"""Each rule of replication taken out, to show that the histories would notice."""

import inspect
from dataclasses import replace

from bcdesk.bc.connector.client import Connector
from bcdesk.demo.storage.state import DatabaseState
from bcdesk.destinations.schema.changes import SchemaChanges
from bcdesk.destinations.writing import replica, versions
from bcdesk.destinations.writing.columns import SqlColumns
from bcdesk.destinations.writing.merge import Merge
from bcdesk.destinations.writing.table_rows import SqlTableRows
from bcdesk.destinations.writing.versions import Versions
from bcdesk.model.destination import Bookmark, Checksum
from bcdesk.model.filling import BLANKS, UnfilledValues
from bcdesk.model.source import RestoreMarkers
from bcdesk.replication import sync
from bcdesk.replication.columns import fill
from bcdesk.replication.job import TableJob
from bcdesk.replication.row_version import counting, reading, tracker, writer
from bcdesk.replication.row_version.writer import TableWriter, _DistinctRows
from bcdesk.replication.scratch import DigestList
from bcdesk.runs.scheduler import TableScheduler
from bcdesk.transforms.masks import FieldMasks
from tests.histories.health.sabotage import HEALTH_RULES


def _nothing(*_, **__):
    return None


def _watermark(patch):
    """The bookmark is the last version used, whatever transactions are open."""
    patch.setattr(DatabaseState, "high_watermark", property(lambda state: state.version + 1))


def _second_read(patch):
    """The rows above the watermark are read only where counts show that rows have left."""
    store_recent_changes = TableWriter.store_recent_changes

    def only_while_counting(table_writer):
        is_counting = inspect.currentframe().f_back.f_globals is vars(counting)
        return store_recent_changes(table_writer) if is_counting else True

    patch.setattr(TableWriter, "store_recent_changes", only_while_counting)


def _displaced(patch):
    add = _DistinctRows.add
    patch.setattr(Merge, "displaced", lambda merge: [])
    patch.setattr(_DistinctRows, "add", lambda batch, rows: add(batch, rows) and set())


def _unconfirmed(patch):
    patch.setattr(counting, "_look_up_rows_above_watermark", _nothing)


def _count(patch):
    patch.setattr(counting, "_count_both", lambda table_writer, ranges: (0, 0))


def _lookup_before_deleting(patch):
    patch.setattr(TableWriter, "look_up", lambda table_writer, ids: table_writer.gone.add(ids))


def _pairs(patch):
    for module in (tracker, writer):
        patch.setattr(module, "counts_prove", lambda view, bookmark: True)


def _fingerprint(patch):
    """A bookmark holds whatever the fields and the filter have become."""
    patch.setattr(SchemaChanges, "voids_bookmarks", property(lambda changes: False, _nothing))
    patch.setattr(TableJob, "can_continue_from", lambda job, bookmark: True)


def _bookmark_with_rows(patch):
    """A sync's bookmark moves with its first commit."""
    bookmark = TableWriter._bookmark_to_commit
    patch.setattr(
        TableWriter,
        "_bookmark_to_commit",
        lambda w: bookmark(w) if w.copy.is_staging else replace(bookmark(w), version=w.watermark),
    )


def _markers(patch):
    patch.setattr(RestoreMarkers, "markers", ())


def _marker_per_request(patch):
    """Only a pass's first marker is kept."""
    advance = RestoreMarkers.advance

    def once(markers, checked, new):
        if not vars(markers).get("advanced"):
            markers.advanced = True
            advance(markers, checked, new)

    patch.setattr(RestoreMarkers, "advance", once)


def _pruning(patch):
    prune = Connector.prune
    patch.setattr(Connector, "prune", lambda source, company, owner, keep: prune(source, company, owner, []))


def _publishing(patch):
    """A load does not delete the rows that staging lacks."""
    patch.setattr(replica, "delete_or_flag", lambda *arguments: 0)


def _deletion_limit(patch):
    patch.setattr(TableJob, "check_deletions", _nothing)


def _check_of_the_copy(patch):
    patch.setattr(sync, "check_for_outside_changes", lambda job, bookmark: bookmark)


def _checksum(patch):
    """Only the number of rows is checked."""
    patch.setattr(Checksum, "of", staticmethod(lambda rows, total: Checksum(rows, 0)))


def _checksum_with_rows(patch):
    """A sync's writes leave the checksum as it was."""
    patch.setattr(SqlTableRows, "_checksum_among_ids", lambda copy: Checksum())


def _comparison_stays_owed(patch):
    """Only the run that finds an outside change knows that pairs must be compared."""
    store = SqlTableRows.store_bookmark
    patch.setattr(
        SqlTableRows, "store_bookmark", lambda copy, bookmark: store(copy, replace(bookmark, must_compare=False))
    )


def _owner(patch):
    patch.setattr(TableScheduler, "_require_ownership", _nothing)


def _sum_of_counts(patch):
    """The changes that were read are taken to be all, whether or not they add up to BC's count of the table."""
    store = tracker.store_counted_changes
    patch.setattr(tracker, "store_counted_changes", lambda *arguments: store(*arguments) or True)


def _proof_of_key_order(patch):
    """One read in key ranges is taken to have missed no row."""
    read = reading._read_in_key_order
    patch.setattr(reading, "_READS_BY_KEY", 1)
    patch.setattr(reading, "_read_in_key_order", lambda *arguments: read(*arguments) or True)


def _changes_before_blanks(patch):
    """Blanks are written as soon as the last range has been read."""
    patch.setattr(fill.FillShare, "may_have_passed_over_rows", lambda share: False)


def _old_values(patch):
    patch.setattr(SqlColumns, "is_empty", lambda columns, name: True)


def _lost_values(patch):
    """A bookmark keeps a field whose column was dropped or emptied."""
    patch.setattr(Bookmark, "without_fields", lambda bookmark, numbers: bookmark)


def _fill_in_status(patch):
    patch.setattr(SqlColumns, "_show_in_status", lambda *arguments: None)


def _fields_wait(patch):
    """A bookmark lists the new fields as soon as a row is written."""
    patch.setattr(TableJob, "with_own_fields", lambda job, old: replace(old, fields=job.fields, fill=None))


def _closing_flag(patch):
    """The closing flag stays NULL where the first date is blank."""
    patch.setattr(fill, "blanks_of", lambda layout, columns: {each.name: BLANKS[each.field.type] for each in columns})


def _unread_flow_fields(patch):
    """A row that the read of FlowFields has passed over is not looked up."""
    patch.setattr(DigestList, "unseen", lambda digests: iter(()))


def _flow_fields(patch):
    patch.setattr(sync, "reread_flow_fields", lambda job, bookmark: (0, "", True))


def _unfilled_values(patch):
    patch.setattr(UnfilledValues, "hide", lambda unfilled, row: row)


def _versions_of_rows(patch):
    patch.setattr(Versions, "record_rows", _nothing)


def _versions_of_deletions(patch):
    patch.setattr(Versions, "record_deletions", _nothing)


def _versions_of_loads(patch):
    """A load starts a history, and records nothing in one that has started."""
    record_load = Versions.record_load
    patch.setattr(Versions, "record_load", lambda made: made.is_started or record_load(made))


def _stamps(patch):
    """A new row version counts as a change."""
    patch.setattr(Versions, "_is_stamp", lambda made, column: False)


def _later_moment(patch):
    """A version is stamped by a clock that stands still."""
    patch.setattr(versions, "next_moment", lambda last: "2030-01-01 00:00:00.000")


def _one_moment(patch):
    """A version begins a moment after the one before it has ended."""
    begin = Versions._begin

    def later(made, *arguments):
        vars(made).pop("_moment", None)
        return begin(made, *arguments)

    patch.setattr(Versions, "_begin", later)


def _past_versions(patch):
    """A change overwrites the current version."""
    patch.setattr(Versions, "_compared", [])


def _closed_versions(patch):
    """Ending a version also ends the record's earlier ones again."""
    patch.setattr(Versions, "_end", lambda made, *rows: made._history.rewrite({"_valid_to": made._moment}, *rows))


def _first_values(patch):
    """Filling a new column counts as a change."""
    patch.setattr(Versions, "_unfilled", [])


def _masking(patch):
    patch.setattr(FieldMasks, "apply", lambda masks, column, values: values)


VERSION_RULES = {
    "versions-of-rows": _versions_of_rows,
    "versions-of-deletions": _versions_of_deletions,
    "versions-of-loads": _versions_of_loads,
    "stamps": _stamps,
    "later-moment": _later_moment,
    "one-moment": _one_moment,
    "past-versions": _past_versions,
    "closed-versions": _closed_versions,
    "masking": _masking,
}
COLUMN_RULES = {
    "first-values": _first_values,
    "changes-before-blanks": _changes_before_blanks,
    "old-values": _old_values,
    "lost-values": _lost_values,
    "fill-in-status": _fill_in_status,
    "fields-wait": _fields_wait,
    "closing-flag": _closing_flag,
    "flow-fields": _flow_fields,
    "unread-flow-fields": _unread_flow_fields,
    "unfilled-values": _unfilled_values,
}
LARGE_TABLE_RULES = {
    "sum-of-counts": _sum_of_counts,
    "proof-of-key-order": _proof_of_key_order,
}
SHARED_DATABASE_RULES = {
    "check-of-the-copy": _check_of_the_copy,
    "checksum": _checksum,
    "checksum-with-rows": _checksum_with_rows,
    "comparison-stays-owed": _comparison_stays_owed,
    "owner": _owner,
}
RULES = {
    "watermark": _watermark,
    "second-read": _second_read,
    "displaced-lookup": _displaced,
    "unconfirmed-lookup": _unconfirmed,
    "lookup-before-delete": _lookup_before_deleting,
    "count": _count,
    "pairs": _pairs,
    "fingerprint": _fingerprint,
    "bookmark-last": _bookmark_with_rows,
    "markers": _markers,
    "marker-per-request": _marker_per_request,
    "pruning": _pruning,
    "publish": _publishing,
    "deletion-limit": _deletion_limit,
    **VERSION_RULES,
    **LARGE_TABLE_RULES,
    **COLUMN_RULES,
    **SHARED_DATABASE_RULES,
    **HEALTH_RULES,
}
