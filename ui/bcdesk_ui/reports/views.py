"""The report views with their meaning, and the files that a report builder starts from."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from bcdesk.model.errors import InputError
from bcdesk.model.names import slug
from bcdesk.reporting.catalog import VIEWS, Column, View
from bcdesk.reporting.dictionary.page import write_dictionary
from bcdesk.reporting.powerbi import write_project
from bcdesk.setup.reports import made_views
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.reports.creating import create_reports
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import ask, file_to_write, folder_to_write, show_message
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, WholeText, grid_card
from bcdesk_ui.widgets.layout import STRETCH, column, panel, panes, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Paragraph
from bcdesk_ui.workspace import Workspace, saved_project

_VIEW_COLUMNS = [GridColumn[View]("View", lambda view: GridCell(view.name, tip=view.description), 20, 1)]
_COLUMN_COLUMNS: list[GridColumn[Column]] = [
    GridColumn("Column", lambda each: GridCell(each.name), 19),
    GridColumn("Type", lambda each: GridCell(each.kind.capitalize(), "muted"), 8),
    GridColumn("Meaning", lambda each: GridCell(each.meaning), 24, 1),
]
_FROM_SAVED = "It describes the saved project."


class ViewsTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._worker = BackgroundWorker(self)
        self._problem = Banner()
        self._checker = BackgroundWorker(self, partial(self._problem.report, tone="warning"))
        self._buttons = (
            Button("Write Power BI project…", partial(self._worker.start_if_idle, self._write_power_bi)),
            Button("Write data dictionary…", partial(self._worker.start_if_idle, self._write_dictionary)),
            Button("Update views", lambda: self._worker.start(create_reports(self, workspace))),
        )
        self._worker.busy_changed.connect(self._show_busy)
        self.views, self.columns = Grid("Views", _VIEW_COLUMNS), Grid("Columns", _COLUMN_COLUMNS)
        self._description, self._meaning = Paragraph(), WholeText(self.columns, lambda each: each.meaning)
        detail = panel(column(self._description, (grid_card(self.columns), 1), self._meaning))
        body = panes("report views", Qt.Orientation.Horizontal, (grid_card(self.views), 2), (detail, 5))
        self.setLayout(column(self._problem, (body, 1), row(*self._buttons, STRETCH)))
        self.views.rows.set_rows(VIEWS)
        self.views.current_changed.connect(self._show_view)
        self.views.selectRow(0)

    def refresh(self) -> None:
        """Says so if the database lacks the views, or some of them."""
        self._checker.start(self._check())

    async def _check(self) -> None:
        if project := self._workspace.project:
            await in_thread(lambda _: made_views(project))
        self._problem.hide()

    def _show_busy(self) -> None:
        for button in self._buttons:
            button.setEnabled(not self._worker.busy)

    def _show_view(self) -> None:
        if view := self.views.current:
            self._description.setText(view.description)
            self.columns.rows.set_rows(view.columns)

    async def _write_power_bi(self) -> None:
        if not (project := await saved_project(self, self._workspace, "go on", _FROM_SAVED)):
            return
        if not (folder := await folder_to_write(self, "Choose a folder for the Power BI project", project.folder)):
            return
        try:
            written = await in_thread(lambda _: write_project(project, folder))
        except InputError as error:
            if error.code != "powerbi.edited":
                raise
            text = f"{error.what}\n\nReplace first moves that project to a backup folder."
            if not await ask(self, "Replace the Power BI project?", text, "Replace"):
                return
            written = await in_thread(lambda _: write_project(project, folder, force=True))
        backup = [f"The earlier project is in {written.backup}."] if written.backup else []
        lines = [
            f"Open {written.path} in Power BI Desktop, and choose Refresh.",
            *map(window_text, written.notes),
            *backup,
        ]
        show_message(self, "good", "The Power BI project is written.", "\n\n".join(lines))

    async def _write_dictionary(self) -> None:
        if not (project := await saved_project(self, self._workspace, "go on", _FROM_SAVED)):
            return
        suggested = project.folder / f"{slug(project.name)}-dictionary.html"
        if path := await file_to_write(self, "Write the data dictionary", suggested, "Web pages (*.html)"):
            self._workspace.message_wanted.emit("Writing the data dictionary…")
            if warnings := await in_thread(lambda control: write_dictionary(project, path, control)):
                show_message(self, "warning", f"Wrote {path.name}, with warnings.", "\n\n".join(warnings))
            self._workspace.message_wanted.emit(f"Wrote {path}.")
