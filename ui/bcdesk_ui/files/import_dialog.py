"""The dialog that writes a file's rows to Business Central, or deletes the records that it names."""

import threading
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.al_apps.apps import WRITER
from bcdesk.files.writing import write_text
from bcdesk.model.writing import Action
from bcdesk.putdata import RowChange
from bcdesk.runs.file_import import FileResult, PreviewedFile, preview
from bcdesk_ui.background import BackgroundWorker, call_every, cancel_workers, in_thread
from bcdesk_ui.files.import_form import ImportForm
from bcdesk_ui.files.import_result import ImportResultView
from bcdesk_ui.files.import_wording import question, saved_text
from bcdesk_ui.install_dialog import InstallButton
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import ask, file_to_write
from bcdesk_ui.widgets.layout import STRETCH, column, fit_dialog, row
from bcdesk_ui.widgets.text import ElidedLabel, Label, local_time, restyle
from bcdesk_ui.workspace import Workspace

T = TypeVar("T")

_WORDS = {
    Action.PUT: ("Import a file into Business Central", "Inserts new records and changes existing ones", "Write to BC"),
    Action.DELETE: ("Delete records by a file", "Deletes the records that the file lists", "Delete in BC"),
}


class FileImportDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, action: Action) -> None:
        super().__init__(parent.window())
        title, about, self._verb = _WORDS[action]
        self.setWindowTitle(title)
        self._workspace = workspace
        self._result: FileResult | None = None
        self._previewed: PreviewedFile | None = None
        self._planned: list[RowChange] = []
        self._about: list[str] = []
        self._stop: threading.Event | None = None
        """It is there while a preview or a write runs."""
        self._is_write = False
        self._worker, self._asker = BackgroundWorker(self), BackgroundWorker(self)
        self._form = ImportForm(workspace, action)
        self._form.setFixedWidth(330)
        install = InstallButton(workspace, "Install the writer…", WRITER)
        install.attempted.connect(self._start_preview)
        self._view = ImportResultView(install)
        self._save = Button("Save the result…", lambda: self._asker.start(self._save_result()))
        self._preview = Button("Preview", self._start_preview)
        self._write = Button(f"{self._verb}…", lambda: self._worker.start_if_idle(self._run_write))
        self._cancel = Button("Stop", self._stop_work)
        close = Button("Close", self.reject)
        heading = column(
            Label(title, "heading"), ElidedLabel(f"{about} in {workspace.environment}.", tone="muted"), gap=0
        )
        buttons = row(self._save, STRETCH, self._cancel, self._preview, self._write, close)
        body = row(self._form, (self._view, 1), gap=8)
        self.setLayout(column(heading, (body, 1), buttons, gap=12, margins=(20, 16, 20, 16)))
        for button in self.findChildren(Button):
            button.setAutoDefault(False)
        # Enter must never be what writes.
        self._preview.setDefault(True)
        self._form.changed.connect(self._choices_changed)
        self._worker.busy_changed.connect(self._refresh)
        self.finished.connect(lambda _: cancel_workers(self))
        call_every(self, 100, self._show_progress)
        fit_dialog(self, 1040, 600)
        self._form.file.setFocus()
        self._refresh()

    def reject(self) -> None:
        if self._stop and self._is_write:
            self._asker.start(self._confirm_stop())
        else:
            super().reject()

    async def _confirm_stop(self) -> None:
        text = "The rows that went in stay in BC. You will see which they are, and can go on later."
        if await ask(self, "Stop the write?", text, "Stop"):
            self._stop_work()

    def _stop_work(self) -> None:
        if self._stop:
            self._stop.set()

    def _choices_changed(self) -> None:
        """The result of a write stays until the next preview, since it may be the only list of what went in."""
        self._previewed = None
        if not self._is_write:
            self._result = None
            self._view.clear()
        self._refresh()

    def _refresh(self) -> None:
        is_idle, can_write = not self._stop, bool(self._previewed and self._planned)
        self._form.setEnabled(is_idle)
        self._cancel.setVisible(not is_idle)
        self._preview.setEnabled(is_idle and self._form.choices is not None)
        self._write.setEnabled(is_idle and can_write)
        self._save.setEnabled(is_idle and self._result is not None)
        restyle(self._preview, "kind", "" if can_write else "primary")
        restyle(self._write, "kind", "primary" if can_write else "")

    def _show_progress(self) -> None:
        if self._stop and self._result:
            self._view.show_progress(self._result, is_write=self._is_write)

    def _start_preview(self) -> None:
        self._worker.start_if_idle(self._run_preview)

    async def _run_preview(self) -> None:
        if not (choices := self._form.choices):
            return
        project, secret = self._workspace.connection_project(), self._workspace.draft.secret or None
        self._view.clear()
        self._about = [
            f"File: {choices.path}",
            f"Environment: {self._workspace.environment}",
            f"Company: {choices.company}",
            f"Table: {self._form.table.name} ({choices.table})",
            f"Mapping: {choices.mapping or 'none'}",
        ]
        result = FileResult()
        self._previewed = await self._run(result, lambda stop: preview(project, choices, result, stop, secret))
        self._planned = result.changes if self._previewed else []
        self._form.restart.setVisible(result.was_unfinished or choices.restart)
        self._view.show_preview(result)
        self._refresh()
        (self._write if self._write.isEnabled() else self._preview).setFocus()

    async def _run_write(self) -> None:
        previewed = self._previewed
        if not (previewed and self._result):
            return
        if not await ask(self, *question(previewed, self._result), self._verb):
            return
        result = FileResult()
        await self._run(result, lambda stop: previewed.write(result, stop), is_write=True)
        # Left ticked, it would make the next attempt write these rows once more.
        self._form.restart.setChecked(False)
        request = previewed.request
        company = request.company.name if request.table.per_company else "all companies"
        self._view.show_write(result, f"{request.table.name} in {company}, {self._workspace.environment}.")
        self._refresh()
        self._save.setFocus()

    async def _run(self, result: FileResult, work: Callable[[threading.Event], T], *, is_write: bool = False) -> T:
        """Stop lets the work end by itself, so that it can say which rows went in."""
        stop = threading.Event()
        self._result, self._stop, self._is_write, self._previewed = result, stop, is_write, None
        self._refresh()
        self._show_progress()
        try:
            return await in_thread(lambda _: work(stop))
        finally:
            stop.set()
            self._stop = None

    async def _save_result(self) -> None:
        if not (result := self._result):
            return
        kind = "result" if self._is_write else "preview"
        suggested = self._workspace.folder / f"{kind}-{result.started.astimezone():%Y%m%d-%H%M%S}.txt"
        about = [f"{self.windowTitle()}: {kind} of {local_time(result.started)}", *self._about]
        verdict, planned = self._view.verdict, self._planned
        if path := await file_to_write(self, "Save the result", suggested, "Text (*.txt)"):
            await in_thread(lambda _: write_text(path, saved_text(about, verdict, result, planned)))
            self._workspace.message_wanted.emit(f"Saved as {path}.")
