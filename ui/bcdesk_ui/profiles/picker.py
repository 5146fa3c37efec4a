"""The fields that name a profile: a folder, or one of those that ship with bcdesk."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from bcdesk.mapping.standard_tables import shipped_profile_folders
from bcdesk.model.errors import InputError
from bcdesk_ui.background import BackgroundWorker
from bcdesk_ui.widgets.controls import Button, DropDown, TextField
from bcdesk_ui.widgets.dialogs import folder_to_write
from bcdesk_ui.widgets.layout import row

_FOLDER = "From a folder"


class ProfileFolder(QWidget):
    def __init__(self, start: Path) -> None:
        """Browsing begins in `start`, and a relative path is taken from there."""
        super().__init__()
        self._start, worker = start, BackgroundWorker(self)
        self.field = TextField("Profile's folder", "The profile's folder")
        browse = Button("Browse…", lambda: worker.start(self._browse()))
        browse.setAccessibleName("Browse for the profile")
        self.setLayout(row((self.field, 1), browse))

    @property
    def path(self) -> Path:
        if not (text := self.field.text().strip().strip('"')):
            raise InputError("profile.missing", "The profile's folder is empty.", "Enter it, or choose Browse.")
        try:
            return self._start / Path(text).expanduser()
        except RuntimeError:
            raise InputError("profile.missing", f"There is no folder {text}.", "Choose Browse.") from None

    async def _browse(self) -> None:
        if folder := await folder_to_write(self, "The profile's folder", self._start):
            self.field.setText(str(folder))


class ProfilePicker(QWidget):
    changed = Signal()

    def __init__(self, start: Path) -> None:
        super().__init__()
        self._kind = DropDown("Profile", [_FOLDER, *shipped_profile_folders()])
        self._folder = ProfileFolder(start)
        self._kind.currentTextChanged.connect(lambda text: self._folder.setEnabled(text == _FOLDER))
        self._kind.currentTextChanged.connect(self.changed)
        self._folder.field.textChanged.connect(self.changed)
        self.setLayout(row(self._kind, (self._folder, 1)))
        self.setFocusProxy(self._folder.field)

    @property
    def place(self) -> Path | str:
        return self._folder.path if self._kind.currentText() == _FOLDER else self._kind.currentText()
