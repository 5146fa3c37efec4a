"""Saving an app, with the steps for whoever installs it."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from bcdesk.al_apps.apps import ShippedApp
from bcdesk.al_apps.manual_install import SavedPackage, manual_steps, save_app
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.widgets.choices import Segments
from bcdesk_ui.widgets.code import Code
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import folder_to_write, tell_problem
from bcdesk_ui.widgets.layout import column
from bcdesk_ui.widgets.text import Paragraph

_COMPILED = "This bcdesk holds the compiled app. Save it, and install it in Business Central 22 or later."
_SOURCE = "This bcdesk holds only the source. Save it, compile it, and install it in Business Central 22 or later."


class ByHand(QWidget):
    def __init__(self, folder: Path, app: ShippedApp) -> None:
        super().__init__()
        self._app = app
        self._saved: SavedPackage | None = None
        self._lane = Lane(self, partial(tell_problem, self))
        compiled = app.compiled.is_file()
        name = "Save the app…" if compiled else "Save the source…"
        self.save = Button(name, lambda: self._lane.start(self._save(folder)), "primary")
        self._state = Paragraph(_COMPILED if compiled else _SOURCE)
        self._headings = Segments({heading: heading for heading in manual_steps(app=app)})
        self._headings.chosen.connect(self._show_steps)
        self._steps = Code("Steps")
        self._steps.setLineWrapMode(Code.LineWrapMode.WidgetWidth)
        self._show_steps()
        self.setLayout(column(self._state, self._headings, (self._steps, 1), margins=(0, 4, 0, 0)))

    async def _save(self, folder: Path) -> None:
        if place := await folder_to_write(self, f"Where to save {self._app.name}", folder):
            self._saved = await in_thread(lambda _: save_app(place, self._app))
            self._state.say(f"Saved as {self._saved.path}", "good")
            self._show_steps()

    def _show_steps(self) -> None:
        self._steps.show_text(manual_steps(self._saved, self._app)[self._headings.value])
