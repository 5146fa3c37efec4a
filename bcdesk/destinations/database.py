"""A SQL database as a destination."""

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from operator import methodcaller

from bcdesk.destinations.connection import DatabaseCheck
from bcdesk.destinations.errors import missing_right_error
from bcdesk.destinations.metadata.locks import lock_name, session_lock, table_lock
from bcdesk.destinations.metadata.records import TableRecord, read_record, read_records
from bcdesk.destinations.metadata.tables import FORMAT_VERSION, MetadataTables, decode_json, table_key
from bcdesk.destinations.schema.changes import SchemaChanges, plan_changes
from bcdesk.destinations.schema.existing import column_sampler, guess_column_names
from bcdesk.destinations.schema.target import TargetTable, location_of
from bcdesk.destinations.session import Session
from bcdesk.destinations.sqlite import SqliteDialect
from bcdesk.destinations.tables import Index, TableSchema
from bcdesk.destinations.writing.history_changes import inspect_history
from bcdesk.destinations.writing.replica import SqlReplica
from bcdesk.destinations.writing.table import SqlTable
from bcdesk.model.destination import ALL_COMPANIES, Bookmark, CompanyRecord
from bcdesk.model.errors import BcdeskError
from bcdesk.model.facts import AWAITS_UPGRADE
from bcdesk.model.layout import Layout
from bcdesk.model.tables import Table
from bcdesk.model.values import digest

_STATUS_VIEW = "status_view"
"""The setting that holds a digest of the definition with which bcdesk_status was last made."""
_UPGRADE_REFUSED = "upgrade_refused"
"""The setting which says that a run lacked the right to add the missing columns to bcdesk_results."""


