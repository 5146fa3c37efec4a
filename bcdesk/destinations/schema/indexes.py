"""Indexes that are made after a table is filled: ids come in no order, so keeping theirs up is slow."""

from dataclasses import replace

import sqlalchemy as sa

from bcdesk.destinations.connection import DUPLICATE
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import Index, TableSchema, derived_name
from bcdesk.model.errors import BcdeskError
from bcdesk.model.tables import ROW_VERSION


def bare_staging(target: TargetTable) -> TableSchema:
    return replace(target.staging, indexes=tuple(each for each in target.staging.indexes if not each.unique))


def id_index(target: TargetTable) -> Index | None:
    """The one that `bare_staging` leaves out."""
    return next((each for each in target.staging.indexes if each.unique), None)


def is_missing(session: Session, schema: TableSchema, index: Index) -> bool:
    """Within a transaction, as is `add_missing`."""
    return not session.connection.has_index(schema, derived_name(index.role, schema.name))


def add_missing(session: Session, schema: TableSchema, index: Index | None) -> None:
    if index and is_missing(session, schema, index):
        session.run_ddl(lambda dialect: [dialect.create_index(schema, index)])


def index_staging(session: Session, target: TargetTable) -> None:
    """Of a record that was renamed, and so read under two keys, the newer row stays."""
    schema, unique = target.staging, id_index(target)
    if not (unique and session.read(lambda: is_missing(session, schema, unique))):
        return

    def after_deleting_twins() -> None:
        table, names = session.table(schema), (*target.identity, target.name_of(ROW_VERSION))
        other = table.alias("other")
        *identity, version = session.columns(schema, names)
        newer = (*(other.c[column.key] == column for column in identity), other.c[version.key] > version)
        add_missing(session, schema, Index("twin", unique.columns))
        session.change(sa.delete(table).where(sa.exists().select_from(other).where(*newer).correlate(table)))
        session.run_ddl(lambda dialect: [dialect.drop_index(schema, derived_name("twin", schema.name))])
        add_missing(session, schema, unique)

    try:
        session.write(lambda: add_missing(session, schema, unique))
    except BcdeskError as error:
        if error.code != DUPLICATE:
            raise
        session.write(after_deleting_twins)
