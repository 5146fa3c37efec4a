"""The Mapping page, which chooses a table and joins its fields, its filter and its SQL preview to the project."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics import ddl
from bcdesk.diagnostics.catalog import written_columns
from bcdesk.diagnostics.ddl import sql_types
from bcdesk.mapping import MappingFile, sql_name
from bcdesk.mapping.editing import MappingEditor, set_fields
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.tables import Table
from bcdesk.project import TableSettings
from bcdesk.project.mappings import MappingEdit, free_path, mapping_bytes, mapping_path
from bcdesk.setup.draft import ProjectDraft
from bcdesk_ui.background import BackgroundWorker, call_every, in_thread
from bcdesk_ui.data.dimensions import add_dimensions
from bcdesk_ui.data.fields import FieldEditor, UndoHistory
from bcdesk_ui.data.file_dialog import MAPPING_FILES
from bcdesk_ui.filters.editor import FilterEditor
from bcdesk_ui.page import BasePage
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import Button, CheckBox, CodeView, DropDown, Tabs, TextField
from bcdesk_ui.widgets.dialogs import file_to_write, files_to_read
from bcdesk_ui.widgets.layout import Card, column, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import Label
from bcdesk_ui.workspace import Workspace


@dataclass
class TableMapping:
    """The table whose mapping is being edited, with what BC, the database and the mapping file say about it."""

    workspace: Workspace
    index: int
    """The table's position among the draft's tables."""
    history: UndoHistory
    table: Table | None = None
    column_names: Mapping[int, str] = field(default_factory=dict)
    types: Mapping[int, str] = field(default_factory=dict)
    sample: Mapping[int, str] = field(default_factory=dict)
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

    @property
    def entry(self) -> TableSettings:
        return self.workspace.draft.tables[self.index]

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
        mapping = self.saved if self.entry.mapping else self.defaults
        if self.edit:
            mapping = self.edit.mapping
        return MappingEditor(mapping, self.table, self.column_names, self.dimensions) if mapping else None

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
        project = self.workspace.project
        was_named = bool(project and any(saved.mapping == entry.mapping for saved in project.settings.tables))
        if entry.mapping and self.saved and mapping == self.saved.numbered_for(self.table) and not self.has_conflict:
            return draft.with_mapping(entry.mapping, None)
        if edit and edit.base is None and not was_named and mapping == self.defaults:
            return draft.with_mapping(entry.mapping, None).with_table(self.index, mapping="")
        output = entry.output or sql_name(mapping.table_name)
        path = entry.mapping or free_path(self.workspace.folder, output, (other.path for other in draft.mappings))
        edit = edit or MappingEdit(path, mapping, self.on_disk if entry.mapping else None)
        edit = replace(edit, mapping=mapping, dropped_columns=self._dropped_columns(mapping))
        return draft.with_mapping(path, edit).with_table(self.index, mapping=path)


class SqlPreview(QWidget):
    edited = Signal(str, object)
    """Carries a key of the table's entry, and its new value."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._worker = BackgroundWorker(self, self._failed)
        self._output = TextField("SQL table")
        self._output.textEdited.connect(lambda text: self.edited.emit("output", text))
        self._keep = CheckBox("Keep deleted rows, and flag them", lambda keep: self.edited.emit("keep_deleted", keep))
        self.problem, self.code = Banner(), CodeView("DDL")
        self.setLayout(column(row(Label("SQL table"), (self._output, 1), self._keep), self.problem, (self.code, 1)))

    def show_table(self, entry: TableSettings, editor: MappingEditor) -> None:
        self._output.show_text(entry.output)
        self._output.setPlaceholderText(sql_name(editor.table.name) if editor.table else "")
        self._keep.setChecked(entry.keep_deleted)
        self._worker.start(self._write(entry, editor))

    async def _write(self, entry: TableSettings, editor: MappingEditor) -> None:
        project, table = self._workspace.edited_project(), editor.table
        if table is None:
            raise BcdeskError("", "The columns' types come from Business Central, which has not described the table.")
        self.code.show_text(await in_thread(lambda _: ddl.preview(project, table, entry, editor.mapping, editor.known)))
        self.problem.hide()

    def _failed(self, problem: Problem) -> None:
        self.code.clear()
        self.problem.report(problem, "warning")


