"""Turning BCCL scripts into projects that fill the same tables and write the same files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from bcdesk.bccl import connection
from bcdesk.bccl.batch import ScriptReader
from bcdesk.bccl.connection import ConnectionOptions
from bcdesk.bccl.survey import CopiedTable, ScriptSurvey, TableGroup
from bcdesk.destinations.servers import server_of
from bcdesk.destinations.writing.precommand import own_schema
from bcdesk.files.paths import find_in_any_case
from bcdesk.files.reading import read_text
from bcdesk.files.writing import write_text
from bcdesk.journal.wording import counted
from bcdesk.mapping import MappingFile, sql_name
from bcdesk.model.errors import BcdeskError, HeldBack, InputError
from bcdesk.model.names import avoid_device_name, is_among, join_first, numbered_names
from bcdesk.model.redaction import redact
from bcdesk.model.remote import RemoteFile
from bcdesk.model.tables import Table
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.connect import open_source, with_few_retries
from bcdesk.project import FILE_NAME, Project, Settings, TableSettings, document
from bcdesk.project.exports import is_own_file, target_key
from bcdesk.secrets.export_secrets import export_secret
from bcdesk.secrets.passwords import database_secret, store_password
from bcdesk.secrets.store import Secret

REPORT_FILE = "bccl-import.txt"
_SERVICE_FILE = "BCCL_Service.json"


@dataclass
class ImportResult:
    projects: list[Project] = field(default_factory=list)
    unsafe: list[str] = field(default_factory=list)
    """These are the things that the scripts did which could lose data or leak a secret."""
    not_understood: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def report(self) -> str:
        parts = {
            "Projects": [
                f"{project.folder}: {counted(len(project.settings.tables), 'table')}, "
                f"{counted(len(project.settings.exports), 'export')}"
                for project in self.projects
            ],
            "Unsafe in the scripts": self.unsafe,
            "Not imported": self.not_understood,
            "Notes": self.notes,
        }
        return "\n\n".join("\n- ".join([title, *dict.fromkeys(lines)]) for title, lines in parts.items() if lines)


def kept_report(folder: Path) -> str:
    """The reports of all imports into a project, newest first. It is empty if there has been none."""
    return read_text(folder / REPORT_FILE, "import report") if (folder / REPORT_FILE).exists() else ""


def _keep_report(result: ImportResult, scripts: Sequence[Path]) -> None:
    heading = f"Imported on {datetime.now().astimezone():%Y-%m-%d %H:%M} from {', '.join(map(str, scripts))}"
    text = f"{heading}\n\n{result.report}\n"
    for project in result.projects:
        try:
            write_text(project.folder / REPORT_FILE, "\n\n".join(filter(None, [text, kept_report(project.folder)])))
        except BcdeskError as error:
            # The project is written by now, so the import itself has not failed.
            result.notes.append(f"This report was not kept. {error}")


class _ImportedProject:
    """One imported project, which is worked out in full before any of it is written."""

    def __init__(self, group: TableGroup, existing: Project | None, folder: Path, result: ImportResult) -> None:
        self.group, self.existing, self.folder = group, existing, folder
        self.changes: list[str] = []
        """The lines would change these settings in entries that the project already has."""
        self._result = result
        self._files: dict[Path, str] = {}

    def plan(self, allow_http: bool) -> None:
        """Works out the settings. An imported table replaces the entry that has its output, if there is one."""
        values = self.existing.settings.model_dump(by_alias=True) if self.existing else self._new_settings(allow_http)
        named = [name for table in self.group.tables.values() for name in table.companies if name]
        named += [file.company for file in self.group.files if file.company]
        companies = list(values["source"]["companies"])
        earlier_companies = tuple(companies)
        for name in named:
            if not is_among(name, companies):
                companies.append(name)
        values["source"]["companies"] = companies
        entries, exports = list(values["tables"]), list(values["exports"])
        if len(companies) > len(earlier_companies):
            # An entry that names no companies is copied for all, so it must now name those that it had.
            entries, exports = (
                [entry | {"companies": entry["companies"] or earlier_companies} for entry in listed]
                for listed in (entries, exports)
            )
        values["exports"] = self._with_files(exports, companies)
        outputs = [name.casefold() for name in _outputs_of(self.existing, self.group)] if self.existing else []
        replaced = []
        for name, table in self.group.tables.items():
            if name in outputs:
                replaced.append(outputs.index(name))
                entries[outputs.index(name)] = self._table_entry(table, companies)
            else:
                entries.append(self._table_entry(table, companies))
        values["tables"] = entries
        self._settings = document.validate(values, "The imported project")
        if self.existing:
            for index in replaced:
                old, new = self.existing.settings.tables[index], self._settings.tables[index]
                old = old.model_copy(update={"companies": old.companies or earlier_companies})
                self.changes += [f"{new.output}: {change}" for change in _changes_between(old, new, companies)]

    def _with_files(self, exports: list[dict[str, Any]], companies: Sequence[str]) -> list[dict[str, Any]]:
        """A line's file replaces the export that writes it, which keeps its name."""
        for file in self.group.files:
            entry = file.entry(self.folder, companies, [export["name"] for export in exports])
            if is_own_file(entry["to"], ()):
                self._result.not_understood.append(
                    f"The line that writes {entry['to']}: a project uses that place itself. "
                    "Write the file to another folder, such as out."
                )
                continue
            old = next((export for export in exports if target_key(export["to"]) == target_key(entry["to"])), None)
            if file.mapping:
                entry["mapping"] = self._plan_mapping((old or entry)["name"], file.mapping)
            if old is None:
                exports.append(entry)
            elif changed := [key for key in entry if key not in ("name", "to") and entry[key] != old[key]]:
                self.changes.append(f'the export "{old["name"]}": its {" and ".join(changed)} would change')
                old.update(entry, name=old["name"])
        if self.group.files:
            self._result.notes.append(
                "Lines that wrote files are now exports. Write them with `bcdesk export`, or give them a schedule."
            )
        return exports

    def _new_settings(self, allow_http: bool) -> dict[str, Any]:
        Project.require_free(self.folder)
        options = self.group.connection
        if not (options.url and options.account):
            raise InputError(
                "import.no_source",
                "The scripts do not say which Business Central they read or who signs in: BCCL remembers that.",
                "Give --url with --user or --client-id, or import into a project that `bcdesk init` has made.",
            )
        options = msgspec.structs.replace(options, allow_http=options.allow_http or allow_http)
        values: dict[str, Any] = options.settings().model_dump(by_alias=True) | {"name": self.folder.name}
        values["source"]["companies"] = ()
        values["destination"]["schema"] = self.group.schema
        return values

    def _table_entry(self, table: CopiedTable, companies: Sequence[str]) -> dict[str, object]:
        entry: dict[str, object] = {"table": table.number, "output": table.output, "adopt": True}
        unsafe, notes = self._result.unsafe, self._result.notes
        own = [name for name in companies if is_among(name, table.companies)]
        if len(own) < len(companies):
            entry["companies"] = own
        if len(own) > 1:
            unsafe.append(f"Several companies write {table.output}, where equal keys overwrote each other.")
        if not table.views:
            unsafe.append(f"Only changelog filled {table.output}, so it may never have got new rows.")
        if len(set(table.views)) == 1:
            entry["view"] = table.views[0]
        elif table.views:
            notes.append(f"The lines for {table.output} have different filters, so it is copied with none.")
        if table.mapping:
            entry["mapping"] = self._plan_mapping(table.output, table.mapping)
        return entry

    def _plan_mapping(self, output: str, original: Path) -> str:
        stem = f"mapping/{avoid_device_name(sql_name(output))}"
        try:
            text = read_text(original, "mapping file")
            MappingFile.parse(text, str(original))
        except InputError as error:
            self._result.not_understood.append(f"{error.what} Put {output}'s mapping at {stem}.mapping.json.")
            return f"{stem}.mapping.json"
        names = (f"{name}.mapping.json" for name in numbered_names(stem))
        # Windows takes names that differ only in case for one file, so the first spelling is used for both.
        planned = {path.name.casefold(): f"mapping/{path.name}" for path in self._files}
        spelled = (planned.get(Path(name).name.casefold(), name) for name in names)
        relative = next(name for name in spelled if self._planned_text(self.folder / name) in (None, text))
        if not (self.folder / relative).exists():
            self._files[self.folder / relative] = text
        return relative

    def _planned_text(self, path: Path) -> str | None:
        """Returns the text that the file has or will have, or None if its name is free."""
        return read_text(path, "mapping file") if path.exists() else self._files.get(path)

    def write(self) -> Project:
        settings = self._store_secrets(self._settings)
        self._store_upload_passwords()
        for path, text in self._files.items():
            write_text(path, text)
        return self.existing.save(settings) if self.existing else Project.create(self.folder, settings)

    def _store_secrets(self, settings: Settings) -> Settings:
        """Moves the scripts' secrets to the keyring, and returns the settings without the database's password."""
        options, notes = self.group.connection, self._result.notes
        try:
            if options.secret and options.account.casefold() == settings.source.account.casefold():
                secret = Secret.of_source(settings.source)
                if not self._keeps_own_secret(secret, options.secret, "bcdesk secret"):
                    secret.store(options.secret)
            elif not self.existing:
                notes.append(f"The scripts hold no secret for {options.account}. Store it with `bcdesk secret`.")
        except BcdeskError as error:
            notes.append(f"The secret of {options.account} was not stored. {error}")
        destination = settings.destination
        try:
            server = server_of(options.connect, self.folder)
            if not self._keeps_own_secret(database_secret(server), server.password, "bcdesk secret destination"):
                store_password(server)
        except BcdeskError as error:
            notes.append(str(error))
        return settings.with_destination(connect=server_of(destination.connect, self.folder).without_password)

    def _store_upload_passwords(self) -> None:
        notes = self._result.notes
        for file in (file for file in self.group.files if file.settings.is_remote):
            remote = RemoteFile.parse(file.settings.to)
            secret, command = export_secret(remote), f"bcdesk secret export --server {remote.login}"
            try:
                if file.password and not self._keeps_own_secret(secret, file.password, command):
                    secret.store(file.password)
                elif not (remote.is_anonymous or secret.find()):
                    notes.append(f"The scripts hold no password for {remote.login}. Store it with `{command}`.")
            except BcdeskError as error:
                notes.append(f"The password for {remote.login} was not stored. {error}")
            if remote.scheme == "sftp":
                notes.append(f"Confirm the server's host key once, with `bcdesk trust {remote.server}`.")

    def _keeps_own_secret(self, secret: Secret, value: str, command: str) -> bool:
        """A script may hold a secret that has since been changed, so a project keeps the one that it works with."""
        if not (self.existing and value) or secret.find() in (None, value):
            return False
        self._result.notes.append(
            f"The scripts hold another secret for {secret.account} than the project, which keeps its own. "
            f"To change it, run `{command}`."
        )
        return True


