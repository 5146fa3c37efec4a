"""The page's arrangement and its command."""

from PySide6.QtCore import Qt

from bcdesk_ui.connection.checks import ConnectionTest
from bcdesk_ui.connection.companies import CompanyPicker
from bcdesk_ui.connection.database import DatabaseForm
from bcdesk_ui.connection.source import SourceForm
from bcdesk_ui.install_dialog import InstallButton
from bcdesk_ui.page import BasePage
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.layout import GAP, STRETCH, column, panes, scroll_area
from bcdesk_ui.workspace import Workspace


class ConnectionPage(BasePage):
    title = "Connection"
    glyph = "power-plug-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.subtitle.setText("Where the data comes from, and where it goes.")
        self.source = SourceForm(workspace)
        self.companies = CompanyPicker(workspace)
        self.source.person.signed_in.connect(self.companies.fetch)
        self.database = DatabaseForm(workspace)
        self.checks = ConnectionTest(workspace, Button("Choose tables", lambda: self.page_wanted.emit("Tables")))
        test = self.command("&Test connection", "Ctrl+T", self._test)
        forms = scroll_area(column(self.source, self.companies, self.database, STRETCH, gap=GAP - 2))
        forms.setMinimumWidth(470)
        body = panes("connection", Qt.Orientation.Horizontal, (forms, 3), (self.checks, 2))
        install = InstallButton(workspace)
        install.attempted.connect(self.checks.repeat)
        self.arrange([install, Button.of(test, "primary", "check-network-outline")], (body, 1))

    def entered(self) -> None:
        self.source.look_for_secret()
        if not self.workspace.draft.url:
            self.source.address.setFocus()
        elif not self.workspace.is_edited:
            self.companies.fetch_once()

    def _test(self) -> None:
        self.workspace.tidy_address()
        self.checks.start()
        self.companies.fetch_once()
