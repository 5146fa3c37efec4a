"""Dropping staging tables that no load came back to, and deleting old flagged rows and old versions."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.metadata.locks import session_lock
from bcdesk.destinations.metadata.tables import table_key
from bcdesk.destinations.tables import TableSchema
from bcdesk.destinations.writing.history import find_history
from bcdesk.model.destination import ALL_COMPANIES
from bcdesk.model.errors import Busy
from bcdesk.model.layout import DELETED_AT_COLUMN
from bcdesk.model.names import same_name

Purged = tuple[str, int]
"""The name of a table, and the number of its rows that were removed."""


def _known_tables(destination: SqlDestination, outputs: list[str]) -> dict[str, tuple[str, TableSchema]]:
    """The output and the location of each table that bcdesk knows of or may have begun to load, by table key."""
    session, metadata = destination.session, destination.metadata
    results = session.read(lambda: metadata.results.rows(session))
    begun = session.read(lambda: metadata.bookmarks.rows(session, kind="staging"))
    names = [*(row["table_key"].rpartition(".")[2] for row in begun), *(row["table_name"] for row in results), *outputs]
    records = [ALL_COMPANIES, *destination.companies()]
    tables = ((name, destination.location(name, record)) for name in filter(None, names) for record in records)
    return {table_key(location): (name, location) for name, location in tables}


def drop_staging(destination: SqlDestination, outputs: list[str], before: str, dry_run: bool) -> Iterator[Purged]:
    """A dropped table's bookmark stays, and means nothing without it."""
    session = destination.session

    def load_times(key: str) -> list[str]:
        rows = destination.metadata.bookmarks.rows(session, table_key=key, kind="staging")
        return [row["as_of"] for row in rows]

    def work(key: str, location: TableSchema) -> Purged | None:
        staging = session.inspect(location.companion("stage"))
        if not (staging and max(load_times(key), default=before) < before and session.may_change(staging)):
            return None
        rows = session.count(staging)
        if not dry_run:
            session.run_ddl(lambda dialect: dialect.drop_table(staging))
        return str(staging), rows

    for key, (output, location) in _known_tables(destination, outputs).items():
        if session.read(partial(load_times, key)):
            yield from _run_unless_busy(destination, output, partial(work, key, location), dry_run)


def delete_flagged(destination: SqlDestination, outputs: list[str], before: str, dry_run: bool) -> Iterator[Purged]:
    session = destination.session

    def work(schema: TableSchema) -> Purged | None:
        is_old = session.column(schema, DELETED_AT_COLUMN) < before
        rows = session.count(schema, is_old) if dry_run else session.delete(schema, is_old)
        return (str(schema), rows) if rows else None

    for output, location in _known_tables(destination, outputs).values():
        if output.casefold() not in map(str.casefold, outputs) or not destination.table_record(location):
            continue
        for schema in map(destination.inspect, (location, location.companion("deleted"))):
            if schema and schema.find(DELETED_AT_COLUMN):
                yield from _run_unless_busy(destination, output, partial(work, schema), dry_run)


def thin_history(
    destination: SqlDestination, copies: Collection[tuple[str, str]], before: str, dry_run: bool
) -> Iterator[Purged]:
    """Deletes the versions that ended before that time. Each of `copies` is an output and a company's id."""
    session = destination.session

    def work(location: TableSchema, companies: list[str]) -> Purged | None:
        if not (history := find_history(session, location)):
            return None
        remove = history.count if dry_run else history.delete
        rows = sum(remove(history.of_company(company), history.ended_before(before)) for company in companies)
        return (str(history.schema), rows) if rows else None

    records = {record.id: record for record in (ALL_COMPANIES, *destination.companies())}
    for output, location in _known_tables(destination, [output for output, _ in copies]).values():
        names = [records[each].stored_name for name, each in copies if same_name(name, output) and each in records]
        if names:
            yield from _run_unless_busy(destination, output, partial(work, location, names), dry_run)


def _run_unless_busy(
    destination: SqlDestination, output: str, work: Callable[[], Purged | None], dry_run: bool
) -> list[Purged]:
    """A table that a run is writing is left for the next purge."""
    session = destination.session
    with suppress(Busy), session_lock(session, destination.metadata, output):
        result = session.read(work) if dry_run else session.run_once(work, write=True)
        return [result] if result else []
    return []
