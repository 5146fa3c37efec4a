"""What comes before any table is touched: who is at each end, and whether they belong together."""

from collections.abc import Sequence
from datetime import UTC, datetime

from bcdesk.bc.connector.client import Connector, watermark_of
from bcdesk.bc.connector.protocol import InfoReply
from bcdesk.bc.failures import NO_CONNECTOR
from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.database import SqlDestination
from bcdesk.health.status import HELD_WATERMARK_SETTING
from bcdesk.health.tables import facts_of_entry
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, HeldBack, InputError
from bcdesk.model.events import Planned
from bcdesk.model.names import did_you_mean
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.model.tables import Company
from bcdesk.model.values import now_text
from bcdesk.planning.companies import ProjectCompanies, ProjectCompany, any_company, match_companies
from bcdesk.planning.tables import BrokenTable, TablePlan, connector_info, plan_tables
from bcdesk.planning.unlisted_companies import note_new_companies
from bcdesk.project import Project
from bcdesk.runs.request import RunRequest
from bcdesk.runs.results import Results
from bcdesk.runs.workers import TableScheduler

_GONE = ("connector.no_table", "connector.refused", "endpoint.unknown")


def prepare(
    project: Project, request: RunRequest, source: BusinessCentral, destination: SqlDestination, control: RunControl
) -> TableScheduler:
    settings = project.settings
    companies = source.companies()
    is_set_up = destination.is_set_up()
    if is_set_up:
        require_same_environment(source, destination, request.takes_over)

    def match() -> ProjectCompanies:
        records = destination.companies() if is_set_up else []
        own_schemas = settings.destination.schema_per_company
        return match_companies(settings.source.companies, companies, records, own_schemas, request.takes_over)

    # Everything that can refuse the run does so before the first write.
    members = chosen_companies(match().companies, request.companies)
    company = any_company(members)
    info = connector_info(project, source, company)
    application = info.application if info else ""
    planned_at = now_text()
    plans = plan_tables(project, source, company, request.now or datetime.now(UTC), request.tables)

    if all(isinstance(plan, BrokenTable) and plan.error.code == NO_CONNECTOR for plan in plans):
        raise next(plan.error for plan in plans if isinstance(plan, BrokenTable))
    destination.set_up()
    is_set_up = True
    with destination.database_lock():
        require_same_environment(source, destination, request.takes_over)
        membership = match()
        destination.save_companies(membership.changed, membership.replaced)
        for member in membership.companies:
            if member.record.schema and isinstance(member.company, Company):
                destination.create_schema(destination.location("", member.record).schema_name)
        destination.update_setting("environment", source.environment)
        new_companies = note_new_companies(destination, companies)
        earlier_version = destination.update_setting("application", application) if application else None
        earlier_apps = destination.update_setting("apps", info.apps) if info else None
        if info:
            _note_open_transaction(destination, info)
    for note in membership.notes:
        control.warn(note)
    for each in new_companies:
        control.warn(f'Business Central has a new company, "{each.name}". To copy it, add it to the project.')
    apps = f"{application} {info.apps}" if info else ""
    results = Results.of_run(project, request, destination, apps)
    plans = [_explained(plan, project, results) for plan in plans]
    if earlier_version not in (None, application):
        control.warn(sentences(f"Business Central was updated from {earlier_version} to {application}.", Remedy.VERIFY))
    elif info and earlier_apps not in (None, info.apps):
        control.warn(
            sentences(
                "An app was installed, updated or removed in Business Central. Its upgrade code may have changed "
                "values in a way that no sync can see.",
                Remedy.VERIFY,
            )
        )

    owner = destination.setting("id") or ""
    work = TableScheduler(
        project,
        request,
        source,
        destination,
        control,
        membership.companies,
        company,
        plans,
        owner,
        apps,
        results,
        planned_at,
    )
    units = tuple(unit for plan in plans for unit in work.units(plan))
    if not units:
        raise InputError("company.unknown", "None of those tables is copied for those companies.", "Choose others.")
    control.report(Planned(settings.source.address.name, destination.label, units))
    return work


def _note_open_transaction(destination: SqlDestination, info: InfoReply) -> None:
    """The bound stays below the last version while a transaction is open. `bcdesk status` reads since when."""
    earlier = destination.setting(HELD_WATERMARK_SETTING) or ""
    if int(info.bound) > int(info.last_version):
        if earlier:
            destination.update_setting(HELD_WATERMARK_SETTING, "")
    elif earlier.partition(" ")[0] != info.bound:
        destination.update_setting(HELD_WATERMARK_SETTING, f"{info.bound} {watermark_of(info).time}")


def _explained(plan: TablePlan | BrokenTable, project: Project, results: Results) -> TablePlan | BrokenTable:
    """A table that was copied before is no typing mistake."""
    if not (isinstance(plan, BrokenTable) and plan.error.code in _GONE):
        return plan
    stored = facts_of_entry(project.settings, plan.settings, results.at_start)
    copied = (each for each in stored if each.rows is not None and each.evidence.table == plan.settings.number)
    if not (output := next((each.output for each in copied), "")):
        return plan
    gone = plan.settings.endpoint or f"table {plan.settings.table}"
    what = f"Business Central has removed {gone}. {output} keeps its rows, and is no longer updated."
    return BrokenTable(plan.settings, output, BcdeskError("table.removed", what, "Take the table out of the project."))


def require_same_environment(source: Connector, destination: SqlDestination, confirmed: bool) -> None:
    earlier = destination.setting("environment")
    if earlier not in (None, source.environment) and not confirmed:
        raise HeldBack(
            "held.environment",
            f"{destination.label} holds data from {earlier}, and this project reads {source.environment}.",
            "Use another database or schema. To replace that data, run `bcdesk load --confirm`, for all tables.",
        )


def chosen_companies(members: Sequence[ProjectCompany], names: Sequence[str]) -> list[ProjectCompany]:
    for name in names:
        if not any(member.is_called(name) for member in members):
            listed = [member.record.present_name for member in members]
            raise InputError(
                "company.unknown",
                f'The project has no company "{name}".',
                f"{did_you_mean(name, listed)}Its companies are: {'; '.join(listed)}",
            )
    return [member for member in members if not names or any(member.is_called(name) for name in names)]
