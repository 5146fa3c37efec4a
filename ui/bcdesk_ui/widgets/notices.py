"""Saying how things stand: a banner beside the content, or an empty state in its place."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from bcdesk.model.errors import Problem
from bcdesk.model.remedies import Wording
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button, Glyph
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.text import Paragraph, restyle

TONE_ICONS: dict[Tone, str] = {
    "good": "check-circle",
    "warning": "alert",
    "bad": "close-circle",
    "accent": "information",
    "muted": "information-outline",
}


class Banner(QFrame):
    """Hidden until it has something to say."""

    def __init__(self, *buttons: Button) -> None:
        super().__init__()
        self.setProperty("kind", "banner")
        self.problem: Problem | None = None
        """The problem that `report` has shown, until something else is said."""
        self._glyph = Glyph("information")
        self.what = Paragraph(kind="strong")
        self.next_step = Paragraph()
        layout = row(self._glyph, (column(self.what, self.next_step, gap=2), 1), *buttons, margins=(10, 8, 10, 8))
        self.setLayout(layout)
        self.hide()

    def say(self, tone: Tone, what: str, next_step: Wording = "") -> None:
        self.problem = None
        restyle(self, "tone", tone)
        self._glyph.change(TONE_ICONS[tone], tone)
        self.what.setText(what)
        self.next_step.setText(window_text(next_step))
        self.next_step.setVisible(bool(next_step))
        self.show()

    def report(self, problem: Problem | None, tone: Tone = "bad") -> None:
        if problem:
            self.say(tone, problem.what, problem.step)
            self.problem = problem
        else:
            self.hide()


class EmptyState(QWidget):
    def __init__(self, *buttons: Button) -> None:
        super().__init__()
        self._glyph = Glyph("information", size=40)
        self.title = Paragraph(kind="heading")
        self.text = Paragraph(tone="muted")
        for label in (self.title, self.text):
            label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        actions = row(STRETCH, *buttons, STRETCH, margins=(0, 8, 0, 0))
        middle = (row(STRETCH, self._glyph, STRETCH), self.title, self.text, actions)
        self.setLayout(column(STRETCH, *middle, STRETCH, margins=(20, 4, 20, 12)))

    def say(self, glyph: str, title: str, text: str = "") -> None:
        self._glyph.change(glyph, "muted")
        self.title.setText(title)
        self.text.setText(text)