def import_scripts(
    scripts: Sequence[Path],
    folder: Path,
    given: ConnectionOptions,
    code_page: str | None = None,
    confirmed: bool = False,
) -> ImportResult:
    """`given` says what the scripts leave out. A project in `folder` gets the tables of its own source and schema.

    Unless `confirmed`, it raises `HeldBack` if that would change a table that the project already has.
    """
    reader = ScriptReader(code_page)
    for script in scripts:
        reader.read(script)
    existing = Project.open(folder) if (folder / FILE_NAME).exists() else None
    fallback = ConnectionOptions.of_project(existing) if existing else connection.remembered()
    survey = ScriptSurvey(folder, given, fallback)
    survey.add_calls(reader.calls)
    result = ImportResult([], [], reader.skipped + survey.skipped, survey.notes)
    if not survey.groups:
        raise InputError(
            "import.nothing",
            " ".join(["No line of the scripts copies a table to SQL or a file.", *result.not_understood[:5]]),
            "Check that these are the scripts that call BCCL.",
        )
    result.unsafe += [f"{finding} ({join_first(places, '; ', 3)})." for finding, places in survey.unsafe.items()]
    for note, lines in reader.code_page_notes.items():
        result.notes.append(
            f"{note}, and values that are not ASCII depend on that ({join_first(list(lines), '; ', 3)}). "
            "If they look wrong, import again with --code-page."
        )
    for path in filter(Path.exists, sorted({find_in_any_case(parent / _SERVICE_FILE) for parent in reader.folders})):
        result.unsafe.append(f"{path} makes BCCL hang when run from that folder. Its Service Tasks are not imported.")

    # Every project is worked out before any is written, so that a refusal leaves nothing half done.
    drafts: list[_ImportedProject] = []
    for group in survey.groups.values():
        target = existing if existing and _belongs_to(group, existing) else None
        uses_folder = target or (not existing and len(survey.groups) == 1)
        place = folder if uses_folder else _free_folder(folder, group, [draft.folder for draft in drafts])
        drafts.append(_ImportedProject(group, target, place, result))
        drafts[-1].plan(given.allow_http)
    changes = [change for draft in drafts for change in draft.changes]
    if changes and not confirmed:
        raise HeldBack(
            "held.import",
            "The scripts write tables or files that the project already has, "
            "and importing them would change these settings:" + "".join(f"\n  - {change}" for change in changes) + "\n",
            "Nothing was imported. Take those lines out of the scripts, or run again with --confirm.",
        )
    result.notes += [f"Confirmed for {change}." for change in changes]
    result.projects = [draft.write() for draft in drafts]
    # A message may quote a word of a line, and a mistyped line may have its secret in any place.
    for said in (result.unsafe, result.not_understood, result.notes):
        said[:] = [redact(line, survey.secrets) for line in said]
    _keep_report(result, scripts)
    return result


