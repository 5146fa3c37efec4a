"""What has changed between Business Central's tables and the copy of them. It writes nothing, at either end."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from bcdesk.bc.connector.client import Connector
from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.metadata.records import StoredField
from bcdesk.destinations.writing.leftovers import LeftoverRows, review_leftovers
from bcdesk.mapping import field_label
from bcdesk.model.errors import BcdeskError, BcRestored, HeldBack, InputError
from bcdesk.model.layout import Layout
from bcdesk.model.tables import Company, Field, Table
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.companies import ProjectCompany, match_companies
from bcdesk.planning.connect import open_destination, open_source
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.project import Project, document
from bcdesk.project.address import Address
from bcdesk.replication.job import fingerprint
from bcdesk.runs.preparing import require_same_environment
from bcdesk.secrets.store import source_secret


@dataclass(frozen=True)
class Drift:
    output: str
    kind: str
    what: str
    """The change, and what the next sync does about it."""


def find_drift(project: Project, against: str = "", only: Sequence[str] = ()) -> list[Drift]:
    """`against` is another environment's name or address, whose tables are judged in place of the project's own."""
    settings = project.settings
    with ExitStack() as stack:
        own = stack.enter_context(open_source(project))
        source = stack.enter_context(open_source(*_other(project, against))) if against else own
        destination = stack.enter_context(open_destination(project, create=False))
        companies = own.companies()
        records = destination.companies() if destination.is_set_up() else []
        members = match_companies(
            settings.source.companies, companies, records, settings.destination.schema_per_company
        ).companies
        company = browsing_company(project, source.companies() if against else companies)
        plans = plan_tables(project, source, company, datetime.now(UTC), only)
        today = own.find(browsing_company(project, companies), [p.settings.ref for p in plans]) if against else {}
        found = list(_database_drift(own, browsing_company(project, companies), destination)) if records else []
        found += [
            Drift("", each.company.code, each.company.what) for each in members if isinstance(each.company, BcdeskError)
        ]
        for plan in plans:
            try:
                if isinstance(plan, BrokenTable):
                    raise plan.error
                own_members = plan.companies_among(members, company)
                found += _table_drift(plan, own_members, destination, own.environment, today.get(plan.settings.ref))
            except BcdeskError as error:
                if error.retryable:
                    raise
                found.append(Drift(plan.output, "stops", f"{error.what} The table would stop, and keep its rows."))
        return list(dict.fromkeys(found))


def _database_drift(source: Connector, company: Company, destination: SqlDestination) -> Iterator[Drift]:
    try:
        require_same_environment(source, destination, confirmed=False)
        if markers := destination.markers():
            source.require_markers(company, markers)
    except HeldBack as held:
        yield Drift("", "environment", f"{held.what} The next sync is held.")
    except BcRestored as restored:
        yield Drift("", "restored", f"{restored.what} The next sync loads the tables afresh.")


def _other(project: Project, against: str) -> tuple[Project, None, str | None]:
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
    return other, None, source_secret(project.settings.source) if same_owner else None


def _table_drift(
    plan: TablePlan,
    members: Sequence[ProjectCompany],
    destination: SqlDestination,
    environment: str,
    today: Table | BcdeskError | None,
) -> Iterator[Drift]:
    layout, _ = plan.layout(destination, members)
    bookmarks = destination.live_bookmarks() if destination.is_set_up() else {}
    for member in members:
        where = destination.location(plan.output, member.record)
        record = destination.table_record(where) if destination.inspect(where) else None
        changes = destination.plan_changes(layout, where)
        if record is None:
            yield Drift(plan.output, "unloaded", "It has not been loaded yet.")
            continue
        rows = LeftoverRows(destination.session, destination.metadata, where, member.record)
        for kind, what in _field_drift(layout, record.fields, destination.session.read(rows.leftovers).copied):
            yield Drift(plan.output, kind, what)
        for kind, what in destination.session.read(partial(_unused_columns, rows, layout)):
            yield Drift(plan.output, kind, what)
        if changes.descriptions:
            yield Drift(plan.output, "alter", f"{where} is altered: {', '.join(changes.descriptions)}.")
        bookmark = bookmarks.get(destination.key_of(plan.output, member.record))
        if isinstance(member.company, Company) and (
            not bookmark or bookmark.fingerprint != fingerprint(environment, member.company, layout, plan.view)
        ):
            whose = f" for {member.record.stored_name}" if member.record.stored_name else ""
            yield Drift(
                plan.output, "reload", f"A full load is pending{whose}: it is new, or its filter or dates changed."
            )
    if isinstance(today, Table):
        for field in plan.table.fields:
            if field.no not in today.by_number and field.no not in layout.positions:
                yield Drift(plan.output, "unmapped", f"{_named(field)} is new, and is not copied.")


def _field_drift(layout: Layout, stored: Sequence[StoredField], copied: Sequence[int]) -> Iterator[tuple[str, str]]:
    earlier = {field.no: field for field in stored}
    for column in layout.columns:
        field, old = column.field, earlier.get(column.field.no)
        if old is None or old.no not in copied:
            yield "added", f"{_named(field)} is pending: a full load fills its column {column.name}."
            continue
        if old.field_name != field.name:
            yield (
                "renamed",
                (
                    f'{_named(field)} was called "{old.field_name}". '
                    f"Its column stays {column.name}, and a full load reads it again."
                ),
            )
        if (old.type, old.length) != (field.type, field.length):
            was = replace(field, type=old.type, length=old.length).type_name
            yield (
                "retyped" if old.type != field.type else "resized",
                f"{_named(field)} was {was} and is {field.type_name}.",
            )
        if members := [f"{no} ({name})" for no, name in field.members if (no, name) not in old.members]:
            yield "members", f"{_named(field)} has new or renamed values: {', '.join(members)}."


def _unused_columns(rows: LeftoverRows, layout: Layout) -> list[tuple[str, str]]:
    """Within a transaction. A column that an earlier run has dealt with is no change."""
    earlier, leftovers = rows.leftovers(), review_leftovers(rows, layout)
    found = []
    for old in rows.record.fields if rows.record else ():
        state, field = leftovers.state_of(old), layout.table.by_number.get(old.no)
        label = field_label(old.no, old.field_name)
        if state == "emptying":
            what = f"{label} is no longer copied to {old.name}. The next run empties that column, also in deleted rows."
            found.append(("removed", what))
        elif state and old.no in earlier.copied and not earlier.state_of(old):
            why = "is no longer in BC" if field is None else f"is {field.unavailable or 'no longer copied'}"
            choice = "`bcdesk leftovers` then keeps or empties it"
            found.append(("removed", f"{label} {why}. Its column {old.name} keeps its values, and {choice}."))
    return found


def _named(field: Field) -> str:
    return field_label(field.no, field.name)
