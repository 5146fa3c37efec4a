"""Finding and deleting what a table and the tables beside it keep of one record's past."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from bcdesk.destinations.cells import convert_columns, reader_of
from bcdesk.destinations.constructs import Condition
from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.metadata.records import TableRecord
from bcdesk.destinations.metadata.tables import table_key
from bcdesk.destinations.tables import TableSchema, empty_value
from bcdesk.destinations.writing.history import VALID_TO, find_history, history_location
from bcdesk.destinations.writing.leftovers import LeftoverRows
from bcdesk.destinations.writing.merge import not_flagged
from bcdesk.model.destination import CompanyRecord
from bcdesk.model.layout import COMPANY_COLUMN, DELETED_AT_COLUMN, Row
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID

Kind = Literal["versions", "deleted rows", "leftover values", "unfinished load"]


class Erased(NamedTuple):
    kind: Kind
    table: str
    rows: int


class StoredRow(NamedTuple):
    key: Row
    values: list[tuple[str, Any]]
    """Each column's value after BC's type for it, which is empty for a column of bcdesk's own."""
    is_current: bool


@dataclass
class RecordRows:
    """One company's rows of a table. Its methods run within the caller's transaction.

    It goes by what the database remembers of the table, so it works when BC has lost the table or cannot be reached.
    """

    destination: SqlDestination
    output: str
    company: CompanyRecord
    record: TableRecord | None
    """There is none before a first load has ended."""

    def __post_init__(self) -> None:
        self._session = self.destination.session
        self._location = self.destination.location(self.output, self.company)

    def ids_with_key(self, key: Row) -> dict[str, bool]:
        """The records that have had the key, and whether each has it now."""
        found: dict[str, bool] = {}
        if not self.record:
            return found
        spellings = {field.no: dict(field.spellings) for field in self.record.fields}
        parts = [spellings[no].get(part, part) for no, part in zip(self.record.key, key, strict=True)]
        for table in self._tables():
            columns = self._session.columns(table, self._key_columns)
            same = (column == part for column, part in zip(columns, parts, strict=True))
            query = sa.select(self._session.column(table, self._id_column)).where(self._own(table), *same).distinct()
            ids = [str(each).lower() for (each,) in self._session.query(query) if each]
            found = dict.fromkeys(ids, False) | found
            if table.name == self._location.name:
                current = self._session.query(query.where(*not_flagged(self._session, table)))
                found |= {str(each).lower(): True for (each,) in current if each}
        return found

    def rows_of(self, system_id: str) -> Iterator[StoredRow]:
        types = {field.name.casefold(): field.type for field in self.record.fields} if self.record else {}
        for table in self._tables():
            query = sa.select(self._session.table(table)).where(*self._of_record(table, system_id))
            readers = [reader_of(column.sql_type) for column in table.columns]
            for row in convert_columns(self._session.query(query), readers):
                has_ended = any(row[table.position(name)] for name in (DELETED_AT_COLUMN, VALID_TO) if table.find(name))
                yield StoredRow(
                    tuple(row[table.position(name)] for name in self._key_columns),
                    [(types.get(name.casefold(), ""), row[at]) for at, name in enumerate(table.column_names)],
                    is_current=table.name != self._location.companion("stage").name and not has_ended,
                )

    def erase(self, system_id: str | None, dry_run: bool) -> list[Erased]:
        """The current row stays. No checksum or bookmark counts any other, so none of the copy's has to change."""
        session, erased = self._session, [self._discard_load(system_id, dry_run)]
        for table in self._tables() if system_id else ():
            own = self._of_record(table, system_id or "")
            kind: Kind = "deleted rows"
            past: Condition = sa.false()
            if table.name == history_location(self._location).name:
                kind, past = "versions", session.column(table, VALID_TO).is_not(None)
            elif table.find(DELETED_AT_COLUMN):
                past = session.column(table, DELETED_AT_COLUMN).is_not(None)
            rows = session.count(table, *own, past) if dry_run else session.delete(table, *own, past)
            erased += [Erased(kind, str(table), rows), self._empty_leftovers(table, [*own, ~past], dry_run)]
        return [item for item in erased if item and item.rows]

    def _discard_load(self, system_id: str | None, dry_run: bool) -> Erased | None:
        """A load that lacked one row would publish a wrong table, so it loses all the company's rows, and restarts."""
        session, staging = self._session, self._session.inspect(self._location.companion("stage"))
        if staging is None:
            return None
        if self._can_search(staging):
            past = self._versions(staging, system_id) - self._current_version(system_id) if system_id else None
            if not past:
                return None
        rows = session.count(staging, self._own(staging))
        if rows and not dry_run:
            session.delete(staging, self._own(staging))
            key = {"table_key": table_key(self._location), "company_id": self.company.id}
            self.destination.metadata.bookmarks.delete(session, **key, kind="staging")
        return Erased("unfinished load", str(staging), rows)

    def _current_version(self, system_id: str) -> set[Row]:
        live = self._session.inspect(self._location)
        return self._versions(live, system_id) if live and self._can_search(live) else set()

    def _versions(self, table: TableSchema, system_id: str) -> set[Row]:
        version = self._session.column(table, self._column_of(ROW_VERSION))
        query = sa.select(version).where(*self._of_record(table, system_id), *not_flagged(self._session, table))
        return set(self._session.query(query))

    def _empty_leftovers(self, table: TableSchema, conditions: list[Condition], dry_run: bool) -> Erased | None:
        session = self._session
        leftovers = LeftoverRows(session, self.destination.metadata, self._location, self.company).leftovers()
        in_use = {self._column_of(no).casefold() for no in leftovers.copied}
        columns = filter(
            None, (table.find(each.name) for each in leftovers.columns if each.name.casefold() not in in_use)
        )
        blanks = {column.name: empty_value(column) for column in columns}
        if not blanks:
            return None
        holds_value = sa.or_(*(session.column(table, name) != blank for name, blank in blanks.items()))
        if dry_run:
            return Erased("leftover values", str(table), session.count(table, *conditions, holds_value))
        return Erased("leftover values", str(table), session.update(table, blanks, *conditions, holds_value))

    def _tables(self) -> list[TableSchema]:
        here = self._location
        locations = [here, here.companion("deleted"), here.companion("stage")]
        locations += [history_location(here)] if find_history(self._session, here) else []
        found = ((location, self._session.inspect(location)) for location in locations)
        # SQLite and SQL Server may spell a name in another case than the project does.
        return [replace(table, name=location.name) for location, table in found if table and self._can_search(table)]

    def _can_search(self, table: TableSchema) -> bool:
        if not self.record:
            return False
        return all(map(table.find, (COMPANY_COLUMN, self._id_column, self._column_of(ROW_VERSION), *self._key_columns)))

    def _column_of(self, no: int) -> str:
        return self.record.column_of(no) if self.record else ""

    @property
    def _key_columns(self) -> list[str]:
        return list(map(self._column_of, self.record.key if self.record else ()))

    @property
    def _id_column(self) -> str:
        """An endpoint whose key is a GUID has no other id."""
        return self._column_of(SYSTEM_ID) or self._key_columns[0]

    def _own(self, table: TableSchema) -> Condition:
        return self._session.column(table, COMPANY_COLUMN) == self.company.stored_name

    def _of_record(self, table: TableSchema, system_id: str) -> list[Condition]:
        return [self._own(table), self._session.column(table, self._id_column) == system_id]
