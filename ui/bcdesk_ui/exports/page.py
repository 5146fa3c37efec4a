"""The Exports page: the project's exports with their last results, and the commands to change and run them."""

from collections.abc import Awaitable, Callable
from functools import partial

from bcdesk.health.concerns import ExportHealth, ExportState
from bcdesk.health.exports import concern_key
from bcdesk.model.errors import BcdeskError
from bcdesk.model.remote import RemoteFile
from bcdesk.project import ExportSettings
from bcdesk.project.timetable import schedules_of_export
from bcdesk.runs.request import RunRequest
from bcdesk.setup.exports import without_export
from bcdesk_ui.background import BackgroundWorker
from bcdesk_ui.exports import server
from bcdesk_ui.exports.editor import ExportEditor
from bcdesk_ui.page import BasePage
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import show_dialog
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, count_cell, grid_card
from bcdesk_ui.widgets.layout import STRETCH, Card, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import ElidedLabel, local_time
from bcdesk_ui.workspace import Workspace

_STATE_STYLES: dict[ExportState, tuple[str, Tone, str]] = {
    "failed": ("Failed", "bad", "close-circle"),
    "overdue": ("Overdue", "warning", "clock-alert-outline"),
    "unwritten": ("Not written yet", "muted", "circle-outline"),
    "written": ("Written", "good", "check-circle"),
}


