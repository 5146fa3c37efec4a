"""What a run does about the columns and flagged rows that its table's settings no longer call for.

A column is emptied if the last run still copied its field and BC still has that field, so that a load can fill it
again. Anything else may be the only copy, and stays until someone chooses.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import msgspec

from bcdesk.destinations.connection import DUPLICATE
from bcdesk.destinations.metadata.leftover_records import (
    LeftColumn,
    LeftoverRecord,
    ReplacedField,
    State,
    write_leftovers,
)
from bcdesk.destinations.metadata.owners import read_owner
from bcdesk.destinations.metadata.records import StoredField, fields_of
from bcdesk.destinations.metadata.tables import MetadataTables, table_key
from bcdesk.destinations.schema.changes import renamed
from bcdesk.destinations.schema.tables import TableSchema
from bcdesk.destinations.schema.target import place
from bcdesk.destinations.session import Session
from bcdesk.destinations.writing.company_rows import CompanyRows
from bcdesk.model.destination import CompanyRecord
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Layout

_CHOOSE = "Choose with `bcdesk leftovers --keep` or `bcdesk leftovers --remove`."


def review(rows: CompanyRows, layout: Layout, recheck: bool = False) -> LeftoverRecord:
    """Within a transaction, and before the table is altered. The columns to empty get the state `emptying`.

    `recheck` reads the columns that were left empty, since something else may have put old rows back.
    """
    earlier = rows.stored_leftovers() or LeftoverRecord(rows.leftovers().copied)
    columns = []
    for field in _unused_fields(rows, layout):
        state = earlier.state_of(field) or _first_state(rows, layout, field, field.no in earlier.copied)
        is_reused = _is_reused(layout, field.name)
        if recheck and state == "empty" and not is_reused and rows.has_values(field.name):
            state = "undecided"
        if state in ("emptying", "empty") or not is_reused:
            columns.append(LeftColumn(field.no, field.name, state))
    copied = tuple(sorted(column.field.no for column in layout.columns))
    flagged_rows = flagged_state(rows, earlier, layout.keep_deleted)
    return msgspec.structs.replace(earlier, copied=copied, columns=tuple(columns), flagged_rows=flagged_rows)


def flagged_state(rows: CompanyRows, earlier: LeftoverRecord | None, keep_deleted: bool) -> State:
    """Within a transaction."""
    if keep_deleted or not rows.has_flagged_rows():
        return "empty"
    return "kept" if earlier and earlier.flagged_rows == "kept" else "undecided"


def _unused_fields(rows: CompanyRows, layout: Layout) -> list[StoredField]:
    """Those whose columns bcdesk wrote, and the layout does not fill from them."""
    if rows.record is None:
        return []
    in_use = {(column.field.no, column.name.casefold()) for column in layout.columns}
    others = [field for field in rows.record.fields if (field.no, field.name.casefold()) not in in_use]
    if not others:
        return []
    spared = set()
    if rows.live:
        _, renames = renamed(rows.live, fields_of(layout), rows.record.fields)
        # An adopted table may have a primary key of its own.
        spared = {name.casefold() for name in (*dict(renames), *rows.live.primary_key)}
    never = {*rows.record.key, *(field.no for field in layout.table.always_copied)}
    return [
        field
        for field in others
        if field.no not in never and field.name.casefold() not in spared and rows.has_column(field.name)
    ]


def _first_state(rows: CompanyRows, layout: Layout, field: StoredField, was_copied: bool) -> State:
    if was_copied and _is_still_in_bc(layout, field):
        return "emptying"
    return "undecided" if rows.has_values(field.name) else "empty"


def _is_still_in_bc(layout: Layout, stored: StoredField) -> bool:
    """A field of another name or type may be a new one under the old number."""
    field = layout.table.by_number.get(stored.no)
    if field is None or field.unavailable or field.is_likely_flow_filter:
        return False
    return (field.name, str(field.type)) == (stored.field_name, stored.type)


def _is_reused(layout: Layout, name: str) -> bool:
    return any(column.name.casefold() == name.casefold() for column in layout.columns)


def note_replaced_fields(
    session: Session, books: MetadataTables, where: TableSchema, fields: Sequence[StoredField]
) -> None:
    """Within the transaction that records their new names. It is for every company, since only one run sees that."""
    key, numbers = table_key(where), {field.no for field in fields}
    written = [*books.results.rows(session, table_key=key), *books.bookmarks.rows(session, table_key=key, kind="live")]
    for company_id in sorted({row["company_id"] for row in written}):
        record = CompanyRows(session, books, where, CompanyRecord(company_id, "", "")).leftovers()
        others = [each for each in record.replaced if each.no not in numbers]
        replaced = (*others, *(ReplacedField(field.no, field.field_name) for field in fields))
        write_leftovers(session, books, key, company_id, msgspec.structs.replace(record, replaced=replaced))


def warn_of_flagged_rows(rows: CompanyRows) -> None:
    """For a table that does not keep deleted rows."""
    if rows.session.read(lambda: flagged_state(rows, rows.stored_leftovers(), keep_deleted=False)) == "undecided":
        rows.session.control.warn(
            f"keep_deleted is off for {rows.where}, but rows that it kept are still there. They are not in BC, and a "
            f"verify does not compare them. {_CHOOSE}"
        )


def settle_leftovers(rows: CompanyRows, layout: Layout, recheck: bool = False) -> None:
    """Call this with the table's lock held, for rows that the project may write, before anything else is written."""
    leftovers = rows.session.read(lambda: review(rows, layout, recheck))
    if any(column.state == "emptying" for column in leftovers.columns):
        # The others go first. If the run is killed, these rows then still show the next one that there is work to do.
        for other in rows.session.read(lambda: _of_same_owner(rows, layout.output)):
            _settle(other, layout, other.session.read(partial(review, other, layout)))
    # The project lists this company again, if it ever stopped.
    _settle(rows, layout, msgspec.structs.replace(leftovers, is_company_kept=False))


