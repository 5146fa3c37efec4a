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
from bcdesk.planning.connect import open_source, with_few_retries
from bcdesk.planning.recorded_companies import copied_companies
from bcdesk.planning.tables import TablePlan, plan_tables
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
_SLIM = (
    "Replication needs no insertions or modifications logged, and of a deletion only the key: to shrink the log, "
    "choose Tables on the page Change Log Setup. Users must sign in again before a change counts."
)


def project_advice(project: Project, control: RunControl) -> list[CheckLine]:
    """For every company of the project."""
    with open_source(with_few_retries(project), control) as source:
        companies = copied_companies(project, source.companies())
        plans = plan_tables(project, source, companies[0], datetime.now(UTC))
        sound = [plan for plan in plans if isinstance(plan, TablePlan) and not plan.table.endpoint]
        if not sound:
            return [CheckLine("Change Log", "ok", "Only tables that the connector reads have any use for it.")]
        return [CheckLine("Change Log", "ok", *line) for each in companies for line in advice_for(source, each, sound)]


def advice_for(source: Connector, company: Company, plans: Sequence[TablePlan]) -> Iterator[tuple[str, str]]:
    """Lines of a finding and its advice."""
    setup = change_log.read_setup(source, company)
    total, by_table, oldest = change_log.log_size(source, company, [plan.table.id for plan in plans])
    size = f"{total:,} entries" + (f", the oldest from {oldest[:10]}" if oldest else "")
    age = (datetime.now(UTC) - datetime.fromisoformat(oldest).replace(tzinfo=UTC)).days if oldest else 0
    state = "activated" if setup.activated else "not activated"
    advice = [_ACTIVATE] * (not setup.activated) + [_RETENTION] * (setup.activated or age > _LONGEST_NEEDED_DAYS)
    yield f"{company.name}: {state}, {size}", " ".join(advice)
    groups: dict[str, list[str]] = defaultdict(list)
    for plan, entries in zip(plans, by_table, strict=True) if setup.activated else ():
        kinds = [
            f"{name} ({'all' if setup.logs_all_fields(plan.table.id, kind) else 'some'} fields)"
            for kind, name in enumerate(change_log.CHANGE_KINDS)
            if setup.logs(plan.table.id, kind)
        ]
        groups[", ".join(kinds)].append(plan.output + f" ({entries:,})" * bool(entries))
    for logged, tables in groups.items():
        step = (
            _SLIM
            if "all fields" in logged or "ions (some fields)," in logged
            else _ACTIVATE * ("deletions" not in logged)
        )
        yield (
            f"{company.name} logs {logged or 'nothing'} for {counted(len(tables), 'table')}: {', '.join(tables)}",
            step,
        )
