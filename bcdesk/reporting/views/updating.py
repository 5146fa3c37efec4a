"""Making the views, and replacing them when the tables, their columns or the companies have changed."""

from dataclasses import dataclass, field
from functools import partial
from operator import methodcaller

import msgspec

from bcdesk import __version__
from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.dialect import Ddl, Dialect
from bcdesk.destinations.errors import missing_right_error
from bcdesk.destinations.metadata.tables import decode_json, encode_json
from bcdesk.destinations.schema.comments import REPORT_VIEWS, comments_setting
from bcdesk.destinations.tables import TableSchema, derived_name
from bcdesk.model.destination import Owner
from bcdesk.model.errors import BcdeskError, InputError, Problem
from bcdesk.model.layout import CLOSING_COLUMN
from bcdesk.model.remedies import Remedy
from bcdesk.model.values import digest
from bcdesk.planning.owners import is_owner, project_as_owner
from bcdesk.project import Project
from bcdesk.reporting.catalog import VIEWS, View
from bcdesk.reporting.needs import NEEDS
from bcdesk.reporting.views import STATE_SETTING
from bcdesk.reporting.views.copies import Copies, find_copies, incomplete
from bcdesk.reporting.views.expressions import expressions_for


class ViewState(msgspec.Struct, frozen=True):
    """What the views were last made from. These attributes' names are stored as JSON keys."""

    inputs: str = ""
    """A digest of all that the queries depend on."""
    companies: tuple[str, ...] = ()
    """The ids of the companies that the views show."""
    queries: dict[str, str] = {}
    """A digest of each view's query, by its name in the catalog."""
    gaps: tuple[Problem, ...] = ()
    """Why some views give an error instead of rows, or leave out a company. Each says what to do."""
    maker: Owner | None = None
    """The project that last kept the views in step."""


@dataclass
class _Update:
    state: ViewState
    steps: list[Ddl] = field(default_factory=list)


def stored_state(destination: SqlDestination) -> ViewState:
    return decode_json(destination.setting(STATE_SETTING), ViewState) or ViewState()


def is_maker(project: Project, state: ViewState) -> bool:
    return state.maker is not None and is_owner(project, state.maker)


def update_views(project: Project, destination: SqlDestination) -> ViewState:
    """Replaces the views whose queries have changed. If none has, it reads only bcdesk's own tables and the catalog."""
    session = destination.session
    state = stored_state(destination)
    if _is_current(state, _copies(project, destination, state), destination) and is_maker(project, state):
        return state
    with destination.database_lock():
        update = _plan(project, destination)
        if update.steps and not destination.may_create():
            raise missing_right_error(f"This account may not make or change the rpt_ views in {destination.label}.")

        def work() -> None:
            for step in update.steps:
                session.run_ddl(step)
            destination.metadata.settings.put(session, name=STATE_SETTING, value=encode_json(update.state))
            if update.steps:
                destination.metadata.settings.delete(session, name=comments_setting(REPORT_VIEWS))

        session.write(work)
    return update.state


def update_script(project: Project, destination: SqlDestination) -> list[str]:
    """What `update_views` would do, for an administrator to run."""
    if not (project.settings.reports.enabled or is_maker(project, stored_state(destination))):
        return []
    update, dialect = _plan(project, destination), destination.session.dialect
    if not update.steps:
        return []
    table, name = dialect.name_of(destination.metadata.settings.schema), dialect.literal(STATE_SETTING)
    columns = [dialect.quote("name"), dialect.quote("value")]
    return [
        *(statement for step in update.steps for statement in step(dialect)),
        f"DELETE FROM {table} WHERE {columns[0]} = {name}",
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({name}, {dialect.literal(encode_json(update.state))})",
    ]


def has_whole_tables(project: Project, destination: SqlDestination) -> bool:
    if not destination.is_set_up():
        return False
    copies = find_copies(project.settings, destination)
    return bool(copies.companies) and not (copies.gaps or copies.left_out)


def drop_views(destination: SqlDestination) -> list[str]:
    """Drops the views that bcdesk made, and returns their names."""
    session = destination.session
    with destination.database_lock():
        names = list(stored_state(destination).queries)

        def work() -> None:
            for name in names:
                session.run_ddl(partial(_drop, destination, name))
            destination.metadata.settings.delete(session, name=STATE_SETTING)

        try:
            session.write(work)
        except BcdeskError as error:
            if error.code != "sql.dependent":
                raise
            what = f"No view was dropped, because another object depends on one: {error.what.partition(': ')[2]}"
            raise BcdeskError(error.code, what, "Drop that object, and try again.") from error
    return names


