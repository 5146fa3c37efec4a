"""One record in BC beside SQL, with its history and a link to it in BC."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QKeyEvent
from PySide6.QtWidgets import QWidget

from bcdesk.bc.connector.change_log import LogEntry
from bcdesk.diagnostics.trace import Trace, TracedField, trace
from bcdesk.diagnostics.web_client import web_link
from bcdesk.model.errors import InvalidValue, Problem
from bcdesk.model.events import TableCompany
from bcdesk.model.values import time_of
from bcdesk.planning.connect import with_few_retries
from bcdesk.project.address import web_client_address
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.verify.cells import value_cell
from bcdesk_ui.verify.erasing import erase_with_preview
from bcdesk_ui.verify.timeline import TimelineView
from bcdesk_ui.widgets.controls import Button, Tabs, TextField
from bcdesk_ui.widgets.dialogs import MessageDialog, show_dialog
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import column
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.widgets.text import Paragraph, local_time
from bcdesk_ui.workspace import Workspace

_WHY_ADDRESS = (
    "On premises, Business Central has another address in the browser than for web services. Open it in your "
    "browser, and copy the address from there. The project keeps it."
)


def _field_columns(record: Trace | None) -> list[GridColumn[TracedField]]:
    is_pending = bool(record and record.status == "pending")

    def name_cell(field: TracedField) -> GridCell:
        tip = f"{field.label}, in the column {field.column}"
        if not field.differs:
            return GridCell(field.label, "muted", tip=tip)
        if is_pending:
            return GridCell(f"{field.label} (pending)", "accent", "clock-outline", tip)
        return GridCell(field.label, "bad", "not-equal-variant", tip)

    def bc_cell(field: TracedField) -> GridCell:
        return value_cell(field.texts(number_text)[0]) if record and record.in_bc else GridCell("–", "muted")

    def sql_cell(field: TracedField) -> GridCell:
        if not (record and record.in_sql):
            return GridCell("–", "muted")
        return value_cell(field.texts(number_text)[1], field.differs and not is_pending)

    return [
        GridColumn("Field", name_cell, 14, 1),
        GridColumn("In BC", bc_cell, 14, 1),
        GridColumn("In SQL", sql_cell, 14, 1),
    ]


_CHANGE_COLUMNS: list[GridColumn[LogEntry]] = [
    GridColumn("Time (UTC)", lambda entry: GridCell(entry.at[:19], "muted"), 18),
    GridColumn("User", lambda entry: GridCell(entry.user), 10, 1),
    GridColumn("Change", lambda entry: GridCell(entry.kind.capitalize()), 12),
    GridColumn("Field", lambda entry: GridCell(entry.field), 10, 1),
    GridColumn("Before", lambda entry: GridCell(entry.old), 10, 2),
    GridColumn("After", lambda entry: GridCell(entry.new), 10, 2),
]


def _origin(record: Trace) -> str:
    synced = time_of(record.as_of or "")
    parts = [f"Last sync {local_time(synced.timestamp())}."] if synced else []
    if run := record.written_by:
        name = "repair" if run.command == "verify" else run.command
        parts.append(f"Written by the {name} of {local_time(run.started)}, going by when BC changed it.")
    elif record.in_sql:
        parts.append("The logs do not show which run wrote it.")
    return " ".join(parts) + record.remarks


class RecordView(QWidget):
    def __init__(self, workspace: Workspace, back: Callable[[], object]) -> None:
        super().__init__()
        self._workspace = workspace
        self._record: Trace | None = None
        self._worker, self._opener = BackgroundWorker(self, self._failed), BackgroundWorker(self)
        self._open = Button(
            "Open in Business Central", lambda: self._opener.start(self._open_link()), "", "open-in-new"
        )
        self._address = Button("Change address…", lambda: self._opener.start(self._ask_address()), "quiet")
        self._eraser = BackgroundWorker(self)
        self.erase = Button("Erase past…", lambda: self._eraser.start_if_idle(self._erase), "quiet")
        self._eraser.busy_changed.connect(lambda: self.erase.setEnabled(not self._eraser.busy))
        self.timeline = TimelineView()
        self.back = Button("Back", back, glyph="arrow-left")
        self.verdict = Banner(self.back)
        self.fields, self._no_fields = Grid("Record", _field_columns(None)), EmptyState()
        self._changes, self._no_changes = Grid("Changes", _CHANGE_COLUMNS), EmptyState()
        parts = {
            "Fields": grid_card(self.fields, self._no_fields),
            "History": self.timeline,
            "Changes": grid_card(self._changes, self._no_changes),
        }
        self._tabs = Tabs(parts, self.erase, self._address, self._open)
        self.setLayout(column(self.verdict, (self._tabs, 1)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.back.click()
        else:
            super().keyPressEvent(event)

    def look_up(self, place: TableCompany, key: Sequence[str]) -> None:
        self._show(None)
        self._tabs.bar.choose("Fields")
        self._no_fields.say("text-search", "Reading both sides…")
        self.verdict.say("accent", f"Looking up {place.output} {', '.join(key)}…")
        self._worker.start(self._trace(place, key))

    async def _trace(self, place: TableCompany, key: Sequence[str]) -> None:
        project = with_few_retries(self._workspace.edited_project())
        record = await in_thread(lambda _: trace(project, place.output, key, place.company or None))
        if record.is_wrong:
            self.verdict.say("bad", record.finding, _origin(record))
        else:
            self.verdict.say("good" if record.status == "equal" else "accent", record.finding, _origin(record))
        self._no_fields.say("text-search", "The record is on neither side")
        self._show(record)
        if record.history and not record.fields:
            self._tabs.bar.choose("History")

    async def _erase(self) -> None:
        if not (record := self._record):
            return
        system_id = self.timeline.chosen_id if self.timeline.isVisible() else ""
        result = await erase_with_preview(self, self._workspace, record, system_id or record.system_id)
        if result and self._record is record:
            self.look_up(TableCompany(record.output, record.company), record.key)

    def _show(self, record: Trace | None) -> None:
        self._record = record
        fields = sorted(record.fields, key=lambda field: not field.differs) if record else []
        self.fields.rows.set_columns(_field_columns(record), fields)
        self._changes.rows.set_rows(record.change_log if record else [])
        self._no_changes.say("history", "Nothing in BC's Change Log", record.change_log_problem if record else "")
        self.timeline.show_record(record)
        self.erase.setVisible(bool(record and (record.system_id or record.in_bc)))
        self._open.setVisible(bool(record and record.link_query))
        self._address.setVisible(bool(record and record.link_query and self._workspace.draft.web_client))

    def _failed(self, problem: Problem) -> None:
        self._no_fields.say("alert-outline", "The record could not be read")
        self.timeline.empty.say("alert-outline", "The record could not be read")
        self.verdict.report(problem)

    def _link(self) -> str:
        source = self._workspace.connection_project().settings.source
        return web_link(source, self._record.link_query) if self._record else ""

    async def _open_link(self) -> None:
        if not self._link():
            await self._ask_address()
        if link := self._link():
            QDesktopServices.openUrl(QUrl(link))

    async def _ask_address(self) -> None:
        workspace, typed, mistake = self._workspace, self._workspace.draft.web_client, ""
        while True:
            entry = TextField("Address in the browser", "https://server/BC")
            entry.setText(typed)
            extra = [entry, Paragraph(mistake, tone="bad")] if mistake else [entry]
            dialog = MessageDialog(
                self, "accent", "Where do you open Business Central?", _WHY_ADDRESS, ["Save"], extra=extra
            )
            dialog.buttons[1].setDefault(True)
            entry.setFocus()
            if not await show_dialog(dialog):
                return
            typed = entry.text()
            try:
                address = web_client_address(typed)
                break
            except InvalidValue:
                mistake = "That is not a web address. It must begin with https:// or http://."
        has_other_edits = workspace.is_edited
        workspace.edit(web_client=address)
        self._address.setVisible(bool(address))
        # Other edits are the user's to save, and the address then waits with them.
        if not has_other_edits:
            await workspace.save()
