"""The line below a table's fields, in which the selected ones are copied, hashed or blanked."""

from collections.abc import Mapping

from PySide6.QtWidgets import QWidget

from bcdesk.journal.wording import counted
from bcdesk.mapping.editing import FieldRow
from bcdesk.model.errors import Problem
from bcdesk.model.names import join_first
from bcdesk.planning.personal import suggested_masks
from bcdesk.project.masks import MaskKind
from bcdesk.setup.masks import mask_suggested, why_refused, with_masks
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.data.table_mapping import TableMapping
from bcdesk_ui.widgets.controls import Button, ButtonGroup
from bcdesk_ui.widgets.grid import Grid
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label, Paragraph, tooltip
from bcdesk_ui.workspace import Workspace

_KINDS: dict[str, MaskKind | None] = {"Copy": None, "Hash": "hash", "Blank": "blank"}
_TIPS = {
    "Copy": "The value is copied as it is",
    "Hash": "The value is replaced by a keyed hash, so equal values still join",
    "Blank": "The column stays, and is empty",
}


class MaskBar(QWidget):
    def __init__(self, workspace: Workspace, grid: Grid[FieldRow]) -> None:
        super().__init__()
        self._workspace, self._grid = workspace, grid
        self._current: TableMapping | None = None
        self._suggested: Mapping[int, MaskKind] = {}
        self._worker = BackgroundWorker(self, self._failed)
        self._choice = ButtonGroup({name: name for name in _KINDS}, "chip")
        self._choice.chosen.connect(self._choose)
        for name, tip in _TIPS.items():
            self._choice.buttons[name].setToolTip(tip)
        self._here = Button("Mask suggested", lambda: self._apply(self._suggested))
        self._everywhere = Button("Mask in all tables", lambda: self._worker.start(self._mask_everywhere()))
        self._everywhere.setToolTip("Masks the likely personal fields of every table that is copied")
        self._worker.busy_changed.connect(lambda *_: self._everywhere.setEnabled(not self._worker.busy))
        self._reason, self._problem = Paragraph(kind="small", tone="muted"), Banner()
        self._problem.hide()
        line = row(Label("Personal data"), self._choice, STRETCH, self._here, self._everywhere, gap=6)
        self.setLayout(column(self._reason, line, self._problem, gap=4))
        grid.selectionModel().selectionChanged.connect(lambda *_: self._show_choice())
        grid.rows.modelReset.connect(self._show_choice)

    def show_table(self, current: TableMapping) -> None:
        if current is not self._current:
            self._problem.hide()
        self._current, table, editor = current, current.table, current.editor
        self.setVisible(bool(current.is_copied and table))
        copied = [field.no for field in editor.rows if field.is_included] if editor else []
        self._suggested = suggested_masks(table, copied, current.masks) if table else {}
        names = [table.by_number[no].name for no in self._suggested] if table else []
        self._here.setEnabled(bool(names))
        self._here.setText(f"Mask {len(names)} suggested" if names else "Mask suggested")
        self._here.setToolTip(tooltip(join_first(names, ", ", 30) or "No other field looks personal by its name"))
        self._show_choice()

    def _refusal(self, field: FieldRow, kind: MaskKind | None) -> str:
        if not (field.field and self._current and self._current.table):
            return f"Business Central has no field {field.name}."
        has_reports = self._workspace.draft.reports.enabled
        return why_refused(self._current.table, field.field, kind, has_reports) if kind else ""

    def _show_choice(self) -> None:
        chosen, masks = self._grid.selected, self._current.masks if self._current else {}
        kinds = {masks.get(field.no) for field in chosen}
        self._choice.show_value(next((name for name, kind in _KINDS.items() if kinds == {kind}), ""))
        reasons = {}
        for name, kind in _KINDS.items():
            reasons[name] = next(filter(None, (self._refusal(field, kind) for field in chosen)), "")
            self._choice.buttons[name].setEnabled(bool(chosen) and not reasons[name])
        self._reason.say_or_hide(reasons["Blank"] or reasons["Hash"])

    def _choose(self, name: str) -> None:
        self._apply({field.no: _KINDS[name] for field in self._grid.selected})

    def _apply(self, changes: Mapping[int, MaskKind | None]) -> None:
        if self._current and (table := self._current.table):
            self._workspace.edit(tables=with_masks(self._workspace.draft.tables, table, changes))

    async def _mask_everywhere(self) -> None:
        self._problem.hide()
        draft, project = self._workspace.draft, self._workspace.edited_project()
        changes = await in_thread(lambda control: mask_suggested(project, (), control, draft.secret or None))
        self._workspace.edit(tables=changes.applied_to(self._workspace.draft.tables))
        if changes.warnings:
            self._problem.say("warning", "Some tables were not looked at.", join_first(changes.warnings, "\n", 2))
        tables = counted(len({each.output for each in changes.fields}), "table")
        masked = f"Masked {counted(len(changes.fields), 'field')} in {tables}. Save to keep that."
        self._workspace.message_wanted.emit(masked if changes.fields else "No other field looks personal by its name.")

    def _failed(self, problem: Problem) -> None:
        self._problem.report(problem)