def _belongs_to(group: TableGroup, project: Project) -> bool:
    """Tells whether the group's tables go from the project's environment to the project's own schema."""
    is_same_source = group.connection.url.casefold() == project.settings.source.url.casefold()
    if not group.tables:
        return is_same_source
    destination = project.settings.destination
    ours, theirs = (server_of(text, project.folder) for text in (destination.connect, group.connection.connect))
    return (
        is_same_source
        and ours.host.casefold() == theirs.host.casefold()
        and group.schema.casefold() == own_schema(destination.schema_name).casefold()
        and not destination.schema_per_company
    )


def _free_folder(folder: Path, group: TableGroup, taken: Sequence[Path]) -> Path:
    stem = sql_name(f"{group.label.partition(' on ')[0].removesuffix('.db')} {group.schema}")
    return next(folder / name for name in numbered_names(stem) if folder / name not in taken)


def _outputs_of(project: Project, group: TableGroup) -> list[str]:
    """Returns the SQL table of each entry. One with no output is named after its table, which only BC can tell.

    If BC does not, the name is empty, provided that no line copies the same table.
    """
    described = _describe_unnamed(project, group.connection) if group.tables else {}
    imported = {table.number for table in group.tables.values()}
    outputs = []
    for entry in project.settings.tables:
        table = described.get(entry.ref)
        if isinstance(table, BcdeskError) and not entry.output and entry.table in imported:
            raise BcdeskError(
                "import.output_unknown",
                f"The project copies table {entry.table} under its default name, which a line may also write. "
                f"Business Central could not be asked for that name: {table.what}",
                f"Give that table an output in {FILE_NAME}, or correct the connection, and import again.",
            )
        outputs.append(entry.output or (sql_name(table.name) if isinstance(table, Table) else ""))
    return outputs


