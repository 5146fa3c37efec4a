"""Indexes that are made after a table is filled: ids come in no order, so keeping theirs up is slow."""

from dataclasses import replace

import sqlalchemy as sa

from bcdesk.destinations.connection import DUPLICATE
from bcdesk.destinations.schema.target import TableLocation
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import Index, TableSchema, derived_name
from bcdesk.model.errors import BcdeskError
from bcdesk.model.tables import ROW_VERSION


def bare_staging(target: TableLocation) -> TableSchema:
    return replace(target.staging, indexes=tuple(each for each in target.staging.indexes if not each.unique))


def id_index(target: TableLocation) -> Index | None:
    """The one that `bare_staging` leaves out."""
    return next((each for each in target.staging.indexes if each.unique), None)


def is_missing(session: Session, shape: TableSchema, index: Index) -> bool:
    """Within a transaction, as is `add_missing`."""
    return not session.link.has_index(shape, derived_name(index.role, shape.name))


def add_missing(session: Session, shape: TableSchema, index: Index | None) -> None:
    if index and is_missing(session, shape, index):
        session.ddl(lambda dialect: [dialect.create_index(shape, index)])


def index_staging(session: Session, target: TableLocation) -> None:
    """Of a record that was renamed, and so read under two keys, the newer row stays."""
    shape, unique = target.staging, id_index(target)
    if not (unique and session.read(lambda: is_missing(session, shape, unique))):
        return

    def after_deleting_twins() -> None:
        table, names = session.table(shape), (*target.identity, target.name_of(ROW_VERSION))
        other = table.alias("other")
        *identity, version = session.columns(shape, names)
        newer = (*(other.c[column.key] == column for column in identity), other.c[version.key] > version)
        add_missing(session, shape, Index("twin", unique.columns))
        session.change(sa.delete(table).where(sa.exists().select_from(other).where(*newer).correlate(table)))
        session.ddl(lambda dialect: [dialect.drop_index(shape, derived_name("twin", shape.name))])
        add_missing(session, shape, unique)

    try:
        session.write(lambda: add_missing(session, shape, unique))
    except BcdeskError as error:
        if error.code != DUPLICATE:
            raise
        session.write(after_deleting_twins)
