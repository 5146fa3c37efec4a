"""What the window remembers for each user, apart from any project."""

import json
from pathlib import Path

import msgspec
from platformdirs import user_config_path, user_documents_path
from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QSplitter, QWidget

_MOST_RECENT = 30


class RecentProject(msgspec.Struct, frozen=True):
    name: str
    folder: str


class Preferences:
    def __init__(self, path: Path | None = None) -> None:
        path = path or user_config_path("bcdesk", appauthor=False) / "window.ini"
        self._settings = QSettings(str(path), QSettings.Format.IniFormat)

    @property
    def theme(self) -> str:
        return str(self._settings.value("theme", "system"))

    @theme.setter
    def theme(self, choice: str) -> None:
        self._settings.setValue("theme", choice)

    @property
    def projects_folder(self) -> Path:
        """The folder that held the last project, and so is likely to hold the next."""
        return Path(str(self._settings.value("projects", str(user_documents_path()))))

    @projects_folder.setter
    def projects_folder(self, folder: Path) -> None:
        self._settings.setValue("projects", str(folder))

    @property
    def fleet(self) -> tuple[str, Path]:
        """The place that the Customers tab last read, and the folder where it starts if it is relative."""
        folder = self._settings.value("fleet/folder", str(self.projects_folder))
        return str(self._settings.value("fleet/place", "")), Path(str(folder))

    @fleet.setter
    def fleet(self, chosen: tuple[str, Path]) -> None:
        self._settings.setValue("fleet/place", chosen[0])
        self._settings.setValue("fleet/folder", str(chosen[1]))

    @property
    def recent(self) -> list[RecentProject]:
        try:
            return msgspec.json.decode(str(self._settings.value("recent", "[]")), type=list[RecentProject])
        except msgspec.DecodeError:
            return []

    def note_recent(self, folder: Path, name: str) -> None:
        others = [project for project in self.recent if Path(project.folder) != folder]
        listed = [RecentProject(name, str(folder)), *others]
        self._settings.setValue("recent", json.dumps(msgspec.to_builtins(listed[:_MOST_RECENT])))

    def restore_geometry(self, window: QWidget) -> bool:
        return window.restoreGeometry(self._bytes("geometry"))

    def keep_geometry(self, window: QWidget) -> None:
        self._settings.setValue("geometry", window.saveGeometry())
        self._settings.sync()

    def restore_panes(self, owner: QWidget) -> None:
        for splitter in owner.findChildren(QSplitter):
            splitter.restoreState(self._bytes(f"panes/{splitter.objectName()}"))

    def keep_panes(self, owner: QWidget) -> None:
        for splitter in owner.findChildren(QSplitter):
            self._settings.setValue(f"panes/{splitter.objectName()}", splitter.saveState())

    def _bytes(self, key: str) -> QByteArray:
        value = self._settings.value(key)
        return value if isinstance(value, QByteArray) else QByteArray()