def _describe_unnamed(project: Project, options: ConnectionOptions) -> dict[int | str, Table | BcdeskError]:
    """Asks BC for the tables of the entries that have no output."""
    refs = {entry.ref for entry in project.settings.tables if not entry.output}
    if not refs:
        return {}
    secret = options.secret if options.account.casefold() == project.settings.source.account.casefold() else None
    try:
        with open_source(with_few_retries(project), secret=secret) as source:
            return dict(source.find(browsing_company(project, source.companies()), list(refs)))
    except BcdeskError as error:
        return dict.fromkeys(refs, error)


def _changes_between(old: TableSettings, new: TableSettings, companies: Sequence[str]) -> list[str]:
    """Describes each change for a person. An entry that names no companies is copied for all of `companies`."""
    found = []
    if old.ref != new.ref:
        found.append(f"it would hold table {new.table} instead of {old.endpoint or f'table {old.table}'}")
    if old.mapping != new.mapping:
        before, after = (entry.mapping or "none (all fields are copied)" for entry in (old, new))
        found.append(f"its mapping would change from {before} to {after}")
    if old.view.strip() != new.view.strip():
        before, after = (entry.view or "none (all rows are copied)" for entry in (old, new))
        found.append(f"its view would change from {before} to {after}")
    if old.keep_deleted and not new.keep_deleted:
        found.append("keep_deleted would be turned off")
    if old.history and not new.history:
        found.append("history would be turned off")
    had, has = old.companies or companies, new.companies or companies
    if lost := ", ".join(f'"{name}"' for name in had if not is_among(name, has)):
        found.append(f"it would no longer be copied for {lost}")
    if gained := ", ".join(f'"{name}"' for name in has if not is_among(name, had)):
        found.append(f"it would also be copied for {gained}")
    return found
