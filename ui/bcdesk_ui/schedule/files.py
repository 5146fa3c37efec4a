"""The bundle's options, a preview of each of its files, and writing them."""

import asyncio
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QTextBrowser, QWidget

from bcdesk.bundle.building import Bundle, build_bundle
from bcdesk.bundle.handover import DICTIONARY
from bcdesk.bundle.updating import BundleUpdate, update_bundle
from bcdesk.bundle.writing import EditedFiles, FileChange, OnEdit, plan_changes
from bcdesk.model.control import RunControl
from bcdesk.model.errors import Problem
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import ButtonGroup, CheckBox, CodeView, TextField
from bcdesk_ui.widgets.dialogs import ask
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import column, panes, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import Label
from bcdesk_ui.workspace import Workspace, saved_project

_CHOICES: dict[str, OnEdit] = {"Keep my edits": "keep", "Replace": "replace"}
_ABOUT_DICTIONARY = (
    "<p>The data dictionary describes each table, view and column. Writing the bundle brings it up to date.</p>"
    "<p>It is too long to show here. Open it from the project's folder, in a browser.</p>"
)
_TYPING_SECONDS = 0.25
_STATES: dict[str, tuple[str, Tone]] = {
    "new": ("Not written", "muted"),
    "current": ("Up to date", "good"),
    "outdated": ("To update", "accent"),
    "obsolete": ("To remove", "accent"),
    "edited": ("Edited", "warning"),
    "conflict": ("Edited, old", "bad"),
}


async def write_files(parent: QWidget, workspace: Workspace, zip_file: Path | None = None) -> BundleUpdate | None:
    project = await saved_project(parent, workspace, "go on", "The scripts run the saved project.")
    if not project:
        return None
    try:
        update = await in_thread(lambda control: update_bundle(project, None, "stop", zip_file, control))
    except EditedFiles as edited:
        text = "\n".join([*edited.paths, "", "If they are replaced, a copy of each stays beside it, ending in .bak."])
        choice = await ask(parent, "These files were edited, or are not bcdesk's", text, *_CHOICES)
        if not choice:
            return None
        update = await in_thread(lambda control: update_bundle(project, None, _CHOICES[choice], zip_file, control))
    await workspace.check_file()
    return update


def edit_bundle(workspace: Workspace, key: str, value: object) -> None:
    workspace.edit(bundle=workspace.draft.bundle.model_copy(update={key: value}))


class BundleTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._texts: dict[str, str] = {}
        self._worker = BackgroundWorker(self, self._failed)
        self._style = ButtonGroup({"bcdesk": "One process", "classic": "Classic BCCL lines"})
        self._style.chosen.connect(partial(edit_bundle, workspace, "style"))
        self._deletions = CheckBox("Add deletions", partial(edit_bundle, workspace, "add_deletions_from_change_log"))
        self._deletions.setToolTip("A changelog line for each table, as with AddDeletionsFromChangeLog")
        self._entries = {
            "program": TextField("Program", "This bcdesk"),
            "folder": TextField("Folder on the server", "This one"),
            "contact": TextField("Contact", "Whom the runbook tells IT to call"),
        }
        for key, entry in self._entries.items():
            entry.textEdited.connect(partial(edit_bundle, workspace, key))
        self.notice, self._empty = Banner(), EmptyState()
        self._empty.say("script-text-outline", "No files to show")
        columns = [
            GridColumn[FileChange]("File", lambda change: GridCell(change.path.replace("/", "\\")), 20, 1),
            GridColumn[FileChange]("State", lambda change: GridCell(*_STATES[change.state]), 9),
        ]
        self.grid = Grid("Files", columns, plain=True)
        self.grid.current_changed.connect(self._show_file)
        self.preview, self._page, self._stack = CodeView("Preview"), QTextBrowser(), QStackedWidget()
        self._page.setAccessibleName("Preview")
        self._page.setOpenLinks(False)
        self._stack.addWidget(self.preview)
        self._stack.addWidget(self._page)
        listing = grid_card(self.grid, self._empty)
        program, folder, contact = self._entries.values()
        options = row(self._style, self._deletions, Label("Program"), (program, 1), Label("Folder"), (folder, 1))
        body = panes("bundle", Qt.Orientation.Horizontal, (listing, 2), (self._stack, 4))
        self.setLayout(column(options, row(Label("Contact"), (contact, 1)), self.notice, (body, 1)))

    def refresh(self) -> None:
        options = self._workspace.draft.bundle
        self._style.show_value(options.style)
        self._deletions.setChecked(options.add_deletions_from_change_log)
        self._deletions.setVisible(options.style == "classic")
        for key, entry in self._entries.items():
            entry.show_text(getattr(options, key))
        self._worker.start(self._build())

    async def _build(self) -> None:
        await asyncio.sleep(_TYPING_SECONDS if self._texts else 0)
        project = self._workspace.edited_project()

        def work(control: RunControl) -> tuple[Bundle, list[FileChange]]:
            bundle = build_bundle(project, control)
            return bundle, plan_changes(bundle)

        bundle, changes = await in_thread(work)
        self._texts = {file.path: file.text for file in (*bundle.files, *bundle.mappings)}
        chosen = self.grid.current.path if self.grid.current else "RunBCCL.cmd"
        self.grid.rows.set_rows(changes)
        self.grid.select_first(lambda change: change.path == chosen)
        self._show_file()
        warnings = [window_text(warning) for warning in bundle.warnings]
        self.notice.report(Problem("", warnings[0], "\n".join(warnings[1:])) if warnings else None, "warning")

    def _failed(self, problem: Problem) -> None:
        self.notice.report(problem)
        self.grid.rows.set_rows([])
        self._show_file()

    def _show_file(self) -> None:
        path = self.grid.current.path if self.grid.current else ""
        text = self._texts.get(path, "The bundle no longer has this file." if path else "")
        if path == DICTIONARY and path in self._texts:
            text = _ABOUT_DICTIONARY  # Laying out the page itself would stall the window.
        # These pages are bcdesk's own markup, in which every name is escaped.
        if path.endswith(".html"):
            self._stack.setCurrentWidget(self._page)
            self._page.setHtml(text)
        else:
            self._stack.setCurrentWidget(self.preview)
            self.preview.show_text(text)
