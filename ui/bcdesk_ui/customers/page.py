"""The list of customers as a page of a project, and on its own."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from bcdesk_ui.customers.listing import ABOUT, Customers
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.layout import GAP, column, row
from bcdesk_ui.widgets.page import Page
from bcdesk_ui.widgets.text import Label, Line
from bcdesk_ui.workspace import Workspace


class CustomersPage(Page):
    title = "Customers"
    glyph = "account-group-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._listing = Customers()
        self._listing.summed_up.connect(self.subtitle.setText)
        self.arrange([], (self._listing, 1))

    def entered(self) -> None:
        self._listing.enter(self.workspace.draft.monitor.fleet, self.workspace.folder)


class CustomersAlone(QWidget):
    def __init__(self, on_back: Callable[[], object]) -> None:
        super().__init__()
        self.listing, subtitle = Customers(), Line(ABOUT, tone="muted")
        self.listing.summed_up.connect(subtitle.setText)
        heading = column(Label(CustomersPage.title, "title"), subtitle, gap=0)
        top = row((heading, 1), Button("Back", on_back, glyph="arrow-left"))
        self.setLayout(column(top, (self.listing, 1), gap=GAP - 2, margins=(20, 12, 20, 14)))
