"""The grid of a mapping's fields, with its undo history and its dialog for renaming many columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from textwrap import shorten
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.journal.wording import counted
from bcdesk.mapping import MappingFile
from bcdesk.mapping.editing import FieldRow, MappingEditor, keeping_validation
from bcdesk.model.errors import Problem
from bcdesk_ui.background import BackgroundWorker
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button, CheckBox, DropDown, SearchField, TextField, new_action
from bcdesk_ui.widgets.dialogs import show_dialog
from bcdesk_ui.widgets.grid import CellCheckBox, CellEditor, Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import STRETCH, Form, column, panel, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import Label, Paragraph, shown_number

_NAME_STYLES: dict[str, Callable[[FieldRow], str]] = {
    "As they are": lambda field: field.column,
    "Search_Name": lambda field: field.default,
    "SearchName": lambda field: "".join(word[:1].upper() + word[1:] for word in field.default.split("_")),
    "search_name": lambda field: field.default.lower(),
    "Search Name": lambda field: field.name,
}
_CAUTION = "A column that the database already has is renamed by the next run, and reports that use it must follow."
_FLAGS = {"validate_on_insert": "Insert", "validate_on_modify": "Modify", "validate_on_delete": "Delete"}
_FLAGS_TIP = "Business Central then runs its own checks on each record, as it does for a user."
_TICK_PIXELS = 28
_MASKED = {"hash": "Hashed", "blank": "Blanked"}
_LEVELS: dict[str, tuple[Tone, str]] = {"error": ("bad", "close-circle"), "warning": ("warning", "alert")}


class RenameDialog(QDialog):
    def __init__(self, parent: QWidget, rows: Sequence[FieldRow]) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Rename columns")
        self.rows = rows
        self._style = DropDown("Style", list(_NAME_STYLES))
        self._find, self._replacement, self._prefix = TextField("Replace"), TextField("With"), TextField("Prefix")
        columns = [
            GridColumn[FieldRow]("Now", lambda field: GridCell(field.column, "muted"), 20, 1),
            GridColumn("Then", self._new_name_cell, 20, 1),
        ]
        self._grid = Grid("New names", columns)
        self._grid.rows.set_rows(rows)
        self._style.currentIndexChanged.connect(lambda _: self._grid.rows.repaint())
        for entry in (self._find, self._replacement, self._prefix):
            entry.textChanged.connect(lambda _: self._grid.rows.repaint())
        form = Form(self._style)
        form.add("Replace", panel(row(self._find, Label("with"), self._replacement)))
        form.add("Prefix", self._prefix)
        accept = Button("Rename", self.accept, "primary")
        heading = Label(f"Rename {counted(len(rows), 'column')}", "heading")
        buttons = row(STRETCH, accept, Button("Cancel", self.reject))
        parts = (heading, form, (grid_card(self._grid), 1), Paragraph(_CAUTION, "small", "muted"), buttons)
        self.setLayout(column(*parts, gap=10, margins=(20, 16, 20, 16)))
        accept.setDefault(True)
        self.resize(600, 460)

    @property
    def rule(self) -> Callable[[FieldRow], str]:
        style, find = _NAME_STYLES[self._style.currentText()], self._find.text()
        replacement, prefix = self._replacement.text(), self._prefix.text()
        return lambda field: prefix + (style(field).replace(find, replacement) if find else style(field))

    def _new_name_cell(self, field: FieldRow) -> GridCell:
        name = self.rule(field)
        return GridCell(name, "muted" if name == field.column else "accent")


class UndoHistory:
    def __init__(self) -> None:
        self.earlier: list[MappingFile] = []
        self.later: list[MappingFile] = []
        self.present: MappingFile | None = None
        """The mapping after the last edit. If something else changes it, the history is dropped to keep that change."""
        self.typing: object = None
        """The cell that is being typed in. All its keystrokes make one undo step."""


class FieldEditor(QWidget):
    edited = Signal(object)
    """Carries the new mapping. The owner of this editor keeps it, and passes it back to `show_mapping`."""

    def __init__(self, name: str, *, has_details: bool = False) -> None:
        """With `has_details`, the owner gives SQL types and samples."""
        super().__init__()
        self._has_details = has_details
        self._shows_flags, self._is_locked = False, False
        self._widest = 0, 0
        self._measured: tuple[list[str], list[str]] = [], []
        self.editor = MappingEditor(MappingFile(""))
        self._history = UndoHistory()
        self._types: Mapping[int, str] = {}
        self._sample: Mapping[int, str] = {}
        self.masks: Mapping[int, str] = {}
        """The kind of mask that each masked field has. The owner sets it before `show_mapping`."""
        self._worker = BackgroundWorker(self)
        self.search = SearchField("Search fields", "Search")
        self.search.textChanged.connect(self._list_fields)
        self._has_numbers = True
        self.grid = Grid(name, self._columns())
        self.grid.current_changed.connect(self._show_note)
        self.undo = new_action(self, "Undo", partial(self._step_history, backwards=True), "Ctrl+Z")
        self.redo = new_action(self, "Redo", partial(self._step_history, backwards=False), "Ctrl+Y")
        self.addActions([self.undo, self.redo])
        self._flags = {key: CheckBox(text, partial(self._set_flag, key)) for key, text in _FLAGS.items()}
        for tick in self._flags.values():
            tick.setToolTip(_FLAGS_TIP)
        self.problem, self.note, self.count = Banner(), Paragraph(kind="small"), Label(kind="small", tone="muted")
        self.facts = Paragraph(kind="small", tone="muted")
        self._all = Button(
            "Select all", lambda: self._commit(self.editor.with_fields(self._listed_rows, costly_too=False))
        )
        self._all.setToolTip("Ticks the fields that are listed, except FlowFields, Blobs, media and dimensions")
        none = Button("Select none", lambda: self._commit(self.editor.without_fields(self._listed_rows)))
        rename = Button("Rename…", lambda: self._worker.start(self._rename()))
        undoing = (Button.of(self.undo, glyph="undo").icon_only(), Button.of(self.redo, glyph="redo").icon_only())
        self._tools = panel(row(self._all, none, rename, *undoing, gap=4))
        self._events = panel(row(Label("Run the table's triggers on"), *self._flags.values(), STRETCH, gap=12))
        self._events.hide()
        self._empty = EmptyState()
        self._empty.say("magnify", "No field matches", "Try part of a name, or a number.")
        about = column(row((self.facts, 1), column(self.count, STRETCH)), self.note, gap=1)
        tools, fields = row((self.search, 1), self._tools, gap=4), grid_card(self.grid, self._empty)
        self._column = column(tools, self.problem, (fields, 1), about, self._events, gap=6)
        self.setLayout(self._column)

    def add_below(self, widget: QWidget) -> None:
        self._column.addWidget(widget)

    def show_flags(self, is_shown: bool) -> None:
        """The Validate flags count only for an import into BC. While they are hidden, every edit keeps them."""
        self._shows_flags = is_shown
        self._events.setVisible(is_shown)
        self.grid.rows.set_columns(self._columns(), self._listed_rows)

    def set_locked(self, is_locked: bool) -> None:
        """The fields of a table that is not copied can only be looked at."""
        if is_locked != self._is_locked:
            self._is_locked = is_locked
            self._tools.setVisible(not is_locked)
            self.grid.rows.set_columns(self._columns(), self._listed_rows)

    def show_mapping(
        self, editor: MappingEditor, history: UndoHistory, types: Mapping[int, str], sample: Mapping[int, str]
    ) -> None:
        if history.present != editor.mapping:
            history.earlier, history.later, history.typing = [], [], None
        self.editor, self._history, self._types, self._sample = editor, history, types, sample
        self._measure()
        has_numbers = any(shown_number(field.source_no) for field in editor.rows)
        if self._has_numbers != has_numbers:
            self._has_numbers = has_numbers
            self.grid.rows.set_columns(self._columns(), [])
        for key, tick in self._flags.items():
            tick.setChecked(getattr(editor.mapping, key))
        self.undo.setEnabled(bool(history.earlier) and not self._is_locked)
        self.redo.setEnabled(bool(history.later) and not self._is_locked)
        self._all.setEnabled(editor.table is not None)
        general = next((finding for finding in editor.findings if finding.index is None), None)
        self.problem.report(Problem.of(general.code, general.what, general.fix) if general else None)
        errors, rows = sum(field.level == "error" for field in editor.rows), editor.rows
        copied = f"{sum(field.is_included for field in rows)} of {len(rows)} fields copied"
        if self._is_locked:
            copied = counted(len(rows), "field")
        self.count.say(f"{copied}, {counted(errors, 'error')}" if errors else copied, "bad" if errors else "muted")
        self._list_fields()

    def replace_with(self, mapping: MappingFile) -> None:
        """The replacement is one step that can be undone."""
        self._commit(mapping.numbered_for(self.editor.table))

    def _measure(self) -> None:
        texts = [_name_cell(field).text for field in self.editor.rows], [field.column for field in self.editor.rows]
        # The columns stay put under an open editor.
        if texts != self._measured and self.grid.state() != Grid.State.EditingState:
            width = self.grid.fontMetrics().horizontalAdvance
            names, columns = (max(map(width, each), default=0) for each in texts)
            self._measured, self._widest = texts, (names, columns)
            self.grid.fit_columns()

    @property
    def _listed_rows(self) -> list[FieldRow]:
        return self.grid.rows.rows

    def _columns(self) -> list[GridColumn[FieldRow]]:
        typing = CellEditor[FieldRow](lambda field: field.index is not None and not self._is_locked, self._set_name)
        validate = CellCheckBox[FieldRow](
            lambda field: None if field.index is None else field.validate, self._set_validate
        )
        tick_room = 0 if self._has_numbers else _TICK_PIXELS
        flags = [GridColumn[FieldRow]("Validate", lambda field: GridCell(), 8, ticks=validate)]
        details: list[GridColumn[FieldRow]] = [
            GridColumn("SQL type", self._sql_type_cell, 14, optional=4),
            GridColumn("Sample", lambda field: _muted_cell(self._sample.get(field.no, "")), 12, 3, optional=3),
        ]
        columns: list[GridColumn[FieldRow]] = [
            GridColumn("No.", lambda field: _muted_cell(shown_number(field.source_no)), 4, longest=self._number_width),
            GridColumn("Field", self._field_cell, 12, 1, longest=lambda: self._widest[0] + tick_room),
            GridColumn("Type", _type_cell, 10, optional=2),
            GridColumn("SQL name", _sql_name_cell, 20, 1, typing=typing, longest=lambda: self._widest[1]),
            *(details if self._has_details else ()),
            *(flags if self._shows_flags else ()),
            GridColumn("Note", self._mask_or_note_cell, 11, optional=1),
        ]
        first, *others = columns if self._has_numbers else columns[1:]
        return [first if self._is_locked else replace(first, ticks=CellCheckBox(self._is_ticked, self._tick)), *others]

    def _number_width(self) -> int:
        digits = max((len(shown_number(field.source_no)) for field in self.editor.rows), default=0)
        return _TICK_PIXELS + self.grid.fontMetrics().horizontalAdvance("0" * digits)

    def _field_cell(self, field: FieldRow) -> GridCell:
        """This column is never hidden, so it also shows which fields are masked, and which perhaps should be."""
        cell = _name_cell(field)
        if kind := self.masks.get(field.no):
            return replace(cell, tone="accent", glyph="eye-off-outline", tip=f"{cell.text}: {_MASKED[kind]}")
        if self._has_details and field.is_personal and field.is_included:
            return replace(cell, glyph="account-group-outline", tip=f"{cell.text}: May be personal data")
        return cell

    def _mask_or_note_cell(self, field: FieldRow) -> GridCell:
        kind = self.masks.get(field.no)
        return GridCell(_MASKED[kind], "accent") if kind and not field.level else _note_cell(field)

    def _sql_type_cell(self, field: FieldRow) -> GridCell:
        return _muted_cell(self._types.get(field.no, "") if field.is_included else "")

    def _list_fields(self, *_: object) -> None:
        words = self.search.text().casefold().split()
        found = [field for field in self.editor.rows if _matches(field, words)]
        # A row that is being renamed must not leave the search under the cursor.
        if self.grid.state() == Grid.State.EditingState:
            listed = {field.no for field in self._listed_rows}
            found = [field for field in self.editor.rows if field.no in listed]
        self.grid.rows.update_rows(found, lambda field: field.no)
        self._show_note()

    def _show_note(self) -> None:
        chosen = self.grid.current
        tone = _LEVELS.get(chosen.level if chosen else "", ("muted", ""))[0]
        advice = _advice(chosen) if chosen and chosen.note else " "
        if chosen and not chosen.level and (kind := self.masks.get(chosen.no)):
            advice = f"{_MASKED[kind]} before it reaches the database, a log or a file."
        self.note.say(advice, tone)
        if not chosen:
            self.facts.setText("Select a field to see its type and advice.")
            return
        sql_type, sample = self._sql_type_cell(chosen).text, self._sample.get(chosen.no, "")
        types = " → ".join(filter(None, (_type_cell(chosen).text, sql_type)))
        self.facts.setText("  ·  ".join(filter(None, (chosen.name, types, shorten(sample, 40, placeholder="…")))))

    def _is_ticked(self, field: FieldRow) -> bool | None:
        return None if not field.is_included and field.field and field.field.why_unavailable else field.is_included

    def _tick(self, field: FieldRow, ticked: bool) -> None:
        """A tick in one of several selected rows counts for them all."""
        chosen = self.grid.selected if field in self.grid.selected else [field]
        self._commit(self.editor.with_fields(chosen) if ticked else self.editor.without_fields(chosen))

    def _set_name(self, field: FieldRow, text: str) -> None:
        self._commit(self.editor.with_names([field], lambda _: text), typing=field.index)

    def _set_validate(self, field: FieldRow, ticked: bool) -> None:
        self._commit(self.editor.with_validation(field, ticked))

    def _set_flag(self, key: str, ticked: Any) -> None:
        self._commit(replace(self.editor.mapping, **{key: ticked}))

    async def _rename(self) -> None:
        chosen = self.grid.selected if len(self.grid.selected) > 1 else self._listed_rows
        dialog = RenameDialog(self, [field for field in chosen if field.index is not None])
        if await show_dialog(dialog):
            self._commit(self.editor.with_names(dialog.rows, dialog.rule))

    def _commit(self, mapping: MappingFile, typing: object = None) -> None:
        history = self._history
        if not self._shows_flags:
            mapping = keeping_validation(mapping, [*history.earlier, self.editor.mapping])
        if mapping != self.editor.mapping:
            if typing is None or typing != history.typing:
                history.earlier.append(self.editor.mapping)
            history.later, history.typing, history.present = [], typing, mapping
            self.edited.emit(mapping)

    def _step_history(self, backwards: bool) -> None:
        self.grid.setFocus()  # This closes an open editor, which would put its text back.
        history = self._history
        source, target = (history.earlier, history.later) if backwards else (history.later, history.earlier)
        target.append(self.editor.mapping)
        history.typing, history.present = None, source.pop()
        self.edited.emit(history.present)


def _matches(field: FieldRow, words: Sequence[str]) -> bool:
    return all(word in f"{shown_number(field.source_no)} {field.name} {field.column}".casefold() for word in words)


def _advice(field: FieldRow) -> str:
    """The checks name the member of a mapping file, which the grid shows under another title."""
    return window_text(field.note).replace("MappedName", "SQL name")


def _muted_cell(text: str) -> GridCell:
    return GridCell(text, "muted")


def _name_cell(field: FieldRow) -> GridCell:
    """A dimension's code comes first, so that a narrow column still shows it."""
    code = field.field.dimension if field.field else ""
    return GridCell(f"{code} (dimension)" if code else field.name, "text" if field.is_included else "muted")


def _type_cell(field: FieldRow) -> GridCell:
    return _muted_cell(field.field.type_name if field.field else "")


def _sql_name_cell(field: FieldRow) -> GridCell:
    """This column is never hidden, so it also shows that a field has a mistake, or why it is left out."""
    tip = _advice(field)
    if field.level:
        return GridCell(field.column, *_LEVELS[field.level], tip)
    if field.is_included:
        return GridCell(field.column)
    has_reason = field.field and field.field.why_left_out
    return GridCell(f"Left out: {field.label}" if has_reason else "", "muted", tip=tip)


def _note_cell(field: FieldRow) -> GridCell:
    tone = _LEVELS.get(field.level, ("muted", ""))[0]
    text = field.label if field.is_included or field.level else ""
    return GridCell(text, tone, "lock-outline" if field.is_required and not field.level else "", _advice(field))