class ExportsPage(BasePage):
    title = "Files"
    glyph = "file-export-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._results: dict[str, ExportHealth] = {}
        self._schedules: dict[str, str] = {}
        self.concern, self.outcome = Banner(), Banner()
        self._worker = BackgroundWorker(self)
        self._server_worker = BackgroundWorker(self, self.outcome.report)
        self.grid: Grid[ExportSettings] = Grid("Exports", self._columns())
        self.grid.activated.connect(lambda: self._edit(self.grid.current))
        self.grid.current_changed.connect(self._show_selected)
        self.grid.current_changed.connect(self.outcome.hide)
        self._change = Button("Edit…", lambda: self._edit(self.grid.current), glyph="pencil-outline")
        self._remove = Button("Remove", self._remove_selected, glyph="trash-can-outline")
        self._run_all = Button("Export all", self._run, "primary", "play")
        self._password = Button("Password…", partial(self._with_server, server.enter_password), "quiet")
        self._key = Button("Private key…", partial(self._with_server, server.enter_key), "quiet")
        self._host_key = Button("Host key…", partial(self._with_server, self._confirm_host_key), "quiet")
        run_one = Button("Export this", lambda: self._run(self.grid.current), "quiet")
        self._name, self._when = ElidedLabel(kind="strong"), ElidedLabel(tone="muted")
        heading = row((self._name, 1), self._password, self._key, self._host_key, run_one)
        self._details = Card(heading, self._when, self.concern, self.outcome)
        empty = EmptyState()
        empty.say(self.glyph, "No exports yet", "An export writes a table to a CSV, JSON, XML or Excel file.")
        add = Button("Add export…", lambda: self._edit(None), glyph="plus")
        buttons = row(add, self._change, self._remove, STRETCH)
        self.arrange([self._run_all], buttons, (grid_card(self.grid, empty), 1), self._details)
        self.subtitle.setText("Tables that are written to files, on this machine or on an FTP or SFTP server.")
        self.refresh_on(workspace.changed)
        workspace.health.changed.connect(self._show_health)

    def _columns(self) -> list[GridColumn[ExportSettings]]:
        def result(export: ExportSettings) -> ExportHealth:
            return self._results.get(export.name) or ExportHealth(export.name, export.to, "unwritten")

        def state(export: ExportSettings) -> GridCell:
            return GridCell(*_STATE_STYLES[result(export).state]) if export.name in self._results else GridCell("–")

        return [
            GridColumn("Name", lambda export: GridCell(export.name), 12, 1),
            GridColumn("Reads", lambda export: GridCell(export.endpoint or f"Table {export.table}", "muted"), 10, 1),
            GridColumn("Writes", lambda export: GridCell(export.to), 22, 3),
            GridColumn("Last result", state, 15),
            GridColumn("Last written", lambda export: GridCell(local_time(result(export).written) or "–"), 16),
            GridColumn("Rows", lambda export: count_cell(result(export).rows), 8, numeric=True),
        ]

    def on_enter(self) -> None:
        exports, index = self.workspace.draft.exports, max(0, self.grid.currentIndex().row())
        try:
            settings = self.workspace.edited_project().settings
        except BcdeskError:
            self._schedules = {}  # The page that has the mistake shows it.
        else:
            found = {export.name: schedules_of_export(settings, export) for export in exports}
            self._schedules = {name: "; ".join(entry.when for entry in entries) for name, entries in found.items()}
        self.grid.rows.set_rows(exports)
        self.grid.selectRow(min(index, len(exports) - 1))
        self._run_all.setEnabled(bool(exports))
        self._show_selected()
        if exports:
            self.workspace.health.refresh()

    def _show_health(self) -> None:
        health = self.workspace.health.result
        self._results = {export.name: export for export in health.exports} if health else {}
        unwell = [export for export in self._results.values() if export.last_error]
        self.badge_changed.emit(str(len(unwell) or ""), "warning")
        self.grid.rows.repaint()
        self._show_selected()

    def _show_selected(self) -> None:
        export, remote, health = self.grid.current, self._remote, self.workspace.health.result
        self._change.setEnabled(bool(export))
        self._remove.setEnabled(bool(export))
        self._details.setVisible(bool(export))
        if not export:
            return
        self._name.setText(export.name)
        self._when.setText(
            f"{self._schedules.get(export.name) or 'No schedule writes it. Add one on the Schedule page'}."
        )
        self._password.setVisible(remote is not None and not remote.is_anonymous)
        for button in (self._key, self._host_key):
            button.setVisible(remote is not None and remote.scheme == "sftp")
        concerns = (
            concern for concern in (health.concerns if health else ()) if concern.key == concern_key(export.name)
        )
        if concern := next(concerns, None):
            self.concern.say("warning", window_text(concern.cause), concern.step)
        else:
            self.concern.hide()

    @property
    def _remote(self) -> RemoteFile | None:
        export = self.grid.current
        return RemoteFile.parse(export.to) if export and export.is_remote else None

    def _edit(self, old: ExportSettings | None) -> None:
        async def edit() -> None:
            editor = ExportEditor(self, self.workspace.edited_project().settings, old)
            if await show_dialog(editor):
                self.workspace.edit(exports=editor.edited.exports, schedules=editor.edited.schedules)
                if not old:
                    self.grid.selectRow(len(editor.edited.exports) - 1)

        self._worker.start(edit())

    def _remove_selected(self) -> None:
        async def remove(export: ExportSettings) -> None:
            settings = without_export(self.workspace.edited_project().settings, export)
            self.workspace.edit(exports=settings.exports, schedules=settings.schedules)

        if self.grid.current:
            self._worker.start(remove(self.grid.current))

    def _run(self, export: ExportSettings | None = None) -> None:
        self.workspace.run_wanted.emit(RunRequest("export", exports=(export.name,) if export else ()), "")

    def _with_server(self, work: Callable[["ExportsPage", RemoteFile], Awaitable[str]]) -> None:
        async def run(remote: RemoteFile) -> None:
            self.outcome.hide()
            if done := await work(self, remote):
                self.outcome.say("good", done)

        if remote := self._remote:
            self._server_worker.start(run(remote))

    async def _confirm_host_key(self, parent: "ExportsPage", remote: RemoteFile) -> str:
        self.workspace.message_wanted.emit(f"Asking {remote.server} for its host key…")
        return await server.confirm_host_key(parent, self.workspace.folder, remote)
