"""The count and checksum of a table's (id, version) pairs.

Each pair is written as `id:version`, in lower case. The first eight bytes of its SHA-256 are read as a number, and
these numbers are added up. So the order of the rows does not matter, and a write adds up only the rows it touches.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from bcdesk.destinations.constructs import Condition, CountRows, SumOfHashes
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session
from bcdesk.model.destination import Checksum
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID

_SQLITE_GROUPS = 251


def checksum_of(session: Session, target: TargetTable, conditions: Sequence[Condition]) -> Checksum:
    """The checksum of the live table's rows that meet the conditions. Call this within a transaction."""
    system_id, version = session.columns(target.live, [target.name_of(SYSTEM_ID), target.name_of(ROW_VERSION)])
    selected: list[sa.ColumnElement[Any]] = [CountRows(), SumOfHashes(system_id, version)]
    query: sa.Select[Any] = sa.select(*selected).select_from(system_id.table).where(*conditions)
    if session.dialect.has_sha256:
        count, hashes = session.query(query)[0]
        return Checksum.of(int(count), int(hashes or 0))
    # A Python function that SQLite called for each row would wait each time for the interpreter's lock, as would
    # fetching the rows. So they come in a few long lists.
    rows = total = 0
    for group in session.connection.alchemy.execute(query.group_by(version.op("%")(_SQLITE_GROUPS))):
        count, pairs = list(group)
        rows += count
        if pairs:
            total += sum(int.from_bytes(hashlib.sha256(pair).digest()[:8]) for pair in pairs.split(b","))
    return Checksum.of(rows, total)
