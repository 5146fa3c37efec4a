"""What `bcdesk reconcile` does as a run. Each check of a company stands in the journal where a table would."""

from datetime import UTC, datetime
from functools import partial

from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.database import SqlDestination
from bcdesk.health.reconciliations import store_reconciliation, with_acceptances
from bcdesk.journal.wording import counted
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, ExitCode, InputError, result_or_error, unwrap
from bcdesk.model.events import Planned, Progress, RunFinished, TableCompany, TableFinished, TableStatus
from bcdesk.model.names import join_first
from bcdesk.model.reconciliation import (
    CHECK_WORDS,
    OUTCOME_WORDS,
    Check,
    CheckKind,
    CompanyReconciliation,
    Outcome,
    Reconciliation,
)
from bcdesk.model.remedies import Remedy
from bcdesk.planning.companies import ProjectCompany, any_company, chosen_companies
from bcdesk.planning.connect import open_destination, open_source, require_same_environment
from bcdesk.planning.recorded_companies import match_project_companies
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.project import Project
from bcdesk.reporting.catalog import VIEWS
from bcdesk.reporting.reconcile.company import reconcile_company
from bcdesk.reporting.reconcile.scope import Scope
from bcdesk.reporting.views.rules import covered_companies
from bcdesk.runs.request import RunRequest
from bcdesk.runs.scheduler import is_fatal

_STATUSES: dict[Outcome, TableStatus] = {
    "ties": "done",
    "accepted": "done",
    "differs": "different",
    "unchecked": "failed",
}


def run_reconcile(project: Project, request: RunRequest, run: str, control: RunControl) -> RunFinished:
    with open_destination(project, control, create=False) as destination:
        _require_views(destination)
        with open_source(project, control) as source:
            require_same_environment(source, destination, confirmed=False)
            listed = match_project_companies(project, source.companies(), destination)
            # A company that is asked for by name is checked, and fails, even if the views do not cover it.
            covered = listed if request.companies else covered_companies(project.settings, listed)
            companies = chosen_companies(covered, request.companies)
            plans = plan_tables(project, source, any_company(companies), request.now or datetime.now(UTC))
            names = tuple(_name_in_journal(company, kind) for company in companies for kind in CHECK_WORDS)
            environment = project.settings.source.address.name
            control.report(Planned(environment, destination.label, names))
            results = []
            for company in companies:
                results.append(with_acceptances(project, _reconcile(source, destination, plans, company, run)))
                for check in results[-1].checks:
                    control.report(_finished(_name_in_journal(company, check.kind), check))
    result = Reconciliation(project.name, environment, destination.label, tuple(results))
    store_reconciliation(project, result, is_for_all_companies=not request.companies)
    if result.outcome == "differs":
        return RunFinished("different", ExitCode.DIFFERENT)
    if result.outcome == "unchecked":
        has_passed = any(check.outcome != "unchecked" for company in results for check in company.checks)
        return RunFinished("partial" if has_passed else "failed", ExitCode.FAILED)
    return RunFinished("done", ExitCode.DONE)


def _require_views(destination: SqlDestination) -> None:
    session, missing = destination.session, [view.name for view in VIEWS]
    if destination.is_set_up():
        missing = [name for name in missing if not session.read(partial(session.exists, destination.location(name)))]
    if missing:
        what = f"{destination.label} has no report views, so there is nothing to reconcile."
        if len(missing) < len(VIEWS):
            what = f"{destination.label} lacks {join_first(missing, ', ')}, so its reports cannot be reconciled."
        raise InputError("reconcile.no_views", what, Remedy.UPDATE_VIEWS)


def _reconcile(
    source: BusinessCentral,
    destination: SqlDestination,
    plans: list[TablePlan | BrokenTable],
    company: ProjectCompany,
    run: str,
) -> CompanyReconciliation:
    """A company that cannot be read is stored as not checked, and holds back no other, unless BC itself is gone."""
    own = [
        plan for plan in plans if not plan.settings.companies or any(map(company.is_called, plan.settings.companies))
    ]

    def on_start(kind: CheckKind) -> None:
        source.http.control.report(Progress(_name_in_journal(company, kind), "checking", 0, None))

    def work() -> CompanyReconciliation:
        return reconcile_company(
            Scope(source, destination, unwrap(company.company), company.record, own, plans), run, on_start
        )

    result = result_or_error(work)
    if not isinstance(result, BcdeskError):
        return result
    if is_fatal(result):
        raise result
    checks, record = tuple(map(partial(Check, unchecked=result.problem), CHECK_WORDS)), company.record
    return CompanyReconciliation(record.present_name, record.id, "", datetime.now(UTC), None, run, checks)


def _name_in_journal(company: ProjectCompany, kind: CheckKind) -> TableCompany:
    return TableCompany(CHECK_WORDS[kind].title, company.record.present_name)


def _finished(name: TableCompany, check: Check) -> TableFinished:
    summary = OUTCOME_WORDS[check.outcome].lower()
    if pending := len(check.pending) + check.pending_left_out:
        summary += f"; {counted(pending, 'change')} since the last sync"
    return TableFinished(name, _STATUSES[check.outcome], len(check.figures), problem=check.unchecked, summary=summary)
