"""The Files page: the way to import a file, and the project's exports with their last results."""

from functools import partial

from bcdesk.bccl.importing import REPORT_FILE
from bcdesk.health.concerns import ExportHealth, ExportState
from bcdesk.health.exports import concern_key
from bcdesk.model.errors import BcdeskError
from bcdesk.model.writing import Action
from bcdesk.project import ExportSettings
from bcdesk.project.timetable import schedules_of_export
from bcdesk.runs.request import RunRequest
from bcdesk.setup.exports import without_export
from bcdesk_ui.background import BackgroundWorker, in_thread, in_turn
from bcdesk_ui.files.export_dialog import ExportDialog
from bcdesk_ui.files.import_dialog import FileImportDialog
from bcdesk_ui.files.script_report import show_kept_report
from bcdesk_ui.page import BasePage
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import show_dialog
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import STRETCH, Card, column, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.numbers import number_column
from bcdesk_ui.widgets.text import ElidedLabel, Label, local_time, restyle
from bcdesk_ui.workspace import Workspace

_STATE_STYLES: dict[ExportState, tuple[str, Tone, str]] = {
    "failed": ("Failed", "bad", "close-circle"),
    "overdue": ("Overdue", "warning", "clock-alert-outline"),
    "unwritten": ("Not written yet", "muted", "circle-outline"),
    "written": ("Written", "good", "check-circle"),
}


class FilesPage(BasePage):
    title = "Files"
    glyph = "file-export-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._results: dict[str, ExportHealth] = {}
        self._schedules: dict[str, str] = {}
        self._table_names: dict[int, str] = {}
        # Where BC is out of reach, the tables' numbers will do.
        self._namer = BackgroundWorker(self, lambda _: None)
        self.concern = Banner(Button("Check the export…", lambda: self._edit(self.grid.current)))
        self._worker = BackgroundWorker(self)
        self._reader = BackgroundWorker(self)
        self.grid: Grid[ExportSettings] = Grid("Exports", self._columns())
        self.grid.activated.connect(lambda: self._edit(self.grid.current))
        self.grid.current_changed.connect(self._show_selected)
        self._change = Button("Edit…", lambda: self._edit(self.grid.current), glyph="pencil-outline")
        self._remove = Button("Remove", self._remove_selected, glyph="trash-can-outline")
        self._run_all = Button("Export all", self._run, "primary", "play")
        run_one = Button("Export this", lambda: self._run(self.grid.current), "quiet")
        schedule = Button("Schedule…", lambda: self.page_wanted.emit("Schedule/Schedules"), "quiet")
        self._name, self._when = ElidedLabel(kind="strong"), ElidedLabel(tone="muted")
        self._details = Card(row((column(self._name, self._when, gap=0), 1), schedule, run_one), self.concern)
        empty = EmptyState()
        empty.say(self.glyph, "No exports yet", "An export writes a table to a CSV, Excel, JSON or XML file.")
        self._add = Button("Add export…", lambda: self._edit(None), glyph="plus")
        buttons = row(Label("Exports", "heading"), STRETCH, self._add, self._change, self._remove, self._run_all)
        self._report = Button(
            "BCCL import report", lambda: self._worker.start(show_kept_report(self, workspace.folder)), "quiet"
        )
        self.arrange([self._report], self._import_card(), buttons, (grid_card(self.grid, empty), 1), self._details)
        self._report.hide()
        self.subtitle.setText("Files that go into Business Central, and tables that are written to files.")
        self.refresh_on(workspace.changed)
        workspace.health.changed.connect(self._show_health)

    def _import_card(self) -> Card:
        about = ElidedLabel("From CSV, Excel, JSON or XML. A preview comes first.", tone="muted")
        words = column(Label("Into Business Central", "strong"), about, gap=0)
        put = Button("Import a file…", partial(self._write_file, Action.PUT), glyph="import")
        delete = Button("Delete records by a file…", partial(self._write_file, Action.DELETE), "quiet")
        return Card(row((words, 1), delete, put))

    def _columns(self) -> list[GridColumn[ExportSettings]]:
        def result(export: ExportSettings) -> ExportHealth:
            return self._results.get(export.name) or ExportHealth(export.name, export.to, "unwritten")

        def state(export: ExportSettings) -> GridCell:
            return GridCell(*_STATE_STYLES[result(export).state]) if export.name in self._results else GridCell("–")

        return [
            GridColumn("Name", lambda export: GridCell(export.name), 15, 1),
            GridColumn("Reads", lambda export: GridCell(self._source_name(export), "muted"), 17, 2),
            GridColumn("Writes", lambda export: GridCell(export.to), 16, 2),
            GridColumn("Last result", state, 15),
            GridColumn("Last written", lambda export: GridCell(local_time(result(export).written) or "–"), 16),
            number_column("Rows", lambda export: result(export).rows, width=8),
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
        for button in (self._change, self._remove, self._run_all):
            button.setVisible(bool(exports))
        restyle(self._add, "kind", "" if exports else "primary")
        self._show_selected()
        self._reader.start(self._offer_report())
        if exports:
            self.workspace.health.refresh()
        if not self._table_names and any(export.table for export in exports):
            self._namer.start_if_idle(self._read_table_names)

    def _source_name(self, export: ExportSettings) -> str:
        return export.endpoint or self._table_names.get(export.table) or f"Table {export.table}"

    async def _read_table_names(self) -> None:
        catalog = self.workspace.catalog()
        tables = await in_thread(lambda _: catalog.connector_tables())
        self._table_names = {table.id: table.name for table in tables or ()}
        self.grid.rows.repaint()

    def _show_health(self) -> None:
        health = self.workspace.health.result
        self._results = {export.name: export for export in health.exports} if health else {}
        unwell = [export for export in self._results.values() if export.last_error]
        self.badge_changed.emit(str(len(unwell) or ""), "warning")
        self.grid.rows.repaint()
        self._show_selected()

    def _show_selected(self) -> None:
        export, health = self.grid.current, self.workspace.health.result
        self._change.setEnabled(bool(export))
        self._remove.setEnabled(bool(export))
        self._details.setVisible(bool(export))
        if not export:
            return
        self._name.setText(f"{export.name}, to {export.to}")
        self._when.setText(f"{self._schedules.get(export.name) or 'No schedule writes it'}.")
        concerns = (
            concern for concern in (health.concerns if health else ()) if concern.key == concern_key(export.name)
        )
        if concern := next(concerns, None):
            self.concern.say("warning", window_text(concern.cause), concern.step)
        else:
            self.concern.hide()

    def _edit(self, old: ExportSettings | None) -> None:
        async def edit() -> None:
            editor = await in_turn(lambda: ExportDialog(self, self.workspace, old))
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

    def _write_file(self, action: Action) -> None:
        self._worker.start(show_dialog(FileImportDialog(self, self.workspace, action)))

    async def _offer_report(self) -> None:
        self._report.setVisible(await in_thread(lambda _: (self.workspace.folder / REPORT_FILE).exists()))