def _of_same_owner(rows: CompanyRows, output: str) -> list[CompanyRows]:
    """The project's other companies, also those that this run is not for, and those that have left its list."""
    session, books = rows.session, rows.books
    ours = read_owner(session, books, table_key(rows.where), rows.company.id)
    found = []
    for row in books.companies.rows(session):
        company = CompanyRecord(row["id"], row["stored_name"], row["present_name"], row["schema_name"] or "")
        if company.id == rows.company.id or bool(company.schema) != bool(rows.company.schema):
            continue
        where = place(session.dialect, "", company.schema, output) if company.schema else rows.where
        theirs = read_owner(session, books, table_key(where), company.id)
        if ours and theirs and (ours.host, ours.folder) == (theirs.host, theirs.folder):
            found.append(replace(rows, where=where, company=company))
    return found


def _settle(rows: CompanyRows, layout: Layout, leftovers: LeftoverRecord) -> None:
    session = rows.session
    if columns := [column for column in leftovers.columns if column.state == "emptying"]:
        leftovers = _empty(rows, layout, leftovers, columns)
    elif leftovers != session.read(rows.stored_leftovers):
        rows.store(leftovers)
    for column in leftovers.columns:
        if column.state == "undecided":
            session.control.warn(f"{rows.where}.{column.name} is no longer copied, and has its last values. {_CHOOSE}")
    for field in leftovers.replaced:
        if field.until and field.state == "undecided":
            session.control.warn(
                f"The deleted rows that {rows.where} keeps have values from when field {field.no} was "
                f'"{field.former_name}", which may have been another field. {_CHOOSE}'
            )


def _empty(rows: CompanyRows, layout: Layout, leftovers: LeftoverRecord, columns: list[LeftColumn]) -> LeftoverRecord:
    names = [column.name for column in columns]
    reused = [name for name in names if _is_reused(layout, name)]
    try:
        leftovers = rows.empty(leftovers, columns, reused)
    except BcdeskError as error:
        if error.code not in ("sql.constraint", DUPLICATE):
            raise
        if len(columns) > 1:
            for column in columns:
                leftovers = _empty(rows, layout, leftovers, [column])
            return leftovers
        rows.session.control.warn(f"{rows.where}.{names[0]} could not be emptied. {error.what}")
        leftovers = leftovers.with_state(columns, "undecided")
        rows.store(leftovers)
        return leftovers
    if unused := [name for name in names if name not in reused]:
        whose = f" for {rows.company.stored_name}" if rows.company.stored_name else ""
        rows.session.control.info(f"Emptied {', '.join(unused)} in {rows.where}{whose}: no longer copied.")
    return leftovers
