"""The Settings page's tabs, and its command for testing the connection."""

from collections.abc import Callable
from typing import cast

from bcdesk_ui.connection.tab import ConnectionTab
from bcdesk_ui.profiles.tab import ProfileTab
from bcdesk_ui.settings.limits import StatusLimitsTab
from bcdesk_ui.settings.maintenance import MaintenanceTab
from bcdesk_ui.tabbed_page import Tab, TabbedPage
from bcdesk_ui.workspace import Workspace


class SettingsPage(TabbedPage):
    title = "Settings"
    glyph = "tune"

    def __init__(self, workspace: Workspace) -> None:
        tabs: dict[str, Callable[[], Tab]] = {
            "Connection": self._connection_tab,
            "Status limits": lambda: StatusLimitsTab(workspace),
            "Profile": lambda: ProfileTab(workspace),
            "Maintenance": lambda: MaintenanceTab(workspace),
        }
        super().__init__(workspace, tabs)
        self.subtitle.setText("Where the data comes from and goes, and how the project is looked after.")
        self.command("&Test connection", "Ctrl+T", self._test_connection)

    async def build(self) -> None:
        """The first tab is too large to be built at the click."""
        await cast("ConnectionTab", self.part("Connection")).build()

    def _connection_tab(self) -> ConnectionTab:
        tab = ConnectionTab(self.workspace)
        tab.page_wanted.connect(self.page_wanted)
        return tab

    def _test_connection(self) -> None:
        self.show_tab("Connection")
        cast("ConnectionTab", self.part("Connection")).test()
