"""The checksums and versions of several companies' rows in a small table, from one query."""

import hashlib
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from bcdesk.destinations.constructs import CountRows, Expressions, SumOfHashes
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.writing.table import SqlTable
from bcdesk.model.destination import Checksum
from bcdesk.model.layout import COMPANY_COLUMN, DELETED_AT_COLUMN
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID


class RowSummary(NamedTuple):
    checksum: Checksum
    """It is the one that `SqlTableRows.checksum_of` describes."""
    lowest_version: Any
    highest_version: Any
    """Another program may have stored anything as a version."""


def summarize_rows(table: SqlTable, companies: list[str]) -> dict[str, RowSummary]:
    """The live rows that are not flagged as deleted, for each company that has any. Call this within a transaction."""
    session, target = table.session, table.target
    company = target.live.column(COMPANY_COLUMN).name
    aggregates = _aggregates(type(session.dialect), target.name_of(SYSTEM_ID), target.name_of(ROW_VERSION))
    select = f"SELECT {session.dialect.quote(company)}, {aggregates} FROM {session.name_of(target.live)}"
    end = f"GROUP BY {session.dialect.quote(company)}"
    if flag := target.live.find(DELETED_AT_COLUMN):
        end = f"AND {session.dialect.quote(flag.name)} IS NULL {end}"
    summaries = {}
    for name, rows, hashes, lowest, highest in session.sql_where(select, {company: companies}, end):
        total = hashes or 0
        if hashes and not session.dialect.has_sha256:
            total = sum([int.from_bytes(hashlib.sha256(pair).digest()[:8]) for pair in hashes.split(b",")])
        summaries[name] = RowSummary(Checksum.of(int(rows), int(total)), lowest, highest)
    return summaries


@lru_cache(maxsize=64)
def _aggregates(kind: type[Dialect], id_column: str, version_column: str) -> str:
    dialect = kind()
    system_id, version = (sa.literal_column(dialect.quote(name), sa.Text) for name in (id_column, version_column))
    parts: Expressions = [CountRows(), SumOfHashes(system_id, version), sa.func.min(version), sa.func.max(version)]
    return ", ".join(str(part.compile(dialect=dialect.compiler)) for part in parts)
