"""The dialog that compares this machine's projects with their sandboxes."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.diagnostics.sandboxes import (
    ProjectDrift,
    SandboxState,
    SharedChange,
    compare_with_sandboxes,
    stops_a_sync,
)
from bcdesk.journal.wording import counted
from bcdesk.model.errors import Problem
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import Button, Tabs, TextField
from bcdesk_ui.widgets.dialogs import folder_to_write
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, WholeText, grid_card
from bcdesk_ui.widgets.layout import STRETCH, Form, column, fit_dialog, panel, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.widgets.text import Label

_STATE_CELLS: dict[SandboxState, GridCell] = {
    "failed": GridCell("Not compared", "bad", "help-circle"),
    "stops": GridCell("Would stop", "bad", "close-circle"),
    "changed": GridCell("Changed", "warning", "alert"),
    "unchanged": GridCell("Unchanged", "good", "check-circle"),
}


def _finding(project: ProjectDrift) -> str:
    if project.problem:
        return window_text(project.problem.wording)
    return " ".join(f"{drift.output}: {drift.what}" if drift.output else drift.what for drift in project.drift)


def _count_cell(project: ProjectDrift) -> GridCell:
    return GridCell("–", "muted") if project.problem else GridCell(number_text(len(project.drift)))


def _kind_cell(change: SharedChange) -> GridCell:
    return (
        GridCell("Stops the sync", "bad") if stops_a_sync(change.kind) else GridCell(change.kind.capitalize(), "muted")
    )


_PROJECT_COLUMNS: list[GridColumn[ProjectDrift]] = [
    GridColumn("Project", lambda project: GridCell(project.name, tip=str(project.folder)), 16, 1),
    GridColumn("Result", lambda project: _STATE_CELLS[project.state], 15),
    GridColumn("Compared with", lambda project: GridCell(project.against, "muted"), 14),
    GridColumn("Changes", _count_cell, 8, numeric=True),
    GridColumn("What would happen", lambda project: GridCell(_finding(project)), 30, 4),
]
_CHANGE_COLUMNS: list[GridColumn[SharedChange]] = [
    GridColumn("Table", lambda change: GridCell(", ".join(change.outputs)), 14),
    GridColumn("Change", _kind_cell, 13),
    GridColumn("What would happen", lambda change: GridCell(change.what), 36, 3),
    GridColumn("Projects", lambda change: GridCell(f"{len(change.projects)}: {', '.join(change.projects)}"), 18, 1),
]


class SandboxDialog(QDialog):
    def __init__(self, parent: QWidget, recent: Sequence[Path], projects_folder: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle("Compare with sandboxes")
        self._recent, self._projects_folder = recent, projects_folder
        self._worker, self._browser = BackgroundWorker(self, self._failed), BackgroundWorker(self)
        hint = f"Empty for the {counted(len(recent), 'recent project')}" if recent else "The folder that holds them"
        self._folder = TextField("Folder of projects", hint)
        self._against = TextField("Compare with", "One environment's name for all. Empty for each project's sandbox")
        self._compare_button = Button("Compare", self._start, "primary")
        self._compare_button.setDefault(True)
        self._stop = Button("Stop", self._stop_comparing)
        self._stop.hide()
        self._worker.busy_changed.connect(lambda: self._stop.setVisible(self._worker.busy))
        self.verdict, self._no_projects, self._no_changes = Banner(), EmptyState(), EmptyState()
        self._projects = Grid("Compared projects", _PROJECT_COLUMNS)
        self._changes = Grid("Shared changes", _CHANGE_COLUMNS)
        form = Form()
        browse = Button("Browse…", lambda: self._browser.start(self._browse()))
        form.add("Folder of projects", panel(row((self._folder, 1), browse)))
        form.add("Compare with", self._against)
        finding = WholeText(self._projects, _finding)
        members = WholeText(self._changes, lambda change: f"{change.what} In {', '.join(change.projects)}.")
        tabs = Tabs(
            {
                "By project": panel(column((grid_card(self._projects, self._no_projects), 1), finding)),
                "By change": panel(column((grid_card(self._changes, self._no_changes), 1), members)),
            }
        )
        buttons = row(STRETCH, self._stop, self._compare_button, Button("Close", self.reject))
        title = Label(self.windowTitle(), "title")
        self.setLayout(column(title, form, self.verdict, (tabs, 1), buttons, margins=(20, 14, 20, 14)))
        self.finished.connect(self._worker.cancel)
        self._clear()
        fit_dialog(self, 1000, 640)

    def _clear(self) -> None:
        self._projects.rows.set_rows([])
        self._changes.rows.set_rows([])
        about = "Compare all projects with their upgraded sandboxes. Nothing is written."
        for empty in (self._no_projects, self._no_changes):
            empty.say("compare-horizontal", "What will an upgrade change?", about)

    async def _browse(self) -> None:
        if folder := await folder_to_write(self, "Folder of projects", self._projects_folder):
            self._folder.setText(str(folder))

    def _start(self) -> None:
        typed = self._folder.text().strip().strip('"')
        if places := [Path(typed)] if typed else self._recent:
            self._worker.start(self._compare(places, self._against.text()))
        else:
            self.verdict.say("warning", "There are no recent projects.", "Name the folder that holds your projects.")

    async def _compare(self, places: Sequence[Path], against: str) -> None:
        self._clear()
        self.verdict.say("accent", "Comparing…")
        loop, task = asyncio.get_running_loop(), asyncio.current_task()

        def show_progress(done: int, total: int) -> None:
            if task and not task.done():
                self.verdict.say("accent", f"Comparing… {done} of {counted(total, 'project')} done.")

        def report(done: int, total: int) -> None:
            loop.call_soon_threadsafe(show_progress, done, total)

        found = await in_thread(lambda control: compare_with_sandboxes(places, against, (), control, report))
        self._projects.rows.set_rows(found.projects)
        self._changes.rows.set_rows(found.changes)
        self._projects.selectRow(0)
        self._changes.selectRow(0)
        self._no_changes.say("compare-horizontal", "No change was found", "This covers only the compared projects.")
        self.verdict.say(_STATE_CELLS[found.projects[0].state].tone, found.summary)

    def _stop_comparing(self) -> None:
        self._worker.cancel()
        self.verdict.say("muted", "The comparison was stopped.")

    def _failed(self, problem: Problem) -> None:
        self.verdict.report(problem)
