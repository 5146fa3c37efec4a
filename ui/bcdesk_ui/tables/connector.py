"""Saying that the connector is missing."""

from pathlib import Path

from bcdesk_ui.widgets.connector import ConnectorButton
from bcdesk_ui.widgets.notices import Banner


class NoConnector(Banner):
    def __init__(self, folder: Path) -> None:
        super().__init__(ConnectorButton(folder))
        step = "Endpoints work without it. To read any table whole, install it in Business Central."
        self.say("accent", "The bcdesk connector is not installed.", step)
        self.hide()
