"""The two pages that a consultant hands over: one before the visit, and one after it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from bcdesk.bundle.classic import look_back
from bcdesk.bundle.field_lists import FieldList, list_key, parse_field_lists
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
from bcdesk.project import Project, ScheduleSettings, TableSettings
from bcdesk.project.timetable import task_limit_minutes

RUNBOOK = "Runbook.html"
CHECKLIST = "BeforeTheVisit.html"
DICTIONARY = "DataDictionary.html"
_CURRENT_FOLDER = Path()
"""A SQLite file is named as the project names it, so that the pages stay true when the folder moves."""


@dataclass(frozen=True)
class _CopiedFields:
    """What is known of a table's fields without asking BC."""

    entry: TableSettings
    mapped: list[str] | None
    """These are the mapping's fields, or None if there is no mapping, or it cannot be read."""
    left_out: list[str]
    """The last verify recorded these fields as not copied. Without a verify, the list is empty."""
    masks: dict[str, str]
    """These are the masks of all the table's entries, as the project spells them."""
    described: FieldList | None


def _copied_fields(project: Project, lists: Mapping[str, FieldList]) -> list[_CopiedFields]:
    verified = _left_out_at_last_verify(project)
    tables = []
    for entry in project.settings.tables:
        mapped, output = None, entry.output
        with suppress(BcdeskError):
            if entry.mapping:
                mapping = project.mapping(entry.mapping)
                mapped = [
                    f"Dimension {field.dimension}" if field.dimension else field.field_name or f"Field {field.no}"
                    for field in mapping.entries
                ]
                output = output or sql_name(mapping.table_name)
        left_out = [name for name in verified.get(output.casefold(), ()) if name not in (mapped or ())]
        masks: dict[str, str] = {
            f"Field {name}" if name.isdecimal() else name: kind
            for written in project.settings.masks_of(entry.number)
            for name, kind in written.items()
        }
        tables.append(_CopiedFields(entry, mapped, left_out, masks, lists.get(list_key(project, entry))))
    return tables


def _left_out_at_last_verify(project: Project) -> dict[str, tuple[str, ...]]:
    """Returns the fields that are not copied, by the table's output in lower case."""
    found: dict[str, tuple[str, ...]] = {}
    database = server_of(project.settings.destination.connect, project.folder).label
    with suppress(BcdeskError):
        for run in last_verifies(Project.logs_of(project.folder), project.settings.source.address.name, database):
            for table_company, result in run.tables.items():
                if result.verdict and result.verdict.coverage:
                    found.setdefault(table_company.output.casefold(), result.verdict.coverage.fields_left_out)
    return found


def runbook(project: Project, field_lists: str = "") -> str:
    settings = project.settings

    def time_limit(schedule: ScheduleSettings) -> str:
        minutes = task_limit_minutes(settings.bundle, schedule)
        return minutes_in_words(minutes) if minutes else "None"

    return render(
        "runbook.html",
        {"limit": time_limit, "look_back": lambda schedule: minutes_in_words(look_back(schedule))},
        customer=project.name,
        settings=settings,
        dictionary=DICTIONARY,
        copied=_copied_fields(project, parse_field_lists(field_lists)),
        classic=settings.bundle.style == "classic",
        has_agent=settings.agent.take_tasks or any(schedule.cycle_seconds for schedule in settings.timetable),
        database=server_of(settings.destination.connect, _CURRENT_FOLDER),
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
        urls = [source.url, source.login_url] if source.uses_entra else [source.url]
        hosts = [urlsplit(url).netloc for url in urls]
    if project and project.settings.alerts.mail_to:
        hosts = list(dict.fromkeys([*hosts, *_mail_hosts(project)]))
    exports = project.settings.exports if project else ()
    refs = [entry.ref for entries in (project.settings.tables if project else (), exports) for entry in entries]
    return render(
        "checklist.html",
        customer=project.name if project else "",
        source=source,
        hosts=hosts,
        connector=not refs or any(isinstance(ref, int) for ref in refs),
        exports=exports,
        needs_database=not (project and project.settings.has_only_exports),
        classic=bool(project and project.settings.bundle.style == "classic"),
        database=server_of(project.settings.destination.connect, _CURRENT_FOLDER).label if project else "",
        account=project.settings.bundle.account if project else "",
    )


def _mail_hosts(project: Project) -> list[str]:
    alerts = project.settings.alerts
    server = urlsplit(alerts.graph_url).netloc if alerts.mail_via == "graph" else f"{alerts.host}:{alerts.port}"
    return [urlsplit(project.settings.source.login_url).netloc, server] if alerts.uses_entra else [server]
