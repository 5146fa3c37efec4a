"""Each rule of replication taken out, to show that the histories would notice."""

from dataclasses import replace

from bcdesk.bc.connector.client import Connector
from bcdesk.demo.storage.state import DatabaseState
from bcdesk.destinations.schema.changes import SchemaChanges
from bcdesk.destinations.writing import replica
from bcdesk.destinations.writing.merge import Merge
from bcdesk.destinations.writing.table_rows import SqlTableRows
from bcdesk.model.destination import Checksum
from bcdesk.model.source import RestoreMarkers
from bcdesk.replication import counting, load, sync
from bcdesk.replication.job import TableJob
from bcdesk.replication.writer import Writer, _Batch
from bcdesk.runs import workers
from tests.histories.health.sabotage import HEALTH_RULES


def _nothing(*_, **__):
    return None


def _bound(patch):
    """The bookmark is the last version used, whatever transactions are open."""
    patch.setattr(DatabaseState, "high_watermark", property(lambda state: state.version + 1))


def _second_read(patch):
    for module in (load, sync):
        patch.setattr(module, "read_recent", _nothing)


def _displaced(patch):
    add = _Batch.add
    patch.setattr(Merge, "displaced", lambda merge: [])
    patch.setattr(_Batch, "add", lambda batch, rows: add(batch, rows) and set())


def _unconfirmed(patch):
    patch.setattr(counting, "look_up_unconfirmed", _nothing)


def _count(patch):
    patch.setattr(counting, "_count", lambda writer, ranges: (0, 0))


def _lookup_before_deleting(patch):
    patch.setattr(Writer, "look_up", lambda writer, ids: writer.gone.add(ids))


def _pairs(patch):
    patch.setattr(TableJob, "counts_prove", lambda job, bookmark: True)


def _fingerprint(patch):
    """A bookmark holds whatever the fields and the filter have become."""
    patch.setattr(SchemaChanges, "voids_bookmarks", property(lambda changes: False, _nothing))
    patch.setattr(TableJob, "continues", lambda job, bookmark: True)


def _bookmark_with_rows(patch):
    """A sync's bookmark moves with its first commit."""
    bookmark = Writer._bookmark
    patch.setattr(
        Writer, "_bookmark", lambda w: bookmark(w) if w.copy.is_staging else replace(bookmark(w), version=w.bound)
    )


def _markers(patch):
    patch.setattr(RestoreMarkers, "markers", ())


def _marker_per_request(patch):
    """Only a pass's first marker is kept."""
    advance = RestoreMarkers.advance

    def once(trail, checked, new):
        if not vars(trail).get("advanced"):
            trail.advanced = True
            advance(trail, checked, new)

    patch.setattr(RestoreMarkers, "advance", once)


def _pruning(patch):
    prune = Connector.prune
    patch.setattr(Connector, "prune", lambda source, company, owner, keep: prune(source, company, owner, []))


def _publishing(patch):
    """A load does not delete the rows that staging lacks."""
    patch.setattr(replica, "delete_or_flag", lambda *arguments: 0)


def _brake(patch):
    patch.setattr(TableJob, "brake", _nothing)


def _check_of_the_copy(patch):
    patch.setattr(sync, "check_copy", lambda job, bookmark: bookmark)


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
    patch.setattr(workers, "require_ownership", _nothing)


SHARED_DATABASE_RULES = {
    "check-of-the-copy": _check_of_the_copy,
    "checksum": _checksum,
    "checksum-with-rows": _checksum_with_rows,
    "comparison-stays-owed": _comparison_stays_owed,
    "owner": _owner,
}
RULES = {
    "bound": _bound,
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
    "brake": _brake,
    **SHARED_DATABASE_RULES,
    **HEALTH_RULES,
}