class SqlDestination:
    """The `Destination` for every kind of SQL database. Each public method makes its own transactions."""

    def __init__(self, session: Session, schema_name: str, label: str) -> None:
        self.session = session
        self.label = label
        self._schema_name = schema_name
        self._is_set_up = False
        self.metadata = MetadataTables(location_of(session.dialect, schema_name, "", "").schema_name)
        self._tables: dict[TableSchema, SqlTable] = {}

    @property
    def is_file(self) -> bool:
        return isinstance(self.session.dialect, SqliteDialect)

    def for_another_thread(self) -> "SqlDestination":
        """The same connection, for work on another table. Only the original is to be closed."""
        other = copy(self)
        other._tables = {}
        return other

    def close(self) -> None:
        self.session.close()

    def is_set_up(self) -> bool:
        """Whether bcdesk's own tables are there. Raises if they are a later bcdesk's."""

        def work() -> bool:
            if not self.session.inspect(self.metadata.settings.schema):
                return False
            version = self.metadata.setting(self.session, "format")
            if version not in (None, str(FORMAT_VERSION)):
                raise BcdeskError(
                    "sql.format",
                    f"The database's bcdesk_ tables have format {version}, and this bcdesk reads {FORMAT_VERSION}.",
                    "Upgrade bcdesk.",
                )
            return not self._missing_tables() and version is not None

        self._is_set_up = self._is_set_up or self.session.read(work)
        return self._is_set_up

    def set_up(self) -> None:
        def work() -> None:
            self.session.ensure_schema(self.metadata.schema_name)
            missing = self._missing_tables()
            for schema in missing:
                self.session.run_ddl(methodcaller("create_table", schema))
            if missing:
                self._upgrade()
            for name, value in {"format": str(FORMAT_VERSION), "id": str(uuid.uuid4())}.items():
                if self.metadata.setting(self.session, name) is None:
                    self.metadata.settings.put(self.session, name=name, value=value)

        if not self.is_set_up():
            if self.session.read(self._missing_tables) and not self.may_create():
                what = f"This account may not create tables in {self.label}, and bcdesk's own are not there."
                raise missing_right_error(what)
            with self.database_lock():
                self.session.write(work)
        self._upgrade_if_allowed()

    def _upgrade_if_allowed(self) -> None:
        """An account that may not change the table or the view leaves that to the script of `bcdesk ddl`."""
        has_view = self.setting(_STATUS_VIEW) == self._status_view_digest() and self.inspect(self.metadata.status)
        if has_view and not self.metadata.results.missing_columns:
            return
        schemas = (self.metadata.results.schema, self.metadata.status)
        if self.session.read(lambda: all(map(self.session.may_change, schemas))):
            with self.database_lock():
                self.session.write(self._upgrade)
        elif self.metadata.results.missing_columns:
            self.update_setting(_UPGRADE_REFUSED, "yes")
            self.session.control.warn(str(AWAITS_UPGRADE))

    def awaits_upgrade(self) -> bool:
        """Whether a run has tried in vain to add the missing columns. The caller may have other rights than it had."""
        return bool(self.metadata.results.missing_columns and self.setting(_UPGRADE_REFUSED))

    def _status_view_digest(self) -> str:
        return digest("\n".join(self.metadata.status_view(self.session.dialect)))

    def _upgrade(self) -> None:
        """Call this within a transaction. The new columns are nullable, so no row changes."""
        self._missing_tables()  # Another run may have added them meanwhile.
        self.session.run_ddl(self.metadata.results.add_missing)
        self.metadata.results.fit_to(self.metadata.results.full_schema)
        self.session.run_ddl(self.metadata.status_view)
        self.metadata.settings.put(self.session, name=_STATUS_VIEW, value=self._status_view_digest())

    @contextmanager
    def database_lock(self) -> Iterator[None]:
        """Waits its turn for the short work that concerns the whole database, such as adding a company."""
        name = lock_name(self.metadata, "bcdesk_")
        while not self.session.read(lambda: self.session.connection.try_lock(name)):
            self.session.control.wait("another run is setting up the database", 0.2)
        try:
            yield
        finally:
            self.session.try_quietly(lambda: self.session.connection.unlock(name))

    def inspect(self, schema: TableSchema) -> TableSchema | None:
        return self.session.read(lambda: self.session.inspect(schema))

    def has_index(self, schema: TableSchema, index: Index) -> bool:
        return self.session.read(lambda: self.session.has_index(schema, index))

    def has_schema(self, schema_name: str) -> bool:
        return self.session.read(lambda: self.session.connection.has_schema(schema_name))

    def create_schema(self, schema_name: str) -> None:
        """Creates it if it is missing and this account may. Hold `database_lock`, or two workers may collide."""

        def work() -> None:
            if self.session.connection.may_change(schema_name):
                self.session.ensure_schema(schema_name)

        if not self.has_schema(schema_name):
            self.session.write(work)

    def table_record(self, location: TableSchema) -> TableRecord | None:
        if not self.inspect(self.metadata.tables.schema):
            return None
        return self.session.read(lambda: read_record(self.session, self.metadata, table_key(location)))

    def plan_changes(self, layout: Layout, location: TableSchema) -> SchemaChanges:
        """Finds what the table lacks. This works without bcdesk's own tables."""
        session, existing, record = self.session, self.inspect(location), self.table_record(location)
        sample = column_sampler(session, existing)
        return session.read(lambda: plan_changes(session.dialect, layout, location, existing, record, sample))

    def inspect_history(self, target: TargetTable) -> TableSchema | None:
        return self.session.read(lambda: inspect_history(self.session, target))

    def location(self, output: str, company: CompanyRecord = ALL_COMPANIES) -> TableSchema:
        return location_of(self.session.dialect, self._schema_name, company.schema, output)

    def checks(self) -> list[DatabaseCheck]:
        return self.session.read(lambda: self.session.connection.checks())  # noqa: PLW0108 - a retry has a new connection

    def may_create(self) -> bool:
        return self.session.read(lambda: self.session.connection.may_change(self.metadata.schema_name))

    def setting(self, name: str) -> str | None:
        return self.session.read(lambda: self.metadata.setting(self.session, name))

    def update_setting(self, name: str, value: str) -> str | None:
        """Stores the value, and returns the one that the setting had before."""
        earlier = self.setting(name)
        if earlier != value:
            self.session.write(lambda: self.metadata.settings.put(self.session, name=name, value=value))
        return earlier

    def companies(self) -> list[CompanyRecord]:
        def record_of(row: dict[str, str]) -> CompanyRecord:
            names = json.loads(self.metadata.setting(self.session, _names_setting(row["id"])) or "{}")
            return CompanyRecord(
                row["id"],
                row["stored_name"],
                row["present_name"],
                row["schema_name"],
                display_name=names.get("display", ""),
                listed_names=tuple(names.get("listed", ())),
                former_names=tuple(names.get("former", ())),
            )

        return self.session.read(lambda: [record_of(row) for row in self.metadata.companies.rows(self.session)])

    def save_companies(self, changed: Sequence[CompanyRecord], replaced: Sequence[CompanyRecord] = ()) -> None:
        session, metadata = self.session, self.metadata

        def work() -> None:
            for company in replaced:
                metadata.companies.delete(session, id=company.id)
                metadata.settings.delete(session, name=_names_setting(company.id))
                metadata.bookmarks.delete(session, company_id=company.id)
                metadata.results.delete(session, company_id=company.id)
            for company in changed:
                metadata.companies.put(
                    session,
                    id=company.id,
                    stored_name=company.stored_name,
                    present_name=company.present_name,
                    schema_name=company.schema,
                )
                names = {
                    "display": company.display_name,
                    "listed": company.listed_names,
                    "former": company.former_names,
                }
                metadata.settings.put(session, name=_names_setting(company.id), value=json.dumps(names))

        if changed:
            self.session.write(work)

    def markers(self) -> list[str]:
        return sorted({marker for bookmark in self._bookmarks().values() for marker in bookmark.markers})

    def live_bookmarks(self) -> dict[tuple[str, str], Bookmark]:
        """The bookmarks by `key_of`. They may be out of date until their table is locked."""
        return {key[:2]: bookmark for key, bookmark in self._bookmarks().items() if key[2] == "live"}

    def key_of(self, output: str, company: CompanyRecord) -> tuple[str, str]:
        return table_key(self.location(output, company)), company.id

    def _bookmarks(self) -> dict[tuple[str, str, str], Bookmark]:
        rows = self.session.read(lambda: self.metadata.bookmarks.rows(self.session))
        return {
            (row["table_key"], row["company_id"], row["kind"]): bookmark
            for row in rows
            if (bookmark := decode_json(row["state"], Bookmark))
        }

    @contextmanager
    def lock(self, output: str) -> Iterator[None]:
        # A database that only BCCL's commands write has none of bcdesk's tables, and gets none for a lock.
        lock = table_lock if self.is_set_up() else session_lock
        with lock(self.session, self.metadata, output):
            self._tables.clear()
            yield

    def forget_tables(self) -> None:
        """Call this after a locked table was altered by other means than its `SqlTable`."""
        self._tables.clear()

    def column_names(self, output: str, adopting: Table | None = None, table: int | None = None) -> dict[int, str]:
        """The column that each field already has. For a table that is about to be adopted, they are guessed."""
        records = []
        if self.is_set_up():
            records = self.session.read(lambda: read_records(self.session, self.metadata, output_key=output.casefold()))
        if adopting and not records and (existing := self.inspect(self.location(output))):
            return guess_column_names(existing, adopting)
        return {field.no: field.name for record in records if table in (None, record.table) for field in record.fields}

    def table(self, layout: Layout, company: CompanyRecord) -> SqlTable:
        """The table that holds the company's rows. It is inspected once while its lock is held."""
        location = self.location(layout.output, company)
        table = self._tables.get(location)
        if table is None or (table.layout is not layout and table.layout != layout):
            self._tables[location] = table = SqlTable(self.session, self.metadata, layout, location)
            for warning in table.changes.warnings:
                self.session.control.warn(warning)
        return table

    def replica(self, layout: Layout, company: CompanyRecord) -> SqlReplica:
        return SqlReplica(self.table(layout, company), company)

    def _missing_tables(self) -> list[TableSchema]:
        """Returns those of bcdesk's own tables that are not there. It also notes which columns bcdesk_results has."""
        found = {schema: self.session.inspect(schema) for schema in self.metadata.schemas}
        results = self.metadata.results
        results.fit_to(found[results.full_schema] or results.full_schema)
        return [schema for schema, existing in found.items() if not existing]


def _names_setting(company_id: str) -> str:
    """The setting that holds a company's other names. A setting's name has at most 40 characters."""
    return f"names {company_id.replace('-', '')}"
