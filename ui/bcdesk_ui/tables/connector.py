"""Saying that the connector is missing, and writing it for whoever can install it."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from bcdesk.connector.export import export
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import answer, tell, tell_problem
from bcdesk_ui.widgets.notices import Banner


class NoConnector(Banner):
    def __init__(self, folder: Path) -> None:
        super().__init__(Button("Write the connector…", lambda: self._lane.start(self._write(folder))))
        self._lane: Lane = Lane(self, partial(tell_problem, self))
        step = "Endpoints work without it. To read any table whole, install it in Business Central."
        self.say("accent", "The bcdesk connector is not installed.", step)
        self.hide()

    async def _write(self, folder: Path) -> None:
        dialog = QFileDialog(self.window(), "Where to put the folder bcdesk-connector", str(folder))
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        if await answer(dialog):
            place = Path(dialog.selectedFiles()[0], "bcdesk-connector")
            await in_thread(lambda _: export(place))
            text = (
                f"{place} holds its source. Compile it in Visual Studio Code or with `bcdesk connector build`, and "
                "upload the app on BC's page Extension Management. Then choose Refresh tables."
            )
            tell(self, "good", "The connector is written", text)
