"""Choosing dimensions as columns, for one table or for all that have a dimension set."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.mapping import MappingFile
from bcdesk.mapping.editing import FieldRow, MappingEditor, main_set_field, set_fields
from bcdesk.model.names import join_first
from bcdesk.planning.connect import with_few_retries
from bcdesk.project import Project
from bcdesk.setup.dimensions import AddedDimensions, plan_dimensions
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import show_dialog, show_message
from bcdesk_ui.widgets.grid import CellCheckBox, Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.notices import EmptyState
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_ABOUT = "Each table with a dimension set gets a column for each one that you tick."


class DimensionsTab(QWidget):
    edited = Signal(object)
    """Carries the new mapping."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._editor = MappingEditor(MappingFile(""))
        worker = BackgroundWorker(self)
        ticks = CellCheckBox[FieldRow](lambda field: field.is_included, self._tick)
        columns = [
            GridColumn[FieldRow]("Code", lambda field: GridCell(_code(field)), 18, 1, ticks=ticks),
            GridColumn("Name", self._name_cell, 16, 2),
            GridColumn[FieldRow]("SQL name", lambda field: GridCell(field.column), 16, 1),
        ]
        self.grid, self.empty = Grid("Dimensions", columns), EmptyState()
        self._every = Button("Add to all tables…", lambda: worker.start(add_dimensions(self, workspace)))
        about = Paragraph("Each dimension that you tick becomes a column.", tone="muted")
        self.setLayout(column(row((about, 1), self._every), (grid_card(self.grid, self.empty), 1), gap=6))

    def show_table(self, editor: MappingEditor) -> None:
        self._editor, table = editor, editor.table
        self.grid.rows.update_rows([field for field in editor.rows if field.is_dimension], lambda field: field.no)
        self._every.setVisible(bool(table and not table.endpoint))
        if not table:
            self.empty.say("cloud-off-outline", "No dimensions to show", "They appear once Business Central answers.")
        elif table.endpoint:
            self.empty.say("table-off", "An endpoint has no dimension sets", "Copy the table itself to get them.")
        elif not set_fields(table):
            self.empty.say("table-off", f"{table.name} has no dimension set", "Entries and documents have one.")
        else:
            self.empty.say("table-off", "No dimensions", "None were found in the project's companies.")

    def _name_cell(self, field: FieldRow) -> GridCell:
        name, table = self._editor.dimensions.get(_code(field), ""), self._editor.table
        source = table.by_number.get(field.source_no) if table and field.source_no != main_set_field(table) else None
        return GridCell(f"{name} ({source.name})" if source else name, "muted")

    def _tick(self, field: FieldRow, ticked: bool) -> None:
        self.edited.emit(self._editor.with_fields([field]) if ticked else self._editor.without_fields([field]))


def _code(field: FieldRow) -> str:
    return field.field.dimension if field.field else field.name


class DimensionsDialog(QDialog):
    def __init__(self, parent: QWidget, names: Mapping[str, str]) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Dimensions")
        self.ticked = dict.fromkeys(names, False)
        ticks = CellCheckBox[str](self.ticked.get, lambda code, ticked: self._tick({code: ticked}))
        columns = [
            GridColumn[str]("Code", GridCell, 20, 1, ticks=ticks),
            GridColumn[str]("Name", lambda code: GridCell(names[code], "muted"), 20, 1),
        ]
        self._grid = Grid("Dimensions", columns)
        self._grid.rows.set_rows(list(names))
        self._add = Button("Add to all tables", self.accept, "primary")
        every = Button("Select all", lambda: self._tick(dict.fromkeys(names, True)))
        buttons = row(every, STRETCH, self._add, Button("Cancel", self.reject))
        parts = (Label("Add dimensions", "heading"), Paragraph(_ABOUT), (grid_card(self._grid), 1), buttons)
        self.setLayout(column(*parts, gap=10, margins=(20, 16, 20, 16)))
        self._add.setDefault(True)
        self._tick({})
        self.resize(540, 420)

    def _tick(self, changes: Mapping[str, bool]) -> None:
        self.ticked.update(changes)
        self._grid.rows.repaint()
        self._add.setEnabled(any(self.ticked.values()))


async def add_dimensions(parent: QWidget, workspace: Workspace) -> None:
    """The mappings change in the draft, so they can be looked at and discarded before they are saved."""
    catalog = workspace.catalog()
    if not (names := await in_thread(lambda _: catalog.dimensions())):
        show_message(parent, "warning", "No dimensions", "The project's companies have none in Business Central.")
        return
    dialog = DimensionsDialog(parent, names)
    if not await show_dialog(dialog):
        return
    codes = [code for code, is_ticked in dialog.ticked.items() if is_ticked]
    added = draft = None
    # The window stays usable while BC is asked, and an edit made meanwhile must not be lost.
    while added is None or draft != workspace.draft:
        draft = workspace.draft
        added = await in_thread(partial(_plan, workspace.edited_project(), codes, draft.secret))
    workspace.set_draft(added.applied_to(workspace.draft))
    if not added.edits:
        show_message(parent, "good", "Nothing to add", " ".join(["The tables have them already.", *added.warnings]))
        return
    tables = join_first([table.output for table in added.tables if table.columns], ", ", 12)
    text = "\n\n".join([f"They were added to {tables}. Once you save, the next syncs fill them.", *added.warnings])
    show_message(parent, "good", "Dimension columns added", text)


def _plan(project: Project, codes: list[str], secret: str, _: object) -> AddedDimensions:
    return plan_dimensions(with_few_retries(project), codes, secret or None)
