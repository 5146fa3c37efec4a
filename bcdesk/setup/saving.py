"""Creating a project, saving a draft of one, and giving its tables mapping files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bcdesk.files.writing import write_all
from bcdesk.mapping import MappingFile, build_layout, sql_name
from bcdesk.mapping.file import default_fields
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.names import avoid_device_name, same_name
from bcdesk.model.remedies import Remedy
from bcdesk.model.tables import Table
from bcdesk.planning.connect import open_destination
from bcdesk.profiles.link import LINK_FILE, Link
from bcdesk.project import FILE_NAME, Project, Settings, document
from bcdesk.project.mappings import MappingEdit, mapping_path, require_unchanged
from bcdesk.project.timetable import require_after_schedules, with_nightly_verify
from bcdesk.secrets.passwords import store_and_remove_password
from bcdesk.secrets.project_secrets import secret_for, store_secret
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.mask_key import make_key_for_first_hash
from bcdesk.setup.mistakes import NameOf, checked_settings, secret_mistakes


def create_project(
    path: Path, values: dict[str, Any], mappings: Sequence[MappingEdit] = (), link: Link | None = None
) -> Project:
    """`values` has the form of bcdesk.toml."""
    folder = Project.folder_of(path)
    Project.require_free(folder)
    settings = document.validate({"name": folder.name} | values, "The new project")
    settings = with_nightly_verify(_with_addressed_companies(settings))
    for edit in mappings:
        require_unchanged(folder, edit)
    text = document.render(store_and_remove_password(settings, folder))
    document.parse(text, FILE_NAME)
    files = {mapping_path(folder, edit.path): edit.mapping.dumps().encode() for edit in mappings}
    write_all(files | ({folder / LINK_FILE: link.dumps()} if link else {}) | {folder / FILE_NAME: text.encode()})
    return Project.open(folder)


def _with_addressed_companies(settings: Settings) -> Settings:
    """Companies that were chosen replace the one in the url. An endpoint whose address names one is limited to it."""
    named = [entry.addressed_company for entry in settings.tables if entry.addressed_company]
    companies = settings.source.companies or tuple(dict.fromkeys(named))
    values = settings.model_dump()
    values["source"] |= {"url": settings.source.url, "companies": companies}
    for entry, written in zip(settings.tables, values["tables"], strict=True):
        listed = [company for company in companies if same_name(company, entry.addressed_company)]
        if listed and not entry.companies:
            written["companies"] = listed
    return document.validate(values, "The new project")


@dataclass
class SavedDraft:
    project: Project
    draft: ProjectDraft
    """The draft as it was given to `save_draft`."""
    stored: set[str]
    """The kinds of the secrets that are now in the keyring."""
    keyring_error: BcdeskError | None = None
    """Why the remaining secrets could not be stored. The files have been saved all the same."""

    def with_later_edits(self, current: ProjectDraft) -> ProjectDraft:
        """Returns the saved project as a draft, with any edits made during the save and any unstored secrets."""
        draft = current.rebased(self.draft, ProjectDraft.of(self.project.settings))
        # A mapping that was edited again now starts from the file that was written.
        written = {edit.path: edit.mapping.dumps().encode() for edit in self.draft.mappings}
        edited_again = [edit for edit in current.mappings if edit not in self.draft.mappings]
        mappings = tuple(replace(edit, base=written.get(edit.path, edit.base)) for edit in edited_again)
        stored = {(kind, value) for kind, value in self.draft.typed_secrets.items() if kind in self.stored}
        secrets = {kind: value for kind, value in current.typed_secrets.items() if (kind, value) not in stored}
        secret = secrets.pop("source", "")
        return replace(draft, mappings=mappings, secret=secret, secrets=secrets)


def save_draft(folder: Path, project: Project | None, draft: ProjectDraft, name_of: NameOf = str) -> SavedDraft:
    """Writes the draft's mappings and settings, and then stores its secrets. Without `project`, it creates one.

    No file is written if the draft has a mistake, or if something else has changed one of the files.
    """
    settings = checked_settings(draft.with_address_tidied(), project, name_of)
    if mistake := next(secret_mistakes(draft, folder, name_of), None):
        raise mistake
    require_after_schedules(settings)
    if project:
        project.require_unchanged()
    else:
        Project.require_free(folder)
    settings = store_and_remove_password(settings, folder)
    for edit in draft.mappings:
        require_unchanged(folder, edit)

    # The mappings are written before the settings that name them, so that no run finds one missing.
    for edit in draft.mappings:
        edit.mapping.write(mapping_path(folder, edit.path))
    before = project.settings if project else None
    project = project.save(settings) if project else create_project(folder, settings.model_dump(), link=draft.profile)

    saved = SavedDraft(project, draft, stored=set())
    try:
        for kind, value in draft.typed_secrets.items():
            store_secret(secret_for(project, kind), value)
            saved.stored.add(kind)
        make_key_for_first_hash(before, project)
    except BcdeskError as error:
        saved.keyring_error = error
    return saved


@dataclass(frozen=True)
class WrittenMapping:
    path: Path
    fields: int
    in_use: bool
    """Whether the project's entry for the table now names the file."""
    warnings: list[str]


def write_mapping(
    project: Project, table: Table, extra: Sequence[int] = (), path: Path | None = None, overwrite: bool = False
) -> WrittenMapping:
    """Maps the fields that are copied by default and the `extra` ones, under the names that the database has."""
    entries = [entry for entry in project.settings.tables if entry.number == table.id]
    output = (entries[0].output if entries else "") or sql_name(table.name)
    relative = f"mapping/{avoid_device_name(sql_name(output))}.mapping.json"
    target = path or project.path(relative)
    if target.exists() and not overwrite:
        raise InputError("file.exists", f"{target} already exists.", "Edit it, or replace it with --force.")
    for no in extra:
        field = table.by_number.get(no)
        if field is None or field.why_unavailable:
            why = f"is {field.why_unavailable}" if field else "does not exist"
            raise InputError("field.unknown", f"Field {no} of {table} {why}.", Remedy.LIST_FIELDS.of(table.ref))
    column_names = _column_names(project, output) if entries else {}
    chosen = {*extra, *default_fields(table)}
    numbers = [field.no for field in table.fields if field.no in chosen]
    mapping = MappingFile.for_table(table, numbers, column_names)
    _, warnings = build_layout(table, output, mapping, column_names)
    mapping.write(target)
    if path is None and len(entries) == 1 and not entries[0].mapping:
        linked = entries[0].model_copy(update={"mapping": relative})
        tables = tuple(linked if entry is entries[0] else entry for entry in project.settings.tables)
        project = project.save(project.settings.model_copy(update={"tables": tables}))
    in_use = any(
        entry.mapping and project.path(entry.mapping) == target.absolute() for entry in project.settings.tables
    )
    return WrittenMapping(target, len(mapping.entries), in_use, warnings)


def _column_names(project: Project, output: str) -> dict[int, str]:
    with open_destination(project) as destination:
        return destination.column_names(output)