def require_free_names(destination: SqlDestination) -> None:
    own = stored_state(destination).queries if destination.is_set_up() else {}
    for view in VIEWS:
        if view.name not in own and (taken := destination.inspect(destination.location(view.name))):
            raise InputError(
                "sql.table_taken",
                f"{taken} already exists, and bcdesk did not make it as a report view.",
                "Rename it, or give the project a schema of its own.",
            )


def _drop(destination: SqlDestination, name: str, dialect: Dialect) -> list[str]:
    return dialect.drop_view(destination.location(name))


def _index_closing(ledger: TableSchema, dialect: Dialect) -> list[str]:
    """The index holds only the closing entries, so it adds next to nothing to a write."""
    if not expressions_for(dialect).indexes_closing_entries:
        return []
    name, flag = dialect.quote(derived_name("closing", ledger.name)), dialect.quote(CLOSING_COLUMN)
    return [f"CREATE INDEX IF NOT EXISTS {name} ON {dialect.name_of(ledger)} ({flag}) WHERE {flag}"]


def _copies(project: Project, destination: SqlDestination, state: ViewState) -> Copies:
    """Without [reports], nothing stops a filter or follows a new output, so the views must not go on giving figures."""
    if project.settings.reports.enabled:
        return find_copies(project.settings, destination, state.companies)
    gap = incomplete("[reports] is no longer enabled in the project.", Remedy.UPDATE_OR_REMOVE_VIEWS)
    return Copies(tables={table: [] for table in NEEDS}, gaps=dict.fromkeys(NEEDS, gap))


def _require_same_companies(project: Project, earlier: ViewState, copies: Copies) -> None:
    """Two projects in one schema would otherwise take each other's companies out of the views at every run."""
    if (
        earlier.maker
        and not is_maker(project, earlier)
        and set(earlier.companies) - {each.id for each in copies.companies}
    ):
        raise InputError(
            "reports.other_project",
            f"The report views belong to the project {earlier.maker}, and show a company that this one leaves out.",
            Remedy.OWN_VIEWS,
        )


def _inputs(copies: Copies) -> str:
    companies = [(each.id, each.stored_name, each.present_name, each.display_name) for each in copies.companies]
    tables = [
        (str(copy.location), copy.companies, encode_json(copy.record.fields), copy.record.view_digest)
        for table in copies.tables.values()
        for copy in table
    ]
    return digest(repr((__version__, companies, tables, copies.gaps, copies.left_out)))


def _missing_views(destination: SqlDestination) -> list[str]:
    session = destination.session
    query = expressions_for(session.dialect).list_views(destination.metadata.schema_name)
    present = {name.casefold() for (name,) in session.read(lambda: session.connection.sql(query))}
    return [view.name for view in VIEWS if destination.location(view.name).name.casefold() not in present]


def _is_current(state: ViewState, copies: Copies, destination: SqlDestination) -> bool:
    return state.inputs == _inputs(copies) and not state.gaps and not _missing_views(destination)


def _plan(project: Project, destination: SqlDestination) -> _Update:
    # A run that changes no view should not wait for the queries to load.
    from bcdesk.reporting.views.definitions import query_of

    earlier = stored_state(destination)
    copies = _copies(project, destination, earlier)
    if not copies.companies and project.settings.reports.enabled:
        return _Update(earlier)
    _require_same_companies(project, earlier, copies)
    require_free_names(destination)
    locations = dict.fromkeys(copy.location for table in copies.tables.values() for copy in table)
    schemas = {location: destination.inspect(location) for location in locations}

    def replace_view(view: View, dialect: Dialect) -> list[str]:
        return dialect.replace_view(destination.location(view.name), query_of(view, dialect, copies, schemas)[0])

    queries = {view.name: query_of(view, destination.session.dialect, copies, schemas) for view in VIEWS}
    digests = {name: digest(query) for name, (query, _) in queries.items()}
    gaps = dict.fromkeys(
        incomplete(f"Some report views cannot be read. {gap.what}", gap.step) for _, gap in queries.values() if gap
    )
    # Companies that only stand in while none is complete must not hold the others up later.
    shown = [each.id for each in copies.companies if each.id in earlier.companies or not copies.gaps]
    state = ViewState(_inputs(copies), tuple(shown), digests, (*gaps, *copies.left_out), project_as_owner(project))
    missing = _missing_views(destination)
    stale = [view for view in VIEWS if view.name in missing or digests[view.name] != earlier.queries.get(view.name)]
    steps: list[Ddl] = [partial(replace_view, view) for view in stale]
    if steps:
        ledgers = (schemas[copy.location] for copy in copies.tables[17])
        steps += [partial(_index_closing, each) for each in ledgers if each and each.find(CLOSING_COLUMN)]
        # A load gathers statistics only on keys, and PostgreSQL never does on a small table. The joins need them.
        steps += [methodcaller("analyze", location) for location, schema in schemas.items() if schema]
    return _Update(state, steps)
