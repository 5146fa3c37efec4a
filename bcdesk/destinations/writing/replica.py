"""One company's part of a table: its live rows, its staging, and the step from one to the other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import sqlalchemy as sa

from bcdesk.destinations.constructs import Condition, CountRows
from bcdesk.destinations.metadata.company_state import (
    change_verify_progress,
    read_owner,
    read_place,
    write_owner,
    write_place,
)
from bcdesk.destinations.metadata.tables import table_key
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session, require_staged
from bcdesk.destinations.writing.checksums import checksum_of
from bcdesk.destinations.writing.deleted_rows import move_replaced_rows
from bcdesk.destinations.writing.leftovers import LeftoverRows
from bcdesk.destinations.writing.merge import Merge, delete_or_flag, not_flagged
from bcdesk.destinations.writing.table import SqlTable
from bcdesk.destinations.writing.table_rows import SqlTableRows
from bcdesk.model.destination import Bookmark, CompanyRecord, Owner, RowCounts, VerifyProgress
from bcdesk.model.errors import BcdeskError


@dataclass(frozen=True)
class SqlReplica:
    table: SqlTable
    company: CompanyRecord

    def __post_init__(self) -> None:
        self.table.warn_of_flagged_rows(self.company)

    @property
    def live(self) -> SqlTableRows:
        table = self.table
        usable = not table.changes.voids_bookmarks
        return SqlTableRows(
            table.session, table.metadata, table.target, self.company, False, usable, table.before_writing
        )

    @property
    def staging(self) -> SqlTableRows:
        table = self.table
        return SqlTableRows(
            table.session, table.metadata, table.target, self.company, True, table.staging_fits, table.before_writing
        )

    def live_ids(self) -> Iterator[list[str]]:
        session, target = self.table.session, self.table.target
        existing = session.read(lambda: session.connection.inspect(target.live.schema_name, target.live.name))
        columns = [existing.find(name) for name in target.identity] if existing else []
        if existing is None or None in columns:
            return
        system_id, company = session.columns(existing, [column.name for column in columns if column])
        query = sa.select(system_id).where(company == self.company.stored_name, *not_flagged(session, existing))
        for rows in session.stream(query):
            yield [str(found).lower() for (found,) in rows if found]

    def owner(self) -> Owner | None:
        session, metadata, key = self.table.session, self.table.metadata, table_key(self.table.location)
        return session.read(lambda: read_owner(session, metadata, key, self.company.id))

    def set_owner(self, owner: Owner) -> None:
        session, metadata, key = self.table.session, self.table.metadata, table_key(self.table.location)
        session.write(lambda: write_owner(session, metadata, key, self.company.id, owner))

    def verify_progress(self) -> VerifyProgress:
        session, metadata, key = self.table.session, self.table.metadata, table_key(self.table.location)
        return session.read(lambda: read_place(session, metadata, key, self.company.id))

    def set_verify_progress(self, place: VerifyProgress) -> None:
        session, metadata, key = self.table.session, self.table.metadata, table_key(self.table.location)
        session.write(lambda: write_place(session, metadata, key, self.company.id, place))

    def prepare(self) -> None:
        self.table.update_leftovers(self.company)
        self.table.prepare()

    def start_staging(self, bookmark: Bookmark) -> None:
        self.table.create_staging()
        self.table.update_leftovers(self.company)
        session, staging = self.table.session, self.staging

        def work() -> None:
            session.change(sa.delete(session.table(staging.schema)).where(*staging.own_rows))
            staging.store_bookmark(bookmark)

        session.write(work)

    def discard_staging(self) -> None:
        def work() -> None:
            if self.staging.stored_bookmark():
                self.table.clear_staging(self.staging)

        if self.table.staging_fits:
            self.table.session.write(work)
            self.table.refresh()

    def publish(self, bookmark: Bookmark, staged: int, check_deletions: Callable[[int, int], None]) -> RowCounts:
        self.table.update_leftovers(self.company, recheck=True)
        session, live, staging = self.table.session, self.live, self.staging
        counts, altered = RowCounts(), list[str]()

        def work() -> None:
            nonlocal counts, altered
            stored = live.stored_bookmark()
            if stored and replace(stored, checksum=None) == bookmark and not staging.stored_bookmark():
                return  # The first try committed, and only its answer was lost.
            require_staged(session.count(staging.schema, *staging.own_rows), staged)
            if self.table.promote(staged):
                altered, counts = self.table.alter(), RowCounts(inserted=staged)
                self.table.metadata.bookmarks.delete(session, **staging.bookmark_key)
            else:
                altered = self.table.alter()
                counts = self._follow_staging(staged, check_deletions)
                self.table.clear_staging(staging)
            self.table.index_versions()
            altered += self.table.keep_codes_apart(live.own_rows, loaded_company=self.company.stored_name)
            if self.table.target.flags_deleted:
                LeftoverRows(session, self.table.metadata, self.table.location, self.company).date_replaced_fields()
            checksum = checksum_of(session, live.target, live.where())
            live.store_bookmark(replace(bookmark, checksum=checksum))
            change_verify_progress(
                session,
                self.table.metadata,
                table_key(self.table.location),
                self.company.id,
                VerifyProgress.without_pass,
            )

        session.write(work)
        self.table.changed(altered)
        return counts

    def _follow_staging(self, staged: int, check_deletions: Callable[[int, int], None]) -> RowCounts:
        session, target, live, staging = self.table.session, self.table.target, self.live, self.staging
        merge = Merge(
            session, staging.schema, live.schema, target.key, target.identity, staging.own_rows, target.required_blanks
        )
        session.run_ddl(lambda dialect: dialect.analyze(staging.schema))
        if target.conversions:
            _delete_twins(session, target, live.own_rows)
        replaced = move_replaced_rows(session, target, staging.schema, self.company.stored_name)
        held = session.count(live.schema, *live.own_rows)
        if not held:
            counts = RowCounts(inserted=merge.insert())
        elif not target.conversions and merge.count_in_place() == held:
            counts = merge.apply_in_place(staged, held)
        else:
            gone = [*live.own_rows, ~merge.in_source(*target.key), ~merge.in_source(*target.identity)]
            check_deletions(session.count(live.schema, *live.where(), *gone), session.count(live.schema, *live.where()))
            deleted = delete_or_flag(session, live.schema, gone, target.layout.keep_deleted)
            counts = merge.apply(staged, live.own_rows) + RowCounts(deleted=deleted)
        if (result := session.count(live.schema, *live.where())) != staged:
            raise BcdeskError(
                "sql.rows_lost",
                f"After writing {staged:,} rows, {live.schema} would hold {result:,} for this company.",
                "Nothing was changed. Look for a trigger or a row-level security policy on the table.",
            )
        if counts.inserted:
            session.run_ddl(lambda dialect: dialect.analyze(live.schema))
        return counts + RowCounts(deleted=replaced)


def _delete_twins(session: Session, target: TargetTable, own_rows: list[Condition]) -> None:
    """An adopted table with no primary key may hold a key twice. Both rows go, and the right one is inserted."""
    table = session.table(target.live)
    other, key = table.alias("other"), session.columns(target.live, target.key)
    twins = sa.select(CountRows()).select_from(other).where(*(other.c[column.key] == column for column in key))
    never_written = session.column(target.live, target.identity[0]).is_(None)
    session.change(sa.delete(table).where(*own_rows, never_written, twins.correlate(table).scalar_subquery() > 1))
