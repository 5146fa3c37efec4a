"""The selected table's entry and mapping, with what BC, the database and the mapping file say about it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from bcdesk.diagnostics.catalog import written_columns
from bcdesk.diagnostics.ddl import sql_types
from bcdesk.mapping import MappingFile, sql_name
from bcdesk.mapping.editing import MappingEditor, set_fields
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.tables import Table, TableSummary
from bcdesk.planning.browsing import new_entry
from bcdesk.planning.personal import masked_sample, readable_key, written_masks
from bcdesk.project import TableSettings
from bcdesk.project.mappings import MappingEdit, free_path, mapping_bytes, mapping_path
from bcdesk.project.masks import MaskKind
from bcdesk.secrets.mask_key import MaskKey
from bcdesk.setup.draft import ProjectDraft
from bcdesk_ui.background import in_thread
from bcdesk_ui.data.fields import UndoHistory
from bcdesk_ui.workspace import Workspace


@dataclass
class TableMapping:
    workspace: Workspace
    summary: TableSummary
    occurrence: int
    """Which of the table's entries this is, since a project may copy a table several times."""
    history: UndoHistory
    table: Table | None = None
    column_names: Mapping[int, str] = field(default_factory=dict)
    types: Mapping[int, str] = field(default_factory=dict)
    sample: Mapping[int, str] = field(default_factory=dict)
    mask_key: MaskKey | None = None
    dimensions: Mapping[str, str] = field(default_factory=dict)
    on_disk: bytes | None = None
    saved: MappingFile | None = None
    file_problem: Problem | None = None
    bc_problem: Problem | None = None
    database_problem: Problem | None = None
    dimensions_problem: Problem | None = None
    is_read: bool = False
    knows_columns: bool = False
    """The database has answered, so `column_names` is complete."""
    _last_editor: tuple[object, MappingEditor | None] = None, None

    @property
    def index(self) -> int | None:
        """The entry's position among the draft's tables, or None for a table that is not copied."""
        places = [at for at, entry in enumerate(self.workspace.draft.tables) if entry.number == self.summary.id]
        return places[self.occurrence] if self.occurrence < len(places) else None

    @property
    def is_copied(self) -> bool:
        return self.index is not None

    @property
    def entry(self) -> TableSettings:
        index = self.index
        return new_entry(self.summary, ()) if index is None else self.workspace.draft.tables[index]

    @property
    def masks(self) -> dict[int, MaskKind]:
        return written_masks(self.workspace.draft.tables, self.table) if self.table else {}

    @property
    def masked_sample(self) -> dict[int, str]:
        return masked_sample(self.sample, self.masks, self.mask_key)

    def edit_entry(self, key: str, value: object) -> None:
        if (index := self.index) is not None:
            self.workspace.set_draft(self.workspace.draft.with_table(index, **{key: value}))

    @property
    def edit(self) -> MappingEdit | None:
        return self.workspace.draft.mapping_edit(self.entry.mapping)

    @property
    def has_conflict(self) -> bool:
        return bool(self.is_read and self.edit and self.edit.conflicts_with(self.on_disk))

    @property
    def defaults(self) -> MappingFile | None:
        return MappingFile.for_table(self.table, None, self.column_names) if self.table else None

    @property
    def editor(self) -> MappingEditor | None:
        """It is kept while nothing changes, since checking a wide table at each key of a search would be felt."""
        edit, has_file = self.edit, bool(self.entry.mapping)
        own = edit.mapping if edit else self.saved if has_file else None
        inputs = own, has_file, self.table, self.column_names, self.dimensions
        if inputs != self._last_editor[0]:
            mapping = own or (None if has_file else self.defaults)
            editor = MappingEditor(mapping, self.table, self.column_names, self.dimensions) if mapping else None
            self._last_editor = inputs, editor
        return self._last_editor[1]

    def adopt_saved_file(self) -> None:
        if written := self.workspace.just_written.pop(self.entry.mapping, None):
            self.saved, self.on_disk = written, written.dumps().encode()

    async def read_file(self) -> bool:
        """Returns whether anything is new."""
        relative, folder = self.entry.mapping, self.workspace.folder
        before = self.is_read, self.on_disk, self.file_problem
        data = saved = problem = None
        try:
            if relative:
                path = await in_thread(lambda _: mapping_path(folder, relative))
                data = await in_thread(lambda _: mapping_bytes(path))
                is_same = data is not None and data == self.on_disk and self.saved
                saved = self.saved if is_same else await in_thread(lambda _: MappingFile.read(path))
        except BcdeskError as error:
            problem = error.problem
        self.is_read, self.on_disk, self.saved, self.file_problem = True, data, saved, problem
        return before != (True, data, problem)

    async def load_details(self, on_progress: Callable[[], object]) -> None:
        """A table with no mapping waits for the database's column names, or its first edit would rename them."""
        entry = self.entry
        try:
            project, catalog = self.workspace.connection_project(), self.workspace.catalog()
            table = await in_thread(lambda _: catalog.table(entry.ref))
        except BcdeskError as error:
            self.bc_problem = error.problem
            on_progress()
            return
        try:
            self.dimensions = await in_thread(lambda _: catalog.dimensions()) if set_fields(table) else {}
        except BcdeskError as error:
            self.dimensions_problem = error.problem
        with suppress(BcdeskError):
            self.types = await in_thread(lambda _: sql_types(project, table, self.dimensions))
        if entry.mapping:
            self.table = table
            on_progress()
        if self.is_copied:
            try:
                output = entry.output or sql_name(table.name)
                self.column_names = await in_thread(lambda control: written_columns(project, output, control))
                self.knows_columns = True
            except BcdeskError as error:
                self.database_problem = error.problem
        self.table = table
        on_progress()
        with suppress(BcdeskError):
            rows = await in_thread(lambda _: catalog.sample(table))
            if any(listed.mask for listed in self.workspace.draft.tables):
                self.mask_key = await in_thread(lambda _: readable_key(self.workspace.folder))
            # The rows are taken last to first, so that each field ends up with its first value that is not blank.
            self.sample = {no: value for row in reversed(rows) for no, value in row.items() if value.strip()}
            on_progress()

    def _dropped_columns(self, mapping: MappingFile) -> tuple[str, ...]:
        """Where BC or the database has not answered, any field may be one that is copied."""
        before = self.saved if self.entry.mapping and self.saved else self.defaults
        if not before:
            return ()
        staying = {no for mapped in mapping.numbered_for(self.table).entries for no in (mapped.no, mapped.column_no)}
        dropped = [mapped for mapped in before.numbered_for(self.table).entries if mapped.column_no not in staying]
        if self.table:
            emptiable = {field.no for field in self.table.fields if not field.why_unavailable}
            emptiable -= {field.no for field in self.table.always_copied}
            dropped = [mapped for mapped in dropped if mapped.no in emptiable]
        if self.knows_columns:
            dropped = [mapped for mapped in dropped if mapped.column_no in self.column_names]
        return tuple(mapped.mapped_name for mapped in dropped)

    def with_mapping(self, mapping: MappingFile) -> ProjectDraft:
        """A table gets its file with its first edit. An edit that is undone leaves nothing to save."""
        draft, entry, edit = self.workspace.draft, self.entry, self.edit
        project, index = self.workspace.project, self.index
        if index is None:
            return draft
        was_named = bool(project and any(saved.mapping == entry.mapping for saved in project.settings.tables))
        if entry.mapping and self.saved and mapping == self.saved.numbered_for(self.table) and not self.has_conflict:
            return draft.with_mapping(entry.mapping, None)
        if edit and edit.base is None and not was_named and mapping == self.defaults:
            return draft.with_mapping(entry.mapping, None).with_table(index, mapping="")
        output = entry.output or sql_name(mapping.table_name)
        path = entry.mapping or free_path(self.workspace.folder, output, (other.path for other in draft.mappings))
        edit = edit or MappingEdit(path, mapping, self.on_disk if entry.mapping else None)
        edit = replace(edit, mapping=mapping, dropped_columns=self._dropped_columns(mapping))
        return draft.with_mapping(path, edit).with_table(index, mapping=path)
