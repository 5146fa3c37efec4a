"""From a project's list of tables to the work of one run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from bcdesk.bc.connector.client import Connector
from bcdesk.bc.connector.protocol import InfoReply
from bcdesk.bc.source import BusinessCentral
from bcdesk.filters import ResolvedView, parse_view, refuse_look_back, resolve_view
from bcdesk.mapping import MappingFile, build_layout, sql_name
from bcdesk.model.destination import ALL_COMPANIES
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.layout import Adoption, Layout
from bcdesk.model.names import did_you_mean
from bcdesk.model.tables import Company, Table
from bcdesk.model.tracking import Tracking, find_modified_at
from bcdesk.planning.companies import CompanyNames, ProjectCompany, require_company_of_endpoint, require_company_of_url
from bcdesk.planning.connect import if_connector_installed
from bcdesk.planning.recorded_companies import stored_companies_or_empty
from bcdesk.profiles.idle_masks import without_idle
from bcdesk.project import FILE_NAME, Project, TableSettings
from bcdesk.replication.row_version.tracker import RowVersionTracker
from bcdesk.replication.tracker import ChangeTracker
from bcdesk.secrets.mask_key import KEY_SETTING, MaskKey
from bcdesk.transforms import transforms_for
from bcdesk.transforms.masks import FieldMasks, masks_for

if TYPE_CHECKING:
    from bcdesk.destinations.database import SqlDestination

T = TypeVar("T")


@dataclass(frozen=True)
class TablePlan:
    """An entry of the project, with BC's description of its table, its mapping and its resolved filter."""

    settings: TableSettings
    output: str
    table: Table
    mapping: MappingFile | None
    view: ResolvedView
    tracking: Tracking = Tracking()  # noqa: RUF009 - frozen
    masks: FieldMasks | None = None

    @property
    def tracker(self) -> ChangeTracker:
        if not self.table.endpoint:
            return RowVersionTracker()
        # A project with no endpoint should not wait for this to load.
        from bcdesk.replication.modified_at.tracker import ModifiedAtTracker

        return ModifiedAtTracker(self.tracking)

    def companies_among(self, companies: Sequence[ProjectCompany], any_company: Company) -> list[ProjectCompany]:
        """Those of the project's companies that this table is copied for."""
        if not self.table.per_company:
            return [ProjectCompany(ALL_COMPANIES, any_company)]
        names = self.settings.companies
        return [company for company in companies if not names or any(map(company.is_called, names))]

    def layout_with_names(self, column_names: Mapping[int, str]) -> tuple[Layout, list[str]]:
        """The columns and their transforms, with warnings. `column_names` are those that fields already have."""
        layout, warnings = build_layout(self.table, self.output, self.mapping, column_names)
        layout = replace(layout, transforms=transforms_for(self.settings, self.table))
        return self.masks.on(layout) if self.masks else layout, warnings

    def require_same_key(self, destination: "SqlDestination | None") -> None:
        """Raises if the table has hashes, and their key is missing or is not the database's."""
        if self.masks and self.masks.has_hashes:
            is_set_up = destination and destination.is_set_up()
            self.masks.key.require_same(destination.setting(KEY_SETTING) if destination and is_set_up else None)

    def layout(
        self, destination: "SqlDestination | None", companies: Sequence[ProjectCompany] = (), confirmed: bool = False
    ) -> tuple[Layout, list[str]]:
        """The layout and its warnings. Columns keep the names they have. `companies` are all of the table's."""
        adopt = self.settings.adopt
        adopting = self.table if adopt and not self.mapping else None
        column_names = destination.column_names(self.output, adopting, self.table.id) if destination else {}
        layout, warnings = self.layout_with_names(column_names)
        warnings += filter(None, [self.tracking.warning])
        layout = replace(layout, keep_deleted=self.settings.keep_deleted, history=self.settings.history)
        if adopt and companies:
            shared = len(companies) > 1 and not companies[0].record.schema
            layout = replace(layout, adoption=Adoption(companies[0].record.stored_name, shared, confirmed))
        return layout, warnings


@dataclass(frozen=True)
class BrokenTable:
    """A table that cannot be copied. It does not stop the others."""

    settings: TableSettings
    output: str
    error: BcdeskError


def plan_tables(
    project: Project, source: BusinessCentral, company: Company, now: datetime, only: Sequence[str] = ()
) -> list[TablePlan | BrokenTable]:
    """`only` picks tables by number or output name. Date expressions are resolved once, at `now`."""
    listed = project.settings.tables
    if not listed:
        raise InputError(
            "project.no_tables",
            "The project lists no tables.",
            f"Tick some on the window's Data page, or add [[tables]] to {FILE_NAME}.",
        )
    names = _company_names(project, source)
    require_company_of_url(project.settings.source, names)
    described = source.find(company, [entry.ref for entry in listed])
    plans = [_plan_table(project, entry, described[entry.ref], now, names) for entry in listed]
    _require_distinct_outputs(plans)
    return chosen_plans(plans, only)


