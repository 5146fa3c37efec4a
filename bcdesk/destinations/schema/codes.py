"""Finding the columns in which the database's own collation takes two codes for one, as it may M3 and M³.

Grouping a view by such a column would add up amounts that do not belong together. BC writes codes in capitals, so one
of the two must have a character outside ASCII. Each column's few such codes are stored, and a sync compares what it
writes with them. It reads the table only when a new one arrives, or when it writes a code that collides with one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa

from bcdesk.destinations.constructs import Condition, InDatabaseCollation, IsOutsideAscii
from bcdesk.destinations.metadata.records import StoredField, TableRecord
from bcdesk.destinations.metadata.tables import MetadataTables, decode_json, encode_json, table_key
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session, temporary_table
from bcdesk.destinations.tables import TableSchema, TypeKind
from bcdesk.model.layout import COMPANY_COLUMN, Row
from bcdesk.model.tables import FieldType
from bcdesk.model.values import digest

MAX_STORED_CODES = 5_000
"""A column with more codes outside ASCII is shown exactly, since checking it would take a scan in every sync."""

_StoredCodes = dict[str, list[str] | None]
"""Each column's codes outside ASCII, or None if the view must show it exactly. A column is absent until it is read."""


@dataclass
class CodeCheck:
    """The check of one table's codes. Its methods run within the caller's transaction."""

    session: Session
    metadata: MetadataTables
    target: TargetTable
    record: TableRecord

    @cached_property
    def fields(self) -> dict[str, StoredField]:
        """The fields to check, by column. A key of one field is left out, since the check of keys covers it."""
        if not self.session.dialect.views_change_collation:
            return {}
        return {
            column.name: field
            for field in self.record.fields
            if field.type == FieldType.CODE and not field.kept and (field.no,) != self.record.key
            if (column := self.target.with_retired.find(field.name)) and column.sql_type.kind is TypeKind.TEXT
        }

    def has_unread_columns(self) -> bool:
        return bool(self.fields and self.fields.keys() - self._read().keys())

    def note_rows(self, rows: Sequence[Row]) -> None:
        """Marks the columns that these rows affect as unread.

        Call this before the rows are written, so that a run which is killed leaves the check to the next.
        """
        stored = self._read()
        unaffected = {
            name: codes
            for name, codes in stored.items()
            if codes is None or not self._may_add_collision(name, set(codes), rows)
        }
        if unaffected != stored:
            self._write(unaffected)

    def ambiguous_fields(self, loaded_company: str | None = None) -> set[int]:
        """Reads the unread columns first. The rows of `loaded_company` were written without `note_rows`."""
        if not self.fields:
            return set()
        earlier = self._read()
        stored = dict(earlier)
        if loaded_company is not None:
            stored = {name: codes for name, codes in stored.items() if codes is not None}
            company = self.session.column(self.target.with_retired, COMPANY_COLUMN)
            stored = self._scan(stored, [company == loaded_company])
        stored |= self._scan({name: [] for name in self.fields if name not in stored}, ())
        if stored != earlier:
            self._write(stored)
        return {self.fields[name].no for name, codes in stored.items() if codes is None}

    def _may_add_collision(self, name: str, stored: set[str], rows: Sequence[Row]) -> bool:
        field = self.fields[name]
        if field.retired:
            return False
        position = self.target.layout.positions[field.no]
        written = {str(row[position]) for row in rows if row[position]} - stored
        if not all(code.isascii() and code.isprintable() for code in written):
            return True
        if not (stored and written):
            return False
        both = TableSchema("", "bcdesk_codes", (self.target.with_retired.column(name),), temporary=True)
        with temporary_table(self.session, both, [(code,) for code in sorted(stored | written)]):
            return self._has_collision(both, name)

    def _scan(self, stored: _StoredCodes, scope: Sequence[Condition]) -> _StoredCodes:
        """Adds the codes of the rows in `scope`. One read finds the columns that have any, and most have none."""
        if not stored:
            return {}
        session, table = self.session, self.target.with_retired
        one, zero = sa.literal_column("1", sa.Integer), sa.literal_column("0", sa.Integer)
        tests = (IsOutsideAscii(column) for column in session.columns(table, list(stored)))
        maxima = (sa.func.max(sa.case((test, one), else_=zero)) for test in tests)
        (flags,) = session.query(sa.select(*maxima).select_from(session.table(table)).where(*scope))
        found: _StoredCodes = {}
        for name, has_codes in zip(stored, flags, strict=True):
            codes = set(stored[name] or ())
            if has_codes:
                column = session.column(table, name)
                query = sa.select(column).where(*scope, IsOutsideAscii(column)).group_by(column)
                codes.update(code for (code,) in session.query(query.limit(MAX_STORED_CODES + 1)))
            is_exact = len(codes) > MAX_STORED_CODES or (bool(codes) and self._has_collision(table, name))
            found[name] = None if is_exact else sorted(codes)
        return found

    def _has_collision(self, table: TableSchema, name: str) -> bool:
        column = self.session.column(table, name)
        spellings = sa.func.count(column.distinct())
        groups = sa.select(spellings).group_by(InDatabaseCollation(column))
        return bool(self.session.query(groups.having(spellings > sa.literal_column("1")).limit(1)))

    @property
    def _setting(self) -> str:
        return "codes:" + digest(table_key(self.target.live))

    def _read(self) -> _StoredCodes:
        stored = decode_json(self.metadata.setting(self.session, self._setting), _StoredCodes) or {}
        return {name: codes for name, codes in stored.items() if name in self.fields}

    def _write(self, stored: _StoredCodes) -> None:
        self.metadata.settings.put(self.session, name=self._setting, value=encode_json(stored))
