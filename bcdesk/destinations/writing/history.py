"""The history table beside a copy: its name and columns, and reading, rewriting and deleting its versions.

A version is valid from `_valid_from` up to, but not including, `_valid_to`, which is NULL while it is current. A record
is known by its company and its id. Everything here that reaches the database runs within the caller's transaction, and
a caller that writes must hold the table's lock.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from bcdesk.destinations.cells import convert_columns, reader_of
from bcdesk.destinations.constructs import Condition
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.schema.existing import convert_rows
from bcdesk.destinations.schema.target import DELETION_COLUMNS, TargetTable
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import MOMENT, Index, SqlColumn, TableSchema
from bcdesk.model.layout import COMPANY_COLUMN, Row

VALID_FROM = "_valid_from"
VALID_TO = "_valid_to"
RECORD_INDEX = "record"
KEY_INDEX = "lookup"
PERIOD_INDEX = "period"


def history_name(output: str) -> str:
    return f"{output}_history"


def history_location(location: TableSchema) -> TableSchema:
    return TableSchema(location.schema_name, history_name(location.name))


def history_schema(dialect: Dialect, target: TargetTable) -> TableSchema:
    """The flags of `keep_deleted` are left out, because a deleted record simply has no current version."""
    flags = {column.name for column in DELETION_COLUMNS}
    columns = [SqlColumn(each.name, each.sql_type) for each in target.written_columns if each.name not in flags]
    columns += [SqlColumn(VALID_FROM, MOMENT, nullable=False), SqlColumn(VALID_TO, MOMENT)]
    key = list(map(target.live.column, target.key[1:]))
    while not dialect.key_fits(key):
        key.pop()
    indexes = [Index(RECORD_INDEX, (*target.identity, VALID_TO)), Index(PERIOD_INDEX, (VALID_FROM, VALID_TO))]
    if key and key[0].name != target.identity[0]:
        indexes.append(Index(KEY_INDEX, tuple(column.name for column in key)))
    return replace(history_location(target.live), columns=tuple(columns), indexes=tuple(indexes))


def is_history(session: Session, table: TableSchema) -> bool:
    """Whether bcdesk, or the script that it printed, made this table as a history. The indexes' names show that."""
    if not (table.find(VALID_FROM) and table.find(VALID_TO)):
        return False
    return any(session.has_index(table, Index(role, ())) for role in (RECORD_INDEX, PERIOD_INDEX))


def find_history(session: Session, location: TableSchema) -> "HistoryTable | None":
    """The history of the copy at `location`, also if it is turned off. Someone else's table of that name is None."""
    found = session.inspect(history_location(location))
    return HistoryTable(session, found) if found and is_history(session, found) else None


@dataclass(frozen=True)
class Version:
    valid_from: str
    valid_to: str | None
    row: Row
    """A value for each of the layout's names. It is None in a column that was not copied at the time."""


@dataclass(frozen=True)
class HistoryTable:
    """Its columns have the names of the copy's. A `company` is the name in `_company`."""

    session: Session
    schema: TableSchema

    def of_company(self, company: str) -> Condition:
        return self.session.column(self.schema, COMPANY_COLUMN) == company

    def of_record(self, company: str, id_column: str, system_id: str) -> Condition:
        return sa.and_(self.of_company(company), self.session.column(self.schema, id_column) == system_id)

    @property
    def is_current(self) -> Condition:
        return self.session.column(self.schema, VALID_TO).is_(None)

    def ended_before(self, moment: str) -> Condition:
        """Deleting these versions leaves no gap, because they are each record's oldest."""
        return self.session.column(self.schema, VALID_TO) < moment

    def count(self, *conditions: Condition) -> int:
        return self.session.count(self.schema, *conditions)

    def has_rows(self, *conditions: Condition) -> bool:
        query = sa.select(self.session.column(self.schema, VALID_FROM)).where(*conditions)
        return bool(self.session.query(query.limit(1)))

    def delete(self, *conditions: Condition) -> int:
        """Current versions must stay equal to the copy's rows, so pick only past ones unless those rows go too."""
        return self.session.delete(self.schema, *conditions)

    def rewrite(self, values: Mapping[str, object], *conditions: Condition) -> int:
        """Sets columns, by name, without making a version."""
        return self.session.update(self.schema, values, *conditions)

    def versions(self, target: TargetTable, company: str, system_id: str, limit: int | None = None) -> list[Version]:
        """A record's versions, newest first."""
        session, schema = self.session, self.schema
        start, end = session.columns(schema, (VALID_FROM, VALID_TO))
        columns = (session.column(schema, name) if schema.find(name) else sa.null() for name in target.layout.names)
        query = sa.select(start, end, *columns).where(self.of_record(company, target.identity[0], system_id))
        found = session.query(query.order_by(start.desc()).limit(limit))
        rows = convert_columns(found, [reader_of(MOMENT), reader_of(MOMENT), *target.readers])
        return [Version(row[0], row[1], row[2:]) for row in rows]

    def ids_with_key(self, target: TargetTable, company: str, key: Row) -> list[str]:
        """The records that have ever had this key, the latest first."""
        session, schema, layout = self.session, self.schema, target.layout
        positions: Sequence[int] = [layout.positions[no] for no in layout.table.key]
        conversions = {part: target.conversions[at] for part, at in enumerate(positions) if at in target.conversions}
        wanted = (company, *convert_rows([key], conversions)[0])
        same = (column == part for column, part in zip(session.columns(schema, target.key), wanted, strict=True))
        system_id, start = session.columns(schema, (target.identity[0], VALID_FROM))
        query = sa.select(system_id).where(*same).group_by(system_id).order_by(sa.func.max(start).desc())
        return [str(found).lower() for (found,) in session.query(query)]
