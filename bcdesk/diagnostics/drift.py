"""What has changed between Business Central's tables and the copy of them. It writes to neither."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from bcdesk.bc.connector.client import Connector
from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.metadata.records import StoredField
from bcdesk.destinations.writing.leftovers import LeftoverRows, review_leftovers
from bcdesk.mapping import field_label
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, BcRestored, HeldBack, InputError
from bcdesk.model.filling import missing_columns
from bcdesk.model.layout import Layout
from bcdesk.model.tables import Company, Field, Table, source_number
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.companies import ProjectCompany
from bcdesk.planning.connect import open_destination, open_source, require_same_environment
from bcdesk.planning.recorded_companies import match_project_companies
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.project import Project, document
from bcdesk.project.address import Address
from bcdesk.replication.job import can_sync_from
from bcdesk.secrets.store import source_secret


@dataclass(frozen=True)
class Drift:
    output: str
    kind: str
    what: str
    """The change, and what the next sync does about it."""
    table: int | str = ""
    """The table's number or endpoint in BC."""
    change: str = ""
    """The change without this project's columns, companies or database, so that it reads alike for all customers."""


class _Change(NamedTuple):
    kind: str
    what: str
    common: str = ""
    """It is empty if `what` names nothing of the project's own."""


def find_drift(
    project: Project, against: str = "", only: Sequence[str] = (), control: RunControl | None = None
) -> list[Drift]:
    """`against` is another environment's name or address, whose tables are judged in place of the project's own."""
    with ExitStack() as stack:
        own = stack.enter_context(open_source(project, control))
        source = stack.enter_context(_open_other_environment(project, against, control)) if against else own
        destination = stack.enter_context(open_destination(project, control, create=False))
        bc_companies = own.companies()
        companies = match_project_companies(project, bc_companies, destination)
        own_company = browsing_company(project, bc_companies)
        company = browsing_company(project, source.companies()) if against else own_company
        plans = plan_tables(project, source, company, datetime.now(UTC), only)
        own_tables = own.find(own_company, [plan.settings.ref for plan in plans]) if against else {}
        has_data = destination.is_set_up() and destination.companies()
        found = list(_database_drift(own, own_company, destination)) if has_data else []
        errors = (matched.company for matched in companies if isinstance(matched.company, BcdeskError))
        found += [Drift("", error.code, error.what, change=error.what) for error in errors]
        for plan in plans:
            try:
                if isinstance(plan, BrokenTable):
                    raise plan.error
                copied = plan.companies_among(companies, company)
                changes = _table_drift(plan, copied, destination, own.environment, own_tables.get(plan.settings.ref))
                found += (
                    Drift(plan.output, kind, what, plan.settings.ref, common or what) for kind, what, common in changes
                )
            except BcdeskError as error:
                if error.retryable:
                    raise
                what = f"{error.what} The table would stop, and keep its rows."
                found.append(Drift(plan.output, "stops", what, plan.settings.ref, what))
        return list(dict.fromkeys(found))


def _database_drift(source: Connector, company: Company, destination: SqlDestination) -> Iterator[Drift]:
    try:
        require_same_environment(source, destination, confirmed=False)
        if markers := destination.markers():
            source.require_markers(company, markers)
    except HeldBack as held:
        change = "The database holds another environment's data. The next sync is held."
        yield Drift("", "environment", f"{held.what} The next sync is held.", change=change)
    except BcRestored as restored:
        change = "Business Central was restored. The next sync loads the tables afresh."
        yield Drift("", "restored", f"{restored.what} The next sync loads the tables afresh.", change=change)


def _open_other_environment(
    project: Project, against: str, control: RunControl | None
) -> AbstractContextManager[BusinessCentral]:
    here = project.settings.source.address
    url = against if "://" in against else str(here.with_environment(against))
    values = project.settings.model_dump(by_alias=True)
    values["source"]["url"] = url
    try:
        other = replace(project, settings=document.validate(values, "--against"))
    except InputError as error:
        raise InputError("argument.invalid", error.what, error.step) from None
    there = Address.parse(url)
    # An Entra application or a user belongs to the tenant or server, so its other environments take the same secret.
    same_owner = (there.scheme, there.host, there.path[:-1]) == (here.scheme, here.host, here.path[:-1])
    return open_source(other, control, secret=source_secret(project.settings.source) if same_owner else None)