class MappingPage(BasePage):
    title = "Mapping"
    behind = "Data"
    glyph = "swap-horizontal"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.current: TableMapping | None = None
        self._identity: object = None
        self._histories: dict[object, UndoHistory] = defaultdict(UndoHistory)
        self._requester, self._poller, self._files = (BackgroundWorker(self) for _ in range(3))
        self.table = DropDown("Table")
        self.table.setMinimumContentsLength(36)
        self.table.currentIndexChanged.connect(self.on_enter)
        self.fields, self.filter, self.sql = FieldEditor(), FilterEditor(workspace), SqlPreview(workspace)
        self.fields.edited.connect(self._edit_mapping)
        self.filter.edited.connect(partial(self._edit_entry, "view"))
        self.sql.edited.connect(self._edit_entry)
        self._use = Button("Use a file…", lambda: self._files.start(self._use_file()), "quiet", "folder-open-outline")
        self._copy = Button("Save a copy…", lambda: self._files.start(self._save_copy()), "quiet", "content-copy")
        self.tabs = Tabs({"Fields": self.fields, "Filter": self.filter, "SQL": self.sql}, self._use, self._copy)
        self.tabs.bar.chosen.connect(self._show)
        self._conflict_buttons = (
            Button("Keep my edits", partial(self._resolve_conflict, True)),
            Button("Use the file", partial(self._resolve_conflict, False)),
        )
        self._retry = Button("Try again", self._reload)
        self.notice = Banner(*self._conflict_buttons, self._retry)
        self._choose = Button("Choose tables", lambda: self.page_wanted.emit("Data"))
        self._retry_empty = Button("Try again", self._reload)
        self._use_defaults = Button("Start from the default fields", self._start_from_defaults)
        self.empty = EmptyState(self._choose, self._use_defaults, self._retry_empty)
        self._empty_card = Card(self.empty)
        self._dimensions = Button("Dimensions…", lambda: self._files.start(add_dimensions(self, workspace)))
        self._dimensions.setToolTip("Adds dimensions as columns to every table that has a dimension set")
        self.arrange([self._dimensions, self.table], self.notice, (self.tabs, 1), (self._empty_card, 1))
        self.refresh_on(workspace.changed)
        workspace.mapping_wanted.connect(self._go_to)
        call_every(self, workspace.limits.file_poll_milliseconds, lambda: self._poller.start_if_idle(self._read_file))

    def on_enter(self) -> None:
        draft = self.workspace.draft
        self.table.offer([f"{entry.output or 'Table'} ({entry.ref})" for entry in draft.tables])
        self.table.setVisible(bool(draft.tables))
        self._dimensions.setVisible(any(entry.table for entry in draft.tables))
        index = self.table.currentIndex()
        identity = (index, draft.tables[index].ref, draft.sign_in_key, draft.connect) if draft.tables else None
        if identity != self._identity:
            self._identity, self.current = identity, None
            self._poller.cancel()
            self._requester.cancel()
            if identity:
                self.current = TableMapping(self.workspace, index, self._histories[identity[:2]])
                self.fields.search.clear()
                self._requester.start(self.current.load_details(self._show))
        if self.current:
            self.current.adopt_saved_file()
            self._poller.start(self._read_file())
        self._show()

    def hideEvent(self, event: object) -> None:
        """Forgets the table, because other pages can change its position, its fields and its columns."""
        self._identity, self.current = None, None
        self._poller.cancel()
        self._requester.cancel()

    def showEvent(self, event: object) -> None:
        if self._identity is None:
            self.on_enter()

    def _go_to(self, entry: TableSettings) -> None:
        self.page_wanted.emit(self.title)
        self.table.setCurrentIndex(self.workspace.draft.tables.index(entry))

    def _reload(self) -> None:
        self.workspace.forget_catalog()
        self._identity = None
        self.on_enter()

    async def _read_file(self) -> None:
        if self.current and await self.current.read_file():
            self._show()

    def _show(self) -> None:
        current = self.current
        editor = current.editor if current and current.is_read else None
        self.tabs.setVisible(bool(editor))
        self._empty_card.setVisible(not editor)
        self._choose.setVisible(not current)
        self._use_defaults.setVisible(bool(current and current.file_problem and current.table))
        self._retry_empty.setVisible(bool(current and current.bc_problem))
        self._show_notice(current, bool(editor))
        if not current:
            self.subtitle.setText("Which fields and rows are copied, and under what names.")
            self.empty.say("swap-horizontal", "No table to map yet", "Tick the tables to copy, then come back here.")
            return
        self.subtitle.setText(current.entry.mapping or "No mapping file yet, so every stored field is copied.")
        if not editor:
            problem = current.file_problem or current.bc_problem or Problem("", "Reading the fields…")
            self.empty.say("alert-outline" if problem.code else "timer-sand", problem.what, window_text(problem.step))
        elif self.tabs.bar.value == "Filter":
            self.filter.show_view(current.entry.view, current.table)
        elif self.tabs.bar.value == "SQL":
            self.sql.show_table(current.entry, editor)
        else:
            self.fields.show_mapping(editor, current.history, current.types, current.sample)

    def _show_notice(self, current: TableMapping | None, is_editable: bool) -> None:
        has_conflict = bool(current and current.has_conflict)
        for button in self._conflict_buttons:
            button.setVisible(has_conflict)
        self._retry.setVisible(not has_conflict)
        if current and has_conflict:
            self.notice.say("warning", f"{current.entry.mapping} was changed outside while you have unsaved edits.")
        elif current and is_editable and (problem := current.bc_problem):
            self.notice.say("warning", problem.what, "The file is shown as it is, unchecked.")
        elif current and not current.entry.mapping and (problem := current.database_problem):
            caution = "These are the default names. If the table is there under others, an edit renames its columns."
            self.notice.say("warning", problem.what, caution)
        elif current and (problem := current.dimensions_problem):
            self.notice.say("warning", f"The dimensions cannot be offered. {problem.what}", window_text(problem.step))
        else:
            self.notice.hide()

    def _edit_mapping(self, mapping: MappingFile) -> None:
        if self.current:
            self.workspace.set_draft(self.current.with_mapping(mapping))
            self._show()

    def _edit_entry(self, key: str, value: object) -> None:
        if self.current:
            self.workspace.set_draft(self.workspace.draft.with_table(self.current.index, **{key: value}))

    def _start_from_defaults(self) -> None:
        if self.current and (defaults := self.current.defaults):
            self._edit_mapping(defaults)

    def _resolve_conflict(self, keep_edits: bool) -> None:
        if self.current and (edit := self.current.edit):
            kept = replace(edit, base=self.current.on_disk) if keep_edits else None
            self.workspace.set_draft(self.workspace.draft.with_mapping(edit.path, kept))

    async def _use_file(self) -> None:
        if paths := await files_to_read(self, "Use a mapping file", self.workspace.folder, MAPPING_FILES):
            mapping = await in_thread(lambda _: MappingFile.read(paths[0]))
            self.tabs.bar.choose("Fields")
            self.fields.replace_with(mapping)

    async def _save_copy(self) -> None:
        if self.current and (editor := self.current.editor):
            suggested = self.workspace.folder / f"{self.current.entry.label.rpartition('/')[2]}.mapping.json"
            if path := await file_to_write(self, "Save a copy of the mapping", suggested, MAPPING_FILES):
                await in_thread(lambda _: editor.mapping.write(path))
                self.workspace.message_wanted.emit(f"Saved {path}.")
