"""The dialog that asks for a new project's name and folder, and for the profile that it starts from."""

import re
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from bcdesk.model.errors import BcdeskError, InputError, Problem
from bcdesk.project import Project
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.profiles import draft_from_profile
from bcdesk.setup.progress import SETUP_FILE
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.profiles.picker import ProfilePicker
from bcdesk_ui.widgets.controls import Button, TextField
from bcdesk_ui.widgets.layout import STRETCH, LayoutItem, column, grow_to_fit, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label, Paragraph

_NOT_IN_A_FOLDER_NAME = re.compile(r'[<>:"/\\|?*\x00-\x1f]')


class NewProjectDialog(QDialog):
    def __init__(self, parent: QWidget, projects: Path, title: str = "New project", *more: LayoutItem) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self._projects = projects
        self.start = ProjectDraft()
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
        if (self.folder / SETUP_FILE).exists():
            step = "Open that project to go on with it, or choose another folder."
            raise InputError("project.exists", f"{self.folder} holds a set-up that is not finished.", step)

    def proceed(self) -> None:
        self.accept()


class NewFromProfileDialog(NewProjectDialog):
    def __init__(self, parent: QWidget, projects: Path) -> None:
        picker = ProfilePicker(projects)
        super().__init__(parent, projects, "New project from a profile", column(Label("Profile"), picker, gap=4))
        self._picker, self._reader = picker, BackgroundWorker(self, self._failed)
        picker.changed.connect(self.problem.hide)
        self.rejected.connect(self._reader.cancel)

    def proceed(self) -> None:
        self._reader.start(self._read())

    def _failed(self, problem: Problem) -> None:
        self.problem.report(problem)
        grow_to_fit(self)

    async def _read(self) -> None:
        place = self._picker.place
        self.start = await in_thread(lambda _: draft_from_profile(place))
        self.check_folder()
        self.accept()
