"""Dropping staging tables that no load came back to, and deleting rows that were flagged long ago."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.metadata.locks import bare_lock
from bcdesk.destinations.metadata.tables import table_key
from bcdesk.destinations.tables import TableSchema, derived_name
from bcdesk.destinations.writing.deleted_rows import deleted_rows_name
from bcdesk.model.destination import ALL_COMPANIES
from bcdesk.model.errors import Busy
from bcdesk.model.layout import DELETED_AT_COLUMN


def _places(destination: SqlDestination, outputs: list[str]) -> dict[str, tuple[str, TableSchema]]:
    """By key: the output and the place of each table that bcdesk knows of, or may have begun."""
    session, metadata = destination.session, destination.metadata
    results, begun = session.read(
        lambda: (metadata.results.rows(session), metadata.bookmarks.rows(session, kind="staging"))
    )
    names = [*(row["table_key"].rpartition(".")[2] for row in begun), *(row["table_name"] for row in results), *outputs]
    records = [ALL_COMPANIES, *destination.companies()]
    places = ((name, destination.location(name, record)) for name in filter(None, names) for record in records)
    return {table_key(place): (name, place) for name, place in places}


def drop_staging(
    destination: SqlDestination, outputs: list[str], before: str, dry_run: bool
) -> Iterator[tuple[str, int]]:
    """Each table with its rows. Its bookmark stays, and means nothing without it."""
    session = destination.session

    def begun(key: str) -> list[str]:
        rows = destination.metadata.bookmarks.rows(session, table_key=key, kind="staging")
        return [row["as_of"] for row in rows]

    def work(key: str, place: TableSchema) -> tuple[str, int] | None:
        staging = session.connection.inspect(place.schema_name, derived_name("stage", place.name))
        if not (
            staging
            and max(begun(key), default=before) < before
            and session.connection.may_change(place.schema_name, staging)
        ):
            return None
        rows = session.count(staging)
        if not dry_run:
            session.run_ddl(lambda dialect: dialect.drop_table(staging))
        return str(staging), rows

    for key, (output, place) in _places(destination, outputs).items():
        if session.read(partial(begun, key)):
            yield from _locked(destination, output, partial(work, key, place), dry_run)


def delete_flagged(
    destination: SqlDestination, outputs: list[str], before: str, dry_run: bool
) -> Iterator[tuple[str, int]]:
    session = destination.session

    def work(schema: TableSchema) -> tuple[str, int] | None:
        is_old = session.column(schema, DELETED_AT_COLUMN) < before
        rows = (
            session.count(schema, is_old) if dry_run else session.change(sa.delete(session.table(schema)).where(is_old))
        )
        return (str(schema), rows) if rows else None

    for output, place in _places(destination, outputs).values():
        if output.casefold() not in map(str.casefold, outputs) or not destination.table_record(place):
            continue
        for schema in map(destination.inspect, (place, TableSchema(place.schema_name, deleted_rows_name(place), ()))):
            if schema and schema.find(DELETED_AT_COLUMN):
                yield from _locked(destination, output, partial(work, schema), dry_run)


def _locked(
    destination: SqlDestination, output: str, work: Callable[[], tuple[str, int] | None], dry_run: bool
) -> list[tuple[str, int]]:
    """A table that a run is writing is left for another day."""
    session = destination.session
    with suppress(Busy), bare_lock(session, destination.metadata, output):
        return list(filter(None, [session.read(work) if dry_run else session.run_once(work, write=True)]))
    return []
