"""The Handover tab: the documents for people, and after them the scripts."""

import asyncio
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QSizePolicy, QWidget

from bcdesk.bundle.building import Bundle, build_bundle
from bcdesk.bundle.handover import CHECKLIST, DICTIONARY, RUNBOOK
from bcdesk.bundle.scripts import RUN
from bcdesk.bundle.writing import FileChange, plan_changes
from bcdesk.journal.wording import counted
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.names import slug
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.schedule.files import edit_bundle, write_files
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button, ButtonGroup, CheckBox, CodeView, TextField
from bcdesk_ui.widgets.dialogs import file_to_write, show_message
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import GAP, STRETCH, Card, column, panes, row, scroll_area
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_DOCUMENTS = {
    RUNBOOK: ("Runbook", "For IT: what runs, and what to do when it fails."),
    DICTIONARY: ("Data dictionary", "For report builders: every table, view and column."),
    CHECKLIST: ("Checklist", "For IT, before the visit: the accounts and rights needed."),
}
_TYPING_SECONDS = 0.25
_STATES: dict[str, tuple[str, Tone]] = {
    "new": ("Not written", "muted"),
    "current": ("Up to date", "good"),
    "outdated": ("Out of date", "accent"),
    "obsolete": ("Not needed", "accent"),
    "edited": ("Edited", "warning"),
    "conflict": ("Edited, out of date", "bad"),
}
_COLUMNS = [
    GridColumn[FileChange]("File", lambda change: GridCell(change.path.replace("/", "\\")), 18, 1),
    GridColumn[FileChange]("State", lambda change: GridCell(*_STATES[change.state]), 13),
]


class DocumentCard(Card):
    def __init__(self, path: str, open_it: Callable[[], object]) -> None:
        super().__init__()
        title, about = _DOCUMENTS[path]
        self.is_written = False
        """Whether the file can be opened as it is."""
        self._path, self._state, self._open = path, Label(kind="small"), Button("Open", open_it)
        self._open.setAccessibleName(f"Open the {title.lower()}")
        action = row((self._state, 1), self._open)
        self.fill(Label(title, "heading"), (Paragraph(about, tone="muted"), 1), action)
        self.show_state(None)

    def show_state(self, state: str | None) -> None:
        self.is_written = state in ("current", "edited", "conflict")
        # Only writing the dictionary asks the database, so until then nothing shows whether it is up to date.
        is_unchecked = self._path == DICTIONARY and state == "current"
        self._state.say(*(("Written", "good") if is_unchecked else _STATES.get(state or "", ("", "muted"))))
        self._open.setText("Open" if self.is_written or not state else "Write and open")
        self._open.setEnabled(state not in (None, "obsolete"))


