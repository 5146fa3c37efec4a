"""The Maintenance tab: the log check, removing old data, and the support bundle."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from bcdesk_ui.settings.logs import LogsTab
from bcdesk_ui.settings.purge import PurgeTab
from bcdesk_ui.settings.support import SupportTab
from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.widgets.controls import ButtonGroup
from bcdesk_ui.widgets.layout import column
from bcdesk_ui.workspace import Workspace

_PARTS: dict[str, type[SettingsTab]] = {"Logs": LogsTab, "Purge": PurgeTab, "Support": SupportTab}


class MaintenanceTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._built: dict[str, SettingsTab] = {}
        self._choice, self._stack = ButtonGroup({name: name for name in _PARTS}, "chip"), QStackedWidget()
        self._choice.chosen.connect(self.on_enter)
        self.setLayout(column(self._choice, (self._stack, 1)))

    def on_enter(self, *_: object) -> None:
        if (name := self._choice.value) not in self._built:
            self._built[name] = _PARTS[name](self._workspace)
            self._stack.addWidget(self._built[name])
        self._stack.setCurrentWidget(self._built[name])
        self.refresh()

    def refresh(self) -> None:
        self._built[self._choice.value].refresh()
