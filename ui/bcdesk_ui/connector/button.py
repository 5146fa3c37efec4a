"""The button that opens the dialog for installing an app."""

from functools import partial

from PySide6.QtCore import Signal

from bcdesk.al_apps.apps import CONNECTOR, ShippedApp
from bcdesk.bc.connector.protocol import CONNECTOR_OLD
from bcdesk.bc.failures import NO_CONNECTOR
from bcdesk_ui.background import Lane
from bcdesk_ui.connector.dialog import InstallDialog
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import answer, tell_problem
from bcdesk_ui.workspace import Workspace

_INSTALL = "Install the connector…"
_OFFERS = {NO_CONNECTOR: _INSTALL, CONNECTOR_OLD: "Upgrade the connector…"}


class InstallButton(Button):
    attempted = Signal()
    """The dialog has closed after an attempt, so what was known of BC may be out of date."""

    def __init__(self, workspace: Workspace, text: str = _INSTALL, app: ShippedApp = CONNECTOR) -> None:
        super().__init__(text, lambda: self._lane.start(self._show(workspace, app)))
        self._lane: Lane = Lane(self, partial(tell_problem, self))

    def offer_for(self, *codes: str) -> None:
        """Shows the button only if installing the connector would mend a problem with one of these codes."""
        text = next((_OFFERS[code] for code in codes if code in _OFFERS), "")
        self.setVisible(bool(text))
        if text:
            self.setText(text)
            self.setAccessibleName(text)

    async def _show(self, workspace: Workspace, app: ShippedApp) -> None:
        dialog = InstallDialog(self, workspace, app)
        await answer(dialog)
        if dialog.installing.was_started:
            workspace.forget_catalog()
            self.attempted.emit()
