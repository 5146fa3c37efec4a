"""A destination table and its staging table: inspecting, creating and altering them."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import msgspec

from bcdesk.destinations.constructs import EXACT_COLLATION, Condition
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.errors import DUPLICATE, missing_right_error
from bcdesk.destinations.metadata.history import note_unfilled
from bcdesk.destinations.metadata.records import TableRecord, read_record, write_record
from bcdesk.destinations.metadata.tables import MetadataTables, table_key
from bcdesk.destinations.schema.changes import plan_changes
from bcdesk.destinations.schema.codes import CodeCheck
from bcdesk.destinations.schema.comments import comments_setting
from bcdesk.destinations.schema.existing import column_sampler
from bcdesk.destinations.schema.report_views import report_views_detached
from bcdesk.destinations.schema.views import ambiguous_key_fields
from bcdesk.destinations.session import Session
from bcdesk.destinations.sqlite import SqliteDialect
from bcdesk.destinations.tables import Index, TableSchema, derived_name
from bcdesk.destinations.writing.deleted_rows import deleted_rows_steps
from bcdesk.destinations.writing.history import HistoryTable, history_schema
from bcdesk.destinations.writing.history_changes import history_steps, inspect_history, refuse_history_as_output
from bcdesk.destinations.writing.leftovers import LeftoverRows, record_replaced_fields, update_leftovers
from bcdesk.destinations.writing.versions import Versions, current_record
from bcdesk.model.destination import Bookmark, CompanyRecord
from bcdesk.model.errors import BcdeskError, HeldBack, InputError
from bcdesk.model.layout import Layout, Row
from bcdesk.model.remedies import Remedy


def staging_fits(dialect: Dialect, found: TableSchema | None, wanted: TableSchema) -> bool:
    """Whether the staging table that was `found` can take every row of the `wanted` one."""
    if found is None or not found.has_key(wanted.primary_key):
        return False
    if not all(column.nullable for column in found.columns if not wanted.find(column.name)):
        return False
    present = {column.name: column.sql_type for column in found.columns}
    return all(
        column.name in present
        and (present[column.name] == column.sql_type or dialect.holds(present[column.name], column.sql_type))
        for column in wanted.columns
    )


@dataclass
class SqlTable:
    """What all the companies in a table share. What it has inspected stays true while the table's lock is held."""

    session: Session
    metadata: MetadataTables
    layout: Layout
    location: TableSchema

    def __post_init__(self) -> None:
        self._has_unchecked_keys = False
        self._reviewed_companies: set[str] = set()
        self._partial_since: dict[str, str] = {}
        self.key = table_key(self.location)
        self.refresh()

    def refresh(self) -> None:
        self.session.read(self._inspect)

    def _inspect(self) -> None:
        session, location = self.session, self.location
        existing = session.inspect(location)
        record = read_record(session, self.metadata, self.key)
        if not record:
            refuse_history_as_output(session, existing)
        self.exists = existing is not None
        self._record = record if existing else None
        sample = column_sampler(session, existing)
        self.changes = changes = plan_changes(session.dialect, self.layout, location, existing, self._record, sample)
        if record and not existing:
            changes.warnings.append(f"Something else has dropped {location}. A sync or a load makes it again.")
        self.target = target = changes.target
        self._may_change = session.connection.may_change(location.schema_name, existing)
        self._plan_deleted_rows(record)
        self._plan_history(record)
        has_view = session.exists(target.view)
        self._view_taken = has_view and not record and not existing
        if self._may_change and not has_view:
            changes.view_is_stale = True
        self._lacks_version_index = self._may_change and self._lacks_index(existing, target.version_index)
        self._staging = session.inspect(target.staging)
        self._lacks_id_index = not self._may_change and self._lacks_index(self._staging, target.id_index)

    def _lacks_index(self, table: TableSchema | None, index: Index | None) -> bool:
        return bool(table and index and not self.session.has_index(table, index))

    def _plan_deleted_rows(self, record: TableRecord | None) -> None:
        """An account that may not create the table for deleted rows works without it, until a row must move there."""
        if not self.target.flags_deleted:
            return
        location = self.location.companion("deleted")
        found = self.session.inspect(location)
        if found or (self.layout.keep_deleted and self._may_change):
            for description, step in deleted_rows_steps(self.session.dialect, self.target, found, record):
                self.changes.add(description, step)
        elif self.layout.keep_deleted:
            self.changes.warnings.append(
                f"This account may not create {location.name}, so {self.location} will stop when a new record takes "
                "the key of a deleted one. Ask the database's administrator to run what `bcdesk ddl` prints."
            )

    def _plan_history(self, record: TableRecord | None) -> None:
        """A table without history looks for one that was turned off only when its own columns change."""
        self._new_in_history: set[int] = set()
        self._history_lags = False
        if not (self.layout.history or (record and (self.changes.steps or self.changes.record != record))):
            return
        dialect, found = self.session.dialect, inspect_history(self.session, self.target)
        for description, step in history_steps(dialect, self.target, found, record):
            self.changes.add(description, step)
            self._history_lags = True
        if found and record:
            copied = {field.no for field in record.fields if not field.retired}
            self._new_in_history = (
                self.changes.fields_to_fill | {each.field.no for each in self.layout.columns} - copied
            )
        self._history_schema = history_schema(dialect, self.target)

    def prepare_history(self, company: CompanyRecord) -> None:
        """Call this outside a transaction, before a write to the live rows that `prepare` may not have preceded."""
        if self.layout.history:
            self.update_leftovers(company)
            if self._history_lags:
                self.prepare()

    def versions(self, company: CompanyRecord, bookmark: Bookmark | None) -> Versions:
        """Call this within a transaction, after `alter`, and only for a table with history."""
        schema, name = self._history_schema, company.stored_name
        return Versions(self.session, self.metadata, self.target, schema, name, bookmark, self._partial_since)

    def companies_with_history(self) -> set[str]:
        """The stored names of those whose history has started. The same conditions hold as for `versions`."""
        return set(current_record(HistoryTable(self.session, self._history_schema), self.metadata, self.key).companies)

    def leftover_rows(self, company: CompanyRecord) -> LeftoverRows:
        return LeftoverRows(self.session, self.metadata, self.location, company)

    def update_leftovers(self, company: CompanyRecord, recheck: bool = False) -> None:
        """Call this outside a transaction, and before the company's first write."""
        if recheck or company.id not in self._reviewed_companies:
            update_leftovers(self.leftover_rows(company), self.layout, recheck)
            self._reviewed_companies.add(company.id)

    def warn_of_flagged_rows(self, company: CompanyRecord) -> None:
        if self._record and self.target.flags_deleted and not self.layout.keep_deleted:
            self.leftover_rows(company).warn_of_flagged_rows()

    def _require_rights(self) -> None:
        """Raises if the table cannot be changed as planned. A load asks first, so that no hours of reading are lost."""
        if self._view_taken:
            raise InputError(
                "sql.table_taken",
                f"{self.target.view} already exists, and bcdesk did not make it.",
                "Choose another output name in the project, or rename it.",
            )
        if self.changes.adopts and not (self.layout.adoption and self.layout.adoption.confirmed):
            statements = self.changes.statements(self.session.dialect)
            raise HeldBack(
                "held.adoption",
                f"{self.target.live} will be taken over. Its columns keep their types, rows that BC does not have are "
                "deleted, and these statements run first:" + "".join(f"\n  {line};" for line in statements) + "\n",
                Remedy.CONFIRM,
            )
        needed = list(self.changes.descriptions)
        if not self.staging_fits:
            needed.append(f"create {self.target.staging}")
        if self._lacks_id_index:
            needed.append(f"index {self.target.staging}")
        if needed and not self._may_change:
            what = f"This account may not make the changes that {self.target.live} needs: {', '.join(needed)}."
            raise missing_right_error(what)

    @property
    def staging_fits(self) -> bool:
        return staging_fits(self.session.dialect, self._staging, self.target.staging)

    @property
    def is_settled(self) -> bool:
        """Whether the table needs no change, no check and no warning, and has no column or row that is left over."""
        changes = self.changes
        if self._is_out_of_date or self._lacks_version_index or changes.warnings or changes.voids_bookmarks:
            return False
        if changes.record.is_adopted or any(field.retired for field in changes.record.fields):
            return False
        return self.target.flags_deleted == self.layout.keep_deleted and not self._has_unread_codes()

    def _has_unread_codes(self) -> bool:
        codes = self._codes
        return bool(codes.fields) and self.session.read(codes.has_unread_columns)

    def prepare(self) -> None:
        if self._is_out_of_date or self._has_unread_codes():
            self.report_and_refresh(self.session.write(lambda: self.alter() + self.keep_codes_apart()))
        if self._lacks_version_index:
            self.session.write(self.index_versions)
            self._lacks_version_index = False

    def index_versions(self) -> None:
        """Call this within a transaction. The index only saves time, so an account without the right does without."""
        if self._may_change and self.target.version_index:
            self.session.ensure_index(self.target.live, self.target.version_index)

    def index_staging_for_promotion(self) -> bool:
        """Gives a first load's staging table the id index of the table that it will become, to spare building it twice.

        It returns False if staging needs an index of its own instead.
        """
        session, target, index, dialect = self.session, self.target, self.target.id_index, self.session.dialect
        if index is None or not isinstance(dialect, SqliteDialect):
            return False

        def work() -> bool:
            if self._staging_has_live_index():
                return True
            if session.exists(self.location) or session.has_index(target.staging, index):
                return False
            session.run_ddl(lambda _: [dialect.create_index_for(target.live, target.staging, index)])
            return True

        try:
            return not (self._record or target.flags_deleted) and session.write(work)
        except BcdeskError as error:
            if error.code != DUPLICATE:
                raise
            return False

    def _staging_has_live_index(self) -> bool:
        is_possible = isinstance(self.session.dialect, SqliteDialect)
        return is_possible and self.session.connection.has_index(self.target.staging, self._id_index_name)

    @property
    def _id_index_name(self) -> str:
        return derived_name("id", self.location.name)

    def promote(self, rows: int) -> bool:
        """Renames a first load's staging table to the table itself, if it holds just these rows and columns.

        Call this within a transaction. It returns False if the rows have to be merged instead.
        """
        target, session = self.target, self.session
        if self.layout.adoption or not session.dialect.promote(target.staging, target.live):
            return False
        if session.exists(self.location) or self._count_loads() > 1:
            return False
        has_same_columns = self._staging and self._staging.column_names == target.live.column_names
        if not has_same_columns or session.count(target.staging) != rows:
            return False
        live = target.live
        if self._staging_has_live_index():
            live = replace(live, indexes=tuple(index for index in live.indexes if index != target.id_index))
        session.run_ddl(lambda dialect: dialect.promote(target.staging, live))
        # If something dropped an earlier table of this name, the other companies' rows went with it.
        self.metadata.bookmarks.delete(session, table_key=self.key, kind="live")
        return True

    @property
    def _is_out_of_date(self) -> bool:
        return bool(self.changes.steps) or self.changes.view_is_stale or self.changes.record != self._record

    def alter(self) -> list[str]:
        """Makes the planned changes within a transaction. Returns what to report once that has committed."""
        if not self._is_out_of_date:
            return []
        self._inspect()
        changes = self.changes
        if changes.steps:
            self._require_rights()
        self.session.ensure_schema(self.location.schema_name)
        if changes.steps and self._staging_has_live_index():
            self.session.run_ddl(lambda dialect: [dialect.drop_index(self.target.staging, self._id_index_name)])
        view = self.session.inspect(self.target.view) if self._record else None
        for step in changes.steps:
            with report_views_detached(self.session, changes.table) if step in changes.widenings else nullcontext():
                self.session.run_ddl(step)
        if changes.view_is_stale and self._may_change:
            self.session.run_ddl(lambda dialect: changes.view(dialect, view))
        elif changes.view_is_stale and self._record:
            self.session.control.warn(
                f"{self.target.view} may be out of date, and this account may not change it. See `bcdesk ddl`."
            )
        if changes.replaced and self.target.flags_deleted:
            record_replaced_fields(self.session, self.metadata, self.location, changes.replaced)
        if self._new_in_history:
            note_unfilled(self.session, self.metadata, self.key, self._new_in_history)
        if changes.voids_bookmarks:
            self.metadata.bookmarks.delete(self.session, table_key=self.key, kind="live")
        write_record(self.session, self.metadata, self.location, self.layout.output, changes.record)
        self.metadata.settings.delete(self.session, name=comments_setting(self.key))
        return changes.descriptions if self._record or changes.adopts else []

    @property
    def _codes(self) -> CodeCheck:
        return CodeCheck(self.session, self.metadata, self.target, self.changes.record)

    def keep_codes_apart(self, scope: Sequence[Condition] = (), loaded_company: str | None = None) -> list[str]:
        """Makes the view show keys and codes exactly if it would otherwise merge two.

        Call this within a transaction, after `alter`, and report its result in the same way. `scope` picks the only
        rows that may have changed.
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
        """Call this outside a transaction, and before these rows are written to the live table."""
        if self._codes.fields:
            self.session.write(lambda: self._codes.note_rows(rows))

    def check_keys(self, rows: Sequence[Row], scope: Sequence[Condition]) -> None:
        """Call this before each write to the live table.

        A sync or repair ends with a write that has no rows. The keys are checked then, and not for each page.
        """
        if rows:
            self.note_codes(rows)
            self._has_unchecked_keys = self.session.dialect.views_change_collation
        elif self._has_unchecked_keys:
            descriptions = self.session.write(lambda: self.alter() + self.keep_codes_apart(scope))
            self._has_unchecked_keys = False
            if self._is_out_of_date:  # The view was replaced, so the table must be inspected again.
                self.report_and_refresh(descriptions)

    def report_and_refresh(self, descriptions: list[str]) -> None:
        if descriptions:
            self.session.control.info(f"Changed {self.target.live}: {', '.join(descriptions)}.")
        self.refresh()

    def report_and_refresh_if_altered(self, descriptions: list[str]) -> None:
        """Call this after a transaction that may have altered the table or its view, and left staging alone."""
        if self._is_out_of_date or self._lacks_version_index:
            self.report_and_refresh(descriptions)

    def create_staging(self) -> None:
        def work() -> None:
            self._inspect()
            if self.staging_fits:
                return
            self.session.ensure_schema(self.location.schema_name)
            if found := self._staging:
                self.session.run_ddl(lambda dialect: dialect.drop_table(found))
            indexes = tuple(index for index in self.target.staging.indexes if index != self.target.id_index)
            self.session.run_ddl(lambda dialect: dialect.create_table(replace(self.target.staging, indexes=indexes)))
            self.metadata.bookmarks.delete(self.session, table_key=self.key, kind="staging")

        self._require_rights()
        if not self.staging_fits:
            self.session.write(work)
            self.refresh()

    def drop_staging_if_unused(self) -> bool:
        """Call this within a transaction. Dropping the table spares the transaction log a delete for each row."""
        if self._count_loads() or not self.session.may_change(self.target.staging):
            return False
        self.session.run_ddl(lambda dialect: dialect.drop_table(self.target.staging))
        return True

    def _count_loads(self) -> int:
        """The number of companies whose load has begun in the staging table."""
        return len(self.metadata.bookmarks.rows(self.session, table_key=self.key, kind="staging"))
