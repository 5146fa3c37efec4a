"""Asking for a password, which is masked."""

import asyncio
from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QWidget

from bcdesk.model.control import RunControl
from bcdesk.model.errors import Cancelled
from bcdesk_ui.widgets.controls import Entry
from bcdesk_ui.widgets.dialogs import Message, answer


async def ask_password(parent: QWidget, name: str, title: str, reason: str) -> str | None:
    """None if the question is dismissed."""
    entry = Entry(name)
    entry.setEchoMode(QLineEdit.EchoMode.Password)
    dialog = Message(parent, "accent", title, reason, ["Go on"], extra=[entry])
    dialog.buttons[1].setDefault(True)
    entry.setFocus()
    return entry.text() if await answer(dialog) else None


def asking_from_thread(parent: QWidget, reason: str) -> Callable[[str, RunControl], str]:
    """For work in a thread, which waits for the answer. Dismissing the question cancels that work."""
    loop = asyncio.get_event_loop()

    def ask(what: str, control: RunControl) -> str:
        control.check()
        asked = asyncio.run_coroutine_threadsafe(ask_password(parent, "Password", what, reason), loop)
        try:
            while not asked.done():
                control.sleep(0.05)
        finally:
            asked.cancel()
        if (password := asked.result()) is None:
            raise Cancelled
        return password

    return ask
