"""The dialog that makes a project of BCCL's scripts, and its report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QWidget

from bcdesk.bccl.connection import ConnectionOptions
from bcdesk.bccl.importing import ImportResult, import_scripts
from bcdesk.bccl.line import BcclLine
from bcdesk.journal.wording import counted
from bcdesk.model.errors import HeldBack, Problem
from bcdesk.project import FILE_NAME, Project
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.files.script_report import report_view
from bcdesk_ui.frame.new_project import NewProjectDialog
from bcdesk_ui.widgets.controls import TextField
from bcdesk_ui.widgets.dialogs import MessageDialog, ask
from bcdesk_ui.widgets.layout import STRETCH, Form, column, row
from bcdesk_ui.widgets.text import Label

_CONNECTION_FIELDS = {
    "url": "Address",
    "company": "Company",
    "client_id": "Client ID",
    "user": "User",
    "connect": "Database",
}


class ImportDialog(NewProjectDialog):
    def __init__(self, parent: QWidget, projects: Path, scripts: Sequence[Path]) -> None:
        entries = {key: TextField(name) for key, name in _CONNECTION_FIELDS.items()}
        where = Form(entries["url"], entries["company"], entries["connect"])
        form = row((where, 3), (column(Form(entries["client_id"], entries["user"]), STRETCH), 2), gap=18)
        heading = Label("Only where the scripts do not say", "strong")
        super().__init__(parent, projects, f"Import {counted(len(scripts), 'script')}", heading, form)
        self.imported = ImportResult()
        self._scripts, self._entries = scripts, entries
        self._worker = BackgroundWorker(self, self._failed)
        self.setMinimumWidth(780)

    def _failed(self, problem: Problem) -> None:
        if problem.code == "import.no_source":
            problem = Problem.of(problem.code, problem.what, "Fill in the address, and the client ID or the user.")
        self.problem.report(problem)

    def check_folder(self) -> None:
        if not (self.folder / FILE_NAME).exists():
            super().check_folder()

    def proceed(self) -> None:
        self._worker.start_if_idle(self._import)

    async def _import(self) -> None:
        url, company, client_id, user, connect = (entry.text().strip() for entry in self._entries.values())
        line = BcclLine(url=url, company=company, client_id=client_id, user=user, connect=connect)
        options = ConnectionOptions.of_line(line)
        folder, name = self.folder, self.name.text().strip()
        existing = await in_thread(lambda _: Project.open(folder) if (folder / FILE_NAME).exists() else None)
        if existing:
            text = f"{folder} already holds this project. Tables that go to another database get a subfolder."
            if not await ask(self, f"Add the scripts' tables to {existing.name}?", text, "Add the tables"):
                return

        def work(confirmed: bool) -> ImportResult:
            result = import_scripts(self._scripts, folder, options, confirmed=confirmed)
            if existing or len(result.projects) != 1:
                return result
            [project] = result.projects
            return replace(result, projects=[project.save(project.settings.model_copy(update={"name": name}))])

        try:
            self.imported = await in_thread(lambda _: work(confirmed=False))
        except HeldBack as held:
            if not await ask(self, "Replace the settings of these tables?", held.what.strip(), "Replace and import"):
                return
            self.imported = await in_thread(lambda _: work(confirmed=True))
        self.accept()


def import_report(parent: QWidget, imported: ImportResult) -> MessageDialog:
    details = report_view(imported.report)
    skipped = len(imported.not_understood)
    title = f"Imported, except for {counted(skipped, 'line')}" if skipped else "The scripts are imported"
    text = (
        "Test the connection next. The first load shows what it would alter in your tables, and asks. "
        "You can read this report again on the Files page."
    )
    dialog = MessageDialog(
        parent, "warning" if skipped else "good", title, text, dismiss="Open the project", extra=[(details, 100)]
    )
    dialog.resize(760, 440)
    return dialog