def _table_drift(
    plan: TablePlan,
    companies: Sequence[ProjectCompany],
    destination: SqlDestination,
    environment: str,
    own_table: Table | BcdeskError | None,
) -> Iterator[_Change]:
    """With `--against`, `own_table` is the table in the project's environment."""
    layout, _ = plan.layout(destination, companies)
    bookmarks = destination.live_bookmarks() if destination.is_set_up() else {}
    for matched in companies:
        location = destination.location(plan.output, matched.record)
        record = destination.table_record(location) if destination.inspect(location) else None
        changes = destination.plan_changes(layout, location)
        if record is None:
            yield _Change("unloaded", "It has not been loaded yet.")
            continue
        rows = LeftoverRows(destination.session, destination.metadata, location, matched.record)
        yield from _field_drift(layout, record.fields, destination.session.read(rows.leftovers).copied)
        yield from destination.session.read(partial(_unused_columns, rows, layout))
        if changes.descriptions:
            what = f"{location} is altered: {', '.join(changes.descriptions)}."
            yield _Change("alter", what, "Its table in SQL is altered.")
        bookmark = bookmarks.get(destination.key_of(plan.output, matched.record))
        if not isinstance(matched.company, Company):
            continue
        whose = f" for {matched.record.stored_name}" if matched.record.stored_name else ""
        if not (bookmark and can_sync_from(bookmark, environment, matched.company, layout, plan.view)):
            yield _reload(whose, "it is new, or its filter, key or dates changed")
        elif changes.needs_load:
            yield _reload(whose, "a column gets another field, or a key column is gone")
        elif bookmark.fill and (unfilled := missing_columns(layout, bookmark)):
            what = f"Syncs are still filling {', '.join(column.name for column in unfilled)}{whose}."
            yield _Change("filling", what, "Syncs are still filling some of its columns.")
    if isinstance(own_table, Table):
        for field in plan.table.fields:
            if field.no not in own_table.by_number and field.no not in layout.positions:
                yield _Change("unmapped", f"{_label(field)} is new, and is not copied.")


def _reload(whose: str, why: str) -> _Change:
    return _Change("reload", f"A full load is pending{whose}: {why}.", f"A full load is pending: {why}.")


def _field_drift(layout: Layout, stored: Sequence[StoredField], copied: Sequence[int]) -> Iterator[_Change]:
    earlier = {field.no: field for field in stored}
    for column in layout.columns:
        field, old = column.field, earlier.get(column.field.no)
        if old is None or old.no not in copied:
            pending = f"{_label(field)} is pending: the next syncs fill its column"
            yield _Change("added", f"{pending} {column.name}.", f"{pending}.")
            continue
        if old.field_name != field.name:
            consequence = f"Its column stays {column.name}, and the next syncs read it again."
            renamed = f'{_label(field)} was called "{old.field_name}".'
            yield _Change("renamed", f"{renamed} {consequence}", renamed)
        if (old.type, old.length) != (field.type, field.length):
            was = replace(field, type=old.type, length=old.length).type_name
            kind = "retyped" if old.type != field.type else "resized"
            yield _Change(kind, f"{_label(field)} was {was} and is {field.type_name}.")
        if members := [f"{no} ({name})" for no, name in field.members if (no, name) not in old.members]:
            yield _Change("members", f"{_label(field)} has new or renamed values: {', '.join(members)}.")


def _unused_columns(rows: LeftoverRows, layout: Layout) -> list[_Change]:
    """This runs within a transaction. A column that an earlier run has dealt with is no change."""
    earlier, leftovers = rows.leftovers(), review_leftovers(rows, layout)
    found = []
    for old in rows.record.fields if rows.record else ():
        state, field = leftovers.state_of(old), layout.table.by_number.get(source_number(old.no))
        label = field_label(old.no, old.field_name)
        if state == "emptying":
            what = f"{label} is no longer copied to {old.name}. The next run empties that column, also in deleted rows."
            found.append(_Change("removed", what, f"{label} is no longer copied. The next run empties its column."))
        elif state and old.no in earlier.copied and not earlier.state_of(old):
            why = "is no longer in BC" if field is None else f"is {field.why_unavailable or 'no longer copied'}"
            choice = "`bcdesk leftovers` then keeps or empties it"
            what = f"{label} {why}. Its column {old.name} keeps its values, and {choice}."
            found.append(_Change("removed", what, f"{label} {why}. Its column keeps its values."))
    return found


def _label(field: Field) -> str:
    return field_label(field.no, field.name)
