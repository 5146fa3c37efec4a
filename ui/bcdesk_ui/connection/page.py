"""The Connection tab as a page."""

from bcdesk_ui.connection.tab import ConnectionTab
from bcdesk_ui.page import BasePage
from bcdesk_ui.workspace import Workspace


class ConnectionPage(BasePage):
    title = "Settings"
    glyph = "power-plug-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.subtitle.setText("Where the data comes from, and where it goes.")
        self.connection = tab = ConnectionTab(workspace)
        self.source, self.companies, self.database, self.checks = tab.source, tab.companies, tab.database, tab.checks
        tab.page_wanted.connect(self.page_wanted)
        self.command("&Test connection", "Ctrl+T", tab.test)
        self.arrange([], (tab, 1))

    def on_enter(self) -> None:
        self.connection.on_enter()
