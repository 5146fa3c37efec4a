"""Every file of a project's bundle, in memory."""

from dataclasses import dataclass, field

from bcdesk.bundle import handover, server, task_xml
from bcdesk.bundle.classic import classic_scripts, classic_tables, classic_warnings
from bcdesk.bundle.field_lists import FIELD_LISTS, field_lists_text, stored_field_lists_text
from bcdesk.bundle.scripts import ACCOUNT, CmdScript, account_script, bcdesk_scripts
from bcdesk.bundle.sql_agent import agent_script
from bcdesk.destinations.servers import server_of
from bcdesk.destinations.sqlite import SqliteFile
from bcdesk.destinations.sqlserver.dialect import SqlServerDialect
from bcdesk.files.reading import read_text
from bcdesk.files.templates import render, template_text
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.planning.recorded_companies import with_listed_spellings
from bcdesk.project import Project, TableSettings, timetable
from bcdesk.project.schedules import FIRST_LOAD
from bcdesk.reporting.dictionary.page import dictionary_page
from bcdesk.reporting.dictionary.reading import Dictionary, read_dictionary, undescribed_dictionary

_ENCODINGS = {"cmd": "ascii", "ps1": "ascii", "xml": "utf-16-le", "sql": "utf-8-sig"}


@dataclass(frozen=True)
class BundleFile:
    path: str
    """It is relative to the project's folder, and has forward slashes."""
    text: str
    is_kept: bool = False
    """It could not be made again, so the file stays as it is, and so does the record of whether it was edited."""

    @property
    def data(self) -> bytes:
        suffix = self.path.rpartition(".")[2]
        text = self.text if suffix == "json" else self.text.replace("\n", "\r\n")
        byte_order_mark = "\ufeff" if suffix == "xml" else ""
        return (byte_order_mark + text).encode(_ENCODINGS.get(suffix, "utf-8"))


@dataclass
class Bundle:
    project: Project
    files: list[BundleFile] = field(default_factory=list)
    warnings: list[Wording] = field(default_factory=list)
    dictionary_warnings: list[str] = field(default_factory=list)
    """These are among `warnings`. A preview that does not describe the tables lacks them."""
    mappings: list[BundleFile] = field(default_factory=list)
    """These are new mapping files. Once written they are the user's, and no part of later bundles."""
    tables: tuple[TableSettings, ...] = ()
    """The project's entries as they must be for these scripts."""

    def warn(self, text: Wording) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


def build_bundle(project: Project, control: RunControl | None = None, describe_tables: bool = False) -> Bundle:
    """Writes nothing. Only the classic style needs to reach Business Central.

    With `describe_tables` it also asks for the data dictionary. Without an answer, the page that is there stays.
    """
    settings, bundle = project.settings, Bundle(project, tables=project.settings.tables)
    if not (settings.tables or settings.exports):
        raise InputError("project.no_tables", "The project lists no tables or exports to schedule.", "Add some first.")
    is_classic = settings.bundle.style == "classic"
    # Classic scripts know a company only as [source] spells it.
    spelled = settings if is_classic else with_listed_spellings(project)
    if mistakes := list(timetable.mistakes(spelled)):
        raise InputError(mistakes[0].code, mistakes[0].what, mistakes[0].step)
    for gap in timetable.gaps(spelled):
        bundle.warn(gap.wording)
    for schedule in settings.timetable:
        if schedule.cycle_seconds:
            bundle.warn(sentences(f'A task starts "{schedule.name}" once a minute.', Remedy.KEEP_SECONDS))
    account = settings.bundle.account
    if account and any(not export.is_remote for export in settings.exports):
        bundle.warn(
            f"{account} must be able to write the folders of the exports. Installing the tasks does not grant that."
        )
    if account and settings.tables and isinstance(server_of(settings.destination.connect, project.folder), SqliteFile):
        bundle.warn(
            f"{account} must be able to write the folder of the SQLite file. Installing the tasks does not grant that."
        )
    bcdesk = server.program_command(project, "bcdesk", bundle.warn)
    scripts = _prepare_classic(bundle, control) if is_classic else bcdesk_scripts(settings, bcdesk)
    dictionary = _described_tables(bundle, control) if settings.tables and describe_tables else None
    field_lists = field_lists_text(project, dictionary) if dictionary else stored_field_lists_text(project)
    texts = {
        **{script.path: script.text() for script in scripts},
        **{f"tasks/{schedule.id}.xml": task_xml.scheduled_task(project, schedule) for schedule in settings.timetable},
        f"tasks/{FIRST_LOAD}.xml": task_xml.first_load_task(project),
        "tasks/RegisterTasks.cmd": render("tasks.cmd", purpose="Registers the tasks.", action="register"),
        "tasks/RemoveTasks.cmd": render("tasks.cmd", purpose="Removes the tasks.", action="remove"),
        "tasks/Tasks.ps1": template_text("Tasks.ps1"),
        ACCOUNT: account_script(bcdesk).text(),
        **({"tasks/SqlServerAgent.sql": agent_script(project)} if _is_on_sql_server(project) else {}),
        handover.RUNBOOK: handover.runbook(project, field_lists),
        handover.CHECKLIST: handover.checklist(project),
    }
    bundle.files = [BundleFile(path, text) for path, text in texts.items()]
    if settings.tables:
        bundle.files.append(_dictionary_file(project, dictionary))
        if field_lists:
            bundle.files.append(BundleFile(FIELD_LISTS, field_lists, is_kept=not dictionary))
        bundle.warnings += bundle.dictionary_warnings
    return bundle


def _is_on_sql_server(project: Project) -> bool:
    return isinstance(server_of(project.settings.destination.connect, project.folder).dialect, SqlServerDialect)


def _described_tables(bundle: Bundle, control: RunControl | None) -> Dictionary | None:
    try:
        dictionary = read_dictionary(bundle.project, control)
    except Cancelled:
        raise
    except BcdeskError as error:
        bundle.dictionary_warnings.append(f"{handover.DICTIONARY} was not brought up to date. {error.what}")
        return None
    bundle.dictionary_warnings += dictionary.warnings
    return dictionary


def _dictionary_file(project: Project, dictionary: Dictionary | None) -> BundleFile:
    name = handover.DICTIONARY
    if dictionary:
        return BundleFile(name, dictionary_page(dictionary))
    if project.existing_path(name).exists():
        return BundleFile(name, read_text(project.existing_path(name), "page").replace("\r\n", "\n"), is_kept=True)
    return BundleFile(name, dictionary_page(undescribed_dictionary(project)))


def _prepare_classic(bundle: Bundle, control: RunControl | None) -> list[CmdScript]:
    project = bundle.project
    companies, tables = classic_tables(project, control, bundle.warn)
    bundle.mappings = [BundleFile(table.entry.mapping, table.new_mapping) for table in tables if table.new_mapping]
    bundle.tables = tuple(table.entry for table in tables)
    bccl = server.program_command(project, "bccl", bundle.warn)
    for warning in classic_warnings(project.settings, tables):
        bundle.warn(warning)
    return classic_scripts(project.settings, companies, tables, bccl)
