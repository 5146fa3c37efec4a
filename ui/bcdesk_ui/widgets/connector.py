"""Saving the connector, with the steps to install it. Connection and Tables both offer this."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.connector.installing import Saved, save, shipped_app, steps
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.widgets.choices import Tabs
from bcdesk_ui.widgets.code import Code
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import answer, folder_to_write, tell_problem
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.text import Label, Paragraph

_COMPILED = "This bcdesk holds the compiled app. Save it, and install it in Business Central 22 or later."
_SOURCE = "This bcdesk holds only the source. Save it, compile it, and install it in Business Central 22 or later."


class ConnectorButton(Button):
    def __init__(self, folder: Path) -> None:
        super().__init__("Get the connector…", lambda: self._lane.start(self._show(folder)))
        self._lane: Lane = Lane(self, partial(tell_problem, self))

    async def _show(self, folder: Path) -> None:
        await answer(_Dialog(self, folder))


class _Dialog(QDialog):
    def __init__(self, parent: QWidget, folder: Path) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("bcdesk")
        self._lane = Lane(self, partial(tell_problem, self))
        compiled = shipped_app().is_file()
        self._state = Paragraph(_COMPILED if compiled else _SOURCE)
        self._steps = {heading: Code(heading) for heading in steps()}
        for box in self._steps.values():
            box.setLineWrapMode(Code.LineWrapMode.WidgetWidth)
        self._show_steps(None)
        name = "Save the app…" if compiled else "Save the source…"
        saving = Button(name, lambda: self._lane.start(self._save(folder)), "primary")
        saving.setDefault(True)
        self.setLayout(
            column(
                Label("The connector", "heading"),
                self._state,
                (Tabs(self._steps), 1),
                Paragraph("Once it is installed, choose Test connection, then Refresh tables.", tone="muted"),
                row(STRETCH, saving, Button("Close", self.reject)),
                gap=10,
                margins=(20, 16, 20, 16),
            )
        )
        self.resize(860, 460)
        saving.setFocus()

    async def _save(self, folder: Path) -> None:
        if place := await folder_to_write(self, "Where to save the connector", folder):
            saved = await in_thread(lambda _: save(place))
            self._state.say(f"Saved as {saved.path}", "good")
            self._show_steps(saved)

    def _show_steps(self, saved: Saved | None) -> None:
        for heading, text in steps(saved).items():
            self._steps[heading].show_text(text)
