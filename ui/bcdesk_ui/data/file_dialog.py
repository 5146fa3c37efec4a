"""Editing any mapping file, with or without a project or a connection."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.diagnostics.catalog import Catalog
from bcdesk.mapping import MappingFile
from bcdesk.mapping.editing import MappingEditor, has_validation, set_fields
from bcdesk.model.errors import BcdeskError
from bcdesk.project.mappings import mapping_bytes
from bcdesk_ui.background import BackgroundWorker, cancel_workers, in_thread
from bcdesk_ui.data.fields import FieldEditor, UndoHistory
from bcdesk_ui.widgets.controls import Button, CheckBox
from bcdesk_ui.widgets.dialogs import ask, file_to_write, files_to_read, show_dialog
from bcdesk_ui.widgets.layout import column, row
from bcdesk_ui.widgets.text import ElidedLabel
from bcdesk_ui.workspace import Workspace

MAPPING_FILES = "Mapping files (*.json);;All files (*)"


async def edit_mapping_file(parent: QWidget, folder: Path, workspace: Workspace | None) -> None:
    if paths := await files_to_read(parent, "Open a mapping file", folder, MAPPING_FILES):
        base, mapping = await in_thread(lambda _: (mapping_bytes(paths[0]), MappingFile.read(paths[0])))
        dialog = MappingFileDialog(parent, paths[0], mapping, base)
        with suppress(BcdeskError):
            if workspace:
                dialog.check_against(workspace.catalog(), workspace.endpoints)
        try:
            await show_dialog(dialog)
        finally:
            cancel_workers(dialog)


class MappingFileDialog(QDialog):
    def __init__(
        self, parent: QWidget, path: Path, mapping: MappingFile, base: bytes | None, *, for_import: bool = False
    ) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Mapping file")
        self._path, self._saved, self._base = path, mapping, base
        self._editor, self._history = MappingEditor(mapping), UndoHistory()
        self._worker = BackgroundWorker(self)
        self._checker = BackgroundWorker(
            self, lambda problem: self._about.say(f"Not checked against BC. {problem.what}", "warning")
        )
        self._title = ElidedLabel(kind="heading")
        self._about = ElidedLabel("Not checked against Business Central.", tone="muted")
        self.fields = FieldEditor("Mapping")
        self.fields.edited.connect(self._show)
        importing = CheckBox("For importing into BC", self.fields.show_flags)
        importing.setToolTip("Shows which fields and triggers Business Central validates. Hiding them keeps them.")
        importing.setChecked(for_import or has_validation(mapping))
        self.fields.show_flags(importing.isChecked())
        self._save = Button("Save", lambda: self._worker.start(self._write(self._path)), "primary")
        save_as = Button("Save as…", lambda: self._worker.start(self._write_as()))
        heading = row(
            (column(self._title, self._about, gap=0), 1), importing, save_as, self._save, Button("Close", self.reject)
        )
        self.setLayout(column(heading, (self.fields, 1), margins=(20, 14, 20, 14)))
        for button in self.findChildren(Button):
            button.setAutoDefault(False)
        self.resize(min(1100, parent.window().width() - 40), min(720, parent.window().height() - 40))
        self._show(mapping)

    @property
    def path(self) -> Path:
        """The file that was last saved, or else the one that was opened."""
        return self._path

    def check_against(self, catalog: Catalog, endpoints: list[str]) -> None:
        self._checker.start(self._check(catalog, endpoints))

    async def _check(self, catalog: Catalog, endpoints: list[str]) -> None:
        name = self._saved.table_name
        table = await in_thread(lambda _: catalog.mapped_by(self._saved, endpoints))
        if not table:
            self._about.say(f'Business Central has no table "{name}", so the file is shown as it is.', "warning")
            return
        self._editor, self._saved = replace(self._editor, table=table), self._saved.numbered_for(table)
        self._about.say(f"Checked against {table}.", "muted")
        self._show(self._editor.mapping)
        if set_fields(table):
            with suppress(BcdeskError):
                dimensions = await in_thread(lambda _: catalog.dimensions())
                self._editor = replace(self._editor, dimensions=dimensions)
                self._show(self._editor.mapping)

    def reject(self) -> None:
        if self._editor.mapping == self._saved:
            super().reject()
        else:
            self._worker.start(self._confirm_close())

    async def _confirm_close(self) -> None:
        title = f"Save the changes to {self._path.name}?"
        choice = await ask(self, title, "Otherwise they are lost.", "Discard", "Save")
        if choice == "Discard" or (choice and await self._write(self._path)):
            self.done(0)

    def _show(self, mapping: MappingFile) -> None:
        self._editor = replace(self._editor, mapping=mapping)
        self.fields.show_mapping(self._editor, self._history, {}, {})
        self._save.setEnabled(mapping != self._saved)
        self._title.setText(f"{mapping.table_name}, in {self._path.name}")

    async def _write_as(self) -> None:
        if path := await file_to_write(self, "Save the mapping", self._path, MAPPING_FILES):
            await self._write(path)

    async def _write(self, path: Path) -> bool:
        mapping = self._editor.mapping
        is_changed = path == self._path and await in_thread(lambda _: mapping_bytes(path)) not in (self._base, None)
        title = f"{path.name} was changed outside"
        if is_changed and not await ask(self, title, "Saving loses that change.", "Replace"):
            return False
        await in_thread(lambda _: mapping.write(path))
        self._path, self._saved, self._base = path, mapping, mapping.dumps().encode()
        self._show(self._editor.mapping)
        return True
