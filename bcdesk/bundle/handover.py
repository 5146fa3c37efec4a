"""The two pages that a consultant hands over: one before the visit, and one after it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from bcdesk.bundle.classic import look_back
from bcdesk.bundle.scheduler import RESULTS
from bcdesk.bundle.scripts import LOG_BYTES
from bcdesk.bundle.server import TaskAccount, folder_on_server
from bcdesk.bundle.task_xml import task_path
from bcdesk.destinations.servers import server_of
from bcdesk.files.templates import render
from bcdesk.journal.history import last_verifies
from bcdesk.mapping import sql_name
from bcdesk.model.durations import minutes_in_words
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project, TableSettings
from bcdesk.project.timetable import task_limit_minutes

CHECKLIST = "BeforeTheVisit.html"
_HERE = Path()
"""A SQLite file is named as the project names it, so that the pages stay true when the folder moves."""


@dataclass(frozen=True)
class _Copied:
    """What is known of a table's fields without asking BC."""

    entry: TableSettings
    mapped: list[str] | None
    """The mapping's fields. None if there is no mapping, or it cannot be read."""
    left_out: list[str]
    """As the last verify recorded them. Empty if none did."""


def _copied(project: Project) -> list[_Copied]:
    verified = _left_out_at_last_verify(project)
    tables = []
    for entry in project.settings.tables:
        mapped, output = None, entry.output
        with suppress(BcdeskError):
            if entry.mapping:
                mapping = project.mapping(entry.mapping)
                mapped = [each.field_name or f"Field {each.no}" for each in mapping.entries]
                output = output or sql_name(mapping.table_name)
        left_out = [name for name in verified.get(output.casefold(), ()) if name not in (mapped or ())]
        tables.append(_Copied(entry, mapped, left_out))
    return tables


def _left_out_at_last_verify(project: Project) -> dict[str, tuple[str, ...]]:
    """By output, in lower case."""
    found: dict[str, tuple[str, ...]] = {}
    database = server_of(project.settings.destination.connect, project.folder).label
    with suppress(BcdeskError):
        for run in last_verifies(Project.logs_of(project.folder), project.settings.source.address.name, database):
            for unit, result in run.tables.items():
                if result.verdict and result.verdict.coverage:
                    found.setdefault(unit.output.casefold(), result.verdict.coverage.fields_left_out)
    return found


def runbook(project: Project) -> str:
    settings = project.settings
    database = server_of(settings.destination.connect, _HERE)
    return render(
        "runbook.html",
        {
            "limit": lambda schedule: (
                minutes_in_words(limit) if (limit := task_limit_minutes(settings.bundle, schedule)) else "None"
            ),
            "look_back": lambda schedule: minutes_in_words(look_back(schedule)),
        },
        customer=project.name,
        settings=settings,
        copied=_copied(project),
        classic=settings.bundle.style == "classic",
        has_agent=settings.agent.take_tasks or any(each.cycle_seconds for each in settings.timetable),
        database=database,
        folder=folder_on_server(project),
        task_path=task_path(project),
        account=TaskAccount(settings.bundle.account),
        results={code: text for code, text in RESULTS.items() if code < 10_000},
        log_megabytes=LOG_BYTES // 1_000_000,
    )


def checklist(project: Project | None) -> str:
    """With no project yet, it covers both BC online and on premises."""
    source = project.settings.source if project else None
    hosts = ["api.businesscentral.dynamics.com", "login.microsoftonline.com"]
    if source:
        hosts = [urlsplit(url).netloc for url in [source.url, source.login_url][: 1 + source.uses_entra]]
    if project and project.settings.alerts.mail_to:
        hosts = list(dict.fromkeys([*hosts, *_mail_hosts(project)]))
    return render(
        "checklist.html",
        customer=project.name if project else "",
        source=source,
        hosts=hosts,
        connector=not project or not project.settings.tables or any(each.table for each in project.settings.tables),
        classic=bool(project and project.settings.bundle.style == "classic"),
        database=server_of(project.settings.destination.connect, _HERE).label if project else "",
        account=project.settings.bundle.account if project else "",
    )


def _mail_hosts(project: Project) -> list[str]:
    alerts = project.settings.alerts
    server = urlsplit(alerts.graph_url).netloc if alerts.mail_via == "graph" else f"{alerts.host}:{alerts.port}"
    return [urlsplit(project.settings.source.login_url).netloc, server] if alerts.uses_entra else [server]
