"""A destination table and its staging table: inspecting, creating and altering them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import sqlalchemy as sa

from bcdesk.destinations.constructs import EXACT_COLLATION, Condition
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.metadata.records import TableRecord, read_records, write_record
from bcdesk.destinations.metadata.tables import MetadataTables, table_key
from bcdesk.destinations.schema.changes import SchemaChanges, plan_changes
from bcdesk.destinations.schema.codes import CodeCheck
from bcdesk.destinations.schema.existing import column_sampler
from bcdesk.destinations.schema.indexes import add_missing, bare_staging, id_index, is_missing
from bcdesk.destinations.schema.views import ambiguous_key_fields
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import TableSchema
from bcdesk.destinations.writing.deleted_rows import deleted_rows_name, deleted_rows_steps
from bcdesk.destinations.writing.leftovers import (
    LeftoverRows,
    note_replaced_fields,
    update_leftovers,
    warn_of_flagged_rows,
)
from bcdesk.destinations.writing.table_rows import SqlTableRows
from bcdesk.model.destination import CompanyRecord
from bcdesk.model.errors import BcdeskError, HeldBack, InputError
from bcdesk.model.layout import Layout, Row
from bcdesk.model.remedies import Remedy


def staging_fits(dialect: Dialect, found: TableSchema | None, wanted: TableSchema) -> bool:
    if found is None or not found.has_key(wanted.primary_key):
        return False
    if not all(column.nullable for column in found.columns if not wanted.find(column.name)):
        return False
    present = {column.name: column.sql_type for column in found.columns}
    return all(
        (had := present.get(column.name)) and (had == column.sql_type or dialect.holds(had, column.sql_type))
        for column in wanted.columns
    )


@dataclass
class SqlTable:
    """What all the companies in a table share. It stays true while the table's lock is held."""

    session: Session
    metadata: MetadataTables
    layout: Layout
    location: TableSchema

    def __post_init__(self) -> None:
        self._has_unchecked_keys = False
        self._settled: set[str] = set()
        self.refresh()

    def _inspect(self) -> None:
        connection = self.session.connection
        existing = connection.inspect(self.location.schema_name, self.location.name)
        records = read_records(self.session, self.metadata, table_key=table_key(self.location))
        self._record: TableRecord | None = records[0] if records and existing else None
        self.changes: SchemaChanges = plan_changes(
            self.session.dialect,
            self.layout,
            self.location,
            existing,
            self._record,
            column_sampler(self.session, existing),
        )
        if records and not existing:
            self.changes.warnings.append(
                f"Something else has dropped {self.location}. A sync or a load makes it again."
            )
        self.target = self.changes.target
        self._may_change = connection.may_change(self.location.schema_name, existing)
        self._plan_deleted_rows(records[0] if records else None)
        has_view = bool(connection.inspect(self.location.schema_name, self.target.view.name))
        self._view_taken = has_view and not records and not existing
        self.changes.view_is_stale |= self._may_change and not has_view
        index = self.target.version_index
        self._lacks_index = bool(existing and index and self._may_change and is_missing(self.session, existing, index))
        self._staging = connection.inspect(self.location.schema_name, self.target.staging.name)
        ids = None if self._may_change else id_index(self.target)
        self._lacks_id_index = bool(self._staging and ids and is_missing(self.session, self._staging, ids))

    def _plan_deleted_rows(self, record: TableRecord | None) -> None:
        """An account that may not create that table works without it, until a row has to move there."""
        if not self.target.flags_deleted:
            return
        found = self.session.connection.inspect(self.location.schema_name, deleted_rows_name(self.location))
        if found or (self.layout.keep_deleted and self._may_change):
            for description, step in deleted_rows_steps(self.session.dialect, self.target, found, record):
                self.changes.add(description, step)
        elif self.layout.keep_deleted:
            self.changes.warnings.append(
                f"This account may not create {deleted_rows_name(self.location)}, so {self.location} will stop "
                "when a new record takes the key of a deleted one. Ask the database's administrator to run what "
                "`bcdesk ddl` prints."
            )

    def update_leftovers(self, company: CompanyRecord, recheck: bool = False) -> None:
        """Outside a transaction, and before the company's first write."""
        if recheck or company.id not in self._settled:
            update_leftovers(LeftoverRows(self.session, self.metadata, self.location, company), self.layout, recheck)
            self._settled.add(company.id)

    def warn_of_flagged_rows(self, company: CompanyRecord) -> None:
        if self._record and self.target.flags_deleted and not self.layout.keep_deleted:
            warn_of_flagged_rows(LeftoverRows(self.session, self.metadata, self.location, company))

    def require_rights(self) -> None:
        """Called before a load, so that hours of reading are not wasted."""
        if self._view_taken:
            raise InputError(
                "sql.table_taken",
                f"{self.target.view} already exists, and bcdesk did not make it.",
                "Choose another output name in the project, or rename it.",
            )
        if self.changes.adopts and not (self.layout.adoption and self.layout.adoption.confirmed):
            statements = [statement for step in self.changes.steps for statement in step(self.session.dialect)]
            raise HeldBack(
                "held.adoption",
                f"{self.target.live} will be taken over. Its columns keep their types, rows that BC does not have are "
                "deleted, and these statements run first:" + "".join(f"\n  {each};" for each in statements) + "\n",
                Remedy.CONFIRM,
            )
        needed = self.changes.descriptions + [f"create {self.target.staging}"] * (not self.staging_fits)
        needed += [f"index {self.target.staging}"] * self._lacks_id_index
        if needed and not self._may_change:
            raise BcdeskError(
                "sql.permission",
                f"This account may not make the changes that {self.target.live} needs: {', '.join(needed)}.",
                "Ask the database's administrator to run what `bcdesk ddl` prints.",
            )

    @property
    def staging_fits(self) -> bool:
        return staging_fits(self.session.dialect, self._staging, self.target.staging)

    def prepare(self) -> None:
        if self._is_out_of_date or (self._codes.fields and self.session.read(self._codes.is_due)):
            self.changed(self.session.write(lambda: self.alter() + self.keep_codes_apart()))
        if self._lacks_index:
            self.session.write(self.index_versions)
            self._lacks_index = False

    def index_versions(self) -> None:
        """Within a transaction. The index only saves time, so an account that may not make it does without."""
        if self._may_change:
            add_missing(self.session, self.target.live, self.target.version_index)

    def promote(self, rows: int) -> bool:
        """Within a transaction: a first load's staging becomes the table, if it holds just these rows and columns."""
        target, session = self.target, self.session
        statements = session.dialect.promote(target.staging, target.live)
        is_new = (
            statements
            and not self.layout.adoption
            and not session.connection.inspect(self.location.schema_name, self.location.name)
        )
        names = [column.name for column in self._staging.columns] if self._staging else []
        others = self.metadata.bookmarks.rows(session, table_key=table_key(self.location), kind="staging")[1:]
        if not is_new or others or names != [column.name for column in target.live.columns]:
            return False
        if session.count(target.staging) != rows:
            return False
        session.run_ddl(lambda dialect: dialect.promote(target.staging, target.live))
        # If something dropped an earlier table of this name, the other companies' rows went with it.
        self.metadata.bookmarks.delete(session, table_key=table_key(self.location), kind="live")
        return True

    @property
    def _is_out_of_date(self) -> bool:
        return bool(self.changes.steps) or self.changes.view_is_stale or self.changes.record != self._record

    def alter(self) -> list[str]:
        """Within a transaction. Returns what a person should be told once that has committed."""
        if not self._is_out_of_date:
            return []
        self._inspect()
        changes = self.changes
        if changes.steps:
            self.require_rights()
        self._ensure_schema()
        for step in changes.steps:
            self.session.run_ddl(step)
        if changes.view_is_stale and self._may_change:
            self.session.run_ddl(changes.view)
        elif changes.view_is_stale and self._record:
            self.session.control.warn(
                f"{self.target.view} may be out of date, and this account may not change it. See `bcdesk ddl`."
            )
        if changes.replaced and self.target.flags_deleted:
            note_replaced_fields(self.session, self.metadata, self.location, changes.replaced)
        if changes.voids_bookmarks:
            self.metadata.bookmarks.delete(self.session, table_key=table_key(self.location), kind="live")
        write_record(self.session, self.metadata, self.location, self.layout.output, changes.record)
        return changes.descriptions if self._record or changes.adopts else []

    @property
    def _codes(self) -> CodeCheck:
        return CodeCheck(self.session, self.metadata, self.target, self.changes.record)

    def keep_codes_apart(self, scope: Sequence[Condition] = (), loaded_company: str | None = None) -> list[str]:
        """Within a transaction, after `alter`: the view shows keys and codes exactly if it would otherwise merge two.

        `scope` picks the only rows that may have changed. Returns the same as `alter`.
        """
        record = self.changes.record
        earlier = {field.no for field in record.fields if field.exact_in_view}
        codes = self._codes.ambiguous_fields(loaded_company)
        if earlier.intersection(record.key) or self.changes.view_is_stale:
            scope = ()  # The view may change, and it shows every company's rows.
        keys = ambiguous_key_fields(self.session, self.target, record, scope)
        ambiguous = keys | codes
        if ambiguous == earlier:
            return []
        if keys - earlier:
            self.session.control.warn(
                f"{self.target.live} has keys that the database's collation takes for one, as it may M3 and M³. "
                f"So {self.target.view} shows them exactly, and a join on them needs COLLATE {EXACT_COLLATION}."
            )
        if names := [field.name for field in record.fields if field.no in codes - keys - earlier]:
            self.session.control.warn(
                f"In {self.target.live}, the database's collation may take two codes for one, such as M3 and M³. So "
                f"{self.target.view} shows {', '.join(names)} exactly, and a join there needs "
                f"COLLATE {EXACT_COLLATION}."
            )
        fields = tuple(msgspec.structs.replace(field, exact_in_view=field.no in ambiguous) for field in record.fields)
        write_record(self.session, self.metadata, self.location, self.layout.output, replace(record, fields=fields))
        self._inspect()
        return self.alter()

    def note_codes(self, rows: Sequence[Row]) -> None:
        """Outside a transaction, and before these rows are written to the table itself."""
        if self._codes.fields:
            self.session.write(lambda: self._codes.note(rows))

    def before_writing(self, copy: SqlTableRows, rows: Sequence[Row]) -> None:
        """A sync or repair ends by writing only its bookmark. The keys are checked then, and not for each page."""
        self.update_leftovers(copy.company)
        if copy.is_staging:
            return
        if not rows and any(field.retired for field in self.changes.record.fields):
            bookmark = copy.bookmark()
            if bookmark and bookmark.must_compare:
                self.update_leftovers(copy.company, recheck=True)
        if rows:
            self.note_codes(rows)
            self._has_unchecked_keys = self.session.dialect.views_change_collation
        elif self._has_unchecked_keys:
            described = self.session.write(lambda: self.alter() + self.keep_codes_apart(copy.own_rows))
            self._has_unchecked_keys = False
            if self._is_out_of_date:  # The view was replaced, so the table must be inspected again.
                self.changed(described)

    def changed(self, described: list[str]) -> None:
        if described:
            self.session.control.info(f"Changed {self.target.live}: {', '.join(described)}.")
        self.refresh()

    def create_staging(self) -> None:
        def work() -> None:
            self._inspect()
            if self.staging_fits:
                return
            self._ensure_schema()
            if found := self._staging:
                self.session.run_ddl(lambda dialect: dialect.drop_table(found))
            self.session.run_ddl(lambda dialect: dialect.create_table(bare_staging(self.target)))
            self.metadata.bookmarks.delete(self.session, table_key=table_key(self.location), kind="staging")

        self.require_rights()
        if not self.staging_fits:
            self.session.write(work)
            self.refresh()

    def clear_staging(self, copy: SqlTableRows) -> None:
        """Within a transaction. Dropping the table, where that is possible, spares the log a delete per row."""
        self.metadata.bookmarks.delete(self.session, **copy.bookmark_key)
        others = self.metadata.bookmarks.rows(self.session, table_key=table_key(self.location), kind="staging")
        if not others and self.session.connection.may_change(self.location.schema_name, self.target.staging):
            self.session.run_ddl(lambda dialect: dialect.drop_table(self.target.staging))
        else:
            self.session.change(sa.delete(self.session.table(copy.schema)).where(*copy.own_rows))

    def refresh(self) -> None:
        self.session.read(self._inspect)

    def _ensure_schema(self) -> None:
        if not self.session.connection.has_schema(self.location.schema_name):
            self.session.run_ddl(lambda dialect: dialect.create_schema(self.location.schema_name))