class HandoverTab(QWidget):
    def __init__(self, workspace: Workspace, show_page: Callable[[str], object]) -> None:
        super().__init__()
        self._workspace = workspace
        self._texts: dict[str, str] = {}
        self._worker, self._writer = BackgroundWorker(self, self._failed), BackgroundWorker(self)
        self._entries = {
            "contact": TextField("Contact", "Whom IT should call: name, phone, mail"),
            "program": TextField("Path of bcdesk", "Automatic"),
            "folder": TextField("Project folder", "Automatic"),
        }
        for key, entry in self._entries.items():
            entry.textEdited.connect(partial(edit_bundle, workspace, key))
        contact, program, folder = self._entries.values()
        self._buttons = (
            Button("Save as zip…", partial(self.write, as_zip=True), glyph="folder-zip-outline"),
            Button("Write the files", self.write, "primary"),
        )
        self._writer.busy_changed.connect(self._update_buttons)
        self._choose_tables = Button("Choose tables", lambda: show_page("Data"))
        self.outcome, self.problem, self.notice = Banner(), Banner(self._choose_tables), Banner()
        self._documents = {path: DocumentCard(path, partial(self._start_opening, path)) for path in _DOCUMENTS}
        self._style = ButtonGroup({"bcdesk": "Standard", "classic": "BCCL style"}, "chip")
        self._style.chosen.connect(partial(edit_bundle, workspace, "style"))
        self._deletions = CheckBox(
            "Copy deletions from the Change Log", partial(edit_bundle, workspace, "add_deletions_from_change_log")
        )
        self._empty = EmptyState()
        self._empty.say("script-text-outline", "Preparing the scripts…")
        self.grid, self.preview = Grid("Files", _COLUMNS, plain=True), CodeView("Preview")
        self.grid.current_changed.connect(self._show_file)
        scripts = panes("bundle", Qt.Orientation.Horizontal, (grid_card(self.grid, self._empty), 3), (self.preview, 4))
        scripts.setMinimumHeight(140)
        scripts.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        body = column(
            row(*((card, 1) for card in self._documents.values()), gap=GAP),
            row(Label("Scripts", "heading"), self._style, self._deletions, STRETCH, gap=GAP, margins=(0, 6, 0, 0)),
            self.notice,
            row(
                Label("On the server:", tone="muted"),
                *(part for entry in (program, folder) for part in (Label(entry.accessibleName()), (entry, 1))),
            ),
            (scripts, 1),
        )
        heading = row(Label("Contact"), (contact, 1), *self._buttons)
        self.setLayout(column(heading, self.problem, self.outcome, (scroll_area(body), 1)))

    def on_enter(self) -> None:
        if not self._writer.busy:
            self.outcome.hide()
        self.refresh()

    def refresh(self) -> None:
        options = self._workspace.draft.bundle
        self._style.show_value(options.style)
        self._deletions.setChecked(options.add_deletions_from_change_log)
        self._deletions.setVisible(options.style == "classic")
        for key, entry in self._entries.items():
            entry.show_text(getattr(options, key))
        self._worker.start(self._build())

    def write(self, *, as_zip: bool = False) -> None:
        self._writer.start_if_idle(lambda: self._write(as_zip=as_zip))

    async def _write(self, *, as_zip: bool = False) -> bool:
        suggested = self._workspace.folder / f"{slug(self._workspace.name)}-handover.zip"
        target = await file_to_write(self, "Save as zip", suggested, "Zip files (*.zip)") if as_zip else None
        if as_zip and not target:
            return False
        self.outcome.say("muted", "Writing the files…")
        try:
            update = await write_files(self, self._workspace, target)
        finally:
            self.outcome.hide()
        if not update:
            return False
        self.refresh()
        if target:
            warnings = "\n\n".join(map(window_text, update.warnings))
            show_message(self, "good", f"The handover is packed into {target.name}", warnings)
            return True
        written = [file.path for file in update.files if file.status == "written"]
        what = f"Wrote {counted(len(written), 'file')} to the project's folder." if written else "Nothing has changed."
        has_new_times = any(path.endswith(".xml") for path in written)
        self.outcome.say("good", what, "If you use Task Scheduler, install the tasks now." if has_new_times else "")
        if warnings := "\n\n".join(update.dictionary_warnings):
            show_message(self, "warning", "The data dictionary may be incomplete", warnings)
        return True

    def _start_opening(self, path: str) -> None:
        self._writer.start_if_idle(lambda: self._open(path))

    async def _open(self, path: str) -> None:
        if not (self._documents[path].is_written or await self._write()):
            return
        file = self._workspace.folder / path
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(file)):
            raise BcdeskError("file.unreadable", "No browser could be started.", f"Open {file} yourself.")

    async def _build(self) -> None:
        await asyncio.sleep(_TYPING_SECONDS if self._texts else 0)
        project = self._workspace.edited_project()

        def work(control: RunControl) -> tuple[Bundle, list[FileChange]]:
            bundle = build_bundle(project, control)
            return bundle, plan_changes(bundle)

        bundle, changes = await in_thread(work)
        self._texts = {file.path: file.text for file in (*bundle.files, *bundle.mappings)}
        self.problem.hide()
        self._show_changes(changes)
        warnings = [window_text(warning) for warning in bundle.warnings]
        self.notice.report(Problem("", warnings[0], "\n".join(warnings[1:])) if warnings else None, "warning")

    def _failed(self, problem: Problem) -> None:
        is_empty = problem.code == "project.no_tables"
        self._choose_tables.setVisible(is_empty)
        self.problem.report(problem, "accent" if is_empty else "bad")
        self.notice.hide()
        self._empty.say("script-text-outline", "No scripts yet")
        self._show_changes([])

    def _show_changes(self, changes: list[FileChange]) -> None:
        states = {change.path: change.state for change in changes}
        for path, card in self._documents.items():
            card.show_state(states.get(path))
        chosen = self.grid.current.path if self.grid.current else RUN
        self.grid.rows.set_rows([change for change in changes if change.path not in _DOCUMENTS])
        self.grid.select_first(lambda change: change.path == chosen)
        self._show_file()

    def _show_file(self) -> None:
        path = self.grid.current.path if self.grid.current else ""
        self.preview.show_text(self._texts.get(path, "Writing the files removes this one." if path else ""))

    def _update_buttons(self) -> None:
        for button in self._buttons:
            button.setEnabled(not self._writer.busy)
