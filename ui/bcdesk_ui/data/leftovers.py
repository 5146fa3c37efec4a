"""Keeping or removing columns and companies that are no longer copied, and rows that keep_deleted left."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.diagnostics.leftovers import Leftover, LeftoverChoice, group_leftovers, keep_or_remove, list_leftovers
from bcdesk.model.names import join_first
from bcdesk.project import Project
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import ask, show_dialog
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Paragraph
from bcdesk_ui.workspace import Workspace

_Group = list[Leftover]


def _outputs(group: _Group) -> str:
    return join_first([leftover.output for leftover in group], ", ")


def _state_cell(group: _Group) -> GridCell:
    state = group[0].state
    return GridCell(state.capitalize(), "muted" if state == "kept" else "warning")


_COLUMNS: list[GridColumn[_Group]] = [
    GridColumn("Table", lambda group: GridCell(_outputs(group)), 16, 1),
    GridColumn("Leftover", lambda group: GridCell(group[0].label), 24, 1),
    GridColumn("State", _state_cell, 11),
    GridColumn("Companies", lambda group: GridCell(", ".join(group[0].companies) or "All"), 24, 2),
]
_HELP = (
    "No run updates these values, and Business Central may no longer have them, but reports still see them. "
    "Keep leaves them as they are. Remove empties the column, or deletes the rows."
)


async def review_leftovers(parent: QWidget, workspace: Workspace) -> None:
    """The dialog works on the project as it is saved, and each choice takes effect at once."""
    if workspace.project:
        dialog = LeftoversDialog(parent, workspace.project, workspace.database)
        dialog.decided.connect(workspace.health.refresh)
        try:
            await show_dialog(dialog)
        finally:
            dialog.worker.cancel()


class LeftoversDialog(QDialog):
    decided = Signal()

    def __init__(self, parent: QWidget, project: Project, database: str) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Leftovers")
        self._project, self._database = project, database
        self._outcome = Banner()
        self.worker = BackgroundWorker(self, self._outcome.report)
        self.grid = Grid("Leftovers", _COLUMNS)
        self.grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self._keep = Button("Keep", lambda: self.worker.start(self._decide("keep")))
        self._remove = Button("Remove…", lambda: self.worker.start(self._decide("remove")))
        close = Button("Close", self.reject)
        heading = Paragraph("Leftovers", "heading")
        body = heading, Paragraph(_HELP, tone="muted"), (grid_card(self.grid), 1), self._outcome
        self.setLayout(column(*body, row(self._keep, self._remove, STRETCH, close), gap=10, margins=(20, 18, 20, 16)))
        close.setDefault(True)
        self.resize(760, 400)
        self.grid.current_changed.connect(self._update_buttons)
        self.worker.busy_changed.connect(self._update_buttons)
        self.worker.start(self._read())

    def _update_buttons(self) -> None:
        chosen = None if self.worker.busy else self.grid.current
        self._keep.setEnabled(chosen is not None and chosen[0].state == "undecided")
        self._remove.setEnabled(chosen is not None)

    async def _read(self) -> None:
        groups = group_leftovers(await in_thread(lambda control: list_leftovers(self._project, control=control)))
        self.grid.rows.set_rows(groups)
        if groups:
            self.grid.select_first(lambda group: group[0].state == "undecided")
        else:
            self._outcome.say("good", "Nothing is left over in the project as it is saved.")

    async def _decide(self, choice: LeftoverChoice) -> None:
        group = self.grid.current
        if group is None or (choice == "remove" and not await self._confirm(group)):
            return
        first, outputs = group[0], [leftover.output for leftover in group]
        columns = [first.column] if first.column else []
        flagged_rows, history = first.kind == "flagged_rows", first.kind == "history"
        companies = first.companies if first.kind == "company" else ()
        self._outcome.say("muted", "Keeping…" if choice == "keep" else "Removing…")
        await in_thread(
            lambda control: keep_or_remove(
                self._project, choice, outputs, columns, flagged_rows, companies, control, history
            )
        )
        self.decided.emit()
        self._outcome.say("good", f"{first.label} in {_outputs(group)}: {'kept' if choice == 'keep' else 'removed'}.")
        await self._read()

    async def _confirm(self, group: _Group) -> bool:
        first, details = group[0], f"Database: {self._database}\nThis cannot be undone."
        if first.kind == "column":
            title, verb = f"Empty the column {first.column} of {first.output}?", "Empty"
        elif first.kind == "replaced_field":
            title, verb = f"Empty {first.column} in the rows that were deleted before its field changed?", "Empty"
            details = f"If Business Central only renamed the field, these values are right.\n{details}"
        elif first.kind == "history":
            title, verb = f"Delete the history of {first.output}?", "Delete"
            details = f"Business Central does not have these earlier versions.\n{details}"
        elif first.kind == "company":
            title, verb = f"Delete all rows of {first.companies[0]}?", "Delete"
            details = f"Tables: {_outputs(group)}\n{details}"
        else:
            title, verb = f"Delete the flagged rows of {first.output}?", "Delete"
        return bool(await ask(self, title, details, verb))


class LeftoversNotice(Banner):
    """This banner is visible while a table has leftovers."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(Button("Review leftovers…", lambda: self._reviewer.start(self._review())))
        self._workspace = workspace
        # A database that cannot be read is for Home to report.
        self._poller = BackgroundWorker(self, lambda _: self.hide())
        self._reviewer: BackgroundWorker = BackgroundWorker(self, self.report)

    def refresh(self) -> None:
        if self._workspace.project:
            self._poller.start(self._read(self._workspace.project))

    async def _read(self, project: Project) -> None:
        leftovers = await in_thread(lambda control: list_leftovers(project, control=control))
        undecided = [leftover for leftover in leftovers if leftover.state == "undecided"]
        outputs = join_first(list(dict.fromkeys(leftover.output for leftover in undecided or leftovers)), ", ")
        if undecided:
            self.say("warning", f"Values that no run updates are left in {outputs}. Keep or remove them.")
        elif leftovers:
            self.say("muted", f"Values that no run updates are kept in {outputs}.")
        else:
            self.hide()

    async def _review(self) -> None:
        await review_leftovers(self, self._workspace)
        self.refresh()
