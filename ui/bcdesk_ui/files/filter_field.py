"""An export's filter: a line that sums it up, and the dialog that edits it."""

from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.filters.rows import rows_of
from bcdesk.model.errors import BcdeskError
from bcdesk.model.tables import Table
from bcdesk_ui.background import BackgroundWorker, cancel_workers, in_thread
from bcdesk_ui.filters.editor import FilterEditor
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import show_dialog
from bcdesk_ui.widgets.layout import STRETCH, column, fit_dialog, row
from bcdesk_ui.widgets.text import ElidedLabel
from bcdesk_ui.workspace import Workspace


class FilterField(QWidget):
    changed = Signal()

    def __init__(self, workspace: Workspace, view: str, table: Callable[[], int | str]) -> None:
        super().__init__()
        self.setAccessibleName("Filter")
        self.view, self._workspace, self._ref = view, workspace, table
        self._worker, self._reader = BackgroundWorker(self), BackgroundWorker(self)
        self._summary = ElidedLabel()
        self._edit = Button("Choose rows…", lambda: self._worker.start_if_idle(self._open))
        self.setLayout(row((self._summary, 1), self._edit, gap=4))
        self.refresh()

    def refresh(self) -> None:
        self._edit.setEnabled(bool(self._ref() or self.view))
        self._summary.say(self.view or "All rows", "text" if self.view else "muted")
        self._reader.start(self._sum_up(self.view))

    async def _table(self) -> Table | None:
        """Without BC the filter can still be edited as text."""
        with suppress(BcdeskError):
            catalog, ref = self._workspace.catalog(), self._ref()
            return await in_thread(lambda _: catalog.table(ref)) if ref else None
        return None

    async def _sum_up(self, view: str) -> None:
        table = await self._table() if view else None
        if table and (rows := await in_thread(lambda _: rows_of(view, table))):
            self._summary.say("; ".join(f"{each.field}: {each.value}" for each in rows))

    async def _open(self) -> None:
        table = await self._table()
        dialog = _FilterDialog(self, self._workspace, self.view, table)
        if await show_dialog(dialog):
            self.view = dialog.view
            self.refresh()
            self.changed.emit()


class _FilterDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, view: str, table: Table | None) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Filter")
        self.view = view
        editor = FilterEditor(workspace, for_export=True)
        editor.edited.connect(self._edited)
        use = Button("Use this filter", self.accept, "primary")
        buttons = row(STRETCH, use, Button("Cancel", self.reject))
        self.setLayout(column((editor, 1), buttons, gap=12, margins=(20, 16, 20, 16)))
        use.setDefault(True)
        self.finished.connect(lambda _: cancel_workers(self))
        fit_dialog(self, 760, 440)
        editor.show_view(view, table)

    def _edited(self, view: str) -> None:
        self.view = view
