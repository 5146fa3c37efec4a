"""The dialog's arrangement: installing in one step, or saving the app to install it by hand."""

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.al_apps.apps import ShippedApp
from bcdesk_ui.background import cancel_lanes
from bcdesk_ui.connector.by_hand import ByHand
from bcdesk_ui.connector.installing import Installing
from bcdesk_ui.widgets.choices import Tabs
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.text import Label
from bcdesk_ui.workspace import Workspace

_IN_ONE_STEP = "In one step"


class InstallDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, app: ShippedApp) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("bcdesk")
        self.installing, self._by_hand = Installing(workspace, app), ByHand(workspace.folder, app)
        tabs = Tabs({_IN_ONE_STEP: self.installing, "By hand": self._by_hand})
        tabs.bar.chosen.connect(self._show_buttons)
        buttons = row(STRETCH, self.installing.start, self._by_hand.save, Button("Close", self.reject))
        self.setLayout(
            column(Label(f"Install {app.name}", "heading"), (tabs, 1), buttons, gap=10, margins=(20, 16, 20, 16))
        )
        self._show_buttons(_IN_ONE_STEP)
        self.finished.connect(lambda _: cancel_lanes(self))
        self.resize(860, 460)
        self.installing.start.setFocus()

    def _show_buttons(self, tab: str) -> None:
        self.installing.start.setVisible(tab == _IN_ONE_STEP)
        self._by_hand.save.setVisible(tab != _IN_ONE_STEP)
