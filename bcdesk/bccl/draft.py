"""One imported project, worked out in full before any of it is written."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from bcdesk.bccl.replacing import changes_between, outputs_of
from bcdesk.bccl.survey import CopiedTable, Group
from bcdesk.destinations.servers import server_of
from bcdesk.files.reading import read_text
from bcdesk.files.writing import write_text
from bcdesk.mapping import MappingFile, sql_name
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.names import avoid_device_name, same_name
from bcdesk.project import Project, Settings, document
from bcdesk.secrets.passwords import database_secret, store_password
from bcdesk.secrets.store import Secret


@dataclass
class ImportResult:
    projects: list[Project] = field(default_factory=list)
    unsafe: list[str] = field(default_factory=list)
    """What the scripts did that could lose data or leak a secret."""
    not_understood: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class ImportDraft:
    def __init__(self, group: Group, present: Project | None, result: ImportResult) -> None:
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
