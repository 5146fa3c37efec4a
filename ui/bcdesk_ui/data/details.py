"""The selected table, with a tab for each thing that can be seen or set. A tab is built when it is first shown."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QStackedWidget, QWidget

from bcdesk.mapping import MappingFile, sql_name
from bcdesk.mapping.editing import MappingEditor
from bcdesk.mapping.standard_tables import closest_api_gaps
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.remedies import Wording, sentences
from bcdesk.model.tables import TableSummary
from bcdesk.planning.related import RelatedTable, related_tables
from bcdesk.project import TableSettings
from bcdesk_ui.background import BackgroundWorker, call_every, in_thread
from bcdesk_ui.data.dimensions import DimensionsTab
from bcdesk_ui.data.fields import FieldEditor, UndoHistory
from bcdesk_ui.data.file_dialog import MAPPING_FILES
from bcdesk_ui.data.listing import TABLES, TableList
from bcdesk_ui.data.masks import MaskBar
from bcdesk_ui.data.options import OptionsTab
from bcdesk_ui.data.preview import DataPreview, SqlPreview
from bcdesk_ui.data.related import RelatedTab
from bcdesk_ui.data.table_mapping import TableMapping
from bcdesk_ui.filters.editor import FilterEditor
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import Button, ButtonGroup, DropDown
from bcdesk_ui.widgets.dialogs import file_to_write, files_to_read
from bcdesk_ui.widgets.layout import Card, column, panel, row, tab_after
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import ElidedLabel, tooltip
from bcdesk_ui.workspace import Workspace

_TABS = ("Fields", "Filter", "Dimensions", "Related", "Preview", "Options", "SQL")
_ONLY_IF_COPIED = ("Filter", "Dimensions", "SQL")
_ARROW_KEY_SECONDS = 0.08


class TableDetails(QWidget):
    def __init__(self, workspace: Workspace, listing: TableList, retry: Callable[[], object]) -> None:
        super().__init__()
        self._workspace, self._listing = workspace, listing
        self.current: TableMapping | None = None
        self._identity: object = None
        self._histories: dict[object, UndoHistory] = defaultdict(UndoHistory)
        self._related: list[RelatedTable] = []
        self._warning = ""
        self._copies_of: int | None = None
        self._requester, self._poller, self._files = (BackgroundWorker(self) for _ in range(3))
        self.title, self.facts = ElidedLabel(kind="heading"), ElidedLabel(kind="small", tone="muted")
        self._copies = DropDown("Copy")
        self._copies.setToolTip("The project copies this table more than once")
        self._copies.currentIndexChanged.connect(lambda _: self.current and self.show_table(self.current.summary))
        self._add = Button("Copy this table", self._copy_table)
        self._suggestion = Button("Add", self._add_companion, "quiet", "plus")
        self.bar, self._stack = ButtonGroup({name: name for name in _TABS}, "tab"), QStackedWidget()
        self.bar.chosen.connect(self._show)
        self._conflict_buttons = (
            Button("Keep my edits", partial(self._resolve_conflict, True)),
            Button("Use the file", partial(self._resolve_conflict, False)),
        )
        self._retry, self._retry_empty = Button("Try again", retry), Button("Try again", retry)
        self._use_closest = Button("Use it instead", self._take_closest)
        self._use_defaults = Button("Start from the default fields", self._start_from_defaults)
        self.notice = Banner(*self._conflict_buttons, self._retry)
        self.empty = EmptyState(self._use_closest, self._use_defaults, self._retry_empty)
        self._empty_card = Card(self.empty)
        self._stack.addWidget(self._empty_card)
        names = column(self.title, self.facts, gap=0)
        self._heading = panel(row((names, 1), self._suggestion, self._copies, self._add))
        self.setLayout(column(self._heading, self.bar, self.notice, (self._stack, 1), gap=6))
        call_every(self, workspace.limits.file_poll_milliseconds, lambda: self._poller.start_if_idle(self._read_file))
        self._show()

    @cached_property
    def fields(self) -> FieldEditor:
        fields = FieldEditor("Fields", has_details=True)
        fields.edited.connect(self._edit_mapping)
        return fields

    @cached_property
    def masks(self) -> MaskBar:
        masks = MaskBar(self._workspace, self.fields.grid)
        self.fields.add_below(masks)
        return masks

    @cached_property
    def filter(self) -> FilterEditor:
        editor = FilterEditor(self._workspace)
        editor.edited.connect(self._edit_filter)
        return editor

    @cached_property
    def dimensions(self) -> DimensionsTab:
        dimensions = DimensionsTab(self._workspace)
        dimensions.edited.connect(self._replace_mapping)
        return dimensions

    @cached_property
    def related(self) -> RelatedTab:
        return RelatedTab(self._listing)

    @cached_property
    def preview(self) -> DataPreview:
        return DataPreview(self._workspace)

    @cached_property
    def options(self) -> OptionsTab:
        start = self._files.start
        return OptionsTab(self._workspace, lambda: start(self._use_file()), lambda: start(self._save_copy()))

    @cached_property
    def sql(self) -> SqlPreview:
        return SqlPreview(self._workspace)

    def forget(self) -> None:
        """The next `show_table` asks again, since a run may have changed the table's columns."""
        self._identity, self.current, self._related, self._warning = None, None, [], ""
        self._poller.cancel()
        self._requester.cancel()

    def choose_copy(self, entry: TableSettings) -> None:
        """Chooses among the entries of a table that is about to be shown."""
        entries = self._listing.entries.get(entry.number, [])
        self._copies_of = entry.number
        with QSignalBlocker(self._copies):
            self._copies.offer([each.label for each in entries])
            self._copies.setCurrentIndex(entries.index(entry) if entry in entries else 0)

    def show_table(self, table: TableSummary | None) -> None:
        entries, draft = self._listing.entries.get(table.id, []) if table else [], self._workspace.draft
        with QSignalBlocker(self._copies):
            if table:
                self._copies.offer([entry.label for entry in entries])
            if table and table.id != self._copies_of:
                self._copies_of = table.id
                self._copies.setCurrentIndex(0)
        occurrence = max(0, self._copies.currentIndex())
        identity = table and (table.id, occurrence, bool(entries), draft.browsing_key, draft.connect)
        if identity != self._identity:
            self.forget()
            self._identity = identity
            if table:
                self.current = TableMapping(self._workspace, table, occurrence, self._histories[table.id, occurrence])
                self._requester.start(self._load(self.current))
        if table and self.current:
            self.current.summary = table
            self.current.adopt_saved_file()
            self._poller.start(self._read_file())
        self._show()

    async def _load(self, current: TableMapping) -> None:
        await asyncio.sleep(_ARROW_KEY_SECONDS)
        await current.load_details(self._show)
        if not (table := current.table):
            return
        offered = self._listing.by_kind.get(TABLES, {})
        self._related = await in_thread(lambda _: related_tables(table, offered))
        self._show()
        if table.endpoint:
            catalog, entry = self._workspace.catalog(), current.entry
            # The Options tab reports it if this cannot be found out.
            with suppress(BcdeskError):
                self._warning = (await in_thread(lambda _: catalog.method(table, entry, False))).warning
                self._show()

    async def _read_file(self) -> None:
        if self.current and await self.current.read_file():
            self._show()

    def _show(self, *_: object) -> None:
        current = self.current
        editor = current.editor if current and current.is_read else None
        is_copied = bool(current and current.is_copied)
        for name in _ONLY_IF_COPIED:
            self.bar.buttons[name].setVisible(is_copied)
        if current and not is_copied and self.bar.value in _ONLY_IF_COPIED:
            self.bar.show_value("Fields")
        self._heading.setVisible(bool(current))
        self.bar.setVisible(bool(current))
        self._show_notice(current, bool(editor))
        if current:
            self._show_heading(current)
        tab = self._fill_tab(current, editor) if current and editor else self._fill_empty(current)
        if self._stack.indexOf(tab) < 0:
            self._stack.addWidget(tab)
            tab_after(self._retry, tab)
        self._stack.setCurrentWidget(tab)

    def _fill_tab(self, current: TableMapping, editor: MappingEditor) -> QWidget:
        match self.bar.value:
            case "Filter":
                self.filter.show_view(current.entry.view, current.table)
                return self.filter
            case "Dimensions":
                self.dimensions.show_table(editor)
                return self.dimensions
            case "Related":
                self.related.show_tables(self._related, bool(current.summary.endpoint))
                return self.related
            case "Preview":
                self.preview.show_table(current.entry, editor, current.masks)
                return self.preview
            case "Options":
                self.options.show_table(current, editor)
                return self.options
            case "SQL":
                self.sql.show_table(current.entry, editor)
                return self.sql
        self.fields.set_locked(not current.is_copied)
        self.fields.masks = current.masks
        self.fields.show_mapping(editor, current.history, current.types, current.masked_sample)
        self.masks.show_table(current)
        return self.fields

    def _fill_empty(self, current: TableMapping | None) -> QWidget:
        unavailable = self._why_unavailable(current.summary) if current else None
        self._use_closest.setVisible(bool(self._closest))
        self._use_defaults.setVisible(bool(current and current.file_problem and current.table))
        self._retry_empty.setVisible(bool(current and current.bc_problem and not unavailable))
        if not current:
            self.empty.say("table-column", "No table is selected", "Select one to see its fields and set its filter.")
        elif current.bc_problem and not (current.file_problem or self._listing.by_kind):
            self.empty.say("cloud-off-outline", "No fields to show", "They appear once Business Central answers.")
        elif problem := unavailable or current.file_problem or current.bc_problem:
            self.empty.say("alert-outline", problem.what, window_text(problem.step))
        else:
            self.empty.say("timer-sand", "Reading the fields…")
        return self._empty_card

    def _show_heading(self, current: TableMapping) -> None:
        table, entry = current.summary, current.entry
        source = table.endpoint or f"Table {table.id}"
        output = entry.output or (sql_name(current.table.name) if current.table else "")
        facts = [f"{source} → {output}" if current.is_copied and output else source]
        facts += [] if not current.table or current.table.per_company else ["Shared by all companies"]
        self.title.setText(table.name)
        self.facts.setText("  ·  ".join([*facts, *self._listing.marks(table)]))
        self._add.setVisible(not current.is_copied)
        self._copies.setVisible(self._copies.count() > 1)
        companion = self._companion if current.is_copied else None
        self._suggestion.setVisible(bool(companion))
        if companion:
            self._suggestion.setText(f" Add {companion.table.name}".replace("&", "&&"))
            self._suggestion.setAccessibleName(f"Add {companion.table.name}")
            self._suggestion.setToolTip(tooltip(companion.reason))

    def _show_notice(self, current: TableMapping | None, is_editable: bool) -> None:
        has_conflict = bool(current and current.has_conflict)
        for button in self._conflict_buttons:
            button.setVisible(has_conflict)
        problems = (current.bc_problem, current.database_problem, current.dimensions_problem) if current else ()
        self._retry.setVisible(not has_conflict and any(problems))
        if not current:
            self.notice.hide()
        elif has_conflict:
            self.notice.say("warning", f"{current.entry.mapping} was changed outside while you have unsaved edits.")
        elif is_editable and (problem := self._why_unavailable(current.summary) or current.bc_problem):
            self.notice.say("warning", problem.what, sentences("The file is shown as it is, unchecked.", problem.step))
        elif not current.entry.mapping and (problem := current.database_problem):
            caution = "These are the default names. If the table is there under others, an edit renames its columns."
            self.notice.say("warning", problem.what, caution)
        elif problem := current.dimensions_problem:
            self.notice.say("warning", f"The dimensions cannot be offered. {problem.what}", problem.step)
        elif current.table and not current.table.readable:
            self.notice.say("warning", "This account may not read the table.", "Add it to a permission set in BC.")
        elif self._warning and self.bar.value == "Fields":
            self.notice.say("warning", "Take care", self._warning)
        else:
            self.notice.hide()

    def _why_unavailable(self, table: TableSummary) -> Problem | None:
        step: Wording
        if self._listing.lacks_connector and not table.endpoint:
            if closest := self._closest:
                instead = f"Until it is installed, {closest.endpoint} comes closest, with fewer fields."
                step = sentences(instead, closest_api_gaps(table.id))
            else:
                step = "No standard API here has this table. Publish a page or query of it on BC's page Web Services."
            return Problem.of("", f"Table {table.id} needs the connector.", step)
        if not self._listing.is_missing(table):
            return None
        what = f"has no endpoint {table.endpoint}" if table.endpoint else f"no longer has table {table.id}"
        remedy = "publish it, or install its app" if table.endpoint else "or install the app that it came with"
        return Problem("", f"Business Central {what}.", f"Untick it, {remedy}. Its rows stay in the database.")

    @property
    def _closest(self) -> TableSummary | None:
        if self.current and self._listing.lacks_connector and not self.current.summary.endpoint:
            return self._listing.closest_endpoint(self.current.summary.id)
        return None

    @property
    def _companion(self) -> RelatedTable | None:
        return next((r for r in self._related if r.is_companion and not self._listing.is_ticked(r.table)), None)

    def _copy_table(self) -> None:
        if self.current:
            self._listing.tick([self.current.summary], True)

    def _edit_filter(self, view: str) -> None:
        if self.current:
            self.current.edit_entry("view", view)

    def _add_companion(self) -> None:
        if companion := self._companion:
            self._listing.tick([companion.table], True)

    def _take_closest(self) -> None:
        if self.current and (closest := self._closest):
            table = self.current.summary
            self._listing.tick([closest], True)
            self._listing.tick([table], False)
            self._workspace.message_wanted.emit(
                f"Ticked {closest.endpoint}, without the mapping and filter of table {table.id}."
            )

    def _edit_mapping(self, mapping: MappingFile) -> None:
        if self.current:
            self._workspace.set_draft(self.current.with_mapping(mapping))
            self._show()

    def _replace_mapping(self, mapping: MappingFile) -> None:
        """Goes through the Fields tab, so that its Undo takes the step back."""
        if (current := self.current) and (editor := current.editor):
            self.fields.show_mapping(editor, current.history, current.types, current.masked_sample)
            self.fields.replace_with(mapping)

    def _start_from_defaults(self) -> None:
        if self.current and (defaults := self.current.defaults):
            self._edit_mapping(defaults)

    def _resolve_conflict(self, keep_edits: bool) -> None:
        if self.current and (edit := self.current.edit):
            kept = replace(edit, base=self.current.on_disk) if keep_edits else None
            self._workspace.set_draft(self._workspace.draft.with_mapping(edit.path, kept))

    async def _use_file(self) -> None:
        if paths := await files_to_read(self, "Use a mapping file", self._workspace.folder, MAPPING_FILES):
            mapping = await in_thread(lambda _: MappingFile.read(paths[0]))
            self.bar.choose("Fields")
            self._replace_mapping(mapping)

    async def _save_copy(self) -> None:
        if self.current and (editor := self.current.editor):
            suggested = self._workspace.folder / f"{self.current.entry.label.rpartition('/')[2]}.mapping.json"
            if path := await file_to_write(self, "Save a copy of the mapping", suggested, MAPPING_FILES):
                await in_thread(lambda _: editor.mapping.write(path))
                self._workspace.message_wanted.emit(f"Saved {path}.")
