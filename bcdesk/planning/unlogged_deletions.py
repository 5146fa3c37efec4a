"""Classic scripts, unlike a sync, learn of deletions only from the Change Log."""

from collections.abc import Sequence

from bcdesk.bc.connector import change_log
from bcdesk.bc.connector.client import Connector
from bcdesk.model.errors import Problem
from bcdesk.model.tables import Company
from bcdesk.planning.companies import company_called
from bcdesk.planning.tables import TablePlan
from bcdesk.project import Settings


def unlogged_deletions_problem(
    settings: Settings, source: Connector, company: Company, plans: Sequence[TablePlan]
) -> Problem | None:
    if settings.bundle.style != "classic" or not settings.bundle.add_deletions_from_change_log:
        return None
    setup = change_log.read_setup(source, company)
    names = [
        plan.output
        for plan in plans
        if not setup.logs(plan.table.id, change_log.DELETION)
        and any(company_called(name, [company]) for name in plan.settings.companies or [company.name])
    ]
    if not names:
        return None
    return Problem(
        "bccl.change_log_off",
        f"{company.name} does not log deletions from {', '.join(names)}, so their changelog lines cannot work.",
        'Log them on BC\'s page Change Log Setup, or use the style "bcdesk", which needs no Change Log.',
    )
