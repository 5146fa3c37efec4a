"""A table's name and options in the database, and the DDL that would create it."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics import ddl
from bcdesk.mapping import sql_name
from bcdesk.mapping.editing import MappingEditor
from bcdesk.model.errors import Problem
from bcdesk.project import TableSettings
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.widgets.controls import CheckBox, CodeView, TextField
from bcdesk_ui.widgets.layout import column, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label
from bcdesk_ui.workspace import Workspace


class SqlPreview(QWidget):
    edited = Signal(str, object)
    """A key of the table's entry, and its new value."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._lane = BackgroundWorker(self, self._failed)
        self._output = TextField("SQL table")
        self._output.textEdited.connect(lambda text: self.edited.emit("output", text))
        self._keep = CheckBox("Keep deleted rows, and flag them", lambda keep: self.edited.emit("keep_deleted", keep))
        self.problem, self.code = Banner(), CodeView("DDL")
        self.setLayout(column(row(Label("SQL table"), (self._output, 1), self._keep), self.problem, (self.code, 1)))

    def show_table(self, entry: TableSettings, editable: MappingEditor) -> None:
        self._output.show_text(entry.output)
        self._output.setPlaceholderText(sql_name(editable.table.name) if editable.table else "")
        self._keep.setChecked(entry.keep_deleted)
        self._lane.start(self._write(entry, editable))

    async def _write(self, entry: TableSettings, editable: MappingEditor) -> None:
        project, table = self._workspace.as_edited(), editable.table
        if table is None:
            self._failed(
                Problem("", "The columns' types come from Business Central, which has not described the table.")
            )
            return
        self.code.show_text(
            await in_thread(lambda _: ddl.preview(project, table, entry, editable.mapping, editable.known))
        )
        self.problem.hide()

    def _failed(self, problem: Problem) -> None:
        self.code.clear()
        self.problem.report(problem, "warning")
