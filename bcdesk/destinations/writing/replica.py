"""One company's part of a table: its live rows, its staging, and the step from one to the other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import sqlalchemy as sa

from bcdesk.destinations.constructs import Condition, CountRows
from bcdesk.destinations.metadata.company_state import CompanyState
from bcdesk.destinations.metadata.leftovers import no_leftovers
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session, require_staged
from bcdesk.destinations.writing.deleted_rows import move_replaced_rows
from bcdesk.destinations.writing.merge import Merge, delete_or_flag, not_flagged
from bcdesk.destinations.writing.row_summary import summarize_rows
from bcdesk.destinations.writing.table import SqlTable
from bcdesk.destinations.writing.table_rows import SqlTableRows
from bcdesk.model.destination import Bookmark, Checksum, CompanyRecord, Owner, Replica, RowCounts, VerifyProgress
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import COMPANY_COLUMN, Row


class _StagedRows(SqlTableRows):
    def index_ids(self) -> None:
        if not self.table.index_staging_for_promotion():
            super().index_ids()


class SqlReplica(Replica):
    def __init__(self, table: SqlTable, company: CompanyRecord) -> None:
        self.table = table
        self.company = company
        self._session = table.session
        self._state = CompanyState(table.session, table.metadata, table.key, company.id)
        table.warn_of_flagged_rows(company)

    @property
    def live(self) -> SqlTableRows:
        return SqlTableRows(self.table, self.company, is_staging=False)

    @property
    def staging(self) -> SqlTableRows:
        return _StagedRows(self.table, self.company, is_staging=True)

    def live_ids(self) -> Iterator[list[str]]:
        session, target = self._session, self.table.target
        existing = session.read(lambda: session.inspect(target.live))
        if existing is None or not all(map(existing.find, target.identity)):
            return
        system_id, company = session.columns(existing, target.identity)
        query = sa.select(system_id).where(company == self.company.stored_name, *not_flagged(session, existing))
        for rows in session.stream(query):
            yield [str(found).lower() for (found,) in rows if found]

    def owner(self) -> Owner | None:
        return self._session.read(self._state.owner)

    def set_owner(self, owner: Owner) -> None:
        self._session.write(lambda: self._state.store(owner))

    def verify_progress(self) -> VerifyProgress:
        return self._session.read(self._state.verify_progress)

    def set_verify_progress(self, progress: VerifyProgress) -> None:
        self._session.write(lambda: self._state.store_verify_progress(progress))

    def prepare(self) -> None:
        self.table.update_leftovers(self.company)
        self.table.prepare()

    def start_staging(self, bookmark: Bookmark, expected_rows: int | None) -> None:
        self.table.create_staging()
        self.table.update_leftovers(self.company)
        session, staging = self._session, self.staging

        def work() -> None:
            session.delete(staging.schema, *staging.own_rows)
            staging.store_bookmark(bookmark)

        session.write(work)

    def discard_staging(self) -> None:
        def work() -> None:
            if self.staging.stored_bookmark():
                self._clear_staging(self.staging)

        if self.table.staging_fits:
            self._session.write(work)
            self.table.refresh()

    def publish(self, bookmark: Bookmark, staged: int, check_deletions: Callable[[int, int], None]) -> RowCounts:
        self.table.update_leftovers(self.company, recheck=True)
        session, live, staging = self._session, self.live, self.staging
        counts, altered = RowCounts(), list[str]()

        def work() -> None:
            nonlocal counts, altered
            stored = live.stored_bookmark()
            if stored and replace(stored, checksum=None) == bookmark and not staging.stored_bookmark():
                return  # The first try committed, and only its answer was lost.
            require_staged(session.count(staging.schema, *staging.own_rows), staged)
            if self.table.promote(staged):
                altered, counts = self.table.alter(), RowCounts(inserted=staged)
                staging.delete_bookmark()
            else:
                altered = live.columns.alter_table()
                counts = self._merge_staging(staged, check_deletions)
                self._clear_staging(staging)
            if self.table.layout.history:
                self.table.versions(self.company, stored and replace(stored, stamp=bookmark.stamp)).record_load()
            self.table.index_versions()
            altered += self.table.keep_codes_apart(live.own_rows, loaded_company=self.company.stored_name)
            if self.table.target.flags_deleted:
                self.table.leftover_rows(self.company).date_replaced_fields()
            live.store_bookmark(replace(bookmark, checksum=live.checksum_of(live.present_rows())))
            self._state.change_verify_progress(VerifyProgress.without_pass)

        session.write(work)
        self.table.report_and_refresh(altered)
        return counts

    def is_empty(self) -> bool:
        """Whether the company has never had rows here, in a table that is new or needs no change."""
        table, session = self.table, self._session
        if table.layout.adoption or table.changes.warnings or (table.exists and not table.is_settled):
            return False

        def work() -> bool:
            if table.metadata.bookmarks.rows(session, **self._state.key) or self._state.leftovers():
                return False
            count = f"SELECT count(*) FROM {session.name_of(table.target.live)}"
            own = {table.target.live.column(COMPANY_COLUMN).name: self.company.stored_name}
            return not (table.exists and session.sql_where(count, own)[0][0])

        return session.read(work)

    def publish_first_rows(self, rows: Sequence[Row], bookmark: Bookmark) -> None:
        """Stores all the rows of a company that `is_empty` in one transaction, which creates the table if need be."""
        table, live, name = self.table, self.live, self.company.stored_name

        def work() -> list[str]:
            if live.stored_bookmark():
                return []  # The first try committed, and only its answer was lost.
            altered, checksum = table.alter(), Checksum()
            if rows:
                self._session.connection.insert_for(name, replace(live.target.staging, name=live.schema.name), rows)
                if written := summarize_rows(table, [name]).get(name):
                    checksum = written.checksum
                _require_written(live, len(rows), checksum.rows)
            if table.layout.history:
                table.versions(self.company, bookmark).record_load()
            self._state.store(no_leftovers(table.layout))
            live.store_bookmark(replace(bookmark, checksum=checksum))
            if not table.exists:
                table.index_versions()
            if self._session.dialect.views_change_collation:
                altered += table.keep_codes_apart(live.own_rows, loaded_company=name)
            return altered

        table.report_and_refresh_if_altered(self._session.write(work))

    def _clear_staging(self, staging: SqlTableRows) -> None:
        staging.delete_bookmark()
        if not self.table.drop_staging_if_unused():
            self._session.delete(staging.schema, *staging.own_rows)

    def _merge_staging(self, staged: int, check_deletions: Callable[[int, int], None]) -> RowCounts:
        """Makes the live rows equal to the staged ones. This is where a load finds the rows that BC has deleted."""
        session, target, live, staging = self._session, self.table.target, self.live, self.staging
        merge = Merge(
            session, staging.schema, live.schema, target.key, target.identity, staging.own_rows, target.required_blanks
        )
        session.run_ddl(lambda dialect: dialect.analyze(staging.schema))
        if target.conversions:
            _delete_duplicate_keys(session, target, live.own_rows)
        replaced = move_replaced_rows(session, target, staging.schema, self.company.stored_name)
        existing = session.count(live.schema, *live.own_rows)
        if not existing:
            counts = RowCounts(inserted=merge.insert())
        elif not target.conversions and merge.count_in_place() == existing:
            counts = merge.apply_in_place(staged, existing)
        else:
            # A row is gone if staging has neither its key nor its id. The merge handles rows that match on only one.
            gone = [*live.own_rows, ~merge.in_source(*target.key), ~merge.in_source(*target.identity)]
            present = live.present_rows()
            check_deletions(session.count(live.schema, *present, *gone), session.count(live.schema, *present))
            deleted = delete_or_flag(session, live.schema, gone, target.layout.keep_deleted)
            counts = merge.apply(staged, live.own_rows) + RowCounts(deleted=deleted)
        _require_written(live, staged, session.count(live.schema, *live.present_rows()))
        if counts.inserted:
            session.run_ddl(lambda dialect: dialect.analyze(live.schema))
        return counts + RowCounts(deleted=replaced)


def _require_written(live: SqlTableRows, written: int, found: int) -> None:
    if found != written:
        raise BcdeskError(
            "sql.rows_lost",
            f"After writing {written:,} rows, {live.schema} would hold {found:,} for this company.",
            "Nothing was changed. Look for a trigger or a row-level security policy on the table.",
        )


def _delete_duplicate_keys(session: Session, target: TargetTable, own_rows: list[Condition]) -> None:
    """An adopted table with no primary key may hold a key twice. Both rows go, and the right one is inserted."""
    table = session.table(target.live)
    other, key = table.alias("other"), session.columns(target.live, target.key)
    copies = sa.select(CountRows()).select_from(other).where(*(other.c[column.key] == column for column in key))
    never_written = session.column(target.live, target.identity[0]).is_(None)
    session.delete(target.live, *own_rows, never_written, copies.correlate(table).scalar_subquery() > 1)
