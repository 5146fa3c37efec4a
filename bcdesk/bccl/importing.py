"""Turning BCCL scripts into projects that fill the same tables under the same names."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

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
from bcdesk.mapping import MappingFile, sql_name
from bcdesk.model.errors import BcdeskError, HeldBack, InputError
from bcdesk.model.names import avoid_device_name, same_name
from bcdesk.model.tables import Table
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.connect import open_source, with_few_retries
from bcdesk.project import FILE_NAME, Project, Settings, TableSettings, document
from bcdesk.secrets.passwords import database_secret, store_password
from bcdesk.secrets.store import Secret

_SERVICE_FILE = "BCCL_Service.json"
_PLACES_SHOWN = 3


@dataclass
class ImportResult:
    projects: list[Project] = field(default_factory=list)
    unsafe: list[str] = field(default_factory=list)
    """What the scripts did that could lose data or leak a secret."""
    not_understood: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class ImportDraft:
    def __init__(self, group: TableGroup, present: Project | None, result: ImportResult) -> None:
        self.group = group
        self.present = present
        self.changes: list[str] = []
        """What the lines would change in the entries that the project already has."""
        self._result = result
        self._files: dict[Path, str] = {}

    def plan(self, folder: Path, allow_http: bool) -> None:
        self.folder = folder
        link = self.group.connection
        if self.present:
            values = self.present.settings.model_dump(by_alias=True)
        else:
            Project.require_free(folder)
            if not (link.url and link.account):
                raise InputError(
                    "import.no_source",
                    "The scripts do not say which Business Central they read or who signs in: BCCL remembers that.",
                    "Give --url with --user or --client-id, or import into a project that `bcdesk init` has made.",
                )
            link = msgspec.structs.replace(link, allow_http=link.allow_http or allow_http)
            values = link.settings().model_dump(by_alias=True) | {"name": folder.name}
            values["source"]["companies"] = ()
            values["destination"]["schema"] = self.group.schema
        named = [name for table in self.group.tables.values() for name in table.companies if name]
        companies = list(values["source"]["companies"])
        earlier = tuple(companies)
        for name in named:
            companies += [name] * (not any(map(partial(same_name, name), companies)))
        values["source"]["companies"] = companies
        entries = list(values["tables"])
        if len(companies) > len(earlier):
            entries = [each | {"companies": each["companies"] or earlier} for each in entries]
        outputs = [name.casefold() for name in outputs_of(self.present, self.group)] if self.present else []
        replaced = []
        for name, table in self.group.tables.items():
            if name in outputs:
                replaced.append(outputs.index(name))
                entries[outputs.index(name)] = self._entry(table, companies)
            else:
                entries.append(self._entry(table, companies))
        values["tables"] = entries
        self._settings = document.validate(values, "The imported project")
        if self.present:
            for place in replaced:
                old, new = self.present.settings.tables[place], self._settings.tables[place]
                old = old.model_copy(update={"companies": old.companies or earlier})
                self.changes += [f"{new.output}: {each}" for each in changes_between(old, new, companies)]

    def _entry(self, table: CopiedTable, companies: Sequence[str]) -> dict[str, object]:
        entry: dict[str, object] = {"table": table.number, "output": table.output, "adopt": True}
        own = [name for name in companies if any(same_name(name, each) for each in table.companies)]
        if len(own) < len(companies):
            entry["companies"] = own
        if len(own) > 1:
            self._result.unsafe.append(
                f"Several companies write {table.output}, where equal keys overwrote each other."
            )
        if not table.views:
            self._result.unsafe.append(f"Only changelog filled {table.output}, so it may never have got new rows.")
        if len(set(table.views)) == 1:
            entry["view"] = table.views[0]
        elif table.views:
            self._result.notes.append(
                f"The lines for {table.output} have different filters, so it is copied with none."
            )
        if table.mapping:
            entry["mapping"] = self._mapping(table, table.mapping)
        return entry

    def _mapping(self, table: CopiedTable, original: Path) -> str:
        stem = f"mapping/{avoid_device_name(sql_name(table.output))}"
        try:
            text = read_text(original, "mapping file")
            MappingFile.parse(text, str(original))
        except InputError as error:
            self._result.not_understood.append(f"{error.what} Put {table.output}'s mapping at {stem}.mapping.json.")
            return f"{stem}.mapping.json"
        for number in itertools.count(1):
            relative = f"{stem}{f'_{number}' if number > 1 else ''}.mapping.json"
            path = self.folder / relative
            if self._files.get(path, read_text(path, "mapping file") if path.exists() else text) == text:
                self._files |= {} if path.exists() else {path: text}
                return relative
        raise AssertionError

    def write(self) -> Project:
        settings = self._stored_away(self._settings)
        for path, text in self._files.items():
            write_text(path, text)
        return self.present.save(settings) if self.present else Project.create(self.folder, settings)

    def _stored_away(self, settings: Settings) -> Settings:
        link, notes = self.group.connection, self._result.notes
        try:
            if link.secret and link.account.casefold() == settings.source.account.casefold():
                secret = Secret.of_source(settings.source)
                if not self._has_another(secret, link.secret, "bcdesk secret"):
                    secret.store(link.secret)
            elif not self.present:
                notes.append(f"The scripts hold no secret for {link.account}. Store it with `bcdesk secret`.")
        except BcdeskError as error:
            notes.append(f"The secret of {link.account} was not stored. {error}")
        destination = settings.destination
        try:
            server = server_of(link.connect, self.folder)
            if not self._has_another(database_secret(server), server.password, "bcdesk secret destination"):
                store_password(server)
        except BcdeskError as error:
            notes.append(str(error))
        clean = server_of(destination.connect, self.folder).without_password
        return settings.model_copy(update={"destination": destination.model_copy(update={"connect": clean})})

    def _has_another(self, secret: Secret, value: str, command: str) -> bool:
        """A script may hold a secret that has since been changed, so a project keeps the one that it works with."""
        if not (self.present and value) or secret.find() in (None, value):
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
    """`given` says what the scripts leave out. A project in `folder` gets the tables that go its own way.

    Unless `confirmed`, it raises `HeldBack` if that would change a table that the project already has.
    """
    reading = ScriptReader(code_page)
    for script in scripts:
        reading.read(script)
    present = Project.open(folder) if (folder / FILE_NAME).exists() else None
    survey = ScriptSurvey(folder, given, ConnectionOptions.of_project(present) if present else connection.remembered())
    survey.take(reading.calls)
    result = ImportResult([], [], reading.skipped + survey.skipped, survey.notes)
    if not survey.groups:
        raise InputError(
            "import.nothing",
            " ".join(["No line of the scripts copies a table to SQL.", *result.not_understood[:5]]),
            "Check that these are the scripts that call BCCL.",
        )
    for finding, places in survey.unsafe.items():
        result.unsafe.append(f"{finding} ({_listed(places)}).")
    for note, lines in reading.code_page_notes.items():
        result.notes.append(
            f"{note}, and values that are not ASCII depend on that ({_listed(list(lines))}). "
            "If they look wrong, import again with --code-page."
        )
    for service in filter(Path.exists, sorted({find_in_any_case(each / _SERVICE_FILE) for each in reading.folders})):
        result.unsafe.append(
            f"{service} makes BCCL hang when run from that folder. Its Service Tasks are not imported."
        )

    # Every project is worked out before any is written, so that a refusal leaves nothing half done.
    drafts: list[ImportDraft] = []
    for group in survey.groups.values():
        draft = ImportDraft(group, present if present and _goes_to(group, present) else None, result)
        taken = [each.folder for each in drafts]
        alone = not present and len(survey.groups) == 1
        draft.plan(folder if draft.present or alone else _free_folder(folder, group, taken), given.allow_http)
        drafts.append(draft)
    changes = [change for draft in drafts for change in draft.changes]
    if changes and not confirmed:
        raise HeldBack(
            "held.import",
            "The scripts write tables that the project already has, and importing them would change these settings:"
            + "".join(f"\n  - {change}" for change in changes)
            + "\n",
            "Nothing was imported. Take those lines out of the scripts, or run again with --confirm.",
        )
    result.notes += [f"Confirmed for {change}." for change in changes]
    result.projects = [draft.write() for draft in drafts]
    return result


def _listed(places: list[str]) -> str:
    shown = "; ".join(places[:_PLACES_SHOWN])
    if len(places) > _PLACES_SHOWN:
        return f"{shown} and {len(places) - _PLACES_SHOWN} more"
    return shown


def _goes_to(group: TableGroup, project: Project) -> bool:
    ours, theirs = (
        server_of(each, project.folder) for each in (project.settings.destination.connect, group.connection.connect)
    )
    return (
        group.connection.url.casefold() == project.settings.source.url.casefold()
        and ours.host.casefold() == theirs.host.casefold()
        and group.schema.casefold() == own_schema(project.settings.destination.schema_name).casefold()
        and not project.settings.destination.schema_per_company
    )


def _free_folder(folder: Path, group: TableGroup, taken: Sequence[Path]) -> Path:
    name = sql_name(f"{group.label.partition(' on ')[0].removesuffix('.db')} {group.schema}")
    candidates = (folder / (f"{name}_{number}" if number > 1 else name) for number in range(1, len(taken) + 2))
    return next(each for each in candidates if each not in taken)


def outputs_of(project: Project, group: TableGroup) -> list[str]:
    """The SQL table of each entry. One with no output is named after its table, which only BC can tell.

    If BC does not, the name is empty, provided that no line copies the same table.
    """
    entries = project.settings.tables
    described = _describe(project, group, {entry.ref for entry in entries if not entry.output})
    imported = {table.number for table in group.tables.values()}
    outputs = []
    for entry in entries:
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


def _describe(project: Project, group: TableGroup, refs: Collection[int | str]) -> dict[int | str, Table | BcdeskError]:
    if not refs:
        return {}
    link = group.connection
    secret = link.secret if link.account.casefold() == project.settings.source.account.casefold() else None
    try:
        with open_source(with_few_retries(project), secret=secret) as source:
            return dict(source.find(browsing_company(project, source.companies()), list(refs)))
    except BcdeskError as error:
        return dict.fromkeys(refs, error)


def changes_between(old: TableSettings, new: TableSettings, companies: Sequence[str]) -> list[str]:
    """A line for each, for a person. An entry that names no companies is copied for all of `companies`."""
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
    had, has = old.companies or companies, new.companies or companies
    if lost := _not_among(had, has):
        found.append(f"it would no longer be copied for {lost}")
    if gained := _not_among(has, had):
        found.append(f"it would also be copied for {gained}")
    return found


def _not_among(names: Sequence[str], others: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names if not any(same_name(name, other) for other in others))
