"""The start of a run: checking that this BC and this database belong together, and planning the tables."""

from datetime import UTC, datetime

from bcdesk.bc.connector.client import watermark_of
from bcdesk.bc.connector.protocol import InfoReply
from bcdesk.bc.failures import NO_CONNECTOR
from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.database import SqlDestination
from bcdesk.health.status import HELD_WATERMARK_SETTING
from bcdesk.health.tables import facts_of_entry
from bcdesk.health.versions import record_versions
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.events import Planned
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.model.tables import Company
from bcdesk.model.values import now_text
from bcdesk.planning.companies import ProjectCompanies, any_company, chosen_companies, match_companies
from bcdesk.planning.connect import require_same_environment
from bcdesk.planning.tables import BrokenTable, TablePlan, chosen_plans, connector_info, plan_tables
from bcdesk.planning.unlisted_companies import note_new_companies
from bcdesk.project import Project
from bcdesk.reporting.views.rules import checked_for_reports
from bcdesk.runs.request import RunRequest
from bcdesk.runs.results import Results
from bcdesk.runs.scheduler import TableScheduler

_UNKNOWN_IN_BC = ("connector.no_table", "connector.refused", "endpoint.unknown")


def prepare(
    project: Project, request: RunRequest, source: BusinessCentral, destination: SqlDestination, control: RunControl
) -> TableScheduler:
    settings, in_bc = project.settings, source.companies()

    def match_with_database() -> ProjectCompanies:
        records = []
        if destination.is_set_up():
            require_same_environment(source, destination, request.may_replace_all_data)
            records = destination.companies()
        own_schemas = settings.destination.schema_per_company
        return match_companies(settings.source.companies, in_bc, records, own_schemas, request.may_replace_all_data)

    # Everything that can refuse the run does so before the first write.
    companies = match_with_database().companies
    company = any_company(chosen_companies(companies, request.companies))
    info, began = connector_info(project, source, company), now_text()
    listed_plans = plan_tables(project, source, company, request.now or datetime.now(UTC))
    plans = checked_for_reports(settings, chosen_plans(listed_plans, request.tables), companies)
    no_connector = [plan.error for plan in plans if isinstance(plan, BrokenTable) and plan.error.code == NO_CONNECTOR]
    if len(no_connector) == len(plans):
        raise no_connector[0]

    destination.set_up()
    with destination.database_lock():
        # Another run may have recorded companies since the first look.
        matched = match_with_database()
        destination.save_companies(matched.changed, matched.replaced)
        for listed in matched.companies:
            if listed.record.schema and isinstance(listed.company, Company):
                destination.create_schema(destination.location("", listed.record).schema_name)
        destination.update_setting("environment", source.environment)
        for note in matched.notes:
            control.warn(note)
        for new in note_new_companies(destination, in_bc):
            control.warn(f'Business Central has a new company, "{new.name}". To copy it, add it to the project.')
        if info:
            record_versions(project, info)
            _record_apps(destination, info, control)
            _record_open_transaction(destination, info)

    results = Results(project, request, destination, apps_of(info) if info else "", began)
    plans = [_with_removal_explained(plan, project, results) for plan in plans]
    marker_owner = destination.setting("id") or ""
    scheduler = TableScheduler(
        project, request, source, destination, control, matched.companies, company, plans, marker_owner, results
    )
    scheduler.listed_plans = listed_plans
    table_companies = tuple(name for plan in plans for name in scheduler.table_companies(plan))
    if not table_companies:
        raise InputError("company.unknown", "None of those tables is copied for those companies.", "Choose others.")
    control.report(Planned(settings.source.address.name, destination.label, table_companies))
    return scheduler


def apps_of(info: InfoReply) -> str:
    """A text that changes when BC is updated, or an app is installed, updated or removed."""
    return f"{info.application} {info.apps}"


def _record_apps(destination: SqlDestination, info: InfoReply, control: RunControl) -> None:
    earlier_version = destination.update_setting("application", info.application) if info.application else None
    earlier_apps = destination.update_setting("apps", info.apps)
    if earlier_version not in (None, info.application):
        what = f"Business Central was updated from {earlier_version} to {info.application}."
        control.warn(sentences(what, Remedy.VERIFY))
    elif earlier_apps not in (None, info.apps):
        what = "An app was installed, updated or removed in Business Central."
        why = "Its upgrade code may have changed values in a way that no sync can see."
        control.warn(sentences(f"{what} {why}", Remedy.VERIFY))


def _record_open_transaction(destination: SqlDestination, info: InfoReply) -> None:
    """The watermark stays below the last version while a transaction is open. `bcdesk status` reads since when."""
    earlier = destination.setting(HELD_WATERMARK_SETTING) or ""
    if int(info.bound) > int(info.last_version):
        if earlier:
            destination.update_setting(HELD_WATERMARK_SETTING, "")
    elif earlier.partition(" ")[0] != info.bound:
        destination.update_setting(HELD_WATERMARK_SETTING, f"{info.bound} {watermark_of(info).time}")


def _with_removal_explained(
    plan: TablePlan | BrokenTable, project: Project, results: Results
) -> TablePlan | BrokenTable:
    """If BC does not know a table that was copied before, its number is no typing mistake, and the error says so."""
    if not (isinstance(plan, BrokenTable) and plan.error.code in _UNKNOWN_IN_BC):
        return plan
    for facts in facts_of_entry(project.settings, plan.settings, results.at_start):
        if facts.rows is not None and facts.evidence.table == plan.settings.number:
            gone = plan.settings.endpoint or f"table {plan.settings.table}"
            what = f"Business Central has removed {gone}. {facts.output} keeps its rows, and is no longer updated."
            error = BcdeskError("table.removed", what, "Take the table out of the project.")
            return BrokenTable(plan.settings, facts.output, error)
    return plan
