"""The Operations page, which holds the tabs and refreshes the one in front."""

from bcdesk_ui.operations.after import AfterRunTab
from bcdesk_ui.operations.alerts import AlertsTab
from bcdesk_ui.operations.logs import LogsTab
from bcdesk_ui.operations.purge import PurgeTab
from bcdesk_ui.operations.status import StatusTab
from bcdesk_ui.page import BasePage
from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.widgets.controls import Tabs
from bcdesk_ui.workspace import Workspace


class OperationsPage(BasePage):
    title = "Operations"
    behind = "Settings"
    glyph = "heart-pulse"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.subtitle.setText("It works, or it tells someone.")
        self._status = StatusTab(workspace)
        self._tabs: dict[str, SettingsTab] = {
            "Status": self._status,
            "Alerts": AlertsTab(workspace),
            "Logs": LogsTab(workspace),
            "Purge": PurgeTab(workspace),
            "After a run": AfterRunTab(workspace),
        }
        self.tabs = Tabs(self._tabs)
        self.tabs.bar.chosen.connect(self.on_enter)
        self.arrange([], (self.tabs, 1))
        workspace.changed.connect(self._changed)
        workspace.run_ended.connect(self._run_ended)

    def on_enter(self, *_: object) -> None:
        tab = self._tabs[self.tabs.bar.value]
        tab.refresh()
        tab.on_enter()

    def _changed(self) -> None:
        if self.isVisible():
            self._tabs[self.tabs.bar.value].refresh()

    def _run_ended(self) -> None:
        if self._status.isVisible():
            self._status.on_enter()
