"""What `bcdesk check` says about the Change Log. bcdesk needs none of it, and never purges it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from bcdesk.bc.connector import change_log
from bcdesk.bc.connector.client import Connector
from bcdesk.journal.wording import counted
from bcdesk.model.checks import CheckLine
from bcdesk.model.control import RunControl
from bcdesk.model.tables import Company
from bcdesk.model.values import time_of
from bcdesk.planning.connect import open_source, with_few_retries
from bcdesk.planning.recorded_companies import copied_companies
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.project import Project

_LONGEST_NEEDED_DAYS = 30
_RETENTION = (
    "Keeping 7 days is enough for runs every few minutes, 14 for hourly and 30 for daily ones, unless auditors want "
    "more: set it on BC's page Retention Policies, for Change Log Entry."
)
_ACTIVATE = (
    "Syncs find deletions without it. It makes that quicker in large tables, and `bccl -t changelog` needs it: on BC's "
    "page Change Log Setup, tick Change Log Activated, choose Tables, and set Log Deletion."
)
_LOG_LESS = (
    "Replication needs no insertions or modifications logged, and of a deletion only the key: to shrink the log, "
    "choose Tables on the page Change Log Setup. Users must sign in again before a change counts."
)


def project_advice(project: Project, control: RunControl) -> list[CheckLine]:
    with open_source(with_few_retries(project), control) as source:
        companies = copied_companies(project, source.companies())
        plans = connector_plans(plan_tables(project, source, companies[0], datetime.now(UTC)))
        if not plans:
            return [CheckLine("Change Log", "ok", "Only tables that the connector reads have any use for it.")]
        return [line for company in companies for line in company_advice(source, company, plans)]


def connector_plans(plans: Sequence[TablePlan | BrokenTable]) -> list[TablePlan]:
    return [plan for plan in plans if isinstance(plan, TablePlan) and not plan.table.endpoint]


def company_advice(source: Connector, company: Company, plans: Sequence[TablePlan]) -> Iterator[CheckLine]:
    """Yields a line on the whole log, and then one for each group of tables that are logged alike."""
    setup = change_log.read_setup(source, company)
    total, by_table, oldest = change_log.log_size(source, company, [plan.table.id for plan in plans])
    size = f"{total:,} entries, the oldest from {oldest[:10]}" if oldest else f"{total:,} entries"
    if not setup.activated:
        since = time_of(oldest or "")
        is_old = since and (datetime.now(UTC) - since).days > _LONGEST_NEEDED_DAYS
        advice = f"{_ACTIVATE} {_RETENTION}" if is_old else _ACTIVATE
        yield CheckLine("Change Log", "ok", f"{company.name}: not activated, {size}", advice)
        return
    yield CheckLine("Change Log", "ok", f"{company.name}: activated, {size}", _RETENTION)
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for plan, entries in zip(plans, by_table, strict=True):
        groups[_logging_of(setup, plan.table.id)].append(f"{plan.output} ({entries:,})" if entries else plan.output)
    for (logged, advice), tables in groups.items():
        detail = f"{company.name} logs {logged} for {counted(len(tables), 'table')}: {', '.join(tables)}"
        yield CheckLine("Change Log", "ok", detail, advice)


def _logging_of(setup: change_log.ChangeLogSetup, table: int) -> tuple[str, str]:
    """Returns what BC logs for the table, in words, and the advice on that."""
    names = change_log.CHANGE_KINDS
    extents = {
        kind: "all" if setup.logs_all_fields(table, kind) else "some"
        for kind in range(len(names))
        if setup.logs(table, kind)
    }
    logged = ", ".join(f"{names[kind]} ({extent} fields)" for kind, extent in extents.items()) or "nothing"
    if len(extents) > 1 or "all" in extents.values():
        return logged, _LOG_LESS
    return logged, "" if change_log.DELETION in extents else _ACTIVATE
