"""Going from one project to another, without losing edits on the way."""

from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from bcdesk.demo.launch import running_demo
from bcdesk.demo.project import default_folder
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.project import FILE_NAME, Project
from bcdesk.setup.progress import SETUP_FILE, SetupProgress
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.data.file_dialog import edit_mapping_file
from bcdesk_ui.frame.new_project import NewFromProfileDialog, NewProjectDialog
from bcdesk_ui.frame.script_import import ImportDialog, import_report
from bcdesk_ui.limits import WindowLimits
from bcdesk_ui.preferences import Preferences
from bcdesk_ui.run.watcher import RunMonitor
from bcdesk_ui.widgets.dialogs import ask, files_to_read, show_dialog, show_problem
from bcdesk_ui.workspace import Workspace


class ProjectOpener(QObject):
    switched = Signal(object)
    progressed = Signal(str)
    failed = Signal(object)
    """Carries the problem to show while no project is open, or None to clear it."""

    def __init__(self, window: QWidget, preferences: Preferences, limits: WindowLimits) -> None:
        super().__init__(window)
        self.workspace: Workspace | None = None
        self._window = window
        self._preferences = preferences
        self._limits = limits
        self._demo = ExitStack()
        self._worker = BackgroundWorker(self, self._report)

    def new(self) -> None:
        self._start(self._new(NewProjectDialog))

    def from_profile(self) -> None:
        self._start(self._new(NewFromProfileDialog))

    def import_scripts(self) -> None:
        self._start(self._import())

    def mapping_file(self) -> None:
        folder = self.workspace.folder if self.workspace else self._preferences.projects_folder
        self._start(edit_mapping_file(self._window, folder, self.workspace))

    def browse(self) -> None:
        self._start(self._browse())

    def open(self, path: Path) -> None:
        self._start(self._open(path))

    def demo(self) -> None:
        self._start(self._open_demo())

    def close_project(self, then: Callable[[], object] = lambda: None) -> None:
        self._start(self._close(then))

    def release(self) -> None:
        """Closes the project without asking about edits. Its runs go on."""
        self._switch(None)

    def _start(self, coroutine: Coroutine[Any, Any, None]) -> None:
        self.failed.emit(None)
        self.progressed.emit("")
        self._worker.start(coroutine)

    async def _new(self, kind: type[NewProjectDialog]) -> None:
        dialog = kind(self._window, self._preferences.projects_folder)
        if await show_dialog(dialog):
            draft = replace(dialog.start, name=dialog.name.text().strip())
            workspace = Workspace(dialog.folder, None, self._limits, draft)
            if await self._confirm_leaving():
                await workspace.keep_setup()
                self._preferences.projects_folder = workspace.folder.parent
                self._preferences.note_recent(workspace.folder, workspace.name)
                self._switch(workspace)

    async def _import(self) -> None:
        projects, kinds = self._preferences.projects_folder, "Scripts (*.cmd *.bat);;All files (*)"
        scripts = await files_to_read(self._window, "BCCL's scripts", projects, kinds, several=True)
        if scripts and await show_dialog(dialog := ImportDialog(self._window, projects, scripts)):
            imported = dialog.imported
            for project in reversed(imported.projects):
                self._preferences.note_recent(project.folder, project.name)
            await show_dialog(import_report(self._window, imported))
            await self._open(imported.projects[0].folder, "Settings/Connection")

    async def _choose_project(self, title: str) -> Path | None:
        start, kinds = self._preferences.projects_folder, f"bcdesk project ({FILE_NAME} {SETUP_FILE})"
        return next(
            (
                path.with_name(FILE_NAME) if path.name == SETUP_FILE else path
                for path in await files_to_read(self._window, title, start, kinds)
            ),
            None,
        )

    async def _browse(self) -> None:
        if path := await self._choose_project("Open project"):
            self._preferences.projects_folder = Project.folder_of(path).parent
            await self._open(path)

    async def _open(self, path: Path, page: str = "") -> None:
        if await self._confirm_leaving():
            self.progressed.emit("Opening the project…")
            folder = Project.folder_of(path)
            setup = await in_thread(lambda _: SetupProgress.read(folder))
            if setup and setup.answers and not await in_thread(lambda _: (folder / FILE_NAME).exists()):
                workspace = Workspace(folder, None, self._limits, setup.answers.draft())
                workspace.setup, setup.is_paused = setup, False
                self._switch(workspace)
                return
            project = await in_thread(lambda _: Project.open(path))
            workspace = Workspace(project.folder, project, self._limits)
            workspace.setup = setup
            runs = await in_thread(lambda _: RunMonitor(project.logs, self._limits).read_runs())
            workspace.first_page = page or ("Run" if runs.is_worth_watching else "Home" if runs.has_any else "")
            self._switch(workspace)

    async def _open_demo(self) -> None:
        if not await self._confirm_leaving():
            return
        self._switch(None)
        self.progressed.emit("Starting the demo…")
        demo = ExitStack()
        project = await in_thread(lambda _: demo.enter_context(running_demo(default_folder())))
        self._switch(Workspace(project.folder, project, self._limits))
        self._demo = demo

    async def _close(self, then: Callable[[], object]) -> None:
        if await self._confirm_leaving():
            self._switch(None)
            then()

    async def _confirm_leaving(self) -> bool:
        workspace = self.workspace
        if workspace and workspace.setup:
            try:
                await workspace.keep_setup()
            except BcdeskError as error:
                if not await ask(self._window, "Leave without keeping the set-up?", error.what, "Leave"):
                    return False
        if not (workspace and workspace.would_lose_edits):
            return True
        title = f"Save the changes to {workspace.name}?"
        warnings = await workspace.save_warnings()
        text = "\n\n".join(["They are lost if you leave without saving.", *warnings])
        choice = await ask(self._window, title, text, "Discard", "Save", is_safe=not warnings)
        if choice == "Save":
            await workspace.save()
        return bool(choice)

    def _switch(self, workspace: Workspace | None) -> None:
        earlier, self.workspace = self.workspace, workspace
        self.progressed.emit("")
        self.switched.emit(workspace)
        # Opening the demo's own project again must not stop the server that it points at.
        if not (earlier and workspace and earlier.folder == workspace.folder):
            self._demo.close()

    def _report(self, problem: Problem) -> None:
        self.progressed.emit("")
        if self.workspace:
            show_problem(self._window, problem)
        else:
            self.failed.emit(problem)