def chosen_plans(plans: Sequence[TablePlan | BrokenTable], only: Sequence[str]) -> list[TablePlan | BrokenTable]:
    return pick_tables(plans, only, _names_of)


def pick_tables(tables: Sequence[T], only: Sequence[str], names_of: Callable[[T], list[str]]) -> list[T]:
    """The tables that `only` names, or all if it is empty. `names_of` gives a table's output, then its other names."""

    def is_called(table: T, name: str) -> bool:
        return name.strip().casefold() in map(str.casefold, names_of(table))

    for name in only:
        if not any(is_called(table, name) for table in tables):
            hint = did_you_mean(name, [names_of(table)[0] for table in tables])
            step = f"{hint}Use a number or an output name from {FILE_NAME}."
            raise InputError("table.unknown", f'The project has no table "{name}".', step)
    return [table for table in tables if not only or any(is_called(table, name) for name in only)]


def _company_names(project: Project, source: BusinessCentral) -> CompanyNames:
    """BC and the database are asked only where an address names a company, or a table spells one in its own way."""
    settings = project.settings
    as_written = CompanyNames(settings.source.companies)
    has_address = settings.source.addressed_company or any(entry.addressed_company for entry in settings.tables)
    if not has_address and all(as_written.is_listed(name) for entry in settings.tables for name in entry.companies):
        return as_written
    return CompanyNames(settings.source.companies, source.companies(), stored_companies_or_empty(project))


def _plan_table(
    project: Project, settings: TableSettings, table: Table | BcdeskError, now: datetime, names: CompanyNames
) -> TablePlan | BrokenTable:
    if isinstance(table, BcdeskError):
        output = settings.output or settings.endpoint.rpartition("/")[2] or f"Table {settings.table}"
        return BrokenTable(settings, output, table)
    output = settings.output or sql_name(table.name)
    try:
        # Classic scripts are written for each name in [source], and know a company by no other.
        listed = CompanyNames(names.listed) if project.settings.bundle.style == "classic" else names
        for name in settings.companies:
            if not listed.is_listed(name):
                raise InputError(
                    "company.unknown",
                    f'{output} is to be copied for "{name}", which is not among the companies in [source].',
                    "Add it there, or spell it as it is spelled there.",
                )
        if table.per_company:
            require_company_of_endpoint(settings, settings.companies or project.settings.source.companies, names)
        mapping = project.mapping(settings.mapping) if settings.mapping else None
        written = parse_view(settings.view)
        view = resolve_view(written, table, now, project.settings.zone)
        refuse_look_back(written, table)
        return with_masks(project, TablePlan(settings, output, table, mapping, view, tracking_of(settings, table)))
    except InputError as error:
        return BrokenTable(settings, output, error)


def with_masks(project: Project, plan: TablePlan) -> TablePlan:
    """Gives the plan its own entry's masks, and those of all the project's entries for the same table."""
    written = without_idle(project, plan.table, [plan.settings.mask, *project.settings.masks_of(plan.settings.number)])
    return replace(plan, masks=masks_for(plan.table, written, MaskKey(project.folder), plan.tracking.modified_at))


def tracking_of(settings: TableSettings, table: Table) -> Tracking:
    if not table.endpoint:
        return Tracking()
    durations = {key: getattr(settings, key) for key in ("overlap", "scan_every", "compare_every")}
    lengths = {key: duration.length for key, duration in durations.items() if duration}
    modified_at, warning = find_modified_at(table, settings.modified_at)
    if not lengths.get("scan_every"):
        warning = ""  # Every sync then scans all rows, so none depends on that property.
    return Tracking(modified_at, warning, bool(settings.modified_at), **lengths)


def _names_of(plan: TablePlan | BrokenTable) -> list[str]:
    names = [plan.output, str(plan.settings.ref)]
    return [*names, plan.table.name] if isinstance(plan, TablePlan) else names


def _require_distinct_outputs(plans: Sequence[TablePlan | BrokenTable]) -> None:
    owners: dict[str, int] = {}
    for number, plan in enumerate(plans, 1):
        for name in (plan.output, f"{plan.output}_view", *[f"{plan.output}_history"] * plan.settings.history):
            if (other := owners.setdefault(name.casefold(), number)) != number:
                raise InputError(
                    "project.invalid",
                    f"[[tables]] number {other} and number {number} would both write {name}.",
                    "Give one of them another output.",
                )


def connector_info(project: Project, source: Connector, company: Company) -> InfoReply | None:
    """Returns None if the project needs no connector, or if it is missing. Each table that needs it then says so."""
    needs_connector = any(entry.table for entry in project.settings.tables)
    return if_connector_installed(lambda: source.info(company)) if needs_connector else None
