"""The dialogs that ask where a profile is, or is to be. A failure is shown in them, and they stay open."""

from pathlib import Path

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.model.errors import Problem
from bcdesk.profiles.profile import Profile
from bcdesk.profiles.saving import SavedProfile, save_profile
from bcdesk.project import Project
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.profiles.picker import ProfileFolder, ProfilePicker
from bcdesk_ui.widgets.controls import Button, TextField
from bcdesk_ui.widgets.layout import STRETCH, LayoutItem, column, grow_to_fit, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label, Paragraph


class _WorkDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, about: str, verb: str, *fields: LayoutItem) -> None:
        super().__init__(parent.window())
        self.setWindowTitle(title)
        self.problem = Banner()
        self.worker = BackgroundWorker(self, self._failed)
        go_on = Button(verb, lambda: self.worker.start(self.work()), "primary")
        self.worker.busy_changed.connect(lambda: go_on.setEnabled(not self.worker.busy))
        heading = column(Label(title, "title"), Paragraph(about, tone="muted"), gap=2)
        buttons = row(STRETCH, go_on, Button("Cancel", self.reject))
        self.setLayout(column(heading, *fields, self.problem, STRETCH, buttons, gap=12, margins=(20, 18, 20, 16)))
        self.setMinimumWidth(600)
        go_on.setDefault(True)

    def _failed(self, problem: Problem) -> None:
        self.problem.report(problem)
        grow_to_fit(self)

    async def work(self) -> None:
        raise NotImplementedError


class LinkDialog(_WorkDialog):
    place: Path | str

    def __init__(self, parent: QWidget, start: Path) -> None:
        picker = ProfilePicker(start)
        about = "You see what the profile would change before anything is applied."
        super().__init__(parent, "Link to a profile", about, "Show the changes", picker)
        self._picker = picker
        picker.changed.connect(self.problem.hide)
        picker.setFocus()

    async def work(self) -> None:
        self.place = self._picker.place
        await in_thread(lambda _: Profile.read(self.place))
        self.accept()

    def reject(self) -> None:
        self.worker.cancel()
        super().reject()


class SaveDialog(_WorkDialog):
    saved: SavedProfile

    def __init__(self, parent: QWidget, project: Project, place: str) -> None:
        name, folder = (
            TextField("Name", "The folder's name, or the name that it has"),
            ProfileFolder(project.folder.parent),
        )
        folder.field.setText(place)
        about = (
            "A profile holds the tables, mappings, filters, masks, reports, exports, schedules and limits. It holds no "
            "secret, and none of this customer's own settings. This project is then linked to it."
        )
        fields = column(Label("Folder"), folder, gap=4), column(Label("Name"), name, gap=4)
        super().__init__(parent, "Save as a profile", about, "Save the profile", *fields)
        self._project, self._name, self._folder = project, name, folder
        folder.field.textChanged.connect(self.problem.hide)

    async def work(self) -> None:
        folder, name = self._folder.path, self._name.text().strip()
        self.saved = await in_thread(lambda _: save_profile(self._project, folder, name))
        self.accept()

    def reject(self) -> None:
        """The writing cannot be called back, so its result must be seen."""
        if not self.worker.busy:
            super().reject()
