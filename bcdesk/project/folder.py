"""Opening, creating and saving a project."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bcdesk.files.paths import find_in_any_case, refuse_device
from bcdesk.files.reading import read_text
from bcdesk.files.writing import write_text
from bcdesk.mapping import MappingFile
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy
from bcdesk.project import document
from bcdesk.project.settings import Settings

FILE_NAME = "bcdesk.toml"
Tokens = dict[str, tuple[str, float]]
"""Maps a secret to the token that was obtained with it, and the time until which that token is used."""


@dataclass(frozen=True)
class Project:
    folder: Path
    settings: Settings
    text: str = ""
    """The file as it was read."""
    unsaved: Mapping[str, MappingFile] = field(default_factory=dict, compare=False)
    """Mappings that are being tried out, by their path in the settings."""
    tokens: Tokens | None = field(default=None, compare=False, repr=False)
    """If given, the runs that are made from this object share their sign-in through it."""

    @staticmethod
    def folder_of(place: Path | str) -> Path:
        """Takes the project's folder or its bcdesk.toml, since people name one as often as the other."""
        path = Path(os.path.abspath(place))  # noqa: PTH100 - resolve() would turn a mapped drive into a UNC path
        return path.parent if path.name.lower() == FILE_NAME else path

    @classmethod
    def existing_folder(cls, place: Path | str) -> Path:
        folder = cls.folder_of(place)
        if not os.path.lexists(folder / FILE_NAME):
            raise InputError("project.missing", f"There is no {FILE_NAME} in {folder}.", Remedy.NAME_PROJECT)
        return folder

    @staticmethod
    def logs_of(folder: Path) -> Path:
        return folder / "logs"

    @classmethod
    def open(cls, place: Path | str = ".") -> "Project":
        folder = cls.existing_folder(place)
        path = folder / FILE_NAME
        try:
            text = read_text(path, "project file")
            return cls(folder, document.parse(text, str(path)), text)
        except BcdeskError as error:
            error.in_project_file = True
            raise

    @classmethod
    def create(cls, place: Path | str, settings: Settings) -> "Project":
        folder = cls.folder_of(place)
        cls.require_free(folder)
        return cls(folder, settings)._write(settings)

    @staticmethod
    def require_free(folder: Path) -> None:
        refuse_device(folder)
        if (folder / FILE_NAME).exists():
            raise InputError(
                "project.exists", f"{folder} already holds a project.", "Choose another folder, or edit that project."
            )

    @property
    def name(self) -> str:
        return self.settings.name or self.folder.name

    @property
    def logs(self) -> Path:
        return self.logs_of(self.folder)

    def path(self, relative: str) -> Path:
        """Where a path in the settings points. Either kind of slash works on every system."""
        return self.folder / relative.replace("\\", "/")

    def existing_path(self, relative: str) -> Path:
        """As `path`, for a file that is to be read. It ignores case, since the project may come from Windows."""
        return find_in_any_case(self.path(relative))

    def mapping(self, relative: str) -> MappingFile:
        return self.unsaved.get(relative) or MappingFile.read(self.existing_path(relative))

    @property
    def changed_outside(self) -> bool:
        path = self.folder / FILE_NAME
        return path.exists() and read_text(path, "project file") != self.text

    def require_unchanged(self) -> None:
        if self.changed_outside:
            raise InputError(
                "project.changed",
                f"{self.folder / FILE_NAME} was changed by something else after it was opened.",
                "Open the project again, and repeat your change.",
            )

    def save(self, settings: Settings, *, overwrite: bool = False) -> "Project":
        """Writes new settings, keeping the file's comments, and returns the project as it now is."""
        if not overwrite:
            self.require_unchanged()
        return self._write(settings)

    def _write(self, settings: Settings) -> "Project":
        text = document.render(settings, self.text)
        saved = document.parse(text, FILE_NAME)
        write_text(self.folder / FILE_NAME, text)
        return Project(self.folder, saved, text)
