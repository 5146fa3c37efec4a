"""The status check: gathering the facts from the database, logs/ and Business Central. It changes no data."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import TypeVar

from bcdesk.health.alerts import sending
from bcdesk.health.backlog import read_backlog
from bcdesk.health.concerns import Health
from bcdesk.health.database_facts import read_database
from bcdesk.health.judgement import DatabaseFacts, ProjectFacts, judge
from bcdesk.health.pending_hooks import is_postponed
from bcdesk.health.run_facts import active_runs, read_run_facts
from bcdesk.journal.agent import AgentFiles
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Problem, result_or_error
from bcdesk.project import Project
from bcdesk.secrets.store import source_secret

T = TypeVar("T")


def check_status(
    project: Project,
    now: datetime | None = None,
    *,
    ask_bc: bool = True,
    control: RunControl | None = None,
    update_view: bool = False,
) -> Health:
    now = now or datetime.now(UTC)
    facts = gather_facts(project, now, ask_bc=ask_bc, control=control, update_view=update_view)
    return judge(project.name, project.settings, facts, now)


def gather_facts(
    project: Project, now: datetime, *, ask_bc: bool, control: RunControl | None = None, update_view: bool = False
) -> ProjectFacts:
    settings = project.settings
    # Active runs are listed first, so a run that ends during the check has by then recorded what it did.
    active_before = active_runs(project)
    database = None
    if settings.bundle.style != "classic":
        database = _result_or_problem(lambda: read_database(project, now, control, update_view=update_view))
    can_count = ask_bc and isinstance(database, DatabaseFacts) and settings.tables
    return ProjectFacts(
        database=database,
        backlog=_result_or_problem(lambda: read_backlog(project, now, control)) if can_count else None,
        runs=read_run_facts(project),
        active_runs=active_before + active_runs(project),
        is_after_postponed=is_postponed(project),
        agent=AgentFiles(project.logs).read(),
        secret_expires=_certificate_expiry(project) or settings.source.secret_expires,
        failed_deliveries=list(sending.failed_deliveries(project)),
    )


def _result_or_problem(read: Callable[[], T]) -> T | Problem:
    result = result_or_error(read)
    return result.problem if isinstance(result, BcdeskError) else result


def _certificate_expiry(project: Project) -> date | None:
    source = project.settings.source
    if source.auth != "certificate":
        return None
    from bcdesk.bc.auth.certificate import Certificate

    try:
        return Certificate.read(project.existing_path(source.certificate), source_secret(source)).expires
    except BcdeskError:
        return None  # Signing in says what is wrong with it.
