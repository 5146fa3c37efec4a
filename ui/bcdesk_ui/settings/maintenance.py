"""The Maintenance tab: the log check, removing old data, and the support bundle."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from bcdesk_ui.settings.logs import LogsTab
from bcdesk_ui.settings.purge import PurgeTab
from bcdesk_ui.settings.support import SupportTab
from bcdesk_ui.widgets.controls import ButtonGroup
from bcdesk_ui.widgets.layout import column
from bcdesk_ui.workspace import Workspace


class MaintenanceTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._parts = {"Logs": LogsTab(workspace), "Purge": PurgeTab(workspace), "Support": SupportTab(workspace)}
        self._choice, self._stack = ButtonGroup({name: name for name in self._parts}, "chip"), QStackedWidget()
        for part in self._parts.values():
            self._stack.addWidget(part)
        self._choice.chosen.connect(self.on_enter)
        self.setLayout(column(self._choice, (self._stack, 1)))

    def on_enter(self, *_: object) -> None:
        self._stack.setCurrentWidget(self._parts[self._choice.value])
        self.refresh()

    def refresh(self) -> None:
        self._parts[self._choice.value].refresh()
