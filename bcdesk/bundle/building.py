"""Every file of a project's bundle, in memory."""

from dataclasses import dataclass, field

from bcdesk.bundle import handover, server, task_xml
from bcdesk.bundle.classic import classic_scripts, classic_tables, require_possible
from bcdesk.bundle.scripts import CmdScript, account_script, plain_scripts
from bcdesk.bundle.sql_agent import agent_script
from bcdesk.destinations.servers import server_of
from bcdesk.destinations.sqlite import SqliteFile
from bcdesk.files.templates import render, template_text
from bcdesk.model.control import RunControl
from bcdesk.model.errors import InputError
from bcdesk.model.remedies import Wording
from bcdesk.planning.recorded_companies import with_listed_spellings
from bcdesk.project import Project, TableSettings, timetable
from bcdesk.project.schedules import FIRST_LOAD

_ENCODINGS = {"cmd": "ascii", "ps1": "ascii", "xml": "utf-16-le", "sql": "utf-8-sig"}


@dataclass(frozen=True)
class BundleFile:
    path: str
    """Within the project, with forward slashes."""
    text: str

    @property
    def data(self) -> bytes:
        kind = self.path.rpartition(".")[2]
        text = self.text if kind == "json" else self.text.replace("\n", "\r\n")
        return ("\ufeff" * (kind == "xml") + text).encode(_ENCODINGS.get(kind, "utf-8"))


@dataclass
class Bundle:
    project: Project
    files: list[BundleFile] = field(default_factory=list)
    warnings: list[Wording] = field(default_factory=list)
    mappings: list[BundleFile] = field(default_factory=list)
    """New mapping files. Once written they are the user's, and no part of later bundles."""
    tables: tuple[TableSettings, ...] = ()
    """The project's entries as they must be for these scripts."""

    def warn(self, text: Wording) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


def build_bundle(project: Project, control: RunControl | None = None) -> Bundle:
    """Writes nothing. Only the classic style needs to reach Business Central."""
    settings, bundle = project.settings, Bundle(project, tables=project.settings.tables)
    if not settings.tables:
        raise InputError("project.no_tables", "The project lists no tables to schedule.", "Add some first.")
    # Classic scripts know a company only as [source] spells it.
    spelled = settings if settings.bundle.style == "classic" else with_listed_spellings(project)
    for mistake in timetable.mistakes(spelled):
        raise InputError(mistake.code, mistake.what, mistake.step)
    for gap in timetable.gaps(spelled):
        bundle.warn(gap.wording)
    for schedule in filter(lambda each: each.cycle_seconds, settings.timetable):
        bundle.warn(f'A task starts "{schedule.name}" once a minute. Only `bcdesk agent` keeps to its seconds.')
    _warn_of_the_account(bundle)
    bcdesk = server.program(project, "bcdesk", bundle.warn)
    scripts = _classic(bundle, control) if settings.bundle.style == "classic" else plain_scripts(settings, bcdesk)
    bundle.files = [
        *(BundleFile(script.path, script.text()) for script in scripts),
        *(BundleFile(f"tasks/{each.id}.xml", task_xml.scheduled_task(project, each)) for each in settings.timetable),
        BundleFile(f"tasks/{FIRST_LOAD}.xml", task_xml.first_load_task(project)),
        BundleFile("tasks/RegisterTasks.cmd", render("tasks.cmd", purpose="Registers the tasks.", action="register")),
        BundleFile("tasks/RemoveTasks.cmd", render("tasks.cmd", purpose="Removes the tasks.", action="remove")),
        BundleFile("tasks/Tasks.ps1", template_text("Tasks.ps1")),
        *(BundleFile(script.path, script.text()) for script in [account_script(bcdesk)]),
        BundleFile("tasks/SqlServerAgent.sql", agent_script(project)),
        BundleFile("Runbook.html", handover.runbook(project)),
        BundleFile(handover.CHECKLIST, handover.checklist(project)),
    ]
    return bundle


def _classic(bundle: Bundle, control: RunControl | None) -> list[CmdScript]:
    project = bundle.project
    require_possible(project.settings)
    companies, tables = classic_tables(project, control, bundle.warn)
    bundle.mappings = [BundleFile(each.entry.mapping, each.new_mapping) for each in tables if each.new_mapping]
    bundle.tables = tuple(each.entry for each in tables)
    bccl = server.program(project, "bccl", bundle.warn)
    return classic_scripts(project.settings, companies, tables, bccl, bundle.warn)


def _warn_of_the_account(bundle: Bundle) -> None:
    project = bundle.project
    account = server.TaskAccount(project.settings.bundle.account)
    if account.name and isinstance(server_of(project.settings.destination.connect, project.folder), SqliteFile):
        bundle.warn(
            f"{account.name} must be able to write the folder of the SQLite file. Registering does not grant that."
        )
