"""The dialogs that start a project, empty or from BCCL's scripts. The Connection page asks for the rest."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from bcdesk.bccl.connection import ConnectionOptions
from bcdesk.bccl.importing import ImportResult, import_scripts
from bcdesk.bccl.line import BcclLine
from bcdesk.journal.wording import counted
from bcdesk.model.errors import BcdeskError, HeldBack
from bcdesk.project import FILE_NAME, Project
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.widgets.controls import Button, CodeView, TextField
from bcdesk_ui.widgets.dialogs import MessageDialog, ask
from bcdesk_ui.widgets.layout import STRETCH, Form, LayoutItem, column, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label, Paragraph

_NOT_IN_A_FOLDER_NAME = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
_CONNECTION_FIELDS = {
    "url": "Address",
    "company": "Company",
    "client_id": "Client ID",
    "user": "Or user",
    "connect": "Database",
}


class NewProjectDialog(QDialog):
    def __init__(self, parent: QWidget, projects: Path, title: str = "New project", *more: LayoutItem) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self._projects = projects
        self.name = TextField("Customer", "Contoso")
        self.folder_field = TextField("Folder")
        self.problem = Banner()
        self._next = Button("Continue", self._accept, "primary")
        about = "A project is one customer's folder of settings and logs. It holds no secret."
        self.setLayout(
            column(
                column(Label(title, "title"), Paragraph(about, tone="muted"), gap=2),
                column(Label("Customer"), self.name, gap=4),
                column(Label("Folder"), row((self.folder_field, 1), Button("Browse…", self._browse)), gap=4),
                *more,
                self.problem,
                STRETCH,
                row(STRETCH, self._next, Button("Cancel", self.reject)),
                gap=12,
                margins=(20, 18, 20, 16),
            )
        )
        self.setMinimumWidth(560)
        self._next.setDefault(True)
        self.name.textChanged.connect(self._suggest_folder)
        self.folder_field.textChanged.connect(self._refresh)
        self._suggest_folder()

    @property
    def folder(self) -> Path:
        return Project.folder_of(self._projects / Path(self.folder_field.text().strip()).expanduser())

    def _suggest_folder(self) -> None:
        if not self.folder_field.isModified():
            self.folder_field.setText(str(self._projects / _NOT_IN_A_FOLDER_NAME.sub("", self.name.text()).strip(" .")))
        self._refresh()

    def _refresh(self) -> None:
        self._next.setEnabled(bool(self.name.text().strip() and self.folder_field.text().strip()))
        self.problem.hide()

    def _browse(self) -> None:
        dialog = QFileDialog(self, "The project's folder", str(self._projects))
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.fileSelected.connect(self._choose)
        dialog.open()

    def _choose(self, folder: str) -> None:
        self.folder_field.setText(str(Path(folder)))
        self.folder_field.setModified(True)

    def _accept(self) -> None:
        try:
            self.check_folder()
        except BcdeskError as error:
            self.problem.report(error.problem)
        except (OSError, RuntimeError) as error:
            self.problem.say("bad", f"That folder cannot be used: {error}", "Choose another folder.")
        else:
            self.proceed()

    def check_folder(self) -> None:
        Project.require_free(self.folder)

    def proceed(self) -> None:
        self.accept()


class ImportDialog(NewProjectDialog):
    def __init__(self, parent: QWidget, projects: Path, scripts: Sequence[Path]) -> None:
        entries = {key: TextField(name) for key, name in _CONNECTION_FIELDS.items()}
        form = Form(*entries.values())
        heading = Label("Only where the scripts do not say", "strong")
        super().__init__(parent, projects, f"Import {counted(len(scripts), 'script')}", heading, form)
        self.imported = ImportResult()
        self._scripts, self._entries = scripts, entries
        self._worker = BackgroundWorker(self, self.problem.report)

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
    projects = [f"{project.folder}: {counted(len(project.settings.tables), 'table')}" for project in imported.projects]
    parts = {
        "Projects": projects,
        "Unsafe in the scripts": imported.unsafe,
        "Not imported": imported.not_understood,
        "Notes": imported.notes,
    }
    details = CodeView("Import report", wraps=True)
    sections = ["\n- ".join([title, *dict.fromkeys(lines)]) for title, lines in parts.items() if lines]
    details.show_text("\n\n".join(sections))
    skipped = len(imported.not_understood)
    title = f"Imported, except for {counted(skipped, 'line')}" if skipped else "The scripts are imported"
    text = "Test the connection next. The first load shows what it would alter in your tables, and asks."
    dialog = MessageDialog(
        parent, "warning" if skipped else "good", title, text, dismiss="Open the project", extra=[(details, 100)]
    )
    dialog.resize(760, 440)
    return dialog
