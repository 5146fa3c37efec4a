"""Questions and messages. None runs an event loop of its own, which would stall every other coroutine."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from bcdesk.model.errors import Problem
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button, CodeView, Glyph, TextField
from bcdesk_ui.widgets.layout import STRETCH, LayoutItem, column, row
from bcdesk_ui.widgets.notices import TONE_ICONS
from bcdesk_ui.widgets.text import Paragraph

_MOST_LINES = 14


class MessageDialog(QDialog):
    """The result is the number of the chosen button, from 1, or 0 for `dismiss`. The last choice is the main one."""

    def __init__(
        self,
        parent: QWidget,
        tone: Tone,
        title: str,
        text: str,
        choices: Sequence[str] = (),
        dismiss: str = "Cancel",
        extra: Sequence[LayoutItem] = (),
        *,
        is_safe: bool = False,
    ) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("bcdesk")
        self.title = Paragraph(title, "heading")
        self.text = Paragraph(text)
        self.buttons = [Button(dismiss, self.reject)] + [
            Button(choice, partial(self.done, number), "primary" if number == len(choices) else "")
            for number, choice in enumerate(choices, 1)
        ]
        glyph = column(Glyph(TONE_ICONS[tone], tone, 28), STRETCH)
        words = column(self.title, self.text, *extra, STRETCH)
        buttons = row(STRETCH, *self.buttons[1:], self.buttons[0])
        layout = column((row(glyph, (words, 1), gap=14), 1), buttons, gap=16, margins=(20, 20, 20, 16))
        self.setLayout(layout)
        self.setMinimumWidth(520)
        self.resize(520, layout.totalHeightForWidth(520))
        # Enter must never be what replaces or discards something.
        default = self.buttons[-1 if is_safe else 0]
        default.setDefault(True)
        default.setFocus()


async def show_dialog(dialog: QDialog) -> int:
    """The dialog is deleted later, so the caller can read it until the caller next awaits something."""
    future: asyncio.Future[int] = asyncio.get_event_loop().create_future()
    dialog.finished.connect(lambda result: None if future.done() else future.set_result(result))
    dialog.open()
    try:
        return await future
    finally:
        dialog.hide()
        dialog.deleteLater()


async def ask(parent: QWidget, title: str, text: str, *choices: str, is_safe: bool = False) -> str:
    """Returns the choice that was made, or an empty text. A long text is put in a box that scrolls.

    Enter cancels, unless `is_safe` says that the last choice loses nothing.
    """
    tone: Tone = "accent" if is_safe else "warning"
    if text.count("\n") < _MOST_LINES:
        dialog = MessageDialog(parent, tone, title, text, choices, is_safe=is_safe)
    else:
        first, _, rest = text.partition("\n\n")
        details = CodeView("Details", wraps=True)
        details.show_text(rest or first)
        lead = first if rest else ""
        dialog = MessageDialog(parent, tone, title, lead, choices, extra=[(details, 100)], is_safe=is_safe)
        dialog.resize(720, 440)
    number = await show_dialog(dialog)
    return choices[number - 1] if number else ""


async def file_to_write(parent: QWidget, title: str, suggested: Path, kinds: str) -> Path | None:
    dialog = QFileDialog(parent.window(), title, str(suggested.parent), kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suggested.suffix)
    dialog.selectFile(suggested.name)
    return Path(dialog.selectedFiles()[0]) if await show_dialog(dialog) else None


async def folder_to_write(parent: QWidget, title: str, start: Path) -> Path | None:
    dialog = QFileDialog(parent.window(), title, str(start))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    return Path(dialog.selectedFiles()[0]) if await show_dialog(dialog) else None


async def files_to_read(parent: QWidget, title: str, folder: Path, kinds: str, *, several: bool = False) -> list[Path]:
    dialog = QFileDialog(parent, title, str(folder), kinds)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles if several else QFileDialog.FileMode.ExistingFile)
    return list(map(Path, dialog.selectedFiles())) if await show_dialog(dialog) else []


def show_message(parent: QWidget, tone: Tone, title: str, text: str) -> None:
    dialog = MessageDialog(parent, tone, title, text, dismiss="Close")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def show_problem(parent: QWidget, problem: Problem) -> None:
    show_message(parent, "bad", problem.what, window_text(problem.step))


async def ask_password(parent: QWidget, name: str, title: str, reason: str) -> str | None:
    """Returns None if the question is dismissed."""
    entry = TextField(name, is_secret=True)
    dialog = MessageDialog(parent, "accent", title, reason, ["Go on"], extra=[entry], is_safe=True)
    entry.setFocus()
    return entry.text() if await show_dialog(dialog) else None
