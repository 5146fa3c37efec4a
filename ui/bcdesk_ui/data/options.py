"""The Options tab: a table's name in SQL, its companies, its deleted rows and history, its mapping and its syncing."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from bcdesk.mapping import sql_name
from bcdesk.mapping.editing import MappingEditor
from bcdesk.model.names import is_among, same_name
from bcdesk.model.tables import Table
from bcdesk.project import TableSettings
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.data.syncing import SyncingSummary, adjust_tracking
from bcdesk_ui.data.table_mapping import TableMapping
from bcdesk_ui.widgets.controls import Button, CheckBox, TextField
from bcdesk_ui.widgets.grid import CellCheckBox, Grid, GridCell, GridColumn
from bcdesk_ui.widgets.layout import STRETCH, Card, Form, column, panel, row, scroll_area
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_MOST_COMPANIES_SHOWN = 5


class OptionsTab(QWidget):
    def __init__(self, workspace: Workspace, use_file: Callable[[], object], save_copy: Callable[[], object]) -> None:
        super().__init__()
        self._workspace = workspace
        self._current: TableMapping | None = None
        self._described: object = None
        self._syncing = SyncingSummary()
        self._reader, dialogs = BackgroundWorker(self, self._syncing.show_unknown), BackgroundWorker(self)
        self._output = TextField("SQL table")
        self._output.textEdited.connect(lambda text: self._edit("output", text))
        self._keep = CheckBox("Keep deleted rows, and flag them", lambda keep: self._edit("keep_deleted", keep))
        self._history = CheckBox("Keep history", lambda keep: self._edit("history", keep))
        self._about_history = Paragraph(kind="small", tone="muted")
        ticks = CellCheckBox[str](self._is_copied_for, self._tick_company)
        self._companies = Grid("Companies", [GridColumn("Company", GridCell, 10, 1, ticks=ticks)], plain=True)
        self._file = Paragraph()
        files = row(Button("Use a file…", use_file), Button("Save a copy…", save_copy), STRETCH)
        self._form = Form(self._output)
        self._form.add("Companies", self._companies)
        self._form.add("Deleted rows", self._keep)
        self._form.add("Earlier versions", panel(row(self._history, STRETCH)))
        self._form.add("", self._about_history)
        self._form.add("Mapping file", self._file)
        self._form.add("", panel(files))
        self._settings = Card(self._form)
        self._adjust = Button("Adjust…", lambda: dialogs.start(self._adjust_tracking()), "quiet", "tune")
        syncing = Card(row(Label("Syncing", "heading"), STRETCH, self._adjust), self._syncing)
        self.setLayout(column(scroll_area(column(self._settings, syncing, STRETCH))))

    def show_table(self, current: TableMapping, editor: MappingEditor) -> None:
        self._current, entry, table = current, current.entry, current.table
        self._settings.setVisible(current.is_copied)
        self._adjust.setVisible(bool(current.is_copied and table and table.endpoint))
        self._output.show_text(entry.output)
        self._output.setPlaceholderText(sql_name(table.name) if table else "")
        self._keep.setChecked(entry.keep_deleted)
        self._history.setChecked(entry.history)
        output = entry.output or (sql_name(table.name) if table else "<table>")
        self._about_history.setText(
            f"{output}_history gets each version of a row that a sync saw. Changes between two syncs are not seen."
        )
        self._file.setText(entry.mapping or "None yet, so every stored field is copied.")
        self._show_companies(entry, not table or table.per_company)
        has_flow_fields = any(each.is_included and each.field and each.field.is_flow_field for each in editor.rows)
        key = table, entry.model_copy(update={"output": ""}), has_flow_fields
        if key != self._described:
            self._described = key
            self._reader.cancel()
            self._syncing.show_unknown(current.bc_problem)
            if table:
                self._reader.start(self._describe(table, entry, has_flow_fields))

    async def _adjust_tracking(self) -> None:
        if self._current:
            await adjust_tracking(self, self._current)

    async def _describe(self, table: Table, entry: TableSettings, has_flow_fields: bool) -> None:
        catalog = self._workspace.catalog()
        self._syncing.show_method(await in_thread(lambda _: catalog.method(table, entry, has_flow_fields)))

    def _show_companies(self, entry: TableSettings, is_per_company: bool) -> None:
        offered = self._project_companies()
        names = [*offered, *(name for name in entry.companies if not is_among(name, offered))]
        self._companies.rows.set_rows(names)
        self._companies.setFixedHeight(min(len(names), _MOST_COMPANIES_SHOWN) * self._companies.rowHeight(0) + 4)
        self._form.show_row(self._companies, bool(names and (is_per_company or entry.companies)))

    def _project_companies(self) -> list[str]:
        """A project that names no company copies them all."""
        if self._workspace.draft.companies or not (self._current and self._current.table):
            return list(self._workspace.draft.companies)
        return [company.name for company in self._workspace.catalog().companies]

    def _is_copied_for(self, name: str) -> bool:
        chosen = self._current.entry.companies if self._current else ()
        return not chosen or is_among(name, chosen)

    def _tick_company(self, name: str, ticked: bool) -> None:
        """With all of them ticked the entry names none, so that it also follows a company that is added later."""
        names = self._companies.rows.rows
        chosen = [each for each in names if (ticked if same_name(each, name) else self._is_copied_for(each))]
        if chosen:
            self._edit("companies", () if chosen == self._project_companies() else tuple(chosen))
        else:
            self._workspace.message_wanted.emit(
                "A table needs one company at least. Untick the table to stop its copy."
            )

    def _edit(self, key: str, value: object) -> None:
        if self._current:
            self._current.edit_entry(key, value)
