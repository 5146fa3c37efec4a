"""A field for a file's path, and one for a mapping file that can be prepared on the spot."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from bcdesk.mapping import MappingFile
from bcdesk.project.mappings import mapping_bytes
from bcdesk.setup.exports import new_mapping_file
from bcdesk_ui.background import BackgroundWorker, cancel_workers, in_thread
from bcdesk_ui.data.file_dialog import MAPPING_FILES, MappingFileDialog
from bcdesk_ui.widgets.controls import Button, TextField
from bcdesk_ui.widgets.dialogs import file_to_write, files_to_read, show_dialog
from bcdesk_ui.widgets.layout import row
from bcdesk_ui.workspace import Workspace


class PathField(QWidget):
    """A path within the project's folder is shown from there, so that the project can be moved."""

    changed = Signal()

    def __init__(self, name: str, placeholder: str, folder: Path, kinds: str, *, to_write: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._folder, self._kinds, self._to_write = folder, kinds, to_write
        self._worker = BackgroundWorker(self)
        self.entry = TextField(name, placeholder)
        self.entry.textChanged.connect(self.changed)
        self.browse = Button("", lambda: self._worker.start(self._browse()), glyph="folder-open-outline")
        self.browse.setText("")
        self.browse.setAccessibleName(f"Browse for the {name.lower()}")
        self.browse.setToolTip("Browse…")
        self._row = row((self.entry, 1), self.browse, gap=4)
        self.setLayout(self._row)
        self.setFocusProxy(self.entry)

    @property
    def text(self) -> str:
        """Windows puts quotes around a path that is copied."""
        return self.entry.text().strip().strip('"')

    @property
    def path(self) -> Path | None:
        return self._folder / self.text if self.text else None

    def show_path(self, path: Path) -> None:
        self.entry.setText(
            path.relative_to(self._folder).as_posix() if path.is_relative_to(self._folder) else str(path)
        )

    async def _browse(self) -> None:
        title = f"Choose the {self.accessibleName().lower()}"
        if self._to_write:
            chosen = await file_to_write(self, title, self.path or self._folder / "export.csv", self._kinds)
        else:
            start = self.path.parent if self.path else self._folder
            chosen = next(iter(await files_to_read(self, title, start, self._kinds)), None)
        if chosen:
            self.show_path(chosen)


class MappingField(PathField):
    def __init__(self, workspace: Workspace, placeholder: str, table: Callable[[], int | str], purpose: str) -> None:
        """`purpose` is "import" or "export", and goes into the name of a new file."""
        super().__init__("Mapping", placeholder, workspace.folder, MAPPING_FILES)
        self._workspace, self._table, self._purpose = workspace, table, purpose
        self._edit = Button("Prepare…", lambda: self._worker.start_if_idle(self._open))
        self._row.addWidget(self._edit)
        self.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        text = "Edit…" if self.text else "Prepare…" if self._purpose == "import" else "Choose fields…"
        self._edit.setText(text)
        self._edit.setAccessibleName(text)
        self._edit.setEnabled(bool(self.text or self._table()))

    async def _open(self) -> None:
        catalog, ref = self._workspace.catalog(), self._table()
        path = self.path or await in_thread(lambda _: new_mapping_file(self._folder, catalog.table(ref), self._purpose))
        self.show_path(path)
        base, mapping = await in_thread(lambda _: (mapping_bytes(path), MappingFile.read(path)))
        dialog = MappingFileDialog(self, path, mapping, base, for_import=self._purpose == "import")
        dialog.check_against(catalog, [ref] if isinstance(ref, str) else [])
        try:
            await show_dialog(dialog)
        finally:
            cancel_workers(dialog)
        self.show_path(dialog.path)
        self.changed.emit()
