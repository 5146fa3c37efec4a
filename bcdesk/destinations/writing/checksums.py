"""The count and checksum of a table's (id, version) pairs.

Each pair is written as `id:version`, in lower case. The first eight bytes of its SHA-256 are read as a number, and
these numbers are added up. So the order of the rows does not matter, and a write adds up only the rows it touches.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from bcdesk.destinations.constructs import Condition, CountRows
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session
from bcdesk.model.destination import Checksum
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID

_SQLITE_GROUPS = 251


class _Aggregate(sa.ColumnElement[Any]):
    """The sum of the pairs' hashes. SQLite has no hash function, so there it is the list of the pairs."""

    inherit_cache = False

    def __init__(self, system_id: sa.Column[Any], version: sa.Column[Any]) -> None:
        self.pair = (system_id, version)


@compiles(_Aggregate)
def _sum_in_postgres(element: _Aggregate, compiler: SQLCompiler, **options: Any) -> str:
    system_id, version = (compiler.process(column, **options) for column in element.pair)
    hashed = f"sha256(convert_to(CAST({system_id} AS text) || ':' || CAST({version} AS text), 'UTF8'))"
    return f"sum(CAST(CAST('x' || encode(substr({hashed}, 1, 8), 'hex') AS bit(64)) AS bigint))"


@compiles(_Aggregate, "mssql")
def _sum_in_sql_server(element: _Aggregate, compiler: SQLCompiler, **options: Any) -> str:
    system_id, version = (compiler.process(column, **options) for column in element.pair)
    text = f"CONCAT(LOWER(CAST({system_id} AS varchar(36))), ':', CAST({version} AS varchar(20)))"
    return f"SUM(CAST(CAST(CAST(HASHBYTES('SHA2_256', {text}) AS binary(8)) AS bigint) AS decimal(38,0)))"


@compiles(_Aggregate, "sqlite")
def _list_in_sqlite(element: _Aggregate, compiler: SQLCompiler, **options: Any) -> str:
    system_id, version = (compiler.process(column, **options) for column in element.pair)
    return f"CAST(group_concat({system_id} || ':' || {version}) AS BLOB)"


def checksum_of(session: Session, target: TargetTable, conditions: Sequence[Condition]) -> Checksum:
    """Of the live table's rows that meet the conditions. Within a transaction."""
    system_id, version = session.columns(target.live, [target.name_of(SYSTEM_ID), target.name_of(ROW_VERSION)])
    selected: list[sa.ColumnElement[Any]] = [CountRows(), _Aggregate(system_id, version)]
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
